/* A capture's records as a plain array, to compare with what was put in. */
#pragma once

#include "builder.h"

struct item {
	enum ftd_record_kind kind;
	uint32_t cpu;
	uint64_t time;
	uint64_t content; /* a digest of the event, pid and fields; a loss's count; the damage */
};

struct listing {
	struct item *items;
	size_t count, capacity;
};

#define AUTO_LISTING CLEANUP(free_listing) struct listing

void free_listing(struct listing *listing);
void add_item(struct listing *listing, struct item item);
struct item item_of(const struct ftd_record *record);
bool same_item(struct item a, struct item b);
struct listing list_capture(const struct ftd_capture *capture);
struct listing list_folder(const char *path);

/* The content of the record that add_note makes. */
uint64_t note_content(uint32_t serial, uint32_t size);

/* Fails with the first item that differs. `context` says what was tried. */
void assert_same_items(const struct listing *actual, const struct listing *expected,
                       const char *context);
