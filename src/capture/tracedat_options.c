/* The options of a trace.dat: its instances, clock and counters, and in version 7 its sections. */
#include "base/bounds.h"
#include "base/lines.h"
#include "capture/tracedat_reader.h"

static void read_buffer_option(struct dat_reader *dat, struct cursor *option)
{
	uint64_t offset = cursor_uint(option, 8);
	const char *name = cursor_string(option);

	if (*name)
		source_add_instance(dat->source, name);
	if (!equal(name, dat->wanted) || dat->found)
		return;
	dat->found = true;
	dat->instance_at = offset;
	if (dat->version == 6)
		return;
	struct cursor section = dat_seek(dat, MIN(offset, dat->file.end - 4) + 2);
	bool compressed = cursor_uint(&section, 2) & SECTION_COMPRESSED;

	dat->source->sides[SIDE_CLOCK] = span_of(cursor_string(option));
	dat->source->page_size = (uint32_t)cursor_uint(option, 4);
	for (uint64_t left = cursor_uint(option, 4); left && cursor_ok(option); left--)
		dat_read_cpu(dat, option, cursor_uint(option, 4), compressed);
}

static void read_stats_option(struct dat_reader *dat, struct span text)
{
	struct span owner = value_after(text, "Buffer:");

	if (owner.data)
		dat->stats_owner = arena_copy(&dat->source->arena, owner);
	if (!value_after(text, "CPU:").data || !dat->stats_owner ||
	    !equal(dat->stats_owner, dat->wanted))
		return;
	struct cpu_stats *stats = map_add(&dat->stats, number_after(text, "CPU:"), sizeof(*stats));

	if (stats) {
		take_line(&text, &owner);
		stats->text = text;
	}
}

static void read_writer_option(struct source *source, struct span text)
{
	struct span line;

	if (!take_prefix(&text, TRACEDAT_WRITER))
		return;
	source->sides[SIDE_TRACER] = value_after(text, TRACEDAT_TRACER_KEY);
	const char *tgids = strstr(text.data, TRACEDAT_TGIDS_LINE);

	if (tgids) {
		source->sides[SIDE_TGIDS] = span_of(tgids + strlen(TRACEDAT_TGIDS_LINE));
		text.size = (size_t)(tgids - text.data);
	}
	/* They follow the lines with the writer's version and the tracer. */
	take_line(&text, &line);
	take_line(&text, &line);
	source->sides[SIDE_DYNAMIC_EVENTS] = text;
}

static struct span option_text(struct cursor *option)
{
	return span_of(cursor_bytes(option, option->end - option->at, MAX_SECTION_SIZE).data);
}

static void read_option(struct dat_reader *dat, enum tracedat_option id, struct cursor *option)
{
	struct source *source = dat->source;
	struct cursor section;

	switch (id) {
	case OPTION_DATE:
		source->time_map.offset += 1000 * strtoull(option_text(option).data, NULL, 0);
		source->time_map.to_real_time = true;
		break;
	case OPTION_OFFSET:
		source->time_map.offset += strtoull(option_text(option).data, NULL, 0);
		break;
	case OPTION_TIME_SHIFT:
		source_warn(source,
		            "%s: times are on the guest's own clock, not shifted to the host's",
		            source->path);
		break;
	case OPTION_TSC2NSEC:
		source->time_map.multiplier = (uint32_t)cursor_uint(option, 4);
		source->time_map.shift = (uint32_t)cursor_uint(option, 4) & 63;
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
		source->sides[SIDE_VERSION] = option_text(option);
		break;
	case OPTION_VERSION:
		read_writer_option(source, option_text(option));
		break;
	case OPTION_CPUCOUNT:
		/* gpuvis keeps its thread groups under this ID, as text. */
		if (option->end - option->at != 4) {
			source->sides[SIDE_TGIDS] = option_text(option);
		} else {
			uint64_t count = cursor_uint(option, 4);

			source->possible_cpus =
				MAX(source->possible_cpus, (uint32_t)MIN(count, MAX_CPUS));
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
