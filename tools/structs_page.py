"""Prints docs/structs.md from the C headers: python tools/structs_page.py > docs/structs.md"""

import re

from edgeq.csource import FORMAT, PROTOCOL, RUNTIME_DIR

HEADERS = {"eq_format.h": FORMAT, "eq_params.h": FORMAT, "agent/eq_protocol.h": PROTOCOL}
COMMENT = r"/\*((?:(?!\*/).)*)\*/"


def sentence(comment):
    return " ".join(re.sub(r"\n \*", " ", comment).split()).replace("|", "\\|")


def struct_table(header, name, body):
    yield "| Offset | Field | Type | Note |\n|--:|---|---|---|"
    fields = re.findall(rf"(\w+) (\w+)(?:\[(\w+)\])?; *(?:{COMMENT})?", body, re.DOTALL)
    for kind, field, count, note in fields:
        length = header[count[3:]] if count.startswith("EQ_") else count
        shown = kind.removesuffix("_t") + (f"[{length}]" if count else "")
        yield f"| {header.offset(name, field)} | `{field}` | {shown} | {sentence(note)} |"


def enum_table(header, body):
    yield "| Constant | Value | Note |\n|---|--:|---|"
    for above, name, value, note in re.findall(
        rf"(?:\n *{COMMENT}\s*)?(EQ_\w+)(?: = ([^,/\n]+?))?(?:,|(?=\s*(?:/\*|$))) *(?:{COMMENT})?",
        body,
        re.DOTALL,
    ):
        yield f"| `{name}` | {value or header[name[3:]]} | {sentence(above + note)} |"


def main():
    print("# Structs and constants\n")
    print(
        "Every byte of the [image](image.md) and the [protocol](protocol.md), generated from the C"
    )
    print("headers by `tools/structs_page.py`. All is little-endian, with no padding.")
    for file, header in HEADERS.items():
        print(f"\n## `{file}`")
        text = (RUNTIME_DIR / file).read_text().split("#include", 1)[1]
        pattern = rf"^(?:{COMMENT}\s*)?(?:(typedef struct|enum) \{{(.*?)\}} ?(\w*);)?"
        for note, kind, body, name in re.findall(pattern, text, re.DOTALL | re.MULTILINE):
            if name:
                print(f"\n### `{name}`, {header.size(name)} bytes")
            if note:
                print(f"\n{sentence(note)}")
            if kind:
                print(
                    "",
                    *struct_table(header, name, body) if name else enum_table(header, body),
                    sep="\n",
                )


if __name__ == "__main__":
    main()
