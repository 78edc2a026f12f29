"""Writes a version 6 trace.dat without the program, as trace-cmd.dat.v6(5) describes it."""
import re
import struct

CPUSTAT, BUFFER, TRACECLOCK, UNAME = 2, 3, 4, 5


def assemble(files, buffers, options=(), order="<", long_size=8, page_size=4096):
    """`files` holds bytes by their path in a capture. `buffers` holds each CPU's pages by instance, the top first."""

    def sized(code, data):
        data = data.encode() if isinstance(data, str) else data
        return struct.pack(order + code, len(data)) + data

    def formats(system):
        texts = [text for name, text in files.items() if name.startswith(f"events/{system}/")]
        return struct.pack(order + "I", len(texts)) + b"".join(sized("Q", text) for text in texts)

    def buffer(at, cpus):
        clocks = sized("Q", files["trace_clock"])
        offset = start = -(-(at + 10 + 16 * len(cpus) + len(clocks)) // page_size) * page_size
        table = b"flyrecord\0"
        for pages in cpus:
            table += struct.pack(order + "QQ", offset, len(pages))
            offset += len(pages)
        return (table + clocks).ljust(start - at, b"\0") + b"".join(cpus)

    def head(offsets):
        systems = sorted({name.split("/")[1] for name in files if name.endswith("/format")} - {"ftrace"})
        instances = [struct.pack(order + "Q", at) + name.encode() + b"\0" for name, at in offsets.items() if name]
        listed = [*options, (TRACECLOCK, b"\0"), *((BUFFER, instance) for instance in instances)]
        parts = [
            b"\x17\x08Dtracing6\0" + struct.pack(order + "BBI", order == ">", long_size, page_size),
            b"header_page\0" + sized("Q", files["events/header_page"]),
            b"header_event\0" + sized("Q", files.get("events/header_event", b"")),
            formats("ftrace") + struct.pack(order + "I", len(systems)),
            *(system.encode() + b"\0" + formats(system) for system in systems),
            sized("I", files["kallsyms"]) + sized("I", files.get("printk_formats", b"")),
            sized("Q", files["saved_cmdlines"]) + struct.pack(order + "I", len(buffers[""])),
            b"options  \0",
            *(struct.pack(order + "H", number) + sized("I", data) for number, data in listed),
            b"\0\0",
        ]
        return b"".join(parts)

    size, data, offsets = len(head(dict.fromkeys(buffers, 0))), b"", {}
    for name, cpus in buffers.items():
        offsets[name] = size + len(data)
        data += buffer(offsets[name], cpus)
    return head(offsets) + data


def wrap_as_trace_dat(capture, path):
    """The capture's own pages, unchanged."""
    sides = "events/header_page events/header_event trace_clock kallsyms printk_formats saved_cmdlines".split()
    paths = [*(capture / name for name in sides), *sorted(capture.glob("events/*/*/format"))]
    files = {str(path.relative_to(capture)): path.read_bytes() for path in paths}
    cpus = [capture / f"per_cpu/cpu{number}" for number in range(len(list(capture.glob("per_cpu/*"))))]
    options = [(CPUSTAT, f"CPU: {number}\n{(cpu / 'stats').read_text()}\0") for number, cpu in enumerate(cpus)]
    options.append((UNAME, f"Linux guest {(capture / 'version').read_text().split()[2]}\0"))
    header = re.findall(rb"offset:(\d+);\s+size:(\d+)", files["events/header_page"])
    machine = ">" if "s390" in capture.parent.name else "<", int(header[1][1]), sum(map(int, header[-1]))
    pages = [(cpu / "trace_pipe_raw").read_bytes() for cpu in cpus]
    path.write_bytes(assemble(files, {"": pages}, options, *machine))
    return path
