"""Writes text files as C++ initialisers: embed.py OUTPUT FILE... gives {"stem", "text"}, each."""

import sys
from pathlib import Path


def main(output: str, *inputs: str) -> None:
    entries = [
        f'{{"{p.stem}", R"embedded({p.read_text("utf-8")})embedded"}},\n' for p in map(Path, inputs)
    ]
    Path(output).write_text("".join(entries), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
