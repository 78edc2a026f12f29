/*
 * trace-cmd's trace.dat, as trace-cmd.dat.v6(5) and .v7(5) describe it. Its headers are copied into
 * the contents; its pages and, where they can, its symbols stay in the file.
 */
#pragma once

#include "contents/contents.h"
#include "contents/cursor.h"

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

bool tracedat_recognises(struct view first_bytes);
bool tracedat_read(struct contents *contents, const struct raw_file *file, struct ftd_error *error);
/* parts.c: version 6 has these one after the other, and version 7 has each in a section. */
void tracedat_read_part(struct contents *contents, struct cursor *cursor,
                        enum tracedat_option part);
/* Lists the compressed chunks at the cursor, and returns how many bytes of the file they take. */
uint64_t tracedat_index_chunks(struct contents *contents, struct cursor cursor,
                               struct raw_file *pages);
