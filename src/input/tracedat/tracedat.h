/*
 * A capture that is trace-cmd's trace.dat, of version 6 or 7. Its headers are copied into the
 * contents; its pages and, where they can, its symbols stay in the file.
 */
#pragma once

#include "contents/contents.h"
#include "contents/cursor.h"
#include "input/tracedat/constants.h"

bool tracedat_recognises(struct view first_bytes);
bool tracedat_read(struct contents *contents, const struct raw_file *file, struct ftd_error *error);

/*
 * What the files that read a trace.dat share. The reader lives on tracedat_read's stack, and all
 * that it finds in the contents. A failure sticks in the cursor.
 */

/* An option that is about one buffer. Options come in any order, so these wait for the last. */
struct dat_buffer {
	const char *name;
	uint64_t offset;
	struct cursor rest; /* of the option, which in version 7 lists the CPUs */
};

struct dat_side {
	struct view buffer;
	enum side side;
	struct view text;
};

struct dat_stats {
	uint64_t key; /* from dat_stats_key */
	struct view text;
};

struct dat_reader {
	struct contents *contents;
	struct cursor file;
	unsigned version;
	enum codec codec;
	LIST(struct dat_buffer) buffers;
	LIST(struct dat_side) sides;
	struct view stats_owner; /* the instance that the next stats are about */
	struct map stats;
	uint64_t unpacked; /* bytes of sections so far */
	uint64_t claimed;  /* bytes of the file that CPUs have taken so far */
	bool has_clock;
};

/* parts.c */
struct cursor dat_seek(const struct dat_reader *dat, uint64_t offset);
/* A cursor over the contents of a section, unpacked if need be. */
struct cursor dat_open_section(struct dat_reader *dat, uint64_t offset, enum tracedat_option id);
/* Version 6 has these parts one after the other, and version 7 has each in a section. */
void dat_read_part(struct dat_reader *dat, struct cursor *cursor, enum tracedat_option part);
/* Adds the CPU whose offset and size are at the cursor. */
void dat_read_cpu(struct dat_reader *dat, struct cursor *cursor, const char *instance,
                  uint64_t number, bool compressed);
uint64_t dat_stats_key(struct view instance, uint64_t cpu);

/* options.c: returns where version 7 has more options, or 0. */
uint64_t dat_read_options(struct dat_reader *dat, struct cursor *cursor);
