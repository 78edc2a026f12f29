"""What prints as <?...>: how many records do, what would fill it, and which events will."""
import json
import re
import struct

import one_event
from support import Case, all_fixtures, body, fixture

FIELDS = [("u32 n", "I"), ("u64 at", "Q")]
SYMBOL = 0xFFFFFFFF81000010


class Counts(Case):
    def capture(self, print_fmt, rows, name="c", **sides):
        return one_event.capture(self.folder / name, FIELDS, print_fmt, rows, **sides)

    def counts(self, capture):
        return {key: count for key, count in self.info(capture)["unknown"].items() if count}

    def test_each_cause_is_counted_with_what_would_fill_it(self):
        for cause, print_fmt, remedy in [
            ("symbol", '"%ps", REC->at', "--kallsyms"),
            ("string", '"%s", (char *)REC->at', "--printk-formats"),
            ("type", '"%s", __print_symbolic(REC->n, { SOME_NAME, "a" })', "--btf"),
            ("type", '"%d", ({ union role role; role.word = REC->n; role.level; })', "--btf"),
            ("config", '"%u", jiffies_to_msecs(REC->n)', "a side file"),
            ("function", '"%s", acme_state(REC->n)', "--plugin"),
            ("function", '"%s", acme_states[REC->n]', "--plugin"),
            ("variable", '"%lx", vmemmap_base + REC->n', "a crash dump"),
            ("variable", '"%u", jiffies_to_msecs(vmemmap_base + REC->n)', "a crash dump"),
            ("other", '"%lu", jiffies - REC->n', None),
            ("other", '"%pd", REC->at', None),
        ]:
            with self.subTest(print_fmt):
                capture = self.capture(print_fmt, [(1, SYMBOL)] * 3, kallsyms="")
                words = f", 3 with a <?...> (needs {remedy})," if remedy else ", 3 with a <?...>,"
                self.assertIn(words, self.run_program(capture).stderr)
                self.assertEqual(self.counts(capture), {"records": 3, cause: 3})
                self.assertRegex(self.text("info", capture), rf"\n +3  .*  {remedy or 'nothing'}")

    def test_a_record_counts_once_and_only_if_its_line_shows_it(self):
        rows = [(n % 3, n % 2) for n in range(60)]
        capture = self.capture('"%s %s", REC->n ? acme(REC->n) : "", REC->n == 2 ? ACME : ""', rows)
        self.assertIn(", 40 with a <?...> (needs --btf, --plugin),", self.run_program(capture).stderr)
        self.assertEqual(self.counts(capture), {"records": 40, "function": 40, "type": 20})
        self.assertIn(", 20 with a <?...> (needs --plugin),", self.run_program(capture, "--where", "n == 1").stderr)
        self.assertNotIn("<?", self.run_program(capture, "--fields").stderr)

    def test_a_trace_that_only_looks_unknown_is_not_counted(self):
        capture = self.capture('"<?xml %u>", REC->n', [(1, 0)])
        self.assertNotIn("<?", self.run_program(capture).stderr)
        self.assertNotIn("records  print", self.text("info", capture))

    def test_the_modes_of_hrtimers_need_no_btf(self):
        capture = fixture("x86_64-6.12-sched")
        kernel = [line for line in body((capture / "expected.txt").read_text()) if "hrtimer_start:" in line]
        self.assertIn("mode=ABS", kernel[0])
        self.assertEqual(self.lines(self.view(capture, ["btf"]), "-e", "hrtimer_start"), kernel)

    def test_the_counts_are_those_of_the_text(self):
        for capture in self.each(
            path for path in all_fixtures() if re.search("everything|function|eprobes", path.name)
        ):
            with self.subTest(capture.name):
                bare = self.view(capture, ["kallsyms", "btf", "printk_formats", "dynamic_events"])
                result = self.run_program(bare)
                records = re.split(r"\n(?=.{16}-\d+ +\[)", "\n".join(body(result.stdout.decode(errors="replace"))))
                count = sum("<?" in record for record in records)
                self.assertIn(f", {count} with a <?...>", result.stderr)
                self.assertEqual(self.info(bare)["unknown"]["records"], count)


class Formats(Case):
    def setUp(self):
        super().setUp()
        print_fmt = '"%s %s %s %d", acme_state(REC->n), acme_mode(REC->n), acme_state(0), REC->n & ACME_MASK'
        self.capture = one_event.capture(self.folder / "c", FIELDS, print_fmt, [(1, 0)])
        self.bare = self.copy(self.capture, without=["per_cpu"])

    def test_an_event_names_what_it_lacks(self):
        self.assertRegex(
            self.text("info", self.capture, "--events"),
            r"! prints <\?...> for an enumerator or a type: ACME_MASK\n"
            r" +! prints <\?...> for a helper function: acme_state, acme_mode\n",
        )
        (event,) = json.loads(self.text("info", self.capture, "--events", "--json"))
        self.assertEqual(
            [(each["name"], each["cause"]) for each in event["unknown"]],
            [("acme_state", "function"), ("acme_mode", "function"), ("ACME_MASK", "type")],
        )

    def test_an_event_that_lacks_nothing_says_nothing(self):
        self.assertNotIn("!", self.text("info", fixture("x86_64-7.3-xhci"), "--events"))

    def test_formats_need_no_pages(self):
        whole = self.text("info", self.capture, "--events")
        for path in ["", "events", "events/demo/", "events/demo/e", "events/demo/e/format"]:
            with self.subTest(path):
                self.assertEqual(self.text("info", f"{self.bare}/{path}", "--events"), whole)
        self.assertEqual(self.text("info", "format", "--events", cwd=self.bare / "events/demo/e"), whole)

    def test_a_format_under_another_name_has_no_system(self):
        text = (self.bare / "events/demo/e/format").read_bytes()
        (self.folder / "mine.txt").write_bytes(text.replace(b"\n", b"\r\n"))
        self.assertRegex(self.text("info", "mine.txt", "--events"), r"(?s)\Aunknown:e .*acme_mode\n")

    def test_all_else_still_needs_pages_and_a_list_needs_formats(self):
        self.assert_refused(["info", self.bare], 1, "holds no per-CPU pages")
        (self.folder / "empty").mkdir()
        self.assert_refused(["info", "empty", "--events"], 1, "holds no SYSTEM/EVENT/format files")


class Constructs(Case):
    def line(self, fields, print_fmt, row, *options, **sides):
        capture = one_event.capture(self.folder / "c", fields, print_fmt, [row], **sides)
        return self.lines(capture, *options)[0].split(": e: ")[1]

    def test_bits_are_found_as_gcc_finds_them(self):
        print_fmt = '"%d %lu %d %d", __builtin_ctzll(REC->at), __ffs(REC->n), __builtin_ffsll(REC->at), ffs(0)'
        self.assertEqual(self.line(FIELDS, print_fmt, (0x50, 1 << 40)), "40 4 41 0")

    def test_a_pixel_format_prints_as_the_kernel_documents_it(self):
        self.assertEqual(self.line(FIELDS, '"%p4cc", &REC->n', (0x3231564E, 0)), "NV12 little-endian (0x3231564e)")
        self.assertEqual(self.line(FIELDS, '"%p4cc", &REC->n', (0xB231564E, 0)), "NV12 big-endian (0xb231564e)")

    def test_a_member_is_reached_through_a_field_s_address(self):
        btf = fixture("x86_64-7.3-drivers") / "btf"
        row = (struct.pack("<4i", 1, -2, 3, 4),)
        print_fmt = '"%d %d", (&REC->r)->y1, (&(REC->r))->x2'
        self.assertEqual(self.line([("struct drm_rect r", "16s")], print_fmt, row, "--btf", btf), "-2 3")

    def test_an_old_kernel_gives_a_helper_no_buffer(self):
        line = self.line(FIELDS, '"%s", xhci_decode_doorbell(REC->n, 3)', (2, 0), version="Linux version 5.4.0\n")
        self.assertEqual(line, "Slot 2 ep1in")

    def test_an_old_nvme_target_names_only_the_lack_of_a_controller(self):
        print_fmt = '"%s", nvmet_trace_ctrl_name(p, REC->at)'
        self.assertEqual(self.line(FIELDS, print_fmt, (0, 0)), "_")
        self.assertEqual(self.line(FIELDS, print_fmt, (0, 0x1000)), "<?nvmet_trace_ctrl_name(0x1000)>")
