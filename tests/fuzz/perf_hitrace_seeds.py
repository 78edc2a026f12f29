"""Writes small perf.data and hitrace files for their fuzz targets to start from.

usage: perf_hitrace_seeds.py FOLDER
"""
import struct
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cli"))
import built
import built_hitrace
import built_perf
from built_perf import CALLCHAIN, ID, IDENTIFIER, KERNEL, READ, USER, USUAL, WEIGHT, Perf
from support import ROOT, SCRATCH, tool

CPUS = {cpu: built.workload(12, cpu, built.START + 1000 * cpu) for cpu in (0, 1, 3)}


def records(perf):
    time = built.START + 5000
    return [
        *(record for round in perf.runs(CPUS, 4) for record in round),
        perf.fork(50, 11, time),
        perf.comm(50, "make", time + 1),
        perf.lost(1, time, 9),
        perf.sample(1, built.sample(time, pid=50), chain=(KERNEL, built.WORK, built.MARK_WRITE, USER, 1)),
        perf.other(0, time),
        perf.side(5, bytes(24), 0, time),
        perf.side(13, struct.pack("<Q", 20), 0, time),
        perf.side(1, struct.pack("<iiQQQ", -1, 0, 0, 0, built.WORK) + b"[kernel.kallsyms]_text\0\0", 0, 0),
        built_perf.record(71, struct.pack("<Q", 16) + bytes(32)),
        bytes(16),
    ]


def main(folder):
    usual, rich = Perf(), Perf(USUAL & ~IDENTIFIER | ID | READ | CALLCHAIN | WEIGHT, per_thread=True, clock=1)
    switch = built_hitrace.switch(built.START, 11, 12, 1)
    marker = built.marker(built.START + 1, b"trace_event_clock_sync: realtime_ts=86400250")
    seeds = {
        "file.data": usual.file(records(usual)),
        "rich.data": rich.file(records(rich), features={29: struct.pack("<IIQQ", 1, 1, 10**18, built.START)}),
        "unfinished.data": usual.file(records(usual), finished=False),
        "pipe.data": rich.pipe(records(rich)),
        "zstd.data": usual.file(built_perf.compressed(records(usual), size=200)),
        "zstd-pipe.data": usual.pipe(built_perf.compressed(records(usual), 83, 200)),
        "big-endian.data": tool("tar", "-I", "zstd", "-xOf", ROOT / "fixtures/perf/s390x-6.1.tar.zst", "./stacks.data"),
        "linux.sys": built_hitrace.wrap(
            built.capture(SCRATCH / "pages", {0: [marker, *built.steady(60, marker.time)], 1: CPUS[1]}), 1
        ),
        "hongmeng.sys": built_hitrace.hongmeng(built_hitrace.hongmeng_pages({**CPUS, 2: [marker]}, 8)),
        "switch.sys": built_hitrace.hongmeng(built_hitrace.hongmeng_pages({0: [switch]}), built_hitrace.SWITCH_FORMAT),
    }
    for name, data in seeds.items():
        built.write(Path(folder, name), data)


if __name__ == "__main__":
    main(*sys.argv[1:])
