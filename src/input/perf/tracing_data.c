/* perf's "tracing data": the formats and printk_formats, laid out as at the start of a trace.dat.
 */
#include "base/bounds.h"
#include "base/lines.h"
#include "input/perf/features.h"
#include "input/tracedat/tracedat.h"

#define FORMAT_START "name: "
#define SEARCH_SIZE 16384

static void read_in_order(struct contents *contents, struct cursor *section)
{
	struct dat_reader dat = { .contents = contents };
	const struct view symbols = contents->sides[SIDE_KALLSYMS];

	if (!view_is(cursor_bytes(section, TRACEDAT_LABEL_SIZE, TRACEDAT_LABEL_SIZE),
	             TRACEDAT_MAGIC))
		cursor_fail(section, FTD_ERR_INPUT, "no formats are here");
	cursor_string(section);          /* a version of perf's own */
	cursor_skip(section, 1 + 1 + 4); /* byte order, and perf's word size and page size */
	/* Its task names, which come last, are left over from whatever ftrace did before. */
	for (enum tracedat_option part = OPTION_HEADER_INFO; part < OPTION_CMDLINES; part++)
		dat_read_part(&dat, section, part);
	/* Its kallsyms has long been left empty. */
	if (!contents->sides[SIDE_KALLSYMS].size)
		contents->sides[SIDE_KALLSYMS] = symbols;
	if (!contents->kallsyms.size)
		contents->kallsyms = (struct raw_file){ 0 };
}

static bool is_whole_format(struct view text)
{
	return !memchr(text.data, '\0', text.size) && take_prefix(&text, FORMAT_START);
}

/* A system's name and the number of its formats come before the first. NULL before any other. */
static const char *system_before(const char *start, const char *size_at)
{
	if (size_at - start < 6 || size_at[-5] || !is_word(size_at[-6]))
		return NULL;
	const char *name = size_at - 5;

	while (name > start && (is_word(name[-1]) || name[-1] == '-'))
		name--;
	return name;
}

/* Each format follows its size, and starts in the same way. */
static void salvage_formats(struct contents *contents, struct cursor section)
{
	struct view all = cursor_bytes(&section, MIN(section.end - section.at, MAX_SECTION_SIZE),
	                               MAX_SECTION_SIZE);
	const char *system = "ftrace", *end = all.data + all.size;

	contents->formats.count = 0;
	for (const char *at = all.data, *found;
	     cursor_ok(&section) && end - at > 8 &&
	     (found = memmem(at + 8, (size_t)(end - at - 8), FORMAT_START,
	                     strlen(FORMAT_START)));) {
		uint64_t size = load64(found - 8, section.big_endian);
		const char *named = size <= MAX_FORMAT_SIZE ? system_before(at, found - 8) : NULL;

		system = named ? named : system;
		at = found - 7;
		if (size > MAX_FORMAT_SIZE || size > (size_t)(end - found) ||
		    !is_whole_format((struct view){ found, (size_t)size }))
			continue;
		struct view text = { arena_copy(&contents->arena,
			                        (struct view){ found, (size_t)size }),
			             (size_t)size };

		if (text.data)
			contents_add_format(contents, (struct contents_format){ system, text },
			                    section.error);
		else
			error_no_memory(section.error);
		at = found + size;
	}
}

void perf_read_tracing_data(struct contents *contents, struct cursor *section)
{
	struct ftd_error failure = { 0 };
	struct cursor again = *section;

	read_in_order(contents, section);
	for (size_t i = 0; i < contents->formats.count; i++) {
		if (!is_whole_format(contents->formats.items[i].text))
			cursor_fail(section, FTD_ERR_INPUT, "a format is damaged");
	}
	if (cursor_ok(section) || section->error->code == FTD_ERR_MEMORY)
		return;
	again.error = &failure;
	salvage_formats(contents, again);
	if (failure.code == FTD_ERR_MEMORY)
		error_no_memory(section->error);
}

uint64_t perf_find_tracing_data(const struct cursor *file)
{
	char bytes[SEARCH_SIZE + TRACEDAT_LABEL_SIZE];

	for (uint64_t start = file->end; start && cursor_ok(file);) {
		struct cursor part = *file;

		part.at = start -= MIN(start, SEARCH_SIZE);
		size_t size = (size_t)MIN(sizeof(bytes), part.end - start);
		const char *found =
			cursor_read(&part, bytes, size)
				? memmem(bytes, size, TRACEDAT_MAGIC, TRACEDAT_LABEL_SIZE)
				: NULL;

		if (found)
			return start + (uint64_t)(found - bytes);
	}
	return 0;
}
