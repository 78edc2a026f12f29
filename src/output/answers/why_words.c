/* Puts what `why` concludes into words, as the API and each output have them. */
#include "output/answers/printers.h"

#define FRAMES_IN_A_SENTENCE 4
#define SUMMARY_SIZE 8192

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

/* A name that has a newline stays on its line. */
static struct figure name_of(const struct named_task *task)
{
	struct figure name = figure_printf("%.15s-%d", task->comm, task->pid);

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
	if (site->noun && (site->kind != WAIT_KERNEL_LOCK || site->object))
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
static void put_wait(struct text *out, const struct ftd_capture *capture, const char *state,
                     const struct chain_link *link)
{
	const struct wait *wait = &link->wait;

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
	            figure_duration(capture, wait_length(wait)).text);
	if (wait->state == CONDITION_RUNNABLE)
		text_printf(out, " on CPU %u", wait->share.cpu);
	else
		put_site(out, &wait->site);
	if (*link->inside) {
		text_puts(out, ", inside ");
		put_short_name(out, link->inside);
	}
}

/* What the link's task is to the one before it. */
static void put_relation(struct text *out, const struct chain_link *link)
{
	const struct chain_link *before = link - 1;

	if (before->basis <= BASIS_WAKER && is_lock(before->wait.site.kind) &&
	    !before->wait.is_open)
		text_puts(out, "held it");
	else if (before->basis == BASIS_CPU)
		text_printf(out, "had that CPU for %u%% of the wait%s", before->wait.share.percent,
		            link->task.priority < FIRST_NORMAL_PRIORITY ? ", at real-time priority"
		                                                        : "");
	else
		text_puts(out, basis_words[before->basis]);
	text_puts(out, ", and ");
}

/* A task of high priority waits, through a lock, for one that the starved task's rival outranks. */
static bool is_inversion(const struct finding *finding)
{
	const struct chain_link *starved = &finding->chain[finding->length - 2];

	return finding->length > 2 && is_lock(starved[-1].wait.site.kind) &&
	       starved[-1].task.priority < starved[1].task.priority &&
	       starved[1].task.priority < starved->task.priority;
}

static void put_conclusion(struct text *out, const struct ftd_capture *capture,
                           const struct finding *finding)
{
	const struct chain_link *last = &finding->chain[finding->length - 1];
	const char *error = errno_name(capture->facts->architecture, finding->failure.error);
	bool is_certain = true;

	for (size_t i = finding->cycle_start; i < finding->length; i++)
		is_certain &= is_proven(finding->chain[i].basis);
	if (finding->trouble == TROUBLE_DEADLOCK)
		text_printf(out, "%s %s. This is %sa deadlock.\n",
		            name_of(&finding->chain[finding->cycle_start].task).text,
		            basis_words[last->basis], is_certain ? "" : "likely ");
	else if (finding->trouble == TROUBLE_STARVED)
		text_printf(out, "%s is starved%s.\n", name_of(&last[-1].task).text,
		            is_inversion(finding) ? ", which makes this a priority inversion" : "");
	else if (finding->trouble == TROUBLE_THROTTLED)
		text_puts(
			out,
			"That CPU was idle meanwhile, so the task is likely throttled, as by its cgroup's cpu.max.\n");
	else if (finding->trouble == TROUBLE_FAILING)
		text_printf(out, "Its last %s calls of %s failed with %s.\n",
		            figure_count(finding->failure.count).text, finding->failure.call,
		            error ? error : "one error");
	else if (finding->trouble == TROUBLE_SPINNING)
		text_puts(out, "It does not sleep: it spins, or has much more work than before.\n");
	else if (finding->trouble == TROUBLE_LOCKUP)
		text_puts(out, "The kernel reports that as a soft lockup.\n");
}

static void put_chain(struct text *out, const struct ftd_capture *capture,
                      const struct finding *finding)
{
	bool is_inferred = false;

	for (size_t i = 0; i < finding->length; i++) {
		const struct chain_link *link = &finding->chain[i];

		text_printf(out, "%s ", name_of(&link->task).text);
		if (i)
			put_relation(out, link);
		put_wait(out, capture, state_of(finding, link), link);
		text_puts(out, ".\n");
		is_inferred |= link->wait.is_inferred;
	}
	if (finding->length)
		put_conclusion(out, capture, finding);
	if (is_inferred)
		text_puts(
			out,
			"That the wait goes on is inferred: records are missing, though only of CPUs that the task was never seen on.\n");
}

/* ---- The rest ---- */

/* For a finding whose chain is one task, or none. */
static void put_only_task(struct text *out, const struct finding *finding, const char *what)
{
	if (!finding->length)
		return;
	text_printf(out, "%s %s", name_of(&finding->chain->task).text, what);
	put_site(out, &finding->chain->wait.site);
	text_puts(out, ".\n");
}

static void put_trouble(struct text *out, const struct ftd_capture *capture,
                        const struct finding *finding)
{
	const struct pile *pile = &finding->pile;
	struct figure length =
		figure_duration(capture, finding->period.last - finding->period.first);
	struct figure count = figure_count(pile->count),
		      total = figure_duration(capture, pile->total);

	if (finding->trouble == TROUBLE_PANIC) {
		put_only_task(out, finding, "was running");
	} else if (finding->trouble == TROUBLE_THROTTLED && pile->total) {
		text_printf(out, "%s was runnable on CPU %u for %s out of %s.\n",
		            name_of(&finding->chain->task).text, finding->chain->wait.share.cpu,
		            total.text, length.text);
		put_conclusion(out, capture, finding);
	} else if (finding->trouble == TROUBLE_STORM) {
		text_printf(out, "A storm of interrupts took %s of CPU %u for %s: mostly ",
		            figure_share(MIN(pile->total, pile->whole), pile->whole).text,
		            pile->cpu, length.text);
		put_short_name(out, pile->name);
		text_printf(out, ", %s times.\n", count.text);
		put_chain(out, capture, finding);
	} else if (finding->trouble == TROUBLE_LEAK) {
		text_printf(
			out,
			"%.79s likely leaks: %s of its %s allocations in %s were never freed, %s bytes in all.\n",
			pile->name, count.text, figure_count(pile->whole).text, length.text,
			figure_count(pile->total).text);
		put_only_task(out, finding, "made most of them");
	} else if (finding->trouble == TROUBLE_CONTENTION) {
		text_printf(out,
		            "Tasks contend for a kernel lock%s%.79s: %s waits took %s within %s.\n",
		            *pile->name ? ", taken in " : "", pile->name, count.text, total.text,
		            length.text);
		put_only_task(out, finding, "waited most");
	} else if (finding->trouble != TROUBLE_OOM) {
		put_chain(out, capture, finding);
	}
}

static void put_notable(struct text *out, const struct ftd_capture *capture,
                        const struct finding *finding, const struct notable *notable)
{
	const struct wait *cause = &finding->chain[MAX(finding->length, 1) - 1].wait;
	uint64_t began = finding->length ? cause->since : finding->period.first;
	uint64_t time = notable->period.first;

	if (time == began || !time)
		text_puts(out, "Also, ");
	else
		text_printf(out, "%s %s that%s, ",
		            figure_duration(capture, MAX(time, began) - MIN(time, began)).text,
		            time < began ? "before" : "after", cause->has_exited ? "" : " began");
	if (notable->actor.pid)
		text_printf(out, "%s ", name_of(&notable->actor).text);
	text_printf(out, "%s%s\n", notable->what, ends_with(notable->what, ".\"") ? "" : ".");
}

/* Fills `room` with the finding's sentences, a line for each. */
static const char *summarize(char *room, const struct ftd_capture *capture,
                             const struct diagnosis *diagnosis, size_t index)
{
	const struct finding *finding = &diagnosis->findings[index];
	struct text *out = &(struct text){ room, room + SUMMARY_SIZE, room, false };
	uint64_t end = diagnosis->period.last;

	if (diagnosis->panic && !index) {
		text_printf(out, "The kernel panicked: %.200s.", diagnosis->panic);
		if (diagnosis->panic_time > end && !period_is_empty(diagnosis->period))
			text_printf(out, " The trace ends %s before that.",
			            figure_duration(capture, diagnosis->panic_time - end).text);
		text_putc(out, '\n');
	}
	if (finding->oom_victim.pid)
		text_printf(out, "Memory ran out, and the OOM killer chose %s.\n",
		            name_of(&finding->oom_victim).text);
	put_trouble(out, capture, finding);
	for (size_t i = 0; i < finding->notable_count; i++)
		put_notable(out, capture, finding, &finding->notables[i]);
	for (size_t i = 0; i < finding->other_count; i++)
		text_printf(out, "%s%s",
		            i ? ", " : "Also held up: ", name_of(&finding->others[i]).text);
	if (finding->other_count)
		text_puts(out, finding->has_more_victims ? ", and more.\n" : ".\n");
	room[MAX(text_size(out), 1) - 1] = '\0';
	return room;
}

bool visit_finding(const struct ftd_capture *capture, const struct diagnosis *diagnosis,
                   size_t index, ftd_finding_fn *visit, void *context)
{
	const struct finding *finding = &diagnosis->findings[index];
	char room[SUMMARY_SIZE + TEXT_SLACK];
	const char *summary = summarize(room, capture, diagnosis, index);
	struct ftd_finding told = {
		trouble_names[finding->reported ? finding->reported : finding->trouble], summary,
		finding->period.first, finding->period.last, .is_open = finding->is_open
	};
	struct ftd_link links[MAX_CHAIN];
	struct ftd_notable notables[MAX_NOTABLES];

	for (size_t i = finding->length; i--; told.chain = &links[i]) {
		const struct chain_link *link = &finding->chain[i];
		const struct wait_site *site = &link->wait.site;

		links[i] = (struct ftd_link){ told.chain, link->task.pid, link->task.comm,
			                      state_of(finding, link), .since = link->wait.since };
		links[i].waits_in = site->stack ? site->stack->text : site->call;
		if (link->basis)
			links[i].link = is_proven(link->basis) ? "proven" : "likely";
	}
	for (size_t i = finding->notable_count; i--; told.notable = &notables[i]) {
		const struct notable *notable = &finding->notables[i];

		notables[i] = (struct ftd_notable){ told.notable, notable->period.first,
			                            notable->actor.pid, notable->actor.comm,
			                            notable->what };
	}
	return visit(&told, context);
}

/* The options that show a finding's records. */
static void print_options(struct printout *printout, const struct finding *finding,
                          uint64_t first_time)
{
	struct period period = finding->period;
	struct text *out = &printout->text;
	int32_t pids[MAX_CHAIN + MAX_NOTABLES];
	size_t count = 0;

	for (size_t i = 0; i < finding->length; i++) {
		pids[count++] = finding->chain[i].task.pid;
		if (finding->chain[i].wait.site.call_time)
			period.first = MIN(period.first, finding->chain[i].wait.site.call_time);
	}
	FOR_EACH_OF(const struct notable, notable, finding->notables, finding->notable_count) {
		bool is_new = notable->actor.pid;

		for (size_t j = 0; j < count; j++)
			is_new &= pids[j] != notable->actor.pid;
		if (is_new)
			pids[count++] = notable->actor.pid;
		if (notable->actor.pid)
			period.first = MIN(period.first, notable->period.first);
	}
	if (period.first == period.last)
		period.first -= MIN(period.first - MIN(first_time, period.first), NS_PER_SECOND);
	text_puts(out, "  see:");
	if (finding->trouble == TROUBLE_STORM)
		text_printf(out, " --cpu %u", finding->pile.cpu);
	for (size_t i = 0; i < count && finding->trouble != TROUBLE_STORM; i++)
		text_printf(out, "%s%d", i ? "," : " --pid ", pids[i]);
	text_printf(out, " --since %s", printout_time(printout, period.first).text);
	text_printf(out, " --until %s\n", printout_time(printout, period.last).text);
}

void print_finding(struct printout *printout, const struct diagnosis *diagnosis, size_t index)
{
	char room[SUMMARY_SIZE + TEXT_SLACK];
	struct view rest = view_of(summarize(room, printout->capture, diagnosis, index)), line;

	for (bool is_first = true; take_line(&rest, &line); is_first = false) {
		text_printf(&printout->words, "%s%.*s", is_first ? "" : "  ", (int)line.size,
		            line.data);
		printout_end_paragraph(printout, 4, is_first ? COLOR_WORST : COLOR_NONE);
	}
	print_options(printout, &diagnosis->findings[index], diagnosis->period.first);
}
