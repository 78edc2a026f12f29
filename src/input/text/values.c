#include "input/text/values.h"

#include "base/lines.h"

#define MINOR_BITS 20
#define STATE_PREEMPTED 0x100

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

HOT_INLINE bool take_signed(struct view *rest, uint64_t *number)
{
	bool is_negative = take_prefix(rest, "-");
	const char *at = rest->data, *end = at + MIN(rest->size, 18);
	uint64_t sum = 0;

	for (; at < end && is_digit(*at); at++)
		sum = 10 * sum + (uint64_t)(*at - '0');
	if (LIKELY(at != rest->data && at != rest->data + 18))
		*rest = view_after(*rest, (size_t)(at - rest->data));
	else if (!take_number(rest, 10, &sum))
		return false;
	*number = is_negative ? -sum : sum;
	return true;
}

/* The kernel hashes pointers, and has words for those that it cannot hash yet. */
static bool take_hex(struct view *rest, uint64_t *number)
{
	*number = 0;
	if (take_prefix(rest, "(null)") || take_prefix(rest, "(nil)"))
		return true;
	take_prefix(rest, "0x");
	return take_number(rest, 16, number);
}

bool take_arguments(struct view *rest, uint64_t arguments[6])
{
	for (size_t i = 0; i < 6; i++) {
		if ((i && !take_prefix(rest, ", ")) || !take_hex(rest, &arguments[i]))
			return false;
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
	static const uint16_t bits[256] = {
		['R'] = 0x200, ['S'] = 1,  ['D'] = 2,  ['T'] = 4,   ['t'] = 8,   ['X'] = 16,
		['x'] = 16,    ['Z'] = 32, ['P'] = 64, ['I'] = 128, ['W'] = 128, ['K'] = 2,
	};

	if (rest->size && is_digit(*rest->data) && take_signed(rest, state)) {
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

/* "name+0x12/0x40 [module] <address>", of which the value keeps the first part or two. */
static bool take_symbol(struct view *rest, bool keeps_offset, struct view *symbol)
{
	static const char unknown[] = "[unknown/kretprobe'd]";
	struct view skipped;
	size_t size = 0;

	*symbol = (struct view){ rest->data, strlen(unknown) };
	if (take_prefix(rest, unknown))
		return true;
	/* Our own text has <?0x...> where it had no symbols. */
	bool is_unknown = take_prefix(rest, "<?");

	while (size < rest->size && (is_word(rest->data[size]) || rest->data[size] == '.'))
		size++;
	*symbol = (struct view){ rest->data, size };
	while (size < rest->size &&
	       (is_word(rest->data[size]) || rest->data[size] == '+' || rest->data[size] == '/'))
		size++;
	*rest = view_after(*rest, size);
	if (!symbol->size || (is_unknown && !take_prefix(rest, ">")))
		return false;
	symbol->size = keeps_offset ? size : symbol->size;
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

static bool take_rare_value(struct view *rest, enum shown_type type, struct text_value *value)
{
	struct view skipped;
	uint64_t arguments[6];

	switch (type) {
	case SHOWN_HEX:
	case SHOWN_PREFIXED_HEX:
	case SHOWN_POINTER:
		*rest = trim(*rest);
		return take_hex(rest, &value->number);
	case SHOWN_RESULT:
		if (!take_hex(rest, &value->number))
			return false;
		/* A 32-bit kernel's error. */
		if (value->number >> 12 == 0xfffff && value->number & 0xfff)
			value->number = extend(value->number, 4, true);
		return true;
	case SHOWN_DEVICE:
	case SHOWN_HEX_DEVICE:
		return take_device(rest, type == SHOWN_HEX_DEVICE, &value->number);
	case SHOWN_TASK_STATE:
		return take_task_state(rest, &value->number);
	case SHOWN_SOFTIRQ:
		return take_signed(rest, &value->number) &&
		       (!take_prefix(rest, " [action=") || take_until(rest, ']', &skipped));
	case SHOWN_SCSI_RESULT:
		return take_scsi_result(rest, &value->number);
	case SHOWN_ARGUMENTS:
		return take_arguments(rest, arguments);
	default:
		*rest = trim(*rest);
		return take_words(rest, shown_kinds[type].words, &value->number);
	}
}

bool take_value(struct view *rest, enum shown_type type, struct text_value *value)
{
	if (type == SHOWN_FUNCTION || type == SHOWN_CALL_SITE)
		return take_symbol(rest, type == SHOWN_CALL_SITE, &value->text);
	while (type <= SHOWN_UNSIGNED && take_prefix(rest, " "))
		;
	value->text.data = rest->data;
	bool ok = type <= SHOWN_UNSIGNED ? take_signed(rest, &value->number)
	                                 : take_rare_value(rest, type, value);

	value->text.size = (size_t)(rest->data - value->text.data);
	return ok;
}

/* Takes off what closes a list, but not a bracket that the value itself opened. */
static struct view without_punctuation(struct view text)
{
	for (; text.size; text.size--) {
		char last = text.data[text.size - 1];
		char opening = (char)(last == ')'   ? '('
		                      : last == ']' ? '['
		                      : last == '}' ? '{'
		                                    : 0);

		if (opening ? memchr(text.data, opening, text.size) != NULL
		            : last != ',' && last != ';' && last != ':' && last != ' ')
			break;
	}
	return text;
}

/*
 * Whether a word is a number, and of which types. Hex digits with no prefix stay a string, as do
 * zeros before a long number, which show that it is hex or octal, but not which.
 */
static bool classify(struct text_value *value, struct view word, bool all_hex)
{
	struct view rest = value->text = without_punctuation(word);
	size_t size = rest.size;

	value->types = 1U << SHOWN_STRING;
	if (take_prefix(&rest, "0x") || all_hex) {
		if (!take_number(&rest, 16, &value->number) || rest.size)
			return false;
		value->types |= 1U << (all_hex ? SHOWN_HEX : SHOWN_POINTER);
		return true;
	}
	if (!take_signed(&rest, &value->number) || rest.size)
		return false;
	if (size > 3 && *word.data == '0')
		return true;
	if (*word.data == '-' || value->number <= INT64_MAX)
		value->types |= 1U << SHOWN_SIGNED;
	if (*word.data != '-')
		value->types |= 1U << SHOWN_UNSIGNED;
	if (!value->number)
		value->types |= 1U << SHOWN_POINTER; /* %#x prints 0 with no prefix */
	return true;
}

/* The name that ends `text`; empty if there is none that a field could have. */
static struct view last_name(struct view text)
{
	size_t start = text.size;

	while (start && is_word(text.data[start - 1]))
		start--;
	struct view name = view_after(text, start), rest = name;

	if (!name.size || name.size > 64 || is_digit(*name.data) || take_prefix(&rest, "common_"))
		name.size = 0;
	return name;
}

static bool is_hex_word(struct view word)
{
	uint64_t number;

	return word.size >= 8 && take_number(&word, 16, &number) && !word.size;
}

void add_pairs(struct text_values *values, struct view text, bool all_hex)
{
	struct text_value *open = NULL; /* a string, which runs on until the next name */
	struct view word, label = { 0 };

	while (values->count < MAX_VALUES && take_until(&text, ' ', &word)) {
		struct text_value *value = &values->items[values->count];
		const char *sign = all_hex ? NULL : memchr(word.data, '=', word.size);
		size_t before = sign ? (size_t)(sign - word.data) : 0;

		if (!word.size)
			continue;
		value->name = last_name((struct view){ word.data, before });
		if (value->name.size) {
			open = classify(value, view_after(word, before + 1), false) ? NULL : value;
			values->count++;
			label.size = 0;
		} else if (open) {
			open->text.size = (size_t)(word.data + word.size - open->text.data);
			open->text = without_punctuation(open->text);
		} else if (label.size && (classify(value, word, all_hex) || all_hex ||
		                          is_digit(*word.data) || is_hex_word(value->text))) {
			value->name = label;
			values->count++;
			label.size = 0;
		} else {
			bool has_colon = word.data[word.size - 1] == ':';

			label = last_name((struct view){ word.data, word.size - has_colon });
			if ((all_hex && !has_colon) || label.data > word.data + 1)
				label.size = 0;
		}
		if (word.data[word.size - 1] == ',')
			open = NULL;
	}
}
