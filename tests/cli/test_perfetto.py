"""Perfetto's protobuf, read back by the numbers in Perfetto's own .proto files."""
import collections
import re

import built
from built import START
from support import CAPTURES, Case, as_text, fixture, kernel_lines, needs_captures, needs_perfetto, tool

PRINT, SWITCH, GENERIC, SYS_ENTER, GRAPH_ENTRY = 3, 4, 327, 329, 437


def varint(data, at):
    value = shift = 0
    while True:
        value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
        if data[at - 1] < 128:
            return value, at


def message(data):
    """For each field's number, the list of its values."""
    fields, at = collections.defaultdict(list), 0
    while at < len(data):
        tag, at = varint(data, at)
        value, at = varint(data, at)
        assert tag & 7 in (0, 2)
        if tag & 7:
            value, at = data[at : at + value], at + value
        fields[tag >> 3].append(value)
    assert at == len(data)
    return fields


def inside(messages, *numbers):
    for number in numbers:
        messages = [message(data) for outer in messages for data in outer[number]]
    return messages


Event = collections.namedtuple("Event", "time cpu pid number body")


def events_of(packets):
    found = [
        Event(event[1][0], bundle[1][0], event[2][0], max(event), message(event[max(event)][0]))
        for bundle in inside(packets, 1)
        for event in inside([bundle], 2)
    ]
    return sorted(found, key=lambda event: (event.time, event.cpu))


def arguments(event):
    return {field[1][0].decode(): field[max(field)][0] for field in inside([event.body], 2)}


def symbols_of(packets):
    return {symbol[1][0]: symbol[2][0].decode() for symbol in inside(packets, 12, 26)}


def threads_of(packets):
    return [(thread[1][0], thread[3][0], b"".join(thread[2]).decode()) for thread in inside(packets, 2, 2)]


class Perfetto(Case):
    def packets(self, *words, **options):
        return inside([message(self.run_program(*words, "--to", "perfetto", **options).stdout)], 1)

    def test_switches_are_those_of_the_kernels_text(self):
        letters = {0: "R", 1: "S", 2: "D", 0x10: "X", 0x20: "Z", 0x80: "I", 0x100: "R+"}
        for name in ("x86_64-6.12-sched", "x86_64-7.3-sched", "arm-6.1-everything", "s390x-6.1-everything"):
            with self.subTest(name):
                expected = re.findall(
                    r"\[(\d+)\] \S+ +(\d+)\.(\d+): sched_switch: prev_comm=(.*) prev_pid=(\d+) prev_prio=(\d+) "
                    r"prev_state=(\S+) ==> next_comm=(.*) next_pid=(\d+) next_prio=(\d+)",
                    "\n".join(kernel_lines(fixture(name))),
                )
                found = [
                    (
                        f"{event.cpu:03}",
                        *f"{(event.time + 500) // 1000 / 1e6:.6f}".split("."),
                        *(
                            as_text(value) if number in (1, 5) else letters[value] if number == 4 else str(value)
                            for number, (value,) in sorted(event.body.items())
                        ),
                    )
                    for event in events_of(self.packets(fixture(name)))
                    if event.number == SWITCH
                ]
                self.assert_same(found, self.each(expected))

    def test_every_record_is_there_once_on_any_number_of_threads(self):
        expected = [
            (time, cpu) for cpu, time, _ in built.merged({cpu: built.workload(12_000, cpu) for cpu in range(4)})
        ]
        for threads in 1, 3:
            self.run_program(built.large(), "--threads", threads, "-o", f"{threads}.pftrace")
        data = (self.folder / "1.pftrace").read_bytes()
        self.assertEqual(data, (self.folder / "3.pftrace").read_bytes())
        self.assert_same([event[:2] for event in events_of(inside([message(data)], 1))], expected)

    def test_other_events_are_generic_with_all_their_fields(self):
        capture = built.capture(
            self.folder / "c",
            {
                3: [
                    built.record(START, 11, "sample", -5, 6, 2**64 - 1, b"word"),
                    built.record(START + 1, 12, "typed", 0xABC, built.WORK, 8 << 20 | 1, b"\1\2\3\4"),
                    built.switch(START + 2, 11, 12),
                ]
            },
        )
        sample, typed, switch = events_of(self.packets(capture))
        self.assertEqual((sample[:4], sample.body[1]), ((START, 3, 11, GENERIC), [b"sample"]))
        self.assertEqual(arguments(sample), {"level": 2**64 - 5, "mask": 6, "big": 2**64 - 1, "word": b"word"})
        self.assertEqual(
            arguments(typed), {"object": b"0xabc", "function": b"do_work", "dev": b"8:1", "bytes": b"{1,2,3,4}"}
        )
        self.assertEqual(switch.number, GENERIC, "this format has no prev_prio")

    def test_only_markers_that_perfetto_can_parse_are_print_messages(self):
        texts = {
            b"B|11|open": PRINT,
            b"E|11": PRINT,
            b"C|11|depth|-7": PRINT,
            b"S|11|job|4": PRINT,
            b"Begin": GENERIC,
            b"B|x|open": GENERIC,
            b"B|11|": PRINT,
            b"C|11|depth|many": GENERIC,
            b"x" * 300: GENERIC,
        }
        capture = built.capture(
            self.folder / "c", {0: [built.marker(START + index, text) for index, text in enumerate(texts)]}
        )
        self.assertEqual(
            {
                event.body[2][0] if event.number == PRINT else arguments(event)["buf"]: event.number
                for event in events_of(self.packets(capture))
            },
            texts,
        )

    def test_a_symbol_is_named_before_its_first_use(self):
        capture, known, calls = fixture("x86_64-6.12-graph"), {}, []
        for packet in self.packets(capture):
            known |= symbols_of([packet])
            calls += [known[event.body[2][0]] for event in events_of([packet]) if event.number == GRAPH_ENTRY]
        expected = re.findall(r"\| +([\w.]+(?: \[\w+\])?)\(\)(?: \{|;)", "\n".join(kernel_lines(capture)))
        self.assertEqual(collections.Counter(calls), collections.Counter(self.each(expected)))

    def test_system_calls_keep_their_arguments(self):
        capture = fixture("x86_64-5.10-syscalls")
        self.assert_same(
            [
                f"NR {event.body[1][0]} ({', '.join(f'{value:x}' for value in event.body[2])})"
                for event in events_of(self.packets(capture))
                if event.number == SYS_ENTER
            ],
            self.each(re.findall(r" sys_enter: (.*)", "\n".join(kernel_lines(capture)))),
        )

    def test_the_release_counters_and_losses_are_told(self):
        records = built.steady(3)
        capture = built.capture(
            self.folder / "c", {0: records, 2: [records[0], records[1]._replace(lost=12), records[2]]}
        )
        built.write(
            capture / "per_cpu/cpu2/stats",
            "entries: 3\noverrun: 12\ncommit overrun: 0\ndropped events: 0\nread events: 1\n",
        )
        packets = self.packets(capture)
        self.assertEqual([(name[1], name[3]) for name in inside(packets, 45, 1)], [([b"Linux"], [b"6.12.0"])])
        self.assertEqual([(cpu[1], cpu[3]) for cpu in inside(packets, 34, 2)], [([2], []), ([2], [12])])
        self.assertEqual([bundle[1] for bundle in inside(packets, 1) if bundle[3]], [[2]])
        self.assertEqual(
            [(packet[8], inside([packet], 11)[0][23]) for packet in packets if packet[11]],
            [([START + 1000], [b"CPU:2 [LOST 12 EVENTS]"])],
        )

    def test_the_release_is_one_that_perfetto_can_parse(self):
        for version, told in ("6.12-rc1", [b"6.12.0-rc1"]), ("6.12", [b"6.12"]), ("4.9.1", [b"4.9.1"]):
            capture = built.capture(
                self.folder / "c", {0: built.steady(1)}, version=f"Linux version {version} (me@here)\n"
            )
            self.assertEqual(inside(self.packets(capture), 45, 1)[0][3], told)
        capture = self.view(fixture("x86_64-6.12-sched"), without=["version"])
        self.assertRegex(inside(self.packets(capture), 45, 1)[0][3][0], rb"^4\.14\.")

    def test_an_old_kernels_states_get_the_bits_that_perfetto_expects(self):
        capture = self.copy(fixture("x86_64-6.12-sched"))
        letters = re.findall(r" prev_state=(\S+) ", "\n".join(kernel_lines(capture)))
        for version, preempted in ("3.18.0", 2048), ("4.9.0", 4096):
            built.write(capture / "version", f"Linux version {version} (me@here)\n")
            bits = {"R": 0, "R+": preempted, "S": 1, "D": 2, "X": 16, "Z": 32, "I": 1026}
            self.assertEqual(
                [event.body[4][0] for event in events_of(self.packets(capture)) if event.number == SWITCH],
                [bits[letter] for letter in self.each(letters)],
            )

    def test_tasks_get_their_names_and_groups(self):
        records = [
            built.sample(START, pid=11),
            built.sample(START + 1, pid=13),
            built.sample(START + 2, pid=99),
            built.marker(START + 3, b"B|7|in a namespace", 12),
        ]
        capture = built.capture(self.folder / "c", {0: records}, saved_tgids="13 11\n12 12\n")
        self.assertEqual(
            threads_of(self.packets(capture)), [(11, 11, "init"), (13, 11, "two words"), (12, 12, "kworker/0:1")]
        )
        self.assertEqual(
            [(process[1], process[3]) for process in inside(self.packets(capture), 2, 1)],
            [([11], [b"init"]), ([12], [b"kworker/0:1"])],
        )

    def test_a_cpu_that_perfetto_would_reject_is_refused(self):
        capture = built.capture(self.folder / "c", {1023: built.steady(2), 1024: built.steady(2)})
        self.assert_refused([capture, "-o", "x.pftrace"], 1, "CPU 1024.*--cpu")
        self.assertEqual({event.cpu for event in events_of(self.packets(capture, "--cpu", 1023))}, {1023})

    def test_a_compressed_file_holds_the_same_bytes(self):
        self.run_program(built.small(), "-o", "x.pftrace.zst")
        self.assertEqual(
            tool("zstd", "-dc", self.folder / "x.pftrace.zst"),
            self.run_program(built.small(), "--to", "perfetto").stdout,
        )

    @needs_captures
    @needs_perfetto
    def test_perfettos_importer_finds_what_it_finds_in_the_kernels_text(self):
        def rows(trace, *queries):
            return sorted(as_text(tool("perfetto-sql", trace, *queries)).splitlines())

        times = "(ts + 500) / 1000, iif(dur < 0, -1, (ts + dur + 500) / 1000), cpu, tid"
        tables = (
            f"select {times}, end_state, priority from sched join thread using (utid)",
            f"select {times}, state from thread_state join thread using (utid)",
        )
        for kernel in "x86_64-6.12", "arm-6.1", "s390x-6.1":
            with self.subTest(kernel):
                capture, ours = CAPTURES / kernel / "sched", self.folder / "x.pftrace"
                self.run_program(capture, "-o", ours)
                self.assert_same(rows(ours, *tables), self.each(rows(capture / "kernel.txt", *tables)))
                self.assertEqual(
                    rows(
                        ours,
                        "select count(*) from ftrace_event",
                        "select name from stats where severity != 'info' and value",
                    ),
                    [str(len(kernel_lines(capture)))],
                )
