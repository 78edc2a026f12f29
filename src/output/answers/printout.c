#include "output/answers/printout.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/bounds.h"
#include "base/escape.h"

#define SPILL_SIZE (1U << 20)
#define ESCAPE_GROWTH 7 /* escaping writes up to six bytes for each, after the original */

bool printout_open(struct printout *printout, struct write_job *job)
{
	*printout = (struct printout){ .job = job };
	if (!columns_init(&printout->columns, job->capture, job->options.text_flags | FTD_TEXT_NS,
	                  &job->error))
		return false;
	printout->renderer = renderer_new(&printout->columns);
	if (!printout->renderer ||
	    !text_init(&printout->text, (size_t)ESCAPE_GROWTH * SPILL_SIZE + MAX_LINE_SIZE))
		return error_no_memory(&job->error);
	return packer_init(&printout->packer, &job->options, &job->error);
}

void printout_free(struct printout *printout)
{
	renderer_free(printout->renderer);
	text_free(&printout->text);
	packer_free(&printout->packer);
}

static void settle(struct printout *printout)
{
	struct text *text = &printout->text;

	if (printout->job->options.text_flags & FTD_TEXT_ESCAPE)
		escape_controls(text, text->start + printout->settled);
	printout->settled = text_size(text);
}

static bool write_text_out(struct printout *printout)
{
	struct write_job *job = printout->job;
	struct view bytes;

	settle(printout);
	if (printout->text.overflowed)
		return error_set(&job->error, FTD_ERR_LIMIT,
		                 "%s: a row of the answer is past the limit of %u MiB",
		                 job->capture->contents.path, MAX_LINE_SIZE >> 20);
	return packer_pack(&printout->packer, &printout->text, &bytes, &job->error) &&
	       sink_write(&job->sink, bytes, &job->error);
}

bool printout_finish(struct printout *printout)
{
	printout->failed = printout->failed || !write_text_out(printout);
	printout->settled = 0;
	text_clear(&printout->text);
	return !printout->failed;
}

bool printout_spill(struct printout *printout)
{
	return text_size(&printout->text) < SPILL_SIZE ? !printout->failed
	                                               : printout_finish(printout);
}

void printout_no_memory(struct printout *printout)
{
	if (!printout->failed)
		error_no_memory(&printout->job->error);
	printout->failed = true;
}

void printout_color(struct printout *printout, enum color color)
{
	static const char *const codes[] = {
		[COLOR_NONE] = "\033[0m",
		[COLOR_HEADING] = "\033[1m",
		[COLOR_WORST] = "\033[31m",
		[COLOR_NOTE] = "\033[33m",
	};

	if (!(printout->job->options.text_flags & FTD_TEXT_COLOR))
		return;
	settle(printout);
	text_puts(&printout->text, codes[color]);
	printout->settled = text_size(&printout->text);
}

size_t screen_width(struct view text)
{
	size_t width = 0;

	for (size_t i = 0; i < text.size; i++)
		width += ((uint8_t)text.data[i] & 0xc0) != 0x80;
	return width;
}

void printout_paragraph(struct printout *printout, size_t indent, const char *format, ...)
{
	struct text *out = &printout->text;
	AUTO_FREE char *paragraph = NULL;
	size_t column = 0;
	va_list args;

	va_start(args, format);
	int size = vasprintf(&paragraph, format, args);
	va_end(args);
	if (size < 0) {
		paragraph = NULL;
		printout_no_memory(printout);
		return;
	}
	for (const char *at = paragraph; *at;) {
		size_t spaces = strspn(at, " ");
		struct view word = { at + spaces, strcspn(at + spaces, " ") };

		if (column > indent && column + spaces + screen_width(word) > SCREEN_WIDTH) {
			text_putc(out, '\n');
			column = 0;
			spaces = indent;
		}
		text_fill(out, ' ', spaces);
		text_put(out, word.data, word.size);
		column += spaces + screen_width(word);
		at = word.data + word.size;
	}
	text_putc(out, '\n');
	printout_spill(printout);
}

size_t printout_rows(const struct printout *printout, size_t available, size_t screenful)
{
	const struct write_job *job = printout->job;

	if (job->question->top)
		return MIN(available, job->question->top);
	return job->options.output == FTD_OUTPUT_TEXT ? MIN(available, screenful) : available;
}

struct figure figure_time(const struct columns *columns, struct column_cache *cache, uint64_t time,
                          bool round)
{
	char room[sizeof(struct figure) + TEXT_SLACK];
	struct text text = { .at = room, .start = room, .end = room + sizeof(struct figure) - 1 };
	struct figure figure;

	print_time(columns, cache, time, round, &text);
	*text.at = '\0';
	stpcpy(figure.text, room + strspn(room, " "));
	return figure;
}
