"""Several buffers at once, merged by time."""
import re
import struct

import built
from support import Case, as_text, events, tool

TOP = [built.steady(120), built.steady(120, built.START + 100)]
DISK = [built.steady(120, built.START + 200), []]
WIFI = [built.steady(60, built.START + 300, 2000), built.steady(3, built.START + 400)]
BUFFERS = {"": TOP, "disk": DISK, "wifi": WIFI}


def expected(*names):
    return sorted(
        (item.time, cpu, name) for name in names for cpu, records in enumerate(BUFFERS[name]) for item in records
    )


def named_times(text):
    """(time, CPU, instance) from our lines or trace-cmd's."""
    return [
        (int(time.replace(".", "")), int(cpu), name)
        for name, cpu, time in re.findall(r"^ *(?:(\w+):)? +init-11 +\[(\d+)\] (?:\S+ )? *([\d.]+): ", text, re.M)
    ]


class Instances(Case):
    def setUp(self):
        super().setUp()
        self.capture = built.capture(self.folder / "c", dict(enumerate(TOP)))
        for name in ("disk", "wifi"):
            for cpu, records in enumerate(BUFFERS[name]):
                built.write(built.raw(self.instance(name), cpu), built.pages(records))
            built.write(self.instance(name) / "trace_clock", "[local] global\n")

    def instance(self, name):
        return self.capture / "instances" / name

    def found(self, *arguments):
        return named_times(self.text(*arguments, "--ns"))

    def containers(self):
        six = built.trace_dat(self.folder / "6.dat", TOP, instances=[("wifi", WIFI), ("disk", DISK)])
        tool(
            "trace-cmd", "convert", "--file-version", 7, "--compression", "zstd", "-i", six, "-o", self.folder / "7.dat"
        )
        return self.capture, six, self.folder / "7.dat"

    def test_each_line_names_its_instance(self):
        for path in self.containers():
            with self.subTest(path.name):
                self.assert_same(self.found(path, "--all-instances"), expected("", "disk", "wifi"))
                self.assert_same(self.found(path, "--instance", "wifi", "--instance", "disk"), expected("disk", "wifi"))
                self.assert_refused([path, "--instance", "wlan", "--instance", "disk"], 2, "no instance 'wlan'")

    def test_one_instance_named_twice_is_one(self):
        self.assert_same(
            self.lines("c", "--instance", "wifi", "--instance", "wifi"), self.lines("c", "--instance", "wifi")
        )

    def test_clocks_that_differ_are_refused_unless_the_buffer_is_empty(self):
        built.write(self.instance("disk") / "trace_clock", "local [mono]\n")
        self.assert_refused(["c", "--all-instances"], 1, "top level has the local clock and disk has mono")
        built.write(built.raw(self.instance("disk"), 0), b"")
        self.assert_same(self.found("c", "--all-instances"), expected("", "wifi"))

    def test_the_last_boot_is_not_merged_with_this_one(self):
        built.write(self.instance("disk") / "last_boot_info", "ffffffff82000000\t[kernel]\n")
        self.assert_refused(["c", "--all-instances"], 1, "disk holds the boot before")

    def test_sub_buffers_may_differ_in_size(self):
        def large(records):
            data = b"".join(
                struct.pack("<I", (1000 if index else 0) << 5 | len(item.data) // 4) + item.data
                for index, item in enumerate(records)
            )
            return (struct.pack("<QQ", records[0].time, len(data)) + data).ljust(2 * built.PAGE, b"\0")

        built.write(built.raw(self.instance("disk"), 0), large(DISK[0][:118]) + large(DISK[0][118:]))
        self.assert_same(self.found("c", "--all-instances"), expected("", "disk", "wifi"))
        self.run_program("c", "--all-instances", "-o", "all.dat")
        self.assert_same(self.found("all.dat"), expected("", "disk", "wifi"))

    def test_exports_decode_to_the_same_lines_and_still_give_each_instance(self):
        for index, words in enumerate(
            (["--all-instances"], ["--instance", "wifi", "--instance", "disk"], ["--all-instances", "--cpu", 1])
        ):
            for kind in ("dat", "capture"):
                with self.subTest(kind, words=words):
                    self.run_program("c", *words, "--to", kind, "-o", f"{kind}{index}")
                    self.assert_same(self.lines(f"{kind}{index}"), self.lines("c", *words))
                    self.assert_same(
                        self.lines(f"{kind}{index}", "--instance", "wifi", "--cpu", 1),
                        self.lines("c", "--instance", "wifi", "--cpu", 1),
                    )

    def test_trace_cmd_reads_the_instances_of_our_dat(self):
        self.run_program("c", "--all-instances", "-o", "all.dat")
        self.assert_same(
            named_times(as_text(tool("trace-cmd", "report", "-t", "-i", self.folder / "all.dat"))),
            expected("", "disk", "wifi"),
        )

    def test_json_names_the_instance(self):
        self.assert_same(
            [(item["time"], item["cpu"], item["instance"]) for item in events(self.objects("c", "--all-instances"))],
            expected("", "disk", "wifi"),
        )

    def test_output_never_replaces_an_instance_that_is_not_read(self):
        elsewhere = built.write(self.folder / "pages", built.pages(WIFI[1]))
        built.raw(self.instance("wifi"), 1).unlink()
        built.raw(self.instance("wifi"), 1).symlink_to(elsewhere)
        for source in ("c", "c/instances/disk"):
            for part in (built.raw(self.instance("wifi"), 0), self.instance("wifi") / "trace_clock", elsewhere):
                result = self.run_program(source, "-o", part, status=1)
                self.assertIn("part of the capture", result.stderr)
        for _ in range(2):
            self.run_program("c", "-o", "c/trace.txt")
