/* libftdecode's spans. Include ftdecode.h, which includes this. */
#ifndef FTDECODE_SPANS_H
#define FTDECODE_SPANS_H

#include "ftdecode.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* ---- Spans: pairs of records ---- */

enum ftd_span_kind {
	FTD_SPAN_RUN,       /* a task on a CPU, from switch to switch; idle tasks too */
	FTD_SPAN_WAKEUP,    /* from a task's waking to the switch to it */
	FTD_SPAN_PREEMPTED, /* from a switch away in state R or R+ to the switch back */
	FTD_SPAN_BLOCKED,   /* from a switch away in state D to the task's waking */
	FTD_SPAN_SLEEP,     /* likewise, in any other state */
	FTD_SPAN_SYSCALL,
	FTD_SPAN_IRQ,    /* a device's interrupt handler */
	FTD_SPAN_VECTOR, /* an interrupt of the CPU's own, such as its timer or an IPI */
	FTD_SPAN_SOFTIRQ,
	FTD_SPAN_TIMER,  /* the function of a timer or an hrtimer */
	FTD_SPAN_WORK,   /* the function of a work item */
	FTD_SPAN_BLOCK,  /* a block request, from its last issue to its completion */
	FTD_SPAN_MARKER, /* from "B|pid|name" to "E" in trace_marker */
	FTD_SPAN_CALL,   /* of the function graph */
	FTD_SPAN_CUSTOM, /* between two events of your choice */
};

#define FTD_SPAN_BIT(kind) (1U << (kind))

/* Only a whole span is a measurement. The others end where they were last known to be open. */
enum ftd_span_fate {
	FTD_SPAN_WHOLE,
	FTD_SPAN_OPEN,     /* the trace ends first */
	FTD_SPAN_VOID,     /* it crosses a loss or damage on a CPU that it depends on */
	FTD_SPAN_NO_BEGIN, /* only its end is in the trace */
	FTD_SPAN_NO_END,   /* later records show that it is over, but not when it ended */
	FTD_SPAN_EXITED,   /* its task exited first */
};

/* The library makes these, and may add members at the end. */
struct ftd_span {
	enum ftd_span_kind kind;
	enum ftd_span_fate fate;
	uint64_t start, end; /* in the clock's units */
	/* end - start; of a call whose end was seen, the kernel's own figure if the clock is in ns
	 */
	uint64_t duration;
	uint32_t cpu; /* where it began; of a wait that ended, where the task then ran */
	int32_t pid;  /* the task that ran, waited, called or was interrupted */
	char comm[16];
	/* The system call, handler, function, marker, key, or device and operation; else "". */
	const char *name;
	/*
	 * A function's address, a system call's or an interrupt's number, a sector, or a key. For a
	 * run, a wait or a sleep, a number that tells its task from others that had the same pid.
	 */
	uint64_t id;
	int64_t result; /* what a system call returned, or a block request's error */
	int32_t waker;  /* of a wake-up: the task that was on the waking CPU; else -1 */
	int32_t depth;  /* of a call, as the kernel counts; of a marker or an interrupt, from 0 */
	/* The open call, marker or interrupt around it; of a preempted task's wake-up, that wait.
	 */
	const struct ftd_span *parent;
	uint64_t children; /* the sum of the durations of the whole spans whose parent it is */
	uint64_t off_cpu;  /* the part of it for which its task is known to have been off the CPU */
};

struct ftd_span_options {
	size_t size;
	uint32_t kinds;          /* FTD_SPAN_BIT values; 0 stands for all */
	bool partial;            /* also give the spans that are not whole */
	const char *begin, *end; /* the events of FTD_SPAN_CUSTOM */
	const char *key;         /* what pairs those, as "FIELD" or "FIELD=FIELD" */
};

/* The span is valid during the call. Returns false to stop, which is no error. */
typedef bool ftd_span_fn(const struct ftd_span *span, void *context);

/*
 * Gives each span once its fate is known, which as a rule is at its end. The selection picks spans,
 * not records: those of its tasks and CPUs that reach into its period and, if it names events or
 * has a filter, whose first or last record passes that.
 */
bool ftd_for_each_span(const struct ftd_capture *capture, const struct ftd_selection *selection,
                       const struct ftd_span_options *options, ftd_span_fn *visit, void *context,
                       struct ftd_error *error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
