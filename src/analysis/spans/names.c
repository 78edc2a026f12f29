#include "analysis/spans/names.h"

#include "base/lines.h"
#include "kernel/syscalls.h"

struct kept_name {
	uint64_t key;
	const char *text;
};

static const char *text_of(struct model *model, const struct kept_name *kept)
{
	model->out_of_memory |= !kept || !kept->text;
	return model->out_of_memory ? "" : kept->text;
}

const char *model_keep_name(struct model *model, struct view name)
{
	const struct term *term = dictionary_add(&model->names, name, sizeof(*term));

	model->out_of_memory |= !term;
	return model->out_of_memory ? "" : term->text.data;
}

static const char *copy_function_name(struct model *model, uint64_t address)
{
	struct symbols *symbols = &model->capture->facts->symbols;
	struct symbol_match match;

	if (symbols_find(symbols, address, &match))
		return arena_copy(&model->arena, match.name);
	return arena_printf(&model->arena,
	                    symbols_may_lack(symbols, address) ? "<?0x%jx>" : "0x%jx",
	                    (uintmax_t)address);
}

const char *model_function_name(struct model *model, uint64_t address)
{
	struct kept_name *kept = map_add(&model->functions, address, sizeof(*kept));

	if (kept && !kept->text)
		kept->text = copy_function_name(model, address);
	return text_of(model, kept);
}

const char *hit_syscall_name(const struct hit *hit)
{
	if (!hit->rule->fields[SYSCALL_RAW_NUMBER])
		return hit->rule->stem.data; /* it ends where the event's name does */
	struct model *model = hit->model;
	int64_t number = (int64_t)hit_integer(hit, SYSCALL_RAW_NUMBER);
	const struct facts *facts = model->capture->facts;
	struct kept_name *kept = map_add(&model->syscalls, (uint64_t)number, sizeof(*kept));

	if (kept && !kept->text)
		kept->text = syscall_name(facts->architecture, facts->machine.long_size, number);
	if (kept && !kept->text)
		kept->text = arena_printf(&model->arena, "syscall %jd", (intmax_t)number);
	return text_of(model, kept);
}

static void print_key_field(struct model *model, const struct ftd_record *record,
                            const struct ftd_field *field)
{
	if (field)
		render_field_as_printed(model->renderer, record, field, &model->printed);
	else
		text_decimal(&model->printed, record->cpu);
}

struct view model_print_fields(struct model *model, const struct ftd_record *record,
                               const struct ftd_field *const *fields, size_t count)
{
	text_clear(&model->printed);
	for (size_t i = 0; i < count; i++) {
		text_puts(&model->printed, i ? " " : "");
		print_key_field(model, record, fields[i]);
	}
	return (struct view){ model->printed.start, text_size(&model->printed) };
}

const char *model_printed_name(struct model *model, const struct ftd_record *record,
                               const struct ftd_field *field)
{
	if (field->kind == FTD_FIELD_STRING)
		return model_keep_name(model, value_string(record_bytes(record, field)));
	struct kept_name *kept =
		map_add(&model->printed_values,
	                scatter(record_integer(record, field)) + record->event->id, sizeof(*kept));

	if (kept && !kept->text)
		kept->text = model_keep_name(model, model_print_fields(model, record, &field, 1));
	return text_of(model, kept);
}

/* Empty if the record's line lacks `label`. */
static struct view print_word_after(const struct hit *hit, const char *label)
{
	struct text *out = &hit->model->printed;

	text_clear(out);
	render_body(hit->model->renderer, hit->record, event_style(hit->record->event), out);
	text_putc(out, '\0');
	const char *word = memmem(out->start, text_size(out), label, strlen(label));

	if (!word || out->overflowed)
		return view_of("");
	word += strlen(label);
	return (struct view){ word, strcspn(word, " )\n") };
}

static struct view print_name(const struct hit *hit)
{
	const struct span_rule *source = hit->rule->source;
	const struct ftd_field *const *field = hit->rule->name_fields.fields;
	struct text *out = &hit->model->printed;
	struct view word =
		source->name_follows ? print_word_after(hit, source->name_follows) : view_of("");

	if (word.size)
		return word;
	text_clear(out);
	for (const char *at = source->name; *at; at++) {
		if (*at != '{') {
			text_putc(out, *at);
			continue;
		}
		print_key_field(hit->model, hit->record, *field++);
		at = strchr(at, '}');
	}
	return trim((struct view){ out->start, text_size(out) });
}

const char *hit_name(const struct hit *hit)
{
	const struct span_key *fields = &hit->rule->name_fields;
	struct model *model = hit->model;
	uint64_t key = (uint64_t)hit->record->event->index << 32 |
	               (fields->fields[0] ? 0 : hit->record->cpu);
	struct kept_name *kept = map_add(
		&model->printed_values,
		hash_fields(~key, hit->record, fields->fields, fields->count), sizeof(*kept));

	if (kept && !kept->text)
		kept->text = model_keep_name(model, hit->rule->source->name ? print_name(hit)
		                                                            : hit->rule->stem);
	return text_of(model, kept);
}

void put_short_name(struct text *out, const char *name)
{
	size_t size = strnlen(name, SHORT_NAME + 1);
	bool is_cut = size > SHORT_NAME;

	for (size -= is_cut ? 3 : 0; is_cut && size && (name[size] & 0xc0) == 0x80;)
		size--;
	for (size_t i = 0; i < size; i++)
		text_putc(out, (char)(is_space(name[i]) ? ' ' : name[i]));
	text_puts(out, is_cut ? ".." : "");
}

struct handler_title handler_title(const struct ftd_span *span)
{
	struct handler_title title;
	char *at = title.text;

	if (span->kind == FTD_SPAN_IRQ)
		at = stpcpy(put_decimal(stpcpy(at, "irq "), (uint32_t)span->id), " ");
	else if (span->kind == FTD_SPAN_SOFTIRQ)
		at = stpcpy(at, "softirq ");
	size_t room = sizeof(title.text) - 1 - (size_t)(at - title.text);

	*(char *)mempcpy(at, span->name, strnlen(span->name, room)) = '\0';
	return title;
}
