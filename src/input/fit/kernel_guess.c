/* What a capture's formats and symbols give away about its kernel: its age, and what it ran on. */
#include "input/fit/fit.h"

/* Every kernel has this format, so with it, the absence of a tracer's format means something. */
#define OLDEST_TRACER_EVENT "context_switch"

/* What one release did to an event. */
struct change {
	const char *system, *name;
	const char *words; /* that it brought to the format; NULL if it brought the event */
	uint32_t since;
	bool removed_them; /* instead */
};

/* A capture that lacks one of these is older than it. The earliest come first. */
static const struct change age_signs[] = {
	{ "ftrace", "raw_data", NULL, .since = LINUX(4, 10, 0) },
	{ "sched", "sched_switch", "\"x\"", .since = LINUX(4, 14, 0), .removed_them = true },
	{ "ftrace", "function", "%pf <--", .since = LINUX(5, 2, 0), .removed_them = true },
	{ "ftrace", "osnoise", NULL, .since = LINUX(5, 14, 0) },
	{ "syscalls", "sys_enter_write", "_val;", .since = LINUX(6, 18, 0) },
};

static bool predates(const struct catalog *catalog, const struct change *change)
{
	const struct ftd_event *event = catalog_find(catalog, change->system, change->name);

	if (!change->words)
		return !event && catalog_find(catalog, "ftrace", OLDEST_TRACER_EVENT);
	return event && event_mentions(event, change->words) == change->removed_them;
}

void guess_age(const struct catalog *catalog)
{
	struct machine *machine = &catalog->facts->machine;

	for (size_t i = 0; i < ARRAY_SIZE(age_signs) && !machine->older_than; i++) {
		if (predates(catalog, &age_signs[i]))
			machine->older_than = age_signs[i].since;
	}
}

/* Changes to the core kernel's events, which stable releases do not take. */
static const struct change changes[] = {
	{ "ftrace", "raw_data", NULL, .since = LINUX(4, 10, 0) },
	{ "ftrace", "func_repeats", NULL, .since = LINUX(5, 13, 0) },
	{ "ftrace", "osnoise", NULL, .since = LINUX(5, 14, 0) },
	{ "kmem", "kmem_cache_free", "name=", .since = LINUX(5, 12, 0) },
	{ "kmem", "kmalloc", "accounted", .since = LINUX(6, 0, 0) },
	{ "skb", "kfree_skb", "reason", .since = LINUX(5, 17, 0) },
	{ "filemap", "mm_filemap_add_to_page_cache", "order=", .since = LINUX(5, 17, 0) },
	{ "skb", "consume_skb", "location", .since = LINUX(6, 3, 0) },
	{ "notifier", "notifier_run", NULL, .since = LINUX(6, 4, 0) },
	{ "timer", "timer_start", "bucket_expiry", .since = LINUX(6, 7, 0) },
	{ "timer", "timer_base_idle", NULL, .since = LINUX(6, 8, 0) },
	{ "workqueue", "workqueue_activate_work", "function", .since = LINUX(6, 10, 0) },
	{ "sched", "sched_prepare_exec", NULL, .since = LINUX(6, 10, 0) },
	{ "skb", "kfree_skb", "rx_sk", .since = LINUX(6, 11, 0) },
	{ "task", "task_prctl_unknown", NULL, .since = LINUX(6, 14, 0) },
	{ "ftrace", "funcgraph_entry", "args", .since = LINUX(6, 15, 0) },
	{ "sched", "sched_process_exit", "group_dead", .since = LINUX(6, 16, 0) },
	{ "sched", "sched_process_fork", "__data_loc", .since = LINUX(6, 17, 0) },
	{ "syscalls", "sys_enter_write", "_val;", .since = LINUX(6, 19, 0) },
};

unsigned signs_against_version(const struct catalog *catalog)
{
	const struct facts *facts = catalog->facts;
	uint32_t version = facts->machine.version;
	unsigned count = 0;

	/* Red Hat keeps a version for years, and takes nearly everything. */
	if (!version || facts->chosen.version || facts->machine.flavors & FLAVOR_RED_HAT)
		return 0;
	FOR_EACH_ROW(change, changes) {
		const struct ftd_event *event = catalog_find(catalog, change->system, change->name);
		bool has_it = !change->words || event_mentions(event, change->words);

		count += event && has_it != (version >= change->since);
	}
	/* PREEMPT_RT changes every format, and its patch always marks the release. */
	if (!(facts->machine.flavors & FLAVOR_REALTIME) &&
	    event_mentions(catalog_any_event(catalog), "common_preempt_lazy_count;"))
		count += facts->chosen.formats ? CONVINCING_SIGNS : 1;
	return count;
}

bool event_tells_age(const struct ftd_event *event)
{
	FOR_EACH_ROW(row, age_signs) {
		if (equal(event->system, row->system) && equal(event->name, row->name))
			return true;
	}
	return equal(event->system, "ftrace") && equal(event->name, OLDEST_TRACER_EVENT);
}

/* Events that only one family of machines has. */
static const char *family_of_formats(const struct catalog *catalog)
{
	static const char *const signs[][3] = {
		{ "irq_vectors", "local_timer_entry", "x86" },
		{ "x86_fpu", "x86_fpu_init_state", "x86" },
		{ "x86_fpu", "x86_fpu_before_save", "x86" },
		{ "msr", "write_msr", "x86" },
		{ "nmi", "nmi_handler", "x86" },
		{ "kvm", "kvm_wfx_arm64", "arm64" },
		{ "emulation", "instruction_emulation", "arm64" },
		{ "powerpc", "irq_entry", "powerpc" },
		{ "s390", "s390_diagnose", "s390" },
		{ "riscv", "sbi_call", "riscv" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		if (catalog_find(catalog, signs[i][0], signs[i][1]))
			return signs[i][2];
	}
	return NULL;
}

/* Each family's entry for system calls. */
static const char *architecture_of_symbols(struct facts *facts)
{
	static const char *const signs[][2] = {
		{ "entry_SYSCALL_64", "x86" },
		{ "entry_INT80_32", "x86" },
		{ "el0_svc", "arm64" },
		{ "vector_swi", "arm" },
		{ "system_call_common", "powerpc" },
		{ "transfer_to_syscall", "powerpc" },
		{ "pgm_check_handler", "s390" },
		{ "do_trap_ecall_u", "riscv" },
		{ "except_vec3_generic", "mips" },
		{ "linux_sparc_syscall", "sparc" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		const char *name = architecture_named(&facts->machine, view_of(signs[i][1]));

		if (name && symbols_named(&facts->symbols, view_of(signs[i][0])).address)
			return name;
	}
	return NULL;
}

/* What the container or the version says; NULL if unknown. */
static const char *stated_architecture(const struct facts *facts)
{
	const struct contents *contents = facts->contents;
	const char *name =
		contents->architecture
			? architecture_named(&facts->machine, view_of(contents->architecture))
			: NULL;

	return name ? name : architecture_mentioned(&facts->machine, contents->sides[SIDE_VERSION]);
}

void guess_architecture(const struct catalog *catalog)
{
	struct facts *facts = catalog->facts;
	const char *name = stated_architecture(facts), *family = family_of_formats(catalog);

	if (!name && family)
		name = architecture_named(&facts->machine, view_of(family));
	/* Reading the symbols is worth it only where system calls may need names. */
	if (!name && catalog_find(catalog, "raw_syscalls", "sys_enter"))
		name = architecture_of_symbols(facts);
	facts->architecture = name ? name : "";
}

/* Events that only one family of machines has settle it, whatever the records' sizes. */
bool check_architecture(const struct ftd_capture *capture, struct ftd_error *error)
{
	const char *family = family_of_formats(capture->catalog);
	const char *stated = stated_architecture(capture->facts);
	const char *own =
		family ? architecture_named(&capture->facts->machine, view_of(family)) : NULL;

	if (!family || (stated ? own && equal(own, stated) : own || !capture->has_records))
		return true;
	return error_set(error, FTD_ERR_INPUT,
	                 "%s: the formats are for %s, and the pages are %s%s: " FOREIGN_FORMATS,
	                 capture->contents.formats_path, family, stated ? "from " : "not",
	                 stated ? stated : "");
}
