#include "output/answers/printout.h"

#include "base/c_locale.h"

#define SPILL_SIZE (1U << 20)
#define ESCAPE_GROWTH 7 /* escaping writes up to six bytes for each, after the original */

/* Its times match the records' text. All others are exact. */
static bool is_info_screen(const struct write_job *job)
{
	return !job->question && job->options.output == FTD_OUTPUT_TEXT;
}

bool printout_open(struct printout *printout, struct write_job *job)
{
	unsigned flags = job->options.text_flags | (is_info_screen(job) ? 0 : FTD_TEXT_NS);

	*printout = (struct printout){ .job = job, .capture = job->capture };
	if (!columns_init(&printout->columns, job->capture, flags, &job->error))
		return false;
	printout->renderer = renderer_new(&printout->columns);
	if (!printout->renderer || !text_init(&printout->words, MAX_LINE_SIZE) ||
	    !text_init(&printout->text, (size_t)ESCAPE_GROWTH * SPILL_SIZE + MAX_LINE_SIZE))
		return error_no_memory(&job->error);
	return packer_init(&printout->packer, &job->options, &job->error);
}

void printout_free(struct printout *printout)
{
	renderer_free(printout->renderer);
	text_free(&printout->text);
	text_free(&printout->words);
	packer_free(&printout->packer);
}

bool printout_finish(struct printout *printout)
{
	struct write_job *job = printout->job;
	struct view bytes;

	job_escape(job, &printout->text, &printout->escaped);
	if (printout->text.overflowed)
		error_set(&job->error, FTD_ERR_LIMIT,
		          "%s: a row of the answer is past the limit of %u MiB",
		          job->capture->contents.path, MAX_LINE_SIZE >> 20);
	if (!job->error.code &&
	    packer_pack(&printout->packer, &printout->text, NULL, &bytes, &job->error))
		sink_write(&job->sink, bytes, &job->error);
	printout->escaped = 0;
	text_clear(&printout->text);
	return !job->error.code;
}

bool printout_spill(struct printout *printout)
{
	return text_size(&printout->text) < SPILL_SIZE ? !printout->job->error.code
	                                               : printout_finish(printout);
}

void printout_color(struct printout *printout, enum color color)
{
	job_color(printout->job, &printout->text, &printout->escaped, color);
}

size_t screen_width(struct view text)
{
	size_t width = 0;

	for (size_t i = 0; i < text.size; i++)
		width += ((uint8_t)text.data[i] & 0xc0) != 0x80;
	return width;
}

void printout_end_paragraph(struct printout *printout, size_t indent, enum color color)
{
	struct text *out = &printout->text;
	size_t column = 0;

	if (!text_size(&printout->words) && !printout->words.overflowed)
		return;
	if (color)
		printout_color(printout, color);
	*printout->words.at = '\0';
	for (const char *at = printout->words.start; *at;) {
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
	if (color)
		printout_color(printout, COLOR_NONE);
	out->overflowed |= printout->words.overflowed;
	text_clear(&printout->words);
	printout_spill(printout);
}

size_t printout_rows(const struct printout *printout, size_t available, size_t screenful)
{
	const struct write_job *job = printout->job;

	if (job->question->top)
		return MIN(available, job->question->top);
	return job->options.output == FTD_OUTPUT_TEXT ? MIN(available, screenful) : available;
}

/* ---- Figures ---- */

struct figure figure_printf(const char *format, ...)
{
	USE_C_LOCALE;
	struct figure figure;

	PRINT_ARGUMENTS(figure.text, sizeof(figure.text), format);
	return figure;
}

struct figure figure_count(uint64_t count)
{
	struct figure figure = count < 1000 ? (struct figure){ 0 } : figure_count(count / 1000);
	char *at = stpcpy(strchr(figure.text, '\0'), count < 1000 ? "" : ",");

	*put_decimal_padded(at, count % 1000, count < 1000 ? 1 : 3) = '\0';
	return figure;
}

static uint64_t divide_rounding(uint64_t value, uint64_t divisor)
{
	return value / divisor + (value % divisor >= (divisor + 1) / 2);
}

struct figure figure_duration(const struct ftd_capture *capture, uint64_t duration)
{
	static const char *const units[] = { " us", " ms", " s" };
	uint64_t step = 10; /* what the last of the three digits stands for */

	if (!capture->facts->durations_are_ns)
		return figure_printf("%s count%s", figure_count(duration).text,
		                     duration == 1 ? "" : "s");
	if (duration < 1000)
		return figure_printf("%u ns", (unsigned)duration);
	for (size_t unit = 0; unit < ARRAY_SIZE(units); unit++) {
		for (int decimals = 2; decimals >= 0; decimals--, step *= 10) {
			uint64_t digits = divide_rounding(duration, step);
			unsigned one = decimals == 2 ? 100 : 10;

			if (digits >= 1000)
				continue;
			if (!decimals)
				return figure_printf("%u%s", (unsigned)digits, units[unit]);
			return figure_printf("%u.%0*u%s", (unsigned)digits / one, decimals,
			                     (unsigned)digits % one, units[unit]);
		}
	}
	return figure_printf("%s s", figure_count(divide_rounding(duration, NS_PER_SECOND)).text);
}

struct figure figure_share(uint64_t part, uint64_t whole)
{
	unsigned tenths =
		whole ? (unsigned)(1000 * (double)MIN(part, whole) / (double)whole + 0.5) : 0;

	return figure_printf("%u.%u%%", tenths / 10, tenths % 10);
}

struct figure printout_time(struct printout *printout, uint64_t time)
{
	const struct columns *columns = &printout->columns;
	char room[sizeof(struct figure) + TEXT_SLACK];
	/* The kernel rounds in its columns, and cuts in a call graph's. */
	bool round = is_info_screen(printout->job) ? !printout->capture->is_call_graph
	                                           : !columns->clock_is_ns;

	*put_time_column(columns, &printout->renderer->cache, time, round, room) = '\0';
	return figure_printf("%s", room + strspn(room, " "));
}
