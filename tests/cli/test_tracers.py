"""The blk tracer's fields and requests, and the kernel's printing options."""
import json
import re
import struct

import built
import calls
import scenes
from support import ROOT, Case, body, fixture, kernel_lines, tool

BLK_LINE = re.compile(r"(\d+\.\d+): +(\d+),(\d+) +(?:(\w+,\w+) +)?(\w+) +(\w+) (.*)")


class BlkTracer(Case):
    captures = ["x86_64-7.3-blk", "x86_64-6.12-rt-blk", "x86_64-7.3-blk-notes"]

    def test_fields_say_what_the_kernels_line_does(self):
        for capture in map(fixture, self.captures):
            for item, line in zip(self.objects(capture), self.each(kernel_lines(capture)), strict=True):
                _, major, minor, cgroup, act, rwbs, rest = BLK_LINE.search(line).groups("")
                fields = item["fields"]
                self.assertEqual(
                    [fields[name] for name in ("device", "cgroup", "act", "rwbs")],
                    [f"{major}:{minor}", cgroup, act, rwbs],
                )
                if act == "m":
                    self.assertEqual(fields["data"], rest)
                elif " + " in rest:
                    self.assertIn(f"{fields['sector']} + {fields['bytes'] // 512} ", rest)

    def test_a_filter_takes_the_letters(self):
        capture = fixture(self.captures[0])
        wanted = self.each(line for line in kernel_lines(capture) if re.search(r" D +W", line))
        self.assertEqual(self.lines(capture, "--where", 'act == D && rwbs ~ "W*"'), wanted)

    def test_the_records_show_their_layout_and_their_tracer(self):
        for capture in map(fixture, self.captures):
            self.assertEqual(self.text(self.view(capture, ["version", "current_tracer"])).count("# tracer: blk"), 1)
            found = BLK_LINE.findall(self.text(self.view(capture, ["version", "current_tracer"])))
            self.assertEqual(found, BLK_LINE.findall("\n".join(kernel_lines(capture))))

    def test_latency_measures_each_request_from_its_d_to_its_c(self):
        for capture in map(fixture, self.captures):
            issued, expected = {}, []
            for time, *_, act, rwbs, rest in BLK_LINE.findall("\n".join(kernel_lines(capture))):
                place = rest.split("[")[0] if "+" in rest else None
                if act == "D":
                    issued[place] = float(time)
                elif act == "C" and place in issued:
                    expected.append((float(time) - issued.pop(place)) * 1e9)
            kind = json.loads(self.text("latency", "block", capture, "--json"))
            self.assertEqual(kind["count"], len(self.each(expected)))
            self.assertAlmostEqual(kind["max"], max(expected), delta=1001)


class BlkRequests(scenes.Scenes):
    def traced(self, time, what, sector, error=0):
        """A struct blk_io_trace for a read of 8 sectors."""
        data = struct.pack(
            "<HBBi8xQIIIIIhH", 13, 0, 0, 11, sector, 4096, 1 << 16 | what, 11, 254 << 20 | 16, 0, error, 0
        )
        return built.Record(scenes.at(time), "blktrace", data)

    def capture(self, records):
        neighbour = (fixture("x86_64-6.12-rt-blk") / "events/ftrace/user_stack/format").read_text()
        return self.scene(records, **{"current_tracer": "blk\n", "events/ftrace/user_stack/format": neighbour})

    def test_a_failure_prints_unsigned_and_counts_as_its_errno(self):
        capture = self.capture([self.traced(0, 7, 800), self.traced(5, 8, 800, -5)])
        self.assertRegex(self.lines(capture)[1], r"254,16   C   R 800 \+ 8 \[65531\]$")
        self.assertIn("EIO", self.text("latency", "block", capture))

    def test_a_request_that_the_events_have_too_counts_once(self):
        records = []
        for time, sector in (0, 800), (10, 900):
            records += [self.traced(time, 7, sector), scenes.block(time, "issue", sector)]
            records += [self.traced(time + 5, 8, sector), scenes.block(time + 5, "complete", sector)]
        capture = self.capture(records)
        self.assertEqual(self.spans("block", capture), [("254:16 read", 0, 5), ("254:16 read", 10, 15)])
        answer = self.answer("latency", "block", capture)
        self.assertEqual([answer[key] for key in ("open", "void", "no_begin", "no_end")], [0] * 4)


class Options(Case):
    def test_each_gives_the_kernels_text(self):
        tool("tar", "-I", "zstd", "-xf", ROOT / "fixtures/options.tar.zst", "-C", self.folder)
        for path in self.each(self.folder.glob("*/options/*.txt")):
            with self.subTest(path):
                kernel = re.sub(r"# entries-in-buffer.*\n#\n|##### CPU.*\n", "", path.read_text())
                self.assert_same(self.text(path.parents[1], "-O", path.stem).split("\n"), kernel.split("\n"))

    def test_they_add_up_and_the_last_word_counts(self):
        capture = calls.capture(self.folder / "c", {0: [calls.traced(0, "lock", "vfs_read")]}, "function")
        for words, line in [
            (["-O", "sym-offset,noprint-parent"], "lock+0x0/0x100"),
            (["-O", "noprint-parent", "-O", "sym-addr"], "lock <ffffffff81001100>"),
            (["-O", "sym-addr,noprint-parent", "-O", "print-parent,nosym-addr"], "lock <-vfs_read"),
        ]:
            self.assertEqual(self.lines(capture, *words)[0].split(": ")[1], line)

    def test_a_wrong_name_gets_the_list(self):
        for name in "sym", "nonosym-addr", "sym-addr,":
            self.assert_refused([built.small(), "-O", name], 2, "-O has no .*sym-offset .* funcgraph-retaddr")


class ReturnValues(Case):
    """Debian's kernels record none, so the lines are those of the kernel's print_graph_retval()."""

    values = {"lock": 0xFFFFFFFE, "copy": 2**64 - 14, "schedule": 0xFFFF888000001000, "vfs_read": 6}

    def capture(self, version):
        inside = [(name, 1000 + 1000 * index, 1500 + 1000 * index) for index, name in enumerate(list(self.values)[:3])]
        records = []
        for item in calls.call("vfs_read", 0, 9000, *inside):
            name = calls.FUNCTIONS[item.data[9] - 0x10]
            if item.event == "funcgraph_exit":
                records.append(item._replace(data=item.data + struct.pack("<Q", self.values[name])))
            elif name in ("vfs_read", "lock"):
                records.append(
                    item._replace(data=b"\x0c" + item.data[1:] + struct.pack("<4xQ", calls.ADDRESSES["irq"] + 9))
                )
            else:
                records.append(item)
        capture = calls.capture(self.folder / version, {0: records}, version=f"Linux version {version}\n")
        for source, name, field, offset in ("exit", "funcgraph_exit", "retval", 40), (
            "entry",
            "fgraph_retaddr_entry",
            "retaddr",
            24,
        ):
            text = (capture / f"events/ftrace/funcgraph_{source}/format").read_text()
            text = text.replace("funcgraph_entry\nID: 11", "fgraph_retaddr_entry\nID: 12")
            text = text.replace(
                "\nprint fmt", f"\tfield:unsigned long {field};\toffset:{offset};\tsize:8;\tsigned:0;\n\nprint fmt"
            )
            built.write(capture / "events/ftrace" / name / "format", text)
        return capture

    def calls(self, *arguments):
        return [line.split("|")[1].strip() for line in self.lines(*arguments)]

    def test_errors_are_in_decimal(self):
        self.assertEqual(
            self.calls(self.capture("6.12.0"), "-O", "funcgraph-retval"),
            [
                "vfs_read() {",
                "lock(); /* = -2 */",
                "copy(); /* = -14 */",
                "schedule(); /* = 0xffff888000001000 */",
                "} /* vfs_read = 0x6 */",
            ],
        )

    def test_newer_kernels_label_them_and_name_the_caller(self):
        capture = self.capture("6.13.0")
        self.assertEqual(
            self.calls(capture, "-O", "funcgraph-retval,funcgraph-retval-hex,funcgraph-retaddr"),
            [
                "vfs_read() { /* <-irq+0x9/0x100 */",
                "lock(); /* <-irq+0x9/0x100 ret=0xfffffffe */",
                "copy(); /* ret=0xfffffffffffffff2 */",
                "schedule(); /* ret=0xffff888000001000 */",
                "} /* vfs_read ret=0x6 */",
            ],
        )
        self.assertEqual(
            self.calls(capture, "-O", "funcgraph-retaddr")[1:],
            ["lock(); /* <-irq+0x9/0x100 */", "copy();", "schedule();", "}"],
        )

    def test_only_errors_are_below_zero(self):
        capture = self.capture("6.12.0")
        for condition, names in {
            "retval < 0": ["lock", "copy"],
            "retval == -2": ["lock"],
            "retval >= 0": ["schedule", "vfs_read"],
            "retval == 0xffff888000001000": ["schedule"],
        }.items():
            self.assertEqual([item["fields"]["func"] for item in self.objects(capture, "--where", condition)], names)

    def test_a_kernel_without_them_is_named_as_the_cause(self):
        result = self.run_program(fixture("x86_64-5.10-graph"), "-O", "funcgraph-retval")
        self.assertIn("CONFIG_FUNCTION_GRAPH_RETVAL", result.stderr)
        self.assertEqual(body(result.stdout.decode()), kernel_lines(fixture("x86_64-5.10-graph")))
