"""What is compared with what, and the targets."""
import sys
from dataclasses import replace
from typing import Callable, Iterator

from inputs import BIG_ENDIAN, EVERYTHING, GRAPH, NARROW, USUAL, Inputs, Workload, output_of
from jobs import (
    OUTPUT,
    Job,
    Mean,
    Row,
    against_report_and_zstd,
    ask,
    command,
    decode,
    main_job,
    memory_row,
    peer,
    report,
)

HEADLINE = {
    "scheduler": USUAL,
    "every event": EVERYTHING,
    "function tracer": Workload("function"),
    "function graph": GRAPH,
    "system calls": Workload("syscalls"),
    "128 CPUs": Workload("sched", 128),
}


def main_rows(inputs: Inputs) -> Iterator[Row]:
    if not inputs.records:
        yield against_report_and_zstd(inputs, "zstd text", inputs.folder(), inputs.dat(), 10)
        return
    for label, workload in HEADLINE.items():
        ours = main_job(inputs, capture=inputs.folder(workload))
        alone = peer(command("zstd", "-1", "-T0", inputs.text(workload), "-o", OUTPUT))
        speed = against_report_and_zstd(inputs, label, inputs.folder(workload), inputs.dat(workload), 17)
        yield replace(speed, mean=Mean("speed", 23))
        yield Row(f"{label}, size", ours, "zstd -1 alone", alone, is_cost=True, measure="KiB", mean=Mean("size", 1.15))
        yield memory_row(label, ours)


def text_rows(inputs: Inputs) -> Iterator[Row]:
    yield Row("text, one thread", decode(inputs, "--threads=1"), "report -N", report(inputs, inputs.dat()), 15)


def fields_rows(inputs: Inputs) -> Iterator[Row]:
    yield Row("--fields", decode(inputs, "--fields"), "report -N -R", report(inputs, inputs.dat(), "-R"))


def json_rows(inputs: Inputs) -> Iterator[Row]:
    for kind in "json", "timeline", "csv", "perfetto":
        yield Row(f"--to {kind}", decode(inputs, f"--to={kind}"), "our text", decode(inputs), 2, is_cost=True)


def export_rows(inputs: Inputs) -> Iterator[Row]:
    split = peer(command(inputs.peer("trace-cmd"), "split", "-i", inputs.dat(), "-o", OUTPUT))
    for kind in "dat", "capture":
        yield Row(f"--to {kind}", decode(inputs, f"--to={kind}", f"--output={OUTPUT}"), "split", split, 5)


def info_rows(inputs: Inputs) -> Iterator[Row]:
    ours = Job(
        (command(inputs.program, "info", inputs.folder()),),
        (command(inputs.build / "bench/api", "info", inputs.folder()),),
    )
    yield Row("info", ours, "report -N", report(inputs, inputs.dat()), 60)


def select_rows(inputs: Inputs) -> Iterator[Row]:
    (event, event_share), (pid, pid_share) = inputs.rare_event, inputs.rare_next_pid
    for label, option, peer_filter in (
        (f"-e, {event_share:.1%}", f"--event={event}", event),
        (f"--where, {pid_share:.1%}", f"--where=next_pid == {pid}", f"sched_switch: next_pid == {pid}"),
    ):
        yield Row(label, decode(inputs, option), "report -N", report(inputs, inputs.dat()), 60)
        yield Row(label, decode(inputs, option), "report -N -F", report(inputs, inputs.dat(), "-F", peer_filter))
    yield Row("--cpu 0", decode(inputs, "--cpu=0"), "report -N --cpu", report(inputs, inputs.dat(), "--cpu", "0"))


def window_rows(inputs: Inputs) -> Iterator[Row]:
    event = f"--event={inputs.rare_event[0]}"
    for label, options, target in (
        ("a short window", inputs.short_window, 0.2),
        ("--last 1000", ["--last=1000"], 0.2),
        ("-e --last 10000", [event, "--last=10000"], 1),
        ("-e -A 2", [event, "-A2"], 1),
    ):
        yield Row(label, decode(inputs, *options), "our zstd text", main_job(inputs), target, is_cost=True)


def answers(inputs: Inputs, times: int = 1) -> dict[str, Job]:
    capture = inputs.folder(times=times)
    return {
        "state": ask(inputs, "state", capture=capture),
        "latency": ask(inputs, "latency", capture=capture),
        "latency wakeup": ask(inputs, "latency", kind="wakeup", capture=capture),
        "count": ask(inputs, "count", "--by=event,comm", capture=capture),
        "why": ask(inputs, "why", capture=capture),
    }


def answer_rows(inputs: Inputs) -> Iterator[Row]:
    theirs = report(inputs, inputs.dat(), "--profile")
    for label, job in answers(inputs).items():
        yield Row(label, job, "report --profile", theirs)
    yield Row(
        "ftd_for_each_span",
        Job(None, (command(inputs.build / "bench/api", "spans", inputs.folder()),)),
        "report --profile",
        theirs,
    )


def why_rows(inputs: Inputs) -> Iterator[Row]:
    for label, capture in ("why", inputs.folder()), ("why, every event", inputs.folder(EVERYTHING)):
        ours, state = (ask(inputs, topic, capture=capture) for topic in ("why", "state"))
        yield Row(label, ours, "our state", state, 2.5, is_cost=True)
    path = ask(inputs, "why", f"--pid={inputs.rare_next_pid[0]}")
    yield Row("why --pid", path, "our state", ask(inputs, "state"), is_cost=True)


def kind_rows(inputs: Inputs) -> Iterator[Row]:
    capture = inputs.folder(EVERYTHING)
    theirs = report(inputs, inputs.dat(EVERYTHING), "--profile")
    for kind, *options in ("lock",), ("alloc",), ("alloc", "--open", "--by=call_site", "--sum=bytes_alloc"):
        job = ask(inputs, "latency", *options, kind=kind, capture=capture)
        yield Row(" ".join(["latency", kind, *options[:1]]), job, "report --profile", theirs)
    figures = ask(inputs, "count", "--event=kmalloc", "--by=call_site", "--stats=bytes_req", capture=capture)
    yield Row("count --stats", figures, "report --profile", theirs)
    api, same = inputs.build / "bench/api", (inputs.folder(), inputs.folder())
    both = Job((command(inputs.program, "diff", *same),), (command(api, "diff", same[1], f"--good={same[0]}"),))
    yield Row("diff", both, "our latency of one", ask(inputs, "latency"), 3, is_cost=True)


def grep_rows(inputs: Inputs) -> Iterator[Row]:
    pattern = f"next_pid={inputs.rare_next_pid[0]} .*prio=1[0-9]+$"
    piped = peer(command(inputs.program, inputs.folder()), command("grep", "-E", "-c", pattern))
    yield Row("--grep", decode(inputs, f"--grep={pattern}"), "our text | grep -E", piped, 1)


def option_rows(inputs: Inputs) -> Iterator[Row]:
    functions = inputs.folder(Workload("function"))
    offsets = decode(inputs, "--option=sym-offset", capture=functions)
    yield Row("-O sym-offset", offsets, "our text", decode(inputs, capture=functions), is_cost=True)
    yield Row("--log", decode(inputs, f"--log={inputs.log}"), "our text", decode(inputs), is_cost=True)
    with_plugins = peer(command("trace-cmd", "report", "-i", inputs.dat()))
    yield Row("--plugin sched_switch", decode(inputs, "--plugin=sched_switch"), "report", with_plugins)


def from_text_rows(inputs: Inputs) -> Iterator[Row]:
    text = inputs.text()
    awk, count = peer(command("mawk", "{ n[$5]++ }", text)), ask(inputs, "count", capture=text)
    waits = ask(inputs, "latency", kind="wakeup", capture=text)
    yield Row("count, of text", count, "mawk", awk, 2)
    yield Row("latency wakeup, of text", waits, "mawk", awk, 1)
    yield Row("why, of text", ask(inputs, "why", capture=text), "mawk", awk)
    yield memory_row("of text", waits)
    if inputs.records:
        more = ask(inputs, "count", capture=inputs.text(times=10))
        yield Row("10x lines", more, "1x lines", count, 11, is_cost=True)


def task_rows(inputs: Inputs) -> Iterator[Row]:
    """A million tasks at the usual size, each of which runs once."""
    tasks = max(inputs.records // 3, 1000)
    for label in "state", "profile", "why", "timeline":
        many, few = (
            decode(inputs, "--to=timeline", capture=capture)
            if label == "timeline"
            else ask(inputs, label, capture=capture)
            for capture in (inputs.many_tasks(tasks), inputs.many_tasks(tasks // 10))
        )
        yield Row(f"10x tasks, {label}", many, "1x tasks", few, 11, is_cost=True)
        yield memory_row(f"tasks, {label}", many, 256 * tasks >> 20)


def profile_rows(inputs: Inputs) -> Iterator[Row]:
    capture = inputs.dat(GRAPH)
    theirs = peer(command(inputs.peer("trace-cmd"), "report", "--profile", "-i", capture))
    yield Row("profile", ask(inputs, "profile", capture=capture), "report --profile", theirs, 4)
    for kind in "folded", "flame":
        yield Row(
            f"profile --to {kind}", ask(inputs, "profile", f"--to={kind}", capture=capture), "report --profile", theirs
        )
    yield Row(
        "--under",
        decode(inputs, f"--under={inputs.common_function}", capture=capture),
        "report -N",
        report(inputs, capture),
    )


def perf_rows(inputs: Inputs) -> Iterator[Row]:
    (data, kallsyms), perf = inputs.perf_data, inputs.peer("perf")
    text, waits = decode(inputs, f"--kallsyms={kallsyms}", capture=data), ask(
        inputs, "latency", kind="runnable", capture=data
    )
    yield Row(
        "perf.data", text, "perf script", peer(command(perf, "script", "-f", "-i", data, f"--kallsyms={kallsyms}")), 25
    )
    yield memory_row("perf.data", text)
    if inputs.records:
        yield Row(
            "latency runnable",
            waits,
            "perf sched latency",
            peer(command(perf, "sched", "-f", "-i", data, "latency")),
            3,
        )
        yield memory_row("runnable", waits)


def dump_rows(inputs: Inputs) -> Iterator[Row]:
    ours = main_job(inputs, capture=inputs.dump)
    yield Row(
        "crash dump",
        ours,
        "zstd -1 of the dump",
        peer(command("zstd", "-1", "-q", "-c", inputs.dump)),
        3 if inputs.given_dump else None,
    )
    yield memory_row("crash dump", ours, 128)
    yield Row("why, of a dump", ask(inputs, "why", capture=inputs.dump), "our zstd text", ours, is_cost=True)


def input_rows(inputs: Inputs) -> Iterator[Row]:
    text = decode(inputs)
    yield Row("from tar.zst", decode(inputs, capture=inputs.archive), "our text", text, is_cost=True)
    yield Row(
        "--all-instances", decode(inputs, "--all-instances", capture=inputs.instances), "our text", text, is_cost=True
    )
    if inputs.records:
        yield Row("10 MB of torn pages", decode(inputs, capture=inputs.torn), "our text", text, is_cost=True)


def dat_rows(inputs: Inputs) -> Iterator[Row]:
    yield against_report_and_zstd(inputs, "from trace.dat v6", inputs.dat(), inputs.dat())
    yield against_report_and_zstd(inputs, "from trace.dat v7", inputs.dat_v7, inputs.dat_v7)


def machines_rows(inputs: Inputs) -> Iterator[Row]:
    for label, workload in ("big-endian", BIG_ENDIAN), ("32-bit", NARROW):
        yield against_report_and_zstd(inputs, label, inputs.folder(workload), inputs.dat(workload))


def threads_rows(inputs: Inputs) -> Iterator[Row]:
    yield Row("two threads", main_job(inputs, "--threads=2"), "one thread", main_job(inputs, "--threads=1"), 1.8)


def growth_rows(inputs: Inputs) -> Iterator[Row]:
    if inputs.records:
        ours, other = main_job(inputs, capture=inputs.folder(times=10)), main_job(inputs)
        yield Row("10x records", ours, "1x records", other, 11, is_cost=True)
        yield Row("10x records, memory", ours, "1x records", other, 1.1, is_cost=True, measure="MiB")
        small, large = (
            answers(inputs, times) | {"profile": ask(inputs, "profile", capture=inputs.folder(GRAPH, times))}
            for times in (1, 10)
        )
        for label, job in large.items():
            yield Row(f"10x {label}", job, "1x records", small[label], 11, is_cost=True)
            yield memory_row(f"10x {label}", job)


def reader_rows(inputs: Inputs) -> Iterator[Row]:
    api, field = inputs.build / "bench/api", (inputs.dat(), "sched_switch", "next_pid")
    ours, theirs = command(api, "sum", *field), command(inputs.build / "bench/tracecmd", *field)
    if output_of(*ours) != output_of(*theirs):
        sys.exit("the API and libtracecmd disagree on the number of records or the field's sum")
    yield Row("read one field", Job(None, (ours,)), "libtracecmd", peer(theirs), 3)
    yield Row(
        "ftd_render", Job(None, (command(api, "render", inputs.folder()),)), "report -N", report(inputs, inputs.dat())
    )


GROUPS: dict[str, Callable[[Inputs], Iterator[Row]]] = {
    "main": main_rows,
    "text": text_rows,
    "fields": fields_rows,
    "json": json_rows,
    "export": export_rows,
    "info": info_rows,
    "select": select_rows,
    "window": window_rows,
    "answers": answer_rows,
    "why": why_rows,
    "kinds": kind_rows,
    "grep": grep_rows,
    "options": option_rows,
    "from-text": from_text_rows,
    "tasks": task_rows,
    "profile": profile_rows,
    "perf": perf_rows,
    "dump": dump_rows,
    "inputs": input_rows,
    "dat": dat_rows,
    "machines": machines_rows,
    "threads": threads_rows,
    "growth": growth_rows,
    "reader": reader_rows,
}
