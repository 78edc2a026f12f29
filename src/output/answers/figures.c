#include "output/answers/printout.h"

#include <stdio.h>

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

struct figure figure_count(uint64_t count)
{
	struct figure figure = count < 1000 ? (struct figure){ 0 } : figure_count(count / 1000);
	char *at = stpcpy(strchr(figure.text, '\0'), count < 1000 ? "" : ",");

	*put_decimal_padded(at, count % 1000, count < 1000 ? 1 : 3) = '\0';
	return figure;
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
		return figure_printf("%s count%s", figure_count(duration).text,
		                     duration == 1 ? "" : "s");
	if (duration < 1000)
		return figure_printf("%u ns", (unsigned)duration);
	for (size_t unit = 0; unit < ARRAY_SIZE(units); unit++) {
		for (int decimals = 2; decimals >= 0; decimals--, step *= 10) {
			uint64_t digits = divide_rounding(duration, step);
			unsigned one = decimals == 2 ? 100 : 10;

			if (digits >= 1000)
				continue;
			if (!decimals)
				return figure_printf("%u%s", (unsigned)digits, units[unit]);
			return figure_printf("%u.%0*u%s", (unsigned)digits / one, decimals,
			                     (unsigned)digits % one, units[unit]);
		}
	}
	return figure_printf("%s s", figure_count(divide_rounding(duration, NS_PER_SECOND)).text);
}

struct figure figure_share(uint64_t part, uint64_t whole)
{
	unsigned tenths =
		whole ? (unsigned)(1000 * (double)MIN(part, whole) / (double)whole + 0.5) : 0;

	return figure_printf("%u.%u%%", tenths / 10, tenths % 10);
}
