/* Writes a timeline's drawings (plan.h). */
#include "base/bounds.h"
#include "base/escape.h"
#include "base/lines.h"
#include "output/timeline/plan.h"
#include "stream/index.h"
#include "text/marker.h"

/*
 * Tracks need IDs that no task has, and pids stay below 2^22. Viewers show the IDs, so they are
 * round numbers plus the pid or the CPU.
 */
#define TRACK_STEP UINT64_C(10000000)
#define CPU_TRACKS (10 * TRACK_STEP)
#define CPUS_PROCESS (CPU_TRACKS - 1)

/* Viewers read microseconds into a double, which from about here on loses nanoseconds. */
#define MAX_ABSOLUTE_TIME (1ULL << 50)

struct timeline_writer {
	/* The fields of the records that are drawn as counters. Any may be NULL. */
	struct cpu_counter {
		const struct ftd_field *cpu, *state;
	} idle, frequency;
	bool *may_be_marker;                       /* by event index */
	_Alignas(CACHE_LINE) struct timeline plan; /* which changes while other threads draw */
};

static const char *const track_names[TRACK_COUNT] = { "markers", "calls", "system calls",
	                                              "raw system calls", "work items" };

/* Trace Event times are in microseconds. */
HOT_INLINE void put_microseconds(struct text *out, uint64_t nanoseconds)
{
	char *at = put_decimal(out->at, nanoseconds / 1000);

	*at = '.';
	text_commit(out, put_decimal_fixed(at + 1, (uint32_t)(nanoseconds % 1000), 3));
}

/* These pieces are short, so the text's slack holds them until they are committed. */
#define PUT(at, literal) mempcpy(at, literal, sizeof(literal) - 1)

HOT_INLINE char *put_phase(char *at, char phase)
{
	at = PUT(at, ",\n{\"ph\":\"");
	*at = phase;
	return PUT(at + 1, "\",\"pid\":");
}

HOT_INLINE void put_time(const struct renderer *renderer, char *at, uint64_t time, struct text *out)
{
	text_commit(out, PUT(at, ",\"ts\":"));
	put_microseconds(out, time - MIN(renderer->columns->origin, time));
}

HOT_INLINE void open_event(const struct renderer *renderer, char phase, uint64_t process,
                           uint64_t thread, uint64_t time, struct text *out)
{
	char *at = put_decimal(put_phase(out->at, phase), process);

	put_time(renderer, put_decimal(PUT(at, ",\"tid\":"), thread), time, out);
}

/* Most events are on a CPU's track, so the constant digits of its IDs are spelt out. */
HOT_INLINE void open_on_cpu(const struct renderer *renderer, char phase, uint32_t cpu,
                            uint64_t time, struct text *out)
{
	_Static_assert(CPU_TRACKS == 100000000, "these are its digits, and CPUS_PROCESS's");
	char *at = PUT(put_phase(out->at, phase), "99999999,\"tid\":1");

	put_time(renderer, put_decimal_fixed(at, cpu, 8), time, out);
}

static void open_span(const struct renderer *renderer, uint32_t cpu, uint64_t start,
                      uint64_t length, struct text *out)
{
	open_on_cpu(renderer, 'X', cpu, start, out);
	text_puts(out, ",\"dur\":");
	put_microseconds(out, length);
	text_puts(out, ",\"name\":");
}

/* A task is a process whose threads are its tracks. The idle tasks' tracks go with the CPUs. */
HOT_INLINE void open_on_task(const struct renderer *renderer, char phase,
                             const struct drawing *item, struct text *out)
{
	uint64_t track = item->track, pid = (uint32_t)item->pid;

	open_event(renderer, phase, pid ? pid : CPUS_PROCESS,
	           pid ? track * TRACK_STEP + pid
	               : CPU_TRACKS + (track + 1) * TRACK_STEP + item->cpu,
	           item->time, out);
}

static void draw_track_name(const struct renderer *renderer, const struct drawing *item,
                            struct text *out)
{
	open_on_task(renderer, 'M', item, out);
	if (!item->pid) {
		text_printf(out, ",\"name\":\"thread_name\",\"args\":{\"name\":\"idle %u %s\"}}",
		            item->cpu, track_names[item->track]);
		return;
	}
	text_printf(out, ",\"name\":\"thread_name\",\"args\":{\"name\":\"%s\"}}",
	            track_names[item->track]);
	open_on_task(renderer, 'M', item, out);
	text_puts(out, ",\"name\":\"process_name\",\"args\":{\"name\":");
	put_json_string(out, view_of(item->comm));
	text_puts(out, "}}");
}

static struct ftd_record record_of(const struct drawing *item)
{
	return (struct ftd_record){ .event = item->event,
		                    .data = (const uint8_t *)item->bytes.data,
		                    .size = (uint32_t)item->bytes.size };
}

static void put_arguments(struct renderer *renderer, const struct drawing *item, struct text *out)
{
	struct ftd_record record = record_of(item);

	text_puts(out, ",\"args\":{");
	render_fields(renderer, &record, true, out);
	text_putc(out, '}');
}

static void draw_begin(struct renderer *renderer, const struct drawing *item, struct text *out)
{
	open_on_task(renderer, 'B', item, out);
	text_puts(out, ",\"name\":");
	if (!item->event) {
		put_json_string(out, item->bytes);
	} else {
		text_puts(out, "\"sys_");
		text_puts(out, item->event->name + strlen("sys_enter_"));
		text_putc(out, '"');
		put_arguments(renderer, item, out);
	}
	text_putc(out, '}');
}

static void draw_end(struct renderer *renderer, const struct drawing *item, struct text *out)
{
	static const char *const reasons[FTD_SPAN_EXITED + 1] = {
		[FTD_SPAN_VOID] = ",\"args\":{\"cut short\":\"records are missing\"}",
		[FTD_SPAN_NO_END] = ",\"args\":{\"cut short\":\"its end is not recorded\"}",
	};

	open_on_task(renderer, 'E', item, out);
	if (item->event)
		put_arguments(renderer, item, out);
	else if (reasons[item->fate])
		text_puts(out, reasons[item->fate]);
	text_putc(out, '}');
}

HOT_INLINE bool draw_cpu_counter(struct renderer *renderer, const struct cpu_counter *counter,
                                 const struct drawing *item, struct text *out)
{
	const struct ftd_event *event = item->event;

	if (LIKELY(!counter->cpu || !counter->state || counter->cpu->event->id != event->id))
		return false;
	struct ftd_record record = record_of(item);

	open_on_cpu(renderer, 'C', item->cpu, item->time, out);
	text_puts(out, ",\"name\":\"");
	text_puts(out, event->name);
	text_putc(out, ' ');
	text_decimal(out, record_integer(&record, counter->cpu));
	text_puts(out, "\",\"args\":{\"value\":");
	/* cpu_idle leaves idle with the state (u32)-1. */
	text_signed(out, (int32_t)record_integer(&record, counter->state));
	text_puts(out, "}}");
	return true;
}

static bool draw_marker_counter(struct renderer *renderer, const struct drawing *item,
                                struct text *out)
{
	struct ftd_record record = record_of(item);
	struct marker marker = read_marker(renderer, &record);
	struct view digits = marker.value;

	if (marker.phase != 'C')
		return false;
	uint32_t tgid = (uint32_t)facts_tgid(renderer->columns->capture->facts, item->pid);
	uint32_t pid = tgid && marker.pid && !marker.is_kernels ? tgid : marker.pid;
	bool is_negative = take_prefix(&digits, "-");

	/* JSON allows no leading zeros. */
	while (digits.size > 1 && digits.data[0] == '0' && digits.data[1] != '.')
		digits = view_after(digits, 1);
	open_event(renderer, 'C', pid, pid, item->time, out);
	text_puts(out, ",\"name\":");
	put_json_string(out, marker.name);
	text_printf(out, ",\"args\":{\"value\":%s%.*s}}", is_negative ? "-" : "", (int)digits.size,
	            digits.data);
	return true;
}

static void draw_record(struct renderer *renderer, const struct timeline_writer *writer,
                        const struct drawing *item, struct text *out)
{
	if (draw_cpu_counter(renderer, &writer->idle, item, out) ||
	    draw_cpu_counter(renderer, &writer->frequency, item, out) ||
	    (writer->may_be_marker[item->event->index] && draw_marker_counter(renderer, item, out)))
		return;
	struct view name = event_style(item->event)->quoted_name;

	open_on_cpu(renderer, 'i', item->cpu, item->time, out);
	text_puts(out, ",\"name\":");
	text_put_padded(out, name.data, name.size);
	put_arguments(renderer, item, out);
	text_putc(out, '}');
}

static void draw_message(struct renderer *renderer, const struct drawing *item, struct text *out)
{
	struct ftd_record record = record_of(item);
	struct value text =
		record_bytes(&record, event_field(item->event, "text", FTD_FIELD_STRING));

	open_on_cpu(renderer, 'i', FTD_NO_CPU, item->time, out);
	text_puts(out, ",\"name\":");
	put_json_string(out, view_of((const char *)text.bytes));
	put_arguments(renderer, item, out);
	text_putc(out, '}');
}

static void draw_run(struct renderer *renderer, const struct drawing *run, struct text *out)
{
	if (run->kind == DRAW_RUN) {
		open_span(renderer, run->cpu, run->time, run->duration, out);
	} else {
		open_on_cpu(renderer, 'B', run->cpu, run->time, out);
		text_puts(out, ",\"name\":");
	}
	put_json_string(out, view_of(run->comm));
	text_puts(out, ",\"args\":{\"pid\":");
	text_signed(out, run->pid);
	text_puts(out, "}}");
}

static void draw_item(const void *state, struct renderer *renderer, const void *drawing,
                      struct text *out)
{
	const struct drawing *item = drawing;

	switch (item->kind) {
	case DRAW_RECORD:
		draw_record(renderer, state, item, out);
		break;
	case DRAW_RUN:
	case DRAW_OPEN_RUN:
		draw_run(renderer, item, out);
		break;
	case DRAW_HANDLER:
	case DRAW_GAP:
		open_span(renderer, item->cpu, item->time, item->duration, out);
		put_json_string(out, item->bytes);
		text_puts(out, item->kind == DRAW_GAP ? ",\"cname\":\"terrible\"}" : "}");
		break;
	case DRAW_TRACK_NAME:
		draw_track_name(renderer, item, out);
		break;
	case DRAW_BEGIN:
		draw_begin(renderer, item, out);
		break;
	case DRAW_END:
		draw_end(renderer, item, out);
		break;
	case DRAW_MESSAGE:
		draw_message(renderer, item, out);
		break;
	case DRAW_DAMAGE:
		open_on_cpu(renderer, 'i', item->cpu, item->time, out);
		text_printf(out, ",\"name\":\"DAMAGE %.*s\",\"cname\":\"terrible\"}",
		            (int)item->bytes.size, item->bytes.data);
	}
}

static void begin(void *state, struct renderer *renderer, struct text *out)
{
	const struct ftd_capture *capture = renderer->columns->capture;

	(void)state;
	text_printf(
		out,
		"{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
		"{\"ph\":\"M\",\"pid\":%ju,\"name\":\"process_name\",\"args\":{\"name\":\"CPUs\"}},\n"
		"{\"ph\":\"M\",\"pid\":%ju,\"name\":\"process_sort_index\",\"args\":{\"sort_index\":-1}}",
		(uintmax_t)CPUS_PROCESS, (uintmax_t)CPUS_PROCESS);
	for (size_t i = 0; i < cpu_count(capture); i++) {
		uint32_t cpu = cpu_at(capture, i)->about.number;

		if (i && cpu == cpu_at(capture, i - 1)->about.number)
			continue;
		open_on_cpu(renderer, 'M', cpu, 0, out);
		text_printf(out, ",\"name\":\"thread_name\",\"args\":{\"name\":\"CPU %u\"}}", cpu);
		open_on_cpu(renderer, 'M', cpu, 0, out);
		text_printf(out, ",\"name\":\"thread_sort_index\",\"args\":{\"sort_index\":%d}}",
		            (int)cpu - MAX_CPUS);
	}
	if (capture->log) {
		open_on_cpu(renderer, 'M', FTD_NO_CPU, 0, out);
		text_puts(out, ",\"name\":\"thread_name\",\"args\":{\"name\":\"kernel log\"}}");
	}
}

static void end(void *state, struct renderer *renderer, struct text *out)
{
	(void)state;
	text_puts(out, "\n]");
	if (renderer->columns->origin)
		text_printf(out, ",\"otherData\":{\"origin\":\"%ju\"}",
		            (uintmax_t)renderer->columns->origin);
	text_puts(out, "}\n");
}

static bool plan(void *state, struct planner *planner)
{
	return timeline_plan(&((struct timeline_writer *)state)->plan, planner);
}

static bool read_ahead(void *state)
{
	return spans_read_ahead(((struct timeline_writer *)state)->plan.spans);
}

static double progress(const void *state)
{
	return spans_progress(((const struct timeline_writer *)state)->plan.spans);
}

static struct cpu_counter find_cpu_counter(const struct catalog *catalog, const char *name)
{
	const struct ftd_event *event = catalog_find(catalog, "power", name);

	return (struct cpu_counter){ event_field(event, "cpu_id", FTD_FIELD_INTEGER),
		                     event_field(event, "state", FTD_FIELD_INTEGER) };
}

static void writer_free(struct timeline_writer *writer)
{
	timeline_free(&writer->plan);
	free(writer->may_be_marker);
}

bool write_timeline(struct write_job *job)
{
	const struct catalog *catalog = job->capture->catalog;
	CLEANUP(writer_free)
	struct timeline_writer writer = {
		.idle = find_cpu_counter(catalog, "cpu_idle"),
		.frequency = find_cpu_counter(catalog, "cpu_frequency"),
		.may_be_marker = calloc(catalog->count + 1, sizeof(bool)),
	};
	struct columns columns;
	const struct pipeline_stages stages = { .columns = &columns,
		                                .state = &writer,
		                                .item_size = sizeof(struct drawing),
		                                .render = draw_item,
		                                .drain = plan,
		                                .begin = begin,
		                                .end = end,
		                                .progress = progress,
		                                .read_ahead = read_ahead };
	uint64_t origin;

	if (!writer.may_be_marker)
		return error_no_memory(&job->error);
	for (size_t i = 0; i < catalog->count; i++)
		writer.may_be_marker[i] = event_may_be_marker(&catalog->events[i]);
	if (!columns_init(&columns, job->capture, job->options.text_flags, &job->error) ||
	    !find_origin(job->capture, &origin, &job->error))
		return false;
	if (origin > MAX_ABSOLUTE_TIME)
		columns.origin = origin;
	return timeline_init(&writer.plan, job) && pipeline_run(job, &stages);
}
