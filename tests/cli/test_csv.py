"""Records as CSV, read back by Python's own parser and held against JSON Lines."""
import csv
import io

import built
from built import START
from support import Case, fixture


def as_cell(value):
    return "{" + ",".join(map(str, value)) + "}" if isinstance(value, list) else str(value).removesuffix("\n")


class Csv(Case):
    def rows(self, *arguments, **options):
        rows = list(
            csv.reader(
                io.StringIO(self.run_program(*arguments, "--to", "csv", **options).stdout.decode(), newline=""),
                strict=True,
            )
        )
        self.assertEqual(len(set(rows[0])), len(rows[0]))
        return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]

    def test_cells_are_the_values_of_json(self):
        for name, options in (
            ("x86_64-6.12-sched", []),
            ("x86_64-6.12-sched", ["--as-printed", "-e", "sched_switch,irq:*"]),
            ("x86_64-7.3-tgid", ["--tgid", "--relative"]),
        ):
            objects = [item for item in self.objects(fixture(name), *options) if "event" in item]
            rows = [row for row in self.rows(fixture(name), *options) if row["system"]]
            for row, item in zip(self.each(rows), objects, strict=True):
                fields = {
                    f"fields.{key}" if key in ("pid", "comm", "cpu", "tgid") else key: value
                    for key, value in item.pop("fields").items()
                }
                self.assertEqual(
                    {key: cell for key, cell in row.items() if cell},
                    {key: as_cell(value) for key, value in {**item, **fields}.items() if value != ""},
                )

    def test_only_the_selected_events_have_columns(self):
        self.assertEqual(
            list(self.rows(built.capture(self.folder / "capture", {0: built.workload(100, 1)}), "-e", "irq:*")[0]),
            ["time", "cpu", "pid", "comm", "system", "event", "irq", "name", "ret"],
        )

    def test_text_is_never_a_formula(self):
        texts = {
            b"=1+1": "'=1+1",
            b" @SUM(A1)": "' @SUM(A1)",
            b"-2+3": "'-2+3",
            b"+1": "'+1",
            b"-23": "-23",
            b"\t=1": "'\t=1",
            b'a,"b"\nc': 'a,"b"\nc',
            b"\xff\r": "\\xff\\x0d",
        }
        records = [built.marker(START + index, text) for index, text in enumerate(texts)] + [
            built.sample(START + 99, -5)
        ]
        rows = self.rows(built.capture(self.folder / "capture", {0: records}, saved_cmdlines="11 =cmd|x\n"))
        self.assertEqual([row["buf"] for row in rows[:-1]], list(texts.values()))
        self.assertEqual((rows[-1]["comm"], rows[-1]["level"]), ("'=cmd|x", "-5"))

    def test_a_separator_or_a_control_is_found_anywhere_in_a_cell(self):
        odd = {
            b",": ",",
            b'"': '"',
            b";": ";",
            b"\n": "\n",
            b"\x7f": "\\x7f",
            b"\x80": "\\x80",
            b"\x1b": "\\x1b",
            b"=": "=",
        }
        texts = {
            b"x" * size + byte + b"y": f"{'x' * size}{shown}y" for size in range(1, 40) for byte, shown in odd.items()
        }
        capture = built.capture(
            self.folder / "capture", {0: [built.marker(START + index, text) for index, text in enumerate(texts)]}
        )
        self.assertEqual([row["buf"] for row in self.rows(capture)], list(texts.values()))
        self.assertEqual(self.text(capture, "--to", "csv").count(';y"'), 39)

    def test_losses_and_damage_have_rows(self):
        records = built.steady(200)
        records[150] = records[150]._replace(lost=17)
        pages = built.pages(records)
        capture = built.capture(
            self.folder / "capture", {0: pages[: built.PAGE] + b"\xa5" * built.PAGE + pages[2 * built.PAGE :]}
        )
        damage, loss = (row for row in self.rows(capture, status=3) if not row["system"])
        self.assertEqual((loss["event"], loss["detail"], loss["pid"]), ("[lost]", "17", ""))
        self.assertEqual(damage["event"], "[damage]")
        self.assertIn("at offset 4096", damage["detail"])

    def test_merged_instances_are_named(self):
        dat = built.trace_dat(
            self.folder / "x.dat", [built.steady(1)], instances=[("wifi", [built.steady(1, START + 5)])]
        )
        self.assertEqual([row["instance"] for row in self.rows(dat, "--all-instances")], ["", "wifi"])
        self.assertEqual([item["instance"] for item in self.objects(dat, "--all-instances")], ["", "wifi"])
