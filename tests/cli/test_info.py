"""`ftdecode info`, as text and as JSON."""
import json
import re

import built
from built import SECOND, START
from support import Case, all_fixtures, events, fixture


class Info(Case):
    def setUp(self):
        super().setUp()
        late = built.steady(20, START + 4 * SECOND, SECOND // 10)
        self.capture = built.capture(
            self.folder / "c",
            {
                0: built.steady(6, step=SECOND),
                1: [],
                2: [late[0]._replace(lost=500), *late[1:], built.marker(START + 8 * SECOND, b"last words", 13)],
            },
        )
        built.write(
            self.capture / "per_cpu/cpu2/stats", "entries: 21\noverrun: 500\ncommit overrun: 2\ndropped events: 3\n"
        )

    def test_the_screen_tells_what_is_there_and_what_is_missing(self):
        text = self.text("info", self.capture)
        for pattern in [
            r"Linux 6.12.0, 64-bit little-endian, 3 CPUs, 4 KiB pages",
            r"nop, on the local clock",
            r"27, from 100.000000 to 108.000000",
            r"every CPU has data from 104.000000 to 105.000000",
            r"no records on CPU 1\n",
            r"\n +2 +21 +104.000000 +108.000000 +\| {11,12}\S.*\S\|\n",
            r"\n +2 +500 +2 +3 +500 +0 +0\n",
            r"26  demo:sample +26  init-11",
            r"two words-13 .* last words\n",
            r"printk_formats +trace_printk",
        ]:
            self.assertRegex(text, pattern)
        self.assertNotIn("kallsyms", text)

    def test_json_holds_the_same_facts(self):
        info = self.info(self.capture)
        self.assertEqual(info["machine"], {"release": "6.12.0", "long_size": 8, "endian": "little", "page_size": 4096})
        self.assertEqual(info["common_window"], {"first_time": START + 4 * SECOND, "last_time": START + 5 * SECOND})
        self.assertEqual(
            [
                [cpu[key] for key in ("cpu", "records", "lost", "overrun", "commit_overrun", "dropped")]
                for cpu in info["cpus"]
            ],
            [[0, 6, 0, None, None, None], [1, 0, 0, None, None, None], [2, 21, 500, 500, 2, 3]],
        )
        self.assertEqual([sum(cpu["activity"]) for cpu in info["cpus"]], [6, 0, 21])
        self.assertEqual([(item["event"], item["records"]) for item in info["events"]], [("sample", 26), ("print", 1)])
        self.assertEqual(info["tasks"][1], {"pid": 13, "comm": "two words", "records": 1})
        self.assertEqual(info["cpus"][2]["last_records"][-1], events(self.objects(self.capture))[-1])
        self.assertIn("printk_formats", [item["file"] for item in info["missing"]])

    def test_counts_on_many_pages_equal_those_of_the_output(self):
        records, info = self.records(built.large()), self.info(built.large())
        for cpu in info["cpus"]:
            times = [time for number, time, _ in records if number == cpu["cpu"]]
            self.assertEqual((cpu["records"], cpu["first_time"], cpu["last_time"]), (len(times), times[0], times[-1]))

    def test_the_screen_is_80_columns_wide_at_most(self):
        for capture in all_fixtures():
            self.assertLessEqual(max(map(len, self.text("info", capture).splitlines())), 80, capture)
        for words in ["--wall-clock"], ["--wall-clock", "--ns"], ["--events"]:
            self.assertLessEqual(
                max(map(len, self.text("info", fixture("x86_64-6.12-tai"), *words).splitlines())), 80, words
            )

    def test_a_selection_narrows_every_figure(self):
        info = self.info(self.capture, "--cpu", 2, "--until", 104.95)
        self.assertEqual(
            (info["records"], info["first_time"], info["last_time"]),
            (10, START + 4 * SECOND, START + 49 * SECOND // 10),
        )
        self.assertEqual(
            [(cpu["cpu"], [item["fields"]["level"] for item in cpu["last_records"]]) for cpu in info["cpus"]],
            [(2, [7, 8, 9])],
        )
        self.assertEqual(
            self.info(self.capture, "-e", "print")["tasks"], [{"pid": 13, "comm": "two words", "records": 1}]
        )
        self.assertIn("records   0 selected\n", self.text("info", self.capture, "--pid", 99))

    def test_many_cpus_and_high_numbers_keep_the_screen_short(self):
        sparse = built.trace_dat(
            self.folder / "sparse.dat", [built.steady(2) if cpu in (0, 4000, 8191) else [] for cpu in range(8192)]
        )
        text = self.text("info", sparse)
        self.assertEqual(re.findall(r"^ *(\d+) +2 ", text, re.M), ["0", "4000", "8191"])
        self.assertLess(len(text.splitlines()), 40)
        busy = built.capture(self.folder / "busy", {cpu: built.steady(cpu + 1) for cpu in range(100)})
        text = self.text("info", busy)
        self.assertEqual(re.findall(r"^ *(\d+) +\d+ .*\|$", text, re.M), [str(cpu) for cpu in range(84, 100)])
        self.assertIn("not shown: 84", text)
        self.assertEqual(len(self.info(busy)["cpus"]), 100)

    def test_merged_instances_name_their_cpus(self):
        dat = built.trace_dat(self.folder / "two.dat", [built.steady(2)], instances=[("wifi", [built.steady(3)])])
        self.assertRegex(self.text("info", dat, "--all-instances"), r"\n +0 +2 .*\nwifi:0 +3 ")
        self.assertEqual(
            [(cpu["instance"], cpu["records"]) for cpu in self.info(dat, "--all-instances")["cpus"]],
            [("", 2), ("wifi", 3)],
        )

    def test_activity_is_within_a_step_of_where_the_records_are(self):
        times = [START + step * SECOND + SECOND // 2 + index for step in range(24) for index in range(step)]
        capture = built.capture(
            self.folder / "a",
            {0: [built.sample(START), built.sample(START + 24 * SECOND)], 1: list(map(built.sample, times))},
        )
        self.assertEqual([cpu["activity"] for cpu in self.info(capture)["cpus"]], [[1, *[0] * 22, 1], list(range(24))])

    def test_a_task_has_its_last_name_on_any_number_of_threads(self):
        def run_as(name, start):
            switch = built.record(start, 0, "sched_switch", b"swapper", 0, 0, name, 77, 120)
            return [switch, *(built.sample(start + index, pid=77) for index in range(1, 15_000))]

        capture = built.capture(
            self.folder / "n",
            {0: run_as(b"first", START), 1: run_as(b"last", START + 2 * SECOND), 2: run_as(b"middle", START + SECOND)},
        )
        for threads in 1, 2, 3:
            self.assertEqual(
                self.info(capture, "--threads", threads)["tasks"][0], {"pid": 77, "comm": "last", "records": 3 * 14_999}
            )

    def test_the_machine_comes_from_the_capture(self):
        for name, expected in [
            ("arm-6.1-function", (4, "little", 4096)),
            ("s390x-6.1-uprobes", (8, "big", 4096)),
            ("ppc64le-6.1-function", (8, "little", 65536)),
        ]:
            machine = self.info(fixture(name))["machine"]
            self.assertEqual((machine["long_size"], machine["endian"], machine["page_size"]), expected)

    def test_events_lists_formats_with_their_fields(self):
        for words in (
            ["c", "--events", "irq:*"],
            ["--events", "irq:*", "c"],
            ["--events=irq:*", "c"],
            ["--cpu-dir", "c", "--events", "irq"],
        ):
            self.assertEqual(
                self.text("info", *words).split(),
                "irq:irq_handler_entry (ID 205) irq int name __data_loc char[] "
                "irq:irq_handler_exit (ID 305) irq int ret int".split(),
            )
        listed = json.loads(self.text("info", "--events", "c", "--json"))
        self.assertEqual({item["event"]: item["id"] for item in listed}, built.IDS)
        self.assertEqual(
            listed[0]["fields"][0], {"name": "level", "type": "int", "offset": 8, "size": 4, "signed": True}
        )

    def test_events_suggests_the_nearest_name(self):
        self.assert_refused(["info", "c", "--events", "sched_swich"], 2, "did you mean 'sched_switch'")
