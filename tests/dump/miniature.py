"""The memory of a miniature kernel, with all that the walk looks at, and dumps of it for x86-64 and arm64.

usage: miniature.py OUT_DIR    writes dumps for tests/test_tasks.c, and the seeds of tests/fuzz/targets/dump.c

A real kernel's symbols and types alone are megabytes, in which a fuzzer finds nothing to change.
"""

import struct
import sys
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.append(str(Path(__file__).resolve().parents[2] / "fixtures/dump"))
import forms
import hung

BASE, BLOCK, HEADER = 0x10000000, 4096, 512
TAG_MASK = 0xFF << 56
ARM64_BASE, X86_IMAGE_MAP = 0xFFFF800080000000, 0xFFFFFFFF80000000
X86_BASE = X86_IMAGE_MAP + (16 << 20)
STRUCTS = {
    "cpumask": "bits:long[2]",
    "list_head": "next:*list_head prev:*list_head",
    "local": "counter:long",
    "tracer": "name:*u8",
    "buffer_data_page": "time_stamp:u64 commit:local",
    "buffer_page": "list:list_head write:local read:u32 real_end:long page:*buffer_data_page",
    "ring_buffer_per_cpu": "nr_pages:long head_page:*buffer_page tail_page:*buffer_page commit_page:*buffer_page "
    "reader_page:*buffer_page "
    "lost_events:long last_overrun:long entries_bytes:local entries:local overrun:local "
    "commit_overrun:local dropped_events:local read:long read_bytes:long",
    "trace_buffer": "buffers:**ring_buffer_per_cpu subbuf_order:u32",
    "array_buffer": "buffer:*trace_buffer",
    "trace_mod_entry": "mod_addr:long mod_name:u8[8]",
    "trace_scratch": "text_addr:long nr_entries:long entries:trace_mod_entry[1]",
    "trace_array": "list:list_head name:*u8 array_buffer:array_buffer max_buffer:array_buffer allocated_snapshot:u8 "
    "clock_id:u32 current_trace:*tracer flags:u32 scratch:*u8 text_delta:long data_delta:long",
    "ftrace_event_field": "link:list_head name:*u8 type:*u8 offset:u32 size:u32 is_signed:u8 len:u32",
    "trace_event_class": "system:*u8 get_fields:*u8 fields:list_head",
    "trace_event": "type:u32",
    "trace_event_call": "list:list_head class:*trace_event_class name:*u8 tp:*tracer event:trace_event print_fmt:*u8 "
    "data:*u8 flags:u32",
    "syscall_metadata": "enter_fields:list_head",
    "dyn_event": "list:list_head ops:*u8",
    "trace_probe_event": "class:trace_event_class call:trace_event_call",
    "trace_probe": "event:*trace_probe_event",
    "trace_eprobe": "event_system:*u8 event_name:*u8 devent:dyn_event tp:trace_probe",
    "elf_sym": "st_name:u32 st_info:u8 st_value:long",
    "mod_kallsyms": "symtab:*elf_sym num_symtab:u32 strtab:*u8 typetab:*u8",
    "module_memory": "base:*u8 size:u32",
    "module": "state:u32 list:list_head name:u8[8] mem:module_memory[2] kallsyms:*mod_kallsyms arch:mod_arch",
    "mod_arch": "num_orcs:u32 orc_unwind_ip:*u32 orc_unwind:*u8",
    "btf": "data:*u8 data_size:u32",
    "btf_module": "list:list_head module:*module btf:*btf",
    "ftrace_mod_func": "list:list_head name:*u8 ip:long",
    "ftrace_mod_map": "list:list_head mod:*module funcs:list_head",
    "bpf_ksym": "start:long name:u8[8] lnode:list_head",
    "trace_bprintk_fmt": "list:list_head fmt:*u8",
    "saved_cmdlines_buffer": "map_pid_to_cmdline:u32[5] map_cmdline_to_pid:*u32 cmdline_num:u32 saved_cmdlines:u8[16]",
    "clocksource": "mult:u32 shift:u32",
    "tk_read_base": "shift:u32 xtime_nsec:u64 base:u64",
    "timekeeper": "tkr_mono:tk_read_base tkr_raw:tk_read_base offs_real:u64 offs_boot:u64 offs_tai:u64",
    "tk_data": "timekeeper:timekeeper",
    "rq": "clock:u64",
    "printk_info": "seq:u64 ts_nsec:u64 text_len:u16 facility:u8 level:u8 flags:u32 caller_id:u32",
    "prb_data_blk_lpos": "begin:long next:long",
    "prb_desc": "state_var:local text_blk_lpos:prb_data_blk_lpos",
    "prb_desc_ring": "count_bits:u32 descs:*prb_desc infos:*printk_info head_id:local tail_id:local",
    "prb_data_ring": "size_bits:u32 data:*u8",
    "printk_ringbuffer": "desc_ring:prb_desc_ring text_data_ring:prb_data_ring",
}
ENUMERATORS = {
    "TRACE_EVENT_FL_TRACEPOINT": 8,
    "MODULE_STATE_UNFORMED": 3,
    "MOD_TEXT": 0,
    "MOD_RODATA": 1,
    "TRACE_ARRAY_FL_LAST_BOOT": 4,
}


class Kernel:
    def __init__(self, order="little", long_size=8, base=BASE):
        self.order, self.long, self.base = order, long_size, base
        self.memory, self.symbols = bytearray(HEADER), {"_stext": base}
        self.structs, self.functions, self.notes = dict(STRUCTS), set(), b""
        self.rings = []  # the buffer_page structs of each, the reader's first

    def number(self, value, size):
        return value.to_bytes(size, self.order)

    def size(self, kind):
        if kind[0] == "*" or kind == "long":
            return self.long
        if kind[-1] == "]":
            element, count = kind[:-1].split("[")
            return int(count) * self.size(element)
        return (
            sum(self.size(member) for _, member in self.members(kind).values())
            if kind in self.structs
            else int(kind[1:]) // 8
        )

    def members(self, tag):
        found, offset = {}, 0
        for name, kind in (member.split(":") for member in self.structs[tag].split()):
            found[name] = offset, kind
            offset += self.size(kind)
        return found

    def place(self, kind, path):
        """The offset and type of a member; "__" stands for a dot."""
        offset = 0
        for name in path.split("__"):
            more, kind = self.members(kind.split("[")[0])[name]
            offset += more
        return offset, kind

    def put(self, address, data):
        self.memory[address - self.base : address - self.base + len(data)] = data

    def get(self, address):
        return int.from_bytes(self.memory[address - self.base :][: self.long], self.order)

    def add(self, data, symbol=None):
        self.memory += bytes(-len(self.memory) % 4)
        address = self.base + len(self.memory)
        self.memory += data
        if symbol:
            self.symbols[symbol] = address
        return address

    def longs(self, *values, symbol=None):
        return self.add(b"".join(self.number(value, self.long) for value in values), symbol)

    def string(self, text, symbol=None):
        return self.add(text.encode() + b"\0", symbol)

    def new(self, tag, symbol=None, **values):
        return self.set(tag, self.add(bytes(self.size(tag)), symbol), **values)

    def set(self, tag, address, **values):
        for path, value in values.items():
            offset, kind = self.place(tag, path)
            if isinstance(value, str):
                value = self.string(value) if kind[0] == "*" else value.encode()
            self.put(address + offset, value if isinstance(value, bytes) else self.number(value, self.size(kind)))
        return address

    def link(self, nodes, flagged=None):
        for index, node in enumerate(nodes):
            after = nodes[(index + 1) % len(nodes)]
            self.put(
                node, self.number(after | (after == flagged), self.long) + self.number(nodes[index - 1], self.long)
            )

    def list(self, symbol, *nodes):
        self.link([self.new("list_head", symbol), *nodes])

    def btf(self):
        strings, types, ids = bytearray(1), [], {}

        def words(*values):
            return b"".join(self.number(value, 4) for value in values)

        def name(text):
            strings.extend(text.encode() + b"\0")
            return len(strings) - len(text) - 1

        def id_of(kind):
            if kind not in ids:
                types.append(b"")
                ids[kind] = len(types)
                if kind[0] == "*":
                    entry = words(0, 2 << 24, id_of(kind[1:]))
                elif kind[-1] == "]":
                    element, count = kind[:-1].split("[")
                    entry = words(0, 3 << 24, 0, id_of(element), id_of("u32"), int(count))
                elif kind in self.structs:
                    members = self.members(kind)
                    entry = words(name(kind), 4 << 24 | len(members), self.size(kind)) + b"".join(
                        words(name(member), id_of(own), 8 * offset) for member, (offset, own) in members.items()
                    )
                else:
                    entry = words(name(kind), 1 << 24, self.size(kind), 8 * self.size(kind))
                types[ids[kind] - 1] = entry
            return ids[kind]

        for tag in self.structs:
            id_of(tag)
        types.append(
            words(0, 6 << 24 | len(ENUMERATORS), 4) + b"".join(words(name(n), v) for n, v in ENUMERATORS.items())
        )
        body = b"".join(types)
        return self.number(0xEB9F, 2) + b"\1\0" + words(24, 0, len(body), len(body), len(strings)) + body + strings


def add_ring(k):
    """Its pages overlap, which saves room and harms nothing."""
    header = 3 << 27 | 5 if k.order == "big" else 5 << 5 | 3
    record = k.number(header, 4) + k.number(7, 2) + bytes(2) + k.number(1, 4) + b"hi\0\0"
    pages = [
        k.new(
            "buffer_page",
            write=48 + 16 * (index == 3),
            read=16 * (index == 0),
            page=k.add(k.number(1000 * (index + 1), 8) + k.number(48, k.long) + 3 * record),
        )
        for index in range(5)
    ]
    k.link(pages[1:], flagged=pages[1])
    k.rings.append(pages)
    ring = k.new(
        "ring_buffer_per_cpu",
        nr_pages=4,
        reader_page=pages[0],
        head_page=pages[1],
        commit_page=pages[3],
        tail_page=pages[4],
        entries=20,
        overrun=8,
        read=1,
    )
    return k.new("trace_buffer", buffers=k.longs(ring, 0))


def add_buffers(k):
    nop = k.new("tracer", name="nop")
    scratch = k.new("trace_scratch", text_addr=k.base, nr_entries=1, entries__mod_name="mod")
    k.list(
        "ftrace_trace_arrays",
        k.new(
            "trace_array",
            "global_trace",
            array_buffer__buffer=add_ring(k),
            max_buffer__buffer=add_ring(k),
            allocated_snapshot=1,
            current_trace=nop,
        ),
        k.new("trace_array", name="old", array_buffer__buffer=add_ring(k), current_trace=nop, flags=4, scratch=scratch),
    )
    k.longs(0, k.string("local"), 1, symbol="trace_clocks")
    k.add(k.number(2, 4), "nr_cpu_ids")
    k.new("cpumask", "__cpu_possible_mask", bits=k.number(3, k.long))


def add_events(k):
    def field(name, kind, offset, size):
        return k.new("ftrace_event_field", name=name, type=kind, offset=offset, size=size, len=size)

    k.list("ftrace_common_fields", field("common_pid", "int", 4, 4), field("common_type", "unsigned short", 0, 2))
    plain, call_data = k.new("trace_event_class", system="lab"), k.new("syscall_metadata")
    k.link([plain + k.place("trace_event_class", "fields")[0], field("text", "char[]", 8, 4)])
    k.link([call_data, field("fd", "int", 8, 4)])
    k.list(
        "ftrace_events",
        k.new(
            "trace_event_call",
            tp=k.new("tracer", name="one"),
            flags=8,
            event__type=7,
            print_fmt='"%s", REC->text',
            **{"class": plain},
        ),
        k.new(
            "trace_event_call",
            name="sys_enter_close",
            event__type=8,
            print_fmt='""',
            data=call_data,
            **{"class": k.new("trace_event_class", system="syscalls", get_fields=1)},
        ),
    )
    probe = k.new(
        "trace_eprobe",
        event_system="lab",
        event_name="one",
        devent__ops=k.longs(0, symbol="eprobe_dyn_event_ops"),
        tp__event=k.new("trace_probe_event", class__system="lab", call__name="probe"),
    )
    k.list("dyn_event_list", probe + k.place("trace_eprobe", "devent")[0])


def add_modules(k):
    table = k.new("mod_kallsyms", symtab=k.new("elf_sym", st_value=k.base), num_symtab=1, strtab="init", typetab="t")
    module = k.new("module", name="mod", mem__base=k.base, mem__size=64, kallsyms=table)
    k.list("modules", module + k.place("module", "list")[0])
    k.list("btf_modules", k.new("btf_module", module=module, btf=k.new("btf", data="types", data_size=5)))
    freed = k.new("ftrace_mod_map", mod=module)
    k.link([freed + k.place("ftrace_mod_map", "funcs")[0], k.new("ftrace_mod_func", name="gone", ip=k.base)])
    k.list("ftrace_mod_maps", freed)
    k.list("bpf_kallsyms", k.new("bpf_ksym", start=k.base, name="prog") + k.place("bpf_ksym", "lnode")[0])


def add_the_rest(k):
    k.string("Linux version 6.12.0", "linux_banner")
    k.new("clocksource", "clocksource_jiffies", mult=4000000 << 8, shift=8)
    k.longs(
        k.new("saved_cmdlines_buffer", map_cmdline_to_pid=k.add(k.number(1, 4)), cmdline_num=1, saved_cmdlines="init"),
        symbol="savedcmd",
    )
    k.longs(k.add(k.number(1, 4) * 3), symbol="tgid_map")
    k.longs(2, symbol="tgid_map_max")
    k.longs(k.string('say "%d"\n', "__start_rodata"), symbol="__start___trace_bprintk_fmt")
    k.symbols["__end_rodata"] = k.longs(symbol="__stop___trace_bprintk_fmt")
    k.list("trace_bprintk_fmt_list", k.new("trace_bprintk_fmt", fmt="\t%s"))
    k.new("tk_data", "tk_core", timekeeper__tkr_mono__base=9000, timekeeper__offs_real=10**18)
    k.new("rq", "runqueues", clock=9500)
    k.longs(0, 0, symbol="__per_cpu_offset")
    k.longs(k.base, symbol="vmemmap_base")
    k.add(bytes(4), "panic_cpu")
    k.add(k.number(1, 4), "__sched_clock_stable")
    k.add(k.number(500, 8), "__sched_clock_offset")


def add_log(k):
    """printk_ringbuffer.h: both rings have wrapped, and the newest message is still being written."""
    reserved, finalized, reusable = 0, 2, 3
    messages = [
        (reusable, "overwritten", {}),
        (finalized, "from\\user\n", dict(facility=1, level=4, caller_id=13)),
        (finalized, "", dict(level=6)),
        (finalized, "Kernel panic - not syncing: test", dict(caller_id=1 << 31 | 1)),
        (reserved, "unfinished", {}),
    ]
    data, first, position = k.add(bytes(256)), 6, 200
    descriptors, infos = (k.add(bytes(8 * k.size(tag))) for tag in ("prb_desc", "printk_info"))
    for number, (state, text, more) in enumerate(messages, first):
        size = k.long + len(text) + -len(text) % k.long
        start = position if position % 256 + size < 256 else position + -position % 256
        place = dict(text_blk_lpos__begin=position, text_blk_lpos__next=start + size)
        place = place if text else dict.fromkeys(place, 3)
        k.set("prb_desc", descriptors + number % 8 * k.size("prb_desc"), state_var=state << 8 * k.long - 2, **place)
        info = infos + number % 8 * k.size("printk_info")
        k.set("printk_info", info, seq=number, ts_nsec=1000 * number, text_len=len(text), **more)
        if text:
            k.put(data + start % 256 + k.long, text.encode())
            position = start + size
    ring = k.new("printk_ringbuffer", text_data_ring__size_bits=8, text_data_ring__data=data)
    last = first + len(messages) - 1
    k.set("prb_desc_ring", ring, count_bits=3, descs=descriptors, infos=infos, tail_id=first, head_id=last)
    k.longs(ring, symbol="prb")


def add_kallsyms(k, has_base):
    """Returns the lines of VMCOREINFO that locate them. The kernel's image has no tag."""
    k.add(k.btf(), "__start_BTF")
    k.add(b"", "__stop_BTF")
    untag = TAG_MASK if k.base >> 55 & 1 else 0
    noted = {
        "_stext": k.base,
        "kallsyms_num_syms": k.add(k.number(len(k.symbols), 4)),
        "kallsyms_names": k.add(
            b"".join(
                bytes([len(name) + 1]) + (b"T" if name in k.functions else b"D") + name.encode() for name in k.symbols
            )
        ),
        "kallsyms_token_table": k.add(b"".join(bytes([code, 0]) for code in range(128))),
        "kallsyms_token_index": k.add(b"".join(k.number(2 * (code % 128), 2) for code in range(256))),
        "kallsyms_offsets": k.add(b""),
    }
    for address in k.symbols.values():
        k.add(k.number((address - k.base - (0 if has_base else len(k.memory))) % 2**32, 4))
    if has_base:
        noted["kallsyms_relative_base"] = k.longs(k.base | untag)
    return "".join(f"SYMBOL({name})={address | untag:x}\n" for name, address in noted.items())


def kernel(*arguments, **options):
    k = Kernel(*arguments, **options)
    for part in add_buffers, add_events, add_modules, add_log, add_the_rest:
        part(k)
    return k


def note(text, order="little"):
    sizes = b"".join(number.to_bytes(4, order) for number in (11, len(text), 0))
    return sizes + b"VMCOREINFO\0\0" + text.encode() + bytes(-len(text) % 4)


def dump_of(k, page_shift=12, built_bits=48, used_bits=48, ram=0x40000000):
    """The kernel and its page tables. It is of x86-64 if it lies where that has it; their entries look alike."""
    names = k.add(b"Linux".ljust(130, b"\0") + b"6.12.0\0") | TAG_MASK
    noted, page, start = add_kallsyms(k, True), 1 << page_shift, k.base | TAG_MASK
    memory = k.memory + bytes(-len(k.memory) % page + page)
    root, tables = len(memory), {}
    memory += bytes(page)
    bits = built_bits if page_shift == 16 else used_bits
    for offset in range(0, root, page):
        table = root
        for shift in reversed(range(page_shift, bits, page_shift - 3)):
            entry = table + 8 * ((start + offset) % 2**bits >> shift) % page
            if shift > page_shift and entry not in tables:
                tables[entry] = len(memory)
                memory += bytes(page)
            table = tables.get(entry, offset)
            memory[entry : entry + 8] = k.number(ram + table | 3, 8)
    text = (
        f"OSRELEASE=6.12.0\nPAGESIZE={page}\n{noted}SYMBOL(swapper_pg_dir)={start + root:x}\n"
        f"SYMBOL(init_uts_ns)={names:x}\nOFFSET(uts_namespace.name)=0\n"
    )
    if k.base == X86_BASE:
        text += f"SYMBOL(init_top_pgt)={start + root:x}\nNUMBER(phys_base)={ram - (X86_BASE - X86_IMAGE_MAP)}\n"
    else:
        text += (
            f"NUMBER(VA_BITS)={built_bits}\nNUMBER(TCR_EL1_T1SZ)={64 - used_bits:#x}\n"
            f"NUMBER(kimage_voffset)={start - ram:#x}\nNUMBER(KERNELPACMASK)={0x7F << 48:#x}\n"
        )
    memory += note(text, k.order).ljust(BLOCK, b"\0")
    pages = {ram + at: bytes(memory[at : at + BLOCK]) for at in range(0, len(memory), BLOCK)}
    return forms.Dump(k.notes + note(text, k.order), pages, k.order)


def seed(order, long_size, has_base):
    k = kernel(order, long_size)
    if long_size == 8:
        hung.add_tasks(k, "orc" if has_base else "arm64")
    noted = add_kallsyms(k, has_base)
    k.put(BASE, struct.pack("<BH", (order == "big") | (long_size == 4) << 1 | (not has_base) << 3, 0) + noted.encode())
    return k.memory


if __name__ == "__main__":
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    for order, long_size, has_base in ("little", 8, True), ("little", 8, False), ("big", 4, True):
        name = f"{order}-{8 * long_size}{'' if has_base else '-relative'}"
        (out / name).write_bytes(seed(order, long_size, has_base))
    for unwinder, base in ("orc", X86_BASE), ("frame-pointers", X86_BASE), ("arm64", ARM64_BASE):
        k = kernel(base=base)
        hung.add_tasks(k, unwinder)
        (out / unwinder).write_bytes(forms.to_elf(dump_of(k)))
    in_memory = note("OSRELEASE=6.12.0\nSYMBOL(_stext)=1\n").ljust(BLOCK, b"\0")
    tiny = forms.Dump(note("A=1\n"), {BLOCK: bytes(BLOCK), 3 * BLOCK: in_memory})
    (out / "sides").write_text(
        "clock local -5\nnow 9\ntask pid=1 state=D since=7 comm=\\x41\n\tf+0x1\n3,1,5,-,caller=T1;a\n"
    )
    (out / "elf").write_bytes(forms.to_elf(tiny))
    (out / "lzo").write_bytes(forms.to_kdump(tiny, "lzo"))
    (out / "flattened").write_bytes(forms.flatten(forms.to_kdump(tiny, "zlib"), 3000))
