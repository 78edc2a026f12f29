#include "save/job.h"

#include <stdarg.h>

struct path save_path(const char *format, ...)
{
	struct path path;
	va_list args;

	va_start(args, format);
	vsnprintf(path.text, sizeof(path.text), format, args);
	va_end(args);
	return path;
}

int open_to_read(struct path path)
{
	return open(path.text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

struct view read_short(struct save_job *job, struct path path)
{
	AUTO_CLOSE int fd = open_to_read(path);
	ssize_t size = fd < 0 ? -1 : TEMP_FAILURE_RETRY(read(fd, job->text, sizeof(job->text) - 1));

	job->text[MAX(size, 0)] = '\0';
	return size < 0 ? (struct view){ 0 } : view_of(job->text);
}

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
	job->out_of_memory |= errno == ENOMEM;
	save_warn(job, "could not save %s (%m), so %s", name, cost);
}
