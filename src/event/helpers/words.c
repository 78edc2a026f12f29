/* Helpers that turn a number into a word, as those of include/linux/string_choices.h do. */
#include "event/helpers/general.h"

static bool choose(struct helper_call *call, const char *if_true, const char *if_false)
{
	text_puts(call->out, call->args[0].bits ? if_true : if_false);
	return true;
}

bool str_yes_no(struct helper_call *call)
{
	return choose(call, "yes", "no");
}

bool str_on_off(struct helper_call *call)
{
	return choose(call, "on", "off");
}

bool str_true_false(struct helper_call *call)
{
	return choose(call, "true", "false");
}

bool str_enabled_disabled(struct helper_call *call)
{
	return choose(call, "enabled", "disabled");
}

bool str_read_write(struct helper_call *call)
{
	return choose(call, "read", "write");
}

bool mc_event_error_type(struct helper_call *call)
{
	static const char *const names[] = { "Corrected", "Uncorrected", "Deferred", "Fatal",
		                             "Info" };

	text_puts(call->out, names[MIN(call->args[0].bits, ARRAY_SIZE(names) - 1)]);
	return true;
}

static bool name_or_unknown(struct helper_call *call, const char *const *names, size_t count)
{
	text_puts(call->out, call->args[0].bits < count ? names[call->args[0].bits] : "UNKNOWN");
	return true;
}

bool usb_speed_string(struct helper_call *call)
{
	static const char *const names[] = { "UNKNOWN",         "low-speed", "full-speed",
		                             "high-speed",      "wireless",  "super-speed",
		                             "super-speed-plus" };

	return name_or_unknown(call, names, ARRAY_SIZE(names));
}

bool usb_state_string(struct helper_call *call)
{
	static const char *const names[] = { "not attached", "attached",        "powered",
		                             "reconnecting", "unauthenticated", "default",
		                             "addressed",    "configured",      "suspended" };

	return name_or_unknown(call, names, ARRAY_SIZE(names));
}
