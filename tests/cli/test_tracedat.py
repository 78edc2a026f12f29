"""trace.dat as input: versions, instances, clocks, offsets, and files that were cut short."""
import struct
import zlib

import built
from support import Case, events, fixture, tool, trace_cmd_records

DATE, OFFSET, TIME_SHIFT, TSC2NSEC, BTF, LAST_BOOT, MODULES = 1, 7, 12, 14, 23, 24, 25
CPUS = [built.steady(600), built.steady(600, built.START + 500)]
WIFI = [built.steady(3, 2 * built.START), []]


def with_zlib(plain):
    """Version 7 without compression, with its pages and its sections of formats packed anew at its end."""
    data = bytearray(plain.replace(b"none\0", b"zlib\0", 1))

    def packed(content):
        return struct.pack("<II", len(zlib.compress(content)), len(content)) + zlib.compress(content)

    def field(code, at):
        return struct.unpack_from("<" + code, data, at)[0]

    at = field("Q", data.index(b"\0", data.index(b"zlib\0") + 5) + 1) + 16
    while at > 16:
        option, start = field("H", at), at + 6
        at = start + field("I", at + 2) if option else field("Q", start) + 16
        section = field("Q", start) if option in (3, 18) else None
        if option == 18:
            content = packed(data[section + 16 : section + 16 + field("Q", section + 8)])
            struct.pack_into("<Q", data, start, len(data))
            data += struct.pack("<HHIQ", 18, 1, 0, len(content)) + content
        elif option == 3:
            struct.pack_into("<H", data, section + 2, 1)
            for row in range(at - 20 * len(CPUS), at, 20):
                pages = data[field("Q", row + 4) :][: field("Q", row + 12)]
                content = struct.pack("<I", 2) + packed(pages[: built.PAGE]) + packed(pages[built.PAGE :])
                struct.pack_into("<QQ", data, row + 4, len(data), len(content))
                data += content
    return bytes(data)


class TraceDat(Case):
    def versions(self, cpus=CPUS, **options):
        """Version 6, and version 7 as trace-cmd writes it, plain and compressed."""
        paths = [built.trace_dat(self.folder / "6.dat", cpus, **options)]
        for compression in ("none", "zstd"):
            paths.append(self.folder / f"7-{compression}.dat")
            tool(
                "trace-cmd",
                "convert",
                "--file-version",
                7,
                "--compression",
                compression,
                "-i",
                paths[0],
                "-o",
                paths[-1],
            )
        return paths

    def test_every_version_gives_the_records(self):
        for path in self.versions():
            self.assert_same(self.records(path), built.merged(dict(enumerate(CPUS))))

    def test_version_7_may_be_packed_with_zlib(self):
        path = built.write(self.folder / "zlib.dat", with_zlib(self.versions()[1].read_bytes()))
        self.assert_same(self.records(path), built.merged(dict(enumerate(CPUS))))

    def test_last_boot_info_moves_the_symbols_of_the_instance_that_it_names(self):
        now, then = (
            built.record(built.START, 11, "typed", 0, address, 0, b"")
            for address in (built.WORK, built.WORK + 0x200000)
        )
        path = built.trace_dat(
            self.folder / "a.dat",
            [[now]],
            [(LAST_BOOT, b"boot:ffffffff81200000\t[kernel]\n\0")],
            instances=[("boot", [[then]])],
        )
        self.run_program(path, "--instance", "boot", "-o", "b.dat")
        for words in ([path], [path, "--instance", "boot"], ["b.dat"]):
            self.assertIn(" do_work ", self.lines(*words)[0])

    def with_section(self, source, option, content, damage=0):
        """An export of `source`, with the option in front of its others, and a section at its end."""
        self.run_program(source, "-o", "a.dat")
        data = (self.folder / "a.dat").read_bytes()
        start = data.index(b"options  \0") + 10
        # The first option makes room: it holds only what these tests can do without.
        size = struct.unpack_from("<I", data, start + 2)[0]
        return built.write(
            self.folder / "a.dat",
            data[:start]
            + struct.pack("<HIQ", option, size, len(data) + damage)
            + data[start + 14 :]
            + struct.pack("<HHIQ", option, 0, 0, len(content))
            + content,
        )

    def test_option_23_holds_btf_and_damage_to_it_costs_only_the_types(self):
        capture = fixture("x86_64-7.3-graph-args")
        bare, btf = self.view(capture, ["btf"]), (capture / "btf/vmlinux").read_bytes()
        self.assert_same(self.lines(self.with_section(bare, BTF, btf)), self.lines(capture))
        damaged = self.with_section(bare, BTF, btf, damage=1)
        self.assertRegex(self.run_program(damaged).stderr, "warning.*BTF is not used")
        self.assert_same(self.lines(damaged), self.lines(bare))

    def test_option_25_holds_the_modules(self):
        modules = b"veth 36864 0 - Live 0xffffffffc0200000\n"
        self.run_program(self.with_section(built.small(), MODULES, modules), "-o", "b.dat")
        self.run_program("b.dat", "--to", "capture", "-o", "b")
        self.assertEqual((self.folder / "b/modules").read_bytes(), modules)

    def test_a_wrong_size_of_the_btf_costs_no_later_section(self):
        path = self.with_section(built.small(), MODULES, b"veth 36864 0 - Live 0xffffffffc0200000\n")
        data = path.read_bytes()
        start = data.index(b"options  \0") + 10
        _, size, offset = struct.unpack_from("<HIQ", data, start)
        options = struct.pack("<HIQHIQ", BTF, 8, len(data), MODULES, size - 14, offset)
        path.write_bytes(data[:start] + options + data[start + 28 :] + struct.pack("<HHIQ", BTF, 0, 0, 1 << 30))
        warnings = self.run_program(path).stderr
        self.assertIn("BTF is not used", warnings)
        self.assertNotIn("modules", warnings)

    def test_our_types_survive_trace_cmd_convert(self):
        capture = fixture("x86_64-7.3-graph-args")
        self.run_program(capture, "-o", "6.dat")
        tool("trace-cmd", "convert", "--file-version", 7, "-i", self.folder / "6.dat", "-o", self.folder / "7.dat")
        self.assert_same(self.lines("7.dat"), self.lines(capture))

    def test_instance_picks_a_buffer(self):
        for path in self.versions(instances=[("disk", CPUS), ("wifi", WIFI)]):
            with self.subTest(path.name):
                self.assertEqual(self.records(path, "--instance", "wifi"), built.merged({0: WIFI[0]}))
                self.assertRegex(self.run_program(path).stderr, "warning.*--instance.*disk wifi")
                self.assert_refused([path, "--instance", "wlan"], 2, "no instance 'wlan'.*disk wifi")

    def test_an_empty_top_level_points_to_the_instances(self):
        path = built.trace_dat(self.folder / "a.dat", [[], []], instances=[("wifi", WIFI)])
        self.assert_refused([path], 1, "--instance.*wifi")

    def test_the_clock_decides_how_times_print(self):
        for clock, time in (("counter", " 100000000000: "), ("boot", " 100.000000: ")):
            for path in self.versions(clock=clock):
                with self.subTest(clock=clock, file=path.name):
                    self.assertIn(time, self.lines(path)[0])
                    self.assertEqual(self.info(path)["clock"], clock)

    def test_times_are_shifted_and_scaled_as_by_trace_cmd(self):
        for option in [
            (OFFSET, b"5000000123\0"),
            (OFFSET, b"-7000\0"),
            (DATE, b"0x5f5e100000000\0"),
            (TSC2NSEC, struct.pack("<IIQ", 715827882, 31, 0)),
        ]:
            with self.subTest(option):
                path = built.trace_dat(self.folder / "a.dat", CPUS, [option])
                expected = trace_cmd_records(path)
                self.assertNotEqual(expected[0][1], built.START)
                self.assert_same(self.records(path), expected)
                since = "%d.%09d" % divmod(expected[900][1], built.SECOND)
                self.assert_same(self.records(path, "--since", since), expected[900:])

    def test_cycles_that_were_scaled_to_nanoseconds_stay_times_in_an_export(self):
        path = built.trace_dat(
            self.folder / "a.dat", CPUS, [(TSC2NSEC, struct.pack("<IIQ", 1 << 30, 31, 0))], clock="x86-tsc"
        )
        for kind in ("dat", "capture"):
            self.run_program(path, "--to", kind, "-o", kind)
            self.assertIn(" 50.000000: ", self.lines(kind)[0])
        self.assert_same(trace_cmd_records(self.folder / "dat"), trace_cmd_records(path))

    def test_a_guest_s_times_are_said_to_be_its_own(self):
        path = built.trace_dat(self.folder / "a.dat", CPUS, [(TIME_SHIFT, struct.pack("<QII", 1, 0, 0))])
        self.assertRegex(self.run_program(path).stderr, "warning.*guest's own clock")

    def test_a_date_gives_the_wall_clock_and_survives_export(self):
        path = built.trace_dat(self.folder / "a.dat", CPUS, [(DATE, b"%#x\0" % (86400 * 10**6))])
        self.run_program(path, "-o", "b.dat")
        self.run_program(path, "--to", "capture", "-o", "b")
        for name in (path, "b.dat", "b"):
            self.assertIn(" 1970-01-02T00:01:40.000000", self.lines(name, "--wall-clock")[0])

    def test_a_file_cut_in_its_pages_keeps_the_whole_records(self):
        path = built.trace_dat(self.folder / "a.dat", CPUS)
        whole = path.read_bytes()
        for missing, kept in (
            (built.PAGE, [600, 550]),
            (built.PAGE - 16 - 36 * 3 - 5, [600, 553]),
            (13 * built.PAGE, [550, 0]),
        ):
            with self.subTest(missing):
                path.write_bytes(whole[:-missing])
                self.assert_same(
                    self.records(path, status=3), built.merged({cpu: CPUS[cpu][: kept[cpu]] for cpu in (0, 1)})
                )

    def test_a_file_cut_anywhere_is_never_taken_for_whole(self):
        for path in self.versions():
            whole = path.read_bytes()
            for size in range(1, len(whole) - 200, len(whole) // 9):
                with self.subTest(file=path.name, size=size):
                    path.write_bytes(whole[:size])
                    if size > built.PAGE and path.name == "6.dat":
                        self.assertTrue(events(self.objects(path, status=3)))
                    else:
                        self.assert_refused([path], 1, "cut|is no trace.dat")

    def test_an_unknown_version_is_refused(self):
        path = built.trace_dat(self.folder / "a.dat", CPUS)
        path.write_bytes(path.read_bytes().replace(b"tracing6", b"tracing8"))
        self.assert_refused([path], 1, "versions 6 and 7")

    def test_a_compressed_copy_is_read(self):
        self.run_program(built.small(), "-o", "a.dat.zst")
        self.assert_same(self.lines("a.dat.zst"), self.lines(built.small()))
