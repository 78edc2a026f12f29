/*
 * Cuts bytes into records for the survey, however they arrive and however torn they are. After
 * damage it goes on at the next record that is too exact to be chance. Compressed records together
 * form one zstd frame, whose contents are a stream of their own.
 */
#include <errno.h>
#include <poll.h>
#include <zstd_errors.h>

#include "contents/scratch.h"
#include "input/perf/recording.h"
#include "input/tracedat/tracedat.h"

#define BUFFER_SIZE (256U << 10)    /* more than two of the largest records */
#define MAX_DISORDER 60000000000ULL /* nanoseconds, in one ring: far more than nesting explains */
/*
 * perf goes to sleep only after it has found every ring empty. So once it has been silent for this
 * long after a round, it holds nothing older than what it has sent.
 */
#define ASLEEP_MS 500

struct perf_stream {
	struct recording *recording;
	uint16_t file;     /* that its bytes can be read from again, or IN_SPOOL */
	uint64_t position; /* of the buffer, in the input */
	struct flaw flaw;  /* that it is looking for the end of */
	uint64_t payload;  /* bytes still to come of the data that follows a record */
	byte_list
		joined; /* a record with the formats or kallsyms, from its payload or its pieces */

	ZSTD_DCtx *zstd;              /* NULL until the first compressed record */
	struct perf_stream *unpacked; /* likewise */
	bool is_unpacked;
	bool is_spoilt; /* nothing in a frame is trusted after damage: blocks copy from those before
	                 */

	size_t size;
	uint8_t buffer[BUFFER_SIZE];
};

static struct perf_stream *stream_new(struct recording *recording, uint16_t file, uint64_t position)
{
	struct perf_stream *stream = calloc(1, sizeof(*stream));

	if (!allocated(stream, &recording->error))
		return NULL;
	stream->recording = recording;
	stream->file = file;
	stream->position = position;
	return stream;
}

void stream_free(struct perf_stream *stream)
{
	if (!stream)
		return;
	stream_free(stream->unpacked);
	ZSTD_freeDCtx(stream->zstd);
	free(stream->joined.items);
	free(stream);
}

static void end_flaw(struct perf_stream *stream, size_t at)
{
	if (!stream->flaw.damage)
		return;
	stream->flaw.size = stream->position + at - stream->flaw.offset;
	if (stream->unpacked && stream->flaw.size > PERF_HEADER_SIZE)
		stream->unpacked->is_spoilt = true;
	survey_flaw(stream->recording, stream->flaw);
	stream->flaw.damage = FTD_DAMAGE_NONE;
}

/* Adds to the joined record, unless that and the payload to come would be too large. */
static void join(struct perf_stream *stream, const void *bytes, size_t size)
{
	if (stream->joined.count + size + stream->payload <= MAX_SECTION_SIZE)
		bytes_append(&stream->joined, bytes, size, &stream->recording->error);
}

static void take_joined(struct perf_stream *stream)
{
	struct perf_record record = { stream->joined.items, 0, (uint32_t)stream->joined.count };

	record.type = (uint32_t)perf_field(&stream->recording->events, record, 0, 4);
	if (record.size >= PERF_HEADER_SIZE)
		survey_record(stream->recording, record);
	stream->joined.count = 0;
}

/* Returns how many of the bytes at `at` are the payload's. */
static size_t take_payload(struct perf_stream *stream, size_t at)
{
	size_t size = (size_t)MIN(stream->payload, stream->size - at);

	stream->payload -= size;
	if (stream->joined.count)
		join(stream, stream->buffer + at, size);
	if (!stream->payload)
		take_joined(stream);
	return size;
}

HOT_INLINE bool has_sane_header(struct perf_record record)
{
	return record.type && (record.type < PERF_RECORD_TYPE_LIMIT || is_simpleperfs(record)) &&
	       record.size >= PERF_HEADER_SIZE &&
	       (record.type >= PERF_RECORD_HEADER_ATTR || record.size % 8 == 0);
}

/* What became of the bytes at one place. */
enum outcome {
	TAKEN,
	REJECTED,
	INCOMPLETE,
};

/* The record at `at`, if all of it is there. */
HOT_INLINE enum outcome look_at(const struct perf_stream *stream, size_t at, bool big_endian,
                                struct perf_record *record)
{
	if (UNLIKELY(stream->size - at < PERF_HEADER_SIZE))
		return INCOMPLETE;
	*record = perf_record_at(stream->buffer + at, big_endian);
	if (UNLIKELY(!has_sane_header(*record)))
		return REJECTED;
	return LIKELY(record->size <= stream->size - at) ? TAKEN : INCOMPLETE;
}

static void walk(struct perf_stream *stream, size_t added, bool can_wait);

static void unpack(struct perf_stream *stream, ZSTD_inBuffer in)
{
	struct recording *recording = stream->recording;
	struct perf_stream *unpacked = stream->unpacked;
	ZSTD_outBuffer out = { 0 };

	unpacked->is_unpacked = true;
	recording->previous = PREVIOUS_OTHER;
	if (recording->pipe < 0)
		recording->contents->quota.packed += in.size;
	while (!unpacked->is_spoilt && !recording->error.code &&
	       (in.pos < in.size || out.pos == out.size)) {
		out = (ZSTD_outBuffer){ unpacked->buffer + unpacked->size,
			                BUFFER_SIZE - unpacked->size, 0 };
		size_t result = ZSTD_decompressStream(stream->zstd, &out, &in);

		if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
			error_no_memory(&recording->error);
		else if (ZSTD_isError(result))
			unpacked->is_spoilt = true;
		else if (recording->pipe >= 0 ||
		         quota_claim(recording->contents, out.pos, &recording->error))
			walk(unpacked, out.pos, true);
	}
}

static enum outcome take_packed(struct perf_stream *stream, struct perf_record record, size_t at)
{
	struct recording *recording = stream->recording;
	bool is_padded = record.type == PERF_RECORD_COMPRESSED2;
	struct view packed = perf_bytes_from(record, is_padded ? 16 : PERF_HEADER_SIZE);

	if (is_padded)
		packed.size =
			(size_t)MIN(packed.size, perf_field(&recording->events, record, 8, 8));
	bool starts_frame = packed.size >= 4 && load32(packed.data, false) == ZSTD_MAGICNUMBER;

	if (stream->is_unpacked || (stream->flaw.damage && !stream->zstd && !starts_frame))
		return REJECTED;
	end_flaw(stream, at);
	if (!stream->zstd) {
		stream->zstd = ZSTD_createDCtx();
		stream->unpacked = stream_new(recording, IN_SPOOL, 0);
	}
	if (!allocated(stream->zstd, &recording->error) || !stream->unpacked)
		return TAKEN;
	unpack(stream, (ZSTD_inBuffer){ packed.data, packed.size, 0 });
	if (stream->unpacked->is_spoilt)
		survey_flaw(recording, (struct flaw){ FTD_DAMAGE_GARBAGE, stream->position + at,
		                                      record.size });
	return TAKEN;
}

static bool are_far_apart(uint64_t a, uint64_t b)
{
	return a - b + MAX_DISORDER > 2 * MAX_DISORDER;
}

/*
 * A time is wild if its neighbours in the ring agree with each other, and not with it. Returns
 * where the sample belongs, or PERF_END_OF_TIME if the next one has yet to come.
 */
static uint64_t place_in_time(const struct perf_stream *stream, uint32_t cpu, uint64_t time,
                              size_t next_at, bool can_wait)
{
	const struct recording *recording = stream->recording;
	const struct perf_events *events = &recording->events;
	uint64_t previous = cpu < recording->plan.cpus.count
	                            ? recording->plan.cpus.items[cpu].previous_time
	                            : 0;
	struct perf_record record;
	struct perf_sample next;
	enum outcome outcome = look_at(stream, next_at, events->big_endian, &record);

	if (outcome == INCOMPLETE && can_wait && stream->file != IN_SPOOL)
		return PERF_END_OF_TIME;
	bool is_wild =
		outcome == TAKEN && record.type == PERF_RECORD_SAMPLE &&
		perf_parse_sample(events, record, events->big_endian, &next) == SAMPLE_TRACEPOINT &&
		next.cpu == cpu && are_far_apart(time, next.time) &&
		!are_far_apart(previous ? previous : recording->latest, next.time);

	return is_wild ? next.time : time;
}

/* `time` is where it belongs, which is not its own if that is wild. */
HOT_INLINE void survey_sample(struct recording *recording, struct perf_record record,
                              const struct perf_sample *sample, uint64_t time, uint16_t file,
                              uint64_t position)
{
	struct perf_plan *plan = &recording->plan;
	int32_t *seen = &recording->seen[(uint32_t)sample->tid % RECENT_TASKS];

	if (UNLIKELY(recording->previous != PREVIOUS_SAMPLE ||
	             sample->cpu != recording->previous_cpu))
		survey_turn_to_cpu(recording, sample->cpu, time);
	if (UNLIKELY(*seen != sample->tid))
		perf_names_add_ids(&recording->names, sample->tgid, sample->tid, sample->pid);
	*seen = sample->tid;
	if (file == IN_SPOOL)
		position = plan_spool(plan, record.bytes, record.size);
	if (UNLIKELY(recording->error.code))
		return;
	struct cpu_plan *cpu = &plan->cpus.items[sample->cpu];

	if (LIKELY(time == sample->time))
		plan_add_sample(plan, cpu, file, position, record.size, time);
	else
		plan_add(plan, cpu,
		         (struct plan_step){ position, record.size, .first = time, .file = file,
		                             .kind = STEP_WILD });
	recording->latest = MAX(recording->latest, time);
	recording->largest = MAX(recording->largest, record.size);
}

HOT_INLINE enum outcome take_sample(struct perf_stream *stream, struct perf_record record,
                                    size_t at, bool big_endian, bool can_wait)
{
	struct recording *recording = stream->recording;
	uint32_t cpus = recording->contents->possible_cpus;
	struct perf_sample sample;
	enum sample_kind kind = perf_parse_sample(&recording->events, record, big_endian, &sample);

	/* After damage, only its ID can vouch for a sample of another kind. */
	if (UNLIKELY(kind == SAMPLE_OTHER) && (!stream->flaw.damage || recording->events.id_at)) {
		end_flaw(stream, at);
		recording->contents->other_samples++;
		recording->has_started = true;
		recording->previous = PREVIOUS_OTHER;
		return TAKEN;
	}
	if (UNLIKELY(kind != SAMPLE_TRACEPOINT || (sample.cpu >= cpus && cpus)))
		return REJECTED;
	uint64_t time = sample.time;

	if (UNLIKELY(are_far_apart(time, recording->latest)) && sample.in_cpu_ring &&
	    recording->largest)
		time = place_in_time(stream, sample.cpu, time, at + record.size, can_wait);
	if (UNLIKELY(time == PERF_END_OF_TIME))
		return INCOMPLETE;
	if (UNLIKELY(stream->flaw.damage))
		end_flaw(stream, at);
	survey_sample(recording, record, &sample, time, stream->file, stream->position + at);
	return TAKEN;
}

static enum outcome take_other(struct perf_stream *stream, struct perf_record record, size_t at)
{
	struct recording *recording = stream->recording;

	if (record.type == PERF_RECORD_COMPRESSED || record.type == PERF_RECORD_COMPRESSED2)
		return take_packed(stream, record, at);
	if (!perf_is_credible(&recording->events, record, !stream->flaw.damage,
	                      recording->has_started))
		return REJECTED;
	end_flaw(stream, at);
	stream->payload = perf_payload_size(&recording->events, record);
	if (stream->payload) {
		plan_break(&recording->plan);
		stream->joined.count = 0;
		/* Without perf's padding, the formats follow their size as in simpleperf's record.
		 */
		if (record.type != PERF_RECORD_AUXTRACE)
			join(stream, record.bytes,
			     is_simpleperfs(record) ? record.size : SIZED_TEXT_AT);
	} else if (record.type == SIMPLEPERF_SPLIT) {
		join(stream, record.bytes + PERF_HEADER_SIZE, record.size - PERF_HEADER_SIZE);
	} else if (record.type == SIMPLEPERF_SPLIT_END) {
		take_joined(stream);
	} else {
		survey_record(recording, record);
	}
	return TAKEN;
}

static void step_over(struct perf_stream *stream, size_t at, enum outcome outcome)
{
	enum ftd_damage damage = outcome == INCOMPLETE ? FTD_DAMAGE_CUT_PAGE : FTD_DAMAGE_GARBAGE;

	stream->is_spoilt = stream->is_unpacked;
	if (!stream->flaw.damage)
		stream->flaw = (struct flaw){ damage, stream->position + at, 0 };
	/* The record that announces the formats may be what was damaged. */
	if (stream->file != IN_SPOOL && stream->size - at >= PERF_HEADER_SIZE &&
	    memcmp(stream->buffer + at, TRACEDAT_MAGIC, PERF_HEADER_SIZE) == 0) {
		const struct raw_file *file = &stream->recording->files.items[stream->file];
		struct cursor rest = { .file = file,
			               .at = stream->position + at,
			               .end = file->size };

		perf_read_feature(stream->recording, FEATURE_TRACING_DATA, rest);
	}
}

/* Returns how many bytes it is done with. */
HOT_INLINE size_t walk_in_order(struct perf_stream *stream, bool big_endian, bool can_wait)
{
	struct perf_record record;
	size_t at = 0;

	while (at < stream->size && !stream->is_spoilt && !stream->recording->error.code) {
		if (UNLIKELY(stream->payload)) {
			at += take_payload(stream, at);
			continue;
		}
		enum outcome outcome = look_at(stream, at, big_endian, &record);

		if (LIKELY(outcome == TAKEN))
			outcome = LIKELY(record.type == PERF_RECORD_SAMPLE)
			                  ? take_sample(stream, record, at, big_endian, can_wait)
			                  : take_other(stream, record, at);
		if (LIKELY(outcome == TAKEN))
			at += record.size;
		else if (outcome == INCOMPLETE && can_wait)
			break;
		else
			step_over(stream, at++, outcome);
	}
	return at;
}

/* `added` bytes have been put at the end of the buffer. Some room is always left there. */
static void walk(struct perf_stream *stream, size_t added, bool can_wait)
{
	stream->size += added;
	size_t at = stream->recording->events.big_endian ? walk_in_order(stream, true, can_wait)
	                                                 : walk_in_order(stream, false, can_wait);

	stream->position += at;
	stream->size -= at;
	memmove(stream->buffer, stream->buffer + at, stream->size);
}

/* `is_cut` says that more should have come. */
static void finish(struct perf_stream *stream, bool is_cut)
{
	walk(stream, 0, false);
	const struct perf_stream *unpacked = stream->unpacked;

	is_cut |= stream->payload || (unpacked && unpacked->size && !unpacked->is_spoilt);
	if (is_cut && !stream->flaw.damage)
		stream->flaw = (struct flaw){ FTD_DAMAGE_CUT_PAGE, stream->position, 0 };
	end_flaw(stream, 0);
}

void stream_read_file(struct recording *recording, const struct raw_file *file, uint64_t start,
                      uint64_t end, bool is_cut)
{
	struct ftd_error *error = &recording->error;

	if (error->code || !LIST_PUSH(&recording->files, error, *file))
		return;
	struct perf_stream *stream =
		stream_new(recording, (uint16_t)(recording->files.count - 1), start);

	for (size_t size; stream && start < end && !error->code; start += size) {
		size = (size_t)MIN(BUFFER_SIZE - stream->size, end - start);
		if (contents_progress(recording->contents, (double)start / (double)end, error) &&
		    raw_read_once(file, start, stream->buffer + stream->size, size, error))
			walk(stream, size, true);
	}
	if (stream && !error->code)
		finish(stream, is_cut);
	stream_free(stream);
}

void stream_start_pipe(struct recording *recording, struct view first_bytes, size_t start)
{
	struct contents *contents = recording->contents;
	struct perf_stream *stream = recording->stream = stream_new(recording, IN_SPOOL, start);

	if (stream &&
	    scratch_open(contents, contents->path, &recording->plan.spool, &recording->error)) {
		memcpy(stream->buffer, first_bytes.data + start, first_bytes.size - start);
		walk(stream, first_bytes.size - start, true);
	}
}

static bool can_read(int fd, int patience_ms)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN };

	return TEMP_FAILURE_RETRY(poll(&wanted, 1, patience_ms)) != 0;
}

bool stream_read_pipe(struct recording *recording)
{
	struct perf_stream *stream = recording->stream;
	uint64_t position = stream->position;
	int fd = recording->pipe;

	/* Another reader may take the bytes that wake us, so no wait is for ever. */
	pthread_mutex_unlock(&recording->lock);
	bool was_silent = !can_read(fd, ASLEEP_MS);

	pthread_mutex_lock(&recording->lock);
	if (recording->pipe < 0 || recording->error.code)
		return true;
	if (!can_read(fd, 0)) {
		if (was_silent && position == stream->position && !stream->size &&
		    recording->previous == PREVIOUS_ROUND)
			survey_release(recording, recording->latest + 1);
		return !was_silent;
	}
	ssize_t got = TEMP_FAILURE_RETRY(
		read(fd, stream->buffer + stream->size, BUFFER_SIZE - stream->size));

	if (got > 0) {
		walk(stream, (size_t)got, true);
	} else if (!got) {
		finish(stream, false);
		survey_end(recording);
		recording->pipe = -1;
	} else if (errno != EAGAIN) {
		error_errno(&recording->error, FTD_ERR_INPUT, "%s: cannot read",
		            recording->contents->path);
	}
	return !was_silent;
}
