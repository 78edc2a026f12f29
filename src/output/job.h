/* One call of ftd_write, and the kinds of output that it can make. */
#pragma once

#include "output/sink.h"
#include "stream/selection.h"

struct write_job {
	const struct ftd_capture *capture;
	const struct ftd_selection *selection; /* may be NULL */
	struct ftd_write_options options;
	struct sink sink; /* open, unless the output is a folder */
	struct ftd_summary summary;
	struct ftd_error error;
};

bool write_text(struct write_job *job);
bool write_json(struct write_job *job);
bool write_timeline(struct write_job *job);
bool write_dat(struct write_job *job);
bool write_folder(struct write_job *job);

/* These return false, with the job's error set, if the job must stop. */
bool job_report_progress(struct write_job *job, double done);
bool job_accept_damage(struct write_job *job, const struct ftd_record *damage);
/* Once all is read: whether there was anything but damage, and the side files could be read. */
bool job_check_outcome(struct write_job *job);
