#include "base/dynamic.h"

#include <dlfcn.h>
#include <errno.h>

bool dynamic_load(const struct dynamic_library *library, void *pointers, struct ftd_error *error)
{
	errno = 0;
	void *handle = dlopen(library->soname, RTLD_LAZY | RTLD_LOCAL), *found = handle;

	for (size_t i = 0; found && i < library->count; i++) {
		found = dlsym(handle, library->symbols[i].name);
		memcpy((char *)pointers + library->symbols[i].offset, &found, sizeof(found));
	}
	/* The loader says only this when it runs out of address space. */
	const char *cause = found ? "" : dlerror();

	if (!found && (errno == ENOMEM || !cause || strstr(cause, "failed to map")))
		return error_no_memory(error);
	if (found)
		return true;
	return error_set(error, FTD_ERR_INPUT, "%s needs %s; install %s (%s)", library->purpose,
	                 library->soname, library->package, cause);
}
