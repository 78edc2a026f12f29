"""Where output goes, and what is left when it cannot be finished."""
import gzip
import json
import os
import resource
import signal
import subprocess
import time

import built
from support import PATIENCE, Case, as_text, command, limited, tool

KINDS = ("text", "json", "timeline", "dat")


class Destinations(Case):
    def test_a_file_a_pipe_and_a_dash_get_the_same_text(self):
        piped = self.run_program(built.small()).stdout
        self.assertTrue(piped.startswith(b"# tracer: nop\n"))
        self.assertNotIn(b"entries-in-buffer", piped)
        self.assertEqual(self.run_program(built.small(), "-o", "out").stdout, b"")
        self.assertEqual((self.folder / "out").read_bytes(), piped)
        for name in ("-", "/dev/stdout"):
            self.assertEqual(self.run_program(built.small(), "-o", name).stdout, piped)

    def test_the_name_picks_the_kind_and_the_compression(self):
        for name, kind in zip(("a.log", "a.jsonl", "a.json", "a.dat"), KINDS):
            with self.subTest(name):
                expected = self.run_program(built.small(), "--to", kind).stdout
                self.run_program(built.small(), "-o", name)
                self.run_program(built.small(), "-o", name + ".zst")
                self.assertTrue((self.folder / name).read_bytes() == expected)
                self.assertTrue(tool("zstd", "-dc", self.folder / f"{name}.zst") == expected)

    def test_to_overrides_the_name(self):
        self.run_program(built.small(), "--to", "json", "--last", "1", "-o", "a.dat")
        self.assertIn("event", json.loads((self.folder / "a.dat").read_text()))

    def test_compressed_output_has_checksums_and_opens_in_zstdgrep(self):
        packed = built.write(self.folder / "a.zst", self.run_program(built.large(), "-z").stdout)
        self.assertIn(b"XXH64", tool("zstd", "-l", packed))
        self.assertEqual(int(tool("zstdgrep", "-c", "sample:", packed)), self.text(built.large()).count("sample:"))

    def test_a_higher_level_gives_a_smaller_file(self):
        fast, small = (len(self.run_program(built.small(), "-z", "--level", level).stdout) for level in (-5, 9))
        self.assertLess(small, fast)

    def test_any_number_of_threads_gives_the_same_bytes(self):
        for kind in *KINDS, "csv", "perfetto":
            with self.subTest(kind):
                outputs = {
                    self.run_program(built.large(), "--to", kind, "-z", "--threads", n).stdout for n in (1, 2, 7)
                }
                self.assertEqual(len(outputs), 1)
                packed = built.write(self.folder / "a.zst", outputs.pop())
                self.assertTrue(tool("zstd", "-dc", packed) == self.run_program(built.large(), "--to", kind).stdout)

    def test_an_older_file_is_replaced_through_its_link_and_keeps_its_mode(self):
        older = built.write(self.folder / "older", "old")
        older.chmod(0o640)
        (self.folder / "link").symlink_to("older")
        self.run_program(built.small(), "-o", "link")
        self.assertEqual(older.read_text(), self.text(built.small()))
        self.assertEqual(older.stat().st_mode & 0o777, 0o640)

    def test_a_named_pipe_is_written_in_place(self):
        os.mkfifo(self.folder / "fifo")
        with subprocess.Popen(command(built.small(), "-q", "-o", self.folder / "fifo")):
            self.assertEqual((self.folder / "fifo").read_text(), self.text(built.small()))
        self.assertTrue((self.folder / "fifo").is_fifo())

    def test_a_pipe_that_does_not_block_gets_everything(self):
        reader, writer = os.pipe()
        os.set_blocking(writer, False)
        with subprocess.Popen(command(built.large(), "-q"), stdout=writer) as process, open(reader, "rb") as pipe:
            os.close(writer)
            self.assertEqual(len(pipe.read()), len(self.run_program(built.large()).stdout))
        self.assertEqual(process.returncode, 0)

    def test_the_summary_is_one_line_and_quiet_drops_it(self):
        records = built.steady(3, step=built.SECOND)
        capture = built.capture(self.folder / "c", {0: [records[0]._replace(lost=7), *records[1:]], 1: records, 2: []})
        self.assertRegex(
            self.run_program(capture, "-o", "out").stderr,
            r"\Aftdecode: 6 records, 2 CPUs, 2.000000 s, 7 lost, [\d.]+ KiB written to out\n\Z",
        )
        self.assertEqual(self.run_program(capture, "-q").stderr, "")


class Failures(Case):
    def test_an_input_is_never_replaced(self):
        capture = self.copy(built.small())
        built.write(capture / "config.gz", gzip.compress(b"CONFIG_HZ=250\n"))
        dat = built.trace_dat(self.folder / "trace.dat", [built.steady(3)])
        os.link(dat, self.folder / "same.dat")
        parts = ("per_cpu/cpu0/trace_pipe_raw", "kallsyms", "saved_cmdlines", "events/demo/sample/format", "config.gz")
        for source, target in [
            (dat, dat),
            (dat, self.folder / "same.dat"),
            *((capture, capture / part) for part in parts),
        ]:
            with self.subTest(target.name):
                before = target.read_bytes()
                self.assert_refused([source, "-o", target], (1, 2), "part of the capture|only with zstd")
                with open(target, "ab") as appended:
                    self.assert_refused([source], 1, "part of the capture", stdout=appended)
                self.assertEqual(target.read_bytes(), before)
        self.assert_refused([capture, "--to", "capture", "-o", capture], 1, "never replaced")

    def test_a_name_that_cannot_be_written_is_an_error(self):
        self.assert_refused([built.small(), "-o", "no/such/file"], 1, "no/such/file.*No such file")
        self.assert_refused([built.small(), "-o", "."], 1, "is a folder")

    def test_a_full_device_is_an_error(self):
        for kind in KINDS:
            self.assert_refused([built.small(), "--to", kind, "-o", "/dev/full"], 1, "No space left")
        with open("/dev/full", "wb") as full:
            self.assert_refused(["info", built.small()], 1, "No space left", stdout=full)

    def test_a_full_disk_keeps_the_older_file_and_leaves_no_other(self):
        built.write(self.folder / "out", "old")
        for kind, name in [*((kind, "out") for kind in KINDS), ("capture", "new")]:
            with self.subTest(kind):
                self.assert_refused(
                    [built.large(), "--to", kind, "-o", name],
                    1,
                    f"cannot write {name}",
                    **limited(resource.RLIMIT_FSIZE, 20_000),
                )
                self.assertEqual(os.listdir(self.folder), ["out"])
                self.assertEqual((self.folder / "out").read_text(), "old")

    def assert_stops_cleanly(self, number, is_under_way, *options):
        """Sends the signal once `is_under_way` holds for a file that the job has made."""
        with subprocess.Popen(
            command(built.huge(), "-o", self.folder / "out", *options), stderr=subprocess.PIPE
        ) as process:
            while not any(map(is_under_way, self.folder.iterdir())) and process.poll() is None:
                time.sleep(0.001)
            process.send_signal(number)
            self.assertEqual((process.communicate(timeout=PATIENCE)[1], process.returncode), (b"", -number))
            self.assertEqual(os.listdir(self.folder), [])

    def test_a_signal_leaves_no_partial_file(self):
        for kind, number in [
            ("text", signal.SIGINT),
            ("timeline", signal.SIGTERM),
            ("dat", signal.SIGINT),
            ("capture", signal.SIGINT),
        ]:
            with self.subTest(kind):
                self.assert_stops_cleanly(number, os.path.exists, "--to", kind)

    def test_a_signal_stops_all_threads_in_the_middle_of_a_job(self):
        for _ in range(5):
            self.assert_stops_cleanly(signal.SIGINT, os.path.getsize, "-z", "--level", 9, "--threads", 8)

    def start_and_read_a_little(self, *arguments):
        process = self.enterContext(
            subprocess.Popen(command(*arguments), stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        )
        self.assertTrue(process.stdout.read(10))
        return process

    def test_threads_may_run_on_all_the_cores_that_the_caller_may(self):
        process = self.start_and_read_a_little(built.huge(), "--threads", 4)
        deadline, expected = time.monotonic() + PATIENCE, [os.sched_getaffinity(0)] * 4

        def allowed():
            return [os.sched_getaffinity(int(thread)) for thread in os.listdir(f"/proc/{process.pid}/task")]

        while allowed()[:4] != expected and time.monotonic() < deadline:
            time.sleep(0.01)
        self.assertEqual(allowed()[:4], expected)
        process.kill()

    def test_a_closed_pipe_ends_the_job_quietly(self):
        for kind in KINDS:
            process = self.start_and_read_a_little(built.large(), "--to", kind)
            process.stdout.close()
            self.assertEqual((process.stderr.read(), process.wait(PATIENCE)), (b"", 0))

    def test_a_file_that_shrinks_is_an_error_and_no_signal(self):
        capture = self.copy(built.large())
        process = self.start_and_read_a_little(capture, "--threads", 1)
        os.truncate(built.raw(capture, 2), built.PAGE)
        _, messages = process.communicate(timeout=PATIENCE)
        self.assertEqual(process.returncode, 1)
        self.assertRegex(as_text(messages), "cpu2/trace_pipe_raw.*shrank")
