"""The crash dump among the fixtures, and ways to find and change things in its memory."""
import functools
import re
import struct
import sys

from support import ROOT, SCRATCH, tool

sys.path += [str(ROOT / "fixtures/dump"), str(ROOT / "tests/dump")]
import forms

# struct buffer_page in the fixture's kernel, from kernel/trace/ring_buffer.c
NEXT, PREV, WRITE, ENTRIES, REAL_END, DATA = 0, 8, 16, 32, 40, 56
LINK_FLAGS = 3


@functools.cache
def dump_fixture():
    """A folder with the dump `vmcore`, and the kernel's own kernel.txt, second.txt and snapshot.txt."""
    folder = SCRATCH / "dump"
    folder.mkdir()
    tool("tar", "-xJf", ROOT / "fixtures/dump/x86_64-6.12.tar.xz", "-C", folder)
    return folder


@functools.cache
def original():
    return forms.from_elf((dump_fixture() / "vmcore").read_bytes())


class Memory:
    """A copy of the fixture's memory. Addresses are those of the kernel's map of all memory."""

    def __init__(self):
        self.dump = forms.Dump(original().notes, dict(original().pages))
        # The kernel put mem_section near the top of memory, and starts that map on a whole GiB.
        self.base = (self.noted("SYMBOL(mem_section)") - max(self.dump.pages) + (1 << 29)) >> 30 << 30

    def noted(self, key, base=16):
        return int(re.search(re.escape(key).encode() + rb"=(-?\w+)", self.dump.notes)[1], base)

    def in_image(self, address):
        """The same place as an address in the kernel's image."""
        return self.base + address - 0xFFFFFFFF80000000 + self.noted("NUMBER(phys_base)", 10)

    def page_of(self, address):
        return (address - self.base) // forms.PAGE * forms.PAGE

    def find(self, pattern):
        return [
            self.base + physical + page.index(pattern) for physical, page in self.dump.pages.items() if pattern in page
        ]

    def read(self, address, size):
        pages = range(self.page_of(address), self.page_of(address + size - 1) + 1, forms.PAGE)
        return b"".join(self.dump.pages[page] for page in pages)[address % forms.PAGE :][:size]

    def long(self, address):
        return struct.unpack("<Q", self.read(address, 8))[0]

    def put(self, address, data):
        page, at = self.dump.pages[self.page_of(address)], address % forms.PAGE
        self.dump.pages[self.page_of(address)] = (page[:at] + data + page[at + len(data) :])[: forms.PAGE]

    def put_long(self, address, value):
        self.put(address, struct.pack("<Q", value))

    def drop(self, address):
        del self.dump.pages[self.page_of(address)]

    @functools.cached_property
    def last_page(self):
        """The buffer_page that holds the last marker. Its CPU wrote on no later one."""
        (marker,) = self.find(b"the last words")
        owners = [pointer - DATA for pointer in self.find(struct.pack("<Q", marker // forms.PAGE * forms.PAGE))]
        return next(
            page for page in owners if self.long(page + WRITE) & 0xFFFFF == self.long(self.long(page + DATA) + 8)
        )

    def back(self, page, steps):
        for _ in range(steps):
            page = self.long(page + PREV) & ~LINK_FLAGS
        return page
