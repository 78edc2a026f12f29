"""Records with the same fields share their text only where nothing else shows in it."""
import csv
import io
import json
import struct

import built
from built import START
from support import Case


class Repeats(Case):
    def build(self, records, print_fmt):
        text = built.format_text("cpu_idle").split("print fmt: ")[0] + f"print fmt: {print_fmt}\n"
        return built.capture(self.folder / "c", {0: records}, **{"events/power/cpu_idle/format": text})

    def bodies(self, capture):
        return [line.split(": ", 1)[1] for line in self.text(capture).splitlines() if line[0] != "#"]

    def test_a_body_that_shows_its_task_is_not_shared_with_another(self):
        pids = [11, 12, 11, 13]
        records = [built.record(START + i, pid, "cpu_idle", 1, 0) for i, pid in enumerate(pids)]
        capture = self.build(records, '"by %d", REC->common_pid')
        self.assertEqual(self.bodies(capture), [f"cpu_idle: by {pid}" for pid in pids])

    def test_each_repeat_keeps_its_own_columns_and_event(self):
        rows = [(11, "cpu_idle", 1), (12, "cpu_idle", 1), (12, "cpu_frequency", 1), (11, "cpu_idle", 2)] * 3
        records = [built.record(START + i, pid, event, state, 0) for i, (pid, event, state) in enumerate(rows)]
        capture = built.capture(self.folder / "c", {0: records})
        self.assertEqual(self.bodies(capture), [f"{event}: state={state} cpu_id=0" for _, event, state in rows])
        objects = map(json.loads, self.text(capture, "--json").splitlines())
        self.assertEqual([(item["pid"], item["event"], item["fields"]["state"]) for item in objects], rows)
        table = csv.DictReader(io.StringIO(self.text(capture, "--to", "csv")))
        self.assertEqual([(int(row["pid"]), row["event"], int(row["state"])) for row in table], rows)

    def test_every_repeat_that_falls_back_to_its_fields_is_counted(self):
        capture = self.build([built.record(START + i, 11, "cpu_idle", 1, 0) for i in range(7)], '"%d", REC->(')
        self.assertRegex(self.run_program(capture, status=(0, 3)).stderr, r"7 (records )?printed as")

    def test_func_repeats_shows_a_time_of_its_own(self):
        fields = [("ip", 8, 8), ("parent_ip", 16, 8), ("count", 24, 2), ("top_delta_ts", 26, 2)]
        own = "".join(
            f"\tfield:u{8 * size} {name};\toffset:{at};\tsize:{size};\tsigned:0;\n"
            for name, at, size in [*fields, ("bottom_delta_ts", 28, 4)]
        )
        common = built.format_text("print").split("\n\n")[0].split("format:\n")[1]
        text = f'name: func_repeats\nID: 900\nformat:\n{common}\n\n{own}\nprint fmt: "%d", REC->count\n'
        data = struct.pack("<HBBiQQHHI", 900, 0, 0, 11, built.WORK, built.WORK, 5, 0, 2000)
        records = [built.Record(START + time, "", data) for time in (5000, 9000)]
        capture = built.capture(self.folder / "c", {0: records}, **{"events/ftrace/func_repeats/format": text})
        self.assertEqual([body.split()[-1] for body in self.bodies(capture)], ["100.000003)", "100.000007)"])
