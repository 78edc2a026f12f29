"""Traces that arrive as text. The kernel's own text is held against the pages that it was printed from."""

import gzip
import json
import re
import shutil
import tarfile
import textwrap
import unittest

from support import ROOT, Case, all_fixtures, as_text, body, fixture, kernel_lines, tool

SAMPLES = ROOT / "fixtures/text"
SCHED = fixture("x86_64-6.12-sched")
TEXT = (SCHED / "expected.txt").read_text()
WAKING = "            init-1       [000] d..2.     5.000001: sched_waking: comm=cat pid=7 prio=120 target_cpu=001\n"
SWITCH = (
    "          <idle>-0       [001] d..2.     5.000101: sched_switch: prev_comm=swapper/1 prev_pid=0 prev_prio=120"
    " prev_state=R ==> next_comm=cat next_pid=7 next_prio=120\n"
)


def event(text, time="5.000050", cpu=0):
    return f"            init-1       [{cpu:03}] ..... {time:>12}: {text}\n"


class TextCase(Case):
    def file(self, content, name="trace"):
        (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.folder / name

    def answer(self, *arguments, **options):
        return json.loads(self.text(*arguments, "--json", **options))

    def counts(self, *arguments, **options):
        return {group["key"][0]: group["count"] for group in self.answer("count", *arguments, **options)["groups"]}

    def spans(self, *arguments, **options):
        groups = self.answer("latency", *arguments, **options)["groups"]
        return {group["name"]: (group["count"], group["max"]) for group in groups if group["count"]}

    def fields(self, path, name):
        return [item["fields"] for item in self.objects(path, "-e", name) if item.get("event") == name]


class KernelText(TextCase):
    def test_lines_print_as_they_came(self):
        for capture in self.each(path for path in all_fixtures() if (path / "expected.txt").exists()):
            lines = [line for line in kernel_lines(capture) if line and not line.startswith("CPU:")]
            found = [line for line in self.lines(capture / "expected.txt") if line and not line.startswith("CPU:")]
            self.assert_same(sorted(found), sorted(lines))

    def test_answers_are_those_of_the_pages(self):
        for name in self.each(("x86_64-6.12-sched", "x86_64-7.3-sched", "x86_64-6.12-storage", "x86_64-5.10-syscalls")):
            pages, text = fixture(name), fixture(name) / "expected.txt"
            self.assertEqual(self.counts(text), self.counts(pages))
            found, right = self.spans(text), self.spans(pages)
            self.assertEqual(found.keys(), right.keys())
            for kind, (count, longest) in right.items():
                self.assertEqual(found[kind][0], count)
                self.assertAlmostEqual(found[kind][1], longest, delta=1000)

    def test_lines_of_one_microsecond_keep_their_order(self):
        text = "".join(event(f"step: n={n}", cpu=3 - n) for n in range(4))
        self.assertEqual(self.lines(self.file(text)), body(text))

    def test_a_field_takes_the_type_that_fits_all_lines(self):
        early = "".join(event(f"probe: n={n} slot {n % 3}") for n in range(70000))
        path = self.file(early + event("probe: n=none, slot 2 late=1"))
        self.assertEqual(self.counts(path, "--by", "slot"), {"0": 23334, "1": 23333, "2": 23334})
        found = self.fields(path, "probe")
        self.assertEqual(found[5], {"n": "5", "slot": 2, "late": ""})
        self.assertEqual(found[-1], {"n": "none", "slot": 2, "late": "1"})

    def test_a_pointer_that_is_not_hashed_yet_costs_only_its_value(self):
        for word in self.each(("(____ptrval____)", "(ptrval)")):
            text = (
                event(f"workqueue_execute_start: work struct {word}: function vmstat_update", "5.000010")
                + event(f"kmalloc: call_site=f+0x1/0x2 ptr={word} bytes_req=8 bytes_alloc=8", "5.000020")
                + event(f"kfree: call_site=f+0x1/0x2 ptr={word}", "5.000030")
                + event(f"workqueue_execute_end: work struct {word}: function vmstat_update", "5.000040")
            )
            path = self.file(text)
            self.assertEqual(self.lines(path), text.splitlines())
            self.assertEqual(self.fields(path, "kmalloc")[0]["bytes_req"], 8)
            self.assertEqual(self.spans("work", path), {"vmstat_update": (1, 30000)})
            self.assertEqual(self.spans(path), {"work": (1, 30000)})

    def test_an_old_kernel_s_idle_state_as_letters_or_a_number(self):
        for state in self.each(("D|N", "1026")):
            path = self.file(SWITCH.replace("prev_state=R", f"prev_state={state}"))
            self.assertEqual(self.counts(path, "-e", "sched_switch", "--by", "prev_state"), {"I": 1})

    def test_threads_change_nothing(self):
        path = self.file("".join(event(f"e{n % 977}: n={n}", f"{n / 3e6:.6f}", n % 5) for n in range(100000)))
        self.assertEqual(self.lines(path, "--threads", "2"), body(path.read_text()))
        one, two = (self.run_program(path, "--to", "dat", "--threads", n).stdout for n in "12")
        self.assertTrue(one == two)

    def test_an_export_keeps_the_lines(self):
        self.run_program(SCHED / "expected.txt", "-o", "out.dat")
        self.assertEqual(self.lines("out.dat"), body(TEXT))

    @unittest.skipUnless(shutil.which("trace-cmd"), "trace-cmd is not installed")
    def test_trace_cmd_both_ways(self):
        self.run_program(SAMPLES / "console.log", "-o", "stack.dat")
        self.assertRegex(
            as_text(tool("trace-cmd", "report", self.folder / "stack.dat")), r"=> schedule .*\n=> worker_t"
        )
        self.run_program(SCHED, "-o", "pages.dat")
        for option in self.each(("-t", "-R", "-l")):
            report = self.file(tool("trace-cmd", "report", "-t", option, self.folder / "pages.dat"))
            self.assertEqual(self.spans("wakeup", report), self.spans("wakeup", SCHED))


class Forms(TextCase):
    def test_as_people_save_it(self):
        for content in self.each(
            (
                TEXT.replace("\n", "\r\n"),
                TEXT.replace("\n", "\r"),
                TEXT.replace("\n", "\n\n"),
                TEXT.rstrip("\n"),
                TEXT.replace("  ", "\xa0 "),
                TEXT.replace("[0", "\033[01;32m[\033[m0"),
                "\ufeff" + "\n".join(body(TEXT)),
                "Hello,\n1) kfree(p);\n\n" + textwrap.indent(TEXT, "> ") + "\nThanks\n",
                f"<html>\n<script>\n{'x' * 300000}\n{TEXT}  </script>\n</html>\n",
                gzip.compress(TEXT.encode()),
            )
        ):
            self.assert_same(self.lines(self.file(content)), body(TEXT))
        self.assertEqual(self.lines("-", input=TEXT.encode()), body(TEXT))

    def test_among_other_texts_in_an_archive(self):
        with tarfile.open(self.folder / "report.tar", "w") as archive:
            archive.add(self.file("It hangs.\n", "README"), "README")
            archive.add(self.file(TEXT), "logs/trace")
        self.assertEqual(self.lines("report.tar"), body(TEXT))

    def test_a_mail(self):
        self.assertEqual(self.lines(SAMPLES / "mail.txt"), body(WAKING + SWITCH))
        padded = (SAMPLES / "mail.txt").read_text().replace("\n", " \t\r\n")
        self.assertEqual(self.lines(self.file(padded)), body(WAKING + SWITCH))

    def test_a_console_log(self):
        log = SAMPLES / "console.log"
        self.assertEqual(self.fields(log, "kernel_stack"), [{"caller": ["schedule", "worker_thread"]}])
        self.assertEqual(self.fields(log, "sys_enter_write"), [{"fd": 1, "buf": 0x7FFE10, "count": 42}])
        self.assertEqual(self.fields(log, "sys_exit_write"), [{"ret": -11}])
        self.assertEqual(self.counts(log, "-e", "xhci_urb_giveback", "--by", "slot"), {"3": 1})
        self.assertIn("CPU:0 [LOST 7 EVENTS]", self.lines(log))
        self.assertIn("reset high-speed", self.text(log, "--with-log"))
        self.assertIn("sysrq triggered crash", self.text("why", log))

    def test_dumps_follow_each_other(self):
        once = (SAMPLES / "console.log").read_text()
        result = self.run_program(self.file(2 * once))
        self.assertIn("2 dumps", result.stderr)
        self.assertEqual(body(as_text(result.stdout)), 2 * self.lines(SAMPLES / "console.log"))

    def test_perf_script(self):
        path = SAMPLES / "perf.txt"
        self.assertEqual(self.fields(path, "sched_switch")[0]["next_comm"], "a:b")
        self.assertEqual(self.fields(path, "kernel_stack"), [{"caller": ["__schedule"]}])
        self.assertEqual(self.spans("block", path), {"254:16 read": (1, 100000)})
        self.assertIn("CPU:0 [LOST 4 EVENTS]", self.lines(path))

    def test_a_call_graph_has_durations_but_no_times(self):
        path = SAMPLES / "graph.txt"
        totals = {item["name"]: item["total"] for item in self.answer("profile", path)["functions"]}
        self.assertEqual(totals, {"do_wait": 210000, "add_wait_queue": 1250, "schedule": 200500, "vfs_read": 11000})
        self.assertEqual(self.lines(path), body(path.read_text()))
        self.assertEqual(self.lines(path, "--min-duration", "205us"), [body(path.read_text())[n] for n in (0, -1)])
        self.assert_refused(["latency", path], 1, "no times.*funcgraph-abstime")

    def test_the_clock_of_a_call_graph_is_the_number_of_each_line(self):
        text = " 0)               |  f() {\n\n 0)   1.250 us    |  }\n"
        for ending in self.each(("", "\n\n")):
            self.assertEqual([item["time"] for item in self.objects(self.file(text + ending))], [1, 3])


class BadText(TextCase):
    def test_what_may_hide_records_voids_a_span(self):
        first = event("sched_process_free: comm=a pid=9 prio=120", "4.000000", 1)
        self.assertEqual(self.spans(self.file(first + WAKING + SWITCH))["wakeup"], (1, 100000))
        for between, status in self.each(
            (("CPU:1 [LOST 3 EVENTS]\n", 0), ("\nand later:\n\n", 0), ("garbage\n", 3), (SWITCH[:90] + "\n", 3))
        ):
            self.assertNotIn("wakeup", self.spans(self.file(first + WAKING + between + SWITCH), status=status))

    def test_a_bad_line_is_damage_in_its_place(self):
        for bad in self.each(
            (WAKING[:-20], WAKING[30:-1], event("probe: " + "x" * 20000)[:-1], WAKING[:-1] + "x" * 600000)
        ):
            result = self.run_program(self.file(WAKING + bad + "\n" + SWITCH), status=3)
            self.assertRegex(as_text(result.stdout), re.escape(WAKING) + r"(# CPU:0 \[DAMAGE.*\n)+" + re.escape(SWITCH))
            self.assertIn("line 2", result.stderr)

    def test_a_plain_count_finds_the_same_lines_cut(self):
        kfree = event("kfree: call_site=f+0x1/0x2 ptr=ffff0010 size=8 node=1")
        for text, counts in self.each(
            (
                (2 * WAKING + WAKING[:-20] + "\n" + SWITCH, {"sched_waking": 2, "sched_switch": 1}),
                (kfree[:-28] + "\n" + 2 * kfree, {"kfree": 2}),
                (2 * kfree + kfree[:-8], {"kfree": 2}),
            )
        ):
            self.assertEqual(self.counts(self.file(text), status=3), counts)
            self.assertEqual(self.counts(self.file(text), "--by", "event", status=3), counts)

    def test_the_header_counts_losses(self):
        result = self.run_program(self.file("# entries-in-buffer/entries-written: 2/50   #P:2\n" + WAKING + SWITCH))
        self.assertIn("48 records", result.stderr)
        self.assertIn(b"CPU:1 [LOST EVENTS]", result.stdout)

    def test_a_line_counts_the_loss_that_the_header_shows(self):
        text = "# entries-in-buffer/entries-written: 1/4   #P:1\nCPU:0 [LOST 3 EVENTS]\n" + WAKING
        self.assertEqual(self.lines(self.file(text)), body(text))

    def test_cpus_that_stop_at_one_count_were_full(self):
        def text(counts):
            lines = sorted((1 + n * (1 + cpu), cpu) for cpu, count in enumerate(counts) for n in range(count))
            header = f"# entries-in-buffer/entries-written: {sum(counts)}/{sum(counts)}   #P:2\n"
            switch = SWITCH.split(": ", 1)[1].strip()
            return self.file(header + "".join(event(switch, f"{time / 1e3:.6f}", cpu) for time, cpu in lines))

        self.assertIn("probably filled up", self.run_program(text((2000, 2001))).stderr)
        self.assertIn("At 2.000000", self.text("state", text((2000, 2001))))
        self.assertNotIn("filled", self.run_program(text((2000, 2500))).stderr)
        self.assertIn("At 4.999000", self.text("state", text((2000, 2500))))

    def test_text_with_no_trace_is_refused(self):
        for content, reason in self.each(
            (
                ("Dear all,\n", "no line of it"),
                ("# tracer: nop\n#\n", "header, but no line"),
                ("[ 1.000000] Dumping ftrace buffer:\n[ 1.000001]    (ftrace buffer empty)\n", "empty trace buffer"),
                (TEXT.encode("utf-16"), "UTF-16"),
            )
        ):
            self.assert_refused([self.file(content)], 1, reason)
