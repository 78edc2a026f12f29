#include "input/perf/stream.h"

#include <zstd_errors.h>

#include "contents/scratch.h"
#include "input/perf/features.h"
#include "input/tracedat/constants.h"

#define BUFFER_SIZE (256U << 10) /* more than two of the largest records */

enum likelihood {
	NOT_A_RECORD,
	POSSIBLE, /* good enough where a record is expected */
	CERTAIN,
};

bool stream_init(struct perf_stream *stream, struct survey *survey, const struct raw_file *origin,
                 uint16_t file, uint64_t position)
{
	*stream = (struct perf_stream){ .survey = survey,
		                        .origin = origin,
		                        .file = origin ? file : IN_SPOOL,
		                        .position = position,
		                        .buffer = malloc(BUFFER_SIZE) };
	if (!stream->buffer)
		return error_no_memory(&survey->error);
	return true;
}

void stream_free(struct perf_stream *stream)
{
	if (stream->unpacked)
		stream_free(stream->unpacked);
	free(stream->unpacked);
	free(stream->joined);
	free(stream->buffer);
	ZSTD_freeDCtx(stream->zstd);
}

uint8_t *stream_room(const struct perf_stream *stream, size_t *size)
{
	*size = BUFFER_SIZE - stream->size;
	return stream->buffer + stream->size;
}

static bool is_packed(struct perf_record record)
{
	return record.type == PERF_RECORD_COMPRESSED || record.type == PERF_RECORD_COMPRESSED2;
}

static ZSTD_inBuffer packed_bytes(const struct perf_events *events, struct perf_record record)
{
	bool is_padded = record.type == PERF_RECORD_COMPRESSED2;
	size_t start = MIN(is_padded ? 16 : PERF_HEADER_SIZE, record.size);
	uint64_t size = is_padded ? perf_field(events, record, PERF_HEADER_SIZE, 8) : record.size;

	return (ZSTD_inBuffer){ record.bytes + start, (size_t)MIN(size, record.size - start), 0 };
}

static bool starts_frame(ZSTD_inBuffer packed)
{
	return packed.size >= 4 && load32(packed.src, false) == ZSTD_MAGICNUMBER;
}

HOT_INLINE bool is_simpleperfs(struct perf_record record)
{
	return record.type >= SIMPLEPERF_KERNEL_SYMBOL && record.type < SIMPLEPERF_TYPE_LIMIT;
}

HOT_INLINE bool has_sane_header(struct perf_record record)
{
	return record.type && (record.type < PERF_RECORD_TYPE_LIMIT || is_simpleperfs(record)) &&
	       record.size >= PERF_HEADER_SIZE &&
	       (record.type >= PERF_RECORD_HEADER_ATTR || record.size % 8 == 0);
}

static bool parse_tracepoint(const struct perf_events *events, struct perf_record record,
                             struct perf_sample *sample)
{
	return perf_parse_sample(events, record, events->big_endian, sample) == SAMPLE_TRACEPOINT;
}

/* Where a record's type or size is damaged, it would swallow samples without a trace. */
static bool hides_sample(const struct perf_events *events, struct perf_record record)
{
	struct perf_sample sample;

	if (parse_tracepoint(events, record, &sample))
		return true;
	for (uint32_t at = PERF_HEADER_SIZE; at + PERF_HEADER_SIZE <= record.size; at += 8) {
		struct perf_record inner = perf_record_at(record.bytes + at, events->big_endian);

		if (inner.type == PERF_RECORD_SAMPLE && inner.size <= record.size - at &&
		    parse_tracepoint(events, inner, &sample))
			return true;
	}
	return false;
}

/* The records that we use, and their sizes without header and trailer. */
static const struct {
	uint8_t least, most;
} body_sizes[] = {
	[PERF_RECORD_LOST] = { 16, 16 },
	[PERF_RECORD_COMM] = { 16, 8 + 64 }, /* /proc gives longer names than the kernel keeps */
	[PERF_RECORD_THROTTLE] = { 24, 24 },
	[PERF_RECORD_FORK] = { 24, 24 },
	[PERF_RECORD_LOST_SAMPLES] = { 8, 8 },
};

static enum likelihood likelihood_of(const struct perf_stream *stream, struct perf_record record)
{
	const struct perf_events *events = &stream->survey->events;
	struct perf_trailer trailer;

	if (is_packed(record) && stream->is_unpacked)
		return NOT_A_RECORD;
	if (is_packed(record))
		return stream->zstd || starts_frame(packed_bytes(events, record)) ? CERTAIN
		                                                                  : POSSIBLE;
	if (record.type < ARRAY_SIZE(body_sizes) && body_sizes[record.type].most) {
		bool fits = perf_parse_trailer(events, record, &trailer);
		uint32_t size = record.size - PERF_HEADER_SIZE - trailer.size;

		return fits && size >= body_sizes[record.type].least &&
		                       size <= body_sizes[record.type].most
		               ? CERTAIN
		               : NOT_A_RECORD;
	}
	if (record.type == PERF_RECORD_FINISHED_ROUND)
		return record.size == PERF_HEADER_SIZE ? CERTAIN : NOT_A_RECORD;
	if (record.type == PERF_RECORD_HEADER_ATTR && !stream->survey->has_started) {
		uint64_t size = perf_field(events, record, PERF_HEADER_SIZE + 4, 4);

		return size >= PERF_ATTR_SIZE_VER0 && size < record.size ? CERTAIN : NOT_A_RECORD;
	}
	return POSSIBLE;
}

/* Nothing in a frame can be trusted after damage, since each block copies from those before. */
static void give_up_unpacking(struct perf_stream *stream)
{
	if (stream->unpacked)
		stream->unpacked->has_ended = true;
}

static void end_flaw(struct perf_stream *stream, size_t at)
{
	if (!stream->flaw.damage)
		return;
	stream->flaw.size = stream->position + at - stream->flaw.offset;
	if (stream->flaw.size > PERF_HEADER_SIZE)
		give_up_unpacking(stream);
	survey_flaw(stream->survey, stream->flaw);
	stream->flaw.damage = FTD_DAMAGE_NONE;
}

/* Adds `bytes` to the joined record, and leaves room for `more`. */
static bool join(struct perf_stream *stream, struct view bytes, uint64_t more)
{
	uint64_t size = stream->joined_size + bytes.size + more;

	if (size > MAX_SECTION_SIZE)
		return false;
	uint8_t *larger = realloc(stream->joined, (size_t)size + 1);

	if (!larger)
		return error_no_memory(&stream->survey->error);
	stream->joined = larger;
	memcpy(larger + stream->joined_size, bytes.data, bytes.size);
	stream->joined_size += bytes.size;
	return true;
}

static void take_joined(struct perf_stream *stream)
{
	struct survey *survey = stream->survey;

	if (stream->joined_size >= PERF_HEADER_SIZE)
		survey_record(survey, (struct perf_record){
					      stream->joined,
					      load32(stream->joined, survey->events.big_endian),
					      (uint32_t)stream->joined_size });
	stream->joined_size = 0;
}

/* Returns how many of the bytes at `at` are the payload's. */
static size_t take_payload(struct perf_stream *stream, size_t at)
{
	size_t size = (size_t)MIN(stream->payload, stream->size - at);

	stream->payload -= size;
	if (stream->joins_payload) {
		memcpy(stream->joined + stream->joined_size, stream->buffer + at, size);
		stream->joined_size += size;
	}
	if (!stream->payload)
		take_joined(stream);
	return size;
}

/* How many bytes follow a record, beyond the size in its header. */
static uint64_t payload_size(const struct perf_events *events, struct perf_record record)
{
	if (record.type == PERF_RECORD_AUXTRACE)
		return perf_field(events, record, PERF_HEADER_SIZE, 8);
	/* simpleperf has the formats inside this record. */
	if (record.type == PERF_RECORD_HEADER_TRACING_DATA && record.size <= 16)
		return perf_field(events, record, PERF_HEADER_SIZE, 4);
	return is_simpleperfs(record) ? (uint64_t)load16(record.bytes + 4, events->big_endian) << 16
	                              : 0;
}

static void expect_payload(struct perf_stream *stream, struct perf_record record)
{
	/* Without perf's padding, the formats follow their size as they do in simpleperf's record.
	 */
	struct view start = { (const char *)record.bytes,
		              is_simpleperfs(record) ? record.size : SIZED_TEXT_AT };

	plan_break(&stream->survey->plan);
	stream->joined_size = 0;
	stream->joins_payload =
		record.type != PERF_RECORD_AUXTRACE && join(stream, start, stream->payload);
}

static bool start_unpacking(struct perf_stream *stream)
{
	stream->unpacked = calloc(1, sizeof(*stream->unpacked));
	stream->zstd = stream->unpacked ? ZSTD_createDCtx() : NULL;
	if (!stream->zstd || !stream_init(stream->unpacked, stream->survey, NULL, IN_SPOOL, 0)) {
		error_no_memory(&stream->survey->error);
		return false;
	}
	stream->unpacked->is_unpacked = true;
	return true;
}

static void unpack(struct perf_stream *stream, struct perf_record record, size_t at)
{
	struct survey *survey = stream->survey;
	ZSTD_inBuffer in = packed_bytes(&survey->events, record);
	ZSTD_outBuffer out = { 0 };

	if (!stream->unpacked && !start_unpacking(stream))
		return;
	survey->previous = PREVIOUS_OTHER;
	if (!survey->is_live)
		survey->contents->quota.packed += in.size;
	while (!stream->unpacked->has_ended && survey_ok(survey) &&
	       (in.pos < in.size || out.pos == out.size)) {
		out.dst = stream_room(stream->unpacked, &out.size);
		out.pos = 0;
		size_t result = ZSTD_decompressStream(stream->zstd, &out, &in);

		if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
			error_no_memory(&survey->error);
		else if (ZSTD_isError(result))
			give_up_unpacking(stream);
		else if (survey->is_live || quota_claim(survey->contents, out.pos, &survey->error))
			stream_add(stream->unpacked, out.pos);
	}
	if (stream->unpacked->has_ended)
		survey_flaw(survey, (struct flaw){ FTD_DAMAGE_GARBAGE, stream->position + at,
		                                   record.size });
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

/* Where a sample that may be wild belongs, by the next one. PERF_END_OF_TIME if that has yet to
 * come. */
static uint64_t place_in_time(const struct perf_stream *stream, uint32_t cpu, uint64_t time,
                              size_t next_at, bool can_wait)
{
	const struct survey *survey = stream->survey;
	struct perf_record record;
	struct perf_sample next;
	enum outcome outcome = look_at(stream, next_at, survey->events.big_endian, &record);

	if (outcome == INCOMPLETE && can_wait && !survey->is_live && !stream->is_unpacked)
		return PERF_END_OF_TIME;
	bool is_wild = outcome == TAKEN && record.type == PERF_RECORD_SAMPLE &&
	               parse_tracepoint(&survey->events, record, &next) && next.cpu == cpu &&
	               survey_is_wild(survey, cpu, time, next.time);

	return is_wild ? next.time : time;
}

static enum outcome take_other_sample(struct perf_stream *stream, size_t at)
{
	struct survey *survey = stream->survey;

	if (stream->flaw.damage && !survey->events.id_at)
		return REJECTED;
	end_flaw(stream, at);
	survey->contents->other_samples++;
	survey->has_started = true;
	survey->previous = PREVIOUS_OTHER;
	return TAKEN;
}

HOT_INLINE enum outcome take_sample(struct perf_stream *stream, struct perf_record record,
                                    size_t at, bool big_endian, bool can_wait)
{
	struct survey *survey = stream->survey;
	struct perf_sample sample;
	enum sample_kind kind = perf_parse_sample(&survey->events, record, big_endian, &sample);

	if (UNLIKELY(kind != SAMPLE_TRACEPOINT))
		return kind == SAMPLE_OTHER ? take_other_sample(stream, at) : REJECTED;
	if (UNLIKELY(sample.cpu >= survey->cpu_limit) && survey->cpu_limit)
		return REJECTED;
	uint64_t time =
		survey_may_be_wild(survey, &sample)
			? place_in_time(stream, sample.cpu, sample.time, at + record.size, can_wait)
			: sample.time;

	if (UNLIKELY(time == PERF_END_OF_TIME))
		return INCOMPLETE;
	if (UNLIKELY(stream->flaw.damage))
		end_flaw(stream, at);
	survey_sample(survey, record, &sample, time,
	              (struct record_place){ stream->file, stream->position + at });
	return TAKEN;
}

static enum outcome take_other(struct perf_stream *stream, struct perf_record record, size_t at)
{
	if (likelihood_of(stream, record) < (stream->flaw.damage ? CERTAIN : POSSIBLE) ||
	    (!is_packed(record) && hides_sample(&stream->survey->events, record)))
		return REJECTED;
	end_flaw(stream, at);
	stream->payload = payload_size(&stream->survey->events, record);
	if (is_packed(record))
		unpack(stream, record, at);
	else if (stream->payload)
		expect_payload(stream, record);
	else if (record.type == SIMPLEPERF_SPLIT)
		join(stream, perf_bytes_from(record, PERF_HEADER_SIZE), 0);
	else if (record.type == SIMPLEPERF_SPLIT_END)
		take_joined(stream);
	else
		survey_record(stream->survey, record);
	return TAKEN;
}

/* The record that announces the formats may be what was damaged. */
static void look_for_formats(struct perf_stream *stream, size_t at)
{
	struct survey *survey = stream->survey;

	if (!stream->origin || stream->size - at < PERF_HEADER_SIZE ||
	    memcmp(stream->buffer + at, TRACEDAT_MAGIC, PERF_HEADER_SIZE) != 0)
		return;
	survey_feature(survey, FEATURE_TRACING_DATA,
	               (struct cursor){ .file = stream->origin,
	                                .at = stream->position + at,
	                                .end = stream->origin->size });
}

static void step_over(struct perf_stream *stream, size_t at, enum outcome outcome)
{
	stream->has_ended = stream->is_unpacked;
	if (!stream->flaw.damage)
		stream->flaw = (struct flaw){ outcome == INCOMPLETE ? FTD_DAMAGE_CUT_PAGE
			                                            : FTD_DAMAGE_GARBAGE,
			                      stream->position + at, 0 };
	look_for_formats(stream, at);
}

/* Returns how many bytes it is done with. */
HOT_INLINE size_t walk_in_order(struct perf_stream *stream, bool big_endian, bool can_wait)
{
	struct perf_record record;
	size_t at = 0;

	while (at < stream->size && !stream->has_ended && survey_ok(stream->survey)) {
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

static void walk(struct perf_stream *stream, bool can_wait)
{
	size_t at = stream->survey->events.big_endian ? walk_in_order(stream, true, can_wait)
	                                              : walk_in_order(stream, false, can_wait);

	stream->position += at;
	stream->size -= at;
	memmove(stream->buffer, stream->buffer + at, stream->size);
}

void stream_add(struct perf_stream *stream, size_t size)
{
	stream->size += size;
	walk(stream, true);
}

void stream_end(struct perf_stream *stream, bool is_cut)
{
	const struct perf_stream *unpacked = stream->unpacked;

	walk(stream, false);
	is_cut |= stream->payload || (unpacked && unpacked->size && !unpacked->has_ended);
	if (is_cut && !stream->flaw.damage)
		stream->flaw = (struct flaw){ FTD_DAMAGE_CUT_PAGE, stream->position, 0 };
	end_flaw(stream, 0);
}
