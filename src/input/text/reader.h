/*
 * Turns a text's lines into records, on several threads, a chunk each at a time. Chunks take turns
 * in the order of the text. A thread may touch what the reader has learnt only in its chunk's turn,
 * so the result is that of one thread. It keeps its own copy of what it needs for most lines, and
 * waits for its turn only at a line that is new to it, or at the chunk's end.
 *
 * A shape may widen after records were made in it, and a call graph may name a task late. Then the
 * text is read again, with all that was learnt.
 */
#pragma once

#include "base/threads.h"
#include "input/text/chunks.h"
#include "input/text/shapes.h"
#include "input/text/store.h"

#define MAX_TEXT_EVENTS 8192
#define MAX_TEXT_RECORD (3 * MAX_TEXT_LINE) /* its strings, its body, and room for the rest */

struct text_opening {
	bool has_records;
	uint64_t offset;   /* of the first record */
	struct line first; /* without its texts */
	char tracer[32];
	char legend[4096];         /* the header's lines that name the columns */
	uint64_t entries, written; /* as the header counts records; 0 if it does not */
	bool is_console, has_empty_dump;
	bool is_quoted_printable, is_wrapped;
	uint64_t open_end; /* the file's size, if no newline ends it; else UINT64_MAX */
};

struct text_event {
	struct term term; /* its name */
	struct shape shape;
};

/* A function or a string. Text has no address for it, so it gets a small number. */
struct text_symbol {
	struct term term;
	uint64_t address;
	bool is_string;
};

struct text_task {
	uint64_t key; /* the pid */
	struct line_task is;
};

struct text_reader {
	struct contents *contents;
	const struct raw_file *file;
	struct text_opening opening;
	const struct patterns *patterns;
	bool keeps_lines, keeps_fields;

	pthread_cond_t turn_passed;
	size_t turn; /* under the loop's lock */

	/* The rest is for whoever has the turn. */
	struct store *store;
	struct dictionary events, symbols;
	struct map tasks;
	struct map graph_cpus;
	size_t checkpoint; /* a count of chunks */
	bool is_last_pass;
	struct text_progress { /* each pass starts this afresh */
		uint64_t lines, records, first_bad_line;
		uint64_t messages, dumps, empty_dumps;
		struct console_prefix prefix; /* of the last message */
		bool lacks_durations;
		bool is_stale; /* some records were made before all was known */
	} seen;
	struct text log;    /* the side file `kmsg` */
	struct text notice; /* a call graph's lines that go before its next record */
};

struct text_worker {
	struct text_reader *reader;
	struct loop_thread *thread; /* has its chunk's number, and its error */
	bool has_turn;

	/* Its copies, and the tasks that it has seen. */
	struct dictionary events, symbols;
	struct map tasks;

	uint64_t records, first_bad_line; /* of the chunk */
	uint64_t time;                    /* of the last record, and its CPU */
	uint16_t cpu, rank;
	struct extent extent; /* of the record in hand */
	struct sighting sighting;
	struct memo bodies;          /* with the records that they gave */
	struct memo_slot *body_slot; /* of the line in hand */
	struct chunk chunk;
	struct store part;
	uint8_t record[MAX_TEXT_RECORD];
};

/* opening.c. It refuses a text with no records. */
bool text_open(const struct raw_file *file, struct text_opening *opening, struct ftd_error *error);
/* Prose can look like a call graph's line, unless a header or a column of durations says so. */
bool line_is_believable(const struct text_opening *opening, const struct line *line);

/* reader.c */
bool reader_run(struct text_reader *reader, struct ftd_error *error);
/* Returns the reader, which is then the worker's to change. */
struct text_reader *worker_take_turn(struct text_worker *worker);

/* lines.c: all of the worker's chunk. */
void worker_read_lines(struct text_worker *worker);

/* bodies.c. Here and below, those that return a bool return false if the line is cut or garbled. */
bool text_add_line(struct text_worker *worker, struct line *line);
/* Whether it is an open comment, or an event that the table lacks, which could print anything. */
bool may_have_more_lines(struct text_worker *worker, const struct line *line);
bool text_add_event(struct text_worker *worker, const struct line *line, struct view body);

/* records.c */
struct text_event *text_find_event(struct text_worker *worker, struct view system, struct view name,
                                   struct view body);
/* With the values in the worker's sighting. `body` is what an untyped event's print fmt shows. */
bool text_add_record(struct text_worker *worker, const struct line *line, struct text_event *event,
                     struct view body);
/* False unless the line's body is in the memo. */
bool text_add_repeat(struct text_worker *worker, const struct line *line);
/* A record of the tracers', whose values the caller has read. */
bool text_add_own_record(struct text_worker *worker, const struct line *line, const char *name,
                         const struct text_value *values, size_t count);
/* A loss or damage, at the time of the last record. */
void text_add_mark(struct text_worker *worker, enum item_kind kind, const void *bytes, size_t size);
uint64_t symbol_address(struct text_worker *worker, struct view name, bool is_string);

/* graph.c */
bool add_graph_line(struct text_worker *worker, struct line *line);
/* False unless it is one of a call graph's lines that are no record. */
bool add_graph_notice(struct text_worker *worker, struct view text);
void graph_rewind(struct text_reader *reader);
