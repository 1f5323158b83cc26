"""Cuts code from between `// [name]` and `// [/name]` in a source file."""

from __future__ import annotations

import textwrap
from pathlib import Path

from . import DocError


def code_block(root: Path, words: list[str]) -> str:
    """`words` are the file and the region's name."""
    if len(words) != 2:
        raise DocError(f"code needs a file and a region, not '{' '.join(words)}'")
    file, name = words
    lines = (root / file).read_text(encoding="utf-8").splitlines()
    bare = [line.strip() for line in lines]
    start, end = f"// [{name}]", f"// [/{name}]"
    if bare.count(start) != 1 or end not in bare[bare.index(start) :]:
        raise DocError(f"{file} needs one '{start}', and '{end}' after it")
    code = textwrap.dedent("\n".join(lines[bare.index(start) + 1 : bare.index(end)]))
    return f"```cpp\n{code}\n```"
