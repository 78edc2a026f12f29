/* What the files that read a trace.dat share. A failure sticks in the cursor. */
#pragma once

#include "contents/contents.h"
#include "contents/cursor.h"
#include "input/tracedat/constants.h"

struct dat_reader {
	struct contents *contents;
	struct cursor file;
	unsigned version;
	const char *wanted;      /* the instance to read; "" for the top level */
	bool found;              /* it is in the file */
	uint64_t instance_at;    /* where version 6 lists its CPUs */
	const char *stats_owner; /* the instance that the next stats are about */
	struct map stats;        /* of struct cpu_stats */
	uint64_t unpacked;       /* bytes of sections so far */
	uint64_t claimed;        /* bytes of the file that CPUs have taken so far */
	bool has_clock;
};

struct cpu_stats {
	uint64_t key; /* the CPU */
	struct span text;
};

/* tracedat_parts.c */
struct cursor dat_seek(const struct dat_reader *dat, uint64_t offset);
/* A cursor over the contents of a version 7 section, unpacked if need be. */
struct cursor dat_open_section(struct dat_reader *dat, uint64_t offset, enum tracedat_option id);
/* Version 6 has these parts one after the other, and version 7 has each in a section. */
void dat_read_part(struct dat_reader *dat, struct cursor *cursor, enum tracedat_option part);
/* Adds the CPU whose offset and size are at the cursor. */
void dat_read_cpu(struct dat_reader *dat, struct cursor *cursor, uint64_t number, bool compressed);

/* tracedat_options.c: returns where version 7 has more options, or 0. */
uint64_t dat_read_options(struct dat_reader *dat, struct cursor *cursor);
