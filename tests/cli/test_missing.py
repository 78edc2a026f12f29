"""Records that are not in the pages never pass for a whole trace."""
import struct

import built
from built import PAGE, START, sample, steady
from support import Case


def stats(entries, overrun=0, dropped=0, read=0):
    return (
        f"entries: {entries}\noverrun: {overrun}\ncommit overrun: 0\nbytes: 0\noldest event ts: 0.0\n"
        f"now ts: 0.0\ndropped events: {dropped}\nread events: {read}\n"
    )


class Counters(Case):
    def capture(self, first, counters):
        """CPU 1 goes on after CPU 0 ends."""
        folder = built.capture(self.folder / "in", {0: first, 1: steady(200)})
        built.write(folder / "per_cpu/cpu0/stats", counters)
        return folder

    def marks(self, *arguments):
        return [item for item in self.objects(*arguments) if "event" not in item]

    def test_a_full_buffer_is_marked_after_its_last_record(self):
        folder = self.capture(steady(100), stats(100, dropped=174078))
        result = self.run_program(folder, "--strict")
        self.assertRegex(
            result.stdout.decode(),
            r"\[000\].* level=99 .*\n# CPU:0 \[DROPPED 174078 EVENTS\] .*\n.*\[001\].* level=99 ",
        )
        self.assertRegex(result.stderr.replace(",", ""), "174078 dropped")
        self.assertNotIn(" 0 lost", result.stderr)
        self.assertEqual(self.marks(folder), [{"time": START + 99_000, "cpu": 0, "dropped": 174078}])
        self.assertEqual(self.marks(folder, "--since", "100.000099"), self.marks(folder))
        # The dropped records lie after that time, so a later window lacks them too.
        self.assertEqual(self.marks(folder, "--since", "100.000100"), self.marks(folder))
        self.assertEqual(self.marks(folder, "--until", "100.000098"), [])

    def test_a_wrapped_buffer_is_marked_once_before_its_first_record(self):
        self.assertEqual(
            self.marks(self.capture(steady(100), stats(100, overrun=7))), [{"time": START, "cpu": 0, "overwritten": 7}]
        )
        folder = self.capture([sample(START)._replace(lost=0)], stats(1, overrun=7))
        self.assertEqual(self.marks(folder), [{"time": START, "cpu": 0, "lost": None}])
        self.assertIn("7 overwritten", self.run_program(folder).stderr)

    def test_a_copy_with_fewer_records_than_were_counted_says_so(self):
        for pages, unsaved in (1, 50), (0, 100):
            folder = self.capture(built.pages(steady(100))[: pages * PAGE], stats(100))
            self.assertEqual([mark["unsaved"] for mark in self.marks(folder)], [unsaved])
            for selection in [], ["--last", "1"], ["--strict", "-q"]:
                self.assertIn("stats", self.run_program(folder, *selection).stderr)

    def test_a_whole_copy_has_no_marks(self):
        for counters in stats(100), stats(0, read=100):
            self.assertEqual(self.marks(self.capture(steady(100), counters)), [])

    def test_an_export_has_the_marks_of_its_selection_and_no_others(self):
        counters = [stats(150), stats(100, overrun=7), stats(100, overrun=7, read=9), stats(0, overrun=7, read=100)]
        for index, counted in enumerate(counters):
            folder = self.capture(steady(100), counted)
            for kind, selection in ("dat", []), ("capture", []), ("capture", ["--since", "100.00005"]):
                self.run_program(folder, *selection, "--to", kind, "-o", name := f"{kind}{index}{len(selection)}")
                self.assertEqual(self.marks(name), self.marks(folder, *selection))

    def test_garbage_is_not_an_empty_selection(self):
        folder = built.capture(self.folder / "in", {0: bytes(n * n * 7919 % 251 for n in range(10 * PAGE))})
        for selection in ["--last", "10"], ["--last", "1s"], ["--since", "1"], ["--cpu", "0"], ["--common-window"]:
            self.assertIn("no record could be decoded", self.run_program(folder, *selection, status=1).stderr)


class OddPages(Case):
    def test_zeros_at_the_end_of_a_pages_data_are_padding(self):
        page = bytearray(built.page(steady(2)))
        page[8:16] = struct.pack("<Q", PAGE - 16)
        folder = built.capture(self.folder / "in", {0: bytes(page) + built.page([sample(START + 5000)])})
        self.assertEqual(len(self.lines(folder)), 3)

    def test_stale_bytes_after_the_data_do_not_decide_the_word_size(self):
        records = built.page(steady(50))[16 : 16 + 50 * 36]
        narrow_page = struct.pack("<QI", START, len(records)) + records
        folder = built.capture(self.folder / "in", {0: (built.page(steady(1))[:100] + narrow_page).ljust(PAGE, b"\0")})
        self.assertEqual(self.records(folder), [(0, START, "sample")])

    def test_an_empty_trace_dat_says_that_nothing_was_recorded(self):
        self.assert_refused([built.trace_dat(self.folder / "x.dat", [[]])], 1, "nothing was recorded")
