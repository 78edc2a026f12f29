/* Makes records of the values that lines show, and learns their events and symbols. */
#include "base/bounds.h"
#include "base/lines.h"
#include "event/field.h"
#include "input/text/reader.h"

#define UNKNOWN_SYSTEM "text"
#define FIRST_ID 100 /* above the IDs that tools take for the tracers' own */
#define SYMBOL_SIZE 16
#define MAX_RANK 499

static void *out_of_memory(struct text_worker *worker)
{
	worker->buffer.out_of_memory = true;
	return NULL;
}

uint64_t symbol_address(struct text_worker *worker, struct view name, bool is_string)
{
	struct view digits = name;
	uint64_t address;

	if (UNLIKELY(!name.size || is_digit(*name.data)) && !is_string)
		return take_c_number(&digits, &address) ? address : 0;
	struct text_symbol *own = dictionary_add(&worker->symbols, name, sizeof(*own));

	if (LIKELY(own && own->address))
		return own->address;
	worker_wait_for_turn(worker);
	struct dictionary *all = &worker->reader->symbols;
	struct text_symbol *shared = own ? dictionary_add(all, name, sizeof(*shared)) : NULL;

	if (!shared)
		return (uintptr_t)out_of_memory(worker);
	if (!shared->address)
		shared->address = all->map.count * SYMBOL_SIZE;
	shared->is_string |= is_string;
	return own->address = shared->address;
}

/* The event as all threads know it. The worker then has the turn. */
static struct shape *shared_shape(struct text_worker *worker, struct view name)
{
	worker_wait_for_turn(worker);
	struct text_event *event = dictionary_add(&worker->reader->events, name, sizeof(*event));

	return event ? &event->shape : out_of_memory(worker);
}

static bool is_event_name(struct view name)
{
	for (size_t i = 0; i < name.size; i++) {
		if (!is_word(name.data[i]) && (!i || (name.data[i] != '.' && name.data[i] != '-')))
			return false;
	}
	return name.size && name.size <= MAX_EVENT_NAME;
}

/* The worker's copy. Only perf says the system. NULL if there can be no such event. */
struct text_event *text_find_event(struct text_worker *worker, struct view system, struct view name,
                                   struct view body)
{
	struct text_reader *reader = worker->reader;

	if (!is_event_name(name))
		return NULL;
	struct text_event *own = dictionary_add(&worker->events, name, sizeof(*own));

	if (LIKELY(own && own->shape.id))
		return own;
	struct shape *shape = own ? shared_shape(worker, name) : out_of_memory(worker);

	if (!shape)
		return NULL;
	if (reader->events.map.count > MAX_TEXT_EVENTS) {
		error_set(&worker->error, FTD_ERR_LIMIT,
		          "%s has more than the limit of %d kinds of event", reader->contents->path,
		          MAX_TEXT_EVENTS);
		return NULL;
	}
	if (!shape->id) {
		shape->patterns = patterns_find(reader->patterns, own->term.text.data, body);
		shape->system = is_event_name(system) ? arena_copy(&reader->contents->arena, system)
		                : shape->patterns     ? shape->patterns->event->system
		                                      : UNKNOWN_SYSTEM;
		if (!shape->system)
			return out_of_memory(worker);
		shape->id = (uint16_t)(FIRST_ID + reader->events.map.count);
	}
	own->shape = *shape;
	return own;
}

/* False if the sighting is of a line that is cut. */
static bool fit_shape(struct text_worker *worker, struct text_event *event)
{
	struct text_reader *reader = worker->reader;
	enum fit fit = shape_fit(&event->shape, &worker->sighting);

	if (LIKELY(fit == FIT_AS_IT_IS))
		return true;
	struct shape *shape = shared_shape(worker, event->term.text);

	if (!shape)
		return false;
	fit = shape_fit(shape, &worker->sighting);
	if (fit == FIT_IF_WIDENED && !reader->is_last_pass &&
	    !(worker->is_at_open_end && shape->has_records &&
	      worker->sighting.values.count < shape->count)) {
		const struct shape before = *shape;

		if (!shape_widen(shape, &worker->sighting, &reader->arena))
			return out_of_memory(worker);
		if (before.has_records && !shape_has_layout(shape, &before))
			reader->is_stale = true;
		fit = shape_fit(shape, &worker->sighting);
	}
	event->shape = *shape;
	return fit == FIT_AS_IT_IS;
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
static size_t put_fields(struct text_worker *worker, const struct shape *shape, uint8_t *record)
{
	static const char no_text[READ_SLACK];
	static const struct text_value nothing = { .text = { no_text, 0 } };
	size_t size = shape->size;

	for (size_t i = 0; i < shape->count; i++) {
		const struct text_value *value = worker->sighting.by_field[i] ?: &nothing;
		enum shown_type type = field_type(&shape->fields[i]);
		uint8_t *at = record + shape->fields[i].offset;

		if (LIKELY(type < SHOWN_FUNCTION)) {
			store_uint(at, shown_kinds[type].size == 8 ? 8 : 4, false, value->number);
		} else if (type == SHOWN_COMM) {
			copy_comm(at, value->text);
		} else if (type <= SHOWN_KERNEL_TEXT) {
			store_uint(at, 8, false,
			           symbol_address(worker, value->text, type == SHOWN_KERNEL_TEXT));
		} else if (type == SHOWN_ARGUMENTS) {
			uint64_t arguments[6] = { 0 };

			take_arguments(&(struct view){ value->text.data, value->text.size },
			               arguments);
			for (size_t j = 0; j < ARRAY_SIZE(arguments); j++)
				store_uint(at + 8 * j, 8, false, arguments[j]);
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

/* False if the record before on that CPU, in this block, is the same task's. */
HOT_INLINE bool note_task(struct text_worker *worker, const struct line *line)
{
	struct text_task *last = &worker->last_tasks[line->cpu];
	uint64_t key = (uint32_t)line->pid;

	if (last->key == key + 1 && memcmp(last->comm, line->comm, COMM_SIZE) == 0)
		return false;
	struct text_task *task = map_find(&worker->tasks, key, sizeof(*task));

	if (!task && !(task = map_add(&worker->tasks, key, sizeof(*task))))
		return out_of_memory(worker);
	last->key = key + 1; /* 0 is for none */
	task->tgid = line->tgid;
	memcpy(last->comm, line->comm, COMM_SIZE);
	memcpy(task->comm, line->comm, COMM_SIZE);
	return true;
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

/* Adds what the columns say to a record that has its fields, in the buffer's room. */
HOT_INLINE bool finish_record(struct text_worker *worker, const struct line *line, size_t size)
{
	uint8_t *record = store_buffer_room(&worker->buffer);

	record[COMMON_FLAGS_OFFSET] = line->flags;
	record[COMMON_PREEMPT_OFFSET] = line->preempt_count;
	store_uint(record + COMMON_PID_OFFSET, 4, false, (uint32_t)line->pid);
	store_uint(record + TEXT_RANK_OFFSET, 2, false, next_rank(worker, line));
	store_uint(record + TEXT_COLUMNS_OFFSET, 2, false,
	           line->is_graph ? 0 : (uint64_t)(line->body.data - line->text.data));
	store_uint(record + TEXT_LINE_OFFSET, 4, false, 0);
	if (worker->reader->keeps_lines)
		size = put_dynamic(record, size, TEXT_LINE_OFFSET, line->text, true);
	memcpy(record + size, line->comm, COMM_SIZE);
	worker->largest = MAX(worker->largest, size);
	store_buffer_add(&worker->buffer, (struct item){ .time = line->time,
	                                                 .size = (uint16_t)size,
	                                                 .cpu = (uint16_t)line->cpu,
	                                                 .has_comm = note_task(worker, line) });
	return true;
}

/* `body` is the part of the line that an untyped event's print fmt shows. */
bool text_add_record(struct text_worker *worker, const struct line *line, struct text_event *event,
                     struct view body)
{
	if (!event || !fit_shape(worker, event))
		return false;
	uint8_t *record = store_buffer_room(&worker->buffer);
	struct cached_body *slot = worker->body_slot;
	size_t size = put_fields(worker, &event->shape, record);

	store_uint(record, COMMON_ID_SIZE, false, event->shape.id);
	if (!event->shape.is_typed)
		size = put_dynamic(record, size, TEXT_BODY_OFFSET, body, true);
	if (!line->is_graph && line->body.size + size <= sizeof(slot->bytes)) {
		slot->body_size = (uint16_t)line->body.size;
		slot->record_size = (uint16_t)size;
		memcpy(mempcpy(slot->bytes, line->body.data, line->body.size), record, size);
	}
	return finish_record(worker, line, size);
}

bool text_add_cached(struct text_worker *worker, const struct line *line)
{
	struct view body = line->body;
	struct cached_body *slot = worker->body_slot;

	if (body.size && view_equal(body, (struct view){ slot->bytes, slot->body_size })) {
		memcpy(store_buffer_room(&worker->buffer), slot->bytes + body.size,
		       slot->record_size);
		return finish_record(worker, line, slot->record_size);
	}
	return false;
}

bool text_add_own_record(struct text_worker *worker, const struct line *line, const char *name)
{
	struct sighting *sighting = &worker->sighting;

	sighting->spelling = NULL;
	sighting->typed_count = sighting->values.count;
	return text_add_record(worker, line,
	                       text_find_event(worker, view_of(""), view_of(name), line->body),
	                       trim(line->body));
}

void text_add_loss(struct text_worker *worker, uint32_t cpu, uint64_t count)
{
	store_uint(store_buffer_room(&worker->buffer), 8, false, count);
	store_buffer_add(&worker->buffer, (struct item){ .time = worker->time,
	                                                 .size = 8,
	                                                 .cpu = (uint16_t)cpu,
	                                                 .kind = ITEM_LOSS });
}

/* It goes on the CPU of the last record, but any CPU's record may have been here. */
void text_add_damage(struct text_worker *worker, uint64_t offset, uint64_t size)
{
	struct flaw flaw = { FTD_DAMAGE_GARBAGE, offset, size };

	worker->buffer.breaks++;
	memcpy(store_buffer_room(&worker->buffer), &flaw, sizeof(flaw));
	store_buffer_add(&worker->buffer, (struct item){ .time = worker->time,
	                                                 .size = sizeof(flaw),
	                                                 .cpu = (uint16_t)worker->cpu,
	                                                 .kind = ITEM_DAMAGE });
}
