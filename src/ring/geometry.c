/*
 * Finds the traced machine's byte order, word size and page size by trying each on the first
 * pages. header_page may be missing or wrong, so it only settles what the pages leave open.
 * Also knows the ways in which a copy spoils raw pages.
 */
#include "base/file.h"
#include "ring/scanner.h"

#define SAMPLED_CPUS 4
#define MANY_NEWLINES 4
#define SMALL_SAMPLE (64U << 10)
#define LARGE_SAMPLE (2 * MAX_PAGE_SIZE + MIN_PAGE_SIZE)

/* What the samples look like if the machine is of one kind. */
struct trial {
	struct machine machine;
	uint64_t whole_bytes;  /* in pages whose entries end just where their header says */
	uint64_t placed_bytes; /* of those, in the first page, or aligned ones of known IDs */
	bool is_as_stated;     /* the headers give this word size, and it finds records */
	uint64_t known;        /* records whose IDs have a format */
	uint32_t largest_end;  /* of a page's data */
	uint32_t spacing;      /* the least power of two seen between two pages; 0 if none */
};

struct geometry_survey {
	const char *instance; /* whose CPUs are looked at, and may be empty; NULL for all */
	const struct id_set *ids;
	uint32_t stated_long_size; /* 0 if no header gives one */
	struct trial trials[4];
	size_t trial_count;
	uint8_t *sample;
	struct entry *entries;
	uint64_t least_file_size;
	bool has_data;
	struct raw_io io;
};

static bool is_page_size(uint64_t size)
{
	return size >= MIN_PAGE_SIZE && size <= MAX_PAGE_SIZE && powerof2(size);
}

static void try_sample(struct geometry_survey *survey, struct trial *trial, size_t size,
                       size_t stride)
{
	size_t previous = SIZE_MAX, walked = 0;
	struct page page;

	for (size_t at = 0; at < size && walked < SEARCH_EFFORT * size; at += stride) {
		const uint8_t *bytes = survey->sample + at;

		if (!page_read_header(&trial->machine, bytes, size - at, &page) ||
		    page_is_empty(&trial->machine, &page))
			continue;
		/* Four bytes on, a big-endian 64-bit page reads as 32-bit, with this time. */
		if (trial->machine.big_endian &&
		    trial->machine.long_size < survey->trials[0].machine.long_size &&
		    !(uint32_t)page.time)
			continue;
		page_walk(&trial->machine, bytes, size - at, &page, survey->entries);
		uint32_t known = page_count_known(&trial->machine, bytes, &page, survey->entries,
		                                  survey->ids);
		bool whole = page.count && page.stop == page.end;

		walked += page.count + page.others;
		if (stride == 1 ? whole && known == page.count : whole || !at) {
			trial->known += known;
			trial->whole_bytes += whole ? page.end : 0;
			trial->is_as_stated |=
				page.count && trial->machine.long_size == survey->stated_long_size;
		}
		if (whole && (!at || (known == page.count && at % MIN_PAGE_SIZE == 0)))
			trial->placed_bytes += page.end;
		if (!whole || (stride == 1 && known != page.count))
			continue;
		if (previous != SIZE_MAX && is_page_size(at - previous) &&
		    (!trial->spacing || at - previous < trial->spacing))
			trial->spacing = (uint32_t)(at - previous);
		/* A header that is really a record's fields claims little, or fails the walk. */
		trial->largest_end = MAX(trial->largest_end, page.end);
		previous = at;
		at += (size_t)align_up(page.end, stride) - stride;
	}
}

static bool check_not_spoiled(const struct raw_file *file, struct view sample,
                              struct ftd_error *error)
{
	size_t newlines = 0, returns = 0;

	if (!memchr(sample.data, 0, sample.size) &&
	    memchr(sample.data, '\n', MIN(sample.size, 256)) &&
	    (sample.data[0] == '#' || memmem(sample.data, MIN(sample.size, 256), "  ", 2)))
		return error_set(
			error, FTD_ERR_INPUT,
			"%s is the kernel's text, not raw pages; read it as it is, or save per_cpu/cpuN/trace_pipe_raw",
			file->path);
	if (file->size % MIN_PAGE_SIZE == 0)
		return true;
	if (sample.size > 2 && memcmp(sample.data, UTF16_MARK, 2) == 0 && file->size % 2 == 0)
		return error_set(
			error, FTD_ERR_INPUT,
			"%s has become UTF-16 text, as PowerShell's '>' does; copy it again with 'adb pull' or scp",
			file->path);
	for (size_t i = 1; i < sample.size; i++) {
		newlines += sample.data[i] == '\n';
		returns += sample.data[i] == '\n' && sample.data[i - 1] == '\r';
	}
	/* In a torn file, the few LF bytes may follow a CR by chance. */
	if (returns < newlines ||
	    (newlines < MANY_NEWLINES && (file->size - newlines) % MIN_PAGE_SIZE != 0))
		return true;
	return error_set(
		error, FTD_ERR_INPUT,
		"%s: every LF byte has become CRLF, as 'adb shell cat' does; copy it again with 'adb exec-out cat' or 'adb pull'",
		file->path);
}

/* Each look costs more than the one before, and most captures need only the first. */
static const struct look {
	size_t size, stride;
	bool middle; /* of each file, and not its start */
} looks[] = {
	{ SMALL_SAMPLE, MIN_PAGE_SIZE, false },
	{ LARGE_SAMPLE, MIN_PAGE_SIZE, false },
	{ LARGE_SAMPLE, 1, false },
	{ LARGE_SAMPLE, 1, true },
};

/* Samples the first few files. A failure is in the survey's `io`. */
static void run_trials(struct geometry_survey *survey, const struct contents *contents,
                       const struct look *look)
{
	unsigned sampled = 0;

	for (size_t i = 0; i < contents->cpus.count && sampled < SAMPLED_CPUS; i++) {
		const struct contents_cpu *cpu = &contents->cpus.items[i];
		const struct raw_file *file = &cpu->pages;
		uint64_t start = look->middle ? file->size / 2 / MIN_PAGE_SIZE * MIN_PAGE_SIZE : 0;
		size_t size = (size_t)MIN(look->size, file->size - start);

		if (!size || (survey->instance && !equal(cpu->about.instance, survey->instance)))
			continue;
		if (!raw_read(&survey->io, file, start, survey->sample, size, size))
			return;
		if (all_zero(survey->sample, size)) {
			survey->has_data |= file->size > LARGE_SAMPLE;
			continue;
		}
		if (!look->middle &&
		    !check_not_spoiled(file, (struct view){ (char *)survey->sample, size },
		                       &survey->io.error))
			return;
		sampled++;
		survey->has_data = true;
		if (is_page_size(file->size))
			survey->least_file_size = MIN(survey->least_file_size, file->size);
		for (size_t t = 0; t < survey->trial_count; t++)
			try_sample(survey, &survey->trials[t], size, look->stride);
	}
}

/*
 * The shape of the pages counts first, and IDs last: real records may have no format, and bytes
 * that are misread often pass for a known ID. A page out of its place may be stale bytes after
 * another, or a chance pattern inside one.
 */
static bool is_better(const struct trial *a, const struct trial *b)
{
	if (a->placed_bytes != b->placed_bytes)
		return a->placed_bytes > b->placed_bytes;
	if (a->whole_bytes != b->whole_bytes)
		return a->whole_bytes > b->whole_bytes;
	if (a->is_as_stated != b->is_as_stated)
		return a->is_as_stated;
	return a->known > b->known;
}

static const struct trial *best_trial(const struct geometry_survey *survey)
{
	const struct trial *best = &survey->trials[0];

	for (size_t i = 1; i < survey->trial_count; i++) {
		if (is_better(&survey->trials[i], best))
			best = &survey->trials[i];
	}
	return best;
}

static uint32_t choose_page_size(const struct geometry_survey *survey, const struct trial *trial,
                                 uint32_t hint)
{
	uint32_t least = MIN_PAGE_SIZE;

	while (least < trial->largest_end)
		least *= 2;
	if (is_page_size(hint) && hint >= least && (!trial->spacing || hint <= trial->spacing))
		return hint;
	if (trial->spacing >= least)
		return trial->spacing;
	if (is_page_size(survey->least_file_size))
		return MAX(least, (uint32_t)survey->least_file_size);
	return least;
}

/* What the headers suggest comes first, and so wins a tie. */
static void list_trials(struct geometry_survey *survey, const struct machine *hint,
                        enum ftd_endian forced)
{
	for (unsigned i = 0; i < 4; i++) {
		struct machine machine = *hint;

		machine.big_endian ^= i >> 1;
		machine.long_size = (hint->long_size == 4) ^ (i & 1) ? 4 : 8;
		machine.page_size = MAX_PAGE_SIZE;
		if (!forced || machine.big_endian == (forced == FTD_ENDIAN_BIG))
			survey->trials[survey->trial_count++].machine = machine;
	}
}

static bool refuse_empty(const struct contents *contents, struct ftd_error *error)
{
	bool was_empty = contents->cpus.count;

	if (is_file(contents->path))
		return error_set(
			error, FTD_ERR_INPUT,
			"%s holds no pages: nothing was recorded; check that events were enabled, and that tracing was on",
			contents->path);
	for (size_t i = 0; i < contents->cpus.count; i++)
		was_empty &= contents->cpus.items[i].about.has_stats &&
		             !contents->cpus.items[i].about.entries;
	return error_set(
		error, FTD_ERR_INPUT, "%s holds no pages: %s", contents->path,
		was_empty
			? "its stats say that the kernel's buffers were empty; check that events and tracing_on were set, and that nothing else read trace_pipe"
			: "the per-CPU files are empty; tar and cp store them so from tracefs, so use 'ftdecode save'");
}

static bool find_geometry(const struct contents *contents, const char *instance,
                          const struct id_set *ids, const struct ftd_open_options *options,
                          struct machine *machine, struct ftd_error *error)
{
	AUTO_FREE uint8_t *sample = malloc(LARGE_SAMPLE);
	AUTO_FREE struct entry *entries = malloc(MAX_PAGE_SIZE / MIN_ENTRY_SIZE * sizeof(*entries));
	struct geometry_survey survey = { instance,           ids,
		                          machine->long_size, .sample = sample,
		                          .entries = entries, .least_file_size = UINT64_MAX };

	if (options->page_size && !is_page_size(options->page_size))
		return error_set(
			error, FTD_ERR_USAGE,
			"the page size must be a power of two from 4096 to the limit of %u bytes",
			MAX_PAGE_SIZE);
	if (!options->page_size && machine->page_size > MAX_PAGE_SIZE)
		return error_set(
			error, FTD_ERR_LIMIT,
			"%s: its page size is past the limit of %u bytes; if that is wrong, give `.page_size`",
			contents->path, MAX_PAGE_SIZE);
	if (!sample || !entries)
		return error_no_memory(error);
	list_trials(&survey, machine, options->endian);
	for (size_t i = 0; i < ARRAY_SIZE(looks) && !best_trial(&survey)->spacing; i++)
		run_trials(&survey, contents, &looks[i]);
	raw_io_free(&survey.io);
	if (!error_check(&survey.io.error, error))
		return false;
	if (!survey.has_data && !instance)
		return refuse_empty(contents, error);
	const struct trial *best = best_trial(&survey);

	machine->big_endian = best->machine.big_endian;
	machine->long_size = best->machine.long_size;
	machine->page_size = options->page_size
	                             ? options->page_size
	                             : choose_page_size(&survey, best, machine->page_size);
	return true;
}

/* Merged instances each have a sub-buffer size of their own. The machine's is the largest. */
bool ring_attach_cpus(struct contents *contents, struct ring *ring,
                      const struct ftd_open_options *options, struct ftd_error *error)
{
	struct contents_cpu *cpus = contents->cpus.items;
	uint32_t hint = ring->machine->page_size, largest = MIN_PAGE_SIZE;

	if (!find_geometry(contents, NULL, &ring->ids, options, ring->machine, error))
		return false;
	for (size_t i = 0; i < contents->cpus.count; i++) {
		const char *instance = cpus[i].about.instance;
		struct machine own = *ring->machine;

		if (cpus[i].kind)
			continue;
		if (instance)
			own.page_size = cpus[i].page_size ? cpus[i].page_size : hint;
		if (instance &&
		    !find_geometry(contents, instance, &ring->ids, options, &own, error))
			return false;
		largest = MAX(largest, own.page_size);
		for (size_t j = i; j < contents->cpus.count; j++) {
			if (cpus[j].about.instance == instance &&
			    !scanner_attach(contents, &cpus[j], ring, own.page_size, error))
				return false;
		}
	}
	ring->machine->page_size = largest;
	return true;
}
