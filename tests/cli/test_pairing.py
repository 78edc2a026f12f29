"""The kernel's rules for pairing records, where the plain reading of them is wrong."""

import built
from scenes import BLOCKED, DEAD, PREEMPTED, RUNNABLE, SLEEPING, Scenes, after_loss, block, call, call_end, enter, leave
from scenes import record, stats, switch, tick, wake

EXECVE, EXECVEAT, EXECVE_32 = 59, 322, 11
STOPPED, TRACED = 4, 8
IN_SOFTIRQ = 0x10


class Pairing(Scenes):
    def tasks(self, *arguments):
        return {task["pid"]: task for task in self.answer("state", *arguments)["tasks"]}


class Requests(Pairing):
    def test_requests_that_overlap_under_one_key_get_no_length(self):
        for sector, sectors, letters in ((0, 0, "FF"), (800, 8, "R")):
            steps = [
                (time + delay, step)
                for time in range(0, 6000, 600)
                for delay, step in ((0, "issue"), (1000, "complete"))
            ]
            steps = sorted(steps) + [(9000, "issue"), (9050, "complete")]
            records = [block(time, step, sector, sectors, letters) for time, step in steps]
            self.assertEqual([span[1:] for span in self.spans("block", self.scene(records))], [(9000, 9050)])
            self.assertEqual(self.answer("latency", "block", self.scene(records))["no_end"], 10)
            for count in range(4, 20):
                self.assertEqual(self.spans("block", self.scene(records[:count])), [], count)

    def test_a_zone_append_completes_further_into_its_zone(self):
        zone = 524288
        for letters in ("ZAS", "NS"):
            records = [switch(0, 0, 11), block(1, "issue", zone, 8, letters), block(2, "issue", 3 * zone, 8, letters)]
            records += [block(5, "complete", 3 * zone + 4104, 8, letters), block(9, "complete", zone + 112, 8, letters)]
            scene = self.scene(records)
            self.assertEqual([span[1:] for span in self.spans("block", scene)], [(1, 9), (2, 5)])
            self.assertEqual(self.answer("state", scene)["requests"], [])

    def test_a_kind_whose_spans_are_all_open_is_answered(self):
        scene = self.scene([switch(0, 0, 11), block(10, "issue"), enter(11, 11), tick(900, 11)])
        for kind in ("block", "syscall"):
            self.assertEqual(self.answer("latency", kind, scene)["open"], 1)
        self.assertEqual(
            [group["name"] for group in self.answer("latency", scene)["groups"] if group["open"]], ["syscall", "block"]
        )

    def test_ends_that_are_evidently_not_recorded_are_asked_for(self):
        self.assert_refused(("latency", "syscall", self.scene([enter(0, 11), enter(5, 11)])), 1, "sys_exit")


def exec_done(time, pid, old_pid, path="/bin/ls"):
    return record(time, pid, "sched_process_exec", filename=path, pid=pid, old_pid=old_pid)


class Exec(Pairing):
    BYSTANDER = [switch(0, 0, 13), switch(1, 13, 0, BLOCKED), wake(5000, 0, 13, 1), switch(5010, 0, 13)]

    def test_a_thread_takes_its_leader_s_pid(self):
        before = [
            switch(0, 0, 11),
            switch(5, 11, 12),
            enter(10, 12, EXECVE),
            wake(20, 12, 11),
            switch(30, 12, 11, BLOCKED),
        ]
        before += [wake(40, 11, 12), switch(50, 11, 12, DEAD)]
        preempted = [switch(60, 11, 14, PREEMPTED), switch(62, 14, 11)]
        for between in ([exec_done(65, 11, 12)], [], preempted + [exec_done(65, 11, 12)]):
            scene = self.scene(before + between + [leave(70, 11, EXECVE), switch(80, 11, 0)], self.BYSTANDER)
            self.assertEqual(self.spans("syscall", scene), [("execve", 10, 70)])
            self.assertIn(("cat-13", 1, 5000), self.spans("blocked", scene))
            self.assertNotIn(12, self.tasks(scene))

    def test_the_leader_may_leave_under_the_thread_s_pid(self):
        thread = [
            switch(0, 0, 12),
            enter(10, 12, EXECVE),
            switch(30, 12, 0, BLOCKED),
            switch(45, 0, 12),
            leave(70, 11, EXECVE),
        ]
        for last in (50, 90):
            scene = self.scene(thread, self.BYSTANDER, [switch(2, 0, 11), wake(40, 11, 12), switch(last, 12, 0, DEAD)])
            self.assertEqual(self.spans("syscall", scene), [("execve", 10, 70)])
            self.assertIn(("cat-13", 1, 5000), self.spans("blocked", scene))
            self.assertEqual(
                {pid: task["state"] for pid, task in self.tasks(scene).items()}, {11: "running", 13: "running"}
            )

    def test_without_switches(self):
        for between in ([], [exec_done(65, 11, 12)], [tick(60, 11), exec_done(65, 11, 12)]):
            scene = self.scene([tick(0, 11), enter(10, 12, EXECVE), *between, leave(70, 11, EXECVE)])
            self.assertEqual(self.spans("syscall", scene), [("execve", 10, 70)])

    def test_another_task_on_its_cpu_is_not_the_one_that_execs(self):
        scene = self.scene([enter(10, 12, EXECVE), enter(20, 11), leave(30, 11), leave(70, 12, EXECVE)])
        self.assertEqual(self.spans("syscall", scene), [("execve", 10, 70), ("read", 20, 30)])

    def test_it_returns_under_the_new_program_s_number(self):
        for first, second in ((EXECVEAT, EXECVE), (EXECVE, EXECVE_32), (EXECVE_32, EXECVE)):
            self.assertEqual(
                [span[1:] for span in self.spans("syscall", self.scene([enter(1, 11, first), leave(9, 11, second)]))],
                [(1, 9)],
            )
        self.assertEqual(self.spans("syscall", self.scene([enter(1, 11, EXECVE), leave(9, 11)])), [])

    def test_a_thread_that_has_run_since_before_the_trace_has_its_leader_s_pid(self):
        scene = self.scene([enter(10, 12, EXECVE), exec_done(20, 11, 12)], self.BYSTANDER)
        tasks = self.tasks(scene)
        self.assertEqual((tasks[11]["state"], 12 in tasks), ("running", False))
        self.assertEqual(self.answer("why", scene)["findings"], [])

    def test_the_task_has_its_new_name(self):
        self.assertEqual(self.tasks(self.scene([switch(0, 0, 11), exec_done(5, 11, 11)]))[11]["comm"], "ls")
        renamed = record(5, 11, "task_rename", pid=11, newcomm="worker")
        self.assertEqual(self.tasks(self.scene([switch(0, 0, 11), renamed]))[11]["comm"], "worker")


def work(time, step, item, flags=0):
    return record(time, 11, f"workqueue_execute_{step}", flags, work=item, function=built.WORK)


class Keys(Pairing):
    def test_a_key_may_have_several_fields(self):
        raised = [record(time, 11, "softirq_raise", vec=vec) for time, vec in ((0, 1), (1, 9))]
        scene = self.scene(raised + [record(8, 11, "softirq_entry", vec=1)], [record(4, 12, "softirq_entry", vec=1)])
        pair = ("--begin", "softirq_raise", "--end", "softirq_entry", "--key", "cpu,vec")
        self.assertEqual(self.spans(scene, *pair), [("0 TIMER", 0, 8)])


class Work(Pairing):
    def test_a_softirq_s_work_interrupts_a_worker_s(self):
        flagged = [work(20, "start", 2, IN_SOFTIRQ), work(25, "end", 2, IN_SOFTIRQ)]
        traced = [
            record(19, 11, "softirq_entry", vec=6),
            work(20, "start", 2),
            work(25, "end", 2),
            record(26, 11, "softirq_exit", vec=6),
        ]
        for inner in (flagged, traced):
            scene = self.scene([work(10, "start", 1), *inner, work(90, "end", 1)])
            self.assertEqual(self.spans("work", scene), [("do_work", 10, 90), ("do_work", 20, 25)])

    def test_a_worker_s_next_item_shows_that_its_last_is_over(self):
        answer = self.answer(
            "latency", "work", self.scene([work(10, "start", 1), work(20, "start", 2), work(25, "end", 2)])
        )
        self.assertEqual((answer["count"], answer["no_end"], answer["open"]), (1, 1, 0))


class Waits(Pairing):
    def test_a_waking_just_before_the_switch_away(self):
        own, other = [switch(0, 0, 11), switch(101, 11, 13, BLOCKED), switch(50_000, 13, 11)], [
            switch(0, 0, 12),
            wake(100, 12, 11),
        ]
        answer = self.answer("latency", "wakeup", self.scene(own, other))
        self.assertEqual((answer["count"], answer["no_begin"]), (0, 1))
        self.assertEqual(self.tasks(self.scene(own, other), "--at", "100.04")[11]["state"], "unknown")
        stayed = other + [wake(100, 12, 11, event="sched_wakeup")]
        self.assertEqual(self.tasks(self.scene(own, stayed), "--at", "100.04")[11]["state"], "blocked")

    def test_a_task_that_its_cpu_passes_over_is_behind_nobody(self):
        records = [
            switch(0, 0, 11),
            switch(10, 11, 12, RUNNABLE),
            switch(700, 12, 0),
            switch(1000, 0, 13),
            switch(1010, 13, 11),
        ]
        scene = self.scene(records)
        self.assertEqual(self.answer("latency", "runnable", scene)["worst"][0]["holder"]["pid"], 0)
        self.assertNotIn("behind", self.tasks(scene, "--at", "100.001005")[11])
        self.assertEqual(self.tasks(scene, "--at", "100.000600")[11]["behind"]["pid"], 12)

    def test_a_task_that_is_no_longer_passed_over_is_behind_what_runs(self):
        scene = self.scene([switch(0, 0, 11), switch(10, 11, 0, RUNNABLE), switch(20, 0, 13), tick(900, 13)])
        self.assertEqual(self.tasks(scene)[11]["behind"]["pid"], 13)

    def test_a_task_is_on_the_cpu_that_it_was_woken_for(self):
        scene = self.scene([switch(0, 0, 12), wake(10, 12, 11, 1), tick(90, 12)], [after_loss(tick(50, 13))])
        self.assertEqual(self.tasks(scene)[11]["cpu"], 1)

    def test_a_boosted_task_has_its_new_priority(self):
        boost = record(5, 12, "sched_pi_setprio", pid=11, oldprio=120, newprio=9)
        self.assertEqual(self.tasks(self.scene([switch(0, 0, 11)], [boost]))[11]["priority"], 9)

    def test_a_buffer_that_wrapped_is_not_damaged(self):
        for later, sides in (
            (after_loss(tick(900, 12)), {}),
            (tick(900, 12), {"per_cpu/cpu1/stats": stats(1, overrun=70)}),
        ):
            scene = self.scene([switch(0, 0, 11), tick(20, 11)], [later], **sides)
            self.assertNotIn(
                "damage",
                self.text("state", scene, "--at", "100.00001") + str(self.answer("state", scene, "--at", "100.00001")),
            )


class States(Pairing):
    def test_a_sleep_is_the_same_among_thousands_of_tasks(self):
        records = [switch(pid, pid, pid + 1, BLOCKED) for pid in range(100, 5100)]
        records += [wake(6000, 5100, 5000), switch(6001, 5100, 5000), enter(6002, 5000), leave(6005, 5000)]
        scene = self.scene(records)
        self.assertEqual(self.spans("blocked", scene), [("task5000-5000", 5000, 6000)])
        self.assertEqual([span[1:] for span in self.spans("syscall", scene)], [(6002, 6005)])
        self.assertEqual(self.answer("latency", "blocked", scene)["open"], 4999)

    def test_a_stopped_task_is_not_asleep(self):
        tasks = self.tasks(
            self.scene(
                [switch(0, 0, 11), switch(1, 11, 12, STOPPED), switch(2, 12, 13, TRACED), switch(3, 13, 0, SLEEPING)]
            )
        )
        self.assertEqual([tasks[pid]["state"] for pid in (11, 12, 13)], ["stopped", "stopped", "sleeping"])

    def test_each_way_that_kernels_write_prev_state(self):
        # R, S, D, T, Z, I and R+, from __trace_sched_switch_state() before and after each of its two fixes.
        index, shifted, bits = (
            (0, 1, 2, 3, 6, 8, 0x1000),
            (1, 2, 4, 8, 0x40, 0x100, 0x100),
            (0, 1, 2, 4, 0x20, 0x80, 0x100),
        )
        for version, states in (
            ("4.14.3", index),
            ("4.14.80", shifted),
            ("4.14.300", bits),
            ("4.15.0", shifted),
            ("4.15.0", bits),
            ("4.19.2", shifted),
            ("4.19.300", bits),
        ):
            records = [
                switch(pid, pid, pid + 1, state, prev_comm="kworker/0:1" if pid == 26 else "task")
                for pid, state in enumerate(states, 21)
            ]
            tasks = self.tasks(
                self.scene(
                    records + [switch(50, 28, 0, states[1]), switch(60, 0, 29, states[0])],
                    version=f"Linux version {version} (me@here)\n",
                )
            )
            self.assertEqual(
                [tasks.get(pid, {}).get("state") for pid in range(21, 28)],
                ["runnable", "sleeping", "blocked", "stopped", None, "sleeping", "runnable"],
                version,
            )


class ReturnsOnly(Pairing):
    OUTER, INNER = built.WORK, built.WORK + 0x100
    RETURNS = [
        call_end(300, 11, INNER, 1, 100),
        call_end(600, 11, INNER, 1, 500),
        call_end(1000, 11, OUTER, 0, 0),
        call_end(5000, 11, OUTER, 0, 2000),
    ]

    def functions(self, records):
        return {
            row["name"]: (row["calls"], row["total"] // 1000, row["self"] // 1000)
            for row in self.answer("profile", self.scene(records))["functions"]
        }

    def test_each_return_is_a_call(self):
        self.assertEqual(self.functions(self.RETURNS), {"do_work": (2, 4000, 3700), "do_rest": (2, 300, 300)})

    def test_in_a_graph_with_entries_they_began_before_the_trace(self):
        whole = [call(6000, 11, self.OUTER, 0), call_end(6010, 11, self.OUTER, 0, 6000)]
        self.assertEqual(self.functions(self.RETURNS + whole), {"do_work": (1, 10, 10)})
