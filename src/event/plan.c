/* Chooses the quickest way to run each step of a program. */
#include "event/program.h"

static uint64_t mask_of(uint32_t size)
{
	return extend(UINT64_MAX, size, false);
}

static uint32_t size_at(const struct integer_place *place)
{
	return 8 - place->right / 8U;
}

/* The fewest digits that it prints; 0 if it may print more than digits. */
static uint32_t least_digits(const struct spec *spec)
{
	if (spec->plus || spec->space || spec->alternate ||
	    (spec->width > 1 && (spec->left || !spec->zero)))
		return 0;
	return (uint32_t)MAX(MAX(spec->width, spec->precision), 1);
}

static void plan_number(struct step *step)
{
	const struct integer_place *place = &step->value->place;
	const struct spec *spec = &step->spec;
	bool is_decimal = spec->conversion == CONVERT_DECIMAL;
	uint32_t digits = least_digits(spec);

	if (place->big_endian || !digits || digits > (is_decimal ? 8 : 16))
		return;
	bool has_sign = size_at(place) < spec->size ? place->is_signed : spec->is_signed;

	step->shape = is_decimal ? STEP_DECIMAL : STEP_HEX;
	step->offset = place->offset;
	step->mask = mask_of(MIN(size_at(place), spec->size));
	step->most = step->mask >> has_sign;
	step->count = digits;
}

static void plan_string(struct step *step)
{
	const struct ftd_field *field = step->value->field;

	if (!field_is_dynamic(field))
		step->shape = STEP_STRING;
	else if (field->storage == STORED_DATA_LOC && !field->place.big_endian &&
	         !step->value->index)
		step->shape = STEP_LOCATED_STRING;
	step->offset = field->offset;
}

static void plan_step(struct step *step)
{
	enum conversion conversion = step->spec.conversion;

	step->shape = STEP_GENERAL;
	if (step->width || step->precision)
		return;
	if (step->value->op == OP_FIELD && conversion <= CONVERT_HEX)
		plan_number(step);
	else if (step->value->op == OP_FIELD_ADDRESS && conversion == CONVERT_STRING &&
	         !step->spec.decorated)
		plan_string(step);
}

/* The integer field that alone decides the step's text; NULL if there is none. */
static const struct ftd_field *key_of(const struct step *step)
{
	struct field_set inputs = step->value->inputs;

	return inputs.has_more || step->width || step->precision ? NULL : inputs.first;
}

/* A wide field may be an address or a time, whose values never repeat. */
static bool is_worth_remembering(const struct step *step, const struct ftd_field *key)
{
	if (step->spec.conversion == CONVERT_POINTER)
		return !step->spec.is_address;
	if (step->spec.conversion == CONVERT_STRING && step->value->field)
		return true;
	return step->value->is_slow || (step->value->op != OP_FIELD && key->size <= 4);
}

/* Caches the steps from `first` on that depend on one field. Returns their count, at least 1. */
static uint32_t plan_cached_steps(struct step *first)
{
	const struct ftd_field *key = key_of(first);
	bool is_worth_it = false;
	uint32_t count = 0;

	for (const struct step *step = first; key && step->value && key_of(step) == key; step++) {
		is_worth_it |= is_worth_remembering(step, key);
		count++;
	}
	if (is_worth_it) {
		first->shape = STEP_REMEMBERED;
		first->offset = key->offset;
		first->mask = mask_of(key->size);
		first->count = count;
	}
	return MAX(count, 1);
}

void program_plan(struct step *steps)
{
	for (struct step *step = steps; step->value; step++)
		plan_step(step);
	while (steps->value)
		steps += plan_cached_steps(steps);
}
