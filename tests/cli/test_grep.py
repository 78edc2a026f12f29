"""--grep selects the lines that grep -E finds in the kernel's own text."""
import os
import subprocess

import built
from support import COLUMNS, Case, as_text, fixture, kernel_lines

PATTERNS = [
    "sched_waking",
    "next_pid=0 |target_cpu=001$",
    "sched_(wakeup|switch): (prev_)?comm=k",
    r"^ +<idle>-0 .*\[001\]",
    "prev_statex?=S",
    "prev_state=(R|D)+ ==>",
    "(nothing)*sched_waking",
    "(nothing){0,1}pid=[0-9]{2} ",
    "nothing|",
    "nothing|[[:digit:]]{3}7: ",
    "[]x[:upper:]|] ==>",
    "[^]a-z(]=0 next",
    r"\<prio=120\b",
    r"(pid=[0-9]+) .*\1 ",
    "a|b|c|d|e|f|g|h|nothing",
    "((prev|next)_comm=(swap|ktim)|nothing)",
    "wakingg{0}: ",
    "nothing at all",
]


def grep(pattern, lines):
    text = "".join(line + "\n" for line in lines).encode(errors="surrogateescape")
    found = subprocess.run(["grep", "-aE", pattern], input=text, capture_output=True, env={**os.environ, "LC_ALL": "C"})
    assert found.returncode < 2, found.stderr
    return as_text(found.stdout).split("\n")[:-1]


class Grep(Case):
    def setUp(self):
        super().setUp()
        self.capture = fixture("x86_64-6.12-sched")

    def test_it_agrees_with_grep(self):
        for pattern in PATTERNS:
            with self.subTest(pattern):
                self.assert_same(self.lines(self.capture, "--grep", pattern), grep(pattern, kernel_lines(self.capture)))

    def test_the_line_is_as_the_options_print_it(self):
        for pattern, flag in ("7[0-9]{2}: sched", "--ns"), ("prev_state=1 ", "--fields"), (r" 0\.0", "--relative"):
            expected = self.each(grep(pattern, self.lines(self.capture, flag)))
            self.assert_same(self.lines(self.capture, flag, "--grep", pattern), expected)

    def test_with_other_selections(self):
        expected = self.each(grep(r"\[001\].*sched_switch.*next_pid=0 ", kernel_lines(self.capture)))
        flags = self.capture, "--grep", "pid=0 next_prio", "--cpu", 1, "-e", "sched_switch"
        self.assert_same(self.lines(*flags), expected)
        self.assert_same(self.lines(*flags, "--last", 3), expected[-3:])

    def test_context(self):
        folder = built.capture(self.folder / "in", {0: built.steady(200), 1: built.steady(200, built.START + 500)})
        lines = self.lines(folder)
        found = self.lines(folder, "--grep", r"\[000\].*level=(20|120) ", "-B", 2, "-A", 1)
        self.assertEqual(found, lines[38:42] + ["--"] + lines[238:242])

    def test_every_output_has_the_same_records(self):
        flags = self.capture, "--grep", "next_pid=0 "
        expected = self.each(grep("next_pid=0 ", kernel_lines(self.capture)))
        self.assertEqual(len(self.objects(*flags)), len(expected))
        self.assertEqual(len(self.lines(*flags, "--to", "csv")), 1 + len(expected))
        self.assertEqual(self.lines("count", *flags, "--to", "csv")[1].split(",")[-1], str(len(expected)))
        for kind in "capture", "dat":
            self.run_program(*flags, "--to", kind, "-o", kind)
            self.assert_same(self.lines(kind), expected)

    def test_an_answer_keeps_the_spans_that_a_matching_record_bounds(self):
        by_line, by_field = (
            self.text("latency", "wakeup", self.capture, "--to", "csv", *flags)
            for flags in (["--grep", r"\[001\].*sched_switch"], ["-e", "sched_switch", "--where", "cpu == 1"])
        )
        self.assertGreater(by_line.count("\n"), 1)
        self.assertEqual(by_line, by_field)

    def test_a_stack_trace_goes_with_its_record(self):
        capture = fixture("x86_64-6.12-kernelstack")
        for flags in [], ["--last", 2]:
            found = self.lines(capture, "--grep", ": sched_switch: ", *flags)
            self.assertTrue(any(line.startswith(" => ") for line in found))
            self.assert_same(found, self.lines(capture, "-e", "sched_switch", *flags))

    def test_a_frame_selects_its_stack_trace(self):
        capture = fixture("x86_64-6.12-kernelstack")
        found = self.lines(capture, "--grep", "^ => do_idle")
        heads = [line for line in found if COLUMNS.match(line)]
        self.assertEqual(len(heads), len(self.each(grep("^ => do_idle", kernel_lines(capture)))))
        self.assertTrue(all(line.endswith("<stack trace>") for line in heads))

    def test_a_call_graph_is_matched_as_it_is_drawn(self):
        capture = fixture("x86_64-6.12-graph")
        for pattern in r"\(\);", r"e\(\) \{":
            expected = self.each(grep(pattern, kernel_lines(capture)))
            for source in capture, capture / "expected.txt":
                self.assert_same([line for line in self.lines(source, "--grep", pattern) if "|" in line], expected)

    def test_text_after_a_nul_is_matched(self):
        folder = built.capture(self.folder / "in", {0: built.steady(3)})
        text = built.format_text("sample").split("print fmt:")[0] + 'print fmt: "%c after", REC->level\n'
        built.write(folder / "events/demo/sample/format", text)
        self.assertEqual(len(self.lines(folder, "--grep", "after")), 3)

    def test_a_wrong_pattern_is_refused(self):
        self.assert_refused([self.capture, "--grep", "a("], 2, "not a regular expression")
