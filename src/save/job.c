#include "save/job.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "save/io.h"

void save_warn(struct save_job *job, const char *format, ...)
{
	char *warning = job->summary.warning;
	char addition[256];
	size_t used = strlen(warning);
	va_list args;

	va_start(args, format);
	vsnprintf(addition, sizeof(addition), format, args);
	va_end(args);
	if (!strstr(warning, addition))
		snprintf(warning + used, sizeof(job->summary.warning) - used, "%s%s",
		         used ? "; " : "", addition);
}

void save_warn_missing(struct save_job *job, const char *name, const char *cost)
{
	char reason[128];

	job->out_of_memory |= errno == ENOMEM;
	save_warn(job, "could not save %s (%s), so %s", name,
	          strerror_r(errno, reason, sizeof(reason)), cost);
}

char *save_read_text(struct save_job *job, int parent, const char *name)
{
	char *text = save_read_whole(parent, name);

	job->out_of_memory |= !text && errno == ENOMEM;
	return text;
}

bool save_stop_asked(const struct save_job *job)
{
	return job->options.stop && job->options.stop(job->options.context);
}
