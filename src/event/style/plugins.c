/* libtraceevent keeps globals, so one lock covers all calls to it, from every capture. */
#include <dlfcn.h>
#include <event-parse.h>

#include "base/dynamic.h"
#include "event/style/style.h"

/* clang-format off */
#define FUNCTIONS(each) \
	each(tep_alloc) each(tep_free) each(tep_set_file_bigendian) each(tep_set_local_bigendian) \
	each(tep_set_long_size) each(tep_set_page_size) each(tep_set_cpus) \
	each(tep_set_function_resolver) each(tep_parse_saved_cmdlines) \
	each(tep_parse_printk_formats) each(tep_parse_format) each(tep_print_event) \
	each(trace_seq_init) each(trace_seq_reset) each(trace_seq_destroy)
/* clang-format on */

struct plugins {
	FUNCTIONS(DYNAMIC_POINTER)
	struct tep_handle *tep;
	struct trace_seq line;
	struct facts *facts;
	struct dictionary names; /* of the symbols that were asked for, each with a NUL */
	size_t count;
	void *loaded[]; /* from dlopen() */
};

static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

static char *keep_name(struct plugins *plugins, struct view name)
{
	const struct term *term = dictionary_add(&plugins->names, name, sizeof(*term));

	if (!term)
		contents_out_of_memory(plugins->facts->contents);
	return term ? (char *)term->text.data : NULL;
}

static char *resolve_symbol(void *context, unsigned long long *address, char **module)
{
	struct plugins *plugins = context;
	struct symbol_match match;

	if (!symbols_find(&plugins->facts->symbols, *address, &match))
		return NULL;
	*address -= match.offset;
	*module = match.module.size ? keep_name(plugins, match.module) : NULL;
	return keep_name(plugins, match.name);
}

static bool describe_machine(struct plugins *plugins, struct catalog *catalog,
                             struct ftd_error *error)
{
	const struct machine *machine = &catalog->facts->machine;
	const struct contents *contents = catalog->contents;
	const char *tasks = arena_copy(&catalog->arena, contents->sides[SIDE_CMDLINES]);
	const char *strings = arena_copy(&catalog->arena, contents->sides[SIDE_PRINTK_FORMATS]);

	plugins->trace_seq_init(&plugins->line);
	plugins->tep = plugins->tep_alloc();
	if (!plugins->tep || !tasks || !strings ||
	    plugins->tep_set_function_resolver(plugins->tep, resolve_symbol, plugins) != 0)
		return error_no_memory(error);
	plugins->tep_set_file_bigendian(plugins->tep,
	                                machine->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	plugins->tep_set_local_bigendian(plugins->tep,
	                                 tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	plugins->tep_set_long_size(plugins->tep, (int)machine->long_size);
	plugins->tep_set_page_size(plugins->tep, (int)machine->page_size);
	plugins->tep_set_cpus(plugins->tep, (int)contents->possible_cpus);
	/* A line that they cannot parse only leaves a task or a string without its name. */
	plugins->tep_parse_saved_cmdlines(plugins->tep, tasks);
	plugins->tep_parse_printk_formats(plugins->tep, strings);
	return true;
}

/* Looks where libtraceevent does, the user's folders first. */
static bool find_plugin(const char *name, char path[static PATH_MAX], struct ftd_error *error)
{
	Dl_info library = { .dli_fname = "" };

	if (strchr(name, '/') || ends_with(name, ".so")) {
		snprintf(path, PATH_MAX, "%s%s", strchr(name, '/') ? "" : "./", name);
		return true;
	}
	dladdr(dlsym(RTLD_DEFAULT, "tep_alloc"), &library);
	const char *folders[][2] = { { secure_getenv("TRACEEVENT_PLUGIN_DIR"), "" },
		                     { secure_getenv("HOME"), "/.local/lib/traceevent/plugins" },
		                     { library.dli_fname, "/traceevent/plugins" } };

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		const char *start = folders[i][0];

		if (!start || !*start)
			continue;
		int length =
			(int)(start == library.dli_fname ? basename(start) - 1 - start : PATH_MAX);

		snprintf(path, PATH_MAX, "%.*s%s/plugin_%s.so", length, start, folders[i][1], name);
		if (access(path, F_OK) == 0)
			return true;
	}
	return error_set(
		error, FTD_ERR_USAGE,
		"there is no plugin '%s': it would be %s, or in TRACEEVENT_PLUGIN_DIR; install libtraceevent1-plugin, or give `.plugins` a path",
		name, path);
}

static bool load_plugin(struct plugins *plugins, const char *name, struct ftd_error *error)
{
	char path[PATH_MAX] = "";

	if (!find_plugin(name, path, error))
		return false;
	void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);

	if (!plugin)
		return error_set(error, FTD_ERR_USAGE, "cannot load the plugin: %s", dlerror());
	tep_plugin_load_func load = (tep_plugin_load_func)dlsym(plugin, TEP_PLUGIN_LOADER_NAME);

	for (size_t i = 0; i < plugins->count; i++) {
		if (plugins->loaded[i] == plugin)
			return true;
	}
	if (!load)
		return error_set(
			error, FTD_ERR_USAGE,
			"%s is no plugin of libtraceevent: it has no " TEP_PLUGIN_LOADER_NAME "()",
			path);
	plugins->loaded[plugins->count++] = plugin;
	/* As in libtraceevent, its result means nothing. */
	load(plugins->tep);
	return true;
}

bool plugins_load(struct catalog *catalog, const char *const *names, struct ftd_error *error)
{
	static const struct dynamic_library library = {
		"libtraceevent.so.1", "libtraceevent1", "a plugin", { FUNCTIONS(DYNAMIC_NAME) }
	};
	size_t count = 0;

	while (names && names[count])
		count++;
	if (!count)
		return true;
	struct plugins *plugins =
		arena_alloc(&catalog->arena, sizeof(*plugins) + count * sizeof(void *));

	if (!plugins)
		return error_no_memory(error);
	if (!dynamic_load(&library, plugins, error))
		return false;
	/* Plugins do not link to the library, and expect to find its functions in the program. */
	dlopen(library.soname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
	/* Loading the symbols takes the catalog's lock, which must never be taken after ours. */
	symbols_table(&catalog->facts->symbols);
	plugins->facts = catalog->facts;
	catalog->plugins = plugins;
	pthread_mutex_lock(&library_lock);
	bool ok = describe_machine(plugins, catalog, error);

	for (size_t i = 0; ok && i < count; i++)
		ok = load_plugin(plugins, names[i], error);
	pthread_mutex_unlock(&library_lock);
	return ok;
}

void plugins_free(struct plugins *plugins)
{
	if (!plugins)
		return;
	pthread_mutex_lock(&library_lock);
	for (size_t i = 0; i < plugins->count; i++) {
		tep_plugin_unload_func unload =
			(tep_plugin_unload_func)dlsym(plugins->loaded[i], TEP_PLUGIN_UNLOADER_NAME);

		if (unload)
			unload(plugins->tep);
	}
	plugins->tep_free(plugins->tep);
	plugins->trace_seq_destroy(&plugins->line);
	pthread_mutex_unlock(&library_lock);
	dictionary_free(&plugins->names);
}

/* libtraceevent makes a node of this type only for a function that was registered. */
static bool calls_plugin(const struct tep_print_arg *arg)
{
	for (; arg; arg = arg->next) {
		if (arg->type == TEP_PRINT_FUNC ||
		    (arg->type == TEP_PRINT_TYPE && calls_plugin(arg->typecast.item)) ||
		    (arg->type == TEP_PRINT_SYMBOL && calls_plugin(arg->symbol.field)) ||
		    (arg->type == TEP_PRINT_FLAGS && calls_plugin(arg->flags.field)) ||
		    (arg->type == TEP_PRINT_OP &&
		     (calls_plugin(arg->op.left) || calls_plugin(arg->op.right))))
			return true;
	}
	return false;
}

static struct tep_event *parse_format(struct plugins *plugins, const char *system, struct view text)
{
	struct tep_event *parsed = NULL;

	plugins->tep_parse_format(plugins->tep, &parsed, text.data, text.size, system);
	return parsed;
}

/*
 * libtraceevent does not say what was registered, but it hands a handler to the first event of
 * that name. So it is shown an empty event, under an ID that no record has, before the real one.
 */
bool plugins_claim(const struct ftd_event *event, bool may_call)
{
	struct plugins *plugins = event->catalog->plugins;
	struct tep_event *real = NULL;
	char text[MAX_EVENT_NAME + 64];

	if (!plugins || event_layout(event)->problem)
		return false;
	snprintf(text, sizeof(text), "name: %s\nID: %u\nformat:\n\n\nprint fmt: \"\"\n",
	         event->name, event->id + UINT16_MAX + 1);
	pthread_mutex_lock(&library_lock);
	const struct tep_event *empty = parse_format(plugins, event->system, view_of(text));
	bool has_handler = empty && empty->handler;

	if (has_handler || may_call)
		real = parse_format(plugins, event->system, event->format->text);
	if (real && has_handler) {
		real->handler = empty->handler;
		real->context = empty->context;
	}
	pthread_mutex_unlock(&library_lock);
	return real && (real->handler || (!((unsigned)real->flags & TEP_EVENT_FL_FAILED) &&
	                                  calls_plugin(real->print_fmt.args)));
}

void plugins_print(const struct ftd_event *event, struct view record, uint64_t time, uint32_t cpu,
                   struct text *out)
{
	struct plugins *plugins = event->catalog->plugins;
	struct trace_seq *line = &plugins->line;
	struct tep_record given = {
		.ts = time, .cpu = (int)cpu, .data = (void *)record.data, .size = (int)record.size
	};

	text_printf(out, "%s: ", event->name);
	pthread_mutex_lock(&library_lock);
	plugins->trace_seq_reset(line);
	plugins->tep_print_event(plugins->tep, line, &given, "%s", TEP_PRINT_INFO);
	if (line->state == TRACE_SEQ__GOOD)
		text_put(out, line->buffer, strnlen(line->buffer, line->len));
	else
		contents_out_of_memory(event->catalog->contents);
	pthread_mutex_unlock(&library_lock);
	if (out->at[-1] != '\n')
		text_putc(out, '\n');
}
