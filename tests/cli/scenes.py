"""Builds captures from a real kernel's formats, field by field, for the tests of spans. Times are in microseconds."""
import csv
import functools
import io
import json
import re
from pathlib import Path

import built
from support import Case, fixture

NAMES = {0: "swapper", 11: "ant", 12: "bee", 13: "cat", 14: "dog"}
RUNNABLE, SLEEPING, BLOCKED, DEAD, IDLE, PREEMPTED = 0, 1, 2, 0x20, 0x80, 0x100
IRQS_OFF = 0x01
READ, WRITE, EXIT_GROUP = 0, 1, 231
VERSION = "Linux version 6.12.0-amd64 (me@here)\n"
# Where no fixture has the event, another that the kernel declares with the same fields.
STAND_INS = {"block_rq_requeue": "block_rq_complete"}
SOURCES = ("x86_64-6.12-everything", "x86_64-6.12-stall", "x86_64-6.12-graph-overrun", "x86_64-6.12-sched")
FIELD = re.compile(r"field:(.*?)(\w+)(\[\w*\])?;\toffset:(\d+);\tsize:(\d+);")
IDS = {}


def at(microseconds):
    return built.START + 1000 * microseconds


@functools.cache
def format_of(event):
    """Its system and its text."""
    folders = [*map(fixture, SOURCES), Path(__file__).parent]  # Those that no fixture has are beside this file.
    path = next(path for folder in folders for path in folder.glob(f"events/*/{STAND_INS.get(event, event)}/format"))
    heading = f"name: {event}\nID: {IDS.setdefault(event, 1000 + len(IDS))}\n"
    return path.parent.parent.name, heading + path.read_text().split("\n", 2)[2]


@functools.cache
def fields_of(event):
    return {
        name: ("__data_loc" in kind, int(offset), int(size))
        for kind, name, _, offset, size in FIELD.findall(format_of(event)[1])
    }


def record(time, task, event, flags=0, **values):
    fields = fields_of(event)
    data = bytearray(max(offset + size for _, offset, size in fields.values()))
    for name, value in {
        **{name: "" for name in fields if fields[name][0]},
        **values,
        "common_type": IDS[event],
        "common_pid": task,
        "common_flags": flags,
    }.items():
        is_dynamic, offset, size = fields[name]
        if isinstance(value, str) and (is_dynamic or not size):
            tail = value.encode() + b"\0"
            value = len(tail) << 16 | len(data) if size else 0
            data += tail
        data[offset : offset + size] = (
            value.encode().ljust(size, b"\0")
            if isinstance(value, str)
            else (value % 256**size).to_bytes(size, "little")
        )
    return built.Record(at(time), event, bytes(data + bytes(-len(data) % 4)))


def name_of(pid):
    return NAMES.get(pid, f"task{pid}")


def switch(time, before, after, state=SLEEPING, **values):
    return record(
        time,
        before,
        "sched_switch",
        **{
            "prev_comm": name_of(before),
            "prev_pid": before,
            "prev_prio": 120,
            "prev_state": state,
            "next_comm": name_of(after),
            "next_pid": after,
            "next_prio": 120,
            **values,
        },
    )


def wake(time, waker, pid, cpu=0, event="sched_waking"):
    return record(time, waker, event, comm=name_of(pid), pid=pid, prio=120, target_cpu=cpu)


def tick(time, pid):
    """A record that begins and ends nothing."""
    return record(time, pid, "softirq_raise", vec=1)


def enter(time, pid, number=READ):
    return record(time, pid, "sys_enter", id=number)


def leave(time, pid, number=READ, result=0):
    return record(time, pid, "sys_exit", id=number, ret=result)


def irq(time, pid, number=9, name="acpi"):
    return record(time, pid, "irq_handler_entry", irq=number, name=name)


def irq_end(time, pid, number=9):
    return record(time, pid, "irq_handler_exit", irq=number)


def marker(time, pid, text):
    return record(time, pid, "print", ip=built.MARK_WRITE, buf=text + "\n")


def block(time, step, sector=800, sectors=8, letters="R", pid=11, **values):
    return record(
        time, pid, "block_rq_" + step, dev=254 << 20 | 16, sector=sector, nr_sector=sectors, rwbs=letters, **values
    )


def call(time, pid, function, depth, flags=0):
    return record(time, pid, "funcgraph_entry", flags, func=function, depth=depth)


def call_end(time, pid, function, depth, since):
    return record(time, pid, "funcgraph_exit", func=function, depth=depth, calltime=at(since), rettime=at(time))


def after_loss(item):
    return item._replace(lost=5)


def stats(entries, overrun=0, dropped=0):
    return (
        f"entries: {entries}\noverrun: {overrun}\ncommit overrun: 0\nbytes: 0\n"
        f"dropped events: {dropped}\nread events: 0\n"
    )


def capture(folder, cpus, **sides):
    """`cpus` lists each CPU's records, or its bytes. A side file's name may be a path."""
    for cpu, content in enumerate(cpus):
        if content is not None:
            built.write(
                built.raw(folder, cpu), content if isinstance(content, bytes) else built.pages(content, per_page=30)
            )
    for event in IDS:
        system, text = format_of(event)
        built.write(folder / "events" / system / event / "format", text)
    defaults = {
        "events/header_page": built.HEADER_PAGE,
        "kallsyms": built.KALLSYMS,
        "version": VERSION,
        "trace_clock": "[local] global counter\n",
        "saved_cmdlines": "".join(f"{pid} {name}\n" for pid, name in NAMES.items() if pid),
    }
    for name, text in {**defaults, **sides}.items():
        built.write(folder / name, text)
    return folder


class Scenes(Case):
    def scene(self, *cpus, **sides):
        self.count = getattr(self, "count", 0) + 1
        return capture(self.folder / f"scene{self.count}", cpus, **sides)

    def answer(self, *arguments, status=(0, 3)):
        return json.loads(self.run_program(*arguments, "--json", status=status).stdout)

    def rows(self, *arguments):
        return list(csv.DictReader(io.StringIO(self.text(*arguments, "--to", "csv", status=(0, 3)))))

    def spans(self, *arguments):
        """(name, start, end) for each span that is measured."""
        return sorted(
            (
                row["name"],
                (int(row["start"]) - built.START) / 1000,
                (int(row["start"]) + int(row["duration"]) - built.START) / 1000,
            )
            for row in self.rows("latency", *arguments)
        )
