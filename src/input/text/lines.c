/*
 * Sorts a chunk's lines: records, the lines that continue them, losses, the kernel's messages, and
 * the rest. A line that breaks into the records, or has pieces of one, is damage. Any other text is
 * around the trace; where records follow it, some may have been left out.
 */
#include "input/text/reader.h"

#define SHORTEST_WRAP 60 /* the column before which no mailer wraps */

struct line_reader {
	struct text_worker *worker;
	const struct text_opening *opening;
	/* The last record is held until it is known to have no more lines. */
	struct line *held;
	size_t last_width;    /* of its last line */
	bool follows_record;  /* with no blank line between */
	struct extent strays; /* lines right after a record; its number is 0 if there are none */
};

/* Damage goes on the CPU of the last record, but any CPU's record may have been here. */
static void report(struct text_worker *worker, struct extent extent)
{
	struct flaw flaw = { FTD_DAMAGE_GARBAGE, extent.offset, extent.end - extent.offset };

	worker->first_bad_line = worker->first_bad_line ? worker->first_bad_line : extent.number;
	worker->part.breaks++;
	text_add_mark(worker, ITEM_DAMAGE, &flaw, sizeof(flaw));
}

HOT_INLINE void release_held(struct line_reader *lines)
{
	struct text_worker *worker = lines->worker;
	struct line *held = lines->held;

	if (held && UNLIKELY(held->text.size > MAX_TEXT_LINE || !text_add_line(worker, held))) {
		worker->cpu = held->cpu;
		worker->time = held->has_time ? held->time : worker->time;
		report(worker, worker->extent);
	}
	lines->held = NULL;
}

HOT_INLINE void settle_strays(struct line_reader *lines, bool are_damage)
{
	if (LIKELY(!lines->strays.number))
		return;
	if (are_damage)
		report(lines->worker, lines->strays);
	else
		lines->worker->part.breaks++;
	lines->strays.number = 0;
}

/* Moves a line up to the end of the held one, over whatever was around the two. */
static void join(struct line_reader *lines, char separator, struct view text, uint64_t text_end)
{
	struct chunk *chunk = &lines->worker->chunk;
	struct line *held = lines->held;

	while (separator == ' ' && held->body.size && held->text.data[held->text.size - 1] == ' ') {
		held->text.size--;
		held->body.size--;
	}
	char *end = chunk->buffer + (held->text.data + held->text.size - chunk->buffer);

	memmove(end + 1, text.data, text.size);
	end[0] = separator;
	end[1 + text.size] = '\n';
	held->text.size += 1 + text.size;
	held->body.size += 1 + text.size;
	lines->worker->extent.end = text_end;
	lines->last_width = text.size;
}

/* A mailer breaks a line where the next word would not fit. */
static bool was_wrapped(const struct line_reader *lines, struct view text)
{
	struct view word;

	return lines->opening->is_wrapped && lines->follows_record &&
	       take_until(&text, ' ', &word) && lines->last_width + 1 + word.size > SHORTEST_WRAP;
}

/* Frames follow a stack trace. A marker, and some drivers' events, have newlines in them. */
static bool continues(const struct line_reader *lines, struct view text)
{
	struct view start = trim(text);

	if (take_prefix(&start, "=> ") || (lines->held->is_perf && *text.data == '\t'))
		return true;
	if (!lines->follows_record || lines->opening->is_console || strchr("<#", *start.data) ||
	    view_is(start, "...") || memchr(text.data, 0, text.size) || resembles_record(text))
		return false;
	return may_have_more_lines(lines->worker, lines->held);
}

/* The kernel's "CPU:1 [LOST 5 EVENTS]", trace-cmd's "CPU:1 [5 EVENTS DROPPED]", and our own. */
static bool read_mark(struct line_reader *lines, const struct bare_line *bare)
{
	struct view rest = trim(bare->text), words, word;
	struct line mark = { .text = rest };
	uint64_t count = FTD_LOST_UNCOUNTED;

	take_prefix(&rest, "# ");
	if (!read_column(&mark, "CPU:%c [", rest.data) || !take_until(&rest, '[', &words) ||
	    !take_until(&rest, ']', &words))
		return false;
	bool is_damage = take_prefix(&words, "DAMAGE ");

	if (!is_damage && !view_has(words, "EVENTS"))
		return false;
	release_held(lines);
	while (take_until(&words, ' ', &word) &&
	       !(is_digit(*word.data) && take_number(&word, 10, &count)))
		;
	lines->worker->cpu = mark.cpu;
	if (is_damage)
		report(lines->worker, bare->extent);
	else
		text_add_mark(lines->worker, ITEM_LOSS, &count, sizeof(count));
	return true;
}

/* A full log gives up its older half. The messages' numbers show that. */
static void keep_message(struct text_reader *reader, struct view message)
{
	struct text *log = &reader->log;

	if ((size_t)(log->end - log->at) < 5 * (size_t)MAX_TEXT_LINE)
		text_move_back(log, log->start,
		               (char *)memrchr(log->start, '\n', text_size(log) / 2) + 1);
	message.size = MIN(message.size, MAX_TEXT_LINE);
	console_put_message(log, &reader->seen.prefix, reader->seen.messages++, message);
}

/* Each dump has times of its own, so the next starts a new run of the clock. */
static void read_message(struct line_reader *lines, const struct bare_line *bare)
{
	struct text_worker *worker = lines->worker;
	struct text_reader *reader = worker_take_turn(worker);
	struct view text = trim(bare->text);
	bool is_in_trace = bare->extent.offset > lines->opening->offset;

	if (bare->is_logged)
		reader->seen.prefix = bare->prefix;
	reader->seen.prefix.caller.size *= bare->is_logged;
	keep_message(reader, bare->text);
	reader->seen.empty_dumps += take_prefix(&text, "(ftrace buffer empty)");
	if (take_prefix(&text, "** ") && view_has(text, "messages dropped"))
		worker->part.breaks += is_in_trace;
	if (!take_prefix(&text, "Dumping ftrace buffer"))
		return;
	reader->seen.dumps++;
	if (is_in_trace) {
		store_close_blocks(&worker->part);
		worker->part.epoch++;
		worker->part.breaks++;
		worker->time = 0;
	}
}

static void read_other(struct line_reader *lines, const struct bare_line *bare)
{
	struct text_worker *worker = lines->worker;
	const struct text_opening *opening = lines->opening;
	uint64_t end = bare->extent.end;
	struct view text = bare->text;

	if (!trim(text).size) {
		settle_strays(lines, false);
		lines->follows_record = false;
		return;
	}
	if (read_mark(lines, bare))
		return;
	if (lines->held && was_wrapped(lines, text)) {
		join(lines, ' ', trim(text), end);
		return;
	}
	if (lines->held && continues(lines, text)) {
		join(lines, '\n', text, end);
		return;
	}
	release_held(lines);
	if (*text.data == '#' || (opening->first.is_graph && add_graph_notice(worker, text)))
		return;
	if (end >= opening->offset && resembles_record(text)) {
		settle_strays(lines, true);
		report(worker, bare->extent);
	} else if (bare->is_logged || opening->is_console) {
		read_message(lines, bare);
	} else if (end > opening->offset && lines->follows_record) {
		lines->strays = lines->strays.number ? lines->strays : bare->extent;
		lines->strays.end = end;
	} else {
		worker->part.breaks += end > opening->offset;
	}
}

void worker_read_lines(struct text_worker *worker)
{
	struct chunk *chunk = &worker->chunk;
	const struct text_opening *opening = &worker->reader->opening;
	struct line_reader lines = { .worker = worker,
		                     .opening = opening,
		                     .follows_record = chunk->starts_in_line };
	struct line two[2], *next = two;
	struct bare_line bare;

	worker->records = worker->first_bad_line = worker->time = 0;
	worker->cpu = opening->first.cpu;
	while (chunk_take_line(chunk, &bare)) {
		if (UNLIKELY(!line_parse(&chunk->parser, next, bare.text)) ||
		    UNLIKELY(next->is_graph && !line_is_believable(opening, next))) {
			read_other(&lines, &bare);
			continue;
		}
		/* The slot has time to arrive while the line before is added. */
		struct memo_slot *slot = memo_slot(&worker->bodies, MEMO_BITS, next->body);

		__builtin_prefetch(slot);
		release_held(&lines);
		settle_strays(&lines, true);
		__builtin_prefetch(worker->bodies.bytes + slot->offset);
		worker->body_slot = slot;
		lines.held = next;
		worker->extent = bare.extent;
		lines.last_width = bare.text.size;
		lines.follows_record = true;
		next = &two[next == two];
	}
	release_held(&lines);
	settle_strays(&lines, chunk->precedes_record || (lines.strays.end == opening->open_end &&
	                                                 lines.strays.number == chunk->lines));
}
