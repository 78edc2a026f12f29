#include "kernel/tasks.h"

#include "kernel/log.h"

/* The value of a key, which comes before `comm`. It is empty if there is none. */
static struct view value_of(struct view line, const char *key)
{
	struct view word;

	while (take_until(&line, ' ', &word) && !take_prefix(&word, "comm=")) {
		if (take_prefix(&word, key) && take_prefix(&word, "="))
			return word;
	}
	return view_of("");
}

static uint64_t number_of(struct view line, const char *key, uint64_t most, uint64_t otherwise)
{
	struct view value = value_of(line, key);
	uint64_t number;

	return take_number(&value, 10, &number) && number <= most ? number : otherwise;
}

static int32_t pid_of(struct view line, const char *key)
{
	return (int32_t)number_of(line, key, INT32_MAX, 0);
}

static void read_comm(struct view line, char comm[COMM_SIZE])
{
	if (!take_past(&line, " comm="))
		return;
	for (size_t i = 0; i < COMM_SIZE - 1 && line.size; i++)
		comm[i] = (char)log_take_byte(&line);
}

static struct listed_task read_task(struct view line, struct log_clock clock, uint64_t now)
{
	struct view state = value_of(line, "state");
	uint64_t since = number_of(line, "since", INT64_MAX, 0);
	struct listed_task task = {
		.pid = pid_of(line, "pid"),
		.tgid = pid_of(line, "tgid"),
		.ppid = pid_of(line, "ppid"),
		.state = (char)(state.size && is_letter(state.data[0]) ? state.data[0] : '\0'),
		.is_on_cpu = number_of(line, "on_cpu", 1, 0),
		.is_kthread = number_of(line, "kthread", 1, 0),
		.cpu = (int32_t)number_of(line, "cpu", MAX_CPUS - 1, UINT32_MAX),
		.since = since && clock.is_tied ? log_clock_convert(clock, since) : 0,
		.elapsed = since && since < now ? now - since : 0,
		.lock = value_of(line, "lock"),
		.owner = pid_of(line, "owner"),
		.line = line,
	};

	read_comm(line, task.comm);
	return task;
}

/* The lines at the start of the text that are frames. */
static struct view take_stack(struct view *text)
{
	struct view stack = *text, line;

	while (text->size && text->data[0] == '\t')
		take_line(text, &line);
	stack.size -= text->size;
	return stack;
}

static int by_pid(const void *left, const void *right)
{
	const struct listed_task *a = left, *b = right;

	return COMPARE(a->pid, b->pid);
}

bool task_list_read(struct task_list *list, struct facts *facts, struct ftd_error *error)
{
	struct view text, line;

	*list = (struct task_list){ 0 };
	if (!facts_late_side(facts, SIDE_TASKS, &text, error))
		return false;
	struct log_clock clock = log_clock_read(text, facts->clock);
	uint64_t now = number_after(text, "now ");

	list->now = now && clock.is_tied ? log_clock_convert(clock, now) : 0;
	list->heading = text;
	while (take_line(&text, &line)) {
		if (!take_prefix(&(struct view){ line.data, line.size }, "task "))
			continue;
		list->heading.size =
			MIN(list->heading.size, (size_t)(line.data - list->heading.data));
		struct listed_task task = read_task(line, clock, now);

		task.stack = take_stack(&text);
		if (task.pid && task.state && !LIST_PUSH(&list->tasks, error, task))
			return false;
	}
	LIST_SORT(&list->tasks, by_pid);
	return true;
}

void task_list_free(struct task_list *list)
{
	free(list->tasks.items);
}

const struct listed_task *task_list_find(const struct task_list *list, int32_t pid)
{
	const struct listed_task key = { .pid = pid };

	return list->tasks.count
	               ? bsearch(&key, list->tasks.items, list->tasks.count, sizeof(key), by_pid)
	               : NULL;
}

bool take_frame(struct view *stack, struct stack_frame *frame)
{
	if (!take_line(stack, &frame->text))
		return false;
	struct view rest = frame->function = frame->text = trim(frame->text);

	take_until(&rest, '+', &frame->function);
	return true;
}
