"""What you see, you can select: copied times, stack traces, and the records around a match."""
import re

import built
from support import COLUMNS, Case, fixture, kernel_lines, tool


class CopiedTimes(Case):
    def assert_selects_its_line(self, capture, pattern, *flags):
        lines = [line for line in self.lines(capture, *flags) if re.search(pattern, line)]
        for line in self.each(lines[:: len(lines) // 8]):
            time = re.search(pattern, line)[1]
            found = self.lines(capture, *flags, f"--since={time}", f"--until={time}")
            self.assertTrue(any(time in other for other in found), line)
            self.assertEqual({match[1] for other in found if (match := re.search(pattern, other))}, {time})

    def test_from_a_call_graph(self):
        for flag in "--graph-columns", "--relative", "--ns":
            self.assert_selects_its_line(fixture("x86_64-6.12-graph"), r"^ *([\d.]+) \|", flag)

    def test_from_relative_times(self):
        self.assert_selects_its_line(built.small(), r" ([\d.]+): ", "--relative")

    def test_from_before_the_origin_of_relative_times(self):
        folder = built.capture(self.folder / "in", {0: built.steady(100) + built.steady(100, built.START - 3000)})
        self.assertEqual(
            [item["time"] for item in self.objects(folder, "--relative", "--until=-0.000002")], [-3000, -2000]
        )
        self.assertIn(".....    -0.000003: ", self.lines(folder, "--relative", "--until=-0.000002")[0])

    def test_from_the_wall_clock(self):
        ties = f"{built.START} 1800000000000000000\n{built.START + 50_000} 1800000000000050400\n"
        folder = built.capture(self.folder / "in", {0: built.steady(100)}, wall_clock=ties)
        self.assert_selects_its_line(folder, r" (\S+Z): ", "--wall-clock")

    def test_from_json(self):
        for flags in [], ["--relative"]:
            whole = self.objects(built.small(), *flags)
            time = whole[len(whole) // 2]["time"]
            for spelling in time, f"{time}ns":
                self.assertEqual(
                    self.objects(built.small(), *flags, "--since", spelling, "--until", spelling),
                    [item for item in whole if item["time"] == time],
                )

    def test_a_large_number_of_seconds_stays_seconds(self):
        self.assertEqual(
            self.lines(built.small(), "--relative", "--until", "999999"), self.lines(built.small(), "--relative")
        )


class Stacks(Case):
    def setUp(self):
        super().setUp()
        self.capture = fixture("x86_64-6.12-kernelstack")

    def heads(self, lines):
        return [(match["cpu"], line) for line in lines if (match := COLUMNS.match(line))]

    def test_a_stack_goes_with_the_record_before_it_on_its_cpu(self):
        heads = self.heads(kernel_lines(self.capture))
        names = {name for _, line in heads for name in re.findall(r"\d: (sched_\w+): ", line)}
        self.assertGreater(len(names), 1)
        for name in self.each(names):
            chosen, expected = {}, []
            for cpu, line in heads:
                context = cpu, line.split("] ")[1][2]  # an interrupt may come between a record and its stack
                if "<stack trace>" not in line:
                    chosen[context] = f" {name}: " in line
                expected += [(cpu, line)] * chosen.get(context, False)
            self.assert_same(self.heads(self.lines(self.capture, "-e", name)), expected)

    def test_the_last_records_come_with_their_stacks_and_no_other(self):
        whole = self.heads(self.lines(self.capture, "-e", "sched_switch", "--cpu", 0))
        for count in 1, 2, 7:
            self.assertEqual(
                self.heads(self.lines(self.capture, "-e", "sched_switch", "--cpu", 0, "--last", count)),
                whole[-2 * count :],
            )

    def test_a_stack_goes_by_any_of_its_frames(self):
        expected = kernel_lines(self.capture).count(" => schedule")
        self.assertGreater(expected, 0)
        self.assertEqual(len(self.records(self.capture, "--where", "caller == schedule")), expected)

    def test_stacks_can_be_named_or_left_out(self):
        heads = self.heads(kernel_lines(self.capture))
        for events, wanted in ("kernel_stack", True), ("!kernel_stack", False), ("*,!kernel_stack", False):
            self.assert_same(
                self.heads(self.lines(self.capture, "-e", events)),
                [head for head in heads if ("<stack trace>" in head[1]) == wanted],
            )


class Context(Case):
    def grep(self, lines, *arguments):
        path = built.write(self.folder / "whole.txt", "".join(line + "\n" for line in lines))
        return tool("grep", *arguments, path).decode().splitlines()

    def test_it_is_what_grep_gives(self):
        capture = fixture("x86_64-6.12-sched")
        for context in ["-A", 2], ["-B", 3], ["-C", 1], ["-A", 1, "-B", 500]:
            self.assert_same(
                self.lines(capture, "-e", "sched_waking", *context),
                self.grep(kernel_lines(capture), *context, " sched_waking: "),
            )

    def test_it_reaches_past_the_selected_time_but_not_to_other_cpus(self):
        capture = fixture("x86_64-6.12-sched")
        lines = [line for line in kernel_lines(capture) if "[001]" in line]
        time = COLUMNS.match(lines[20])["time"]
        self.assert_same(
            self.lines(capture, "--cpu", 1, "--since", time, "--until", time, "-C", 2), self.grep(lines, "-C", 2, time)
        )

    def test_it_surrounds_the_last_matches_in_any_output(self):
        capture, selection = fixture("x86_64-6.12-sched"), ["-e", "sched_waking", "--last", 1, "-C", 2]
        last = [line for line in kernel_lines(capture) if " sched_waking: " in line][-1]
        expected = self.grep(kernel_lines(capture), "-C", 2, "-F", last)
        self.assert_same(self.lines(capture, *selection), expected)
        self.run_program(capture, *selection, "--to", "capture", "-o", "cut")
        self.assert_same(self.lines("cut"), expected)


class Filters(Case):
    def test_a_field_that_no_record_has_is_named(self):
        folder = built.capture(self.folder / "in", {0: built.steady(3)})
        self.assertIn("'next_pid'", self.run_program(folder, "--where", "level == 1 || next_pid == 1").stderr)
        self.assertNotIn("warning", self.run_program(folder, "--where", "level == 77").stderr)
