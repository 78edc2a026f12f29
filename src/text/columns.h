/*
 * The columns before each record: task, pid, CPU, flags and time, the legend above them, and
 * the marks between records.
 *
 * A job fills in one struct columns, which borrows the capture, and its threads share that. Each
 * thread has a cache of its own, in its renderer.
 */
#pragma once

#include "event/style/style.h"
#include "input/capture.h"
#include "stream/record.h"

/* How this capture's lines are laid out. Threads share one. */
struct columns {
	const struct ftd_capture *capture;
	unsigned flags;  /* ftd_text_flag values */
	uint64_t origin; /* of relative times */
	int pid_width, cpu_width;
	int instance_width; /* of the longest name; -1 unless several instances are merged */
	bool has_migrate_disable, is_realtime, has_bh_off;
	bool clock_is_ns, is_utc;
	bool prints_as_read; /* records that were made from text print as their lines came */
	uint32_t rounding;   /* what is added to a time before it is cut to the digits that print */
	/* For each value of common_flags, and of common_preempt_count. */
	struct letters {
		char text[7];
		uint8_t size;
	} flag_letters[256], count_letters[256];
};

bool columns_init(struct columns *columns, const struct ftd_capture *capture, unsigned flags,
                  struct ftd_error *error);
void print_legend(const struct columns *columns, struct text *out);

/* marks.c. A loss or damage as a line. Those that the kernel would not print start with '#'. */
void print_mark(const struct columns *columns, const struct ftd_record *record, struct text *out);
/* What is wrong, in words, with no newline. */
void describe_damage(const struct ftd_capture *capture, const struct ftd_record *record,
                     struct text *out);

/* Such as "cut-page", and "dropped". A loss that the buffer marks is "lost". */
const char *damage_name(enum ftd_damage damage);
const char *loss_name(enum ftd_loss loss);
/* Such as "DROPPED". */
const char *loss_label(enum ftd_loss loss);

HOT_INLINE void print_group_break(const struct ftd_record *record, struct text *out)
{
	if (UNLIKELY(record->opens_group))
		text_puts(out, "--\n");
}

void print_instance_name(const struct columns *columns, const struct ftd_record *record,
                         struct text *out);

/* Where instances are merged, a line starts with the name of its own, as in trace-cmd report. */
HOT_INLINE void print_instance(const struct columns *columns, const struct ftd_record *record,
                               struct text *out)
{
	if (UNLIKELY(columns->instance_width >= 0))
		print_instance_name(columns, record, out);
}

/* How many characters that takes. */
static inline int instance_indent(const struct columns *columns)
{
	return columns->instance_width < 0 ? 0 : columns->instance_width + 2;
}

#define TASK_CACHE_BITS 10

/* A piece of text that is made once for each task in each lane. */
struct task_text {
	char comm[COMM_SIZE];
	uint64_t key; /* from task_key(); never 0 */
	uint32_t size;
	char text[164];
};

HOT_INLINE uint64_t task_key(const struct ftd_record *record)
{
	return (record->lane + 1ULL) << 32 | (uint32_t)record->pid;
}

/* What one thread remembers from line to line. A zeroed one is ready. */
struct column_cache {
	/* A time up to its hundredths: its sign, its seconds or date, the point and two digits. */
	struct {
		char text[48];
		size_t size;
		uint64_t second;        /* plus 1; negated before the origin */
		uint64_t start, length; /* the trace's times that print so; the length may be 0 */
	} time;
	struct task_text tasks[1U << TASK_CACHE_BITS];
	struct task_text other_tasks[1U << TASK_CACHE_BITS]; /* as a call graph or JSON has them */
	char slack[READ_SLACK];
};

typedef void task_printer(const struct columns *columns, const struct ftd_record *record,
                          struct text *out);

void remember_task(struct task_text *slot, const struct ftd_record *record, const char *start,
                   const struct text *out);

HOT_INLINE void print_task_cached(const struct columns *columns, struct task_text *cache,
                                  const struct ftd_record *record, task_printer *print,
                                  struct text *out)
{
	struct task_text *slot = &cache[scatter(task_key(record)) >> (64 - TASK_CACHE_BITS)];
	const char *start = out->at;

	if (LIKELY(slot->key == task_key(record) &&
	           memcmp(slot->comm, record->comm, COMM_SIZE) == 0)) {
		text_put_padded(out, slot->text, slot->size);
	} else {
		print(columns, record, out);
		remember_task(slot, record, start, out);
	}
}

/* Puts a time in the cache, and returns how far into its hundredth of a second it lies. */
uint64_t cache_time(const struct columns *columns, struct column_cache *cache, uint64_t time,
                    uint32_t rounding);
char *put_clock_count(const struct columns *columns, uint64_t time, char *at);

HOT_INLINE char *put_time_column(const struct columns *columns, struct column_cache *cache,
                                 uint64_t time, bool round, char *at)
{
	uint32_t rounding = round ? columns->rounding : 0;
	uint64_t rest = time + rounding - cache->time.start;

	if (UNLIKELY(round && !columns->clock_is_ns))
		return put_clock_count(columns, time, at);
	if (UNLIKELY(rest >= cache->time.length))
		rest = cache_time(columns, cache, time, rounding);
	uint32_t digits = htole32(four_digits[(uint32_t)rest / 1000] | (uint32_t)ASCII_ZEROS);

	at = mempcpy((char *)memcpy(at, cache->time.text, 32) + cache->time.size, &digits, 4);
	if (LIKELY(!(columns->flags & (FTD_TEXT_NS | FTD_TEXT_WALL_CLOCK))))
		return at;
	if (columns->flags & FTD_TEXT_NS)
		at = put_decimal_fixed(at, (uint32_t)rest % 1000, 3);
	*at = 'Z';
	return at + columns->is_utc;
}

/* The kernel rounds to the microsecond in these columns, and cuts in a call graph. */
HOT_INLINE void print_time(const struct columns *columns, struct column_cache *cache, uint64_t time,
                           bool round, struct text *out)
{
	text_commit(out, put_time_column(columns, cache, time, round, out->at));
}

task_printer print_task_columns;
char *put_unusual_flags(const struct columns *columns, const struct ftd_record *record,
                        const struct style *style, char *at);
void print_bare_columns(const struct columns *columns, struct column_cache *cache,
                        const struct ftd_record *record, struct text *out);

HOT_INLINE char *put_letters(char *at, const struct letters *letters)
{
	return (char *)memcpy(at, letters, sizeof(*letters)) + letters->size;
}

HOT_INLINE void print_columns(const struct columns *columns, struct column_cache *cache,
                              const struct ftd_record *record, const struct style *style,
                              struct text *out)
{
	const struct letters *flags = columns->flag_letters + record->data[COMMON_FLAGS_OFFSET];
	const struct letters *counts = columns->count_letters + record->data[COMMON_PREEMPT_OFFSET];

	if (UNLIKELY(!style->has_task)) {
		print_bare_columns(columns, cache, record, out);
		return;
	}
	print_task_cached(columns, cache->tasks, record, print_task_columns, out);
	char *at = LIKELY(style->has_flags && !columns->is_realtime)
	                   ? put_letters(put_letters(out->at, flags), counts)
	                   : put_unusual_flags(columns, record, style, out->at);

	text_commit(out, mempcpy(put_time_column(columns, cache, record->time, true, at), ": ", 2));
}
