#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/escape.h"

__attribute__((format(printf, 4, 0))) static void fill(struct ftd_error *error, enum ftd_code code,
                                                       int cause, const char *format, va_list args)
{
	char reason[128];

	if (!error)
		return;
	error->code = cause == ENOMEM ? FTD_ERR_MEMORY : code;
	vsnprintf(error->message, sizeof(error->message), format, args);
	if (cause) {
		size_t used = strlen(error->message);

		snprintf(error->message + used, sizeof(error->message) - used, ": %s",
		         strerror_r(cause, reason, sizeof(reason)));
	}
	mask_controls(error->message);
}

bool error_set(struct ftd_error *error, enum ftd_code code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fill(error, code, 0, format, args);
	va_end(args);
	return false;
}

bool error_errno(struct ftd_error *error, enum ftd_code code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fill(error, code, errno, format, args);
	va_end(args);
	return false;
}

bool error_no_memory(struct ftd_error *error)
{
	return error_set(error, FTD_ERR_MEMORY, "out of memory");
}

bool error_copy(struct ftd_error *error, const struct ftd_error *cause)
{
	if (error)
		*error = *cause;
	return false;
}
