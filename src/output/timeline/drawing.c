#include "output/timeline/drawing.h"

#include "text/marker.h"

/*
 * Tracks need IDs that no task has, and pids stay below 2^22. Viewers show the IDs, so they are
 * round numbers plus the pid or the CPU.
 */
#define TRACK_STEP UINT64_C(10000000)
#define CPU_TRACKS (10 * TRACK_STEP)
#define CPUS_PROCESS (CPU_TRACKS - 1)

/* Trace Event times are in microseconds. */
HOT_INLINE void put_microseconds(struct text *out, uint64_t nanoseconds)
{
	char *at = put_decimal(out->at, nanoseconds / 1000);

	*at = '.';
	text_commit(out, put_decimal_fixed(at + 1, (uint32_t)(nanoseconds % 1000), 3));
}

/* These pieces are short, so the text's slack holds them until they are committed. */
#define PUT(at, literal) mempcpy(at, literal, sizeof(literal) - 1)

HOT_INLINE char *put_phase(char *at, enum phase phase)
{
	at = PUT(at, ",\n{\"ph\":\"");
	*at = (char)phase;
	return PUT(at + 1, "\",\"pid\":");
}

HOT_INLINE void put_time(const struct renderer *renderer, char *at, uint64_t time, struct text *out)
{
	text_commit(out, PUT(at, ",\"ts\":"));
	put_microseconds(out, time - MIN(renderer->columns->origin, time));
}

HOT_INLINE void open_event(const struct renderer *renderer, enum phase phase, uint64_t process,
                           uint64_t thread, uint64_t time, struct text *out)
{
	char *at = put_decimal(put_phase(out->at, phase), process);

	put_time(renderer, put_decimal(PUT(at, ",\"tid\":"), thread), time, out);
}

/* Most events are on a CPU's track, so the constant digits of its IDs are spelt out. */
HOT_INLINE void open_on_cpu(const struct renderer *renderer, enum phase phase, uint32_t cpu,
                            uint64_t time, struct text *out)
{
	_Static_assert(CPU_TRACKS == 100000000, "these are its digits, and CPUS_PROCESS's");
	char *at = PUT(put_phase(out->at, phase), "99999999,\"tid\":1");

	put_time(renderer, put_decimal_fixed(at, cpu, 8), time, out);
}

/* A task is a process whose threads are its tracks. The idle tasks' tracks go with the CPUs. */
HOT_INLINE void open_on_task(const struct renderer *renderer, const struct drawing *item,
                             struct text *out)
{
	uint64_t track = item->track, pid = (uint32_t)item->pid;

	open_event(renderer, item->phase, pid ? pid : CPUS_PROCESS,
	           pid ? track * TRACK_STEP + pid
	               : CPU_TRACKS + (track + 1) * TRACK_STEP + item->cpu,
	           item->time, out);
}

static void draw_track_name(const struct renderer *renderer, const struct drawing *item,
                            struct text *out)
{
	static const char *const names[] = { "markers", "calls", "system calls", "raw system calls",
		                             "work items" };

	open_on_task(renderer, item, out);
	if (!item->pid) {
		text_printf(out, ",\"name\":\"thread_name\",\"args\":{\"name\":\"idle %u %s\"}}",
		            item->cpu, names[item->track]);
		return;
	}
	text_printf(out, ",\"name\":\"thread_name\",\"args\":{\"name\":\"%s\"}}",
	            names[item->track]);
	open_on_task(renderer, item, out);
	text_puts(out, ",\"name\":\"process_name\",\"args\":{\"name\":");
	put_json_string(out, item->bytes);
	text_puts(out, "}}");
}

static void draw_cpu_counter(struct renderer *renderer, const struct drawing *item,
                             const struct ftd_record *record, struct text *out)
{
	open_on_cpu(renderer, DRAW_COUNTER, item->cpu, item->time, out);
	text_puts(out, ",\"name\":\"");
	text_puts(out, item->event->name);
	text_putc(out, ' ');
	text_decimal(out, record_integer(record, item->counter->cpu));
	text_puts(out, "\",\"args\":{\"value\":");
	/* cpu_idle leaves idle with the state (u32)-1. */
	text_signed(out, (int32_t)record_integer(record, item->counter->state));
	text_puts(out, "}}");
}

/* False if the marker is of another kind. */
static bool draw_marker_counter(struct renderer *renderer, const struct drawing *item,
                                const struct ftd_record *record, struct text *out)
{
	struct marker marker = read_marker(renderer, record);
	struct view digits = marker.value;

	if (marker.phase != 'C')
		return false;
	uint32_t tgid = (uint32_t)facts_tgid(renderer->columns->capture->facts, item->pid);
	uint32_t pid = tgid && marker.pid && !marker.is_kernels ? tgid : marker.pid;
	bool is_negative = take_prefix(&digits, "-");

	/* JSON allows no leading zeros. */
	while (digits.size > 1 && digits.data[0] == '0' && digits.data[1] != '.')
		digits = view_after(digits, 1);
	open_event(renderer, DRAW_COUNTER, pid, pid, item->time, out);
	text_puts(out, ",\"name\":");
	put_json_string(out, marker.name);
	text_printf(out, ",\"args\":{\"value\":%s%.*s}}", is_negative ? "-" : "", (int)digits.size,
	            digits.data);
	return true;
}

static void put_name(const struct drawing *item, const struct ftd_record *record, struct text *out)
{
	text_puts(out, ",\"name\":");
	if (!item->event) {
		put_json_string(out, item->bytes);
	} else if (item->track == TRACK_SYSCALLS) {
		text_puts(out, "\"sys_");
		text_puts(out, item->event->name + strlen("sys_enter_"));
		text_putc(out, '"');
	} else if (UNLIKELY(item->cpu == FTD_NO_CPU)) {
		struct value text =
			record_bytes(record, event_field(item->event, "text", FTD_FIELD_STRING));

		put_json_string(out, view_of((const char *)text.bytes));
	} else {
		struct view name = event_style(item->event)->quoted_name;

		text_put_padded(out, name.data, name.size);
	}
}

static void draw_event(struct renderer *renderer, const struct drawing *item,
                       const struct ftd_record *record, struct text *out)
{
	if (item->track == TRACK_CPU)
		open_on_cpu(renderer, item->phase, item->cpu, item->time, out);
	else
		open_on_task(renderer, item, out);
	if (item->phase == DRAW_SLICE) {
		text_puts(out, ",\"dur\":");
		put_microseconds(out, item->duration);
	}
	if (item->phase != DRAW_END)
		put_name(item, record, out);
	if (item->event) {
		text_puts(out, ",\"args\":{");
		render_fields(renderer, record, true, out);
		text_putc(out, '}');
	} else if (item->shows_pid) {
		text_puts(out, ",\"args\":{\"pid\":");
		text_signed(out, item->pid);
		text_putc(out, '}');
	} else if (item->members) {
		text_puts(out, item->members);
	}
	text_putc(out, '}');
}

void draw_item(const void *state UNUSED, struct renderer *renderer, const void *drawing,
               struct text *out)
{
	const struct drawing *item = drawing;
	const struct counter *counter = item->counter;
	const struct ftd_record record = { .event = item->event,
		                           .data = (const uint8_t *)item->bytes.data,
		                           .size = (uint32_t)item->bytes.size };

	if (item->phase == DRAW_TRACK_NAME)
		draw_track_name(renderer, item, out);
	else if (counter && counter->cpu && counter->state)
		draw_cpu_counter(renderer, item, &record, out);
	else if (!counter || !counter->may_be_marker ||
	         !draw_marker_counter(renderer, item, &record, out))
		draw_event(renderer, item, &record, out);
}

void draw_start(void *state UNUSED, struct renderer *renderer, struct text *out)
{
	const struct ftd_capture *capture = renderer->columns->capture;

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
		open_on_cpu(renderer, DRAW_TRACK_NAME, cpu, 0, out);
		text_printf(out, ",\"name\":\"thread_name\",\"args\":{\"name\":\"CPU %u\"}}", cpu);
		open_on_cpu(renderer, DRAW_TRACK_NAME, cpu, 0, out);
		text_printf(out, ",\"name\":\"thread_sort_index\",\"args\":{\"sort_index\":%d}}",
		            (int)cpu - MAX_CPUS);
	}
	if (capture->log) {
		open_on_cpu(renderer, DRAW_TRACK_NAME, FTD_NO_CPU, 0, out);
		text_puts(out, ",\"name\":\"thread_name\",\"args\":{\"name\":\"kernel log\"}}");
	}
}

void draw_end(void *state UNUSED, struct renderer *renderer, struct text *out)
{
	text_puts(out, "\n]");
	if (renderer->columns->origin)
		text_printf(out, ",\"otherData\":{\"origin\":\"%ju\"}",
		            (uintmax_t)renderer->columns->origin);
	text_puts(out, "}\n");
}
