"""`profile`: built captures whose answer is known, and fixtures against the kernel's own durations."""
import collections
import csv
import io
import json
import re
from xml.etree import ElementTree

import built
import calls
from calls import call, entry, leave
from support import Case, fixture, kernel_lines, whole_captures, needs_captures

SVG = "{http://www.w3.org/2000/svg}"
READ = call("vfs_read", 0, 1000, ("lock", 100, 200), ("copy", 300, 900, ("lock", 400, 450)))
# The task sleeps from 200 to 9200, while another runs.
NAP = call(
    "vfs_read", 0, 10_000, ("schedule", 100, 9500, ("lock", 150, 200), ("finish_task_switch.isra.0", 9200, 9300))
)


def kernel_leaves(capture):
    """For functions that are leaves wherever the kernel's text has them: each call's nanoseconds."""
    text, leaves = "\n".join(kernel_lines(capture)), collections.defaultdict(list)
    for duration, name in re.findall(r"([\d.]+) us +\| +([\w.]+(?: \[\w+\])?)\(.*\);$", text, re.M):
        leaves[name].append(round(float(duration) * 1000))
    parents = set(re.findall(r"\| +([\w.]+(?: \[\w+\])?)\(.*\) \{$", text, re.M))
    return {name: times for name, times in leaves.items() if name not in parents and max(times) < 10**7}


class Profile(Case):
    def build(self, *cpus, **sides):
        return calls.capture(self.folder / "capture", dict(enumerate(cpus)), **sides)

    def answer(self, *arguments, **options):
        return json.loads(self.text("profile", *arguments, "--json", **options))

    def figures(self, *arguments, keys=("calls", "total", "self", "max"), **options):
        return {
            item["name"]: tuple(item[key] for key in keys) for item in self.answer(*arguments, **options)["functions"]
        }

    def written(self, name, *arguments):
        self.run_program("profile", *arguments, "-o", name)
        return (self.folder / name).read_text()

    def folded(self, *arguments):
        return {
            stack: int(weight)
            for stack, weight in (line.rsplit(" ", 1) for line in self.written("x.folded", *arguments).splitlines())
        }

    def test_self_time_leaves_out_the_calls_inside(self):
        capture = self.build(READ)
        self.assertEqual(
            list(self.figures(capture).items()),
            [("copy", (1, 600, 550, 600)), ("vfs_read", (1, 1000, 300, 1000)), ("lock", (2, 150, 150, 100))],
        )
        self.assertEqual(
            self.folded(capture),
            {"init;vfs_read": 300, "init;vfs_read;lock": 100, "init;vfs_read;copy": 550, "init;vfs_read;copy;lock": 50},
        )
        rows = list(csv.DictReader(io.StringIO(self.written("x.csv", capture, "--top", 2))))
        self.assertEqual([(row["name"], row["self"]) for row in rows], [("copy", "550"), ("vfs_read", "300")])
        self.assertRegex(self.text("profile", capture), r"550 ns +55.0% +600 ns +- +600 ns +1  copy\n")

    def test_sleep_is_told_from_work(self):
        switches = [built.switch(built.START + 200, 11, 12), built.switch(built.START + 9200, 12, 11)]
        capture = self.build(NAP[:4] + switches + NAP[4:])
        found = self.figures(capture, keys=("total", "self", "off_cpu", "self_off_cpu"))
        self.assertEqual(found["schedule"], (9400, 250, 9000, 9000))
        self.assertEqual(found["vfs_read"], (10_000, 600, 9000, 0))
        self.assertEqual(self.folded(capture)["init;vfs_read;schedule;[off-cpu]"], 9000)

    def test_sleep_is_found_without_switch_events(self):
        others = call("copy", 210, 9190, pid=12)
        for name, records in (
            ("another task", NAP + others),
            ("one task", NAP),
            ("a leaf", call("vfs_read", 0, 10_000, ("schedule", 100, 9500))),
        ):
            with self.subTest(name):
                found = self.figures(self.build(records), keys=("self", "off_cpu"))
                self.assertLess(found["schedule"][0], 500)
                self.assertEqual(found["vfs_read"][0], 600)
                self.assertAlmostEqual(found["vfs_read"][1], 9200, delta=250)

    def test_a_call_follows_its_task_to_another_cpu(self):
        capture = self.build(NAP[:4] + call("do_idle", 300, 400, pid=0), call("do_idle", 250, 9000, pid=0) + NAP[4:])
        found = self.figures(capture, keys=("calls", "total"))
        self.assertEqual((found["vfs_read"], found["do_idle"]), ((1, 10_000), (2, 8850)))

    def test_only_whole_calls_count(self):
        capture = self.build(
            [
                *call("lock", 100, 200, depth=1),
                leave(300, "vfs_read", 0, 0),
                entry(400, "copy", 0),
                *call("lock", 500, 550, depth=1),
            ]
        )
        answer = self.answer(capture)
        self.assertEqual([(item["name"], item["calls"]) for item in answer["functions"]], [("lock", 2)])
        self.assertEqual(
            {key: count for key, count in answer["unmeasured"].items() if count}, {"open": 1, "no_begin": 1}
        )
        self.assertEqual(self.folded(capture), {"init;<?callers>;lock": 100, "init;copy;lock": 50})

    def test_a_call_across_a_loss_is_not_measured(self):
        records = [*READ[:3], READ[3]._replace(lost=7), *READ[4:]]
        answer = self.answer(self.build(records))
        self.assertEqual({item["name"] for item in answer["functions"]}, {"lock", "copy"})
        self.assertEqual(answer["unmeasured"]["void"], 1)

    def test_a_selection_picks_calls_and_changes_no_figure(self):
        capture = self.build(READ, call("irq", 0, 70, pid=12))
        self.assertEqual(self.figures(capture, "--pid", 12), {"irq": (1, 70, 70, 70)})
        self.assertEqual(
            self.figures(capture, "--under", "copy"), {"copy": (1, 600, 550, 600), "lock": (1, 50, 50, 50)}
        )
        self.assertEqual(self.folded(capture, "--under", "copy"), {"init;copy": 550, "init;copy;lock": 50})
        self.assertEqual(
            self.figures(capture, "--min-duration", "600ns"),
            {"copy": (1, 600, 550, 600), "vfs_read": (1, 1000, 300, 1000)},
        )
        self.assertEqual(
            self.folded(capture, "--min-duration", "600ns"), {"init;vfs_read": 400, "init;vfs_read;copy": 600}
        )

    def test_durations_have_three_digits(self):
        for duration, text in {
            999: "999 ns",
            1000: "1.00 us",
            9995: "10.0 us",
            96_749_999: "96.7 ms",
            999_500_000: "1.00 s",
            1234 * 10**9: "1,234 s",
        }.items():
            self.assertIn(f"\n{text} in all.", self.text("profile", self.build(call("lock", 0, duration))))

    def test_a_counting_clock_gives_counts(self):
        text = self.text("profile", self.build(READ, trace_clock="local [counter]\n"))
        self.assertIn("1,000 counts", text)
        self.assertNotRegex(text, r"\d [nmu]?s\b")

    def test_the_function_tracer_and_stack_traces_give_counts(self):
        capture = self.build(
            [calls.traced(0, "lock", "copy"), calls.traced(1, "lock", "vfs_read"), calls.traced(2, "copy", "vfs_read")],
            tracer="function",
        )
        self.assertEqual(self.figures(capture), {"lock": (2, None, None, None), "copy": (1, None, None, None)})
        self.assertEqual(self.folded(capture), {"init;copy;lock": 1, "init;vfs_read;lock": 1, "init;vfs_read;copy": 1})
        capture = self.build(
            [calls.stack(0, "lock", "copy", "copy", "vfs_read"), calls.stack(1, "copy", "vfs_read")], tracer="nop"
        )
        self.assertEqual(
            self.figures(capture, keys=("calls", "innermost")), {"copy": (2, 1), "vfs_read": (2, 0), "lock": (1, 1)}
        )
        self.assertEqual(self.folded(capture), {"init;vfs_read;copy;copy;lock": 1, "init;vfs_read;copy": 1})

    def test_repeats_of_a_function_are_counted(self):
        capture, expected = fixture("x86_64-6.12-func-repeats"), collections.Counter()
        for name, repeats in re.findall(
            r": (\S+) <-\S+(?: \(repeats: (\d+),.*)?$", "\n".join(kernel_lines(capture)), re.M
        ):
            expected[name] += int(repeats or 1)
        self.assertEqual(self.figures(capture, keys=["calls"]), {name: (count,) for name, count in expected.items()})

    def test_a_capture_without_calls_says_what_to_enable(self):
        self.assert_refused(["profile", built.small()], 1, "enable the tracer function_graph")

    def test_the_flame_graph_keeps_names_as_text(self):
        name = "</text><script>"
        capture = self.build(
            NAP + call("copy", 210, 9190, pid=12),
            saved_cmdlines=f"11 {name}\n12 a;&\x01".encode() + b"\xff\xef\xbf\xbf\n",
        )
        root = ElementTree.fromstring(self.written("x.svg", capture))
        self.assertEqual(len(list(root.iter(SVG + "script"))), 1)
        work, sleep = (
            {box[2].text: (float(box.get("x")[:-1]), float(box.get("width")[:-1])) for box in panel}
            for panel in root.iter(SVG + "g")
        )
        self.assertEqual(list(sleep), ["all", name, "vfs_read", "schedule"])
        self.assertEqual(set(sleep.values()), {(0, 100)})
        self.assertAlmostEqual(work[name][1], 10, delta=0.3)
        self.assertAlmostEqual(work["a;&\\x01\\xff\\xef\\xbf\\xbf"][0], work[name][1], places=4)
        self.assertIn("a_&\\x01\\xff\uffff;copy", self.folded(capture))

    def check_against_the_kernel(self, capture):
        with self.subTest(str(capture)):
            found, leaves = self.figures(capture, keys=("calls", "total", "max")), kernel_leaves(capture)
            self.assertGreater(len(leaves), 5)
            self.assertEqual(
                {name: found.get(name) for name in leaves},
                {name: (len(times), sum(times), max(times)) for name, times in leaves.items()},
            )
            lines = self.text("profile", capture).splitlines()
            self.assertLessEqual(len(lines), 24)
            self.assertLessEqual(max(map(len, lines)), 80)

    def test_fixtures_agree_with_the_kernels_durations(self):
        for name in "x86_64-6.12-graph", "x86_64-5.10-graph", "s390x-6.1-graph", "x86_64-7.3-graph-args":
            self.check_against_the_kernel(fixture(name))

    @needs_captures
    def test_whole_captures_agree_with_the_kernels_durations(self):
        for capture in self.each(whole_captures("graph")):
            self.check_against_the_kernel(capture)


class Pruning(Case):
    def setUp(self):
        super().setUp()
        inner, outer = (built.marker(built.START + time, text) for time, text in ((420, b"inner"), (950, b"outer")))
        self.capture = calls.capture(self.folder / "capture", {0: [*READ, inner, outer, *call("lock", 2000, 2010)]})

    def shape(self, *arguments, capture=None):
        return [line.split("|  ")[-1] for line in self.lines(capture or self.capture, *arguments)]

    def test_under_keeps_a_function_and_what_happens_inside_it(self):
        self.assertEqual(
            self.shape("--under", "copy"), ["  copy() {", "    lock() {", "      /* inner */", "    }", "  }"]
        )

    def test_a_parent_of_short_calls_stays_a_parent(self):
        self.assertEqual(
            self.shape("--min-duration", "600ns"), ["vfs_read() {", "  copy() {", "  }", "/* outer */", "}"]
        )
        self.assertEqual(self.shape("--min-duration", "100ns", "--under", "lock"), ["  lock();"])

    def test_no_filter_draws_a_parent_as_a_leaf(self):
        self.assertEqual(self.shape("--where", "depth == 0"), ["vfs_read() {", "}", "lock();"])

    def test_other_outputs_and_filters_are_pruned_too(self):
        self.assertEqual(
            [time - built.START for _, time, _ in self.records(self.capture, "--under", "copy")],
            [300, 400, 420, 450, 900],
        )
        self.assertEqual(self.shape("--under", "copy", "--where", "depth == 1"), ["  copy() {", "  }"])

    def test_a_call_that_never_ends_is_kept_if_it_was_long(self):
        capture = calls.capture(
            self.folder / "open", {0: [entry(0, "vfs_read", 0), *call("lock", 10, 20, depth=1), entry(5000, "copy", 1)]}
        )
        self.assertEqual(self.shape("--min-duration", "1us", capture=capture), ["vfs_read() {"])

    def test_another_task_is_not_under_a_sleeping_call(self):
        capture = calls.capture(self.folder / "nap", {0: NAP + call("copy", 210, 9190, pid=12)})
        self.assertEqual(
            self.shape("--under", "schedule", capture=capture),
            ["  schedule() {", "    lock();", "    finish_task_switch.isra.0();", "  }"],
        )
        self.assertEqual(
            self.shape("--under", "finish_task_switch", capture=capture), ["    finish_task_switch.isra.0();"]
        )

    def test_groups_of_context_are_set_apart(self):
        self.assertEqual(
            self.shape("--where", "depth == 0 && func.function == vfs_read", "-A", 1),
            ["vfs_read() {", "  lock() {", "--", "} /* vfs_read */", "lock() {"],
        )

    def test_fixtures_keep_just_the_kernels_long_lines(self):
        def timed(lines):
            return [
                (float(duration), text.split("/*")[0].strip())
                for duration, text in re.findall(r"([\d.]+) us +\|(.*)", "\n".join(lines))
            ]

        for name in "x86_64-6.12-graph", "x86_64-6.12-graph-overrun", "s390x-6.1-graph", "x86_64-7.3-graph-args":
            everything = timed(kernel_lines(fixture(name)))
            for least in 1, 5, 20:
                with self.subTest(name, least=least):
                    self.assertEqual(
                        timed(self.lines(fixture(name), "--min-duration", f"{least}us")),
                        self.each(line for line in everything if line[0] >= least),
                    )

    def test_mistakes_are_named(self):
        self.assert_refused([self.capture, "--under", "vfs_raed"], 2, "did you mean 'vfs_read'")
        self.assert_refused([built.small(), "--min-duration", "1ms"], 1, "no call graph for --min-duration")
        self.assertEqual(self.shape("--under", "do_idle"), [])


class Threads(Case):
    def test_the_answer_is_the_same_on_any_number(self):
        idle = call("vfs_read", 0, 1000, ("lock", 100, 200), ("copy", 300, 900, ("lock", 400, 450)), pid=0)
        capture = calls.capture(
            self.folder / "capture",
            {0: [item._replace(time=item.time + 2000 * turn) for turn in range(1500) for item in idle]},
        )
        for cpu in range(1, 8):
            built.write(built.raw(capture, cpu), built.raw(capture, 0).read_bytes())
        for threads in 1, 2:
            functions = json.loads(self.text("profile", capture, "--json", "--threads", threads))["functions"]
            self.assertEqual(
                {item["name"]: (item["calls"], item["self"]) for item in functions},
                {"copy": (12_000, 12_000 * 550), "vfs_read": (12_000, 12_000 * 300), "lock": (24_000, 12_000 * 150)},
            )
