"""The benchmark's inputs at one size. Each is made when a row first asks for it."""
import json
import struct
import subprocess
import sys
from collections import Counter
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Optional

from scale import copy_all_but_pages, scale

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
USUAL, BIG_ENDIAN, NARROW = "x86_64-6.12", "s390x-6.1", "arm-6.1"
GRAPH = "graph"  # in place of a kernel: the usual one's call graph
FIXTURE_SCENARIOS = {USUAL: "sched", BIG_ENDIAN: "uprobes", NARROW: "function"}


def output_of(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, errors="replace")
    if done.returncode:
        sys.exit(f"failed: {' '.join(done.args)}\n{done.stderr}")
    return done.stdout


class Inputs:
    def __init__(self, build: Path, lab: Optional[Path], work: Path, records: int, dump: Optional[Path]) -> None:
        """`records` is 0 for the captures as they were recorded."""
        self.build, self.lab, self.work, self.records = build, lab, work, records
        self.program, self.given_dump = build / "ftdecode", dump

    @cache
    def peer(self, name: str) -> str:
        """The newest that the lab can fetch, or else the installed one."""
        return output_of(self.lab / "peer", "sid", name).strip() if self.lab else name

    @cached_property
    def captures(self) -> Path:
        assert self.lab
        return Path(output_of(self.lab / "unpack").strip())

    @cache
    def source(self, kernel: str) -> Path:
        if kernel == GRAPH:
            scenario = "bench-graph" if self.records else "graph"
            return self.captures / USUAL / scenario if self.lab else FIXTURES / f"{USUAL}-graph"
        if not self.lab:
            return FIXTURES / f"{kernel}-{FIXTURE_SCENARIOS[kernel]}"
        scenario = "bench-sched" if kernel == USUAL and self.records else "sched"
        return self.captures / kernel / scenario

    @cache
    def sample(self, kernel: str) -> list[dict[str, Any]]:
        """The records that a capture repeats."""
        lines = output_of(self.program, self.source(kernel), "--to=json").split("\n")[:-1]
        return [record for record in map(json.loads, lines) if "event" in record]

    def rounds(self, kernel: str) -> int:
        return max(1, round(self.records / len(self.sample(kernel))))

    def folder(self, kernel: str = USUAL, times: int = 1) -> Path:
        rounds, target = self.rounds(kernel) * times, self.work / f"{kernel}-x{times}"
        if rounds == 1:
            return self.source(kernel)
        if target.exists():
            return target
        if self.lab:
            output_of(self.lab / "scale", self.source(kernel), target, rounds)
        else:
            scale(self.source(kernel), target, rounds)
        return target

    def dat(self, kernel: str = USUAL) -> Path:
        target = self.work / f"{kernel}.dat"
        if target.exists():
            return target
        if self.lab:
            output_of(self.lab / "to-trace-dat", self.folder(kernel), target)
        else:
            output_of(self.program, self.folder(kernel), "-o", target)
        return target

    @cached_property
    def dat_v7(self) -> Path:
        target = self.work / "v7.dat"
        output_of("trace-cmd", "convert", "--file-version", 7, "--compression", "zstd", "-i", self.dat(), "-o", target)
        return target

    @cached_property
    def text(self) -> Path:
        output_of(self.program, self.folder(), "-o", self.work / "text")
        return self.work / "text"

    def unpacked(self, archive: str) -> Path:
        target = self.work / Path(archive).parent.name
        target.mkdir(exist_ok=True)
        output_of("tar", "-xf", FIXTURES / archive, "-C", target)
        return target

    @cached_property
    def perf_data(self) -> tuple[Path, Path]:
        """The file and its kallsyms. It has two thirds as many samples as the others have records."""
        folder = self.captures / "perf" / USUAL if self.lab else self.unpacked(f"perf/{USUAL}.tar.zst")
        if not self.lab or not self.records:
            return folder / "all.data", folder / "kallsyms"
        samples = (folder / "bench.txt").read_bytes().count(b"\n")
        output_of(
            self.lab / "scale-perf",
            folder / "bench.data",
            self.work / "perf.data",
            max(1, round(self.records * 2 / 3 / samples)),
        )
        return self.work / "perf.data", folder / "kallsyms"

    @cached_property
    def dump(self) -> Path:
        return self.given_dump if self.given_dump and self.records else self.unpacked(f"dump/{USUAL}.tar.xz") / "vmcore"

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
