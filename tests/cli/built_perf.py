"""Builds what perf would record on the made-up machine of built.py, as perf.data-file-format.txt describes it."""
import struct
import subprocess

import built

IP, TID, TIME, READ, CALLCHAIN, ID, CPU, PERIOD, RAW, WEIGHT, IDENTIFIER = (
    1 << bit for bit in (0, 1, 2, 4, 5, 6, 7, 8, 10, 14, 16)
)
USUAL = IDENTIFIER | IP | TID | TIME | CPU | PERIOD | RAW
KERNEL, USER = 2**64 - 128, 2**64 - 512  # the marks in a call chain
CPUS = 4
EVENTS = [*built.EVENTS, "cycles"]


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


ROUND, STARTED = record(68), record(82)


def padded(data):
    return data + bytes(-len(data) % 8)


def string(text):
    return struct.pack("<I", 64) + text.encode().ljust(64, b"\0")


def tracing_data(kallsyms=""):
    """It is the start of a trace.dat."""

    def sized(code, text):
        return struct.pack("<" + code, len(text)) + text.encode()

    def formats(system):
        names = [name for name in built.EVENTS if built.EVENTS[name][0] == system]
        return struct.pack("<I", len(names)) + b"".join(sized("Q", built.format_text(name)) for name in names)

    systems = sorted({system for system, _, _ in built.EVENTS.values()} - {"ftrace"})
    return b"".join(
        [
            b"\x17\x08Dtracing0.6\0",
            struct.pack("<BBI", 0, 8, built.PAGE),
            b"header_page\0",
            sized("Q", built.HEADER_PAGE),
            b"header_event\0",
            sized("Q", ""),
            formats("ftrace"),
            struct.pack("<I", len(systems)),
            *(system.encode() + b"\0" + formats(system) for system in systems),
            sized("I", kallsyms),
            sized("I", ""),
            sized("Q", "11 stale\n"),
        ]
    )


def compressed(records, kind=81, size=700):
    """One frame, cut anywhere."""
    frame = subprocess.run(
        ["zstd", "-1", "--no-check"], input=b"".join(records), capture_output=True, check=True
    ).stdout
    pieces = [frame[at : at + size] for at in range(0, len(frame), size)]
    return [record(kind, piece if kind == 81 else padded(struct.pack("<Q", len(piece)) + piece)) for piece in pieces]


class Perf:
    """One way of recording. Its methods make records, and put them in a file or a pipe."""

    def __init__(self, fields=USUAL, per_thread=False, clock=None, period=1, events=EVENTS):
        self.fields, self.per_thread, self.clock, self.period, self.events = fields, per_thread, clock, period, events

    def id(self, event, cpu):
        return 1000 + CPUS * EVENTS.index(event) + cpu

    def pick(self, *parts):
        return b"".join(struct.pack("<" + code, *values) for field, code, *values in parts if self.fields & field)

    def sample(self, cpu, item, tid=None, tgid=None, chain=()):
        tid = struct.unpack_from("<i", item.data, 4)[0] if tid is None else tid
        raw = item.data + bytes((4 - len(item.data)) % 8)
        return record(
            9,
            self.pick(
                (IDENTIFIER, "Q", self.id(item.event, cpu)),
                (IP, "Q", built.WORK),
                (TID, "ii", tid if tgid is None else tgid, tid),
                (TIME, "Q", item.time),
                (ID, "Q", self.id(item.event, cpu)),
                (CPU, "II", cpu, 0),
                (PERIOD, "Q", 1),
                (READ, "6Q", 2, 99, 1, 1000, 2, 1001),
                (CALLCHAIN, f"{1 + len(chain)}Q", len(chain), *chain),
                (RAW, f"I{len(raw)}s", len(raw), raw),
                (WEIGHT, "Q", 7),
            ),
        )

    def other(self, cpu, time):
        return self.sample(cpu, built.sample(time)._replace(event="cycles"))

    def side(self, kind, body, cpu, time):
        """What perf writes about the start has no time and no ID."""
        number = self.id("sample", cpu) if time else 0
        return record(
            kind,
            body
            + self.pick(
                (TID, "ii", 0, 0), (TIME, "Q", time), (ID, "Q", number), (CPU, "II", cpu, 0), (IDENTIFIER, "Q", number)
            ),
        )

    def comm(self, tid, name, time=0, cpu=0, tgid=None):
        return self.side(3, struct.pack("<ii", tgid or tid, tid) + padded(name.encode() + b"\0"), cpu, time)

    def fork(self, tid, parent, time, cpu=0, tgid=None):
        return self.side(7, struct.pack("<iiiiQ", tgid or tid, parent, tid, parent, time), cpu, time)

    def lost(self, cpu, time, count):
        return self.side(2, struct.pack("<QQ", self.id("sample", cpu), count), cpu, time)

    def runs(self, cpus, length=100):
        """Rounds, in each of which every CPU's ring is emptied of about `length` samples."""
        times = sorted(item.time for items in cpus.values() for item in items)
        ends = [*times[length * len(cpus) :: length * len(cpus)], 2**64]
        return [
            [
                *(self.sample(cpu, item) for cpu, items in cpus.items() for item in items if start <= item.time < end),
                ROUND,
            ]
            for start, end in zip([0, *ends], ends)
        ]

    def attributes(self, event):
        flags = 1 << 18 | (self.clock is not None) << 25
        head = struct.pack(
            "<IIQQQQQ", 2 * (event in built.IDS), 128, built.IDS.get(event, 0), self.period, self.fields, 0b1101, flags
        )
        return (head.ljust(92, b"\0") + struct.pack("<i", self.clock or 0)).ljust(128, b"\0")

    def ids(self, event):
        return b"".join(struct.pack("<Q", self.id(event, cpu)) for cpu in range(CPUS))

    def start(self):
        index = [
            struct.pack("<QQqq", self.id(event, cpu), cpu, -1 if self.per_thread else cpu, -1)
            for event in self.events
            for cpu in range(CPUS)
        ]
        return b"".join(
            [
                record(69, struct.pack("<Q", len(index)) + b"".join(index)),
                *(self.comm(pid, name) for pid, name in built.TASKS.items()),
                STARTED,
            ]
        )

    def features(self):
        return {3: string("host"), 4: string("6.12.0"), 6: string("x86_64"), 7: struct.pack("<II", CPUS, CPUS)}

    def file(self, records, finished=True, features=()):
        features = sorted(
            item for item in {1: tracing_data(), **self.features(), **dict(features)}.items() if item[1] is not None
        )
        ids, data = b"".join(map(self.ids, self.events)), self.start() + b"".join(records)
        events = b"".join(
            self.attributes(event) + struct.pack("<QQ", 104 + 8 * CPUS * index, 8 * CPUS)
            for index, event in enumerate(self.events)
        )
        data_at = 104 + len(ids) + len(events)
        table, at = b"", data_at + len(data) + 16 * len(features)
        for _, content in features:
            table, at = table + struct.pack("<QQ", at, len(content)), at + len(content)
        header = b"PERFILE2" + struct.pack(
            "<8Q", 104, 144, 104 + len(ids), len(events), data_at, len(data) * finished, 0, 0
        )
        header += sum(1 << number for number, _ in features).to_bytes(32, "little")
        return header + ids + events + data + (table + b"".join(content for _, content in features)) * finished

    def pipe(self, records=()):
        formats = padded(tracing_data())
        return b"".join(
            [
                b"PERFILE2",
                struct.pack("<Q", 16),
                *(record(64, self.attributes(event) + self.ids(event)) for event in self.events),
                *(record(80, struct.pack("<Q", number) + content) for number, content in self.features().items()),
                record(66, struct.pack("<II", len(formats), 0)),
                formats,
                self.start(),
                *records,
            ]
        )
