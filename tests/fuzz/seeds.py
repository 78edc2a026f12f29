"""Cuts captures down to small bundles (see bundle.h) for each fuzz target.

usage: seeds.py FTDECODE OUTPUT CAPTURE...
"""

import hashlib
import json
import random
import re
import shutil
import struct
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

Parts = list[tuple[str, bytes]]

PAGE = 4096
TEXT, JSON, ACTIONS = 0, 1, 10
WALL_CLOCK = 4
MAX_SEED = 60_000
FILTERS = ["{0} != 1", "{0} & 3 || common_pid > 0", '!({0} ~ "*a?[b-c]") && CPU < 9', '{0} != "x" || COMM == "sh"']
# Systems whose events have a meaning beyond their print fmt.
KNOWN_BY_NAME = ("ftrace", "irq", "power", "raw_syscalls")
# Side files that a cut-down capture may lack.
SPARE_SIDES = {
    "saved_tgids": b"1 1\n90 80\n",
    "wall_clock": b"1000 1700000000000000000\n9000000000 1700000009000000000\n",
    "modules": b"veth 36864 0 - Live 0xffffffffc0200000\n",
    "buffer_subbuf_size_kb": b"4\n",
}


def parts_of(folder: Path) -> Parts:
    parts: Parts = []
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        name, data = str(path.relative_to(folder)), path.read_bytes()
        if path.name != "trace_pipe_raw":
            parts.append((name, data))
        elif data:
            # The empty part pads the last page.
            parts += [(name, data[at : at + PAGE].rstrip(b"\0")) for at in range(0, len(data) + 1, PAGE)]
    return parts


class Seeder:
    def __init__(self, program: str, output: Path, scratch: Path) -> None:
        self.program, self.output, self.cut_folder = program, output, scratch / "cut"
        self.random = random.Random(1)
        self.seen: set[bytes] = set()

    def run(self, *arguments: object) -> bytes:
        return subprocess.run([self.program, *map(str, arguments)], check=True, stdout=subprocess.PIPE).stdout

    def cut(self, capture: Path, *selection: object) -> Parts:
        shutil.rmtree(self.cut_folder, ignore_errors=True)
        self.run(capture, "-q", *selection, "--to", "capture", "-o", self.cut_folder)
        return parts_of(self.cut_folder)

    def is_new(self, key: bytes) -> bool:
        new = key not in self.seen
        self.seen.add(key)
        return new

    def save(self, target: str, parts: Parts, action: int, flags: int = 0, **options: str) -> None:
        head = [("choices", bytes([action, flags, 0, 0]))]
        head += [(f"--{name}", value.encode()) for name, value in options.items()]
        bundle = b"".join(b"\n@@ %s\n%s" % (name.encode(), data) for name, data in head + parts)
        if len(bundle) <= MAX_SEED:
            (self.output / target).mkdir(parents=True, exist_ok=True)
            (self.output / target / hashlib.sha1(bundle).hexdigest()).write_bytes(bundle)

    def add_pages(self, capture: Path, records: list[dict]) -> None:
        parts = self.cut(capture, "--last", 120)
        middle = records[-min(60, len(records))]
        time = "%d.%09d" % divmod(middle["time"], 10**9)
        selections = [{}, {}, {"last": "20"}, {"last": "1ms"}, {"since": time}, {"until": time, "cpu": "0-1,3"}]
        selections += [{"pid": f"0,{middle['pid']}-999", "comm": "*s*,<idle>"}, {"events": "*:*,!print"}]
        for action in range(ACTIONS):
            flags = self.random.randrange(256) & ~WALL_CLOCK
            self.save("pages", parts, action, flags, **self.random.choice(selections))

    def add_sides(self, parts: Parts) -> None:
        spares = [(name, data) for name, data in SPARE_SIDES.items() if name not in dict(parts)]
        self.save("sides", parts + spares, TEXT)
        self.save("sides", parts + spares, self.random.randrange(ACTIONS), self.random.randrange(256))

    def add_tracedats(self) -> None:
        six, seven = self.cut_folder / "6.dat", self.cut_folder / "7.dat"
        self.run(self.cut_folder, "-q", "-o", six)
        self.save("tracedat", [("trace_dat", six.read_bytes())], self.random.randrange(ACTIONS))
        for compression in ("none", "zstd"):
            convert = ["trace-cmd", "convert", "--file-version", "7", "--compression", compression]
            # trace-cmd does not convert every machine's files.
            if subprocess.run([*convert, "-i", six, "-o", seven], capture_output=True).returncode == 0:
                self.save("tracedat", [("trace_dat", seven.read_bytes())], self.random.randrange(ACTIONS))

    def add_archives(self) -> None:
        """Of the last cut, which has a trace.dat in it."""
        folder = self.output / "archive"
        folder.mkdir(parents=True, exist_ok=True)
        stem = str(folder / str(len(list(folder.iterdir()))))
        shutil.make_archive(stem, "zip", self.cut_folder)
        for compression in ("", "gz", "xz"):
            with tarfile.open(f"{stem}.tar{compression}", f"w:{compression}") as archive:
                archive.add(self.cut_folder, "report/instances/a" if compression == "xz" else "report")
        subprocess.run(["zstd", "-q", self.cut_folder / "6.dat", "-o", f"{stem}.zst"], check=True)

    def add_event(self, capture: Path, path: Path) -> None:
        parts = self.cut(capture, "-e", f"{path.parts[-3]}:{path.parts[-2]}", "--last", 2)
        field = re.findall(r"(\w+)(?:\[.*\])?;\toffset", path.read_text("latin-1"))[-1]
        self.save("formats", parts, TEXT)
        where = self.random.choice(FILTERS).format(field)
        self.save("formats", parts, self.random.choice([JSON, self.random.randrange(ACTIONS)]), where=where)
        if path.parts[-3] == "ftrace" or any(name in ("btf/vmlinux", "dynamic_events") for name, _ in parts):
            self.add_sides(parts)

    def add_unrecorded_event(self, path: Path) -> None:
        """Makes up a record of zeros, on a little-endian machine of 64 bits."""
        text = path.read_bytes()
        size = max(int(offset) + int(size) for offset, size in re.findall(rb"offset:(\d+);\tsize:(\d+)", text))
        size = (size + 3 & ~3) + (32 if b"_loc " in text or b"size:0" in text else 0)
        record = struct.pack("<H", int(re.findall(rb"ID: (\d+)", text)[0])).ljust(size, b"\0")
        page = struct.pack("<QQII", 10**9, size + 8, 0, size + 4) + record
        pages = "per_cpu/cpu0/trace_pipe_raw"
        self.save("formats", [("/".join(path.parts[-4:]), text), (pages, page), (pages, b"")], TEXT)

    def add_capture(self, capture: Path) -> None:
        lines = self.run(capture, "-q", "--to", "json").splitlines()
        records = [record for record in map(json.loads, lines) if "fields" in record]
        if not records:
            return
        recorded = {(record["system"], record["event"]) for record in records}
        self.add_pages(capture, records)
        self.add_sides(self.cut(capture, "--last", 8))
        self.add_tracedats()
        self.add_archives()
        for path in sorted(capture.glob("events/*/*/format")):
            # Of formats that use the same calls and conversions, one is enough.
            print_fmt = path.read_bytes().partition(b"print fmt:")[2]
            shape = b" ".join(sorted(set(re.findall(rb"\w+\(|\(\{|%[-#*.\d]*(?:p\w*|[sc])", print_fmt))))
            if path.parts[-3:-1] in recorded:
                kind = str(path) if path.parts[-3] in KNOWN_BY_NAME else path.parts[-3]
                if self.is_new(kind.encode() + shape):
                    self.add_event(capture, path)
            elif self.is_new(shape + (path.parts[-2].encode() if path.parts[-3] in KNOWN_BY_NAME else b"")):
                self.add_unrecorded_event(path)


def main(program: str, output: str, *captures: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        seeder = Seeder(program, Path(output), Path(scratch))
        for capture in captures:
            seeder.add_capture(Path(capture))


if __name__ == "__main__":
    main(*sys.argv[1:])
