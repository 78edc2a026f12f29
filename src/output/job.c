#include "output/job.h"

#include "stream/index.h"
#include "text/columns.h"

bool job_report_progress(struct write_job *job, double done)
{
	if (job->options.progress && !job->options.progress(done, job->options.context))
		return error_set(&job->error, FTD_ERR_CANCELLED, "cancelled");
	return true;
}

void job_escape(const struct write_job *job, struct text *text, size_t *escaped)
{
	if (job->options.text_flags & FTD_TEXT_ESCAPE)
		escape_controls(text, text->start + *escaped);
	*escaped = text_size(text);
}

void job_color(const struct write_job *job, struct text *text, size_t *escaped, enum color color)
{
	static const char *const codes[] = {
		[COLOR_NONE] = "\033[0m",
		[COLOR_HEADING] = "\033[1m",
		[COLOR_WORST] = "\033[31m",
		[COLOR_NOTE] = "\033[33m",
	};

	if (!(job->options.text_flags & FTD_TEXT_COLOR))
		return;
	job_escape(job, text, escaped);
	text_puts(text, codes[color]);
	*escaped = text_size(text);
}

bool job_accept_damage(struct write_job *job, const struct ftd_record *damage)
{
	CLEANUP(text_free) struct text words = { 0 };

	if (!job->options.strict)
		return true;
	if (!text_init(&words, sizeof(job->error.message)))
		return error_no_memory(&job->error);
	describe_damage(job->capture, damage, &words);
	return error_set(&job->error, FTD_ERR_DAMAGE,
	                 "%s: CPU %u has damage (%s) %.*s; without `.strict`, the rest is decoded",
	                 cpu_at(job->capture, damage->lane)->pages.path, damage->cpu,
	                 damage_name(damage->damage), (int)MIN(text_size(&words), 300),
	                 words.start);
}

/* A selection by time may skip all the damage. The index still shows that there was some. */
static bool is_all_damage(const struct write_job *job)
{
	const struct ftd_capture *capture = job->capture;
	bool damaged = false;

	if (!job->selection || !job->selection->uses_index)
		return false;
	FOR_EACH_OF(const struct cpu_index, cpu, capture->index->cpus, cpu_count(capture)) {
		const struct cpu_position *end =
			&cpu->segments.items[cpu->segments.count - 1].position;

		damaged |= end->damaged || end->entries;
	}
	return damaged;
}

bool job_check_outcome(struct write_job *job)
{
	struct symbols *symbols = &job->capture->facts->symbols;

	if (job->selection)
		selection_warn_of_filter(job->selection);
	if (!contents_check_memory(&job->capture->contents, &job->error))
		return false;
	if (symbols->loaded && symbols->error.code)
		return error_copy(&job->error, &symbols->error);
	if (job->summary.records || (job->selection && job->capture->has_records) ||
	    !(job->summary.damaged || is_all_damage(job)))
		return true;
	return error_set(
		&job->error, FTD_ERR_INPUT,
		"%s: no record could be decoded; check that these are raw pages with their own formats, or try `.endian` and `.page_size`",
		job->capture->contents.path);
}

void summary_finish(struct ftd_summary *summary, const struct ftd_capture *capture,
                    const struct ftd_selection *selection)
{
	summary->overwritten = summary->dropped = summary->unsaved = 0;
	summary->damaged += capture->contents.damaged;
	summary->other_samples = capture->contents.other_samples;
	for (size_t i = 0; i < cpu_count(capture); i++) {
		const struct ftd_cpu *cpu = &cpu_at(capture, i)->about;

		if (!selection_has_cpu(selection, i))
			continue;
		summary->overwritten += cpu->overrun;
		summary->dropped += cpu->dropped + cpu->commit_overrun;
		summary->unsaved += capture->index->cpus[i].unsaved;
	}
}
