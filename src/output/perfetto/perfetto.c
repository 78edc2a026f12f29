/*
 * Perfetto's protobuf. It wants each CPU's records in bundles, and a symbol's name before the first
 * bundle that uses it. So the planner chains each CPU's records through the slice, and the first
 * of a chain renders them all.
 */
#include "output/perfetto/packets.h"
#include "output/pipeline.h"

#define PERFETTO_CPUS 1024U
#define BUNDLE_BYTES 16384 /* of raw records; what they become must fit in a line's room */

struct packet_item {
	enum {
		ITEM_BUNDLE, /* a record that starts a chain */
		ITEM_CHAINED,
		ITEM_NOTE, /* a loss, damage or a message of the log */
		ITEM_SYMBOL,
		ITEM_THREAD,
	} kind;
	uint32_t next; /* how many items on its chain goes on; 0 if it ends here */
	union {
		struct planned_record planned;
		struct {
			uint64_t id, address;
		} symbol;
		struct thread thread;
	};
};

struct chain {
	uint64_t round; /* in which it began */
	size_t last;    /* in the slice */
	uint32_t bytes;
};

struct known_event {
	bool is_bound;
	struct message message;
};

struct perfetto {
	struct columns columns;
	struct known_event *events; /* by index; bound before their first record is rendered */

	/* Only the planner has the rest. */
	_Alignas(CACHE_LINE) struct chain *chains; /* by lane */
	uint64_t round;                            /* a new one ends every chain */
	struct map symbols; /* of bare keys: addresses; an ID is the index plus 1 */
	struct tasks tasks;
	struct renderer *renderer; /* to read markers */
	size_t drained;            /* of the tasks */
};

static uint32_t intern(struct perfetto *perfetto, struct planner *planner, uint64_t address)
{
	size_t known = perfetto->symbols.count;
	const uint64_t *key = map_add(&perfetto->symbols, address, sizeof(*key));

	if (!key) {
		planner->out_of_memory = true;
		return 0;
	}
	uint32_t id = (uint32_t)(key - (const uint64_t *)perfetto->symbols.items) + 1;

	if (UNLIKELY(id > known)) {
		*PLANNER_ADD(planner, struct packet_item) =
			(struct packet_item){ .kind = ITEM_SYMBOL, .symbol = { id, address } };
		perfetto->round++;
	}
	return id;
}

static void add_thread(struct planner *planner, const struct thread *thread)
{
	if (thread->time)
		*PLANNER_ADD(planner, struct packet_item) =
			(struct packet_item){ .kind = ITEM_THREAD, .thread = *thread };
}

/* Adds an item to the chain of the record's CPU, or starts a new chain with it. */
static struct packet_item *add_to_chain(struct perfetto *perfetto, struct planner *planner,
                                        const struct ftd_record *record)
{
	struct packet_item *item = PLANNER_ADD(planner, struct packet_item);
	struct packet_item *items = planner->slice->items;
	struct chain *chain = &perfetto->chains[record->lane];
	size_t index = (size_t)(item - items);

	if (chain->round == perfetto->round && chain->bytes + record->size <= BUNDLE_BYTES) {
		items[chain->last].next = (uint32_t)(index - chain->last);
		item->kind = ITEM_CHAINED;
	} else {
		*chain = (struct chain){ .round = perfetto->round };
		item->kind = ITEM_BUNDLE;
	}
	item->next = 0;
	chain->last = index;
	chain->bytes += record->size;
	return item;
}

static void plan_event(struct perfetto *perfetto, struct planner *planner, struct lane *lane)
{
	const struct ftd_record *head = &lane->head;
	struct known_event *event = &perfetto->events[head->event->index];
	const struct message *message = &event->message;
	struct thread ended = { 0 };

	if (UNLIKELY(!event->is_bound)) {
		message_for(head->event, &event->message);
		event->is_bound = true;
	}
	uint32_t symbol_id =
		message->symbol ? intern(perfetto, planner, record_integer(head, message->symbol))
				: 0;

	planner->out_of_memory |= !tasks_note(&perfetto->tasks, head, message, &ended);
	add_thread(planner, &ended);
	struct planned_record *planned = &add_to_chain(perfetto, planner, head)->planned;

	planned->symbol_id = symbol_id;
	if (UNLIKELY(message->may_be_marker)) {
		struct marker marker = read_marker(perfetto->renderer, head);

		planned->marker_pid = tasks_note_marker(&perfetto->tasks, head->pid, &marker);
	}
	planner_take(planner, lane, &planned->record);
}

static void plan(void *state, struct planner *planner, struct lane *lane)
{
	struct perfetto *perfetto = state;

	perfetto->round += !planner->slice->count;
	if (LIKELY(lane->head.kind == FTD_RECORD_EVENT) && !is_log_message(&lane->head)) {
		plan_event(perfetto, planner, lane);
		return;
	}
	struct packet_item *item = PLANNER_ADD(planner, struct packet_item);

	item->kind = ITEM_NOTE;
	perfetto->chains[lane->head.lane].round = 0;
	planner_take(planner, lane, &item->planned.record);
}

static void render_chain(const struct perfetto *perfetto, struct renderer *renderer,
                         const struct packet_item *item, struct text *out)
{
	struct cpu_bundle bundle = bundle_open(item->planned.record.cpu, out);

	for (uint32_t next = 1; next; item += next) {
		const struct ftd_event *event = item->planned.record.event;

		put_record(renderer, &item->planned, &perfetto->events[event->index].message, out);
		next = item->next;
	}
	bundle_close(bundle, out);
}

static void render(const void *state, struct renderer *renderer, const void *packet_item,
                   struct text *out)
{
	const struct packet_item *item = packet_item;

	if (item->kind == ITEM_BUNDLE)
		render_chain(state, renderer, item, out);
	else if (item->kind == ITEM_NOTE)
		put_note(renderer, &item->planned.record, out);
	else if (item->kind == ITEM_SYMBOL)
		put_symbol(renderer, item->symbol.id, item->symbol.address, out);
	else if (item->kind == ITEM_THREAD)
		put_thread(renderer->columns, &item->thread, out);
}

static void begin(void *state, struct renderer *renderer, struct text *out)
{
	(void)state;
	put_header(renderer->columns, out);
}

/* Tasks come last, when it is known which of them the events have named. */
static bool drain(void *state, struct planner *planner)
{
	struct perfetto *perfetto = state;
	const struct map *threads = &perfetto->tasks.threads;

	if (perfetto->drained == threads->count)
		return false;
	add_thread(planner, (const struct thread *)threads->items + perfetto->drained++);
	return true;
}

static void perfetto_free(struct perfetto *perfetto)
{
	free(perfetto->events);
	free(perfetto->chains);
	renderer_free(perfetto->renderer);
	map_free(&perfetto->symbols);
	map_free(&perfetto->tasks.threads);
}

static bool check_cpus(struct write_job *job)
{
	for (size_t i = 0; i < cpu_count(job->capture); i++) {
		const struct contents_cpu *cpu = cpu_at(job->capture, i);

		if (cpu->about.number >= PERFETTO_CPUS && cpu->pages.size &&
		    selection_has_cpu(job->selection, i))
			return error_set(
				&job->error, FTD_ERR_LIMIT,
				"%s has a CPU %u, and Perfetto opens no trace with one above %u; select others with `.cpus`, or write a timeline",
				job->capture->contents.path, cpu->about.number, PERFETTO_CPUS - 1);
	}
	return true;
}

bool write_perfetto(struct write_job *job)
{
	const struct ftd_capture *capture = job->capture;
	CLEANUP(perfetto_free)
	struct perfetto perfetto = {
		.tasks = tasks_new(capture),
		.events = calloc(capture->catalog->count + 1, sizeof(*perfetto.events)),
		.chains = calloc(lane_count(capture) + 1, sizeof(*perfetto.chains)),
	};
	const struct pipeline_stages stages = { .columns = &perfetto.columns,
		                                .state = &perfetto,
		                                .item_size = sizeof(struct packet_item),
		                                .plan = plan,
		                                .render = render,
		                                .drain = drain,
		                                .begin = begin };

	job->options.text_flags &= FTD_TEXT_RELATIVE;
	if (!check_cpus(job) ||
	    !columns_init(&perfetto.columns, capture, job->options.text_flags, &job->error))
		return false;
	perfetto.renderer = renderer_new(&perfetto.columns);
	if (!perfetto.events || !perfetto.chains || !perfetto.renderer)
		return error_no_memory(&job->error);
	return pipeline_run(job, &stages);
}
