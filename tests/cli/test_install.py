"""Installs into temporary folders, then uses what was installed as its users would.

BUILD, CC, CFLAGS and LDFLAGS describe the build under test.
"""
import collections
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from dumps import dump_fixture
from support import COLUMNS, LOSS, body, fixture, kernel_lines

ROOT = Path(__file__).resolve().parents[2]
BUILD = os.environ.get("BUILD", "build")
CC = shlex.split(os.environ.get("CC", "cc"))
FLAGS = shlex.split(os.environ.get("CFLAGS", "") + " " + os.environ.get("LDFLAGS", ""))
STRICT = ["-Wall", "-Wextra", "-Wshadow", "-pedantic", "-Werror"]
FIXTURE = ROOT / "fixtures/x86_64-6.12-sched"
KERNEL_TEXT = (FIXTURE / "expected.txt").read_text()
SWITCHES = KERNEL_TEXT.count(": sched_switch: ")
HEADER = "".join(path.read_text() for path in ROOT.glob("include/*.h"))
VERSION = re.search(r'FTD_VERSION "(.*)"', HEADER)[1]
# Neither the make that runs us nor its user's install folders may steer the makes that we run.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name == "TMPDIR" or not re.fullmatch(r"MAKE.*|MFLAGS|PREFIX|[A-Z]+DIR", name)
}


def attempt(*command, **variables):
    return subprocess.run(list(map(str, command)), env={**ENVIRONMENT, **variables}, capture_output=True, text=True)


def run(*command, **variables):
    result = attempt(*command, **variables)
    if result.returncode:
        raise AssertionError(f"{result.args} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def make(tree, *arguments):
    return run("make", "-s", "-C", tree, "LDCONFIG=true", *arguments)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def compile_against(prefix, source, program, flags, static=False):
    """With no path or library but pkg-config's."""
    found = run(
        "pkg-config",
        "--cflags",
        "--libs",
        *["--static"] * static,
        "ftdecode",
        PKG_CONFIG_LIBDIR=f"{prefix}/lib/pkgconfig",
    )
    run(*CC, *flags, *STRICT, *["-static"] * static, source, *found.split(), "-o", program)
    return program


def offered_options(program):
    """What the program's own table holds, for all of its commands."""
    return {
        option
        for command in ([], ["info"], ["why"], ["state"], ["latency"], ["profile"], ["count"], ["diff"], ["save"])
        for option in run(program, "--complete", len(command), *command, "--").split()
    }


def waits_in_kernel_text():
    """For each pid, the microseconds from each wake-up to the switch that ran it."""
    woken, waits = {}, collections.defaultdict(list)
    for time, event, fields in re.findall(r" (\d+\.\d{6}): (sched_wakeup|sched_switch): (.*)", KERNEL_TEXT):
        time, pids = int(time.replace(".", "")), [int(pid) for pid in re.findall(r"pid=(\d+)", fields)]
        if event == "sched_wakeup":
            woken[pids[0]] = time
        else:
            woken.pop(pids[0], None)
            if pids[1] in woken:
                waits[pids[1]].append(time - woken.pop(pids[1]))
    return waits


class Installed(unittest.TestCase):
    """The build under test, installed under a prefix."""

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.prefix = cls.folder / "prefix"
        cls.loader = {"LD_LIBRARY_PATH": str(cls.prefix / "lib")}
        make(ROOT, f"BUILD={BUILD}", f"PREFIX={cls.prefix}", "install")

    def example(self, name):
        source = self.prefix / f"share/doc/ftdecode/examples/{name}.c"
        return compile_against(self.prefix, source, self.folder / name, FLAGS)

    def test_destdir_stages_every_file_and_uninstall_removes_them(self):
        stage = self.folder / "a stage"
        places = f"BUILD={BUILD}", f"DESTDIR={stage}", "PREFIX=/opt/f", "LIBDIR=/opt/f/lib64"
        make(ROOT, *places, "install")
        self.assertEqual(
            {name for name in files_under(stage / "opt/f") if not name.startswith("share/doc/")},
            {
                "bin/ftdecode",
                "include/ftdecode.h",
                "lib64/libftdecode.a",
                "lib64/libftdecode.so",
                "lib64/libftdecode.so.0",
                f"lib64/libftdecode.so.{VERSION}",
                "lib64/pkgconfig/ftdecode.pc",
                "share/man/man1/ftdecode.1",
                "share/bash-completion/completions/ftdecode",
            },
        )
        flags = run("pkg-config", "--cflags", "--libs", "ftdecode", PKG_CONFIG_LIBDIR=f"{stage}/opt/f/lib64/pkgconfig")
        self.assertEqual(flags.split(), ["-I/opt/f/include", "-L/opt/f/lib64", "-lftdecode"])
        make(ROOT, *places, "uninstall")
        self.assertEqual(files_under(stage), set())

    def test_libraries_define_the_headers_functions_and_no_other_names(self):
        declared = set(re.findall(r"^(?!typedef)\w.*\b(ftd_\w+)\(", HEADER, re.M))
        for library, table in ("libftdecode.so", "--dynamic"), ("libftdecode.a", "--extern-only"):
            symbols = run("nm", table, "--defined-only", self.prefix / "lib" / library)
            self.assertEqual(set(re.findall(r"^\w+ [^A] ([^@\s]+)", symbols, re.M)), declared, library)

    def test_shared_library_has_a_soname(self):
        self.assertRegex(run("objdump", "-p", self.prefix / "lib/libftdecode.so"), r"SONAME +libftdecode\.so\.0\n")

    def test_header_compiles_alone_as_c_and_cplusplus(self):
        source = self.folder / "header.c"
        source.write_text("#include <ftdecode.h>\nconst char *version(void) { return ftd_version(); }\n")
        for compiler in (
            (*CC, "-std=c99"),
            (*CC, "-std=c11"),
            ("c++", "-xc++", "-std=c++11"),
            ("c++", "-xc++", "-std=c++20"),
        ):
            run(*compiler, *STRICT, f"-I{self.prefix}/include", "-c", source, "-o", self.folder / "header.o")
            self.assertIn("U ftd_version\n", run("nm", self.folder / "header.o"))

    def test_man_page_describes_exactly_the_programs_options(self):
        page = (self.prefix / "share/man/man1/ftdecode.1").read_text().replace("\\-", "-")
        headings = " ".join(re.findall(r"^\.T[PQ]\n(.*)", page, re.M))
        self.assertEqual(set(re.findall(r"--[a-z-]+", headings)), offered_options(self.prefix / "bin/ftdecode"))

    def test_installed_completion_asks_the_installed_program(self):
        script = '. "$1"; COMP_WORDS=(ftdecode lat); COMP_CWORD=1; _ftdecode; echo "${COMPREPLY[@]}"'
        self.assertEqual(
            run(
                "bash",
                "-c",
                script,
                "bash",
                self.prefix / "share/bash-completion/completions/ftdecode",
                PATH=f"{self.prefix}/bin:{os.environ['PATH']}",
            ),
            "latency\n",
        )

    def test_wakeup_latency_example_agrees_with_the_kernels_text(self):
        rows = [line.split() for line in run(self.example("wakeup_latency"), FIXTURE, **self.loader).splitlines()[1:]]
        waits = waits_in_kernel_text()
        self.assertGreater(len(waits), 3)
        self.assertEqual(
            [(int(row[0]), int(row[1])) for row in rows], [(pid, len(waits[pid])) for pid in sorted(waits)]
        )
        for pid, _, mean, longest, name in rows:
            # The kernel rounds both times to a microsecond, and the example its result to a tenth.
            self.assertAlmostEqual(float(mean), sum(waits[int(pid)]) / len(waits[int(pid)]), delta=1.05)
            self.assertAlmostEqual(float(longest), max(waits[int(pid)]), delta=1.05)
            self.assertIn(f"next_comm={name} next_pid={pid} ", KERNEL_TEXT)

    def test_slow_calls_example_agrees_with_the_kernels_text(self):
        capture, entered, slow = fixture("x86_64-5.10-syscalls"), {}, []
        for line in kernel_lines(capture):
            if (found := COLUMNS.match(line)) and (call := re.search(r": sys_(\w+)(\(| ->)", line)):
                if call[2] == "(":
                    entered[found["pid"]] = float(found["time"])
                elif float(found["time"]) - entered.pop(found["pid"], float("inf")) >= 0.001:
                    slow.append((found["pid"], call[1]))
        printed = re.findall(r"-(\d+) (\w+)\(\) = ", run(self.example("slow_calls"), capture, **self.loader))
        self.assertTrue(printed)
        self.assertLessEqual(collections.Counter(printed), collections.Counter(slow))

    def test_format_test_example_passes_until_the_format_changes(self):
        program, expected = self.example("format_test"), FIXTURE / "expected.txt"
        self.assertEqual(run(program, FIXTURE, expected, **self.loader), f"ok: {SWITCHES} records of sched_switch\n")
        changed = shutil.copytree(FIXTURE, self.folder / "changed") / "events/sched/sched_switch/format"
        original = changed.read_text()
        for old, new, complaint in ("==>", "->", "record 1 differs"), ("next_pid", "new_pid", "next_pid is gone"):
            changed.write_text(original.replace(old, new))
            result = attempt(program, self.folder / "changed", expected, **self.loader)
            self.assertEqual(result.returncode, 1)
            self.assertIn(complaint, result.stderr)

    def test_first_program_of_the_library_page_lists_the_kernels_switches(self):
        source = self.folder / "first.c"
        source.write_text(re.search(r"```c\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.S)[1])
        output = run(compile_against(self.prefix, source, self.folder / "first", FLAGS), FIXTURE, **self.loader)
        self.assertEqual(output.split()[1::2], re.findall(r" next_pid=(\d+)", KERNEL_TEXT))


class FromTheTarball(unittest.TestCase):
    """Built, installed and packaged from `make dist`'s tarball and from a repository, which are then removed."""

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.prefix, tree = cls.folder / "prefix", cls.folder / f"ftdecode-{VERSION}"
        make(ROOT, f"BUILD={cls.folder}", "dist")
        run("tar", "-xf", f"{tree}.tar.gz", "-C", cls.folder)
        clone = cls.folder / "clone"
        for words in ["init"], ["add", "."], ["commit", "-m", "All"], ["clone", tree.as_uri(), clone]:
            run(
                "git",
                "-C",
                tree,
                "-c",
                "user.name=Test",
                "-c",
                "user.email=test@localhost.invalid",
                *words,
                GIT_CONFIG_GLOBAL=os.devnull,
            )
        plain = "BUILD=build", "CFLAGS=-O0", "CPPFLAGS=", "LDFLAGS="  # quick, and without sanitizers
        make(tree, "-j2", *plain, f"PREFIX={cls.prefix}", "install", "dist")
        # With the same sources' objects, the clone has only to link.
        shutil.copytree(tree / "build/src", clone / "build/src", copy_function=shutil.copyfile)
        make(clone, "-j2", *plain, f"PREFIX={cls.folder}/from-git", "install")
        make(tree, *plain, "deb")
        make(tree, *plain, "PKG_CONFIG=false", "static")
        cls.built = (tree / "build").rename(cls.folder / "built")
        shutil.rmtree(tree)
        shutil.rmtree(clone)

    def assert_decodes_every_input(self, program):
        output, archive = self.folder / "trace.txt.zst", self.folder / "report.tar.gz"
        run(program, "--cpu-dir", FIXTURE / "per_cpu", "--formats", FIXTURE / "events", "-o", output)
        self.assertEqual(run("zstd", "-dc", output), KERNEL_TEXT)
        output.unlink()
        run("tar", "-czf", archive, "-C", FIXTURE.parent, FIXTURE.name)
        self.assertEqual(run(program, archive), KERNEL_TEXT)
        run(
            "tar",
            "-I",
            "zstd",
            "-xf",
            ROOT / "fixtures/perf/x86_64-6.12.tar.zst",
            "-C",
            self.folder,
            "./all.data",
            "./all.txt",
        )
        switches = re.findall(r" (\d+\.\d{9}): sched:sched_switch:", (self.folder / "all.txt").read_text())
        self.assertTrue(switches)
        self.assertCountEqual(
            re.findall(r" (\S+): sched_switch: ", run(program, self.folder / "all.data", "--ns")), switches
        )
        dumped, expected = run(program, dump_fixture() / "vmcore"), (dump_fixture() / "kernel.txt").read_text()
        self.assertEqual([line for line in body(dumped) if not LOSS.match(line)], body(expected))
        console = ROOT / "fixtures/text/console.log"
        self.assertIn(re.search(r"\] (.* sched_switch: .*)", console.read_text())[1], run(program, console))

    def test_program_from_the_tarball_decodes_every_input(self):
        self.assert_decodes_every_input(self.prefix / "bin/ftdecode")

    def test_program_from_a_git_url_decodes_every_input(self):
        self.assert_decodes_every_input(self.folder / "from-git/bin/ftdecode")

    def test_example_links_shared_and_static_by_pkg_config_alone(self):
        source = self.prefix / "share/doc/ftdecode/examples/format_test.c"
        for static in False, True:
            program = compile_against(self.prefix, source, self.folder / "example", [], static)
            self.assertEqual("libftdecode.so.0" in run("objdump", "-p", program), not static)
            self.assertIn(
                f"ok: {SWITCHES} ",
                run(program, FIXTURE, FIXTURE / "expected.txt", LD_LIBRARY_PATH=str(self.prefix / "lib")),
            )
            run("tar", "-czf", self.folder / "linked.tgz", "-C", FIXTURE, ".")
            self.assertIn(
                f"ok: {SWITCHES} ",
                run(
                    program,
                    self.folder / "linked.tgz",
                    FIXTURE / "expected.txt",
                    LD_LIBRARY_PATH=str(self.prefix / "lib"),
                ),
            )

    def test_tarball_makes_a_tarball_of_the_same_files(self):
        first, second = (
            run("tar", "-tf", folder / f"ftdecode-{VERSION}.tar.gz") for folder in (self.folder, self.built)
        )
        self.assertEqual(first, second)
        self.assertNotRegex(first, r"/(\.git|build|__pycache__)/")

    def test_deb_names_its_libraries_and_holds_a_working_program(self):
        (package,) = self.built.glob(f"ftdecode_{VERSION}_*.deb")
        depends = run("dpkg-deb", "--field", package, "Depends")
        for library in "libc6", "libzstd", "libbpf", "zlib", "libarchive", "libkdumpfile":
            self.assertIn(library, depends)
        run("dpkg-deb", "--extract", package, self.folder / "root")
        self.assert_decodes_every_input(self.folder / "root/usr/bin/ftdecode")

    def test_static_saver_builds_without_libraries_and_loads_none(self):
        self.assertNotIn("NEEDED", run("objdump", "-p", self.built / "ftdecode-save"))
        self.assertEqual(run(self.built / "ftdecode-save", "--version"), f"ftdecode-save {VERSION}\n")


class MissingPackages(unittest.TestCase):
    def test_make_names_a_missing_package_and_compiles_nothing(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        pkg_config = folder / "pkg-config"
        pkg_config.write_text('#!/bin/sh\ncase "$*" in *libbpf*) exit 1 ;; esac\nexec pkg-config "$@"\n')
        pkg_config.chmod(0o755)
        result = attempt("make", "-j4", "-C", ROOT, f"BUILD={folder}/build", f"PKG_CONFIG={pkg_config}")
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("Missing: libbpf-dev.", result.stderr)
        self.assertFalse((folder / "build").exists())
