#include "output/export/task_names.h"

#include "base/lines.h"

/* Whether it comes back from a line of saved_cmdlines as it went in. */
static bool is_plain(const char *comm)
{
	return *comm && view_equal(trim(view_of(comm)), view_of(comm)) && !strpbrk(comm, "\r\n");
}

bool task_names_note(struct map *tasks, const struct facts *facts, size_t index,
                     const struct naming *naming, naming_list *namings)
{
	struct exported_task *task = map_add(tasks, naming->pid, sizeof(*task));

	if (!task)
		return false;
	if (task->seen_on != index + 1) {
		const char *saved = facts_task_name(facts, (int32_t)naming->pid);

		task->seen_on = (uint32_t)index + 1;
		memset(task->current, 0, COMM_SIZE);
		if (saved && is_plain(saved))
			memcpy(task->current, saved, COMM_SIZE);
	}
	if (memcmp(task->current, naming->comm, COMM_SIZE) == 0)
		return true;
	memcpy(task->current, naming->comm, COMM_SIZE);
	return LIST_PUSH(namings, NULL, *naming);
}

void task_names_settle(struct map *tasks, const struct facts *facts, const naming_list *namings,
                       bool has_switches)
{
	for (size_t i = 0; i < namings->count; i++) {
		const struct naming *naming = &namings->items[i];
		struct exported_task *task = map_find(tasks, naming->pid, sizeof(*task));
		bool is_known = !equal(naming->comm, UNKNOWN_COMM);
		bool is_saved = facts_task_name(facts, (int32_t)naming->pid);

		/* A switch that is now nearer could name a task that had no name. */
		task->needs_table |= is_saved || !is_plain(naming->comm) ||
		                     (!is_known && has_switches) ||
		                     (task->current[0] && !equal(task->current, naming->comm));
		memcpy(task->current, naming->comm, COMM_SIZE);
		if (!is_saved && is_known && is_plain(naming->comm))
			memcpy(task->comm, naming->comm, COMM_SIZE);
	}
}

static bool is_needed(const struct map *tasks, const struct naming *naming)
{
	const struct exported_task *task = map_find(tasks, naming->pid, sizeof(*task));

	return task->needs_table;
}

bool task_names_are_needed(const struct map *tasks, const naming_list *namings)
{
	for (size_t i = 0; i < namings->count; i++) {
		if (is_needed(tasks, &namings->items[i]))
			return true;
	}
	return false;
}

void task_names_write(const struct map *tasks, const naming_list *namings, FILE *out)
{
	for (size_t i = 0; i < namings->count; i++) {
		const struct naming *naming = &namings->items[i];

		if (!is_needed(tasks, naming))
			continue;
		fprintf(out, "%ju %ju %ju ", (uintmax_t)naming->cpu, (uintmax_t)naming->offset,
		        (uintmax_t)naming->pid);
		for (const char *at = naming->comm; *at; at++) {
			if (is_printable(*at) && *at != ' ' && *at != '%')
				fputc(*at, out);
			else
				fprintf(out, "%%%02X", (uint8_t)*at);
		}
		fputc('\n', out);
	}
}
