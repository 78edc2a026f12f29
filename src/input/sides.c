#include "input/sides.h"

#include <stdio.h>

#include "base/bounds.h"
#include "base/file.h"
#include "base/lines.h"
#include "contents/files.h"
#include "input/archive/decoder.h"
#include "input/archive/unpack.h"

#define MAX_CONFIG_SIZE (4U << 20)

const char *find_plain_or_compressed(struct contents *contents, const char *folder,
                                     const char *name)
{
	char full[NAME_MAX + 1];

	for (size_t i = 0; i <= COMPRESSED_SUFFIXES; i++) {
		snprintf(full, sizeof(full), "%s%s", name, i ? compressed_suffixes[i - 1] : "");
		const char *path = tree_join(contents, folder, full);
		enum tree_kind kind = tree_kind(contents, path);

		if (kind == TREE_FILE || kind == TREE_BROKEN)
			return path;
	}
	return NULL;
}

/* Most captures have /proc/config.gz, so zlib spares them the loading of libarchive. */
static bool read_packed_config(struct contents *contents, const struct raw_file *file,
                               struct view *config, struct ftd_error *error)
{
	AUTO_FREE char *text = malloc(MAX_CONFIG_SIZE);
	CLEANUP(decoder_close) struct decoder gzip = { 0 };
	struct view packed;

	if (!contents_read_bytes(contents, file, MAX_CONFIG_SIZE, &packed, error))
		return false;
	if (!text || !decoder_open(&gzip, packed))
		return error_no_memory(error);
	size_t size = decoder_unpack(&gzip, &packed, text, MAX_CONFIG_SIZE);

	if (gzip.out_of_memory)
		return error_no_memory(error);
	if (!gzip.is_whole) {
		contents_warn(contents, "%s is damaged, so it is not used; copy it again",
		              file->path);
		return true;
	}
	*config = (struct view){ text, size };
	config->data = contents_copy(contents, *config);
	if (!config->data)
		return error_no_memory(error);
	return true;
}

static bool is_special(const struct contents *contents, const char *path)
{
	struct stat status;

	return !tree_member(contents, path) && stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

/* Leaves the file's path NULL if it is of no use. */
static bool open_side(struct contents *contents, const char *path, struct raw_file *file,
                      struct ftd_error *error)
{
	*file = (struct raw_file){ 0 };
	if (!path)
		return error_no_memory(error);
	if (tree_kind(contents, path) == TREE_BROKEN) {
		contents_warn(contents, "%s is a link that %s, so it is not used", path,
		              tree_member(contents, path) ? "lies in an archive" : "leads nowhere");
		return true;
	}
	if (is_special(contents, path))
		return true;
	if (!contents_open_raw(contents, path, file, error) ||
	    (!ends_with(path, "/config.gz") &&
	     !unpack_if_compressed(contents, file, (struct share){ 0 }, error)))
		return false;
	if (file->cut) {
		contents_warn(contents, "%s is cut short, so it is not used", path);
		file->path = NULL;
	}
	return true;
}

bool sides_read_text(struct contents *contents, const char *path, size_t limit, struct view *text,
                     struct ftd_error *error)
{
	size_t descriptors = contents->tree.descriptors.count;
	struct raw_file file;
	bool ok = open_side(contents, path, &file, error);

	if (!ok || !file.path)
		return ok;
	ok = ends_with(file.path, "/config.gz")
	             ? read_packed_config(contents, &file, text, error)
	             : contents_read_text(contents, &file, limit, text, error);
	/* It is never read again, and the CPUs' files need the descriptors. */
	if (!file.is_scratch && contents->tree.descriptors.count > descriptors)
		close(contents->tree.descriptors.items[--contents->tree.descriptors.count]);
	return ok;
}

bool sides_read(struct contents *contents, struct view *sides, enum side side, const char *path,
                struct ftd_error *error)
{
	struct raw_file file;

	if (side != SIDE_KALLSYMS)
		return sides_read_text(contents, path, MAX_SECTION_SIZE, &sides[side], error);
	if (!open_side(contents, path, &file, error))
		return false;
	if (file.path) {
		sides[side] = (struct view){ 0 };
		contents->kallsyms = file;
	}
	return !file.path || contents_check_size(&file, MAX_SECTION_SIZE, error);
}

static bool add_btf_member(struct contents *contents, const char *module, const char *path,
                           struct ftd_error *error)
{
	const struct tree_member *member = path ? tree_member(contents, path) : NULL;
	struct view bytes;

	return !member || member->is_link ||
	       (contents_read_bytes(contents, &member->file, MAX_SECTION_SIZE, &bytes, error) &&
	        contents_add_btf(contents, module, bytes, error));
}

bool sides_read_btf(struct contents *contents, const char *path, struct ftd_error *error)
{
	struct listing modules;

	if (tree_member(contents, path))
		return add_btf_member(contents, "vmlinux", path, error);
	if (!tree_is_unpacked(contents, path)) {
		contents->btf_path = tree_absolute(contents, path);
		if (!contents->btf_path)
			return error_no_memory(error);
		return true;
	}
	bool ok = tree_list(contents, path, &modules, error) &&
	          add_btf_member(contents, "vmlinux", tree_join(contents, path, "vmlinux"), error);

	for (size_t i = 0; ok && contents->btf.count && i < modules.count; i++) {
		ok = equal(modules.names[i], "vmlinux") ||
		     add_btf_member(contents, modules.names[i],
		                    tree_join(contents, path, modules.names[i]), error);
	}
	return ok;
}

static bool is_in_archive(const struct contents *contents, const char *path)
{
	return tree_member(contents, path) || tree_is_unpacked(contents, path);
}

bool sides_read_named_btf(struct contents *contents, struct ftd_error *error)
{
	const char *path = contents->options->btf;
	struct stat status;

	if (!path)
		return true;
	if (!is_in_archive(contents, path) && stat(path, &status) != 0)
		return cannot_open(path, error);
	path = contents_copy(contents, view_of(path));
	return path ? sides_read_btf(contents, path, error) : error_no_memory(error);
}

static bool check_named(const char *path, enum side side, struct ftd_error *error)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return cannot_open(path, error);
	if (S_ISREG(status.st_mode) && (status.st_size || !starts_with(path, "/proc/")))
		return true;
	return error_set(error, FTD_ERR_INPUT,
	                 "%s is not a saved file; copy %s to one with cat, and name that", path,
	                 side_names[side]);
}

bool sides_read_named(struct contents *contents, struct ftd_error *error)
{
	const struct ftd_open_options *options = contents->options;
	const char *const named[SIDE_COUNT] = {
		[SIDE_CMDLINES] = options->cmdlines,
		[SIDE_PRINTK_FORMATS] = options->printk_formats,
		[SIDE_KMSG] = options->log,
		/* A crash dump's reader has taken it, and moved it to the crashed boot. */
		[SIDE_KALLSYMS] = contents->crash ? NULL : options->kallsyms,
	};

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const char *path = named[side];

		if (path && !((tree_member(contents, path) || check_named(path, side, error)) &&
		              sides_read(contents, contents->sides, side,
		                         contents_copy(contents, view_of(path)), error)))
			return false;
	}
	return true;
}
