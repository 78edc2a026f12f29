"""Builds call graphs, function traces and stack traces on the made-up machine of built.py."""
import struct

import built

FUNCTIONS = ["vfs_read", "lock", "copy", "schedule", "finish_task_switch.isra.0", "irq", "do_idle"]
ADDRESSES = {name: 0xFFFFFFFF81001000 + 0x100 * index for index, name in enumerate(FUNCTIONS)}
KALLSYMS = built.KALLSYMS.replace("ffffffff81000400 T _etext\n", "") + "".join(
    f"{address:x} T {name}\n" for name, address in {**ADDRESSES, "_etext": 0xFFFFFFFF81002000}.items()
)

# Each field is its declaration, offset and size.
FORMATS = {
    "function": (1, [("unsigned long ip", 8, 8), ("unsigned long parent_ip", 16, 8)]),
    "kernel_stack": (4, [("int size", 8, 4), ("unsigned long caller[]", 16, 0)]),
    "funcgraph_exit": (
        10,
        [
            ("unsigned long func", 8, 8),
            ("int depth", 16, 4),
            ("unsigned int overrun", 20, 4),
            ("unsigned long long calltime", 24, 8),
            ("unsigned long long rettime", 32, 8),
        ],
    ),
    "funcgraph_entry": (11, [("unsigned long func", 8, 8), ("int depth", 16, 4)]),
}


def record(time, pid, event, layout, *values):
    return built.Record(built.START + time, event, struct.pack("<HBBi" + layout, FORMATS[event][0], 0, 0, pid, *values))


def entry(time, name, depth, pid=11):
    return record(time, pid, "funcgraph_entry", "Qi", ADDRESSES[name], depth)


def leave(time, name, depth, since, pid=11):
    return record(
        time, pid, "funcgraph_exit", "QiIQQ", ADDRESSES[name], depth, 0, built.START + since, built.START + time
    )


def call(name, start, end, *inside, depth=0, pid=11):
    """Each of `inside` is a record, or the arguments of a call."""
    records = [entry(start, name, depth, pid)]
    for item in inside:
        records += [item] if isinstance(item, built.Record) else call(*item, depth=depth + 1, pid=pid)
    return records + [leave(end, name, depth, start, pid)]


def traced(time, name, caller, pid=11):
    return record(time, pid, "function", "QQ", ADDRESSES[name], ADDRESSES[caller] + 9)


def stack(time, *names, pid=11):
    """The innermost function comes first."""
    return record(
        time, pid, "kernel_stack", f"ii{len(names)}Q", len(names), 0, *(ADDRESSES[name] + 9 for name in names)
    )


def capture(folder, cpus, tracer="function_graph", **sides):
    common = built.format_text("sample").split("format:\n")[1].split("\n\n")[0]
    for name, (number, fields) in FORMATS.items():
        own = "".join(
            f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{int(declaration.startswith('int'))};\n"
            for declaration, offset, size in fields
        )
        built.write(
            folder / "events/ftrace" / name / "format",
            f'name: {name}\nID: {number}\nformat:\n{common}\n\n{own}\nprint fmt: ""\n',
        )
    in_order = {cpu: sorted(records, key=lambda item: item.time) for cpu, records in cpus.items()}
    return built.capture(folder, in_order, **{"kallsyms": KALLSYMS, "current_tracer": tracer + "\n", **sides})
