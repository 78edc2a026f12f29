/* A new capture folder that holds the selection, and only the formats and facts that it uses. */
#include <errno.h>
#include <ftw.h>
#include <stdarg.h>

#include "base/bounds.h"
#include "base/file.h"
#include "output/export/export.h"

struct folder {
	struct exporter export;
	const struct ftd_capture *capture;
	struct usage usage;
	const char *root;
	FILE *file; /* the one being written */
};

static bool cannot_write(struct folder *folder)
{
	struct write_job *job = folder->export.job;

	return error_errno(&job->error, FTD_ERR_OUTPUT, "cannot write %s", job->options.path);
}

static bool close_file(struct folder *folder)
{
	FILE *file = folder->file;

	folder->file = NULL;
	if (!file)
		return true;
	bool ok = (fflush(file) == 0 && !ferror(file)) || cannot_write(folder);

	folder->export.job->summary.bytes += (uint64_t)ftello(file);
	return (fclose(file) == 0 || cannot_write(folder)) && ok;
}

/* Closes the file before, and makes the folders on the way to this one. */
PRINTF_LIKE(2) static bool start_file(struct folder *folder, const char *format, ...)
{
	char path[PATH_MAX + 512];
	size_t size = (size_t)snprintf(path, sizeof(path), "%.*s/", PATH_MAX, folder->root);
	va_list args;

	va_start(args, format);
	vsnprintf(path + size, sizeof(path) - size, format, args);
	va_end(args);
	if (!close_file(folder))
		return false;
	for (char *slash = path + size; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		if (mkdir(path, 0777) != 0 && errno != EEXIST)
			return cannot_write(folder);
	}
	folder->file = fopen(path, "we");
	return folder->file || cannot_write(folder);
}

static bool put_page(void *context, const uint8_t *page, size_t size)
{
	struct folder *folder = context;

	return fwrite(page, 1, size, folder->file) == size || cannot_write(folder);
}

static bool write_cpus(struct folder *folder)
{
	for (size_t i = 0; i < cpu_count(folder->capture); i++) {
		const struct contents_cpu *cpu = cpu_at(folder->capture, i);

		if (!start_file(folder, "per_cpu/cpu%u/trace_pipe_raw", cpu->about.number) ||
		    !export_cpu(&folder->export, i, true, put_page, folder))
			return false;
		if (cpu->stats.size &&
		    !start_file(folder, "per_cpu/cpu%u/stats", cpu->about.number))
			return false;
		put_span(folder->file, cpu->stats);
	}
	return true;
}

static void keep_event(struct folder *folder, const char *system, const char *name)
{
	const struct ftd_event *event = catalog_find(folder->capture->catalog, system, name);

	if (event)
		folder->export.events[event->index] = true;
}

/* Some formats decide how other events print. */
static void keep_telling_formats(struct folder *folder)
{
	const struct catalog *catalog = folder->capture->catalog;
	bool any = false;

	for (size_t i = 0; i < catalog->count; i++) {
		const struct ftd_event *event = &catalog->events[i];

		if (!folder->export.events[i])
			continue;
		any = true;
		if (event->class == EVENT_SYSCALL_ENTER)
			keep_event(folder, "syscalls", "sys_enter_write");
		if (event->class == EVENT_SYNTHETIC && event_mentions(event, "gfp_t"))
			keep_event(folder, "kmem", "kmalloc");
	}
	folder->export.events[0] |= !any;
	if (folder->capture->facts->machine.version)
		return;
	keep_event(folder, "ftrace", "context_switch");
	keep_event(folder, "ftrace", "raw_data");
	keep_event(folder, "ftrace", "osnoise");
}

static bool write_formats(struct folder *folder)
{
	const struct catalog *catalog = folder->capture->catalog;

	for (size_t i = 0; i < catalog->count; i++) {
		const struct style *style =
			folder->export.events[i] ? event_style(&catalog->events[i]) : NULL;

		for (size_t j = 0; style && j < style->type_count; j++)
			usage_add_type(&folder->usage, style->types[j]);
	}
	keep_telling_formats(folder);
	for (size_t i = 0; i < catalog->count; i++) {
		const struct ftd_event *event = &catalog->events[i];

		if (!folder->export.events[i])
			continue;
		if (!start_file(folder, "events/%s/%s/format", event->system, event->name))
			return false;
		put_span(folder->file, event->format->text);
	}
	if (!start_file(folder, "events/%s", side_names[SIDE_HEADER_PAGE]))
		return false;
	export_header_page(&folder->export, folder->file);
	return true;
}

/* A symbol that was used is kept with the one after it, which gives its size. */
static void put_symbols(struct folder *folder, const struct symbol_table *table)
{
	bool after_used = false;

	for (size_t i = 0; i < table->sorted.count; i++) {
		bool used = map_find(&folder->usage.symbols, i, sizeof(uint64_t));
		bool moved_on =
			i && table->sorted.items[i].address != table->sorted.items[i - 1].address;

		if (used || symbol_bears_on_others(table, i) || (after_used && moved_on)) {
			put_span(folder->file, symbol_line(table, i));
			fputc('\n', folder->file);
		}
		after_used = used || (after_used && !moved_on);
	}
}

static void put_strings(struct folder *folder)
{
	const uint64_t *addresses = folder->usage.strings.items;

	for (size_t i = 0; i < folder->usage.strings.count; i++) {
		put_span(folder->file, facts_string(folder->capture->facts, addresses[i])->line);
		fputc('\n', folder->file);
	}
}

static void put_side(struct folder *folder, enum side side)
{
	struct facts *facts = folder->capture->facts;
	FILE *out = folder->file;

	switch (side) {
	case SIDE_CMDLINES:
		export_cmdlines(&folder->export, true, out);
		break;
	case SIDE_TGIDS:
		export_tgids(&folder->export, out);
		break;
	case SIDE_PRINTK_FORMATS:
		put_strings(folder);
		break;
	case SIDE_KALLSYMS:
		put_symbols(folder, symbols_table(&facts->symbols));
		break;
	case SIDE_CLOCK:
		fprintf(out, "[%s]\n", export_clock(&folder->export));
		break;
	case SIDE_TRACER:
		fprintf(out, "%s\n", facts->tracer);
		break;
	case SIDE_VERSION:
		fputs("Linux version ", out);
		export_release(&folder->export, out);
		fputc('\n', out);
		break;
	case SIDE_CONFIG:
		fprintf(out, "CONFIG_HZ=%u\n", facts->machine.hz);
		break;
	case SIDE_WALL_CLOCK:
		for (size_t i = 0; i < facts->ties.count; i++)
			fprintf(out, "%ju %ju\n", (uintmax_t)facts->ties.items[i].trace_time,
			        (uintmax_t)facts->ties.items[i].real_time);
		break;
	default:
		put_span(out, folder->capture->contents.sides[side]);
	}
}

static bool write_sides(struct folder *folder)
{
	struct facts *facts = folder->capture->facts;
	const struct span *sides = folder->capture->contents.sides;
	const bool wanted[SIDE_COUNT] = {
		[SIDE_HEADER_EVENT] = sides[SIDE_HEADER_EVENT].size,
		[SIDE_CMDLINES] = true,
		[SIDE_TGIDS] = sides[SIDE_TGIDS].size,
		[SIDE_PRINTK_FORMATS] = sides[SIDE_PRINTK_FORMATS].data,
		[SIDE_KALLSYMS] = symbols_table(&facts->symbols),
		[SIDE_MODULES] = sides[SIDE_MODULES].size && folder->usage.symbols.count,
		[SIDE_CLOCK] = true,
		[SIDE_TRACER] = true,
		[SIDE_VERSION] = facts->machine.version,
		[SIDE_CONFIG] = facts->machine.hz,
		[SIDE_DYNAMIC_EVENTS] = sides[SIDE_DYNAMIC_EVENTS].size,
		[SIDE_WALL_CLOCK] = facts->ties.count,
	};

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		if (!wanted[side])
			continue;
		if (!start_file(folder, "%s%s", side == SIDE_HEADER_EVENT ? "events/" : "",
		                side_names[side]))
			return false;
		put_side(folder, side);
	}
	if (folder->usage.types.count && !start_file(folder, "btf/vmlinux"))
		return false;
	if (folder->usage.out_of_memory ||
	    (folder->usage.types.count &&
	     !export_btf(&folder->usage, facts->machine.big_endian, folder->file)))
		return error_no_memory(&folder->export.job->error);
	return close_file(folder);
}

static bool fill(struct folder *folder, struct write_job *job, const struct columns *columns)
{
	if (!export_init(&folder->export, job, 1))
		return false;
	folder->export.renderer = renderer_new(columns);
	if (!folder->export.renderer || !text_init(&folder->export.line, MAX_LINE_SIZE))
		return error_no_memory(&job->error);
	folder->export.renderer->evaluator.printer.usage = &folder->usage;
	return write_cpus(folder) && write_formats(folder) && write_sides(folder) &&
	       job_check_outcome(job) && job_report_progress(job, 1);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

bool write_folder(struct write_job *job)
{
	AUTO_FREE char *path = strdup(job->options.path);
	struct columns columns;

	for (size_t size = path ? strlen(path) : 0; size > 1 && path[size - 1] == '/';)
		path[--size] = '\0';
	AUTO_FREE char *root = path ? temporary_name(path) : NULL;
	struct folder folder = { .capture = job->capture, .root = root, .export.job = job };
	AUTO_CLOSEDIR DIR *existing = root ? opendir(path) : NULL;

	if (!root)
		return error_no_memory(&job->error);
	if (is_file(path) || next_name(existing))
		return error_set(
			&job->error, FTD_ERR_OUTPUT,
			"%s exists already, and a capture is never replaced; name a new folder",
			path);
	if (!columns_init(&columns, job->capture, 0, &job->error))
		return false;
	/* Private, since it holds kernel addresses. */
	if (mkdir(root, 0700) != 0)
		return cannot_write(&folder);
	bool ok =
		fill(&folder, job, &columns) && (rename(root, path) == 0 || cannot_write(&folder));

	if (folder.file)
		fclose(folder.file);
	if (!ok)
		nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	export_free(&folder.export);
	usage_free(&folder.usage);
	return ok;
}
