/* USB's control requests, the DesignWare controller, UCSI, and USB4's control packets. */
#include "event/helpers/pattern.h"

/* ---- drivers/usb/common/debug.c: A to E are the fields of a setup packet ---- */

static const struct pattern_row descriptors[] = {
	{ 1, "Device" },
	{ 2, "Configuration" },
	{ 3, "String" },
	{ 4, "Interface" },
	{ 5, "Endpoint" },
	{ 6, "Device Qualifier" },
	{ 7, "Other Speed Config" },
	{ 8, "Interface Power" },
	{ 9, "OTG" },
	{ 10, "Debug" },
	{ 11, "Interface Association" },
	{ 15, "BOS" },
	{ 16, "Device Capability" },
	{ 36, "Pipe Usage" },
	{ 48, "SS Endpoint Companion" },
	{ 49, "SSP Isochronous Endpoint Companion" },
	{ ANY, "UNKNOWN" },
};

static const struct pattern_row device_features[] = {
	{ 0, "Self Powered" },
	{ 1, "Remote Wakeup" },
	{ 2,
	  "Test Mode: {D:UNKNOWN|TEST_J|TEST_K|TEST_SE0_NAK|TEST_PACKET|TEST_FORCE_EN|UNKNOWN}" },
	{ 48, "U1 Enable" },
	{ 49, "U2 Enable" },
	{ 50, "LTM Enable" },
	{ ANY, "UNKNOWN" },
};

/*
 * For other recipients the kernel writes nothing, so its buffer's leftovers print. Older kernels
 * keep that buffer in the record. In the rest they are another line's, and we leave them out.
 */
static void print_stale(struct helper_call *call, uint64_t value UNUSED)
{
	if (call->room.kind == VALUE_BYTES)
		text_put_string(call->out, call->room.bytes, call->room.size);
}

#define ENDPOINT "ep{D&0xff7f}{D[7]?in|out}"
#define VERB "{B[1]?Set|Clear} "

static const struct pattern_row statuses[] = {
	{ 0, "Get Device Status(Length = {E})" },
	{ 1, "Get Interface Status(Intf = {D}, Length = {E})" },
	{ 2, "Get Endpoint Status(" ENDPOINT ")" },
	{ ANY, "{stale}" },
};

static const struct pattern_row features[] = {
	{ 0, VERB "Device Feature({C device_features})" },
	{ 1, VERB "Interface Feature({C?UNKNOWN|Function Suspend})" },
	{ 2, VERB "Endpoint Feature({C?UNKNOWN|Halt} " ENDPOINT ")" },
	{ ANY, "{stale}" },
};

#define DESCRIPTOR " {C[15:8] descriptors} Descriptor(Index = {C[7:0]}, Length = {E})"
#define GENERIC                                                                                    \
	"Type={A[6:5]:Standard|Class|Vendor|Unknown} "                                             \
	"Recipient={A[4:0]:Device|Interface|Endpoint|Unknown} Dir={A[7]?IN|OUT} "                  \
	"bRequest={B} wValue={C} wIndex={D} wLength={E}"

static const struct pattern_row requests[] = {
	{ 0, "{A[4:0] statuses}" },
	{ 1, "{A[4:0] features}" },
	{ 3, "{A[4:0] features}" },
	{ 5, "Set Address(Addr = {C %02x})" },
	{ 6, "Get" DESCRIPTOR },
	{ 7, "Set" DESCRIPTOR },
	{ 8, "Get Configuration(Length = {E})" },
	{ 9, "Set Configuration(Config = {C[7:0]})" },
	{ 10, "Get Interface(Intf = {D}, Length = {E})" },
	{ 11, "Set Interface(Intf = {D}, Alt.Setting = {C[7:0]})" },
	{ 12, "Synch Frame(Endpoint = {D}, Length = {E})" },
	{ 48, "Set SEL(Length = {E})" },
	{ 49, "Set Isochronous Delay(Delay = {C[7:0]} ns)" },
	{ ANY, "{generic}" },
};

/* Kernels that lack this form take every request for a standard one; we leave the rest unknown. */
static const struct pattern_row generic[] = {
	{ ANY, GENERIC, LINUX(6, 0, 3) },    { ANY, NULL, LINUX(5, 16, 0) },
	{ ANY, GENERIC, LINUX(5, 15, 75) },  { ANY, NULL, LINUX(5, 11, 0) },
	{ ANY, GENERIC, LINUX(5, 10, 150) }, { ANY, NULL },
};

/* ---- drivers/usb/dwc3/debug.h ---- */

#define TIMED_OUT ((uint32_t)-110) /* -ETIMEDOUT */

static const struct pattern_row trb_types[] = {
	{ 0x10, "normal" },  { 0x20, "setup" }, { 0x30, "status2" },
	{ 0x40, "status3" }, { 0x50, "data" },  { 0x60, "isoc-first" },
	{ 0x70, "isoc" },    { 0x80, "link" },  { ANY, "UNKNOWN" },
};

static const struct pattern_row ep_commands[] = {
	{ 1, "Set Endpoint Configuration" },
	{ 2, "Set Endpoint Transfer Resource" },
	{ 3, "Get Endpoint State" },
	{ 4, "Set Stall" },
	{ 5, "Clear Stall" },
	{ 6, "Start Transfer" },
	{ 7, "Update Transfer" },
	{ 8, "End Transfer" },
	{ 9, "Start New Configuration" },
	{ ANY, "UNKNOWN command" },
};

static const struct pattern_row ep_statuses[] = {
	{ 0, "Successful" },        { 1, "No Resource" }, { 2, "Bus Expiry" },
	{ TIMED_OUT, "Timed Out" }, { ANY, "UNKNOWN" },
};

static const struct pattern_row generic_commands[] = {
	{ 1, "Set LMP" },
	{ 2, "Set Periodic Parameters" },
	{ 3, "Transmit Function Wake Device Notification" },
	{ 4, "Set Scratchpad Buffer Array Address Lo" },
	{ 5, "Set Scratchpad Buffer Array Address Hi" },
	{ 7, "Device Notification", LINUX(6, 4, 0) },
	{ 9, "Selected FIFO Flush" },
	{ 10, "All FIFO Flush" },
	{ 12, "Set Endpoint NRDY" },
	{ 13, "Set Endpoint Prime" },
	{ 16, "Run SoC Bus Loopback Test" },
	{ ANY, "UNKNOWN" },
};

static const struct pattern_row generic_statuses[] = {
	{ 0, "Successful" },
	{ 1, "Error" },
	{ TIMED_OUT, "Timed Out" },
	{ ANY, "UNKNOWN" },
};

/* For these, A is an event and B the state of endpoint 0. */

static const struct pattern_row links[] = {
	{ 0, "U0" },          { 1, "U1" },          { 2, "U2" },
	{ 3, "U3" },          { 4, "SS.Disabled" }, { 5, "RX.Detect" },
	{ 6, "SS.Inactive" }, { 7, "Polling" },     { 8, "Recovery" },
	{ 9, "Hot Reset" },   { 10, "Compliance" }, { 11, "Loopback" },
	{ 14, "Reset" },      { 15, "Resume" },     { ANY, "UNKNOWN link state" },
};

#define LINK " [{A[19:16] links}]"

static const struct pattern_row device_events[] = {
	{ 0, "Disconnect:" LINK },
	{ 1, "Reset" LINK },
	{ 2, "Connection Done" LINK },
	{ 3, "Link Change" LINK },
	{ 4, "WakeUp" LINK },
	{ 6, "{v5.13?Suspend|End-Of-Frame}" LINK },
	{ 7, "Start-Of-Frame" LINK },
	{ 9, "Erratic Error" LINK },
	{ 10, "Command Complete" LINK },
	{ 11, "Overflow" LINK },
	{ ANY, "UNKNOWN" },
};

#define FRAME "[{v6.1?{A[31:16] %08x}|{A[31:16]}}]"
#define SHORT_AND_IOC "{A[13]?S|s}{A[14]?I|i}"
#define EP0_STATE " [{B:Unconnected|Setup Phase|Data Phase|Status Phase|UNKNOWN}]"
#define PHASE "{A[13:12]:| [Data Phase]| [Status Phase]|}"
#define ON_EP0(pattern) "{A[5:2]?|" pattern "}"

static const struct pattern_row ep_events[] = {
	{ 1, "Transfer Complete (" SHORT_AND_IOC "{A[15]?L|l})" ON_EP0(EP0_STATE) },
	{ 2, "Transfer In Progress " FRAME " (" SHORT_AND_IOC "{A[15]?M|m})" },
	{ 3, "Transfer Not Ready " FRAME " ({A[15]?|Not }Active)" ON_EP0(PHASE) },
	{ 4, "FIFO" },
	{ 6, " Stream {A[15:12]:Not|{A[31:16]}|Not} Found" },
	{ 7, "Endpoint Command Complete" },
	{ ANY, "UNKNOWN" },
};

/* ---- drivers/usb/typec/ucsi/trace.c ---- */

static const struct pattern_row ucsi_commands[] = {
	{ 1, "PPM_RESET" },
	{ 2, "CANCEL" },
	{ 3, "CONNECTOR_RESET" },
	{ 4, "ACK_CC_CI" },
	{ 5, "SET_NOTIFICATION_ENABLE" },
	{ 6, "GET_CAPABILITY" },
	{ 7, "GET_CONNECTOR_CAPABILITY" },
	{ 8, "{v6.15?SET_CCOM|SET_UOM}" },
	{ 9, "SET_UOR" },
	{ 10, "SET_PDM" },
	{ 11, "SET_PDR" },
	{ 12, "GET_ALTERNATE_MODES" },
	{ 13, "GET_CAM_SUPPORTED" },
	{ 14, "GET_CURRENT_CAM" },
	{ 15, "SET_NEW_CAM" },
	{ 16, "GET_PDOS" },
	{ 17, "GET_CABLE_PROPERTY" },
	{ 18, "GET_CONNECTOR_STATUS" },
	{ 19, "GET_ERROR_STATUS" },
	{ ANY, "Unknown command" },
};

static const struct pattern_row ucsi_recipients[] = {
	{ 0, "port" }, { 1, "partner" }, { 2, "plug (prime)" }, { 3, "plug (double prime)" },
	{ ANY, NULL },
};

/* ---- drivers/thunderbolt/trace.h ---- */

#define ROUTE "route={@0..3[21:0],@4..7 %llx}, "
#define ACCESS                                                                                     \
	"offset={@8..11[12:0] %#x}, len={@8..11[18:13]}, port={@8..11[24:19]}, "                   \
	"config={@11[2:1] %#x}, seq={@11[4:3]}, "

static const struct pattern_row packets[] = {
	{ 1, ROUTE ACCESS },
	{ 2, ROUTE ACCESS },
	{ 3, ROUTE "error={@8 %#x}, port={@9[5:0]}, plug={@11[7:6] %#x}, " },
	{ 5, ROUTE "port={@8[5:0]}, unplug={@11[7] %#x}, " },
	{ 10, "route=0, " },
	{ 11, "route=0, " },
	{ 12, "route=0, " },
	{ ANY, ROUTE },
};

static void print_dwords(struct helper_call *call, uint64_t count)
{
	call->failed |= count > call->pointer.size / 4 || call->machine->big_endian;
	for (size_t i = 0; !call->failed && i < count; i++)
		text_printf(call->out, "%s0x%08x", i ? ", " : "",
		            load32(call->pointer.bytes + 4 * i, false));
}

static const struct pattern_list lists[] = {
	ROWS(descriptors),   ROWS(device_features),  FUNCTION(stale),       ROWS(statuses),
	ROWS(features),      ROWS(requests),         ROWS(generic),         ROWS(packets),
	FUNCTION(dwords),    ROWS(ucsi_commands),    ROWS(ucsi_recipients), ROWS(links),
	ROWS(device_events), ROWS(ep_events),        ROWS(trb_types),       ROWS(ep_commands),
	ROWS(ep_statuses),   ROWS(generic_commands), ROWS(generic_statuses)
};

const struct helper usb_helpers[] = {
	PATTERN("usb_speed_string", "speed",
	        "{A:UNKNOWN|low-speed|full-speed|high-speed|wireless|super-speed|"
	        "super-speed-plus|UNKNOWN}"),
	PATTERN("usb_state_string", "state",
	        "{A:not attached|attached|powered|reconnecting|unauthenticated|default|"
	        "addressed|configured|suspended|UNKNOWN}"),
	PATTERN("usb_decode_ctrl", "[str], [size], bRequestType, bRequest, wValue, wIndex, wLength",
	        "{A[6:5]?{generic}|{B requests}}"),
	PATTERN("dwc3_mode_string", "mode", "{A[31:0]:UNKNOWN|host|device|otg|UNKNOWN}"),
	PATTERN("dwc3_trb_type_string", "type", "{A[31:0] trb_types}"),
	PATTERN("dwc3_gadget_ep_cmd_string", "cmd", "{A[7:0] ep_commands}"),
	PATTERN("dwc3_ep_cmd_status_string", "status", "{A[31:0] ep_statuses}"),
	PATTERN("dwc3_gadget_generic_cmd_string", "cmd", "{A[7:0] generic_commands}"),
	PATTERN("dwc3_gadget_generic_cmd_status_string", "status", "{A[31:0] generic_statuses}"),
	PATTERN("dwc3_decode_event", "[str], [size], event, ep0state",
	        "{A[0]?{A[11:8] device_events}|ep{A[5:2]}{A[1]?in|out}: {A[9:6] ep_events}}"),
	PATTERN("ucsi_cmd_str", "cmd", "{A[7:0] ucsi_commands}"),
	PATTERN("ucsi_recipient_str", "recipient", "{A[7:0] ucsi_recipients}"),
	PATTERN("show_data", "[p], type, *data, length", "{A[7:0] packets}data=[{C[31:0] dwords}]"),
	{ 0 },
};
