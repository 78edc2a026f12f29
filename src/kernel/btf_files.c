#include "kernel/btf_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/bounds.h"
#include "base/file.h"
#include "base/memory.h"
#include "kernel/elf.h"

#define VMLINUX "vmlinux"

/* One file's raw BTF, in memory or in a part of a file. */
struct btf_origin {
	const char *module;
	char path[PATH_MAX]; /* for messages, if it is in memory */
	const char *memory;
	int fd;
	struct file_part part;
};

static void close_origin(struct btf_origin *origin)
{
	close_descriptor(&origin->fd);
}

static void locate_in_memory(struct btf_origin *origin, const struct contents *contents,
                             size_t index)
{
	const struct contents_btf *btf = &contents->btf.items[index];

	origin->module = btf->module;
	origin->memory = btf->bytes.data;
	origin->part.size = btf->bytes.size;
	snprintf(origin->path, sizeof(origin->path), "%s: %s", contents->path, btf->module);
}

static bool locate_in_file(struct btf_origin *origin, const char *path, const char *module,
                           struct ftd_error *error)
{
	bool in_folder = is_folder(path);
	struct stat status;

	origin->module = module;
	snprintf(origin->path, sizeof(origin->path), "%s%s%s", path, in_folder ? "/" : "",
	         in_folder ? module : "");
	origin->fd = open(origin->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (origin->fd < 0 || fstat(origin->fd, &status) != 0)
		return cannot_open(origin->path, error);
	origin->part.size = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
	if (is_elf(origin->fd) && !elf_find_section(origin->fd, ".BTF", &origin->part))
		return error_set(error, FTD_ERR_INPUT, "%s is an ELF file with no .BTF section",
		                 origin->path);
	return true;
}

static bool locate_vmlinux(struct btf_origin *origin, const struct contents *contents,
                           struct ftd_error *error)
{
	if (contents->btf_path)
		return locate_in_file(origin, contents->btf_path, VMLINUX, error);
	locate_in_memory(origin, contents, 0);
	return true;
}

static bool read_origin(const struct btf_origin *origin, void *buffer, size_t size,
                        struct ftd_error *error)
{
	if (!origin->memory)
		return read_at(origin->fd, origin->path, buffer, size, origin->part.offset, error);
	memcpy(buffer, origin->memory, size);
	return true;
}

static bool check_header(const struct btf_origin *origin, struct ftd_error *error)
{
	uint8_t header[sizeof(struct btf_header)] = { 0 };

	if (!read_origin(origin, header, (size_t)MIN(origin->part.size, sizeof(header)), error))
		return false;
	uint64_t size = btf_stated_size(header);

	if (!size)
		return error_set(error, FTD_ERR_INPUT, "%s holds no BTF", origin->path);
	if (size > origin->part.size)
		return error_set(error, FTD_ERR_INPUT,
		                 "%s: the BTF is cut short, at %ju of %ju bytes", origin->path,
		                 (uintmax_t)origin->part.size, (uintmax_t)size);
	if (origin->part.size > MAX_SECTION_SIZE)
		return error_set(error, FTD_ERR_LIMIT,
		                 "%s: the BTF is larger than the limit of %zu MiB", origin->path,
		                 (size_t)MAX_SECTION_SIZE >> 20);
	return true;
}

bool btf_files_check(const struct contents *contents, struct ftd_error *error)
{
	CLEANUP(close_origin) struct btf_origin origin = { .fd = -1 };

	return locate_vmlinux(&origin, contents, error) && check_header(&origin, error);
}

/* Before version 1.4, libbpf takes a module's BTF only from a path. */
static struct btf *parse_split(const struct btf_origin *origin, struct view bytes, struct btf *base)
{
	if (!origin->memory && !origin->part.offset)
		return btf__parse_raw_split(origin->path, base);
	AUTO_CLOSE int fd = memfd_create("btf", MFD_CLOEXEC);
	char path[32];

	if (fd < 0 || !write_all(fd, bytes.data, bytes.size))
		return NULL;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return btf__parse_raw_split(path, base);
}

static bool add_parsed(struct btf_files *files, struct btf *btf, const char *module,
                       struct ftd_error *error)
{
	char *name = strdup(module);

	if (name && LIST_PUSH(&files->list, error, (struct btf_file){ btf, name }))
		return true;
	free(name);
	btf__free(btf);
	return error_no_memory(error);
}

static bool add_file(struct btf_files *files, const struct btf_origin *origin,
                     struct ftd_error *error)
{
	struct btf *base = files->list.count ? files->list.items[0].btf : NULL;
	size_t size = (size_t)origin->part.size;
	uint64_t strings = files->base_strings;

	if (!check_header(origin, error))
		return false;
	AUTO_FREE char *copy = large_alloc(size);
	struct view bytes = { copy, size };

	if (!copy)
		return error_no_memory(error);
	if (!read_origin(origin, copy, size, error))
		return false;
	if (!btf_is_sound(bytes, &strings))
		return error_set(error, FTD_ERR_INPUT, "%s: the BTF is damaged%s", origin->path,
		                 base ? ", or is of another kernel" : "");
	if (!base)
		files->base_strings = strings;
	struct btf *btf = base ? parse_split(origin, bytes, base) : btf__new(copy, (uint32_t)size);

	if (btf)
		return add_parsed(files, btf, origin->module, error);
	return errno == ENOMEM ? error_no_memory(error)
	                       : error_errno(error, FTD_ERR_INPUT, "%s: libbpf refuses the BTF",
	                                     origin->path);
}

void btf_warn(struct contents *contents, const struct ftd_error *error)
{
	if (error->code == FTD_ERR_MEMORY)
		contents_out_of_memory(contents);
	else
		contents_warn(
			contents,
			"%s, so its enumerators and types print as <?value>; copy /sys/kernel/btf again",
			error->message);
}

static void add_modules_in_memory(struct btf_files *files, struct contents *contents)
{
	for (size_t i = 1; i < contents->btf.count; i++) {
		struct btf_origin origin = { .fd = -1 };
		struct ftd_error error;

		locate_in_memory(&origin, contents, i);
		if (!add_file(files, &origin, &error))
			btf_warn(contents, &error);
	}
}

static void add_modules_in_folder(struct btf_files *files, struct contents *contents)
{
	AUTO_CLOSEDIR DIR *listing = opendir(contents->btf_path);
	struct ftd_error error;
	const char *name;

	if (!listing && errno == ENOMEM)
		contents_out_of_memory(contents);
	while ((name = next_name(listing))) {
		CLEANUP(close_origin) struct btf_origin origin = { .fd = -1 };

		if (!equal(name, VMLINUX) &&
		    !(locate_in_file(&origin, contents->btf_path, name, &error) &&
		      add_file(files, &origin, &error)))
			btf_warn(contents, &error);
	}
}

static int by_module(const void *a, const void *b)
{
	return strcmp(((const struct btf_file *)a)->module, ((const struct btf_file *)b)->module);
}

void btf_files_load(struct btf_files *files, struct contents *contents)
{
	CLEANUP(close_origin) struct btf_origin origin = { .fd = -1 };
	struct ftd_error error;

	if (!locate_vmlinux(&origin, contents, &error) || !add_file(files, &origin, &error)) {
		btf_warn(contents, &error);
		return;
	}
	if (contents->btf_path)
		add_modules_in_folder(files, contents);
	else
		add_modules_in_memory(files, contents);
	qsort(files->list.items + 1, files->list.count - 1, sizeof(struct btf_file), by_module);
}

void btf_files_free(struct btf_files *files)
{
	for (size_t i = files->list.count; i--;) {
		btf__free(files->list.items[i].btf);
		free(files->list.items[i].module);
	}
	free(files->list.items);
}
