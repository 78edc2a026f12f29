/* The kernel's buffers: each struct trace_array, its settings, and its CPUs. */
#include "input/dump/steps.h"

#define CLOCK_ENTRY_LONGS 3 /* trace_clocks[] has a function, a name and a flag for each */
#define MAIN_RINGS "array_buffer.buffer|trace_buffer.buffer"
#define SNAPSHOT_RINGS "snapshot_buffer.buffer|max_buffer.buffer"

/* Since Linux 6.15: where the kernel and each module were. Before: how far they have moved. */
static void write_last_boot(struct object instance)
{
	struct walk *walk = instance.walk;
	uint64_t flag = enumerator_or(walk, "TRACE_ARRAY_FL_LAST_BOOT", 0);
	uint32_t long_size = walk->memory->long_size;
	int64_t text = (int64_t)extend(object_number(instance, "text_delta"), long_size, true);
	int64_t data = (int64_t)extend(object_number(instance, "data_delta"), long_size, true);
	struct object scratch =
		object_at(walk, "trace_scratch", object_number(instance, "scratch"));

	if (!flag && (text || data))
		walk_print(walk, "text delta:\t%jd\ndata delta:\t%jd\n", text, data);
	if (!(object_number(instance, "flags") & flag) || !scratch.address)
		return;
	uint64_t misses = walk->misses, count = object_number(scratch, "nr_entries");

	walk_print(walk, "%jx\t[kernel]\n", object_number(scratch, "text_addr"));
	for (uint64_t i = 0; i < count && walk->misses == misses; i++) {
		struct object module = object_element(scratch, "entries", i);

		walk_print(walk, "%jx\t%s\n", object_number(module, "mod_addr"),
		           OBJECT_STRING(module, "mod_name"));
	}
}

/* A buffer has no such side file unless something was written. */
static void take_side(struct walk *walk, struct contents_buffer *buffer, enum side side)
{
	if (walk->text.count)
		buffer->sides[side] = walk_take_text(walk);
}

static void write_settings(struct object instance, struct contents_buffer *buffer)
{
	struct walk *walk = instance.walk;
	uint64_t misses = walk->misses;
	uint64_t entry = object_number(instance, "clock_id") * CLOCK_ENTRY_LONGS;
	uint64_t name_at =
		walk_symbol(walk, "trace_clocks") + (entry + 1) * walk->memory->long_size;
	char clock[NAME_SIZE], *tracer = OBJECT_STRING(instance, "current_trace.name");

	if (walk_string(walk, walk_long(walk, name_at), clock, sizeof(clock))[0])
		walk_print(walk, "[%s]\n", clock);
	take_side(walk, buffer, SIDE_CLOCK);
	if (tracer[0])
		walk_print(walk, "%s\n", tracer);
	take_side(walk, buffer, SIDE_TRACER);
	if (walk->misses != misses)
		walk_warn_of_lack(walk, "the name of a buffer's clock or tracer");
	write_last_boot(instance);
	take_side(walk, buffer, SIDE_LAST_BOOT);
	for (size_t i = 0; !buffer->sides[SIDE_LAST_BOOT].size && i < ARRAY_SIZE(walk->clocks);
	     i++) {
		if (walk->clocks[i].now && equal(walk->clocks[i].name, clock))
			walk_print(walk, "%ju %ju\n", walk->clocks[i].now, walk->real_now);
	}
	take_side(walk, buffer, SIDE_WALL_CLOCK);
}

/* A kernel that has no subbuf_order uses single pages. */
static uint32_t page_size_of(struct object rings)
{
	struct walk *walk = rings.walk;
	uint64_t order = object_number(rings, "subbuf_order");
	uint64_t size = (uint64_t)walk->memory->page_size << MIN(order, 31);

	if (size > MAX_PAGE_SIZE)
		walk_fail(walk, FTD_ERR_LIMIT,
		          "a buffer's pages are larger than the limit of %u KiB",
		          MAX_PAGE_SIZE >> 10);
	return (uint32_t)MIN(size, MAX_PAGE_SIZE);
}

static uint64_t count_possible_cpus(struct walk *walk)
{
	struct object mask =
		object_member(object_named(walk, "cpumask", "__cpu_possible_mask"), "bits");
	uint64_t word_bits = 8ULL * walk->memory->long_size;

	for (uint64_t i = MIN(object_length(mask), MAX_CPUS / word_bits); i--;) {
		uint64_t word = object_number(object_element(mask, "", i), "");

		if (word)
			return i * word_bits + 64 - (uint64_t)__builtin_clzll(word);
	}
	return 0;
}

/* Each ring names its CPU and its buffer, so what lies past their array cannot pass for one. */
static uint64_t count_rings(struct walk *walk)
{
	struct object top = object_named(walk, "trace_array", "global_trace");
	struct object rings = object_target(top, MAIN_RINGS);
	uint64_t count = 0;

	for (uint64_t cpu = 0; cpu < MAX_CPUS && rings.address; cpu++) {
		struct object ring = object_target(object_element(rings, "buffers", cpu), "");

		if (object_number(ring, "buffer") == rings.address &&
		    object_number(ring, "cpu") == cpu)
			count = cpu + 1;
	}
	return count;
}

/* With one CPU, or with CONFIG_FORCE_NR_CPUS, nr_cpu_ids is a constant that has no symbol. */
void instances_count_cpus(struct walk *walk)
{
	uint64_t count = walk_uint(walk, walk_symbol(walk, "nr_cpu_ids"), 4);

	if (!count || count > MAX_CPUS)
		count = count_possible_cpus(walk);
	if (!count) {
		count = count_rings(walk);
		walk_warn_of_lack(walk, "the number of CPUs");
	}
	walk->cpu_count = walk->contents->possible_cpus = (uint32_t)count;
	if (!count)
		walk_fail(walk, FTD_ERR_INPUT, "the dump lacks the number of CPUs: %s",
		          walk_why_missing(walk));
}

/* A CPU gets its ring when it first comes online, and keeps it. */
static void add_cpus(struct object rings, struct contents_buffer *buffer)
{
	struct walk *walk = rings.walk;
	uint32_t count = walk->cpu_count;
	bool is_whole = true;

	buffer->records = 0;
	for (uint64_t number = 0; number < count && walk_ok(walk); number++) {
		uint64_t misses = walk->misses;
		struct object ring = object_target(object_element(rings, "buffers", number), "");

		buffer->records += ring.address ? ring_count_records(ring) : 0;
		is_whole &= walk->misses == misses;
		if (!buffer->is_wanted || (!ring.address && walk->misses == misses))
			continue;
		if (walk->misses != misses)
			walk_warn_of_lack(walk, "the whole buffer of some CPUs");
		struct contents_cpu *cpu = contents_add_cpu(walk->contents, number, &walk->error);

		if (!cpu)
			break;
		cpu->about.instance = buffer->name;
		ring_attach(ring, buffer->page_size, cpu);
		contents_progress(walk->contents, 0.5 + 0.5 * (double)(number + 1) / count,
		                  &walk->error);
	}
	if (!is_whole)
		buffer->records = UINT64_MAX;
}

static void add_buffer(struct object instance, const char *name, bool is_snapshot)
{
	struct walk *walk = instance.walk;
	struct object rings = object_target(instance, is_snapshot ? SNAPSHOT_RINGS : MAIN_RINGS);

	if (!walk_ok(walk))
		return;
	struct contents_buffer *buffer =
		contents_add_buffer(walk->contents, name, is_snapshot, &walk->error);

	if (!buffer)
		return;
	if (buffer->is_wanted) {
		buffer->page_size = page_size_of(rings);
		write_settings(instance, buffer);
	}
	add_cpus(rings, buffer);
	/* In an earlier boot, the constants lay elsewhere. */
	if (buffer->records && buffer->sides[SIDE_LAST_BOOT].size) {
		walk->contents->sides[SIDE_VARIABLES] = (struct view){ 0 };
		walk->contents->read_string = NULL;
	}
	if (!is_snapshot && object_number(instance, "allocated_snapshot"))
		add_buffer(instance, name, true);
}

void instances_add(struct walk *walk)
{
	struct object top = object_named(walk, "trace_array", "global_trace");
	AUTO_LINKED_LIST struct linked_list all =
		list_named(walk, "ftrace_trace_arrays", "trace_array", "list");

	if (all.gap != SIZE_MAX)
		walk_warn_of_lack(walk, "some instances");
	if (!object_has(object_member(top, MAIN_RINGS), "buffers"))
		walk_fail(walk, FTD_ERR_INPUT,
		          "the kernel's types do not describe its trace buffers");
	add_buffer(top, "", false);
	/* Each was added at the front. */
	for (size_t i = all.nodes.count; i--;) {
		struct object instance = list_entry(&all, i);
		uint64_t misses = walk->misses;
		const char *name =
			instance.address == top.address ? "" : OBJECT_STRING(instance, "name");

		if (name[0])
			add_buffer(instance, name, false);
		else if (walk->misses != misses)
			walk_warn_of_lack(walk, "some instances");
	}
	/* Else it would pass for a buffer in which nothing was recorded. */
	if (walk->pages && walk->missing_pages == walk->pages)
		walk_fail(walk, FTD_ERR_INPUT, "the dump lacks every page of the buffer: %s",
		          walk_why_missing(walk));
}
