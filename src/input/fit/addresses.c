#include "input/fit/fit.h"

#define FIRST_BUDGET (256ULL << 10)
#define LEAST_SHARE (16ULL << 10) /* of the budget, for one CPU */
/* Some traces have nothing but call sites. Past this, better addresses are not worth the wait. */
#define LAST_BUDGET (16ULL << 20)
#define MAX_ADDRESSES 3
#define SAMPLED_FRAMES 32

/* Where the records of one event hold addresses of code. */
struct address_fields {
	uint64_t key; /* the event's ID */
	const struct layout *layout;
	size_t count;
	const struct ftd_field *fields[MAX_ADDRESSES];
	enum address_kind kinds[MAX_ADDRESSES];
};

struct scan {
	const struct ftd_capture *capture;
	struct address_samples *samples;
	struct map events;
	struct arena arena;
	struct raw_io io;
};

static bool prints_symbols(const struct ftd_event *event)
{
	return event_mentions(event, "%ps") || event_mentions(event, "%pS") ||
	       event_mentions(event, "%pf") || event_mentions(event, "%pF") ||
	       event_mentions(event, " __probe_");
}

static void find_fields(struct scan *scan, struct address_fields *found)
{
	/* Rows with no event are for all events but the tracers' own. */
	static const struct {
		const char *event, *field;
		enum address_kind kind;
	} rules[] = {
		{ "function", "ip", ADDRESS_TRACED },
		{ "function", "parent_ip", ADDRESS_CALL_SITE },
		{ "funcgraph_entry", "func", ADDRESS_TRACED },
		{ "fgraph_retaddr_entry", "func", ADDRESS_TRACED },
		{ "kernel_stack", "caller", ADDRESS_FRAME },
		{ "print", "ip", ADDRESS_MARKER },
		{ "bprint", "ip", ADDRESS_CALL_SITE },
		{ "bputs", "ip", ADDRESS_CALL_SITE },
		{ NULL, "__probe_ip", ADDRESS_PROBE },
		{ NULL, "__probe_func", ADDRESS_RETURN_PROBE },
		{ NULL, "function", ADDRESS_CALLBACK },
		{ NULL, "func", ADDRESS_CALLBACK },
		{ NULL, "callback", ADDRESS_CALLBACK },
		{ NULL, "call_site", ADDRESS_CALL_SITE },
		{ NULL, "callsite", ADDRESS_CALL_SITE },
		{ NULL, "location", ADDRESS_CALL_SITE },
		{ NULL, "caller", ADDRESS_CALL_SITE },
		{ NULL, "ip", ADDRESS_FRAME },
	};
	const struct ftd_event *event = catalog_by_id(scan->capture->catalog, (uint32_t)found->key);
	bool is_tracer = has_fixed_id(event);

	if (!is_tracer && !prints_symbols(event))
		return;
	/* Not event_layout(): another thread may hold the catalog's lock and wait for symbols. */
	found->layout = make_layout(event, &scan->arena);
	for (size_t i = 0; i < ARRAY_SIZE(rules) && found->count < MAX_ADDRESSES; i++) {
		if (rules[i].event ? !is_tracer || !equal(rules[i].event, event->name) : is_tracer)
			continue;
		const struct ftd_field *field = layout_find(found->layout, view_of(rules[i].field));

		if (field && field->element.size == scan->capture->facts->machine.long_size &&
		    !field_is_dynamic(field)) {
			found->fields[found->count] = field;
			found->kinds[found->count++] = rules[i].kind;
		}
	}
}

static bool sample_record(struct scan *scan, const uint8_t *record, uint32_t size)
{
	const struct machine *machine = &scan->capture->facts->machine;
	uint32_t id = load16(record, machine->big_endian), step = machine->long_size;
	struct address_fields *event = map_find(&scan->events, id, sizeof(*event));

	if (!event) {
		event = map_add(&scan->events, id, sizeof(*event));
		if (!event)
			return false;
		find_fields(scan, event);
	}
	if (!event->count || !fits_exactly(scan->capture, event->layout, record, size))
		return true;
	for (size_t i = 0; i < event->count; i++) {
		const struct ftd_field *field = event->fields[i];
		uint32_t words = field->kind == FTD_FIELD_INTEGER ? 1 : SAMPLED_FRAMES;

		for (uint32_t at = field->offset; words-- && at + step <= size; at += step) {
			uint64_t address = load_long(machine, record + at);

			/* Old kernels leave stale words after the end of a stack. */
			if (!address || extend(address, step, true) == UINT64_MAX)
				break;
			if (!address_samples_add(scan->samples, address, event->kinds[i]))
				return false;
		}
	}
	return true;
}

/* Reads about `limit` bytes from the start of a CPU. Returns whether it has more. */
static bool sample_cpu(struct scan *scan, const struct contents_cpu *cpu, uint64_t limit)
{
	CLEANUP(source_close)
	struct source *source = source_open(cpu, &scan->io, MIN(limit / 8, FIRST_BUDGET));
	struct batch batch;

	for (uint64_t seen = 0; seen < limit; seen += batch.count ? batch.size : 0) {
		if (!source || !source_next(source, &batch) || batch.pending)
			return false;
		for (uint32_t i = 0; i < batch.count && !batch.flaw.damage; i++) {
			const struct entry *entry = &batch.entries[i];

			if (entry->size >= COMMON_ID_SIZE &&
			    !sample_record(scan, batch.bytes + entry->offset, entry->size))
				return error_no_memory(&scan->io.error);
		}
	}
	return true;
}

bool sample_addresses(const void *context, struct address_samples *samples)
{
	const struct ftd_capture *capture = context;
	struct scan scan = { .capture = capture, .samples = samples };
	uint64_t total = 0, busy_cpus = 0;

	for (size_t i = 0; i < cpu_count(capture); i++) {
		total += cpu_at(capture, i)->pages.size;
		busy_cpus += cpu_at(capture, i)->pages.size != 0;
	}
	/* Addresses may come late, and on any CPU, so each round reads further into all of them. */
	for (uint64_t budget = FIRST_BUDGET;; budget *= 8) {
		uint64_t share = MAX(budget / MAX(busy_cpus, 1), LEAST_SHARE);
		bool has_more = false;

		if (total && total <= SMALL_CAPTURE)
			share = MAX(share, total + 1);
		map_free(&samples->by_address);
		samples->entries = 0;
		for (size_t i = 0; i < cpu_count(capture); i++)
			has_more |= sample_cpu(&scan, cpu_at(capture, i), share);
		if (!has_more || scan.io.error.code || address_samples_suffice(samples) ||
		    (budget >= LAST_BUDGET && samples->by_address.count) ||
		    (budget >= SMALL_CAPTURE && capture->contents.is_live))
			break;
	}
	map_free(&scan.events);
	arena_free(&scan.arena);
	raw_io_free(&scan.io);
	/* Whoever reads the records meets any other failure again, and reports it. */
	return scan.io.error.code != FTD_ERR_MEMORY;
}
