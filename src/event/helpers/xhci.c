/* The USB host controller's TRBs, contexts and registers, as drivers/usb/host/xhci.h has them. */
#include "event/helpers/pattern.h"

/* ---- TRBs, whose four words are A to D ---- */

static const struct pattern_row completions[] = {
	{ 0, "Invalid" },
	{ 1, "Success" },
	{ 2, "Data Buffer Error" },
	{ 3, "Babble Detected" },
	{ 4, "USB Transaction Error" },
	{ 5, "TRB Error" },
	{ 6, "Stall Error" },
	{ 7, "Resource Error" },
	{ 8, "Bandwidth Error" },
	{ 9, "No Slots Available Error" },
	{ 10, "Invalid Stream Type Error" },
	{ 11, "Slot Not Enabled Error" },
	{ 12, "Endpoint Not Enabled Error" },
	{ 13, "Short Packet" },
	{ 14, "Ring Underrun" },
	{ 15, "Ring Overrun" },
	{ 16, "VF Event Ring Full Error" },
	{ 17, "Parameter Error" },
	{ 18, "Bandwidth Overrun Error" },
	{ 19, "Context State Error" },
	{ 20, "No Ping Response Error" },
	{ 21, "Event Ring Full Error" },
	{ 22, "Incompatible Device Error" },
	{ 23, "Missed Service Error" },
	{ 24, "Command Ring Stopped" },
	{ 25, "Command Aborted" },
	{ 26, "Stopped" },
	{ 27, "Stopped - Length Invalid" },
	{ 28, "Stopped - Short Packet" },
	{ 29, "Max Exit Latency Too Large Error" },
	{ 31, "Isoch Buffer Overrun" },
	{ 32, "Event Lost Error" },
	{ 33, "Undefined Error" },
	{ 34, "Invalid Stream ID Error" },
	{ 35, "Secondary Bandwidth Error" },
	{ 36, "Split Transaction Error" },
	{ ANY, "Unknown!!" },
};

#define POINTER "{B %08x}{A %08x}"
#define SLOT " slot {D[31:24]}"
#define ENDPOINT " ep {D[20:16]}"
#define INTERRUPTER " intr {C[31:22]}"
#define SIZES " length {C[16:0]} TD size {C[21:17]}" INTERRUPTER

#define BEI "{D[9]?B|b}:"
#define IDT "{D[6]?I|i}:"
#define IOC "{D[5]?I|i}:"
#define CHAIN "{D[4]?C|c}:"
#define ENT "{D[1]?E|e}:"
#define CYCLE "{D[0]?C|c}"
#define DATA_FLAGS IDT IOC CHAIN "{D[3]?S|s}:{D[2]?I|i}:" ENT CYCLE

#define TRANSFER(type) "Buffer " POINTER SIZES " type '" type "' flags "
#define EVENT(type)                                                                                \
	"TRB " POINTER " status '{C[31:24] completions}' len {C[23:0]}" SLOT ENDPOINT              \
	" type '" type "' flags {D[2]?E|e}:" CYCLE
#define RAW(type) "type '" type "' -> raw {A %08x} {B %08x} {C %08x} {D %08x}"

static const struct pattern_row trbs[] = {
	{ 1, TRANSFER("Normal") BEI DATA_FLAGS },
	{ 2, "bRequestType {A[7:0] %02x} bRequest {A[15:8] %02x} wValue {A[31:16] %04x}"
	     " wIndex {B[15:0] %04x} wLength {B[31:16]}" SIZES
	     " type 'Setup Stage' flags " IDT IOC CYCLE },
	{ 3, TRANSFER("Data Stage") DATA_FLAGS },
	{ 4, TRANSFER("Status Stage") IOC CHAIN ENT CYCLE },
	{ 5,
	  "Buffer " POINTER " length {C[16:0]} TD size/TBC {C[21:17]}" INTERRUPTER
	  " type 'Isoch' TBC {D[8:7]} TLBPC {D[19:16]} frame_id {D[30:20]}"
	  " flags {D[31]?S|s}:" BEI DATA_FLAGS,
	  LINUX(6, 13, 0) },
	{ 5, TRANSFER("Isoch") BEI DATA_FLAGS },
	{ 6, "LINK " POINTER INTERRUPTER " type 'Link' flags " IOC CHAIN "{D[1]?T|t}:" CYCLE },
	{ 7, TRANSFER("Event Data") BEI DATA_FLAGS },
	{ 8, TRANSFER("No-Op") BEI DATA_FLAGS },
	{ 9, "Enable Slot Command: flags " CYCLE },
	{ 10, "Disable Slot Command:" SLOT " flags " CYCLE },
	{ 11, "Address Device Command: ctx " POINTER SLOT " flags {D[9]?B|b}:" CYCLE },
	{ 12, "Configure Endpoint Command: ctx " POINTER SLOT " flags {D[9]?D|d}:" CYCLE },
	{ 13, "Evaluate Context Command: ctx " POINTER SLOT " flags " CYCLE },
	{ 14,
	  "Reset Endpoint Command: ctx " POINTER SLOT ENDPOINT " flags {v5.2?{D[9]?T|t}:}" CYCLE },
	{ 15, "Stop Ring Command:" SLOT " sp {D[23]}" ENDPOINT " flags " CYCLE },
	{ 16, "Set TR Dequeue Pointer Command: deq " POINTER " stream {C[31:16]}" SLOT ENDPOINT
	      " flags " CYCLE },
	{ 17, "Reset Device Command:" SLOT " flags " CYCLE },
	{ 18, "Force Event Command: event " POINTER " vf" INTERRUPTER
	      " vf id {D[23:16]} flags " CYCLE },
	{ 19, "Negotiate Bandwidth Command:" SLOT " flags " CYCLE },
	{ 20, "Set Latency Tolerance Value Command: belt {D[27:16]} flags " CYCLE },
	{ 21, "Get Port Bandwidth Command: ctx " POINTER SLOT " speed {D[19:16]} flags " CYCLE },
	{ 22, "Force Header Command: info {C %08x}{B %08x}{A&0xffffffe0 %08x} pkt type {A[4:0]}"
	      " roothub port {D[31:24]} flags " CYCLE },
	{ 23, "No-Op Command: flags " CYCLE },
	{ 32, EVENT("Transfer Event") },
	{ 33, EVENT("Command Completion Event") },
	{ 34, EVENT("Port Status Change Event") },
	{ 35, EVENT("Bandwidth Request Event") },
	{ 36, EVENT("Doorbell Event") },
	{ 37, EVENT("Host Controller Event") },
	{ 38, EVENT("Device Notification Event") },
	{ 39, EVENT("MFINDEX Wrap Event") },
	{ 48, RAW("NEC Command Completion Event") },
	{ 49, RAW("NET Get Firmware Revision Command") },
	{ ANY, RAW("UNKNOWN") },
};

/* ---- Contexts ---- */

#define SPEED                                                                                      \
	"{A[23:20]:UNKNOWN speed|full-speed|low-speed|high-speed|super-speed|"                     \
	"super-speed plus|UNKNOWN speed}"
#define SLOT_STATE "{D[31:27]:enabled/disabled|default|addressed|configured|reserved}"
#define EP_STATE "{A[2:0]:disabled|running|halted|stopped|error|INVALID}"
#define EP_TYPE "{B[5:3]:INVALID|Isoc OUT|Bulk OUT|Int OUT|Ctrl|Isoc IN|Bulk IN|Int IN}"

static void print_interval(struct helper_call *call, uint64_t exponent)
{
	text_signed(call->out, (int32_t)(125U << exponent % 32));
}

static void print_endpoints(struct helper_call *call, uint64_t bits)
{
	for (unsigned bit = 0; bit < 32; bit++) {
		if (bits >> bit & 1)
			text_printf(call->out, " %u%s", bit / 2, bit % 2 ? "in" : "out");
	}
}

/* ---- Registers ---- */

static const struct pattern_row links[] = {
	{ 0, "U0" },
	{ 1, "U1" },
	{ 2, "U2" },
	{ 3, "U3" },
	{ 4, "Disabled" },
	{ 5, "RxDetect" },
	{ 6, "Inactive" },
	{ 7, "Polling" },
	{ 8, "Recovery" },
	{ 9, "Hot Reset" },
	{ 10, "Compliance mode" },
	{ 11, "Test mode" },
	{ 15, "Resume" },
	{ ANY, "Unknown" },
};

#define CHANGES                                                                                    \
	"{A[17]?CSC }{A[18]?PEC }{A[19]?WRC }{A[20]?OCC }{A[21]?PRC }{A[22]?PLC }{A[23]?CEC }"
#define WAKES "{A[25]?WCE }{A[26]?WDE }{A[27]?WOE }"

static const struct pattern_row ports[] = {
	{ UINT32_MAX, "", LINUX(6, 10, 0) },
	{ ANY,
	  "Speed={A[13:10]} Link={A[8:5] links} {A[0]?CCS }{A[3]?OCA }{A[24]?CAS }{A[30]?DR }"
	  "{A[9]?PP }" WAKES "{A[16]?LWS }{A[4]?PR }{A[31]?WPR }{A[1]?PED }" CHANGES,
	  LINUX(6, 19, 0) },
	{ ANY, "{A[9]?Powered|Powered-off} {A[0]?Connected|Not-connected} {A[1]?Enabled|Disabled} "
	       "Link:{A[8:5] links} PortSpeed:{A[13:10]} {A[3]?OverCurrent }{A[4]?In-Reset }"
	       "Change: " CHANGES "{A[24]?CAS }Wake: " WAKES },
};

static void xhci_decode_doorbell(struct helper_call *call)
{
	int32_t slot = (int32_t)call->args[0].bits, doorbell = (int32_t)call->args[1].bits;
	unsigned target = (uint8_t)doorbell, stream = (uint32_t)doorbell >> 16;
	struct text *out = call->out;
	char *start = out->at;

	if (!slot) {
		text_printf(out, "Command Ring %d", doorbell);
		return;
	}
	text_printf(out, "Slot %d ", slot);
	const char *middle = out->at;

	if (target && target < 32)
		text_printf(out, "ep%u%s", target / 2, target % 2 ? "in" : "out");
	else
		text_printf(out, "%s %u", target < 248 ? "Reserved" : "Vendor Defined", target);
	if (stream) {
		/* The kernel goes by the last piece's length alone, so it writes over the rest. */
		out->at = start + (out->at - middle);
		text_printf(out, " Stream %u", stream);
	}
}

static const struct pattern_list lists[] = { ROWS(trbs),         ROWS(completions),
	                                     FUNCTION(interval), FUNCTION(endpoints),
	                                     ROWS(links),        ROWS(ports) };

const struct helper xhci_helpers[] = {
	PATTERN("xhci_ring_type_string", "type",
	        "{A[31:0]:CTRL|ISOC|BULK|INTR|STREAM|CMD|EVENT|UNKNOWN}"),
	PATTERN("xhci_decode_trb", "[str], [size], field0, field1, field2, field3",
	        "{D[15:10] trbs}"),
	PATTERN("xhci_decode_ctrl_ctx", "[str], drop, add",
	        "{A?Drop:{A endpoints}, }{B?Add:{B[0]? slot}{B[1]? ep0}{B&0xfffffffc endpoints}}"),
	PATTERN("xhci_decode_slot_context", "[str], info, info2, tt_info, state",
	        "RS {A[19:0] %05x} " SPEED "{A[25]? multi-TT}{A[26]? Hub}"
	        " Ctx Entries {A[31:27]} MEL {B[15:0]} us Port# {B[23:16]}/{B[31:24]}"
	        " [TT Slot {C[7:0]} Port# {C[15:8]} TTT {C[17:16]} Intr {C[31:22]}]"
	        " Addr {D[7:0]} State " SLOT_STATE),
	PATTERN("xhci_decode_ep_context", "[str], info, info2, deq, tx_info",
	        "State " EP_STATE " mult {A[9:8]:1|2|3|4} max P. Streams {A[14:10]} "
	        "{A[15]?LSA }interval {A[23:16] interval} us max ESIT payload {A[31:24],D[31:16]} "
	        "CErr {B[2:1]} Type " EP_TYPE " {B[7]?HID}burst {B[15:8]} maxp {B[31:16]} "
	        "deq {C %016llx} avg trb len {D[15:0]}"),
	PATTERN("xhci_decode_portsc", "[str], portsc", "{v6.10?0x{A %08x} }{A[31:0] ports}"),
	{ "xhci_decode_doorbell", "[str], slot, doorbell", xhci_decode_doorbell },
	{ 0 },
};
