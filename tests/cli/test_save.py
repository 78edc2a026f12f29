"""`ftdecode save`, always on a folder that stands in for tracefs."""
import os

import built
from support import Case

RECORDS = built.steady(120)


class Save(Case):
    def setUp(self):
        super().setUp()
        self.tracefs = built.capture(
            self.folder / "tracefs", {0: RECORDS, 1: []}, tracing_on="1\n", current_tracer="nop\n"
        )
        built.capture(self.tracefs / "instances/wifi", {0: RECORDS[:3]}, tracing_on="1\n")
        self.save = ["save", "--tracefs", self.tracefs]

    def test_what_is_saved_decodes_and_tracing_is_left_on(self):
        self.assertRegex(self.run_program(*self.save, "out").stderr, "saved 12.0 KiB of pages")
        self.assertEqual(self.records("out"), built.merged({0: RECORDS}))
        self.assertEqual((self.tracefs / "tracing_on").read_text().strip(), "1")

    def test_an_instance_is_saved_by_name(self):
        self.assertNotIn("saved", self.run_program(*self.save, "out", "--instance", "wifi", "-q").stderr)
        self.assertEqual(self.records("out"), built.merged({0: RECORDS[:3]}))

    def test_following_ends_after_the_duration(self):
        self.run_program(*self.save, "out", "--duration", "50ms")
        self.assertEqual(self.records("out"), built.merged({0: RECORDS}))

    def test_help_opens_with_examples(self):
        self.assertTrue(self.text(*self.save, "--help").startswith("Examples:\n"))

    def test_a_wrong_command_saves_nothing(self):
        for words, status, cause in [
            ([], 2, "one folder"),
            (["a", "b"], 2, "one folder"),
            (["out", "--nope"], 2, "--nope"),
            (["out", "--duration", "soon"], 2, "30s"),
            (["out", "--duration", "0"], 2, "30s"),
            (["out", "--instance"], 2, "needs a value"),
            (["out", "--instance", "wlan"], (1, 2), "wlan"),
            (["out", "--snapshot", "--follow"], 2, "snapshot"),
            (["tracefs"], 1, "empty"),
        ]:
            with self.subTest(words):
                self.assert_refused([*self.save, *words], status, cause)
                self.assertEqual(os.listdir(self.folder), ["tracefs"])

    def test_a_folder_that_is_not_tracefs_is_refused(self):
        self.assert_refused(["save", "--tracefs", self.tracefs / "events", "out"], 1, "per_cpu")
