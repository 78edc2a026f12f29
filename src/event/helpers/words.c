/* Helpers that turn a number into a word, and arrays that do. Each is a row with its list. */
#include "event/helpers/helper.h"
#include "kernel/facts.h"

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
	WORDS("snd_pcm_direction_name", "Playback", "Capture"),
	WORDS("mc_event_error_type", "Corrected", "Uncorrected", "Deferred", "Fatal", "Info"),
	WORDS("usb_speed_string", "UNKNOWN", "low-speed", "full-speed", "high-speed", "wireless",
	      "super-speed", "super-speed-plus", "UNKNOWN"),
	WORDS("usb_state_string", "not attached", "attached", "powered", "reconnecting",
	      "unauthenticated", "default", "addressed", "configured", "suspended", "UNKNOWN"),
	{ 0 },
};

static const char *const binder_commands[] = { "BC_TRANSACTION",
	                                       "BC_REPLY",
	                                       "BC_ACQUIRE_RESULT",
	                                       "BC_FREE_BUFFER",
	                                       "BC_INCREFS",
	                                       "BC_ACQUIRE",
	                                       "BC_RELEASE",
	                                       "BC_DECREFS",
	                                       "BC_INCREFS_DONE",
	                                       "BC_ACQUIRE_DONE",
	                                       "BC_ATTEMPT_ACQUIRE",
	                                       "BC_REGISTER_LOOPER",
	                                       "BC_ENTER_LOOPER",
	                                       "BC_EXIT_LOOPER",
	                                       "BC_REQUEST_DEATH_NOTIFICATION",
	                                       "BC_CLEAR_DEATH_NOTIFICATION",
	                                       "BC_DEAD_BINDER_DONE",
	                                       "BC_TRANSACTION_SG",
	                                       "BC_REPLY_SG",
	                                       "BC_REQUEST_FREEZE_NOTIFICATION",
	                                       "BC_CLEAR_FREEZE_NOTIFICATION",
	                                       "BC_FREEZE_NOTIFICATION_DONE" };
static const char *const binder_returns[] = { "BR_ERROR",
	                                      "BR_OK",
	                                      "BR_TRANSACTION",
	                                      "BR_REPLY",
	                                      "BR_ACQUIRE_RESULT",
	                                      "BR_DEAD_REPLY",
	                                      "BR_TRANSACTION_COMPLETE",
	                                      "BR_INCREFS",
	                                      "BR_ACQUIRE",
	                                      "BR_RELEASE",
	                                      "BR_DECREFS",
	                                      "BR_ATTEMPT_ACQUIRE",
	                                      "BR_NOOP",
	                                      "BR_SPAWN_LOOPER",
	                                      "BR_FINISHED",
	                                      "BR_DEAD_BINDER",
	                                      "BR_CLEAR_DEATH_NOTIFICATION_DONE",
	                                      "BR_FAILED_REPLY",
	                                      "BR_FROZEN_REPLY",
	                                      "BR_ONEWAY_SPAM_SUSPECT",
	                                      "BR_TRANSACTION_PENDING_FROZEN",
	                                      "BR_FROZEN_BINDER",
	                                      "BR_CLEAR_FREEZE_NOTIFICATION_DONE" };

struct string_array helper_find_array(const struct facts *facts, struct view name)
{
	/* A program may send any command. The last three are 6.12's, and Android backports them. */
	bool can_freeze =
		kernel_since(&facts->machine, LINUX(6, 12, 0)) || strstr(facts->release, "android");

	if (view_is(name, "binder_command_strings"))
		return (struct string_array){ binder_commands,
			                      ARRAY_SIZE(binder_commands) - (can_freeze ? 0 : 3) };
	/* A kernel returns only the codes that it has names for. */
	if (view_is(name, "binder_return_strings"))
		return (struct string_array){ binder_returns, ARRAY_SIZE(binder_returns) };
	return (struct string_array){ 0 };
}
