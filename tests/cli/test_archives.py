"""A capture as it arrives in a bug report: archives, compressed files and pipes."""
import bz2
import gzip
import io
import lzma
import os
import shutil
import signal
import subprocess
import tarfile
import zipfile

import built
from dumps import dump_fixture
from support import PATIENCE, Case, command, fixture, tool

CPUS = {0: built.steady(600), 1: built.steady(600, built.START + 500)}
RECORDS = built.merged(CPUS)


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


COMPRESSIONS = {"gz": gzip.compress, "xz": lzma.compress, "bz2": bz2.compress, "zst": zstd}


def member(name, kind=tarfile.REGTYPE, **attributes):
    info = tarfile.TarInfo(name)
    info.type = kind
    for key, value in attributes.items():
        setattr(info, key, value)
    return info


class Archives(Case):
    def setUp(self):
        super().setUp()
        self.capture = built.capture(self.folder / "c", CPUS)
        self.scratch = self.folder / "scratch"
        self.scratch.mkdir()
        self.environment = {**os.environ, "TMPDIR": str(self.scratch)}

    def run_program(self, *arguments, **options):
        result = super().run_program(*arguments, **{"env": self.environment, **options})
        self.assertEqual(os.listdir(self.scratch), [])
        return result

    def tar(self, *entries):
        """Each entry is a (path, name) pair, or a member with no bytes."""
        data = io.BytesIO()
        with tarfile.open(fileobj=data, mode="w") as archive:
            for entry in entries or [(self.capture, "report")]:
                archive.add(*entry) if isinstance(entry, tuple) else archive.addfile(entry)
        return data.getvalue()

    def file(self, data, name="attachment"):
        return built.write(self.folder / name, data)

    def test_a_tar_is_known_by_its_content_in_each_compression(self):
        for compress in (bytes, *COMPRESSIONS.values()):
            self.assert_same(self.records(self.file(compress(self.tar()))), RECORDS)

    def test_the_capture_may_lie_at_any_depth(self):
        for name in (".", "/abs/olute", "../../up", "bug 7/logs/trace"):
            self.assert_same(self.records(self.file(self.tar((self.capture, name)))), RECORDS)
        self.assertCountEqual(os.listdir(self.folder), ["attachment", "c", "scratch"])

    def test_a_member_that_has_no_name_is_no_capture(self):
        text = self.file(self.text(self.capture), "text")
        self.assert_refused([self.file(self.tar((text, "..")))], 1, "holds no per-CPU pages")

    def test_a_zip_may_have_names_that_are_not_ascii_and_the_extras_of_macos(self):
        with zipfile.ZipFile(self.folder / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for path in self.capture.rglob("*"):
                archive.write(path, f"Журнал/{path.relative_to(self.capture)}")
            archive.writestr("__MACOSX/Журнал/per_cpu/cpu0/._trace_pipe_raw", "Mac OS X")
        self.assert_same(self.records("a.zip", env={**self.environment, "LC_ALL": "C"}), RECORDS)

    def test_every_side_file_is_read_from_the_archive(self):
        real = fixture("x86_64-7.3-graph-args")
        self.assert_same(self.lines(self.file(self.tar((real, "x")))), self.lines(real))

    def test_a_trace_dat_may_be_packed_twice_and_lie_beside_other_files(self):
        dat = built.trace_dat(self.folder / "trace.dat", list(CPUS.values()))
        inner = self.file(zstd(dat.read_bytes()), "inner")
        notes = self.file("It hangs.\n", "notes")
        chunks = self.folder / "chunks.dat"
        tool("trace-cmd", "convert", "--compression", "zstd", "-i", dat, "-o", chunks)
        for path in (dat, inner, chunks):
            self.assert_same(self.records(self.file(gzip.compress(self.tar((notes, "r/a"), (path, "r/b"))))), RECORDS)

    def test_of_several_captures_one_is_named_as_in_a_folder(self):
        other = built.capture(self.folder / "other", {5: built.steady(2)})
        self.file(self.tar((self.capture, "r/before"), (other, "r/after")), "a.tar")
        self.assert_refused(["a.tar"], 1, "2 captures.*a.tar/r/after a.tar/r/before")
        dat = built.trace_dat(self.folder / "trace.dat", [built.steady(1)])
        self.assert_refused([self.file(self.tar((self.capture, "r/deep/c"), (dat, "x")))], 1, "2 captures")
        self.assert_same(self.records(self.file(self.tar((self.capture, "r"), (dat, "r/old/x")))), RECORDS)
        self.assertEqual(self.records("a.tar/r/after"), built.merged({5: built.steady(2)}))

    def test_instances_in_an_archive(self):
        built.write(built.raw(self.capture / "instances/wifi", 2), built.pages(built.steady(2)))
        self.assertEqual(self.records(self.file(self.tar()), "--instance", "wifi"), built.merged({2: built.steady(2)}))

    def test_hard_links_share_their_bytes(self):
        built.raw(self.capture, 1).unlink()
        os.link(built.raw(self.capture, 0), built.raw(self.capture, 1))
        self.assert_same(self.records(self.file(self.tar())), built.merged({0: CPUS[0], 1: CPUS[0]}))

    def test_links_are_not_followed(self):
        outside = [
            shutil.move(built.raw(self.capture, 1), self.folder),
            shutil.move(self.capture / "saved_cmdlines", self.folder),
        ]
        for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE):
            links = [
                member(f"r/{name}", kind, linkname=str(target))
                for name, target in zip(("per_cpu/cpu1/trace_pipe_raw", "saved_cmdlines"), outside)
            ]
            path = self.file(self.tar((self.capture, "r"), *links))
            self.assert_same(self.records(path, status=3), built.merged({0: CPUS[0]}))
            result = self.run_program(path, status=3)
            self.assertRegex(result.stderr, "trace_pipe_raw is a link(.|\n)*saved_cmdlines is a link")
            self.assertNotIn(b"init", result.stdout)

    def test_an_archive_that_is_cut_short_gives_what_it_has(self):
        shutil.move(self.capture / "per_cpu", self.folder)
        whole = self.tar((self.capture, "r"), (self.folder / "per_cpu", "r/per_cpu"))
        with tarfile.open(fileobj=io.BytesIO(whole)) as archive:
            last = archive.getmember("r/per_cpu/cpu1/trace_pipe_raw")
        for end, kept in ((last.offset_data + 3 * built.PAGE, 150), (last.offset + 100, 0), (last.offset, 0)):
            path = self.file(whole[:end])
            self.assert_same(self.records(path, status=3), built.merged({0: CPUS[0], 1: CPUS[1][:kept]}))
            self.assertRegex(self.run_program(path, status=3).stderr, "warning.*cut short")
            self.run_program(path, "--strict", status=1)
        self.assert_refused([self.file(gzip.compress(whole)[:30])], 1, "cut short")

    def test_a_tar_that_is_cut_after_a_member_that_ends_in_zeros(self):
        shutil.move(self.capture / "per_cpu", self.folder)
        whole = self.tar((self.capture, "r"), (self.folder / "per_cpu", "r/per_cpu"))
        with tarfile.open(fileobj=io.BytesIO(whole)) as archive:
            cut = whole[: archive.getmember("r/per_cpu/cpu1").offset]
        cut += member("r/zeros", size=1024).tobuf() + bytes(1024)
        for compress in (bytes, *COMPRESSIONS.values()):
            self.assertRegex(self.run_program(self.file(compress(cut)), status=3).stderr, "warning.*cut short")

    def test_a_cut_that_leaves_no_capture_is_named_as_the_cause(self):
        pages = self.tar((self.capture / "per_cpu", "r/per_cpu"))
        self.assert_refused([self.file(pages[:9000])], 1, "is cut short.*holds no SYSTEM/EVENT/format")

    def test_what_ordinary_options_make_is_sound(self):
        for recipe in (
            "tar --format=v7 -c c",
            "tar --label=report -c c",
            "tar -b1 -c c",
            "tar c c | zstd --long=28",
            "tar c c | zstd; head -c 512 /dev/zero",
            "tar c c | head -c 9000 | zstd; tar c c | tail -c +9001 | zstd",
            "tar c c | xz --format=lzma",
        ):
            with self.subTest(recipe):
                data = subprocess.run(recipe, shell=True, cwd=self.folder, capture_output=True, check=True).stdout
                self.assert_same(self.records(self.file(data)), RECORDS)

    def test_cpio_stores_the_bytes_of_hard_links_with_the_last(self):
        def entry(name, inode, data, links=1):
            fields = (inode, 0o100644, 0, 0, links, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0)
            head = b"070701" + b"".join(b"%08X" % field for field in fields) + name.encode() + b"\0"
            return head + bytes(-len(head) % 4) + data + bytes(-len(data) % 4)

        files = list(enumerate(path for path in self.capture.rglob("*") if path.is_file()))
        names = [entry(str(path.relative_to(self.folder)), inode, b"", 2) for inode, path in files]
        links = [entry(f"links/{inode}", inode, path.read_bytes(), 2) for inode, path in files]
        self.assert_same(self.records(self.file(b"".join([*names, *links, entry("TRAILER!!!", 0, b"")]))), RECORDS)

    def test_a_zip_that_cannot_be_read_is_not_called_damaged(self):
        with zipfile.ZipFile(self.folder / "a.zip", "w") as archive:
            archive.writestr("trace.dat", "x" * 100)
            archive.filelist[0].compress_type = deflate64 = 9
        data = bytearray((self.folder / "a.zip").read_bytes())
        data[8] = deflate64
        self.assert_refused([self.file(data)], 1, "Unsupported ZIP compression.*unpack it")
        self.assert_refused([self.file(b"PK\7\x08" + data[:60], "a.z01")], 1, "one piece of a zip")

    def test_a_wrong_checksum_is_damage(self):
        for compress, place in ((gzip.compress, -6), (zstd, -2)):
            data = bytearray(compress(self.tar() + bytes(1 << 18)))
            data[place] ^= 1
            self.assertRegex(self.run_program(self.file(data), status=3).stderr, "warning.*damaged.*check")

    def test_gzip_files_may_be_joined_and_padded(self):
        whole = self.tar()
        self.assert_same(
            self.records(self.file(gzip.compress(whole[:9000]) + gzip.compress(whole[9000:]) + bytes(512))), RECORDS
        )

    def test_what_holds_no_capture_is_refused(self):
        self.assert_refused([self.file(self.tar((self.capture / "events", "events")))], 1, "holds no per-CPU pages")
        self.assert_refused([self.file(gzip.compress(b""))], 1, "holds nothing")
        self.assert_refused([self.file(gzip.compress(b"# tracer: nop\n"))], 1, "but no line")

    def test_past_a_limit_nothing_is_unpacked(self):
        for size, limit in ((65 << 30, "limit of 64 GiB"), (2 << 30, "limit of 1000 times")):
            self.assert_refused([self.file(member("big", size=size).tobuf(tarfile.GNU_FORMAT))], 1, limit)
        data = b"x"
        for _ in range(5):
            data = self.tar((self.file(data), "inner"))
        self.assert_refused([self.file(data)], 1, "limit of 4 times")

    def test_no_scratch_space_names_the_cure(self):
        self.assert_refused([self.file(self.tar())], 1, "TMPDIR", env={**os.environ, "TMPDIR": "/nonexistent"})

    def test_per_cpu_files_and_side_files_may_be_compressed(self):
        expected = self.lines(self.capture)
        for suffix, compress in COMPRESSIONS.items():
            copy = self.copy(self.capture)
            built.write(built.raw(copy, 2), b"")
            for path in (built.raw(copy, 0), built.raw(copy, 2), copy / "saved_cmdlines", copy / "kallsyms"):
                built.write(path.with_suffix(f".{suffix}"), compress(path.read_bytes()))
                path.unlink()
            built.write(built.raw(copy, 1), compress(built.pages(CPUS[1])))
            self.assert_same(self.lines(copy), expected)
        self.assert_same(self.lines(self.file(self.tar((copy, "r")))), expected)

    def test_a_compressed_cpu_that_is_cut_short_is_damage(self):
        built.write(built.raw(self.capture, 1), gzip.compress(built.pages(built.steady(9000)))[:-2000])
        found = self.records(self.capture, "--cpu", 1, status=3)
        self.assertGreater(len(found), 4000)
        self.assert_same(found, built.merged({1: built.steady(len(found))}))

    def test_a_page_whose_time_looks_like_gzip_is_a_page(self):
        records = built.steady(3, 0x17_00088B1F)
        self.assertEqual(self.records(built.capture(self.folder / "odd", {0: records})), built.merged({0: records}))

    def test_standard_input_may_be_a_pipe_or_a_file(self):
        dat = built.trace_dat(self.folder / "trace.dat", list(CPUS.values()))
        for data in (dat.read_bytes(), zstd(self.tar())):
            self.assert_same(self.records("-", input=data), RECORDS)
            self.assert_same(self.records("/dev/stdin", input=data), RECORDS)
        with open(dat, "rb") as redirected:
            self.assert_same(self.records("-", stdin=redirected), RECORDS)
        self.assert_refused(["-"], 1, "standard input is empty", input=b"")
        with open("/dev/zero", "rb") as endless:
            self.assert_refused(["-"], 1, "standard input is no trace.dat", stdin=endless)

    def test_a_kill_leaves_nothing_behind(self):
        with subprocess.Popen(command("-"), stdin=subprocess.PIPE, env=self.environment, bufsize=0) as process:
            process.stdin.write(self.tar() + bytes(1 << 20))
            self.assertIn(str(self.scratch).encode(), tool("ls", "-l", f"/proc/{process.pid}/fd"))
            process.kill()
            self.assertEqual(process.wait(PATIENCE), -signal.SIGKILL)
        self.assertEqual(os.listdir(self.scratch), [])

    def test_output_never_replaces_the_archive(self):
        path = self.file(self.tar())
        self.assert_refused([path, "-o", path], 1, "part of the capture")


class Folders(Case):
    def test_debians_crash_folder_has_the_date_in_the_dumps_name(self):
        shutil.copyfile(dump_fixture() / "vmcore", built.write(self.folder / "202701041459/dump.202701041459", b""))
        built.write(self.folder / "202701041459/dmesg.202701041459", "[    0.000000] Linux version 6.12\n")
        self.assert_same(self.lines("202701041459/"), self.lines(dump_fixture() / "vmcore"))
