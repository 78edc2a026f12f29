"""Builds a capture of one event of a test's own, on the machine of built.py."""
import struct

import built


def capture(folder, fields, print_fmt, rows, name="demo/e", common=built.COMMON, header=(0, 0, 11), **sides):
    """`fields` are as in built.EVENTS. Each row holds their values, then any bytes that follow them."""
    layout, text = "<", ""
    for declaration, code in [*common, *fields]:
        if declaration:  # else bytes that the format does not declare
            text += (
                f"\tfield:{declaration};\toffset:{struct.calcsize(layout)};\tsize:{struct.calcsize('<' + code)};"
                f"\tsigned:{int(code in 'biq')};\n"
            )
        layout += code
    records = []
    for index, row in enumerate(rows):
        data = struct.pack(layout, 77, *header, *row[: len(fields)]) + b"".join(row[len(fields) :])
        records.append(built.Record(built.START + 1000 * index, name, data + bytes(-len(data) % 4)))
    built.write(built.raw(folder, 0), built.pages(records))
    built.write(folder / "events/header_page", built.HEADER_PAGE)
    built.write(
        folder / "events" / name / "format",
        f"name: {name.split('/')[1]}\nID: 77\nformat:\n{text}\nprint fmt: {print_fmt}\n",
    )
    defaults = {
        "saved_cmdlines": built.cmdlines(),
        "kallsyms": built.KALLSYMS,
        "version": "Linux version 6.12.0 (me@here)\n",
        "trace_clock": "[local]\n",
    }
    for side, content in {**defaults, **sides}.items():
        built.write(folder / side, content)
    return folder
