#include "input/text/opening.h"

#include <stdio.h>

#include "base/lines.h"

#define ENOUGH_RECORDS 200 /* to show how the text was passed on */
#define WRAP_COLUMN 80

bool line_is_believable(const struct text_opening *opening, const struct line *line)
{
	if (!line->is_graph || equal(opening->tracer, "function_graph"))
		return true;
	if (opening->has_records)
		return opening->first.is_graph;
	return line->has_duration || line->has_task || line->has_time ||
	       view_has(line->text, "        |  ");
}

static void take_counts(struct text_opening *opening, struct view counts)
{
	if (take_number(&counts, 10, &opening->entries) && take_prefix(&counts, "/"))
		take_number(&counts, 10, &opening->written);
}

static void read_header(struct text_opening *opening, struct view line)
{
	size_t used = strlen(opening->legend);
	struct view rest = line, skipped;

	opening->is_console |= view_has(line, "Dumping ftrace buffer");
	opening->has_empty_dump |= view_has(line, "(ftrace buffer empty)");
	if (take_prefix(&rest, "# tracer: ")) {
		rest = trim(rest);
		snprintf(opening->tracer, sizeof(opening->tracer), "%.*s", (int)rest.size,
		         rest.data);
		opening->legend[0] = '\0';
	} else if (take_prefix(&rest, "# entries-in-buffer/entries-written: ") ||
	           (take_prefix(&rest, "# latency: ") && take_until(&rest, '#', &skipped))) {
		take_counts(opening, rest);
	} else if (take_prefix(&rest, "#") && (used || rest.size) && *opening->tracer &&
	           !view_has(line, "CPU:") && !view_has(line, "####") &&
	           used + line.size + 2 < sizeof(opening->legend)) {
		snprintf(opening->legend + used, line.size + 2, "%.*s\n", (int)line.size,
		         line.data);
	}
}

/* A mailer has wrapped the lines if none is long, and other lines stand right after records. */
static void read_first_records(struct text_opening *opening, struct chunk *chunk,
                               struct bare_line bare)
{
	size_t records = 0, longest = 0, followed = 0;
	bool follows_record = false, follows_break = false;
	struct line line;

	chunk->parser.likely_form = opening->first.form;
	do {
		bool is_record = line_parse(&chunk->parser, &line, bare.text);
		struct view text = trim(bare.text);

		records += is_record;
		longest = MAX(longest, is_record ? bare.text.size : 0);
		followed += follows_record && !is_record && text.size && !bare.is_logged &&
		            !take_prefix(&text, "=> ") && !line.is_graph;
		follows_record = is_record && !line.is_graph;
		opening->is_quoted_printable |=
			(follows_break && !is_record) ||
			(bare.text.size <= WRAP_COLUMN && view_has(bare.text, "=3D"));
		follows_break = bare.text.size >= WRAP_COLUMN - 10 &&
		                bare.text.size <= WRAP_COLUMN &&
		                bare.text.data[bare.text.size - 1] == '=';
	} while (records < ENOUGH_RECORDS && chunk_take_line(chunk, &bare));
	opening->is_wrapped = longest <= WRAP_COLUMN && 8 * followed > records;
}

bool text_read_opening(const struct raw_file *file, struct text_opening *opening,
                       struct ftd_error *error)
{
	AUTO_FREE struct chunk *chunk = calloc(1, sizeof(*chunk));
	struct bare_line bare;

	*opening = (struct text_opening){ 0 };
	if (!chunk)
		return error_no_memory(error);
	for (size_t i = 0; i < MIN(chunk_count(file), MAX_TEXT_BEFORE_TRACE / CHUNK_SIZE); i++) {
		if (!chunk_read(chunk, file, i, error))
			return false;
		while (chunk_take_line(chunk, &bare)) {
			if (bare.text.size > MAX_TEXT_LINE ||
			    (bare.text.size < 8 && *bare.text.data != '#'))
				continue;
			if (line_parse(&chunk->parser, &opening->first, bare.text) &&
			    line_is_believable(opening, &opening->first)) {
				opening->has_records = true;
				opening->offset = bare.extent.offset;
				opening->is_console |= bare.is_logged;
				read_first_records(opening, chunk, bare);
				return true;
			}
			read_header(opening, bare.text);
		}
	}
	return true;
}

bool text_refuse(const struct text_opening *opening, const struct raw_file *file,
                 struct ftd_error *error)
{
	if (opening->has_empty_dump)
		return error_set(
			error, FTD_ERR_INPUT,
			"%s: the kernel dumped an empty trace buffer; enable events before the crash",
			file->path);
	if (*opening->tracer)
		return error_set(
			error, FTD_ERR_INPUT,
			"%s has a trace's header, but no line with a task, a CPU and a time; was tracing on, and the option context-info?",
			file->path);
	if (file->size > MAX_TEXT_BEFORE_TRACE)
		return error_set(
			error, FTD_ERR_LIMIT,
			"%s is text with no line of a trace within the limit of %u MiB; cut off what comes before the trace",
			file->path, MAX_TEXT_BEFORE_TRACE >> 20);
	return error_set(
		error, FTD_ERR_INPUT,
		"%s is text, but no line of it is a trace's record of up to %u KiB; name the kernel's trace, a console log with its dump, or what trace-cmd report or perf script prints",
		file->path, MAX_TEXT_LINE >> 10);
}
