/* The options of a trace.dat: its instances, clock and counters, and in version 7 its sections. */
#include "base/bounds.h"
#include "base/lines.h"
#include "contents/buffers.h"
#include "input/tracedat/tracedat.h"

static void read_buffer_option(struct dat_reader *dat, struct cursor *option)
{
	uint64_t offset = cursor_uint(option, 8);
	const char *name = cursor_string(option);

	LIST_PUSH(&dat->buffers, option->error, (struct dat_buffer){ name, offset, *option });
}

static void read_stats_option(struct dat_reader *dat, struct view text)
{
	struct view owner = value_after(text, "Buffer:"), line;

	if (owner.data)
		dat->stats_owner = owner;
	if (!value_after(text, "CPU:").data)
		return;
	struct dat_stats *stats =
		map_add(&dat->stats, dat_stats_key(dat->stats_owner, number_after(text, "CPU:")),
	                sizeof(*stats));

	if (stats) {
		take_line(&text, &line);
		stats->text = text;
	} else {
		error_no_memory(dat->file.error);
	}
}

static void add_side(struct dat_reader *dat, struct view buffer, enum side side, struct view text)
{
	if (side_is_per_buffer(side))
		LIST_PUSH(&dat->sides, dat->file.error, (struct dat_side){ buffer, side, text });
	else
		dat->contents->sides[side] = text;
}

static void add_btf(struct dat_reader *dat, struct view bytes)
{
	if (!dat->contents->btf.count)
		contents_add_btf(dat->contents, "vmlinux", bytes, dat->file.error);
}

static void read_file_option(struct dat_reader *dat, struct view text)
{
	struct view path, buffer = view_of("");

	if (!take_line(&text, &path) ||
	    (take_prefix(&path, "instances/") && !take_until(&path, '/', &buffer)))
		return;
	if (view_is(path, TRACEDAT_BTF_PATH))
		add_btf(dat, text);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		if (view_is(path, side_names[side]))
			add_side(dat, buffer, side, view_of(text.data));
	}
}

/* It starts with the instance's name and a colon. */
static void read_last_boot_option(struct dat_reader *dat, struct view text)
{
	struct view buffer;

	if (take_until(&text, ':', &buffer))
		add_side(dat, buffer, SIDE_LAST_BOOT, text);
}

/* The pages are worth having without these, so damage to them is only a warning. */
static void read_extra_section(struct dat_reader *dat, uint64_t offset, enum tracedat_option id)
{
	struct ftd_error failure = { 0 }, *error = dat->file.error;

	dat->file.error = &failure;
	struct cursor section = dat_open_section(dat, offset, id);
	uint64_t size = section.end - section.at;
	struct view bytes = section.memory ? (struct view){ section.memory, (size_t)size }
	                                   : cursor_bytes(&section, size, MAX_SECTION_SIZE);

	dat->file.error = error;
	if (failure.code == FTD_ERR_MEMORY)
		error_copy(error, &failure);
	else if (failure.code)
		contents_warn(dat->contents, "%s is not used: %s",
		              id == OPTION_BTF ? "the BTF" : "the list of modules",
		              failure.message);
	else if (id == OPTION_MODULES)
		dat->contents->sides[SIDE_MODULES] = bytes;
	else
		add_btf(dat, bytes);
}

static void read_writer_option(struct dat_reader *dat, struct view text)
{
	struct contents *contents = dat->contents;
	struct view line;

	if (take_prefix(&text, TRACEDAT_FILE)) {
		text.size -= text.size && !text.data[text.size - 1];
		read_file_option(dat, text);
		return;
	}
	text = view_of(text.data);
	if (!take_prefix(&text, TRACEDAT_WRITER))
		return;
	contents->stats_are_stale = starts_with(text.data, "0.1.");
	add_side(dat, view_of(""), SIDE_TRACER, value_after(text, TRACEDAT_TRACER_KEY));
	const char *tgids = strstr(text.data, TRACEDAT_TGIDS_LINE);

	if (tgids) {
		contents->sides[SIDE_TGIDS] = view_of(tgids + strlen(TRACEDAT_TGIDS_LINE));
		text.size = (size_t)(tgids - text.data);
	}
	/* They follow the lines with the writer's version and the tracer. */
	take_line(&text, &line);
	take_line(&text, &line);
	contents->sides[SIDE_DYNAMIC_EVENTS] = text;
}

static struct view option_bytes(struct cursor *option)
{
	return cursor_bytes(option, option->end - option->at, MAX_SECTION_SIZE);
}

static struct view option_text(struct cursor *option)
{
	return view_of(option_bytes(option).data);
}

static void read_option(struct dat_reader *dat, enum tracedat_option id, struct cursor *option)
{
	struct contents *contents = dat->contents;
	struct cursor section;

	switch (id) {
	case OPTION_DATE:
		contents->time_map.offset += 1000 * strtoull(option_text(option).data, NULL, 0);
		contents->time_map.to_real_time = true;
		break;
	case OPTION_OFFSET:
		contents->time_map.offset += strtoull(option_text(option).data, NULL, 0);
		break;
	case OPTION_TIME_SHIFT:
		contents_warn(contents,
		              "%s: times are on the guest's own clock, not shifted to the host's",
		              contents->path);
		break;
	case OPTION_TSC2NSEC:
		contents->time_map.multiplier = (uint32_t)cursor_uint(option, 4);
		contents->time_map.shift = (uint32_t)cursor_uint(option, 4) & 63;
		break;
	case OPTION_CPUSTAT:
		read_stats_option(dat, option_text(option));
		break;
	case OPTION_BUFFER:
		read_buffer_option(dat, option);
		break;
	case OPTION_TRACECLOCK:
		dat->has_clock = true;
		break;
	case OPTION_UNAME:
		contents->sides[SIDE_VERSION] = option_text(option);
		break;
	case OPTION_VERSION:
		read_writer_option(dat, option_bytes(option));
		break;
	case OPTION_LAST_BOOT:
		read_last_boot_option(dat, option_text(option));
		break;
	case OPTION_BTF:
	case OPTION_MODULES:
		read_extra_section(dat, cursor_uint(option, 8), id);
		break;
	case OPTION_CPUCOUNT:
		/* gpuvis keeps its thread groups under this ID, as text. */
		if (option->end - option->at != 4) {
			contents->sides[SIDE_TGIDS] = option_text(option);
		} else {
			uint64_t count = cursor_uint(option, 4);

			contents->possible_cpus =
				MAX(contents->possible_cpus, (uint32_t)MIN(count, MAX_CPUS));
		}
		break;
	default:
		if (dat->version == 7 && id >= OPTION_HEADER_INFO && id <= OPTION_CMDLINES) {
			section = dat_open_section(dat, cursor_uint(option, 8), id);
			dat_read_part(dat, &section, id);
		}
	}
}

uint64_t dat_read_options(struct dat_reader *dat, struct cursor *cursor)
{
	while (cursor_ok(cursor)) {
		enum tracedat_option id = (enum tracedat_option)cursor_uint(cursor, 2);

		if (id == OPTION_DONE && dat->version == 6)
			break;
		struct cursor option = cursor_part(cursor, cursor_uint(cursor, 4));

		if (id == OPTION_DONE)
			return cursor_uint(&option, 8);
		read_option(dat, id, &option);
	}
	return 0;
}
