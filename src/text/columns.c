#include "text/columns.h"

#include <time.h>

#include "stream/index.h"

/* These ask for other columns, or for no print fmt. */
#define RESTYLING_FLAGS                                                                            \
	(FTD_TEXT_NS | FTD_TEXT_RELATIVE | FTD_TEXT_WALL_CLOCK | FTD_TEXT_TGID |                   \
	 FTD_TEXT_NO_FLAGS | FTD_TEXT_FIELDS | FTD_TEXT_GRAPH_COLUMNS)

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
                        struct letters *spelled)
{
	char *letters = spelled->text;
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
	*letters++ =
		(bits & NMI ? "zZzZ" : ".hsH")[(bits & HARDIRQ ? 1 : 0) | (bits & SOFTIRQ ? 2 : 0)];
	spelled->size = (uint8_t)(letters - spelled->text);
}

static char *put_depth(char *at, unsigned depth)
{
	if (depth)
		return put_hex(at, depth);
	*at = '.';
	return at + 1;
}

/* The depths that follow the flags, and the space after them. Only PREEMPT_RT has the last two. */
static char *put_depths(const struct columns *columns, char *at, unsigned preempt, unsigned lazy,
                        unsigned migrate)
{
	at = put_depth(at, columns->has_migrate_disable ? preempt & 15 : preempt);
	if (columns->is_realtime)
		at = put_depth(at, lazy);
	if (columns->has_migrate_disable || columns->is_realtime)
		at = put_depth(at, columns->has_migrate_disable ? preempt >> 4 : migrate);
	*at = ' ';
	return at + 1;
}

static void spell_all_letters(struct columns *columns, const struct machine *machine)
{
	char depths[32] = " ";

	for (unsigned bits = 0; bits < ARRAY_SIZE(columns->flag_letters); bits++) {
		struct letters *counts = &columns->count_letters[bits];

		counts->size = 1;
		if (!(columns->flags & FTD_TEXT_NO_FLAGS)) {
			spell_flags(columns, machine, bits, &columns->flag_letters[bits]);
			counts->size = (uint8_t)(put_depths(columns, depths, bits, 0, 0) - depths);
		}
		memcpy(counts->text, depths, counts->size);
	}
}

static bool set_time_base(struct columns *columns, struct ftd_error *error)
{
	if (columns->flags & FTD_TEXT_WALL_CLOCK && columns->flags & FTD_TEXT_RELATIVE)
		return error_set(error, FTD_ERR_USAGE,
		                 "times cannot be both relative and by the wall clock; choose one");
	if (columns->flags & FTD_TEXT_WALL_CLOCK)
		return facts_check_real_time(columns->capture->facts, error);
	if (columns->flags & FTD_TEXT_RELATIVE)
		return find_origin(columns->capture, &columns->origin, error);
	return true;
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
	const struct ftd_event *any_event = catalog_any_event(capture->catalog);

	if (flags &
	    (FTD_TEXT_GRAPH_COLUMNS | FTD_TEXT_NS | FTD_TEXT_RELATIVE | FTD_TEXT_WALL_CLOCK))
		flags |= FTD_TEXT_FUNCGRAPH_ABSTIME | FTD_TEXT_FUNCGRAPH_PROC;
	*columns = (struct columns){
		.capture = capture,
		.flags = flags,
		.pid_width = kernel_has(machine, QUIRK_WIDE_PIDS) ? 7 : 5,
		.cpu_width = (int)decimal_length(MAX(capture->contents.possible_cpus, 1) - 1),
		.has_migrate_disable = kernel_has(machine, QUIRK_MIGRATE_DISABLE_COLUMN),
		.has_bh_off = kernel_has(machine, QUIRK_BH_OFF_FLAG),
		.clock_is_ns = capture->facts->clock_is_ns,
		/* TAI is not UTC, and the capture does not say by how much. */
		.is_utc = flags & FTD_TEXT_WALL_CLOCK && capture->facts->ties.count,
		.prints_as_read = capture->is_text && !(flags & RESTYLING_FLAGS),
		.rounding = flags & FTD_TEXT_NS ? 0 : 500,
		.instance_width = find_instance_width(capture),
		.is_realtime = event_mentions(any_event, "common_preempt_lazy_count;") ||
		               event_mentions(any_event, "common_migrate_disable;"),
	};
	spell_all_letters(columns, machine);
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

static void print_tgid(const struct columns *columns, int32_t pid, struct text *out)
{
	int32_t tgid = facts_tgid(columns->capture->facts, pid);

	if (tgid)
		text_printf(out, "(%*d) ", columns->pid_width, tgid);
	else
		text_printf(out, "(%.*s) ", columns->pid_width, "-------");
}

/* "%16s-%-7d [%03u] ". Where tasks are many or short-lived, this runs too often for printf. */
void print_task_columns(const struct columns *columns, const struct ftd_record *record,
                        struct text *out)
{
	size_t size = strnlen(record->comm, COMM_SIZE);

	print_instance(columns, record, out);
	text_fill(out, ' ', COMM_SIZE - size);
	text_put(out, record->comm, size);
	text_putc(out, '-');
	const char *pid = out->at;

	text_signed(out, record->pid);
	text_fill(out, ' ', 1 + (size_t)MAX(columns->pid_width - (out->at - pid), 0));
	if (columns->flags & FTD_TEXT_TGID)
		print_tgid(columns, record->pid, out);
	text_putc(out, '[');
	text_commit(out, mempcpy(put_decimal_short(out->at, record->cpu, 3), "] ", 2));
}

/* As %*lld, for a width of up to 16. */
static char *put_signed(char *at, uint64_t magnitude, bool is_negative, unsigned width)
{
	unsigned length = decimal_length(magnitude) + is_negative;

	memset(at, ' ', 16);
	at += width - MIN(length, width);
	*at = '-';
	return put_decimal(at + is_negative, magnitude);
}

/* Up to the point. */
static size_t spell_second(const struct columns *columns, char *text, uint64_t second,
                           bool is_negative)
{
	time_t since_1970 = (time_t)second;
	struct tm date;

	if (columns->flags & FTD_TEXT_WALL_CLOCK && gmtime_r(&since_1970, &date))
		return strftime(text, 32, "%Y-%m-%dT%H:%M:%S.", &date);
	return (size_t)((char *)mempcpy(put_signed(text, second, is_negative, 5), ".", 1) - text);
}

uint64_t cache_time(const struct columns *columns, struct column_cache *cache, uint64_t time,
                    uint32_t rounding)
{
	const uint64_t hundredth = NS_PER_SECOND / 100;
	bool is_wall_clock = columns->flags & FTD_TEXT_WALL_CLOCK;
	bool is_negative = time + rounding < columns->origin;
	uint64_t shown = rounding + (is_wall_clock ? facts_real_time(columns->capture->facts, time)
	                             : is_negative ? columns->origin - time
	                                           : time - columns->origin);
	uint64_t second = shown / NS_PER_SECOND, number = is_negative ? -(second + 1) : second + 1;

	if (number != cache->time.second)
		cache->time.size = spell_second(columns, cache->time.text, second, is_negative) + 2;
	put_decimal_fixed(cache->time.text + cache->time.size - 2,
	                  (uint32_t)(shown / hundredth % 100), 2);
	cache->time.second = number;
	cache->time.start = columns->origin + shown - shown % hundredth;
	cache->time.length =
		is_wall_clock || is_negative ? 0 : MIN(hundredth, UINT64_MAX - cache->time.start);
	return shown % hundredth;
}

char *put_clock_count(const struct columns *columns, uint64_t time, char *at)
{
	bool is_negative = time < columns->origin;

	return put_signed(at, is_negative ? columns->origin - time : time - columns->origin,
	                  is_negative, 12);
}

static unsigned realtime_depth(const struct ftd_record *record, const struct integer_place *place)
{
	return place->offset ? (uint16_t)load_integer(place, record->data) : 0;
}

char *put_unusual_flags(const struct columns *columns, const struct ftd_record *record,
                        const struct style *style, char *at)
{
	if (!style->has_flags || columns->flags & FTD_TEXT_NO_FLAGS)
		return mempcpy(at, " ", 1);
	at = put_letters(at, &columns->flag_letters[record->data[COMMON_FLAGS_OFFSET]]);
	return put_depths(columns, at, record->data[COMMON_PREEMPT_OFFSET],
	                  realtime_depth(record, &style->lazy_count),
	                  realtime_depth(record, &style->migrate_count));
}

/* A message of the log has only a time, which stands below the records'. */
static void print_log_columns(const struct columns *columns, struct text *out)
{
	int task = 2 + columns->pid_width;
	int tgid = columns->flags & FTD_TEXT_TGID ? columns->pid_width + 3 : 0;
	int flags = columns->flag_letters[0].size + columns->count_letters[0].size;

	text_printf(out, "%*s%*s", COMM_SIZE, "<log>", task + tgid + (int)strlen("[000] ") + flags,
	            "");
}

/* A hypervisor's record has no task and no flags; this is trace_remote.c's layout. */
void print_bare_columns(const struct columns *columns, struct column_cache *cache,
                        const struct ftd_record *record, struct text *out)
{
	print_instance(columns, record, out);
	if (is_log_message(record))
		print_log_columns(columns, out);
	else
		text_printf(out, "[%03u]\t", record->cpu);
	print_time(columns, cache, record->time, is_log_message(record) || !columns->clock_is_ns,
	           out);
	text_puts(out, ": ");
}
