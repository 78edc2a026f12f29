#include "input/dump/library.h"

#define FUNCTION(name) DYNAMIC_SYMBOL(struct kdump_functions, name)

static const struct dynamic_symbol kdump_symbols[] = {
	FUNCTION(kdump_new),           FUNCTION(kdump_free),
	FUNCTION(kdump_get_err),       FUNCTION(kdump_open_fdset),
	FUNCTION(kdump_set_attr),      FUNCTION(kdump_get_attr),
	FUNCTION(kdump_read),          FUNCTION(kdump_blob_new_dup),
	FUNCTION(kdump_blob_pin),      FUNCTION(kdump_blob_unpin),
	FUNCTION(kdump_blob_size),     FUNCTION(kdump_get_addrxlat),
	FUNCTION(addrxlat_ctx_add_cb), FUNCTION(addrxlat_ctx_decref),
	FUNCTION(addrxlat_sys_decref), FUNCTION(addrxlat_fulladdr_conv),
};

/* The name changed with version 0.5.5; the functions that we call did not. */
#if KDUMPFILE_VERSION >= KDUMPFILE_MKVER(0, 5, 5)
#define KDUMP_ABI "12"
#else
#define KDUMP_ABI "10"
#endif

static const struct dynamic_library kdump_library = {
	.soname = "libkdumpfile.so." KDUMP_ABI,
	.package = "libkdumpfile" KDUMP_ABI,
	.purpose = "reading crash dumps",
	.symbols = kdump_symbols,
	.count = ARRAY_SIZE(kdump_symbols),
};

bool library_load(struct kdump_functions *call, struct ftd_error *error)
{
	return dynamic_load(&kdump_library, call, error);
}

/* So that the library asks for no virtual address, whose page we could not foresee. */
static unsigned long physical_only(const addrxlat_cb_t *callbacks)
{
	return callbacks->next->read_caps(callbacks->next) & ~ADDRXLAT_CAPS(ADDRXLAT_KVADDR);
}

/* Version 0.5.1 would call these with our layer of callbacks in place of its own. */
#define PASS_ON(function)                                                                          \
	static addrxlat_status function(const addrxlat_cb_t *callbacks, const char *name,          \
	                                addrxlat_addr_t *value)                                    \
	{                                                                                          \
		return callbacks->next->function(callbacks->next, name, value);                    \
	}

PASS_ON(reg_value)
PASS_ON(sym_value)
PASS_ON(sym_sizeof)
PASS_ON(num_value)

static addrxlat_status sym_offsetof(const addrxlat_cb_t *callbacks, const char *tag,
                                    const char *member, addrxlat_addr_t *value)
{
	return callbacks->next->sym_offsetof(callbacks->next, tag, member, value);
}

bool library_watch_pages(const struct kdump_functions *call, addrxlat_ctx_t *translator,
                         addrxlat_get_page_fn *get_page, void *context)
{
	addrxlat_cb_t *callbacks = call->addrxlat_ctx_add_cb(translator);

	if (!callbacks)
		return false;
	*callbacks = (addrxlat_cb_t){
		.next = callbacks->next,
		.priv = context,
		.get_page = get_page,
		.read_caps = physical_only,
		.reg_value = reg_value,
		.sym_value = sym_value,
		.sym_sizeof = sym_sizeof,
		.sym_offsetof = sym_offsetof,
		.num_value = num_value,
	};
	return true;
}
