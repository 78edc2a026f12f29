"""Locks, allocations, requests and the tracers' samples, on built captures."""

import re
import shlex
import struct

import built
from scenes import DEAD, Scenes, after_loss, at, enter, leave, switch, tick, wake

SPINS, MUTEX, RT = 0x01, 0x20, 0x08
LOCK, OBJECT, REQUEST = 0xFFFF888000001000, 0xFFFF888000002000, 0xFFFF888000003000
FUNCTIONS = "_stext trace_event_raw_event_contention_begin __mutex_lock.constprop.0 __schedule fdget_pos load_msg"
ADDRESSES = {name: 0xFFFFFFFF81000000 + 0x100 * i for i, name in enumerate([*FUNCTIONS.split(), "_etext"])}
KALLSYMS = "".join(f"{address:x} T {name}\n" for name, address in ADDRESSES.items())
SITE = '"call_site=%ps", (void *)REC->call_site'
URB = "u64 urb, int epnum, int dir_in, int type, int slot_id"
SCSI = "u32 host_no, u32 channel, u32 id, u32 lun, u32 opcode, int driver_tag, u64 cmnd, int result"
CODES = {"int": "i", "u32": "I", "u64": "Q", "char[8]": "8s", "char[16]": "16s", "unsigned long[8]": "64s"}
FIELDS, FORMATS = {}, {}


def declare(system, events, fields, print_fmt='""'):
    """Formats with only the fields that matter here, under the kernel's names."""
    declarations = [declaration for declaration, _ in built.COMMON] + fields.split(", ")
    codes = [code for _, code in built.COMMON] + [
        CODES[re.sub(r" \w+(?=\[|$)", "", field)] for field in declarations[4:]
    ]
    text, offset = "", 0
    for declaration, code in zip(declarations, codes):
        size = struct.calcsize(code)
        text += f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{int(code == 'i')};\n"
        text += "\n" if declaration.endswith("common_pid") else ""
        offset += size
    for event in events.split():
        FIELDS[event] = (3000 + len(FIELDS), re.findall(r"(\w+)(?:\[\d+\])?(?:,|$)", fields), codes)
        heading = f"name: {event}\nID: {FIELDS[event][0]}\nformat:\n"
        FORMATS[f"events/{system}/{event}/format"] = f"{heading}{text}\nprint fmt: {print_fmt}\n"


def record(time, task, event, **given):
    number, names, codes = FIELDS[event]
    values = [given.get(name, b"" if "s" in code else 0) for name, code in zip(names, codes[4:])]
    values = [value.encode() if isinstance(value, str) else value for value in values]
    return built.Record(at(time), event, struct.pack("<" + "".join(codes), number, 0, 0, task, *values))


declare("lock", "contention_begin contention_end", "u64 lock_addr, u32 flags, int ret", '"%llx", REC->lock_addr')
declare("ftrace", "kernel_stack", "int size, int padding, unsigned long caller[8]")
declare("kmem", "kmalloc kmalloc_node kmem_cache_alloc", "u64 call_site, u64 ptr, u64 bytes_alloc", SITE)
declare("kmem", "kfree kmem_cache_free", "u64 call_site, u64 ptr", SITE)
declare("vmscan", "mm_vmscan_direct_reclaim_begin mm_vmscan_direct_reclaim_end", "int order")
declare("compaction", "mm_compaction_begin mm_compaction_end", "int sync")
declare(
    "sunrpc",
    "rpc_task_begin rpc_task_end rpc_task_complete rpc_stats_latency",
    "u32 task_id, u32 client_id, int status",
)
declare("sunrpc", "rpc_request", "u32 task_id, u32 client_id, int version, char progname[8], char procname[8]")
declare("xhci-hcd", "xhci_urb_enqueue xhci_urb_dequeue xhci_urb_giveback", URB)
declare("xhci-hcd", "xhci_handle_event", "u32 field2, u32 field3")
declare("nvme", "nvme_setup_cmd nvme_complete_rq", "int ctrl_id, int qid, u32 cid, u32 opcode, u32 status")
declare("scsi", " ".join(f"scsi_dispatch_cmd_{step}" for step in ("start", "error", "timeout", "done")), SCSI)
declare("io_uring", "io_uring_submit_req", "u64 req, u32 flags, char op_str[8]")
declare("io_uring", "io_uring_submit_sqe", "u64 ctx, u64 req, u64 user_data, u32 opcode")
declare("io_uring", "io_uring_complete", "u64 ctx, u64 req, u64 user_data, int res, u32 cflags, u64 extra1")
declare("kvm", "kvm_exit kvm_entry", "u32 exit_reason")
declare("dma_fence", "dma_fence_emit dma_fence_signaled", "u32 context, u32 seqno, char timeline[8]")
declare("ftrace", "timerlat", "u32 seqnum, int context, u64 timer_latency")
declare("osnoise", "irq_noise softirq_noise", "u64 duration")
declare("osnoise", "thread_noise", "u64 duration, int pid, char comm[16]")


class Kinds(Scenes):
    def scene(self, *cpus, **sides):
        return super().scene(*cpus, kallsyms=KALLSYMS, **FORMATS, **sides)

    def failures(self, kind, scene):
        return {failure["error"]: failure["count"] for failure in self.answer("latency", kind, scene)["failures"]}

    def still_open(self, kind, scene, *options):
        groups = self.answer("latency", kind, scene, "--open", *options)["groups"]
        return [(*group["key"], group["count"], group["sum"]) for group in groups]


def contend(time, pid, flags=MUTEX | SPINS, lock=LOCK):
    return record(time, pid, "contention_begin", lock_addr=lock, flags=flags)


def acquire(time, pid, lock=LOCK):
    return record(time, pid, "contention_end", lock_addr=lock)


def stack(time, pid, *frames):
    return record(time, pid, "kernel_stack", caller=b"".join(struct.pack("<Q", ADDRESSES[name]) for name in frames))


class Locks(Kinds):
    TAKING = ("trace_event_raw_event_contention_begin", "__mutex_lock.constprop.0", "fdget_pos")

    def test_a_wait_runs_from_a_mutex_s_first_record_and_is_named_for_its_caller(self):
        records = [contend(0, 11), stack(1, 11, *self.TAKING), contend(5, 11, MUTEX), contend(90, 11), acquire(100, 11)]
        self.assertEqual(self.spans("lock", self.scene(records)), [("fdget_pos", 0, 100)])

    def test_a_switch_s_stack_names_the_caller_and_an_interrupt_s_does_not(self):
        for frames, name in (("__schedule", *self.TAKING[1:]), "fdget_pos"), (("load_msg",), f"{LOCK:x}"):
            scene = self.scene([contend(0, 11), stack(1, 11, *frames), acquire(9, 11)])
            self.assertEqual(self.spans("lock", scene), [(name, 0, 9)])

    def test_the_spinlock_inside_a_sleeping_lock_does_not_end_its_wait(self):
        scene = self.scene([contend(0, 11, RT), contend(2, 11, SPINS), acquire(3, 11), acquire(50, 11)])
        self.assertEqual([span[1:] for span in self.spans("lock", scene)], [(0, 50)])

    def test_after_a_loss_a_repeat_is_not_taken_for_a_beginning(self):
        records = [tick(0, 11), after_loss(contend(90, 11)), acquire(100, 11), contend(200, 11), acquire(230, 11)]
        records += [enter(300, 12), contend(310, 12), acquire(320, 12)]
        self.assertEqual([span[1:] for span in self.spans("lock", self.scene(records))], [(200, 230), (310, 320)])

    def test_the_costliest_lock_is_named_with_its_waiters(self):
        waits = [(11, 0, 30, LOCK), (12, 40, 80, LOCK), (13, 100, 160, LOCK + 64)]
        scene = self.scene(
            [r for pid, a, b, lock in waits for r in (contend(a, pid, lock=lock), acquire(b, pid, lock))]
        )
        answer = self.answer("latency", "lock", scene)
        self.assertEqual(
            answer["locks"][0], {"lock": hex(LOCK), "type": "mutex", "caller": None, "count": 2, "total": 70000}
        )
        self.assertEqual([group["total"] for group in answer["groups"]], [70000, 60000])
        self.assertRegex(self.text("latency", "lock", scene), r"waiters:\s+bee-12\s+40.0\s+us,\s+ant-11\s+30.0\s+us")


def allocate(time, address, size=64, event="kmalloc", pid=11):
    return record(time, pid, event, call_site=ADDRESSES["load_msg"], ptr=address, bytes_alloc=size)


def free(time, address, event="kfree"):
    return record(time, 12, event, ptr=address)


class Allocations(Kinds):
    def test_only_what_was_allocated_and_never_freed_leaks(self):
        records = [free(0, OBJECT), allocate(1, OBJECT), allocate(2, OBJECT, 128), free(3, OBJECT)]
        records += [allocate(4, 0), allocate(5, 16, 0), free(6, 0), allocate(7, OBJECT, 1024, "kmalloc_node")]
        scene = self.scene(records)
        self.assertEqual(self.spans("alloc", scene), [("load_msg", 2, 3)])
        self.assertEqual(self.still_open("alloc", scene), [("load_msg", 1, 1024)])
        answer = self.answer("latency", "alloc", scene)
        self.assertEqual((answer["no_begin"], answer["no_end"]), (1, 1))
        self.assertIn("freed without a record", self.text("latency", "alloc", scene, "--open"))

    def test_either_function_frees_either_kind(self):
        records = [allocate(0, OBJECT, event="kmem_cache_alloc"), free(1, OBJECT)]
        scene = self.scene(records + [allocate(2, OBJECT), free(3, OBJECT, "kmem_cache_free")])
        self.assertEqual([span[1:] for span in self.spans("alloc", scene)], [(0, 1), (2, 3)])
        self.run_program(scene, "-e", "kmalloc,kfree", "--to", "capture", "-o", cut := self.folder / "cut")
        self.assertEqual(self.still_open("alloc", cut), [])

    def test_a_loss_on_any_cpu_makes_no_leak(self):
        other = [free(1, OBJECT + 64), after_loss(tick(20, 12))]
        scene = self.scene([allocate(0, OBJECT), allocate(10, OBJECT + 128), allocate(30, OBJECT + 256, 32)], other)
        self.assertEqual(self.still_open("alloc", scene), [("load_msg", 1, 32)])


class Open(Kinds):
    def test_they_are_grouped_by_their_first_record_s_fields(self):
        records = [
            allocate(i, OBJECT + 64 * i, size, pid=pid) for i, (size, pid) in enumerate(((8, 11), (8, 11), (32, 12)))
        ]
        scene = self.scene(records + [free(9, OBJECT - 64)])
        self.assertEqual(self.still_open("alloc", scene, "--by", "comm"), [("bee", 1, 32), ("ant", 2, 16)])
        self.assertEqual(self.still_open("alloc", scene, "--pid", 11), [("load_msg", 2, 16)])
        self.assertEqual(
            self.rows("latency", "alloc", scene, "--open", "--by", "bytes_alloc", "--top", 1),
            [{"bytes_alloc": "32", "count": "1", "sum": "32"}],
        )

    def test_the_allocations_shown_are_the_oldest_of_the_group_that_leaks_most(self):
        sizes = (8, 11), (64, 12), (8, 11), (64, 12), (8, 11)
        scene = self.scene(
            [allocate(i, OBJECT + 64 * i, size, pid=pid) for i, (size, pid) in enumerate(sizes)]
            + [free(9, OBJECT - 64)]
        )
        shown = self.answer("latency", "alloc", scene, "--open", "--by", "comm")["oldest_open"]
        self.assertEqual(
            [(span["comm"], span["where"]) for span in shown],
            [("bee", f"ptr=={OBJECT + 64:#x}"), ("bee", f"ptr=={OBJECT + 192:#x}")],
        )

    def test_every_sort_of_kind_has_them(self):
        scene = self.scene(
            [switch(0, 0, 11), enter(1, 11), leave(2, 11), enter(3, 11, 1), wake(4, 11, 12), tick(9, 11)]
        )
        self.assertEqual(self.still_open("syscall", scene, "--sum", "id"), [("write", 1, 1)])
        self.assertEqual(self.still_open("wakeup", scene), [("bee-12", 1, None)])
        answer = self.answer("latency", scene, "--begin", "sys_enter", "--end", "sys_exit", "--key", "cpu,id", "--open")
        self.assertEqual(answer["groups"], [{"key": ["0 1"], "count": 1, "sum": None}])

    def test_mistakes_are_named(self):
        scene = self.scene([allocate(0, OBJECT), free(1, OBJECT)])
        self.assert_refused(("latency", scene, "--open"), 2, "--open needs a kind")
        self.assert_refused(("latency", "alloc", scene, "--by", "ptr"), 2, "add --open")
        self.assert_refused(("latency", "alloc", scene, "--open", "--by", "call_sit"), 2, "did you mean 'call_site'")


def rpc(time, event, task=1, **values):
    return record(time, 11, "rpc_" + event, task_id=task, client_id=3, **values)


def urb(time, step):
    return record(time, 11, "xhci_urb_" + step, urb=REQUEST, epnum=1, dir_in=1, type=2, slot_id=2)


def transfer(time, code, endpoint=3):
    return record(time, 11, "xhci_handle_event", field2=code << 24, field3=2 << 24 | endpoint << 16 | 32 << 10)


def scsi(time, step, tag=0, **values):
    return record(time, 11, "scsi_dispatch_cmd_" + step, driver_tag=tag, opcode=40, **values)


class Requests(Kinds):
    def test_each_try_of_an_rpc_is_a_span(self):
        read = {"progname": "nfs", "version": 4, "procname": "READ"}
        records = [rpc(0, "task_begin"), rpc(1, "request", **read), rpc(5, "task_end", status=-10008)]
        scene = self.scene(records + [rpc(100, "request", **read), rpc(110, "task_end")])
        self.assertEqual(self.spans("rpc", scene), [("nfsv4 READ", 0, 5), ("nfsv4 READ", 100, 110)])
        self.assertEqual(self.failures("rpc", scene), {"errno 10008": 1})

    def test_the_slow_the_failed_and_the_open_each_have_a_selection_of_their_records(self):
        steps = [(task, "task_begin", task, 0) for task in range(1, 6)]
        steps += [(10, "task_end", 4, -5), (70, "task_end", 3, 0), (80, "task_end", 2, 0), (90, "task_end", 1, 0)]
        steps += [(91, "stats_latency", 1, 0), (95, "task_begin", 1, 0), (96, "task_complete", 1, 0)]
        scene = self.scene([rpc(time, event, task, status=status) for time, event, task, status in steps])
        text = self.text("latency", "rpc", scene).replace("\\\n", "")
        selections = [shlex.split(line) for line in text.splitlines() if "--since" in line]
        shown = [[item["fields"]["task_id"] for item in self.objects(scene, *words)] for words in selections]
        self.assertEqual(shown, [[1, 1, 1], [2, 2], [4, 4], [5]])

    def test_an_urb_fails_by_its_endpoint_s_event_or_its_dequeue(self):
        stall, transaction_error, success = 6, 4, 1
        for between, expected in (
            ([transfer(1, stall)], {"EPIPE": 1}),
            ([transfer(1, stall, endpoint=4)], {}),
            ([transfer(1, transaction_error), transfer(2, success)], {}),
            ([urb(1, "dequeue")], {"ECANCELED": 1}),
        ):
            scene = self.scene([urb(0, "enqueue"), *between, urb(5, "giveback"), urb(6, "enqueue"), urb(8, "giveback")])
            self.assertEqual(self.failures("urb", scene), expected)

    def test_an_nvme_command_that_is_set_up_again_is_not_left_open(self):
        records = [record(time, 11, "nvme_setup_cmd", qid=1, cid=cid) for time, cid in ((0, 0x1005), (4, 0x2005))]
        scene = self.scene(records + [record(9, 11, "nvme_complete_rq", qid=1, cid=0x2005, status=0x4002)])
        self.assertEqual([span[1:] for span in self.spans("nvme", scene)], [(4, 9)])
        self.assertEqual((self.still_open("nvme", scene), self.failures("nvme", scene)), ([], {"status 0x4002": 1}))

    def test_scsi_commands_are_refused_time_out_and_share_tags(self):
        records = [scsi(0, "start"), scsi(1, "error"), scsi(5, "start"), scsi(30, "timeout")]
        records += [scsi(40, "start", cmnd=1), scsi(41, "start", cmnd=2), scsi(45, "done", cmnd=1, result=2)]
        scene = self.scene(records + [scsi(49, "done", cmnd=2)])
        self.assertEqual([span[1:] for span in self.spans("scsi", scene)], [(5, 30), (40, 45), (41, 49)])
        self.assertEqual(self.failures("scsi", scene), {"ETIMEDOUT": 1, "status 0x2": 1})

    def test_a_multishot_lasts_to_its_last_completion_and_a_silent_request_is_not_open(self):
        records = [record(0, 11, "io_uring_submit_req", req=REQUEST, op_str="ACCEPT")]
        records += [record(1, 11, "io_uring_submit_req", req=REQUEST + 256, op_str="WRITE", flags=0x40)]
        records += [record(5, 11, "io_uring_complete", cflags=2), record(9, 11, "io_uring_complete", req=REQUEST)]
        scene = self.scene(records)
        self.assertEqual(self.spans("uring", scene), [("ACCEPT", 0, 9)])
        self.assertEqual([self.answer("latency", "uring", scene)[fate] for fate in ("open", "no_begin")], [0, 0])

    def test_before_linux_5_19_requests_with_one_user_data_get_no_length(self):
        steps = [(0, "submit_sqe", 7), (1, "submit_sqe", 0), (2, "submit_sqe", 0)]
        steps += [(5, "complete", 0), (6, "complete", 7), (8, "complete", 0)]
        scene = self.scene([record(time, 11, "io_uring_" + step, ctx=REQUEST, user_data=n) for time, step, n in steps])
        path = scene / "events/io_uring/io_uring_complete/format"
        path.write_text(path.read_text().replace("extra1", "unused"))
        self.assertEqual(self.spans("uring", scene), [("opcode 0", 0, 6)])

    def test_fences_pair_by_context_and_number(self):
        steps = [(0, "emit", 1, 5), (1, "emit", 2, 5), (4, "signaled", 2, 5), (7, "signaled", 1, 4)]
        scene = self.scene(
            [record(t, 11, "dma_fence_" + step, context=c, seqno=n, timeline=f"ring{c}") for t, step, c, n in steps]
        )
        self.assertEqual(self.spans("fence", scene), [("ring2", 1, 4)])
        self.assertEqual(self.still_open("fence", scene), [("ring1", 1, None)])


class Tasks(Kinds):
    def test_compaction_inside_reclaim_is_a_span_of_its_own(self):
        events = ("vmscan_direct_reclaim_begin", "compaction_begin", "compaction_end", "vmscan_direct_reclaim_end")
        scene = self.scene([record(time, 11, "mm_" + event) for time, event in enumerate(events)])
        self.assertEqual(self.spans("reclaim", scene), [("compaction", 1, 2), ("direct", 0, 3)])

    def test_a_guest_s_last_exit_does_not_pair_with_the_next_task_of_that_pid(self):
        records = [switch(0, 0, 11), record(1, 11, "kvm_exit"), switch(2, 11, 12, DEAD), switch(50, 12, 11)]
        scene = self.scene(
            records + [record(t, 11, "kvm_" + e) for t, e in ((51, "entry"), (60, "exit"), (63, "entry"))]
        )
        self.assertEqual(self.spans("kvm", scene), [("0", 60, 63)])
        self.assertEqual(self.answer("latency", "kvm", scene)["exited"], 1)

    def test_a_late_timer_thread_is_split_among_its_causes(self):
        records = [record(50, 13, "irq_noise", duration=7000), record(100, 13, "timerlat", timer_latency=4000)]
        records += [record(110, 13, "irq_noise", duration=10000), record(115, 13, "softirq_noise", duration=3000)]
        records += [record(180, 13, "thread_noise", duration=60000, pid=13, comm="cat")]
        scene = self.scene(records + [record(181, 11, "timerlat", context=1, timer_latency=85000)])
        worst = self.answer("latency", "timerlat", scene)["worst"][0]
        self.assertEqual((worst["name"], worst["start"]), ("thread", built.START + 96000))
        self.assertEqual(worst["noise"], {"timer": 4000, "interrupts": 13000, "tasks": 60000, "pid": 13, "comm": "cat"})
