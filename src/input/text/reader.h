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

#include "base/dictionary.h"
#include "input/text/opening.h"
#include "input/text/shapes.h"
#include "input/text/store.h"

#define MAX_TEXT_EVENTS 8192
#define CACHED_BODIES 2048
#define MAX_FRAMES 256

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
	int32_t tgid;
	char comm[COMM_SIZE];
};

struct text_reader {
	struct contents *contents;
	struct text_opening opening;
	const struct patterns *patterns;
	bool keeps_lines;
	struct raw_file scratch;

	pthread_mutex_t lock; /* guards the rest of this group */
	pthread_cond_t turn_passed;
	struct chunk_cursor cursor;
	uint64_t chunks, turn, checkpoint;
	struct ftd_error error;

	/* The rest is for whoever has the turn. */
	struct store *store;
	struct arena arena;
	struct dictionary events, symbols;
	struct map tasks;
	struct map graph_cpus;
	size_t largest;       /* record */
	atomic_bool is_stale; /* some records were made before all was known */
	bool is_last_pass;
	struct text_progress { /* each pass starts this afresh */
		uint64_t lines, records, first_bad_line;
		uint64_t messages, dumps, empty_dumps;
		struct console_prefix prefix; /* of the last message */
		bool lacks_durations;
	} seen;
	struct text log;    /* the side file `kmsg` */
	struct text notice; /* a call graph's lines that go before its next record */
};

struct text_worker {
	struct text_reader *reader;
	struct chunk chunk;
	uint64_t number; /* of the chunk */
	bool has_turn;
	struct ftd_error error;

	/* Its copies, and the tasks that it has seen. */
	struct dictionary events, symbols;
	struct map tasks;

	struct store_buffer buffer;
	struct text_task *last_tasks; /* on each CPU */
	struct cached_body {
		uint16_t body_size, record_size;
		char bytes[316];             /* a line's body, and the record that it gave */
	} bodies[CACHED_BODIES], *body_slot; /* where the line in hand would be */
	struct sighting sighting;
	uint64_t frames[MAX_FRAMES];
	size_t largest;
	uint64_t lines, records, first_bad_line; /* of the chunk */
	uint64_t time;                           /* of the last record, and its CPU */
	uint32_t cpu;
	uint16_t rank;
	bool is_at_open_end; /* the record in hand ends the file, with no newline */
};

/* reader.c */
bool reader_run(struct text_reader *reader, struct ftd_error *error);
void worker_wait_for_turn(struct text_worker *worker);
/* Hands what it has made to the store, in the middle of a chunk. */
void worker_flush(struct text_worker *worker);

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
bool text_add_record(struct text_worker *worker, const struct line *line, struct text_event *event,
                     struct view body);
/* Most bodies have been seen before, and then their fields are copied. False if this one was not.
 */
bool text_add_cached(struct text_worker *worker, const struct line *line);
/* A record of the tracers', with the values that the caller has put in the worker's sighting. */
bool text_add_own_record(struct text_worker *worker, const struct line *line, const char *name);
void text_add_loss(struct text_worker *worker, uint32_t cpu, uint64_t count);
void text_add_damage(struct text_worker *worker, uint64_t offset, uint64_t size);
uint64_t symbol_address(struct text_worker *worker, struct view name, bool is_string);

/* graph.c */
bool add_graph_line(struct text_worker *worker, struct line *line);
/* False unless it is one of a call graph's lines that are no record. */
bool add_graph_notice(struct text_worker *worker, struct view text);
void graph_rewind(struct text_reader *reader);
