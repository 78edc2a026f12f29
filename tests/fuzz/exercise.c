#include "exercise.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/arena.h"
#include "base/bounds.h"
#include "base/file.h"
#include "base/list.h"
#include "bundle.h"
#include "json_check.h"

/* A few kilobytes of compressed pages can rightly hold millions of records. */
#define MAX_UNPACKED (1U << 20)
#define MAX_OPENING_STEPS 2000

/* The first actions are the values of enum ftd_output. */
enum action {
	ACTION_INFO = FTD_OUTPUT_CAPTURE + 1,
	ACTION_INFO_JSON,
	ACTION_READ,
	ACTION_CSV,
	ACTION_PERFETTO,
	ACTIONS
};

struct choices {
	uint8_t action, text_flags, geometry, switches;
};

enum {
	SWITCH_COMMON_WINDOW = 1 << 0,
	SWITCH_STRICT = 1 << 1,
	SWITCH_ALL_INSTANCES = 1 << 2,
};

struct run {
	struct view bundle;
	struct choices choices;
	struct arena arena;
	char *folder;
	struct ftd_capture *capture;
	struct ftd_selection *selection;
	struct ftd_error error;
};

static const char *option(struct run *run, const char *name)
{
	struct view value = bundle_find(run->bundle, name);

	return value.data ? arena_copy(&run->arena, value) : NULL;
}

/* Passes `ok` on. A failure must explain itself in one line. */
static bool succeeded(const struct run *run, bool ok)
{
	REQUIRE(ok || (run->error.code && run->error.message[0]));
	REQUIRE(ok || !strchr(run->error.message, '\n'));
	return ok;
}

/* Nor is there anything to learn from unpacking gigabytes. */
static bool stop_unpacking(double done, void *steps)
{
	REQUIRE(done >= 0 && done <= 1);
	return ++*(unsigned *)steps < MAX_OPENING_STEPS;
}

static bool open_capture(struct run *run)
{
	unsigned steps = 0;
	unsigned page_order = run->choices.geometry / 3 % 10;
	const struct ftd_open_options options = {
		.size = sizeof(options),
		.instance = option(run, "--instance"),
		.flags = run->choices.switches & SWITCH_ALL_INSTANCES ? FTD_OPEN_ALL_INSTANCES : 0,
		.progress = stop_unpacking,
		.context = &steps,
		.endian = (enum ftd_endian)(run->choices.geometry % 3),
		.page_size = page_order ? MIN_PAGE_SIZE << (page_order - 1) : 0,
	};
	const char *dat = arena_printf(&run->arena, "%s/trace_dat", run->folder);

	run->capture = ftd_open(is_file(dat) ? dat : run->folder, &options, &run->error);
	return succeeded(run, run->capture);
}

static bool is_small(const struct ftd_capture *capture)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < ftd_cpu_count(capture); i++)
		bytes += ftd_cpu_at(capture, i)->bytes;
	return bytes <= MAX_UNPACKED;
}

/* After a wrong selection, the whole capture is used. */
static void select_records(struct run *run)
{
	const struct ftd_selection_options options = {
		.size = sizeof(options),
		.events = option(run, "--events"),
		.cpus = option(run, "--cpu"),
		.pids = option(run, "--pid"),
		.comms = option(run, "--comm"),
		.where = option(run, "--where"),
		.since = option(run, "--since"),
		.until = option(run, "--until"),
		.last = option(run, "--last"),
		.common_window = run->choices.switches & SWITCH_COMMON_WINDOW,
	};

	run->selection = ftd_selection_new(run->capture, &options, &run->error);
	succeeded(run, run->selection);
}

static void read_fields(const struct ftd_record *record)
{
	const struct ftd_event *event = ftd_record_event(record);
	const struct ftd_field *field;
	size_t length;

	for (size_t i = 0; event && (field = ftd_field_at(event, i)); i++) {
		const char *string = ftd_field_string(field, record, &length);

		REQUIRE(!string || !memchr(string, '\0', length));
		REQUIRE(!ftd_field_int(field, record) == !ftd_field_uint(field, record));
		ftd_field_element(field, record, ftd_field_length(field, record) - 1);
	}
}

static void read_records(struct run *run)
{
	struct ftd_reader *reader = ftd_reader_new(run->capture, run->selection, &run->error);
	const struct ftd_record *record;
	uint64_t count = 0, middle = 0;

	if (!succeeded(run, reader))
		return;
	for (; (record = ftd_next(reader)); count++) {
		if (powerof2(count))
			middle = ftd_record_time(record);
		REQUIRE(ftd_record_comm(record));
		read_fields(record);
		succeeded(run, ftd_render(reader, record, run->choices.text_flags, &run->error));
	}
	ftd_seek(reader, middle);
	bool has_more = ftd_peek(reader);

	REQUIRE(has_more == (ftd_next(reader) != NULL));
	for (ftd_rewind(reader); ftd_next(reader);)
		count--;
	REQUIRE(!count);
	ftd_reader_free(reader);
}

static bool write_output(struct run *run, unsigned action, int fd)
{
	if (action == ACTION_INFO || action == ACTION_INFO_JSON) {
		const struct ftd_info_options info = { .size = sizeof(info),
			                               .fd = fd,
			                               .json = action == ACTION_INFO_JSON,
			                               .events = option(run, "--events") };

		return ftd_write_info(run->capture, &info, NULL, &run->error);
	}
	const struct ftd_write_options options = {
		.size = sizeof(options),
		.output = action == ACTION_CSV        ? FTD_OUTPUT_CSV
		          : action == ACTION_PERFETTO ? FTD_OUTPUT_PERFETTO
		                                      : (enum ftd_output)action,
		.path = action == FTD_OUTPUT_CAPTURE
		                ? arena_printf(&run->arena, "%s/new.capture", run->folder)
		                : NULL,
		.fd = fd,
		.strict = run->choices.switches & SWITCH_STRICT,
		.threads = 1,
		.text_flags = run->choices.text_flags,
	};

	return ftd_write(run->capture, run->selection, &options, NULL, &run->error);
}

static void write_and_check(struct run *run, unsigned action)
{
	AUTO_CLOSE int fd = memfd_create("output", MFD_CLOEXEC);

	REQUIRE(fd > 0);
	if (!succeeded(run, write_output(run, action, fd)))
		return;
	size_t size = (size_t)lseek(fd, 0, SEEK_END);
	AUTO_FREE char *bytes = malloc(size + 1);
	const struct view output = { bytes, size };

	REQUIRE(bytes && read_at(fd, "output", bytes, size, 0, NULL));
	if (action == FTD_OUTPUT_JSON)
		REQUIRE(is_json_lines(output));
	if (action == FTD_OUTPUT_TIMELINE || action == ACTION_INFO_JSON)
		REQUIRE(is_json(output));
	if (action == FTD_OUTPUT_TEXT && run->choices.text_flags & FTD_TEXT_ESCAPE)
		REQUIRE(!memchr(bytes, '\033', size));
}

static bool check_finding(const struct ftd_finding *finding, void *context)
{
	(void)context;
	REQUIRE(finding->kind && *finding->summary);
	return true;
}

static bool use_and_remove(struct run *run)
{
	bool opened = open_capture(run);

	if (opened && is_small(run->capture)) {
		select_records(run);
		if (run->choices.action % ACTIONS == ACTION_READ)
			read_records(run);
		else
			write_and_check(run, run->choices.action % ACTIONS);
		succeeded(run, ftd_for_each_finding(run->capture, run->selection, check_finding,
		                                    NULL, &run->error));
	}
	ftd_selection_free(run->selection);
	ftd_close(run->capture);
	bundle_remove(run->folder);
	arena_free(&run->arena);
	return opened;
}

bool exercise(struct view bundle)
{
	struct run run = { .bundle = bundle, .folder = bundle_unpack(bundle) };
	struct view choices = bundle_find(bundle, "choices");

	if (choices.size)
		memcpy(&run.choices, choices.data, MIN(choices.size, sizeof(run.choices)));
	return use_and_remove(&run);
}

bool exercise_file(const uint8_t *data, size_t size)
{
	uint64_t mix = scatter(size);
	struct run run = { .bundle = view_of(""),
		           .choices = { (uint8_t)(mix >> 56),
		                        (uint8_t)(mix >> 48 & ~(uint64_t)FTD_TEXT_WALL_CLOCK), 0,
		                        (uint8_t)(mix >> 40) & SWITCH_ALL_INSTANCES },
		           .folder = bundle_unpack(view_of("")) };
	AUTO_CLOSE int fd = open(arena_printf(&run.arena, "%s/trace_dat", run.folder),
	                         O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	REQUIRE(fd >= 0 && write_all(fd, data, size));
	return use_and_remove(&run);
}
