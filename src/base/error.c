#include "base/error.h"

#include <errno.h>

#include "base/escape.h"

bool error_fill(struct ftd_error *error, enum ftd_code code, bool adds_errno, const char *format,
                ...)
{
	int cause = adds_errno ? errno : 0;
	char reason[128];

	if (!error)
		return false;
	error->code = cause == ENOMEM ? FTD_ERR_MEMORY : code;
	PRINT_ARGUMENTS(error->message, sizeof(error->message), format);
	if (cause) {
		size_t used = strlen(error->message);

		snprintf(error->message + used, sizeof(error->message) - used, ": %s",
		         strerror_r(cause, reason, sizeof(reason)));
	}
	mask_controls(error->message);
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
