/* A folder of per-CPU files, or of per-CPU folders, under any of the names that tools give them. */
#include "base/bounds.h"
#include "base/file.h"
#include "base/lines.h"
#include "contents/files.h"
#include "input/archive/unpack.h"
#include "input/folder/folder.h"
#include "input/sides.h"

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

static bool is_unreadable(const struct contents *contents, const char *path)
{
	return tree_kind(contents, path) != TREE_FILE ||
	       (!tree_member(contents, path) && access(path, R_OK) != 0);
}

static bool read_pages(struct contents *contents, struct contents_cpu *cpu, const char *path,
                       struct share share, struct ftd_error *error)
{
	static const struct flaw unreadable = { .damage = FTD_DAMAGE_UNREADABLE };
	struct ftd_error failure = { 0 };

	if (contents_open_raw(contents, path, &cpu->pages, &failure) &&
	    unpack_if_compressed(contents, &cpu->pages, share, &failure))
		return true;
	if (failure.code != FTD_ERR_INPUT || !is_unreadable(contents, path))
		return error_copy(error, &failure);
	cpu->pages = (struct raw_file){ .path = path, .fd = -1 };
	cpu->flaws = &unreadable;
	cpu->flaw_count = 1;
	contents_warn(contents, "%s", failure.message);
	return true;
}

static bool read_cpu(struct contents *contents, struct contents_cpu *cpu, const char *path,
                     struct share share, struct ftd_error *error)
{
	if (!tree_has_folder(contents, path))
		return read_pages(contents, cpu, path, share, error);
	const char *pages = find_plain_or_compressed(contents, path, "trace_pipe_raw");
	const char *stats = find_plain_or_compressed(contents, path, "stats");

	if (tree_kind(contents, stats) == TREE_FILE &&
	    !sides_read_text(contents, stats, MAX_FORMAT_SIZE, &cpu->stats, error))
		return false;
	if (!pages)
		pages = tree_join(contents, path, "trace_pipe_raw");
	return tree_kind(contents, pages) == TREE_NOTHING ||
	       read_pages(contents, cpu, pages, share, error);
}

bool cpu_files_read(struct contents *contents, const char *folder, const char *instance,
                    struct ftd_error *error)
{
	struct listing listing;
	uint64_t number;

	if (!tree_list(contents, folder, &listing, error))
		return false;
	for (size_t i = 0; i < listing.count; i++) {
		if (!parse_cpu_name(listing.names[i], &number))
			continue;
		const double size = 1 / (double)listing.count;
		struct contents_cpu *cpu = contents_add_cpu(contents, number, error);

		if (!cpu || !read_cpu(contents, cpu, tree_join(contents, folder, listing.names[i]),
		                      (struct share){ (double)i * size, size }, error))
			return false;
		cpu->about.instance = instance;
	}
	return true;
}
