"""Fetches Debian packages of any suite and architecture into a cache, without installing them."""
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "ftdecode"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
PACKAGE_OF = {"perf": "linux-perf"}  # else a program's package has its name


def output_of(*command: object, cwd: Path | str | None = None) -> str:
    return subprocess.run(list(map(str, command)), check=True, text=True, stdout=subprocess.PIPE, cwd=cwd).stdout


def apt_options(suite: str, architecture: str) -> list[str]:
    """Points apt at package lists of its own, from the mirror that this machine uses."""
    state = CACHE / f"apt-{suite}-{architecture}"
    settings = {
        "Dir::Etc::SourceList": state / "sources.list",
        "Dir::Etc::SourceParts": "/dev/null",
        "Dir::State::Lists": state / "lists",
        "Dir::State::status": "/dev/null",
        "Dir::Cache": state,
        "APT::Architecture": architecture,
        "APT::Architectures": architecture,
        "APT::Sandbox::User": "root",
        "Acquire::Languages": "none",
    }
    options = [f"-o{name}={value}" for name, value in settings.items()]
    if not any(state.glob("lists/*Packages*")):
        mirror = output_of("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()[0]
        (state / "lists/partial").mkdir(parents=True, exist_ok=True)
        (state / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirror} {suite} main\n")
        output_of("apt-get", *options, "update")
    return options


def unpack(suite: str, architecture: str, package: str, dependencies: str = "") -> Path:
    """The root of a package's files, with those of its dependencies whose names match the regex."""
    root = CACHE / f"{package}-{suite}-{architecture}"
    if root.exists():
        return root
    options, names = apt_options(suite, architecture), [package]
    for name in names:
        needed = re.findall(r"Depends: ([^<\s]+)$", output_of("apt-cache", *options, "depends", name), re.M)
        names += sorted({each for each in needed if re.fullmatch(dependencies, each)} - set(names))
    with tempfile.TemporaryDirectory(dir=CACHE) as work:
        output_of("apt-get", *options, "download", *names, cwd=work)
        for deb in Path(work).glob("*.deb"):
            output_of("dpkg-deb", "--extract", deb, Path(work, "root"))
        Path(work, "root").rename(root)
    return root


def install_program(suite: str, architecture: str, name: str, root: Path, seen_as: Path) -> Path:
    """Puts a program and its libraries under `root`, which is `seen_as` where it runs. Returns its starter."""
    files = unpack(suite, architecture, PACKAGE_OF.get(name, name), r"z?lib(?!perl$|.*-stdlib|.*-minimal).+")
    available = {path.name: path for path in files.rglob("*.so*") if path.is_file()}
    program = next(path for path in files.glob(f"**/bin/{name}") if path.is_file())
    loader = Path(re.findall(r"interpreter: (.+)\]", output_of("readelf", "--segments", program))[0]).name
    wanted = {name: program, loader: available[loader]}
    unread = [program]
    for path in unread:
        for library in set(re.findall(r"NEEDED.*\[(.+)\]", output_of("readelf", "--dynamic", path))) - set(wanted):
            wanted[library] = available[library]
            unread.append(available[library])
    private = Path("opt", name)
    for folder in private, Path("bin"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    for file_name, path in wanted.items():
        shutil.copy(path, root / private / file_name)
    home, starter = seen_as / private, root / "bin" / name
    words = shlex.join(map(str, [home / loader, "--library-path", home, home / name]))
    starter.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
    starter.chmod(0o755)
    return starter


def newest(name: str) -> Path:
    """A program from Debian unstable that runs on this machine."""
    root = CACHE / "unstable"
    if (root / "bin" / name).exists():
        return root / "bin" / name
    return install_program("sid", output_of("dpkg", "--print-architecture").strip(), name, root, root)
