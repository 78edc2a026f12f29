/* Every figure that decides whether something is a finding. docs/why.md lists the main ones. */
#pragma once

#define MILLISECONDS(count) (1000000ULL * (count))

/* Stalls */
#define STALL MILLISECONDS(500)
#define OPEN_STALL MILLISECONDS(300)      /* if it has not ended, and leads to another task */
#define REAL_TIME_STALL MILLISECONDS(200) /* likewise, behind a real-time task */
#define LONG_WAIT MILLISECONDS(100)       /* kept after it ends, as it may explain a stall */
#define EARLIER_WAITS 3                   /* in one place, to know what is usual there */
#define UNUSUAL_FACTOR 5                  /* times the longest of those */
#define JUST_BEFORE MILLISECONDS(50)      /* from waking a task to sleeping, for a request */
#define BRIEF_RUN MILLISECONDS(5)         /* see probable_waker() */
#define IPI_DELAY MILLISECONDS(1)         /* likewise */
#define USUAL_PERCENT 10    /* of the wake-ups in one place, for a task to be a suspect */
#define ANSWERED_PERCENT 80 /* of the waits in one place, for timeouts there to be unusual */
#define PACED_PERCENT 20    /* of a task's sleeps, ended by timers, for it to be a client */
#define REPEATED_FAILURES 5 /* of one system call with one error */
#define SETTLED_RUNS 8      /* to believe that a task keeps off a CPU */

/* Waiting for a CPU */
#define STARVED_PERCENT 50 /* of a wait, taken by one task or by higher priorities */
#define QUEUED_PERCENT 80  /* of the time from one sleep to the next, spent in short waits */
#define BACKGROUND_NICE 10 /* such a task has chosen to wait for ordinary ones */
#define THROTTLED_IDLE MILLISECONDS(20)
#define THROTTLED_PERCENT 25 /* of the time from the first such wait to the last */
#define THROTTLED_PAUSE MILLISECONDS(1000)

/* Storms, as shares of a CPU */
#define STORM_SLICE MILLISECONDS(50)
#define STORM_PERCENT 60
#define RISEN_STORM_PERCENT 25 /* if that is UNUSUAL_FACTOR times the earlier median */
#define SHORT_STORM MILLISECONDS(300)
#define SHORT_STORM_PERCENT 50

/* Contention for one kernel lock, which must also add up to a STALL */
#define CONTENDED_WAITS 10
#define CONTENDED_PERCENT 25 /* of its waiters' time */

/* Leaks from one call site */
#define LEAKED_OBJECTS 100
#define LEAKED_BYTES 65536
#define LEAKED_PERCENT 50      /* of its allocations */
#define LEAK_SPREAD_PERCENT 50 /* of the trace's sixteenths have one of them */

#define NOTABLE_LEAD MILLISECONDS(2000) /* before a finding */

/* Whether `part` is at least that share of `whole`. */
#define IS_SHARE(part, whole, percent) (100.0 * (double)(part) >= (percent) * (double)(whole))
