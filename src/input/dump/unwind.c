#include "input/dump/unwind.h"

#define SHADOW_STACK_SIZE 4096 /* where the function_graph tracer keeps return addresses */
#define USUAL_STACK_SIZE (16 << 10)
#define MAX_FRAME_SIZE 1024
#define X86_CALL 0xe8
#define ORC_SP_INDIRECT 9
#define ARM64_RECORD_OF_REGS 2 /* FRAME_META_TYPE_PT_REGS */

struct orc_table {
	uint64_t key; /* the hash of its module's name, which is "" for the kernel */
	uint64_t addresses, count;
	struct object entries;
};

/* Where an unwind has got to. A pc of 0 ends it. */
struct position {
	uint64_t pc, sp, fp;
	bool was_interrupted; /* the pc is that of an instruction, not one to return to */
	uint64_t return_key;  /* by which tracers note a return: its place, or on arm64 `fp` */
};

static bool is_x86(const struct walk *walk)
{
	return equal(walk->memory->architecture, "x86_64");
}

/* The entry that covers an address. It has no type if there is none. */
static struct object find_orc_entry(const struct unwinder *unwinder, struct view module,
                                    uint64_t pc)
{
	const struct orc_table *table =
		map_find(&unwinder->orc_tables, view_hash(module), sizeof(*table));
	uint64_t low = 0, high = table ? table->count : 0;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2, at = table->addresses + 4 * middle;

		if (at + extend(walk_uint(unwinder->walk, at, 4), 4, true) <= pc)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? object_element(table->entries, "", low - 1) : (struct object){ 0 };
}

/* What an interrupt or a system call saved on x86-64. The CPU itself saves only from `ip` on. */
static struct position from_pt_regs(struct walk *walk, uint64_t address, bool is_partial,
                                    uint64_t fp)
{
	struct object regs = object_around(walk, "pt_regs", is_partial ? "ip" : "", address);

	return (struct position){ .pc = object_number(regs, "ip"),
		                  .sp = object_number(regs, "sp"),
		                  .fp = is_partial ? fp : object_number(regs, "bp"),
		                  .was_interrupted = true };
}

/* unwind_next_frame() in unwind_orc.c. After ORC_TYPE_CALL come REGS and REGS_PARTIAL. */
static struct position step_by_orc(const struct unwinder *unwinder, struct object entry,
                                   struct position at)
{
	struct walk *walk = unwinder->walk;
	uint64_t base = object_number(entry, "sp_reg"), fp_base = object_number(entry, "bp_reg");
	uint64_t offset = extend(object_number(entry, "sp_offset"), 2, true);
	uint64_t fp_offset = extend(object_number(entry, "bp_offset"), 2, true);
	uint64_t type = object_number(entry, "type") - unwinder->orc.call, sp;
	struct position next = { 0 };

	if (base == unwinder->orc.sp)
		sp = at.sp + offset;
	else if (base == unwinder->orc.bp)
		sp = at.fp + offset;
	else if (base == ORC_SP_INDIRECT)
		sp = walk_long(walk, at.sp) + offset;
	else if (base == (unwinder->orc.previous_sp == 8 ? 10 : 8)) /* ORC_REG_BP_INDIRECT */
		sp = walk_long(walk, at.fp + offset);
	else
		return next;
	if (type == 0)
		next = (struct position){ walk_long(walk, sp - 8), sp, at.fp,
			                  .return_key = sp - 8 };
	else if (type <= 2)
		next = from_pt_regs(walk, sp, type == 2, at.fp);
	if (fp_base == unwinder->orc.previous_sp)
		next.fp = walk_long(walk, sp + fp_offset);
	else if (fp_base == unwinder->orc.bp)
		next.fp = walk_long(walk, at.fp + fp_offset);
	return next;
}

/*
 * __crash_kexec(), which saves the registers after a panic, has no ORC entries. What it returns to
 * is the first address on its stack that comes after a call of it.
 */
static struct position step_by_call(struct walk *walk, uint64_t function, struct position at)
{
	uint64_t misses = walk->misses;

	for (uint64_t sp = at.sp; sp - at.sp < MAX_FRAME_SIZE; sp += 8) {
		uint64_t pc = walk_long(walk, sp);
		bool follows_call = pc >= X86_64_IMAGE_MAP &&
		                    walk_uint(walk, pc - 5, 1) == X86_CALL &&
		                    pc + extend(walk_uint(walk, pc - 4, 4), 4, true) == function;

		walk->misses = misses;
		if (follows_call)
			return (struct position){ .pc = pc, .sp = sp + 8, .fp = at.fp };
	}
	return (struct position){ 0 };
}

/* A frame pointer leads to the caller's, and then the return address. */
static struct position step_by_frame_pointer(const struct unwinder *unwinder, struct position at)
{
	struct walk *walk = unwinder->walk;
	uint64_t record = memory_untag(walk->memory, at.fp);

	/* x86-64 marks an interrupt by an odd pointer, and arm64 since Linux 6.13 by an empty
	 * record. */
	if (record % 2 && is_x86(walk))
		return from_pt_regs(walk, record - 1, false, 0);
	uint64_t fp = walk_pointer(walk, record);
	struct position next = { walk_long(walk, record + 8), record + 16, fp,
		                 .return_key = is_x86(walk) ? record + 8 : fp };
	struct object regs = object_around(walk, "pt_regs", "stackframe", record);

	if (next.pc || !object_has(regs, "stackframe.type") ||
	    object_number(regs, "stackframe.type") != ARM64_RECORD_OF_REGS)
		return next;
	return (struct position){ object_number(regs, "pc"), object_number(regs, "sp"),
		                  object_number(object_element(regs, "regs", 29), ""),
		                  .was_interrupted = true };
}

/*
 * ftrace_graph_ret_addr(). What lies between the entries varies, so each word is tried as the start
 * of one. The first that has the key is the live one. On arm64 it has the key twice.
 */
static uint64_t return_before_graph(struct object task, uint64_t return_key)
{
	struct object entry =
		object_at(task.walk, "ftrace_ret_stack", object_number(task, "ret_stack"));
	uint64_t end = entry.address + SHADOW_STACK_SIZE, misses = task.walk->misses;

	for (; entry.address < end && task.walk->misses == misses; entry.address += 8) {
		if (object_number(entry, "retp") == return_key &&
		    (!object_has(entry, "fp") ||
		     memory_untag(task.walk->memory, object_number(entry, "fp")) == return_key))
			return object_number(entry, "ret");
	}
	return 0;
}

/* Return probes keep what they replaced in a list of the task's, from the innermost. */
static uint64_t return_before_probe(struct object task, uint64_t return_key)
{
	const char *tag = object_has(task, "rethooks") ? "rethook_node" : "kretprobe_instance";
	uint64_t link = object_number(task, "rethooks|kretprobe_instances"), found = 0;

	/* With several probes on one function, the last has the real address. */
	for (size_t i = 0; link && i < MAX_STACK_FRAMES; i++) {
		struct object node = object_around(task.walk, tag, "llist", link);

		if (object_number(node, "frame|fp") == return_key)
			found = object_number(node, "ret_addr");
		link = object_number(node, "llist");
	}
	return found;
}

/* A return address as it was before the CPU signed it, or tracers put their own in its place. */
static uint64_t real_return(struct unwinder *unwinder, struct object task, struct position at)
{
	uint64_t pc = at.pc;
	struct symbol_match symbol;

	for (int hooks = 0; hooks < 3; hooks++) {
		pc |= pc >> 55 & 1 ? unwinder->signature_mask : 0;
		if (!at.return_key || !symbols_find(unwinder->symbols, pc, &symbol) ||
		    symbol.offset)
			break;
		if (view_is(symbol.name, "return_to_handler"))
			pc = return_before_graph(task, at.return_key);
		else if (view_is(symbol.name, "arch_rethook_trampoline") ||
		         view_is(symbol.name, "__kretprobe_trampoline") ||
		         view_is(symbol.name, "kretprobe_trampoline"))
			pc = return_before_probe(task, at.return_key);
	}
	return pc;
}

static void unwind_from(struct unwinder *unwinder, struct object task, struct position at,
                        struct unwound_stack *stack)
{
	struct walk *walk = unwinder->walk;
	struct address_range own = unwinder_stack_of(unwinder, task);
	uint64_t misses = walk->misses;

	for (size_t steps = 0; steps < MAX_STACK_FRAMES; steps++) {
		struct unwound_frame *frame = &stack->frames[stack->count];

		frame->pc = real_return(unwinder, task, at);
		frame->sp = memory_untag(walk->memory, at.sp);
		/* A return address may lie just past the end of the function that made the call. */
		uint64_t inside = frame->pc - !at.was_interrupted;

		if (walk->misses != misses ||
		    !symbols_find(unwinder->symbols, inside, &frame->symbol))
			return;
		struct symbol_entry symbol =
			kallsyms_entry(symbols_table(unwinder->symbols), frame->symbol.index);

		if (!is_code_type(symbol.type))
			return;
		frame->symbol.offset += !at.was_interrupted;
		/* kallsyms does not say where a BPF program ends. It keeps frame pointers. */
		if (view_is(symbol.module, "bpf"))
			frame->symbol.size = 0;
		/* Frames on another stack are an interrupt's, or of another task. */
		stack->count += range_has(own, frame->sp);
		struct object entry = find_orc_entry(unwinder, symbol.module, inside);

		if (!entry.type)
			at = step_by_frame_pointer(unwinder, at);
		else if (view_is(symbol.name, "__crash_kexec"))
			at = step_by_call(walk, symbol.address, at);
		else
			at = step_by_orc(unwinder, entry, at);
	}
}

/* As the switch away from it left them. */
static struct position position_of_sleeper(struct object task)
{
	struct object context = object_member(task, "thread.cpu_context");

	if (context.type)
		return (struct position){ .pc = object_number(context, "pc"),
			                  .sp = object_number(context, "sp"),
			                  .fp = object_number(context, "fp") };
	struct object frame =
		object_at(task.walk, "inactive_task_frame", object_number(task, "thread.sp"));

	return (struct position){ .pc = object_number(frame, "ret_addr"),
		                  .sp = frame.address + object_size(frame),
		                  .fp = object_number(frame, "bp") };
}

/* By their places in each machine's user_regs_struct. */
static struct position position_of_cpu(const struct walk *walk, size_t index)
{
	const uint64_t *words = walk->memory->registers.items[index].words;

	if (is_x86(walk))
		return (struct position){ words[16], words[19], words[4], .was_interrupted = true };
	return (struct position){ words[32], words[31], words[29], .was_interrupted = true };
}

struct address_range unwinder_stack_of(const struct unwinder *unwinder, struct object task)
{
	uint64_t start = object_number(task, "stack");

	return (struct address_range){ start, start ? start + unwinder->stack_size : 0 };
}

bool unwind_task(struct unwinder *unwinder, struct object task, int64_t cpu,
                 struct unwound_stack *stack)
{
	struct walk *walk = unwinder->walk;
	int64_t saved = (int64_t)walk->memory->registers.count;

	stack->count = 0;
	if (!is_x86(walk) && !equal(walk->memory->architecture, "aarch64"))
		return true;
	if (cpu < 0) {
		unwind_from(unwinder, task, position_of_sleeper(task), stack);
		return stack->count;
	}
	/* A dump has no registers for CPUs that are offline, so those of the others move up. */
	for (int64_t i = MIN(cpu, saved - 1);
	     i >= MAX(0, cpu - MAX(0, walk->cpu_count - saved)) && !stack->count; i--)
		unwind_from(unwinder, task, position_of_cpu(walk, (size_t)i), stack);
	return true;
}

static void add_orc_table(struct unwinder *unwinder, const char *module, uint64_t addresses,
                          uint64_t count, uint64_t entries)
{
	struct orc_table *table =
		map_add(&unwinder->orc_tables, view_hash(view_of(module)), sizeof(*table));

	if (allocated(table, &unwinder->walk->error))
		*table = (struct orc_table){ table->key, addresses, count,
			                     object_at(unwinder->walk, "orc_entry", entries) };
}

/* The kernel has two entries of its own, for a plain call and for a frame pointer. */
static void find_orc_tables(struct unwinder *unwinder)
{
	struct walk *walk = unwinder->walk;
	struct object plain = object_named(walk, "orc_entry", "null_orc_entry");
	struct object framed = object_named(walk, "orc_entry", "orc_fp_entry");
	uint64_t start = walk_symbol(walk, "__start_orc_unwind_ip");

	if (!start)
		return;
	unwinder->orc.sp = object_number(plain, "sp_reg");
	unwinder->orc.call = object_number(plain, "type");
	unwinder->orc.bp = object_number(framed, "sp_reg");
	unwinder->orc.previous_sp = object_number(framed, "bp_reg");
	add_orc_table(unwinder, "", start, (walk_symbol(walk, "__stop_orc_unwind_ip") - start) / 4,
	              walk_symbol(walk, "__start_orc_unwind"));
	FOR_EACH_ENTRY(module, list_named(walk, "modules", "module", "list")) {
		const char *name = OBJECT_STRING(module, "name");

		if (name[0])
			add_orc_table(unwinder, name, object_number(module, "arch.orc_unwind_ip"),
			              object_number(module, "arch.num_orcs"),
			              object_number(module, "arch.orc_unwind"));
	}
}

void unwinder_start(struct unwinder *unwinder, struct walk *walk, struct symbols *symbols)
{
	uint64_t end =
		MAX(walk_symbol(walk, "__end_init_stack"), walk_symbol(walk, "__end_init_task"));

	*unwinder = (struct unwinder){
		.walk = walk,
		.symbols = symbols,
		.stack_size = end ? end - walk_symbol(walk, "init_stack") : USUAL_STACK_SIZE,
	};
	vmcoreinfo_get(walk->memory->vmcoreinfo, "NUMBER", "KERNELPACMASK",
	               &unwinder->signature_mask);
	unwinder->signature_mask |= walk->memory->tag_mask;
	find_orc_tables(unwinder);
}
