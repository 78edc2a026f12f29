#include "input/archive/quota.h"

bool unpack_check_total(const struct contents *contents, uint64_t total, struct ftd_error *error)
{
	static const char cure[] = "unpack it yourself, and name what it holds";

	if (total > MAX_UNPACKED_SIZE)
		return error_set(error, FTD_ERR_LIMIT,
		                 "%s holds more than the limit of %llu GiB; %s", contents->path,
		                 MAX_UNPACKED_SIZE >> 30, cure);
	if (total > FREE_UNPACKED_SIZE && total / MAX_UNPACKED_RATIO > contents->packed_bytes)
		return error_set(error, FTD_ERR_LIMIT,
		                 "%s unpacks to more than the limit of %d times its size; %s",
		                 contents->path, MAX_UNPACKED_RATIO, cure);
	return true;
}

bool unpack_claim(struct contents *contents, uint64_t size, struct ftd_error *error)
{
	contents->unpacked_bytes += MIN(size, MAX_UNPACKED_SIZE + 1);
	return unpack_check_total(contents, contents->unpacked_bytes, error);
}
