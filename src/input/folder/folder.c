/* Finds a capture's parts in a folder, in any of the layouts that people save. */
#include <errno.h>
#include <zlib.h>

#include "base/bounds.h"
#include "base/file.h"
#include "base/lines.h"
#include "input/folder/folder.h"
#include "input/folder/format_files.h"

#define MAX_ROOTS 4

/* The folders that may hold side files, nearest first. */
struct roots {
	const char *paths[MAX_ROOTS];
	size_t count;
};

/* Goes by the name where it can: a folder that is a link has its side files beside the link. */
static const char *parent_of(struct contents *contents, const char *folder)
{
	struct span path = span_of(folder);

	while (path.size > 1 && path.data[path.size - 1] == '/')
		path.size--;
	if (!path.size || path.data[path.size - 1] == '.')
		return contents_join(contents, folder, "..");
	while (path.size && path.data[path.size - 1] != '/')
		path.size--;
	return path.size ? arena_copy(&contents->arena, path) : ".";
}

static bool is_named(const char *folder, const char *name)
{
	AUTO_FREE char *real = folder ? realpath(folder, NULL) : NULL;

	return real && equal(strrchr(real, '/') + 1, name);
}

static void add_root(struct roots *roots, const char *path)
{
	if (path && roots->count < MAX_ROOTS)
		roots->paths[roots->count++] = path;
}

static const char *find_in(struct contents *contents, const struct roots *roots, const char *name,
                           bool (*exists)(const char *path))
{
	for (size_t i = 0; i < roots->count; i++) {
		const char *path = contents_join(contents, roots->paths[i], name);

		if (exists(path))
			return path;
	}
	return NULL;
}

/* cpuN, cpuN.raw, or NAME.cpuN as trace-cmd leaves them. */
static bool parse_cpu_name(const char *name, uint64_t *number)
{
	const char *suffix = strrchr(name, '.');
	struct span rest = span_of(suffix && starts_with(suffix, ".cpu") ? suffix + 1 : name);

	return take_prefix(&rest, "cpu") && take_number(&rest, 10, number) &&
	       (!rest.size || span_is(rest, ".raw"));
}

static bool read_cpu(struct contents *contents, const char *path, uint64_t number,
                     struct ftd_error *error)
{
	struct contents_cpu *cpu = contents_add_cpu(contents, number, error);

	if (!cpu)
		return false;
	if (is_folder(path)) {
		if (!contents_read_text(contents, contents_join(contents, path, "stats"),
		                        MAX_FORMAT_SIZE, &cpu->stats, error))
			return false;
		path = contents_join(contents, path, "trace_pipe_raw");
		if (path && !is_file(path))
			return true;
	}
	return path ? contents_open_raw(contents, path, &cpu->pages, error)
	            : error_no_memory(error);
}

static bool read_cpus(struct contents *contents, const char *folder, bool is_top_level,
                      struct ftd_error *error)
{
	AUTO_CLOSEDIR DIR *listing = opendir(folder);
	const char *name;
	uint64_t number;

	if (!listing && errno == ENOENT)
		return error_set(error, FTD_ERR_INPUT,
		                 "%s: no such file or folder; name the saved capture", folder);
	if (!listing)
		return error_errno(error, FTD_ERR_INPUT, "%s: cannot list the per-CPU files",
		                   folder);
	while ((name = next_name(listing))) {
		if (parse_cpu_name(name, &number) &&
		    !read_cpu(contents, contents_join(contents, folder, name), number, error))
			return false;
	}
	if (is_top_level && !contents_mention_instances(contents, error))
		return false;
	return contents->cpus.count ||
	       error_set(
		       error, FTD_ERR_INPUT,
		       "%s holds no per-CPU pages; name the folder that has per_cpu/, cpuN/trace_pipe_raw or cpuN files",
		       folder);
}

/* Of /proc/config.gz we keep the one line that decoding uses. */
static bool read_packed_config(struct contents *contents, const char *path, struct ftd_error *error)
{
	struct raw_file checked;
	char line[256];

	if (!contents_open_raw(contents, path, &checked, error))
		return false;
	gzFile file = gzopen(path, "rbe");

	while (file && gztell(file) < MAX_SECTION_SIZE && gzgets(file, line, sizeof(line))) {
		const char *copy = starts_with(line, "CONFIG_HZ=")
		                           ? arena_copy(&contents->arena, span_of(line))
		                           : NULL;

		if (copy) {
			contents->sides[SIDE_CONFIG] = span_of(copy);
			break;
		}
	}
	gzclose(file);
	return true;
}

static bool read_sides(struct contents *contents, const struct roots *roots, const char *formats,
                       struct ftd_error *error)
{
	/* An instance has its own of these, so the top level's say nothing about it. */
	const unsigned own = 1U << SIDE_CLOCK | 1U << SIDE_TRACER | 1U << SIDE_SUBBUF_SIZE |
	                     1U << SIDE_WALL_CLOCK;
	const struct roots nearest = { { roots->paths[0] }, 1 };

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const char *path = side <= SIDE_HEADER_EVENT
		                           ? contents_join(contents, formats, side_names[side])
		                           : NULL;

		if (!is_file(path))
			path = find_in(contents, own >> side & 1 ? &nearest : roots,
			               side_names[side], is_file);
		if (path && !contents_read_side(contents, side, path, error))
			return false;
	}
	const char *packed_config = find_in(contents, roots, "config.gz", is_file);

	if (packed_config && !contents->sides[SIDE_CONFIG].data &&
	    !read_packed_config(contents, packed_config, error))
		return false;
	contents->btf_path = find_in(contents, roots, "btf", is_folder);
	return true;
}

static void list_instances(struct contents *contents, const char *folder)
{
	AUTO_CLOSEDIR DIR *listing = folder ? opendir(folder) : NULL;
	const char *name;

	while ((name = next_name(listing))) {
		if (is_folder(contents_join(contents, contents_join(contents, folder, name),
		                            "per_cpu")))
			contents_add_instance(contents, name);
	}
}

/* The folder of the buffer to decode: the one that holds per_cpu/ and the like. */
static const char *find_buffer(struct contents *contents, const char *path,
                               const struct ftd_open_options *options, struct ftd_error *error)
{
	if (!path)
		path = options->cpu_dir;
	bool is_cpu_folder = is_named(path, "per_cpu") || is_named(path, "traces");

	/* A flat folder of pages has its side files in it, or beside it. */
	if (path == options->cpu_dir && !is_folder(contents_join(contents, path, "per_cpu")))
		is_cpu_folder |= !is_folder(contents_join(contents, path, "events")) &&
		                 !is_file(contents_join(contents, path, side_names[SIDE_CMDLINES]));
	else
		is_cpu_folder &= !is_folder(contents_join(contents, path, "per_cpu")) &&
		                 !is_folder(contents_join(contents, path, "events"));
	if (is_cpu_folder)
		path = parent_of(contents, path);
	const char *instances = contents_join(contents, path, "instances");

	list_instances(contents, instances);
	if (path && options->instance) {
		path = contents_join(contents, instances, options->instance);
		if (!is_folder(path)) {
			contents_lacks_instance(contents, options->instance, error);
			return NULL;
		}
	}
	if (!path)
		error_no_memory(error);
	return path;
}

static const char *find_cpus(struct contents *contents, const char *buffer,
                             const struct ftd_open_options *options)
{
	const char *given = options->instance ? NULL : options->cpu_dir;
	const struct roots root = { { given ? given : buffer }, 1 };
	const char *inner = find_in(contents, &root, "per_cpu", is_folder);

	if (!inner)
		inner = find_in(contents, &root, "traces", is_folder);
	if (inner)
		return inner;
	return options->instance ? buffer : given ? given : contents->path;
}

static bool find_formats(struct contents *contents, const struct roots *roots, const char *given,
                         const char **found, struct ftd_error *error)
{
	if (given) {
		const char *inner = contents_join(contents, given, "events");

		*found = is_folder(inner) ? inner : given;
		if (!format_files_read(contents, *found, error))
			return false;
	}
	/* The top level has formats that an instance lacks, such as ftrace/, so it goes first. */
	for (size_t i = 2 * roots->count; !given && i-- && !contents->formats.count;) {
		*found = contents_join(contents, roots->paths[i / 2], i % 2 ? "events" : "formats");
		if (is_folder(*found) && !format_files_read(contents, *found, error))
			return false;
	}
	return contents->formats.count ||
	       error_set(
		       error, FTD_ERR_INPUT,
		       "%s holds no SYSTEM/EVENT/format files; save events/ from the traced machine and name it with --formats",
		       given ? given : roots->paths[0]);
}

bool folder_read(struct contents *contents, const char *path,
                 const struct ftd_open_options *options, struct ftd_error *error)
{
	const char *buffer = find_buffer(contents, path, options, error), *formats = NULL;
	struct roots roots = { 0 };

	if (!buffer ||
	    !read_cpus(contents, find_cpus(contents, buffer, options), !options->instance, error))
		return false;
	add_root(&roots, buffer);
	const char *parent = parent_of(contents, buffer);

	if (is_named(parent, "instances"))
		add_root(&roots, parent_of(contents, parent));
	if (!find_formats(contents, &roots, options->formats, &formats, error))
		return false;
	if (options->formats)
		add_root(&roots, parent_of(contents, formats));
	return read_sides(contents, &roots, formats, error);
}
