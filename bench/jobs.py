"""The pieces of a row: our jobs, through the program and the API, and the peers'."""
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from inputs import Inputs

Command = tuple[str, ...]
Pipeline = tuple[Command, ...]
OUTPUT = "{output}"  # stands for a path that is new in each run


@dataclass(frozen=True)
class Job:
    """One piece of work, through the program and through the API. A peer is the same in both."""

    program: Optional[Pipeline]
    api: Pipeline


@dataclass(frozen=True)
class Mean:
    """Rows that share one are followed by the geometric mean of their ratios."""

    label: str
    target: float


@dataclass(frozen=True)
class Row:
    label: str
    ours: Job
    against: str
    other: Optional[Job]  # without one, the target is in the measure's own unit
    target: Optional[float] = None
    is_cost: bool = False  # the ratio is ours to the other's, so that less is better
    measure: str = "ms"  # or "MiB" of peak memory, or "KiB" of output
    mean: Optional[Mean] = None


def command(*words: object) -> Command:
    return tuple(map(str, words))


def peer(*pipeline: Command) -> Job:
    return Job(pipeline, pipeline)


def decode(inputs: Inputs, *options: str, capture: Optional[Path] = None) -> Job:
    capture = capture or inputs.folder()
    return Job(
        (command(inputs.program, capture, *options),),
        (command(inputs.build / "bench/api", "write", capture, *options),),
    )


def ask(inputs: Inputs, topic: str, *options: str, kind: str = "", capture: Optional[Path] = None) -> Job:
    capture = capture or inputs.folder()
    return Job(
        (command(inputs.program, topic, *filter(None, [kind]), capture, *options),),
        (command(inputs.build / "bench/api", topic, capture, *filter(None, [kind and f"--kind={kind}"]), *options),),
    )


def memory_row(label: str, job: Job, target: int = 64) -> Row:
    return Row(f"{label}, memory", job, "", None, target, is_cost=True, measure="MiB")


def main_job(inputs: Inputs, *options: str, capture: Optional[Path] = None) -> Job:
    return decode(inputs, "--compress", f"--output={OUTPUT}", *options, capture=capture)


def report(inputs: Inputs, dat: Path, *options: str) -> Job:
    return peer(command(inputs.peer("trace-cmd"), "report", "-N", *options, "-i", dat))


def against_report_and_zstd(
    inputs: Inputs, label: str, capture: Path, dat: Path, target: Optional[float] = None
) -> Row:
    return Row(
        label,
        main_job(inputs, capture=capture),
        "report -N | zstd -1",
        peer(*report(inputs, dat).api, command("zstd", "-1", "-q", "-o", OUTPUT)),
        target,
    )
