/*
 * Perfetto's protobuf. It wants each CPU's records in bundles, and a symbol's name before the first
 * bundle that uses it. So the planner chains each CPU's records through the slice, and the first
 * of a chain renders them all.
 */
#include "output/perfetto/packets.h"
#include "output/pipeline.h"

#define PERFETTO_CPUS 1024U
#define BUNDLE_BYTES 16384 /* of raw records; what they become must fit in a line's room */

#define KIND_SYMBOL FIRST_PRIVATE_KIND /* its `time` is the address, and its `detail` the ID */
#define KIND_THREAD (KIND_SYMBOL + 1)  /* its bytes are a struct thread */

enum shape {
	SHAPE_FIRST,
	SHAPE_CHAINED,
};

/* A record's `detail` holds its symbol's ID above the distance to the next of its chain. */
#define SYMBOL_SHIFT 32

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
	size_t drained; /* of the tasks */
};

static uint64_t intern(struct perfetto *perfetto, struct planner *planner, uint64_t address)
{
	size_t known = perfetto->symbols.count;
	const uint64_t *key = map_add(&perfetto->symbols, address, sizeof(*key));

	if (!key) {
		planner->out_of_memory = true;
		return 0;
	}
	uint64_t id = (uint64_t)(key - (const uint64_t *)perfetto->symbols.items) + 1;

	if (UNLIKELY(id > known)) {
		slice_add(
			planner->slice,
			&(struct ftd_record){ .kind = KIND_SYMBOL, .time = address, .detail = id });
		perfetto->round++;
	}
	return id;
}

static void add_thread(struct slice *slice, const struct thread *thread)
{
	_Static_assert(sizeof(*thread) <= MAX_EXTRA_BYTES, "a slice has room for it");
	uint8_t bytes[MAX_EXTRA_BYTES + READ_SLACK] = { 0 };

	if (thread->time)
		slice_add(slice,
		          &(struct ftd_record){ .kind = KIND_THREAD,
		                                .data = memcpy(bytes, thread, sizeof(*thread)),
		                                .size = sizeof(*thread) });
}

static void join_chain(struct perfetto *perfetto, struct slice *slice, struct ftd_record *record)
{
	struct chain *chain = &perfetto->chains[record->lane];
	size_t index = (size_t)(record - slice->items);

	if (chain->round == perfetto->round && chain->bytes + record->size <= BUNDLE_BYTES) {
		slice->items[chain->last].detail |= index - chain->last;
		record->shape = SHAPE_CHAINED;
	} else {
		*chain = (struct chain){ .round = perfetto->round };
		record->shape = SHAPE_FIRST;
	}
	chain->last = index;
	chain->bytes += record->size;
}

static void plan(void *state, struct planner *planner, struct lane *lane)
{
	struct perfetto *perfetto = state;
	const struct ftd_record *head = &lane->head;

	perfetto->round += !planner->slice->count;
	if (UNLIKELY(head->kind != FTD_RECORD_EVENT)) {
		perfetto->chains[head->lane].round = 0;
		planner_take(planner, lane);
		return;
	}
	struct known_event *event = &perfetto->events[head->event->index];
	const struct message *message = &event->message;

	if (UNLIKELY(!event->is_bound)) {
		message_for(head->event, &event->message);
		event->is_bound = true;
	}
	struct thread ended = { 0 };
	uint64_t symbol_id =
		message->symbol ? intern(perfetto, planner, record_integer(head, message->symbol))
				: 0;

	planner->out_of_memory |= !tasks_note(&perfetto->tasks, head, message, &ended);
	if (UNLIKELY(ended.time))
		add_thread(planner->slice, &ended);
	struct ftd_record *record = planner_take(planner, lane);

	record->detail = symbol_id << SYMBOL_SHIFT;
	join_chain(perfetto, planner->slice, record);
}

static void render_chain(const struct perfetto *perfetto, struct renderer *renderer,
                         const struct ftd_record *record, struct text *out)
{
	struct bundle bundle = bundle_open(record->cpu, out);

	for (uint32_t distance = 1; distance; record += distance) {
		put_record(renderer, record, &perfetto->events[record->event->index].message,
		           record->detail >> SYMBOL_SHIFT, out);
		distance = (uint32_t)record->detail;
	}
	bundle_close(bundle, out);
}

static void render(const void *state, struct renderer *renderer, const struct ftd_record *item,
                   struct text *out)
{
	struct thread thread;

	if (item->kind == KIND_THREAD)
		put_thread(renderer->columns, memcpy(&thread, item->data, sizeof(thread)), out);
	else if (item->kind == KIND_SYMBOL)
		put_symbol(renderer, item->detail, item->time, out);
	else if (item->kind == FTD_RECORD_LOSS || item->kind == FTD_RECORD_DAMAGE)
		put_gap(renderer, item, out);
	else if (item->kind == FTD_RECORD_EVENT && item->shape == SHAPE_FIRST)
		render_chain(state, renderer, item, out);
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
	add_thread(planner->slice, (const struct thread *)threads->items + perfetto->drained++);
	return true;
}

static void perfetto_free(struct perfetto *perfetto)
{
	free(perfetto->events);
	free(perfetto->chains);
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
				"%s has a CPU %u, and Perfetto opens no trace with one above %u; select others with " OPTION(
					cpus) ", or write a timeline",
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
		.chains = calloc(cpu_count(capture) + 1, sizeof(*perfetto.chains)),
	};
	const struct pipeline_stages stages = { .columns = &perfetto.columns,
		                                .state = &perfetto,
		                                .plan = plan,
		                                .render = render,
		                                .drain = drain,
		                                .begin = begin };

	if (!perfetto.events || !perfetto.chains)
		return error_no_memory(&job->error);
	job->options.text_flags &= FTD_TEXT_RELATIVE;
	return check_cpus(job) &&
	       columns_init(&perfetto.columns, capture, job->options.text_flags, &job->error) &&
	       pipeline_run(job, &stages);
}
