"""The text: losses, task names and the options that change the columns."""
import re

import built
from built import SECOND, START
from support import COLUMNS, LOSS, Case, fixture, kernel_lines


class Text(Case):
    def times(self, *arguments):
        return re.findall(r"\] \S+ +(\S+): ", self.text(*arguments))

    def test_a_loss_shows_in_place_with_its_count_if_one_was_stored(self):
        records = built.steady(3)
        capture = built.capture(
            self.folder / "c", {2: [records[0], records[1]._replace(lost=12), records[2]._replace(lost=0)]}
        )
        self.assertEqual(self.lines(capture)[1::2], ["CPU:2 [LOST 12 EVENTS]", "CPU:2 [LOST EVENTS]"])
        self.assertEqual([item["lost"] for item in self.objects(capture) if "lost" in item], [12, None])

    def test_losses_survive_a_selection_only_if_it_covers_their_cpu_and_time(self):
        capture = fixture("x86_64-6.12-overrun")
        losses = [line for line in kernel_lines(capture) if LOSS.match(line)]
        self.assertEqual(len(losses), 2)
        self.assertEqual(self.lines(capture, "--pid", 99999), losses)
        self.assertEqual(self.lines(capture, "--pid", 99999, "--cpu", 0), losses[1:])
        self.assertEqual(self.lines(capture, "--pid", 99999, "--since", 28), losses[1:])
        # CPU 0's mark is later than this, but stands for all the time before it.
        self.assertEqual(self.lines(capture, "--pid", 99999, "--until", 28), losses)

    def test_switches_name_the_tasks_that_saved_cmdlines_lacks(self):
        capture = built.capture(
            self.folder / "c",
            {
                0: [built.sample(START, pid=13), built.switch(START, 13, 12), built.sample(START, pid=12)],
                1: [built.sample(START, pid=14)],
            },
            saved_cmdlines="",
        )
        self.assertEqual(
            [found["comm"] for found in COLUMNS.finditer(self.text(capture))],
            ["two words", "two words", "kworker/0:1", "<...>"],
        )

    def test_time_options(self):
        capture = built.capture(
            self.folder / "c",
            {0: [built.sample(START + 1499), built.sample(START + SECOND + 2500)]},
            wall_clock=f"{START} {1_700_000_000 * SECOND}\n",
        )
        self.assertEqual(self.times(capture), ["100.000001", "101.000003"])
        self.assertEqual(self.times(capture, "--ns"), ["100.000001499", "101.000002500"])
        self.assertEqual(self.times(capture, "--relative", "--ns"), ["0.000000000", "1.000001001"])
        self.assertEqual(self.times(capture, "--relative", "--last", 1), ["1.000001"])
        self.assertEqual(self.times(capture, "--clock", "counter"), ["100000001499", "101000002500"])
        self.assertEqual(
            self.times(capture, "--wall-clock", "--ns"),
            ["2023-11-14T22:13:20.000001499Z", "2023-11-14T22:13:21.000002500Z"],
        )

    def test_wall_clock_says_why_it_cannot(self):
        self.assert_refused([built.small(), "--wall-clock"], 2, "nothing.*ties its local clock.*ftdecode save")
        self.assert_refused([built.small(), "--wall-clock", "--clock", "counter"], 2, "does not count nanoseconds")

    def test_the_tai_clock_needs_no_tie(self):
        capture = built.capture(self.folder / "c", {0: [built.sample(1_700_000_000 * SECOND)]}, trace_clock="[tai]\n")
        self.assertEqual(self.times(capture, "--wall-clock"), ["2023-11-14T22:13:20.000000"])

    def test_column_options_give_what_the_kernel_s_own_do(self):
        for name, option in [
            ("x86_64-7.3-tgid", "--tgid"),
            ("x86_64-7.3-no-flags", "--no-flags"),
            ("x86_64-6.12-graph-columns", "--graph-columns"),
        ]:
            self.assertEqual(self.text(fixture(name), option), (fixture(name) / "expected.txt").read_text())

    def test_a_time_option_implies_the_call_graph_s_columns(self):
        for option in ("--ns", "--relative"):
            capture = fixture("x86_64-6.12-graph")
            self.assertEqual(self.text(capture, option), self.text(capture, option, "--graph-columns"))
            self.assertIn("TASK/PID", self.text(capture, option))

    def test_the_call_graph_is_recognised_without_current_tracer(self):
        capture = fixture("x86_64-6.12-graph")
        self.assertEqual(self.text(self.view(capture, ["current_tracer"])), (capture / "expected.txt").read_text())

    def test_fields_prints_every_record_as_pairs(self):
        capture = built.capture(self.folder / "c", {0: [built.switch(START, 11, 12), built.irq_entry(START, 12)]})
        self.assertEqual(
            [COLUMNS.sub("", line) for line in self.lines(capture, "--fields")],
            [
                "sched_switch: prev_comm=init prev_pid=11 prev_state=1 next_comm=kworker/0:1 next_pid=12 next_prio=120",
                "irq_handler_entry: irq=9 name=acpi",
            ],
        )

    def test_merged_instances_are_named_as_in_trace_cmd_report(self):
        dat = built.trace_dat(
            self.folder / "t.dat",
            [built.steady(1)],
            instances=[("io", [built.steady(1, START + 1000)]), ("wakeups", [built.steady(1, START + 2000)])],
        )
        lines = self.lines(dat, "--all-instances")
        self.assertEqual([line[:9] for line in lines], ["         ", "     io: ", "wakeups: "])
        self.assertEqual(lines[0][9:], self.lines(dat)[0])
