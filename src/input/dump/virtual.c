/*
 * Virtual addresses to physical ones. libaddrxlat knows each machine's page tables; it gets those
 * from the physical memory, and what else it asks for from VMCOREINFO.
 */
#include <elf.h>
#include <errno.h>
#include <libkdumpfile/addrxlat.h>

#include "base/dynamic.h"
#include "base/lines.h"
#include "input/dump/physical.h"

#define ARM64_TAG (0xffULL << 56)

/* clang-format off */
#define FUNCTIONS(each) \
	each(addrxlat_ctx_new) each(addrxlat_ctx_add_cb) each(addrxlat_ctx_get_err) \
	each(addrxlat_ctx_decref) each(addrxlat_sys_new) each(addrxlat_sys_os_init) \
	each(addrxlat_sys_decref) each(addrxlat_fulladdr_conv)
/* clang-format on */

static const struct dynamic_library addrxlat_library = {
	.soname = "libaddrxlat.so.3",
	.package = "libkdumpfile10 or libkdumpfile12",
	.purpose = "reading crash dumps",
	.functions = { FUNCTIONS(DYNAMIC_NAME) },
};

static const struct machine_kind {
	const char *uname, *library_name;
	uint16_t elf_machine;
	uint32_t long_size;
	const char *own_key; /* of VMCOREINFO; QEMU's headers may name no machine, or a wrong one */
} machine_kinds[] = {
	{ "x86_64", "x86_64", EM_X86_64, 8, "NUMBER(phys_base)=" },
	{ "aarch64", "aarch64", EM_AARCH64, 8, "NUMBER(kimage_voffset)=" },
	{ "s390x", "s390x", EM_S390, 8, "SYMBOL(lowcore_ptr)=" },
	{ "riscv64", "riscv64", EM_RISCV, 8, NULL },
	{ "ppc64", "ppc64", EM_PPC64, 8, NULL },
	{ "i686", "ia32", EM_386, 4, NULL },
	{ "arm", "arm", EM_ARM, 4, NULL },
};

struct translator {
	struct physical physical;
	pthread_mutex_t lock; /* guards the physical memory and the library's state */
	addrxlat_ctx_t *context;
	addrxlat_sys_t *system;
	struct addrxlat_functions {
		FUNCTIONS(DYNAMIC_POINTER)
	} call;
};

static void translator_free(void *object)
{
	struct translator *translator = object;

	if (translator->system)
		translator->call.addrxlat_sys_decref(translator->system);
	if (translator->context)
		translator->call.addrxlat_ctx_decref(translator->context);
	physical_free(&translator->physical);
}

static void put_page(const addrxlat_buffer_t *buffer)
{
	free(buffer->priv);
}

static addrxlat_status get_page(const addrxlat_cb_t *callbacks, addrxlat_buffer_t *buffer)
{
	struct physical *physical = callbacks->priv;
	uint64_t address = buffer->addr.addr - buffer->addr.addr % MEMORY_BLOCK;
	void *block = malloc(MEMORY_BLOCK);

	if (!allocated(block, &physical->io.error) ||
	    !physical_read(physical, address, block, MEMORY_BLOCK)) {
		free(block);
		return ADDRXLAT_ERR_NODATA;
	}
	*buffer = (addrxlat_buffer_t){
		.addr = { address, buffer->addr.as },
		.ptr = block,
		.size = MEMORY_BLOCK,
		.byte_order =
			physical->memory.big_endian ? ADDRXLAT_BIG_ENDIAN : ADDRXLAT_LITTLE_ENDIAN,
		.put_page = put_page,
		.priv = block,
	};
	return ADDRXLAT_OK;
}

static unsigned long physical_only(const addrxlat_cb_t *callbacks UNUSED)
{
	return ADDRXLAT_CAPS(ADDRXLAT_KPHYSADDR) | ADDRXLAT_CAPS(ADDRXLAT_MACHPHYSADDR);
}

static addrxlat_status get_noted(const addrxlat_cb_t *callbacks, const char *kind, const char *name,
                                 addrxlat_addr_t *value)
{
	const struct physical *physical = callbacks->priv;
	bool is_noted = vmcoreinfo_get(physical->memory.vmcoreinfo, kind, name, value);

	return is_noted ? ADDRXLAT_OK : ADDRXLAT_ERR_NODATA;
}

static addrxlat_status get_symbol(const addrxlat_cb_t *callbacks, const char *name,
                                  addrxlat_addr_t *value)
{
	return get_noted(callbacks, "SYMBOL", name, value);
}

static addrxlat_status get_number(const addrxlat_cb_t *callbacks, const char *name,
                                  addrxlat_addr_t *value)
{
	return get_noted(callbacks, "NUMBER", name, value);
}

static addrxlat_status get_size(const addrxlat_cb_t *callbacks, const char *name,
                                addrxlat_addr_t *value)
{
	return get_noted(callbacks, "SIZE", name, value);
}

static addrxlat_status get_offset(const addrxlat_cb_t *callbacks, const char *tag,
                                  const char *member, addrxlat_addr_t *value)
{
	char name[96];

	snprintf(name, sizeof(name), "%s.%s", tag, member);
	return get_noted(callbacks, "OFFSET", name, value);
}

static bool read_virtual(struct memory *memory, uint64_t address, void *buffer, size_t size,
                         struct ftd_error *error)
{
	struct translator *translator = (struct translator *)memory;
	bool found = true;

	address = memory_untag(memory, address);
	pthread_mutex_lock(&translator->lock);
	for (size_t done = 0, part; found && done < size; done += part) {
		addrxlat_fulladdr_t place = { address + done, ADDRXLAT_KVADDR };
		addrxlat_status status = translator->call.addrxlat_fulladdr_conv(
			&place, ADDRXLAT_MACHPHYSADDR, translator->context, translator->system);

		part = block_part(address + done, size - done);
		found = status == ADDRXLAT_OK && block_part(place.addr, part) == part &&
		        physical_read(&translator->physical, place.addr,
		                      buffer ? (char *)buffer + done : NULL, part);
	}
	found &= error_check(&translator->physical.io.error, error);
	pthread_mutex_unlock(&translator->lock);
	return found;
}

static const struct machine_kind *find_machine(const struct physical *physical)
{
	const struct machine_kind *named = NULL;

	FOR_EACH_ROW(kind, machine_kinds) {
		if (kind->own_key && strstr(physical->vmcoreinfo, kind->own_key))
			return kind;
		if (kind->elf_machine == physical->elf_machine ||
		    starts_with(physical->uts_machine, kind->uname))
			named = kind;
	}
	return named;
}

/*
 * A kernel that was built for 52 bits may run with fewer, which T1SZ gives. With pages of 64 KiB
 * its root table keeps the form for 52 (offset_ttbr1 in the kernel). 0 if no arm64 is like that.
 */
static uint64_t arm64_address_bits(const struct memory *memory)
{
	uint64_t bits = 0, t1sz;

	vmcoreinfo_get(memory->vmcoreinfo, "NUMBER", "VA_BITS", &bits);
	if (memory->page_size != 64 << 10 &&
	    vmcoreinfo_get(memory->vmcoreinfo, "NUMBER", "TCR_EL1_T1SZ", &t1sz))
		bits = 64 - t1sz;
	return bits >= 36 && bits <= 52 && memory->page_size <= 64 << 10 ? bits : 0;
}

static bool start_translating(struct translator *translator, const struct machine_kind *kind)
{
	const struct addrxlat_functions *call = &translator->call;
	struct physical *physical = &translator->physical;
	const struct memory *memory = &physical->memory;
	uint64_t image_offset = 0;
	addrxlat_opt_t options[4] = { 0 };
	addrxlat_cb_t *callbacks = NULL;

	addrxlat_opt_arch(&options[0], kind->library_name);
	addrxlat_opt_os_type(&options[1], "linux");
	addrxlat_opt_page_shift(&options[2], (unsigned)__builtin_ctz(memory->page_size));
	vmcoreinfo_get(memory->vmcoreinfo, "NUMBER", "kimage_voffset", &image_offset);
	if (kind->elf_machine == EM_X86_64) {
		vmcoreinfo_get(memory->vmcoreinfo, "NUMBER", "phys_base", &physical->phys_base);
		addrxlat_opt_phys_base(&options[3], physical->phys_base);
		image_offset = X86_64_IMAGE_MAP - physical->phys_base;
	} else if (kind->elf_machine == EM_AARCH64) {
		addrxlat_opt_virt_bits(&options[3], (unsigned long)arm64_address_bits(memory));
		if (!options[3].val.num)
			return physical_fail(physical,
			                     "its VMCOREINFO is corrupt: VA_BITS is wrong");
	}
	if (physical->lacks_address && !vmcoreinfo_place_memory(physical, image_offset))
		return false;
	if (!dynamic_load(&addrxlat_library, &translator->call, &physical->io.error))
		return false;
	translator->context = call->addrxlat_ctx_new();
	translator->system = call->addrxlat_sys_new();
	if (translator->context && translator->system)
		callbacks = call->addrxlat_ctx_add_cb(translator->context);
	if (!callbacks)
		return error_no_memory(&physical->io.error);
	/* For one left out, version 0.5.1 would take our `priv` for its own and write to it. */
	*callbacks = (addrxlat_cb_t){
		.next = callbacks->next,
		.priv = physical,
		.get_page = get_page,
		.read_caps = physical_only,
		.reg_value = get_number, /* which knows no register */
		.sym_value = get_symbol,
		.sym_sizeof = get_size,
		.sym_offsetof = get_offset,
		.num_value = get_number,
	};
	errno = 0;
	addrxlat_status status = call->addrxlat_sys_os_init(translator->system, translator->context,
	                                                    ARRAY_SIZE(options), options);

	/* The library hides some failed allocations. */
	if (errno == ENOMEM)
		return error_no_memory(&physical->io.error);
	if (status == ADDRXLAT_OK || !physical_ok(physical))
		return physical_ok(physical);
	return error_set(&physical->io.error, FTD_ERR_INPUT, "%s: %s: %s", physical->contents->path,
	                 memory->is_cut ? "the dump is cut short, before the kernel's page tables"
	                                : "libaddrxlat cannot read the kernel's page tables",
	                 call->addrxlat_ctx_get_err(translator->context));
}

static bool open_translator(struct translator *translator, struct contents *contents,
                            const struct raw_file *file)
{
	struct physical *physical = &translator->physical;
	struct memory *memory = &physical->memory;

	if (!physical_open(physical, contents, file) || !vmcoreinfo_find(physical))
		return false;
	memory->vmcoreinfo = view_of(physical->vmcoreinfo);
	const struct machine_kind *kind = find_machine(physical);
	uint64_t page_size = number_after(memory->vmcoreinfo, "PAGESIZE=");

	if (!kind)
		return physical_fail(physical, "it is of a kind of machine that is not known here");
	if (page_size < MIN_PAGE_SIZE || page_size > MAX_PAGE_SIZE || !powerof2(page_size))
		return physical_fail(physical, "its VMCOREINFO is corrupt: PAGESIZE is wrong");
	memory->read = read_virtual;
	memory->architecture = kind->uname;
	memory->long_size = kind->long_size;
	memory->page_size = (uint32_t)page_size;
	memory->tag_mask = kind->elf_machine == EM_AARCH64 ? ARM64_TAG : 0;
	return start_translating(translator, kind);
}

bool dump_read(struct contents *contents, const struct raw_file *file, struct ftd_error *error)
{
	struct translator *translator =
		contents_new(contents, sizeof(*translator), translator_free, error);

	if (!translator)
		return false;
	translator->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	if (!open_translator(translator, contents, file))
		return error_copy(error, &translator->physical.io.error);
	return dump_read_memory(contents, &translator->physical.memory, error);
}
