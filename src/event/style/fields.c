/* How each field prints by itself, going by its type and by how the event's line uses it. */
#include "event/style/style.h"

/* Those that show their first argument as bytes, even if it is declared as text. */
#define BINARY_HELPERS                                                                             \
	"__print_hex __print_hex_str __print_hex_dump __print_array"                               \
	" ftd_dynamic_array ftd_syscall_buffer ftd_bitmask"

static const struct ftd_field *subject_of(const struct step *step)
{
	return step->value && !step->value->shown.has_more ? step->value->shown.first : NULL;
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
	const struct ftd_field *field = node->shown.first;

	return field && field->kind == FTD_FIELD_INTEGER ? PIECE_NAMED_PART : PIECE_WHOLE;
}

static enum piece_rank rank_step(const struct step *step)
{
	if (!step->value->field)
		return rank_names(step->value);
	return step->spec.conversion == CONVERT_POINTER && !step->spec.is_address ? PIECE_NAMED
	                                                                          : PIECE_WHOLE;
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
		if (!strchr(field->kind == FTD_FIELD_INTEGER ? ",:.-/|" : ",:.-/| 0x",
		            step->literal.data[i]))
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

	while (label.size && strchr(" =:(", label.data[label.size - 1]))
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

static struct piece *make_piece(struct builder *builder, const struct step *first, size_t count)
{
	struct piece *piece = build_keep(builder, sizeof(*piece));
	struct program *program = program_new(builder, count);
	struct step *steps = memcpy(program->steps, first, count * sizeof(*steps));

	program->count = count;
	piece->program = program;
	piece->rank = is_labelled(first) ? PIECE_LABELLED : PIECE_PART;
	steps[0].literal = view_after(first->literal, label_of(first).size);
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

/* With `skip_calls`, what a helper prints is no piece. */
static void cut_pieces(struct builder *builder, const struct program *line, bool skip_calls,
                       struct field_style *styles)
{
	for (const struct step *first = line->steps, *end; first->value; first = end) {
		const struct ftd_field *field = subject_of(first);

		end = first + 1;
		if (!field || (skip_calls && first->value->op == OP_CALL))
			continue;
		while (continues(end))
			end++;
		insert(&styles[field - event_layout(field->event)->fields].pieces,
		       make_piece(builder, first, (size_t)(end - first)));
	}
}

/* The conversion that prints the field just as it is; NULL if there is none. */
static const struct spec *find_use(const struct program *program, const struct ftd_field *field,
                                   bool *is_binary)
{
	for (size_t i = 0; program && i < program->count; i++) {
		const struct node *value = program->steps[i].value;

		if (value->field == field && value->op != OP_FIELD_LENGTH &&
		    (value->op != OP_FIELD_ADDRESS || field->kind != FTD_FIELD_INTEGER))
			return &program->steps[i].spec;
		*is_binary |= value->op == OP_CALL && value->call.helper &&
		              value->list.items[0]->field == field &&
		              is_listed(value->name, BINARY_HELPERS);
	}
	return NULL;
}

/* The tracers' own records have no print fmt of ours to learn from. */
static enum role own_role(const struct ftd_field *field)
{
	bool is_ftrace = equal(field->event->system, "ftrace");

	if (is_ftrace && equal(field->name, "caller"))
		return field->event->class == EVENT_STACK ? ROLE_SYMBOLS : ROLE_ADDRESS;
	bool is_code = starts_with(field->name, "__probe_") ||
	               (is_ftrace && is_listed(view_of(field->name), "ip parent_ip func retaddr"));

	return is_code && field->kind == FTD_FIELD_INTEGER ? ROLE_SYMBOL : ROLE_NUMBER;
}

/* Sets `format` for the roles that have a program. */
static enum role choose_role(struct builder *builder, const struct program *line,
                             const struct ftd_field *field, const char **format)
{
	enum role role = own_role(field);
	bool is_binary = false, is_integer = field->kind == FTD_FIELD_INTEGER;
	const struct spec *use = find_use(line, field, &is_binary);
	bool is_text = use && use->conversion == CONVERT_STRING;
	const char *suffix = field->name[0] == '_' ? "S" : "s";

	*format = own_field_format(field);
	if (*format)
		return ROLE_NAMED;
	if (role != ROLE_SYMBOL && is_integer && use && spec_is_symbol(use)) {
		role = ROLE_SYMBOL;
		suffix = use->suffix;
	}
	if (role && !builder->facts->symbols.usable)
		return ROLE_ADDRESS;
	if (role == ROLE_SYMBOL)
		*format = BUILD_PRINTF(builder, "%%1p%s${REC->%s}", suffix, field->name);
	if (role)
		return role;
	if (!is_integer && (use ? is_text : field->kind == FTD_FIELD_STRING && !is_binary))
		return ROLE_STRING;
	if (is_integer && field->is_pointer &&
	    (use ? is_text : equal(field->event->system, "ftrace"))) {
		*format = BUILD_PRINTF(builder, "%%s${REC->%s}", field->name);
		return ROLE_NAMED;
	}
	if (field->is_pointer || (is_integer && use && use->is_address))
		return ROLE_ADDRESS;
	if (is_integer && equal(field->declared_type, "dev_t") &&
	    field->event->class != EVENT_SYSCALL_ENTER)
		return ROLE_DEVICE;
	return ROLE_NUMBER;
}

static void style_field(struct builder *builder, const struct program *line,
                        struct field_style *style, bool is_first)
{
	const char *format;

	style->role = choose_role(builder, line, style->field, &format);
	style->program = program_compile_own(builder, format);
	if (format && !style->program)
		style->role = ROLE_NUMBER;
	drop_parts(&style->pieces);
	/* A tracer's print fmt does not say how the kernel names an address. */
	if (style->role >= ROLE_NAMED && own_role(style->field))
		style->pieces = NULL;
	style->json_label = build_join(builder, is_first ? "\"" : ",\"", style->field->name, "\":");
	style->text_label = build_join(builder, " ", style->field->name, "=");
}

const struct field_style *style_fields(struct builder *builder, const struct program *line,
                                       bool is_own_line)
{
	const struct layout *layout = event_layout(builder->event);
	struct field_style *styles = build_keep(builder, layout->count * sizeof(*styles));

	if (line)
		cut_pieces(builder, line, is_own_line, styles);
	for (size_t i = 0; i < layout->count; i++) {
		styles[i].field = &layout->fields[i];
		if (i < layout->common_count)
			styles[i].pieces = NULL;
		else
			style_field(builder, line, &styles[i], i == layout->common_count);
	}
	return styles;
}
