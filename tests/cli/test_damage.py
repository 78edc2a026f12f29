"""Each kind of damage has a name, shows at its place, and costs only what it touches."""
import os
import random
import re
import struct

import built
from built import PAGE
from support import Case, events

RECORDS = built.steady(300)  # six pages of 50
SIZE = 36  # of each, with its header
WHOLE = built.pages(RECORDS)


def patched(offset, new):
    return WHOLE[:offset] + new + WHOLE[offset + len(new) :]


def replaced(data):
    return built.pages([*RECORDS[:110], RECORDS[110]._replace(data=data), *RECORDS[111:]])


# The name, the CPU's bytes, and the records that are gone.
DAMAGE = [
    ("cut-page", WHOLE[: 5 * PAGE + 16 + 10 * SIZE + 7], range(260, 300)),
    ("short-page", WHOLE[1000:], range(50)),
    ("short-page", WHOLE[: 16 + 20 * SIZE] + WHOLE[PAGE:], range(20, 50)),
    ("short-page", WHOLE[: 2 * PAGE + 16 + 5 * SIZE] + WHOLE[3 * PAGE :], range(105, 150)),
    ("garbage", patched(2 * PAGE, random.Random(1).randbytes(2 * PAGE)), range(100, 200)),
    ("bad-commit", patched(2 * PAGE + 8, struct.pack("<Q", 5000)), range(100, 150)),
    ("bad-length", patched(2 * PAGE + 16 + 10 * SIZE, struct.pack("<II", 0, 9000)), range(110, 150)),
    ("short-record", replaced(RECORDS[0].data[:12]), range(110, 111)),
    ("bad-data-loc", replaced(built.record(0, 11, "irq_handler_entry", 9, 5 << 16 | 900).data), range(110, 111)),
    ("unknown-event", replaced(struct.pack("<HHiI", 999, 0, 11, 0xDEADBEEF)), range(110, 111)),
]


class Damage(Case):
    def build(self, data):
        return built.capture(self.folder / "c", {0: data, 1: [built.marker(built.START + 150_500, b"other")]})

    def test_damage_shows_in_place_and_costs_only_what_it_touches(self):
        for name, data, gone in DAMAGE:
            with self.subTest(name, gone=gone):
                capture = self.build(data)
                expected = [*map(str, range(gone.start)), name, *map(str, range(gone.stop, 300))]
                text = self.text(capture, status=3)
                self.assert_same(
                    [level or kind for level, kind in re.findall(rf"level=(\d+)|^#.*({name})", text, re.M)], expected
                )
                self.assertIn("other", text)
                self.assert_same(
                    [
                        item.get("damage") or str(item["fields"]["level"])
                        for item in self.objects(capture, "--cpu", 0, status=3)
                    ],
                    expected,
                )
                self.assertEqual(self.info(capture, status=3)["cpus"][0]["damage"], {name: 1})

    def test_an_unknown_event_shows_its_id_and_bytes(self):
        self.assertRegex(self.text(self.build(DAMAGE[-1][1]), status=3), "ID 999.*e7 03 00 00 0b 00 00 00 ef be ad de")

    def test_strict_stops_at_the_first_and_leaves_no_file(self):
        for name, data, gone in DAMAGE:
            with self.subTest(name):
                result = self.run_program(self.build(data), "--strict", status=1)
                self.assertIn(name, result.stderr)
                self.assertEqual(result.stdout.count(b"level="), gone.start)
        for kind in ("text", "json", "timeline", "dat", "capture"):
            self.assert_refused(["c", "--strict", "--to", kind, "-o", "out"], 1, "unknown-event")
            self.assertEqual(os.listdir(self.folder), ["c"])

    def test_every_kind_of_output_is_written_and_exits_3(self):
        for kind in ("text", "json", "timeline", "dat", "capture"):
            result = self.run_program(self.build(DAMAGE[0][1]), "-q", "--to", kind, "-o", kind, status=3)
            self.assertIn("1 damaged place", result.stderr)
            self.assertTrue((self.folder / kind).exists())

    def test_a_wild_time_does_not_hold_back_its_cpu(self):
        for index in (0, 2, 5):
            with self.subTest(page=index):
                capture = built.capture(
                    self.folder / "c", {0: patched(index * PAGE, struct.pack("<Q", 1 << 62)), 1: RECORDS}
                )
                objects = self.objects(capture, status=3)
                self.assertEqual([item["damage"] for item in objects if "damage" in item], ["wild-time"])
                self.assertEqual(len(events(objects)), 600)
                times = [item["time"] for item in events(objects) if item["time"] < 1 << 62]
                self.assertEqual(times, sorted(times))

    def test_zeros_are_not_damage(self):
        for data in (bytes(PAGE) + WHOLE, WHOLE[:PAGE] + bytes(3 * PAGE) + WHOLE[PAGE:], WHOLE + bytes(PAGE + 123)):
            self.assertEqual(len(self.lines(self.build(data), "--strict")), 301)

    def test_a_broken_format_that_no_record_uses_is_not_damage(self):
        capture = self.build(WHOLE)
        built.write(capture / "events/demo/typed/format", "name: typed\nID: 705\nformat:\n\tfield:\xff?")
        self.assertEqual(len(self.lines(capture, "--strict")), 301)

    def test_a_print_fmt_that_cannot_be_compiled_costs_only_its_event(self):
        capture = self.build(WHOLE)
        built.write(capture / "events/demo/sample/format", built.format_text("sample").replace("REC->big", "((("))
        result = self.run_program(capture, "--strict")
        self.assertIn(b"sample: level=7 mask=0 big=0 word=", result.stdout)
        self.assertIn(b"tracing_mark_write: other", result.stdout)
        self.assertIn("300 printed as field=value", result.stderr)

    def test_nothing_but_garbage_exits_1(self):
        capture = built.capture(self.folder / "c", {0: random.Random(2).randbytes(4 * PAGE)})
        self.assert_refused([capture, "-o", "out"], 1, "no record could be decoded")
        self.assertEqual(os.listdir(self.folder), ["c"])
