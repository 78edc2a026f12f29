"""The benchmark's inputs at one size. Each is made when a row first asks for it."""
import json
import re
import struct
import subprocess
import sys
from collections import Counter
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple, Optional

from scale import copy_all_but_pages, scale, scale_perf

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "tests/guest"))
import debian
import guest

FIXTURES = ROOT / "fixtures"
KERNEL = "x86_64-6.12"
TASKS_ON_A_PAGE = 30


class Workload(NamedTuple):
    source: str  # a scenario, or a fixture
    cpus: int = 0  # as recorded


USUAL, GRAPH, EVERYTHING, SMALL = map(Workload, ("wakeups", "graph", "everything", "sched"))
BIG_ENDIAN, NARROW = Workload("s390x-6.1-uprobes"), Workload("arm-6.1-function")


def record_workloads(captures: Path) -> None:
    """Boots a guest for the scenarios that the folder does not have yet."""
    scenarios = sorted([*ROOT.glob("tests/guest/text/*.sh"), *ROOT.glob("bench/scenarios/*.sh")])
    if missing := [path for path in scenarios if not (captures / path.stem).exists()]:
        guest.record(guest.Kernel(KERNEL), captures, missing)


def output_of(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, errors="replace")
    if done.returncode:
        sys.exit(f"failed: {' '.join(done.args)}\n{done.stderr}")
    return done.stdout


class Inputs:
    def __init__(self, build: Path, captures: Path, work: Path, records: int, dump: Optional[Path]) -> None:
        """`records` is 0 for the captures as they were recorded."""
        self.build, self.captures, self.work, self.records = build, captures, work, records
        self.program, self.given_dump = build / "ftdecode", dump

    def peer(self, name: str) -> Path:
        return debian.newest(name)

    def source(self, workload: Workload) -> Path:
        name = (SMALL if workload == USUAL and not self.records else workload).source
        return (FIXTURES if (FIXTURES / name).exists() else self.captures) / name

    @cache
    def sample(self, workload: Workload) -> list[dict[str, Any]]:
        """The records that a capture repeats."""
        lines = output_of(self.program, self.source(workload), "--to=json").split("\n")[:-1]
        return [record for record in map(json.loads, lines) if "event" in record]

    def rounds(self, workload: Workload) -> int:
        return max(1, round(self.records / len(self.sample(workload)) / max(1, workload.cpus / guest.CPUS)))

    def place(self, workload: Workload, ending: str) -> Path:
        return self.work / f"{workload.source}-{workload.cpus}{ending}"

    def folder(self, workload: Workload = USUAL, times: int = 1) -> Path:
        rounds, target = self.rounds(workload) * times, self.place(workload, f"-x{times}")
        if rounds == 1 and not workload.cpus:
            return self.source(workload)
        if not target.exists():
            scale(self.source(workload), target, rounds, workload.cpus)
        return target

    def written(self, workload: Workload, ending: str, times: int = 1) -> Path:
        if not (target := self.place(workload, f"-x{times}{ending}")).exists():
            output_of(self.program, self.folder(workload, times), "-o", target)
        return target

    def dat(self, workload: Workload = USUAL) -> Path:
        return self.written(workload, ".dat")

    def text(self, workload: Workload = USUAL, times: int = 1) -> Path:
        return self.written(workload, ".txt", times)

    @cached_property
    def dat_v7(self) -> Path:
        target = self.work / "v7.dat"
        output_of("trace-cmd", "convert", "--file-version", 7, "--compression", "zstd", "-i", self.dat(), "-o", target)
        return target

    @cached_property
    def perf_data(self) -> tuple[Path, Path]:
        """The file and its kallsyms. It has two thirds as many samples as the others have records."""
        folder = self.captures / "perf"
        scale_perf(folder / "perf.data", self.work / "perf.data", self.records * 2 // 3)
        return self.work / "perf.data", folder / "kallsyms"

    @cached_property
    def dump(self) -> Path:
        if self.given_dump and self.records:
            return self.given_dump
        (self.work / "dump").mkdir()
        output_of("tar", "-xf", FIXTURES / f"dump/{KERNEL}.tar.xz", "-C", self.work / "dump")
        return self.work / "dump/vmcore"

    @cached_property
    def archive(self) -> Path:
        output_of("tar", "-I", "zstd", "--exclude=*.txt", "-chf", self.work / "in.tar.zst", "-C", self.folder(), ".")
        return self.work / "in.tar.zst"

    def with_other_pages(self, name: str) -> Path:
        copy_all_but_pages(self.folder(), self.work / name)
        return self.work / name

    @cached_property
    def instances(self) -> Path:
        """The same records, with every other CPU in an instance."""
        target = self.with_other_pages("instances")
        for index, cpu in enumerate(sorted(self.folder().glob("per_cpu/*"))):
            link = target / ("instances/odd" if index % 2 else "") / "per_cpu" / cpu.name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(cpu)
        return target

    @cached_property
    def torn(self) -> Path:
        """10 MB of pages that each break off after 128 bytes."""
        pages = next(self.folder().glob("per_cpu/*/trace_pipe_raw")).read_bytes()
        raw = self.with_other_pages("torn") / "per_cpu/cpu0/trace_pipe_raw"
        raw.parent.mkdir(parents=True)
        starts = (index * 4096 % len(pages) for index in range(10**7 // 128))
        raw.write_bytes(
            pages[:8192]
            + b"".join(
                struct.pack("<Q", 10**12 + index * 10**6) + pages[at + 8 : at + 128]
                for index, at in enumerate(starts)
            )
        )
        return self.work / "torn"

    @cached_property
    def log(self) -> Path:
        """A dmesg with a message beside every tenth record of the first round."""
        times = (record["time"] for record in self.sample(USUAL)[::10])
        (self.work / "dmesg").write_text("".join(f"[{time / 1e9:12.6f}] usb 1-1: reset\n" for time in times))
        return self.work / "dmesg"

    @cache
    def many_tasks(self, count: int) -> Path:
        """Each task makes one call, and then sleeps for good."""
        target = self.with_other_pages(f"tasks-{count}")
        entry, leave, switch = (
            int((target / f"events/{name}/format").read_text().split()[3])
            for name in ("ftrace/funcgraph_entry", "ftrace/funcgraph_exit", "sched/sched_switch")
        )
        function = self.sample(GRAPH)[0]["fields"]["func"]
        address = int(re.findall(rf"(\w+) \w {function}\n", (target / "kallsyms").read_text())[0], 16)
        (target / "per_cpu/cpu0").mkdir(parents=True)
        with open(target / "per_cpu/cpu0/trace_pipe_raw", "wb") as out:
            for first in range(1, count, TASKS_ON_A_PAGE):
                data = b""
                for pid in range(first, first + TASKS_ON_A_PAGE):
                    time = 10**12 + pid * 3000
                    for body in (
                        struct.pack("<H2xiQi", entry, pid, address, 0),
                        struct.pack("<H2xiQi4xQQ", leave, pid, address, 0, time + 1000, time + 2000),
                        struct.pack("<H2xi16siiq16sii", switch, pid, b"worker", pid, 120, 1, b"worker", pid + 1, 120),
                    ):
                        data += struct.pack("<I", 1000 << 5 | len(body) // 4) + body
                out.write((struct.pack("<QQ", 10**12 + first * 3000, len(data)) + data).ljust(4096, b"\0"))
        return target

    @cached_property
    def short_window(self) -> tuple[str, str]:
        """A hundred records from the middle of the first round."""
        middle = len(self.sample(USUAL)) // 2
        since, until = (self.sample(USUAL)[at]["time"] for at in (middle, middle + 100))
        return f"--since={since}ns", f"--until={until}ns"

    @cached_property
    def common_function(self) -> str:
        return str(Counter(record["fields"].get("func") for record in self.sample(GRAPH)).most_common(10)[-1][0])

    def nearest_one_percent(self, values: list[Any]) -> tuple[Any, float]:
        """The value that about 1% of the records have, and its true share."""
        total = len(self.sample(USUAL))
        value, count = min(Counter(values).items(), key=lambda item: abs(item[1] / total - 0.01))
        return value, count / total

    @cached_property
    def rare_event(self) -> tuple[str, float]:
        return self.nearest_one_percent(
            [record["event"] for record in self.sample(USUAL) if record["system"] != "ftrace"]
        )

    @cached_property
    def rare_next_pid(self) -> tuple[int, float]:
        return self.nearest_one_percent(
            [record["fields"]["next_pid"] for record in self.sample(USUAL) if record["event"] == "sched_switch"]
        )
