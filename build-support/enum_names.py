"""Lists cuDNN's enumerators, which it has no function to name: enum_names.py OUTPUT INCLUDE_DIR.

Each output line is {"enum type", value, "name"}.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path


def enumerators(header: str) -> Iterator[tuple[str, int, str]]:
    header = re.sub(r"/\*.*?\*/|//[^\n]*", "", header, flags=re.DOTALL)
    for body, enum in re.findall(r"typedef\s+enum\s*\{([^}]*)\}\s*(cudnn\w+)", header):
        value = -1
        for name, given in re.findall(r"(CUDNN_\w+)[^=,]*(?:=\s*(\w+))?", body):
            if given and not given.isdigit():
                continue  # An alias of another enumerator.
            value = int(given) if given else value + 1
            yield enum, value, name


def newer_enumerators() -> Iterator[tuple[str, int, str]]:
    table = Path(__file__).with_name("newer_enumerators.txt").read_text("utf-8")
    for enum, first, prefix, rests in re.findall(r"^(\w+) (\d+) (\w+)((?:\n  .*)+)", table, re.M):
        for value, rest in enumerate(rests.split(), int(first)):
            yield enum, value, prefix + rest


def main(output: str, include_dir: str) -> None:
    # Distributions may keep the real headers in a multiarch folder, beside links to them.
    real = (Path(include_dir) / "cudnn.h").resolve().parent
    headers = sorted({*Path(include_dir).glob("cudnn*.h"), *real.glob("cudnn*.h")})
    text = "".join(path.read_text("utf-8", "replace") for path in headers)
    found = {name: (enum, value) for enum, value, name in enumerators(text)}
    if not found:
        sys.exit(f"no cuDNN enumerators in {include_dir}")
    for enum, value, name in newer_enumerators():
        if found.setdefault(name, (enum, value)) != (enum, value):
            sys.exit(f"{name} is {found[name][1]} in {include_dir}, where {value} was expected")
    lines = [f'{{"{enum}", {value}, "{name}"}},\n' for name, (enum, value) in found.items()]
    Path(output).write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
