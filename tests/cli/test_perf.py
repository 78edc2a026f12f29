"""perf.data: real recordings against perf's and the kernel's text, and made-up ones against pages."""
import functools
import os
import random
import re
import select
import struct
import subprocess
from itertools import chain
from pathlib import Path

import built
import built_perf
import one_event
from built import START
from built_perf import CALLCHAIN, ID, IDENTIFIER, KERNEL, READ, ROUND, USER, USUAL, WEIGHT, Perf
from support import COLUMNS, PATIENCE, ROOT, SCRATCH, Case, as_text, body, command, tool

PERFS = re.compile(r"^(.*) (-?\d+)/(-?\d+) \[(\d+)\] ([\d.]+): (\w+:)?[\w-]+:", re.M)
CPUS = {cpu: [item._replace(lost=None) for item in built.workload(700, cpu, START + 1000 * cpu)] for cpu in (0, 1, 3)}
PERF = Perf()


@functools.cache
def recorded(kernel):
    folder = SCRATCH / f"perf-{kernel}"
    folder.mkdir()
    tool("tar", "-I", "zstd", "-xf", ROOT / f"fixtures/perf/{kernel}.tar.zst", "-C", folder)
    return folder


def recordings(name="*"):
    kernels = sorted(path.name.removesuffix(".tar.zst") for path in ROOT.glob("fixtures/perf/*.tar.zst"))
    return [path for kernel in kernels for path in sorted(recorded(kernel).glob(f"{name}.data"))]


def usual_records(perf=PERF):
    return list(chain(*perf.runs(CPUS)))


class PerfCase(Case):
    def save(self, data, name="perf.data"):
        return built.write(self.folder / name, data)

    @functools.cached_property
    def symbols(self):
        return ("--kallsyms", self.save(built.KALLSYMS, "kallsyms"))

    def from_pages(self, *arguments):
        return self.lines(built.capture(self.folder / "pages", CPUS), *arguments)

    def levels(self, *arguments, **options):
        return [int(level) for level in re.findall(r"level=(\d+)", self.text(*arguments, **options))]

    def comms(self, records, *arguments):
        return [found["comm"] for found in COLUMNS.finditer(self.text(self.save(PERF.file(records)), *arguments))]


class Recorded(PerfCase):
    def test_samples_have_the_times_cpus_and_threads_that_perf_gives(self):
        for path in self.each(recordings()):
            with self.subTest(path):
                samples = PERFS.findall(path.with_suffix(".txt").read_text())
                text = self.text(path, "--ns", "-e", "!kernel_stack" if path.stem == "stacks" else "*")
                ours = [
                    (found["time"], int(found["cpu"]), found["pid"], found["comm"]) for found in COLUMNS.finditer(text)
                ]
                theirs = sorted((time, int(cpu), tid, comm) for comm, _, tid, cpu, time, system in samples if system)
                self.assert_same(
                    [item[:2] for item in ours],
                    sorted((item[:2] for item in theirs), key=lambda item: (float(item[0]), item[1])),
                )
                for (_, _, pid, comm), (_, _, tid, name) in zip(sorted(ours), theirs):
                    self.assertIn(tid, (pid, "-1"))
                    if pid != "0" and not name.startswith((":", "kworker")):
                        self.assertEqual(comm, name)

    def test_lines_have_the_flags_and_bodies_that_ftrace_gave_the_same_events(self):
        folder = recorded("x86_64-6.12")
        lines = self.lines(folder / "all.data", "--kallsyms", folder / "kallsyms", "-e", "!hrtimer_start,!block:*")
        untimed = {re.sub(r"^.{16}-(\d+) +(\[\d+\] \S+) +[\d.]+:", r"\1 \2", line) for line in self.each(lines)}
        self.assertEqual(untimed - set((folder / "kernel.txt").read_text().splitlines()), set())

    def test_a_call_chain_follows_its_sample_as_a_stack_trace(self):
        for path in self.each(recordings("stacks")):
            text = self.text(path, "--kallsyms", path.parent / "kallsyms")
            stacks = re.findall(r"^(.*: )sched_switch: .*\n\1<stack trace>\n((?: => .*\n)+)", text, re.M)
            self.assertEqual(len(stacks), len(PERFS.findall(path.with_suffix(".txt").read_text())))
            self.assertEqual([stack for _, stack in stacks if "schedule" not in stack], [])

    def test_other_samples_are_counted(self):
        path = recorded("x86_64-6.12") / "task.data"
        self.assertIn(
            f" {path.with_suffix('.txt').read_text().count('cpu-clock')} other samples", self.run_program(path).stderr
        )

    def test_no_symbol_comes_from_this_machine(self):
        self.assertRegex(self.text(recorded("x86_64-6.12") / "stacks.data"), r"<stack trace>\n => <\?0xffff")

    def test_exports_keep_the_records(self):
        for path in self.each([*recordings("stacks"), *recordings("all")]):
            expected = self.records(path)
            for name, kind in (("out.dat", "dat"), (f"out-{path.parent.name}-{path.stem}", "capture")):
                self.run_program(path, "--to", kind, "-o", name)
                self.assert_same(self.records(name), expected)


class Forms(PerfCase):
    def test_each_form_prints_as_the_same_records_on_pages_do(self):
        records, expected = usual_records(), self.from_pages()
        forms = {
            "file": PERF.file(records),
            "pipe": PERF.pipe(records),
            "zstd": PERF.file(built_perf.compressed(records)),
            "padded zstd": PERF.pipe(built_perf.compressed(records, 83)),
        }
        for name, data in forms.items():
            with self.subTest(name):
                self.assert_same(self.lines(self.save(data), *self.symbols), expected)
                self.assert_same(self.lines("-", *self.symbols, input=data), expected)

    def test_samples_may_have_other_fields(self):
        for fields in (USUAL & ~IDENTIFIER | ID, USUAL | READ | CALLCHAIN | WEIGHT):
            perf = Perf(fields)
            self.assert_same(self.lines(self.save(perf.file(usual_records(perf))), *self.symbols), self.from_pages())

    def test_threads_write_files_of_their_own(self):
        self.save(PERF.file([], features={24: struct.pack("<Q", 1)}), "perf.data/data")
        for index, (cpu, items) in enumerate(CPUS.items()):
            records = [PERF.sample(cpu, item) for item in items]
            self.save(b"".join(built_perf.compressed(records) if index else records), f"perf.data/data.{index}")
        self.assert_same(self.lines("perf.data", *self.symbols), self.from_pages())

    def test_selections_give_what_they_give_on_pages(self):
        for selection in (
            ["--since", "100.002", "--until", "100.003"],
            ["--last", "500"],
            ["--last", "1ms"],
            ["--comm", "two words", "--cpu", "1,3"],
            ["-e", "print", "-B", "2"],
            ["--relative"],
        ):
            with self.subTest(selection):
                expected = self.each(self.from_pages(*selection))
                self.assert_same(self.lines(self.save(PERF.file(usual_records())), *self.symbols, *selection), expected)
                self.assert_same(self.lines("-", *self.symbols, *selection, input=PERF.pipe(usual_records())), expected)

    def test_a_file_that_perf_never_finished_needs_formats(self):
        path = self.save(PERF.file(usual_records(), finished=False))
        self.assert_refused([path], 1, "has no formats.*--formats")
        expected = self.from_pages()
        self.assert_same(self.lines(path, *self.symbols, "--formats", "pages/events"), expected)

    def test_formats_that_were_saved_with_their_version_bring_its_columns(self):
        capture = built.capture(self.folder / "old", CPUS, version="Linux version 5.10.0 (me@here)\n")
        path = self.save(PERF.file(usual_records(), finished=False))
        self.assert_same(self.lines(path, *self.symbols, "--formats", "old/events/"), self.lines(capture))

    def test_a_recording_without_tracepoints_is_refused(self):
        perf = Perf(events=["cycles"])
        self.assert_refused([self.save(perf.file([perf.other(0, START)]))], 1, "no tracepoints")

    def test_a_recording_of_only_some_hits_says_so(self):
        perf = Perf(USUAL & ~built_perf.PERIOD, period=100)
        self.assertIn("only some", self.run_program(self.save(perf.file(usual_records(perf)))).stderr)

    def test_the_clock_and_the_time_of_day(self):
        records = [PERF.sample(0, built.sample(START))]
        path = self.save(
            Perf(clock=1).file(records, features={29: struct.pack("<IIQQ", 1, 1, 86400 * 10**9, START - 10**9)})
        )
        self.assertIn("1970-01-02T00:00:01.000000Z", self.text(path, "--wall-clock", env={"TZ": "UTC"}))
        self.assertIn(
            "1970-01-01T00:01:40.000000Z",
            self.text(self.save(Perf(clock=0).file(records)), "--wall-clock", env={"TZ": "UTC"}),
        )

    def test_only_the_kernels_part_of_a_call_chain_is_shown(self):
        perf = Perf(USUAL | CALLCHAIN)
        chains = [(KERNEL, built.WORK + 4, built.MARK_WRITE + 4, USER, 0x400000), (USER, 0x400000), ()]
        path = self.save(
            perf.file([perf.sample(0, built.sample(START + index), chain=chain) for index, chain in enumerate(chains)])
        )
        self.assertEqual(
            [line.split(": ")[-1][:7] for line in self.lines(path, *self.symbols)],
            ["level=0", "<stack ", " => do_", " => tra", "level=0", "level=0"],
        )

    def test_symbols_in_a_feature_record_outlast_it(self):
        feature = built_perf.record(80, struct.pack("<Q", 1) + built_perf.tracing_data(built.KALLSYMS))
        stacks = Perf(USUAL | CALLCHAIN)
        sample = stacks.sample(0, built.sample(START), chain=[KERNEL, built.WORK + 4])
        path = self.save(stacks.file([feature, *[sample] * 5000], features={1: None}))
        self.assertIn(" => do_work", self.text(path))


class Simpleperf(PerfCase):
    """Android's simpleperf keeps the formats and kallsyms among the samples, in records of any size."""

    def sized(self, kind, text, least=0):
        body = struct.pack("<I", len(text)) + text.ljust(least, b"\0")
        return struct.pack("<IHH", kind, *divmod(8 + len(body), 1 << 16)) + body

    def pieces(self, record):
        parts = [record[at : at + 65527] for at in range(0, len(record), 65527)]
        return [*(built_perf.record(32772, part) for part in parts), built_perf.record(32773)]

    def test_formats_and_symbols_come_from_its_records(self):
        formats, symbols = built_perf.tracing_data(), self.sized(32769, built.KALLSYMS.encode())
        large = self.sized(32777, formats, 150_000)
        for records in [self.sized(66, formats)], [self.sized(32777, formats)], [large], self.pieces(large):
            data = PERF.file([symbols, *records, *usual_records()], features={1: None})
            self.assert_same(self.lines(self.save(data)), self.from_pages())

    def test_an_event_may_get_more_ids(self):
        sample = PERF.sample(0, built.sample(START, 5))
        ids = built_perf.record(32774, struct.pack("<3Q", 1, built_perf.EVENTS.index("sample"), 77))
        self.assertEqual(
            self.levels(self.save(PERF.file([ids, sample[:8] + struct.pack("<Q", 77) + sample[16:]]))), [5]
        )


class Order(PerfCase):
    def check_order(self, perf, samples):
        """Each selection starts somewhere else, and so resumes with other samples held back."""
        path, count = self.save(perf.file(samples)), len(samples)
        self.assert_same(self.levels(path), list(range(count)))
        for last in (1, count // 7, count // 2):
            self.assert_same(self.levels(path, "--last", last), list(range(count - last, count)))

    def test_nested_events_are_put_in_order(self):
        items, chance = built.steady(5000), random.Random(1)
        for index in chance.sample(range(4950), 500):
            items.insert(index + chance.randint(1, 40), items.pop(index))
        self.check_order(PERF, [PERF.sample(0, item) for item in items])

    def test_rings_that_were_written_backwards(self):
        self.check_order(PERF, [PERF.sample(cpu, item) for cpu in (0, 1) for item in built.steady(6000)[cpu::2][::-1]])

    def test_rings_that_belong_to_threads(self):
        perf, items = Perf(per_thread=True), built.steady(9000)
        self.check_order(
            perf, [perf.sample(index // 100 % 3, items[index]) for ring in range(7) for index in range(ring, 9000, 7)]
        )

    def test_a_plan_too_long_for_memory(self):
        """Each loss is a step of the plan, and ends the one before."""
        count = 70_000
        sample, loss = PERF.sample(0, built.sample(START)), PERF.lost(0, START, 1)
        times = (struct.pack("<Q", START + index) for index in range(count))
        path = self.save(PERF.file([(loss + sample).replace(struct.pack("<Q", START), time) for time in times]))
        self.assertEqual(
            re.sub(r"(?m)^.*(LOST|sample).*\n|^#.*\n", lambda line: (line[1] or "")[:1], self.text(path)), "Ls" * count
        )


class Names(PerfCase):
    def test_a_task_has_the_name_that_it_had_then(self):
        """CPU 0 is written first, though CPU 1 saw the fork and the new name."""
        samples = [
            PERF.sample(0, built.sample(START + time, pid=pid))
            for time, pid in ((20, 50), (40, 50), (41, 11), (60, 51), (80, 50))
        ]
        changes = [
            PERF.fork(50, 11, START + 10, 1),
            PERF.comm(50, "make", START + 30, 1),
            PERF.fork(51, 50, START + 50, 1),
            PERF.fork(50, 13, START + 70, 1),
        ]
        self.assertEqual(self.comms(samples + changes), ["init", "make", "init", "make", "two words"])

    def test_a_worker_has_the_kernels_name_and_not_that_of_proc(self):
        self.assertEqual(
            self.comms([PERF.comm(9, "kworker/2:1-events"), PERF.sample(0, built.sample(START, pid=9))]),
            ["kworker/2:1"],
        )

    def test_a_dying_task_keeps_its_name(self):
        self.assertEqual(self.comms([PERF.sample(0, built.sample(START), tid=-1)]), ["init"])

    def test_names_in_a_pid_namespace(self):
        samples = [
            PERF.sample(0, built.sample(START, pid=9000), tid=11),
            PERF.sample(0, built.sample(START + 1, pid=13), tid=0),
        ]
        self.assertEqual(self.comms(samples), ["init", "<...>"])

    def test_given_names_win(self):
        self.assertEqual(
            self.comms([PERF.sample(0, built.sample(START))], "--cmdlines", self.save("11 mine\n", "names")), ["mine"]
        )

    def test_thread_groups(self):
        path = self.save(PERF.file([PERF.sample(0, built.sample(START, pid=12), tgid=11)]))
        self.assertRegex(self.text(path, "--tgid"), r"-12 +\( +11\)")


class Losses(PerfCase):
    def test_no_wait_is_measured_while_perf_starts_or_stops_another_cpu(self):
        """Task 11 waits on CPU 0 from 10 to 20 us, unless CPU 1 ran it."""
        wait = [built.switch(START + 10_000, 11, 12, 0), built.switch(START + 20_000, 12, 11)]
        own = [built.switch(START + 1000, 0, 11), *wait, built.sample(START + 30_000)]
        for others, count in ((500, 40_000), 1), ((500, 15_000), 0), ((15_000, 40_000), 0), ((-(10**9),), 1):
            cpus = {0: own, 1: [built.sample(START + time, pid=0) for time in others]}
            path = self.save(PERF.file(chain(*PERF.runs(cpus))))
            self.assertEqual(len(self.lines("latency", "runnable", path, "--to", "csv")) - 1, count, others)
            self.assertNotIn("LOST", self.text(path))

    def test_no_wait_is_measured_across_what_a_damaged_file_may_have_held(self):
        """CPU 1's missing samples lay between CPU 0's, or at the end."""
        start = [PERF.sample(cpu, built.switch(START + 1000, 0, 11 + 2 * cpu)) for cpu in (1, 0)]
        begin = PERF.sample(0, built.switch(START + 10**9, 11, 12, 0))
        end = PERF.sample(0, built.switch(START + 2 * 10**9, 12, 11))
        last = [PERF.sample(cpu, built.sample(START + 3 * 10**9, pid=11 + 2 * cpu)) for cpu in (0, 1)]
        middle, zeros = PERF.sample(0, built.sample(START + 2000)), bytes(400)
        formats = ("--formats", built.capture(self.folder / "pages", CPUS) / "events")
        for data, status, count in (
            (PERF.file([*start, middle, begin, end, *last]), 0, 1),
            (PERF.file([*start, zeros, middle, begin, end, *last]), 3, 0),
            (PERF.file([*start, zeros, middle, begin, end]), 3, 0),
            (PERF.file([*start, middle, begin, end], finished=False), 0, 0),
        ):
            rows = self.lines("latency", "runnable", self.save(data), *formats, "--to", "csv", status=status)
            self.assertEqual(len(rows) - 1, count)

    def test_the_state_is_of_the_last_moment_that_every_cpu_has(self):
        cpus = {0: [built.switch(START, 11, 12, 0), built.switch(START + 9000, 12, 0)]}
        cpus[1] = [built.switch(START, 0, 13), built.sample(START + 5000, pid=13)]
        path = self.save(PERF.file(chain(*PERF.runs(cpus))))
        self.assertRegex(self.text("state", path), r"(?m)^\S+-11 +runnable +5.00 us")
        later = self.text("state", path, "--at", (START + 9000) / 1e9)
        self.assertRegex(later, r"(?m)^\S+-11 +unknown")
        self.assertIn("(not recorded)", later)

    def test_a_loss_comes_before_the_sample_that_brought_it(self):
        before, after = (PERF.sample(1, item) for item in built.steady(2))
        lines = self.lines(self.save(PERF.file([before, PERF.lost(1, START + 1005, 17), after])))
        self.assertEqual(
            [line if "LOST" in line else "sample" for line in lines], ["sample", "CPU:1 [LOST 17 EVENTS]", "sample"]
        )

    def test_what_was_lost_after_the_last_sample_is_told(self):
        records = [
            PERF.lost(0, START, 5),
            PERF.sample(0, built.sample(START)),
            PERF.side(13, struct.pack("<Q", 12), 0, START),
        ]
        self.assertIn("7 more samples were lost", self.run_program(self.save(PERF.file(records))).stderr)


class Damage(PerfCase):
    SAMPLES = [PERF.sample(0, item) for item in built.steady(300)]
    SIZE = len(SAMPLES[0])

    def survivors(self, data, *arguments):
        return self.levels(self.save(data), *arguments, status=3)

    def test_any_byte_of_a_samples_frame_costs_only_that_sample(self):
        for offset, value in (
            (0, 0),
            (0, 1),
            (0, 7),
            (0, 73),
            (2, 1),
            (6, 0),
            (6, 8),
            (7, 9),
            (9, 99),
            (40, 77),
            (56, 0),
            (60, 1),
        ):
            with self.subTest(offset=offset, value=value):
                spoilt = self.SAMPLES[100][:offset] + bytes([value]) + self.SAMPLES[100][offset + 1 :]
                self.assertEqual(
                    self.survivors(PERF.file([*self.SAMPLES[:100], spoilt, *self.SAMPLES[101:]])),
                    [*range(100), *range(101, 300)],
                )

    def test_no_message_speaks_of_pages(self):
        first, second = (PERF.sample(0, item) for item in built.steady(2))
        text = self.text(self.save(PERF.file([first, b"\xff" * 64, second])), status=3)
        self.assertRegex(text, "DAMAGE garbage.* this is not a record; 64 bytes skipped")

    def test_a_record_that_claims_too_much_swallows_no_samples(self):
        exit_record = bytearray(PERF.side(4, bytes(24), 0, START))
        struct.pack_into("<H", exit_record, 6, len(exit_record) + 5 * self.SIZE)
        self.assertEqual(self.survivors(PERF.file([self.SAMPLES[0], exit_record, *self.SAMPLES[1:]])), list(range(300)))

    def test_bytes_that_are_missing_added_or_zeroed(self):
        data = PERF.file(self.SAMPLES)
        at = data.index(self.SAMPLES[100])
        self.assertEqual(self.survivors(data[:at] + b"noise" + data[at:]), list(range(300)))
        self.assertEqual(self.survivors(data[:at] + data[at + 3 :]), [*range(100), *range(101, 300)])
        self.assertEqual(
            self.survivors(data[:at] + bytes(9 * self.SIZE) + data[at + 9 * self.SIZE :]),
            [*range(100), *range(109, 300)],
        )

    def test_a_file_that_lost_whole_samples_says_so(self):
        self.assertEqual(
            self.survivors(PERF.file(self.SAMPLES).replace(self.SAMPLES[7], b"")), [*range(7), *range(8, 300)]
        )

    def test_a_file_that_changed_its_size_keeps_what_it_says_of_the_machine(self):
        data = PERF.file(self.SAMPLES).replace(self.SAMPLES[7], b"noise")
        self.assertIn("Linux 6.12.0", self.text("info", self.save(data), status=3))

    def test_a_damaged_format_costs_only_its_event(self):
        records = [
            PERF.sample(0, item)
            for item in (built.sample(START), built.irq_exit(START + 1), built.switch(START + 2, 11, 12))
        ]
        text = self.text(
            self.save(PERF.file(records).replace(b"int level;", b"") + bytes(10)), "-e", "irq:*,sched:*", status=3
        )
        self.assertEqual(
            re.findall(r"unknown-event|irq_handler_exit|sched_switch", text),
            ["unknown-event", "irq_handler_exit", "sched_switch"],
        )

    def test_a_cut_file_keeps_its_whole_samples(self):
        built.capture(self.folder / "pages", {})
        for data in (PERF.file(self.SAMPLES), PERF.pipe(self.SAMPLES)):
            self.assertEqual(
                self.survivors(data[: data.index(self.SAMPLES[200]) + 30], "--formats", "pages/events"),
                list(range(200)),
            )

    def test_a_wild_time_moves_no_other_record(self):
        wild = PERF.sample(0, built.sample(2**60, 100))
        text = self.text(self.save(PERF.file([*self.SAMPLES[:100], wild, *self.SAMPLES[101:]])), status=3)
        self.assertEqual(text.count("wild-time"), 1)
        self.assertEqual(re.findall(r"level=(\d+)", text), list(map(str, range(300))))

    def test_damage_before_the_first_compressed_record_costs_none_of_them(self):
        self.assertEqual(self.survivors(PERF.file([bytes(64), *built_perf.compressed(self.SAMPLES)])), list(range(300)))

    def test_nothing_is_believed_after_a_compressed_record_is_lost(self):
        pieces = built_perf.compressed([PERF.sample(0, item) for item in built.steady(9000)])
        pieces[len(pieces) * 2 // 3] = bytes(len(pieces[0]))
        levels = self.each(self.survivors(PERF.file(pieces)))
        self.assert_same(levels, list(range(len(levels))))


class Pipes(PerfCase):
    def start(self, *arguments):
        program = self.enterContext(
            subprocess.Popen(
                command("-", *arguments),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                bufsize=0,
            )
        )
        self.addCleanup(program.kill)
        return program

    def wait_for(self, program, words):
        text = b""
        while words not in text:
            self.assertTrue(select.select([program.stdout], [], [], PATIENCE)[0])
            text += self.each([os.read(program.stdout.fileno(), 1 << 16)] * (program.poll() is None))[0]
        return as_text(text)

    def test_lines_come_while_the_pipe_is_open(self):
        """Only one of the CPUs says anything, and the last sample is followed by no other round."""
        program, items = self.start(), built.steady(4)
        program.stdin.write(
            PERF.pipe([PERF.sample(2, items[0]), ROUND, PERF.sample(2, items[1]), ROUND, PERF.sample(2, items[2])])
        )
        self.wait_for(program, b"level=0")
        program.stdin.write(PERF.sample(2, items[3]) + ROUND)
        self.wait_for(program, b"level=3")
        program.stdin.close()
        self.assertEqual(program.wait(PATIENCE), 0)

    def test_samples_that_have_been_printed_take_no_room(self):
        program = self.start()
        program.stdin.write(PERF.pipe())
        for number, items in enumerate(built.steady(100, START + 10**6 * i) for i in range(600)):
            last = built.sample(items[-1].time + 1, 1000 + number)
            program.stdin.write(b"".join(PERF.sample(number % 3, item) for item in [*items, last]) + ROUND)
            if number:
                self.wait_for(program, b"level=%d" % (999 + number))
        files = [path.stat() for path in Path(f"/proc/{program.pid}/fd").iterdir() if int(path.name) > 2]
        self.assertGreater(sum(file.st_size for file in files), 4 << 20)
        self.assertLess(sum(file.st_blocks * 512 for file in files), 1 << 20)

    def test_a_round_may_bring_samples_older_than_the_last_rounds(self):
        program, items = self.start("--tgid"), built.steady(4)
        program.stdin.write(
            PERF.pipe(
                [
                    PERF.sample(0, items[0]),
                    ROUND,
                    PERF.sample(1, items[1]),
                    PERF.sample(1, items[3]),
                    ROUND,
                    PERF.other(0, START),
                ]
            )
        )
        text = self.wait_for(program, b"level=0")
        program.stdin.write(PERF.sample(0, built.sample(items[2].time, 2, pid=99), tgid=98) + ROUND)
        program.stdin.close()
        lines = body(text + as_text(program.stdout.readall()))
        self.assertEqual([re.search(r"level=(\d)", line)[1] for line in lines], list("0123"))
        self.assertRegex(lines[2], r"-99 +\( +98\)")


class UserEvents(Case):
    def test_a_name_may_be_as_long_as_a_folders(self):
        name = "e" * 255
        capture = one_event.capture(self.folder / "c", [("int n", "i")], '"%d", REC->n', [(7,)], f"user_events/{name}")
        for selection in ("-e", f"user_events:{name}"), ("--match", f":{name}$"):
            self.assertEqual(self.records(capture, *selection), [(0, START, name)])
