#include "output/export/draft.h"

static ssize_t append(void *cookie, const char *bytes, size_t size)
{
	struct draft *draft = cookie;

	if (!draft->out_of_memory && size > draft->capacity - draft->size) {
		size_t capacity = 2 * (draft->size + size);
		char *larger = realloc(draft->bytes, capacity);

		draft->out_of_memory = !larger;
		if (larger) {
			draft->bytes = larger;
			draft->capacity = capacity;
		}
	}
	if (!draft->out_of_memory && size) {
		memcpy(draft->bytes + draft->size, bytes, size);
		draft->size += size;
	}
	return (ssize_t)size;
}

bool draft_open(struct draft *draft)
{
	*draft = (struct draft){ 0 };
	draft->out = fopencookie(draft, "w", (cookie_io_functions_t){ .write = append });
	return draft->out;
}

void draft_close(struct draft *draft)
{
	if (draft->out)
		fclose(draft->out);
	free(draft->bytes);
	*draft = (struct draft){ 0 };
}

size_t draft_size(struct draft *draft)
{
	draft->out_of_memory |= fflush(draft->out) != 0 || ferror(draft->out);
	return draft->size;
}

void draft_patch(struct draft *draft, size_t offset, uint32_t size, bool big_endian, uint64_t value)
{
	if (draft_size(draft) && !draft->out_of_memory)
		store_uint(draft->bytes + offset, size, big_endian, value);
}
