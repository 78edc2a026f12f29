#include "event/style/pieces.h"

#include "base/lines.h"

static const struct ftd_field *subject_of(const struct step *step)
{
	return step->value && !step->value->mixes_fields ? step->value->subject : NULL;
}

/* The rank of what a node looks up in a table of names. */
static enum piece_rank rank_names(const struct node *node)
{
	if (node->op == OP_CHOOSE) {
		enum piece_rank yes = rank_names(node->b ? node->b : node->a),
				no = rank_names(node->c);

		return MAX(yes, no);
	}
	if (node->op == OP_FLAGS || node->op == OP_SYMBOLIC || node->op == OP_PICK)
		return node->a && node->a->field ? PIECE_NAMED : PIECE_NAMED_PART;
	if (node->op != OP_CALL || node->type.kind != TYPE_POINTER)
		return PIECE_PART;
	return node->subject && node->subject->kind == FTD_FIELD_INTEGER ? PIECE_NAMED_PART
	                                                                 : PIECE_WHOLE;
}

static enum piece_rank rank_step(const struct step *step)
{
	if (!step->value->field)
		return rank_names(step->value);
	return step->spec.conversion == CONVERT_POINTER && !step->spec.is_address ? PIECE_NAMED
	                                                                          : PIECE_WHOLE;
}

static bool is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

/* Whether `step` goes on with the piece that the step before it is in. */
static bool continues(const struct step *step)
{
	const struct ftd_field *field = subject_of(step);

	if (!field || field != subject_of(step - 1))
		return false;
	if (step->literal.size && (step->value->field || step[-1].value->field))
		return false;
	for (size_t i = 0; i < step->literal.size; i++) {
		if (!is_one_of(step->literal.data[i],
		               field->kind == FTD_FIELD_INTEGER ? ",:.-/|" : ",:.-/| 0x"))
			return false;
	}
	return true;
}

/* Takes `word` from the end of `text`, if it is a word of its own there. */
static bool take_last_word(struct view *text, const char *word)
{
	size_t size = strlen(word);

	if (text->size < size || !view_is(view_after(*text, text->size - size), word) ||
	    (text->size > size && is_word(text->data[text->size - size - 1])))
		return false;
	text->size -= size;
	return true;
}

/* What comes before a step, less the "0x" or "0" that belongs to its number. */
static struct view label_of(const struct step *step)
{
	struct view label = step->literal;

	if (step->spec.conversion != CONVERT_DECIMAL && !take_last_word(&label, "0x") &&
	    step->spec.conversion == CONVERT_OCTAL)
		take_last_word(&label, "0");
	return label;
}

static bool is_labelled(const struct step *step)
{
	struct view label = label_of(step);

	while (label.size && is_one_of(label.data[label.size - 1], " =:("))
		label.size--;
	return take_last_word(&label, subject_of(step)->declared_name);
}

/* Spaces that line up columns are no part of a value. */
static void drop_padding(struct step *step)
{
	if (!step->spec.zero && !step->width && step->spec.conversion != CONVERT_POINTER)
		step->spec.width = -1;
	step->spec.space = false;
	step->spec.null_width = MIN(step->spec.null_width, 1);
}

static struct piece *make_piece(const struct step *first, size_t count, struct arena *arena)
{
	struct piece *piece = arena_alloc(arena, sizeof(*piece));
	struct step *steps = arena_alloc(arena, (count + 1) * sizeof(*steps));

	if (!piece || !steps)
		return NULL;
	piece->program.steps = memcpy(steps, first, count * sizeof(*steps));
	piece->rank = is_labelled(first) ? PIECE_LABELLED : PIECE_PART;
	steps[0].literal = view_after(first->literal, label_of(first).size);
	steps[count].literal.data = first->literal.data;
	for (size_t i = 0; i < count; i++) {
		enum piece_rank rank = rank_step(&steps[i]);

		piece->rank = MAX(piece->rank, rank);
		drop_padding(&steps[i]);
	}
	program_plan(steps);
	if (count == 1 && first->spec.conversion < CONVERT_STRING)
		piece->number = &steps->spec;
	return piece;
}

/* Of equal ranks, the earlier in the line stays first. */
static void insert(struct piece **list, struct piece *piece)
{
	while (*list && (*list)->rank >= piece->rank && (*list)->rank != PIECE_PART)
		list = &(*list)->next;
	piece->next = *list;
	*list = piece;
}

/* A field that is only shown bit by bit, or an array element by element, has no one piece. */
static void drop_parts(struct piece **list)
{
	if (!*list || !(*list)->next)
		return;
	while (*list && (*list)->rank != PIECE_PART)
		list = &(*list)->next;
	*list = NULL;
}

bool cut_pieces(const struct program *line, const struct layout *layout, bool skip_calls,
                struct arena *arena, struct piece **by_field)
{
	for (const struct step *first = line->steps, *end; first->value; first = end) {
		const struct ftd_field *field = subject_of(first);

		end = first + 1;
		if (!field || (skip_calls && first->value->op == OP_CALL))
			continue;
		while (continues(end))
			end++;
		struct piece *piece = make_piece(first, (size_t)(end - first), arena);

		if (!piece)
			return false;
		insert(&by_field[field - layout->fields], piece);
	}
	for (size_t i = 0; i < layout->count; i++)
		drop_parts(&by_field[i]);
	return true;
}
