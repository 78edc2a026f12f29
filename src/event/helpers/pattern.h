/*
 * Most drivers' helpers spell out the bit fields of a register or a command, so they are written
 * as patterns: text with values in braces. Nothing here holds any state.
 *
 *	{VALUE}		in decimal
 *	{VALUE %08x}	by the kernel's printf
 *	{VALUE?yes|no}	one pattern if it is not 0, else the other, which may be left out
 *	{VALUE:a|b|c}	the pattern for 0, 1, 2 and so on; the last is also for all past it
 *	{VALUE name}	by the helper's list of that name; a function may need no value
 *	{@}		the string that the helper's pointer leads to
 *
 *	A, B, ...	the helper's arguments, after those in brackets
 *	@4, @4..7	those bytes at its pointer, as one number
 *	A[15:10], A[5]	some of a value's bits
 *	A&0xff7f	likewise, but left in their places
 *	A[7:0],B[3:0]	bits joined, the high ones first
 *	v6.13		whether the kernel is that release or a later one
 *
 * Patterns are our own constants, so their syntax is not checked.
 */
#pragma once

#include "event/helpers/helper.h"

/* Few rows need a `since`. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define ANY UINT64_MAX

/*
 * The first row that matches applies, and the last is for ANY value. Without a pattern, the call
 * prints as <?...>.
 */
struct pattern_row {
	uint64_t value;
	const char *pattern;
	uint32_t since;
};

struct pattern_list {
	const char *name;
	const struct pattern_row *rows;
	/* In place of rows, for what a pattern cannot say. */
	void (*print)(struct helper_call *call, uint64_t value);
};

/* clang-format off */

/* Items of a file's array `lists`. */
#define ROWS(rows) { #rows, rows }
#define FUNCTION(name) { #name, .print = print_##name }

/* A row of a table of helpers. */
#define PATTERN(name, params, pattern) \
	{ name, params, print_pattern, .data = (pattern), .lists = lists }

/* clang-format on */

/* Bytes are little-endian, unless the helper's `number` is set. */
helper_fn print_pattern;
