#include "input/perf/recording.h"

#include <errno.h>
#include <poll.h>

/*
 * perf goes to sleep only after it has found every ring empty. So once it has been silent for this
 * long after a round, it holds nothing older than what it has sent.
 */
#define ASLEEP_MS 500

static void release(void *object)
{
	struct recording *recording = object;

	stream_free(&recording->stream);
	survey_free(&recording->survey);
	free(recording->files.items);
}

struct recording *recording_new(struct contents *contents, bool big_endian, struct ftd_error *error)
{
	struct recording *recording = contents_new(contents, sizeof(*recording), release, error);

	if (!recording)
		return NULL;
	*recording = (struct recording){ .lock = PTHREAD_MUTEX_INITIALIZER, .pipe = -1 };
	survey_init(&recording->survey, contents, big_endian);
	return recording;
}

void recording_read_file(struct recording *recording, const struct raw_file *file, uint64_t start,
                         uint64_t end, bool is_cut)
{
	struct survey *survey = &recording->survey;
	CLEANUP(stream_free) struct perf_stream stream = { 0 };

	if (!LIST_PUSH(&recording->files, &survey->error, *file))
		return;
	stream_init(&stream, survey, file, (uint16_t)(recording->files.count - 1), start);
	for (size_t size;
	     start < end && survey_ok(survey) &&
	     contents_progress(survey->contents, (double)start / (double)end, &survey->error);
	     start += size) {
		uint8_t *room = stream_room(&stream, &size);

		size = (size_t)MIN(size, end - start);
		if (raw_read_once(file, start, room, size, &survey->error))
			stream_add(&stream, size);
	}
	if (survey_ok(survey))
		stream_end(&stream, is_cut);
}

static bool can_read(int fd, int patience_ms)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN };

	return TEMP_FAILURE_RETRY(poll(&wanted, 1, patience_ms)) != 0;
}

static bool may_be_asleep(const struct recording *recording)
{
	const struct survey *survey = &recording->survey;

	return survey->is_live && survey->previous == PREVIOUS_ROUND && !recording->stream.size &&
	       survey->horizon <= survey->latest;
}

static void read_some(struct recording *recording)
{
	struct survey *survey = &recording->survey;
	size_t size;
	uint8_t *room = stream_room(&recording->stream, &size);
	ssize_t got = TEMP_FAILURE_RETRY(read(recording->pipe, room, size));

	if (got > 0) {
		stream_add(&recording->stream, (size_t)got);
	} else if (!got) {
		recording->pipe = -1;
		stream_end(&recording->stream, false);
		survey_end(survey);
	} else if (errno != EAGAIN) {
		error_errno(&survey->error, FTD_ERR_INPUT, "%s: cannot read",
		            survey->contents->path);
	}
}

bool recording_read_pipe(struct recording *recording)
{
	struct survey *survey = &recording->survey;
	uint64_t position = recording->stream.position;
	int fd = recording->pipe;

	/* Another reader may take the bytes that wake us, so no wait is for ever. */
	pthread_mutex_unlock(&recording->lock);
	bool was_silent = !can_read(fd, ASLEEP_MS);

	pthread_mutex_lock(&recording->lock);
	if (recording->pipe < 0 || !survey_ok(survey))
		return true;
	if (can_read(fd, 0))
		read_some(recording);
	else if (was_silent && position == recording->stream.position && may_be_asleep(recording))
		survey_release(survey, survey->latest + 1);
	return !was_silent;
}

int32_t recording_find_tgid(void *context, int32_t pid)
{
	struct recording *recording = context;

	pthread_mutex_lock(&recording->lock);
	int32_t tgid = perf_names_tgid(&recording->survey.names, pid);

	pthread_mutex_unlock(&recording->lock);
	return tgid;
}
