/*
 * The kinds of %p, as Documentation/core-api/printk-formats.rst lists them. Nothing here holds any
 * state.
 */
#pragma once

#include "event/printf/lookup.h"
#include "event/printf/number.h"

/* What the kernel prints instead of following a bad pointer; NULL if it would follow this one. */
const char *pointer_fault(const struct machine *machine, uint64_t address);

void print_pointer(struct lookup *lookup, struct text *out, const struct spec *spec,
                   struct value value);

/* What a %p kind is given. It returns false, having written nothing, if the bytes are too few. */
struct pointee {
	const struct machine *machine;
	const struct spec *spec;
	const uint8_t *bytes;
	size_t size;
};

bool print_mac_address(struct text *out, const struct pointee *at);
bool print_ip_address(struct text *out, const struct pointee *at);
/* As %*pb. `size` is in bytes. */
bool print_bitmap(struct text *out, const struct machine *machine, const uint8_t *bytes,
                  size_t size, size_t bits);
