/*
 * Opens the log, and ties its clock to the trace's if no `clock` line does. printk() reads
 * local_clock(). So do the trace clocks `global` and `perf`, and `local` reads sched_clock(), which
 * is the same but on x86. On any clock, a record of printk:console has a message's time.
 */
#include "base/lines.h"
#include "kernel/log.h"

/* The last number of "sched_clock: Marking stable (a, b)->(c, d)" is __sched_clock_offset. */
static struct log_clock tie_by_boot_message(struct log_reader log)
{
	struct log_clock clock = { 0 };
	struct log_message message;
	struct view skipped;
	uint64_t offset;

	while (log_next(&log, &message)) {
		struct view rest = message.text;

		if (message.facility || !take_prefix(&rest, "sched_clock: Marking "))
			continue;
		clock = (struct log_clock){ 0 };
		if (!take_prefix(&rest, "stable ") || !take_until(&rest, '>', &skipped) ||
		    !take_until(&rest, ' ', &skipped))
			continue;
		int64_t sign = take_prefix(&rest, "-") ? 1 : -1;

		if (take_number(&rest, 10, &offset) && offset <= INT64_MAX && view_is(rest, ")"))
			clock = (struct log_clock){ true, sign * (int64_t)offset };
	}
	return clock;
}

static struct log_clock tie_by_clock(struct log_reader log, const struct facts *facts)
{
	const struct time_map *map = &facts->contents->time_map;
	const char *architecture = facts->architecture;

	if (map->multiplier || map->offset || map->to_real_time ||
	    facts->contents->has_relative_times)
		return (struct log_clock){ 0 };
	if (!equal(facts->clock, "local"))
		return (struct log_clock){
			equal(facts->clock, "global") || equal(facts->clock, "perf"), 0
		};
	/* Of the architectures that we know, only x86 has HAVE_UNSTABLE_SCHED_CLOCK. */
	if (*architecture && !equal(architecture, "x86_64") && !equal(architecture, "i686"))
		return (struct log_clock){ true, 0 };
	return tie_by_boot_message(log);
}

/* A text among the console's records. */
struct sighting {
	uint64_t key;
	uint64_t records, messages;
	int64_t offset; /* if there is one of each: the record's time less the message's */
};

static int by_offset(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;

	return COMPARE(a->offset, b->offset);
}

/* Only a text that each side has once is a sure pair. The median outvotes a chance one. */
static bool tie_by_console(struct log_reader *log, const struct console_records *records)
{
	CLEANUP(map_free) struct map texts = { 0 };
	struct log_message message;
	struct sighting *text;
	size_t pairs = 0;

	for (size_t i = 0; i < records->list.count; i++) {
		if (!(text = map_add(&texts, records->list.items[i].key, sizeof(*text))))
			return false;
		text->records++;
		text->offset = (int64_t)records->list.items[i].time;
	}
	for (struct log_reader rest = *log; log_next(&rest, &message);) {
		text = map_find(&texts, log_key(message.text), sizeof(*text));
		if (text && !text->messages++)
			text->offset = (int64_t)((uint64_t)text->offset - message.time);
	}
	text = texts.items;
	for (size_t i = 0; i < texts.count; i++) {
		if (text[i].records == 1 && text[i].messages == 1)
			text[pairs++] = text[i];
	}
	if (pairs) {
		qsort(text, pairs, sizeof(*text), by_offset);
		log->clock = (struct log_clock){ true, text[(pairs - 1) / 2].offset };
	}
	return true;
}

bool log_open(struct log_reader *log, struct facts *facts, struct ftd_error *error)
{
	const struct contents *contents = facts->contents;
	CLEANUP(console_records_free) struct console_records records = { 0 };

	*log = (struct log_reader){ .rest = contents->sides[SIDE_KMSG] };
	if (!contents->log_is_named && !facts_late_side(facts, SIDE_KMSG, &log->rest, error))
		return false;
	log->clock = log_clock_read(log->rest, facts->clock);
	if (log->clock.is_tied || !log->rest.size || !facts->clock_is_ns ||
	    take_prefix(&log->rest, LOG_IS_UNTIED))
		return true;
	log->clock = tie_by_clock(*log, facts);
	if (log->clock.is_tied || !contents->read_console)
		return true;
	if (!contents->read_console(contents->console_context, &records, error))
		return false;
	if (!tie_by_console(log, &records))
		return error_no_memory(error);
	return true;
}
