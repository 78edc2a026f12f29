"""ftdecode diff: what counts as a change, what does not, and what comes first."""
import random

import built
import calls
from scenes import BLOCKED, PREEMPTED, READ, WRITE, Scenes, at, block, enter, irq, irq_end, leave, stats, switch, tick
from support import some_fixtures

FSYNC, WAIT4 = 74, 61
ENOENT, EIO, EAGAIN = -2, -5, -11


def syscalls(count, length=100, number=READ, result=0, step=1000, start=0, pid=11):
    times = range(start, start + count * step, step)
    return [item for time in times for item in (enter(time, pid, number), leave(time + length, pid, number, result))]


def requests(count, length, step=10_000, **values):
    times = range(0, count * step, step)
    return [item for time in times for item in (block(time, "issue"), block(time + length, "complete", **values))]


def runs(count, pid, name, length, step=10_000):
    return [
        item
        for time in range(0, count * step, step)
        for item in (switch(time, 0, pid, next_comm=name), switch(time + length, pid, 0, prev_comm=name))
    ]


def ticks(count, step):
    return [tick(time, 11) for time in range(0, count * step, step)]


class Diffs(Scenes):
    def trace(self, *records, length=1_000_000, **sides):
        """A trace of that many microseconds, with each list of records on a CPU of its own."""
        return self.scene(*records, [tick(0, 14), tick(length, 14)], **sides)

    def changes(self, good, bad, *options):
        keys = ("what", "name", "error", "measure", "before", "after")
        return [
            tuple(change[key] for key in keys if change[key] is not None)
            for change in self.answer("diff", good, bad, *options)["changes"]
        ]


class Changes(Diffs):
    def test_more_calls(self):
        good, bad = (self.trace(syscalls(count, 5000, FSYNC, step=10_000)) for count in (2, 100))
        self.assertEqual(self.changes(good, bad)[0], ("syscall", "fsync", "count", 2, 100))
        self.assertEqual(self.changes(bad, good)[0], ("syscall", "fsync", "count", 100, 2))

    def test_a_slower_disk_though_the_trace_is_as_much_longer(self):
        good = self.trace(requests(20, 900, step=1000), length=20_000)
        bad = self.trace(requests(20, 9000), length=200_000)
        self.assertEqual(self.changes(good, bad), [("block", "254:16 read", "median", 900_000, 9_000_000)])

    def test_a_longer_tail(self):
        usual = syscalls(200)
        good = self.trace(usual + syscalls(30, start=200_000, step=20_000))
        bad = self.trace(usual + syscalls(30, 10_000, start=200_000, step=20_000))
        self.assertEqual(self.changes(good, bad), [("syscall", "read", "total", 23_000_000, 320_000_000)])

    def test_new_failures_come_first(self):
        good = self.trace(syscalls(50), requests(20, 900))
        bad = self.trace(syscalls(45) + syscalls(5, result=ENOENT, start=50_000), requests(20, 9000))
        self.assertEqual(
            [change[:3] for change in self.changes(good, bad)],
            [("syscall", "read", "ENOENT"), ("block", "254:16 read", "median")],
        )

    def test_one_failed_request_is_a_change(self):
        failed = [block(900_000, "issue"), block(900_900, "complete", error=EIO)]
        good, bad = self.trace(requests(20, 900)), self.trace(requests(20, 900) + failed)
        self.assertEqual(self.changes(good, bad), [("block", "254:16 read", "EIO", "count", 0, 1)])

    def test_a_task_that_never_leaves_its_cpu(self):
        good = self.trace(runs(50, 11, "ant", 100))
        bad = self.trace(runs(20, 11, "ant", 100) + [switch(200_000, 0, 12, next_comm="hog")])
        self.assertEqual(self.changes(good, bad)[0], ("cpu", "hog", "share", 0, 80))

    def test_the_hog_comes_before_the_wait_that_it_causes(self):
        def turns(hog_time):
            return [
                item
                for time in range(0, 1_000_000, 10_000)
                for item in (switch(time, 11, 12, PREEMPTED), switch(time + hog_time, 12, 11, BLOCKED))
            ]

        changes = self.changes(self.trace(turns(100)), self.trace(turns(4000)))
        self.assertEqual(
            changes[:2], [("cpu", "bee", "share", 1, 40), ("runnable", "ant", "median", 10**5, 4 * 10**6)]
        )

    def test_a_slower_function_and_not_its_caller(self):
        def graph(name, inner):
            records = []
            for time in range(0, 10_000_000, 500_000):
                records += calls.call("copy", time, time + 2000 + inner, ("lock", time + 1000, time + 1000 + inner))
            return calls.capture(self.folder / name, {0: records})

        good, bad, text = graph("good", 1000), graph("bad", 50_000), self.folder / "no-times.txt"
        self.run_program(bad, "-o", text)
        for capture in self.each((bad, text)):
            self.assertEqual(self.changes(good, capture), [("function", "lock", "median", 1000, 50_000)])

    def test_an_event_s_count(self):
        good, bad = self.trace(ticks(100, 10_000)), self.trace(ticks(1000, 1000))
        self.assertEqual(self.changes(good, bad), [("event", "softirq_raise", "count", 102, 1002)])

    def test_what_only_one_capture_records_comes_last_or_is_only_named(self):
        interrupts = [item for time in range(0, 10**6, 1000) for item in (irq(time, 13), irq_end(time + 900, 13))]
        good, bad = self.trace(ticks(100, 10_000)), self.trace(ticks(400, 2500), interrupts)
        names = [change[1] for change in self.changes(good, bad)]
        self.assertEqual(names, ["softirq_raise", "irq_handler_entry", "irq_handler_exit"])
        self.assertEqual(self.answer("diff", good, bad)["bad"]["only"], ["irq"])

    def test_requests_may_be_new_but_count_for_less(self):
        good = self.trace(syscalls(50, 1000, step=10_000))
        bad = self.trace(syscalls(50, 5000, step=10_000), requests(100, 4000))
        self.assertEqual([change[0] for change in self.changes(good, bad)], ["syscall", "block", "event", "event"])


class Noise(Diffs):
    def test_a_capture_is_like_itself_and_its_export(self):
        for capture in self.each(some_fixtures()):
            self.run_program(capture, "-o", self.folder / "copy.dat", status=(0, 3))
            self.assertEqual(self.changes(capture, self.folder / "copy.dat"), [])

    def test_a_capture_is_like_its_text_which_numbers_system_calls(self):
        capture = self.trace(syscalls(100, 500))
        self.run_program(capture, "-o", self.folder / "trace.txt")
        self.assertEqual(self.changes(self.folder / "trace.txt", capture), [])

    def test_runs_of_one_random_job_are_alike_whatever_their_lengths(self):
        chance = random.Random(21)

        def job(length):
            records, time = [], 0
            while time < length:
                number, took = chance.choice((READ, WRITE)), int(chance.lognormvariate(5, 1.5))
                result = chance.choices((0, EAGAIN, ENOENT), (90, 5, 5))[0]
                records += [enter(time, 11, number), leave(time + took, 11, number, result)]
                time += took + chance.randrange(1, 2000)
            return self.trace(records, length=time)

        first = job(300_000)
        for length in self.each((20_000, 100_000, 300_000, 1_000_000, 3_000_000)):
            self.assertEqual(self.changes(first, job(length)), [])

    def test_a_run_that_is_faster_all_over_needs_twice_the_growth(self):
        def job(count):
            return self.trace(*(syscalls(count, 10, number, pid=20 + number) for number in range(4)))

        self.assertEqual(self.changes(job(100), job(350)), [])
        self.assertIn(("syscall", "read", "count", 100, 500), self.changes(job(100), job(500)))

    def test_a_few_calls_that_a_busy_moment_slowed(self):
        def job(*lengths):
            return self.trace(*(syscalls(4, length, step=20_000, pid=length) for length in lengths))

        self.assertEqual(self.changes(job(700, 750, 950), job(2000, 2500, 3000)), [])

    def test_one_outlier_proves_nothing(self):
        bad = self.trace(syscalls(50) + syscalls(1, 900_000, start=50_000))
        self.assertEqual(self.changes(self.trace(syscalls(51)), bad), [])

    def test_sleeps_that_are_longer_than_the_short_run(self):
        good = self.trace(syscalls(10), length=100_000)
        waits = syscalls(9, 900_000, WAIT4, step=1_000_000, pid=12)
        self.assertEqual(self.changes(good, self.trace(syscalls(10), waits, length=10**7)), [])

    def test_tasks_match_whatever_their_pids_and_numbers(self):
        for before, after in self.each(
            (("db", "db"), ("kworker/0:1", "kworker/u8:3"), ("ksoftirqd/0", "ksoftirqd/1"), ("pool-12", "pool-307"))
        ):
            good, bad = self.trace(runs(100, 21, before, 5000)), self.trace(runs(100, 22, after, 5000))
            self.assertEqual(self.changes(good, bad), [])


class Command(Diffs):
    def setUp(self):
        super().setUp()
        self.good, self.bad = (self.trace(syscalls(count, 5000, FSYNC, step=10_000)) for count in (2, 100))

    def test_the_screen(self):
        self.assertEqual(
            self.text("diff", self.good, self.bad, "--top", "1").splitlines(),
            [
                "Good: 6 records in 1.00 s",
                "Bad: 202 records in 1.00 s",
                "",
                "what     name   change  good  bad  good total  bad total",
                "syscall  fsync  count      2  100     10.0 ms     500 ms",
                "... changes not shown: 2",
            ],
        )
        self.assertIn("Nothing changed", self.text("diff", self.good, self.good))

    def test_csv(self):
        self.assertEqual(
            ",".join(self.rows("diff", self.good, self.bad)[0].values()),
            "syscall,fsync,,count,2,100,2,10000000,5000000,100,500000000,5000000",
        )

    def test_a_selection_applies_to_both(self):
        self.assertEqual(self.changes(self.good, self.bad, "--comm", "dog"), [])
        answer = self.answer("diff", self.good, self.bad, "--until", f"{at(15_000) / 1e9:.6f}")
        self.assertEqual([answer[side]["records"] for side in ("good", "bad")], [5, 5])

    def test_losses_and_damage_name_their_capture(self):
        lossy = self.trace(syscalls(2), **{"per_cpu/cpu0/stats": stats(4, overrun=7)})
        self.assertRegex(self.run_program("diff", lossy, self.bad).stderr, "good: 6 records.*7 overwritten")
        built.write(built.raw(self.good, 2), b"\xff" * 4096)
        self.assertRegex(self.run_program("diff", self.good, self.bad, status=3).stderr, "good: .*damaged")
        self.assert_refused(["diff", self.good, self.bad, "--strict"], 1, "damage")

    def test_neither_capture_is_written_over(self):
        for capture in self.each((self.good, self.bad)):
            self.assert_refused(["diff", self.good, self.bad, "-o", capture / "kallsyms"], 1, "part of the capture")

    def test_mistakes(self):
        self.assert_refused(["diff", self.good], 2, "two captures")
        self.assert_refused(["diff", "-", "-"], 2, "only one")
        self.assert_refused(["diff", self.good, self.trace(trace_clock="local [counter]\n")], 1, "different units")
