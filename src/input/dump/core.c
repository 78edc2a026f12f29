#include "input/dump/core.h"

#include <errno.h>

#include "base/bounds.h"
#include "base/file.h"
#include "base/lines.h"
#include "input/dump/library.h"
#include "input/dump/page_map.h"
#include "input/dump/stage.h"

#define CACHED_PAGES 64
#define BLOCKS_PER_REPORT 4096
#define VMCOREINFO_KEY "linux.vmcoreinfo.raw"
#define NOTE_NAME_AT 12
#define NOTE_START "VMCOREINFO\0\0OSRELEASE="
#define NOTE_TEXT_AT 24

struct core {
	struct memory memory;
	struct kdump_functions call;
	struct dump_file file;
	struct page_map map;
	char *vmcoreinfo;

	pthread_mutex_t lock; /* guards the rest */
	struct stage stage;
	kdump_ctx_t *dump;
	bool is_half_open; /* version 0.5.1 then crashes in kdump_free, so it is left */
	addrxlat_ctx_t *translator;
	addrxlat_sys_t *translations;
	struct ftd_error failure; /* the first; it sticks */
};

static void core_free(void *object)
{
	struct core *core = object;

	if (core->translations)
		core->call.addrxlat_sys_decref(core->translations);
	if (core->translator)
		core->call.addrxlat_ctx_decref(core->translator);
	if (core->dump && !core->is_half_open)
		core->call.kdump_free(core->dump);
	stage_close(&core->stage);
	page_map_free(&core->map);
	dump_file_free(&core->file);
	free(core->vmcoreinfo);
	free(core);
}

/* Whether the file has the page at a physical address. If `stage`, it is made ready to read. */
static bool find_page(struct core *core, uint64_t physical, bool stage)
{
	uint32_t size = core->memory.page_size;
	struct page_place place;

	if (page_map_find(&core->map, physical - physical % size, size, &place, &core->failure) !=
	    PRESENT)
		return false;
	return !stage || !core->file.is_flattened ||
	       (stage_put(&core->stage, place.descriptor, &core->failure) &&
	        stage_put(&core->stage, place.data, &core->failure));
}

/* The library gets page tables through this. */
static addrxlat_status get_page(const addrxlat_cb_t *callbacks, addrxlat_buffer_t *buffer)
{
	if (buffer->addr.as != ADDRXLAT_KVADDR &&
	    !find_page(callbacks->priv, buffer->addr.addr, true))
		return ADDRXLAT_ERR_NODATA;
	return callbacks->next->get_page(callbacks->next, buffer);
}

/* The library takes some failed allocations for corruption, and hides others; errno does not. */
static bool check_memory(struct core *core)
{
	return core->failure.code == FTD_OK && (errno != ENOMEM || error_no_memory(&core->failure));
}

/* With no buffer, it only tells whether the bytes are there. They lie in one block. */
static bool read_physical(struct core *core, uint64_t address, void *buffer, size_t size)
{
	if (!stage_tidy(&core->stage, &core->failure) || !find_page(core, address, buffer))
		return false;
	if (!buffer)
		return true;
	kdump_status status =
		core->call.kdump_read(core->dump, KDUMP_MACHPHYSADDR, address, buffer, &size);

	/* Such as a kind of compression that this build of the library lacks. */
	if (status == KDUMP_ERR_NOTIMPL || (status == KDUMP_ERR_SYSTEM && errno != ENOMEM))
		error_set(&core->failure, FTD_ERR_INPUT, "%s: libkdumpfile cannot read it: %s",
		          core->file.raw->path, core->call.kdump_get_err(core->dump));
	return status == KDUMP_OK;
}

static bool read_in_block(struct core *core, uint64_t address, void *buffer, size_t size)
{
	addrxlat_fulladdr_t place = { .addr = address, .as = ADDRXLAT_KVADDR };

	return core->call.addrxlat_fulladdr_conv(&place, ADDRXLAT_MACHPHYSADDR, core->translator,
	                                         core->translations) == ADDRXLAT_OK &&
	       read_physical(core, place.addr, buffer, size);
}

/* The library reads what has gone from the file's end as zeros. */
static bool check_size(struct core *core)
{
	const struct raw_file *raw = core->file.raw;
	char last;

	return read_at(raw->fd, raw->path, &last, 1, raw->size - 1, &core->failure);
}

static enum presence core_read(void *context, uint64_t address, void *buffer, size_t size,
                               struct ftd_error *error)
{
	struct core *core = context;
	enum presence found = PRESENT;

	pthread_mutex_lock(&core->lock);
	errno = 0;
	for (size_t done = 0, part; found == PRESENT && done < size; done += part) {
		part = block_part(address + done, size - done);
		if (!read_in_block(core, address + done, buffer ? (char *)buffer + done : NULL,
		                   part))
			found = ABSENT;
	}
	if (!check_memory(core) || (buffer && !check_size(core))) {
		error_copy(error, &core->failure);
		found = FAILED;
	}
	pthread_mutex_unlock(&core->lock);
	return found;
}

static bool check(struct core *core, kdump_status status)
{
	return check_memory(core) &&
	       (status == KDUMP_OK ||
	        error_set(&core->failure, FTD_ERR_INPUT, "%s: %s: %s", core->file.raw->path,
	                  core->map.is_cut
	                          ? "the dump is cut short, before the kernel's page tables"
	                          : "libkdumpfile cannot read the dump",
	                  core->call.kdump_get_err(core->dump)));
}

static bool set_number(struct core *core, const char *key, kdump_num_t number)
{
	const kdump_attr_t value = { KDUMP_NUMBER, { .number = number } };

	return check(core, core->call.kdump_set_attr(core->dump, key, &value));
}

static bool set_string(struct core *core, const char *key, const char *string)
{
	const kdump_attr_t value = { KDUMP_STRING, { .string = string } };

	return check(core, core->call.kdump_set_attr(core->dump, key, &value));
}

static bool get(struct core *core, const char *key, kdump_attr_t *value)
{
	return check(core, core->call.kdump_get_attr(core->dump, key, value));
}

static bool open_file(struct core *core)
{
	const struct extent headers = { 0, core->map.header_size };
	bool is_staged = core->file.is_flattened;

	if (is_staged && !(stage_open(&core->stage, &core->file, &core->failure) &&
	                   stage_put(&core->stage, headers, &core->failure) &&
	                   stage_put(&core->stage, core->map.sections, &core->failure)))
		return false;
	errno = 0;
	core->dump = core->call.kdump_new();
	if (!core->dump)
		return error_no_memory(&core->failure);
	/* What is mapped counts as our memory, and a file that shrinks would raise SIGBUS. */
	if (!check(core, core->call.kdump_get_addrxlat(core->dump, &core->translator, NULL)) ||
	    !set_number(core, KDUMP_ATTR_FILE_MMAP_POLICY, KDUMP_MMAP_NEVER) ||
	    !set_number(core, "cache.size", CACHED_PAGES))
		return false;
	const int *fd = is_staged ? &core->stage.fd : &core->file.raw->fd;
	kdump_status status = core->call.kdump_open_fdset(core->dump, 1, fd);

	core->is_half_open = status != KDUMP_OK && core->map.bitmap;
	return check(core, status);
}

/* Counts the different copies of the kernel's note in memory, up to 2, and gives one's text. */
static unsigned search_memory(struct core *core, const struct contents *contents,
                              char text[MEMORY_BLOCK])
{
	uint64_t seen = 0, end = page_map_end(&core->map);
	/* Headers may claim more than the file can hold. A page takes a descriptor at the least. */
	uint64_t most =
		core->map.bitmap ? core->file.raw->size : core->file.raw->size / MEMORY_BLOCK + 1;
	char block[MEMORY_BLOCK + 1] = "";
	unsigned found = 0;

	for (uint64_t at = 0;
	     found < 2 && seen < most && check_memory(core) && page_map_next(&core->map, &at);
	     at += MEMORY_BLOCK) {
		if (seen++ % BLOCKS_PER_REPORT == 0 &&
		    !contents_progress(contents, OPENING_SHARE * (double)at / (double)end,
		                       &core->failure))
			break;
		if (!read_physical(core, at, block, MEMORY_BLOCK) ||
		    memcmp(block + NOTE_NAME_AT, NOTE_START, sizeof(NOTE_START) - 1) != 0 ||
		    equal(block + NOTE_TEXT_AT, text))
			continue;
		memcpy(text, block + NOTE_TEXT_AT, sizeof(block) - NOTE_TEXT_AT);
		found++;
	}
	return found;
}

/* A hypervisor has the note only if the guest told it where to look. It starts a page. */
static bool recover_vmcoreinfo(struct core *core, const struct contents *contents)
{
	char text[MEMORY_BLOCK] = "";

	core->memory.page_size = core->map.page_size ? core->map.page_size : MEMORY_BLOCK;
	if (!set_number(core, KDUMP_ATTR_PAGE_SIZE, core->memory.page_size))
		return false;
	unsigned found = search_memory(core, contents, text);

	if (found != 1)
		return check_memory(core) &&
		       error_set(
			       &core->failure, FTD_ERR_INPUT,
			       "%s has no VMCOREINFO, which locates the kernel: %s",
			       core->file.raw->path,
			       found ? "its memory holds those of several boots; give the guest '-device vmcoreinfo' and the module qemu_fw_cfg"
			       : core->map.is_cut
				       ? "it is cut short"
				       : "it is a program's core file, or the kernel was built without kdump");
	kdump_attr_t note = { KDUMP_BLOB,
		              { .blob = core->call.kdump_blob_new_dup(text, strlen(text)) } };

	return note.val.blob
	               ? check(core, core->call.kdump_set_attr(core->dump, VMCOREINFO_KEY, &note))
	               : error_no_memory(&core->failure);
}

static bool read_vmcoreinfo(struct core *core, const struct contents *contents)
{
	kdump_attr_t note;

	if (core->call.kdump_get_attr(core->dump, VMCOREINFO_KEY, &note) != KDUMP_OK &&
	    !(recover_vmcoreinfo(core, contents) && get(core, VMCOREINFO_KEY, &note)))
		return false;
	core->vmcoreinfo = strndup(core->call.kdump_blob_pin(note.val.blob),
	                           core->call.kdump_blob_size(note.val.blob));
	core->call.kdump_blob_unpin(note.val.blob);
	return core->vmcoreinfo || error_no_memory(&core->failure);
}

/* QEMU's kdump files do not name the machine, but some keys of VMCOREINFO give it away. */
static bool name_machine(struct core *core)
{
	static const char *const signs[][2] = {
		{ "NUMBER(phys_base)=", KDUMP_ARCH_X86_64 },
		{ "NUMBER(kimage_voffset)=", KDUMP_ARCH_AARCH64 },
		{ "SYMBOL(lowcore_ptr)=", KDUMP_ARCH_S390X },
	};
	kdump_attr_t name;

	if (core->call.kdump_get_attr(core->dump, KDUMP_ATTR_ARCH_NAME, &name) == KDUMP_OK)
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		if (strstr(core->vmcoreinfo, signs[i][0]))
			return set_string(core, KDUMP_ATTR_ARCH_NAME, signs[i][1]);
	}
	return check_memory(core) &&
	       error_set(&core->failure, FTD_ERR_INPUT,
	                 "%s does not say what kind of machine it is of; dump it as ELF",
	                 core->file.raw->path);
}

static bool describe(struct core *core)
{
	kdump_attr_t name, order, pointer, page;

	if (!get(core, KDUMP_ATTR_ARCH_NAME, &name) || !get(core, KDUMP_ATTR_BYTE_ORDER, &order) ||
	    !get(core, KDUMP_ATTR_PTR_SIZE, &pointer) || !get(core, KDUMP_ATTR_PAGE_SIZE, &page))
		return false;
	core->memory = (struct memory){
		.read = core_read,
		.context = core,
		.vmcoreinfo = view_of(core->vmcoreinfo),
		.architecture = equal(name.val.string, KDUMP_ARCH_IA32) ? "i686" : name.val.string,
		.big_endian = order.val.number == KDUMP_BIG_ENDIAN,
		.long_size = pointer.val.number == 4 ? 4 : 8,
		.page_size = (uint32_t)page.val.number,
		.file_size = core->file.raw->size,
		.is_cut = core->map.is_cut,
	};
	return (page.val.number >= MIN_PAGE_SIZE && page.val.number <= MAX_PAGE_SIZE) ||
	       error_set(&core->failure, FTD_ERR_INPUT,
	                 "%s: the dump is corrupt: no page has %ju bytes", core->file.raw->path,
	                 (uintmax_t)page.val.number);
}

/* QEMU stores an arm64 guest in pages of 64 KiB, whatever the size of its kernel's. */
static bool tell_page_sizes(struct core *core)
{
	uint32_t stored = core->map.page_size, own = core->memory.page_size;

	return !stored || stored == own ||
	       (set_number(core, KDUMP_ATTR_PAGE_SIZE, stored) &&
	        set_number(core, KDUMP_ATTR_XLAT_FORCE ".page_shift",
	                   (kdump_num_t)__builtin_ctz(own)));
}

static bool start_translating(struct core *core)
{
	struct view noted = value_after(core->memory.vmcoreinfo, "OSRELEASE=");
	char release[65] = "";

	if (!library_watch_pages(&core->call, core->translator, get_page, core))
		return error_no_memory(&core->failure);
	if (noted.size)
		memcpy(release, noted.data, MIN(noted.size, sizeof(release) - 1));
	/* Unless it is told these, the library reads them from a page that we could not foresee. */
	return set_string(core, "linux.uts.sysname", "Linux") &&
	       set_string(core, "linux.uts.release", release) &&
	       set_string(core, KDUMP_ATTR_OSTYPE, "linux") &&
	       check(core, core->call.kdump_get_addrxlat(core->dump, NULL, &core->translations));
}

const struct memory *core_open(struct contents *contents, const struct raw_file *file,
                               struct ftd_error *error)
{
	struct core *core = malloc(sizeof(*core));

	if (!core) {
		error_no_memory(error);
		return NULL;
	}
	*core = (struct core){ .lock = PTHREAD_MUTEX_INITIALIZER, .stage.fd = -1 };
	if (!contents_keep(contents, core_free, core, error) ||
	    !dump_file_open(&core->file, file, error) ||
	    !page_map_read(&core->map, &core->file, error) || !library_load(&core->call, error))
		return NULL;
	if (open_file(core) && read_vmcoreinfo(core, contents) && name_machine(core) &&
	    describe(core) && tell_page_sizes(core) && start_translating(core))
		return &core->memory;
	error_copy(error, &core->failure);
	return NULL;
}
