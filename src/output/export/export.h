/*
 * What a trace.dat and a capture folder share: the selection as pages again, and its side files.
 * Threads share out the CPUs. The first pass is a survey, which also notes what the records use, so
 * that the side files can keep to that. The exporter borrows its job, and owns all that it found.
 */
#pragma once

#include "input/exported.h"
#include "output/export/page_writer.h"
#include "output/job.h"
#include "text/line.h"

/* What was selected of one CPU. */
struct exported_cpu {
	uint64_t size; /* of its pages */
	struct ftd_summary summary;
	uint64_t unsaved;
	uint64_t overwritten_at, dropped_at; /* the times of those marks, or 0 */
	bool was_read_before;
	/* What it lacks, so that no span is measured in the export that the whole does not have. */
	note_list gaps;
	note_list names; /* each change in a task's name */
};

/*
 * saved_cmdlines has room for one name for each pid, but a name that came from a switch or from
 * perf can change. task_names has the changes of the tasks for which that one name will not do.
 */
struct exported_task {
	uint64_t key;         /* the pid */
	char comm[COMM_SIZE]; /* for saved_cmdlines, if that lacks the task; may be empty */
	bool needs_table;
	/* While a CPU is surveyed: its index plus 1, and the name that the task has there. */
	uint32_t seen_on;
	char current[COMM_SIZE];
};

struct exporter {
	/* The caller sets these, and zeroes the rest. */
	struct write_job *job;
	unsigned passes;    /* how many calls of export_pack will follow */
	bool notes_lookups; /* records are run through their print fmts, to fill `usage` */
	bool is_whole;      /* side files are not cut down to what the records use */

	const struct ftd_capture *capture;
	struct columns columns;               /* for the renderers that fill `usage` */
	const char *buffers[MAX_BUFFERS + 2]; /* their names, up to a NULL. "" comes first */
	unsigned passes_done;
	pages_fn *emit;            /* of this pass */
	struct exported_cpu *cpus; /* by index */
	struct exported_event {
		atomic_bool is_kept; /* it has records, or a folder needs its format */
		enum event_cut cut;
	} * events;       /* by index */
	struct map tasks; /* of struct exported_task, in order of pid */
	struct usage usage;
	bool has_switches; /* among the selected records */
	bool is_blank;     /* no CPU has a page, so the first gets one without records */

	byte_list draft; /* the file that is being made */
	FILE *out;       /* appends to that, until the job has an error */
};

/* On failure too, call export_free. The exporter must not move. */
bool export_init(struct exporter *export);
void export_free(struct exporter *export);

/*
 * pack.c: packs every CPU. `emit` may be NULL, and its context is the exporter. Threads call it at
 * the same time, unless `in_order` is set: then the CPUs come one after another, by index.
 */
bool export_pack(struct exporter *export, pages_fn *emit, bool in_order);

/*
 * These follow the survey, and append to the draft. A failure sticks in the job's error. Side files
 * are written from the facts and not copied, so they hold for the traced boot whatever container
 * they came from.
 */

/* sides.c: false if the export has no such file. `instance` names a buffer; the shared files take
 * "". */
bool export_side(struct exporter *export, const char *instance, enum side side);
/* The kernel's counters, made true of what was selected. The CPU must have some. */
void export_stats(const struct exporter *export, size_t index);
/* What follows "Linux version" or the host's name: the release, and the architecture. */
void export_release(const struct exporter *export);
/* btf_writer.c: BTF that has only the types in use. */
void export_btf(struct exporter *export);

/* All that `out` has been given. After this call, lowering the draft's count takes bytes back. */
static inline struct view export_draft(struct exporter *export)
{
	fflush(export->out);
	return (struct view){ (const char *)export->draft.items, export->draft.count };
}

static inline void put_view(FILE *out, struct view view)
{
	if (view.size)
		fwrite(view.data, 1, view.size, out);
}

static inline void put_line(FILE *out, struct view line)
{
	put_view(out, line);
	fputc('\n', out);
}

/* Cycles were scaled as they were read, and trace-cmd has a name for that clock. */
static inline const char *export_clock(const struct ftd_capture *capture)
{
	return capture->contents.time_map.multiplier ? "tsc2nsec" : capture->facts->clock;
}

static inline bool export_has_release(const struct exporter *export)
{
	return export->capture->facts->machine.version || *export->capture->facts->architecture;
}

static inline bool export_is_merged(const struct exporter *export)
{
	return cpu_count(export->capture) && cpu_at(export->capture, 0)->about.instance;
}

/* The buffer that a CPU goes to: "" for the top level, which is all there is unless they merge. */
static inline const char *export_instance(const struct exporter *export, size_t index)
{
	const char *instance = cpu_at(export->capture, index)->about.instance;

	return instance ? instance : "";
}
