"""Records from kernels that the fixtures lack. The expected text follows each kernel's source."""
import struct

import built
import one_event
from built import MARK_WRITE, WORK
from support import COLUMNS, Case

BPRINT = [("unsigned long ip", "Q"), ("const char * fmt", "Q"), ("u32 buf", "0s")]
STRING = 0xFFFFFFFF82000000


def linux(release):
    return f"Linux version {release} (me@here)\n"


class OtherKernels(Case):
    def build(self, *arguments, **options):
        return one_event.capture(self.folder / str(len(list(self.folder.iterdir()))), *arguments, **options)

    def bodies(self, *arguments, **options):
        return [COLUMNS.sub("", line) for line in self.lines(self.build(*arguments, **options))]

    def test_the_name_of_code_is_its_address_and_a_variable_s_is_not(self):
        self.assertEqual(
            self.bodies(
                [("s32 off", "i")],
                '"%pS %pS %lx %lx", (void *)((unsigned long)(_stext) + REC->off), do_rest + 2, '
                "counter, (unsigned long)&counter",
                [(0x204,)],
                kallsyms=built.KALLSYMS + "ffffffff83000000 D counter\n",
            ),
            ["e: do_work+0x4/0x100 do_rest+0x2/0x100 <?counter> ffffffff83000000"],
        )

    def test_variables_give_the_address_of_a_page(self):
        variables = "vmemmap_base 0xffffea0000000000\nvmemmap 0xfffffc0000000000\n"
        variables += "memstart_addr 0xffff800000000000\nsizeof(page) 0x40\n"
        capture = self.build(
            [("unsigned long pfn", "Q")],
            '"%p %p %p", ((struct page *)vmemmap_base) + (REC->pfn), vmemmap + REC->pfn, '
            "(struct page *)0 - (memstart_addr >> 12)",
            [(0x101,)],
            variables=variables,
        )
        self.run_program(capture, "--to", "capture", "-o", "cut")
        for path in (capture, "cut"):
            self.assertEqual(
                COLUMNS.sub("", self.lines(path)[0]), "e: ffffea0000004040 fffffc0000004040 0000020000000000"
            )

    def test_a_hypervisor_s_records_have_no_task(self):
        capture = self.build(
            [("u32 id", "I")], '"id=%u", REC->id', [(65541,), (7,)], common=built.COMMON[:1], header=()
        )
        self.assertEqual(self.lines(capture), ["[000]\t  100.000000: e id=65541", "[000]\t  100.000001: e id=7"])

    def test_two_fields_may_have_one_name(self):
        capture = self.build(
            [("__data_loc u8[] buf", "I"), ("u32 buf", "I"), ("u32 buf_2", "I")],
            '"%s", __print_hex(__get_dynamic_array(buf), REC->buf)',
            [(4 << 16 | 20, 3, 9, b"\xde\xad\xbe\xef")],
        )
        self.assertTrue(self.lines(capture)[0].endswith("e: de ad be"))
        self.assertEqual(self.objects(capture)[0]["fields"], {"buf": [0xDE, 0xAD, 0xBE, 0xEF], "buf_3": 3, "buf_2": 9})

    def test_older_preempt_rt_has_seven_flags(self):
        common = [
            *built.COMMON,
            ("unsigned short common_migrate_disable", "H"),
            ("unsigned short common_padding", "H"),
            ("", "B3x"),
        ]
        for release, flags, letters in [
            ("4.19.59-rt24", 0x81, "d.L.213"),
            ("4.4.1-rt5", 0x4C, ".nLh213"),
            ("3.10.9-rt5", 0x24, ".NL.213"),
        ]:
            capture = self.build(
                [("int v", "i")],
                '"v=%d", REC->v',
                [(1,)],
                common=common,
                header=(flags, 2, 11, 3, 0, 1),
                version=linux(release),
            )
            self.assertIn(f"[000] {letters} ", self.lines(capture)[0])

    def test_trace_printk_stored_pointers_before_4_16(self):
        for release, stored, peer in [
            ("4.15.0", struct.pack("<Q", 0xFFFF880012345678), "<?0xffff880012345678>"),
            ("4.16.0", b"1.2.3.4\0", "1.2.3.4"),
        ]:
            self.assertEqual(
                self.bodies(
                    BPRINT,
                    '""',
                    [(WORK, STRING, b"", stored, struct.pack("<I", 443))],
                    name="ftrace/bprint",
                    version=linux(release),
                    printk_formats=f'{STRING:#x} : "peer=%pI4 port=%d\\n"\n',
                ),
                [f"do_work: peer={peer} port=443"],
            )

    def test_each_record_starts_a_line(self):
        self.assertEqual(
            self.bodies(
                [("unsigned long ip", "Q"), ("char buf[]", "0s")],
                '""',
                [(MARK_WRITE, b"", text) for text in (b"a\0", b"\0", b"b\n\0")],
                name="ftrace/print",
            ),
            ["tracing_mark_write: a", "tracing_mark_write: ", "tracing_mark_write: b"],
        )

    def test_ulong_max_ends_a_user_stack(self):
        self.assertEqual(
            self.bodies(
                [("unsigned int tgid", "Q"), ("unsigned long caller[8]", "64s")],
                '""',
                [(11, struct.pack("<QQ", 0x401000, 2**64 - 1))],
                name="ftrace/user_stack",
                version=linux("4.19.0"),
            ),
            ["<user stack trace>", " =>  <0000000000401000>"],
        )

    def test_a_null_pointer_was_a_word_before_5_2(self):
        for release, expected in [
            (
                "5.1.0",
                [
                    "e: [          (null)] [          (null)] [(null) ] 0000000000000000",
                    "e: [ffffffff81000200] [do_work] [ffffffff81000200] ffffffff81000200",
                ],
            ),
            (
                "5.2.0",
                [
                    "e: [0000000000000000] [0x0] [0      ] 0000000000000000",
                    "e: [ffffffff81000200] [do_work] [ffffffff81000200] ffffffff81000200",
                ],
            ),
        ]:
            self.assertEqual(
                self.bodies(
                    [("void * at", "Q")],
                    '"[%p] [%ps] [%-7p] %px", REC->at, REC->at, REC->at, REC->at',
                    [(0,), (WORK,)],
                    version=linux(release),
                ),
                expected,
            )

    def test_an_unknown_helper_shows_only_its_own_bytes(self):
        self.assertEqual(
            self.bodies(
                [("__data_loc u8[] a", "I")],
                '"%s", vendor_show(__get_dynamic_array(a), 1)',
                [(2 << 16 | 12, b"\1\2\3\4")],
            ),
            ["e: <?vendor_show(0102, 0x1)>"],
        )

    def test_a_string_may_be_found_from_the_record_s_address(self):
        self.assertEqual(
            self.bodies(
                [("__data_loc char[] name", "I")],
                '"%s", (char *)((void *)(REC) + ((REC)->__data_loc_name & 0xffff))',
                [(3 << 16 | 12, b"ab\0"), (3 << 16 | 12, b"cd\0")],
            ),
            ["e: ab", "e: cd"],
        )

    def test_texts_stay_right_when_more_are_met_than_can_be_remembered(self):
        values = [*range(20_000), *range(100)]
        self.assert_same(
            self.bodies([("u32 dev", "I")], '"%d,%d", REC->dev >> 8, REC->dev & 255', [(value,) for value in values]),
            [f"e: {value >> 8},{value & 255}" for value in values],
        )
