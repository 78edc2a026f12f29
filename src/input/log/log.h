/*
 * The kernel's log among the records. Its messages become records of the event log:kmsg, in a lane
 * of their own after the CPUs' (capture.h), so that selections and outputs treat them as any other.
 * They have no CPU and no task. All of this lives in the contents.
 */
#pragma once

#include "input/capture.h"
#include "kernel/log.h"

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

/* console.c: the contents's read_console. Its context is the capture. */
console_reader read_console_records;

/* lane.c. The format is added before the catalog is loaded, and the lane once the facts are known.
 */
bool log_add_format(struct contents *contents, struct ftd_error *error);
bool log_add_lane(struct ftd_capture *capture, struct ftd_error *error);
