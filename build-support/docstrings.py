"""Writes the `///` comments of the public headers as a C++ table of Python docstrings.

usage: docstrings.py OUTPUT HEADER...

The keys are such as "Graph", "Graph.matmul", and "Graph.*", which has the type's comment and then
those of its members. A second overload is "Graph.reduce 2".
"""

from __future__ import annotations

import json
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Iterator

TYPE = re.compile(r" *(?:class|struct|enum class) (?:CUDNNKIT_API )?(\w+)[^;]*\{")
MEMBER = re.compile(r"(\w+)(?:\(| =|\{|[;,])")
TEMPLATE_ARGUMENTS = re.compile(r"<.*?>+")


def comments_of(header: Path) -> Iterator[tuple[str, str]]:
    """Gives each line of a comment, with the dotted name of what it describes."""
    scopes: list[str] = []
    waiting: list[str] = []
    overloads: Counter[str] = Counter()
    name = ""
    for line in header.read_text().splitlines():
        code, _, comment = line.partition("///")
        opened = TYPE.match(code)
        declared = opened or MEMBER.search(TEMPLATE_ARGUMENTS.sub("", code))
        if declared:
            name = ".".join([*scopes, declared[1]])
            overloads[name] += 1
            name += f" {overloads[name]}" if overloads[name] > 1 else ""
            yield from ((name, text) for text in waiting)
            waiting = []
        if comment.startswith("<"):
            yield name, comment[1:].strip()
        elif comment:
            waiting.append(comment.strip())
        if opened and not code.rstrip().endswith("};"):
            scopes.append(opened[1])
        elif code.strip() == "};":
            scopes.pop()


def main() -> None:
    output, *headers = map(Path, sys.argv[1:])
    lines = defaultdict(list)
    for header in headers:
        for name, text in comments_of(header):
            lines[name].append(text.replace("::", "."))
    table = {name: "\n".join(texts) for name, texts in lines.items()}
    for name, texts in lines.items():
        owner, _, member = name.rpartition(".")
        table.setdefault(f"{name}.*", table[name])
        if owner:
            known = table.get(f"{owner}.*", "")
            table[f"{owner}.*"] = f"{known}\n\n{member.split()[0]}: {' '.join(texts)}".lstrip()
    rows = (f"{{{json.dumps(name)}, {json.dumps(text)}}},\n" for name, text in table.items())
    output.write_text("".join(rows))


if __name__ == "__main__":
    main()
