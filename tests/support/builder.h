/*
 * Builds captures by hand: pages entry by entry, as kernel/trace/ring_buffer.c lays them out, and
 * the folder around them. It shares no code with the reader.
 *
 *	struct pages pages = { .geometry = X86_64 };
 *
 *	start_page(&pages, 1000);
 *	add_note(&pages, 5, 1, 12);
 *	save_cpu(new_capture(X86_64).text, 0, &pages);
 */
#pragma once

#include "test.h"

struct geometry {
	uint32_t long_size;
	bool big_endian;
	uint32_t page_size;
};

#define X86_64 ((struct geometry){ 8, false, 4096 })
#define ARM ((struct geometry){ 4, false, 4096 })
#define S390X ((struct geometry){ 8, true, 4096 })
#define POWERPC ((struct geometry){ 4, true, 4096 })

struct geometry random_geometry(void);
void put_integer(struct geometry geometry, uint8_t *at, uint32_t size, uint64_t value);

/* ---- One CPU's pages ---- */

struct pages {
	struct geometry geometry;
	uint8_t *bytes;
	size_t size;
	uint32_t used; /* bytes of data on the last page */
};

#define MAX_DELTA ((1U << 27) - 1)

void free_pages(struct pages *pages);
void start_page(struct pages *pages, uint64_t time);
uint32_t room_left(const struct pages *pages);
/* `size` is a multiple of 4. Past 112 bytes, the record takes the long form. */
void add_record(struct pages *pages, uint32_t delta, const void *payload, uint32_t size);
void add_long_record(struct pages *pages, uint32_t delta, const void *payload, uint32_t size);
/* As the kernel does, this stores a delta of 0 as 1. */
void add_discarded(struct pages *pages, uint32_t delta, uint32_t size);
void add_extend(struct pages *pages, uint64_t delta);
/* Only the low 59 bits are stored. */
void add_stamp(struct pages *pages, uint64_t time);
/* Commits the rest of the page as padding. */
void add_padding(struct pages *pages);
/* After the page's last entry. `count` may be FTD_LOST_UNCOUNTED. */
void mark_loss(struct pages *pages, uint64_t count, bool sign_extended);
/* Replaces `removed` bytes at `offset` with `inserted` random ones. */
void splice_bytes(struct pages *pages, size_t offset, size_t removed, size_t inserted);

/* ---- The folder ---- */

/* The scratch folder "capture", emptied, with a header_page and the format of test:note. */
struct path new_capture(struct geometry geometry);
void save_header_page(const char *capture, struct geometry geometry);
/* `name` is "system/event". */
void save_format(const char *capture, const char *name, unsigned id, const char *fields,
                 const char *print_fmt);
void save_cpu(const char *capture, unsigned cpu, const struct pages *pages);

#define FIELD(declaration, offset, size, is_signed)                                                \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #is_signed ";\n"

/* test:note has a serial number, which is also its pid, then bytes that follow from it. */
#define NOTE_ID 700
#define MIN_NOTE_SIZE 12

void make_note(struct geometry geometry, uint8_t *payload, uint32_t serial, uint32_t size);
void add_note(struct pages *pages, uint32_t delta, uint32_t serial, uint32_t size);

/* ---- One record ---- */

/*
 * Decodes a capture of one record of the event `name`. Returns the text after the columns, without
 * the last newline, valid until the next call. The kernel is Linux 6.12 with HZ=250.
 */
const char *print_record(struct geometry geometry, const char *name, const char *fields,
                         const char *print_fmt, const void *payload, uint32_t size);
