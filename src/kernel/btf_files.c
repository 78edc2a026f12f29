/*
 * Where BTF comes from: a copy of /sys/kernel/btf, one raw file, an ELF vmlinux, or a container's
 * memory. Each file is checked and handed to libbpf; one that is damaged is left out with a
 * warning.
 */
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/mman.h>

#include "base/file.h"
#include "kernel/btf.h"

#define VMLINUX "vmlinux"
#define HEADER(member) load32(bytes + offsetof(struct btf_header, member), big_endian)

/* One file's raw BTF, in memory or in a part of a file. */
struct origin {
	int fd;
	char path[PATH_MAX]; /* for messages, if it is in memory */
	const char *memory;
	uint64_t offset, size;
};

/* What follows a struct btf_type. */
static const struct kind_shape {
	uint8_t fixed, item; /* sizes; there are vlen items */
	bool has_names;      /* at the start of each item */
} shapes[BTF_KIND_ENUM64 + 1] = {
	[BTF_KIND_INT] = { sizeof(uint32_t), 0, false },
	[BTF_KIND_ARRAY] = { sizeof(struct btf_array), 0, false },
	[BTF_KIND_STRUCT] = { 0, sizeof(struct btf_member), true },
	[BTF_KIND_UNION] = { 0, sizeof(struct btf_member), true },
	[BTF_KIND_ENUM] = { 0, sizeof(struct btf_enum), true },
	[BTF_KIND_FUNC_PROTO] = { 0, sizeof(struct btf_param), true },
	[BTF_KIND_VAR] = { sizeof(struct btf_var), 0, false },
	[BTF_KIND_DATASEC] = { 0, sizeof(struct btf_var_secinfo), false },
	[BTF_KIND_DECL_TAG] = { sizeof(struct btf_decl_tag), 0, false },
	[BTF_KIND_ENUM64] = { 0, sizeof(struct btf_enum64), true },
};

static bool types_are_sound(const uint8_t *at, size_t left, bool big_endian, uint64_t strings)
{
	while (left >= sizeof(struct btf_type)) {
		uint32_t info = load32(at + offsetof(struct btf_type, info), big_endian);
		size_t kind = BTF_INFO_KIND(info), count = BTF_INFO_VLEN(info);

		if (!kind || kind >= ARRAY_SIZE(shapes) || load32(at, big_endian) >= strings)
			return false;
		const struct kind_shape *shape = &shapes[kind];
		size_t size = sizeof(struct btf_type) + shape->fixed + count * shape->item;

		if (size > left)
			return false;
		for (size_t i = 1; shape->has_names && i <= count; i++) {
			if (load32(at + size - i * shape->item, big_endian) >= strings)
				return false;
		}
		at += size;
		left -= size;
	}
	return !left;
}

/*
 * libbpf prints about some faults and crashes on others, so each section, type and name must lie
 * inside the file. This adds the size of its strings to `strings`.
 */
static bool is_sound(const uint8_t *bytes, uint64_t *strings)
{
	bool big_endian = load16(bytes, true) == BTF_MAGIC;
	uint64_t header_size = HEADER(hdr_len), types_at = header_size + HEADER(type_off);

	*strings += HEADER(str_len);
	/* libbpf cannot swap the bytes of a header that has grown. */
	if (header_size != sizeof(struct btf_header) && big_endian != (BYTE_ORDER == BIG_ENDIAN))
		return false;
	return header_size >= sizeof(struct btf_header) && header_size % 4 == 0 &&
	       types_at % 4 == 0 && types_at + HEADER(type_len) <= header_size + HEADER(str_off) &&
	       types_are_sound(bytes + types_at, HEADER(type_len), big_endian, *strings);
}

/* Whether the origin, which starts with these bytes, is BTF and holds all that it says. */
static bool check_header(const struct origin *origin, const uint8_t *bytes, struct ftd_error *error)
{
	bool big_endian = load16(bytes, true) == BTF_MAGIC;
	uint64_t size = MAX((uint64_t)HEADER(hdr_len) + HEADER(str_off) + HEADER(str_len),
	                    sizeof(struct btf_header));

	if (load16(bytes, big_endian) != BTF_MAGIC)
		return error_set(error, FTD_ERR_INPUT, "%s holds no BTF", origin->path);
	if (size > origin->size)
		return error_set(error, FTD_ERR_INPUT,
		                 "%s: the BTF is cut short, at %ju of %ju bytes", origin->path,
		                 origin->size, size);
	if (origin->size > MAX_SECTION_SIZE)
		return error_set(error, FTD_ERR_LIMIT,
		                 "%s: the BTF is larger than the limit of %u MiB", origin->path,
		                 MAX_SECTION_SIZE >> 20);
	return true;
}

/* Cuts the origin down to what its ELF file has of that section. */
static bool find_section(struct origin *origin, struct ftd_error *error)
{
	GElf_Shdr header;
	size_t names = 0;
	bool found = false;

	elf_version(EV_CURRENT);
	errno = 0;
	Elf *elf = elf_begin(origin->fd, ELF_C_READ, NULL);

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL;
	     !found && (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		const char *name = elf_strptr(elf, names, header.sh_name);

		found = name && equal(name, ".BTF") && header.sh_offset < origin->size;
	}
	elf_end(elf);
	if (errno == ENOMEM)
		return error_no_memory(error);
	if (!found)
		return error_set(error, FTD_ERR_INPUT, "%s is an ELF file with no .BTF section",
		                 origin->path);
	origin->offset = header.sh_offset;
	origin->size = MIN(header.sh_size, origin->size - origin->offset);
	return true;
}

/* Reads at most `size` bytes from its start. */
static bool read_origin(const struct origin *origin, void *buffer, size_t size,
                        struct ftd_error *error)
{
	size = (size_t)MIN(size, origin->size);
	if (!origin->memory)
		return read_at(origin->fd, origin->path, buffer, size, origin->offset, error);
	memcpy(buffer, origin->memory, size);
	return true;
}

/* If the BTF is on disk, the source only names the module. */
static bool open_origin(struct origin *origin, const struct contents *contents,
                        struct contents_btf source, struct ftd_error *error)
{
	const char *path = contents->btf_path;
	uint8_t header[sizeof(struct btf_header)] = { 0 };
	struct stat status;

	if (path) {
		snprintf(origin->path, sizeof(origin->path), is_folder(path) ? "%s/%s" : "%s", path,
		         source.module);
		origin->fd = open(origin->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (origin->fd < 0 || fstat(origin->fd, &status) != 0)
			return cannot_open(origin->path, error);
		origin->size = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
		if (read_origin(origin, header, SELFMAG, NULL) &&
		    memcmp(header, ELFMAG, SELFMAG) == 0 && !find_section(origin, error))
			return false;
	} else {
		snprintf(origin->path, sizeof(origin->path), "%s: %s", contents->path,
		         source.module);
		origin->memory = source.bytes.data;
		origin->size = source.bytes.size;
	}
	return read_origin(origin, header, sizeof(header), error) &&
	       check_header(origin, header, error);
}

static void close_origin(struct origin *origin)
{
	close_descriptor(&origin->fd);
}

/* Before version 1.4, libbpf takes a module's BTF only from a path. */
static struct btf *parse_split(const struct origin *origin, const uint8_t *bytes, struct btf *base)
{
	if (!origin->memory && !origin->offset)
		return btf__parse_raw_split(origin->path, base);
	AUTO_CLOSE int fd = memfd_create("btf", MFD_CLOEXEC);
	char path[32];

	if (fd < 0 || !write_all(fd, bytes, (size_t)origin->size))
		return NULL;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return btf__parse_raw_split(path, base);
}

static bool load_file(struct btf_set *set, struct contents_btf source, struct ftd_error *error)
{
	CLEANUP(close_origin) struct origin origin = { .fd = -1 };
	struct btf *base = set->vmlinux;
	uint64_t strings = set->vmlinux_strings;

	if (!open_origin(&origin, set->contents, source, error) ||
	    !LIST_RESERVE(&set->files, error, 1))
		return false;
	AUTO_FREE uint8_t *bytes = malloc((size_t)origin.size);
	struct btf_file *file = &set->files.items[set->files.count];

	if (!bytes)
		return error_no_memory(error);
	/* The file may have changed since its header was checked. */
	if (!read_origin(&origin, bytes, SIZE_MAX, error) || !check_header(&origin, bytes, error))
		return false;
	if (!is_sound(bytes, &strings))
		return error_set(error, FTD_ERR_INPUT, "%s: the BTF is damaged%s", origin.path,
		                 base ? ", or is of another kernel" : "");
	file->btf =
		base ? parse_split(&origin, bytes, base) : btf__new(bytes, (uint32_t)origin.size);
	if (!file->btf)
		return error_errno(error, FTD_ERR_INPUT, "%s: libbpf refuses the BTF", origin.path);
	snprintf(file->module, sizeof(file->module), "%s", source.module);
	set->files.count++;
	if (!base) {
		set->vmlinux = file->btf;
		set->vmlinux_strings = strings;
	}
	return true;
}

/* Passes on why a file is left out. */
static void warn(struct contents *contents, const struct ftd_error *error)
{
	if (error->code == FTD_ERR_MEMORY)
		contents_out_of_memory(contents);
	else
		contents_warn(
			contents,
			"%s, so its enumerators and types print as <?value>; copy /sys/kernel/btf again",
			error->message);
}

static struct contents_btf vmlinux_of(const struct contents *contents)
{
	return contents->btf_path ? (struct contents_btf){ .module = VMLINUX }
	                          : contents->btf.items[0];
}

static int by_module(const void *a, const void *b)
{
	return strcmp(((const struct btf_file *)a)->module, ((const struct btf_file *)b)->module);
}

static void load_files(struct btf_set *set, struct contents *contents)
{
	struct ftd_error error;

	if (!load_file(set, vmlinux_of(contents), &error)) {
		warn(contents, &error);
		return;
	}
	AUTO_CLOSEDIR DIR *folder = contents->btf_path ? opendir(contents->btf_path) : NULL;

	if (contents->btf_path && !folder && errno == ENOMEM)
		contents_out_of_memory(contents);
	for (struct contents_btf source = { 0 }; (source.module = next_name(folder));) {
		if (!equal(source.module, VMLINUX) && !load_file(set, source, &error))
			warn(contents, &error);
	}
	for (size_t i = 1; !contents->btf_path && i < contents->btf.count; i++) {
		if (!load_file(set, contents->btf.items[i], &error))
			warn(contents, &error);
	}
	qsort(set->files.items + 1, set->files.count - 1, sizeof(struct btf_file), by_module);
}

bool btf_set_init(struct btf_set *set, struct contents *contents, bool is_named,
                  struct ftd_error *error)
{
	CLEANUP(close_origin) struct origin origin = { .fd = -1 };
	struct ftd_error why;

	*set = (struct btf_set){ .contents = contents, .lock = PTHREAD_MUTEX_INITIALIZER };
	if (!contents->btf_path && !contents->btf.count)
		return true;
	if (open_origin(&origin, contents, vmlinux_of(contents), &why))
		set->path = contents->btf_path ? contents->btf_path : contents->path;
	else if (is_named)
		return error_set(error, why.code,
		                 "%s; name a copy of /sys/kernel/btf, or a vmlinux that has BTF",
		                 why.message);
	else
		warn(contents, &why);
	return true;
}

bool btf_set_load(struct btf_set *set)
{
	pthread_mutex_lock(&set->lock);
	if (!set->loaded && set->path)
		load_files(set, set->contents);
	set->loaded = true;
	pthread_mutex_unlock(&set->lock);
	return set->vmlinux;
}

void btf_set_free(struct btf_set *set)
{
	for (size_t i = set->files.count; i--;)
		btf__free(set->files.items[i].btf);
	free(set->files.items);
	for (size_t i = 0; i < BTF_NAME_KINDS; i++)
		map_free(&set->indexes[i].names);
}
