"""Builds hitrace's raw files, as OpenHarmony's trace_content.h lays them out."""
import struct

import built

LINUX, HONGMENG = 0, 1
FORMATS, CMDLINES, TGIDS, FIRST_CPU, HEADER_PAGE, PRINTK_FORMATS, KALLSYMS, BASE_INFO = 1, 2, 3, 4, 30, 31, 32, 33
SWITCH_ID = 32771
SWITCH_FORMAT = (
    f"name: sched_switch\nID: {SWITCH_ID}\nformat:\n"
    + "".join(
        f"\tfield:{field};\toffset:{offset};\tsize:{size};\tsigned:{int(offset > 3)};\n" + "\n" * (offset == 4)
        for field, offset, size in [
            ("unsigned short common_type", 0, 2),
            ("unsigned char common_flags", 2, 1),
            ("unsigned char common_preempt_count", 3, 1),
            ("int common_pid", 4, 4),
            ("char pname[16]", 8, 16),
            ("int prev_tid", 24, 4),
            ("int pprio", 28, 4),
            ("long pstate", 32, 8),
            ("char nname[16]", 40, 16),
            ("int next_tid", 56, 4),
            ("int nprio", 60, 4),
        ]
    )
    + (
        '\nprint fmt: "prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s" '
        '" ==> next_comm=%s next_pid=%d next_prio=%d", REC->pname,'
        " REC->prev_tid, REC->pprio, hm_trace_tcb_state2str(REC->pstate), REC->nname, REC->next_tid, REC->nprio\n"
    )
)


def section(kind, data):
    data = data.encode() if isinstance(data, str) else data
    return struct.pack("<II", kind, len(data)) + data


def header(kind, cpus, is_32_bit=False):
    return struct.pack("<HBxHxxI", 0xDF49, kind, 1, cpus << 1 | is_32_bit)


def wrap(capture, pages_at_once=2):
    """A capture folder as a file of type 0, as if its buffers had been emptied again and again."""
    cpus = {int(path.parent.name[3:]): path.read_bytes() for path in sorted(capture.glob("per_cpu/*/trace_pipe_raw"))}
    size = pages_at_once * built.PAGE
    sides = {
        CMDLINES: "saved_cmdlines",
        TGIDS: "saved_tgids",
        HEADER_PAGE: "events/header_page",
        PRINTK_FORMATS: "printk_formats",
        KALLSYMS: "kallsyms",
    }
    return b"".join(
        [
            header(LINUX, max(cpus) + 1, "arm-" in capture.name),
            section(BASE_INFO, b"KERNEL_VERSION: " + (capture / "version").read_bytes()),
            section(FORMATS, b"".join(path.read_bytes() for path in sorted(capture.glob("events/*/*/format")))),
            *(
                section(FIRST_CPU + cpu, data[at : at + size])
                for at in range(0, max(map(len, cpus.values())), size)
                for cpu, data in cpus.items()
            ),
            *(
                section(kind, (capture / name).read_bytes())
                for kind, name in sides.items()
                if (capture / name).exists()
            ),
        ]
    )


def switch(time, before, after, state):
    return built.Record(
        time,
        "sched_switch",
        struct.pack(
            "<HBBi16siiq16sii",
            SWITCH_ID,
            0,
            0,
            after,
            built.TASKS[before].encode(),
            before,
            20,
            state,
            built.TASKS[after].encode(),
            after,
            -2,
        ),
    )


def hongmeng_page(cpu, records):
    """What follows the end of the records is left over from before."""
    data = b"".join(struct.pack("<IH", item.time - records[0].time, len(item.data)) + item.data for item in records)
    return (struct.pack("<QQB", records[0].time, 4046, cpu) + data + bytes(6)).ljust(built.PAGE, b"\x55")


def hongmeng_pages(cpus, per_page=50):
    groups = [
        (cpu, records[at : at + per_page]) for cpu, records in cpus.items() for at in range(0, len(records), per_page)
    ]
    return [hongmeng_page(cpu, records) for cpu, records in sorted(groups, key=lambda group: group[1][0].time)]


def hongmeng(pages, formats=None):
    formats = formats or "".join(map(built.format_text, [*built.EVENTS, "print"]))
    return b"".join(
        [
            header(HONGMENG, 4),
            section(FORMATS, formats),
            *(section(FIRST_CPU, b"".join(pages[at : at + 4])) for at in range(0, len(pages), 4)),
            section(CMDLINES, built.cmdlines()),
            section(TGIDS, "12 11\n"),
        ]
    )
