/* Makes records of the values that lines show, and learns their events and symbols. */
#include "event/field.h"
#include "input/text/reader.h"

#define UNKNOWN_SYSTEM "text"
#define FIRST_ID 100 /* above the IDs that tools take for the tracers' own */
#define SYMBOL_SIZE 16
#define MAX_RANK 499

uint64_t symbol_address(struct text_worker *worker, struct view name, bool is_string)
{
	struct view digits = name;
	uint64_t address;

	if (UNLIKELY(!name.size || is_digit(*name.data)) && !is_string)
		return take_c_number(&digits, &address) ? address : 0;
	struct text_symbol *own = dictionary_add(&worker->symbols, name, sizeof(*own));

	if (LIKELY(own && own->address))
		return own->address;
	struct dictionary *all = &worker_take_turn(worker)->symbols;
	struct text_symbol *shared = own ? dictionary_add(all, name, sizeof(*shared)) : NULL;

	if (!allocated(shared, &worker->thread->error))
		return 0;
	if (!shared->address)
		shared->address = all->map.count * SYMBOL_SIZE;
	shared->is_string |= is_string;
	return own->address = shared->address;
}

/* The event as all threads know it. The worker then has the turn. */
static struct text_event *shared_event(struct text_worker *worker, struct view name)
{
	struct dictionary *all = &worker_take_turn(worker)->events;

	return allocated(dictionary_add(all, name, sizeof(struct text_event)),
	                 &worker->thread->error);
}

/* The worker's copy; NULL after a failure. Only perf says the system. */
struct text_event *text_find_event(struct text_worker *worker, struct view system, struct view name,
                                   struct view body)
{
	struct text_reader *reader = worker->reader;
	struct text_event *own = dictionary_add(&worker->events, name, sizeof(*own));

	if (LIKELY(own && own->shape.id))
		return own;
	struct text_event *shared =
		allocated(own, &worker->thread->error) ? shared_event(worker, name) : NULL;

	if (!shared)
		return NULL;
	if (reader->events.map.count > MAX_TEXT_EVENTS) {
		error_set(&worker->thread->error, FTD_ERR_LIMIT,
		          "%s has more than the limit of %d kinds of event", reader->contents->path,
		          MAX_TEXT_EVENTS);
		return NULL;
	}
	struct shape *shape = &shared->shape;

	if (!shape->id) {
		shape->id = (uint16_t)(FIRST_ID + reader->events.map.count);
		shape->patterns = patterns_find(reader->patterns, own->term.text.data, body);
		shape->system = shape->patterns ? shape->patterns->event->system : UNKNOWN_SYSTEM;
		if (system.size)
			shape->system = contents_keep(reader->contents, system).data;
	}
	own->shape = *shape;
	return own;
}

/* Finds the sighting's value for each field. False if it is of a line that is cut. */
static bool fit_shape(struct text_worker *worker, struct text_event *event,
                      const struct text_value **by_field)
{
	struct text_reader *reader = worker->reader;
	const struct sighting *sighting = &worker->sighting;

	if (LIKELY(shape_fit(&event->shape, sighting, by_field) == FIT_AS_IT_IS))
		return true;
	struct text_event *shared = shared_event(worker, event->term.text);

	if (!shared)
		return false;
	const struct shape *known = &shared->shape;
	bool is_short = worker->extent.end == reader->opening.open_end && known->has_records &&
	                sighting->count < known->count;

	if (shape_fit(known, sighting, by_field) == FIT_IF_WIDENED && !reader->is_last_pass &&
	    !is_short &&
	    !shape_widen(&shared->shape, sighting, &reader->contents->arena,
	                 &reader->seen.is_stale))
		return error_no_memory(&worker->thread->error);
	event->shape = shared->shape;
	return shape_fit(&event->shape, sighting, by_field) == FIT_AS_IT_IS;
}

/* Appends bytes to a record, and sets their locator. Returns the record's new size. */
HOT_INLINE size_t put_dynamic(uint8_t *record, size_t size, size_t locator, struct view bytes,
                              bool is_string)
{
	memcpy(record + size, bytes.data, bytes.size);
	record[size + bytes.size] = 0;
	store_uint(record + locator, 4, false, (bytes.size + is_string) << 16 | size);
	return size + bytes.size + is_string;
}

/* Returns the record's size. */
static size_t put_fields(struct text_worker *worker, const struct shape *shape,
                         const struct text_value **by_field, uint8_t *record)
{
	static const char no_text[READ_SLACK];
	static const struct text_value nothing = { .text = { no_text, 0 } };
	size_t size = shape->size;

	for (size_t i = 0; i < shape->count; i++) {
		const struct text_value *value = by_field[i] ?: &nothing;
		enum shown_type type = field_type(&shape->fields[i]);
		uint8_t *at = record + shape->fields[i].offset;

		if (type < SHOWN_FUNCTION && shown_kinds[type].size == 8) {
			store_uint(at, 8, false, value->number);
		} else if (type < SHOWN_FUNCTION) {
			store_uint(at, 4, false, value->number);
		} else if (type == SHOWN_COMM) {
			copy_comm(at, value->text);
		} else if (type <= SHOWN_KERNEL_TEXT) {
			store_uint(at, 8, false,
			           symbol_address(worker, value->text, type == SHOWN_KERNEL_TEXT));
		} else if (type == SHOWN_ARGUMENTS) {
			take_arguments(&(struct view){ value->text.data, value->text.size }, at);
		} else {
			size = put_dynamic(record, size, shape->fields[i].offset, value->text,
			                   type == SHOWN_STRING);
		}
		/* trace-cmd reads frames up to this mark. */
		if (UNLIKELY(type == SHOWN_STACK))
			size = (size_t)((uint8_t *)memset(record + size, 0xff, 8) + 8 - record);
	}
	return size;
}

/*
 * Lines of one microsecond keep their order by their ranks. A chunk's first may share its time with
 * the last of the chunk before, so their ranks start above any of those.
 */
HOT_INLINE uint16_t next_rank(struct text_worker *worker, const struct line *line)
{
	if (!worker->records++)
		worker->rank = MAX_RANK + 1;
	else if (line->time != worker->time)
		worker->rank = 0;
	else if (worker->rank != MAX_RANK && worker->rank != 2 * MAX_RANK)
		worker->rank++;
	worker->time = line->time;
	worker->cpu = line->cpu;
	return line->is_rounded ? worker->rank : 0;
}

/* Stores a record that has its fields, with what the columns say. */
HOT_INLINE bool store_record(struct text_worker *worker, const struct line *line,
                             struct view fields)
{
	bool keeps_line = worker->reader->keeps_lines;
	size_t size = fields.size + (keeps_line ? line->text.size + 1 : 0);
	uint8_t *record =
		store_add(&worker->part, line->cpu, ITEM_RECORD, line->time, size, line->task.comm);
	uint32_t pid = (uint32_t)line->task.pid;
	struct text_task *task = map_find(&worker->tasks, pid, sizeof(*task));

	if (UNLIKELY(!task))
		task = map_add(&worker->tasks, pid, sizeof(*task));
	if (!record || !task)
		return error_no_memory(&worker->thread->error);
	task->is = line->task;
	copy_padded(record, fields.data, fields.size);
	record[COMMON_FLAGS_OFFSET] = line->flags;
	record[COMMON_PREEMPT_OFFSET] = line->preempt_count;
	store_uint(record + COMMON_PID_OFFSET, 4, false, pid);
	store_uint(record + TEXT_RANK_OFFSET, 2, false, next_rank(worker, line));
	store_uint(record + TEXT_COLUMNS_OFFSET, 2, false,
	           line->is_graph ? 0 : (uint64_t)(line->body.data - line->text.data));
	if (keeps_line)
		put_dynamic(record, fields.size, TEXT_LINE_OFFSET, line->text, true);
	return true;
}

bool text_add_record(struct text_worker *worker, const struct line *line, struct text_event *event,
                     struct view body)
{
	const struct text_value *by_field[MAX_VALUES];
	struct sighting *sighting = &worker->sighting;
	uint8_t *record = worker->record;
	bool keeps_fields = worker->reader->keeps_fields;
	size_t size = TEXT_BODY_OFFSET;

	if (!event)
		return false;
	const struct shape *shape = &event->shape;

	/* Where no fields are kept, they only matter if they could show that the line is cut. */
	if (keeps_fields || !shape->has_records || sighting->spelling != shape->spelling ||
	    sighting->typed_count != shape->typed_count) {
		if (sighting->rest.size)
			add_pairs(sighting, event->term.text);
		if (!fit_shape(worker, event, by_field))
			return false;
	}
	if (keeps_fields)
		size = put_fields(worker, shape, by_field, record);
	if (keeps_fields && !shape->is_typed)
		size = put_dynamic(record, size, TEXT_BODY_OFFSET, body, true);
	store_uint(record, COMMON_ID_SIZE, false, shape->id);
	struct view fields = { (const char *)record, size };

	if (!line->is_graph)
		memo_add(&worker->bodies, MEMO_BITS, worker->body_slot, line->body, fields);
	return store_record(worker, line, fields);
}

bool text_add_repeat(struct text_worker *worker, const struct line *line)
{
	struct view fields = memo_value(&worker->bodies, worker->body_slot, line->body);

	return fields.size && store_record(worker, line, fields);
}

bool text_add_own_record(struct text_worker *worker, const struct line *line, const char *name,
                         const struct text_value *values, size_t count)
{
	struct sighting *sighting = &worker->sighting;

	sighting->spelling = NULL;
	sighting->rest.size = 0;
	sighting->count = sighting->typed_count = count;
	memcpy(sighting->values, values, count * sizeof(*values));
	return text_add_record(worker, line,
	                       text_find_event(worker, view_of(""), view_of(name), line->body),
	                       line->body);
}

void text_add_mark(struct text_worker *worker, enum item_kind kind, const void *bytes, size_t size)
{
	uint8_t *item = store_add(&worker->part, worker->cpu, kind, worker->time, size, NULL);

	if (item)
		memcpy(item, bytes, size);
}
