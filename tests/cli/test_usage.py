"""Help, and the one line that a wrong command gets."""
import re

import built
from support import ROOT, Case


class Usage(Case):
    def test_help_fits_a_screen_and_opens_with_examples(self):
        for words in ([], ["info"]):
            lines = self.text(*words, "--help").splitlines()
            self.assertEqual(lines[0], "Examples:")
            self.assertLessEqual(len(lines), 24)
            self.assertLessEqual(max(map(len, lines)), 80)

    def test_version_is_that_of_the_header(self):
        version = re.search(r'FTD_VERSION "(.*)"', (ROOT / "include/ftdecode.h").read_text())[1]
        self.assertEqual(self.text("--version"), f"ftdecode {version}\n")

    def test_wrong_usage_exits_2_and_names_the_cause(self):
        for words, cause in [
            (["--frobnicate"], "unknown option '--frobnicate'.*--help"),
            (["-x"], "unknown option '-x'"),
            (["--c", "1"], "'--c'.*--help"),
            (["--ns=1"], "--ns takes no value"),
            (["--cpu"], "--cpu needs a value"),
            (["-o", ""], "-o takes"),
            (["--to", "xml"], "text, json, timeline, dat or capture"),
            (["--to", "capture"], "-o"),
            (["--to", "capture", "-z", "-o", "x"], "not compressed"),
            (["--threads", "0"], "1 to 256"),
            (["--level", "23"], "1 to 22"),
            (["--endian", "middle"], "little or big"),
            (["--page-size", "5000"], "power of two"),
            (["--clock", "sundial"], "sundial.*local"),
            (["--kernel-version", "new"], "like 6.1"),
            (["--cpu", "3-1"], "0-3,8"),
            (["--pid", "init"], "pids"),
            (["--since", "noon"], "not a time"),
            (["--since", "101", "--until", "100"], "later than"),
            (["--last", "2 days"], "2s"),
            (["--last", "1", "--last", "2"], "twice"),
            (["--match", "("], "regular expression"),
            (["-e", ""], "empty"),
            (["out.txt"], "out.txt.*-o"),
        ]:
            with self.subTest(words):
                self.assert_refused([built.small(), *words], 2, cause)

    def test_no_capture_is_wrong_usage(self):
        self.assert_refused([], 2, "no capture")
        self.assert_refused(["info"], 2, "no capture")

    def test_missing_input_exits_1_and_names_it(self):
        (self.folder / "empty").mkdir()
        self.assert_refused(["nowhere"], 1, "nowhere: no such")
        self.assert_refused(["--cpu-dir", "empty", "--formats", built.small() / "events"], 1, "empty holds no per-CPU pages")
        self.assert_refused([built.small(), "--formats", "empty"], 1, "empty holds no .*format")
        for option in ("--formats", "--cmdlines", "--kallsyms", "--printk-formats", "--btf"):
            self.assert_refused([built.small(), option, "nowhere"], 1, "nowhere")

    def test_standard_input_is_refused_with_the_reason(self):
        for name in ("-", "/dev/stdin"):
            self.assert_refused([name], 1, "pipe.*save", input=b"pages")

    def test_a_message_escapes_what_it_quotes(self):
        self.assert_refused(["a\nb\033[2J"], 1, r"^[^\033]*$")
