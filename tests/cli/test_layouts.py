"""The ways in which people save a capture all give the same text."""
import os
import re
import shutil

import built
from support import Case, some_fixtures


class Layouts(Case):
    def setUp(self):
        super().setUp()
        self.capture = self.copy(built.small(), "c")
        self.expected = self.lines(built.small())

    def assert_decodes(self, *arguments, **options):
        with self.subTest(arguments):
            self.assert_same(self.lines(*arguments, **options), self.expected)

    def flatten(self, pattern):
        for cpu in (0, 1, 3):
            built.write(self.capture / pattern.format(cpu), built.raw(built.small(), cpu).read_bytes())
        shutil.rmtree(self.capture / "per_cpu", ignore_errors=True)

    def test_a_folder_of_captures_names_them(self):
        built.write(self.folder / "runs/notes.txt", "two runs\n")
        self.assert_refused(["runs"], 1, "runs holds no per-CPU pages")
        shutil.copytree(self.capture, self.folder / "runs/good")
        self.assert_refused(["runs"], 1, "runs is no capture, but holds one; name that: runs/good$")
        (self.folder / "runs/bad").mkdir()
        os.mkfifo(self.folder / "runs/bad/pipe")
        self.run_program("c", "-o", "runs/bad/trace.dat")
        for command in [], ["info"], ["info", "--events"]:
            self.assert_refused([*command, "runs/"], 1, "holds 2 captures; name one of: runs/bad/trace.dat runs/good$")

    def test_any_spelling_of_the_folders_finds_the_side_files(self):
        for words in (
            ["c/"],
            ["./c//"],
            ["c/per_cpu"],
            ["c/per_cpu/"],
            ["c/per_cpu/.."],
            ["--cpu-dir", "c"],
            ["--cpu-dir", "c/per_cpu/", "--formats", "c/events/"],
            ["--cpu-dir", "c/per_cpu", "--formats", "c"],
        ):
            self.assert_decodes(*words)
        self.assert_decodes("--cpu-dir", "per_cpu/", "--formats", "events/", cwd=self.capture)
        self.assert_decodes(".", cwd=self.capture)
        self.assert_decodes("--cpu-dir", ".", "--formats", "../events", cwd=self.capture / "per_cpu")

    def test_links_are_followed(self):
        (self.folder / "link").symlink_to("c")
        self.assert_decodes("link")
        self.assert_decodes("--cpu-dir", self.view(self.capture, ()) / "per_cpu")

    def test_threads_that_share_out_the_formats_find_each_of_them(self):
        names = [f"system{min(number // 5, 150):03}:event{number}" for number in range(1000)]
        paths = [
            built.write(
                self.capture / "events" / name.replace(":", "/") / "format",
                built.format_text("sample")
                .replace("sample", name.split(":")[1])
                .replace(f"ID: {built.IDS['sample']}", f"ID: {2000 + number}"),
            )
            for number, name in enumerate(names)
        ]
        for threads in (1, 7):
            self.assert_decodes(self.capture, "--threads", threads)
            listed = self.text("info", self.capture, "--events", "system*:*", "--threads", threads)
            self.assertCountEqual(re.findall(r"system\d+:event\d+", listed), names)
        for path in paths[::100]:
            self.assert_refused([self.capture, "--threads", 7, "-o", path], 1, "is a part of the capture")
        paths[500].write_bytes(paths[500].read_text().encode("utf-16"))
        self.assert_refused([self.capture, "--threads", 7], 1, "event500/format is in UTF-16")

    def test_no_format_is_replaced_by_any_of_its_names(self):
        events = (self.capture / "events").rename(self.folder / "elsewhere")
        path = next(events.glob("*/sample/format"))
        saved = path.read_bytes().replace(b"\n", b"\r\n")
        path.write_bytes(saved)
        os.link(path, self.folder / "hard")
        (self.folder / "soft").symlink_to(path)
        for name in path, "hard", "soft":
            self.assert_refused([self.capture, "--formats", events, "-o", name], 1, "is a part of the capture")
        self.assertEqual(path.read_bytes(), saved)
        twin = built.write(self.folder / "twin", saved)
        self.run_program(self.capture, "--formats", events, "-o", twin)
        self.assertEqual(twin.read_text(), self.text(built.small()))

    def test_what_is_no_file_is_no_format(self):
        (self.capture / "events/odd/folder/format").mkdir(parents=True)
        (self.capture / "events/odd/pipe").mkdir()
        os.mkfifo(self.capture / "events/odd/pipe/format")
        (self.capture / "events/odd/dead").symlink_to("nowhere")
        built.write(self.capture / "events/odd/enable", "0\n")
        self.assert_decodes(self.capture)

    def test_flat_folders_of_pages(self):
        for pattern in ("cpu{}", "cpu{}.raw", "trace.dat.cpu{}"):
            self.capture = self.copy(built.small(), "c")
            self.flatten(pattern)
            built.write(self.capture / "data", "not of perf")
            self.assert_decodes("c")
            self.assert_decodes("--cpu-dir", "c", "--formats", "c/events")

    def test_a_flat_folder_beside_the_side_files(self):
        self.flatten("pages/cpu{}.raw")
        self.assert_decodes("--cpu-dir", "c/pages")
        self.assert_decodes("c/pages", "--formats", "c/events")

    def test_schedviz(self):
        self.flatten("traces/cpu{}")
        (self.capture / "events").rename(self.capture / "formats")
        self.assert_decodes("c")

    def test_two_files_for_one_cpu_are_refused(self):
        self.flatten("cpu{}")
        built.write(self.capture / "cpu1.raw", built.pages(built.steady(1)))
        self.assert_refused(["c"], 1, "both hold CPU 1")

    def make_instance(self):
        instance = self.capture / "instances/wifi"
        instance.mkdir(parents=True)
        (self.capture / "per_cpu").rename(instance / "per_cpu")
        built.write(self.capture / "trace_clock", "local [counter]\n")

    def test_an_instance_takes_formats_and_names_from_the_top_level_but_not_the_clock(self):
        self.make_instance()
        self.assert_decodes("c/instances/wifi/")
        self.assert_decodes("c", "--instance", "wifi")
        self.assert_decodes("--cpu-dir", "c/instances/wifi/per_cpu")
        self.assert_decodes(".", cwd=self.capture / "instances/wifi")

    def test_instances_are_named_to_one_who_overlooks_them(self):
        self.make_instance()
        self.assert_refused(["c", "--instance", "wlan"], 2, "no instance 'wlan'.*wifi")
        self.assert_refused(["c"], 1, "--instance.*wifi")
        built.write(built.raw(self.capture, 0), b"")
        self.assert_refused(["c"], 1, "--instance.*wifi")
        built.write(built.raw(self.capture, 0), built.pages(built.steady(1)))
        self.assertRegex(self.run_program("c").stderr, "warning.*--instance.*wifi")

    def test_flags_supply_side_files_that_lie_elsewhere(self):
        for name in ("saved_cmdlines", "kallsyms", "version"):
            (self.capture / name).rename(self.folder / f"my-{name}")
        built.write(self.capture / "trace_clock", "[counter]\n")
        self.assert_decodes(
            "c",
            "--cmdlines",
            "my-saved_cmdlines",
            "--kallsyms",
            "my-kallsyms",
            "--clock",
            "local",
            "--kernel-version",
            "6.12",
            "--endian",
            "little",
            "--page-size",
            "4K",
        )

    def test_saved_options_do_not_change_the_text(self):
        built.write(self.capture / "trace_options", "noirq-info\nrecord-tgid\nraw\nsym-offset\nlatency-format\n")
        self.assert_decodes("c")

    def test_gaps_in_the_numbering_and_empty_files_keep_each_cpu_s_number(self):
        cpus = {0: [], 2: built.steady(60), 10: built.steady(60), 1000: built.steady(5, step=700)}
        capture = built.capture(self.folder / "gaps", cpus)
        (capture / "per_cpu/cpu7").mkdir()
        self.assertEqual(self.records(capture), built.merged(cpus))

    def test_a_cpu_that_cannot_be_read_is_damage_and_not_idle(self):
        others = self.records(built.small(), "--cpu", "0,3")
        built.raw(self.capture, 1).unlink()
        for make, cause in [
            (lambda path: path.symlink_to("moved"), "No such file"),
            (lambda path: (path.unlink(), path.mkdir()), "is a folder"),
            (lambda path: (shutil.rmtree(path.parent), path.parent.symlink_to("moved")), "No such file"),
        ]:
            make(built.raw(self.capture, 1))
            self.assert_same(self.records("c", status=3), others)
            for selection in [], ["--since", "100.001"], ["--last", "5"], ["--last", "1ms"]:
                self.assertEqual(
                    [
                        (item["cpu"], item["damage"])
                        for item in self.objects("c", *selection, status=3)
                        if "damage" in item
                    ],
                    [(1, "unreadable")],
                )
            self.assertRegex(self.run_program("c", status=3).stderr, f"warning.*cpu1.*{cause}")

    def test_a_side_file_that_is_a_dead_link_is_named(self):
        (self.capture / "kallsyms").unlink()
        (self.capture / "kallsyms").symlink_to("moved")
        self.assertRegex(self.run_program("c").stderr, "warning.*kallsyms is a link that leads nowhere")


class RealKernels(Case):
    def test_a_crash_dump_needs_no_header_page(self):
        for fixture in some_fixtures():
            with self.subTest(fixture.name):
                dump = self.view(fixture, ["events", "buffer_subbuf_size_kb"])
                (dump / "events").symlink_to(self.view(fixture / "events", ["header_page", "header_event"]))
                self.assert_same(self.lines(dump), self.lines(fixture))

    def test_the_job_runs_without_any_side_file(self):
        for fixture in some_fixtures():
            with self.subTest(fixture.name):
                bare = self.view(fixture, {path.name for path in fixture.iterdir()} - {"per_cpu", "events"})
                self.assert_same(self.records(bare), self.records(fixture))

    def test_text_files_may_have_crlf_a_byte_order_mark_or_no_last_newline(self):
        changes = [
            lambda text: text.replace(b"\n", b"\r\n"),
            lambda text: re.sub(rb"\n\Z", b"", text),
            lambda text: b"\xef\xbb\xbf" + text,
            lambda text: text.replace(b"\n", b"\r\r\n"),
        ]
        for index, fixture in enumerate(some_fixtures()):
            with self.subTest(fixture.name):
                capture = self.copy(fixture, without=["kernel.txt", "expected.txt"])
                for path in capture.rglob("*"):
                    if path.is_file() and path.name != "trace_pipe_raw" and path.parent.name != "btf":
                        path.write_bytes(changes[index % len(changes)](path.read_bytes()))
                self.assert_same(self.lines(capture), self.lines(fixture))
