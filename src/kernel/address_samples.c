#include "kernel/symbols.h"

#define MAX_SAMPLES 2048 /* of entries, and of the other kinds */
/* Damage makes many addresses once each, so one that recurs weighs more. */
#define MAX_WEIGHT 16
#define LONGEST_PROLOGUE 256
#define MODULE_NEIGHBOURHOOD (64U << 20)
#define SAMPLED_SYMBOLS 8192
#define X86_64_MODULES 0xffffffffc0000000ULL
#define MAX_TEXT_SIZE (256U << 20)
/* An offset is believed if chance would yield one at most once in 2 to this power. */
#define CERTAINTY_BITS 8
#define EXACT_START_BITS 3 /* for an address that is just where a symbol starts */

/* Where in its symbol each kind of address lies. */
static const struct {
	uint64_t slack; /* past this offset, it does not fit */
	uint64_t exact; /* up to this one, it is evidence; 0 if only its name can be */
	int bits;       /* the most that it can be worth as that */
	bool is_entry, may_be_in_user_space;
} kinds[] = {
	/* Thumb code sets the lowest bit. */
	[ADDRESS_CALLBACK] = { 1, 1, EXACT_START_BITS, .is_entry = true },
	/* mcount is called after the prologue. */
	[ADDRESS_TRACED] = { 64, 64, 1, .is_entry = true },
	[ADDRESS_CALL_SITE] = { .slack = UINT64_MAX },
	[ADDRESS_FRAME] = { UINT64_MAX, .bits = 4, .may_be_in_user_space = true },
	[ADDRESS_MARKER] = { UINT64_MAX, .bits = 14 },
	/* A probe on a function goes after its landing pad. */
	[ADDRESS_PROBE] = { 4, 4, EXACT_START_BITS, .may_be_in_user_space = true },
	/* On powerpc it goes after the local entry point and the call of mcount. */
	[ADDRESS_RETURN_PROBE] = { 16, 4, EXACT_START_BITS, .is_entry = true,
	                           .may_be_in_user_space = true },
};

bool address_samples_add(struct address_samples *samples, uint64_t address, enum address_kind kind)
{
	size_t others = samples->by_address.count - samples->entries;

	if ((kinds[kind].is_entry ? samples->entries : others) >= MAX_SAMPLES)
		return true;
	struct address_sample *sample = map_add(&samples->by_address, address, sizeof(*sample));

	if (!sample)
		return false;
	samples->entries -= sample->weight && kinds[sample->kind].is_entry;
	samples->entries += kinds[kind].is_entry;
	*sample = (struct address_sample){ address, kind, MIN(sample->weight + 1, MAX_WEIGHT) };
	return true;
}

bool address_samples_suffice(const struct address_samples *samples)
{
	int bits = 0;

	FOR_EACH(const struct address_sample, sample, &samples->by_address)
		bits += sample->kind == ADDRESS_CALLBACK ? EXACT_START_BITS
		                                         : kinds[sample->kind].is_entry;
	return bits >= 2 * CERTAINTY_BITS;
}

enum place {
	IN_KERNEL,
	IN_MODULE,
	AMONG_MODULES,
	ELSEWHERE,
	IGNORED, /* it is no kernel address at all */
	PLACES,
};

struct sample_fit {
	enum place place;
	bool fits;
	int bits; /* how much likelier it is of the right table than of another, as a power of 2 */
	unsigned usual; /* a bit for the usual caller that it lies in */
};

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
	return is_near_a_module(table, address) ? AMONG_MODULES : ELSEWHERE;
}

static bool is_in_code(const struct symbol_table *table, const struct symbol_match *match,
                       uint64_t address)
{
	struct view name = match->name;

	/* The padding before each function, and what follows a module's last. */
	if ((match->offset && take_prefix(&name, "__pfx_")) || match->offset > match->size)
		return false;
	return table->sorted.items[match->index].is_code ||
	       (address >= table->kernel.start && address < table->landmarks[LANDMARK_ETEXT]);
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

static struct sample_fit fit_sample(const struct symbol_table *table,
                                    const struct address_sample *sample, uint64_t offset)
{
	enum address_kind kind = sample->kind;
	uint64_t address = sample->key - offset;
	struct symbol_match match;
	bool is_found = symbol_lookup(table, address, &match);

	if (!is_found && (kind == ADDRESS_PROBE || kind == ADDRESS_RETURN_PROBE ||
	                  kallsyms_is_in_hole(table, address)))
		return (struct sample_fit){ .place = IGNORED };
	if (!is_found)
		return (struct sample_fit){ .place = place_of_unknown(table, address) };
	bool is_code = is_in_code(table, &match, address),
	     is_near = match.offset <= kinds[kind].slack;
	struct sample_fit fit = {
		.place = table->sorted.items[match.index].in_module ? IN_MODULE : IN_KERNEL,
		.fits = is_near && (is_code || kind == ADDRESS_CALLBACK || kind == ADDRESS_PROBE),
		.bits = is_code && kinds[kind].exact && match.offset <= kinds[kind].exact
		                ? kinds[kind].bits
		                : 0,
		.usual = kind == ADDRESS_FRAME ? usual_caller(match.name) : 0,
	};

	if (kind == ADDRESS_PROBE && !is_near)
		return (struct sample_fit){ .place = IGNORED, .bits = -1 };
	/* Clang's first CFI points into tables of jumps. */
	if (kind == ADDRESS_CALLBACK)
		fit.fits |= take_prefix(&match.name, "__typeid__") ||
		            take_prefix(&match.name, "__cfi_jt");
	if (kind == ADDRESS_MARKER && take_prefix(&match.name, "tracing_mark_write"))
		fit.bits = kinds[kind].bits;
	return fit;
}

/* The evidence that the kernel's own symbols are right. */
struct evidence {
	int bits;
	unsigned usual; /* many frames lie in one caller, which counts once */
};

static void add_evidence(struct evidence *evidence, const struct sample_fit *fit)
{
	if (fit->place == IN_MODULE)
		return;
	evidence->bits +=
		fit->bits + (fit->usual & ~evidence->usual ? kinds[ADDRESS_FRAME].bits : 0);
	evidence->usual |= fit->usual;
}

struct votes {
	uint32_t entries_for, entries_against, sites_for, sites_against;
};

static void cast_vote(struct votes *votes, const struct address_sample *sample, bool fits)
{
	if (kinds[sample->kind].is_entry)
		*(fits ? &votes->entries_for : &votes->entries_against) += sample->weight;
	else if (fits || sample->weight > 1)
		*(fits ? &votes->sites_for : &votes->sites_against) += sample->weight;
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
static bool contradicts_module_list(const struct symbol_table *table)
{
	size_t step = table->sorted.count / SAMPLED_SYMBOLS + 1;
	int64_t balance = 0;

	for (size_t i = 0; table->modules.count && i < table->sorted.count; i += step) {
		if (!table->sorted.items[i].in_module || !table->sorted.items[i].is_code)
			continue;
		struct symbol_entry entry = kallsyms_entry(table, i);
		const struct module *listed = modules_find(&table->modules, entry.module);

		if (listed)
			balance += range_has(listed->range, entry.address) ? 1 : -1;
	}
	return balance < 0;
}

struct verdict address_samples_judge(const struct address_samples *samples,
                                     const struct symbol_table *table)
{
	struct votes votes[PLACES] = { 0 };
	struct evidence evidence = { 0 };
	uint32_t elsewhere = 0;
	bool has_foreign = false; /* as from another architecture */
	struct verdict verdict = { 0 };

	if (table->sorted.count < TOO_FEW_SYMBOLS)
		return verdict;
	FOR_EACH(const struct address_sample, sample, &samples->by_address) {
		struct sample_fit fit = fit_sample(table, sample, 0);

		cast_vote(&votes[fit.place], sample, fit.fits);
		add_evidence(&evidence, &fit);
		elsewhere += fit.place == ELSEWHERE ? sample->weight : 0;
		has_foreign |= sample->key >> 56 != table->kernel.start >> 56 &&
		               !kinds[sample->kind].may_be_in_user_space &&
		               !is_small_number(sample->key);
		verdict.some_unplaced |= (fit.place == ELSEWHERE || fit.place == AMONG_MODULES) &&
		                         sample->kind != ADDRESS_FRAME;
	}
	uint32_t placed = in_favour(&votes[IN_KERNEL]) + in_favour(&votes[IN_MODULE]);
	/* A table that lacks some parts cannot say where they might lie. */
	bool has_gaps = table->is_cut || table->is_changed || table->is_marked_partial;
	bool is_elsewhere = !has_gaps && elsewhere > placed && (table->last_module.size || !placed);

	verdict.kernel_misfits =
		misfits(&votes[IN_KERNEL]) || is_elsewhere || (has_foreign && !placed && !has_gaps);
	verdict.modules_misfit = misfits(&votes[IN_MODULE]) ||
	                         (!has_gaps && votes[IN_MODULE].entries_for < MAX_WEIGHT &&
	                          contradicts_module_list(table));
	verdict.is_confirmed = !verdict.kernel_misfits && evidence.bits >= CERTAINTY_BITS;
	/* Modules that have moved mean another boot, so the kernel then needs its own proof. */
	verdict.kernel_misfits |= verdict.modules_misfit && !has_gaps && !verdict.is_confirmed;
	return verdict;
}

/*
 * A function's entry that lies inside another symbol has lost its own line. A lone address may be
 * damage, so it takes a traced function that recurs, or two entries inside one symbol.
 */
void address_samples_find_holes(const struct address_samples *samples, struct symbol_table *table)
{
	const struct address_sample *all = samples->by_address.items;

	for (size_t i = 0; table->sorted.count >= TOO_FEW_SYMBOLS && i < samples->by_address.count;
	     i++) {
		struct symbol_match match;

		if (!kinds[all[i].kind].is_entry || fit_sample(table, &all[i], 0).fits ||
		    !symbol_lookup(table, all[i].key, &match) ||
		    (all[i].kind != ADDRESS_CALLBACK && match.offset <= LONGEST_PROLOGUE))
			continue;
		size_t index = kallsyms_first_above(table, all[i].key) - 1;
		struct symbol *symbol = &table->sorted.items[index];

		if (symbol->is_code && (symbol->holds_an_entry ||
		                        (all[i].kind == ADDRESS_TRACED && all[i].weight > 1)))
			kallsyms_mark_hole(table, index);
		symbol->holds_an_entry = true;
	}
}

/* How unlikely it is that the samples fit so well by chance; 0 if they do not fit. */
static int bits_in_favour(const struct address_samples *samples, const struct symbol_table *table,
                          uint64_t offset)
{
	const struct address_sample *all = samples->by_address.items;
	size_t count = samples->by_address.count, fitting = 0, against = 0;
	struct evidence evidence = { 0 };

	for (size_t i = 0; i < count && against <= 4 + fitting / 16; i++) {
		struct sample_fit fit = fit_sample(table, &all[i], offset);

		add_evidence(&evidence, &fit);
		if (fit.place != IN_KERNEL)
			continue;
		fitting += fit.fits;
		against += !fit.fits;
	}
	return against <= fitting / 16 ? evidence.bits : 0;
}

uint64_t address_samples_find_offset(const struct address_samples *samples,
                                     const struct symbol_table *table)
{
	/* x86-64 and arm64 move their kernels in steps of 2 MiB; s390 and others, of 16 KiB. */
	static const uint64_t alignments[] = { 2U << 20, 16U << 10 };
	uint64_t text_size = MIN(kernel_code_end(table) - table->kernel.start, MAX_TEXT_SIZE);
	uint64_t lowest = UINT64_MAX, highest = 0, found = 0;
	bool is_found = false;
	int most_bits = 0;

	FOR_EACH(const struct address_sample, sample, &samples->by_address) {
		most_bits += kinds[sample->kind].bits;
		if (place_of_unknown(table, sample->key) != IGNORED) {
			lowest = MIN(lowest, sample->key);
			highest = MAX(highest, sample->key);
		}
	}
	if (!highest || table->sorted.count < TOO_FEW_SYMBOLS)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(alignments) && !is_found; i++) {
		uint64_t step = alignments[i], count = text_size / step + 2;
		int needed = CERTAINTY_BITS + 63 - __builtin_clzll(count);

		/*
		 * Modules lie to one side of the kernel, so the lowest or the highest sample is in
		 * it. Try each aligned offset that would put one of the two in its code.
		 */
		for (uint64_t try = 0; most_bits >= needed && try < 2 * count; try++) {
			uint64_t most = (try < count ? lowest : highest) - table->kernel.start;
			uint64_t offset = (most / step - try % count) * step;

			if (bits_in_favour(samples, table, offset) < needed)
				continue;
			if (is_found && offset != found)
				return 0;
			is_found = true;
			found = offset;
		}
	}
	return found;
}
