"""`count`, against the kernel's text and built captures."""
import collections
import json
import math
import random
import re

import built
import calls
from built import START
from support import COLUMNS, FIXTURES, Case, fixture, kernel_lines


class Count(Case):
    def build(self, records, **sides):
        return built.capture(self.folder / "capture", {0: records}, **sides)

    def groups(self, *arguments, **options):
        answer = json.loads(self.text("count", *arguments, "--json", **options))
        return [(*group["key"], group["count"], group["sum"]) for group in answer["groups"]]

    def counts(self, *arguments):
        return {group[:-2]: group[-2] for group in self.groups(*arguments)}

    def test_keys_are_fields_as_the_kernel_prints_them(self):
        for capture in self.each(path for path in FIXTURES if path.name.endswith("sched")):
            expected = re.findall(
                r"sched_switch: prev_comm=(.*) prev_pid.* prev_state=(\S+)", "\n".join(kernel_lines(capture))
            )
            self.assertEqual(self.counts(capture, "--by", "prev_comm,prev_state"), collections.Counter(expected))

    def test_keys_may_be_the_columns_of_the_text(self):
        capture = fixture("x86_64-6.12-sched")
        expected = [
            (line["comm"], line["pid"], str(int(line["cpu"])))
            for line in COLUMNS.finditer("\n".join(kernel_lines(capture)))
        ]
        self.assertEqual(self.counts(capture, "--by", "comm,pid,cpu"), collections.Counter(expected))

    def test_an_events_own_pid_comes_before_the_column(self):
        capture = fixture("x86_64-6.12-sched")
        pids = re.findall(r"-(\d+) +\[.* sched_waking: .* pid=(\d+)", "\n".join(kernel_lines(capture)))
        self.assertEqual(
            self.counts(capture, "-e", "sched_waking", "--by", "common_pid,pid"), collections.Counter(self.each(pids))
        )

    def test_groups_are_ranked_by_their_exact_sum(self):
        values = [(11, 5), (11, -7), (12, 3), (13, -1), (14, -4), (14, 4), (12, 2**31 - 1)]
        capture = self.build([built.sample(START + index, level, pid) for index, (pid, level) in enumerate(values)])
        self.assertEqual(
            self.groups(capture, "--by", "pid", "--sum", "level"),
            [("12", 2, 2**31 + 2), ("14", 2, 0), ("13", 1, -1), ("11", 2, -2)],
        )
        self.assertEqual(
            self.text("count", capture, "--by", "comm", "--sum", "level", "--top", 2).splitlines()[2:],
            [
                "        level  count  comm",
                "2,147,483,650      2  kworker/0:1",
                "            0      2  kworker/1:0",
                "... groups not shown: 2",
            ],
        )

    def statistics(self, levels):
        capture = self.build([built.sample(START + index, level) for index, level in enumerate(levels)])
        (group,) = json.loads(self.text("count", capture, "--stats", "level", "--json"))["groups"]
        return [group[key] for key in ("min", "p50", "p99", "max")]

    def test_statistics_are_signed_nearest_ranks(self):
        chance = random.Random(21)
        for count, low, high in self.each(((1, -9, -1), (2, -9, 9), (300, -900, 300), (5000, -(2**31), 2**30))):
            levels = [chance.randint(low, high) for _ in range(count)]
            found, ranked = self.statistics(levels), sorted(levels)
            self.assertEqual(found[::3], [min(levels), max(levels)])
            for value, percent in zip(found[1:], (50, 99)):
                exact = ranked[math.ceil(count * percent / 100) - 1]
                self.assertAlmostEqual(value, exact, delta=0.008 * abs(exact) if count > 512 else 0)

    def test_round_sizes_stay_exact_however_many(self):
        self.assertEqual(self.statistics([-2, 192, 4096, 4096, 65536] * 400 + [10**6]), [-2, 4096, 65536, 10**6])

    def test_statistics_on_the_screen_and_in_csv(self):
        capture = self.build([built.sample(START + index, level) for index, level in enumerate((-1500, 7, 30))])
        self.assertEqual(
            self.text("count", capture, "--stats", "level").splitlines()[2:],
            ["count   share     min  median  p99  max  event", "    3  100.0%  -1,500       7   30   30  sample"],
        )
        self.assertEqual(
            self.text("count", capture, "--stats", "level", "--sum", "level", "--to", "csv"),
            "event,count,sum,min,p50,p99,max\nsample,3,-1463,-1500,7,30,30\n",
        )
        self.assert_refused(["count", capture, "--stats", "word"], 2, "--stats needs a number")

    def test_a_sum_that_does_not_fit_is_refused(self):
        self.assert_refused(["count", built.small(), "--sum", "big"], 1, "past the limit of 64 bits")

    def test_records_without_the_field_are_accounted_for(self):
        capture = self.build([built.sample(START), built.irq_entry(START + 1), built.irq_exit(START + 2)])
        self.assertEqual(
            json.loads(self.text("count", capture, "--by", "irq", "--json")),
            {"by": ["irq"], "count": 2, "left_out": 1, "groups": [{"key": ["9"], "count": 2, "sum": None}]},
        )
        self.assert_refused(["count", capture, "--by", "prev_pid"], 1, "no selected record has every field")

    def test_a_stack_trace_is_not_a_second_record(self):
        capture = calls.capture(
            self.folder / "capture", {0: [built.sample(START), calls.stack(1, "lock")]}, tracer="nop"
        )
        self.assertEqual(self.counts(capture, "-e", "sample", "--by", "comm"), {("init",): 1})

    def test_none_may_mean_that_the_event_was_not_enabled(self):
        self.assertRegex(
            self.run_program("count", built.small(), "-e", "typed").stderr, "warning.*were these events enabled"
        )

    def test_mistakes_are_named(self):
        self.assert_refused(["count", built.small(), "--by", "levle"], 2, "did you mean 'level'")
        self.assert_refused(["count", built.small(), "--sum", "word"], 2, "--sum needs a number")

    def test_names_stay_text_and_on_the_screen(self):
        capture = self.build(
            [built.marker(START, b"\033[2J" + "é".encode() * 200 + b"\tend")], saved_cmdlines='11 =1+"2",3\n'
        )
        self.assertEqual(self.text("count", capture, "--by", "comm", "--to", "csv"), 'comm,count\n"\'=1+""2"",3",1\n')
        row = self.text("count", capture, "--by", "buf").splitlines()[-1]
        self.assertRegex(row, r"  \\x1b\[2Jé+\.\.é+\\x09end$")
        self.assertEqual(len(row), 80)

    def test_damage_is_reported(self):
        pages = built.pages(built.steady(150))
        capture = self.build(pages[: built.PAGE] + b"\xa5" * built.PAGE + pages[2 * built.PAGE :])
        self.assertEqual(self.groups(capture, status=3), [("sample", 100, None)])
        self.assert_refused(["count", capture, "--strict"], 1, "damage")
