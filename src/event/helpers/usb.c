/* USB's control requests, UCSI's commands, and the control packets of USB4 and Thunderbolt. */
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
static void print_stale(struct helper_call *call, uint64_t value)
{
	(void)value;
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
	ROWS(descriptors), ROWS(device_features), FUNCTION(stale),      ROWS(statuses),
	ROWS(features),    ROWS(requests),        ROWS(generic),        ROWS(packets),
	FUNCTION(dwords),  ROWS(ucsi_commands),   ROWS(ucsi_recipients)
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
	PATTERN("ucsi_cmd_str", "cmd", "{A[7:0] ucsi_commands}"),
	PATTERN("ucsi_recipient_str", "recipient", "{A[7:0] ucsi_recipients}"),
	PATTERN("show_data", "[p], type, *data, length", "{A[7:0] packets}data=[{C[31:0] dwords}]"),
	{ 0 },
};
