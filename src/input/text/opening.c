/* What the start of a text shows: whether it has a trace at all, its header, and what it is in. */

#include "contents/files.h"
#include "input/text/reader.h"
#include "input/text/text.h"

#define ENOUGH_RECORDS 200 /* to show how the text was passed on */
#define WRAP_COLUMN 80

/* A serial console may put some noise in it. */
bool text_recognises(struct view first_bytes)
{
	size_t odd = 0;

	for (size_t i = 0; i < first_bytes.size; i++)
		odd += (uint8_t)first_bytes.data[i] < ' ' && !is_space(first_bytes.data[i]) &&
		       first_bytes.data[i] != '\033';
	return 32 * odd < first_bytes.size || take_prefix(&first_bytes, UTF16_MARK);
}

bool line_is_believable(const struct text_opening *opening, const struct line *line)
{
	if (!line->is_graph || equal(opening->tracer, "function_graph"))
		return true;
	if (opening->has_records)
		return opening->first.is_graph;
	return line->has_duration || line->has_task || line->has_time ||
	       view_has(line->text, "        |  ");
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
		if (take_number(&rest, 10, &opening->entries) && take_prefix(&rest, "/"))
			take_number(&rest, 10, &opening->written);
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
		text = trim_end(bare.text);
		follows_break = text.size >= WRAP_COLUMN - 10 && text.size <= WRAP_COLUMN &&
		                text.data[text.size - 1] == '=';
	} while (records < ENOUGH_RECORDS && chunk_take_line(chunk, &bare));
	opening->is_wrapped = longest <= WRAP_COLUMN && 8 * followed > records;
}

static bool read_opening(const struct raw_file *file, struct text_opening *opening,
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

bool text_holds_trace(const struct raw_file *file, bool *holds, struct ftd_error *error)
{
	struct text_opening opening;
	bool ok = read_opening(file, &opening, error);

	*holds = opening.has_records;
	return ok;
}

bool text_open(const struct raw_file *file, struct text_opening *opening, struct ftd_error *error)
{
	char start[2] = "", last;

	if (!raw_read_once(file, 0, start, MIN(file->size, sizeof(start)), error) ||
	    !contents_check_encoding(file->path, (struct view){ start, sizeof(start) }, error) ||
	    !read_opening(file, opening, error) ||
	    !raw_read_once(file, file->size - 1, &last, 1, error))
		return false;
	opening->open_end = last == '\n' || last == '\r' ? UINT64_MAX : file->size;
	if (opening->has_records)
		return true;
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
