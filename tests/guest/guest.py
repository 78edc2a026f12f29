#!/usr/bin/env python3
"""Boots a Debian kernel under QEMU, runs scenarios in it, and keeps a capture of each in OUT/SCENARIO.

A scenario is a shell script that uses the words of `init`. Its comments may ask for more:

    # needs: perf          programs from the kernel's own Debian suite
    # modules: veth nvme   modules for `load`
    # boot: nosmt          more of the kernel's command line
    # reboots              the guest may restart with its memory kept; the scenario then runs again

The guest has no network device. Packages are kept in ~/.cache/ftdecode.
"""
import argparse
import lzma
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple, Sequence

sys.dont_write_bytecode = True
from debian import install_program, output_of, unpack

HERE = Path(__file__).resolve().parent
CPUS = 4
USUAL_MODULES = ["virtio_pci", "virtio_blk", "crc32c_generic", "ext4"]
PATIENCE = 3600  # seconds; only so that a hang fails


class Machine(NamedTuple):
    architecture: str  # as Debian names it
    flavour: str
    compiler: str
    console: str
    qemu: str
    bus: str = "pci"


MACHINES = {
    "x86_64": Machine("amd64", "amd64", "x86_64-linux-gnu", "ttyS0", "x86_64 -M q35 -cpu max,la57=off"),
    "i386": Machine("i386", "686-pae", "i686-linux-gnu", "ttyS0", "i386 -M q35"),
    "arm64": Machine("arm64", "arm64", "aarch64-linux-gnu", "ttyAMA0", "aarch64 -M virt -cpu cortex-a72"),
    "arm": Machine("armhf", "armmp", "arm-linux-gnueabihf", "ttyAMA0", "arm -M virt,highmem=off"),
    "ppc64le": Machine("ppc64el", "powerpc64le", "powerpc64le-linux-gnu", "hvc0", "ppc64 -M pseries -vga none"),
    "s390x": Machine("s390x", "s390x", "s390x-linux-gnu", "ttysclp0", "s390x -M s390-ccw-virtio", "ccw"),
}
SUITES = {"5.10": "bullseye", "6.1": "bookworm", "6.12": "trixie", "7.3": "trixie-backports"}
KERNEL_HELP = f"MACHINE-VERSION[-rt], from {' '.join(MACHINES)} and {' '.join(SUITES)}"


class Kernel:
    def __init__(self, name: str) -> None:
        parts = re.fullmatch(r"(\w+)-([\d.]+)(-rt)?", name)
        if not parts or parts[1] not in MACHINES or parts[2] not in SUITES:
            raise argparse.ArgumentTypeError(f"{name} is not {KERNEL_HELP}")
        self.name, self.machine, self.suite = name, MACHINES[parts[1]], SUITES[parts[2]]
        self.package = f"linux-image{parts[3] or ''}-{self.machine.flavour}"

    def files(self) -> Path:
        parts = r"linux-(image|base|binary|modules)-\d.*"
        return unpack(self.suite, self.machine.architecture, self.package, parts)


def asked_for(scenarios: Sequence[Path], word: str) -> list[str]:
    return [rest for path in scenarios for rest in re.findall(rf"^# {word}\b:?(.*)", path.read_text(), re.M)]


def add_modules(files: Path, names: Sequence[str], target: Path) -> None:
    """Each gets a list, NAME.order, of what `load` inserts for it. One that is built in has an empty list."""
    if not (files / "lib").exists():
        (files / "lib").symlink_to("usr/lib")
    release = next((files / "lib/modules").iterdir())
    if not (release / "modules.dep").exists():
        output_of("depmod", "--basedir", files, release.name)
    for name in names:
        query = ["modprobe", "--dirname", str(files), "--set-version", release.name, "--show-depends", name]
        paths = re.findall(r"^insmod (\S+)", subprocess.run(query, text=True, capture_output=True).stdout, re.M)
        with open(target / f"{name}.order", "w") as order:
            for path in map(Path, paths):
                module, data = path.name.removesuffix(".xz"), path.read_bytes()
                (target / module).write_bytes(lzma.decompress(data) if path.suffix == ".xz" else data)
                print(module, file=order)


def make_initramfs(kernel: Kernel, scenarios: Sequence[Path], programs: Sequence[Path], work: Path) -> Path:
    root, machine, files = work / "root", kernel.machine, kernel.files()
    for folder in "bin", "boot", "modules", "scenarios":
        (root / folder).mkdir(parents=True)
    output_of("make", "-s", "static", f"CC={machine.compiler}-gcc", f"BUILD={root / 'bin'}", cwd=HERE.parents[1])
    for path in unpack("bookworm", machine.architecture, "busybox-static") / "bin/busybox", *programs:
        shutil.copy(path, root / "bin")
    for name in set(" ".join(asked_for(scenarios, "needs")).split()):
        install_program(kernel.suite.removesuffix("-backports"), machine.architecture, name, root, Path("/"))
    for number, path in enumerate(scenarios):
        shutil.copy(path, root / f"scenarios/{number:02}-{path.stem}")
    shutil.copy(HERE / "init", root)
    shutil.copy([*files.glob("boot/config*"), *files.glob("usr/lib/modules/*/config")][0], root / "boot/config")
    add_modules(files, USUAL_MODULES + " ".join(asked_for(scenarios, "modules")).split(), root / "modules")
    output_of("sh", "-c", "find . | cpio --quiet --create --format=newc > ../initramfs", cwd=root)
    return work / "initramfs"


def record(kernel: Kernel, out: Path, scenarios: Sequence[Path], programs: Sequence[Path] = ()) -> None:
    """`programs` go into the guest's /bin, beside busybox and ftdecode-save."""
    machine, image = kernel.machine, next(path for path in kernel.files().rglob("vmlinu[xz]*") if path.is_file())
    line = f"console={machine.console} loglevel=1 panic=-1 no_hash_pointers mitigations=off"
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        command = f"qemu-system-{machine.qemu} -smp {CPUS} -m 2048 -nic none -nographic".split()
        # With a thread for each CPU, the kernel's patching of its own code can crash it.
        command += ["-accel", "tcg,thread=single"]
        command += ["-kernel", str(image), "-initrd", str(make_initramfs(kernel, scenarios, programs, work))]
        command += ["-append", line + "".join(asked_for(scenarios, "boot"))]
        command += [] if asked_for(scenarios, "reboots") else ["-no-reboot"]
        for disk, size in ("out", "4G"), ("later", "4G"), ("ext4", "128M"):
            output_of("truncate", "--size", size, work / disk)
            command += ["-drive", f"if=none,id={disk},format=raw,cache=unsafe,file={work / disk}"]
            command += ["-device", f"virtio-blk-{machine.bus},drive={disk},serial={disk}"]
        output_of("mkfs.ext4", "-q", work / "ext4")
        subprocess.run(command, check=True, stdin=subprocess.DEVNULL, timeout=PATIENCE)
        out.mkdir(parents=True, exist_ok=True)
        if not "".join(output_of("tar", "-xmvf", work / disk, "-C", out) for disk in ("out", "later")):
            sys.exit("The guest stopped before it saved anything.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", type=Path, action="append", default=[], help="a static one, for the guest's /bin")
    parser.add_argument("kernel", type=Kernel, help=KERNEL_HELP)
    parser.add_argument("out", type=Path)
    parser.add_argument("scenarios", type=Path, nargs="+")
    options = parser.parse_args()
    record(options.kernel, options.out, options.scenarios, options.program)


if __name__ == "__main__":
    main()
