"""Lays out the public declarations of a folder of headers as a page."""

from __future__ import annotations

from pathlib import Path

from . import DocError, headers
from .links import anchor


def page(root: Path, words: list[str]) -> str:
    """`words` is the folder, under include/. Gives an index, then a section for each header."""
    paths = sorted(root.joinpath("include", *words).glob("*.hpp"))
    if not paths:
        raise DocError(f"there is no header in include/{'/'.join(words)}")
    index = ["| Header | Names |", "|---|---|"]
    sections = []
    for path in paths:
        source = path.read_text(encoding="utf-8")
        found = headers.declarations(source)
        if not found:
            continue
        names = ", ".join(dict.fromkeys(f"`{each.name}`" for each in found))
        index.append(f"| [{path.name}](#{anchor(path.name)}) | {names} |")
        code = found[0].text
        for before, each in zip(found, found[1:]):
            apart = before.is_type or "\n" in before.text + each.text
            code += ("\n\n" if apart else "\n") + each.text
        sections += [f"## {path.name}", *headers.remarks(source), f"```cpp\n{code}\n```"]
    return "\n\n".join(["\n".join(index), *sections])
