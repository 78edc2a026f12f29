"""Mistakes in saving a capture get the cause and the cure, and inputs past a limit are refused."""
import os
import re
import resource

import built
from support import FIXTURES, Case, fixture, limited


def shift_ids(formats, step):
    """As another boot does, if it loads its modules in another order. ftrace's own IDs are fixed."""
    for path in formats.glob("*/*/format"):
        if path.parts[-3] != "ftrace":
            path.write_bytes(
                re.sub(rb"\nID: (\d+)", lambda found: b"\nID: %d" % (int(found[1]) + step), path.read_bytes())
            )


class Mistakes(Case):
    def setUp(self):
        super().setUp()
        self.capture = self.copy(built.small())

    def test_formats_of_length_zero(self):
        for path in self.capture.glob("events/*/*/format"):
            path.write_text("")
        self.assert_refused([self.capture], 1, "length zero.*tar")

    def test_pages_of_length_zero(self):
        for path in self.capture.glob("per_cpu/*/*"):
            path.write_text("")
        self.assert_refused([self.capture], 1, "empty.*ftdecode save")
        for entries, cause in (7, "empty.*ftdecode save"), (0, "buffers were empty.*tracing_on"):
            for cpu in self.each(self.capture.glob("per_cpu/*")):
                built.write(cpu / "stats", f"entries: {entries}\noverrun: 0\n")
            self.assert_refused([self.capture], 1, cause)

    def test_no_formats(self):
        self.assert_refused([self.view(self.capture, ["events"])], 1, "--formats")

    def test_pages_with_lf_turned_into_crlf(self):
        for source in self.each(FIXTURES):
            with self.subTest(source.name):
                capture, changed = self.view(source, ["per_cpu"]), False
                for path in source.glob("per_cpu/*/trace_pipe_raw"):
                    changed |= b"\n" in path.read_bytes()
                    built.write(capture / path.relative_to(source), path.read_bytes().replace(b"\n", b"\r\n"))
                if changed:
                    self.assert_refused([capture], 1, "CRLF.*adb exec-out")

    def test_pages_that_powershell_saved_as_utf_16(self):
        for path in self.capture.glob("per_cpu/*/*"):
            path.write_bytes(path.read_bytes().decode("cp437").encode("utf-16"))
        self.assert_refused([self.capture], 1, "UTF-16.*adb pull")

    def test_text_files_in_utf_16(self):
        for name in ("saved_cmdlines", "events/demo/sample/format"):
            with self.subTest(name):
                path = self.copy(built.small()) / name
                path.write_bytes(path.read_text().encode("utf-16"))
                self.assert_refused([self.capture], 1, f"{name}.*UTF-16.*iconv")

    def test_formats_of_another_boot(self):
        shift_ids(self.capture / "events", 100)
        self.assert_refused([self.capture], 1, "another kernel or boot")

    def test_formats_that_lack_many_ids_get_a_warning_and_the_rest_is_decoded(self):
        shift_ids(self.capture / "events", 1)
        result = self.run_program(self.capture, status=3)
        self.assertRegex(result.stderr, "warning.*another kernel or boot")
        self.assertIn(b"tracing_mark_write: step", result.stdout)

    def test_formats_of_another_kernel(self):
        for pages, formats in [
            ("x86_64-6.12-sched", "x86_64-5.10-sched"),
            ("x86_64-6.1-rt-sched", "x86_64-7.3-sched"),
            ("x86_64-5.10-graph", "x86_64-6.12-graph"),
            ("x86_64-6.12-graph", "arm-6.1-everything"),
        ]:
            with self.subTest(pages):
                self.assert_refused(
                    [fixture(pages), "--formats", fixture(formats) / "events"], 1, "another kernel or boot"
                )

    def test_formats_of_another_word_size(self):
        capture = built.capture(self.folder / "c", {0: built.steady(200)})
        built.write(capture / "events/demo/typed/format", built.format_text("typed").replace("size:8", "size:4"))
        self.assert_refused([capture], 1, "32-bit.*another kernel or boot")

    def test_kallsyms_that_was_read_without_root(self):
        built.write(self.capture / "kallsyms", re.sub(r"(?m)^\w{16}", "0" * 16, built.KALLSYMS))
        result = self.run_program(self.capture)
        self.assertRegex(result.stderr, "warning.*kallsyms.*zero.*root")
        self.assertNotIn(b"_etext", result.stdout)

    def test_the_kernel_s_text_in_place_of_pages(self):
        text = self.text(self.capture)
        for content in (
            text,
            text[text.index("\n  ") + 1 :],
            "CPU:0 [LOST 3 EVENTS]\n" + text[text.index("\n  ") + 1 :],
        ):
            built.write(built.raw(self.capture, 0), content)
            self.assert_refused([self.capture], 1, "text, not raw pages.*trace_pipe_raw")

    def test_one_cpu_s_file_as_the_capture(self):
        self.assert_refused([built.raw(self.capture, 0)], 1, "name their folder")

    def test_a_named_pipe_among_the_inputs_does_not_hang_the_job(self):
        (self.capture / "saved_cmdlines").unlink()
        os.mkfifo(self.capture / "saved_cmdlines")
        self.assertEqual(self.records(self.capture), self.records(built.small()))


class Limits(Case):
    def setUp(self):
        super().setUp()
        self.capture = built.capture(self.folder / "c", {0: built.steady(5)})
        self.format = self.capture / "events/demo/sample/format"

    def test_4096_cpus_need_no_more_than_1024_descriptors(self):
        cpus = {cpu: built.steady(2, built.START + cpu * 7919 % 1000) for cpu in range(4096)}
        flat = self.view(self.capture, ["per_cpu"])
        for cpu, records in cpus.items():
            (flat / f"cpu{cpu}").write_bytes(built.pages(records))
        few = limited(resource.RLIMIT_NOFILE, 1024)
        self.assert_same(self.records(flat, "--threads", 4, **few), built.merged(cpus))
        self.assertEqual(len(self.info(flat, **few)["cpus"]), 4096)
        self.run_program(flat, "-o", "all.dat", **few)
        self.assert_same(self.records("all.dat", "--last", 100, **few), built.merged(cpus)[-100:])

    def test_cpu_number(self):
        built.write(built.raw(self.capture, 8192), b"")
        self.assert_refused([self.capture], 1, "limit of 8192 CPUs")

    def test_page_size(self):
        built.write(self.capture / "buffer_subbuf_size_kb", "4096\n")
        self.assert_refused([self.capture], 1, "page size is past the limit")

    def test_format_size(self):
        os.truncate(self.format, 2 << 20)
        self.assert_refused([self.capture], 1, "sample/format.*limit of 1 MiB")

    def test_side_file_size(self):
        os.truncate(self.capture / "kallsyms", 1 << 30)
        self.assert_refused([self.capture], 1, "kallsyms.*limit of 256 MiB")

    def test_filter_depth(self):
        self.assert_refused([self.capture, "--where", "(" * 5000 + "level == 1" + ")" * 5000], 2, "limit of 512")

    def test_a_print_fmt_past_a_limit_falls_back_to_fields(self):
        for old, new in (("REC->level", "(" * 9000 + "1" + ")" * 9000), ("%d", "%999999999d")):
            self.format.write_text(built.format_text("sample").replace(old, new))
            self.assertIn("5 printed as field=value", self.run_program(self.capture).stderr)
