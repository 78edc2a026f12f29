#include "save/stats.h"

#include <sys/stat.h>

#include "save/io.h"

/* The reader's own page and the writer's part-filled one come on top of any count of bytes. */
#define SPARE_PAGES 2
#define LONGEST_PAGE_HEADER 16

/* Nanosecond clocks show as seconds with six decimals, and other clocks as a plain count. */
static bool parse_time(struct view text, uint64_t *time)
{
	uint64_t microseconds;

	if (!take_number(&text, 10, time))
		return false;
	if (take_prefix(&text, ".") && take_number(&text, 10, &microseconds))
		*time = *time * 1000000000 + microseconds * 1000;
	return true;
}

bool live_read_stats(int instance, uint32_t cpu, struct live_stats *stats)
{
	struct view text = save_read_short(instance, live_cpu_path(cpu, "stats").text, stats->text,
	                                   sizeof(stats->text));

	stats->entries = number_after(text, "entries:");
	stats->bytes = number_after(text, "bytes:");
	stats->lost = number_after(text, "overrun:") + number_after(text, "commit overrun:") +
	              number_after(text, "dropped events:");
	struct view now = value_after(text, "now ts:");

	stats->has_now = parse_time(now, &stats->now);
	stats->now_is_ns = stats->has_now && memchr(now.data, '.', now.size);
	return text.data;
}

static uint64_t as_whole_pages(const struct live *live, uint64_t data_bytes)
{
	return (data_bytes / (live->page_size - LONGEST_PAGE_HEADER) + 1 + SPARE_PAGES) *
	       live->page_size;
}

uint64_t live_capacity(const struct live *live, uint32_t cpu)
{
	char line[64];
	struct view kilobytes = save_read_short(
		live->instance, live_cpu_path(cpu, "buffer_size_kb").text, line, sizeof(line));

	return live->mounted && kilobytes.data
	               ? as_whole_pages(live, number_after(kilobytes, "") * 1024)
	               : UINT64_MAX;
}

uint64_t live_bytes_waiting(const struct live *live, uint32_t cpu, bool snapshot)
{
	struct live_stats stats;
	struct stat file;
	uint64_t bytes = live_capacity(live, cpu);

	if (!snapshot && live_read_stats(live->instance, cpu, &stats)) {
		uint64_t data = stats.entries ? stats.bytes : 0;

		/* Older kernels let the count of bytes run below zero. */
		if (data <= INT64_MAX)
			bytes = MIN(bytes, data ? as_whole_pages(live, data) : 0);
	}
	if (bytes == UINT64_MAX)
		bytes = 0;
	if (!live->mounted &&
	    fstatat(live->instance, live_cpu_path(cpu, live->pages_name).text, &file, 0) == 0)
		bytes = MAX(bytes, (uint64_t)file.st_size);
	return bytes;
}
