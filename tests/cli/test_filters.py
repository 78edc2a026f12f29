"""Fields as they print, and the filters that compare with them."""
import re
import struct

import built
import one_event
from built import WORK
from support import COLUMNS, Case, all_fixtures, kernel_lines

FIELDS = [
    ("int n", "i"),
    ("u32 vec", "I"),
    ("u64 call_site", "Q"),
    ("dev_t dev", "I"),
    ("u8 daddr[4]", "4s"),
    ("u32 state", "I"),
    ("int target", "i"),
    ("u8 small", "B"),
    ("u8 hidden", "B"),
    ("u16 bits", "H"),
    ("__data_loc cpumask_t mask", "I"),
    ("void * ptr", "Q"),
]
PRINT_FMT = (
    '"vec=%u [%s] call_site=%pS %d,%d daddr=%pI4 state=%s%s target=%03d small=%4u bits=0x%x mask=%s ptr=%p", REC->vec, '
    '__print_symbolic(REC->vec, { 1, "TIMER" }, { 9, "RCU" }), REC->call_site, '
    "REC->dev >> 20, REC->dev & 0xfffff, REC->daddr, "
    'REC->state & 255 ? __print_flags(REC->state & 255, "|", { 1, "S" }, { 2, "D" }) : "R", '
    'REC->state & 256 ? "+" : "", '
    "REC->target, REC->small, REC->bits, __get_cpumask(mask), REC->ptr"
)
ROWS = [
    (
        0,
        1,
        WORK + 4,
        254 << 20 | 16,
        bytes([127, 0, 0, 1]),
        256,
        10,
        0,
        5,
        0x10,
        8 << 16 | 56,
        0x10,
        struct.pack("<Q", 0b0110),
    ),
    (
        1,
        9,
        WORK + 0x100,
        8 << 20,
        bytes([10, 0, 0, 2]),
        1,
        8,
        200,
        6,
        0xAB,
        8 << 16 | 56,
        0xFFFF888000000000,
        struct.pack("<Q", 1),
    ),
    (2, 5, WORK + 8, 0, bytes(4), 3, 0, 255, 7, 0, 8 << 16 | 56, 0, struct.pack("<Q", 1 << 40 | 2)),
]


class AsPrinted(Case):
    def setUp(self):
        super().setUp()
        self.capture = one_event.capture(self.folder / "c", FIELDS, PRINT_FMT, ROWS)

    def check(self, *cases):
        for text, expected in cases:
            with self.subTest(text):
                self.assertEqual(
                    [item["fields"]["n"] for item in self.objects(self.capture, "--where", text)], expected
                )

    def test_json_gives_the_pieces_of_the_line_only_if_asked(self):
        self.assertEqual(
            self.objects(self.capture, "--as-printed")[0]["fields"],
            {
                "n": 0,
                "vec": "TIMER",
                "call_site": "do_work+0x4/0x100",
                "dev": "254,16",
                "daddr": "127.0.0.1",
                "state": "R+",
                "target": 10,
                "small": 0,
                "hidden": 5,
                "bits": "0x10",
                "mask": "00000000,00000006",
                "ptr": "0000000000000010",
            },
        )
        self.assertLessEqual(
            {"vec": 1, "state": 256, "dev": "254:16", "bits": 16}.items(),
            self.objects(self.capture)[0]["fields"].items(),
        )

    def test_each_value_of_each_output_selects_its_record(self):
        for options in ([], ["--as-printed"]):
            for number, line in enumerate(self.lines(self.capture, "--fields", *options)):
                self.check(
                    (
                        " && ".join(
                            f'{name} == "{value}"' for name, value in self.each(re.findall(r" (\w+)=(\S*)", line))
                        ),
                        [number],
                    )
                )

    def test_a_word_compares_with_the_field_as_it_prints(self):
        self.check(
            ("vec == TIMER", [0]),
            ("vec != TIMER", [1, 2]),
            ("vec == 9", [1]),
            ("vec ~ *R*", [0, 1]),
            ("vec == NET_RX", []),
            ("dev == 254,16", [0]),
            ("dev == 8:0", [1]),
            ("daddr == 127.0.0.1", [0]),
            ('daddr ~ "10.*"', [1]),
            ("state == R+", [0]),
            ("state == R", []),
            ("state == S|D||state == S", [1, 2]),
            ("bits == 0xab", [1]),
            ("call_site == do_work", [0, 2]),
            ("call_site == do_work+0x8/0x100", [2]),
            ("call_site == do", []),
            ("call_site ~ *_rest", [1]),
            ("ptr == ffff888000000000", [1]),
        )

    def test_copied_zeros_do_not_make_a_number_octal(self):
        self.check(
            ("target == 010", [0]), ("target == 008", [1]), ("target == 0010", [1]), ("ptr == 0000000000000010", [0])
        )

    def test_a_flag_goes_by_its_name(self):
        self.check(("state & S", [1, 2]), ("state & D", [2]))
        self.assert_refused([self.capture, "--where", "state & Q"], 2, "name of a flag")

    def test_a_word_for_a_plain_number_is_a_mistake(self):
        for text in ("small == big", "hidden == x", "bits == none", "target ~ 1*"):
            self.assert_refused([self.capture, "--where", text], 2, "fits no field")

    # The rest follow the kernel's trace_events_filter.c.

    def test_a_small_array_is_a_number(self):
        self.check(("daddr == 0x0100007f", [0]), ("daddr > 0x01ffffff", [1]), ("daddr & 0xff", [0, 1]))

    def test_a_constant_is_cut_to_its_field(self):
        self.check(("small == 256", [0]), ("small == -1", [2]), ("small < 457", [0, 1]), ("target == 4294967306", [0]))

    def test_a_function_goes_by_any_address_in_it(self):
        self.check((f"call_site.function == {WORK + 0xff:#x}", [0, 2]), (f"call_site.function != {WORK:#x}", [1]))

    def test_lists_of_cpus(self):
        built.write(built.raw(self.capture, 47), b"")
        self.check(
            ("mask & CPUS{1}", [0, 2]),
            ("mask & CPUS{3-N}", [2]),
            ("mask == CPUS{1-2}", [0]),
            ("mask == CPUS{1-3}", []),
            ("mask != CPUS{1, 40}", [0, 1]),
            ("mask & CPUS{0-N:1/8}", [1, 2]),
            ("small & CPUS{all}", [0]),
            ("target & CPUS{8-N}", [0, 1]),
            ("target == CPUS{8}", [1]),
            ("target == CPUS{8,10}", []),
            ("cpu & CPUS{0-N}", [0, 1, 2]),
        )

    def test_ustring_reads_what_a_system_call_copied(self):
        fields = [
            ("int n", "i"),
            ("__data_loc char[] __filename_val", "I"),
            ("const char * filename", "Q"),
            ("char * other", "Q"),
        ]
        self.capture = one_event.capture(
            self.folder / "d",
            fields,
            '""',
            [(0, 12 << 16 | 32, 0x1000, 0, b"/etc/passwd\0"), (1, 5 << 16 | 32, 0x2000, 0, b"/tmp\0")],
            name="syscalls/sys_enter_open",
        )
        self.check(
            ('filename.ustring ~ "*passwd"', [0]),
            ('filename.ustring != "/etc/passwd"', [1]),
            ('filename == "/tmp"', [1]),
        )
        self.assert_refused([self.capture, "--where", 'other.ustring == "x"'], 2, "was not recorded")

    def test_a_name_that_cannot_be_known_is_neither_equal_nor_unequal(self):
        self.capture = one_event.capture(
            self.folder / "d", [("int n", "i")], '"%s", __print_symbolic(REC->n, { 0, "A" }, { B, "B" })', [(0,), (1,)]
        )
        self.check(("n == B", []), ("n != B", [0]), ('n == "<?1>"', [1]))


class RealKernels(Case):
    def test_a_state_selects_the_lines_in_which_the_kernel_printed_it(self):
        captures = [capture for capture in all_fixtures() if (capture / "events/sched/sched_switch").exists()][::4]
        expected = {
            capture: [
                COLUMNS.sub("", line)
                for line in kernel_lines(capture)
                if ": sched_switch: " in line and " prev_state=S " in line
            ]
            for capture in captures
            if "graph" not in capture.name and "no-flags" not in capture.name
        }
        for capture in self.each(filter(expected.get, expected)):
            found = self.lines(capture, "-e", "sched_switch", "--where", "prev_state == S")
            self.assert_same([COLUMNS.sub("", line) for line in found if "sched_switch" in line], expected[capture])
