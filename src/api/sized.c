#include "api/checks.h"

#include "base/bytes.h"

#define MAX_STRUCT_SIZE 4096

/* A member that is added later must not lie in what an older caller left as padding. */
#define ENDS_WITH(type, member)                                                                    \
	_Static_assert(offsetof(struct type, member) + sizeof(((struct type *)0)->member) ==       \
	                       sizeof(struct type),                                                \
	               #type " ends in padding")

ENDS_WITH(ftd_open_options, plugins);
ENDS_WITH(ftd_selection_options, grep);
ENDS_WITH(ftd_write_options, write);
ENDS_WITH(ftd_info_options, progress);
ENDS_WITH(ftd_span_options, key);
/* NOLINTNEXTLINE(bugprone-sizeof-expression): the size of the pointer is meant */
ENDS_WITH(ftd_question, open);
ENDS_WITH(ftd_save_options, context);

static size_t size_of(const void *sized)
{
	return *(const size_t *)sized;
}

bool check_sized(const void *given, const char *name, struct ftd_error *error)
{
	if (given && (size_of(given) < sizeof(size_t) || size_of(given) > MAX_STRUCT_SIZE))
		return error_set(error, FTD_ERR_USAGE, "%s->size is %zu; set it to sizeof(*%s)",
		                 name, size_of(given), name);
	return true;
}

bool take_sized(void *known, size_t size, const void *given, const char *name,
                struct ftd_error *error)
{
	memset(known, 0, size);
	if (!check_sized(given, name, error))
		return false;
	if (given && size_of(given) > size &&
	    !all_zero((const uint8_t *)given + size, size_of(given) - size))
		return error_set(error, FTD_ERR_USAGE,
		                 "%s sets a member that libftdecode " FTD_VERSION
		                 " does not have; use a newer library",
		                 name);
	if (given)
		memcpy(known, given, MIN(size, size_of(given)));
	*(size_t *)known = size;
	return true;
}

void give_sized(void *given, const void *known, size_t size)
{
	if (!given)
		return;
	memset((size_t *)given + 1, 0, size_of(given) - sizeof(size_t));
	memcpy((size_t *)given + 1, (const size_t *)known + 1,
	       MIN(size, size_of(given)) - sizeof(size_t));
}

bool check_flags(uint64_t flags, uint64_t known, const char *name, struct ftd_error *error)
{
	if (!(flags & ~known))
		return true;
	return error_set(error, FTD_ERR_USAGE,
	                 "%s has flags that libftdecode " FTD_VERSION " does not know: %#jx", name,
	                 (uintmax_t)(flags & ~known));
}
