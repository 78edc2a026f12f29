"""Bash completion, as bash calls it."""
import built
from support import PROGRAM, ROOT, Case, as_text, tool

SCRIPT = 'cd "$1"; . "$2"; COMP_CWORD=$3; shift 3; COMP_WORDS=("$@"); _ftdecode; printf "%s\\n" "${COMPREPLY[@]}"'


class Completion(Case):
    def setUp(self):
        super().setUp()
        built.capture(self.folder / "saved", {0: built.steady(2)})

    def complete(self, *words, after=()):
        """`words` are split as bash splits them, and the last is being typed."""
        output = tool(
            "bash",
            "-c",
            SCRIPT,
            "bash",
            self.folder,
            ROOT / "packaging/completion.bash",
            len(words),
            PROGRAM,
            *words,
            *after
        )
        return set(as_text(output).splitlines()) - {""}

    def test_commands_and_paths_come_first(self):
        self.assertEqual(self.complete("s"), {"save", "state", "saved"})
        self.assertEqual(self.complete("latency", "s"), {"syscall", "softirq", "scsi", "saved"})
        self.assertEqual(self.complete("latency", "irq", "s"), {"saved"})
        self.assertEqual(self.complete("help", "s"), {"save", "state", "select"})

    def test_each_command_offers_its_own_options(self):
        self.assertEqual(self.complete("--b"), {"--btf", "--before-context"})
        self.assertEqual(self.complete("count", "--b"), {"--btf", "--by"})
        self.assertEqual(self.complete("latency", "--b"), {"--btf", "--begin", "--by"})
        self.assertEqual(self.complete("save", "--f"), {"--follow"})

    def test_values_are_offered(self):
        self.assertEqual(self.complete("--to", "t"), {"text", "timeline"})
        self.assertEqual(self.complete("profile", "--to", "f"), {"folded", "flame"})
        self.assertEqual(self.complete("--endian", "="), {"little", "big"})
        self.assertEqual(self.complete("--to", "=", "j"), {"json"})
        self.assertEqual(self.complete("--formats", "saved/e"), {"saved/events"})
        self.assertEqual(self.complete("--pid", ""), set())

    def test_events_come_from_the_capture(self):
        self.assertEqual(self.complete("saved", "-e", "irq"), {"irq", "irq_handler_entry", "irq_handler_exit"})
        self.assertEqual(self.complete("-e", "sch", after=["saved"]), {"sched", "sched_switch"})
        self.assertEqual(self.complete("saved", "-e", "demo", ":"), {"sample", "typed"})
        self.assertEqual(self.complete("saved", "--event", "=", "demo", ":", "s"), {"sample"})
        self.assertEqual(self.complete("saved", "-e", "'print,!demo:t"), {"print,!demo:typed"})
        self.assertEqual(self.complete("latency", "saved", "--begin", "cpu_i"), {"cpu_idle"})
        self.assertEqual(self.complete("nowhere", "-e", ""), set())

    def test_fields_come_from_the_named_event(self):
        self.assertEqual(self.complete("count", "saved", "-e", "sample", "--sum", ""), {"level", "mask", "big", "word"})
        self.assertEqual(
            self.complete("count", "saved", "--by", "level,c"), {"level,cpu", "level,comm", "level,cpu_id"}
        )
        self.assertEqual(self.complete("saved", "--where", "'level > 1 && ma"), {"level > 1 && mask"})
