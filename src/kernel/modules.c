#include "kernel/modules.h"

#include "base/lines.h"

bool modules_add(struct map *modules, struct view name, uint64_t start, uint64_t end)
{
	struct module *module = map_add(modules, view_hash(name), sizeof(*module));

	if (module)
		*module = (struct module){ module->key, name, start, end };
	return module;
}

/* "NAME SIZE USERS DEPENDENTS STATE 0xADDRESS" */
bool modules_parse(struct map *modules, struct view proc_modules)
{
	struct view line, name;
	uint64_t size, start;

	while (take_line(&proc_modules, &line)) {
		line = trim(line);
		if (!take_until(&line, ' ', &name) || !take_number(&line, 10, &size))
			continue;
		const char *hex = memmem(line.data, line.size, " 0x", 3);

		line = view_after(line, hex ? (size_t)(hex + 3 - line.data) : line.size);
		if (take_number(&line, 16, &start) && start &&
		    !modules_add(modules, name, start, start + size))
			return false;
	}
	return true;
}

const struct module *modules_find(const struct map *modules, struct view name)
{
	const struct module *module = map_find(modules, view_hash(name), sizeof(*module));

	return module && view_equal(module->name, name) ? module : NULL;
}
