/*
 * The kernel's log among the records. Its messages become records of the event log:kmsg, in a lane
 * of their own after the CPUs' (capture.h), so that selections and outputs treat them as any other.
 * They have no CPU and no task. All of this lives in the contents.
 */
#pragma once

#include "input/capture.h"
#include "kernel/log.h"

/* A record of printk:console, which repeats a message at its time on the trace's clock. */
struct console_record {
	uint64_t key, time; /* the key is log_key() of its text */
	struct view bytes;  /* with READ_SLACK */
	int32_t pid;
	size_t lane;
	/* For tying the clocks: how many messages have its text, and its time less theirs. */
	uint64_t messages;
	int64_t offset;
};

struct console_records {
	LIST(struct console_record) list; /* in order of key and time */
	struct arena arena;
};

/* What is known of a record in the log's lane. */
struct placed_message {
	uint64_t key, time;                    /* as in a console_record */
	const struct console_record *shown_by; /* a record that has the same message, or NULL */
	struct log_message is;
};

struct log_lane {
	LIST(struct placed_message) messages; /* in order of time, as its records are */
	struct console_records console;
	struct batch batch; /* of all its records */
};

/* file.c: turns the side file that the options named into the form of /dev/kmsg. */
bool log_convert_file(struct contents *contents, const char *path, struct ftd_error *error);

/* clock.c */

/* A dump's log is read on the first call. */
bool log_open(struct log_reader *log, const struct ftd_capture *capture, struct ftd_error *error);
/* They may be anywhere, so this reads every CPU. `records` starts zeroed. */
bool read_console_records(const struct ftd_capture *capture, struct console_records *records,
                          struct ftd_error *error);
void console_records_free(struct console_records *records);
/* Stands for a message's text, whether that is escaped or not. */
uint64_t log_key(struct view text);
/* For qsort: of any structs that start with a key and a time. */
int by_key_and_time(const void *left, const void *right);

/* lane.c. The format is added before the catalog is loaded, and the lane after the facts. */
bool log_add_format(struct contents *contents, struct ftd_error *error);
bool log_add_lane(struct ftd_capture *capture, struct ftd_error *error);
