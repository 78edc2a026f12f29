"""No span is measured across records that may be missing, and those beside them still are."""
import built
import built_hitrace
from built import PAGE, SECOND, START
from scenes import Scenes, after_loss, enter, leave, stats, switch, tick, wake
from support import Case, fixture

# Three pages. The middle one has the end of the second call and the start of the third.
CALLS = [
    [enter(0, 11), leave(1, 11), enter(2, 11)],
    [leave(3, 11), enter(900, 11)],
    [leave(901, 11), enter(902, 11), leave(903, 11)],
]
FIRST, MIDDLE, LAST = map(built.page, CALLS)
BESIDE_THE_GAP = [(0, 1), (902, 903)]
WINDOW = ("--since", "100.0001", "--until", "100.0002")


class Gaps(Scenes):
    def times(self, *arguments):
        return [span[1:] for span in self.spans(*arguments)]

    def export(self, capture, *words):
        self.run_program(capture, *words, "-o", "cut.dat", status=(0, 3))
        return "cut.dat"

    def assert_calls(self, capture, expected):
        self.assertEqual(self.times("syscall", capture), expected)
        self.assertEqual(self.times("syscall", self.export(capture)), expected)

    def test_a_page_of_zeros_is_a_gap_and_no_damage(self):
        capture = self.scene(FIRST + bytes(PAGE) + LAST)
        self.assertNotIn("CPU:0", self.text(capture))
        self.assert_calls(capture, BESIDE_THE_GAP)

    def test_a_drained_buffer_may_have_dropped_after_any_page(self):
        counters = stats(0, dropped=2).replace("read events: 0", "read events: 6")
        self.assert_calls(self.scene(FIRST + LAST, **{"per_cpu/cpu0/stats": counters}), BESIDE_THE_GAP)

    def test_a_buffer_that_nobody_read_dropped_only_at_its_end(self):
        capture = self.scene(FIRST + MIDDLE + LAST, **{"per_cpu/cpu0/stats": stats(8, dropped=2)})
        self.assert_calls(capture, [(0, 1), (2, 3), (900, 901), (902, 903)])

    def test_damaged_records_leave_a_gap_in_an_export(self):
        spoilt = [item._replace(data=b"\xff\x7f" + item.data[2:]) for item in CALLS[1]]
        later = [tick(1000 + index, 11) for index in range(100)]
        self.assert_calls(self.scene(CALLS[0] + spoilt + CALLS[2] + later), BESIDE_THE_GAP)

    def test_a_window_inside_a_gap_shows_it_and_exports_it(self):
        waits = [switch(0, 0, 12), wake(110, 12, 11), switch(120, 12, 11), tick(1000, 11)]
        before, after = built.page([tick(0, 13)]), built.page([tick(900, 13)])
        for mark, pages, sides in [
            ("LOST", [tick(0, 13), after_loss(tick(900, 13))], {}),
            ("DAMAGE", before + b"\xff" * PAGE + after, {}),
            ("DROPPED", before, {"per_cpu/cpu1/stats": stats(1, dropped=2)}),
            ("OVERWRITTEN", after, {"per_cpu/cpu1/stats": stats(1, overrun=2)}),
            (None, before + bytes(PAGE) + after, {}),
        ]:
            with self.subTest(mark):
                capture = self.scene(waits, pages, **sides)
                self.assertEqual(self.text(capture, *WINDOW, status=(0, 3)).count(f"CPU:1 [{mark}"), bool(mark))
                self.assertEqual(self.times("wakeup", self.export(capture, *WINDOW)), [])
        self.assertEqual(self.times("wakeup", self.export(self.scene(waits, before + after), *WINDOW)), [(110, 120)])

    def test_a_cut_by_task_keeps_its_calls(self):
        capture = self.scene([enter(0, 11), switch(1, 11, 12), switch(2, 12, 11), leave(3, 11)])
        self.assertEqual(self.times("syscall", self.export(capture, "--pid", 11)), [(0, 3)])

    def test_a_cut_across_restarts_of_the_clock_reads_back_the_same(self):
        def epoch(cpu, *seconds):
            return [built.sample(START + second * SECOND + cpu, second) for second in seconds]

        cpus = {cpu: epoch(cpu, 0, 20, 21, 40) + epoch(cpu, 1, 10 + cpu, 40) + epoch(cpu, 2, 22) for cpu in (0, 1)}
        capture = built.capture(self.folder / "c", {cpu: built.pages(own, per_page=1) for cpu, own in cpus.items()})
        for window in (("--since", 105, "--until", 130), ("--since", 100, "--until", 103), ("--last", 3)):
            with self.subTest(window):
                self.assert_same(self.lines(self.export(capture, *window)), self.lines(capture, *window))

    def test_bytes_missing_among_hongmengs_pages_are_a_gap_on_every_cpu(self):
        handlers = [built.irq_entry(START), *built.steady(500, START + 1), built.irq_exit(START + SECOND)]
        pages = built_hitrace.hongmeng_pages(
            {0: [built.sample(START + 1000 * n, pid=12) for n in range(500)], 1: handlers}
        )
        whole = built_hitrace.hongmeng(pages)
        self.assertEqual(len(self.times("irq", built.write(self.folder / "a.sys", whole))), 1)
        for page in pages[2:-2]:
            torn = built.write(self.folder / "b.sys", whole.replace(page, bytes(len(page))))
            self.assertEqual(self.times("irq", torn), [])


class ShortCuts(Case):
    def test_a_single_page_keeps_its_word_size(self):
        """Some of these pages also read as a 32-bit machine's, with a longer page inside them."""
        whole = fixture("x86_64-6.12-synthetic")
        for count in range(1, 20):
            self.run_program(whole, "--last", count, "-o", "cut.dat")
            self.assertEqual(self.info("cut.dat")["machine"]["long_size"], 8)
