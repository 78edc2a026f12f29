#include "output/timeline/timeline.h"

#include "base/bounds.h"
#include "base/escape.h"

/*
 * Tracks need IDs that no task has, and pids stay below 2^22. Viewers show the IDs, so they are
 * round numbers plus the pid or the CPU.
 */
#define TRACK_STEP UINT64_C(10000000)
#define CPU_TRACKS (10 * TRACK_STEP)
#define CPUS_PROCESS (CPU_TRACKS - 1)

static const char *const track_names[TASK_TRACKS] = { "markers", "calls", "system calls",
	                                              "raw system calls" };

/* Trace Event times are in microseconds. */
HOT_INLINE void put_microseconds(struct text *out, uint64_t nanoseconds)
{
	char *at = put_decimal(out->at, nanoseconds / 1000);

	*at = '.';
	text_commit(out, put_decimal_fixed(at + 1, (uint32_t)(nanoseconds % 1000), 3));
}

HOT_INLINE void open_event(const struct renderer *renderer, char phase, uint64_t process,
                           uint64_t thread, uint64_t time, struct text *out)
{
	char *at = mempcpy(out->at, ",\n{\"ph\":\"?\",\"pid\":", 18);

	at[-9] = phase;
	at = put_decimal(mempcpy(put_decimal(at, process), ",\"tid\":", 7), thread);
	text_commit(out, mempcpy(at, ",\"ts\":", 6));
	put_microseconds(out, time - MIN(renderer->columns->origin, time));
}

HOT_INLINE void open_on_cpu(const struct renderer *renderer, char phase, uint32_t cpu,
                            uint64_t time, struct text *out)
{
	open_event(renderer, phase, CPUS_PROCESS, CPU_TRACKS + cpu, time, out);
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
	uint64_t track = item->shape % TASK_TRACKS, pid = (uint32_t)item->pid;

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
	put_json_string(out, span_of(item->comm));
	text_puts(out, "}}");
}

static void put_arguments(struct renderer *renderer, const struct ftd_record *item,
                          struct text *out)
{
	text_puts(out, ",\"args\":{");
	render_fields(renderer, item, true, out);
	text_putc(out, '}');
}

static void put_slice_name(const struct meaning *meaning, struct renderer *renderer,
                           const struct ftd_record *item, struct text *out)
{
	text_puts(out, ",\"name\":\"");
	char *start = out->at;

	if (item->shape == SHAPE_MARKER) {
		struct span name =
			parse_marker(value_string(record_bytes(item, meaning->second))).name;

		text_put(out, name.data, name.size);
	} else if (item->shape == SHAPE_CALL) {
		render_program(renderer, event_style(item->event)->function, item, out);
	} else if (item->shape == SHAPE_SYSCALL) {
		text_puts(out, "sys_");
		text_puts(out, item->event->name + strlen("sys_enter_"));
	} else {
		text_puts(out, "syscall ");
		text_signed(out, (int64_t)record_integer(item, meaning->first));
	}
	escape_json(out, start);
	text_putc(out, '"');
}

static void draw_slice(const struct meaning *meaning, struct renderer *renderer,
                       const struct ftd_record *item, struct text *out)
{
	for (uint64_t i = 0; i < item->detail; i++) {
		open_on_task(renderer, 'E', item, out);
		if (item->shape == SHAPE_SYSCALL + SHAPE_ENDS_ONLY)
			put_arguments(renderer, item, out);
		text_putc(out, '}');
	}
	if (item->shape >= SHAPE_ENDS_ONLY)
		return;
	open_on_task(renderer, 'B', item, out);
	put_slice_name(meaning, renderer, item, out);
	if (item->shape == SHAPE_SYSCALL)
		put_arguments(renderer, item, out);
	text_putc(out, '}');
}

static void draw_event(const struct meaning *meaning, struct renderer *renderer,
                       const struct ftd_record *item, struct text *out)
{
	if (item->shape < SHAPE_INSTANT) {
		draw_slice(meaning, renderer, item, out);
	} else if (item->shape == SHAPE_INSTANT) {
		open_on_cpu(renderer, 'i', item->cpu, item->time, out);
		text_puts(out, ",\"name\":\"");
		text_puts(out, item->event->name);
		text_putc(out, '"');
		put_arguments(renderer, item, out);
		text_putc(out, '}');
	} else if (item->shape == SHAPE_CPU_COUNTER) {
		open_on_cpu(renderer, 'C', item->cpu, item->time, out);
		text_puts(out, ",\"name\":\"");
		text_puts(out, item->event->name);
		text_putc(out, ' ');
		text_decimal(out, record_integer(item, meaning->first));
		text_puts(out, "\",\"args\":{\"value\":");
		/* cpu_idle leaves idle with the state (u32)-1. */
		text_signed(out, (int32_t)record_integer(item, meaning->second));
		text_puts(out, "}}");
	} else {
		struct marker marker =
			parse_marker(value_string(record_bytes(item, meaning->second)));

		open_event(renderer, 'C', marker.pid, marker.pid, item->time, out);
		text_puts(out, ",\"name\":");
		put_json_string(out, marker.name);
		text_printf(out, ",\"args\":{\"value\":%.*s}}", (int)marker.value.size,
		            marker.value.data);
	}
}

static void finish_run(const struct ftd_record *run, struct text *out)
{
	put_json_string(out, span_of(run->comm));
	text_puts(out, ",\"args\":{\"pid\":");
	text_signed(out, run->pid);
	text_puts(out, "}}");
}

static void draw_item(const void *state, struct renderer *renderer, const struct ftd_record *item,
                      struct text *out)
{
	const struct timeline *timeline = state;

	switch (item->kind) {
	case FTD_RECORD_EVENT:
		draw_event(&timeline->meanings[item->event->index], renderer, item, out);
		break;
	case ITEM_RUN:
		open_span(renderer, item->cpu, item->time, item->detail, out);
		finish_run(item, out);
		break;
	case ITEM_INTERRUPT:
		open_span(renderer, item->cpu, item->time, item->detail, out);
		put_json_string(out, (struct span){ (const char *)item->data, item->size });
		text_putc(out, '}');
		break;
	case ITEM_TASK_END:
		for (uint64_t i = 0; i < item->detail; i++) {
			open_on_task(renderer, 'E', item, out);
			text_putc(out, '}');
		}
		break;
	case ITEM_TRACK:
		draw_track_name(renderer, item, out);
		break;
	case FTD_RECORD_LOSS:
		open_span(renderer, item->cpu, item->gap_start, item->time - item->gap_start, out);
		if (item->detail == FTD_LOST_UNCOUNTED)
			text_puts(out, "\"LOST EVENTS\",\"cname\":\"terrible\"}");
		else
			text_printf(out, "\"LOST %ju EVENTS\",\"cname\":\"terrible\"}",
			            (uintmax_t)item->detail);
		break;
	default:
		open_on_cpu(renderer, 'i', item->cpu, item->time, out);
		text_printf(out, ",\"name\":\"DAMAGE %s\",\"cname\":\"terrible\"}",
		            damage_name(item->damage));
	}
}

static void begin(void *state, struct renderer *renderer, struct text *out)
{
	const struct ftd_capture *capture = ((struct timeline *)state)->capture;

	text_printf(
		out,
		"{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
		"{\"ph\":\"M\",\"pid\":%ju,\"name\":\"process_name\",\"args\":{\"name\":\"CPUs\"}},\n"
		"{\"ph\":\"M\",\"pid\":%ju,\"name\":\"process_sort_index\",\"args\":{\"sort_index\":-1}}",
		(uintmax_t)CPUS_PROCESS, (uintmax_t)CPUS_PROCESS);
	for (size_t i = 0; i < cpu_count(capture); i++) {
		uint32_t cpu = cpu_at(capture, i)->about.number;

		open_on_cpu(renderer, 'M', cpu, 0, out);
		text_printf(out, ",\"name\":\"thread_name\",\"args\":{\"name\":\"CPU %u\"}}", cpu);
		open_on_cpu(renderer, 'M', cpu, 0, out);
		text_printf(out, ",\"name\":\"thread_sort_index\",\"args\":{\"sort_index\":%d}}",
		            (int)cpu - MAX_CPUS);
	}
}

/*
 * Slices that are still open stay so: viewers show them as unfinished, as they were. That goes for
 * a CPU's last task too, which may be the one that hung.
 */
static void end(void *state, struct renderer *renderer, struct text *out)
{
	struct timeline *timeline = state;
	struct ftd_record items[MAX_EXTRA_ITEMS];
	uint8_t bytes[MAX_EXTRA_ITEMS * MAX_EXTRA_BYTES + READ_SLACK];

	for (size_t i = 0; i < cpu_count(timeline->capture); i++) {
		struct slice last = { .items = items, .bytes = bytes };
		struct timeline_cpu *cpu = &timeline->cpus[i];

		if (timeline->has_every_switch && cpu->has_task && cpu->run_is_known &&
		    cpu->run.pid) {
			open_on_cpu(renderer, 'B', cpu->run.cpu, cpu->run.time, out);
			text_puts(out, ",\"name\":");
			finish_run(&cpu->run, out);
			cpu->has_task = false;
		}
		timeline_close_cpu(cpu, &last, cpu->last_time, false);
		for (size_t j = 0; j < last.count; j++)
			draw_item(timeline, renderer, &items[j], out);
	}
	text_puts(out, "\n]}\n");
}

bool write_timeline(struct write_job *job)
{
	const struct ftd_capture *capture = job->capture;
	AUTO_FREE struct meaning *meanings = calloc(capture->catalog->count, sizeof(*meanings));
	AUTO_FREE struct timeline_cpu *cpus = calloc(cpu_count(capture) + 1, sizeof(*cpus));
	struct timeline timeline = { .capture = capture,
		                     .switch_fields = find_switch_fields(capture->catalog),
		                     .has_every_switch = !job->selection ||
		                                         !selection_picks_records(job->selection),
		                     .meanings = meanings,
		                     .cpus = cpus };
	struct columns columns;

	if (!meanings || !cpus)
		return error_no_memory(&job->error);
	bool ok = columns_init(&columns, capture, job->options.text_flags, &job->error) &&
	          pipeline_run(job, &(struct pipeline_stages){ &columns, &timeline, plan_timeline,
	                                                       draw_item, NULL, begin, end });

	map_free(&timeline.tasks);
	return ok;
}
