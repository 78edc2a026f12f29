/* The constants of trace-cmd's file format, as trace-cmd.dat.v6(5) and .v7(5) describe it. */
#pragma once

#define TRACEDAT_MAGIC "\x17\x08\x44tracing"
/* Of the magic, and of labels such as "flyrecord" with their NUL. */
#define TRACEDAT_LABEL_SIZE 10
#define SECTION_COMPRESSED 1 /* among the flags of a version 7 section */

/*
 * The format has no place for most side files, so we use the option that names the writer. Its
 * last one has the tracer, dynamic_events and saved_tgids as further lines. Each one before that
 * holds one file: TRACEDAT_FILE, the path that it would have in a folder, a newline, and its bytes.
 *
 * BTF and the modules go there too. Options 23 and 25 hold offsets, which `trace-cmd convert`
 * copies unchanged, and trace-cmd 3.4 then reads nothing of the file that it made.
 */
#define TRACEDAT_WRITER "ftdecode "
#define TRACEDAT_TGIDS_LINE "\ntgids:\n"
#define TRACEDAT_TRACER_KEY "tracer:"
#define TRACEDAT_FILE "ftdecode:"
#define TRACEDAT_BTF_PATH "btf/vmlinux"

/* In version 7, a section has the ID of the option that points to it. */
enum tracedat_option {
	OPTION_DONE = 0,
	OPTION_DATE = 1,
	OPTION_CPUSTAT = 2,
	OPTION_BUFFER = 3,
	OPTION_TRACECLOCK = 4,
	OPTION_UNAME = 5,
	OPTION_OFFSET = 7,
	OPTION_CPUCOUNT = 8,
	OPTION_VERSION = 9,
	OPTION_TIME_SHIFT = 12,
	OPTION_TSC2NSEC = 14,
	OPTION_HEADER_INFO = 16,
	OPTION_FTRACE_EVENTS = 17,
	OPTION_EVENT_FORMATS = 18,
	OPTION_KALLSYMS = 19,
	OPTION_PRINTK = 20,
	OPTION_CMDLINES = 21,
	OPTION_BTF = 23,
	OPTION_LAST_BOOT = 24,
	OPTION_MODULES = 25,
};
