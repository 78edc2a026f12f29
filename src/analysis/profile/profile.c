#include "analysis/profile/profile.h"

static enum scheduling scheduling_of(const char *name)
{
	static const char *const sleepers[] = {
		"schedule",
		"__schedule",
		"schedule_idle",
		"schedule_rtlock",
		"schedule_timeout",
		"io_schedule",
		"io_schedule_timeout",
		"schedule_hrtimeout_range",
	};

	for (size_t i = 0; i < ARRAY_SIZE(sleepers); i++) {
		if (equal(name, sleepers[i]))
			return SCHEDULING_SLEEPS;
	}
	/* The compiler may add a suffix, such as ".isra.0". */
	return starts_with(name, "finish_task_switch") ? SCHEDULING_RESUMES : SCHEDULING_NONE;
}

uint32_t profile_name(struct profile *profile, struct view name)
{
	struct profile_function *function =
		dictionary_add(&profile->functions, name, sizeof(*function));

	profile->out_of_memory |= !function;
	return function ? (uint32_t)(function - profile_function(profile, 0)) : 0;
}

uint32_t profile_learn_address(struct profile *profile, uint64_t address)
{
	const char *text = spans_function_name(profile->spans, address);
	uint32_t name = profile_name(profile, view_of(text));

	struct named_address *known = map_add(&profile->addresses, address, sizeof(*known));
	profile->out_of_memory |= !known;
	if (known)
		known->name = name;
	profile_function(profile, name)->scheduling = scheduling_of(text);
	return name;
}
