#include "kernel/witnesses.h"

#include "base/lines.h"

#define MAX_WITNESSES 2048
/* Damage makes many addresses once each, so one that recurs weighs more. */
#define MAX_WEIGHT 16
/* mcount is called after the prologue. */
#define TRACED_SLACK 64
/* A probe on a function goes after its landing pad. */
#define PROBE_SLACK 4
/* On powerpc it goes after the local entry point and the call of mcount. */
#define RETURN_PROBE_SLACK 16
/* A table this small is no kernel's, but a few lines that someone chose. */
#define TOO_FEW_SYMBOLS 64
#define MODULE_NEIGHBOURHOOD (64U << 20)
#define SAMPLED_SYMBOLS 8192
#define X86_64_MODULES 0xffffffffc0000000ULL
#define MAX_TEXT_SIZE (256U << 20)
/* An offset is believed if chance would yield one at most once in 2 to this power. */
#define CERTAINTY_BITS 8

struct witness {
	uint64_t key; /* the address */
	enum witness_kind kind;
	uint32_t weight;
};

bool witnesses_add(struct witnesses *witnesses, uint64_t address, enum witness_kind kind)
{
	if (witnesses->by_address.count >= MAX_WITNESSES)
		return true;
	struct witness *witness = map_add(&witnesses->by_address, address, sizeof(*witness));

	if (witness)
		*witness = (struct witness){ address, kind, MIN(witness->weight + 1, MAX_WEIGHT) };
	return witness;
}

uint64_t witness_address(const struct witnesses *witnesses, size_t index)
{
	return *map_item(&witnesses->by_address, index, sizeof(struct witness));
}

bool witnesses_have(const struct witnesses *witnesses, uint64_t address)
{
	return map_find(&witnesses->by_address, address, sizeof(struct witness));
}

enum place {
	IN_KERNEL,
	IN_MODULE,
	AMONG_MODULES,
	ASTRAY,
	IGNORED, /* it is no kernel address at all */
	PLACES,
};

struct testimony {
	enum place place;
	bool fits;
	int bits; /* how much likelier it is of the right table than of another, as a power of 2 */
	unsigned usual; /* a bit for the usual caller that it lies in */
};

static bool is_entry(enum witness_kind kind)
{
	return kind == WITNESS_CALLBACK || kind == WITNESS_TRACED || kind == WITNESS_RETURN_PROBE;
}

static bool may_be_a_user_s(enum witness_kind kind)
{
	return kind == WITNESS_FRAME || kind == WITNESS_PROBE || kind == WITNESS_RETURN_PROBE;
}

static bool is_small_number(uint64_t value)
{
	return value >> 16 == 0 || (uint32_t)~value >> 16 == 0;
}

static bool is_near_a_module(const struct symbol_table *table, uint64_t address)
{
	size_t above = kallsyms_first_above(table, address);

	for (size_t i = above - (above > 0); i <= above && i < table->sorted.count; i++) {
		const struct symbol *symbol = &table->sorted.items[i];

		if (symbol->in_module &&
		    MAX(symbol->address, address) - MIN(symbol->address, address) <
		            MODULE_NEIGHBOURHOOD)
			return true;
	}
	return address >= X86_64_MODULES;
}

static enum place place_of_unknown(const struct symbol_table *table, uint64_t address)
{
	if (address >> 48 != table->kernel.start >> 48 || is_small_number(address))
		return IGNORED;
	return is_near_a_module(table, address) ? AMONG_MODULES : ASTRAY;
}

static bool is_in_code(const struct symbol_table *table, const struct symbol_match *match,
                       uint64_t address)
{
	struct view name = match->name;

	/* The padding before each function, and what follows a module's last. */
	if ((match->offset && take_prefix(&name, "__pfx_")) || match->offset > match->size)
		return false;
	return table->sorted.items[match->index].is_code ||
	       range_has(
		       (struct address_range){ table->kernel.start, table->marks[LANDMARK_ETEXT] },
		       address);
}

/* Most stacks pass through some of these. */
static unsigned usual_caller(struct view name)
{
	static const char *const usual[] = {
		"entry_SYSCALL_64_after_hwframe",
		"do_syscall_64",
		"el0t_64_sync",
		"el0_svc",
		"ret_from_fork",
		"kthread",
		"worker_thread",
		"schedule",
		"do_idle",
		"cpu_startup_entry",
	};

	for (size_t i = 0; i < ARRAY_SIZE(usual); i++) {
		if (view_is(name, usual[i]))
			return 1U << i;
	}
	return 0;
}

static struct testimony hear(const struct symbol_map *map, const struct witness *witness,
                             uint64_t offset)
{
	uint64_t address = witness->key - offset;
	struct symbol_match match;
	bool is_found = symbol_lookup(map, address, &match);

	if (witness->kind == WITNESS_PROBE && !(is_found && match.offset <= PROBE_SLACK))
		return (struct testimony){ .place = IGNORED, .bits = is_found ? -1 : 0 };
	if (witness->kind == WITNESS_RETURN_PROBE && !is_found)
		return (struct testimony){ .place = IGNORED };
	if (!is_found)
		return (struct testimony){ .place = place_of_unknown(&map->table, address) };
	struct testimony heard = {
		.place = map->table.sorted.items[match.index].in_module ? IN_MODULE : IN_KERNEL,
		.fits = is_in_code(&map->table, &match, address),
	};

	switch (witness->kind) {
	case WITNESS_CALLBACK:
		/* Thumb code sets the lowest bit. Clang's first CFI points into tables of jumps. */
		heard.bits = heard.fits && match.offset <= 1 ? 3 : 0;
		heard.fits = match.offset <= 1 || take_prefix(&match.name, "__typeid__") ||
		             take_prefix(&match.name, "__cfi_jt");
		break;
	case WITNESS_TRACED:
		heard.fits &= match.offset <= TRACED_SLACK;
		heard.bits = heard.fits;
		break;
	case WITNESS_MARKER:
		heard.bits = take_prefix(&match.name, "tracing_mark_write") ? 14 : 0;
		break;
	case WITNESS_PROBE:
		heard.bits = heard.fits ? 3 : 0;
		heard.fits = true;
		break;
	case WITNESS_RETURN_PROBE:
		heard.bits = heard.fits && match.offset <= PROBE_SLACK ? 3 : 0;
		heard.fits &= match.offset <= RETURN_PROBE_SLACK;
		break;
	case WITNESS_FRAME:
		heard.usual = usual_caller(match.name);
		break;
	case WITNESS_CALL_SITE:
		break;
	}
	return heard;
}

/* What speaks for the kernel's own symbols. Many frames lie in one caller, which counts once. */
struct evidence {
	int bits;
	unsigned usual;
};

static void add_evidence(struct evidence *evidence, const struct testimony *testimony)
{
	if (testimony->place == IN_MODULE)
		return;
	evidence->bits += testimony->bits + (testimony->usual & ~evidence->usual ? 4 : 0);
	evidence->usual |= testimony->usual;
}

struct votes {
	uint32_t entries_for, entries_against, sites_for, sites_against;
};

static void cast_vote(struct votes *votes, const struct witness *witness, bool fits)
{
	if (is_entry(witness->kind))
		*(fits ? &votes->entries_for : &votes->entries_against) += witness->weight;
	else if (fits || witness->weight > 1)
		*(fits ? &votes->sites_for : &votes->sites_against) += witness->weight;
}

static uint32_t in_favour(const struct votes *votes)
{
	return votes->entries_for + votes->sites_for;
}

/* In a wrong table, few entries fit. Most call sites do, but in the right one all of them would. */
static bool misfits(const struct votes *votes)
{
	if (4 * votes->entries_against > votes->entries_for)
		return votes->entries_against > 1 || !in_favour(votes);
	return votes->entries_for < MAX_WEIGHT && 16 * votes->sites_against > votes->sites_for;
}

/* Whether /proc/modules has most of the modules' code somewhere else than the table does. */
static bool contradicts_module_list(const struct symbol_map *map)
{
	const struct symbol_table *table = &map->table;
	size_t step = table->sorted.count / SAMPLED_SYMBOLS + 1;
	int64_t balance = 0;

	for (size_t i = 0; map->modules.by_name.count && i < table->sorted.count; i += step) {
		if (!table->sorted.items[i].in_module || !table->sorted.items[i].is_code)
			continue;
		struct symbol_entry entry = kallsyms_entry(table, i);
		const struct module *listed = modules_find(&map->modules, entry.module);

		if (listed)
			balance += range_has((struct address_range){ listed->start, listed->end },
			                     entry.address)
			                   ? 1
			                   : -1;
	}
	return balance < 0;
}

struct finding witnesses_judge(const struct witnesses *witnesses, const struct symbol_map *map)
{
	const struct witness *all = witnesses->by_address.items;
	const struct symbol_table *table = &map->table;
	struct votes votes[PLACES] = { 0 };
	struct evidence evidence = { 0 };
	uint32_t astray = 0;
	bool has_foreign = false; /* as from another architecture */
	struct finding finding = { 0 };

	if (table->sorted.count < TOO_FEW_SYMBOLS)
		return finding;
	for (size_t i = 0; i < witnesses->by_address.count; i++) {
		struct testimony testimony = hear(map, &all[i], 0);

		cast_vote(&votes[testimony.place], &all[i], testimony.fits);
		add_evidence(&evidence, &testimony);
		astray += testimony.place == ASTRAY ? all[i].weight : 0;
		has_foreign |= all[i].key >> 56 != table->kernel.start >> 56 &&
		               !may_be_a_user_s(all[i].kind) && !is_small_number(all[i].key);
		finding.some_unplaced |=
			(testimony.place == ASTRAY || testimony.place == AMONG_MODULES) &&
			all[i].kind != WITNESS_FRAME;
	}
	uint32_t placed = in_favour(&votes[IN_KERNEL]) + in_favour(&votes[IN_MODULE]);
	/* A table that lacks some parts cannot say where they might lie. */
	bool has_gaps = table->is_cut || table->is_changed || table->is_marked_partial;
	bool is_elsewhere = !has_gaps && astray > placed && (table->last_module.size || !placed);

	finding.kernel_misfits =
		misfits(&votes[IN_KERNEL]) || is_elsewhere || (has_foreign && !placed && !has_gaps);
	finding.modules_misfit = misfits(&votes[IN_MODULE]) ||
	                         (!has_gaps && votes[IN_MODULE].entries_for < MAX_WEIGHT &&
	                          contradicts_module_list(map));
	finding.is_vouched_for = !finding.kernel_misfits && evidence.bits >= CERTAINTY_BITS;
	/* Modules that have moved are the sign of another boot, so the kernel needs its own proof.
	 */
	finding.kernel_misfits |= finding.modules_misfit && !has_gaps && !finding.is_vouched_for;
	return finding;
}

/* How unlikely it is that the witnesses fit so well by chance; 0 if they do not fit. */
static int bits_in_favour(const struct witnesses *witnesses, const struct symbol_map *map,
                          uint64_t offset)
{
	const struct witness *all = witnesses->by_address.items;
	size_t count = witnesses->by_address.count, fitting = 0, against = 0;
	struct evidence evidence = { 0 };

	for (size_t i = 0; i < count && against <= 4 + fitting / 16; i++) {
		struct testimony testimony = hear(map, &all[i], offset);

		add_evidence(&evidence, &testimony);
		if (testimony.place != IN_KERNEL)
			continue;
		fitting += testimony.fits;
		against += !testimony.fits;
	}
	return against <= fitting / 16 ? evidence.bits : 0;
}

struct search {
	uint64_t offset;
	bool is_found, is_ambiguous;
};

/* Tries each aligned offset that would put one witness in the kernel's code. */
static void try_offsets(const struct witnesses *witnesses, const struct symbol_map *map,
                        uint64_t address, uint64_t alignment, struct search *search)
{
	const struct symbol_table *table = &map->table;
	uint64_t end =
		table->marks[LANDMARK_ETEXT] ? table->marks[LANDMARK_ETEXT] : table->kernel.end;
	uint64_t count = MIN(end - table->kernel.start, MAX_TEXT_SIZE) / alignment + 2;
	uint64_t offset = (address - table->kernel.start) & ~(alignment - 1);
	int needed = CERTAINTY_BITS + 63 - __builtin_clzll(count);

	for (; count--; offset -= alignment) {
		if (bits_in_favour(witnesses, map, offset) < needed)
			continue;
		search->is_ambiguous |= search->is_found && offset != search->offset;
		search->is_found = true;
		search->offset = offset;
	}
}

uint64_t witnesses_find_offset(const struct witnesses *witnesses, const struct symbol_map *map)
{
	/* x86-64 and arm64 move their kernels in steps of the first; s390 and others, the second.
	 */
	static const uint64_t alignments[] = { 2U << 20, 16U << 10 };
	const struct witness *all = witnesses->by_address.items;
	struct search search = { 0 };

	if (map->table.sorted.count < TOO_FEW_SYMBOLS)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(alignments) && !search.is_found; i++) {
		uint64_t lowest = UINT64_MAX, highest = 0;

		/* Modules lie to one side of the kernel, so one of these two is in the kernel. */
		for (size_t j = 0; j < witnesses->by_address.count; j++) {
			if (place_of_unknown(&map->table, all[j].key) == IGNORED)
				continue;
			lowest = MIN(lowest, all[j].key);
			highest = MAX(highest, all[j].key);
		}
		if (!highest)
			return 0;
		try_offsets(witnesses, map, lowest, alignments[i], &search);
		try_offsets(witnesses, map, highest, alignments[i], &search);
	}
	return search.is_ambiguous ? 0 : search.offset;
}
