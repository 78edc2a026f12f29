"""Each selection equals the full output, filtered here."""
import fnmatch
import random
import struct

import built
from support import Case, events, some_fixtures


def seconds(time):
    return "%d.%09d" % divmod(time, built.SECOND)


def keep(objects, test):
    """A loss is kept whatever its neighbours are."""
    return [item for item in objects if "event" not in item or test(item)]


def between(objects, first, last):
    """A loss covers the time since the record before it on its CPU."""
    kept, previous = [], {}
    for item in objects:
        start = item["time"] if "event" in item else min(previous.get(item["cpu"], -1) + 1, item["time"])
        if max(start, first) <= min(item["time"], last):
            kept.append(item)
        if "event" in item:
            previous[item["cpu"]] = item["time"]
    return kept


class Selections:
    """Checks that hold for any capture."""

    def check_selections(self, capture):
        everything = self.objects(capture)
        records = events(everything)
        pick, early, end = (
            records[len(records) // 2],
            records[len(records) // 4]["time"],
            max(item["time"] for item in records),
        )
        system, event, pid, cpu, time = (pick[key] for key in ("system", "event", "pid", "cpu", "time"))
        in_ns = self.info(capture)["clock_is_ns"]
        spell = seconds if in_ns else str
        times = [[item["time"] for item in records if item["cpu"] == cpu] for cpu in {item["cpu"] for item in records}]
        cases = [
            (["-e", f"{system}:*"], keep(everything, lambda item: item["system"] == system)),
            (
                ["-e", f"!{system}:{event}"],
                keep(everything, lambda item: (item["system"], item["event"]) != (system, event)),
            ),
            (["--match", f"^{event}$"], keep(everything, lambda item: item["event"] == event)),
            (["--pid", pid], keep(everything, lambda item: item["pid"] == pid)),
            (["--comm", pick["comm"]], keep(everything, lambda item: item["comm"] == pick["comm"])),
            (["--where", f"common_pid != {pid}"], keep(everything, lambda item: item["pid"] != pid)),
            (["--cpu", cpu], [item for item in everything if item["cpu"] == cpu]),
            (["--since", spell(early), "--until", spell(time)], between(everything, early, time)),
            (["--common-window"], between(everything, max(own[0] for own in times), min(own[-1] for own in times))),
        ]
        if in_ns:
            cases.append((["--last", f"{end - time}ns"], between(everything, time, end)))
        for words, expected in cases:
            with self.subTest(capture.name, words=words):
                self.assert_same(self.objects(capture, *words), expected)
        with self.subTest(capture.name, words="--last"):
            self.assert_same(events(self.objects(capture, "--last", 77)), records[-77:])


class Selection(Selections, Case):
    def setUp(self):
        super().setUp()
        self.everything = self.objects(built.small())

    def assert_selects(self, words, test):
        with self.subTest(words):
            expected = keep(self.everything, test)
            self.assertTrue(0 < len(events(expected)) < len(events(self.everything)))
            self.assert_same(self.objects(built.small(), *words), expected)

    def test_on_real_kernels(self):
        for capture in some_fixtures():
            self.check_selections(capture)

    def test_on_a_capture_with_losses(self):
        self.check_selections(built.small())

    def test_events_are_spelled_as_in_set_event(self):
        for words, names in [
            (["sched_switch"], {"sched_switch"}),
            (["irq"], {"irq_handler_entry", "irq_handler_exit"}),
            (["irq:"], {"irq_handler_entry", "irq_handler_exit"}),
            (["*:sample"], {"sample"}),
            (["sched/sched_switch"], {"sched_switch"}),
            (["irq:*,!irq_handler_exit"], {"irq_handler_entry"}),
            (["irq:*", "-e", "!irq_handler_exit", "-e", "print"], {"irq_handler_entry", "print"}),
            (["!irq:* !demo:*"], {"sched_switch", "print"}),
            (["irq", "--match", "exit|switch"], {"irq_handler_exit"}),
        ]:
            self.assert_selects(["-e", *words], lambda item: item["event"] in names)

    def test_tasks_are_listed_by_number_or_by_pattern(self):
        self.assert_selects(["--pid", "0,12-13"], lambda item: item["pid"] in (0, 12, 13))
        self.assert_selects(["--pid", "11", "--pid", "14"], lambda item: item["pid"] in (11, 14))
        self.assert_selects(["--comm", "kworker*,two words"], lambda item: item["pid"] in (12, 13, 14))

    def test_selections_narrow_each_other(self):
        wanted = [
            item
            for item in events(self.everything)
            if item["event"] == "sample"
            and item["cpu"] != 1
            and item["fields"]["level"] < 0
            and item["pid"] == 11
            and item["time"] <= built.START + 4_000_000
        ]
        found = self.objects(
            built.small(),
            "-e",
            "sample",
            "--cpu",
            "0,2-3",
            "--where",
            "level < 0",
            "--comm",
            "init",
            "--until",
            "100.004000000",
            "--last",
            9,
        )
        self.assertEqual(events(found), wanted[-9:])

    def test_a_time_copied_from_the_text_selects_its_line(self):
        lines = self.lines(built.small(), "-e", "print")
        for line in lines[5:200:40]:
            time = line.split(": ")[0].split()[-1]
            self.assertEqual(
                self.lines(built.small(), "-e", "print", "--since", time, "--until", time),
                [other for other in lines if f" {time}: " in other],
            )

    def test_an_empty_selection_is_no_error(self):
        for words in (["--pid", 999], ["--cpu", 2], ["--since", 9999], ["--until", 1], ["-e", "typed"], ["--last", 0]):
            self.assertEqual(events(self.objects(built.small(), *words)), [])

    def test_an_unknown_name_gets_the_nearest(self):
        for words, nearest in [
            (["-e", "sched_swich"], "sched_switch"),
            (["-e", "shed:*"], r"sched:\*"),
            (["-e", "!irq:irq_handler_exot"], "irq:irq_handler_exit"),
            (["--match", "sampel"], "sample"),
            (["--where", "nxt_pid == 1"], "next_pid"),
        ]:
            self.assert_refused([built.small(), *words], 2, f"did you mean '{nearest}'")

    def test_a_name_does_not_depend_on_the_selection(self):
        capture = self.view(built.small(), ["saved_cmdlines"])
        self.assert_same(self.objects(capture), self.everything)
        self.assert_same(
            self.objects(capture, "-e", "print"), keep(self.everything, lambda item: item["event"] == "print")
        )


class Seeking(Case):
    """Windows on captures of many pages, where most are never read."""

    def check_windows(self, cpus, status=0):
        capture = built.capture(self.folder / "c", cpus)
        everything = self.objects(capture, status=status)
        records, chance = events(everything), random.Random(5)
        times = [item["time"] for item in records if item["time"] < 1 << 60]
        for _ in range(12):
            at = chance.randrange(len(times))
            first, last = sorted((times[at], times[min(at + chance.choice([0, 40, 900]), len(times) - 1)]))
            found = self.objects(capture, "--since", seconds(first), "--until", seconds(last), status=(0, status))
            self.assert_same(between(events(found), 0, 1 << 60), between(records, first, last))
        for count in (1, 49, 1000, 4000, 10**6):
            self.assert_same(events(self.objects(capture, "--last", count, status=(0, status))), records[-count:])
        rare = [item for item in records if item["event"] == "print" and item["pid"] == 13]
        self.assert_same(
            events(self.objects(capture, "-e", "print", "--pid", 13, "--last", 60, status=(0, status))), rare[-60:]
        )

    def test_cpus_that_start_and_end_apart(self):
        self.check_windows(
            {
                cpu: built.workload(count, cpu, built.START + cpu * 4_000_000)
                for cpu, count in enumerate((5000, 40, 3000, 0))
            }
        )

    def test_many_pages_with_one_time(self):
        self.check_windows(
            {cpu: [built.sample(built.START + index // 900, index) for index in range(3000)] for cpu in (0, 1)}
        )

    def stepping_back(self, every, step):
        return {
            cpu: [
                item._replace(time=item.time - index // every * step)
                for index, item in enumerate(built.workload(4000, cpu))
            ]
            for cpu in (0, 1)
        }

    def test_a_clock_that_often_steps_back_a_little(self):
        self.check_windows(self.stepping_back(130, 200_000))

    def test_a_clock_that_steps_back_by_many_pages(self):
        self.check_windows(self.stepping_back(1500, 4_000_000))

    def test_a_clock_that_starts_again(self):
        self.check_windows(self.stepping_back(2500, 90 * built.SECOND))

    def test_pages_with_wild_times(self):
        data = bytearray(built.pages(built.workload(4000, 0)))
        count = len(data) // built.PAGE
        for index in (0, count // 4, count // 2, count - 1):
            struct.pack_into("<Q", data, index * built.PAGE, 1 << 62)
        self.check_windows({0: bytes(data), 1: built.workload(4000, 1)}, status=3)

    def test_a_file_with_bytes_missing_in_the_middle(self):
        data = built.pages(built.workload(4000, 0))
        self.check_windows(
            {0: data[: 30 * built.PAGE + 3000] + data[31 * built.PAGE :], 1: built.workload(4000, 1)}, status=3
        )


class Where(Case):
    def test_filters_mean_what_python_computes(self):
        records = events(self.objects(built.small()))
        for text, python in [
            ("level == -3", "level == -3"),
            ("level != 0", "level != 0"),
            ("level<0", "level < 0"),
            ("level <= -5", "level <= -5"),
            ("level > -2", "level > -2"),
            ("level >= 4", "level >= 4"),
            ("level == 0xffffffff", "level == -1"),
            ("mask == -1", "mask == 2**32 - 1"),
            ("mask > 5", "mask > 5"),
            ("mask & 0x4", "mask & 4"),
            ("mask == 06", "mask == 6"),
            ("big > 9223372036854775807", "big >= 2**63"),
            ("big == 0xffffffffffffffff", "big == 2**64 - 1"),
            ('word == "ab"', "word == 'ab'"),
            ("word == 'b*c'", "word == 'b*c'"),
            ("word != ab", "word != 'ab'"),
            ('word == ""', "word == ''"),
            ('word == "12345678"', "word == '12345678'"),
            ('word ~ "a*"', "glob(word, 'a*')"),
            ('word ~ "*c"', "glob(word, '*c')"),
            ('word ~ "*b*"', "'b' in word"),
            ('word ~ "?b"', "glob(word, '?b')"),
            ('word ~ "[a-b]?c"', "glob(word, '[a-b]?c')"),
            ('word ~ "!a*"', "not glob(word, 'a*')"),
            ('name == "acpi"', "name == 'acpi'"),
            ('buf ~ "step 1*"', "glob(buf, 'step 1*')"),
            ("ip.function == tracing_mark_write", "ip"),
            ("level == 1 || level == 2 && mask == 0", "level == 1 or level == 2 and mask == 0"),
            ("(level == 1 || level == 2) && mask == 0", "level in (1, 2) and mask == 0"),
            ("!(level < 0) && !(mask & 1)", "level >= 0 and not mask & 1"),
            ('next_pid != 0 && next_comm ~ "kworker*"', "next_pid and glob(next_comm, 'kworker*')"),
            ("!(next_pid == 0)", "next_pid != 0"),
            ("next_pid == 11 || level == 5", "fields.get('next_pid') == 11 or fields.get('level') == 5"),
            ("common_pid == 12", "pid == 12"),
            ("CPU == 3", "cpu == 3"),
            ("cpu & CPUS{1-3}", "cpu >= 1"),
            ('COMM == "two words"', "comm == 'two words'"),
        ]:
            code = compile(python, text, "eval")

            def matches(item):
                try:
                    return eval(code, {"glob": fnmatch.fnmatchcase, **item, **item["fields"]})
                except NameError:  # the event lacks the field
                    return False

            with self.subTest(text):
                expected = self.each(filter(matches, records))
                self.assert_same(events(self.objects(built.small(), "--where", text)), expected)

    def test_a_set_that_is_not_understood_is_refused(self):
        for text in (
            "cpu & CPUS{0-3:3/2}",
            "cpu & CPUS{0-3",
            "cpu & CPUS{3-1}",
            "cpu & CPUS{1x}",
            "word.function == ab",
        ):
            with self.subTest(text):
                self.assert_refused([built.small(), "--where", text], 2, "fits no field")

    def test_a_malformed_filter_says_what_was_expected(self):
        for text, cause in [
            ("", "a field"),
            ("level", "one of =="),
            ("level = 1", "one of =="),
            ("level ==", "a value"),
            ("(level == 1", r"'\)'"),
            ("level == 1 and mask == 2", r"&& or \|\|"),
            ('word == "a', "closing quote"),
            ("level == abc", "numbers take numbers"),
            ("word < 3", "strings take"),
            ("ip.function == nowhere", "no function 'nowhere'"),
        ]:
            with self.subTest(text):
                self.assert_refused([built.small(), "--where", text], 2, cause)

    def test_a_field_must_belong_to_a_selected_event(self):
        self.assert_refused(
            [built.small(), "-e", "irq", "--where", "level == 1"], 2, "no selected event has a field 'level'"
        )
