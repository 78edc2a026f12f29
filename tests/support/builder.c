#include "builder.h"

enum {
	LONG_RECORD = 0,
	PADDING = 29,
	EXTEND = 30,
	STAMP = 31
};

struct geometry random_geometry(void)
{
	static const uint32_t page_sizes[] = { 4096, 4096, 4096, 8192, 16384, 65536 };
	struct geometry geometry = { .long_size = one_in(2) ? 4 : 8 };

	geometry.big_endian = one_in(2);
	geometry.page_size = RANDOM_ITEM(page_sizes);
	return geometry;
}

void put_integer(struct geometry geometry, uint8_t *at, uint32_t size, uint64_t value)
{
	for (uint32_t i = 0; i < size; i++)
		at[geometry.big_endian ? size - 1 - i : i] = (uint8_t)(value >> 8 * i);
}

static uint8_t *last_page(const struct pages *pages)
{
	return pages->bytes + pages->size - pages->geometry.page_size;
}

static uint8_t *data_end(const struct pages *pages)
{
	return last_page(pages) + 8 + pages->geometry.long_size + pages->used;
}

static void set_commit(struct pages *pages, uint64_t flags)
{
	put_integer(pages->geometry, last_page(pages) + 8, pages->geometry.long_size,
	            pages->used | flags);
}

/* Commits `size` more bytes, and returns them. */
static uint8_t *reserve(struct pages *pages, uint32_t size)
{
	uint8_t *at = data_end(pages);

	assert_true(size <= room_left(pages));
	pages->used += size;
	set_commit(pages, 0);
	return at;
}

static void add_word(struct pages *pages, uint32_t word)
{
	put_integer(pages->geometry, reserve(pages, 4), 4, word);
}

static void add_header(struct pages *pages, uint32_t type_len, uint32_t delta)
{
	assert_true(delta <= MAX_DELTA);
	add_word(pages,
	         pages->geometry.big_endian ? type_len << 27 | delta : delta << 5 | type_len);
}

static void resize(struct pages *pages, size_t size)
{
	uint8_t *bytes = realloc(pages->bytes, size + 1);

	if (!bytes)
		FAIL("out of memory");
	pages->bytes = bytes;
	pages->size = size;
}

void free_pages(struct pages *pages)
{
	free(pages->bytes);
	*pages = (struct pages){ .geometry = pages->geometry };
}

void start_page(struct pages *pages, uint64_t time)
{
	resize(pages, pages->size + pages->geometry.page_size);
	memset(last_page(pages), 0, pages->geometry.page_size);
	put_integer(pages->geometry, last_page(pages), 8, time);
	pages->used = 0;
}

uint32_t room_left(const struct pages *pages)
{
	return pages->geometry.page_size - 8 - pages->geometry.long_size - pages->used;
}

void add_record(struct pages *pages, uint32_t delta, const void *payload, uint32_t size)
{
	if (size > 112) {
		add_long_record(pages, delta, payload, size);
		return;
	}
	add_header(pages, size / 4, delta);
	memcpy(reserve(pages, size), payload, size);
}

void add_long_record(struct pages *pages, uint32_t delta, const void *payload, uint32_t size)
{
	add_header(pages, LONG_RECORD, delta);
	add_word(pages, size + 4);
	memcpy(reserve(pages, size), payload, size);
}

void add_discarded(struct pages *pages, uint32_t delta, uint32_t size)
{
	add_header(pages, PADDING, delta ? delta : 1);
	add_word(pages, size + 4);
	random_fill(reserve(pages, size), size);
}

static void add_time(struct pages *pages, uint32_t type_len, uint64_t time)
{
	add_header(pages, type_len, time & MAX_DELTA);
	add_word(pages, (uint32_t)(time >> 27));
}

void add_extend(struct pages *pages, uint64_t delta)
{
	add_time(pages, EXTEND, delta);
}

void add_stamp(struct pages *pages, uint64_t time)
{
	add_time(pages, STAMP, time);
}

void add_padding(struct pages *pages)
{
	add_header(pages, PADDING, 0);
	uint32_t rest = room_left(pages);

	random_fill(reserve(pages, rest), rest);
}

void mark_loss(struct pages *pages, uint64_t count, bool sign_extended)
{
	uint64_t flags = sign_extended ? UINT64_MAX << 31 : 1U << 31;

	if (count != FTD_LOST_UNCOUNTED) {
		assert_true(room_left(pages) >= pages->geometry.long_size);
		put_integer(pages->geometry, data_end(pages), pages->geometry.long_size, count);
		flags |= 1U << 30;
	}
	set_commit(pages, flags);
}

void splice_bytes(struct pages *pages, size_t offset, size_t removed, size_t inserted)
{
	size_t after = pages->size - offset - removed;

	resize(pages, pages->size + inserted);
	memmove(pages->bytes + offset + inserted, pages->bytes + offset + removed, after);
	random_fill(pages->bytes + offset, inserted);
	pages->size -= removed;
}

struct path new_capture(struct geometry geometry)
{
	struct path capture = scratch("capture");

	remove_tree(capture.text);
	save_header_page(capture.text, geometry);
	save_format(capture.text, "test/note", NOTE_ID,
	            FIELD("u32 serial", 8, 4, 0) FIELD("u8 filler[]", 12, 0, 0),
	            "\"%u\", REC->serial");
	return capture;
}

void save_header_page(const char *capture, struct geometry geometry)
{
	char text[256];

	snprintf(text, sizeof(text),
	         "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
	         "\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n"
	         "\tfield: char data;\toffset:%u;\tsize:%u;\tsigned:0;\n",
	         geometry.long_size, 8 + geometry.long_size,
	         geometry.page_size - 8 - geometry.long_size);
	write_string(path_of("%s/events/header_page", capture).text, text);
}

void save_format(const char *capture, const char *name, unsigned id, const char *fields,
                 const char *print_fmt)
{
	static const char common[] =
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
		"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
		"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n";
	AUTO_FREE char *text = NULL;

	assert_true(asprintf(&text, "name: %s\nID: %u\nformat:\n%s\n%s\nprint fmt: %s\n",
	                     strchr(name, '/') + 1, id, common, fields, print_fmt) > 0);
	write_string(path_of("%s/events/%s/format", capture, name).text, text);
}

void save_cpu(const char *capture, unsigned cpu, const struct pages *pages)
{
	write_file(path_of("%s/per_cpu/cpu%u/trace_pipe_raw", capture, cpu).text, pages->bytes,
	           pages->size);
}

void make_note(struct geometry geometry, uint8_t *payload, uint32_t serial, uint32_t size)
{
	memset(payload, 0, MIN_NOTE_SIZE);
	put_integer(geometry, payload, 2, NOTE_ID);
	put_integer(geometry, payload + 4, 4, serial);
	put_integer(geometry, payload + 8, 4, serial);
	for (uint32_t i = MIN_NOTE_SIZE; i < size; i++)
		payload[i] = (uint8_t)(serial * i);
}

void add_note(struct pages *pages, uint32_t delta, uint32_t serial, uint32_t size)
{
	AUTO_FREE uint8_t *payload = malloc(size);

	make_note(pages->geometry, payload, serial, size);
	add_record(pages, delta, payload, size);
}

static struct path save_one_record(struct geometry geometry, const char *name, const char *fields,
                                   const char *print_fmt, const void *payload, uint32_t size)
{
	static const char *const sides[][2] = {
		{ "version", "Linux version 6.12.0\n" },
		{ "config", "CONFIG_HZ=250\n" },
		{ "printk_formats", "0xc0002000 : \"a constant\"\n" },
		{ "kallsyms", "c0000000 T _stext\nc0001000 T schedule\nc0001080 t idle\n"
		              "c0001100 T _etext\n" },
	};
	CLEANUP(free_pages) struct pages pages = { .geometry = geometry };
	struct path folder = new_capture(geometry);
	AUTO_FREE uint8_t *record = memcpy(malloc(size), payload, size);

	for (size_t i = 0; i < ARRAY_SIZE(sides); i++)
		write_string(path_of("%s/%s", folder.text, sides[i][0]).text, sides[i][1]);
	save_format(folder.text, name, NOTE_ID + 1, fields, print_fmt);
	put_integer(geometry, record, 2, NOTE_ID + 1);
	start_page(&pages, 1000000000);
	add_record(&pages, 0, record, size);
	save_cpu(folder.text, 0, &pages);
	return folder;
}

const char *print_record(struct geometry geometry, const char *name, const char *fields,
                         const char *print_fmt, const void *payload, uint32_t size)
{
	static char body[4096];
	struct path folder = save_one_record(geometry, name, fields, print_fmt, payload, size);
	struct ftd_capture *capture = open_capture(folder.text);
	struct ftd_reader *reader = ftd_reader_new(capture, NULL, NULL);
	const char *line = ftd_render(reader, ftd_next(reader), 0, NULL);
	const char *start = strstr(line, "1.000000: ");

	if (!start)
		FAIL("no record: %s", line);
	start += strlen("1.000000: ");
	snprintf(body, sizeof(body), "%.*s", (int)strlen(start) - 1, start);
	ftd_reader_free(reader);
	ftd_close(capture);
	return body;
}
