#include "input/sides.h"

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
static void read_packed_config(struct contents *contents, const struct raw_file *file,
                               struct view *config)
{
	AUTO_FREE char *text = malloc(MAX_CONFIG_SIZE);
	CLEANUP(decoder_close) struct decoder gzip = { 0 };
	struct view packed = contents_read_bytes(contents, file, MAX_CONFIG_SIZE);
	bool is_open = text && decoder_open(&gzip, packed);
	size_t size = is_open ? decoder_unpack(&gzip, &packed, text, MAX_CONFIG_SIZE) : 0;

	if (!is_open || gzip.out_of_memory)
		contents_out_of_memory(contents);
	else if (gzip.is_whole)
		*config = contents_keep(contents, (struct view){ text, size });
	else
		contents_warn(contents, "%s is damaged, so it is not used; copy it again",
		              file->path);
}

/* False if the file is of no use, and after a failure. */
static bool open_side(struct contents *contents, const char *path, struct raw_file *file)
{
	struct ftd_error *error = &contents->error;
	struct stat status;

	if (!path || error->code)
		return false;
	if (tree_kind(contents, path) == TREE_BROKEN) {
		contents_warn(contents, "%s is a link that %s, so it is not used", path,
		              tree_member(contents, path) ? "lies in an archive" : "leads nowhere");
		return false;
	}
	if (!tree_member(contents, path) && stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return false;
	if (!contents_open_raw(contents, path, file, error) ||
	    (!ends_with(path, "/config.gz") &&
	     !unpack_if_compressed(contents, file, (struct share){ 0 }, error)))
		return false;
	if (file->cut)
		contents_warn(contents, "%s is cut short, so it is not used", path);
	return !file->cut;
}

void sides_read_text(struct contents *contents, const char *path, size_t limit, struct view *text)
{
	size_t descriptors = contents->tree.descriptors.count;
	struct raw_file file;

	if (!open_side(contents, path, &file))
		return;
	if (ends_with(file.path, "/config.gz"))
		read_packed_config(contents, &file, text);
	else
		*text = contents_read_text(contents, &file, limit);
	/* It is never read again, and the CPUs' files need the descriptors. */
	if (!file.is_scratch && contents->tree.descriptors.count > descriptors)
		close(contents->tree.descriptors.items[--contents->tree.descriptors.count]);
}

void sides_read(struct contents *contents, struct view *sides, enum side side, const char *path)
{
	struct raw_file file;

	if (side != SIDE_KALLSYMS) {
		sides_read_text(contents, path, MAX_SECTION_SIZE, &sides[side]);
	} else if (open_side(contents, path, &file) &&
	           contents_check_size(&file, MAX_SECTION_SIZE, &contents->error)) {
		sides[side] = (struct view){ 0 };
		contents->kallsyms = file;
	}
}

static void add_btf_member(struct contents *contents, const char *module, const char *path)
{
	const struct tree_member *member = tree_member(contents, path);

	if (member && !member->is_link)
		LIST_PUSH(
			&contents->btf, &contents->error,
			(struct contents_btf){ module, contents_read_bytes(contents, &member->file,
		                                                           MAX_SECTION_SIZE) });
}

void sides_read_btf(struct contents *contents, const char *path)
{
	if (tree_member(contents, path)) {
		add_btf_member(contents, "vmlinux", path);
	} else if (tree_is_unpacked(contents, path)) {
		struct listing modules = tree_list(contents, path, &contents->error);

		add_btf_member(contents, "vmlinux", tree_join(contents, path, "vmlinux"));
		for (size_t i = 0; contents->btf.count && i < modules.count; i++) {
			if (!equal(modules.names[i], "vmlinux"))
				add_btf_member(contents, modules.names[i],
				               tree_join(contents, path, modules.names[i]));
		}
	} else {
		contents->btf_path = tree_absolute(contents, path);
	}
}

void sides_read_named_btf(struct contents *contents)
{
	const char *path = contents->options->btf;

	if (!path || contents->error.code)
		return;
	if (tree_member(contents, path) || tree_is_unpacked(contents, path) ||
	    access(path, F_OK) == 0)
		sides_read_btf(contents, contents_keep(contents, view_of(path)).data);
	else
		cannot_open(path, &contents->error);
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

void sides_read_named(struct contents *contents)
{
	const struct ftd_open_options *options = contents->options;
	const char *const named[SIDE_COUNT] = {
		[SIDE_CMDLINES] = options->cmdlines,
		[SIDE_PRINTK_FORMATS] = options->printk_formats,
		[SIDE_KMSG] = options->log,
		/* A crash dump's reader has taken it, and moved it to the crashed boot. */
		[SIDE_KALLSYMS] = contents->crash ? NULL : options->kallsyms,
	};

	for (enum side side = 0; side < SIDE_COUNT && !contents->error.code; side++) {
		const char *path = named[side];

		if (path &&
		    (tree_member(contents, path) || check_named(path, side, &contents->error)))
			sides_read(contents, contents->sides, side,
			           contents_keep(contents, view_of(path)).data);
	}
}
