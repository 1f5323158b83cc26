"""Draws what versus_torch.py wrote as an SVG on standard output: a dot for each layer, by kind."""

from __future__ import annotations

import argparse
import json
import math
import re
import statistics
from collections import defaultdict
from pathlib import Path

from report import svg, text

WIDTH, LEFT, RIGHT, TOP, ROW = 880, 250, 770, 56, 34
LOWEST, HIGHEST = -2, 5  # Powers of 2. A dot beyond them is drawn at the edge.
COLOURS = {"16-bit": "#0072b2", "f32": "#e69f00"}


def kind_of(line: str) -> str:
    op = line.split()[0]
    if op == "matmul":
        return "Batched matmul" if re.search(r" a=\d+x\d+x", line) else "Linear layer"
    if op in ("conv", "dgrad", "wgrad"):
        channels, in_group = (int(size) for size in re.findall(r" [xw]=\d+x(\d+)", line))
        if channels == in_group:
            return "Stem or patch embedding" if channels <= 4 else "Dense convolution"
        return "Depthwise convolution" if in_group == 1 else "Grouped convolution"
    return "Softmax" if "softmax" in op else "Pooling" if "pool" in op else "Reduction"


def position(speed: float) -> float:
    power = min(max(math.log2(speed), LOWEST), HIGHEST)
    return LEFT + (power - LOWEST) / (HIGHEST - LOWEST) * (RIGHT - LEFT)


def dot(x: float, y: float, precision: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y}" r="3.5" fill="{COLOURS[precision]}" opacity="0.6"/>'


def plot(title: str, kinds: dict[str, list[tuple[float, str]]]) -> str:
    bottom = TOP + ROW * len(kinds)
    marks = [text(12, 24, title, 'font-size="15" font-weight="bold"')]
    marks.append(text(RIGHT + 14, TOP - 6, "Geom. mean"))
    for index, precision in enumerate(COLOURS):
        marks += [
            dot(20 + 70 * index, TOP - 10, precision),
            text(28 + 70 * index, TOP - 6, precision),
        ]
    for power in range(LOWEST, HIGHEST + 1):
        x, colour = position(2.0**power), "#555" if power == 0 else "#ddd"
        marks.append(f'<path d="M{x:.1f} {TOP}V{bottom}" stroke="{colour}"/>')
        marks.append(text(x, bottom + 16, f"{2.0**power:g}x", 'text-anchor="middle"'))
    means = {kind: statistics.geometric_mean(s for s, _ in dots) for kind, dots in kinds.items()}
    for row, kind in enumerate(sorted(kinds, key=lambda kind: -means[kind])):
        y = TOP + ROW * row + ROW // 2
        marks.append(text(12, y + 4, f"{kind} ({len(kinds[kind])})"))
        marks += [dot(position(s), y + (5 if p == "f32" else -5), p) for s, p in kinds[kind]]
        marks.append(text(RIGHT + 14, y + 4, f"{means[kind]:.2f}x"))
    caption = "Speed over PyTorch. Further right is faster."
    marks.append(text((LEFT + RIGHT) / 2, bottom + 36, caption, 'text-anchor="middle"'))
    return svg(WIDTH, bottom + 48, marks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, help="what versus_torch.py --json wrote")
    found = json.loads(parser.parse_args().json.read_text())
    kinds = defaultdict(list)
    for row in found["rows"]:
        speed = row["torch_microseconds"] / row["microseconds"]["raced"]
        kinds[kind_of(row["line"])].append((speed, "16-bit" if "f16" in row["line"] else "f32"))
    title = f"{len(found['rows'])} layers: {found['installation']}"
    print(plot(title, kinds), end="")


if __name__ == "__main__":
    main()
