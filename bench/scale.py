#!/usr/bin/env python3
"""Makes a large capture from a small one, by repeating its records later in time.

usage: scale.py FOLDER NEW_FOLDER ROUNDS [CPUS]
"""
import re
import shutil
import struct
import sys
from pathlib import Path
from typing import Iterator

PADDING, TIME_STAMP = 29, 31
DELTA_BITS = 27
GAP_NS = 10**6  # between two rounds
PERF_SAMPLE, PERF_FINISHED_ROUND = 9, 68
PERF_BEFORE_TIME = 0x10003  # the members of a sample that precede its time: identifier, ip and tid


class Layout:
    """How the traced machine lays out a page."""

    def __init__(self, capture: Path) -> None:
        fields = re.findall(r"(\w+);\s+offset:(\d+);\s+size:(\d+)", (capture / "events/header_page").read_text())
        places = {name: (int(offset), int(size)) for name, offset, size in fields}
        self.data_offset = places["data"][0]
        self.page_size = sum(places["data"])
        self.big_endian = "s390" in str(capture)
        order = ">" if self.big_endian else "<"
        self.header = struct.Struct(order + ("QQ" if places["commit"][1] == 8 else "QI"))
        self.word = struct.Struct(order + "I")

    def walk(self, pages: bytearray, start: int) -> Iterator[tuple[int, int, int]]:
        """The offset, type_len and time of each record in the page at `start`."""
        time, commit = self.header.unpack_from(pages, start)
        at = start + self.data_offset
        end = at + commit % (1 << 30)
        while at + 8 <= end:
            kind, delta = self.read_head(pages, at)
            second = self.word.unpack_from(pages, at + 4)[0]
            if kind == PADDING and delta == 0:
                break
            time = (0 if kind == TIME_STAMP else time) + delta + (second << DELTA_BITS if kind > PADDING else 0)
            yield at, kind, time
            at += 4 + second if kind in (0, PADDING) else 8 if kind > PADDING else 4 + 4 * kind

    def read_head(self, pages: bytearray, at: int) -> tuple[int, int]:
        """A record's type_len and time delta."""
        head: int = self.word.unpack_from(pages, at)[0]
        return divmod(head, 1 << DELTA_BITS) if self.big_endian else (head % 32, head // 32)

    def delay_page(self, pages: bytearray, start: int, delay: int) -> None:
        time, commit = self.header.unpack_from(pages, start)
        self.header.pack_into(pages, start, time + delay, commit)

    def set_stamp(self, pages: bytearray, at: int, time: int) -> None:
        high, low = divmod(time, 1 << DELTA_BITS)
        head = TIME_STAMP << DELTA_BITS | low if self.big_endian else low * 32 + TIME_STAMP
        self.word.pack_into(pages, at, head)
        self.word.pack_into(pages, at + 4, high % (1 << 32))


def copy_all_but_pages(source: Path, target: Path) -> None:
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("per_cpu", "*.txt"))


def scale(source: Path, target: Path, rounds: int, cpus: int = 0) -> None:
    """CPUs beyond the capture's own repeat those, each a little later."""
    layout = Layout(source)
    originals = [bytearray(path.read_bytes()) for path in sorted(source.glob("per_cpu/*/trace_pipe_raw"))]
    starts = [range(0, len(pages), layout.page_size) for pages in originals]
    records = [[each for start in starts[i] for each in layout.walk(pages, start)] for i, pages in enumerate(originals)]
    period = max(cpu[-1][2] for cpu in records if cpu) - min(cpu[0][2] for cpu in records if cpu) + GAP_NS
    copy_all_but_pages(source, target)
    for number in range(cpus or len(originals)):
        copy, original = divmod(number, len(originals))
        stamps = [(at, time) for at, kind, time in records[original] if kind == TIME_STAMP]
        (target / f"per_cpu/cpu{number}").mkdir(parents=True)
        with open(target / f"per_cpu/cpu{number}/trace_pipe_raw", "wb") as out:
            for turn in range(rounds):
                pages, delay = bytearray(originals[original]), turn * period + copy * 1009
                for start in starts[original]:
                    layout.delay_page(pages, start, delay)
                for at, time in stamps:
                    layout.set_stamp(pages, at, time + delay)
                out.write(pages)


def scale_perf(source: Path, target: Path, wanted: int) -> None:
    """Repeats the samples of a plain little-endian perf.data, until there are about that many."""
    data = source.read_bytes()
    attributes, _, start, size = struct.unpack_from("<4Q", data, 24)
    time_offset = 8 + 8 * (struct.unpack_from("<Q", data, attributes + 24)[0] & PERF_BEFORE_TIME).bit_count()
    repeated, times, at = bytearray(), {}, start
    while at < start + size:
        kind, _, length = struct.unpack_from("<IHH", data, at)
        if kind == PERF_SAMPLE:
            times[len(repeated) + time_offset] = struct.unpack_from("<Q", data, at + time_offset)[0]
        if kind in (PERF_SAMPLE, PERF_FINISHED_ROUND):
            repeated += data[at : at + length]
        at += length
    turns, period = range(1, round(wanted / len(times))), max(times.values()) - min(times.values()) + GAP_NS
    head, tail, added = bytearray(data[:at]), bytearray(data[at:]), len(repeated) * len(turns)
    struct.pack_into("<Q", head, 48, size + added)
    # The features follow the data, and a table there holds their offsets.
    for feature in range(int.from_bytes(head[72:104], "little").bit_count()):
        struct.pack_into("<Q", tail, 16 * feature, struct.unpack_from("<Q", tail, 16 * feature)[0] + added)
    with open(target, "wb") as out:
        out.write(head)
        for turn in turns:
            for offset, time in times.items():
                struct.pack_into("<Q", repeated, offset, time + turn * period)
            out.write(repeated)
        out.write(tail)


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    scale(Path(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:]))
