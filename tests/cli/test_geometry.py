"""The machine's word size comes from the shape of its pages, whatever their records hold."""
import random
import struct

import built
from support import Case


def unknown_records(chance):
    """Their ID has no format, and their fields can be misread as short records of a known event."""
    words = [1, 2, built.IDS["sample"], built.IDS["sample"] << 16 | 1]
    return [
        built.Record(built.START + index, "", struct.pack("<HH11I", 1, 0, *chance.choices(words, k=11)))
        for index in range(100)
    ]


class WordSize(Case):
    def test_records_with_no_format_do_not_change_it(self):
        for seed in range(6):
            for size in (None, 1000):
                with self.subTest(seed=seed, size=size):
                    pages = built.pages(unknown_records(random.Random(seed)))[:size]
                    capture = built.capture(self.folder / f"{seed}-{size}", {0: pages}, current_tracer="blk\n")
                    self.assertIn(b"64-bit little-endian", self.run_program("info", capture, status=3).stdout)
