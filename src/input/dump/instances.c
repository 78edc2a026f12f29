#include <inttypes.h>

#include "base/bounds.h"
#include "contents/buffers.h"
#include "input/dump/steps.h"

#define NAME_SIZE 256
#define CLOCK_ENTRY_LONGS 3 /* trace_clocks[] has a function, a name and a flag for each */

/* The first of these members that this kernel has. */
static struct object member_called(struct object object, const char *name, const char *old_name)
{
	return object_member(object, object_has(object, name) ? name : old_name);
}

/* Since Linux 6.15: where the kernel and each module were. Before: how far they have moved. */
static bool write_last_boot(struct object instance)
{
	struct walk *walk = instance.walk;
	uint64_t flag;
	char name[NAME_SIZE];

	if (find_enumerator(walk, "TRACE_ARRAY_FL_LAST_BOOT", &flag)) {
		struct object scratch =
			object_at(walk, "trace_scratch", object_number(instance, "scratch"));

		if (!(object_number(instance, "flags") & flag) || !scratch.address)
			return false;
		uint64_t misses = walk->misses, count = object_number(scratch, "nr_entries");

		walk_print(walk, "%" PRIx64 "\t[kernel]\n", object_number(scratch, "text_addr"));
		for (uint64_t i = 0; i < count && walk->misses == misses; i++) {
			struct object module = object_element(scratch, "entries", i);

			walk_print(walk, "%" PRIx64 "\t%s\n", object_number(module, "mod_addr"),
			           OBJECT_STRING(module, "mod_name", name));
		}
		return true;
	}
	uint64_t text = object_number(instance, "text_delta"),
		 data = object_number(instance, "data_delta");

	if (text || data)
		walk_print(walk, "text delta:\t%" PRId64 "\ndata delta:\t%" PRId64 "\n",
		           (int64_t)extend(text, walk->memory->long_size, true),
		           (int64_t)extend(data, walk->memory->long_size, true));
	return text || data;
}

static void write_settings(struct object instance, struct contents_buffer *buffer)
{
	struct walk *walk = instance.walk;
	uint64_t misses = walk->misses,
		 entry = object_number(instance, "clock_id") * CLOCK_ENTRY_LONGS;
	uint64_t name_at =
		walk_symbol(walk, "trace_clocks") + (entry + 1) * walk->memory->long_size;
	char clock[NAME_SIZE], tracer[NAME_SIZE];

	if (walk_string(walk, walk_long(walk, name_at), clock, sizeof(clock))[0]) {
		walk_print(walk, "[%s]\n", clock);
		buffer->sides[SIDE_CLOCK] = walk_take_text(walk);
	}
	if (OBJECT_STRING(instance, "current_trace.name", tracer)[0]) {
		walk_print(walk, "%s\n", tracer);
		buffer->sides[SIDE_TRACER] = walk_take_text(walk);
	}
	walk_warn_if_missed(walk, misses, "the name of a buffer's clock or tracer");
	if (write_last_boot(instance))
		buffer->sides[SIDE_LAST_BOOT] = walk_take_text(walk);
	else
		buffer->sides[SIDE_WALL_CLOCK] = clocks_write_tie(walk, clock);
}

static uint32_t page_size_of(struct object rings)
{
	struct walk *walk = rings.walk;
	uint64_t order =
		object_has(rings, "subbuf_order") ? object_number(rings, "subbuf_order") : 0;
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
	struct object rings =
		object_target(member_called(top, "array_buffer", "trace_buffer"), "buffer");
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
bool instances_count_cpus(struct walk *walk)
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
		return walk_fail(walk, FTD_ERR_INPUT, "the dump lacks the number of CPUs: %s",
		                 walk_why_missing(walk));
	return true;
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
		walk_warn_if_missed(walk, misses, "the whole buffer of some CPUs");
		struct contents_cpu *cpu = contents_add_cpu(walk->contents, number, &walk->error);

		if (!cpu)
			break;
		cpu->about.instance = buffer->name;
		ring_attach(ring, buffer->page_size, cpu);
		walk_progress(walk, 0.5 + 0.5 * (double)(number + 1) / (double)count);
	}
	if (!is_whole)
		buffer->records = UINT64_MAX;
}

static void add_buffer(struct object instance, const char *name, bool is_snapshot)
{
	struct walk *walk = instance.walk;
	struct object holder = is_snapshot
	                               ? member_called(instance, "snapshot_buffer", "max_buffer")
	                               : member_called(instance, "array_buffer", "trace_buffer");
	struct object rings = object_target(holder, "buffer");
	struct contents_buffer *buffer =
		walk_ok(walk) ? contents_add_buffer(walk->contents, name, is_snapshot, &walk->error)
			      : NULL;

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
}

static void add_instance(struct object instance, const char *name)
{
	add_buffer(instance, name, false);
	if (object_number(instance, "allocated_snapshot"))
		add_buffer(instance, name, true);
}

/* Else it would pass for a buffer in which nothing was recorded. */
static void check_some_pages(struct walk *walk)
{
	bool lacks_some = false;

	for (size_t i = 0; i < walk->contents->cpus.count; i++) {
		const struct contents_cpu *cpu = &walk->contents->cpus.items[i];
		uint64_t missing = 0;

		for (size_t j = 0; j < cpu->flaw_count; j++)
			missing += cpu->flaws[j].damage == FTD_DAMAGE_MISSING_PAGE
			                   ? cpu->flaws[j].size
			                   : 0;
		if (missing < cpu->pages.size)
			return;
		lacks_some |= missing != 0;
	}
	if (lacks_some)
		walk_fail(walk, FTD_ERR_INPUT, "the dump lacks every page of the buffer: %s",
		          walk_why_missing(walk));
}

void instances_add(struct walk *walk)
{
	struct object top = object_named(walk, "trace_array", "global_trace");
	uint64_t misses = walk->misses;
	AUTO_LINKED_LIST struct linked_list all =
		linked_list_named(walk, "ftrace_trace_arrays", "trace_array", "list");
	char name[NAME_SIZE];

	walk_warn_if_missed(walk, misses, "some instances");
	if (!object_has(member_called(top, "array_buffer", "trace_buffer"), "buffer.buffers")) {
		walk_fail(walk, FTD_ERR_INPUT,
		          "the kernel's types do not describe its trace buffers");
		return;
	}
	add_instance(top, "");
	/* Each was added at the front. */
	for (size_t i = all.nodes.count; i--;) {
		struct object instance = linked_list_item(&all, i);

		misses = walk->misses;
		if (instance.address != top.address && OBJECT_STRING(instance, "name", name)[0])
			add_instance(instance, name);
		else
			walk_warn_if_missed(walk, misses, "some instances");
	}
	check_some_pages(walk);
}
