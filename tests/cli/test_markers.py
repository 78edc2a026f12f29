"""Markers in atrace's form, from each source, in spans, the timeline and Perfetto's output."""
import json
import struct

import built
from built import START
from scenes import Scenes
from test_perfetto import PRINT, events_of, inside, message

FORMATS = {
    900: (
        "panel/frame_mark",
        [("char kind", 8, 1), ("int pid", 12, 4), ("int value", 16, 4), ("char name[12]", 20, 12)],
        '"%c|%d|%s|%d", REC->kind, REC->pid, REC->name, REC->value',
    ),
    901: (
        "ftrace/bprint",
        [("unsigned long ip", 8, 8), ("const char * fmt", 16, 8), ("u32 buf[]", 24, 0)],
        '"%ps: %s", (void *)REC->ip, REC->fmt',
    ),
    902: (
        "ftrace/bputs",
        [("unsigned long ip", 8, 8), ("const char * str", 16, 8)],
        '"%ps: %s", (void *)REC->ip, REC->str',
    ),
}
BEGIN_FORMAT, END_TEXT = 0xFFFFFFFF82000000, 0xFFFFFFFF82000040
PRINTK_FORMATS = f'{BEGIN_FORMAT:#x} : "tracing_mark_write: B|%d|flush %d\\n"\n{END_TEXT:#x} : "E\\n"\n'


def record(microseconds, number, layout, *values):
    return built.Record(START + 1000 * microseconds, "", struct.pack("<HBBi" + layout, number, 0, 0, 11, *values))


def from_driver(microseconds, kind, name, value=0):
    return record(microseconds, 900, "c3xii12s", kind, 99, value, name)


def from_program(microseconds, text, pid=11):
    return built.marker(START + 1000 * microseconds, text, pid)


class Markers(Scenes):
    def build(self, records, **sides):
        for number, (path, fields, print_fmt) in FORMATS.items():
            common = built.format_text("print").split("\n\n")[0].split("format:\n")[1]
            own = "".join(f"\tfield:{name};\toffset:{at};\tsize:{size};\tsigned:0;\n" for name, at, size in fields)
            sides[
                f"events/{path}/format"
            ] = f"name: {path.split('/')[1]}\nID: {number}\nformat:\n{common}\n\n{own}\nprint fmt: {print_fmt}\n"
        return built.capture(self.folder / "c", {0: records}, printk_formats=PRINTK_FORMATS, **sides)

    def drawn(self, capture):
        items = json.loads(self.run_program(capture, "--to", "timeline").stdout)["traceEvents"]
        return [
            (item["ph"], item["pid"], item.get("name"), *item.get("args", {}).values())
            for item in items
            if item["ph"] != "M"
        ]

    def printed(self, capture):
        packets = inside([message(self.run_program(capture, "--to", "perfetto").stdout)], 1)
        return [event.body[2][0].decode() for event in events_of(packets) if event.number == PRINT]

    def test_a_drivers_event_gives_slices_and_counters(self):
        capture = self.build(
            [from_driver(10, b"B", b"commit"), from_driver(20, b"C", b"fps", 60), from_driver(510, b"E", b"")]
        )
        self.assertEqual(self.spans("marker", capture), [("commit", 10, 510)])
        self.assertEqual(self.drawn(capture), [("B", 11, "commit"), ("C", 99, "fps", 60), ("E", 11, None)])
        self.assertEqual(self.printed(capture), ["B|0|commit", "C|99|fps|60", "E|0"])

    def test_trace_printk_gives_slices(self):
        capture = self.build(
            [record(10, 901, "QQii", built.WORK, BEGIN_FORMAT, 11, 3), record(40, 902, "QQ", built.WORK, END_TEXT)]
        )
        self.assertEqual(self.spans("marker", capture), [("flush 3", 10, 40)])
        self.assertEqual(self.drawn(capture), [("B", 11, "flush 3"), ("E", 11, None)])
        self.assertEqual(self.printed(capture), ["B|0|flush 3", "E|0"])

    def test_programs_in_containers_keep_their_own_groups(self):
        capture = self.build(
            [from_program(1, b"C|7|jobs|007", 12), from_program(2, b"C|7|jobs|-0.5", 14)], saved_tgids="12 12\n14 13\n"
        )
        self.assertEqual(self.drawn(capture), [("C", 12, "jobs", 7), ("C", 13, "jobs", -0.5)])
        self.assertEqual(self.printed(capture), ["C|12|jobs|007", "C|13|jobs|-0.5"])

    def test_the_end_of_a_marker_with_no_name_leaves_the_outer_one_open(self):
        texts = [b"B|11|outer", b"B|11|", b"E|11", b"B|11", b"E", b"E|11|outer"]
        capture = self.build([from_program(10 * index, text) for index, text in enumerate(texts)])
        self.assertEqual(self.spans("marker", capture), [("", 10, 20), ("", 30, 40), ("outer", 0, 50)])
        self.assertEqual([item[0] for item in self.drawn(capture)], list("BBEBEE"))
        self.assertEqual(self.printed(capture), ["B|11|outer", "B|11|", "E|11", "B|11|", "E|0", "E|11"])
