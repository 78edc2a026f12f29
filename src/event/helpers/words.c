/* Helpers that turn a number into a word. Each is a row with its list. */
#include "event/helpers/helper.h"

/* The words are for 0, 1, 2 and so on. The last is also for every number past it. */
#define WORDS(name, ...)                                                                           \
	{                                                                                          \
		name, "n", HELPER_STRING, .run = print_word, .data = (const char *const[])         \
		{                                                                                  \
			__VA_ARGS__, NULL                                                          \
		}                                                                                  \
	}

static bool print_word(struct helper_call *call)
{
	const char *const *word = call->helper->data;

	for (uint64_t left = call->args[0].bits; left && word[1]; left--)
		word++;
	text_puts(call->out, *word);
	return true;
}

const struct helper word_helpers[] = {
	/* include/linux/string_choices.h */
	WORDS("str_yes_no", "no", "yes"),
	WORDS("str_on_off", "off", "on"),
	WORDS("str_true_false", "false", "true"),
	WORDS("str_enabled_disabled", "disabled", "enabled"),
	WORDS("str_read_write", "write", "read"),

	/* Drivers */
	WORDS("yesno", "no", "yes"),
	WORDS("onoff", "off", "on"),
	WORDS("mc_event_error_type", "Corrected", "Uncorrected", "Deferred", "Fatal", "Info"),
	WORDS("usb_speed_string", "UNKNOWN", "low-speed", "full-speed", "high-speed", "wireless",
	      "super-speed", "super-speed-plus", "UNKNOWN"),
	WORDS("usb_state_string", "not attached", "attached", "powered", "reconnecting",
	      "unauthenticated", "default", "addressed", "configured", "suspended", "UNKNOWN"),
	{ 0 },
};
