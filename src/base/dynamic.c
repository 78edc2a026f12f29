#include "base/dynamic.h"

#include <dlfcn.h>
#include <errno.h>

bool dynamic_load(const struct dynamic_library *library, void *pointers, struct ftd_error *error)
{
	errno = 0;
	void *handle = dlopen(library->soname, RTLD_LAZY | RTLD_LOCAL), *found = handle;

	for (size_t i = 0; found && i < ARRAY_SIZE(library->functions) && library->functions[i];
	     i++) {
		found = dlsym(handle, library->functions[i]);
		memcpy((char *)pointers + i * sizeof(found), &found, sizeof(found));
	}
	if (found)
		return true;
	const char *cause = dlerror();

	/* The loader says only this when it runs out of address space. */
	if (errno == ENOMEM || !cause || strstr(cause, "failed to map"))
		return error_no_memory(error);
	return error_set(error, FTD_ERR_INPUT, "%s needs %s; install %s (%s)", library->purpose,
	                 library->soname, library->package, cause);
}
