"""Checks that relative links lead to a file, and to a heading if they name one."""

from __future__ import annotations

import re
from pathlib import Path

FENCED = re.compile(r"^```.*?^```$", re.M | re.S)
LINK = re.compile(r"\]\((?![a-z]+:)([^)#\s]*)(?:#([^)\s]*))?\)")


def prose(text: str) -> list[str]:
    """The page's lines, with those of code blocks left empty."""
    return FENCED.sub(lambda block: "\n" * block[0].count("\n"), text).splitlines()


def anchor(heading: str) -> str:
    return re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-")


def anchors(text: str) -> set[str]:
    return {anchor(line.lstrip("#")) for line in prose(text) if re.match(r"#+ ", line)}


def broken(page: Path, files: dict[Path, str]) -> list[tuple[int, str]]:
    """The line and the fault for each bad link. `files` outranks what is on disk."""
    faults = []
    for number, line in enumerate(prose(files[page]), 1):
        for name, heading in LINK.findall(re.sub(r"`[^`]*`", "", line)):
            target = (page.parent / name).resolve() if name else page
            if target not in files and not target.exists():
                faults.append((number, f"broken link: there is no {name}"))
            elif heading and target.suffix == ".md":
                text = files.get(target) or target.read_text(encoding="utf-8")
                if heading not in anchors(text):
                    faults.append((number, f"broken link: {target.name} has no #{heading}"))
    return faults
