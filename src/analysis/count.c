#include "analysis/count.h"

/* An event's fields for each key, for the sum, and for the statistics. */
struct bound_keys {
	bool is_bound, is_selected, has_all;
	size_t group; /* its index plus 1, once known, if the event alone settles it */
	const struct ftd_field *fields[MAX_COUNT_KEYS], *sum, *stats;
};

static const char *const common_keys[KEY_FIELD] = { "event", "system", "cpu", "pid", "comm" };

static bool is_selected(const struct count *count, const struct ftd_event *event)
{
	return !count->selection || !count->selection->events ||
	       count->selection->events[event->index];
}

static const struct ftd_field *find_field(const struct ftd_event *event, const char *name)
{
	return name ? layout_find(event_layout(event), view_of(name)) : NULL;
}

/* Whether any selected event has the field, or else lacks it. */
static bool any_event(const struct count *count, const char *name, bool has)
{
	const struct catalog *catalog = count->capture->catalog;

	/* Formats are slow to parse, so first try those whose text has, or lacks, the name. */
	for (int pass = 0; pass < 2; pass++) {
		FOR_EACH_EVENT(event, catalog) {
			if (is_selected(count, event) &&
			    (pass || event_mentions(event, name) == has) &&
			    (find_field(event, name) != NULL) == has)
				return true;
		}
	}
	return false;
}

static bool check_field(const struct count *count, const char *name, struct ftd_error *error)
{
	if (!name || any_event(count, name, true))
		return true;
	struct suggestion suggestion = { .wanted = view_of(name) };

	for (size_t i = 0; i < ARRAY_SIZE(common_keys); i++)
		suggest(&suggestion, common_keys[i]);
	suggest_fields(&suggestion, count->capture->catalog,
	               count->selection ? count->selection->events : NULL);
	return error_set(error, FTD_ERR_USAGE,
	                 "no selected event has the field '%.64s'; did you mean '%s'?", name,
	                 suggestion.best);
}

/* A column never mixes two meanings: "pid" is the events' own field only if they all have one. */
static bool add_key(struct count *count, struct view given, struct ftd_error *error)
{
	if (count->key_count == MAX_COUNT_KEYS)
		return error_set(error, FTD_ERR_USAGE, "`.by` takes at most %d keys",
		                 MAX_COUNT_KEYS);
	struct count_key *key = &count->keys[count->key_count++];

	key->name = arena_copy(&count->groups.arena, given);
	if (!key->name)
		return error_no_memory(error);
	bool is_common = take_prefix(&given, "common_");

	while (key->kind < KEY_FIELD && !view_is(given, common_keys[key->kind]))
		key->kind++;
	if (key->kind < KEY_FIELD && !is_common && !any_event(count, key->name, false))
		key->kind = KEY_FIELD;
	count->needs_names |= key->kind == KEY_COMM;
	return key->kind != KEY_FIELD || check_field(count, key->name, error);
}

bool count_init(struct count *count, const struct ftd_selection *selection,
                const struct ftd_question *question, struct renderer *renderer,
                struct ftd_error *error)
{
	const struct ftd_capture *capture = renderer->columns->capture;
	struct view list = view_of(question->by ? question->by : "event"), name;

	*count = (struct count){
		.capture = capture,
		.selection = selection,
		.renderer = renderer,
		.sum = question->sum,
		.stats = question->stats,
	};
	count->events =
		arena_alloc(&count->groups.arena, capture->catalog->count * sizeof(*count->events));
	if (!count->events || !text_init(&count->key, MAX_LINE_SIZE))
		return error_no_memory(error);
	while (take_until(&list, ',', &name)) {
		if (trim(name).size && !add_key(count, trim(name), error))
			return false;
	}
	if (!count->key_count)
		return error_set(error, FTD_ERR_USAGE,
		                 "`.by` names no key; give fields, or event, cpu, pid or comm");
	return check_field(count, count->sum, error) && check_field(count, count->stats, error);
}

void count_free(struct count *count)
{
	FOR_EACH(struct count_group, group, &count->groups.map) {
		if (group->values) {
			spread_free(&group->values->negative);
			spread_free(&group->values->others);
		}
	}
	text_free(&count->key);
	dictionary_free(&count->groups);
}

static bool bind_keys(struct count *count, const struct ftd_event *event, struct bound_keys *bound)
{
	*bound = (struct bound_keys){
		.is_bound = true,
		.is_selected = is_selected(count, event),
		.sum = find_field(event, count->sum),
		.stats = find_field(event, count->stats),
	};
	bound->has_all = (bound->sum || !count->sum) && (bound->stats || !count->stats);
	for (size_t i = 0; i < count->key_count; i++) {
		const struct count_key *key = &count->keys[i];

		if (key->kind == KEY_FIELD)
			bound->fields[i] = find_field(event, key->name);
		if (key->kind == KEY_PID || key->kind == KEY_COMM)
			bound->has_all &= event_layout(event)->has_pid;
		else if (key->kind == KEY_CPU)
			bound->has_all &= event->class != EVENT_LOG;
		else
			bound->has_all &= key->kind != KEY_FIELD || bound->fields[i];
	}
	const struct ftd_field *wrong =
		bound->sum && bound->sum->kind != FTD_FIELD_INTEGER ? bound->sum : bound->stats;

	if (bound->is_selected && bound->has_all && wrong && wrong->kind != FTD_FIELD_INTEGER)
		return error_set(
			&count->error, FTD_ERR_USAGE, "%s needs a number, and %s of %s is not one",
			wrong == bound->sum ? "`.sum`" : "`.stats`", wrong->name, event->name);
	return true;
}

/* A key may hold any byte, so its size goes before it. */
static struct view make_key(struct count *count, const struct bound_keys *bound,
                            const struct ftd_record *record)
{
	struct text *out = &count->key;

	text_clear(out);
	for (size_t i = 0; i < count->key_count; i++) {
		enum key_kind kind = count->keys[i].kind;
		char *size_at = out->at;

		text_commit(out, out->at + sizeof(uint32_t));
		if (kind == KEY_FIELD)
			render_field_as_printed(count->renderer, record, bound->fields[i], out);
		else if (kind == KEY_EVENT)
			text_puts(out, record->event->name);
		else if (kind == KEY_SYSTEM)
			text_puts(out, record->event->system);
		else if (kind == KEY_CPU || kind == KEY_PID)
			text_signed(out, kind == KEY_CPU ? record->cpu : record->pid);
		else
			text_puts(out, kind == KEY_COMM ? record->comm : count->label);
		store_uint(size_at, sizeof(uint32_t), false,
		           (size_t)(out->at - size_at) - sizeof(uint32_t));
	}
	return text_view(out);
}

struct view take_key(struct view *keys)
{
	struct view key = { keys->data + sizeof(uint32_t), load32(keys->data, false) };

	*keys = view_after(*keys, sizeof(uint32_t) + key.size);
	return key;
}

static struct signed_number number_in(const struct ftd_record *record,
                                      const struct ftd_field *field)
{
	uint64_t value = record_integer(record, field);
	bool is_negative = field->place.is_signed && (int64_t)value < 0;

	return (struct signed_number){ is_negative ? -value : value, is_negative };
}

/* False if the sum no longer fits. */
static bool add_to_sum(struct signed_number *sum, struct signed_number more)
{
	if (more.is_negative == sum->is_negative)
		return !__builtin_add_overflow(sum->size, more.size, &sum->size);
	sum->is_negative = more.is_negative ? more.size > sum->size : more.size < sum->size;
	sum->size = MAX(more.size, sum->size) - MIN(more.size, sum->size);
	return true;
}

/* False if memory runs out. */
static bool add_value(struct count *count, struct count_group *group, struct signed_number value)
{
	if (!group->values)
		group->values = arena_alloc(&count->groups.arena, sizeof(*group->values));
	return group->values &&
	       spread_add(value.is_negative ? &group->values->negative : &group->values->others,
	                  value.size);
}

struct signed_number count_percentile(const struct count_group *group, unsigned percent)
{
	struct spread *negative = &group->values->negative, *others = &group->values->others;
	uint64_t rank = MAX(nearest_rank(group->count, percent), 1);

	if (rank <= negative->count)
		return (struct signed_number){ spread_at(negative, negative->count + 1 - rank),
			                       true };
	return (struct signed_number){ spread_at(others, rank - negative->count), false };
}

static struct count_group *find_group(struct count *count, struct bound_keys *bound,
                                      const struct ftd_record *record)
{
	if (bound->group)
		return (struct count_group *)count->groups.map.items + bound->group - 1;
	struct count_group *group =
		dictionary_add(&count->groups, make_key(count, bound, record), sizeof(*group));

	if (group && count->key_count == 1 && count->keys->kind == KEY_EVENT)
		bound->group = (size_t)(group - (struct count_group *)count->groups.map.items) + 1;
	return group;
}

bool count_add(struct count *count, const struct ftd_record *record)
{
	if (UNLIKELY(record->kind != FTD_RECORD_EVENT))
		return true;
	struct bound_keys *bound = &count->events[record->event->index];

	if (UNLIKELY(!bound->is_bound) && !bind_keys(count, record->event, bound))
		return false;
	/* A stack trace comes along with its record, but is not a second one. */
	if (!bound->is_selected || !bound->has_all) {
		count->left_out += bound->is_selected;
		return true;
	}
	struct count_group *group = find_group(count, bound, record);

	if (UNLIKELY(count->key.overflowed))
		return error_set(&count->error, FTD_ERR_LIMIT, "a key is past the limit of %u MiB",
		                 MAX_LINE_SIZE >> 20);
	if (!group || (bound->stats && !add_value(count, group, number_in(record, bound->stats))))
		return error_no_memory(&count->error);
	count->counted++;
	count->last_group = group->term.key;
	group->count++;
	if (bound->sum && !add_to_sum(&group->sum, number_in(record, bound->sum)))
		return error_set(
			&count->error, FTD_ERR_LIMIT,
			"the sum of %s is past the limit of 64 bits; if it holds addresses or negative numbers, leave those records out",
			count->sum);
	return true;
}

static int compare_groups(const void *left, const void *right)
{
	const struct count_group *a = left, *b = right;

	if (a->sum.is_negative != b->sum.is_negative)
		return COMPARE(a->sum.is_negative, b->sum.is_negative);
	if (a->sum.size != b->sum.size)
		return a->sum.is_negative ? COMPARE(a->sum.size, b->sum.size)
		                          : COMPARE(b->sum.size, a->sum.size);
	return a->count != b->count ? COMPARE(b->count, a->count)
	                            : compare_texts(a->term.text, b->term.text);
}

bool count_finish(struct count *count, struct ftd_error *error)
{
	struct map *groups = &count->groups.map;

	if (groups->count)
		qsort(groups->items, groups->count, sizeof(struct count_group), compare_groups);
	else if (count->left_out)
		return error_set(
			error, FTD_ERR_INPUT,
			"%s: no selected record has every field that is to be counted; enable an event that has them, and trace again",
			count->capture->contents.path);
	else if (count->selection && count->selection->events)
		contents_warn(capture_contents(count->capture),
		              "no record is selected; were these events enabled?");
	return true;
}
