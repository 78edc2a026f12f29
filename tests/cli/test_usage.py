"""Help, and the one line that a wrong command gets."""
import re

import built
from support import ROOT, Case, fixture

COMMANDS = "info", "state", "latency", "profile", "count", "save"


class Usage(Case):
    def test_help_fits_a_screen_and_opens_with_examples(self):
        for words in ([], *([name] for name in COMMANDS)):
            lines = self.text(*words, "--help").splitlines()
            self.assertEqual(self.text("help", *words).splitlines(), lines)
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
            (["--to", "xml"], "text, json, csv, timeline, perfetto, dat or capture"),
            (["--json", "--to", "csv"], "different outputs"),
            (["-C", "x"], "-C takes a number"),
            (["--color", "red"], "auto, always or never"),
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
        self.assert_refused(
            ["--cpu-dir", "empty", "--formats", built.small() / "events"], 1, "empty holds no per-CPU pages"
        )
        self.assert_refused([built.small(), "--formats", "empty"], 1, "empty holds no .*format")
        for option in ("--formats", "--cmdlines", "--kallsyms", "--printk-formats", "--btf"):
            self.assert_refused([built.small(), option, "nowhere"], 1, "nowhere")

    def test_each_group_of_options_has_a_screen(self):
        for group, option in (
            ("output", "--compress"),
            ("select", "--min-duration"),
            ("text", "--as-printed"),
            ("input", "--snapshot"),
        ):
            lines = self.text("help", group).splitlines()
            self.assertIn(option, "".join(lines))
            self.assertLessEqual(len(lines), 24)
            self.assertLessEqual(max(map(len, lines)), 80)
        self.assert_refused(["help", "me"], 2, "info, why.* or input")

    def test_a_slip_gets_a_suggestion(self):
        capture = built.small()
        for words, advice in [
            ([capture, "--sinse=5"], r"'--sinse'; did you mean --since\?"),
            ([capture, "--kallsym-s", "x"], "did you mean --kallsyms"),
            ([capture, "--wall_clock"], "did you mean --wall-clock"),
            ([capture, "--events", "irq"], r"did you mean --event\?"),
            ([capture, "-event", "irq"], r"did you mean --event\?"),
            ([capture, "--co"], "--comm, --common-window, --context, --color or --compress"),
            ([capture, "--by", "pid"], "--by goes only with latency or count"),
            (["state", capture, "-C", 1], "-C goes only with decoding or info"),
            (["save", "x", "--folow"], "did you mean --follow"),
            (["latncy", "wakeup", capture], "did you mean 'latency'"),
            (["stat", capture], "did you mean 'state'"),
            (["report", capture], "neither a command nor a capture"),
            ([capture, "info"], "the command comes first"),
            (["latency", "wakeup"], "no capture given"),
        ]:
            with self.subTest(words):
                self.assert_refused(words, 2, advice)

    def test_a_capture_that_is_named_like_a_command_gets_a_hint(self):
        self.copy(built.small(), "profile")
        self.assert_refused(["profile"], 2, r"write \./profile")
        self.assertEqual(self.text("./profile"), self.text(built.small()))

    def test_a_name_that_promises_another_format_is_refused(self):
        for name in (
            "x.txt.gz",
            "x.GZ",
            "x.xz",
            "x.json.bz2",
            "x.lz4",
            "x.zip",
            "x.tar.zst",
            "x.tgz",
            "x.html",
            "x.svg",
            "x.folded",
            "perf.data",
        ):
            self.assert_refused([built.small(), "-o", name], 2, re.escape(name))
        self.assert_refused([built.small(), "--to", "json", "-o", "x.gz"], 2, r"\.zst")
        self.assert_refused(["count", built.small(), "-o", "x.pftrace"], 2, "text, json or csv")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_the_librarys_messages_name_flags(self):
        self.assert_refused([built.small(), "--since", 101, "--until", 100], 2, r"^[^`]*--since[^`]*--until[^`]*$")
        self.assert_refused([built.small(), "--to", "capture"], 2, r"^[^`]* -o\b[^`]*$")

    def test_one_side_of_context_counts_for_more_than_both(self):
        capture = built.capture(self.folder / "c", {0: built.steady(9)})
        for words in ["-A", 1, "-C", 2], ["-C", 2, "-A", 1]:
            self.assertEqual(
                [item["fields"]["level"] for item in self.objects(capture, "--where", "level == 4", *words)],
                [2, 3, 4, 5],
            )

    def test_the_summary_never_says_0_lost_beside_missing_records(self):
        for counters, said in [
            ("overrun: 0\ndropped events: 0", "0 lost"),
            ("overrun: 0\ndropped events: 7", "7 dropped"),
            ("overrun: 9\ndropped events: 7", "9 overwritten, 7 dropped"),
        ]:
            capture = built.capture(self.folder / "c", {0: built.steady(3)})
            built.write(capture / "per_cpu/cpu0/stats", f"entries: 3\ncommit overrun: 0\n{counters}\n")
            self.assertRegex(
                self.run_program(capture).stderr, rf"\Aftdecode: 3 records, 1 CPU, 0.000002 s, {said}, [\d.]+ KiB\n\Z"
            )

    def test_a_copy_that_lacks_records_says_so_even_when_quiet(self):
        capture = built.capture(self.folder / "c", {0: built.steady(3)})
        built.write(capture / "per_cpu/cpu0/stats", "entries: 8\noverrun: 0\ncommit overrun: 0\ndropped events: 0\n")
        self.assertRegex(
            self.run_program(capture, "-q", "--strict").stderr, r"\A[^\n]*5 fewer records than its stats[^\n]*\n\Z"
        )
        self.assertNotIn("0 lost", self.run_program(capture).stderr)
        self.assertNotIn("stats", self.run_program(fixture("x86_64-6.12-sched")).stderr)

    def test_a_warning_from_the_run_is_said_once(self):
        capture = built.capture(self.folder / "c", {0: built.steady(3)})
        self.assertEqual(self.run_program(capture, "--where", "irq == 9").stderr.count("warning: "), 1)

    def test_a_message_escapes_what_it_quotes(self):
        self.assert_refused(["a\nb\033[2J"], 1, r"^[^\033]*$")
        self.assert_refused(["--é\u202e\u2066\u200f\u061c\u009b\u2028é"], 2, r"'--é\?{6}é'")
