/*
 * The side file `kmsg`: the kernel's log as /dev/kmsg gives it, after any lines that tie its clock
 * to the trace's. Without those, log_open() looks for another tie (input/log/log.h).
 *
 *	clock local -248113202
 *	clock global 0
 *	3,712,14208113,-,caller=T31;INFO: task db-a:174 blocked for more than 2 seconds.
 *
 * A `clock` line names a trace clock, and the nanoseconds to add to the log's time to be on it. A
 * message has its facility and level, its number, its time in microseconds, flags, and after the
 * semicolon its text, in which a backslash and each unprintable byte is \xNN. Other lines, such as
 * " SUBSYSTEM=usb", are skipped.
 *
 * A reader is a plain value. Its views point into the contents.
 */
#pragma once

#include "kernel/facts.h"

/* In place of the `clock` lines, an export's word that nothing ties its log. */
#define LOG_IS_UNTIED "clock unknown\n"

struct log_clock {
	bool is_tied;   /* else times stay on the log's clock, and places among records are rough */
	int64_t offset; /* the trace's time less the log's */
};

/* From the `clock` lines that open a log or a list of tasks. */
struct log_clock log_clock_read(struct view text, const char *trace_clock);
/* A time of the log on the trace's clock. One from before that clock began is 0. */
uint64_t log_clock_convert(struct log_clock clock, uint64_t time);

struct log_message {
	uint64_t time;     /* on the trace's clock */
	uint64_t sequence; /* a step of more than 1 means that messages were lost */
	uint8_t level;     /* 0 is KERN_EMERG, 4 KERN_WARNING */
	uint8_t facility;  /* 0 for the kernel; else user space wrote it */
	int32_t pid, cpu; /* of its caller, who is a task or an interrupt on a CPU; -1 if unknown */
	struct view text; /* still escaped, so it is safe to print */
	struct view line; /* all of it, as the file has it */
};

struct log_reader {
	struct view rest; /* empty if the capture has no log */
	struct log_clock clock;
};

/* In the log's order, which among CPUs is not quite that of time. False at the end. */
bool log_next(struct log_reader *log, struct log_message *message);
/* Takes a byte of an escaped text, which must not be empty. */
uint8_t log_take_byte(struct view *text);

/*
 * The kernel's log as people save it: from a console, `dmesg` or syslog. Each line has some of
 * these before its message:
 *
 *	Jan  4 17:09:53 host kernel: <4>[   19.703436][  T85] message
 */
struct console_prefix {
	bool has_time;
	uint64_t time;      /* in nanoseconds */
	uint8_t level;      /* with the facility; KERN_INFO if the line does not say */
	struct view caller; /* such as "T85" or "C0"; may be empty */
};

/* False, and the line is left alone, if it has no prefix. */
bool console_take_prefix(struct view *line, struct console_prefix *prefix);
/* Writes one line of the side file `kmsg`. */
void console_put_message(struct text *out, const struct console_prefix *prefix, uint64_t sequence,
                         struct view message);
