/*
 * The functions of libkdumpfile, and of the libaddrxlat that it brings. They are loaded when a dump
 * is first opened, and stay until the process ends.
 */
#pragma once

#include <libkdumpfile/kdumpfile.h>

#include "base/dynamic.h"

struct kdump_functions {
	DYNAMIC_POINTER(kdump_new);
	DYNAMIC_POINTER(kdump_free);
	DYNAMIC_POINTER(kdump_get_err);
	DYNAMIC_POINTER(kdump_open_fdset);
	DYNAMIC_POINTER(kdump_set_attr);
	DYNAMIC_POINTER(kdump_get_attr);
	DYNAMIC_POINTER(kdump_read);
	DYNAMIC_POINTER(kdump_blob_new_dup);
	DYNAMIC_POINTER(kdump_blob_pin);
	DYNAMIC_POINTER(kdump_blob_unpin);
	DYNAMIC_POINTER(kdump_blob_size);
	DYNAMIC_POINTER(kdump_get_addrxlat);
	DYNAMIC_POINTER(addrxlat_ctx_add_cb);
	DYNAMIC_POINTER(addrxlat_ctx_decref);
	DYNAMIC_POINTER(addrxlat_sys_decref);
	DYNAMIC_POINTER(addrxlat_fulladdr_conv);
};

bool library_load(struct kdump_functions *call, struct ftd_error *error);
/* Has each page table that the translator reads pass through `get_page`. False if memory runs out.
 */
bool library_watch_pages(const struct kdump_functions *call, addrxlat_ctx_t *translator,
                         addrxlat_get_page_fn *get_page, void *context);
