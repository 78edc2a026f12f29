/*
 * What the kernel says beside the trace: its log, and the list of tasks from a dump or from `save`.
 * These know the task that has been silent since before the trace began.
 */

#include "analysis/why/analysis.h"
#include "input/log/log.h"

#define MESSAGE_SIZE 256
#define QUOTED_SIZE 120

/* A panic with one of these words is only the messenger. */
#define MESSENGERS                                                                                 \
	"*hung_task* *softlockup* *LOCKUP* *RCU?Stall* *sysrq* *NMI* *[Oo]ut?of?memory* *deadlocked?on?memory*"

#define NOTABLE_MESSAGES                                                                            \
	"*BUG:* *WARNING:* *Oops* *I/O?error* *blocked?for?more* *detected?stall* *hard?LOCKUP* "   \
	"RIP:?0010:* pc?:* *timed?out* *timeout,* *Killed?process* *RT?throttling* *nobody?cared* " \
	"*filesystem?read-only* *not?responding* *page?allocation?failure*"

/* ---- The log ---- */

/* From "NAME:PID", where the name may have colons too. */
static bool parse_task(const char *text, const char *end, struct named_task *task)
{
	const char *colon = end ? memrchr(text, ':', (size_t)(end - text)) : NULL;

	if (!colon)
		return false;
	*task = (struct named_task){ .pid = (int32_t)strtol(colon + 1, NULL, 10) };
	memcpy(task->comm, text, MIN((size_t)(colon - text), COMM_SIZE - 1));
	return task->pid > 0;
}

/* What follows the words in a message; NULL if they are not there. */
static const char *after(const char *message, const char *words)
{
	const char *found = strstr(message, words);

	return found ? found + strlen(words) : NULL;
}

static void end_frames(struct why *why)
{
	if (why->takes_frames)
		why->reports[(why->report_count - 1) % KEPT_REPORTS].stack =
			stack_of_text(why, text_view(&why->frames));
	why->takes_frames = false;
	text_clear(&why->frames);
}

/* A frame that starts with '?' is only an address that was found on the stack. */
static void note_frame(struct why *why, const char *message)
{
	struct text *frames = &why->frames;
	const char *name = message + strspn(message, " ");
	const char *end = name + strcspn(name, "+ :");

	/* The watchdog's own interrupt comes before the code that it found running. */
	if (strstr(message, "</IRQ>") || strstr(message, "el1h_64_irq+"))
		text_clear(frames);
	else if (name > message && starts_with(end, "+0x") && !starts_with(name, "asm_"))
		text_printf(frames, "%.*s\n", (int)(end - name), name);
	else if (text_size(frames) &&
	         (name == message ? !strstr(message, ": ") : strstr(message, "</TASK>") != NULL))
		end_frames(why);
}

static void add_report(struct why *why, struct named_task task, enum condition state, uint64_t time,
                       const char *seconds)
{
	uint64_t length = MIN(strtoul(seconds, NULL, 10), UINT32_MAX) * NS_PER_SECOND;

	end_frames(why);
	why->reports[why->report_count++ % KEPT_REPORTS] =
		(struct watchdog_report){ task, state, time, length, NULL };
	why->takes_frames = state != CONDITION_UNKNOWN;
}

void report_note_message(struct why *why, uint64_t time, struct view text)
{
	char message[MESSAGE_SIZE];
	struct named_task task;
	const char *at, *seconds;

	snprintf(message, sizeof(message), "%.*s", (int)MIN(text.size, sizeof(message)), text.data);
	message[strcspn(message, "\n")] = '\0';
	if (why->takes_frames)
		note_frame(why, message);
	if ((at = after(message, "INFO: task ")) && (seconds = after(at, " for more than ")) &&
	    parse_task(at, strstr(at, " blocked "), &task)) {
		add_report(why, task, CONDITION_BLOCKED, time, seconds);
	} else if ((seconds = after(message, " stuck for ")) && (at = after(seconds, "[")) &&
	           parse_task(at, strrchr(at, ']'), &task)) {
		add_report(why, task, CONDITION_RUNNING, time, seconds);
	} else if ((at = after(message, "Kernel panic - not syncing: ")) && !why->diagnosis.panic) {
		end_frames(why);
		why->diagnosis.panic = model_keep_name(why->model, view_of(at));
		why->diagnosis.panic_time = time;
	} else if ((at = after(message, " PID: ")) && after(at, " Comm: ")) {
		why->oopsed = (struct named_task){ .pid = (int32_t)strtol(at, NULL, 10) };
		sscanf(after(at, " Comm: "), "%15s", why->oopsed.comm);
	} else if ((at = after(message, "Killed process ")) && after(at, "(")) {
		task = (struct named_task){ .pid = (int32_t)strtol(at, NULL, 10) };
		sscanf(after(at, "("), "%15[^)]", task.comm);
		add_report(why, task, CONDITION_UNKNOWN, time, "");
	}
	if (!matches_any(NOTABLE_MESSAGES, message))
		return;
	at = message + strspn(message, " ");
	notable_add(why, BEARS_ON_ALL, NULL, "the kernel logged \"%.*s%s\"", QUOTED_SIZE, at,
	            strlen(at) > QUOTED_SIZE ? "..." : "")
		->period = (struct period){ time, time };
}

bool reports_read(struct why *why, struct ftd_error *error)
{
	struct log_reader log;
	struct log_message message;

	why->frames = (struct text){ why->frames_room, why->frames_room + FRAMES_TEXT,
		                     why->frames_room, false };
	if (!task_list_read(&why->diagnosis.listed, why->facts, error) ||
	    !log_open(&log, why->model->capture, error))
		return false;
	why->has_log = log.rest.size;
	why->diagnosis.is_log_rough = why->has_log && !log.clock.is_tied;
	while (log_next(&log, &message)) {
		if (!message.facility)
			report_note_message(why, message.time, message.text);
	}
	return true;
}

void report_oom_kill(struct why *why, int32_t pid, const char *comm, uint64_t time)
{
	struct watched_task *task = watched_get(why, pid, comm);

	/* The kernel never chooses init. */
	if (!task || pid == 1)
		return;
	task->kill_time = time;
	task->oom_time = task->oom_time ? task->oom_time : time;
}

/* ---- Tasks ---- */

/* The trace's account of a wait is kept if it agrees, since it says more. */
static void adopt_state(struct watched_task *task, enum condition state, uint64_t since,
                        bool began_earlier)
{
	struct wait *wait = &task->wait;

	wait->is_inferred = false;
	if (wait->state == state &&
	    (began_earlier || (!wait->began_earlier && since <= wait->since + JUST_BEFORE)))
		return;
	*wait = (struct wait){ since, .state = state, .is_open = true,
		               .began_earlier = began_earlier };
	task->is_busy = false;
}

static void apply_report(struct why *why, const struct watchdog_report *report)
{
	uint64_t time = report->time, panic = why->diagnosis.panic_time;

	/* With nothing else to tie the clocks, the trace is taken to end at the panic. */
	if (why->diagnosis.is_log_rough && panic)
		time = why->now - MIN(panic - MIN(time, panic), why->now);
	/* The log goes back to the boot. */
	if (time < why->diagnosis.period.first || (time > why->now && why->spans->has_more))
		return;
	if (!report->state) {
		report_oom_kill(why, report->task.pid, report->task.comm, time);
		return;
	}
	struct watched_task *task = watched_get(why, report->task.pid, report->task.comm);

	if (!task)
		return;
	task->is_reported = true;
	uint64_t since = MIN(time - MIN(report->length, time), why->now);

	if (task->wait.state == report->state || task->wait.since <= since) {
		adopt_state(task, report->state, since, true);
		if (!task->wait.site.stack)
			site_set_stack(task, report->stack);
	}
	if (report->state != CONDITION_RUNNING)
		return;
	struct wait run = { since, time, CONDITION_RUNNING, .site.stack = report->stack,
		            .began_earlier = true };

	finding_add(why, &(struct finding){ TROUBLE_LOCKUP, .lost = report->length }, task, &run);
}

enum condition listed_condition(const struct listed_task *listed)
{
	if (listed->state == 'R')
		return listed->is_on_cpu ? CONDITION_RUNNING : CONDITION_RUNNABLE;
	if (listed->state == 'T' || listed->state == 't')
		return CONDITION_STOPPED;
	if (listed->state == 'X' || listed->state == 'Z')
		return CONDITION_UNKNOWN;
	return listed->state == 'D' ? CONDITION_BLOCKED : CONDITION_SLEEPING;
}

static void find_listed_rival(const struct why *why, const struct listed_task *listed,
                              struct wait *wait)
{
	wait->share.cpu = (uint32_t)MAX(listed->cpu, 0);
	if (wait->since + LONG_WAIT > why->now)
		return;
	FOR_EACH(const struct listed_task, other, &why->diagnosis.listed.tasks) {
		uint64_t waited = why->now - wait->since,
			 ran = why->now - MIN(MAX(other->since, wait->since), why->now);

		if (other->is_on_cpu && other->cpu == listed->cpu && other->since &&
		    IS_SHARE(ran, waited, STARVED_PERCENT)) {
			wait->share.rival = other->pid;
			wait->share.percent = (uint8_t)(100.0 * (double)ran / (double)waited);
		}
	}
}

static void apply_listed(struct why *why, const struct listed_task *listed)
{
	enum condition state = listed_condition(listed);
	const struct traced_task *traced = task_find(why->model, listed->pid);
	/* Among many tasks, one that sleeps may be known to the model alone. */
	struct watched_task *task = traced && traced->condition == CONDITION_SLEEPING
	                                    ? watched_get(why, listed->pid, traced->comm)
	                                    : watched_find(why, listed->pid);

	/* With no time, the trace must show the state too, or else never show the task. */
	if (!state || listed->since > why->now ||
	    (!listed->since && task && task->wait.state != state) ||
	    (!listed->since && !task &&
	     (why->diagnosis.last_gap || !model_has_switches(why->model) ||
	      why->diagnosis.listed.now > why->diagnosis.period.last + STALL)))
		return;
	if (!(task = watched_get(why, listed->pid, listed->comm)))
		return;
	adopt_state(task, state, listed->since ? listed->since : why->diagnosis.period.first,
	            !listed->since);
	task->is.is_kernel_thread |= listed->is_kthread;
	task->wait.is_listed =
		task->wait.since < why->diagnosis.period.first || task->wait.began_earlier;
	if (!task->wait.site.stack)
		site_set_stack(task, stack_of_text(why, listed->stack));
	if (state == CONDITION_RUNNABLE)
		find_listed_rival(why, listed, &task->wait);
	if (listed->lock.size) {
		task->wait.site.kind =
			view_is(listed->lock, "flock") ? WAIT_FILE_LOCK : WAIT_KERNEL_LOCK;
		task->wait.site.target = listed->owner;
		task->wait.site.is_untimed = true;
	}
}

void reports_apply(struct why *why)
{
	end_frames(why);
	for (size_t i = 0; i < why->diagnosis.listed.tasks.count; i++)
		apply_listed(why, &why->diagnosis.listed.tasks.items[i]);
	for (size_t back = MIN(why->report_count, KEPT_REPORTS); back; back--)
		apply_report(why, &why->reports[(why->report_count - back) % KEPT_REPORTS]);
	why->report_count = 0;
}

void report_panic(struct why *why)
{
	const struct ftd_crash *crash = why->model->capture->contents.crash;
	struct diagnosis *diagnosis = &why->diagnosis;

	if (!diagnosis->panic && crash && *crash->message)
		diagnosis->panic = crash->message;
	if (why->spans->has_more)
		diagnosis->panic = NULL;
	if (diagnosis->is_log_rough)
		diagnosis->panic_time = 0;
	if (!diagnosis->panic)
		return;
	bool is_messenger = matches_any(MESSENGERS, diagnosis->panic);

	if (is_messenger && diagnosis->count)
		return;
	const struct watched_task *task =
		is_messenger ? NULL : watched_get(why, why->oopsed.pid, why->oopsed.comm);
	uint64_t time = period_is_empty(diagnosis->period) ? why->now : diagnosis->period.last;
	struct wait run = { time, time, CONDITION_RUNNING,
		            .site = (task ? task : &why->idle)->wait.site };

	finding_add(why, &(struct finding){ .trouble = TROUBLE_PANIC }, task, &run);
}
