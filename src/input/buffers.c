#include "input/buffers.h"

#include "input/exported.h"
#include "kernel/facts.h"

struct name_list {
	char text[400]; /* each name after a space */
};

static const char *title(const struct contents_buffer *buffer)
{
	return *buffer->name ? buffer->name : "the top level";
}

/* The instances that were not wanted; with `filled_only`, without those known to be empty. */
static struct name_list other_instances(const struct contents *contents, bool filled_only)
{
	bool snapshots = contents->options->flags & FTD_OPEN_SNAPSHOT;
	struct name_list list = { "" };

	FOR_EACH(const struct contents_buffer, buffer, &contents->buffers) {
		size_t used = strlen(list.text);

		if (*buffer->name && buffer->is_snapshot == snapshots &&
		    (!filled_only || (buffer->records && !buffer->is_wanted)))
			snprintf(list.text + used, sizeof(list.text) - used, " %s", buffer->name);
	}
	return list;
}

static bool has_pages(const struct contents *contents, const struct contents_buffer *buffer)
{
	if (!buffer->is_wanted || !buffer->records)
		return false;
	FOR_EACH(const struct contents_cpu, cpu, &contents->cpus) {
		if ((cpu->pages.size || cpu->flaw_count) &&
		    (!cpu->about.instance || equal(cpu->about.instance, buffer->name)))
			return true;
	}
	return false;
}

static bool any_has_pages(const struct contents *contents)
{
	for (size_t i = 0; i < contents->buffers.count; i++) {
		if (has_pages(contents, &contents->buffers.items[i]))
			return true;
	}
	return false;
}

static void check_named(struct contents *contents, const char *name)
{
	const struct contents_cpu probe = { .about.instance = name };

	if (contents_buffer_of(contents, &probe) || (!*name && !contents->buffers.count))
		return;
	struct name_list others = other_instances(contents, false);

	contents_fail(contents, FTD_ERR_USAGE, "%s has no %sinstance '%s'; it has:%s",
	              contents->path,
	              contents->options->flags & FTD_OPEN_SNAPSHOT ? "snapshot of an " : "", name,
	              others.text[0] ? others.text : " none");
}

void buffers_check_wanted(struct contents *contents)
{
	const struct ftd_open_options *options = contents->options;
	struct name_list others = other_instances(contents, true);
	bool wants_snapshot = options->flags & FTD_OPEN_SNAPSHOT;
	bool any_wanted = false, other_snapshot = false;

	for (size_t i = 0; wanted_instance(options, i); i++)
		check_named(contents, wanted_instance(options, i));
	if (wanted_instance(options, 0))
		return;
	FOR_EACH(const struct contents_buffer, buffer, &contents->buffers) {
		any_wanted |= buffer->is_wanted;
		other_snapshot |= buffer->is_snapshot && buffer->records && !wants_snapshot;
	}
	if (others.text[0] && !any_has_pages(contents))
		contents_fail(contents, FTD_ERR_INPUT,
		              "%s has no pages at the top level; give `.instance` one of:%s%s",
		              contents->path, others.text,
		              other_snapshot ? ", or `FTD_OPEN_SNAPSHOT` for its snapshot" : "");
	if (other_snapshot && !any_has_pages(contents))
		contents_fail(contents, FTD_ERR_INPUT,
		              "%s has records only in a snapshot; give `FTD_OPEN_SNAPSHOT`",
		              contents->path);
	if (wants_snapshot && !any_wanted)
		contents_fail(contents, FTD_ERR_USAGE, "%s has no snapshot", contents->path);
	if (others.text[0])
		contents_warn(
			contents,
			"%s also holds instances, which `.instance` or `FTD_OPEN_ALL_INSTANCES` decodes:%s",
			contents->path, others.text);
	if (other_snapshot)
		contents_warn(contents,
		              "%s also holds a snapshot, which `FTD_OPEN_SNAPSHOT` decodes",
		              contents->path);
}

static struct view clock_of(const struct contents_buffer *buffer)
{
	return clock_in_use(buffer->sides[SIDE_CLOCK]);
}

static bool is_of_last_boot(const struct contents_buffer *buffer)
{
	return !last_boot_is_current(buffer->sides[SIDE_LAST_BOOT]);
}

static void check_pair(struct contents *contents, const struct contents_buffer *a,
                       const struct contents_buffer *b)
{
	static const char cure[] = "so their times cannot be merged; decode each by itself";
	struct view first = clock_of(a), second = clock_of(b);

	if (is_of_last_boot(a) != is_of_last_boot(b))
		contents_fail(contents, FTD_ERR_INPUT,
		              "%s: %s holds the boot before, and %s does not, %s", contents->path,
		              title(is_of_last_boot(a) ? a : b), title(is_of_last_boot(a) ? b : a),
		              cure);
	if (first.size && second.size && !view_equal(first, second))
		contents_fail(contents, FTD_ERR_INPUT,
		              "%s: %s has the %.*s clock and %s has %.*s, %s", contents->path,
		              title(a), (int)MIN(first.size, 40), first.data, title(b),
		              (int)MIN(second.size, 40), second.data, cure);
}

/*
 * The buffers that have records speak for the capture. If their tracers differ, it has none: a call
 * graph has no columns for the other buffers' records.
 */
static void take_settings(struct contents *contents)
{
	const struct contents_buffer *first = NULL, *clock = NULL;
	bool any_pages = any_has_pages(contents);

	FOR_EACH(const struct contents_buffer, buffer, &contents->buffers) {
		if (any_pages ? !has_pages(contents, buffer) : !buffer->is_wanted || first)
			continue;
		if (first)
			check_pair(contents, clock ? clock : first, buffer);
		else if (buffer->page_size)
			contents->page_size = buffer->page_size;
		first = first ? first : buffer;
		clock = clock_of(buffer).size ? buffer : clock;
		for (enum side side = 0; side < SIDE_COUNT; side++) {
			if (!contents->sides[side].data)
				contents->sides[side] = buffer->sides[side];
		}
		struct view tracer = trim(buffer->sides[SIDE_TRACER]);

		if (tracer.size && !view_equal(tracer, trim(contents->sides[SIDE_TRACER])))
			contents->sides[SIDE_TRACER] = view_of("nop");
	}
}

static void finish_cpu(const struct contents *contents, struct contents_cpu *cpu, bool several)
{
	const struct contents_buffer *buffer = contents_buffer_of(contents, cpu);

	if (buffer) {
		uint64_t subbuf_kb = number_after(buffer->sides[SIDE_SUBBUF_SIZE], "");

		cpu->page_size = subbuf_kb ? (uint32_t)MIN(subbuf_kb, MAX_PAGE_SIZE) * 1024
		                           : buffer->page_size;
	}
	cpu->about.instance = buffer && several ? buffer->name : NULL;
	cpu->about.bytes = cpu->pages.size;
	cpu->about.has_stats = value_after(cpu->stats, "overrun:").data;
	cpu->about.entries = contents->stats_are_stale ? 0 : number_after(cpu->stats, "entries:");
	cpu->about.overrun = number_after(cpu->stats, "overrun:");
	cpu->about.commit_overrun = number_after(cpu->stats, "commit overrun:");
	cpu->about.dropped = number_after(cpu->stats, "dropped events:");
	cpu->overwritten_at = number_after(cpu->stats, OVERWRITTEN_AT_KEY);
	cpu->dropped_at = number_after(cpu->stats, DROPPED_AT_KEY);
}

static int by_number_and_instance(const void *left, const void *right)
{
	const struct ftd_cpu *a = left, *b = right;

	if (a->number != b->number || !a->instance || !b->instance)
		return COMPARE(a->number, b->number);
	return strcmp(a->instance, b->instance);
}

void buffers_merge(struct contents *contents)
{
	struct contents_cpu *cpus = contents->cpus.items;
	size_t wanted = 0;

	buffers_check_wanted(contents);
	take_settings(contents);
	for (size_t i = 0; i < contents->buffers.count; i++)
		wanted += contents->buffers.items[i].is_wanted;
	for (size_t i = 0; i < contents->cpus.count; i++)
		finish_cpu(contents, &cpus[i], wanted > 1);
	LIST_SORT(&contents->cpus, by_number_and_instance);
	for (size_t i = 1; i < contents->cpus.count; i++) {
		if (!by_number_and_instance(&cpus[i - 1], &cpus[i]))
			contents_fail(contents, FTD_ERR_INPUT,
			              "%s and %s both hold CPU %u; move one of them away",
			              cpus[i - 1].pages.path, cpus[i].pages.path,
			              cpus[i].about.number);
	}
}
