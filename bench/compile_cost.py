#!/usr/bin/env python3
"""Prints the seconds and peak megabytes of compiling a file that includes every public header.

usage: compile_cost.py COMPILER [FLAG...]
"""

from __future__ import annotations

import os
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

INCLUDE = Path(__file__).resolve().parent.parent / "include"
PROGRAM = """
namespace ck = cudnnkit;

void layer(ck::Context& context, const void* input, const void* filter, void* result) {
  ck::Graph graph{ck::f16};
  const auto x = graph.input("x", {8, 64, 56, 56}, ck::channels_last);
  const auto w = graph.input("w", {64, 64, 3, 3}, ck::channels_last);
  const auto y = graph.output("y", graph.relu(graph.conv(x, w, ck::Conv{}.padding(1))));
  ck::compile(context, graph).run(context, {{x, input}, {w, filter}, {y, result}});
}
"""


def seconds_to_compile(compiler: list[str]) -> float:
    headers = sorted(path.relative_to(INCLUDE) for path in INCLUDE.rglob("*.hpp"))
    source = "".join(f"#include <{header}>\n" for header in headers) + PROGRAM
    flags = ["-std=c++17", "-O2", f"-I{INCLUDE}", "-x", "c++", "-c", "-", "-o", os.devnull]
    start = time.perf_counter()
    subprocess.run(compiler + flags, input=source, text=True, check=True)
    return time.perf_counter() - start


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    try:
        seconds = statistics.median(seconds_to_compile(sys.argv[1:]) for _ in range(3))
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"compile_cost.py: {error}")
    kibibytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(f"{seconds:.2f} {kibibytes * 1024 / 1e6:.0f}")


if __name__ == "__main__":
    main()
