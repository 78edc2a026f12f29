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

/* With no version, the tracers that a kernel has tell roughly how old it is. */
static uint32_t layout_version(const struct ftd_capture *capture)
{
	const struct catalog *catalog = capture->catalog;

	if (capture->facts->machine.version)
		return capture->facts->machine.version;
	if (catalog_find(catalog, "ftrace", "context_switch") &&
	    !catalog_find(catalog, "ftrace", "osnoise"))
		return catalog_find(catalog, "ftrace", "raw_data") ? LINUX(5, 10, 0)
		                                                   : LINUX(4, 9, 0);
	return UINT32_MAX;
}

/* The pid's column grew in 5.9, and in the stable kernels of the day. */
static bool has_wide_pids(uint32_t version)
{
	return version >= LINUX(5, 8, 13) ||
	       (version >= LINUX(5, 4, 69) && version < LINUX(5, 5, 0)) ||
	       (version >= LINUX(4, 19, 150) && version < LINUX(4, 20, 0));
}

/* The bit that stands for lazy rescheduling; 0 if the kernel has none. */
static unsigned find_lazy_bit(const struct columns *columns, uint32_t version)
{
	bool is_rt_release = strstr(columns->capture->facts->release, "rt");

	if (columns->is_realtime)
		return columns->has_bh_off ? PREEMPT_RESCHED : BH_OFF;
	return version >= (is_rt_release ? LINUX(6, 6, 0) : LINUX(6, 13, 0)) ? NO_SUPPORT : 0;
}

/* trace_print_lat_fmt(). PREEMPT_RT before 6.6 gives lazy rescheduling a column of its own. */
static void spell_flags(struct columns *columns, uint32_t version, unsigned bits, char *letters)
{
	unsigned lazy_bit = find_lazy_bit(columns, version);
	bool lazy = bits & lazy_bit;

	bits &= ~lazy_bit;
	unsigned irqs = (bits & IRQS_OFF) | (columns->has_bh_off && bits & BH_OFF ? 2 : 0);
	unsigned resched = (bits & NEED_RESCHED ? 1U : 0) | (bits & PREEMPT_RESCHED ? 2U : 0);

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

bool columns_init(struct columns *columns, const struct ftd_capture *capture, unsigned flags,
                  struct ftd_error *error)
{
	uint32_t version = layout_version(capture);

	if (flags & (FTD_TEXT_NS | FTD_TEXT_RELATIVE | FTD_TEXT_WALL_CLOCK))
		flags |= FTD_TEXT_GRAPH_COLUMNS;
	*columns = (struct columns){
		.capture = capture,
		.flags = flags,
		.pid_width = has_wide_pids(version) ? 7 : 5,
		.cpu_width = (int)decimal_length(MAX(capture->contents.possible_cpus, 1) - 1),
		.has_migrate_disable = version >= LINUX(5, 14, 0),
		.has_bh_off = version >= LINUX(5, 17, 0),
		.is_realtime =
			event_mentions(&capture->catalog->events[0], "common_preempt_lazy_count;"),
	};
	/* Red Hat's 5.14 has the newer columns, and Linus's 5.14 has not. */
	if (version / 1000 == LINUX(5, 14, 0) / 1000)
		columns->has_migrate_disable = columns->has_bh_off =
			strstr(capture->facts->release, ".el");
	for (unsigned bits = 0; bits < ARRAY_SIZE(columns->flag_letters); bits++)
		spell_flags(columns, version, bits, columns->flag_letters[bits]);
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

static void print_task(const struct columns *columns, const struct ftd_record *record,
                       struct text *out)
{
	const struct task *task = facts_task(columns->capture->facts, record->pid);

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
HOT_INLINE unsigned realtime_count(const struct ftd_record *record, const struct ftd_field *field)
{
	return field ? (uint8_t)record_integer(record, field) : 0;
}

void print_columns(const struct columns *columns, struct column_cache *cache,
                   const struct ftd_record *record, const struct style *style, struct text *out)
{
	unsigned preempt = record->data[COMMON_PREEMPT_OFFSET];

	print_task_cached(columns, cache->tasks, record, print_task, out);
	char *at = out->at;

	if (!(columns->flags & FTD_TEXT_NO_FLAGS)) {
		memcpy(at, columns->flag_letters[record->data[COMMON_FLAGS_OFFSET]], 4);
		at = put_count(at + 3 + columns->is_realtime,
		               columns->has_migrate_disable ? preempt & 15 : preempt);
		if (columns->is_realtime)
			at = put_count(at, realtime_count(record, style->lazy_count));
		if (columns->has_migrate_disable)
			at = put_count(at, preempt >> 4);
		else if (columns->is_realtime)
			at = put_count(at, realtime_count(record, style->migrate_count));
	}
	*at = ' ';
	text_commit(out, at + 1);
	print_time(columns, cache, record->time, true, out);
	text_commit(out, mempcpy(out->at, ": ", 2));
}
