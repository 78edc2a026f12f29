#include "kernel/modules.h"

#include "base/lines.h"

static bool add_module(struct map *modules, struct view name, uint64_t start, uint64_t end)
{
	struct module *module = map_add(modules, view_hash(name), sizeof(*module));

	if (module)
		*module = (struct module){ module->key, name, .range = { start, end } };
	return module;
}

/* "NAME SIZE USERS DEPENDENTS STATE 0xADDRESS" */
bool modules_parse(struct map *modules, struct view proc_modules)
{
	struct view line, name;
	uint64_t size, start;

	while (take_line(&proc_modules, &line)) {
		line = trim(line);
		if (take_until(&line, ' ', &name) && take_number(&line, 10, &size) &&
		    take_past(&line, " 0x") && take_number(&line, 16, &start) && start &&
		    !add_module(modules, name, start, start + size))
			return false;
	}
	return true;
}

struct module *modules_find(const struct map *modules, struct view name)
{
	struct module *module = map_find(modules, view_hash(name), sizeof(*module));

	return module && view_equal(module->name, name) ? module : NULL;
}

static bool take_delta(struct view line, const char *label, uint64_t *delta)
{
	if (!take_prefix(&line, label))
		return false;
	line = trim(line);
	bool is_negative = take_prefix(&line, "-");

	if (!take_number(&line, 10, delta))
		return false;
	*delta = is_negative ? -*delta : *delta;
	return true;
}

bool last_boot_is_current(struct view text)
{
	return !trim(text).size || value_after(text, "# Current").data ||
	       view_is(value_after(text, "text delta:"), "0");
}

bool last_boot_parse(struct last_boot *last_boot, struct view text)
{
	struct view line;
	uint64_t address;

	while (take_line(&text, &line)) {
		line = trim(line);
		if (take_delta(line, "text delta:", &last_boot->text_delta) ||
		    take_delta(line, "data delta:", &last_boot->data_delta)) {
			last_boot->is_set = true;
		} else if (take_number(&line, 16, &address) && line.size &&
		           is_space(line.data[0])) {
			if (view_is(trim(line), "[kernel]")) {
				last_boot->is_set = true;
				last_boot->text = address;
			} else if (!add_module(&last_boot->modules, trim(line), address, 0)) {
				return false;
			}
		}
	}
	return true;
}
