#include "kernel/last_boot.h"

#include "base/lines.h"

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
			} else if (!modules_add(&last_boot->modules, trim(line), address, 0)) {
				return false;
			}
		}
	}
	return true;
}
