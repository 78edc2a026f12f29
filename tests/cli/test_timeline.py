"""Trace Event JSON: what is drawn, and that viewers can nest it."""
import collections
import decimal
import json
import re

import built
import scenes
from built import START
from scenes import at
from support import Case, all_fixtures, fixture


class Timelines:
    def timeline(self, *arguments, **options):
        text = self.run_program(*arguments, "--to", "timeline", **options).stdout.decode()
        return json.loads(text, parse_float=decimal.Decimal)["traceEvents"]

    def check_nesting(self, capture):
        items = self.timeline(capture)
        named = {(item["pid"], item["tid"]) for item in items if item.get("name") == "thread_name"}
        depths, spans = collections.Counter(), collections.defaultdict(list)
        for item in self.each(item for item in items if item["ph"] in "XBEi"):
            track = item["pid"], item["tid"]
            self.assertIn(track, named)
            depths[track] += {"B": 1, "E": -1}.get(item["ph"], 0)
            self.assertGreaterEqual(depths[track], 0)
            if item["ph"] == "X":
                spans[track].append((item["ts"], -item["dur"]))
        for own in spans.values():
            ends = []
            for start, negated in sorted(own):
                ends = [end for end in ends if end > start] + [start - negated]
                self.assertEqual(ends[-1], min(ends), f"the span at {start} overlaps another")


class Timeline(Timelines, Case):
    def drawn(self, records, phases, *arguments):
        """(name, microseconds from the start, the length or the value) for the items of those phases."""
        items = self.timeline(built.capture(self.folder / "c", {1: records}), *arguments)
        return [
            (item.get("name"), item["ts"] - START // 1000, item.get("dur", item.get("args", {}).get("value")))
            for item in items
            if item["ph"] in phases
        ]

    def test_slices_nest_on_named_tracks(self):
        for capture in [built.small(), *all_fixtures()]:
            with self.subTest(capture.name):
                self.check_nesting(capture)

    def test_a_cpu_shows_its_tasks_and_interrupts_and_nothing_when_idle(self):
        records = [
            built.switch(at(0), 0, 11),
            built.irq_entry(at(2)),
            built.irq_exit(at(5)),
            built.switch(at(10), 11, 0),
            built.switch(at(20), 0, 13),
            built.sample(at(27), pid=13),
        ]
        self.assertCountEqual(self.drawn(records, "X"), [("init", 0, 10), ("irq 9 acpi", 2, 3)])
        self.assertEqual(self.drawn(records, "BE"), [("two words", 20, None)], "the last run is left unfinished")
        self.assertEqual(self.drawn(records, "i"), [("sample", 27, None)])

    def test_an_interrupt_whose_exit_is_not_traced_gets_no_length(self):
        records = [built.switch(at(0), 0, 11), built.irq_entry(at(2)), built.switch(at(10), 11, 0)]
        self.assertCountEqual(self.drawn(records, "X"), [("init", 0, 10), ("irq 9 acpi", 2, 0)])

    def test_a_selection_does_not_draw_the_tasks_that_it_leaves_out(self):
        records = [
            built.switch(at(0), 0, 11),
            built.sample(at(1)),
            built.switch(at(10), 11, 13),
            built.switch(at(20), 13, 0),
        ]
        self.assertEqual([name for name, _, _ in self.drawn(records, "XB", "--pid", 11)], ["init"])

    def test_markers_make_slices_and_counters(self):
        texts = [b"E|11", b'B|11|a "frame"', b"C|11|queue depth|-7", b"E|11", b"C|11|bad|x", b"plain"]
        self.assertEqual(
            self.drawn([built.marker(at(index), text) for index, text in enumerate(texts)], "BECi"),
            [('a "frame"', 1, None), ("queue depth", 2, -7), (None, 3, None), ("print", 4, None), ("print", 5, None)],
        )

    def test_a_task_s_slices_end_when_it_dies_and_not_when_it_sleeps(self):
        records = [
            built.marker(at(0), b"B|11|a"),
            built.marker(at(1), b"B|11|b"),
            built.switch(at(2), 11, 0),
            built.switch(at(3), 0, 11),
            built.switch(at(4), 11, 0, state=0x20),
        ]
        self.assertEqual(self.drawn(records, "E"), [(None, 4, None)] * 2)

    def test_frequency_and_idle_state_are_counters_of_the_cpu_that_they_name(self):
        records = [
            built.record(at(0), 0, "cpu_frequency", 2_400_000, 3),
            built.record(at(1), 0, "cpu_idle", 2**32 - 1, 1),
        ]
        self.assertEqual(self.drawn(records, "C"), [("cpu_frequency 3", 0, 2_400_000), ("cpu_idle 1", 1, -1)])

    def test_a_loss_is_a_gap_that_ends_the_running_task(self):
        records = [built.switch(at(0), 0, 11), built.sample(at(4)), built.sample(at(50))._replace(lost=9)]
        self.assertEqual(self.drawn(records, "X"), [("init", 0, 4), ("LOST 9 EVENTS", 4, 46)])

    def test_calls_and_system_calls_are_the_slices_that_the_kernel_s_text_shows(self):
        for name, opening in (("x86_64-6.12-graph", r"(\S+)\(\)(?:;| \{)"), ("x86_64-5.10-syscalls", r": (sys_\w+)\(")):
            expected = self.each(re.findall(opening, (fixture(name) / "expected.txt").read_text()))
            items = self.timeline(fixture(name))
            tracks = {
                item["tid"]
                for item in items
                if item.get("name") == "thread_name"
                and re.fullmatch(r"(idle \d+ )?(system )?calls", item["args"]["name"])
            }
            self.assertCountEqual(
                [item["name"] for item in items if item["ph"] == "B" and item["tid"] in tracks], expected
            )


class Spans(Timelines, scenes.Scenes):
    def slices(self, *arguments):
        """(name, start, end, depth) in microseconds, as a viewer pairs them. An unfinished one ends at None."""
        items = sorted((item for item in self.timeline(*arguments) if item["ph"] in "BEX"), key=lambda item: item["ts"])
        stacks, found = collections.defaultdict(list), []
        for item in items:
            stack, time = stacks[item["tid"]], item["ts"] - START // 1000
            if item["ph"] == "E":
                stack.pop()[2] = time
            else:
                found.append([item["name"], time, time + item["dur"] if "dur" in item else None, len(stack)])
                stack += found[-1:] if item["ph"] == "B" else []
        return list(map(tuple, found))

    def calls(self):
        work, rest = built.WORK, built.WORK + 0x100
        return self.scene(
            [
                scenes.call(0, 11, work, 0),
                scenes.call(10, 11, rest, 1),
                scenes.call(20, 11, work, 2),
                scenes.call_end(30, 11, work, 2, 20),
                scenes.call_end(40, 11, rest, 1, 10),
                scenes.call(50, 11, rest, 1),
                scenes.call_end(60, 11, rest, 1, 50),
                scenes.call_end(70, 11, work, 0, 0),
            ]
        )

    def test_calls_keep_their_own_ends_under_a_filter(self):
        self.assertEqual(
            self.slices(self.calls(), "--where", "depth != 1"), [("do_work", 0, 70, 0), ("do_work", 20, 30, 1)]
        )
        self.assertEqual(self.slices(self.calls(), "-e", "funcgraph_entry"), self.slices(self.calls()))

    def test_slices_are_cut_off_at_the_edges_of_a_period(self):
        self.assertEqual(
            self.slices(self.calls(), "--since", "100.000025000", "--until", "100.000055000"),
            [("do_work", 25, 55, 0), ("do_rest", 25, 40, 1), ("do_work", 25, 30, 2), ("do_rest", 50, 55, 1)],
        )

    def test_an_interrupt_between_a_return_and_its_record_does_not_end_the_call(self):
        work, rest = built.WORK, built.WORK + 0x100
        scene = self.scene(
            [
                scenes.call(0, 11, work, 0),
                scenes.call(5, 11, rest, 0, scenes.IRQS_OFF),
                scenes.call_end(6, 11, rest, 0, 5),
                scenes.call_end(9, 11, work, 0, 0),
            ]
        )
        self.assertEqual(self.slices(scene), [("do_work", 0, 9, 0), ("do_rest", 5, 6, 1)])

    def test_a_slice_is_not_drawn_across_a_loss(self):
        scene = self.scene(
            [scenes.marker(0, 11, "B|11|a"), scenes.tick(4, 11), scenes.after_loss(scenes.marker(50, 11, "E"))]
        )
        self.assertEqual(self.slices(scene), [("a", 0, 4, 0), ("LOST 5 EVENTS", 4, 50, 0)])

    def test_records_that_only_the_counters_know_of_are_gaps(self):
        scene = self.scene(
            [scenes.tick(0, 11), scenes.tick(90, 11)],
            *([scenes.tick(20 + cpu, 12)] for cpu in (1, 2, 3)),
            **{
                "per_cpu/cpu1/stats": scenes.stats(1, overrun=7),
                "per_cpu/cpu2/stats": scenes.stats(1, dropped=8),
                "per_cpu/cpu3/stats": scenes.stats(10),
            },
        )
        self.assertEqual(
            self.slices(scene),
            [("OVERWRITTEN 7 EVENTS", 0, 21, 0), ("DROPPED 8 EVENTS", 22, 90, 0), ("UNSAVED 9 EVENTS", 23, 90, 0)],
        )

    def test_many_slices_can_end_at_once(self):
        names = [f"{index} " + "long " * 30 + "name" for index in range(200)]
        scene = self.folder / "deep"
        records = [scenes.marker(index, 11, "B|11|" + name) for index, name in enumerate(names)] + [
            scenes.switch(500, 11, 0, scenes.DEAD)
        ]
        scenes.capture(scene, [built.pages(records, per_page=10)])
        self.assertEqual(
            [item for item in self.slices(scene) if item[0] != "ant"],
            [(name, index, 500, index) for index, name in enumerate(names)],
        )

    def test_times_since_1970_keep_their_nanoseconds_in_a_double(self):
        capture = fixture("x86_64-6.12-tai")
        trace = json.loads(self.text(capture, "--to", "timeline"))
        origin, times = int(trace["otherData"]["origin"]), {time for _, time, _ in self.records(capture)}
        for item in self.each(item for item in trace["traceEvents"] if item["ph"] == "X"):
            self.assertLessEqual(
                {origin + round(1000 * item["ts"]), origin + round(1000 * (item["ts"] + item["dur"]))}, times
            )
