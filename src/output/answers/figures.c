#include "output/answers/figures.h"

#include <stdarg.h>
#include <stdio.h>

#include "analysis/latency.h"
#include "base/c_locale.h"

struct figure figure_printf(const char *format, ...)
{
	USE_C_LOCALE;
	struct figure figure;
	va_list args;

	va_start(args, format);
	vsnprintf(figure.text, sizeof(figure.text), format, args);
	va_end(args);
	return figure;
}

static struct figure group_digits(uint64_t number, const char *after)
{
	struct figure figure;
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%ju", (uintmax_t)number);
	char *at = figure.text;

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*at++ = ',';
		*at++ = digits[i];
	}
	stpcpy(at, after);
	return figure;
}

struct figure figure_count(uint64_t count)
{
	return group_digits(count, "");
}

static uint64_t divide_rounding(uint64_t value, uint64_t divisor)
{
	return value / divisor + (value % divisor >= (divisor + 1) / 2);
}

struct figure figure_duration(const struct ftd_capture *capture, uint64_t duration)
{
	static const char *const units[] = { " us", " ms", " s" };
	uint64_t step = 10; /* what the last of the three digits stands for */

	if (!capture->facts->durations_are_ns)
		return group_digits(duration, duration == 1 ? " count" : " counts");
	if (duration < 1000)
		return group_digits(duration, " ns");
	for (size_t unit = 0; unit < ARRAY_SIZE(units); unit++) {
		for (int decimals = 2; decimals >= 0; decimals--, step *= 10) {
			uint64_t digits = divide_rounding(duration, step);
			unsigned one = decimals == 2 ? 100 : 10;

			if (digits >= 1000)
				continue;
			if (!decimals)
				return group_digits(digits, units[unit]);
			return figure_printf("%u.%0*u%s", (unsigned)digits / one, decimals,
			                     (unsigned)digits % one, units[unit]);
		}
	}
	return group_digits(divide_rounding(duration, NS_PER_SECOND), " s");
}

struct figure figure_share(uint64_t part, uint64_t whole)
{
	unsigned tenths =
		whole ? (unsigned)(1000 * (double)MIN(part, whole) / (double)whole + 0.5) : 0;

	return figure_printf("%u.%u%%", tenths / 10, tenths % 10);
}

struct figure figure_error(const struct ftd_capture *capture, int number)
{
	char room[FAILURE_NAME_SIZE];

	return figure_printf("%s", failure_name(capture, number, room));
}
