/*
 * An answer on its way to the job's sink. Append to `text`, and call printout_spill() after each
 * row, so that memory stays small however long the answer is. The printout compresses, and makes
 * the trace's text harmless on a terminal.
 *
 * A failure is kept in the job's error and later output is dropped, so only the result of
 * printout_finish() must be checked. A printout belongs to one thread, and borrows its job.
 */
#pragma once

#include "output/job.h"
#include "output/packer.h"
#include "text/line.h"

struct printout {
	struct text text;
	struct text words; /* of the paragraph or the table's cell that is being made */
	struct write_job *job;
	const struct ftd_capture *capture; /* the job's */
	struct columns columns;            /* by the job's text flags */
	struct renderer *renderer;         /* of those columns */
	struct packer packer;
	size_t escaped; /* so many bytes of the text */
};

/* On failure too, the caller calls printout_free(), which also takes a zeroed printout. */
bool printout_open(struct printout *printout, struct write_job *job);
void printout_free(struct printout *printout);

/* Writes the text out if there is much of it. False once anything has failed. */
bool printout_spill(struct printout *printout);
bool printout_finish(struct printout *printout);

/* For the text that follows, up to COLOR_NONE. It does nothing without FTD_TEXT_COLOR. */
void printout_color(struct printout *printout, enum color color);
/* Prints any `words` as a paragraph that fits the screen. Later lines hang by `indent`. */
void printout_end_paragraph(struct printout *printout, size_t indent, enum color color);
/* Adds a format and its arguments to `words`, and ends the paragraph. */
#define printout_paragraph(printout, indent, ...)                                                  \
	(text_printf(&(printout)->words, __VA_ARGS__),                                             \
	 printout_end_paragraph(printout, indent, COLOR_NONE))
/* Likewise, for what the reader should doubt. */
#define printout_note(printout, ...)                                                               \
	(text_printf(&(printout)->words, __VA_ARGS__),                                             \
	 printout_end_paragraph(printout, 2, COLOR_NOTE))

/* How many of `available` rows to give: the question's `top`, or else `screenful` in text. */
size_t printout_rows(const struct printout *printout, size_t available, size_t screenful);

/*
 * Numbers for people to read. Each comes back by value, to be an argument of printf:
 *
 *	text_printf(out, "for %s", figure_duration(capture, waited).text);
 */
struct figure {
	char text[48];
};

PRINTF_LIKE(1) struct figure figure_printf(const char *format, ...);
/* "1,234,567" */
struct figure figure_count(uint64_t count);
/* Three digits and a unit: "96.7 ms". On a clock that counts: "1,234 counts". */
struct figure figure_duration(const struct ftd_capture *capture, uint64_t duration);
/* "12.5%" */
struct figure figure_share(uint64_t part, uint64_t whole);
/* A point in time as a selection spells it: "14.802531114". */
struct figure printout_time(struct printout *printout, uint64_t time);

#define SCREEN_WIDTH 80

/* How many columns of the screen some UTF-8 takes, at one for each character. */
size_t screen_width(struct view text);
