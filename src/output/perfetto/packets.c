#include "output/perfetto/packets.h"

#define SEQUENCE 1   /* all packets are of one, and so share the interned symbols */
#define NOTE_TRACK 1 /* plus the CPU's number, or the log's FTD_NO_CPU */

static void packet_open(struct wire *wire)
{
	wire_close_to(wire, 0);
	wire_open(wire, TRACE_PACKET);
	wire_number(wire, PACKET_SEQUENCE_ID, SEQUENCE);
}

/*
 * Perfetto reads the bits of prev_state by the kernel's release, and knows three encodings. This is
 * the capture's own version, or 0 if Perfetto would then expect the wrong family of states.
 */
static uint32_t fitting_version(const struct facts *facts)
{
	uint32_t version = facts->machine.version;

	return (version >= LINUX(4, 14, 0)) ==
	                       kernel_has(&facts->machine, QUIRK_REPORTED_TASK_STATES)
	               ? version
	               : 0;
}

/* Puts the state in the encoding of the release that Perfetto is told. */
uint64_t old_state_bits(const struct facts *facts, struct view letters)
{
	static const char order[] = "SDTtXZxKWPN";
	const uint64_t idle = 1U << 1 | 1U << 10; /* D and N */
	uint64_t bits = 0;

	for (size_t i = 0; i < letters.size; i++) {
		const char *place = memchr(order, letters.data[i], strlen(order));

		if (place)
			bits |= 1U << (place - order);
		else if (letters.data[i] == 'I')
			bits |= idle;
		else if (letters.data[i] == '+')
			bits |= fitting_version(facts) >= LINUX(4, 8, 0) ? 1U << 12 : 1U << 11;
	}
	return bits;
}

/* With no release, Perfetto assumes 4.4. */
static void put_system(struct wire *wire, const struct facts *facts)
{
	bool has_new_states = kernel_has(&facts->machine, QUIRK_REPORTED_TASK_STATES);

	packet_open(wire);
	wire_number(wire, PACKET_SEQUENCE_FLAGS, SEQUENCE_STATE_CLEARED);
	wire_open(wire, PACKET_SYSTEM_INFO);
	wire_open(wire, SYSTEM_UTSNAME);
	if (fitting_version(facts)) {
		const char *minor = strchr(facts->release, '.') + 1;
		const char *rest = minor + strspn(minor, "0123456789");

		/* Perfetto aborts unless a dot or nothing follows the second number. */
		text_printf(wire_open(wire, UTSNAME_RELEASE), "%.*s%s%s",
		            (int)(rest - facts->release), facts->release,
		            *rest && *rest != '.' ? ".0" : "", rest);
		wire_close(wire);
	} else if (has_new_states) {
		wire_string(wire, UTSNAME_RELEASE, "4.14.x or later");
	}
	if (fitting_version(facts) || has_new_states)
		wire_string(wire, UTSNAME_SYSNAME, "Linux");
	/* It names system calls by this. */
	wire_string(wire, UTSNAME_MACHINE, facts->architecture);
}

static void put_clock(struct wire *wire, uint32_t id, uint64_t time)
{
	wire_open(wire, SNAPSHOT_CLOCKS);
	wire_number(wire, SNAPSHOT_CLOCK_ID, id);
	wire_number(wire, SNAPSHOT_TIMESTAMP, time);
	wire_close(wire);
}

/* Perfetto takes ftrace's times for the boot clock's. */
static void put_real_time(struct wire *wire, const struct columns *columns)
{
	const struct facts *facts = columns->capture->facts;

	if (!facts->ties.count || !facts_check_real_time(facts, NULL))
		return;
	uint64_t time = MAX(facts->ties.items[0].trace_time, columns->origin);

	packet_open(wire);
	wire_open(wire, PACKET_CLOCK_SNAPSHOT);
	put_clock(wire, BUILTIN_BOOTTIME, packet_time(columns, time));
	put_clock(wire, BUILTIN_REALTIME, facts_real_time(facts, time));
}

/* Perfetto warns of what the counters gained between two readings. The first is all zeros. */
static void put_counters(struct wire *wire, const struct ftd_capture *capture, uint32_t phase)
{
	packet_open(wire);
	wire_open(wire, PACKET_FTRACE_STATS);
	wire_number(wire, STATS_PHASE, phase);
	for (size_t i = 0; i < cpu_count(capture);) {
		struct ftd_cpu sum = { .number = cpu_at(capture, i)->about.number };

		/* A CPU has a buffer in each instance. */
		for (; i < cpu_count(capture) && cpu_at(capture, i)->about.number == sum.number;
		     i++) {
			const struct ftd_cpu *buffer = &cpu_at(capture, i)->about;

			sum.has_stats |= buffer->has_stats;
			sum.entries += buffer->entries;
			sum.overrun += buffer->overrun;
			sum.commit_overrun += buffer->commit_overrun;
			sum.dropped += buffer->dropped;
		}
		if (!sum.has_stats)
			continue;
		wire_open(wire, STATS_CPU);
		wire_number(wire, COUNTERS_CPU, sum.number);
		if (phase == STATS_AT_END) {
			wire_number(wire, COUNTERS_ENTRIES, sum.entries);
			wire_number(wire, COUNTERS_OVERRUN, sum.overrun);
			wire_number(wire, COUNTERS_COMMIT_OVERRUN, sum.commit_overrun);
			wire_number(wire, COUNTERS_DROPPED, sum.dropped);
		}
		wire_close(wire);
	}
}

void write_header(void *state UNUSED, struct renderer *renderer, struct text *out)
{
	const struct ftd_capture *capture = renderer->columns->capture;
	struct wire wire = { .out = out };

	put_system(&wire, capture->facts);
	put_real_time(&wire, renderer->columns);
	put_counters(&wire, capture, STATS_AT_START);
	put_counters(&wire, capture, STATS_AT_END);
	wire_close_to(&wire, 0);
}

static void put_symbol(struct wire *wire, struct renderer *renderer, uint64_t id, uint64_t address)
{
	packet_open(wire);
	wire_open(wire, PACKET_INTERNED_DATA);
	wire_open(wire, INTERNED_KERNEL_SYMBOLS);
	wire_number(wire, INTERNED_ID, id);
	print_symbol(&renderer->evaluator.lookup, wire_open(wire, INTERNED_STRING), address,
	             SYMBOL_MODULE);
}

/* A packet for some of one CPU's records. */
static void put_bundle(struct wire *wire, uint32_t cpu)
{
	packet_open(wire);
	wire_open(wire, PACKET_FTRACE_EVENTS);
	wire_number(wire, BUNDLE_CPU, cpu);
}

/* A loss, damage or a message of the log, as an instant in the text's words. */
static void put_note(struct wire *wire, struct renderer *renderer, const struct ftd_record *record)
{
	/* A bundle can only say that its CPU lost something. An instant says where. */
	if (!is_log_message(record)) {
		put_bundle(wire, record->cpu);
		wire_number(wire, BUNDLE_LOST_EVENTS, true);
	}
	packet_open(wire);
	wire_open(wire, PACKET_TRACK_DESCRIPTOR);
	wire_number(wire, DESCRIPTOR_UUID, NOTE_TRACK + record->cpu);
	if (is_log_message(record))
		wire_string(wire, DESCRIPTOR_NAME, "kernel log");
	else
		text_printf(wire_open(wire, DESCRIPTOR_NAME), "CPU %u: missing records",
		            record->cpu);

	packet_open(wire);
	wire_number(wire, PACKET_TIMESTAMP, packet_time(renderer->columns, record->time));
	wire_open(wire, PACKET_TRACK_EVENT);
	wire_number(wire, TRACK_EVENT_TYPE, TRACK_EVENT_INSTANT);
	wire_number(wire, TRACK_EVENT_UUID, NOTE_TRACK + record->cpu);
	wire_open(wire, TRACK_EVENT_NAME);
	if (is_log_message(record))
		render_field(renderer, record, event_field(record->event, "text", FTD_FIELD_STRING),
		             wire->out);
	else
		render_line(renderer, record, wire->out);
	wire_chomp(wire);
}

static void put_thread(struct wire *wire, const struct columns *columns,
                       const struct thread *thread)
{
	/* With no group, it would join the idle task's. */
	uint64_t tgid = thread->tgid ? thread->tgid : thread->key;
	bool has_name = !equal(thread->comm, UNKNOWN_COMM);
	bool needs_name = has_name && !equal(thread->comm, thread->told_comm);

	if (!thread->tgid && !needs_name)
		return;
	packet_open(wire);
	wire_number(wire, PACKET_TIMESTAMP, packet_time(columns, thread->time));
	wire_open(wire, PACKET_PROCESS_TREE);
	if (has_name && tgid == thread->key) {
		wire_open(wire, TREE_PROCESSES);
		wire_number(wire, PROCESS_PID, tgid);
		wire_string(wire, PROCESS_COMMAND, thread->comm);
		wire_close(wire);
	}
	wire_open(wire, TREE_THREADS);
	wire_number(wire, THREAD_TID, thread->key);
	wire_number(wire, THREAD_TGID, tgid);
	if (needs_name)
		wire_string(wire, THREAD_NAME, thread->comm);
}

void write_item(const void *state UNUSED, struct renderer *renderer, const void *packet_item,
                struct text *out)
{
	const struct packet_item *item = packet_item;

	if (LIKELY(item->kind == ITEM_CHAINED))
		return;
	struct wire wire = { .out = out };

	if (item->kind == ITEM_NOTE) {
		put_note(&wire, renderer, &item->record);
	} else if (item->kind == ITEM_SYMBOL) {
		put_symbol(&wire, renderer, item->symbol.id, item->symbol.address);
	} else if (item->kind == ITEM_THREAD) {
		put_thread(&wire, renderer->columns, &item->thread);
	} else {
		put_bundle(&wire, item->record.cpu);
		put_record(&wire, renderer, item);
		for (; item->next; item += item->next)
			put_record(&wire, renderer, item + item->next);
	}
	wire_close_to(&wire, 0);
}
