/* Copies events/: the two headers, and each event's format. No page decodes without them. */
#include "save/steps.h"

#include <errno.h>
#include <stdio.h>

#include "save/io.h"

#define FORMAT_PATH_MAX ((size_t)2 * NAME_MAX + sizeof("events///format"))

/* Old kernels have the headers only at the top. */
static bool save_header(struct save_job *job, const char *name, bool required)
{
	enum copy_result result = dest_copy(&job->dest, name, job->live.instance, name);

	if (result == COPY_CANNOT_READ)
		result = dest_copy(&job->dest, name, job->live.top, name);
	if (result == COPY_CANNOT_WRITE)
		return dest_failed(&job->dest, name, job->error);
	if (result == COPY_CANNOT_READ && required)
		return error_errno(job->error, FTD_ERR_INPUT, "cannot read %s/%s", job->live.path,
		                   name);
	return true;
}

/* A probe or a module may go away while its events are listed, which is no fault. */
static void note_unreadable(struct save_job *job)
{
	if (errno != ENOENT && errno != ENODEV && errno != ENOTDIR)
		save_warn_missing(job, "some formats", "their records will not decode");
}

/* Files such as `enable` lie among the events. */
static bool is_no_folder(const struct save_job *job, const char *name)
{
	struct stat status;

	return fstatat(job->live.instance, name, &status, 0) == 0 && !S_ISDIR(status.st_mode);
}

static bool save_event(struct save_job *job, const char *system, const char *event)
{
	char folder[FORMAT_PATH_MAX], format[FORMAT_PATH_MAX];

	snprintf(folder, sizeof(folder), "events/%.*s/%.*s", NAME_MAX, system, NAME_MAX, event);
	snprintf(format, sizeof(format), "events/%.*s/%.*s/format", NAME_MAX, system, NAME_MAX,
	         event);
	if (dest_has(&job->dest, format) || is_no_folder(job, folder))
		return true;
	if (!dest_make_folder(&job->dest, folder))
		return dest_failed(&job->dest, folder, job->error);

	enum copy_result result = dest_copy(&job->dest, format, job->live.instance, format);

	if (result == COPY_CANNOT_READ)
		note_unreadable(job);
	if (result == COPY_CANNOT_WRITE)
		return dest_failed(&job->dest, format, job->error);
	return true;
}

static bool save_system(struct save_job *job, const char *system)
{
	char folder[FORMAT_PATH_MAX];

	snprintf(folder, sizeof(folder), "events/%.*s", NAME_MAX, system);

	AUTO_CLOSEDIR DIR *events = save_list(job->live.instance, folder);

	if (!events) {
		note_unreadable(job);
		return true;
	}
	if (!dest_make_folder(&job->dest, folder))
		return dest_failed(&job->dest, folder, job->error);
	for (const char *event; (event = next_name(events));) {
		if (!save_event(job, system, event))
			return false;
		dest_allow_urgent_work(&job->dest);
	}
	return true;
}

bool save_formats(struct save_job *job)
{
	AUTO_CLOSEDIR DIR *systems = save_list(job->live.instance, "events");

	if (!systems)
		return error_errno(job->error, FTD_ERR_INPUT, "cannot list %s/events",
		                   job->live.path);
	if (!dest_make_folder(&job->dest, "events"))
		return dest_failed(&job->dest, "events", job->error);
	if (!save_header(job, "events/header_page", true) ||
	    !save_header(job, "events/header_event", false))
		return false;
	for (const char *system; (system = next_name(systems));) {
		if (!save_system(job, system))
			return false;
	}
	return true;
}
