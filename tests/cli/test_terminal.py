"""What the program does when it finds itself on a terminal."""
import contextlib
import os
import pty
import re
import signal
import subprocess
import tty

import built
from support import PATIENCE, Case, as_text, command, fixture, tool


class Terminal(Case):
    def on_terminal(self, *arguments, status=0, pager="cat", interrupt_at=None, **variables):
        """All that the terminal shows, of both standard output and standard error."""
        screen, device = pty.openpty()
        tty.setraw(device)
        shown = b""
        with subprocess.Popen(
            command(*arguments),
            stdin=device,
            stdout=device,
            stderr=device,
            cwd=self.folder,
            env={**os.environ, "PAGER": pager, "TERM": "xterm", "NO_COLOR": "1", **variables},
        ) as process:
            os.close(device)
            with contextlib.suppress(OSError):  # how a terminal says that it was closed
                while part := os.read(screen, 1 << 16):
                    shown += part
                    if interrupt_at and interrupt_at in shown:
                        process.send_signal(signal.SIGINT)
            os.close(screen)
            self.assertEqual(process.wait(PATIENCE), status, shown[-300:])
        return as_text(shown)

    def test_a_whole_capture_goes_to_the_default_file(self):
        self.assertRegex(self.on_terminal(built.small()), r"\A[^\n]* written to trace.txt.zst\n\Z")
        self.assertEqual(as_text(tool("zstd", "-dc", self.folder / "trace.txt.zst")), self.text(built.small()))

    def test_the_default_file_is_named_even_when_quiet(self):
        self.assertIn("trace.txt.zst", self.on_terminal(built.small(), "-q"))

    def test_an_existing_default_file_is_kept(self):
        older = built.write(self.folder / "trace.txt.zst", "old")
        self.assertRegex(self.on_terminal(built.small(), status=1), "exists already.*-o")
        self.assertEqual(older.read_text(), "old")

    def test_other_kinds_have_default_files_too(self):
        for kind in ("json", "timeline", "dat", "csv", "perfetto"):
            self.on_terminal(built.small(), "--to", kind)
        self.assertEqual(
            sorted(os.listdir(self.folder)),
            ["trace.csv", "trace.dat", "trace.json", "trace.jsonl.zst", "trace.pftrace"],
        )

    def test_a_selection_goes_through_the_pager(self):
        self.on_terminal(built.small(), "--cpu", 1, pager="cat > paged")
        self.assertEqual(os.listdir(self.folder), ["paged"])
        self.assertEqual((self.folder / "paged").read_text(), self.text(built.small(), "--cpu", 1))

    def test_the_list_of_events_is_paged_and_the_screen_is_not(self):
        self.assertEqual(self.on_terminal("info", built.small(), "--events", pager="cat > paged"), "")
        self.assertEqual((self.folder / "paged").read_text(), self.text("info", built.small(), "--events"))
        self.assertEqual(self.on_terminal("info", built.small(), pager="false"), self.text("info", built.small()))

    def test_an_answer_is_shown_and_a_long_one_is_paged(self):
        self.assertIn("sample", self.on_terminal("count", built.small(), pager="false"))
        self.on_terminal("count", built.small(), "--top", 500, pager="cat > paged")
        self.assertEqual(os.listdir(self.folder), ["paged"])

    def test_colour_marks_losses_on_a_terminal_unless_it_is_declined(self):
        for words in ["info", fixture("x86_64-6.12-overrun")], [fixture("x86_64-6.12-overrun"), "-q", "--cpu", "0-3"]:
            coloured, plain = self.on_terminal(*words, NO_COLOR=""), self.text(*words)
            self.assertNotEqual(coloured, plain)
            self.assertEqual(re.sub(r"\033\[[\d;]*m", "", coloured), plain)
            self.assertEqual(self.text(*words, "--color", "always"), coloured)
            self.assertEqual(self.on_terminal(*words, NO_COLOR="1"), plain)
            self.assertEqual(self.on_terminal(*words, NO_COLOR="", TERM="dumb"), plain)
            self.assertEqual(self.on_terminal(*words, "--color", "never", NO_COLOR=""), plain)

    def test_a_terminal_is_no_capture(self):
        self.assertIn("standard input", self.on_terminal("-", status=2))

    def test_leaving_the_pager_early_is_no_error(self):
        self.assertEqual(self.on_terminal(built.large(), "--cpu", 1, pager="head -1"), "# tracer: nop\n")

    def test_a_pager_that_is_missing_is_reported(self):
        self.assertIn("PAGER", self.on_terminal(built.small(), "--cpu", 1, pager="no-such-pager", status=1))

    def test_binary_output_is_kept_off_the_terminal(self):
        for words in (["-z"], ["--to", "dat"], ["--to", "perfetto"]):
            self.assertIn("garble", self.on_terminal(built.small(), *words, "-o", "-", status=2))

    def test_a_long_job_draws_a_bar_and_clears_it(self):
        shown = self.on_terminal(built.huge(), "-o", "out.zst", "--level", 9, interrupt_at=b"%", status=-signal.SIGINT)
        self.assertRegex(shown, r"\A(\r\[[# ]{40}\] +\d+%)+\r\033\[K\Z")
        self.assertEqual(os.listdir(self.folder), [])

    def test_control_bytes_are_escaped_on_a_terminal_only(self):
        capture = built.capture(
            self.folder / "c",
            {0: [built.marker(built.START, b"\033[2J\a\xc2\x9b\xff \xc3\xa9")]},
            saved_cmdlines="11 a\033]0;b\n",
        )
        for words in ([capture, "-o", "-"], [capture, "--last", 1], ["info", capture]):
            with self.subTest(words):
                shown = self.on_terminal(*words)
                self.assertIn(r"\x1b[2J\x07\xc2\x9b\xff é", shown)
                self.assertNotIn("\033", shown)
        self.assertIn(b"\033[2J\a\xc2\x9b\xff", self.run_program(capture).stdout)
