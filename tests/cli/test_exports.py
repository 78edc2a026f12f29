"""JSON Lines, trace.dat and smaller captures."""
import os
import shutil

import built
from built import START
from support import COLUMNS, Case, all_fixtures, events, fixture, some_fixtures, tool, trace_cmd_records


class Exports:
    """Checks that hold for any capture."""

    def check_json(self, capture):
        ours = [(item["comm"], item["pid"], item["cpu"], item["time"]) for item in events(self.objects(capture))]
        text = [
            (found["comm"], int(found["pid"]), int(found["cpu"]), int(found["time"].replace(".", "")))
            for found in COLUMNS.finditer(self.text(capture, "--fields", "--ns"))
        ]
        self.assert_same(ours, self.each(text))

    def check_trace_cmd_reads_our_dat(self, capture):
        self.run_program(capture, "-o", "ours.dat")
        self.assert_same(trace_cmd_records(self.folder / "ours.dat"), self.records(capture))

    def check_round_trips(self, capture):
        for words in ([], ["--last", 25]):
            shutil.rmtree(self.folder / "part", ignore_errors=True)
            self.run_program(capture, *words, "--to", "capture", "-o", "part")
            self.assert_same(self.lines("part"), self.lines(capture, *words))
            self.run_program(capture, *words, "-o", "part.dat")
            self.assert_same(self.lines("part.dat"), self.lines(capture, *words))


class Json(Exports, Case):
    def test_python_reads_every_line_and_finds_the_records_of_the_text(self):
        for capture in all_fixtures():
            with self.subTest(capture.name):
                self.check_json(capture)

    def test_fields_are_typed(self):
        capture = built.capture(
            self.folder / "c",
            {
                3: [
                    built.record(START + 1, 13, "sample", -(2**31), 2**32 - 1, 2**64 - 1, b"12345678"),
                    built.record(
                        START + 2, 13, "typed", 0xFFFF888000001000, built.WORK, 259 << 20 | 3, bytes([1, 2, 0, 255])
                    ),
                ]
            },
        )
        first, second = self.objects(capture)
        self.assertEqual(
            first,
            {
                "time": START + 1,
                "cpu": 3,
                "pid": 13,
                "comm": "two words",
                "system": "demo",
                "event": "sample",
                "fields": {"level": -(2**31), "mask": 2**32 - 1, "big": 2**64 - 1, "word": "12345678"},
            },
        )
        self.assertEqual(
            second["fields"],
            {"object": "0xffff888000001000", "function": "do_work", "dev": "259:3", "bytes": [1, 2, 0, 255]},
        )

    def test_any_bytes_give_valid_utf_8(self):
        texts = [
            bytes(range(1, 128)),
            "é€😀".encode(),
            bytes(range(128, 256)),
            b"\xed\xa0\x80",
            b"\xf4\x90\x80\x80",
            b"\xc0\xaf",
            b"\xe2\x82",
        ]
        capture = built.capture(
            self.folder / "c", {0: [built.marker(START, text) for text in texts]}, saved_cmdlines=b'11 "\\\xff\n'
        )
        objects = self.objects(capture)
        self.assertEqual(objects[0]["comm"], '"\\\ufffd')
        self.assertEqual(
            [item["fields"]["buf"].replace("\ufffd", "") for item in objects],
            [text.decode(errors="ignore") + "\n" for text in texts],
        )


class Containers(Exports, Case):
    def test_trace_cmd_reads_our_dat(self):
        for capture in [built.small(), *some_fixtures()]:
            with self.subTest(capture.name):
                self.check_trace_cmd_reads_our_dat(capture)

    def test_our_dat_s_clock_option_is_a_string_as_trace_cmd_expects(self):
        self.run_program(fixture("x86_64-6.12-sched"), "-o", "a.dat")
        option, last = b"\4\0" + b"\1\0\0\0" + b"\0", b"\0\0"
        self.assertIn(option + last + b"flyrecord\0", (self.folder / "a.dat").read_bytes())

    def test_our_dat_carries_the_clock_the_version_and_the_stats(self):
        capture = built.capture(self.folder / "c", {0: built.steady(3)}, trace_clock="[boot]\n")
        built.write(capture / "per_cpu/cpu0/stats", "entries: 3\noverrun: 41\n")
        self.run_program(capture, "-o", "a.dat")
        self.assertRegex(
            tool("trace-cmd", "dump", "--options", "--clock", "-i", self.folder / "a.dat"),
            rb"(?s)overrun: 41.*6\.12\.0.*\[boot\]",
        )

    def test_exports_decode_to_the_lines_of_the_original(self):
        for capture in [built.small(), *all_fixtures()]:
            with self.subTest(capture.name):
                self.check_round_trips(capture)

    def test_exports_keep_each_selection_with_its_names_and_losses(self):
        nameless = self.view(built.small(), ["saved_cmdlines"])
        for index, words in enumerate(
            (
                ["-e", "print"],
                ["--cpu", 3],
                ["--pid", 13],
                ["--where", "level < 0"],
                ["--pid", 999],
                ["--since", 100.002, "--until", 100.005],
                ["--until", 1],
            )
        ):
            for kind in ("dat", "capture"):
                with self.subTest(kind, words=words):
                    self.run_program(nameless, *words, "--to", kind, "-o", f"{kind}{index}")
                    self.assert_same(self.lines(f"{kind}{index}"), self.lines(nameless, *words))

    def test_a_smaller_capture_holds_only_what_it_uses(self):
        self.run_program(built.small(), "-e", "print", "--pid", 11, "--to", "capture", "-o", "part/")
        part = self.folder / "part"
        self.assertEqual([path.parent.name for path in part.glob("events/*/*/format")], ["print"])
        self.assertEqual((part / "saved_cmdlines").read_text(), "11 init\n")
        self.assertIn("tracing_mark_write", (part / "kallsyms").read_text())
        self.assertNotIn("do_rest", (part / "kallsyms").read_text())
        self.assertEqual(os.listdir(self.folder), ["part"])

    def test_thread_groups_survive_export(self):
        for kind in ("dat", "capture"):
            self.run_program(fixture("x86_64-7.3-tgid"), "--to", kind, "-o", kind)
            self.assert_same(self.lines(kind, "--tgid"), self.lines(fixture("x86_64-7.3-tgid"), "--tgid"))

    def exports(self, source, *words):
        for kind in ("dat", "capture"):
            shutil.rmtree(self.folder / kind, ignore_errors=True)
            self.run_program(source, *words, "--to", kind, "-o", kind)
            yield kind

    def test_one_pid_keeps_each_of_its_names(self):
        records = []
        for index, name in enumerate([b"sh", b"100% \n\xff ", b"ls"]):
            time = START + 10 * index
            records += [
                built.sample(time, pid=50),
                built.record(time + 1, 50, "sched_switch", name, 50, 1, b"x", 51, 120),
            ]
        capture = built.capture(self.folder / "c", {0: records, 1: [built.sample(START + 99, pid=50)]})
        for kind in self.exports(capture, "-e", "sample"):
            self.assertEqual([item["comm"] for item in self.objects(kind)], ["sh", "100% \n\ufffd ", "ls", "<...>"])
            self.assertEqual([item["time"] for item in self.objects(kind, "--comm", "ls")], [START + 20])

    def test_a_cut_has_true_counters_and_the_marks_that_were_selected(self):
        capture = built.capture(self.folder / "c", {0: built.steady(200), 1: built.steady(200, START + 500)})
        built.write(capture / "per_cpu/cpu0/stats", "entries: 200\noverrun: 41\ndropped events: 7\nread events: 0\n")
        for words, entries, lost in (
            ([], 200, [41, 7]),
            (["--since", "100.000100"], 100, [7]),
            (["--until", "100.000009"], 10, [41]),
            (["--where", "level == 50"], 1, [41, 7]),
            (["--where", "level == 50 && CPU == 1"], 0, [41, 7]),
        ):
            for kind in self.exports(capture, *words):
                with self.subTest(kind, words=words):
                    self.assertEqual(self.objects(kind, "--strict"), self.objects(capture, *words))
                    self.assertEqual(
                        [
                            item[key]
                            for item in self.objects(kind)
                            for key in ("overwritten", "dropped", "unsaved")
                            if key in item
                        ],
                        lost,
                    )
            self.assertIn(f"entries: {entries}\n", (self.folder / "capture/per_cpu/cpu0/stats").read_text())

    def test_a_gap_that_damage_left_is_marked_as_a_loss(self):
        pages = built.pages(built.steady(150))
        capture = built.capture(
            self.folder / "c", {0: pages[: built.PAGE] + b"?" * built.PAGE + pages[2 * built.PAGE :]}
        )
        for kind in ("dat", "capture"):
            self.run_program(capture, "--to", kind, "-o", kind, status=3)
            self.assertEqual(
                [item["fields"]["level"] if "fields" in item else item["lost"] for item in self.objects(kind)],
                [*range(50), None, *range(100, 150)],
            )

    def test_the_bytes_do_not_depend_on_the_threads_or_on_the_sink(self):
        nameless = self.view(built.large(), ["saved_cmdlines"])
        self.run_program(nameless, "--threads", 4, "-o", "a.dat")
        self.assertTrue(
            (self.folder / "a.dat").read_bytes() == self.run_program(nameless, "--threads", 1, "--to", "dat").stdout
        )

    def test_a_later_format_version_is_refused(self):
        for kind in self.exports(built.small()):
            path = self.folder / ("dat" if kind == "dat" else "capture/capture_format")
            path.write_bytes(path.read_bytes().replace(b"version: 3\n", b"version: 4\n"))
            self.assert_refused([kind], 1, "format version 4.*later ftdecode")
