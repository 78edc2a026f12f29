"""Crash dumps: a real one, in each form of file, and with what goes wrong with dumps."""
import datetime
import random
import re
import struct

from dumps import DATA, ENTRIES, LINK_FLAGS, NEXT, PREV, REAL_END, Memory, dump_fixture, forms, original
from support import COLUMNS, LOSS, Case, body

import miniature  # its folder is on the path once `dumps` is imported

MARKER_CPU = 1


def saved(name):
    return (dump_fixture() / name).read_text()


def records(text):
    """The kernel's `trace` file does not mark losses."""
    return [line for line in body(text) if not LOSS.match(line)]


def counters(name):
    return [int(value) for value in re.findall(rf"^{name}: (\d+)", saved("stats.txt"), re.M)]


def real_time(line):
    return datetime.datetime.fromisoformat(re.search(r"\S+T\S+Z", line)[0]).timestamp()


class DumpCase(Case):
    def setUp(self):
        super().setUp()
        self.vmcore, self.expected = dump_fixture() / "vmcore", records(saved("kernel.txt"))

    def store(self, data, name="vmcore"):
        (self.folder / name).write_bytes(forms.to_elf(data.dump) if isinstance(data, Memory) else data)
        return name

    def assert_whole(self, *arguments):
        self.assert_same(records(self.text(*arguments)), self.expected)


class Healthy(DumpCase):
    def test_each_buffer_prints_as_the_kernel_did(self):
        for name, flags in {
            "kernel.txt": [],
            "tgids.txt": ["--tgid"],
            "snapshot.txt": ["--snapshot"],
            "second.txt": ["--instance", "second"],
        }.items():
            with self.subTest(name):
                result = self.run_program(self.vmcore, *flags)
                self.assert_same(records(result.stdout.decode()), records(saved(name)))
                self.assertNotIn("lacks", result.stderr)

    def test_every_form_of_file_gives_the_same(self):
        files = {name: forms.to_kdump(original(), name) for name in ("zlib", "lzo", "snappy", "zstd")}
        files.update({"flat-lzo": forms.flatten(files["lzo"]), "flat-elf": forms.flatten(self.vmcore.read_bytes())})
        for name, data in files.items():
            with self.subTest(name):
                self.assert_whole(self.store(data, name))

    def test_vmcoreinfo_is_found_in_memory_if_the_hypervisor_lacked_it(self):
        memory = Memory()
        where = memory.dump.vmcoreinfo()
        note = memory.dump.notes[where.start - 24 : where.stop].ljust(forms.PAGE, b"\0")
        memory.dump.notes = memory.dump.notes[: where.start - 24]
        self.assert_refused([self.store(memory)], 1, "no VMCOREINFO.* a program's core file")
        memory.dump.pages[0] = note
        self.assert_whole(self.store(memory))
        memory.dump.notes += miniature.note("FAKE1=IGNORE1\n")  # as Hyper-V's converter writes
        self.assert_whole(self.store(memory))
        memory.dump.pages[forms.PAGE] = note.replace(b"KERNELOFFSET=", b"KERNELOFFSET=1")[: forms.PAGE]
        self.assert_refused([self.store(memory)], 1, "several boots")

    def test_losses_are_marked_with_the_kernels_counts(self):
        memory = Memory()
        for steps in range(8):
            # Each page then counts as full, and leaves no room for a count.
            memory.put_long(memory.back(memory.last_page, steps) + REAL_END, 0)
        for capture in self.vmcore, self.store(memory):
            marks = {int(cpu): int(count) for cpu, count in LOSS.findall(self.text(capture))}
            self.assertEqual(marks, dict(enumerate(counters("overrun"))))

    def test_info_tells_of_the_panic_and_lists_the_buffers(self):
        info = self.info(self.vmcore)
        written = int(re.search(r"the last words at (\d+)", saved("kernel.txt"))[1])
        self.assertEqual((info["crash"]["message"], info["crash"]["cpu"]), ("sysrq triggered crash", MARKER_CPU))
        self.assertTrue(written < info["crash"]["real_time"] / 1e9 < written + 10)
        self.assertEqual(
            [(item["instance"], item["snapshot"], item["records"]) for item in info["buffers"]],
            [
                ("", False, len(self.expected)),
                ("", True, len(records(saved("snapshot.txt")))),
                ("second", False, len(records(saved("second.txt")))),
                ("unused", False, 0),
            ],
        )
        self.assertEqual([cpu["records"] for cpu in info["cpus"]], counters("entries"))

    def test_an_oops_is_named_when_no_panic_was_printed(self):
        memory = Memory()
        for address in memory.find(b"Kernel panic - not syncing: sysrq"):
            memory.put(address, b"BUG: kernel NULL pointer dereference\n")
        self.assertEqual(self.info(self.store(memory))["crash"]["message"], "BUG: kernel NULL pointer dereference")

    def test_both_clocks_are_tied_to_real_time(self):
        """The scenario stopped the instance just after the top level, with the date in the last marker."""
        top = records(self.text(self.vmcore, "--wall-clock"))
        second = records(self.text(self.vmcore, "--wall-clock", "--instance", "second"))
        marker = next(line for line in top if "the last words" in line)
        self.assertEqual(int(real_time(marker)), int(marker.split()[-1]))
        self.assertAlmostEqual(real_time(top[-1]), real_time(second[-1]), delta=0.005)

    def test_a_capture_made_from_it_is_small_and_has_the_kernels_own_files(self):
        self.run_program(self.vmcore, "--to", "capture", "-o", "shared")
        self.assert_whole("shared")
        self.assertLess(sum(path.stat().st_size for path in self.folder.glob("shared/**/*") if path.is_file()), 300_000)
        for name in "events/lab/open/format", "events/lab/woken/format", "events/sched/sched_switch/format", "config":
            self.assertEqual((self.folder / "shared" / name).read_text(), saved(name))

    def test_strings_are_read_from_read_only_data_alone(self):
        listed = int(re.search(r'(\w+) : "Start RCU core"', saved("printk_formats"))[1], 16)
        memory = Memory()
        host_name = memory.noted("SYMBOL(init_uts_ns)")
        data = next(
            data
            for steps in range(6)
            for data in [memory.long(memory.back(memory.last_page, steps) + DATA)]
            if memory.read(data, forms.PAGE).count(struct.pack("<Q", listed)) > 1
        )
        page = memory.read(data, forms.PAGE).replace(struct.pack("<Q", listed), struct.pack("<Q", host_name), 1)
        memory.put(data, page.replace(struct.pack("<Q", listed), struct.pack("<Q", listed + len("Start ")), 1))
        memory.dump.pages[memory.page_of(memory.in_image(host_name))] = b"changed\0".ljust(8) * 512
        self.run_program(self.store(memory), "--to", "capture", "-o", "shared")
        for capture in "vmcore", "shared":
            changed = [
                ours.split(": ", 1)[1]
                for ours, theirs in zip(records(self.text(capture)), self.expected)
                if ours != theirs
            ]
            self.assertEqual(changed, [f"rcu_utilization: <?{host_name:#x}>", "rcu_utilization: RCU core"])

    def test_an_empty_top_level_names_the_other_buffers(self):
        memory = Memory()
        for left, overrun, read in zip(counters("entries"), counters("overrun"), counters("read events")):
            (entries,) = memory.find(struct.pack("<QQ", left + overrun + read, overrun))
            memory.put_long(entries, overrun + read)
        self.assert_refused([self.store(memory)], 1, "--instance one of: second, or --snapshot")


class Miniature(DumpCase):
    """Machines and states that the real dump is not of."""

    # Three records to a page, 5 ns apart. The reader has taken the first, and the last page is past the commit.
    TIMES = [1000 * page + 5 * record for page in (1, 2, 3, 4) for record in (1, 2, 3)][1:]

    def decode(self, kernel, *arguments, **machine):
        return self.text(self.store(forms.to_elf(miniature.dump_of(kernel, **machine))), *arguments, status=3)

    def assert_times(self, kernel, **machine):
        found = re.findall(r" 0\.(\d{9}): one: hi$", self.decode(kernel, "--ns", **machine), re.M)
        self.assertEqual(list(map(int, found)), self.TIMES)

    def test_each_size_of_page_and_address_on_arm64(self):
        for shift, built, used in (
            *((12, 39, 39), (12, 48, 48), (12, 52, 48), (12, 52, 52)),
            *((14, 47, 47), (14, 48, 48), (14, 52, 47), (14, 52, 52)),
            *((16, 42, 42), (16, 48, 48), (16, 52, 48), (16, 52, 52)),
        ):
            with self.subTest(shift=shift, built=built, used=used):
                kernel = miniature.kernel(base=2**64 - 2**36)
                self.assert_times(kernel, page_shift=shift, built_bits=built, used_bits=used)

    def test_pointers_may_have_tags(self):
        self.assert_times(miniature.kernel(base=miniature.ARM64_BASE - (0x0C << 56)))

    def test_thread_groups_of_a_big_endian_machine(self):
        self.assertRegex(self.decode(miniature.kernel("big", base=miniature.ARM64_BASE), "--tgid"), r"-1 +\( +1\)")

    def test_possible_cpus_stand_in_for_their_number(self):
        kernel = miniature.kernel(base=miniature.ARM64_BASE)
        del kernel.symbols["nr_cpu_ids"]
        self.assert_times(kernel)
        self.assertNotIn("number of CPUs", self.run_program("vmcore", status=3).stderr)

    def test_a_page_that_the_kernel_found_invalid_is_a_loss_wherever_it_is(self):
        for index in range(3):
            with self.subTest(index):
                kernel = miniature.kernel(base=miniature.ARM64_BASE)
                page = kernel.rings[0][index]
                kernel.put(page + kernel.place("buffer_page", "read")[0], bytes(4))
                kernel.put(kernel.get(page + kernel.place("buffer_page", "page")[0]) + 8, kernel.number(1 << 31, 8))
                kernel.memory = kernel.memory.replace(
                    struct.pack("<QQ", 20, 8), struct.pack("<QQ", 12, 0)
                )  # no overrun
                self.assertRegex(self.decode(kernel, "--ns"), rf"\[LOST EVENTS\]\n.* 0\.00000{index + 2}005: ")


class BareMemory(DumpCase):
    def bank(self, name, pages, start):
        with open(self.folder / name, "wb") as file:
            for address, page in pages.items():
                file.seek(address - start)
                file.write(page)
        return f"{name}@{start:#x}"

    def test_one_file_is_found_to_start_where_it_does(self):
        for base, start in (miniature.X86_BASE, 0), (miniature.ARM64_BASE, 0x80000000):
            with self.subTest(start):
                dump = miniature.dump_of(miniature.kernel(base=base), ram=start + (18 << 20))
                # The image comes first as well, as when it is loaded for kdump, and without page tables.
                first = min(dump.pages)
                copy = {start + at - first: page for at, page in dump.pages.items() if b"Linux\0" in page}
                self.bank("memory", {**copy, **dump.pages}, start)
                self.assertEqual(self.text("memory", status=3), self.text(self.store(forms.to_elf(dump)), status=3))

    def test_banks_are_named_with_their_addresses(self):
        dump = original()
        pages = {0: dump.notes[dump.vmcoreinfo().start - 24 :], **dump.pages}
        middle = sorted(pages)[len(pages) // 2]
        low = self.bank("a,@b", {at: page for at, page in pages.items() if at < middle}, 0)
        high = self.bank("high", {at: page for at, page in pages.items() if at >= middle}, middle)
        self.assert_whole(f"{high},{low}")
        self.assertEqual(self.text("latency", "wakeup", low, high), self.text("latency", "wakeup", self.vmcore))
        self.assert_refused([low, "high@4096"], 1, "banks overlap")
        self.assert_refused([low], 1, "a bank is missing, or")
        self.assert_refused([low, "lost@0x100000000"], 1, "lost: cannot open")

    def test_a_large_file_with_no_kernel_in_it_is_no_capture(self):
        self.assert_refused([self.store(bytes(range(256)) * 20000)], 1, "is no trace.dat")


class OlderKernels(DumpCase):
    def setUp(self):
        super().setUp()
        self.memory = Memory()
        self.memory.dump.notes = self.memory.dump.notes.replace(b"SYMBOL(kallsyms_", b"SYMBOL(________.")
        self.store(self.memory)
        self.symbols = [(int(address, 16), *rest) for address, *rest in map(str.split, saved("kallsyms").splitlines())]

    def system_map(self, symbols, line_end="\n"):
        shift = self.memory.noted("KERNELOFFSET")
        return self.store(
            "".join(
                f"{address if kind == 'A' else address - shift:016x} {kind} {name}{line_end}"
                for address, kind, name in symbols
            ).encode(),
            "System.map",
        )

    def test_symbols_come_from_kallsyms_or_a_system_map(self):
        self.assert_refused(["vmcore"], 1, "Linux 6.0 .* --kallsyms")
        self.assert_whole("vmcore", "--kallsyms", dump_fixture() / "kallsyms")
        self.assert_whole("vmcore", "--kallsyms", self.system_map(self.symbols, "\r\n"))

    def test_unfit_symbols_are_refused(self):
        cases = {
            "another build": [(address + 64 * (kind in "Dd"), kind, name) for address, kind, name in self.symbols],
            "CONFIG_KALLSYMS_ALL": [symbol for symbol in self.symbols if symbol[1] in "Tt"],
            "no address for _stext": [(2**64 - 1, "B", "The real System.map is in the debug package")],
        }
        for cause, symbols in cases.items():
            with self.subTest(cause):
                self.assert_refused(["vmcore", "--kallsyms", self.system_map(symbols)], 1, cause)

    def test_every_cpu_is_found_without_their_number(self):
        symbols = [symbol for symbol in self.symbols if symbol[2] != "nr_cpu_ids"]
        self.assertLess(len(symbols), len(self.symbols))
        self.assert_whole("vmcore", "--kallsyms", self.system_map(symbols))

    def test_types_can_come_from_a_file(self):
        start, stop = (
            next(symbol[0] for symbol in self.symbols if symbol[2] == name) for name in ("__start_BTF", "__stop_BTF")
        )
        arguments = [
            "vmcore",
            "--kallsyms",
            self.system_map(symbol for symbol in self.symbols if "_BTF" not in symbol[2]),
        ]
        self.assert_refused(arguments, 1, "without BTF.* --btf")
        self.assert_whole(
            *arguments, "--btf", self.store(self.memory.read(self.memory.in_image(start), stop - start), "btf")
        )


class Damaged(DumpCase):
    def setUp(self):
        super().setUp()
        self.memory = Memory()
        self.last = self.memory.last_page
        self.middle = self.memory.back(self.last, 2)

    def assert_lacks_one_run(self, name, damage, count):
        """All is there but `count` records of one CPU in a row, and the damage is marked."""
        text = self.text(name, status=3)
        found = records(text)
        self.assertEqual(re.findall(r"^# CPU:(\d+) \[DAMAGE (\S+)\]", text, re.M), [(str(MARKER_CPU), damage)])
        own, all_own = (
            [line for line in lines if int(COLUMNS.match(line)["cpu"]) == MARKER_CPU]
            for lines in (found, self.expected)
        )
        start = next((index for index, (ours, theirs) in enumerate(zip(own, all_own)) if ours != theirs), len(own))
        self.assert_same(own, all_own[:start] + all_own[start + count :])
        self.assertEqual(len(found), len(self.expected) - count)

    def records_on(self, page):
        return self.memory.long(page + ENTRIES) & 0xFFFFF

    def test_a_record_that_was_never_committed_is_reported_and_not_printed(self):
        data = self.memory.long(self.last + DATA)
        marker = data + self.memory.read(data, forms.PAGE).index(b"the last words")
        # The marker's header, common fields and caller come before its text. One record follows it.
        self.memory.put_long(data + 8, marker - 4 - 8 - 8 - (data + 16))
        self.assert_lacks_one_run(self.store(self.memory), "uncommitted", 2)

    def test_a_page_that_was_filtered_out_costs_only_its_records(self):
        self.memory.drop(self.memory.long(self.middle + DATA))
        for data in self.memory, forms.to_kdump(self.memory.dump, "lzo"):
            self.assert_lacks_one_run(self.store(data), "missing-page", self.records_on(self.middle))

    def test_a_file_that_ends_inside_a_page_is_not_read_as_zeros(self):
        last = (self.memory.page_of(self.memory.long(self.middle + DATA)),)
        kdump = forms.to_kdump(self.memory.dump, "lzo", last)
        for data in forms.to_elf(self.memory.dump, last), kdump, forms.flatten(kdump):
            self.assert_lacks_one_run(self.store(data[:-100]), "missing-page", self.records_on(self.middle))

    def test_a_page_that_does_not_unpack_is_damage(self):
        kdump = forms.to_kdump(self.memory.dump, "lzo", (self.memory.page_of(self.memory.long(self.middle + DATA)),))
        self.assert_lacks_one_run(self.store(kdump[:-100] + bytes(100)), "garbage", self.records_on(self.middle))

    def test_a_zeroed_block_of_a_compressed_file_ends_in_a_result_or_a_message(self):
        for name in "lzo", "snappy":
            kdump = forms.to_kdump(self.memory.dump, name)
            for at in range(0, 128 * forms.PAGE, 9 * forms.PAGE):  # the descriptors are among these
                self.run_program(
                    self.store(kdump[:at] + bytes(forms.PAGE) + kdump[at + forms.PAGE :]), status=(0, 1, 3)
                )

    def test_a_piece_of_a_split_dump_is_named(self):
        kdump = bytearray(forms.to_kdump(self.memory.dump, "lzo"))
        kdump[forms.PAGE + 12] = 1
        self.assert_refused([self.store(kdump)], 1, "split dump.*--reassemble")

    def test_a_ring_that_loops_is_followed_from_its_other_end(self):
        self.memory.put_long(self.middle + NEXT, self.memory.back(self.middle, 1))
        self.assert_whole(self.store(self.memory))

    def test_a_page_that_is_cut_out_of_its_ring_is_reported(self):
        self.memory.put(self.middle + NEXT, struct.pack("<QQ", self.middle, self.middle))
        self.assertEqual(self.memory.long(self.middle + PREV), self.middle)
        self.assert_lacks_one_run(self.store(self.memory), "missing-page", self.records_on(self.middle))

    def test_a_page_that_is_being_filled_is_not_ended_where_it_was_last_time_round(self):
        for steps in range(8):
            link = self.memory.back(self.last, steps) + NEXT
            self.memory.put_long(link, self.memory.long(link) & ~LINK_FLAGS)
        self.memory.put_long(self.memory.back(self.last, 1) + NEXT, self.last | 1)  # it is now the head too
        self.memory.put_long(self.last + REAL_END, 64)
        own = [line for line in self.expected if int(COLUMNS.match(line)["cpu"]) == MARKER_CPU]
        self.assert_same(
            records(self.text(self.store(self.memory), "--cpu", MARKER_CPU)), own[-self.records_on(self.last) :]
        )

    def test_a_ring_whose_commit_page_is_missing_gives_the_rest(self):
        last, before = struct.pack("<Q", self.last), self.memory.back(self.last, 1)
        left, overrun = counters("entries")[MARKER_CPU], counters("overrun")[MARKER_CPU]
        ring = self.memory.find(struct.pack("<QQ", left + overrun, overrun))[0] // forms.PAGE * forms.PAGE
        self.memory.put(
            ring, self.memory.read(ring, forms.PAGE).replace(2 * last, 2 * struct.pack("<Q", self.memory.base))
        )
        self.memory.put_long(before + NEXT, self.memory.base)
        self.memory.put_long((self.memory.long(self.last + NEXT) & ~LINK_FLAGS) + PREV, self.memory.base)
        text = self.text(self.store(self.memory), status=3)
        self.assertEqual(
            set(re.findall(r"^# CPU:(\d+) \[DAMAGE (\S+)\]", text, re.M)), {(str(MARKER_CPU), "missing-page")}
        )
        self.assertEqual(len(records(text)), len(self.expected) - self.records_on(self.last))
        self.assertLessEqual(set(records(text)), set(self.expected))

    def test_an_event_whose_print_fmt_is_missing_prints_its_fields(self):
        for address in self.memory.find(b'"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s%s ==>'):
            for pointer in self.memory.find(struct.pack("<Q", address - self.memory.in_image(0))):
                self.memory.put_long(pointer, self.memory.base)
        result = self.run_program(self.store(self.memory), "-e", "sched_switch")
        self.assertRegex(result.stderr, "the dump lacks some events' formats")
        self.assertEqual(
            re.findall(r"next_pid=\d+", result.stdout.decode()), re.findall(r"next_pid=\d+", saved("kernel.txt"))
        )

    def test_a_dump_with_too_little_says_why(self):
        whole = self.vmcore.read_bytes()
        first_page = forms.SEGMENT.unpack_from(whole, forms.ELF_HEADER.size)[2]
        cases = {
            "headers are cut short": whole[:1000],
            "cut short": whole[: len(whole) // 3],
            "headers are cut short or corrupt": whole[:54] + b"\xfa" + whole[55:],  # the size of a program header
            "unfinished": whole[: forms.ELF_HEADER.size]
            + bytes(first_page - forms.ELF_HEADER.size)
            + whole[first_page:],
        }
        for cause, data in cases.items():
            with self.subTest(cause):
                self.assert_refused([self.store(data)], 1, cause)

    def test_random_damage_ends_in_a_result_or_a_message(self):
        generator = random.Random(12)
        heap = [
            page
            for page in self.memory.dump.pages
            if struct.pack("<I", self.memory.base >> 32) in self.memory.dump.pages[page]
        ]
        for _ in range(6):
            memory = Memory()
            for page in generator.sample(heap, 60):
                memory.put_long(
                    memory.base + page + 8 * generator.randrange(512),
                    generator.choice([0, 2**64 - 1, memory.base + generator.choice(heap)]),
                )
            for page in generator.sample(heap, 3):
                memory.drop(memory.base + page)
            self.assertRegex(
                self.run_program(self.store(memory), status=(0, 1, 3)).stderr, r"\A(ftdecode: [^\n]*\n)+\Z"
            )
