"""Locks, allocations, requests and the tracers' samples, beside a plain pairing of the kernel's own text."""

import collections
import re

from scenes import Scenes
from support import CAPTURES, fixture, kernel_lines, needs_captures

LINE = re.compile(r"-(\d+) +\[(\d+)\] \S+ +(\d+)\.(\d{6}): (.*)")
LOCKING = re.compile(r"trace|mutex_lock|rwsem|down_|spin_lock|_lock_slowpath|_raw_")
URB = r"(?P<name>\S+ ep\S+): urb (?P<key>\w+)"
NVME = r"(?P<controller>nvme\d+): (disk=\S+ )?(?P<key>qid=\d+, cmdid=\d+)"
SCSI = r"(?P<key>host_no.*cmnd=\((?P<name>\w+).*?raw=[^)]*\))"

# What begins each kind and what ends it. Without a key, a span is its task's.
PAIRS = {
    "lock": (r"contention_begin: (?P<key>\w+)", r"contention_end: (?P<key>\w+) \(ret=(?P<result>-?\d+)"),
    "reclaim": (r"mm_(vmscan_)?(?P<name>\w+?)(_reclaim)?_begin:", r"mm_(vmscan_\w+_reclaim|compaction)_end:"),
    "alloc": (
        r"(kmalloc|kmem_cache_alloc)(_node)?: call_site=(?P<name>\S+( \[\w+\])?) ptr=0*(?P<key>\w{8,})",
        r"(kfree|kmem_cache_free): call_site=.* ptr=0*(?P<key>\w{8,})",
    ),
    "rpc": (r"rpc_task_begin: (?P<key>\S+)", r"rpc_task_end: (?P<key>\S+) .* status=(?P<result>-?\d+)"),
    "urb": ("xhci_urb_enqueue: " + URB, "xhci_urb_giveback: " + URB),
    "nvme": (
        "nvme_setup_cmd: " + NVME + r".*cmd=\((?P<name>\w+)",
        "nvme_complete_rq: " + NVME + r".*status=(?P<result>\w+)",
    ),
    "scsi": ("scsi_dispatch_cmd_start: " + SCSI, "scsi_dispatch_cmd_done: " + SCSI),
    "uring": (
        r"io_uring_submit_req: .* req (?P<key>\w+), .* opcode (?P<name>\w+)",
        r"io_uring_complete: .* req (?P<key>\w+), .* result (?P<result>-?\d+)",
    ),
    "fence": (
        r"dma_fence_emit: .*timeline=(?P<name>\S*) (?P<key>context=.*)",
        r"dma_fence_signaled: .* (?P<key>context=.*)",
    ),
    "kvm": (r"kvm_exit: .*reason (?P<name>.*) rip", r"kvm_entry:"),
}
# The length, and how many ns its unit has.
SAMPLES = {
    "timerlat": (r"#\d+ +context +\S+ timer_latency +(\d+) ns", 1),
    "osnoise": (r" *\d+ +\d+ +[\d.]+ +(\d+)( +\d+){5}$", 1000),
    "hwlat": (r"#\d+ +inner/outer\(us\): +(\d+)/(\d+)", 1000),
}


def records_of(capture):
    """(pid, CPU, microseconds, text, frames of a stack trace)"""
    records = []
    for line in kernel_lines(capture):
        if match := LINE.search(line):
            records.append((int(match[1]), int(match[2]), int(match[3] + match[4]), match[5], []))
        elif line.startswith(" => "):
            records[-1][4].append(line[4:])
    return records


def pair(kind, records):
    """The spans that ended, and those that are open."""
    begins, ends = map(re.compile, PAIRS[kind])
    ended, begun, last = [], {}, {}
    for pid, cpu, time, text, frames in records:
        if match := begins.match(text) or ends.match(text):
            found = match.groupdict()
            key = (found.get("key"), found.get("controller"), pid if kind in ("lock", "reclaim", "kvm") else None)
            if match.re is ends and key in begun:
                ended.append({**begun.pop(key), "end": time, "result": found.get("result")})
            elif match.re is begins and (kind != "lock" or key not in begun):
                last[cpu] = begun[key] = {"start": time, "pid": pid, "name": found.get("name")}
        elif kind == "rpc" and (match := re.match(r"rpc_request: (\S+) (\S+ \S+)", text)):
            begun.get((match[1], None, None), {})["name"] = match[2]
        elif kind == "lock" and frames and "contention_begin" in frames[0] and cpu in last:
            last.pop(cpu)["name"] = next(frame for frame in frames if not LOCKING.search(frame))
    return ended, list(begun.values())


def microseconds(nanoseconds):
    return (int(nanoseconds) + 500) // 1000


class Oracle(Scenes):
    def check_pairs(self, kind, capture):
        ended, still_open = pair(kind, records_of(capture))
        ours = collections.defaultdict(list)
        for row in self.rows("latency", kind, capture):
            start = int(row["start"])
            ours[microseconds(start), microseconds(start + int(row["duration"])), int(row["pid"])].append(row)
        self.assertTrue(ended)
        self.assertEqual(
            {span: len(rows) for span, rows in ours.items()},
            collections.Counter((span["start"], span["end"], span["pid"]) for span in ended),
        )
        for span in ended:
            rows = ours[span["start"], span["end"], span["pid"]]
            if span["name"]:
                self.assertIn(span["name"], [row["name"] for row in rows])
            if span["result"]:
                self.assertIn(int(span["result"], 0), [int(row["result"]) for row in rows])
        groups = self.answer("latency", kind, capture, "--open", "--by", "pid")["groups"]
        self.assertEqual(
            {int(group["key"][0]): group["count"] for group in groups},
            collections.Counter(span["pid"] for span in still_open),
        )

    def check_samples(self, kind, capture):
        pattern, unit = SAMPLES[kind]
        theirs = [
            (time, unit * max(map(int, match.groups()[: 2 if kind == "hwlat" else 1])))
            for _, _, time, text, _ in records_of(capture)
            if (match := re.match(pattern, text))
        ]
        worst = self.answer("latency", kind, capture, "--top", 10**6)["worst"]
        self.assertTrue(theirs)
        self.assertEqual(
            sorted((microseconds(span["until"].replace(".", "")), span["duration"]) for span in worst), sorted(theirs)
        )

    def check(self, cases):
        for kind, capture in cases:
            with self.subTest(kind=kind, capture=str(capture)):
                (self.check_samples if kind in SAMPLES else self.check_pairs)(kind, capture)


class Fixtures(Oracle):
    def test_pairs(self):
        older = {"lock": "locks", "alloc": "leak", "reclaim": "reclaim", "scsi": "scsi"}
        self.check((kind, fixture(f"x86_64-6.12-{name}")) for kind, name in older.items())
        self.check((kind, fixture(f"x86_64-7.3-{kind}")) for kind in ("rpc", "urb", "nvme", "uring", "fence"))

    def test_the_tracers_samples(self):
        self.check((kind, fixture(f"x86_64-6.1-rt-{kind}")) for kind in SAMPLES)


@needs_captures
class Captures(Oracle):
    def test_faults_and_drivers(self):
        places = {
            "lock": "faults/lock-contention faults/io-chain faults/mmap-lock",
            "reclaim": "faults/oom",
            "alloc": "faults/kmem-leak",
            "rpc": "drivers/nfs",
            "urb": "drivers/xhci x86_64-6.12/storage",
            "nvme": "drivers/fabrics x86_64-6.12/storage",
            "scsi": "x86_64-6.12/storage",
            "uring": "drivers/rings",
            "kvm": "drivers/kvm",
            "timerlat": "drivers/timerlat",
        }
        self.check((kind, CAPTURES / place) for kind in places for place in places[kind].split())

    def test_allocations_on_every_kernel(self):
        self.check(("alloc", capture) for capture in sorted(CAPTURES.glob("*-[0-9]*/everything")))

    def test_a_request_s_selection_shows_all_its_records(self):
        capture = CAPTURES / "drivers/nfs"
        worst = self.answer("latency", "rpc", capture)["worst"][0]
        shown = self.lines(capture, *(f"--{key}={worst[key]}" for key in ("since", "until", "where")))
        task = re.search(r"task:\S+", shown[0])[0]
        theirs = [line for line in kernel_lines(capture) if task in line]
        later = [i for i, line in enumerate(theirs) if i and "rpc_task_begin" in line]
        self.assertEqual(shown, theirs[: min(later, default=None)])
