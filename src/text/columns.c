#include "text/columns.h"

#include <stdio.h>
#include <time.h>

#include "base/lines.h"
#include "stream/index.h"

/* enum trace_flag_type. Lazy rescheduling has taken over one bit or another. */
enum {
	IRQS_OFF = 0x01,
	NO_SUPPORT = 0x02,
	NEED_RESCHED = 0x04,
	HARDIRQ = 0x08,
	SOFTIRQ = 0x10,
	PREEMPT_RESCHED = 0x20,
	NMI = 0x40,
	BH_OFF = 0x80,
};

/* The bit that stands for lazy rescheduling; 0 if the kernel has none. */
static unsigned find_lazy_bit(const struct columns *columns, const struct machine *machine)
{
	if (!columns->is_realtime)
		return kernel_has(machine, QUIRK_LAZY_RESCHED_FLAG) ? NO_SUPPORT : 0;
	if (columns->has_bh_off || !kernel_has(machine, QUIRK_PREEMPT_RESCHED_FLAG))
		return PREEMPT_RESCHED;
	return kernel_has(machine, QUIRK_NMI_FLAG) ? BH_OFF : NMI;
}

/* trace_print_lat_fmt(). PREEMPT_RT before 6.6 gives lazy rescheduling a column of its own. */
static void spell_flags(const struct columns *columns, const struct machine *machine, unsigned bits,
                        char *letters)
{
	unsigned lazy_bit = find_lazy_bit(columns, machine);
	bool lazy = bits & lazy_bit;

	bits &= ~lazy_bit;
	unsigned irqs = (bits & IRQS_OFF) | (columns->has_bh_off && bits & BH_OFF ? 2 : 0);
	unsigned resched = (bits & NEED_RESCHED ? 1U : 0) | (bits & PREEMPT_RESCHED ? 2U : 0);

	if (resched && !kernel_has(machine, QUIRK_PREEMPT_RESCHED_FLAG))
		resched = 3;
	*letters++ = (char)(irqs || !(bits & NO_SUPPORT) ? ".dbD"[irqs] : 'X');
	*letters++ = ".npNlbLB"[resched | (lazy && !columns->is_realtime ? 4 : 0)];
	if (columns->is_realtime)
		*letters++ = lazy ? 'L' : '.';
	*letters =
		(bits & NMI ? "zZzZ" : ".hsH")[(bits & HARDIRQ ? 1 : 0) | (bits & SOFTIRQ ? 2 : 0)];
}

static bool set_time_base(struct columns *columns, struct ftd_error *error)
{
	if (columns->flags & FTD_TEXT_WALL_CLOCK && columns->flags & FTD_TEXT_RELATIVE)
		return error_set(error, FTD_ERR_USAGE,
		                 "times cannot be both relative and by the wall clock; choose one");
	if (columns->flags & FTD_TEXT_WALL_CLOCK)
		return facts_check_real_time(columns->capture->facts, error);
	return !(columns->flags & FTD_TEXT_RELATIVE) ||
	       find_origin(columns->capture, &columns->origin, error);
}

/* -1 unless several instances are merged. */
static int find_instance_width(const struct ftd_capture *capture)
{
	int width = -1;

	for (size_t i = 0; i < cpu_count(capture) && cpu_at(capture, i)->about.instance; i++)
		width = MAX(width, (int)strlen(cpu_at(capture, i)->about.instance));
	return width;
}

bool columns_init(struct columns *columns, const struct ftd_capture *capture, unsigned flags,
                  struct ftd_error *error)
{
	const struct machine *machine = &capture->facts->machine;
	const struct ftd_event *any_event = &capture->catalog->events[0];

	if (flags & (FTD_TEXT_NS | FTD_TEXT_RELATIVE | FTD_TEXT_WALL_CLOCK))
		flags |= FTD_TEXT_GRAPH_COLUMNS;
	*columns = (struct columns){
		.capture = capture,
		.flags = flags,
		.pid_width = kernel_has(machine, QUIRK_WIDE_PIDS) ? 7 : 5,
		.cpu_width = (int)decimal_length(MAX(capture->contents.possible_cpus, 1) - 1),
		.has_migrate_disable = kernel_has(machine, QUIRK_MIGRATE_DISABLE_COLUMN),
		.has_bh_off = kernel_has(machine, QUIRK_BH_OFF_FLAG),
		.instance_width = find_instance_width(capture),
		.is_realtime = event_mentions(any_event, "common_preempt_lazy_count;") ||
		               event_mentions(any_event, "common_migrate_disable;"),
	};
	for (unsigned bits = 0; bits < ARRAY_SIZE(columns->flag_letters); bits++)
		spell_flags(columns, machine, bits, columns->flag_letters[bits]);
	return set_time_base(columns, error);
}

void remember_task(struct task_text *slot, const struct ftd_record *record, const char *start,
                   const struct text *out)
{
	if (out->overflowed || (size_t)(out->at - start) > sizeof(slot->text))
		return;
	slot->key = task_key(record);
	slot->size = (uint32_t)(out->at - start);
	memcpy(slot->comm, record->comm, COMM_SIZE);
	memcpy(slot->text, start, slot->size);
}

void print_instance_name(const struct columns *columns, const struct ftd_record *record,
                         struct text *out)
{
	const char *name = cpu_at(columns->capture, record->lane)->about.instance;

	text_printf(out, "%*s%s", columns->instance_width, name, *name ? ": " : "  ");
}

static void print_task(const struct columns *columns, const struct ftd_record *record,
                       struct text *out)
{
	const struct task *task = facts_task(columns->capture->facts, record->pid);

	print_instance(columns, record, out);
	text_printf(out, "%16s-%-*d ", record->comm, columns->pid_width, record->pid);
	if (columns->flags & FTD_TEXT_TGID && task && task->tgid)
		text_printf(out, "(%*d) ", columns->pid_width, task->tgid);
	else if (columns->flags & FTD_TEXT_TGID)
		text_printf(out, "(%.*s) ", columns->pid_width, "-------");
	text_printf(out, "[%03u] ", record->cpu);
}

static void start_second(const struct columns *columns, struct column_cache *cache, uint64_t time)
{
	time_t second = (time_t)(time / NS_PER_SECOND);
	struct tm date;

	cache->second_start = time / NS_PER_SECOND * NS_PER_SECOND;
	cache->second_size = NS_PER_SECOND;
	if (columns->flags & FTD_TEXT_WALL_CLOCK && gmtime_r(&second, &date))
		cache->second.size = strftime(cache->second.text, sizeof(cache->second.text),
		                              "%Y-%m-%dT%H:%M:%S.", &date);
	else
		cache->second.size =
			(size_t)snprintf(cache->second.text, sizeof(cache->second.text), "%5ju.",
		                         (uintmax_t)(time / NS_PER_SECOND));
}

void print_time(const struct columns *columns, struct column_cache *cache, uint64_t time,
                bool round, struct text *out)
{
	const struct facts *facts = columns->capture->facts;
	bool nanoseconds = columns->flags & FTD_TEXT_NS;

	if (UNLIKELY(time < columns->origin)) {
		text_putc(out, '-');
		time = 2 * columns->origin - time;
	}
	time -= columns->origin;
	if (!facts->clock_is_ns && round) {
		text_fill(out, ' ', 12 - MIN(decimal_length(time), 12));
		text_decimal(out, time);
		return;
	}
	if (columns->flags & FTD_TEXT_WALL_CLOCK)
		time = facts_real_time(facts, time);
	time += round && !nanoseconds ? 500 : 0;
	if (UNLIKELY(time - cache->second_start >= cache->second_size))
		start_second(columns, cache, time);
	uint32_t fraction = (uint32_t)(time - cache->second_start);
	char *at = (char *)memcpy(out->at, cache->second.text, 32) + cache->second.size;

	at = put_decimal_fixed(at, fraction / 1000, 6);
	if (nanoseconds)
		at = put_decimal_fixed(at, fraction % 1000, 3);
	/* TAI is not UTC, and the capture does not say by how much. */
	if (columns->flags & FTD_TEXT_WALL_CLOCK && facts->ties.count)
		*at++ = 'Z';
	text_commit(out, at);
}

HOT_INLINE char *put_count(char *at, unsigned count)
{
	if (UNLIKELY(count > 15))
		return put_hex(at, count);
	*at = ".123456789abcdef"[count];
	return at + 1;
}

/* A counter that only PREEMPT_RT's records have. */
HOT_INLINE unsigned realtime_count(const struct ftd_record *record,
                                   const struct integer_place *place)
{
	return place->offset ? (uint16_t)load_integer(place, record->data) : 0;
}

/* A hypervisor's record has no task and no flags; this is trace_remote.c's layout. */
static void print_bare_columns(const struct columns *columns, struct column_cache *cache,
                               const struct ftd_record *record, struct text *out)
{
	print_instance(columns, record, out);
	text_printf(out, "[%03u]\t", record->cpu);
	print_time(columns, cache, record->time, !columns->capture->facts->clock_is_ns, out);
	text_puts(out, ": ");
}

void print_columns(const struct columns *columns, struct column_cache *cache,
                   const struct ftd_record *record, const struct style *style, struct text *out)
{
	unsigned preempt = record->data[COMMON_PREEMPT_OFFSET];

	if (UNLIKELY(!style->has_task)) {
		print_bare_columns(columns, cache, record, out);
		return;
	}
	print_task_cached(columns, cache->tasks, record, print_task, out);
	char *at = out->at;

	if (!(columns->flags & FTD_TEXT_NO_FLAGS) && style->has_flags) {
		memcpy(at, columns->flag_letters[record->data[COMMON_FLAGS_OFFSET]], 4);
		at = put_count(at + 3 + columns->is_realtime,
		               columns->has_migrate_disable ? preempt & 15 : preempt);
		if (columns->is_realtime)
			at = put_count(at, realtime_count(record, &style->lazy_count));
		if (columns->has_migrate_disable)
			at = put_count(at, preempt >> 4);
		else if (columns->is_realtime)
			at = put_count(at, realtime_count(record, &style->migrate_count));
	}
	*at = ' ';
	text_commit(out, at + 1);
	print_time(columns, cache, record->time, true, out);
	text_commit(out, mempcpy(out->at, ": ", 2));
}
