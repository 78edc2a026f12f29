/* What the records around the samples mean for the plan: losses, damage, and the ends of rounds. */
#include "input/perf/recording.h"

#define MISC_FILTERED (1U << 15) /* PERF_RECORD_MISC_LOST_SAMPLES_BPF */

static void place_flaw(struct recording *recording, struct cpu_plan *cpu, uint64_t time,
                       struct flaw flaw)
{
	plan_add(&recording->plan, cpu,
	         (struct plan_step){ flaw.offset, flaw.size, .first = time, .kind = STEP_FLAW,
	                             .damage = (uint8_t)flaw.damage });
	cpu->flaws = recording->flaws;
}

void survey_flaw(struct recording *recording, struct flaw flaw)
{
	plan_break(&recording->plan);
	recording->flaws++;
	recording->previous = PREVIOUS_OTHER;
	if (!recording->flaw.damage)
		recording->flaw = flaw;
	else if (flaw.offset >= recording->flaw.offset)
		recording->flaw.size = flaw.offset + flaw.size - recording->flaw.offset;
}

/* Damage does not say whose records it hit, so it goes to the CPUs on either side of it. */
static void settle_flaw(struct recording *recording, struct cpu_plan *next, uint64_t next_time)
{
	struct cpu_plan *before = recording->previous_cpu == PERF_ANY_CPU
	                                  ? NULL
	                                  : &recording->plan.cpus.items[recording->previous_cpu];

	if (!recording->flaw.damage)
		return;
	if (before)
		place_flaw(recording, before, before->previous_time, recording->flaw);
	if (next != before)
		place_flaw(recording, next, next_time, recording->flaw);
	recording->flaw.damage = FTD_DAMAGE_NONE;
}

void survey_turn_to_cpu(struct recording *recording, uint32_t number, uint64_t time)
{
	struct cpu_plan *cpu = plan_cpu(&recording->plan, number);

	if (!cpu)
		return;
	/* The kernel writes a loss in front of the next sample, and may read its clock later. */
	if (recording->previous == PREVIOUS_LOSS && number == recording->previous_cpu) {
		struct plan_step *loss = &cpu->steps.items[cpu->steps.count - 1];

		loss->first = loss->last = MIN(loss->first, time);
	}
	settle_flaw(recording, cpu, time);
	/* Damage between other CPUs' samples may have held some of this one's too. */
	if (cpu->flaws < recording->flaws)
		place_flaw(recording, cpu, time, (struct flaw){ .damage = DAMAGE_GAP });
	recording->previous = PREVIOUS_SAMPLE;
	recording->previous_cpu = number;
	recording->has_started = true;
}

static uint32_t nearest_cpu(const struct recording *recording)
{
	return recording->previous_cpu == PERF_ANY_CPU ? 0 : recording->previous_cpu;
}

static void add_loss(struct recording *recording, const struct perf_trailer *trailer,
                     uint64_t count)
{
	uint32_t cpus = recording->contents->possible_cpus;
	uint32_t number =
		trailer->cpu < (cpus ? cpus : MAX_CPUS) ? trailer->cpu : nearest_cpu(recording);
	struct cpu_plan *cpu = plan_cpu(&recording->plan, number);

	if (!cpu)
		return;
	uint64_t time = trailer->time ? trailer->time : cpu->previous_time;

	settle_flaw(recording, cpu, time);
	plan_add(&recording->plan, cpu,
	         (struct plan_step){ .size = count, .first = time, .kind = STEP_LOSS });
	recording->previous_cpu = number;
	recording->previous = PREVIOUS_LOSS;
}

void survey_record(struct recording *recording, struct perf_record record)
{
	const struct perf_events *events = &recording->events;
	struct perf_trailer trailer;

	recording->previous = PREVIOUS_OTHER;
	if (record.type < PERF_RECORD_HEADER_ATTR && !perf_parse_trailer(events, record, &trailer))
		return;
	switch (record.type) {
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
		perf_names_read(&recording->names, events, record,
		                trailer.size && trailer.event->time_at ? trailer.time
		                                                       : recording->latest);
		break;
	case PERF_RECORD_LOST:
		recording->lost += perf_field(events, record, 16, 8);
		add_loss(recording, &trailer, perf_field(events, record, 16, 8));
		break;
	case PERF_RECORD_THROTTLE:
		if (trailer.event->is_usable)
			add_loss(recording, &trailer, FTD_LOST_UNCOUNTED);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		if (trailer.event->is_usable &&
		    !(load16(record.bytes + 4, events->big_endian) & MISC_FILTERED))
			recording->lost_in_all += perf_field(events, record, 8, 8);
		break;
	case PERF_RECORD_FINISHED_ROUND:
		/* All rings have been emptied since the round before, so nothing older is left. */
		if (recording->pipe >= 0)
			survey_release(recording, recording->latest_before_round + 1);
		recording->latest_before_round = recording->latest;
		recording->previous = PREVIOUS_ROUND;
		break;
	case PERF_RECORD_FINISHED_INIT:
		recording->has_started = true;
		break;
	default:
		if (!recording->is_open)
			perf_read_description(recording, record);
	}
}

void survey_release(struct recording *recording, uint64_t horizon)
{
	if (horizon <= recording->horizon || recording->error.code)
		return;
	recording->horizon = horizon;
	recording->previous = PREVIOUS_OTHER;
	plan_release(&recording->plan, horizon);
	perf_names_settle(&recording->names, horizon, SIZE_MAX);
}

void survey_end(struct recording *recording)
{
	struct cpu_plan *nearest = plan_cpu(&recording->plan, nearest_cpu(recording));
	bool lost_more = recording->lost_in_all > recording->lost;

	if (recording->error.code)
		return;
	settle_flaw(recording, nearest, 0);
	FOR_EACH(struct cpu_plan, cpu, &recording->plan.cpus) {
		if (cpu->first_time &&
		    (recording->lacks_end || lost_more || cpu->flaws < recording->flaws))
			place_flaw(recording, cpu, cpu->previous_time,
			           (struct flaw){ .damage = DAMAGE_GAP });
	}
	survey_release(recording, PERF_END_OF_TIME);
	/* A ring tells of a loss only with its next record. */
	if (lost_more)
		contents_warn(
			recording->contents,
			"%s: %ju more samples were lost at the end; record with larger rings (perf record -m)",
			recording->contents->path,
			(uintmax_t)(recording->lost_in_all - recording->lost));
}
