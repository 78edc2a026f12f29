"""A side file that does not fit is not believed, and one that is there is not ignored."""
import os
import random
import re
import struct

import built
from support import Case, fixture, kernel_lines

TEXT, MODULES = 0xFFFFFFFF81000000, 0xFFFFFFFFC0000000


def functions(start, count, prefix, seed):
    chance, address, made = random.Random(seed), start, []
    for index in range(count):
        made.append((address, f"{prefix}{index}"))
        address += 16 * chance.randint(8, 200)
    return made


KERNEL = functions(TEXT + 0x100, 3000, "core", 1)
LOADED = {
    name: functions(MODULES + 0x40000 * index, 40, name + "_", index) for index, name in enumerate(["one", "two"])
}
CALLED = [(address, name) for address, name in KERNEL[7::150]] + [
    (address, f"{name} [{module}]") for module, own in LOADED.items() for address, name in own[3::9]
]
NAMES = [name for _, name in CALLED]


def kallsyms(shift=0, modules_shift=0):
    """As in the kernel, the last module comes first, and its symbols are in no order."""
    lines = [
        f"{address + shift:016x} T {name}\n"
        for address, name in [(TEXT, "_stext"), *KERNEL, (KERNEL[-1][0] + 64, "_etext")]
    ]
    for module, own in reversed(LOADED.items()):
        lines += [
            f"{address + modules_shift:016x} t {name}\t[{module}]\n"
            for address, name in random.Random(2).sample(own, len(own))
        ]
    return "".join(lines)


class Symbols(Case):
    def setUp(self):
        super().setUp()
        records = [
            built.record(built.START + index, 11, "typed", 0, address, 0, b"")
            for index, (address, _) in enumerate(CALLED)
        ]
        self.capture = built.capture(self.folder / "c", {0: records}, kallsyms=kallsyms())

    def names(self, text=None, *arguments):
        """What each callback prints as, with None for <?address>; and the messages."""
        if text is not None:
            built.write(self.capture / "kallsyms", text)
        printed = [re.search(r"typed: \w+ (.*) 0,0", line)[1] for line in self.lines(self.capture, *arguments)]
        return [None if name.startswith("<?0x") else name for name in printed], self.run_program(
            self.capture, *arguments
        ).stderr

    def assert_only_the_kernel_is_named(self, names):
        self.assertEqual(names, [None if "[" in name else name for name in NAMES])

    def test_modules_are_sorted_in(self):
        names, said = self.names()
        self.assertEqual(names, NAMES)
        self.assertNotIn("warning", said)

    def test_as_users_save_it(self):
        text = kallsyms()
        for variant in (
            text.replace("\n", "\r\n"),
            text.replace("\n", "\r"),
            text.replace("\n", "  \n"),
            text.rstrip(),
            "\ufeff" + text + "\n" * 5000,
            text.replace("\t", "    "),
            text.replace("ffffffff", "FFFFFFFF"),
        ):
            names, said = self.names(variant)
            self.assertEqual(names, NAMES)
            self.assertNotIn("warning", said)

    def callbacks(self, called, before=()):
        """Each on the last CPU, after the records `before` on every CPU."""
        records = [
            built.record(built.START + 10**9 + index, 11, "typed", 0, address, 0, b"")
            for index, (address, _) in enumerate(called)
        ]
        self.capture = built.capture(self.folder / "other", {0: [*before], 1: [*before, *records]})

    def test_addresses_that_come_late_are_checked_too(self):
        self.callbacks(CALLED, [built.sample(built.START + index) for index in range(60_000)])
        self.assertEqual(self.names(kallsyms(), "-e", "typed")[0], NAMES)
        self.assert_only_the_kernel_is_named(self.names(kallsyms(0x200000, 0x3000), "-e", "typed")[0])
        self.assertEqual(set(self.names(kallsyms(0x130), "-e", "typed")[0]), {None})

    def test_a_hole_costs_only_what_is_in_it(self):
        lines = kallsyms().splitlines(True)
        for name, start, end, filler, called in (
            ("long", 1000, 1300, "", KERNEL[7::150]),
            ("short", 1000, 1010, "", KERNEL[7::150] + KERNEL[1002:1004]),
            ("zeroed", 1000, 1010, "\0" * 4096, KERNEL[7::150] + KERNEL[1002:1003]),
        ):
            with self.subTest(name):
                self.folder = self.folder / name
                self.callbacks(called)
                names, said = self.names("".join([*lines[:start], filler, *lines[end:]]))
                lost = {name for _, name in KERNEL[start - 1 : end - 1]}
                self.assertEqual(names, [None if name in lost else name for _, name in called])
                self.assertRegex(said, "warning.*kallsyms lacks lines")
                for cut in ([], ["--last", "20"]):
                    self.run_program(self.capture, *cut, "-o", self.folder / f"{len(cut)}.dat")
                    self.assertEqual(self.lines(self.folder / f"{len(cut)}.dat"), self.lines(self.capture, *cut))

    def test_a_hole_among_the_modules(self):
        three = functions(MODULES + 0x80000, 40, "three_", 3)
        listed = [("three", 2), ("two", 1), ("one", 0)]
        built.write(
            self.capture / "modules",
            "".join(f"{module} 262144 0 - Live {MODULES + 0x40000 * index:#x}\n" for module, index in listed),
        )
        text = re.sub(r"(.*\[two\]\n)+", "".join(f"{a:x} t {name}\t[three]\n" for a, name in three[:9]), kallsyms())
        self.assert_only_the_kernel_is_named(self.names(text)[0])

    def test_padding_between_sections_is_no_hole(self):
        last, name = KERNEL[-1]
        self.callbacks([*KERNEL[7::150], KERNEL[-1]])
        names, said = self.names(kallsyms().replace(f"{last + 64:016x} T _etext", f"{TEXT + (8 << 20):x} T _etext"))
        self.assertEqual(names[-1], name)
        self.assertNotIn("warning", said)

    def test_the_traced_boot_s_own_is_not_moved_by_the_next_boot_s_delta(self):
        built.write(self.capture / "last_boot_info", "text delta:\t4194304\ndata delta:\t4194304\n")
        self.assert_only_the_kernel_is_named(self.names(kallsyms(0x400000, 0x3000))[0])
        self.assertEqual(self.names(None, "--kallsyms", built.write(self.folder / "kept", kallsyms()))[0], NAMES)

    def test_utf_16(self):
        for encoding in ("utf-16", "utf-16-be"):
            built.write(self.capture / "kallsyms", kallsyms().encode(encoding))
            self.assert_refused([self.capture], 1, "kallsyms.*UTF-16.*iconv")

    def test_a_file_that_lists_no_symbols(self):
        for text in ("cat: /proc/kallsyms: Permission denied\n", ""):
            names, said = self.names(text)
            self.assertEqual(set(names), {None})
            self.assertRegex(said, "warning.*kallsyms has no lines")

    def test_another_architecture_s_is_not_believed(self):
        names, said = self.names(kallsyms().replace("ffffffff", "c0000000"))
        self.assertEqual(set(names), {None})
        self.assertRegex(said, "warning.*kallsyms does not fit")

    def test_call_sites_are_not_named_after_modules_that_lay_elsewhere(self):
        address, name = LOADED["one"][20]
        self.capture = built.capture(
            self.folder / "sites",
            {0: [built.record(built.START, 11, "typed", 0, address + 8, 0, b"")]},
            modules="".join(
                f"{module} 262144 0 - Live {MODULES + 0x40000 * index:#x}\n" for index, module in enumerate(LOADED)
            ),
        )
        built.write(
            self.capture / "events/demo/typed/format", built.format_text("typed").replace("function", "call_site")
        )
        self.assertEqual(self.names(kallsyms())[0], [f"{name} [one]"])
        self.assertEqual(self.names(kallsyms(0, -0x40000))[0], [None])

    def test_another_boot_s_is_moved_where_one_offset_fits(self):
        for shift in (0x200000, -0x200000, 0x1C000000, 0x14000):
            names, said = self.names(kallsyms(shift, 0x3000))
            self.assert_only_the_kernel_is_named(names)
            self.assertRegex(said, f"warning.*kallsyms is of another boot.*moved by {-shift:#x} ")

    def test_another_kernel_s_is_not_believed(self):
        for shift in (0x130, 0x1C000130):
            names, said = self.names(kallsyms(shift, 0x3000))
            self.assertEqual(set(names), {None})
            self.assertRegex(said, "warning.*kallsyms does not fit")

    def test_modules_of_another_boot_are_not_believed(self):
        names, said = self.names(kallsyms(0, 0x1000))
        self.assert_only_the_kernel_is_named(names)
        self.assertRegex(said, "warning.*modules that do not fit")

    def test_a_cut_costs_only_what_was_cut_off(self):
        text = kallsyms()
        for size in (
            len(text) // 3,
            text.index("core1507") + 5,
            text.index("\n", len(text) // 2) + 1,
            text.index("two_3"),
            text.rindex("one_", 0, len(text) - 300) + 5,
        ):
            with self.subTest(size):
                names, said = self.names(text[:size])
                self.assertEqual(names[:5], NAMES[:5])
                self.assertIn(None, names)
                self.assertEqual([name for name, right in zip(names, NAMES) if name not in (None, right)], [])
                self.assertRegex(said, "warning.*kallsyms.*cut short")

    def test_an_export_keeps_what_is_unknown_unknown(self):
        self.names(kallsyms(0x200000))
        for kind in ("capture", "dat"):
            self.run_program(self.capture, "--to", kind, "-o", kind)
            self.assertEqual(self.lines(kind), self.lines(self.capture))

    def test_a_system_map_has_aliases_by_the_alphabet(self):
        address, name = CALLED[0]
        lines = [line for line in kallsyms(-0x400000).splitlines(True) if "[" not in line] + [
            f"{address - 0x400000:016x} {alias}\n" for alias in ("T __core", "W a_weak_one", "T __entry_text_start")
        ]
        lines.sort(key=lambda line: (line[:16], line[19:]))
        system_map = built.write(self.folder / "System.map", "                 U undefined\n" + "".join(lines))
        self.assert_only_the_kernel_is_named(self.names(None, "--kallsyms", system_map)[0])

    def test_the_container_s_word_places_it_without_samples(self):
        capture = built.capture(
            self.folder / "d",
            {0: [built.marker(built.START, b"here")]},
            kallsyms=built.KALLSYMS.replace("ffffffff81", "ffffffff93"),
            variables=f"_stext {TEXT:#x}\n",
        )
        self.assertIn("tracing_mark_write: here", self.lines(capture)[0])

    def test_the_crash_utility_s(self):
        """It does not pad addresses, and gives every symbol of a module the type m."""
        for name in ("s390x-6.1-everything", "arm-6.1-everything", "x86_64-6.12-modules"):
            capture = self.copy(fixture(name))
            text = re.sub(r"(?m)^(\w+) \w (.*\])$", r"\1 m \2", (capture / "kallsyms").read_text())
            built.write(capture / "kallsyms", re.sub(r"(?m)^0+(?=\w)", "", text))
            self.assert_same(self.lines(capture), kernel_lines(capture))

    def test_an_address_may_be_in_capitals_but_not_too_long_or_misspelt(self):
        capture = self.copy(fixture("ppc64le-6.1-function"))
        text = re.sub(
            r"(?m)^\w+",
            lambda found: f"{found[0]}0 T long\n{found[0][:-1]}g T misspelt\n1\n{found[0].upper()}",
            (capture / "kallsyms").read_text(),
        )
        built.write(capture / "kallsyms", text)
        self.assert_same(self.lines(capture), kernel_lines(capture))


class Names(Case):
    def test_a_file_of_another_kind_is_named_in_a_warning(self):
        said = self.run_program(built.small(), "--cmdlines", built.small() / "events/header_page").stderr
        self.assertRegex(said, "warning.*header_page: most lines")

    def test_spaces_after_every_name_are_padding_and_after_one_are_its_own(self):
        capture = built.capture(self.folder / "c", {0: built.steady(1)}, saved_cmdlines="11 init  \n12 other \n")
        self.assertIn(" init-11 ", self.lines(capture)[0])
        built.write(capture / "saved_cmdlines", "11 init \n12 other\n")
        self.assertIn(" init -11 ", self.lines(capture)[0])


def btf(name, value, strings_before=0):
    """One enum with one value."""
    strings = b"\0" + name + b"\0"
    types = struct.pack("<IIIIi", 0, 6 << 24 | 1, 4, strings_before + 1, value)
    return struct.pack("<HBBIIIII", 0xEB9F, 1, 0, 24, 0, len(types), len(types), len(strings)) + types + strings


def elf(section, word, order):
    names = b"\0.shstrtab\0.BTF\0"
    long, header_size = ("Q", 64) if word == 8 else ("I", 52)
    entry = struct.Struct(f"{order}II{long * 4}II{long * 2}")
    header = (
        b"\x7fELF"
        + bytes([word // 4, 1 if order == "<" else 2, 1]).ljust(12, b"\0")
        + struct.pack(
            f"{order}HHI{long * 3}IHHHHHH",
            2,
            0,
            1,
            0,
            0,
            header_size + len(names) + len(section),
            0,
            header_size,
            0,
            0,
            entry.size,
            3,
            1,
        )
    )
    return (
        header
        + names
        + section
        + bytes(entry.size)
        + entry.pack(1, 3, 0, 0, header_size, len(names), 0, 0, 1, 0)
        + entry.pack(11, 1, 0, 0, header_size + len(names), len(section), 0, 0, 1, 0)
    )


class Types(Case):
    VMLINUX = btf(b"CORE_VALUE", 41)

    def setUp(self):
        super().setUp()
        self.capture = built.capture(self.folder / "c", {0: built.steady(1)})
        built.write(
            self.capture / "events/demo/sample/format",
            built.format_text("sample").partition("print fmt")[0] + 'print fmt: "%d %d", CORE_VALUE, MODULE_VALUE\n',
        )
        built.write(self.capture / "btf/vmlinux", self.VMLINUX)
        built.write(self.capture / "btf/demo", btf(b"MODULE_VALUE", 42, len(b"\0CORE_VALUE\0")))

    def test_whole_files(self):
        self.assertRegex(self.lines(self.capture)[0], "sample: 41 42$")
        self.assertNotIn("warning", self.run_program(self.capture).stderr)

    def test_a_file_that_is_cut_short_is_named(self):
        for name, printed in (("demo", r"41 <\?"), ("vmlinux", r"<\?")):
            os.truncate(self.capture / "btf" / name, 40)
            self.assertRegex(self.run_program(self.capture).stderr, f"warning.*btf/{name}.*cut short")
            self.assertRegex(self.lines(self.capture)[0], "sample: " + printed)

    def test_a_damaged_file_is_named(self):
        built.write(self.capture / "btf/vmlinux", self.VMLINUX[:31] + b"\x7f" + self.VMLINUX[32:])
        self.assertRegex(self.run_program(self.capture).stderr, "warning.*btf/vmlinux.*damaged")

    def test_an_elf_vmlinux(self):
        for word, order in ((8, "<"), (4, ">")):
            vmlinux = built.write(self.folder / "vmlinux", elf(self.VMLINUX, word, order))
            self.assertIn("sample: 41 <?", self.lines(self.capture, "--btf", vmlinux)[0])
        built.write(vmlinux, vmlinux.read_bytes().replace(b".BTF", b".bss"))
        self.assert_refused([self.capture, "--btf", vmlinux], 1, r"no \.BTF section")


class ForeignFormats(Case):
    def test_those_of_another_architecture(self):
        capture = built.capture(self.folder / "c", {0: built.steady(9)}, version="Linux version 6.12.0-1-amd64\n")
        built.write(
            capture / "events/kvm/kvm_wfx_arm64/format",
            built.format_text("sample").replace("sample", "kvm_wfx_arm64").replace("ID: ", "ID: 1"),
        )
        self.assert_refused([capture], 1, "formats are for arm64, and the pages are from x86_64")

    def test_those_of_a_much_newer_kernel(self):
        capture = built.capture(self.folder / "c", {0: built.steady(9)}, version="Linux version 5.10.0\n")
        for index, event in enumerate(
            ["ftrace/osnoise", "notifier/notifier_run", "timer/timer_base_idle", "sched/sched_prepare_exec"]
        ):
            built.write(
                capture / "events" / event / "format",
                built.format_text("sample").replace("sample", event.split("/")[1]).replace("ID: ", f"ID: {index + 1}"),
            )
        named = [capture, "--formats", capture / "events"]
        self.assert_refused(named, 1, "unlike those of Linux 5.10.0.*--kernel-version")
        self.assertNotIn("warning", self.run_program(*named, "--kernel-version", "6.12").stderr)
        built.write(capture / "version", "Linux version 4.18.0-553.el8_10.x86_64\n")
        self.assertNotIn("warning", self.run_program(*named).stderr)

    def test_a_tracer_s_many_records_do_not_outvote_a_few_events(self):
        records = [built.marker(built.START + index, b"fits any formats") for index in range(500)]
        records += [built.irq_exit(built.START + 1000 + index) for index in range(4)]
        capture = built.capture(self.folder / "c", {0: records})
        path = capture / "events/irq/irq_handler_exit/format"
        path.write_text(path.read_text().replace("offset:12", "offset:40"))
        self.assert_refused([capture], 1, "another kernel or boot")
