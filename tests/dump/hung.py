"""Hung tasks for the miniature kernel, with stacks laid out as each machine's compiler and kernel lay them out."""

import struct

STACK, FRAME, FUNCTION = 512, 32, 0x40
STRUCTS = {
    "task_struct": "state:u32 exit_state:u32 stack:*u8 flags:u32 on_cpu:u32 cpu:u32 pid:u32 tgid:u32 "
    "real_parent:*task_struct tasks:list_head thread_node:list_head signal:*signal_struct comm:u8[16] "
    "se:sched_entity sched_info:sched_info pi_blocked_on:*rt_mutex_waiter ret_stack:*long rethooks:*long "
    "thread:thread_struct",
    "signal_struct": "thread_head:list_head",
    "sched_entity": "exec_start:u64",
    "sched_info": "last_arrival:u64 last_queued:u64",
    "inactive_task_frame": "bx:long bp:long ret_addr:long",
    "cpu_context": "x19:long fp:long sp:long pc:long",
    "pt_regs": "bp:long ip:long sp:long",
    "orc_entry": "sp_offset:u16 bp_offset:u16 sp_reg:u8 bp_reg:u8 type:u16",
    "ftrace_ret_stack": "ret:long func:long retp:long",
    "rethook_node": "llist:*long ret_addr:long frame:long",
    "mutex": "owner:local wait_list:list_head",
    "mutex_waiter": "list:list_head task:*task_struct",
    "rw_semaphore": "count:local owner:local first_waiter:*rwsem_waiter",
    "rwsem_waiter": "list:list_head task:*task_struct",
    "rt_mutex_base": "owner:*task_struct",
    "rt_mutex_waiter": "lock:*rt_mutex_base",
    "wait_queue_head": "head:list_head",
    "wait_queue_entry": "private:*u8 entry:list_head",
    "file_lock": "fl_blocker:*file_lock fl_pid:u32 fl_wait:wait_queue_head",
}
FUNCTIONS = """__sched_text_start schedule __mutex_lock rwsem_down_write_slowpath __sched_text_end vfs_write fdget_pos
    locks_lock_inode_wait kthread entry stale __crash_kexec panic interrupt return_to_handler arch_rethook_trampoline
    _end""".split()
# ORC_REG_PREV_SP, _BP and _SP, and ORC_TYPE_CALL, as Linux 6.12 has them.
PREV_SP, BP, SP, CALL = 1, 4, 5, 2
NT_PRSTATUS = 1


class Tasks:
    """`unwinder` is "orc" or "frame-pointers" on x86-64, or "arm64"."""

    def __init__(self, k, unwinder):
        self.k, self.unwinder, self.is_arm = k, unwinder, unwinder == "arm64"
        k.structs.update(STRUCTS, thread_struct="cpu_context:cpu_context" if self.is_arm else "sp:long")
        self.code = {name: k.add(bytes(FUNCTION), name) for name in FUNCTIONS}
        k.functions.update(FUNCTIONS)
        self.code["wait_for_disk"] = k.add(bytes(2 * FUNCTION))
        k.symbols["__end_init_stack"] = k.add(b"", "init_stack") + STACK
        self.processes = {0: [k.new("task_struct", "init_task")]}
        self.add_module()

    def add_orc(self, entries):
        """Returns the addresses of its two tables."""
        k = self.k
        places = k.add(bytes(4 * len(entries)))
        for index, (address, _) in enumerate(entries):
            k.put(places + 4 * index, k.number((address - places - 4 * index) % 2**32, 4))
        return places, [k.new("orc_entry", **entry) for _, entry in entries][0]

    def add_module(self):
        k, start = self.k, self.code["wait_for_disk"]
        by_size = dict(sp_reg=SP, sp_offset=FRAME, type=CALL, bp_reg=PREV_SP, bp_offset=2**16 - 16)
        by_pointer = dict(by_size, sp_reg=BP, sp_offset=16)
        symbols = k.set("elf_sym", k.add(bytes(2 * k.size("elf_sym"))), st_value=start)
        k.set("elf_sym", symbols + k.size("elf_sym"), st_value=start + FUNCTION, st_name=5)
        table = k.new("mod_kallsyms", symtab=symbols, num_symtab=2, strtab="wait_for_disk", typetab="tt")
        module = k.new("module", name="disk", mem__base=start, mem__size=2 * FUNCTION, kallsyms=table)
        k.link([k.symbols["modules"], module + k.place("module", "list")[0]])
        if self.unwinder != "orc":
            return
        places, entries = self.add_orc([(start, by_pointer)])
        k.set("module", module, arch__num_orcs=1, arch__orc_unwind_ip=places, arch__orc_unwind=entries)
        k.new("orc_entry", "null_orc_entry", sp_reg=SP, sp_offset=8, type=CALL)
        k.new("orc_entry", "orc_fp_entry", **by_pointer)
        special = {"__crash_kexec": {}, "interrupt": dict(sp_reg=SP, sp_offset=FRAME, type=CALL + 1)}
        places, entries = self.add_orc([(self.code[name], special.get(name, by_size)) for name in FUNCTIONS])
        k.symbols["__start_orc_unwind"] = entries
        k.symbols.update({"__start_orc_unwind_ip": places, "__stop_orc_unwind_ip": places + 4 * len(FUNCTIONS)})

    def add(self, pid, comm, state, calls, tgid=None, local=0, hooks=(), **more):
        """Each frame has a local, a stale address, the caller's frame pointer, and a return to offset 0x10."""
        k = self.k
        k.memory += bytes(-len(k.memory) % 8)  # an owner's low bits are flags
        stack = k.add(bytes(STACK))
        task = k.new("task_struct", pid=pid, tgid=tgid or pid, comm=comm, state=state, stack=stack, **more)
        k.set("task_struct", task, real_parent=self.processes[10][0] if pid > 11 else self.processes[0][0])
        self.processes.setdefault(tgid or pid, []).append(task)
        sp, pcs = stack + 128, [self.code[name] + 0x10 for name in calls]
        for index, pc in enumerate([*pcs[1:], 0]):
            frame = sp + index * FRAME
            caller = frame + FRAME + 16
            key = caller if self.is_arm else frame + 24
            if index + 1 < len(calls) and calls[index + 1] in hooks:
                pc = self.hook(task, hooks[calls[index + 1]], pc, key)
            # Code that is built for ORC has no use for frame pointers, but for the module's here.
            is_unused = self.unwinder == "orc" and calls[index + 1 : index + 2] != ["wait_for_disk"]
            signed = pc ^ 0x2A << 48 if self.is_arm and pc and k.base >> 55 else pc
            words = local * (index == 1), self.code["stale"] + 1, 7 if is_unused else caller, signed
            k.put(frame, b"".join(k.number(word, 8) for word in words))
        if self.is_arm:
            k.set("task_struct", task, thread__cpu_context__pc=pcs[0], thread__cpu_context__sp=sp)
            k.set("task_struct", task, thread__cpu_context__fp=sp + 16)
        else:
            k.set("inactive_task_frame", sp - 24, bp=sp + 16, ret_addr=pcs[0])
            k.set("task_struct", task, thread__sp=sp - 24)
        return task, stack

    def hook(self, task, trampoline, pc, key):
        k = self.k
        if trampoline == "return_to_handler":
            entries = k.new("ftrace_ret_stack", ret=self.code["stale"] + 1, retp=key + 8)
            k.new("ftrace_ret_stack", ret=pc, retp=key)
            k.set("task_struct", task, ret_stack=entries)
        else:
            k.set("task_struct", task, rethooks=k.new("rethook_node", ret_addr=pc, frame=key))
        return self.code[trampoline]

    def add_panic(self):
        """A task on CPU 1, and the notes with both CPUs' registers."""
        k = self.k
        _, stack = self.add(20, "spin", 0, ["__crash_kexec", "panic", "entry"], on_cpu=1, cpu=1)
        k.set("task_struct", self.processes[20][0], sched_info__last_arrival=7000, se__exec_start=9400)
        pc, sp, call = self.code["__crash_kexec"] + 0x10, stack + 128, self.code["panic"] + 0x10
        k.put(call - 5, struct.pack("<Bi", 0xE8, self.code["__crash_kexec"] - call))
        values = {32: pc, 31: sp, 29: sp + 16} if self.is_arm else {16: pc, 19: sp, 4: sp + 16}
        for registers in {}, values:
            status = bytes(112) + b"".join(k.number(registers.get(index, 0), 8) for index in range(34))
            k.notes += b"".join(k.number(n, 4) for n in (5, len(status), NT_PRSTATUS)) + b"CORE\0\0\0\0" + status

    def link(self):
        k = self.k
        k.link([threads[0] + k.place("task_struct", "tasks")[0] for threads in self.processes.values()])
        for threads in self.processes.values():
            signal = k.new("signal_struct")
            k.set("task_struct", threads[0], signal=signal)
            k.link([signal, *(thread + k.place("task_struct", "thread_node")[0] for thread in threads)])


def add_tasks(k, unwinder):
    tasks = Tasks(k, unwinder)
    mutex, other, rwsem = k.new("mutex"), k.new("mutex"), k.new("rw_semaphore", count=1)
    hooks = {"vfs_write": "return_to_handler", "entry": "arch_rethook_trampoline"}
    calls = ["schedule", "wait_for_disk", "vfs_write", "entry"]
    holder, _ = tasks.add(10, "holder", 2, calls, hooks=hooks, se__exec_start=4000)

    calls = ["schedule", "__mutex_lock", "fdget_pos", "entry"]
    waiter, stack = tasks.add(11, "a b\\\n", 0x102, calls, tgid=10, local=mutex, se__exec_start=5000)
    k.set("mutex", mutex, owner=holder | 1)
    k.set("mutex_waiter", stack + 400, task=waiter)
    k.link([mutex + 8, stack + 400])
    # Another mutex's address is nearer on its stack.
    k.set("mutex", other, owner=waiter)
    k.link([other + 8])
    k.put(stack + 128, k.number(other, 8))

    writer, stack = tasks.add(12, "writer", 2, ["schedule", "rwsem_down_write_slowpath", "entry"], local=rwsem)
    k.set("rw_semaphore", rwsem, owner=waiter, first_waiter=stack + 400)
    k.set("rwsem_waiter", stack + 400, task=writer)
    k.link([stack + 400])

    request = k.new("file_lock", fl_blocker=k.new("file_lock", fl_pid=99, fl_blocker=k.new("file_lock", fl_pid=12)))
    locker, stack = tasks.add(13, "locker", 1, ["schedule", "locks_lock_inode_wait", "entry"], local=request)
    k.set("wait_queue_entry", stack + 400, private=locker)
    k.link([request + k.place("file_lock", "fl_wait")[0], stack + 408])

    boosting = k.new("rt_mutex_waiter", lock=k.new("rt_mutex_base", owner=locker | 1))
    tasks.add(14, "realtime", 0x1000, ["schedule", "entry"], pi_blocked_on=boosting)
    tasks.add(15, "kworker", 0x402, ["schedule", "kthread"], flags=0x200000)

    calls = ["schedule", "interrupt", "vfs_write", "entry"]
    _, stack = tasks.add(16, "preempted", 0, calls, sched_info__last_queued=6000, se__exec_start=5500)
    if unwinder == "orc":
        # The saved registers lie between the interrupt's frame and those that it stopped.
        frames = stack + 128 + 2 * FRAME
        k.put(frames + FRAME, k.memory[frames - k.base :][: 2 * FRAME])
        k.set("pt_regs", frames, ip=tasks.code["vfs_write"] + 0x10, sp=frames + FRAME)
    tasks.add_panic()
    tasks.link()
