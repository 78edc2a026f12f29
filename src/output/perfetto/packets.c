#include "output/perfetto/packets.h"

#include "output/perfetto/schema.h"
#include "output/perfetto/wire.h"

#define SEQUENCE 1   /* all packets are of one, and so share the interned symbols */
#define NOTE_TRACK 1 /* plus the CPU's number, or the log's FTD_NO_CPU */

static char *packet_open(struct text *out)
{
	char *packet = wire_open(out, TRACE_PACKET);

	wire_number(out, PACKET_SEQUENCE_ID, SEQUENCE);
	return packet;
}

static void put_system(const struct facts *facts, struct text *out)
{
	char *packet = packet_open(out);

	wire_number(out, PACKET_SEQUENCE_FLAGS, SEQUENCE_STATE_CLEARED);
	char *system = wire_open(out, PACKET_SYSTEM_INFO);
	char *utsname = wire_open(out, SYSTEM_UTSNAME);
	char *before = out->at, *release = wire_open(out, UTSNAME_RELEASE);

	put_release(facts, out);
	if (out->at > release) {
		wire_close(out, release);
		wire_string(out, UTSNAME_SYSNAME, "Linux");
	} else {
		out->at = before;
	}
	/* It names system calls by this. */
	wire_string(out, UTSNAME_MACHINE, facts->architecture);
	wire_close(out, utsname);
	wire_close(out, system);
	wire_close(out, packet);
}

static void put_clock(uint32_t id, uint64_t time, struct text *out)
{
	char *clock = wire_open(out, SNAPSHOT_CLOCKS);

	wire_number(out, SNAPSHOT_CLOCK_ID, id);
	wire_number(out, SNAPSHOT_TIMESTAMP, time);
	wire_close(out, clock);
}

/* Perfetto takes ftrace's times for the boot clock's. */
static void put_real_time(const struct columns *columns, struct text *out)
{
	const struct facts *facts = columns->capture->facts;

	if (!facts->ties.count || !facts_check_real_time(facts, NULL))
		return;
	uint64_t time = MAX(facts->ties.items[0].trace_time, columns->origin);
	char *packet = packet_open(out);
	char *snapshot = wire_open(out, PACKET_CLOCK_SNAPSHOT);

	put_clock(BUILTIN_BOOTTIME, packet_time(columns, time), out);
	put_clock(BUILTIN_REALTIME, facts_real_time(facts, time), out);
	wire_close(out, snapshot);
	wire_close(out, packet);
}

/* Adds up the buffers of one CPU, from `*index` on. */
static struct ftd_cpu sum_counters(const struct ftd_capture *capture, size_t *index)
{
	struct ftd_cpu sum = { .number = cpu_at(capture, *index)->about.number };

	for (; *index < cpu_count(capture) && cpu_at(capture, *index)->about.number == sum.number;
	     ++*index) {
		const struct ftd_cpu *cpu = &cpu_at(capture, *index)->about;

		sum.has_stats |= cpu->has_stats;
		sum.entries += cpu->entries;
		sum.overrun += cpu->overrun;
		sum.commit_overrun += cpu->commit_overrun;
		sum.dropped += cpu->dropped;
	}
	return sum;
}

/* Perfetto warns of what the counters gained between two readings. The first is all zeros. */
static void put_counters(const struct ftd_capture *capture, uint32_t phase, struct text *out)
{
	char *packet = packet_open(out);
	char *stats = wire_open(out, PACKET_FTRACE_STATS);

	wire_number(out, STATS_PHASE, phase);
	for (size_t index = 0; index < cpu_count(capture);) {
		struct ftd_cpu cpu = sum_counters(capture, &index);

		if (!cpu.has_stats)
			continue;
		char *counters = wire_open(out, STATS_CPU);

		wire_number(out, COUNTERS_CPU, cpu.number);
		if (phase == STATS_AT_END) {
			wire_number(out, COUNTERS_ENTRIES, cpu.entries);
			wire_number(out, COUNTERS_OVERRUN, cpu.overrun);
			wire_number(out, COUNTERS_COMMIT_OVERRUN, cpu.commit_overrun);
			wire_number(out, COUNTERS_DROPPED, cpu.dropped);
		}
		wire_close(out, counters);
	}
	wire_close(out, stats);
	wire_close(out, packet);
}

void put_header(const struct columns *columns, struct text *out)
{
	put_system(columns->capture->facts, out);
	put_real_time(columns, out);
	put_counters(columns->capture, STATS_AT_START, out);
	put_counters(columns->capture, STATS_AT_END, out);
}

void put_symbol(struct renderer *renderer, uint64_t id, uint64_t address, struct text *out)
{
	char *packet = packet_open(out);
	char *data = wire_open(out, PACKET_INTERNED_DATA);
	char *symbol = wire_open(out, INTERNED_KERNEL_SYMBOLS);

	wire_number(out, INTERNED_ID, id);
	char *name = wire_open(out, INTERNED_STRING);

	render_symbol(renderer, address, SYMBOL_MODULE, out);
	wire_close(out, name);
	wire_close(out, symbol);
	wire_close(out, data);
	wire_close(out, packet);
}

static void put_note_track(uint32_t cpu, struct text *out)
{
	char *packet = packet_open(out);
	char *track = wire_open(out, PACKET_TRACK_DESCRIPTOR);

	wire_number(out, DESCRIPTOR_UUID, NOTE_TRACK + cpu);
	char *name = wire_open(out, DESCRIPTOR_NAME);

	if (cpu == FTD_NO_CPU)
		text_puts(out, "kernel log");
	else
		text_printf(out, "CPU %u: missing records", cpu);
	wire_close(out, name);
	wire_close(out, track);
	wire_close(out, packet);
}

void put_note(struct renderer *renderer, const struct ftd_record *record, struct text *out)
{
	/* A bundle can only say that its CPU lost something. An instant says where. */
	if (!is_log_message(record)) {
		struct cpu_bundle bundle = bundle_open(record->cpu, out);

		wire_number(out, BUNDLE_LOST_EVENTS, true);
		bundle_close(bundle, out);
	}
	put_note_track(record->cpu, out);
	char *packet = packet_open(out);

	wire_number(out, PACKET_TIMESTAMP, packet_time(renderer->columns, record->time));
	char *instant = wire_open(out, PACKET_TRACK_EVENT);

	wire_number(out, TRACK_EVENT_TYPE, TRACK_EVENT_INSTANT);
	wire_number(out, TRACK_EVENT_UUID, NOTE_TRACK + record->cpu);
	char *name = wire_open(out, TRACK_EVENT_NAME);

	if (is_log_message(record))
		render_field(renderer, record, event_field(record->event, "text", FTD_FIELD_STRING),
		             out);
	else
		render_line(renderer, record, out);
	out->at -= out->at > name && out->at[-1] == '\n';
	wire_close(out, name);
	wire_close(out, instant);
	wire_close(out, packet);
}

void put_thread(const struct columns *columns, const struct thread *thread, struct text *out)
{
	/* With no group, it would join the idle task's. */
	uint64_t tgid = thread->tgid ? thread->tgid : thread->key;
	bool has_name = !equal(thread->comm, UNKNOWN_COMM);
	bool needs_name = has_name && !equal(thread->comm, thread->told_comm);

	if (!thread->tgid && !needs_name)
		return;
	char *packet = packet_open(out);

	wire_number(out, PACKET_TIMESTAMP, packet_time(columns, thread->time));
	char *tree = wire_open(out, PACKET_PROCESS_TREE);

	if (has_name && tgid == thread->key) {
		char *process = wire_open(out, TREE_PROCESSES);

		wire_number(out, PROCESS_PID, tgid);
		wire_string(out, PROCESS_COMMAND, thread->comm);
		wire_close(out, process);
	}
	char *entry = wire_open(out, TREE_THREADS);

	wire_number(out, THREAD_TID, thread->key);
	wire_number(out, THREAD_TGID, tgid);
	if (needs_name)
		wire_string(out, THREAD_NAME, thread->comm);
	wire_close(out, entry);
	wire_close(out, tree);
	wire_close(out, packet);
}

struct cpu_bundle bundle_open(uint32_t cpu, struct text *out)
{
	struct cpu_bundle bundle = { .packet = packet_open(out) };

	bundle.events = wire_open(out, PACKET_FTRACE_EVENTS);
	wire_number(out, BUNDLE_CPU, cpu);
	return bundle;
}

void bundle_close(struct cpu_bundle bundle, struct text *out)
{
	wire_close(out, bundle.events);
	wire_close(out, bundle.packet);
}
