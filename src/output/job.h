/*
 * One call that writes output: its options, its sink, and its totals so far. It lives on the
 * caller's stack, and borrows the capture, the selection and the question. A writer makes one kind
 * of output; it counts what it reads into `summary`, and says in `error` why it failed.
 */
#pragma once

#include "output/sink.h"
#include "stream/selection.h"

struct write_job {
	const struct ftd_capture *capture;
	const struct ftd_selection *selection; /* may be NULL */
	const struct ftd_question *question;   /* NULL when records are written */
	struct ftd_write_options options;
	struct sink sink;                         /* open, unless the output is a folder */
	struct ftd_summary summary, good_summary; /* the second is of a diff's other capture */
	struct ftd_error error;
};

/* Checks the job's options, opens its sink, and calls the writer that it asks for. */
bool write_output(struct write_job *job);
/* What a capture holds, what was lost and what is damaged. It makes a job of its own. */
bool write_info(const struct ftd_capture *capture, const struct ftd_info_options *options,
                struct ftd_summary *summary, struct ftd_error *error);

bool write_text(struct write_job *job);
bool write_json(struct write_job *job);
bool write_timeline(struct write_job *job);
bool write_dat(struct write_job *job);
bool write_folder(struct write_job *job);
bool write_csv(struct write_job *job);
bool write_perfetto(struct write_job *job);

/* These return false, with the job's error set, if the job must stop. */
bool job_report_progress(struct write_job *job, double done);
bool job_accept_damage(struct write_job *job, const struct ftd_record *damage);
/* Once all is read: whether there was anything but damage, and the side files could be read. */
bool job_check_outcome(struct write_job *job);

enum color {
	COLOR_NONE,
	COLOR_HEADING,
	COLOR_WORST,
	COLOR_NOTE,
};

/* With FTD_TEXT_ESCAPE, makes a text fit for a terminal. So many bytes of it are `escaped`. */
void job_escape(const struct write_job *job, struct text *text, size_t *escaped);
/* With FTD_TEXT_COLOR, sets the color of what follows. No other control reaches the terminal. */
void job_color(const struct write_job *job, struct text *text, size_t *escaped, enum color color);

/* Adds what the kernel's counters say of the selected CPUs, once they have been read. */
void summary_finish(struct ftd_summary *summary, const struct ftd_capture *capture,
                    const struct ftd_selection *selection);
