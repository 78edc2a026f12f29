/*
 * Perfetto's protobuf. It wants each CPU's records in bundles, and a symbol's name before the first
 * bundle that uses it. So the planner chains each CPU's records through the slice, and the first
 * of a chain renders them all.
 */
#include "output/perfetto/packets.h"
#include "output/pipeline.h"

#define KERNEL_CLONE_THREAD 0x10000
#define PERFETTO_CPUS 1024U
#define BUNDLE_BYTES 16384 /* of raw records; what they become must fit in a line's room */

struct chain {
	uint64_t round; /* in which it began */
	size_t last;    /* in the slice */
	uint32_t bytes;
};

struct perfetto {
	struct columns columns;

	/* Only the planner has the rest. */
	_Alignas(CACHE_LINE) struct chain *chains; /* by lane */
	struct message *messages;   /* by index; bound before their first record is rendered */
	uint64_t round;             /* a new one ends every chain */
	struct map symbols;         /* of bare keys: addresses; an ID is the index plus 1 */
	struct map threads;         /* told once a pid is reused, or the trace has ended */
	struct thread spare_thread; /* stands in when memory runs out */
	const struct ftd_field *new_pid, *clone_flags; /* of task_newtask; may be NULL */
	struct renderer *renderer;                     /* to read markers */
	size_t drained;                                /* of the threads */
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

static struct thread *find_thread(struct perfetto *perfetto, struct planner *planner, int32_t pid)
{
	struct thread *thread = map_find(&perfetto->threads, (uint32_t)pid, sizeof(*thread));

	if (LIKELY(thread))
		return thread;
	thread = map_add(&perfetto->threads, (uint32_t)pid, sizeof(*thread));
	if (!thread) {
		planner->out_of_memory = true;
		return &perfetto->spare_thread;
	}
	thread->tgid = (uint32_t)facts_tgid(perfetto->columns.capture->facts, pid);
	thread->tgid_is_sure = thread->tgid;
	return thread;
}

static void note_birth(struct perfetto *perfetto, struct planner *planner,
                       const struct ftd_record *record, struct thread *maker)
{
	int32_t pid = (int32_t)record_integer(record, perfetto->new_pid);
	struct thread born = { .key = (uint32_t)pid, .tgid = (uint32_t)pid, .tgid_is_sure = true };

	if (record_integer(record, perfetto->clone_flags) & KERNEL_CLONE_THREAD) {
		born.tgid = maker->tgid = maker->tgid ? maker->tgid : (uint32_t)maker->key;
		born.tgid_is_sure = maker->tgid_is_sure;
	}
	if (pid <= 0)
		return;
	struct thread *older = find_thread(perfetto, planner, pid);

	/* saved_cmdlines has the name of a pid's last owner. */
	if (older->told_comm[0])
		memcpy(older->comm, older->told_comm, COMM_SIZE);
	add_thread(planner, older);
	*older = born;
}

static void note_tasks(struct perfetto *perfetto, struct planner *planner,
                       const struct ftd_record *record, const struct ftd_field *const *fields)
{
	int32_t named = fields[MEANS_PID] ? (int32_t)record_integer(record, fields[MEANS_PID]) : 0;

	if (named > 0)
		record_copy_comm(record, fields[MEANS_NAME],
		                 find_thread(perfetto, planner, named)->told_comm);
	if (record->pid <= 0)
		return;
	struct thread *thread = find_thread(perfetto, planner, record->pid);

	thread->time = MAX(record->time, 1);
	if (fields[MEANS_OWN_NAME])
		record_copy_comm(record, fields[MEANS_OWN_NAME], thread->told_comm);
	memcpy(thread->comm, record->comm, COMM_SIZE);
	if (perfetto->new_pid && perfetto->clone_flags && record->event == perfetto->new_pid->event)
		note_birth(perfetto, planner, record, thread);
}

/* Perfetto takes it for the writer's group, and a task whose group changes for another task. */
static uint32_t marker_pid(struct perfetto *perfetto, const struct ftd_record *record)
{
	struct thread *thread =
		map_find(&perfetto->threads, (uint32_t)record->pid, sizeof(*thread));
	struct marker marker = read_marker(perfetto->renderer, record);

	/* A driver may give any task's pid. In a slice, 0 leaves the writer's group as it is. */
	if (marker.is_kernels)
		return marker.phase == 'B' || marker.phase == 'E' ? 0 : marker.pid;
	if (!thread || !marker.pid)
		return marker.pid;
	if (!thread->tgid_is_sure)
		thread->tgid = marker.pid;
	return thread->tgid;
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
	struct message *message = &perfetto->messages[head->event->index];

	if (UNLIKELY(!message->is_bound))
		message_bind(message, head->event);
	const struct ftd_field *symbol = message->fields[MEANS_SYMBOL];
	uint32_t symbol_id = symbol ? intern(perfetto, planner, record_integer(head, symbol)) : 0;

	note_tasks(perfetto, planner, head, message->fields);
	struct packet_item *item = add_to_chain(perfetto, planner, head);

	item->message = message;
	item->symbol_id = symbol_id;
	if (UNLIKELY(message->may_be_marker))
		item->marker_pid = marker_pid(perfetto, head);
	planner_take(planner, lane, &item->record);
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
	planner_take(planner, lane, &item->record);
}

/* Tasks come last, when it is known which of them the events have named. */
static bool drain(void *state, struct planner *planner)
{
	struct perfetto *perfetto = state;
	const struct map *threads = &perfetto->threads;

	if (perfetto->drained == threads->count)
		return false;
	add_thread(planner, (const struct thread *)threads->items + perfetto->drained++);
	return true;
}

static void perfetto_free(struct perfetto *perfetto)
{
	free(perfetto->messages);
	free(perfetto->chains);
	renderer_free(perfetto->renderer);
	map_free(&perfetto->symbols);
	map_free(&perfetto->threads);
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
	const struct ftd_event *birth = catalog_find(capture->catalog, "task", "task_newtask");
	CLEANUP(perfetto_free)
	struct perfetto perfetto = {
		.new_pid = event_field(birth, "pid", FTD_FIELD_INTEGER),
		.clone_flags = event_field(birth, "clone_flags", FTD_FIELD_INTEGER),
		.messages = calloc(capture->catalog->count + 1, sizeof(*perfetto.messages)),
		.chains = calloc(lane_count(capture) + 1, sizeof(*perfetto.chains)),
	};
	const struct pipeline_stages stages = { .columns = &perfetto.columns,
		                                .state = &perfetto,
		                                .item_size = sizeof(struct packet_item),
		                                .plan = plan,
		                                .render = write_item,
		                                .drain = drain,
		                                .begin = write_header };

	job->options.text_flags &= FTD_TEXT_RELATIVE;
	if (!check_cpus(job) ||
	    !columns_init(&perfetto.columns, capture, job->options.text_flags, &job->error))
		return false;
	perfetto.renderer = renderer_new(&perfetto.columns);
	if (!perfetto.messages || !perfetto.chains || !perfetto.renderer)
		return error_no_memory(&job->error);
	return pipeline_run(job, &stages);
}
