/* The options of a trace.dat: its instances, clock and counters, and in version 7 its sections. */
#include "base/bounds.h"
#include "base/lines.h"
#include "input/tracedat/reader.h"

static void read_buffer_option(struct dat_reader *dat, struct cursor *option)
{
	uint64_t offset = cursor_uint(option, 8);
	const char *name = cursor_string(option);

	if (*name)
		contents_add_instance(dat->contents, name);
	if (!equal(name, dat->wanted) || dat->found)
		return;
	dat->found = true;
	dat->instance_at = offset;
	if (dat->version == 6)
		return;
	struct cursor section = dat_seek(dat, MIN(offset, dat->file.end - 4) + 2);
	bool compressed = cursor_uint(&section, 2) & SECTION_COMPRESSED;

	dat->contents->sides[SIDE_CLOCK] = span_of(cursor_string(option));
	dat->contents->page_size = (uint32_t)cursor_uint(option, 4);
	for (uint64_t left = cursor_uint(option, 4); left && cursor_ok(option); left--)
		dat_read_cpu(dat, option, cursor_uint(option, 4), compressed);
}

static void read_stats_option(struct dat_reader *dat, struct span text)
{
	struct span owner = value_after(text, "Buffer:");

	if (owner.data)
		dat->stats_owner = arena_copy(&dat->contents->arena, owner);
	if (!value_after(text, "CPU:").data || !dat->stats_owner ||
	    !equal(dat->stats_owner, dat->wanted))
		return;
	struct cpu_stats *stats = map_add(&dat->stats, number_after(text, "CPU:"), sizeof(*stats));

	if (stats) {
		take_line(&text, &owner);
		stats->text = text;
	}
}

static void read_writer_option(struct contents *contents, struct span text)
{
	struct span line;

	if (!take_prefix(&text, TRACEDAT_WRITER))
		return;
	contents->sides[SIDE_TRACER] = value_after(text, TRACEDAT_TRACER_KEY);
	const char *tgids = strstr(text.data, TRACEDAT_TGIDS_LINE);

	if (tgids) {
		contents->sides[SIDE_TGIDS] = span_of(tgids + strlen(TRACEDAT_TGIDS_LINE));
		text.size = (size_t)(tgids - text.data);
	}
	/* They follow the lines with the writer's version and the tracer. */
	take_line(&text, &line);
	take_line(&text, &line);
	contents->sides[SIDE_DYNAMIC_EVENTS] = text;
}

static struct span option_text(struct cursor *option)
{
	return span_of(cursor_bytes(option, option->end - option->at, MAX_SECTION_SIZE).data);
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
		read_writer_option(contents, option_text(option));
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
