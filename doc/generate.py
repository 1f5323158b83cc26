#!/usr/bin/env python3
"""Rewrites the generated parts of README.md and doc/, or checks that they are current."""

from __future__ import annotations

import argparse
import difflib
import sys
from pathlib import Path

from generator import DocError, figures, links, pages, reference, routes, snippets
from generator.tool import Tool

ROOT = Path(__file__).resolve().parent.parent


def wanted_files(tool: Tool) -> dict[Path, str]:
    """What each page and figure should hold."""
    makers: dict[str, pages.Maker] = {
        "code": lambda words: snippets.code_block(ROOT, words),
        "output": tool.transcript,
        "reference": lambda words: reference.page(ROOT, words),
        "routes": lambda words: routes.table(tool, words),
    }
    files = {ROOT / "doc/figures" / name: svg for name, svg in figures.draw_all().items()}
    for path in [ROOT / "README.md", *sorted((ROOT / "doc").rglob("*.md"))]:
        try:
            files[path] = pages.regenerate(path.read_text(encoding="utf-8"), makers)
        except DocError as error:
            raise DocError(f"{path.relative_to(ROOT)}: {error}") from error
    return files


def drift(path: Path, old: str, new: str) -> str:
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), n=1, lineterm=""))
    return "\n".join([f"{path.relative_to(ROOT)}: out of date; run doc/generate.py", *lines[2:32]])


def faults_of(path: Path, files: dict[Path, str]) -> list[str]:
    """What is wrong with a page, and cannot be put right by generating it again."""
    found = pages.handwritten_code(files[path]) + links.broken(path, files)
    return [f"{path.relative_to(ROOT)}:{line}: {fault}" for line, fault in found]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail on drift")
    parser.add_argument("tool", type=Path, help="the cudnnkit command of the volta stack")
    options = parser.parse_args()
    try:
        files = wanted_files(Tool(options.tool))
    except (DocError, OSError) as error:
        print(error, file=sys.stderr)
        return 2

    faults = []
    for path, new in files.items():
        old = path.read_text(encoding="utf-8") if path.exists() else ""
        if old != new and options.check:
            faults.append(drift(path, old, new))
        elif old != new:
            path.write_text(new, encoding="utf-8")
            print(f"wrote {path.relative_to(ROOT)}")
        if path.suffix == ".md":
            faults += faults_of(path, files)
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
