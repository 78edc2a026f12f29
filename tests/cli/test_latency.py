"""ftdecode latency: what is measured, what never is, and how it is told."""
import math
import random

import built
import scenes
from scenes import (
    BLOCKED,
    DEAD,
    EXIT_GROUP,
    IDLE,
    PREEMPTED,
    READ,
    WRITE,
    Scenes,
    after_loss,
    at,
    block,
    call,
    call_end,
    enter,
    irq,
    irq_end,
    leave,
    marker,
    record,
    stats,
    switch,
    tick,
    wake,
)
from support import fixture


class Waits(Scenes):
    def test_each_kind_has_its_own_ends(self):
        scene = self.scene(
            [
                switch(0, 0, 11),
                switch(10, 11, 12, BLOCKED),
                wake(30, 12, 11),
                wake(31, 12, 11, event="sched_wakeup"),
                switch(70, 12, 11, PREEMPTED),
                switch(75, 11, 12, IDLE),
                wake(80, 12, 11),
                switch(82, 12, 11),
            ]
        )
        self.assertEqual(self.spans("wakeup", scene), [("ant-11", 30, 70), ("ant-11", 80, 82)])
        self.assertEqual(self.spans("runnable", scene), [("ant-11", 30, 70), ("ant-11", 80, 82), ("bee-12", 70, 75)])
        self.assertEqual(self.spans("blocked", scene), [("ant-11", 10, 30)])

    def test_old_kernels_have_other_bits_for_a_task_s_state(self):
        killable, preempted = 0x82, 0x400
        scene = self.scene(
            [
                switch(0, 0, 11),
                switch(10, 11, 12, killable),
                wake(30, 12, 11),
                switch(40, 12, 11, preempted),
                switch(45, 11, 12),
            ],
            version="Linux version 4.4.0 (me@here)\n",
        )
        self.assertEqual(self.spans("blocked", scene), [("ant-11", 10, 30)])
        self.assertIn(("bee-12", 40, 45), self.spans("runnable", scene))

    def test_a_task_that_is_woken_on_its_cpu_does_not_wait(self):
        scene = self.scene(
            [switch(0, 0, 11), switch(20, 11, 0), switch(900, 0, 11)], [wake(5, 12, 11), wake(800, 12, 11)]
        )
        self.assertEqual(self.spans("wakeup", scene), [("ant-11", 800, 900)])

    def test_sched_wakeup_begins_the_wait_if_the_waking_found_the_task_leaving(self):
        scene = self.scene(
            [switch(0, 0, 11), switch(6, 11, 0), switch(20, 0, 11)],
            [wake(5, 12, 11), wake(8, 12, 11, event="sched_wakeup")],
        )
        self.assertEqual(self.spans("wakeup", scene), [("ant-11", 8, 20)])

    def test_waking_a_preempted_task_makes_no_second_wait(self):
        scene = self.scene([switch(0, 0, 11), switch(10, 11, 12, PREEMPTED), wake(15, 12, 11), switch(20, 12, 11)])
        self.assertEqual(self.spans("wakeup", scene), [("ant-11", 15, 20)])
        self.assertEqual(self.spans("runnable", scene), [("ant-11", 10, 20)])

    def test_the_holder_is_who_ran_longest_where_the_task_was_queued(self):
        scene = self.scene(
            [
                switch(0, 0, 12),
                wake(10, 12, 11, event="sched_wakeup"),
                switch(20, 12, 13, PREEMPTED),
                switch(85, 13, 12),
            ],
            [tick(1, 0), record(90, 0, "sched_migrate_task", pid=11, dest_cpu=1), switch(91, 0, 11)],
        )
        worst = self.answer("latency", "wakeup", scene)["worst"][0]
        self.assertEqual(
            (worst["cpu"], worst["waker"], worst["holder"]),
            (1, 12, {"cpu": 0, "pid": 13, "comm": "cat", "time": 65000}),
        )

    def test_a_reused_pid_is_another_task(self):
        scene = self.scene(
            [
                wake(0, 0, 11),
                switch(1, 0, 11),
                marker(2, 11, "B|11|old"),
                switch(3, 11, 12, DEAD),
                wake(50, 12, 11, event="sched_wakeup_new"),
                switch(55, 12, 11, next_comm="new"),
                marker(60, 11, "E"),
            ]
        )
        self.assertEqual(
            [(group["name"], group["count"]) for group in self.answer("latency", "wakeup", scene)["groups"]],
            [("new-11", 1), ("ant-11", 1)],
        )
        answer = self.answer("latency", "marker", scene)
        self.assertEqual((answer["count"], answer["exited"], answer["no_begin"]), (0, 1, 1))

    def test_tasks_with_one_pid_and_name_share_a_group(self):
        records, lengths, time = [], [], 0
        for count in (2, 600, 5, 700):
            for index in range(count):
                lengths.append(1 + len(lengths) % 97)
                records += [
                    wake(time, 0, 11),
                    switch(time := time + lengths[-1], 0, 11),
                    switch(time, 11, 0, BLOCKED if index < count - 1 else DEAD),
                ]
        (group,) = self.answer("latency", "wakeup", self.scene(records))["groups"]
        self.assertEqual((group["count"], group["total"], group["max"]), (len(lengths), 1000 * sum(lengths), 97000))
        self.assertAlmostEqual(group["p50"], 1000 * sorted(lengths)[len(lengths) // 2], delta=group["p50"] / 100)

    def test_a_wait_for_a_cpu_that_is_not_in_the_capture_is_void(self):
        answer = self.answer(
            "latency", "wakeup", self.scene([switch(0, 0, 12), wake(1, 12, 11, cpu=3), switch(900, 12, 11)])
        )
        self.assertEqual((answer["count"], answer["void"]), (0, 1))

    def test_switches_that_a_filter_hid_void_the_waits_around_them(self):
        scene = self.scene([switch(0, 0, 12), wake(1, 12, 11), switch(2, 12, 0), switch(900, 13, 11)])
        self.assertEqual(self.spans("wakeup", scene), [])


class Gaps(Scenes):
    """CPU 0 has a wait from 10 to 20 and one from 110 to 120. CPU 1 could have run the task in any gap of its own."""

    def waits(self, other, **sides):
        own = [
            switch(0, 0, 12),
            wake(10, 12, 11),
            switch(20, 12, 11),
            switch(30, 11, 0),
            wake(110, 0, 11),
            switch(120, 0, 11),
        ]
        scene = self.scene(own, other, **sides)
        answer = self.answer("latency", "wakeup", scene)
        self.assertEqual(answer["count"] + answer["void"], 2)
        return [start for _, start, _ in self.spans("wakeup", scene)]

    def test_a_quiet_cpu_is_no_gap(self):
        self.assertEqual(self.waits([tick(50, 0)]), [10, 110])

    def test_a_loss_counts_from_the_record_before_it(self):
        self.assertEqual(self.waits([tick(5, 0), after_loss(tick(50, 0))]), [110])
        self.assertEqual(self.waits([tick(40, 0), after_loss(tick(50, 0))]), [10, 110])

    def test_a_buffer_that_wrapped_knows_nothing_before_its_first_record(self):
        self.assertEqual(self.waits([after_loss(tick(50, 0))]), [110])
        self.assertEqual(self.waits([tick(50, 0)], **{"per_cpu/cpu1/stats": stats(1, overrun=70)}), [110])

    def test_a_buffer_that_filled_knows_nothing_after_its_last(self):
        self.assertEqual(self.waits([tick(50, 0)], **{"per_cpu/cpu1/stats": stats(1, dropped=70)}), [10])

    def test_damage_is_a_gap(self):
        self.assertEqual(
            self.waits(built.pages([tick(5, 0)]) + b"\xa5" * built.PAGE + built.pages([tick(50, 0)])), [110]
        )

    def test_one_bad_record_spoils_only_what_crosses_it(self):
        bad = tick(115, 0)
        self.assertEqual(self.waits([tick(5, 0), bad._replace(data=b"\x77\x77" + bad.data[2:]), tick(200, 0)]), [10])

    def test_a_task_that_keeps_its_cpu_depends_on_no_other(self):
        scene = self.scene(
            [switch(0, 0, 11), enter(10, 11), irq(11, 11), irq_end(12, 11), leave(20, 11)], [after_loss(tick(50, 0))]
        )
        self.assertEqual(self.spans("syscall", scene) + self.spans("irq", scene), [("read", 10, 20), ("acpi", 11, 12)])

    def test_without_switches_a_task_may_have_been_anywhere(self):
        scene = self.scene([enter(10, 11), leave(20, 11), enter(60, 11), leave(70, 11)], [after_loss(tick(50, 0))])
        self.assertEqual(self.spans("syscall", scene), [("read", 60, 70)])

    def test_nothing_pairs_across_a_restart_of_the_clock(self):
        before, after = 50_000_000, 0
        first = [tick(before + index, 11) for index in range(300)] + [enter(before + 400, 11)]
        second = [tick(after + index, 11) for index in range(300)] + [leave(before + 500, 11)]
        answer = self.answer("latency", "syscall", self.scene(first + second))
        self.assertEqual((answer["count"], answer["void"]), (0, 1))

    def test_wild_times_are_not_measured(self):
        quiet = [[tick(100 * page + index, 11) for index in range(3)] for page in range(9)]
        quiet[3].append(enter(350, 11))
        quiet[4] = [leave(10**9, 11), enter(10**9 + 1, 11), leave(10**9 + 2, 11)]
        quiet[7] += [enter(750, 11), leave(760, 11)]
        self.assertEqual(self.spans("syscall", self.scene(b"".join(map(built.page, quiet)))), [("read", 750, 760)])

    def test_two_instances_that_trace_the_same_events_make_each_span_once(self):
        def records(delay):
            return [
                switch(delay, 0, 12),
                wake(10 + delay, 12, 11),
                switch(20 + delay, 12, 11),
                marker(30 + delay, 11, "B|11|a"),
                marker(40 + delay, 11, "E"),
                marker(50 + delay, 11, "B|11|a"),
                marker(60 + delay, 11, "E"),
            ]

        scene = self.scene(records(0))
        scenes.capture(scene / "instances/twin", [records(1)])
        self.assertEqual(self.spans("wakeup", scene, "--all-instances"), [("ant-11", 10, 20)])
        self.assertEqual(self.spans("marker", scene, "--all-instances"), [("a", 30, 40), ("a", 50, 60)])


class Handlers(Scenes):
    def test_nested_interrupts_end_at_their_own_exits(self):
        scene = self.scene(
            [
                record(0, 11, "softirq_entry", vec=1),
                record(1, 11, "hrtimer_expire_entry", hrtimer=8, function=built.WORK),
                irq(2, 11),
                irq(3, 11, 4, "tty"),
                irq_end(5, 11, 4),
                irq_end(7, 11),
                record(8, 11, "hrtimer_expire_exit", hrtimer=8),
                record(9, 11, "softirq_exit", vec=1),
            ],
            [irq(1, 12), irq_end(4, 12)],
        )
        self.assertEqual(self.spans("irq", scene), [("acpi", 1, 4), ("acpi", 2, 7), ("tty", 3, 5)])
        self.assertEqual(
            self.spans("softirq", scene) + self.spans("timer", scene), [("TIMER", 0, 9), ("do_work", 1, 8)]
        )

    def test_an_interrupt_does_not_outlast_a_switch_or_its_next_entry(self):
        scene = self.scene(
            [irq(0, 11), switch(1, 11, 12), switch(2, 12, 11), irq_end(3, 11), irq(4, 11), irq(6, 11), irq_end(7, 11)]
        )
        self.assertEqual(self.spans("irq", scene), [("acpi", 6, 7)])

    def test_work_and_system_calls_follow_their_task_to_another_cpu(self):
        scene = self.scene(
            [
                enter(0, 11),
                record(1, 11, "workqueue_execute_start", work=8, function=built.WORK),
                switch(2, 11, 12),
                enter(3, 12),
                leave(4, 12),
            ],
            [switch(5, 0, 11), record(6, 11, "workqueue_execute_end", work=8), leave(7, 11)],
        )
        self.assertEqual(
            self.spans("work", scene) + self.spans("syscall", scene),
            [("do_work", 1, 6), ("read", 0, 7), ("read", 3, 4)],
        )


class SystemCalls(Scenes):
    def test_failures_are_counted_by_errno(self):
        results = [-2, 5, -2, -11, -5000]
        scene = self.scene(
            [
                item
                for index, result in enumerate(results)
                for item in (enter(10 * index, 11), leave(10 * index + 1, 11, result=result))
            ]
        )
        self.assertEqual(
            [
                (item["name"], item["error"], item["count"])
                for item in self.answer("latency", "syscall", scene)["failures"]
            ],
            [("read", "ENOENT", 2), ("read", "EAGAIN", 1)],
        )
        self.assertIn("3 failed: read ENOENT x2, read EAGAIN x1\n", self.text("latency", "syscall", scene))

    def test_a_call_that_is_traced_both_ways_counts_once(self):
        def named(time, step):
            return record(time, 11, f"sys_{step}_read")

        for records in (
            [enter(0, 11), named(1, "enter"), leave(5, 11), named(6, "exit")],
            [named(0, "enter"), enter(1, 11), named(5, "exit"), leave(6, 11)],
        ):
            self.assertEqual(self.spans("syscall", self.scene(records)), [("read", 0, 5)])

    def test_an_exit_ends_only_its_own_call(self):
        scene = self.scene(
            [
                enter(0, 11),
                leave(5, 11, WRITE),
                marker(6, 11, "B|11|a"),
                enter(7, 11, EXIT_GROUP),
                leave(900, 11, EXIT_GROUP),
                marker(901, 11, "E"),
            ]
        )
        self.assertEqual(self.spans("syscall", scene) + self.spans("marker", scene), [])

    def test_sigreturn_ends_with_registers_that_are_not_its_own(self):
        for number in (-1, WRITE):
            rows = self.rows("latency", "syscall", self.scene([enter(0, 11, 15), leave(5, 11, number, result=-4)]))
            self.assertEqual([(row["name"], row["error"]) for row in rows], [("rt_sigreturn", "")])


class Requests(Scenes):
    def requests(self, *records):
        return [span[1:] for span in self.spans("block", self.scene(list(records)))]

    def test_a_request_is_known_by_its_device_sector_and_operation(self):
        scene = self.scene(
            [
                block(0, "issue"),
                block(1, "issue", letters="FWS"),
                block(2, "issue", 0, 0, "FF"),
                block(3, "issue", 900),
            ],
            [block(5, "complete", letters="WS"), block(6, "complete", -1, 0, "FF"), block(7, "complete", error=-5)],
        )
        self.assertEqual(
            self.spans("block", scene), [("254:16 flush", 2, 6), ("254:16 read", 0, 7), ("254:16 write", 1, 5)]
        )
        self.assertEqual(self.answer("latency", "block", scene)["worst"][0]["error"], "EIO")

    def test_a_requeued_request_counts_from_its_last_issue(self):
        self.assertEqual(
            self.requests(block(0, "issue"), block(1, "requeue"), block(50, "issue"), block(55, "complete")), [(50, 55)]
        )
        self.assertEqual(self.requests(block(0, "issue"), block(50, "issue"), block(55, "complete")), [(50, 55)])
        self.assertEqual(self.requests(block(0, "issue"), block(1, "requeue"), block(55, "complete")), [])

    def test_two_requests_for_one_sector_cannot_be_told_apart(self):
        self.assertEqual(
            self.requests(
                block(0, "issue"),
                block(50, "issue"),
                block(55, "complete"),
                block(90, "complete"),
                block(100, "issue"),
                block(101, "complete"),
            ),
            [(100, 101)],
        )

    def test_a_request_that_completes_in_parts_ends_with_the_last(self):
        self.assertEqual(
            self.requests(block(0, "issue"), block(5, "complete", 800, 2), block(9, "complete", 802, 6)), [(0, 9)]
        )


class OwnKinds(Scenes):
    def test_keys_pair_across_cpus_and_are_named_as_they_print(self):
        scene = self.scene(
            [record(0, 11, "softirq_raise", vec=1), record(1, 11, "softirq_raise", vec=9)],
            [
                record(4, 12, "softirq_entry", vec=9),
                record(6, 12, "softirq_entry", vec=1),
                record(8, 12, "softirq_entry", vec=1),
            ],
        )
        self.assertEqual(
            self.spans(scene, "--begin", "softirq_raise", "--end", "irq:softirq_entry", "--key", "vec"),
            [("RCU", 1, 4), ("TIMER", 0, 6)],
        )

    def test_keys_may_be_different_fields_and_text(self):
        scene = self.scene([wake(0, 12, 11), switch(3, 12, 13), switch(7, 13, 11)])
        for key, name in (("pid=next_pid", "11"), ("comm=next_comm", "ant")):
            self.assertEqual(
                self.spans(scene, "--begin", "sched_waking", "--end", "sched_switch", "--key", key), [(name, 0, 7)]
            )

    def test_one_event_measures_the_time_between_its_records(self):
        scene = self.scene([tick(0, 11), tick(4, 12), tick(9, 11)])
        self.assertEqual(
            self.spans(scene, "--begin", "softirq_raise", "--end", "softirq_raise", "--key", "cpu"),
            [("0", 0, 4), ("0", 4, 9)],
        )

    def test_mistakes_are_named(self):
        scene = self.scene([wake(0, 12, 11), switch(3, 12, 13)])
        pair = ("--begin", "sched_waking", "--end", "sched_switch")
        for arguments, pattern in (
            ((*pair, "--key", "pid=next_pdi"), "did you mean 'next_pid'"),
            ((*pair, "--key", "comm=next_pid"), "number with text"),
            (("--begin", "sched_*", "--end", "sched_switch", "--key", "pid"), "name one event"),
            (("wakeup", *pair), "both"),
        ):
            self.assert_refused(("latency", *arguments, scene), 2, pattern)


class Selected(Scenes):
    def test_a_least_duration_picks_spans(self):
        scene = self.scene([enter(0, 11), leave(5, 11), enter(10, 11), leave(40, 11)])
        self.assertEqual(self.spans("syscall", scene, "--min-duration", "30us"), [("read", 10, 40)])
        self.assert_refused((scene, "--min-duration", "30us"), 1, "no call graph")

    def test_beside_a_call_graph_a_span_is_judged_by_its_own_length(self):
        outer, inner = 0xFFFFFFFF81000200, 0xFFFFFFFF81000300  # do_work and do_rest
        scene = self.scene(
            [
                call(0, 11, outer, 0),
                irq(5, 11),  # short, in a long call
                irq_end(6, 11),
                call(10, 11, inner, 1),
                marker(11, 11, "B|11|under"),  # long, from a short call
                call_end(12, 11, inner, 1, 10),
                call_end(50, 11, outer, 0, 0),
                marker(60, 11, "E|11"),
                irq(70, 11),  # long, in no call
                irq_end(110, 11),
                marker(120, 11, "B|11|outside"),
                marker(160, 11, "E|11"),
            ],
            current_tracer="function_graph\n",
        )
        least = scene, "--min-duration", "30us"
        self.assertEqual([span[1:] for span in self.spans("irq", *least)], [(70, 110)])
        self.assertEqual(self.spans("marker", *least), [("outside", 120, 160), ("under", 11, 60)])
        self.assertEqual(self.spans("marker", *least, "--under", "do_work"), [("under", 11, 60)])

    def test_each_cpu_s_idle_task_is_a_key_of_its_own(self):
        scene = self.scene([irq(0, 0), irq_end(30, 0)], [irq(10, 0), irq_end(20, 0)])
        self.assertEqual(
            self.spans(scene, "--begin", "irq_handler_entry", "--end", "irq_handler_exit"),
            [("0", 0, 30), ("0", 10, 20)],
        )

    def test_a_wait_that_began_on_an_untraced_cpu_is_void(self):
        scene = self.scene(
            [switch(0, 0, 12), wake(10, 12, 11, 1), wake(500, 12, 11, 0, event="sched_wakeup"), switch(510, 12, 11)], []
        )
        self.assertEqual(self.spans("wakeup", scene), [])


class Figures(Scenes):
    def test_percentiles_are_within_one_percent(self):
        chance = random.Random(1)
        for count in (1, 2, 3, 512, 513, 3000):
            lengths, records, time = sorted(int(chance.lognormvariate(6, 2)) for _ in range(count)), [], 0
            for length in chance.sample(lengths, count):
                records += [enter(time, 11), leave(time := time + length, 11)]
            answer = self.answer("latency", "syscall", self.scene(records))
            (group,) = answer["groups"]
            self.assertEqual(
                (group["count"], group["total"], group["max"]), (count, 1000 * sum(lengths), 1000 * lengths[-1])
            )
            for percent in (50, 99):
                exact = 1000 * lengths[math.ceil(count * percent / 100) - 1]
                self.assertAlmostEqual(group[f"p{percent}"], exact, delta=exact / 100)
            self.assertEqual([item["duration"] // 1000 for item in answer["worst"]], lengths[::-1][:10])
            for bar in answer["histogram"]:
                self.assertEqual(bar["count"], sum(bar["from"] <= 1000 * length < bar["below"] for length in lengths))

    def test_a_selection_picks_spans_and_hides_no_record_from_them(self):
        scene = self.scene(
            [switch(0, 0, 12), wake(10, 12, 11), wake(11, 12, 13, 1), switch(20, 12, 11)], [switch(40, 0, 13)]
        )
        ant, cat = ("ant-11", 10, 20), ("cat-13", 11, 40)
        for selection, expected in (
            (("--pid", 11), [ant]),
            (("--comm", "c*"), [cat]),
            (("--cpu", 1), [cat]),
            (("--pid", 12), []),
            (("--since", "100.000030"), [cat]),
            (("--where", "next_pid == 11"), [ant]),
        ):
            self.assertEqual(self.spans("wakeup", scene, *selection), expected, selection)

    def test_the_worst_span_s_period_shows_both_its_records(self):
        for name in ("x86_64-6.12-sched", "x86_64-6.12-tai", "x86_64-6.12-counter"):
            words = next(
                line for line in self.text("latency", "wakeup", fixture(name)).splitlines() if "--since" in line
            ).split()
            worst = self.answer("latency", "wakeup", fixture(name))["worst"][0]
            times = [time for _, time, _ in self.records(fixture(name), *words)]
            self.assertEqual((times[0], times[-1]), (worst["start"], worst["start"] + worst["duration"]))

    def test_a_clock_that_counts_gives_counts(self):
        text = self.text("latency", "wakeup", fixture("x86_64-6.12-counter"))
        self.assertIn(" counts", text)
        self.assertNotRegex(text, r"\d (ns|us|ms|s)\b")

    def test_every_kind_fits_a_screen(self):
        capture = fixture("x86_64-6.12-everything")
        kinds = [group["name"] for group in self.answer("latency", capture)["groups"]]
        self.assertEqual(
            kinds, "wakeup runnable blocked syscall irq vector softirq work timer block lock alloc".split()
        )
        for arguments in [(), *((kind,) for kind in kinds)]:
            lines = self.text("latency", *arguments, capture).splitlines()
            self.assertLessEqual(max(map(len, lines)), 80, arguments)
            self.assertLessEqual(len(lines), 24, arguments)

    def test_what_is_not_recorded_is_asked_for(self):
        scene = self.scene([tick(0, 11)])
        for arguments, pattern in (
            (("wakeup",), "enable sched:sched_switch and sched:sched_waking"),
            (("block",), "block:block_rq_issue"),
            ((), "enable sched:sched_switch"),
        ):
            self.assert_refused(("latency", *arguments, scene), 1, pattern)

    def test_names_stay_text(self):
        scene = self.scene([marker(0, 11, 'B|11|=cmd("a,b")'), marker(1, 11, "E")])
        self.assertEqual(self.rows("latency", "marker", scene)[0]["name"], '\'=cmd("a,b")')
        self.assertEqual(
            self.answer("latency", "marker", scene)["worst"][0],
            {
                "kind": "marker",
                "name": '=cmd("a,b")',
                "start": at(0),
                "duration": 1000,
                "cpu": 0,
                "pid": 11,
                "comm": "ant",
                "since": "100.000000000",
                "until": "100.000001000",
            },
        )


def simulate(chance, steps):
    """Each CPU's records of a made-up machine, and the spans that really happened on it."""
    records, truth = [[], [], []], {"wakeup": [], "blocked": [], "syscall": [], "irq": [], "block": []}
    running, asleep, runnable, opened = [0, 0, 0], {11, 12, 13, 14}, set(), {}

    def toggle(kind, key, name, begin, end):
        since = opened.pop((kind, key), None)
        if since is None:
            opened[kind, key] = time
        else:
            truth[kind].append((name, since, time))
        records[cpu].append(begin if since is None else end)

    def close(kind, task):
        if (kind, task) in opened:
            truth[kind].append((f"{scenes.name_of(task)}-{task}", opened.pop((kind, task)), time))

    for time in range(steps):
        cpu, choice = chance.randrange(3), chance.randrange(5)
        pid = running[cpu]
        if choice == 0 or ("irq", cpu) in opened:
            toggle("irq", cpu, "acpi", irq(time, pid), irq_end(time, pid))
        elif choice == 1 and pid:
            toggle("syscall", pid, "read", enter(time, pid, READ), leave(time, pid, READ))
        elif choice == 2:
            toggle("block", 0, "254:16 read", block(time, "issue", pid=pid), block(time, "complete", pid=pid))
        elif choice == 3 and asleep:
            asleep.remove(task := chance.choice(sorted(asleep)))
            runnable.add(task)
            close("blocked", task)
            opened["wakeup", task] = time
            records[cpu].append(wake(time, pid, task, cpu))
        elif choice == 4 and (pid or runnable):
            running[cpu] = task = chance.choice(sorted(runnable)) if runnable else 0
            runnable.discard(task)
            close("wakeup", task)
            state = chance.choice([PREEMPTED, BLOCKED]) if pid else 0
            records[cpu].append(switch(time, pid, task, state))
            if pid:
                (asleep if state == BLOCKED else runnable).add(pid)
            if state == BLOCKED:
                opened["blocked", pid] = time
    return records, truth


class Simulated(Scenes):
    def test_all_spans_are_found_and_with_losses_none_is_false(self):
        chance = random.Random(2)
        records, truth = simulate(chance, 6000)
        lossy = []
        for own in records:
            starts = [chance.randrange(len(own)) for _ in range(8)] + [0]
            gone = {index for start in starts for index in range(start, start + chance.choice([1, 3, 40]))}
            lossy.append(
                [after_loss(item) if index - 1 in gone else item for index, item in enumerate(own) if index not in gone]
            )
        whole, holed = self.scene(*records), self.scene(*lossy)
        for kind, spans in truth.items():
            with self.subTest(kind):
                self.assertEqual(self.spans(kind, whole), sorted(spans))
                found = self.spans(kind, holed)
                self.assertEqual(set(found) - set(spans), set())
                self.assertGreater(len(found), len(spans) / 2)
