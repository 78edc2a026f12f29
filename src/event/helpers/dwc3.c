/* The DesignWare USB controller's commands and events, as drivers/usb/dwc3/debug.h prints them. */
#include "event/helpers/pattern.h"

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

/* ---- Events: A is the event, and B the state of endpoint 0 ---- */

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

static const struct pattern_list lists[] = {
	ROWS(links),       ROWS(device_events), ROWS(ep_events),        ROWS(trb_types),
	ROWS(ep_commands), ROWS(ep_statuses),   ROWS(generic_commands), ROWS(generic_statuses)
};

const struct helper dwc3_helpers[] = {
	PATTERN("dwc3_mode_string", "mode", "{A[31:0]:UNKNOWN|host|device|otg|UNKNOWN}"),
	PATTERN("dwc3_trb_type_string", "type", "{A[31:0] trb_types}"),
	PATTERN("dwc3_gadget_ep_cmd_string", "cmd", "{A[7:0] ep_commands}"),
	PATTERN("dwc3_ep_cmd_status_string", "status", "{A[31:0] ep_statuses}"),
	PATTERN("dwc3_gadget_generic_cmd_string", "cmd", "{A[7:0] generic_commands}"),
	PATTERN("dwc3_gadget_generic_cmd_status_string", "status", "{A[31:0] generic_statuses}"),
	PATTERN("dwc3_decode_event", "[str], [size], event, ep0state",
	        "{A[0]?{A[11:8] device_events}|ep{A[5:2]}{A[1]?in|out}: {A[9:6] ep_events}}"),
	{ 0 },
};
