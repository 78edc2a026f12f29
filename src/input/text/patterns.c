#include "input/text/patterns.h"

#include <fnmatch.h>

#define MAX_TRIES 64
#define MINOR_BITS 20
#define STATE_PREEMPTED 0x100
#define OLD_STATE_IDLE 0x402 /* D|N */

/* clang-format off */
#define WORDS(...) (const struct value_word[]){ __VA_ARGS__, { NULL, 0 } }
#define HOST(name, number) { "DID_" name, (number) << 16 }
#define STATUS(name, number) { "SAM_STAT_" name, number }
#define DEVICE "REC->@ >> 20, REC->@ & 0xfffff"

/* The words of a row go in place of the # in its arguments. */
const struct shown_kind shown_kinds[SHOWN_TYPES] = {
	[SHOWN_INT] = { 'd', 4, "int @", "%d", "REC->@", NULL },
	[SHOWN_SIGNED] = { 'l', 8, "long @", "%ld", "REC->@", NULL },
	[SHOWN_UNSIGNED] = { 'u', 8, "unsigned long @", "%lu", "REC->@", NULL },
	[SHOWN_HEX] = { 'x', 8, "unsigned long @", "%lx", "REC->@", NULL },
	[SHOWN_PREFIXED_HEX] = { 'X', 8, "unsigned long @", "0x%lx", "REC->@", NULL },
	[SHOWN_POINTER] = { 'p', 8, "void * @", "%p", "REC->@", NULL },
	[SHOWN_RESULT] = { 'R', 8, "long @", "0x%lx", "REC->@", NULL },
	[SHOWN_DEVICE] = { 'D', 4, "dev_t @", "%d,%d", DEVICE, NULL },
	[SHOWN_HEX_DEVICE] = { 'E', 4, "dev_t @", "0x%x:0x%x", DEVICE, NULL },
	[SHOWN_TASK_STATE] = { 'T', 4, "int @", "%s%s",
		"REC->@ & 0xff ? __print_flags(REC->@ & 0xff, \"|\", #) : \"R\", REC->@ & 0x100 ? \"+\" : \"\"",
		WORDS({ "S", 1 }, { "D", 2 }, { "T", 4 }, { "t", 8 }, { "X", 16 }, { "Z", 32 },
		      { "P", 64 }, { "I", 128 }) },
	[SHOWN_SOFTIRQ] = { 'V', 4, "unsigned int @", "%u [action=%s]",
		"REC->@, __print_symbolic(REC->@, #)",
		WORDS({ "HI", 0 }, { "TIMER", 1 }, { "NET_TX", 2 }, { "NET_RX", 3 }, { "BLOCK", 4 },
		      { "IRQ_POLL", 5 }, { "TASKLET", 6 }, { "SCHED", 7 }, { "HRTIMER", 8 },
		      { "RCU", 9 }) },
	[SHOWN_BOOL] = { 'b', 4, "int @", "%s", "__print_symbolic(REC->@, #)",
		WORDS({ "false", 0 }, { "true", 1 }) },
	[SHOWN_HANDLED] = { 'h', 4, "int @", "%s", "__print_symbolic(REC->@, #)",
		WORDS({ "unhandled", 0 }, { "handled", 1 }) },
	[SHOWN_LOCK_FLAGS] = { 'L', 4, "unsigned int @", "%s", "__print_flags(REC->@, \"|\", #)",
		WORDS({ "SPIN", 1 }, { "READ", 2 }, { "WRITE", 4 }, { "RT", 8 }, { "PERCPU", 16 },
		      { "MUTEX", 32 }) },
	[SHOWN_LOCK_TYPE] = { 'K', 4, "int @", "%s", "__print_symbolic(REC->@, #)",
		WORDS({ "F_RDLCK", 0 }, { "F_WRLCK", 1 }, { "F_UNLCK", 2 }) },
	[SHOWN_TIMER_CONTEXT] = { 'C', 4, "int @", "%s", "__print_symbolic(REC->@, #)",
		WORDS({ "irq", 0 }, { "thread", 1 }, { "user-ret", 2 }) },
	[SHOWN_SCSI_RESULT] = { 'S', 4, "int @", "host=%s status=%s",
		"__print_symbolic(REC->@ & 0xff0000, #), REC->@ & 0xff ? __print_symbolic(REC->@ & 0xff, #) : \"SAM_STAT_GOOD\"",
		WORDS(HOST("OK", 0), HOST("NO_CONNECT", 1), HOST("BUS_BUSY", 2), HOST("TIME_OUT", 3),
		      HOST("BAD_TARGET", 4), HOST("ABORT", 5), HOST("PARITY", 6), HOST("ERROR", 7),
		      HOST("RESET", 8), HOST("BAD_INTR", 9), HOST("PASSTHROUGH", 10),
		      HOST("SOFT_ERROR", 11), HOST("IMM_RETRY", 12), HOST("REQUEUE", 13),
		      HOST("TRANSPORT_DISRUPTED", 14), HOST("TRANSPORT_FAILFAST", 15),
		      STATUS("GOOD", 0), STATUS("CHECK_CONDITION", 0x02), STATUS("CONDITION_MET", 0x04),
		      STATUS("BUSY", 0x08), STATUS("INTERMEDIATE_CONDITION_MET", 0x14),
		      STATUS("INTERMEDIATE", 0x10), STATUS("RESERVATION_CONFLICT", 0x18),
		      STATUS("COMMAND_TERMINATED", 0x22), STATUS("TASK_SET_FULL", 0x28),
		      STATUS("ACA_ACTIVE", 0x30), STATUS("TASK_ABORTED", 0x40)) },
	[SHOWN_ADDRESS] = { 0, 8, "unsigned long @", "%ps", "REC->@", NULL },
	[SHOWN_FUNCTION] = { 'f', 8, "unsigned long @", "%ps", "REC->@", NULL },
	[SHOWN_CALL_SITE] = { 'F', 8, "unsigned long @", "%ps", "REC->@", NULL },
	[SHOWN_KERNEL_TEXT] = { 'k', 8, "const char * @", "%s", "REC->@", NULL },
	[SHOWN_ARGUMENTS] = { 'A', 48, "unsigned long @[6]", "%lx, %lx, %lx, %lx, %lx, %lx",
		"REC->@[0], REC->@[1], REC->@[2], REC->@[3], REC->@[4], REC->@[5]", NULL },
	[SHOWN_STACK] = { 0, 4, "unsigned long @[1]", NULL, NULL, NULL },
	[SHOWN_COMM] = { 'c', 16, "char @[16]", "%s", "REC->@", NULL },
	[SHOWN_STRING] = { 's', 4, "__data_loc char[] @", "%s", "__get_str(@)", NULL },
};
/* clang-format on */

/* Early in a boot the kernel cannot hash pointers, and prints a word. Such a one is 0 too. */
static bool take_hex(struct view *rest, uint64_t *number)
{
	*number = 0;
	take_prefix(rest, "0x");
	return take_number(rest, 16, number) || take_prefix(rest, "(null)") ||
	       take_prefix(rest, "(nil)") || take_prefix(rest, "(____ptrval____)") ||
	       take_prefix(rest, "(ptrval)");
}

bool take_arguments(struct view *rest, uint8_t arguments[48])
{
	for (size_t i = 0; i < 6; i++) {
		uint64_t number;

		if ((i && !take_prefix(rest, ", ")) || !take_hex(rest, &number))
			return false;
		store_uint(arguments + 8 * i, 8, false, number);
	}
	return true;
}

static bool take_device(struct view *rest, bool is_hex, uint64_t *number)
{
	uint64_t major, minor;

	if (is_hex ? !take_hex(rest, &major) || !take_prefix(rest, ":") || !take_hex(rest, &minor)
	           : !take_signed(rest, &major) || !take_prefix(rest, ",") ||
	                     !take_signed(rest, &minor))
		return false;
	*number = major << MINOR_BITS | minor;
	return true;
}

/* Words with bars between them, or a number where the kernel had no word. */
static bool take_words(struct view *rest, const struct value_word *words, uint64_t *number)
{
	*number = 0;
	do {
		const struct value_word *word = words;
		uint64_t bits = 0;

		while (word->text && !take_prefix(rest, word->text))
			word++;
		if (!word->text && !take_c_number(rest, &bits))
			return rest->size && *rest->data == ')'; /* no flag is set */
		*number |= word->number | bits;
	} while (take_prefix(rest, "|"));
	return true;
}

/*
 * As the bits of Linux 4.14 and later. Older kernels have x for a dead task, "D|N" for an idle one,
 * and K and W beside another state. trace-cmd has a lone W for idle, and with -R prints the number.
 */
static bool take_task_state(struct view *rest, uint64_t *state)
{
	/* R has no bit. Its entry only shows that the letter is a state. */
	static const uint16_t bits[256] = {
		['R'] = 0x200, ['S'] = 1,  ['D'] = 2,  ['T'] = 4,   ['t'] = 8,   ['X'] = 16,
		['x'] = 16,    ['Z'] = 32, ['P'] = 64, ['I'] = 128, ['W'] = 128, ['K'] = 2,
	};

	if (rest->size && is_digit(*rest->data) && take_signed(rest, state)) {
		*state = *state == OLD_STATE_IDLE ? bits['I'] : *state;
		*state = *state & 0xff ? *state & -*state : *state ? STATE_PREEMPTED : 0;
		return true;
	}
	if (!rest->size || !(*state = bits[(uint8_t)*rest->data]))
		return false;
	*state &= 0xff;
	for (*rest = view_after(*rest, 1); rest->size > 1 && *rest->data == '|';) {
		*state = rest->data[1] == 'N' ? bits['I'] : *state;
		*rest = view_after(*rest, 2);
	}
	*state |= take_prefix(rest, "+") ? STATE_PREEMPTED : 0;
	return true;
}

bool take_symbol(struct view *rest, bool keeps_offset, struct view *symbol)
{
	static const char unknown[] = "[unknown/kretprobe'd]";
	struct view skipped;

	*symbol = (struct view){ rest->data, strlen(unknown) };
	if (take_prefix(rest, unknown))
		return true;
	/* Our own text has <?0x...> where it had no symbols. */
	bool is_unknown = take_prefix(rest, "<?");

	*symbol = take_word(rest, ".");
	if (!symbol->size)
		return false;
	if (*rest->data == '+' || *rest->data == '/')
		symbol->size += take_word(rest, "+/").size * keeps_offset;
	if (is_unknown && !take_prefix(rest, ">"))
		return false;
	if (take_prefix(rest, " ["))
		take_until(rest, ']', &skipped);
	if (rest->size > 2 && rest->data[2] != '-' && take_prefix(rest, " <"))
		take_until(rest, '>', &skipped);
	return true;
}

/* "driver=DRIVER_OK host=DID_OK message=COMMAND_COMPLETE status=SAM_STAT_GOOD" */
static bool take_scsi_result(struct view *rest, uint64_t *result)
{
	const struct value_word *words = shown_kinds[SHOWN_SCSI_RESULT].words;
	struct view skipped;
	uint64_t host, status;

	if (!take_until(rest, ' ', &skipped) || !take_prefix(rest, "host=") ||
	    !take_words(rest, words, &host) || !take_prefix(rest, " message=") ||
	    !take_until(rest, ' ', &skipped) || !take_prefix(rest, "status=") ||
	    !take_words(rest, words, &status))
		return false;
	*result = (host <= UINT8_MAX ? host << 16 : host) | status;
	return true;
}

OUT_OF_LINE static bool take_rare_value(struct view *rest, enum shown_type type, uint64_t *number)
{
	struct view skipped;
	uint8_t arguments[48];

	switch (type) {
	case SHOWN_HEX:
	case SHOWN_PREFIXED_HEX:
	case SHOWN_POINTER:
		return take_hex(rest, number);
	case SHOWN_RESULT:
		if (!take_hex(rest, number))
			return false;
		/* A 32-bit kernel's error. */
		if (*number >> 12 == 0xfffff && *number & 0xfff)
			*number = extend(*number, 4, true);
		return true;
	case SHOWN_DEVICE:
	case SHOWN_HEX_DEVICE:
		return take_device(rest, type == SHOWN_HEX_DEVICE, number);
	case SHOWN_TASK_STATE:
		return take_task_state(rest, number);
	case SHOWN_SOFTIRQ:
		return take_signed(rest, number) &&
		       (!take_prefix(rest, " [action=") || take_until(rest, ']', &skipped));
	case SHOWN_SCSI_RESULT:
		return take_scsi_result(rest, number);
	case SHOWN_ARGUMENTS:
		return take_arguments(rest, arguments);
	default:
		return take_words(rest, shown_kinds[type].words, number);
	}
}

/* Of any type but the strings, whose ends only what follows them can tell. */
static bool take_value(struct view *rest, enum shown_type type, struct text_value *value)
{
	if (type == SHOWN_FUNCTION || type == SHOWN_CALL_SITE)
		return take_symbol(rest, type == SHOWN_CALL_SITE, &value->text);
	while (UNLIKELY(take_prefix(rest, " ")))
		;
	struct view whole = *rest, after = *rest; /* so that the caller's stays in registers */

	if (type > SHOWN_UNSIGNED) {
		if (!take_rare_value(&after, type, &value->number))
			return false;
		*rest = view_after(whole, whole.size - after.size);
	} else if (!take_signed(rest, &value->number)) {
		return false;
	}
	value->text = (struct view){ whole.data, whole.size - rest->size };
	return true;
}

static struct view name_before(struct view literal)
{
	while (literal.size && !is_word(literal.data[literal.size - 1]))
		literal.size--;
	size_t start = literal.size;

	while (start && is_word(literal.data[start - 1]))
		start--;
	return view_after(literal, start);
}

static const struct pattern_step *compile(const char *pattern, struct arena *arena)
{
	size_t count = 1, size = strlen(pattern);

	for (const char *at = pattern; *at; at++)
		count += *at == '%';
	struct pattern_step *steps = arena_alloc(arena, count * sizeof(*steps) + size + READ_SLACK);

	if (!steps)
		return NULL;
	struct view rest = { memcpy(steps + count, pattern, size), size };

	for (struct pattern_step *step = steps;; step++) {
		step->literal = rest;
		if (!take_until(&rest, '%', &step->literal) || !rest.size)
			return steps;
		step->name = name_before(step->literal);
		if (take_prefix(&rest, "{"))
			take_until(&rest, '}', &step->name);
		while (shown_kinds[step->type].letter != *rest.data)
			step->type++;
		rest = view_after(rest, 1);
	}
}

const struct patterns *patterns_compile(struct arena *arena)
{
	struct patterns *all = arena_alloc(arena, known_event_count * sizeof(*all));

	for (size_t i = 0; all && i < known_event_count; i++) {
		all[i].event = &known_events[i];
		for (size_t j = 0; j < MAX_SPELLINGS && known_events[i].spellings[j]; j++) {
			all[i].spellings[j] = compile(known_events[i].spellings[j], arena);
			if (!all[i].spellings[j])
				return NULL;
		}
	}
	return all;
}

HOT_INLINE bool take_literal(struct view *rest, struct view literal)
{
	if (rest->size < literal.size || !same_bytes(rest->data, literal.data, literal.size))
		return false;
	*rest = view_after(*rest, literal.size);
	return true;
}

static bool match(struct sighting *sighting, const struct pattern_step *step, struct view rest);

/* A string is the shortest after which the rest matches. The last takes all that is left. */
OUT_OF_LINE static bool match_string(struct sighting *sighting, const struct pattern_step *next,
                                     struct view rest, struct view *string)
{
	*string = rest;
	if (!next->literal.size)
		return match(sighting, next, view_after(rest, rest.size));
	for (string->size = 0; string->size < rest.size; string->size++) {
		struct view after = view_after(rest, string->size);

		if (*after.data == *next->literal.data && take_literal(&after, next->literal) &&
		    sighting->tries++ < MAX_TRIES && match(sighting, next, after))
			return true;
	}
	return false;
}

/* `rest` follows the step's literal. */
__attribute__((flatten)) static bool match(struct sighting *sighting,
                                           const struct pattern_step *step, struct view rest)
{
	struct text_value *value = &sighting->values[step - sighting->spelling];

	for (; step->name.size; value++) {
		value->name = step->name;
		value->types = TYPES(step->type);
		if (step->type >= SHOWN_COMM || step->type == SHOWN_KERNEL_TEXT)
			return match_string(sighting, step + 1, rest, &value->text);
		if (!take_value(&rest, step->type, value))
			return false;
		while (UNLIKELY(rest.size > 1 && memcmp(rest.data, "  ", 2) == 0))
			rest = view_after(rest, 1);
		if (!take_literal(&rest, (++step)->literal))
			return false;
	}
	sighting->rest = rest;
	sighting->count = sighting->typed_count = (size_t)(value - sighting->values);
	return !rest.size || *rest.data == ' ' || *rest.data == ',' || *rest.data == '\n';
}

bool patterns_match(const struct patterns *patterns, struct view body, struct sighting *sighting)
{
	for (size_t i = 0; patterns && i < MAX_SPELLINGS && patterns->spellings[i]; i++) {
		struct view rest = body;

		sighting->spelling = patterns->spellings[i];
		sighting->tries = 0;
		if (take_literal(&rest, sighting->spelling->literal) &&
		    match(sighting, sighting->spelling, rest))
			return true;
	}
	sighting->spelling = NULL;
	sighting->rest = body;
	sighting->count = sighting->typed_count = 0;
	return false;
}

const struct patterns *patterns_find(const struct patterns *all, const char *name, struct view body)
{
	struct sighting sighting;

	for (const struct patterns *row = all; row < all + known_event_count; row++) {
		if (fnmatch(row->event->names, name, FNM_EXTMATCH) == 0 &&
		    (*row->event->names != '*' || patterns_match(row, body, &sighting)))
			return row;
	}
	return NULL;
}

bool patterns_begin(const struct patterns *patterns, struct view body)
{
	const struct pattern_step *first = patterns->spellings[0];

	return first && first->type == SHOWN_COMM && take_literal(&body, first->literal);
}
