"""`ftdecode info`, as text and as JSON."""
import json

import built
from built import SECOND, START
from support import Case, fixture


class Info(Case):
    def setUp(self):
        super().setUp()
        late = built.steady(20, START + 4 * SECOND, SECOND // 10)
        self.capture = built.capture(self.folder / "c", {
            0: built.steady(6, step=SECOND), 1: [],
            2: [late[0]._replace(lost=500), *late[1:], built.marker(START + 8 * SECOND, b"last words", 13)]})
        built.write(self.capture / "per_cpu/cpu2/stats", "entries: 21\noverrun: 500\ncommit overrun: 2\ndropped events: 3\n")

    def test_the_screen_tells_what_is_there_and_what_is_missing(self):
        text = self.text("info", self.capture)
        for pattern in [r"Linux 6.12.0, 64-bit little-endian, 3 CPUs, 4 KiB pages", r"nop, on the local clock",
                        r"27, from 100.000000 to 108.000000", r"every CPU has data from 104.000000 to 105.000000",
                        r"\n +1 +0 +- +- ", r"\n +2 +21 +104.000000 +108.000000 +500 +2 +3 +500 +0 +\| {11,12}\S.*\S\|\n",
                        r"26  demo:sample +26  init-11", r"two words-13 .* last words\n", r"printk_formats +trace_printk"]:
            self.assertRegex(text, pattern)
        self.assertNotIn("kallsyms", text)

    def test_json_holds_the_same_facts(self):
        info = self.info(self.capture)
        self.assertEqual(info["machine"], {"release": "6.12.0", "long_size": 8, "endian": "little", "page_size": 4096})
        self.assertEqual(info["common_window"], {"first_time": START + 4 * SECOND, "last_time": START + 5 * SECOND})
        self.assertEqual([[cpu[key] for key in ("cpu", "records", "lost", "overrun", "commit_overrun", "dropped")] for cpu in info["cpus"]],
                         [[0, 6, 0, None, None, None], [1, 0, 0, None, None, None], [2, 21, 500, 500, 2, 3]])
        self.assertEqual([sum(cpu["activity"]) for cpu in info["cpus"]], [6, 0, 21])
        self.assertEqual([(item["event"], item["records"]) for item in info["events"]], [("sample", 26), ("print", 1)])
        self.assertEqual(info["tasks"][1], {"pid": 13, "comm": "two words", "records": 1})
        self.assertEqual(info["cpus"][2]["last_records"][-1], self.objects(self.capture)[-1])
        self.assertIn("printk_formats", [item["file"] for item in info["missing"]])

    def test_counts_on_many_pages_equal_those_of_the_output(self):
        records, info = self.records(built.large()), self.info(built.large())
        for cpu in info["cpus"]:
            times = [time for number, time, _ in records if number == cpu["cpu"]]
            self.assertEqual((cpu["records"], cpu["first_time"], cpu["last_time"]), (len(times), times[0], times[-1]))

    def test_the_machine_comes_from_the_capture(self):
        for name, expected in [("arm-6.1-function", (4, "little", 4096)), ("s390x-6.1-uprobes", (8, "big", 4096)),
                               ("ppc64le-6.1-function", (8, "little", 65536))]:
            machine = self.info(fixture(name))["machine"]
            self.assertEqual((machine["long_size"], machine["endian"], machine["page_size"]), expected)

    def test_events_lists_formats_with_their_fields(self):
        for words in (["c", "--events", "irq:*"], ["--events", "irq:*", "c"], ["--events=irq:*", "c"], ["--cpu-dir", "c", "--events", "irq"]):
            self.assertEqual(self.text("info", *words).split(),
                             "irq:irq_handler_entry (ID 205) irq int name __data_loc char[] "
                             "irq:irq_handler_exit (ID 305) irq int ret int".split())
        listed = json.loads(self.text("info", "--events", "c", "--json"))
        self.assertEqual({item["event"]: item["id"] for item in listed}, built.IDS)
        self.assertEqual(listed[0]["fields"][0], {"name": "level", "type": "int", "offset": 8, "size": 4, "signed": True})

    def test_events_suggests_the_nearest_name(self):
        self.assert_refused(["info", "c", "--events", "sched_swich"], 2, "did you mean 'sched_switch'")
