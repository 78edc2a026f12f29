"""hitrace's raw files: Linux's pages in its wrapping, made-up HongMeng pages, and a phone's real file."""
import re
import struct

import built
import built_hitrace
from built import PAGE, START
from built_hitrace import hongmeng, hongmeng_pages, wrap
from support import CAPTURES, Case, fixture, kernel_lines, needs_captures

CPUS = {
    cpu: [item._replace(lost=None) for item in built.workload(300, cpu, START + 1000 * cpu) if item.event != "print"]
    for cpu in (0, 1, 3)
}
CLOCK_MARKER = built.marker(START, b"trace_event_clock_sync: realtime_ts=86400250")


class HitraceCase(Case):
    def save(self, data):
        return built.write(self.folder / "trace.sys", data)

    def survivors(self, data):
        return [int(level) for level in re.findall(r"level=(\d+)", self.text(self.save(data), status=3))]

    def check_time_of_day(self, data):
        self.assertIn("1970-01-02T00:00:00.250000Z", self.text(self.save(data), "--wall-clock", env={"TZ": "UTC"}))


class Linux(HitraceCase):
    def steady(self):
        return wrap(built.capture(self.folder / "pages", {0: built.steady(500)}))

    def test_wrapped_captures_print_as_the_kernel_did(self):
        for capture in map(fixture, ("x86_64-5.10-sched", "x86_64-6.1-rt-sched", "arm-6.1-function")):
            with self.subTest(capture.name):
                self.assert_same(self.lines(self.save(wrap(capture, 1))), kernel_lines(capture))

    def test_events_are_given_their_systems(self):
        capture = fixture("x86_64-6.12-sched")
        for system in self.each(path.name for path in capture.glob("events/*") if path.is_dir()):
            self.assert_same(
                self.records(self.save(wrap(capture)), "-e", f"{system}:*"), self.records(capture, "-e", f"{system}:*")
            )

    def test_the_time_of_day_comes_from_hitraces_marker(self):
        self.check_time_of_day(wrap(built.capture(self.folder / "pages", {0: [CLOCK_MARKER]})))

    def test_a_wrong_length_costs_nothing(self):
        data = self.steady()
        at = data.index(struct.pack("<II", built_hitrace.FIRST_CPU, 2 * PAGE))
        for length in (0, 100, PAGE, 2**31):
            self.assertEqual(
                self.records(self.save(data[: at + 4] + struct.pack("<I", length) + data[at + 8 :])),
                built.merged({0: built.steady(500)}),
            )

    def test_a_section_without_its_type_is_reported(self):
        data = self.steady()
        at = data.index(struct.pack("<II", built_hitrace.FIRST_CPU, 2 * PAGE))
        for header in (b"\0" + data[at + 1 : at + 8], b"\xee" * 8):
            self.assertEqual(self.survivors(data[:at] + header + data[at + 8 :]), list(range(100, 500)))
        at += 8 + 2 * PAGE
        self.assertEqual(self.survivors(data[:at] + bytes(8) + data[at + 8 :]), [*range(100), *range(200, 500)])

    def test_a_cut_file_keeps_its_whole_records(self):
        data = self.steady()
        self.assertEqual(self.survivors(data[: data.index(built.sample(0, 260).data)]), list(range(260)))


class HongMeng(HitraceCase):
    PAGES = hongmeng_pages({1: built.steady(500)})

    def test_records_print_as_they_do_on_linuxs_pages(self):
        path, capture = self.save(hongmeng(hongmeng_pages(CPUS))), built.capture(
            self.folder / "pages", CPUS, saved_tgids="12 11\n"
        )
        for options in (["--tgid"], ["--last", "300"], ["--since", "100.001", "--cpu", "3"]):
            self.assert_same(self.lines(path, *options), self.each(self.lines(capture, *options)))

    def test_switches_have_linuxs_fields_and_states(self):
        states = {0: "R", 1: "S", 2: "D", 16: "X", 256: "R+"}
        path = self.save(
            hongmeng(
                hongmeng_pages({0: [built_hitrace.switch(START + state, 11, 12, state) for state in states]}),
                built_hitrace.SWITCH_FORMAT,
            )
        )
        self.assertEqual(
            [
                line.split("sched_switch: ")[1]
                for line in self.lines(path, "-e", "sched:*", "--where", "prev_pid == 11")
            ],
            [
                f"prev_comm=init prev_pid=11 prev_prio=20 prev_state={letter} "
                "==> next_comm=kworker/0:1 next_pid=12 next_prio=-2"
                for letter in states.values()
            ],
        )

    def test_the_time_of_day_comes_from_hitraces_marker(self):
        self.check_time_of_day(hongmeng(hongmeng_pages({0: [CLOCK_MARKER]})))

    def test_an_export_keeps_records_whose_size_is_no_multiple_of_four(self):
        odd = built.irq_entry(START)
        path = self.save(
            hongmeng(hongmeng_pages({0: [odd._replace(data=odd.data[:21])]})).replace(
                odd.data[:21] + bytes(6) + b"\x55" * 3, odd.data[:21] + bytes(9)
            )
        )
        self.run_program(path, "-o", "out.dat")
        self.assertRegex(self.text("out.dat"), "irq=9 name=acpi\n")

    def test_a_record_without_a_format_is_reported(self):
        records = built.steady(20)
        records[5] = records[5]._replace(data=b"\x79\x80" + records[5].data[2:])
        self.assertIn("ID 32889", self.text(self.save(hongmeng(hongmeng_pages({0: records}))), status=3))

    def test_damage_costs_only_its_page(self):
        page, rest = self.PAGES[5], [*range(250), *range(300, 500)]
        cases = {
            "garbage": (b"\xaa" * PAGE, rest),
            "no such CPU": (page[:16] + b"\x09" + page[17:], rest),
            "too long a record": (page[:21] + b"\xff\xff" + page[23:], rest),
            "wild time": (b"\x7f" * 8 + page[8:], list(range(500))),
            "short": (page[: 17 + 38 * 10 + 9], sorted([*rest, *range(250, 260)])),
            "long": (page + b"noise", list(range(500))),
        }
        for name, (spoilt, expected) in cases.items():
            with self.subTest(name):
                self.assertEqual(self.survivors(hongmeng(self.PAGES).replace(page, spoilt)), expected)

    def test_a_cut_file_keeps_its_whole_records(self):
        data = hongmeng(self.PAGES)
        self.assertEqual(self.survivors(data[: data.index(built.sample(0, 260).data)]), list(range(260)))

    def test_a_missing_page_is_told(self):
        self.assertIn(
            "shorter than its header says",
            self.run_program(self.save(hongmeng(self.PAGES).replace(self.PAGES[5], b""))).stderr,
        )

    def test_other_types_are_refused(self):
        self.assert_refused([self.save(built_hitrace.header(2, 4))], 1, "hitrace file of type 2")

    @needs_captures
    def test_a_phones_file_gives_what_hitraces_converter_does(self):
        def columns(text):
            return sorted(re.findall(r"^ *(.*-\d+) +\([ -]*(\d*)\) \[(\d+)\] \S+ +([\d.]+): (\w+): ", text, re.M))

        folder = CAPTURES / "public/hitrace"
        text = self.text(folder / "hongmeng.sys", "--tgid", status=3)
        self.assert_same(columns(text), self.each(columns((folder / "hongmeng.txt").read_text())))
        self.assertEqual(text.count("[DAMAGE unknown-event]"), 3)
