"""Runs the program as a user does, and reads what it writes.

FTDECODE names the program. FTDECODE_CAPTURES names a folder of whole captures, as KERNEL/SCENARIO, which are too
large to keep here. Tests against Perfetto's importer need a `perfetto-sql TRACE QUERY...` on the PATH.
"""
import atexit
import json
import os
import re
import resource
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.path.abspath(os.environ.get("FTDECODE", ROOT / "build/ftdecode"))
FIXTURES = sorted(path.parent for path in ROOT.glob("fixtures/*/per_cpu"))
CAPTURES = Path(os.environ.get("FTDECODE_CAPTURES", "/nonexistent"))
PATIENCE = 300  # seconds; only so that a hang fails
SCRATCH = Path(tempfile.mkdtemp())  # for what several tests share
atexit.register(shutil.rmtree, SCRATCH)

needs_captures = unittest.skipUnless(CAPTURES.exists(), "FTDECODE_CAPTURES is not set")
needs_perfetto = unittest.skipUnless(shutil.which("perfetto-sql"), "perfetto-sql is not on the PATH")

COLUMNS = re.compile(
    r"^ *(?P<comm>.{0,16}?)-(?P<pid>\d+) +(?:\(.{7}\) )?\[(?P<cpu>\d+)\] \S+ +(?P<time>[\d.]+): ", re.M
)
LOSS = re.compile(r"^CPU:(\d+) \[LOST (?:(\d+) )?EVENTS\]$", re.M)


def fixture(name):
    """A packed one is unpacked, once."""
    folder = ROOT / "fixtures" / name
    if not folder.exists():
        folder = SCRATCH / name
        if not folder.exists():
            folder.mkdir()
            tool("tar", "-I", "zstd", "-xf", ROOT / f"fixtures/packed/{name}.tar.zst", "-C", folder)
    return folder


def all_fixtures():
    return FIXTURES + [
        fixture(path.name.removesuffix(".tar.zst")) for path in sorted(ROOT.glob("fixtures/packed/*.tar.zst"))
    ]


def some_fixtures():
    """Both word sizes and byte orders, and larger pages and sub-buffers."""
    return FIXTURES + [
        fixture(name)
        for name in ("ppc64le-6.1-function", "x86_64-6.12-subbuf", "x86_64-6.12-counter", "x86_64-6.12-tai")
    ]


def whole_captures(scenario="*"):
    """Without those that are there for timing."""
    return sorted(path for path in CAPTURES.glob(f"*-[0-9]*/{scenario}") if not path.name.startswith("bench"))


def command(*arguments):
    return [PROGRAM, *map(str, arguments)]


def tool(*arguments):
    """The output of another program, which must succeed."""
    return subprocess.run(list(map(str, arguments)), check=True, capture_output=True, timeout=PATIENCE).stdout


def as_text(data):
    return data.decode(errors="surrogateescape")


def body(text):
    """The lines of a trace without its header, and without the notes on damage."""
    return [line for line in text.split("\n")[:-1] if not line.startswith("#")]


def kernel_lines(capture):
    expected = capture / "expected.txt"
    return body(as_text((expected if expected.exists() else capture / "kernel.txt").read_bytes()))


def events(objects):
    return [item for item in objects if "event" in item]


def trace_cmd_records(dat, *options):
    """(CPU, time, event) for each record, as trace-cmd reads the file."""
    text = as_text(tool("trace-cmd", "report", "-t", "-R", "-N", *options, "-i", dat))
    return [
        (int(cpu), int(time.replace(".", "")), event)
        for cpu, time, event in re.findall(r"-\d+ +\[(\d+)\] *([\d.]+): (\w+): ", text)
    ]


def limited(limit, value):
    return {"preexec_fn": lambda: resource.setrlimit(limit, (value, value))}


class Case(unittest.TestCase):
    """Each test runs the program in an empty folder of its own, `self.folder`."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def each(self, items):
        """Fails if there is nothing to test."""
        items = list(items)
        self.assertTrue(items)
        return items

    def run_program(self, *arguments, status=0, **options):
        """`status` is the exit status that it must have, or a tuple of those that it may have."""
        options = {"stdout": subprocess.PIPE, "cwd": self.folder, **options}
        result = subprocess.run(command(*arguments), stderr=subprocess.PIPE, timeout=PATIENCE, **options)
        result.stderr = as_text(result.stderr)
        self.assertIn(
            result.returncode, status if isinstance(status, tuple) else (status,), f"{arguments}: {result.stderr}"
        )
        return result

    def text(self, *arguments, **options):
        return as_text(self.run_program(*arguments, **options).stdout)

    def lines(self, *arguments, **options):
        return body(self.text(*arguments, **options))

    def objects(self, *arguments, **options):
        data = self.run_program(*arguments, "--to", "json", **options).stdout
        return [json.loads(line.decode()) for line in data.split(b"\n")[:-1]]

    def info(self, *arguments, **options):
        return json.loads(self.run_program("info", *arguments, "--json", **options).stdout.decode())

    def records(self, *arguments, **options):
        return [(item["cpu"], item["time"], item["event"]) for item in events(self.objects(*arguments, **options))]

    def copy(self, capture, name="copy", without=()):
        target = self.folder / name
        shutil.rmtree(target, ignore_errors=True)
        return shutil.copytree(capture, target, ignore=shutil.ignore_patterns(*without), copy_function=shutil.copyfile)

    def view(self, capture, without):
        """The capture without some of its top-level files. It is made of links, so must not be changed."""
        target = Path(tempfile.mkdtemp(dir=self.folder))
        for path in capture.iterdir():
            if path.name not in without:
                (target / path.name).symlink_to(path)
        return target

    def assert_refused(self, arguments, status, pattern, **options):
        """One line on standard error, and no record on standard output."""
        result = self.run_program(*arguments, status=status, **options)
        self.assertRegex(result.stderr, r"\Aftdecode: [^\n]*\n\Z")
        self.assertRegex(result.stderr, pattern)
        self.assertEqual(body(as_text(result.stdout or b"")), [])

    def assert_same(self, found, expected):
        """Like assertEqual, but quick to report on long lists."""
        if found != expected:
            for index, (ours, theirs) in enumerate(zip(found, expected)):
                self.assertEqual(ours, theirs, f"item {index} of {len(found)}, with {len(expected)} expected")
            self.assertEqual(len(found), len(expected))
