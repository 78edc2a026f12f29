/*
 * Fuzzes the walk over a kernel's memory, without its file. The input is the memory from BASE
 * on. It starts with a byte of flags, a 16-bit mask of the blocks that are missing, and VMCOREINFO.
 * An input that starts as a dump's file does is read as physical memory instead.
 */
#include <sys/mman.h>

#include "base/file.h"
#include "input/dump/dump.h"
#include "input/dump/physical.h"
#include "input/log/log.h"
#include "kernel/tasks.h"

#define BASE 0x10000000U
#define HEADER_SIZE 512
#define INFO_AT 3
#define BIG_ENDIAN_FLAG 1
#define NARROW_FLAG 2
#define SNAPSHOT_FLAG 4
#define ARM64_FLAG 8
#define MAX_PAGES_READ 16

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct image {
	struct memory memory;
	struct view bytes;
};

static bool read_image(struct memory *memory, uint64_t address, void *buffer, size_t size,
                       struct ftd_error *error)
{
	const struct view *image = &((struct image *)memory)->bytes;
	uint64_t start = address - BASE, end = start + size;

	(void)error;
	if (address < BASE || end < start || end > align_up(image->size, MEMORY_BLOCK))
		return false;
	for (uint64_t block = start / MEMORY_BLOCK; block * MEMORY_BLOCK < end; block++) {
		if (load16(image->data + 1, false) >> block % 16 & 1)
			return false;
	}
	if (buffer) {
		memset(buffer, 0, size);
		if (start < image->size)
			memcpy(buffer, image->data + start, MIN(size, image->size - start));
	}
	return true;
}

static void read_pages(const struct contents_cpu *cpu)
{
	static uint8_t bytes[3 * MEMORY_BLOCK / 2];
	struct ftd_error error = { 0 };

	for (size_t i = 0; i < cpu->flaw_count; i++) {
		if (cpu->flaws[i].offset > cpu->pages.size ||
		    (i && cpu->flaws[i].offset < cpu->flaws[i - 1].offset))
			abort();
	}
	for (uint64_t at = 0; at < MIN(cpu->pages.size, MAX_PAGES_READ * sizeof(bytes));
	     at += sizeof(bytes))
		cpu->pages.read(cpu->pages.context, at, bytes,
		                (size_t)MIN(sizeof(bytes), cpu->pages.size - at), &error);
}

static void read_tasks_and_log(struct contents *contents, const struct ftd_open_options *options)
{
	CLEANUP(facts_free) struct facts facts = { 0 };
	CLEANUP(task_list_free) struct task_list list = { 0 };
	/* A live one has no records to search for a tie. */
	const struct ftd_capture capture = { .facts = &facts, .contents.is_live = true };
	struct log_reader log;
	struct log_message message;
	struct stack_frame frame;
	struct ftd_error error;

	if (!facts_load(&facts, contents, options, &error))
		return;
	facts.machine.long_size = contents->long_size;
	facts.machine.page_size = MEMORY_BLOCK;
	if (!task_list_read(&list, &facts, &error) || !log_open(&log, &capture, &error))
		return;
	for (size_t i = 0; i < list.tasks.count; i++) {
		while (take_frame(&list.tasks.items[i].stack, &frame))
			continue;
	}
	while (log_next(&log, &message))
		continue;
}

/* An input that starts with a `clock` line is both of those side files, and a named log. */
static void read_sides(struct view text)
{
	const struct ftd_open_options options = { 0 };
	struct contents contents = { .path = "sides", .long_size = 8 };

	contents.sides[SIDE_TASKS] = contents.sides[SIDE_KMSG] = text;
	log_convert_file(&contents, "log", NULL);
	read_tasks_and_log(&contents, &options);
	contents_free(&contents);
}

static void walk_image(struct view image)
{
	const struct ftd_open_options options = {
		.flags = FTD_OPEN_ALL_INSTANCES |
		         (image.data[0] & SNAPSHOT_FLAG ? FTD_OPEN_SNAPSHOT : 0),
	};
	struct image machine = { .bytes = image };

	machine.memory = (struct memory){
		.read = read_image,
		.vmcoreinfo = { image.data + INFO_AT,
		                strnlen(image.data + INFO_AT, HEADER_SIZE - INFO_AT) },
		.architecture = image.data[0] & ARM64_FLAG ? "aarch64" : "x86_64",
		.big_endian = image.data[0] & BIG_ENDIAN_FLAG,
		.long_size = image.data[0] & NARROW_FLAG ? 4 : 8,
		.page_size = MEMORY_BLOCK,
		.file_size = image.size,
	};
	struct contents contents = { .path = "image",
		                     .formats_path = "image",
		                     .options = &options };
	struct ftd_error error;
	char string[64];

	if (dump_read_memory(&contents, &machine.memory, &error)) {
		for (size_t i = 0; i < MIN(contents.cpus.count, MAX_PAGES_READ); i++)
			read_pages(&contents.cpus.items[i]);
		for (uint64_t at = 0; contents.read_string && at < image.size; at += sizeof(string))
			contents.read_string(contents.string_context, BASE + at, string,
			                     sizeof(string));
		read_tasks_and_log(&contents, &options);
	}
	contents_free(&contents);
}

static void read_file(struct view bytes)
{
	AUTO_CLOSE int fd = memfd_create("dump", 0);
	const struct raw_file file = { .path = "dump", .fd = fd, .size = bytes.size };
	const struct ftd_open_options options = { 0 };
	CLEANUP(contents_free) struct contents contents = { .path = "dump", .options = &options };
	CLEANUP(physical_free) struct physical physical = { 0 };
	uint8_t block[MEMORY_BLOCK];

	if (!write_all(fd, bytes.data, bytes.size))
		abort();
	if (!physical_open(&physical, &contents, &file))
		return;
	for (uint64_t page = 0; page < MAX_PAGES_READ; page++)
		physical_read(&physical, page * MEMORY_BLOCK, block, sizeof(block));
	vmcoreinfo_find(&physical);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct view input = { (const char *)data, size };

	if (dump_recognises(input))
		read_file(input);
	else if (size > 6 && memcmp(data, "clock ", 6) == 0)
		read_sides(input);
	else if (size >= HEADER_SIZE)
		walk_image(input);
	return 0;
}
