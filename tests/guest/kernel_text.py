"""Holds the program's text against the kernel's own for the same buffer, record by record."""
import itertools
import re
from typing import NamedTuple

NOTE = re.compile(rb"^(#.*|CPU:\d+ \[LOST .*)\n", re.M)
TASK = re.compile(rb"^.{16}(?=-\d+ )")
UNKNOWN = re.compile(rb"<\?[^<>\n]*>")


class Comparison(NamedTuple):
    exact: int
    with_unknowns: int  # equal, but for what the capture cannot tell
    wrong: list[tuple[bytes, bytes]]  # the kernel's line, and ours

    def __str__(self) -> str:
        counts = f"{self.exact} lines are exact, {self.with_unknowns} hold a <?...>, {len(self.wrong)} are wrong"
        return counts + "".join(f"\n  kernel: {kernel!r}\n  ours:   {ours!r}" for kernel, ours in self.wrong[:3])


def compare(kernel_text: bytes, our_text: bytes, has_names: bool = True) -> Comparison:
    """`has_names` is false for a capture with no saved_cmdlines, where a task that never switches has no name."""
    exact, with_unknowns, wrong = 0, 0, []
    lines = (NOTE.sub(b"", text).split(b"\n") for text in (kernel_text, our_text))
    for kernel, ours in itertools.zip_longest(*lines, fillvalue=b"(no line)"):
        # Where the kernel has forgotten a task's name, we may know it from other records.
        if kernel.lstrip().startswith(b"<...>-"):
            kernel, ours = TASK.sub(b"", kernel), TASK.sub(b"", ours)
        elif not has_names and ours.lstrip().startswith(b"<...>-"):
            ours = TASK.sub(b"<?comm>", ours)
        if kernel == ours:
            exact += 1
        elif re.fullmatch(b".*".join(map(re.escape, UNKNOWN.split(ours))), kernel):
            with_unknowns += 1
        else:
            wrong.append((kernel, ours))
    return Comparison(exact, with_unknowns, wrong)
