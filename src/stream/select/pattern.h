/*
 * A POSIX extended regular expression, put to lines as `grep -E` would in the C locale. regexec()
 * takes several times as long as printing a line, so it sees only the lines that hold the words
 * which any match must hold.
 *
 * A pattern belongs to one thread, since glibc lets only one at a time run a regex_t. The caller
 * must be in the C locale (c_locale.h).
 */
#pragma once

#include <regex.h>

#include "base/bytes.h"
#include "base/error.h"

#define MAX_CHOICES 8

struct pattern {
	regex_t regex;
	bool is_plain;      /* it has only words and bars, so finding a word settles it */
	bool out_of_memory; /* so that some match may have been missed */
	char *letters;      /* of the words */
	/* A match holds a word of each of these. */
	struct word_choice {
		const char *words[MAX_CHOICES];
		size_t count;
		size_t shortest; /* of the words; 0 if nothing is required */
	} required[MAX_CHOICES];
	size_t required_count;
};

/* `pattern` starts zeroed. On failure too, call pattern_free. */
bool pattern_compile(struct pattern *pattern, const char *text, struct ftd_error *error);
void pattern_free(struct pattern *pattern);
/* Whether any of the lines matches. A NUL must follow them. */
bool pattern_matches(struct pattern *pattern, struct view lines);
