#include "save/stats.h"

#include <sys/stat.h>

#include "save/io.h"

/* The reader's own page and the writer's part-filled one come on top of any count of bytes. */
#define SPARE_PAGES 2
#define LONGEST_PAGE_HEADER 16

static uint64_t counter(const struct live_stats *stats, const char *label)
{
	const char *value = save_find_line(stats->text, label);

	return value ? strtoull(value, NULL, 10) : 0;
}

/* Nanosecond clocks show as seconds with six decimals, and other clocks as a plain count. */
static uint64_t parse_time(const char *text)
{
	char *end;
	uint64_t whole = strtoull(text, &end, 10);

	return *end == '.' ? whole * 1000000000 + strtoull(end + 1, NULL, 10) * 1000 : whole;
}

bool live_read_stats(const struct live *live, uint32_t cpu, struct live_stats *stats)
{
	if (!save_read_short(live->instance, live_cpu_path(cpu, "stats").text, stats->text,
	                     sizeof(stats->text)))
		return false;

	const char *now = save_find_line(stats->text, "now ts:");

	stats->lost = counter(stats, "overrun:") + counter(stats, "commit overrun:") +
	              counter(stats, "dropped events:");
	stats->has_now = now != NULL;
	stats->now = now ? parse_time(now) : 0;
	return true;
}

static uint64_t as_whole_pages(const struct live *live, uint64_t data_bytes)
{
	return (data_bytes / (live->page_size - LONGEST_PAGE_HEADER) + 1 + SPARE_PAGES) *
	       live->page_size;
}

uint64_t live_capacity(const struct live *live, uint32_t cpu)
{
	char kilobytes[64];

	if (!live->mounted ||
	    !save_read_short(live->instance, live_cpu_path(cpu, "buffer_size_kb").text, kilobytes,
	                     sizeof(kilobytes)))
		return UINT64_MAX;
	return as_whole_pages(live, strtoull(kilobytes, NULL, 10) * 1024);
}

uint64_t live_bytes_waiting(const struct live *live, uint32_t cpu, bool snapshot)
{
	struct live_stats stats;
	struct stat file;
	uint64_t bytes = live_capacity(live, cpu);

	if (!snapshot && live_read_stats(live, cpu, &stats)) {
		uint64_t data = counter(&stats, "entries:") ? counter(&stats, "bytes:") : 0;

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
