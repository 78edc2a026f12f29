"""Builds the captures of a made-up 64-bit machine, so that a test knows every record that it should get back."""
import functools
import random
import struct
from typing import NamedTuple

import tracedat
from support import SCRATCH

PAGE = 4096
SECOND = 10**9
START = 100 * SECOND
TASKS = {11: "init", 12: "kworker/0:1", 13: "two words", 14: "kworker/1:0"}
MARK_WRITE, WORK = 0xFFFFFFFF81000100, 0xFFFFFFFF81000200
KALLSYMS = (
    "ffffffff81000000 T _stext\nffffffff81000100 t tracing_mark_write\n"
    "ffffffff81000200 T do_work\nffffffff81000300 T do_rest\nffffffff81000400 T _etext\n"
)
HEADER_PAGE = (
    "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
    "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
    "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
    "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;\n"
)

# Each field is its declaration and its code for the struct module.
COMMON = [
    ("unsigned short common_type", "H"),
    ("unsigned char common_flags", "B"),
    ("unsigned char common_preempt_count", "B"),
    ("int common_pid", "i"),
]
EVENTS = {
    "print": ("ftrace", [("unsigned long ip", "Q"), ("char buf[]", "0s")], '"%ps: %s", (void *)REC->ip, REC->buf'),
    "sched_switch": (
        "sched",
        [
            ("char prev_comm[16]", "16s"),
            ("pid_t prev_pid", "i"),
            ("int prev_state", "i"),
            ("char next_comm[16]", "16s"),
            ("pid_t next_pid", "i"),
            ("int next_prio", "i"),
        ],
        '"%s ==> %s", REC->prev_comm, REC->next_comm',
    ),
    "irq_handler_entry": (
        "irq",
        [("int irq", "i"), ("__data_loc char[] name", "I")],
        '"irq=%d name=%s", REC->irq, __get_str(name)',
    ),
    "irq_handler_exit": ("irq", [("int irq", "i"), ("int ret", "i")], '"irq=%d ret=%d", REC->irq, REC->ret'),
    "cpu_idle": ("power", [("u32 state", "I"), ("u32 cpu_id", "I")], '"state=%u cpu_id=%u", REC->state, REC->cpu_id'),
    "cpu_frequency": (
        "power",
        [("u32 state", "I"), ("u32 cpu_id", "I")],
        '"state=%u cpu_id=%u", REC->state, REC->cpu_id',
    ),
    "sample": (
        "demo",
        [("int level", "i"), ("u32 mask", "I"), ("u64 big", "Q"), ("char word[8]", "8s")],
        '"level=%d mask=%x big=%llu word=%s", REC->level, REC->mask, REC->big, REC->word',
    ),
    "typed": (
        "demo",
        [("void * object", "Q"), ("void * function", "Q"), ("dev_t dev", "I"), ("u8 bytes[4]", "4s")],
        '"%p %ps %d,%d", REC->object, REC->function, REC->dev >> 20, REC->dev & 0xfffff',
    ),
}
IDS = {name: 5 + 100 * index for index, name in enumerate(EVENTS)}


class Record(NamedTuple):
    time: int
    event: str
    data: bytes
    lost: int | None = None  # records lost before this one; 0 if the count is not stored


def record(time, pid, event, *values, tail=b""):
    layout = "<" + "".join(code for _, code in COMMON + EVENTS[event][1])
    data = struct.pack(layout, IDS[event], 0, 0, pid, *values) + tail
    return Record(time, event, data + bytes(-len(data) % 4))


def sample(time, level=0, pid=11):
    return record(time, pid, "sample", level, 0, 0, b"")


def marker(time, text, pid=11):
    return record(time, pid, "print", MARK_WRITE, b"", tail=text + b"\n\0")


def switch(time, before, after, state=1):
    return record(
        time,
        before,
        "sched_switch",
        TASKS.get(before, "swapper").encode(),
        before,
        state,
        TASKS.get(after, "swapper").encode(),
        after,
        120,
    )


def irq_entry(time, pid=11):
    return record(time, pid, "irq_handler_entry", 9, 5 << 16 | 16, tail=b"acpi\0")


def irq_exit(time, pid=11):
    return record(time, pid, "irq_handler_exit", 9, 1)


def page(records):
    data, time, lost = b"", records[0].time, records[0].lost
    for item in records:
        high, delta = divmod(item.time - time, 1 << 27)
        if high:
            data, delta = data + struct.pack("<II", delta << 5 | 30, high), 0
        size, time = len(item.data), item.time
        data += struct.pack("<I", delta << 5 | size // 4) if size <= 112 else struct.pack("<II", delta << 5, size + 4)
        data += item.data
    flags = 0 if lost is None else 3 << 30 if lost else 1 << 31
    return (struct.pack("<QQ", records[0].time, len(data) | flags) + data + struct.pack("<Q", lost or 0)).ljust(
        PAGE, b"\0"
    )


def pages(records, per_page=50):
    groups = []
    for item in records:
        if not groups or len(groups[-1]) == per_page or item.lost is not None or item.time < groups[-1][-1].time:
            groups.append([])
        groups[-1].append(item)
    return b"".join(map(page, groups))


def format_text(name):
    def declare(fields, offset):
        text = ""
        for declaration, code in fields:
            size = struct.calcsize("<" + code)
            text += f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{int(code == 'i')};\n"
            offset += size
        return text

    _, fields, print_fmt = EVENTS[name]
    return (
        f"name: {name}\nID: {IDS[name]}\nformat:\n{declare(COMMON, 0)}\n{declare(fields, 8)}\nprint fmt: {print_fmt}\n"
    )


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def raw(folder, cpu):
    return folder / f"per_cpu/cpu{cpu}/trace_pipe_raw"


def cmdlines():
    return "".join(f"{pid} {name}\n" for pid, name in TASKS.items())


def capture(folder, cpus, **sides):
    """`cpus` maps each number to its records, or to its bytes."""
    for cpu, content in cpus.items():
        write(raw(folder, cpu), content if isinstance(content, bytes) else pages(content))
    for name, (system, _, _) in EVENTS.items():
        write(folder / "events" / system / name / "format", format_text(name))
    write(folder / "events/header_page", HEADER_PAGE)
    defaults = {
        "saved_cmdlines": cmdlines(),
        "kallsyms": KALLSYMS,
        "version": "Linux version 6.12.0 (me@here)\n",
        "trace_clock": "[local] global counter\n",
    }
    for name, text in {**defaults, **sides}.items():
        write(folder / name, text)
    return folder


def steady(count, start=START, step=1000):
    return [sample(start + step * index, index) for index in range(count)]


def merged(cpus):
    """(CPU, time, event) in the order of the output, for CPUs whose time never steps back."""
    return sorted(
        ((cpu, item.time, item.event) for cpu, records in cpus.items() for item in records),
        key=lambda item: (item[1], item[0]),
    )


def workload(count, seed, start=START):
    """A CPU's varied records, with a loss now and then."""
    chance, records, time, pid = random.Random(seed), [], start, 11
    for index in range(count):
        time += chance.choice([0, 1000, 1000, 7000, 20000]) + chance.randrange(2) * chance.randrange(1000)
        kind = chance.randrange(10)
        if kind < 2:
            records.append(switch(time, pid, pid := chance.choice([other for other in [0, *TASKS] if other != pid])))
        elif kind < 4:
            records.append((irq_entry, irq_exit)[kind - 2](time, pid))
        elif kind == 4:
            records.append(marker(time, b"step %d" % index, pid))
        else:
            records.append(
                record(
                    time,
                    pid,
                    "sample",
                    chance.randint(-5, 5),
                    chance.choice([0, 1, 6, 2**32 - 1]),
                    chance.choice([1, 2**63, 2**64 - 1]),
                    chance.choice([b"", b"ab", b"abc", b"b*c", b"12345678"]),
                )
            )
        if index % 701 == 700:
            records[-1] = records[-1]._replace(lost=chance.choice([0, 17]))
    return records


@functools.cache
def small():
    """Shared between tests, like the next two, so never changed."""
    return capture(SCRATCH / "small", {cpu: workload(800, cpu, START + cpu * 300_000) for cpu in (0, 1, 3)})


@functools.cache
def large():
    """Enough for several threads and slices."""
    return capture(SCRATCH / "large", {cpu: workload(12_000, cpu) for cpu in range(4)})


@functools.cache
def huge():
    """Takes long enough to be interrupted."""
    folder = capture(SCRATCH / "huge", {})
    for cpu in range(512):
        raw(folder, cpu).parent.mkdir(parents=True)
        raw(folder, cpu).symlink_to(raw(large(), cpu % 4))
    return folder


def trace_dat(path, cpus, options=(), clock="local", instances=()):
    """A version 6 file. `cpus` lists each CPU's records, and `instances` holds (name, cpus) pairs."""
    files = {f"events/{EVENTS[name][0]}/{name}/format": format_text(name) for name in EVENTS}
    files |= {"events/header_page": HEADER_PAGE, "trace_clock": f"[{clock}]\n"}
    files |= {"kallsyms": KALLSYMS, "saved_cmdlines": cmdlines()}
    buffers = {name: list(map(pages, records)) for name, records in [("", cpus), *instances]}
    return write(path, tracedat.assemble(files, buffers, options))
