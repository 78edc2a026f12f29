#include "output/answers/why_words.h"

#include <stdio.h>

#include "analysis/spans/names.h"
#include "base/lines.h"
#include "output/answers/figures.h"

#define FRAMES_IN_A_SENTENCE 4

static const char *const trouble_names[] = {
	[TROUBLE_BLOCKED] = "blocked",     [TROUBLE_LOCKED] = "lock-wait",
	[TROUBLE_DEADLOCK] = "deadlock",   [TROUBLE_HOLDING] = "lock-held",
	[TROUBLE_SPINNING] = "spinning",   [TROUBLE_STARVED] = "starved",
	[TROUBLE_THROTTLED] = "throttled", [TROUBLE_STOPPED] = "stopped",
	[TROUBLE_FROZEN] = "frozen",       [TROUBLE_KILLED] = "killed",
	[TROUBLE_FAILING] = "failing",     [TROUBLE_CONTENTION] = "contention",
	[TROUBLE_STORM] = "storm",         [TROUBLE_LEAK] = "leak",
	[TROUBLE_LOCKUP] = "lockup",       [TROUBLE_OOM] = "oom",
	[TROUBLE_PANIC] = "panic",
};

/* What the next task is to the one before it. */
static const char *const basis_words[] = {
	[BASIS_HOLDER] = "holds it",
	[BASIS_WAKER] = "ended that wait",
	[BASIS_PROBABLE_WAKER] = "likely ended that wait",
	[BASIS_LAST_TAKER] = "took it earlier, so likely holds it",
	[BASIS_CHILD] = "is likely the child that it waits for",
	[BASIS_REQUEST] = "likely has the request that it had just made",
	[BASIS_USUAL_WAKER] = "usually ends that wait",
	[BASIS_USUAL_WAKEE] = "is usually woken by it, so likely has its request",
	[BASIS_ELIMINATION] = "is the one other task that is stuck, so may hold it",
};

struct teller {
	struct text out;
	const struct ftd_capture *capture;
	const struct finding *finding;
};

static struct figure duration(const struct teller *teller, uint64_t length)
{
	return figure_duration(teller->capture, length);
}

/* A name that has a newline stays on its line. */
static struct figure name_of(const struct named_task *task)
{
	struct figure name;

	snprintf(name.text, sizeof(name.text), "%.15s-%d", task->comm, task->pid);
	for (char *at = name.text; *at; at++)
		*at = (char)(is_space(*at) ? ' ' : *at);
	return name;
}

/* ---- Chains ---- */

static const char *state_of(const struct finding *finding, const struct chain_link *link)
{
	if (link->wait.has_exited)
		return finding->trouble == TROUBLE_KILLED || finding->trouble == TROUBLE_OOM
		               ? "killed"
		               : "exited";
	return link->wait.site.kind == WAIT_FROZEN ? "frozen" : condition_name(link->wait.state);
}

static void put_site(struct text *out, const struct wait_site *site)
{
	const char *comma = site->call ? "," : "";

	if (site->call)
		text_printf(out, " in %s", site->call);
	if (site->noun)
		text_printf(out,
		            ends_with(site->noun, "descriptor") ? "%s for %s %ju"
		                                                : "%s for %s 0x%jx",
		            comma, site->noun, (uintmax_t)site->object);
	else if (is_lock(site->kind))
		text_printf(out, "%s for a lock", comma);
	if (!site->stack)
		return;
	const char *frames = site->stack->text, *end = strstr(frames, " < ");

	for (int i = 1; end && i < FRAMES_IN_A_SENTENCE; i++)
		end = strstr(end + 1, " < ");
	text_puts(out, site->call || is_lock(site->kind) ? ", at " : " in ");
	text_put(out, frames, end ? (size_t)(end - frames) : strlen(frames));
}

/* "has been blocked for 2.18 s in write" */
static void put_wait(struct teller *teller, const struct chain_link *link)
{
	const struct wait *wait = &link->wait;
	const char *state = state_of(teller->finding, link);
	struct text *out = &teller->out;

	if (wait->has_exited) {
		text_puts(out, equal(state, "killed") ? "was killed" : "has exited");
		return;
	}
	if (!wait->state) {
		text_puts(out, "is in no known state");
		return;
	}
	if (equal(state, "sleeping"))
		text_puts(out, wait->is_open ? "has waited " : "waited ");
	else
		text_printf(out, "%s %s%s for ", wait->is_open ? "has been" : "was",
		            wait->is_summary && wait->state != CONDITION_RUNNING ? "mostly " : "",
		            state);
	text_printf(out, "%s%s", wait->began_earlier ? "at least " : "",
	            duration(teller, wait_length(wait)).text);
	if (wait->state == CONDITION_RUNNABLE)
		text_printf(out, " on CPU %u", wait->share.cpu);
	else
		put_site(out, &wait->site);
	if (*link->inside) {
		text_puts(out, ", inside ");
		put_short_name(out, link->inside);
	}
}

static void put_relation(struct text *out, const struct chain_link *before,
                         const struct chain_link *link)
{
	if (before->basis <= BASIS_WAKER && is_lock(before->wait.site.kind) &&
	    !before->wait.is_open) {
		text_puts(out, "held it");
		return;
	}
	if (before->basis != BASIS_CPU) {
		text_puts(out, basis_words[before->basis]);
		return;
	}
	text_printf(out, "had that CPU for %u%% of the wait", before->wait.share.percent);
	if (link->task.priority < FIRST_NORMAL_PRIORITY)
		text_puts(out, ", at real-time priority");
}

/* A task of high priority waits, through a lock, for one that the starved task's rival outranks. */
static bool is_inversion(const struct finding *finding)
{
	const struct chain_link *starved = &finding->chain[finding->length - 2];

	return finding->length > 2 && is_lock(starved[-1].wait.site.kind) &&
	       starved[-1].task.priority < starved[1].task.priority &&
	       starved[1].task.priority < starved->task.priority;
}

static void put_conclusion(struct teller *teller)
{
	const struct finding *finding = teller->finding;
	const struct chain_link *last = &finding->chain[finding->length - 1];
	const char *error =
		errno_name(teller->capture->facts->architecture, finding->failure.error);
	struct text *out = &teller->out;

	if (finding->trouble == TROUBLE_DEADLOCK) {
		bool is_certain = true;

		for (size_t i = finding->cycle_start; i < finding->length; i++)
			is_certain &= is_proven(finding->chain[i].basis);
		text_printf(out, "%s %s. This is %sa deadlock.\n",
		            name_of(&finding->chain[finding->cycle_start].task).text,
		            basis_words[last->basis], is_certain ? "" : "likely ");
	} else if (finding->trouble == TROUBLE_STARVED) {
		text_printf(out, "%s is starved%s.\n", name_of(&last[-1].task).text,
		            is_inversion(finding) ? ", which makes this a priority inversion" : "");
	} else if (finding->trouble == TROUBLE_THROTTLED) {
		text_puts(
			out,
			"That CPU was idle meanwhile, so the task is likely throttled, as by its cgroup's cpu.max.\n");
	} else if (finding->trouble == TROUBLE_FAILING) {
		text_printf(out, "Its last %s calls of %s failed with %s.\n",
		            figure_count(finding->failure.count).text, finding->failure.call,
		            error ? error : "one error");
	} else if (finding->trouble == TROUBLE_SPINNING) {
		text_puts(out, "It does not sleep: it spins, or has much more work than before.\n");
	} else if (finding->trouble == TROUBLE_LOCKUP) {
		text_puts(out, "The kernel reports that as a soft lockup.\n");
	}
}

static void put_chain(struct teller *teller)
{
	const struct finding *finding = teller->finding;
	struct text *out = &teller->out;
	bool is_inferred = false;

	for (const struct chain_link *link = finding->chain;
	     link < finding->chain + finding->length; link++) {
		text_printf(out, "%s ", name_of(&link->task).text);
		if (link > finding->chain) {
			put_relation(out, link - 1, link);
			text_puts(out, ", and ");
		}
		put_wait(teller, link);
		text_puts(out, ".\n");
		is_inferred |= link->wait.is_inferred;
	}
	if (finding->length)
		put_conclusion(teller);
	if (is_inferred)
		text_puts(
			out,
			"That the wait goes on is inferred: records are missing, though only of CPUs that the task was never seen on.\n");
}

/* ---- The rest ---- */

static void put_pile(struct teller *teller)
{
	const struct finding *finding = teller->finding;
	const struct pile *pile = &finding->pile;
	struct figure length = duration(teller, finding->period.last - finding->period.first);
	struct text *out = &teller->out;

	if (finding->trouble == TROUBLE_STORM) {
		text_printf(out, "A storm of interrupts took %s of CPU %u for %s: mostly ",
		            figure_share(MIN(pile->total, pile->whole), pile->whole).text,
		            pile->cpu, length.text);
		put_short_name(out, pile->name);
		text_printf(out, ", %s times.\n", figure_count(pile->count).text);
		put_chain(teller);
		return;
	}
	if (finding->trouble == TROUBLE_LEAK) {
		text_printf(
			out,
			"%s likely leaks: %s of its %s allocations in %s were never freed, %s bytes in all.\n",
			pile->name, figure_count(pile->count).text, figure_count(pile->whole).text,
			length.text, figure_count(pile->total).text);
	} else {
		text_puts(out, "Tasks contend for a kernel lock");
		if (*pile->name)
			text_printf(out, ", taken in %s", pile->name);
		text_printf(out, ": %s waits took %s within %s.\n", figure_count(pile->count).text,
		            duration(teller, pile->total).text, length.text);
	}
	if (finding->length) {
		text_printf(out, "%s%s", name_of(&finding->chain[0].task).text,
		            finding->trouble == TROUBLE_LEAK ? " made most of them"
		                                             : " waited most");
		put_site(out, &finding->chain[0].wait.site);
		text_puts(out, ".\n");
	}
}

static void put_panic(struct teller *teller, const struct diagnosis *diagnosis)
{
	uint64_t end = diagnosis->period.last;
	struct text *out = &teller->out;

	text_printf(out, "The kernel panicked: %.200s.", diagnosis->panic);
	if (diagnosis->panic_time > end && !period_is_empty(diagnosis->period))
		text_printf(out, " The trace ends %s before that.",
		            duration(teller, diagnosis->panic_time - end).text);
	text_putc(out, '\n');
}

static void put_notable(struct teller *teller, const struct notable *notable)
{
	const struct finding *finding = teller->finding;
	const struct chain_link *cause = &finding->chain[MAX(finding->length, 1) - 1];
	uint64_t began = finding->length ? cause->wait.since : finding->period.first,
		 time = notable->period.first;
	struct text *out = &teller->out;

	if (time == began || !time)
		text_puts(out, "Also, ");
	else
		text_printf(out, "%s %s that%s, ",
		            duration(teller, MAX(time, began) - MIN(time, began)).text,
		            time < began ? "before" : "after",
		            cause->wait.has_exited ? "" : " began");
	if (notable->actor.pid)
		text_printf(out, "%s ", name_of(&notable->actor).text);
	text_printf(out, "%s%s\n", notable->what, ends_with(notable->what, ".\"") ? "" : ".");
}

static void put_summary(struct teller *teller)
{
	const struct finding *finding = teller->finding;
	struct text *out = &teller->out;

	if (finding->oom_victim.pid)
		text_printf(out, "Memory ran out, and the OOM killer chose %s.\n",
		            name_of(&finding->oom_victim).text);
	if (finding->trouble == TROUBLE_PANIC && finding->length) {
		text_printf(out, "%s was running", name_of(&finding->chain[0].task).text);
		put_site(out, &finding->chain[0].wait.site);
		text_puts(out, ".\n");
	} else if (finding->trouble == TROUBLE_THROTTLED && finding->pile.total) {
		text_printf(out, "%s was runnable on CPU %u for %s out of %s.\n",
		            name_of(&finding->chain[0].task).text, finding->chain[0].wait.share.cpu,
		            duration(teller, finding->pile.total).text,
		            duration(teller, wait_length(&finding->chain[0].wait)).text);
		put_conclusion(teller);
	} else if (finding->pile.count) {
		put_pile(teller);
	} else if (finding->trouble != TROUBLE_OOM) {
		put_chain(teller);
	}
	for (size_t i = 0; i < finding->notable_count; i++)
		put_notable(teller, &finding->notables[i]);
	for (size_t i = 0; i < finding->other_count; i++)
		text_printf(out, "%s%s",
		            i ? ", " : "Also held up: ", name_of(&finding->others[i]).text);
	if (finding->other_count)
		text_puts(out, finding->has_more_victims ? ", and more.\n" : ".\n");
}

static struct ftd_link describe_link(const struct finding *finding, const struct chain_link *link,
                                     const struct ftd_link *next)
{
	const struct wait_site *site = &link->wait.site;
	const char *certainty = is_proven(link->basis) ? "proven" : "likely";

	return (struct ftd_link){ next,
		                  link->task.pid,
		                  link->task.comm,
		                  state_of(finding, link),
		                  link->wait.since,
		                  site->stack ? site->stack->text : site->call,
		                  link->basis ? certainty : NULL };
}

const struct ftd_finding *describe_finding(struct description *description,
                                           const struct ftd_capture *capture,
                                           const struct diagnosis *diagnosis, size_t index)
{
	const struct finding *finding = &diagnosis->findings[index];
	struct ftd_finding *described = &description->finding;
	char *summary = description->summary;
	struct teller teller = { { summary, summary + SUMMARY_SIZE, summary, false },
		                 capture,
		                 finding };

	if (diagnosis->panic && !index)
		put_panic(&teller, diagnosis);
	put_summary(&teller);
	summary[MAX(text_size(&teller.out), 1) - 1] = '\0';
	*described = (struct ftd_finding){
		.kind = trouble_names[finding->reported ? finding->reported : finding->trouble],
		.summary = summary,
		.since = finding->period.first,
		.until = finding->period.last,
		.is_open = finding->is_open
	};
	for (size_t i = finding->length; i--; described->chain = &description->links[i])
		description->links[i] =
			describe_link(finding, &finding->chain[i], described->chain);
	for (size_t i = finding->notable_count; i--;
	     described->notable = &description->notables[i]) {
		const struct notable *notable = &finding->notables[i];

		description->notables[i] =
			(struct ftd_notable){ described->notable, notable->period.first,
			                      notable->actor.pid, notable->actor.comm,
			                      notable->what };
	}
	return described;
}

/* ---- What the trace cannot show ---- */

static bool lacks_site(const struct diagnosis *diagnosis, enum condition state, bool wants_stack)
{
	for (size_t i = 0; diagnosis->count && i < diagnosis->findings->length; i++) {
		const struct wait *wait = &diagnosis->findings->chain[i].wait;

		if (wait->state == state && !wait->site.stack && (wants_stack || !wait->site.call))
			return !diagnosis->findings->pile.count;
	}
	return false;
}

struct blind_spots find_blind_spots(const struct model *model, const struct diagnosis *diagnosis)
{
	bool has_switches = model_has_switches(model);
	bool has_gaps = diagnosis->last_gap || model->blind_lanes;
	bool lacks_holder = diagnosis->count && diagnosis->findings->trouble == TROUBLE_LOCKED;
	const struct {
		bool applies;
		const char *sentence;
	} spots[MAX_BLIND_SPOTS] = {
		{ !model->capture->facts->clock_is_ns,
		  "The trace's clock only counts, so no wait can be called long; use the clock local." },
		{ !has_switches,
		  "No switch is recorded, so no stall can be seen; enable sched:sched_switch and sched:sched_waking." },
		{ has_switches && model_lacks_switches(model),
		  "Only some tasks' switches are recorded, so most stalls cannot be seen; trace all tasks." },
		{ has_switches && !(model->begun & KIND(WAKEUP)),
		  "No wake-up is recorded, so who waits for whom is not known; enable sched:sched_waking." },
		{ has_gaps,
		  "Records were lost, as when a buffer wraps or fills, and a wait that crosses such a gap is not measured." },
		/* True of any trace, so said only where there is a sign of such a task. */
		{ has_switches && !diagnosis->listed.tasks.count && (has_gaps || lacks_holder),
		  "A task that has not run since the trace began is not seen; 'ftdecode save' and crash dumps list those." },
		{ lacks_site(diagnosis, CONDITION_BLOCKED, true) ||
		          lacks_site(diagnosis, CONDITION_SLEEPING, false),
		  "To see where tasks wait, enable syscalls:*, and give sched_switch the trigger 'stacktrace if prev_state & 2'." },
		{ diagnosis->has_guessed_calls,
		  "The architecture is not stated, so the names of system calls are inferred from their arguments." },
		{ diagnosis->is_log_rough,
		  "Nothing ties the log's clock to the trace's, so the log's times are rough." },
	};
	struct blind_spots found = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < MAX_BLIND_SPOTS; i++) {
		if (spots[i].applies)
			found.sentences[count++] = spots[i].sentence;
	}
	return found;
}
