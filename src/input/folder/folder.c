#include "input/folder/folder.h"

#include <errno.h>

#include "base/lines.h"
#include "contents/files.h"
#include "input/archive/unpack.h"
#include "input/buffers.h"
#include "input/exported.h"
#include "input/sides.h"

#define MAX_ROOTS 3
#define FORMAT_DEPTH 2 /* of folders between events/ and a format */

/* The folders that may hold the side files that buffers share, nearest first. */
struct roots {
	const char *paths[MAX_ROOTS];
	size_t count;
};

bool parse_cpu_name(const char *name, uint64_t *number)
{
	struct view rest = without_compressed_suffix(name);
	const char *suffix = memrchr(name, '.', rest.size);

	if (suffix && starts_with(suffix, ".cpu"))
		rest = view_after(rest, (size_t)(suffix + 1 - name));
	return take_prefix(&rest, "cpu") && take_number(&rest, 10, number) &&
	       (!rest.size || view_is(rest, ".raw"));
}

static bool is_cpu_file_or_folder(const char *name)
{
	uint64_t number;

	return equal(name, "per_cpu") || equal(name, "traces") || parse_cpu_name(name, &number);
}

bool cpu_files_are_in(struct contents *contents, const char *folder)
{
	return tree_find(contents, folder, is_cpu_file_or_folder);
}

/* A file that cannot be read is damage. */
static void read_pages(struct contents *contents, struct contents_cpu *cpu, const char *path,
                       struct share share)
{
	static const struct flaw unreadable = { .damage = FTD_DAMAGE_UNREADABLE };
	struct ftd_error failure = { 0 };

	if (contents_open_raw(contents, path, &cpu->pages, &failure) &&
	    unpack_if_compressed(contents, &cpu->pages, share, &failure))
		return;
	bool is_readable = tree_kind(contents, path) == TREE_FILE &&
	                   (tree_member(contents, path) || access(path, R_OK) == 0);

	if (failure.code != FTD_ERR_INPUT || is_readable) {
		contents_fail(contents, failure.code, "%s", failure.message);
		return;
	}
	cpu->pages = (struct raw_file){ .path = path, .fd = -1 };
	cpu->flaws = &unreadable;
	cpu->flaw_count = 1;
	contents_warn(contents, "%s", failure.message);
}

/* Each CPU has a file of pages, or a folder with that and its stats. */
static void read_cpus(struct contents *contents, const char *folder, const char *instance)
{
	struct listing listing = tree_list(contents, folder, &contents->error);
	uint64_t number;

	for (size_t i = 0; i < listing.count && !contents->error.code; i++) {
		if (!parse_cpu_name(listing.names[i], &number))
			continue;
		const char *path = tree_join(contents, folder, listing.names[i]);
		const double size = 1 / (double)listing.count;
		struct contents_cpu *cpu = contents_add_cpu(contents, number, &contents->error);

		if (!cpu)
			return;
		cpu->about.instance = instance;
		if (tree_has_folder(contents, path)) {
			const char *pages =
				find_plain_or_compressed(contents, path, "trace_pipe_raw");
			const char *stats = find_plain_or_compressed(contents, path, "stats");

			if (tree_kind(contents, stats) == TREE_FILE)
				sides_read_text(contents, stats, MAX_FORMAT_SIZE, &cpu->stats);
			path = pages ? pages : tree_join(contents, path, "trace_pipe_raw");
			if (tree_kind(contents, path) == TREE_NOTHING)
				continue;
		}
		read_pages(contents, cpu, path, (struct share){ (double)i * size, size });
	}
}

/* Goes by the name where it can: a folder that is a link has its side files beside the link. */
static const char *parent_of(struct contents *contents, const char *folder)
{
	struct view path = view_of(folder);

	while (path.size > 1 && path.data[path.size - 1] == '/')
		path.size--;
	if (!path.size || path.data[path.size - 1] == '.')
		return tree_join(contents, folder, "..");
	while (path.size && path.data[path.size - 1] != '/')
		path.size--;
	return path.size ? contents_keep(contents, path).data : ".";
}

static bool is_named(struct contents *contents, const char *folder, const char *name)
{
	char real[PATH_MAX];

	if (tree_is_unpacked(contents, folder)) {
		const char *parent = parent_of(contents, folder);

		return starts_with(folder + strlen(parent), name) &&
		       strcspn(folder + strlen(parent), "/") == strlen(name);
	}
	if (realpath(folder, real))
		return equal(strrchr(real, '/') + 1, name);
	if (errno == ENOMEM)
		contents_out_of_memory(contents);
	return false;
}

/* NULL if there is no such folder. */
static const char *inner(struct contents *contents, const char *folder, const char *name)
{
	const char *path = tree_join(contents, folder, name);

	return tree_has_folder(contents, path) ? path : NULL;
}

static const char *cpus_in(struct contents *contents, const char *folder)
{
	const char *found = inner(contents, folder, "per_cpu");

	if (!found)
		found = inner(contents, folder, "traces");
	return found ? found : folder;
}

/* Whether `path` holds per-CPU files alone, so that the rest lies beside it. */
static bool is_cpu_folder(struct contents *contents, const char *path, bool named_as_such)
{
	if (inner(contents, path, "per_cpu"))
		return false;
	bool has_the_name =
		is_named(contents, path, "per_cpu") || is_named(contents, path, "traces");
	bool has_events = inner(contents, path, "events");

	if (!named_as_such)
		return has_the_name && !has_events;
	return has_the_name || (!has_events && !find_plain_or_compressed(
						       contents, path, side_names[SIDE_CMDLINES]));
}

static void add_root(struct contents *contents, struct roots *roots, const char *path)
{
	roots->paths[roots->count++] = path;
	LIST_PUSH(&contents->inputs.folders, &contents->error, tree_absolute(contents, path));
}

static void read_shared_side(struct contents *contents, const struct roots *roots, enum side side)
{
	const char *path = NULL;

	if (side <= SIDE_HEADER_EVENT)
		path = find_plain_or_compressed(contents, contents->formats_path, side_names[side]);
	for (size_t i = 0; !path && i < roots->count; i++)
		path = find_plain_or_compressed(contents, roots->paths[i], side_names[side]);
	sides_read(contents, contents->sides, side, path);
}

static void read_shared_sides(struct contents *contents, const struct roots *roots)
{
	const char *btf = NULL;

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		if (!side_is_per_buffer(side) && side != SIDE_CAPTURE_FORMAT)
			read_shared_side(contents, roots, side);
	}
	for (size_t i = 0; !btf && i < roots->count; i++)
		btf = inner(contents, roots->paths[i], "btf");
	if (btf && !contents->options->btf)
		sides_read_btf(contents, btf);
}

static void read_buffer(struct contents *contents, const char *name, const char *place,
                        const char *cpus)
{
	struct contents_buffer *buffer =
		contents_add_buffer(contents, name, false, &contents->error);

	if (!buffer || !buffer->is_wanted)
		return;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		if (side_is_per_buffer(side))
			sides_read(contents, buffer->sides, side,
			           find_plain_or_compressed(contents, place, side_names[side]));
	}
	read_cpus(contents, cpus, buffer->name);
}

static void read_buffers(struct contents *contents, const char *top, const char *cpus)
{
	read_buffer(contents, "", top, cpus);
	const char *instances = tree_join(contents, top, "instances");
	struct listing listing = tree_list(contents, instances, &contents->error);

	for (size_t i = 0; i < listing.count && !contents->error.code; i++) {
		const char *place = inner(contents, instances, listing.names[i]);

		if (place && cpu_files_are_in(contents, place))
			read_buffer(contents, listing.names[i], place, cpus_in(contents, place));
	}
	buffers_check_wanted(contents);
	if (!contents->cpus.count && !(contents->options->flags & FTD_OPEN_FORMATS_ALONE))
		contents_fail(
			contents, FTD_ERR_INPUT,
			"%s holds no per-CPU pages; name the folder that has per_cpu/, cpuN/trace_pipe_raw or cpuN files",
			cpus);
}

static void read_formats_in(struct contents *contents, const char *root)
{
	static const char *const names[] = { "events", "formats" };

	for (size_t i = 0; i < ARRAY_SIZE(names) && !contents->formats.count; i++) {
		const char *path = inner(contents, root, names[i]);

		if (path)
			format_files_read(contents, path);
	}
}

static void read_own_formats(struct contents *contents, const struct roots *roots, const char *top)
{
	const char *instances = tree_join(contents, top, "instances");

	/* The top level has formats that an instance lacks, such as ftrace/, so it goes first. */
	for (size_t i = roots->count; i--;)
		read_formats_in(contents, roots->paths[i]);
	FOR_EACH(const struct contents_buffer, buffer, &contents->buffers) {
		if (buffer->is_wanted && *buffer->name)
			read_formats_in(contents, tree_join(contents, instances, buffer->name));
	}
	if (!contents->formats.count && !contents->cpus.count)
		loose_formats_read(contents, top, FORMAT_DEPTH);
}

/* What 0.1.0 exported has no version, but its trace_clock lists one clock, and a kernel's all. */
static bool is_first_export(const struct contents *contents)
{
	const struct view *own = contents->buffers.items[0].sides;

	return !contents->sides[SIDE_CAPTURE_FORMAT].data && own[SIDE_CLOCK].size &&
	       own[SIDE_CLOCK].data[0] == '[' && !strchr(own[SIDE_CLOCK].data, ' ') &&
	       own[SIDE_TRACER].size && !own[SIDE_SUBBUF_SIZE].data;
}

void folder_read(struct contents *contents, const char *path)
{
	const char *formats = contents->options->formats, *given = contents->options->cpu_dir;
	const char *cpu_dir = given ? contents_keep(contents, view_of(given)).data : path;
	/* It holds the per_cpu/ and the settings of the buffer that was named. */
	const char *top = given && !path ? cpu_dir : path, *cpus = cpus_in(contents, cpu_dir);
	struct roots roots = { 0 };

	sides_read_named_btf(contents);
	if (!tree_has_folder(contents, cpus))
		contents_fail(contents, FTD_ERR_INPUT, "%s: no such %s", cpus,
		              given ? "folder; name the one with the per-CPU files"
		                    : "file or folder; name the saved capture");
	if (is_cpu_folder(contents, top, given && !path))
		top = parent_of(contents, top);
	add_root(contents, &roots, top);
	if (is_named(contents, parent_of(contents, top), "instances"))
		add_root(contents, &roots, parent_of(contents, parent_of(contents, top)));
	read_shared_side(contents, &roots, SIDE_CAPTURE_FORMAT);
	if (contents->error.code || !exported_read_format(contents, &contents->error))
		return;
	read_buffers(contents, top, cpus);
	if (formats) {
		const char *events = inner(contents, formats, "events");

		format_files_read(contents, events ? events : formats);
		add_root(contents, &roots, parent_of(contents, contents->formats_path));
	} else {
		read_own_formats(contents, &roots, top);
	}
	if (!contents->formats.count)
		contents_fail(
			contents, FTD_ERR_INPUT,
			"%s holds no SYSTEM/EVENT/format files; save events/ from the traced machine and name it with `.formats`",
			formats ? formats : top);
	contents->stats_are_stale = contents->buffers.items && is_first_export(contents);
	read_shared_sides(contents, &roots);
}
