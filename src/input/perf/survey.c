#include "input/perf/survey.h"

#include "base/bounds.h"
#include "input/perf/features.h"

#define MISC_FILTERED (1U << 15) /* PERF_RECORD_MISC_LOST_SAMPLES_BPF */
#define ID_INDEX_ENTRY_SIZE 32

void survey_init(struct survey *survey, struct contents *contents, bool big_endian)
{
	*survey = (struct survey){
		.contents = contents,
		.events = { .big_endian = big_endian },
		.spool = { .contents = contents },
		.plan = { .spool = &survey->spool },
		.previous_cpu = PERF_ANY_CPU,
	};
}

void survey_free(struct survey *survey)
{
	perf_events_free(&survey->events);
	perf_names_free(&survey->names);
	spool_free(&survey->spool);
	plan_free(&survey->plan);
}

static void check_memory(struct survey *survey, bool ok)
{
	if (!ok)
		error_no_memory(&survey->error);
}

static uint64_t field(const struct survey *survey, struct perf_record record, uint64_t offset,
                      uint32_t size)
{
	return perf_field(&survey->events, record, offset, size);
}

static void add_step(struct survey *survey, uint32_t number, struct plan_step step)
{
	struct cpu_plan *cpu = plan_cpu(&survey->plan, number, &survey->error);

	if (cpu)
		plan_add(&survey->plan, cpu, step, &survey->error);
}

static uint64_t previous_time(const struct survey *survey, uint32_t cpu)
{
	return cpu < survey->plan.cpus.count ? survey->plan.cpus.items[cpu].previous_time : 0;
}

static uint32_t nearest_cpu(const struct survey *survey)
{
	return survey->previous_cpu == PERF_ANY_CPU ? 0 : survey->previous_cpu;
}

static void place_flaw(struct survey *survey, uint32_t number, uint64_t time, struct flaw flaw)
{
	add_step(survey, number,
	         (struct plan_step){ flaw.offset, flaw.size, .first = time, .kind = STEP_FLAW,
	                             .damage = (uint8_t)flaw.damage });
	if (survey_ok(survey))
		survey->plan.cpus.items[number].flaws = survey->flaws;
}

/* Damage does not say whose records it hit, so it goes to the CPUs on either side of it. */
static void settle_flaw(struct survey *survey, uint32_t next_cpu, uint64_t next_time)
{
	uint32_t before = survey->previous_cpu;

	if (before != PERF_ANY_CPU)
		place_flaw(survey, before, previous_time(survey, before), survey->flaw);
	if (next_cpu != before)
		place_flaw(survey, next_cpu, next_time, survey->flaw);
	survey->flaw.damage = FTD_DAMAGE_NONE;
}

void survey_flaw(struct survey *survey, struct flaw flaw)
{
	plan_break(&survey->plan);
	survey->flaws++;
	survey->previous = PREVIOUS_OTHER;
	if (survey->flaw.damage && flaw.offset >= survey->flaw.offset)
		survey->flaw.size = flaw.offset + flaw.size - survey->flaw.offset;
	else if (!survey->flaw.damage)
		survey->flaw = flaw;
}

/* A time is wild if its neighbours in the ring agree with each other, and not with it. */
bool survey_is_wild(const struct survey *survey, uint32_t cpu, uint64_t time, uint64_t next_time)
{
	uint64_t previous = previous_time(survey, cpu);

	return are_far_apart(time, next_time) &&
	       !are_far_apart(previous ? previous : survey->latest, next_time);
}

/* The kernel writes a loss in front of the next sample, and may read the clock for it later. */
static void move_loss_before(struct cpu_plan *cpu, uint64_t time)
{
	struct plan_step *loss = &cpu->waiting.items[cpu->waiting.count - 1];

	loss->first = loss->last = MIN(loss->first, time);
}

void survey_turn_to_cpu(struct survey *survey, uint32_t cpu, uint64_t time)
{
	if (survey->flaw.damage)
		settle_flaw(survey, cpu, time);
	else if (survey->previous == PREVIOUS_LOSS && cpu == survey->previous_cpu)
		move_loss_before(&survey->plan.cpus.items[cpu], time);
	const struct cpu_plan *plan = plan_cpu(&survey->plan, cpu, &survey->error);

	/* Damage between other CPUs' samples may have held some of this one's too. */
	if (plan && plan->flaws < survey->flaws)
		place_flaw(survey, cpu, time, (struct flaw){ .damage = DAMAGE_GAP });
	survey->previous = PREVIOUS_SAMPLE;
	survey->previous_cpu = cpu;
	survey->has_started = true;
}

static void add_loss(struct survey *survey, const struct perf_trailer *trailer, uint64_t count)
{
	uint32_t cpu = trailer->cpu;

	if (cpu >= (survey->cpu_limit ? survey->cpu_limit : MAX_CPUS))
		cpu = nearest_cpu(survey);
	uint64_t time = trailer->time ? trailer->time : previous_time(survey, cpu);

	if (survey->flaw.damage)
		settle_flaw(survey, cpu, time);
	add_step(survey, cpu,
	         (struct plan_step){ .size = count, .first = time, .kind = STEP_LOSS });
	survey->previous_cpu = cpu;
	survey->previous = PREVIOUS_LOSS;
}

static void read_kernel_record(struct survey *survey, struct perf_record record)
{
	int32_t tgid = (int32_t)field(survey, record, 8, 4);
	struct perf_trailer trailer;

	if (!perf_parse_trailer(&survey->events, record, &trailer))
		return;
	uint64_t time = trailer.has_time ? trailer.time : survey->latest;

	switch (record.type) {
	case PERF_RECORD_COMM:
		check_memory(survey, perf_names_rename(&survey->names, time, tgid,
		                                       (int32_t)field(survey, record, 12, 4),
		                                       perf_bytes_from(record, 16)));
		break;
	case PERF_RECORD_FORK:
		check_memory(survey, perf_names_fork(&survey->names, time, tgid,
		                                     (int32_t)field(survey, record, 16, 4),
		                                     (int32_t)field(survey, record, 20, 4)));
		break;
	case PERF_RECORD_LOST:
		survey->lost += field(survey, record, 16, 8);
		add_loss(survey, &trailer, field(survey, record, 16, 8));
		break;
	case PERF_RECORD_THROTTLE:
		if (trailer.event->is_usable)
			add_loss(survey, &trailer, FTD_LOST_UNCOUNTED);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		if (trailer.event->is_usable &&
		    !(load16(record.bytes + 4, survey->events.big_endian) & MISC_FILTERED))
			survey->lost_in_all += field(survey, record, 8, 8);
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if (!survey->is_open)
			perf_read_mapping(survey->contents, &survey->events, record,
			                  &survey->error);
		break;
	default:
		break;
	}
}

static void read_attributes(struct survey *survey, struct perf_record record)
{
	struct view attributes = perf_bytes_from(record, PERF_HEADER_SIZE);
	uint64_t size = field(survey, record, PERF_HEADER_SIZE + 4, 4);

	attributes.size = (size_t)MIN(attributes.size, size);
	check_memory(survey,
	             perf_events_add(&survey->events, attributes) &&
	                     perf_events_add_ids(&survey->events,
	                                         perf_bytes_from(record, PERF_HEADER_SIZE + size)));
}

/* Entries of ID, index, CPU and thread. If every ring is a CPU's, there are no other CPUs. */
static void read_id_index(struct survey *survey, struct perf_record record)
{
	uint64_t count = MIN(field(survey, record, 8, 8), record.size / ID_INDEX_ENTRY_SIZE);
	uint64_t highest = 0;

	for (uint64_t at = 16; count--; at += ID_INDEX_ENTRY_SIZE) {
		struct perf_id *id =
			map_find(&survey->events.ids, field(survey, record, at, 8), sizeof(*id));
		uint64_t cpu = field(survey, record, at + 16, 8);

		if (id && cpu < MAX_CPUS)
			id->cpu = (uint32_t)cpu;
		if (id && survey->events.all.items[id->event].is_tracepoint &&
		    (int64_t)field(survey, record, at + 24, 8) > 0)
			survey->events.follows_tasks = true;
		highest = MAX(highest, cpu);
	}
	if (highest < MAX_CPUS)
		survey->cpu_limit = MAX(survey->cpu_limit, (uint32_t)highest + 1);
}

/* Pairs of an event's index and an ID, which simpleperf writes as it opens events. */
static void read_event_ids(struct survey *survey, struct perf_record record)
{
	for (uint64_t at = 16; at + 16 <= record.size; at += 16) {
		uint64_t index = field(survey, record, at, 8);

		if (index < survey->events.all.count)
			check_memory(survey, perf_events_add_id(&survey->events, (size_t)index,
			                                        field(survey, record, at + 8, 8)));
	}
}

void survey_feature(struct survey *survey, uint64_t feature, struct cursor section)
{
	section.big_endian = survey->events.big_endian;
	section.error = &survey->error;
	if (!survey->is_open &&
	    (feature != FEATURE_TRACING_DATA || !survey->contents->formats.count))
		perf_read_feature(survey->contents, feature, section);
	survey->cpu_limit = MAX(survey->cpu_limit, survey->contents->possible_cpus);
}

static void read_feature(struct survey *survey, uint64_t feature, struct view bytes)
{
	const struct raw_file named = { .path = survey->contents->path };

	survey_feature(survey, feature,
	               (struct cursor){ .file = &named, .memory = bytes.data, .end = bytes.size });
}

/* A copy that lasts as long as the contents. */
static struct view keep_sized_text(struct survey *survey, struct perf_record record)
{
	struct view text = perf_bytes_from(record, SIZED_TEXT_AT);

	text.size = (size_t)MIN(text.size, field(survey, record, PERF_HEADER_SIZE, 4));
	text.data = arena_copy(&survey->contents->arena, text);
	check_memory(survey, text.data);
	return text.data ? text : view_of("");
}

/* All rings have been emptied since the round before ended, so nothing older than that is left. */
static void finish_round(struct survey *survey)
{
	if (survey->is_live)
		survey_release(survey, survey->latest_before_round + 1);
	survey->latest_before_round = survey->latest;
	survey->previous = PREVIOUS_ROUND;
}

static void read_description(struct survey *survey, struct perf_record record)
{
	if (record.type == PERF_RECORD_HEADER_TRACING_DATA ||
	    record.type == SIMPLEPERF_TRACING_DATA)
		read_feature(survey, FEATURE_TRACING_DATA, keep_sized_text(survey, record));
	else if (record.type == SIMPLEPERF_KERNEL_SYMBOL)
		survey->contents->sides[SIDE_KALLSYMS] = keep_sized_text(survey, record);
	else if (record.type == SIMPLEPERF_EVENT_ID)
		read_event_ids(survey, record);
	else if (survey->largest)
		return; /* the rest would change how the samples so far are read */
	else if (record.type == PERF_RECORD_HEADER_ATTR)
		read_attributes(survey, record);
	else if (record.type == PERF_RECORD_ID_INDEX)
		read_id_index(survey, record);
	else if (record.type == PERF_RECORD_HEADER_FEATURE)
		read_feature(survey, field(survey, record, 8, 8), perf_bytes_from(record, 16));
}

void survey_record(struct survey *survey, struct perf_record record)
{
	survey->previous = PREVIOUS_OTHER;
	if (record.type < PERF_RECORD_HEADER_ATTR)
		read_kernel_record(survey, record);
	else if (record.type == PERF_RECORD_FINISHED_ROUND)
		finish_round(survey);
	else if (record.type == PERF_RECORD_FINISHED_INIT)
		survey->has_started = true;
	else if (!survey->is_open)
		read_description(survey, record);
}

void survey_release(struct survey *survey, uint64_t horizon)
{
	if (horizon <= survey->horizon || !survey_ok(survey))
		return;
	survey->horizon = horizon;
	survey->previous = PREVIOUS_OTHER;
	if (plan_release(&survey->plan, horizon, &survey->error))
		check_memory(survey, perf_names_settle(&survey->names, horizon));
}

void survey_end(struct survey *survey)
{
	if (survey->flaw.damage)
		settle_flaw(survey, nearest_cpu(survey), 0);
	bool lacks_end = survey->lacks_end || survey->lost_in_all > survey->lost;

	for (uint32_t i = 0; i < survey->plan.cpus.count; i++) {
		const struct cpu_plan *cpu = &survey->plan.cpus.items[i];

		if (cpu->first_time && (lacks_end || cpu->flaws < survey->flaws))
			place_flaw(survey, i, cpu->previous_time,
			           (struct flaw){ .damage = DAMAGE_GAP });
	}
	survey_release(survey, PERF_END_OF_TIME);
	/* A ring tells of a loss only with its next record. */
	if (survey->lost_in_all > survey->lost)
		contents_warn(
			survey->contents,
			"%s: %ju more samples were lost at the end; record with larger rings (perf record -m)",
			survey->contents->path, (uintmax_t)(survey->lost_in_all - survey->lost));
}
