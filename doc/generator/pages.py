"""Finds the generated parts of a Markdown page, and fills them."""

from __future__ import annotations

import re
from typing import Callable, List

from . import DocError

Maker = Callable[[List[str]], str]

START = "<!-- generated:"
END = "<!-- /generated -->"
PART = re.compile(rf"^({START} (\w+)([^\n]*) -->\n)((?:(?!^{START}).)*?)^{END}$", re.M | re.S)
CPP_FENCE = re.compile(r"\s*(```|~~~)+\s*(c|cc|cpp|cxx|c\+\+|cuda|hpp)\s*$", re.I)


def regenerate(text: str, makers: dict[str, Maker]) -> str:
    """Fills each part with what the maker that it names gives for the words after the name."""

    def fill(part: re.Match[str]) -> str:
        if part[2] not in makers:
            raise DocError(f"'{part[2]}' is not one of {', '.join(makers)}")
        return f"{part[1]}{makers[part[2]](part[3].split())}\n{END}"

    for marker in (START, END):
        if len(re.findall(f"^{marker}", text, re.M)) != len(PART.findall(text)):
            raise DocError(f"the markers '{START} ... -->' and '{END}' are not in pairs")
    return PART.sub(fill, text)


def handwritten_code(text: str) -> list[tuple[int, str]]:
    """The line and the fault for each C++ block outside a generated part."""
    by_hand = PART.sub(lambda part: "\n" * part[0].count("\n"), text)
    return [
        (number, "this C++ block is not generated; cut it from a file that CI compiles")
        for number, line in enumerate(by_hand.splitlines(), 1)
        if CPP_FENCE.match(line)
    ]
