"""What each released version wrote opens whole."""
import re

from support import LOSS, ROOT, Case, as_text, body, events, fixture, kernel_lines, tool


class Stored(Case):
    def unpack(self, version):
        tool("tar", "-I", "zstd", "-xf", ROOT / f"fixtures/stored/{version}.tar.zst", "-C", self.folder)

    def check_whole_and_cut(self, whole):
        for name in ("saved", "whole", "whole.dat", "cut", "cut.dat"):
            with self.subTest(name):
                result = self.run_program(name, "--strict")
                self.assertEqual(self.objects(name), events(self.objects(name)))
                self.assertRegex(result.stderr, r"\Aftdecode: \d+ records[^\n]* 0 lost[^\n]*\n\Z")
                self.assert_same(
                    self.lines(name), [line for line in whole if "cut" not in name or " sched_switch: " in line]
                )

    def test_format_version_1(self):
        self.unpack("0.1.0")
        self.check_whole_and_cut(kernel_lines(fixture("x86_64-5.10-sched")))

    def test_format_version_2(self):
        self.unpack("0.2.0")
        self.check_whole_and_cut(kernel_lines(fixture("x86_64-6.12-sched")))

    def test_version_2_keeps_its_spans(self):
        self.unpack("0.2.0")
        original = self.text("latency", "wakeup", fixture("x86_64-6.12-sched"), "--to", "csv")
        self.assertGreater(original.count("\n"), 5)
        for name in ("whole", "whole.dat"):
            self.assertEqual(self.text("latency", "wakeup", name, "--to", "csv"), original)

    def test_version_2_keeps_its_losses(self):
        self.unpack("0.2.0")
        for name in ("lossy", "lossy.dat"):
            self.assert_same(self.lines(name), kernel_lines(fixture("x86_64-6.12-overrun")))
            self.assertCountEqual(LOSS.findall(self.text(name)), [("0", "29184"), ("2", "26771")])

    def test_version_2_keeps_merged_instances(self):
        self.unpack("0.2.0")
        on_cpu_2_or_3 = re.compile(r"-\d+ +\[00[23]\]").search
        whole = kernel_lines(fixture("x86_64-6.12-sched"))
        for name in ("merged", "merged.dat"):
            self.assert_same(
                self.lines(name), [("wifi: " if on_cpu_2_or_3(line) else " " * 6) + line for line in whole]
            )

    def test_version_2_keeps_each_name_of_a_task_and_real_times(self):
        self.unpack("0.2.0")
        printed = body(as_text((self.folder / "renamed.txt").read_bytes()))
        self.assertGreater(len(set(re.findall(r"(\w+)-417 ", "".join(printed)))), 1)
        for name in ("renamed", "renamed.dat"):
            self.assert_same(self.lines(name), printed)
            self.assertIn(" 2027-01-04T", self.lines(name, "--wall-clock")[0])
