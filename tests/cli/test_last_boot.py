"""A persistent buffer that the next boot saved prints as the traced boot printed it."""
import re

import built
from support import ROOT, Case, kernel_lines, tool

UNKNOWN = re.compile(r"<\?0x(\w+)>")


def without_names(lines):
    """The kernel prints a task's last name, and the switches give the name that it had at the time."""
    return [line[16:] for line in lines]


class LastBoot(Case):
    def unpack(self, kernel):
        folder = self.folder / kernel
        folder.mkdir()
        tool("tar", "-I", "zstd", "-xf", ROOT / f"fixtures/last-boot/x86_64-{kernel}.tar.zst", "-C", folder)
        return folder

    def test_addresses_place_the_kernel_its_strings_and_its_modules(self):
        capture = self.unpack("7.3")
        expected = kernel_lines(capture)
        self.assertTrue(
            any("[ext4]" in line for line in expected) and any("scheduler-tick" in line for line in expected)
        )
        self.assert_same(without_names(self.lines(capture)), without_names(expected))
        self.assertNotIn("warning", self.run_program(capture).stderr)

    def test_deltas_place_the_kernel_and_leave_modules_unknown(self):
        capture = self.unpack("6.12")
        unknown = 0
        for ours, kernel in zip(without_names(self.lines(capture)), without_names(kernel_lines(capture)), strict=True):
            theirs, in_modules = re.subn(r"[\w.]+(\+0x\w+/0x\w+)? \[(ext4|jbd2|mbcache|virtio_blk)\]", "?", kernel)
            self.assertEqual(UNKNOWN.sub("?", ours), theirs)
            unknown += in_modules
        self.assertGreater(unknown, 0)
        self.assertRegex(self.run_program(capture).stderr, "warning.*does not place every module")

    def test_a_module_that_the_last_boot_did_not_list_is_unknown(self):
        capture = self.unpack("7.3")
        info = capture / "last_boot_info"
        info.write_text(re.sub(r".*\text4\n", "", info.read_text()))
        for ours, kernel in zip(self.lines(capture), kernel_lines(capture), strict=True):
            self.assertEqual("<?" in ours, "[ext4]" in kernel, ours)

    def test_the_next_boot_s_names_and_times_are_not_believed(self):
        capture = self.unpack("7.3")
        lines = self.lines(capture)
        built.write(capture / "saved_cmdlines", "".join(f"{pid} impostor\n" for pid in range(1, 300)))
        built.write(capture / "wall_clock", "1000 1700000000000000000\n")
        self.assert_same(self.lines(capture), lines)
        self.assertTrue(any(line.lstrip().startswith("dd-153") for line in lines))
        self.assert_refused([capture, "--wall-clock"], 2, "earlier boot")
        self.assertIn("impostor-153", self.text(capture, "--cmdlines", capture / "saved_cmdlines"))

    def test_exports_decode_to_the_same_lines(self):
        for kernel in ("6.12", "7.3"):
            capture = self.unpack(kernel)
            for kind in ("capture", "dat"):
                with self.subTest(kernel=kernel, kind=kind):
                    self.run_program(capture, "--to", kind, "-o", kernel + kind)
                    self.assert_same(self.lines(kernel + kind), self.lines(capture))

    def test_modules_events_that_were_numbered_otherwise_are_not_guessed(self):
        capture = self.unpack("7.3")
        for path in self.each(capture.glob("events/ext4/*/format")):
            path.write_text(re.sub(r"\nID: (\d+)", lambda found: f"\nID: {int(found[1]) + 1}", path.read_text()))
        result = self.run_program(capture, status=3)
        self.assertRegex(result.stderr, "warning.*numbered its modules' events")
        self.assert_same(
            without_names(self.lines(capture, status=3)),
            without_names(line for line in kernel_lines(capture) if ": ext4_" not in line[:60]),
        )

    def test_a_buffer_that_the_running_boot_has_taken_over_is_an_ordinary_one(self):
        records = {0: [built.marker(built.START, b"now")]}
        for info in ("# Current\n", "text delta:\t0\ndata delta:\t0\n"):
            capture = built.capture(self.folder / "c", records, last_boot_info=info)
            self.assertRegex(self.lines(capture)[0], "init-11 .*tracing_mark_write: now")

    def test_deltas_of_zero_with_unknown_tasks_are_an_earlier_boot(self):
        records = {0: [built.marker(built.START + pid, b"then", pid) for pid in (11, 21, 22, 23)]}
        capture = built.capture(self.folder / "c", records, last_boot_info="text delta:\t0\ndata delta:\t0\n")
        self.assertRegex(self.lines(capture)[0], r"<\.\.\.>-11 .*tracing_mark_write: then")

    def test_a_negative_delta(self):
        lower = re.sub(r"(?m)^\w+", lambda found: f"{int(found[0], 16) - 0x400000:x}", built.KALLSYMS)
        capture = built.capture(
            self.folder / "c",
            {0: [built.marker(built.START, b"then")]},
            kallsyms=lower,
            last_boot_info="text delta:\t-4194304\r\ndata delta:\t-4194304",
        )
        self.assertIn("tracing_mark_write: then", self.lines(capture)[0])
