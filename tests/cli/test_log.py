"""The kernel's log among the records, and what exports keep of it, of the tasks and of the panic."""
import json
import struct

import built
from built import START
from dumps import dump_fixture
from support import Case, fixture, needs_perfetto, tool, trace_cmd_records

MS = 10**6
# The log's clock is 248 ms ahead, so the last two fall 2.5 and 6.5 ms into the trace.
STABLE = (6, 1_000_000, "sched_clock: Marking stable (900, 52)->(700, 248000000)")
MESSAGES = [(3, 100_250_500, "INFO: task init:11 blocked for more than 2 seconds."), (4, 100_254_500, "usb 1-1: reset")]
TIMES = [START + 2_500_000, START + 6_500_000]
X86 = "Linux version 6.12.0 (me@here) x86_64\n"
TASKS = (
    f"clock local 0\nnow {START + 20 * MS}\n"
    f"task pid=11 tgid=11 state=D since={START} comm=init\n\tvfs_write+0x28d/0x440\n"
    f"task pid=99 tgid=99 state=D since={START} comm=secret\n\tvfs_read+0x1/0x20\n"
)
CONSOLE = (
    f"name: console\nID: 7\nformat:\n{built.format_text('sample').split('format:')[1].split(chr(10) * 2)[0]}\n\n"
    '\tfield:__data_loc char[] msg;\toffset:8;\tsize:4;\tsigned:0;\n\nprint fmt: "%s", __get_str(msg)\n'
)


def kmsg(messages):
    return "".join(f"{level},{number},{time},-;{text}\n" for number, (level, time, text) in enumerate(messages))


def dmesg(messages, prefix=lambda level: "", end="\n"):
    return "".join(
        f"{prefix(level)}[{time // 10**6:5}.{time % 10**6:06}] {text}{end}" for level, time, text in messages
    )


def console(time, text, pid=11):
    data = struct.pack("<HBBiI", 7, 0, 0, pid, len(text) + 1 << 16 | 12) + text.encode() + b"\0"
    return built.Record(time, "console", data + bytes(-len(data) % 4))


class LogCase(Case):
    def capture(self, log=(STABLE, *MESSAGES), other=(), name="in", **sides):
        """CPU 0 has a record every millisecond, for ten."""
        sides = {"version": X86, **({"kmsg": kmsg(log)} if log else {}), **sides}
        folder = built.capture(self.folder / name, {0: built.steady(10, step=MS), 1: list(other)}, **sides)
        built.write(folder / "events/printk/console/format", CONSOLE)
        return folder

    def messages(self, *arguments):
        return [
            (item["time"], item["fields"]["level"], item["fields"]["text"])
            for item in self.objects(*arguments)
            if item["system"] == "log"
        ]

    def times(self, *arguments):
        return [time for time, _, _ in self.messages(*arguments)]


class AmongRecords(LogCase):
    def test_messages_stand_in_order_of_time_and_leave_the_records_alone(self):
        folder = self.capture()
        lines = self.lines(folder, "--with-log")
        self.assertEqual([line for line in lines if "<log>" not in line], self.lines(folder))
        self.assertEqual(lines[4], f"           <log>{'':21}  100.002500: kmsg: <3> {MESSAGES[0][2]}")
        self.assertEqual([index for index, line in enumerate(lines) if "<log>" in line], [0, 4, 9])

    def test_times_line_up_under_any_columns(self):
        folder = self.capture()
        for flags in [], ["--tgid"], ["--no-flags"], ["--ns"]:
            self.assertEqual(len({line.index(": ") for line in self.lines(folder, "--with-log", *flags)}), 1)

    def test_they_are_not_counted_as_records(self):
        summary = self.run_program(self.capture(), "--with-log").stderr
        self.assertRegex(summary, r"\Aftdecode: 10 records, 1 CPU, 0.009000 s, 0 lost, 3 log messages, ")

    def test_selections(self):
        folder = self.capture()
        lines = self.lines(folder, "--with-log")
        for flags, expected in (
            (["--grep", "blocked for more", "-B", 2], lines[2:5]),
            (["--since", "100.002500", "--until", "100.002500"], lines[4:5]),
            (["-e", "log"], [lines[0], lines[4], lines[9]]),
            (["-e", "sample"], self.lines(folder)),
            (["-e", "log", "--where", "level <= 3"], lines[4:5]),
            (["--last", 4], lines[9:]),
            (["--last", "3ms"], lines[8:]),
            (["--pid", 11], lines),
            (["--cpu", 1], [lines[0], lines[4], lines[9]]),
        ):
            self.assertEqual(self.lines(folder, "--with-log", *flags), expected, flags)

    def test_a_late_message_does_not_move_the_traces_end(self):
        folder = self.capture([STABLE, (6, 900_000_000, "much later")])
        self.assertEqual(self.lines(folder, "--with-log", "--last", "1ms")[:-1], self.lines(folder)[-2:])

    def test_json_csv_and_count_give_no_cpu_or_task(self):
        flags = self.capture(), "--with-log"
        (item,) = self.objects(*flags, "--grep", "usb")
        self.assertEqual((item["cpu"], item["event"], "pid" in item), (None, "kmsg", False))
        self.assertEqual(
            self.lines(*flags, "--grep", "usb", "--to", "csv")[1], f"{TIMES[1]},,,,log,kmsg,4,-1,-1,usb 1-1: reset"
        )
        self.assertEqual(self.lines("count", *flags, "--by", "cpu", "--to", "csv")[1:], ["0,10"])

    def test_a_timeline_has_a_track_for_them(self):
        items = json.loads(self.text(self.capture(), "--with-log", "--to", "timeline"))["traceEvents"]
        (track,) = [item["tid"] for item in items if item.get("args") == {"name": "kernel log"}]
        found = [(item["ts"] * 1000, item["name"]) for item in items if item.get("tid") == track and item["ph"] == "i"]
        self.assertEqual(found[1:], [(time, text) for time, (_, _, text) in zip(TIMES, MESSAGES)])

    @needs_perfetto
    def test_so_has_perfetto(self):
        self.run_program(self.capture(), "--with-log", "-o", "out.pftrace")
        query = "select ts, s.name from slice s join track t on t.id = track_id where t.name = 'kernel log'"
        self.assertRegex(tool("perfetto-sql", self.folder / "out.pftrace", query).decode(), f"{TIMES[1]}.*usb 1-1")

    def test_answers_and_call_graphs_are_untouched(self):
        for name, command in ("sched", ["state"]), ("sched", ["latency"]), ("graph", ["profile"]), ("graph", []):
            capture = fixture(f"x86_64-6.12-{name}")
            times = [item["time"] // 1000 for item in self.objects(capture)[::20]]
            built.write(self.folder / "log", dmesg((6, time, "hello") for time in times))
            found = self.lines(*command, capture, "--log", "log")
            self.assert_same([line for line in found if "<log>" not in line], self.lines(*command, capture))

    def test_a_message_is_one_line(self):
        folder = self.capture([(6, 5, r"caf\xc3\xa9\x09a\x5cb\x0anext\x1b[2J")])
        self.assertEqual(self.messages(folder, "--with-log")[0][2], "café\ta\\b\\x0anext\\x1b[2J")

    def test_refusals(self):
        self.assert_refused([self.capture(None), "--with-log"], 1, "holds no log.*--log")
        self.assert_refused([self.capture(trace_clock="[counter]\n"), "--with-log"], 1, "counter clock")


class Text(LogCase):
    def test_the_lines_of_a_text_stay_as_they_came(self):
        built.write(self.folder / "log", dmesg([STABLE, *MESSAGES]))
        built.write(self.folder / "trace", self.text(self.capture()))
        self.assertEqual(self.lines("trace", "--log", "log"), self.lines("in", "--log", "log"))

    def test_relative_times_are_not_tied_nor_are_their_exports(self):
        record = "    init-11        0d....    2us : sample: level=0"
        built.write(self.folder / "console", dmesg([STABLE, *MESSAGES, (6, 101_000_000, record)]))
        self.run_program("console", "--to", "capture", "-o", "out")
        for name in "console", "out":
            self.assertIn("rough", self.run_program(name, "--with-log").stderr)


class Ties(LogCase):
    def assert_tie(self, folder, shift, is_rough=False):
        self.assertEqual(self.times(folder, "--with-log")[-2:], [1000 * time + shift for _, time, _ in MESSAGES])
        self.assertEqual("rough" in self.run_program(folder, "--with-log").stderr, is_rough)

    def test_a_clock_line(self):
        self.assert_tie(self.capture(kmsg="clock mono 1\nclock local -77\n" + kmsg([STABLE, *MESSAGES])), -77)

    def test_the_boots_message(self):
        self.assert_tie(self.capture(), -248 * MS)
        self.assert_tie(self.capture([(6, 1, STABLE[2].replace(" 248", " -248")), *MESSAGES]), 248 * MS)

    def test_clocks_that_are_the_logs_own(self):
        self.assert_tie(self.capture(trace_clock="local [global]\n"), 0)
        self.assert_tie(self.capture(MESSAGES, version=X86.replace("x86_64", "aarch64")), 0)

    def test_with_nothing_the_places_are_rough(self):
        unstable = (4, 2_000_000, "sched_clock: Marking unstable (1, 2)<-(3, 4)")
        self.assert_tie(self.capture(MESSAGES), 0, is_rough=True)
        self.assert_tie(self.capture([STABLE, unstable, *MESSAGES]), 0, is_rough=True)
        self.assert_tie(self.capture(trace_clock="[mono]\n"), 0, is_rough=True)

    def test_records_of_the_console(self):
        """A text that the log repeats cannot tie anything."""
        log = [(6, 5, "again"), (6, 9, "again"), *MESSAGES]
        for prefix in "", "[  100.250500] ":
            other = [console(START, "again"), console(TIMES[0], prefix + MESSAGES[0][2])]
            folder = self.capture(log, other, trace_clock="[mono]\n")
            self.assertEqual(self.times(folder, "--with-log")[-1], TIMES[1])

    def test_a_message_is_left_out_where_a_selected_record_shows_it(self):
        log = [STABLE, (3, 100_248_000, MESSAGES[0][2]), *MESSAGES]
        flags = self.capture(log, [console(TIMES[0] + 3000, MESSAGES[0][2], pid=12)]), "--with-log", "--since", 99
        self.assertEqual(self.times(*flags), [START, TIMES[1]])
        self.assertEqual(len(self.lines(*flags, "--grep", "blocked", "-C", 99)), 10 + len(log))
        for others in ["-e", "log"], ["--cpu", 0], ["--pid", 11], ["-e", "log", "-B", 1]:
            self.assertEqual(self.times(*flags, *others), [START, *TIMES], others)

    def test_two_like_messages_of_one_time_do_not_hide_a_later_one_from_its_record(self):
        twins = [(3, 100_248_000, MESSAGES[0][2])] * 2
        for records, left in ([TIMES[0]], [START, START]), ([START, START, TIMES[0]], []):
            folder = self.capture([STABLE, *twins, MESSAGES[0]], [console(time, MESSAGES[0][2]) for time in records])
            self.assertEqual(self.times(folder, "--with-log", "--since", 99), left)

    def test_why_takes_the_tie_of_a_named_log(self):
        built.write(self.folder / "log", dmesg([STABLE, (0, 102_257_000, "Kernel panic - not syncing: on purpose")]))
        folder = self.capture(None, [built.switch(START + MS, 11, 12)])
        self.assertRegex(self.text("why", folder, "--log", "log").replace("\n", " "), r"2(\.0*)? s before")


class Files(LogCase):
    def read(self, text):
        built.write(self.folder / "log", text)
        return self.messages(self.capture([(6, 5, "the capture's own")]), "--log", "log")[1:]

    def test_each_form(self):
        log = [STABLE, *MESSAGES]
        names = {3: "err", 4: "warn", 6: "info"}
        expected = [(time, level, text) for time, (level, _, text) in zip(TIMES, MESSAGES)]
        for text in (
            kmsg(log).replace("reset\n", "reset\n SUBSYSTEM=usb\n"),
            "\ufeff" + kmsg(log).replace("\n", "\r\n"),
            dmesg(log, "<{}>".format).rstrip(),
            dmesg(log, lambda level: f"kern  :{names[level]:6}: "),
        ):
            self.assertEqual(self.read(text), expected, text)
        for text in (
            dmesg(log),
            dmesg(log, end="\r\r\n"),
            "SeaBIOS\r\n\r\n" + dmesg(log, lambda _: "host login: ", "\r\n[  OK  ] Started.\r\n"),
            dmesg(log, lambda _: "Jan  4 17:09:53 host kernel: "),
            dmesg(log).replace("] ", "] host kernel: "),
            dmesg(log).replace("] ", "][   T31] "),
        ):
            self.assertEqual(self.read(text), [(time, 6, words) for time, _, words in expected], text)

    def test_the_later_lines_of_a_message(self):
        found = self.read(dmesg([STABLE, (6, 100_250_500, "one\n               two")]))
        self.assertEqual(found, [(TIMES[0], 6, "one"), (TIMES[0], 6, "two")])

    def test_a_log_that_cannot_be_placed_is_refused(self):
        for text, pattern in (
            ("[Mon Jan  4 17:09:53 2027] usb 1-1: reset\n", "dmesg -T.*dmesg -r"),
            ("", "no line has"),
            (dmesg([*MESSAGES, (6, 0, "Linux version 6.12.0")]), "another boot begins at line 3"),
        ):
            built.write(self.folder / "log", text)
            self.assert_refused([self.capture(), "--log", "log"], 1, pattern)
        self.assert_refused([self.capture(), "--log", "absent"], 1, "absent")

    def test_another_kernels_log_gets_a_warning(self):
        built.write(self.folder / "log", dmesg([(5, 0, "Linux version 6.1.0 (me@here)"), STABLE]))
        self.assertIn("log is of Linux 6.1.0", self.run_program(self.capture(), "--log", "log").stderr)


class Exports(LogCase):
    def kept(self, *flags):
        """The times of the messages, the pids of the tasks, and whether there is a panic."""
        folder = self.capture(tasks=TASKS, panic="real time: 5\nmessage: on purpose\n")
        out = self.folder / f"out{len(list(self.folder.iterdir()))}"
        self.run_program(folder, *flags, "--to", "capture", "-o", out)
        tasks = (out / "tasks").read_text() if (out / "tasks").exists() else ""
        return (
            self.times(out, "--with-log") if (out / "kmsg").exists() else [],
            [pid for pid in (11, 99) if f" pid={pid} " in tasks],
            self.info(out)["crash"] is not None,
        )

    def test_a_cut_keeps_only_what_goes_with_it(self):
        everything = [752 * MS, *TIMES]
        for flags, expected in (
            ([], (everything, [11, 99], True)),
            (["--since", "100.005"], (TIMES[1:], [11, 99], True)),
            (["--last", 5], (TIMES[1:], [11, 99], True)),
            (["--since", 100, "--until", "100.005"], (TIMES[:1], [], False)),
            (["--grep", "level=2 ", "-A", 1], (TIMES[:1], [], False)),
            (["--pid", 11], ([], [11], True)),
            (["--comm", "init", "--with-log"], (everything, [11], True)),
            (["--with-log", "--grep", "usb", "-B", 1], (TIMES[1:], [], False)),
            (["--with-log", "-e", "!log"], ([], [11, 99], True)),
        ):
            self.assertEqual(self.kept(*flags), expected, flags)

    def test_a_named_log_is_kept(self):
        built.write(self.folder / "log", dmesg([STABLE, *MESSAGES]))
        flags = self.capture(None, [console(TIMES[0], MESSAGES[0][2])]), "--log", "log"
        for kind in "capture", "dat":
            self.run_program(*flags, "--to", kind, "-o", kind)
            self.assertEqual(self.lines(kind, "--with-log"), self.lines(*flags))
            self.assertEqual(self.times(kind, "--with-log", "-e", "log")[1:], TIMES)
            self.assertNotIn("kmsg", self.text("info", kind, "--events"))
        self.assertEqual(len(trace_cmd_records(self.folder / "dat")), 11)

    def test_an_export_of_a_dump_answers_as_the_dump_does(self):
        dump = dump_fixture() / "vmcore"
        self.assertTrue(self.info(dump)["crash"]["message"])
        for kind in "capture", "dat":
            self.run_program(dump, "--to", kind, "-o", kind)
            self.assertEqual(self.info(kind)["crash"], self.info(dump)["crash"])
            for command in ["state"], ["why"], ["--with-log"]:
                self.assertEqual(self.lines(*command, kind), self.lines(*command, dump))
