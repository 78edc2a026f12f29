#include "base/dynamic.h"

#include <dlfcn.h>

bool dynamic_load(const struct dynamic_library *library, void *pointers, struct ftd_error *error)
{
	void *handle = dlopen(library->soname, RTLD_LAZY | RTLD_LOCAL), *found = handle;

	for (size_t i = 0; found && i < library->count; i++) {
		found = dlsym(handle, library->symbols[i].name);
		memcpy((char *)pointers + library->symbols[i].offset, &found, sizeof(found));
	}
	return found || error_set(error, FTD_ERR_INPUT, "%s needs %s; install %s (%s)",
	                          library->purpose, library->soname, library->package, dlerror());
}
