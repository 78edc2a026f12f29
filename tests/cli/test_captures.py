"""The same promises, on whole captures from real kernels and on public files."""
import itertools
import struct

import test_exports
import test_mistakes
import test_selection
import test_timeline
from support import CAPTURES, COLUMNS, LOSS, ROOT, Case, needs_captures, tool, trace_cmd_records, whole_captures
from tracedat import wrap_as_trace_dat


@needs_captures
class WholeCaptures(test_exports.Exports, test_selection.Selections, test_timeline.Timelines, Case):
    def for_each(self, check, captures):
        for capture in self.each(captures):
            with self.subTest(f"{capture.parent.name}/{capture.name}"):
                check(capture)

    def scaled(self, repeats):
        tool(ROOT / "bench/scale.py", CAPTURES / "x86_64-6.12/sched", self.folder / "scaled", repeats)
        return self.folder / "scaled"

    def test_each_page_that_flags_a_loss_gives_one_line(self):
        def check(capture):
            machine, flagged = self.info(capture)["machine"], []
            commit = {"little": "<", "big": ">"}[machine["endian"]] + {4: "I", 8: "Q"}[machine["long_size"]]
            for path in capture.glob("per_cpu/*/trace_pipe_raw"):
                data = path.read_bytes()
                flagged += [
                    path.parent.name[3:]
                    for at in range(8, len(data), machine["page_size"])
                    if struct.unpack_from(commit, data, at)[0] >> 31 & 1
                ]
            self.assertCountEqual([cpu for cpu, _ in LOSS.findall(self.text(capture))], self.each(flagged))

        self.for_each(check, whole_captures("overrun") + whole_captures("rounds"))

    def test_stored_counts_equal_the_overrun_in_stats(self):
        def check(capture):
            for cpu, count in self.each(loss for loss in LOSS.findall(self.text(capture)) if loss[1]):
                self.assertIn(f"\noverrun: {count}\n", (capture / f"per_cpu/cpu{cpu}/stats").read_text())

        self.for_each(check, whole_captures("overrun"))

    def test_under_one_line_in_a_hundred_lacks_a_name_without_saved_cmdlines(self):
        def check(capture):
            names = [found["comm"] for found in COLUMNS.finditer(self.text(self.view(capture, ["saved_cmdlines"])))]
            self.assertLess(100 * names.count("<...>"), len(names))

        self.for_each(check, whole_captures("sched"))

    def test_any_number_of_threads_gives_the_same_bytes(self):
        def check(capture):
            outputs = {self.run_program(capture, "-z", "--threads", count).stdout for count in (1, 2, 7)}
            self.assertEqual(len(outputs), 1)
            (self.folder / "a.zst").write_bytes(outputs.pop())
            self.assertTrue(tool("zstd", "-dc", self.folder / "a.zst") == self.run_program(capture).stdout)

        self.for_each(check, sorted(CAPTURES.glob("*/bench-*")))

    def test_public_files_decode_whole(self):
        for name, count in [
            ("schedviz", 28_922),
            ("trace-dat/gpuvis-amdgpu.dat", 53_507),
            ("trace-dat/trappy-arm32.dat", 525),
            ("trace-dat/trappy-idle.dat", 43),
            ("trace-dat/lisa-sched-load.dat", 3_724),
        ]:
            path = CAPTURES / "public" / name
            with self.subTest(name):
                records = self.records(path)
                self.assertEqual(len(records), count)
                if path.is_file() and "gpuvis" not in name:  # which trace-cmd cannot open
                    self.assert_same(records, trace_cmd_records(path))
                self.run_program(path, "-o", "again.dat")
                self.assert_same(self.lines("again.dat"), self.lines(path))

    def test_a_folder_and_each_version_of_trace_dat_give_the_same_lines(self):
        def check(capture):
            expected = self.lines(self.view(capture, ["btf", "config"]))
            wrap_as_trace_dat(capture, self.folder / "6.dat")
            self.assert_same(self.lines("6.dat"), expected)
            for compression in () if "s390x" in capture.parent.name else ("none", "zstd"):
                tool(
                    "trace-cmd",
                    "convert",
                    "--file-version",
                    7,
                    "--compression",
                    compression,
                    "-i",
                    self.folder / "6.dat",
                    "-o",
                    self.folder / "7.dat",
                )
                self.assert_same(self.lines("7.dat"), expected)

        self.for_each(check, whole_captures())

    def test_a_crash_dump_of_each_machine_decodes(self):
        def check(capture):
            dump = self.view(capture, ["events", "buffer_subbuf_size_kb"])
            (dump / "events").symlink_to(self.view(capture / "events", ["header_page"]))
            self.assert_same(self.lines(dump), self.lines(capture))

        self.for_each(check, whole_captures("sched") + whole_captures("subbuf") + whole_captures("rounds"))

    def test_no_kernel_takes_another_s_formats(self):
        for pages, formats in self.each(itertools.permutations(whole_captures("sched"), 2)):
            with self.subTest(pages=pages.parent.name, formats=formats.parent.name):
                self.assert_refused([pages, "--formats", formats / "events"], 1, "another kernel or boot")

    def test_formats_with_shifted_ids_are_refused(self):
        def check(capture):
            formats = self.copy(capture / "events")
            for step in (1, 1, -3, 8):
                test_mistakes.shift_ids(formats, step)
                self.assert_refused([capture, "--formats", formats], 1, "another kernel or boot")

        self.for_each(check, whole_captures("sched")[::2] + whole_captures("overrun") + whole_captures("syscalls")[:2])

    def test_selections_equal_the_filtered_output(self):
        self.for_each(
            self.check_selections,
            [
                self.scaled(20),
                *whole_captures("rounds"),
                *whole_captures("overrun"),
                *whole_captures("discarded"),
                *whole_captures("subbuf"),
            ],
        )

    def test_python_reads_the_json(self):
        self.for_each(self.check_json, whole_captures())

    def test_trace_cmd_reads_our_dat(self):
        self.for_each(
            self.check_trace_cmd_reads_our_dat,
            whole_captures("sched") + whole_captures("rounds") + whole_captures("subbuf"),
        )

    def test_exports_decode_to_the_lines_of_the_original(self):
        self.for_each(self.check_round_trips, whole_captures())

    def test_timelines_nest(self):
        self.for_each(self.check_nesting, whole_captures("sched") + whole_captures("rounds") + whole_captures("graph"))
