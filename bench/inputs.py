"""The benchmark's inputs at one size. Each is made when a row first asks for it."""
import json
import subprocess
import sys
from collections import Counter
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Optional

from scale import copy_all_but_pages, scale

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
USUAL, BIG_ENDIAN, NARROW = "x86_64-6.12", "s390x-6.1", "arm-6.1"
FIXTURE_SCENARIOS = {USUAL: "sched", BIG_ENDIAN: "uprobes", NARROW: "function"}


def output_of(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          errors="replace")
    if done.returncode:
        sys.exit(f"failed: {' '.join(done.args)}\n{done.stderr}")
    return done.stdout


class Inputs:
    def __init__(self, build: Path, lab: Optional[Path], work: Path, records: int) -> None:
        """`records` is 0 for the captures as they were recorded."""
        self.build, self.lab, self.work, self.records = build, lab, work, records
        self.program = build / "ftdecode"

    @cache
    def source(self, kernel: str) -> Path:
        if not self.lab:
            return FIXTURES / f"{kernel}-{FIXTURE_SCENARIOS[kernel]}"
        scenario = "bench-sched" if kernel == USUAL and self.records else "sched"
        return Path(output_of(self.lab / "unpack").strip(), kernel, scenario)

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
        output_of("trace-cmd", "convert", "--file-version", 7, "--compression", "zstd",
                  "-i", self.dat(), "-o", target)
        return target

    @cached_property
    def text(self) -> Path:
        output_of(self.program, self.folder(), "-o", self.work / "text")
        return self.work / "text"

    @cached_property
    def thousand_records(self) -> Path:
        """The last 1,000 records, beside all the formats and symbols of the whole capture."""
        export, target = self.work / "export", self.work / "thousand"
        output_of(self.program, self.folder(), "--last=1000", "--to=capture", "-o", export)
        copy_all_but_pages(self.folder(), target)
        (export / "per_cpu").rename(target / "per_cpu")
        return target

    def nearest_one_percent(self, values: list[Any]) -> tuple[Any, float]:
        """The value that about 1% of the records have, and its true share."""
        total = len(self.sample(USUAL))
        value, count = min(Counter(values).items(), key=lambda item: abs(item[1] / total - 0.01))
        return value, count / total

    @cached_property
    def rare_event(self) -> tuple[str, float]:
        return self.nearest_one_percent(
            [record["event"] for record in self.sample(USUAL) if record["system"] != "ftrace"])

    @cached_property
    def rare_next_pid(self) -> tuple[int, float]:
        return self.nearest_one_percent([record["fields"]["next_pid"] for record in self.sample(USUAL)
                                         if record["event"] == "sched_switch"])
