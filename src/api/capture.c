/* Opening a capture, and what it says of the traced machine. */
#include "api/checks.h"
#include "stream/index.h"

struct ftd_capture *ftd_open(const char *path, const struct ftd_open_options *options,
                             struct ftd_error *error)
{
	struct ftd_open_options known;

	if (!TAKE_SIZED(&known, options, error) ||
	    !check_flags(known.flags,
	                 FTD_OPEN_ALL_INSTANCES | FTD_OPEN_SNAPSHOT | FTD_OPEN_READ_ONCE |
	                         FTD_OPEN_FORMATS_ALONE | FTD_OPEN_FIELDS_ONLY | FTD_OPEN_WITH_LOG |
	                         FTD_OPEN_NO_FIELDS,
	                 "`.flags`", error))
		return NULL;
	if ((unsigned)known.endian > FTD_ENDIAN_BIG) {
		error_set(error, FTD_ERR_USAGE, "`.endian` is no byte order");
		return NULL;
	}
	struct ftd_capture *capture = calloc(1, sizeof(*capture));

	if (!allocated(capture, error))
		return NULL;
	bool ok = capture_open(capture, path, &known, error) && index_attach(capture, error);

	/* Whatever else seems wrong may only follow from a lack of memory. */
	if (contents_check_memory(&capture->contents, error) && ok)
		return capture;
	ftd_close(capture);
	return NULL;
}

void ftd_close(struct ftd_capture *capture)
{
	if (!capture)
		return;
	capture_free(capture);
	free(capture);
}

const char *ftd_version(void)
{
	return FTD_VERSION;
}

const struct ftd_machine *ftd_machine_of(const struct ftd_capture *capture)
{
	return &capture->machine;
}

bool ftd_wall_clock(const struct ftd_capture *capture, uint64_t time, uint64_t *real_time,
                    struct ftd_error *error)
{
	if (!facts_check_real_time(capture->facts, error))
		return false;
	*real_time = facts_real_time(capture->facts, time);
	return true;
}

const char *ftd_warning(const struct ftd_capture *capture, size_t index)
{
	return contents_warning(capture_contents(capture), index);
}

size_t ftd_cpu_count(const struct ftd_capture *capture)
{
	return cpu_count(capture);
}

const struct ftd_cpu *ftd_cpu_at(const struct ftd_capture *capture, size_t index)
{
	return index < cpu_count(capture) ? &cpu_at(capture, index)->about : NULL;
}

const struct ftd_crash *ftd_crash_of(const struct ftd_capture *capture)
{
	return capture->contents.crash;
}

/* `name` is one of several for that address; if it is empty, the one that the kernel prints. */
static bool give_symbol(const struct ftd_capture *capture, uint64_t address, struct view name,
                        struct ftd_symbol *symbol)
{
	struct symbol_match match;

	if (!CHECK_SIZED(symbol, NULL) || !symbols_find(&capture->facts->symbols, address, &match))
		return false;
	struct ftd_symbol known = { .address = address - match.offset,
		                    .length = match.size,
		                    .name = name.size ? name.data : match.name.data,
		                    .module = match.module.data,
		                    .name_length = name.size ? name.size : match.name.size,
		                    .module_length = match.module.size };

	give_sized(symbol, &known, sizeof(known));
	return true;
}

bool ftd_symbol_at(const struct ftd_capture *capture, uint64_t address, struct ftd_symbol *symbol)
{
	return give_symbol(capture, address, view_of(""), symbol);
}

bool ftd_symbol_find(const struct ftd_capture *capture, const char *name, struct ftd_symbol *symbol)
{
	struct symbol_entry entry = symbols_named(&capture->facts->symbols, view_of(name));

	return entry.address && give_symbol(capture, entry.address, entry.name, symbol);
}
