"""libtraceevent's plugins print what they print in trace-cmd, and only when they are asked to."""
import os
import re
import shlex
import shutil
from pathlib import Path

import built
from support import SCRATCH, Case, as_text, fixture, tool

PLUGIN = SCRATCH / "plugins/plugin_vendor.so"


def setUpModule():
    PLUGIN.parent.mkdir()
    flags = as_text(tool("pkg-config", "--cflags", "libtraceevent")).split()
    compiler = shlex.split(os.environ.get("CC", "cc"))
    tool(*compiler, "-shared", "-fPIC", *flags, Path(__file__).with_name("plugin.c"), "-o", PLUGIN)


def texts(report, event):
    return re.findall(rf"\d: {event}: +(.*)", report)


class Plugins(Case):
    def report(self, capture):
        """What trace-cmd prints, with all of Debian's plugins and ours."""
        self.run_program(capture, "-o", "trace.dat")
        return as_text(
            tool("env", f"TRACEEVENT_PLUGIN_DIR={PLUGIN.parent}", "trace-cmd", "report", self.folder / "trace.dat")
        )

    def test_debians_plugins_print_as_in_trace_cmd(self):
        for name, plugin, event in [
            ("x86_64-7.3-syscalls-wide", "futex", "sys_enter_futex"),
            ("s390x-6.1-everything", "kmem", "kmalloc"),
            ("arm-6.1-everything", "hrtimer", "hrtimer_expire_entry"),
            ("x86_64-6.12-kvm", "kvm", "kvm_mmu_get_page"),
        ]:
            with self.subTest(plugin):
                ours = self.each(texts(self.text(fixture(name), "--plugin", plugin), event))
                self.assertEqual(ours, texts(self.report(fixture(name)), event))
                self.assertNotEqual(ours, texts(self.text(fixture(name)), event))

    def test_a_handler_sees_each_record_in_order_and_other_events_keep_their_text(self):
        capture = built.large()
        ours = self.text(capture, "--plugin", PLUGIN, "--plugin", "futex", "--threads", 4)
        self.assert_same(self.each(texts(ours, "sample")), texts(self.report(capture), "sample"))
        self.assert_same(*(re.sub(r": sample: .*", "", text).split("\n") for text in (ours, self.text(capture))))

    def test_a_print_function_fills_what_is_unknown(self):
        capture = built.capture(self.folder / "c", {0: [built.record(built.START, 11, "cpu_idle", 3, 0)]})
        path = capture / "events/power/cpu_idle/format"
        built.write(
            path, path.read_text().replace('"state=%u', '"state=%s').replace("REC->state", "vendor_state(REC->state)")
        )
        self.assertEqual(texts(self.report(capture), "cpu_idle"), ["state=C3 cpu_id=0"])
        found = self.text(capture, "--plugin", "vendor", env={**os.environ, "TRACEEVENT_PLUGIN_DIR": PLUGIN.parent})
        self.assertEqual(texts(found, "cpu_idle"), ["state=C3 cpu_id=0"])

    def test_none_is_loaded_unasked_or_from_a_capture(self):
        capture = built.capture(self.folder / "c", {0: built.steady(1)})
        shutil.copy(PLUGIN, capture)
        self.assertIn("sample: level=0", self.text(capture, env={**os.environ, "TRACEEVENT_PLUGIN_DIR": PLUGIN.parent}))
        self.assert_refused(
            [".", "--plugin", "vendor"],
            2,
            "no plugin 'vendor'",
            cwd=capture,
            env={**os.environ, "TRACEEVENT_PLUGIN_DIR": ""},
        )

    def test_a_file_that_is_no_plugin_is_refused(self):
        built.write(self.folder / "notes.so", "text")
        self.assert_refused([built.small(), "--plugin", "notes.so"], 2, r"cannot load the plugin: \./notes\.so")
