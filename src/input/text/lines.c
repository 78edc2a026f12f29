/*
 * Sorts a chunk's lines: records, the lines that continue them, losses, the kernel's messages, and
 * the rest. A line that breaks into the records, or has pieces of one, is damage. Any other text is
 * around the trace; where records follow it, some may have been left out.
 */
#include "base/lines.h"
#include "base/bounds.h"
#include "input/text/reader.h"

#define SHORTEST_WRAP 60 /* the column before which no mailer wraps */

struct line_reader {
	struct text_worker *worker;
	const struct text_opening *opening;
	/* The last record is held until it is known to have no more lines. */
	struct line *held;
	uint64_t held_offset, held_end, held_number;
	size_t last_width; /* of its last line */
	bool is_too_long;
	bool follows_record;                            /* with no blank line between */
	uint64_t stray_offset, stray_end, stray_number; /* lines right after a record */
};

static void report(struct text_worker *worker, uint64_t offset, uint64_t end, uint64_t number)
{
	worker->first_bad_line = worker->first_bad_line ? worker->first_bad_line : number;
	text_add_damage(worker, offset, end - offset);
}

HOT_INLINE void release_held(struct line_reader *lines)
{
	struct text_worker *worker = lines->worker;

	if (UNLIKELY(store_buffer_is_full(&worker->buffer)))
		worker_flush(worker);
	if (lines->held && UNLIKELY(lines->is_too_long || !text_add_line(worker, lines->held))) {
		worker->cpu = lines->held->cpu;
		worker->time = lines->held->has_time ? lines->held->time : worker->time;
		report(worker, lines->held_offset, lines->held_end, lines->held_number);
	}
	lines->held = NULL;
}

HOT_INLINE void settle_strays(struct line_reader *lines, bool are_damage)
{
	if (LIKELY(!lines->stray_number))
		return;
	if (are_damage)
		report(lines->worker, lines->stray_offset, lines->stray_end, lines->stray_number);
	else
		lines->worker->buffer.breaks++;
	lines->stray_number = 0;
}

static uint64_t end_of_line(const struct chunk *chunk)
{
	return chunk->offset + (uint64_t)(chunk->rest.data - chunk->buffer);
}

/* Moves a line up to the end of the held one, over whatever was around the two. */
static void join(struct line_reader *lines, char separator, struct view text)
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
	lines->held_end = end_of_line(chunk);
	lines->last_width = text.size;
	lines->is_too_long = held->text.size > MAX_TEXT_LINE;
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

/* The kernel's "CPU:1 [LOST 5 EVENTS]", trace-cmd's "CPU:1 [5 EVENTS DROPPED]", and our own marks.
 */
static bool read_mark(struct line_reader *lines, const struct bare_line *bare)
{
	struct view rest = trim(bare->text), words, word;
	uint64_t cpu, count = FTD_LOST_UNCOUNTED;

	take_prefix(&rest, "# ");
	if (!take_prefix(&rest, "CPU:") || !take_number(&rest, 10, &cpu) || cpu >= MAX_CPUS ||
	    !take_prefix(&rest, " [") || !take_until(&rest, ']', &words))
		return false;
	bool is_damage = take_prefix(&words, "DAMAGE ");

	if (!is_damage && !memmem(words.data, words.size, "EVENTS", 6))
		return false;
	release_held(lines);
	while (take_until(&words, ' ', &word) &&
	       !(is_digit(*word.data) && take_number(&word, 10, &count)))
		;
	lines->worker->cpu = (uint32_t)cpu;
	if (is_damage)
		report(lines->worker, bare->offset, end_of_line(&lines->worker->chunk),
		       lines->worker->lines);
	else
		text_add_loss(lines->worker, (uint32_t)cpu, count);
	return true;
}

/* A full log gives up its older half. The messages' numbers show that. */
static void keep_message(struct text_reader *reader, struct view message)
{
	struct text *log = &reader->log;

	if ((size_t)(log->end - log->at) < 5 * (size_t)MAX_TEXT_LINE) {
		const char *kept = (char *)memrchr(log->start, '\n', text_size(log) / 2) + 1;
		size_t size = (size_t)(log->at - kept);

		log->at = (char *)memmove(log->start, kept, size) + size;
	}
	message.size = MIN(message.size, MAX_TEXT_LINE);
	console_put_message(log, &reader->seen.prefix, reader->seen.messages++, message);
}

/* Each dump has times of its own, so the next starts a new run of the clock. */
static void read_message(struct line_reader *lines, const struct bare_line *bare)
{
	struct text_worker *worker = lines->worker;
	struct text_reader *reader = worker->reader;
	struct view text = trim(bare->text);

	worker_wait_for_turn(worker);
	if (bare->is_logged)
		reader->seen.prefix = bare->prefix;
	reader->seen.prefix.caller.size *= bare->is_logged;
	keep_message(reader, bare->text);
	reader->seen.empty_dumps += take_prefix(&text, "(ftrace buffer empty)");
	if (take_prefix(&text, "** ") && memmem(text.data, text.size, "messages dropped", 16))
		worker->buffer.breaks += bare->offset > lines->opening->offset;
	if (!take_prefix(&text, "Dumping ftrace buffer"))
		return;
	reader->seen.dumps++;
	if (bare->offset > lines->opening->offset) {
		worker_flush(worker);
		reader->store->epoch++;
		worker->buffer.breaks++;
		worker->time = 0;
	}
}

static void read_other(struct line_reader *lines, const struct bare_line *bare)
{
	struct text_worker *worker = lines->worker;
	const struct text_opening *opening = lines->opening;
	uint64_t end = end_of_line(&worker->chunk);
	struct view text = bare->text;

	if (!trim(text).size) {
		settle_strays(lines, false);
		lines->follows_record = false;
		return;
	}
	if (read_mark(lines, bare))
		return;
	if (lines->held && was_wrapped(lines, text)) {
		join(lines, ' ', trim(text));
		return;
	}
	if (lines->held && continues(lines, text)) {
		join(lines, '\n', text);
		return;
	}
	release_held(lines);
	if (*text.data == '#' || (opening->first.is_graph && add_graph_notice(worker, text)))
		return;
	if (end >= opening->offset && resembles_record(text)) {
		settle_strays(lines, true);
		report(worker, bare->offset, end, worker->lines);
	} else if (bare->is_logged || opening->is_console) {
		read_message(lines, bare);
	} else if (end > opening->offset && lines->follows_record) {
		lines->stray_offset = lines->stray_number ? lines->stray_offset : bare->offset;
		lines->stray_number = lines->stray_number ? lines->stray_number : worker->lines;
		lines->stray_end = end;
	} else {
		worker->buffer.breaks += end > opening->offset;
	}
}

void worker_read_lines(struct text_worker *worker)
{
	struct chunk *chunk = &worker->chunk;
	const struct text_opening *opening = &worker->reader->opening;
	struct line_reader lines = { .worker = worker,
		                     .opening = opening,
		                     .follows_record = chunk->starts_in_line };
	bool has_open_end = chunk->is_last && chunk->rest.size &&
	                    chunk->rest.data[chunk->rest.size - 1] != '\n';
	struct line two[2], *next = two;
	struct bare_line bare;

	worker->lines = worker->records = worker->first_bad_line = worker->time = 0;
	worker->cpu = opening->first.cpu;
	worker->is_at_open_end = false;
	while (chunk_take_line(chunk, opening->is_quoted_printable, &bare)) {
		worker->lines++;
		if (UNLIKELY(!line_parse(next, bare.text, opening->first.form)) ||
		    UNLIKELY(next->is_graph && !line_is_believable(opening, next))) {
			read_other(&lines, &bare);
			continue;
		}
		struct cached_body *slot = &worker->bodies[view_hash(next->body) % CACHED_BODIES];

		__builtin_prefetch(slot);
		__builtin_prefetch(slot->bytes + CACHE_LINE);
		__builtin_prefetch(slot->bytes + 2 * (size_t)CACHE_LINE);
		release_held(&lines);
		settle_strays(&lines, true);
		worker->body_slot = slot;
		lines.held = next;
		lines.held_offset = bare.offset;
		lines.held_end = end_of_line(chunk);
		lines.held_number = worker->lines;
		lines.last_width = bare.text.size;
		lines.is_too_long = bare.text.size > MAX_TEXT_LINE;
		lines.follows_record = true;
		next = &two[next == two];
	}
	worker->is_at_open_end = has_open_end && lines.held_end == end_of_line(chunk);
	release_held(&lines);
	settle_strays(&lines, chunk->precedes_record ||
	                              (has_open_end && lines.stray_number == worker->lines));
}
