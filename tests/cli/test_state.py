"""ftdecode state: what each CPU and task was doing, and what it does not claim."""
import built
from scenes import (
    BLOCKED,
    DEAD,
    PREEMPTED,
    Scenes,
    after_loss,
    at,
    block,
    call,
    enter,
    irq,
    marker,
    record,
    stats,
    switch,
    tick,
    wake,
)
from support import fixture


class State(Scenes):
    def tasks(self, *arguments):
        return [
            (task["pid"], task["state"], task["since"] and (task["since"] - built.START) // 1000)
            for task in self.answer("state", *arguments)["tasks"]
        ]

    def sentences(self, *arguments):
        return " ".join(self.text("state", *arguments).split())

    def test_the_stall_is_told_first(self):
        self.assertRegex(self.sentences(fixture("x86_64-6.12-stall")), "^feeder-164 has been runnable for 273 ms")

    def test_a_stopped_task_is_on_no_cpu(self):
        scene = self.scene([switch(0, 0, 11), switch(10, 11, 0, 4), wake(20, 0, 12), switch(30, 0, 12), tick(110, 12)])
        self.assertIn("ant-11 stopped 100 us", self.sentences(scene))

    def test_a_cpu_that_a_cut_left_out_is_not_called_damaged(self):
        scene = self.scene([switch(0, 0, 11), tick(100, 11)], [switch(1, 0, 12), tick(99, 12)])
        cut = self.folder / "cut"
        self.run_program(scene, "--cpu", "0", "--to", "capture", "-o", cut)
        self.assertEqual([cpu.get("missing") for cpu in self.answer("state", cut)["cpus"]], [None, "gap"])
        self.assertIn("? (not recorded)", self.sentences(cut))

    def busy(self):
        return self.scene(
            [
                switch(0, 0, 11),
                enter(5, 11),
                block(6, "issue"),
                switch(10, 11, 12, BLOCKED),
                switch(20, 12, 13),
                switch(30, 13, 14, PREEMPTED),
                marker(31, 14, "B|14|outer"),
                marker(32, 14, "B|14|inner"),
                irq(40, 14),
            ],
            [switch(1, 0, 15), switch(2, 15, 0, DEAD), wake(50, 0, 16, 1), tick(100, 0)],
        )

    def test_the_most_suspicious_come_first_and_the_dead_are_left_out(self):
        self.assertEqual(
            self.tasks(self.busy()),
            [
                (11, "blocked", 10),
                (13, "runnable", 30),
                (16, "runnable", 50),
                (14, "running", 30),
                (12, "sleeping", 20),
            ],
        )

    def test_open_spans_go_with_their_task_or_cpu(self):
        answer = self.answer("state", self.busy())
        tasks = {task["pid"]: task for task in answer["tasks"]}
        self.assertEqual(tasks[11]["syscall"], {"name": "read", "since": at(5)})
        self.assertEqual([item["name"] for item in tasks[14]["markers"]], ["outer", "inner"])
        self.assertEqual((tasks[13]["behind"]["pid"], tasks[16]["waker"]["pid"]), (14, 0))
        self.assertEqual(
            [(cpu["cpu"], cpu["pid"], cpu["since"], cpu["interrupts"], cpu["last_time"]) for cpu in answer["cpus"]],
            [(0, 14, at(30), [{"name": "acpi", "since": at(40)}], at(40)), (1, 0, at(2), [], at(100))],
        )
        self.assertEqual(
            [(item["name"], item["sector"], item["since"]) for item in answer["requests"]],
            [("254:16 read", 800, at(6))],
        )
        self.assertEqual(self.rows("state", self.busy(), "--pid", 14)[0]["markers"], "outer;inner")

    def test_calls_are_shown_without_switches_but_no_state_is_claimed(self):
        (task,) = self.answer("state", self.scene([call(0, 11, built.WORK, 0), call(1, 11, built.WORK + 0x100, 1)]))[
            "tasks"
        ]
        self.assertEqual((task["state"], [item["name"] for item in task["calls"]]), ("unknown", ["do_work", "do_rest"]))

    def test_an_earlier_moment(self):
        scene = self.busy()
        for option in ("--at", "--until"):
            self.assertEqual(
                self.tasks(scene, option, "100.000020"),
                [(11, "blocked", 10), (13, "running", 20), (12, "sleeping", 20)],
            )
        self.assertIn("ant-11 blocked 15.0 us 0 in read", self.sentences(scene, "--at", "100.000025"))
        self.assertEqual(
            self.answer("state", scene, "--at", "999")["time"], at(100), "nothing is known after the last record"
        )
        self.assert_refused(("state", scene, "--at", "5"), 2, "no record that early")

    def test_a_selection_picks_rows(self):
        self.assertEqual(self.tasks(self.busy(), "--cpu", 1), [(16, "runnable", 50)])
        self.assertEqual(self.answer("state", self.busy(), "--comm", "cat")["tasks"][0]["behind"]["comm"], "dog")

    def test_a_filled_buffer_is_not_a_stalled_cpu(self):
        cpus = [switch(0, 0, 13), tick(9000, 13)], [switch(1, 0, 12), wake(10, 12, 11, 1)]
        self.assertIn((11, "runnable", 10), self.tasks(self.scene(*cpus)))
        scene = self.scene(*cpus, **{"per_cpu/cpu1/stats": stats(2, dropped=500)})
        self.assertEqual(self.tasks(scene), [(13, "running", 0), (11, "unknown", None), (12, "unknown", None)])
        self.assertEqual(
            [(cpu["pid"], cpu.get("missing")) for cpu in self.answer("state", scene)["cpus"]],
            [(13, None), (None, "dropped")],
        )
        self.assertRegex(self.sentences(scene), "CPU 1 filled its buffer.* --at 100.000010000")
        self.assertIn((11, "runnable", 10), self.tasks(scene, "--at", "100.000010000"))

    def test_if_every_buffer_filled_the_moment_is_when_the_first_did(self):
        scene = self.scene(
            [switch(0, 0, 13), tick(9000, 13)],
            [switch(1, 0, 12), tick(10, 12)],
            **{f"per_cpu/cpu{cpu}/stats": stats(2, dropped=500) for cpu in (0, 1)},
        )
        answer = self.answer("state", scene)
        self.assertEqual((answer["time"], [cpu["pid"] for cpu in answer["cpus"]]), (at(10), [13, 12]))

    def test_a_task_that_a_loss_may_have_run_is_unknown(self):
        answer = self.answer(
            "state", self.scene([switch(0, 0, 11), switch(5, 11, 0, BLOCKED)], [tick(6, 0), after_loss(tick(50, 12))])
        )
        self.assertEqual(
            [
                (task["pid"], task["state"], task.get("last_state"), task.get("began_earlier"))
                for task in answer["tasks"]
            ],
            [(12, "running", None, True), (11, "unknown", "blocked", None)],
        )

    def test_an_interrupt_is_not_called_open_if_exits_are_not_recorded(self):
        answer = self.answer("state", self.scene([switch(0, 0, 11), irq(1, 11), irq(5, 11), tick(90, 11)]))
        self.assertEqual(answer["cpus"][0]["interrupts"], [])

    def test_an_idle_task_with_a_pid_of_its_own_is_idle(self):
        # As on HongMeng, which also records a switch in the task that comes next.
        to_idle = record(5, 14, "sched_switch", prev_comm="ant", prev_pid=11, prev_state=1, next_comm="dog", next_pid=0)
        answer = self.answer("state", self.scene([to_idle, tick(90, 14)]))
        self.assertEqual([(cpu["pid"], cpu["since"]) for cpu in answer["cpus"]], [(0, at(5))])
        self.assertEqual([(task["pid"], task["state"]) for task in answer["tasks"]], [(11, "sleeping")])

    def test_it_fits_a_screen(self):
        for capture in (
            self.busy(),
            *map(fixture, ("x86_64-6.12-everything", "x86_64-6.12-overrun", "x86_64-6.12-graph", "x86_64-6.12-tai")),
        ):
            lines = self.text("state", capture).splitlines()
            self.assertLessEqual(max(map(len, lines)), 80, capture)
            self.assertLessEqual(len(lines), 24, capture)

    def test_what_is_not_recorded_is_asked_for(self):
        self.assert_refused(("state", self.scene([tick(0, 11)])), 1, "enable sched:sched_switch")

    def test_a_buffer_that_was_read_from_before_is_missing_up_to_its_first_record(self):
        cpus = [tick(9000, 13)], [switch(1, 0, 12), wake(10, 12, 11, 0), tick(9500, 12)]
        self.assertIn((11, "runnable", 10), self.tasks(self.scene(*cpus)))
        for overrun in 0, 7:
            counters = f"entries: 1\noverrun: {overrun}\nbytes: 40\nread events: 5\n"
            scene = self.scene(*cpus, **{"per_cpu/cpu0/stats": counters})
            self.assertIn((11, "unknown", None), self.tasks(scene))
            self.assertEqual("7 overwritten" in self.run_program(scene).stderr, bool(overrun))

    def test_no_wait_is_claimed_where_only_one_task_is_traced(self):
        scene = self.scene(
            [switch(10 * turn, 11, 0) for turn in range(5)] + [wake(60, 11, 12, 0), switch(70, 11, 0)], [tick(900, 13)]
        )
        self.assertEqual({state for pid, state, _ in self.tasks(scene) if pid != 13}, {"unknown"})
        self.assertIn("Only some tasks' switches are recorded", self.sentences(scene))

    def test_a_task_in_its_last_call_has_exited(self):
        scene = self.scene([call(0, 11, built.WORK, 0)], kallsyms=built.KALLSYMS.replace("do_work", "do_task_dead"))
        self.assertEqual(self.tasks(scene), [])
