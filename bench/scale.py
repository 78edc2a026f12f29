#!/usr/bin/env python3
"""Makes a large capture from a small one, by repeating its pages later in time."""
import re
import shutil
import struct
import sys
from pathlib import Path
from typing import Iterator

PADDING, TIME_STAMP = 29, 31
DELTA_BITS = 27
GAP_NS = 60 * 10**9  # from the start of a round's last page to the next round


class Layout:
    """How the traced machine lays out a page."""

    def __init__(self, capture: Path) -> None:
        fields = re.findall(r"(\w+);\s+offset:(\d+);\s+size:(\d+)", (capture / "events/header_page").read_text())
        places = {name: (int(offset), int(size)) for name, offset, size in fields}
        self.data_offset = places["data"][0]
        self.page_size = sum(places["data"])
        self.big_endian = "s390" in capture.name
        order = ">" if self.big_endian else "<"
        self.header = struct.Struct(order + ("QQ" if places["commit"][1] == 8 else "QI"))
        self.word = struct.Struct(order + "I")

    def absolute_stamps(self, pages: bytearray, start: int) -> Iterator[int]:
        """The offset of each absolute stamp in the page at `start`."""
        at = start + self.data_offset
        end = at + self.header.unpack_from(pages, start)[1] % (1 << 30)
        while at + 8 <= end:
            kind, delta = self.read_head(pages, at)
            if kind == PADDING and delta == 0:
                break
            if kind == TIME_STAMP:
                yield at
            if kind in (0, PADDING):
                at += 4 + self.word.unpack_from(pages, at + 4)[0]
            else:
                at += 8 if kind > PADDING else 4 + 4 * kind

    def read_head(self, pages: bytearray, at: int) -> tuple[int, int]:
        """A record's type_len and time delta."""
        head: int = self.word.unpack_from(pages, at)[0]
        return divmod(head, 1 << DELTA_BITS) if self.big_endian else (head % 32, head // 32)

    def delay_page(self, pages: bytearray, start: int, delay: int) -> None:
        time, commit = self.header.unpack_from(pages, start)
        self.header.pack_into(pages, start, time + delay, commit)

    def delay_stamp(self, pages: bytearray, at: int, delay: int) -> None:
        time = self.word.unpack_from(pages, at + 4)[0] << DELTA_BITS | self.read_head(pages, at)[1]
        high, low = divmod(time + delay, 1 << DELTA_BITS)
        head = TIME_STAMP << DELTA_BITS | low if self.big_endian else low * 32 + TIME_STAMP
        self.word.pack_into(pages, at, head)
        self.word.pack_into(pages, at + 4, high % (1 << 32))


def copy_all_but_pages(source: Path, target: Path) -> None:
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("per_cpu", "*.txt"))


def scale(source: Path, target: Path, rounds: int) -> None:
    layout = Layout(source)
    cpus = {path.relative_to(source): bytearray(path.read_bytes()) for path in source.glob("per_cpu/*/trace_pipe_raw")}
    times = [
        layout.header.unpack_from(pages, start)[0]
        for pages in cpus.values()
        for start in range(0, len(pages), layout.page_size)
    ]
    delay = max(times) - min(times) + GAP_NS
    copy_all_but_pages(source, target)
    for name, pages in cpus.items():
        starts = range(0, len(pages), layout.page_size)
        stamps = [at for start in starts for at in layout.absolute_stamps(pages, start)]
        (target / name).parent.mkdir(parents=True)
        with open(target / name, "wb") as out:
            for _ in range(rounds):
                out.write(pages)
                for start in starts:
                    layout.delay_page(pages, start, delay)
                for at in stamps:
                    layout.delay_stamp(pages, at, delay)


if __name__ == "__main__":
    scale(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
