/* Draws a timeline's items (items.h). */
#include "analysis/spans/marker.h"
#include "base/bounds.h"
#include "base/escape.h"
#include "output/timeline/items.h"
#include "output/timeline/plan.h"
#include "stream/index.h"
#include "text/marks.h"

/*
 * Tracks need IDs that no task has, and pids stay below 2^22. Viewers show the IDs, so they are
 * round numbers plus the pid or the CPU.
 */
#define TRACK_STEP UINT64_C(10000000)
#define CPU_TRACKS (10 * TRACK_STEP)
#define CPUS_PROCESS (CPU_TRACKS - 1)
#define ON_CPU_TRACK "99999999,\"tid\":1" /* those two, but for the CPU's eight digits */
_Static_assert(CPU_TRACKS == 100000000, "ON_CPU_TRACK spells it");

/* Viewers read microseconds into a double, which from about here on loses nanoseconds. */
#define MAX_ABSOLUTE_TIME (1ULL << 50)

static const char *const track_names[TRACK_COUNT] = { "markers", "calls", "system calls",
	                                              "raw system calls", "work items" };

/* Trace Event times are in microseconds. */
HOT_INLINE void put_microseconds(struct text *out, uint64_t nanoseconds)
{
	char *at = put_decimal(out->at, nanoseconds / 1000);

	*at = '.';
	text_commit(out, put_decimal_fixed(at + 1, (uint32_t)(nanoseconds % 1000), 3));
}

HOT_INLINE char *put_phase(char *at, char phase)
{
	at = mempcpy(at, ",\n{\"ph\":\"?\",\"pid\":", 18);
	at[-9] = phase;
	return at;
}

HOT_INLINE void put_time(const struct renderer *renderer, char *at, uint64_t time, struct text *out)
{
	text_commit(out, mempcpy(at, ",\"ts\":", 6));
	put_microseconds(out, time - MIN(renderer->columns->origin, time));
}

HOT_INLINE void open_event(const struct renderer *renderer, char phase, uint64_t process,
                           uint64_t thread, uint64_t time, struct text *out)
{
	char *at = put_decimal(put_phase(out->at, phase), process);

	put_time(renderer, put_decimal(mempcpy(at, ",\"tid\":", 7), thread), time, out);
}

HOT_INLINE void open_on_cpu(const struct renderer *renderer, char phase, uint32_t cpu,
                            uint64_t time, struct text *out)
{
	char *at = mempcpy(put_phase(out->at, phase), ON_CPU_TRACK, sizeof(ON_CPU_TRACK) - 1);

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
                             const struct ftd_record *item, struct text *out)
{
	uint64_t track = item->shape, pid = (uint32_t)item->pid;

	open_event(renderer, phase, pid ? pid : CPUS_PROCESS,
	           pid ? track * TRACK_STEP + pid
	               : CPU_TRACKS + (track + 1) * TRACK_STEP + item->cpu,
	           item->time, out);
}

static void draw_track_name(const struct renderer *renderer, const struct ftd_record *item,
                            struct text *out)
{
	open_on_task(renderer, 'M', item, out);
	if (!item->pid) {
		text_printf(out, ",\"name\":\"thread_name\",\"args\":{\"name\":\"idle %u %s\"}}",
		            item->cpu, track_names[item->shape]);
		return;
	}
	text_printf(out, ",\"name\":\"thread_name\",\"args\":{\"name\":\"%s\"}}",
	            track_names[item->shape]);
	open_on_task(renderer, 'M', item, out);
	text_puts(out, ",\"name\":\"process_name\",\"args\":{\"name\":");
	put_json_string(out, view_of(item->comm));
	text_puts(out, "}}");
}

static void put_arguments(struct renderer *renderer, const struct ftd_record *item,
                          struct text *out)
{
	text_puts(out, ",\"args\":{");
	render_fields(renderer, item, true, out);
	text_putc(out, '}');
}

static void draw_begin(struct renderer *renderer, const struct ftd_record *item, struct text *out)
{
	open_on_task(renderer, 'B', item, out);
	text_puts(out, ",\"name\":");
	if (item->kind == ITEM_BEGIN) {
		put_json_string(out, data_of(item));
	} else {
		text_puts(out, "\"sys_");
		text_puts(out, item->event->name + strlen("sys_enter_"));
		text_putc(out, '"');
		put_arguments(renderer, item, out);
	}
	text_putc(out, '}');
}

static void draw_end(struct renderer *renderer, const struct ftd_record *item, struct text *out)
{
	static const char *const reasons[FTD_SPAN_EXITED + 1] = {
		[FTD_SPAN_VOID] = ",\"args\":{\"cut short\":\"records are missing\"}",
		[FTD_SPAN_NO_END] = ",\"args\":{\"cut short\":\"its end is not recorded\"}",
	};

	open_on_task(renderer, 'E', item, out);
	if (item->kind == ITEM_END_WITH)
		put_arguments(renderer, item, out);
	else if (reasons[item->detail])
		text_puts(out, reasons[item->detail]);
	text_putc(out, '}');
}

HOT_INLINE bool draw_cpu_counter(struct renderer *renderer, const struct cpu_counter *counter,
                                 const struct ftd_record *item, struct text *out)
{
	const struct ftd_event *event = item->event;

	if (LIKELY(!counter->cpu || !counter->state || counter->cpu->event->id != event->id))
		return false;
	open_on_cpu(renderer, 'C', item->cpu, item->time, out);
	text_puts(out, ",\"name\":\"");
	text_puts(out, event->name);
	text_putc(out, ' ');
	text_decimal(out, record_integer(item, counter->cpu));
	text_puts(out, "\",\"args\":{\"value\":");
	/* cpu_idle leaves idle with the state (u32)-1. */
	text_signed(out, (int32_t)record_integer(item, counter->state));
	text_puts(out, "}}");
	return true;
}

static bool draw_marker_counter(struct renderer *renderer, const struct ftd_field *text,
                                const struct ftd_record *item, struct text *out)
{
	if (LIKELY(!text || text->event->id != item->event->id))
		return false;
	struct marker marker = marker_parse(value_string(record_bytes(item, text)));

	if (marker.phase != 'C')
		return false;
	open_event(renderer, 'C', marker.pid, marker.pid, item->time, out);
	text_puts(out, ",\"name\":");
	put_json_string(out, marker.name);
	text_printf(out, ",\"args\":{\"value\":%.*s}}", (int)marker.value.size, marker.value.data);
	return true;
}

static void draw_record(struct renderer *renderer, const struct counters *counters,
                        const struct ftd_record *item, struct text *out)
{
	if (draw_cpu_counter(renderer, &counters->idle, item, out) ||
	    draw_cpu_counter(renderer, &counters->frequency, item, out) ||
	    draw_marker_counter(renderer, counters->marker, item, out))
		return;
	struct view name = event_style(item->event)->quoted_name;

	open_on_cpu(renderer, 'i', item->cpu, item->time, out);
	text_puts(out, ",\"name\":");
	text_put_padded(out, name.data, name.size);
	put_arguments(renderer, item, out);
	text_putc(out, '}');
}

static void draw_run(struct renderer *renderer, const struct ftd_record *run, struct text *out)
{
	if (run->kind == ITEM_RUN) {
		open_span(renderer, run->cpu, run->time, run->detail, out);
	} else {
		open_on_cpu(renderer, 'B', run->cpu, run->time, out);
		text_puts(out, ",\"name\":");
	}
	put_json_string(out, view_of(run->comm));
	text_puts(out, ",\"args\":{\"pid\":");
	text_signed(out, run->pid);
	text_puts(out, "}}");
}

static void draw_item(const void *state, struct renderer *renderer, const struct ftd_record *item,
                      struct text *out)
{
	switch (item->kind) {
	case FTD_RECORD_EVENT:
		draw_record(renderer, &((const struct timeline *)state)->counters, item, out);
		break;
	case ITEM_RUN:
	case ITEM_OPEN_RUN:
		draw_run(renderer, item, out);
		break;
	case ITEM_HANDLER:
	case ITEM_GAP:
		open_span(renderer, item->cpu, item->time, item->detail, out);
		put_json_string(out, data_of(item));
		text_puts(out, item->kind == ITEM_GAP ? ",\"cname\":\"terrible\"}" : "}");
		break;
	case ITEM_TRACK:
		draw_track_name(renderer, item, out);
		break;
	case ITEM_BEGIN:
	case ITEM_BEGIN_WITH:
		draw_begin(renderer, item, out);
		break;
	case ITEM_END:
	case ITEM_END_WITH:
		draw_end(renderer, item, out);
		break;
	default:
		open_on_cpu(renderer, 'i', item->cpu, item->time, out);
		text_printf(out, ",\"name\":\"DAMAGE %s\",\"cname\":\"terrible\"}",
		            damage_name(item->damage));
	}
}

static void begin(void *state, struct renderer *renderer, struct text *out)
{
	const struct ftd_capture *capture = ((struct timeline *)state)->job->capture;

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

bool write_timeline(struct write_job *job)
{
	CLEANUP(timeline_free) struct timeline plan = { 0 };
	struct columns columns;
	const struct pipeline_stages stages = { .columns = &columns,
		                                .state = &plan,
		                                .render = draw_item,
		                                .drain = timeline_plan,
		                                .begin = begin,
		                                .end = end,
		                                .progress = timeline_progress,
		                                .read_ahead = timeline_read_ahead };
	uint64_t origin;

	if (!columns_init(&columns, job->capture, job->options.text_flags, &job->error) ||
	    !find_origin(job->capture, &origin, &job->error))
		return false;
	if (origin > MAX_ABSOLUTE_TIME)
		columns.origin = origin;
	return timeline_init(&plan, job) && pipeline_run(job, &stages);
}
