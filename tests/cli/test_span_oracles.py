"""Spans beside those that Perfetto's importer and trace-cmd pair from the same records.

Each difference is explained where it is allowed.
"""
import collections
import re
import shutil

from scenes import Scenes
from support import CAPTURES, as_text, events, needs_captures, needs_perfetto, tool
from tracedat import wrap_as_trace_dat

KERNELS = ("x86_64-6.12", "arm64-6.12", "s390x-6.1")
STATES = "select s.ts, s.dur, tid from thread_state s join thread using(utid) where tid != 0 and s.dur >= 0 and "
SLICES = "select ts, dur, s.name from slice s join track t on t.id = track_id where dur >= 0 and "
QUERIES = {
    "wakeup": STATES + "state = 'R' and waker_utid is not null",
    "runnable": STATES + "state in ('R', 'R+')",
    "blocked": STATES + "state = 'D'",
    "irq": SLICES + "t.name glob 'Irq Cpu *'",
    "softirq": SLICES + "t.name glob 'SoftIrq Cpu *'",
    "work": SLICES + "category = 'workqueue'",
    "syscall": SLICES + "s.name glob 'sys_*'",
    "marker": SLICES + "category is null and s.name not glob 'sys_*'",
}
PROFILE_LINE = re.compile(r"^  Event: (\w+):(\S+) \((\d+)\) Total: (\d+) Avg: \d+ Max: (\d+)", re.M)


def captures(*scenarios):
    return [CAPTURES / kernel / scenario for kernel in KERNELS for scenario in scenarios]


class Oracle(Scenes):
    def ours(self, kind, capture, *options):
        """Each span's row, by its start and duration."""
        return {
            (int(row["start"]), int(row["duration"])): row for row in self.rows("latency", *kind, capture, *options)
        }

    def kinds(self, capture):
        return [group["name"] for group in self.answer("latency", capture)["groups"]]


@needs_captures
@needs_perfetto
class Perfetto(Oracle):
    def theirs(self, capture):
        """The protobuf holds the kernel's records, so all the pairing is Perfetto's."""
        self.run_program(capture, "-o", trace := self.folder / f"{capture.parent.name}-{capture.name}.pftrace")
        found = collections.defaultdict(dict)
        query = " union all ".join(f"select '{kind}', * from ({query})" for kind, query in QUERIES.items())
        for line in as_text(tool("perfetto-sql", trace, query)).splitlines():
            kind, start, duration, name = line.split("\t")
            found[kind][int(start), int(duration)] = name
        return found

    def check_waits(self, kind, ours, theirs, late_starts):
        # Perfetto's waits begin only at sched_waking. Ours also begin at sched_wakeup_new, and at a
        # sched_wakeup whose sched_waking came while the task was still on its CPU.
        extra = {span for span in ours.keys() - theirs.keys() if span[0] not in late_starts}
        missing = theirs.keys() - ours.keys()
        if kind == "blocked":
            # So after such a sched_waking, Perfetto has the task blocked until it runs.
            self.assertEqual({start for start, _ in extra}, {start for start, _ in missing})
            self.assertLessEqual({start + duration for start, duration in extra}, late_starts)
        else:
            # It splits the wait of a preempted task in two where that is woken; we count one wait.
            self.assertEqual(
                (sum(duration for _, duration in extra), 2 * len(extra)),
                (sum(duration for _, duration in missing), len(missing)),
            )
        for span in ours.keys() & theirs.keys():
            self.assertEqual(ours[span]["pid"], theirs[span])

    def check_slices(self, kind, ours, theirs, capture):
        if kind == "syscall":
            # Perfetto reads only raw calls, and gives sigreturn no length. We take whichever of the raw and
            # the named pair ends first, so here the engine is asked for the raw pair by itself.
            ours = self.ours((kind,), self.without_named_calls(capture))
            ours, theirs = (
                {span: row for span, row in ours.items() if "sigreturn" not in row["name"]},
                {span: name for span, name in theirs.items() if "sigreturn" not in name},
            )
        self.assertEqual(ours.keys(), theirs.keys())
        for span, name in theirs.items():
            # It has no names for s390's calls and some of its own for others, and adds a function's module.
            if kind != "syscall" or capture.parent.name.startswith("x86"):
                self.assertIn(
                    re.sub(r"^IRQ \((.*)\)$|^sys_(?:new)?| \[\w+\]$", r"\1", name),
                    (ours[span]["name"], ours[span]["name"].removeprefix("new")),
                )

    def without_named_calls(self, capture):
        """Under another system's name, their records begin and end nothing."""
        copy = shutil.copytree(capture, self.folder / capture.parent.name)
        if (copy / "events/syscalls").exists():
            (copy / "events/syscalls").rename(copy / "events/unpaired")
        return copy

    def test_every_span_is_the_same_to_the_nanosecond(self):
        for capture in [*captures("sched", "everything"), CAPTURES / "x86_64-6.1-rt/sched"]:
            theirs = self.theirs(capture)
            late_starts = {
                item["time"] for item in events(self.objects(capture, "-e", "sched_wakeup,sched_wakeup_new"))
            }
            for kind in self.each(kind for kind in self.kinds(capture) if kind in QUERIES):
                with self.subTest(f"{capture}: {kind}"):
                    if kind in ("wakeup", "runnable", "blocked"):
                        self.check_waits(kind, self.ours((kind,), capture), theirs[kind], late_starts)
                    else:
                        self.check_slices(kind, self.ours((kind,), capture), theirs[kind], capture)

    def test_each_task_ends_in_the_same_state(self):
        names = {
            "Running": "running",
            "R": "runnable",
            "R+": "runnable",
            "D": "blocked",
            "S": "sleeping",
            "I": "sleeping",
        }
        for capture in captures("sched"):
            self.run_program(capture, "-o", trace := self.folder / f"{capture.parent.name}.pftrace")
            rows = as_text(
                tool(
                    "perfetto-sql",
                    trace,
                    "select tid, state, s.ts from thread_state s join thread using(utid) "
                    "where s.dur < 0 and tid != 0 and state not in ('X', 'Z')",
                )
            ).splitlines()
            self.assertCountEqual(
                [(task["pid"], task["state"], task["since"]) for task in self.answer("state", capture)["tasks"]],
                [(int(pid), names[state], int(since)) for pid, state, since in self.each(map(str.split, rows))],
            )


@needs_captures
class TraceCmd(Oracle):
    def report(self, capture, *options):
        dat = wrap_as_trace_dat(capture, self.folder / "trace.dat")
        return as_text(tool("trace-cmd", "report", "-i", dat, *options))

    def profile(self, capture, *pairs, by_key=False):
        """For each event that begins spans, or each key of the pairs: their count, their total and the longest."""
        # Vectors have the same key on every CPU, so they are paired for each CPU.
        hooks = [
            word
            for begin, end, key in pairs
            for word in ("-H", f"{begin},{key}/{end},{key}," + ("p" if key in ("vector", "reason") else "g"))
        ]
        sums = collections.defaultdict(lambda: (0, 0, 0))
        for event, key, count, total, longest in PROFILE_LINE.findall(self.report(capture, *hooks, "--profile")):
            if not by_key or event == pairs[0][0]:
                name = int(key, 0) if by_key else event
                sums[name] = sums[name][0] + int(count), sums[name][1] + int(total), max(sums[name][2], int(longest))
        return sums

    def test_wake_ups_end_at_the_same_switches(self):
        for capture in captures("sched"):
            # trace-cmd starts at sched_wakeup, which follows sched_waking. It also counts from the wake-up of a task
            # that had not left its CPU to that task's next run, which is no wait.
            theirs = {
                int(time.replace(".", "")): int(length.replace(".", ""))
                for time, length in re.findall(
                    r" ([\d.]+): sched_switch: .* Latency: ([\d.]+) usecs", self.report(capture, "-w", "-t")
                )
            }
            wakes = {item["time"]: item["event"] for item in events(self.objects(capture, "-e", "sched_wak*"))}
            switches = collections.defaultdict(list)
            for item in events(self.objects(capture, "-e", "sched_switch")):
                switches[item["fields"]["prev_pid"]].append(item["time"])
            ours = self.ours(("wakeup",), capture)
            for (start, duration), row in self.each(ours.items()):
                woken = start + duration - theirs[start + duration]
                if woken < start:
                    self.assertTrue(any(woken < time < start for time in switches[int(row["pid"])]))
                else:
                    self.assertEqual(woken == start, wakes[start] != "sched_waking")

    def test_sums_are_those_of_its_profile(self):
        timers = [(f"{name}_expire_entry", f"{name}_expire_exit", name) for name in ("timer", "hrtimer")]
        for capture in captures("everything"):
            vectors = [
                (
                    path.name,
                    path.name.replace("_entry", "_exit"),
                    "vector" if path.parent.name == "irq_vectors" else "reason",
                )
                for system in ("irq_vectors", "ipi")
                for path in capture.glob(f"events/{system}/*_entry")
            ]
            theirs = self.profile(capture, *timers, *vectors)
            for kind, begins in (
                ("irq", ["irq_handler_entry"]),
                ("softirq", ["softirq_entry"]),
                ("timer", [begin for begin, _, _ in timers]),
                ("vector", [begin for begin, _, _ in vectors if begin in theirs]),
            ):
                if not begins:
                    continue
                answer = self.answer("latency", kind, capture)
                counts, totals, longest = zip(*(theirs[event] for event in begins))
                self.assertEqual(
                    (answer["count"], answer["total"], answer["max"]),
                    (sum(counts), sum(totals), max(longest)),
                    (capture, kind),
                )

    def test_requests_and_a_kind_of_one_s_own_are_those_of_its_hooks(self):
        for capture in captures("everything"):
            for kind, pair, column in (
                (["block"], ("block_rq_issue", "block_rq_complete", "sector"), "id"),
                (
                    ["--begin", "block_rq_insert", "--end", "block_rq_issue", "--key", "sector"],
                    ("block_rq_insert", "block_rq_issue", "sector"),
                    "name",
                ),
            ):
                lengths = collections.defaultdict(list)
                for (_, duration), row in self.ours(kind, capture).items():
                    lengths[int(row[column])].append(duration)
                # It knows only the sector, which requests with no data lack: it takes them all for sector 0.
                theirs = self.profile(capture, pair, by_key=True)
                self.assertEqual(
                    {sector: (len(own), sum(own), max(own)) for sector, own in self.each(lengths.items()) if sector},
                    {sector: sums for sector, sums in theirs.items() if sector},
                    (capture, kind),
                )
