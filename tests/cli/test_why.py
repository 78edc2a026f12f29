"""ftdecode why: the causes of recorded faults, each rule's limits, and one task's time."""
import built
from scenes import BLOCKED, RUNNABLE, SLEEPING, Scenes, after_loss, at, irq, irq_end, leave, record, switch, tick, wake
from support import ROOT, all_fixtures, fixture, tool

MS = 1000
ANT, BEE, CAT, DOG = 11, 12, 13, 14
STOPPED, HARD_INTERRUPT = 4, 0x08
FUTEX, PRIVATE_WAIT, PRIVATE_WAKE = 202, 0x80, 0x81

# What each recorded program was written to do: the kind, and the chain from the victim to the cause.
RECORDED = {
    "server-crashes": ("killed", "front middle back", "SIGSEGV"),
    "server-frozen": ("frozen", "front middle back", "frozen"),
    "server-stopped": ("stopped", "front middle back", "stopped"),
    "server-spins": ("spinning", "front middle back", "spins"),
    "server-fails": ("failing", "front middle back", "ENOSPC"),
    "server-starved": ("starved", "front middle back hog", "real-time"),
    "server-throttled": ("throttled", "front middle back", "cpu.max"),
    "pi-mutex-kept": ("lock-held", "servo calib", "holds it"),
    "flock-deadlock": ("deadlock", "mover-. mover-.", "inode"),
    "pipe-deadlock": ("deadlock", "(driver filter|filter driver)", "write"),
    "rwsem-userfault": ("blocked", "chmoder copier", "rwsem_down_write_slowpath"),
    "file-system-frozen": ("blocked", "front saver", "FIFREEZE"),
    "vfork-child-stopped": ("stopped", "spawner helper", "child"),
}
HEALTHY = ("client-stopped", "client-computes", "pool-idle", "long-vfork")


class Story:
    """Each task has a CPU of its own."""

    def __init__(self, *pids):
        self.cpus = {pid: [switch(index, 0, pid, RUNNABLE)] for index, pid in enumerate(pids)}

    def add(self, pid, *records):
        self.cpus[pid] += records

    def sleep(self, time, pid, state=SLEEPING):
        self.add(pid, switch(time, pid, 0, state))

    def wake(self, time, waker, pid):
        """A waker of 0 is a timer."""
        cpu = list(self.cpus).index(pid)
        if waker:
            self.add(waker, wake(time, waker, pid, cpu))
        else:
            self.add(pid, record(time, 0, "sched_waking", HARD_INTERRUPT, comm="", pid=pid, prio=120, target_cpu=cpu))
        self.add(pid, switch(time + 10, 0, pid, RUNNABLE))

    def futex(self, time, pid, operation, value, address=0x5000):
        self.add(pid, record(time, pid, "sys_enter", id=FUTEX, args=address | operation << 64 | value << 128))
        if operation == PRIVATE_WAKE:
            self.add(pid, record(time + 1, pid, "sys_exit", id=FUTEX))

    def exchange(self, client, server, times):
        """The client asks every 10 ms, and ends up just woken by its timer."""
        self.sleep(50, server)
        for start in range(100, 10 * MS * times, 10 * MS):
            self.wake(start, client, server)
            self.sleep(start + 20, client)
            self.wake(start + 100, server, client)
            self.sleep(start + 120, server)
            self.sleep(start + 200, client)
            self.wake(start + 9 * MS, 0, client)
        return 10 * MS * times

    def until(self, time):
        return [*self.cpus.values(), [tick(0, 0), tick(time, 0)]]


class Why(Scenes):
    def found(self, *arguments):
        return [
            (finding["kind"], [link["pid"] for link in finding["chain"]])
            for finding in self.answer("why", *arguments)["findings"]
        ]

    def told(self, story, end, **sides):
        return self.found(self.scene(*story.until(end), **sides))


class Recorded(Why):
    def setUp(self):
        super().setUp()
        tool("tar", "-I", "zstd", "-xf", ROOT / "fixtures/faults.tar.zst", "-C", self.folder)

    def test_each_fault_has_one_finding_that_ends_in_its_cause(self):
        for name, (kind, chain, word) in RECORDED.items():
            with self.subTest(name):
                (finding,) = self.answer("why", name)["findings"]
                self.assertEqual(finding["kind"], kind)
                self.assertRegex(" ".join(link["comm"] for link in finding["chain"]), f"^{chain}$")
                self.assertIn(word, finding["summary"])

    def test_healthy_runs_have_none(self):
        for capture in *HEALTHY, *(path for path in all_fixtures() if not path.name.endswith(("stall", "locks"))):
            self.assertEqual(self.found(capture), [], capture)
        self.assertEqual(self.text("why", HEALTHY[0]), "Nothing stands out.\n")

    def test_it_fits_a_screen_and_its_options_select_the_tasks(self):
        for name in RECORDED:
            lines = self.text("why", name).splitlines()
            self.assertLessEqual(max(map(len, lines)), 80, name)
            self.assertLessEqual(len(lines), 24, name)
            options = next(line for line in lines if line.startswith("  see:")).split()[1:]
            victim = self.found(name)[0][1][0]
            self.assertIn(victim, {item.get("pid") for item in self.objects(name, *options)}, name)

    def test_state_opens_with_the_first_finding_and_says_where_tasks_wait(self):
        first = self.text("why", "rwsem-userfault").split("\n\n")[0]
        self.assertTrue(self.text("state", "rwsem-userfault").startswith(first))
        tasks = {task["comm"]: task for task in self.answer("state", "rwsem-userfault")["tasks"]}
        self.assertRegex(tasks["copier"]["waits_in"], "^handle_userfault < ")

    def test_the_text_of_a_capture_gives_the_same_chains(self):
        for name in RECORDED:
            self.run_program(name, "-o", "trace.txt")
            self.assertEqual(self.found("trace.txt"), self.found(name), name)

    def test_a_selection_picks_findings(self):
        self.assertTrue(self.found("server-spins", "--comm", "middle"))
        self.assertFalse(self.found("server-spins", "--comm", "ticker"))
        self.assertFalse(self.found("server-spins", "--relative", "--until", "0.1"))

    def test_csv_has_a_row_for_each_finding(self):
        (row,) = self.rows("why", "server-spins")
        self.assertEqual([(row["kind"], list(map(int, row["chain"].split(";"))))], self.found("server-spins"))

    def test_a_real_time_task_in_the_way_is_named_with_its_marker(self):
        (finding,) = self.answer("why", fixture("x86_64-6.12-stall"))["findings"]
        self.assertEqual([(link["pid"], link["link"]) for link in finding["chain"]], [(164, "proven"), (166, None)])
        self.assertIn('inside "rebuild index"', finding["summary"])


class Stalls(Why):
    def test_a_task_is_blocked_from_half_a_second_on(self):
        story = Story(ANT)
        story.sleep(100, ANT, BLOCKED)
        self.assertEqual(self.told(story, 499 * MS), [])
        self.assertEqual(self.told(story, 501 * MS), [("blocked", [ANT])])

    def test_an_open_stall_outranks_a_longer_one_that_ended(self):
        story = Story(ANT, BEE)
        story.sleep(100, ANT, BLOCKED)
        story.wake(900 * MS, 0, ANT)
        story.sleep(1000 * MS, BEE, BLOCKED)
        self.assertEqual(self.told(story, 1600 * MS), [("blocked", [BEE]), ("blocked", [ANT])])

    def test_the_task_that_an_interrupt_finds_running_is_not_the_waker(self):
        story = Story(ANT, BEE)
        story.sleep(100, ANT, BLOCKED)
        story.add(BEE, record(900 * MS, BEE, "sched_waking", HARD_INTERRUPT, comm="ant", pid=ANT, prio=120))
        self.assertEqual(self.told(story, 901 * MS), [("blocked", [ANT])])

    def test_a_server_that_spins_is_blamed_and_a_client_that_computes_is_not(self):
        story = Story(ANT, BEE)
        time = story.exchange(ANT, BEE, 10)
        self.assertEqual(self.told(story, 2000 * MS), [])
        story.wake(time, ANT, BEE)
        story.sleep(time + 20, ANT)
        self.assertEqual(self.told(story, 2000 * MS), [("spinning", [ANT, BEE])])

    def test_thousands_of_tasks_that_ran_once_hide_nothing(self):
        crowd = [switch(0, 0, 1000, RUNNABLE)] + [switch(1, pid, pid + 1) for pid in range(1000, 6000)]
        story = Story(ANT, BEE)
        time = story.exchange(ANT, BEE, 10)
        story.wake(time, ANT, BEE)
        story.sleep(time + 20, ANT)
        scene = self.scene(*story.until(2000 * MS), crowd + [switch(2, 6000, 0, BLOCKED)])
        self.assertCountEqual(self.found(scene), [("blocked", [6000]), ("spinning", [ANT, BEE])])
        (task,) = self.answer("state", scene, "--pid", 5999)["tasks"]
        self.assertEqual((task["state"], task["since"]), ("sleeping", at(1)))

    def test_the_idle_server_of_a_blocked_client_is_in_no_chain(self):
        story = Story(ANT, BEE)
        story.sleep(story.exchange(ANT, BEE, 10), ANT, BLOCKED)
        self.assertEqual(self.told(story, 2000 * MS), [("blocked", [ANT])])

    def test_a_futex_is_a_lock_only_for_a_locks_value(self):
        for value, expected in (2, [("lock-held", [ANT, BEE])]), (0, []):
            story = Story(ANT, BEE)
            story.futex(100, BEE, PRIVATE_WAKE, 1)
            story.sleep(200, BEE)
            story.futex(300, ANT, PRIVATE_WAIT, value)
            story.sleep(310, ANT)
            self.assertEqual(self.told(story, 900 * MS), expected)

    def test_the_waiters_of_one_holder_are_one_finding(self):
        story = Story(ANT, BEE, CAT)
        story.futex(100, CAT, PRIVATE_WAKE, 1)
        story.sleep(200, CAT, STOPPED)
        for pid in ANT, BEE:
            story.futex(100 * pid, pid, PRIVATE_WAIT, 2)
            story.sleep(100 * pid + 10, pid)
        (finding,) = self.answer("why", self.scene(*story.until(900 * MS)))["findings"]
        self.assertEqual([(link["pid"], link["link"]) for link in finding["chain"]], [(ANT, "likely"), (CAT, None)])
        self.assertIn("Also held up: bee-12", finding["summary"])

    def test_a_sleeping_taker_is_a_likelier_holder_than_another_locks_waiter(self):
        story = Story(ANT, BEE, CAT)
        for taker, address in (CAT, 0x5000), (BEE, 0x6000):
            story.futex(100, taker, PRIVATE_WAKE, 1, address)
        for waiter, address in (BEE, 0x5000), (ANT, 0x6000):
            story.futex(300, waiter, PRIVATE_WAIT, 2, address)
            story.sleep(310, waiter)
        story.sleep(200, CAT)
        self.assertEqual(self.told(story, 900 * MS), [("lock-held", [ANT, BEE, CAT])])

    def test_timeouts_in_a_row_are_one_wait(self):
        story = Story(ANT, BEE)
        for start in range(100, 500, 100):
            story.futex(start, ANT, PRIVATE_WAIT, 0)
            story.sleep(start + 10, ANT)
            story.wake(start + 50, BEE, ANT)
            story.add(ANT, leave(start + 70, ANT, FUTEX))
        story.sleep(600, BEE, STOPPED)
        for start in range(MS, 900 * MS, 50 * MS):
            story.futex(start, ANT, PRIVATE_WAIT, 0)
            story.sleep(start + 10, ANT)
            story.wake(start + 49 * MS, 0, ANT)
            story.add(ANT, leave(start + 49 * MS + 20, ANT, FUTEX))
        story.futex(901 * MS, ANT, PRIVATE_WAIT, 0)
        story.sleep(902 * MS, ANT)
        self.assertEqual(self.told(story, 910 * MS), [("stopped", [ANT, BEE])])

    def test_a_new_task_makes_a_wait_a_vfork_only_with_the_waiters_name(self):
        for name, expected in ("ant", []), ("bee", [("blocked", [ANT])]):
            child = [
                switch(100 * MS + 50, 0, BEE, RUNNABLE, next_comm=name),
                switch(101 * MS, BEE, 0),
                tick(900 * MS, 0),
            ]
            parent = [switch(0, 0, ANT), switch(100 * MS, ANT, 0, BLOCKED)]
            self.assertEqual(self.found(self.scene(parent, child)), expected)

    def test_a_crowd_is_busy_and_one_task_starves(self):
        def turns(*pids):
            order = [ANT, *pids * (60 // len(pids))]
            pairs = enumerate(zip(order, order[1:]))
            return [switch(0, 0, ANT), *(switch(1 + 10 * MS * n, a, b, RUNNABLE) for n, (a, b) in pairs)]

        self.assertEqual(self.found(self.scene(turns(BEE, CAT, DOG))), [])
        alone = [switch(0, 0, ANT), switch(1, ANT, BEE, RUNNABLE), tick(600 * MS, BEE)]
        self.assertEqual(self.found(self.scene(alone)), [("starved", [ANT, BEE])])
        alone[:2] = switch(0, 0, ANT, next_prio=139), switch(1, ANT, BEE, RUNNABLE, prev_prio=139)
        self.assertEqual(self.found(self.scene(alone)), [], "nice 19 asks for it")

    def test_short_throttled_waits_add_up(self):
        def periods(count):
            return [
                item
                for start in range(0, 100 * MS * count, 100 * MS)
                for item in (switch(start, 0, ANT, RUNNABLE), switch(start + 20 * MS, ANT, 0, RUNNABLE))
            ]

        self.assertEqual(self.found(self.scene(periods(6))), [])
        self.assertEqual(self.found(self.scene(periods(9))), [("throttled", [ANT])])

    def test_across_a_gap_only_a_task_that_keeps_off_that_cpu_is_believed(self):
        for runs, expected in (10, [("blocked", [ANT])]), (1, []):
            story = Story(ANT)
            for turn in range(1, runs):
                story.sleep(100 * turn, ANT)
                story.wake(100 * turn + 50, 0, ANT)
            story.sleep(2 * MS, ANT, BLOCKED)
            scene = self.scene(story.cpus[ANT], [after_loss(tick(800 * MS, 0)), tick(900 * MS, 0)])
            self.assertEqual(self.found(scene), expected)
            self.assertEqual("inferred" in self.text("why", scene), bool(expected))
            self.assertRegex(" ".join(self.answer("why", scene)["blind"]), "were lost.* has not run since")

    def test_a_clock_that_counts_has_no_long_waits(self):
        story = Story(ANT)
        story.sleep(100, ANT, BLOCKED)
        self.assertEqual(self.told(story, 900 * MS, trace_clock="local [counter]\n"), [])


class Sums(Why):
    def test_a_storm_is_most_of_a_cpu_or_a_rise(self):
        def load(*percents):
            """Each share lasts a second."""
            return [
                item
                for second, percent in enumerate(percents)
                for start in range(1000 * MS * second, 1000 * MS * (second + 1), 10 * MS)
                for item in (irq(start, 0), irq_end(start + 100 * percent, 0))
            ]

        self.assertEqual(self.found(self.scene(load(30, 30))), [])
        for shares in (70,), (2, 30):
            (finding,) = self.answer("why", self.scene(load(*shares)))["findings"]
            self.assertEqual((finding["kind"], finding["chain"]), ("storm", []))
            self.assertIn("irq 9 acpi", finding["summary"])

    def test_a_leak_is_many_allocations_that_stay_open_all_along(self):
        def allocations(count, step, frees=()):
            made = [
                record(step * n, ANT, "kmalloc", call_site=built.WORK, ptr=0x1000 * (n + 1), bytes_alloc=1024)
                for n in range(count)
            ]
            freed = [record(1000 * MS, ANT, "kfree", ptr=0x1000 * (n + 1)) for n in (*frees, count)]
            return self.scene(made + freed)

        (finding,) = self.answer("why", allocations(100, 10 * MS))["findings"]
        self.assertRegex(finding["summary"], r"^do_work.* 100 of its 100 allocations .* 102,400 bytes")
        self.assertEqual(self.found(allocations(99, 10 * MS)), [])
        self.assertEqual(self.found(allocations(100, MS)), [], "all were made at the start")
        self.assertEqual(self.found(allocations(300, 3 * MS, frees=[n for n in range(300) if n % 3])), [])

    def test_contention_takes_a_quarter_of_its_waiters_time(self):
        def waits(length):
            return self.scene(
                [
                    record(start + delay, ANT, event, lock_addr=0x5000)
                    for start in range(0, 4000 * MS, 100 * MS)
                    for delay, event in ((0, "contention_begin"), (length, "contention_end"))
                ]
            )

        self.assertEqual(self.found(waits(30 * MS)), [("contention", [ANT])])
        self.assertEqual(self.found(waits(20 * MS)), [])


class Reports(Why):
    TASKS = (
        "clock local 0\nnow 101000000000\n"
        "task pid=40 state=S cpu=0 since=91000000000 lock=flock owner=41 comm=reader\n\tlocks_lock_inode_wait+0x1/0x9\n"
        "task pid=41 state=D cpu=0 since=90000000000 comm=writer\n\tpercpu_rwsem_wait+0x1/0x9\n\tvfs_write+0x2/0x9\n"
        "task pid=42 state=S cpu=0 since=10000000000 comm=daemon\n\tdo_select+0x1/0x9\n"
    )

    def quiet(self, **sides):
        return self.scene(*Story(ANT).until(1000 * MS), **sides)

    def log(self, *messages, time=100_900_000):
        return "clock local 0\n" + "".join(f"3,{n},{time},-;{text}\n" for n, text in enumerate(messages))

    def test_listed_tasks_that_the_trace_never_shows_make_a_chain(self):
        (finding,) = self.answer("why", self.quiet(tasks=self.TASKS))["findings"]
        self.assertEqual(
            [(link["comm"], link["waits_in"], link["link"]) for link in finding["chain"]],
            [("reader", "locks_lock_inode_wait", "proven"), ("writer", "percpu_rwsem_wait < vfs_write", None)],
        )

    def test_state_lists_them(self):
        tasks = self.answer("state", self.quiet(tasks=self.TASKS))["tasks"]
        self.assertEqual(
            [tasks[1][key] for key in ("pid", "state", "elapsed", "stack")],
            [41, "blocked", 11 * built.SECOND, ["percpu_rwsem_wait+0x1/0x9", "vfs_write+0x2/0x9"]],
        )
        self.assertEqual([task["pid"] for task in tasks], [40, 41, ANT, 42], "the chain comes first")

    def test_a_watchdog_is_only_the_messenger(self):
        log = self.log(
            "INFO: task db:a:77 blocked for more than 120 seconds.",
            "Call Trace:",
            " <TASK>",
            " schedule+0x27/0xc0",
            " ? stale+0x10/0x10",
            " jbd2_log_wait_commit+0x11d/0x140",
            " </TASK>",
            "Kernel panic - not syncing: hung_task: blocked tasks",
            "CPU: 1 UID: 0 PID: 35 Comm: khungtaskd Not tainted",
            time=103_000_000,
        )
        (finding,) = self.answer("why", self.quiet(kmsg=log))["findings"]
        self.assertEqual(
            [(link["comm"], link["waits_in"]) for link in finding["chain"]], [("db:a", "jbd2_log_wait_commit")]
        )
        self.assertIn("hung_task: blocked tasks. The trace ends 2.00 s before that.", finding["summary"])

    def test_an_oops_blames_its_task(self):
        log = self.log("CPU: 0 PID: 11 Comm: ant Not tainted", "Kernel panic - not syncing: Fatal exception")
        self.assertEqual(self.found(self.quiet(kmsg=log)), [("panic", [ANT])])

    def test_an_oom_kill_counts_unless_it_came_before_the_trace(self):
        kill = "Out of memory: Killed process 11 (ant) total-vm:34112kB"
        self.assertEqual(self.found(self.quiet(kmsg=self.log(kill))), [("oom", [ANT])])
        self.assertEqual(self.found(self.quiet(kmsg=self.log(kill, time=50_000_000))), [])

    def test_the_latest_of_many_reports_are_kept(self):
        kills = [f"Out of memory: Killed process {pid} (ant)" for pid in [1] * 1023 + [ANT, 1]]
        self.assertEqual(self.found(self.quiet(kmsg=self.log(*kills))), [("oom", [ANT])])


class Paths(Why):
    def path(self, *arguments):
        return [
            (part["pid"], part["state"], (part["start"] - built.START) / 1000, part["duration"] / 1000)
            for part in self.answer("why", *arguments)["path"]
        ]

    def relay(self):
        story = Story(ANT, BEE, CAT)
        story.sleep(50, BEE)
        story.sleep(60, CAT, BLOCKED)
        story.sleep(100, ANT)
        story.wake(200, 0, CAT)
        story.wake(300, CAT, BEE)
        story.wake(400, BEE, ANT)
        return self.scene(*story.until(500))

    def test_a_sleep_goes_to_its_waker_and_to_that_ones_waker(self):
        self.assertEqual(
            self.path(self.relay(), "--pid", ANT),
            [
                (ANT, "running", 0, 100),
                (CAT, "blocked", 100, 100),
                (CAT, "runnable", 200, 10),
                (CAT, "running", 210, 90),
                (BEE, "runnable", 300, 10),
                (BEE, "running", 310, 90),
                (ANT, "runnable", 400, 10),
                (ANT, "running", 410, 90),
            ],
        )

    def test_a_period_that_ends_inside_a_sleep_still_knows_the_waker(self):
        parts = self.path(self.relay(), "--pid", ANT, "--since", "100.000250000", "--until", "100.000305000")
        self.assertEqual(parts, [(CAT, "running", 250, 50), (BEE, "runnable", 300, 5)])

    def test_a_period_before_the_task_is_first_seen_is_unknown(self):
        late = self.scene([tick(0, 0), switch(500, 0, ANT, RUNNABLE), switch(600, ANT, 0)])
        parts = self.path(late, "--pid", ANT, "--since", "100.000100000", "--until", "100.000200000")
        self.assertEqual(parts, [(ANT, "unknown", 100, 100)])

    def test_a_thread_that_takes_its_leader_s_pid_in_an_exec_is_running(self):
        done = record(50, ANT, "sched_process_exec", filename="/bin/ls", pid=ANT, old_pid=BEE)
        scene = self.scene([switch(0, 0, BEE, RUNNABLE), done, switch(100, ANT, 0)])
        self.assertEqual(self.path(scene, "--pid", BEE), [(BEE, "running", 0, 100)])

    def test_parts_add_up_across_losses(self):
        for name in "x86_64-6.12-sched", "x86_64-6.12-overrun":
            for task in self.each(self.answer("state", fixture(name))["tasks"][:5]):
                parts = self.answer("why", fixture(name), "--pid", task["pid"])["path"]
                ends = [part["start"] + part["duration"] for part in parts]
                self.assertEqual([part["start"] for part in parts[1:]], ends[:-1])

    def test_the_screen_sums_them_and_says_behind_whom(self):
        text = self.text("why", fixture("x86_64-6.12-stall"), "--pid", 164, "--since", "11.172163602")
        self.assertRegex(text, r"273 ms +100.0% +1 +feeder-164 +runnable, behind indexer-166")

    def test_csv_has_a_row_for_each_part(self):
        self.assertEqual(self.rows("why", self.relay(), "--pid", ANT)[1]["start"], str(at(100)))

    def test_a_pid_that_never_ran_is_refused(self):
        self.assert_refused(("why", self.relay(), "--pid", 999), 1, "no switch to or from task 999")
