/*
 * What entry points ask of their arguments. Public structs start with their own size. The caller's
 * may be from an older or a newer header than ours, so we work on a zeroed copy of our own version.
 */
#pragma once

#include "base/error.h"

/* Copies `given`, which may be NULL, into `*known`. It fails if that would lose something. */
#define TAKE_SIZED(known, given, error) take_sized(known, sizeof(*(known)), given, #given, error)
/* For a struct that is only filled in. */
#define CHECK_SIZED(given, error) check_sized(given, #given, error)

bool take_sized(void *known, size_t size, const void *given, const char *name,
                struct ftd_error *error);
bool check_sized(const void *given, const char *name, struct ftd_error *error);
/* Fills in as much of the caller's struct as both know, and zeroes the rest. It may be NULL. */
void give_sized(void *given, const void *known, size_t size);

bool check_flags(uint64_t flags, uint64_t known, const char *name, struct ftd_error *error);

#define KNOWN_TEXT_FLAGS (2U * FTD_TEXT_FUNCGRAPH_RETADDR - 1)

/* For a call that selects records. `selection` may be NULL. */
bool check_selection(const struct ftd_capture *capture, const struct ftd_selection *selection,
                     struct ftd_error *error);
/* For a call that selects spans, which must then use what this leaves in `*selection`. */
bool take_span_selection(const struct ftd_capture *capture, const struct ftd_selection **selection,
                         struct ftd_error *error);
