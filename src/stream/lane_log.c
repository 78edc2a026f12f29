/* The log's lane leaves out a message that a selected record of printk:console shows already. */
#include "input/log/log.h"
#include "stream/lane_parts.h"

bool lane_repeats_console(struct lane *lane)
{
	struct lanes *shared = lane->shared;
	const struct ftd_capture *capture = shared->capture;
	const struct ftd_selection *selection = shared->selection;
	const struct console_record *console =
		capture->log->messages.items[lane_ordinal(lane)].shown_by;

	if (!console || shared->repeats_console)
		return false;
	if (!selection)
		return true;
	if (selection->settled &&
	    record_bitmap_has(selection->settled, lane->head.lane, lane_ordinal(lane)))
		return false;
	const char *comm = facts_task_name(capture->facts, console->pid);
	struct ftd_record record = {
		.data = (const uint8_t *)console->bytes.data,
		.size = (uint32_t)console->bytes.size,
		.event = catalog_find(capture->catalog, "printk", "console"),
		.cpu = (uint16_t)cpu_at(capture, console->lane)->about.number
	};

	memcpy(record.comm, comm ? comm : (char[COMM_SIZE]){ UNKNOWN_COMM }, COMM_SIZE);
	return selection_has_cpu(selection, console->lane) &&
	       number_set_has(&selection->pids, (uint32_t)console->pid) &&
	       selection_has_comm(selection, record.comm) &&
	       record_filter_passes_fields(&shared->filter, &record, &shared->io.error);
}
