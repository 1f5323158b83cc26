#!/usr/bin/env python3
"""Turns the JSON of cudnnkit-bench into Markdown tables, on standard output, and an SVG plot."""

from __future__ import annotations

import argparse
import json
import math
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

# Each section's title, its groups of cases, and the contender that the plot compares with.
SECTIONS = [
    ("Exact f32 matmul", ["exact_matmul"], "cuBLAS"),
    ("Tensor-core matmul", ["tensor_core_matmul"], "first choice"),
    ("Convolutions", ["convolution"], "first choice"),
    ("Fusions", ["fusion"], "first choice"),
    ("Memory-bound", ["pointwise", "layout_change"], "copy"),
    ("Three TF32 products", ["tf32x3"], "cuBLAS"),
    ("Through the builders", ["builders"], None),
    ("Host time of one call", ["host_time"], None),
    ("Other cases", ["other"], None),
]
COLOURS = {"untuned": "#e69f00", "tuned": "#0072b2"}
WIDTH, PLOT_LEFT, PLOT_RIGHT, ROW = 1000, 590, 940, 20


@dataclass
class Case:
    line: str
    group: str
    microseconds: dict[str, float]
    compile_milliseconds: dict[str, float]
    statuses: dict[str, str]

    @staticmethod
    def read(data: dict[str, Any]) -> Case:
        timed = [each for each in data["contenders"] if each["status"] == "timed"]
        return Case(
            data["case"],
            data["group"],
            {each["name"]: each["microseconds"] for each in timed},
            {each["name"]: each["compile_milliseconds"] for each in timed},
            {each["name"]: each["status"] for each in data["contenders"]},
        )

    def cell(self, name: str) -> str:
        if name in self.microseconds:
            return number(self.microseconds[name])
        status = self.statuses.get(name, "-" if self.statuses else "failed")
        return "none" if status == "unavailable" else status

    def speedups(self, baseline: str) -> dict[str, float]:
        times = self.microseconds
        base = times.get(baseline, times.get("split"))
        return {name: base / times[name] for name in COLOURS if base and name in times}


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def table(rows: list[list[str]], alignment: str) -> str:
    rule = [
        "---:" if alignment[min(i, len(alignment) - 1)] == "r" else "---"
        for i in range(len(rows[0]))
    ]
    return "\n".join("| " + " | ".join(row) + " |" for row in [rows[0], rule, *rows[1:]])


def markdown(run: dict[str, Any], cases: list[Case]) -> str:
    targets = [
        [each[key] for key in ("what", "goal", "measured", "verdict")] for each in run["targets"]
    ]
    parts = [
        f"{run['card']}, cuDNN {run['cudnn']}, CUDA {run['cuda']}, "
        f"with {run['tune_milliseconds']} ms of tuning for each case.",
        table([["What", "Target", "Measured", "Result"], *targets], "l"),
        'Times below are medians, in microseconds. "none" means that no engine took the case, '
        'and "wrong" that the result failed the check.',
    ]
    for title, groups, baseline in SECTIONS:
        chosen = [case for case in cases if case.group in groups]
        if not chosen:
            continue
        names = list(dict.fromkeys(name for case in chosen for name in case.statuses))
        rows = [[f"`{case.line}`", *map(case.cell, names)] for case in chosen]
        parts += [f"### {title}", table([["Case", *names], *rows], "lr")]
        if baseline == "copy":
            parts += ["Time to compile, in milliseconds:", compile_times(chosen)]
    return "\n\n".join(parts)


def compile_times(cases: list[Case]) -> str:
    rows = [["Case", "glue", "cuDNN alone"]]
    for case in cases:
        times = [case.compile_milliseconds.get(name) for name in ("untuned", "cuDNN alone")]
        rows.append([f"`{case.line}`", *("none" if t is None else number(t) for t in times)])
    return table(rows, "lr")


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def svg(width: int, height: int, marks: list[str]) -> str:
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" font-size="12">'
    )
    background = '<rect width="100%" height="100%" fill="white"/>'
    return "\n".join([opening, background, *marks, "</svg>\n"])


def dot(x: float, y: float, name: str) -> str:
    # The untuned dot is the larger, so that it still shows when the two are equal.
    radius = 6 if name == "untuned" else 3.5
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" fill="{COLOURS[name]}"/>'


def plot(run: dict[str, Any], cases: list[Case]) -> str:
    sections = [
        (f"{title}, against {baseline}" + (" or else split" if "fusion" in groups else ""), rows)
        for title, groups, baseline in SECTIONS
        if baseline
        and (
            rows := [(case.line, case.speedups(baseline)) for case in cases if case.group in groups]
        )
    ]
    powers = [math.log2(r) for _, rows in sections for _, ratios in rows for r in ratios.values()]
    low, high = math.floor(min([-1, *powers])), math.ceil(max([1, *powers]))

    def position(ratio: float) -> float:
        return PLOT_LEFT + (math.log2(ratio) - low) / (high - low) * (PLOT_RIGHT - PLOT_LEFT)

    heading = f"Speed relative to the baseline: {run['card']}, cuDNN {run['cudnn']}"
    marks = [text(12, 24, heading, 'font-size="15" font-weight="bold"')]
    for i, name in enumerate(COLOURS):
        marks += [
            dot(PLOT_RIGHT - 140 + 90 * i, 20, name),
            text(PLOT_RIGHT - 130 + 90 * i, 24, name),
        ]
    top = y = 40
    for title, rows in sections:
        y += ROW + 6
        marks.append(text(12, y, title, 'font-weight="bold"'))
        for line, ratios in rows:
            y += ROW
            marks.append(text(24, y, line, 'font-size="11"'))
            marks.append(f'<path d="M{PLOT_LEFT} {y - 4}H{PLOT_RIGHT}" stroke="#eee"/>')
            marks += [dot(position(ratio), y - 4, name) for name, ratio in ratios.items()]
            label = f"{ratios['tuned']:.2f}x" if "tuned" in ratios else "-"
            marks.append(text(PLOT_RIGHT + 14, y, label, f'fill="{COLOURS["tuned"]}"'))
    grid = []
    for power in range(low, high + 1):
        x, colour = position(2.0**power), "#555" if power == 0 else "#ddd"
        grid.append(f'<path d="M{x:.1f} {top + ROW}V{y + 8}" stroke="{colour}"/>')
        grid.append(text(x, y + 24, f"{2.0**power:g}x", 'text-anchor="middle"'))
    marks.append(
        text(
            (PLOT_LEFT + PLOT_RIGHT) / 2, y + 42, "Further right is faster", 'text-anchor="middle"'
        )
    )
    return svg(WIDTH, y + 54, [*grid, *marks])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, help="what cudnnkit-bench --json wrote")
    parser.add_argument("--svg", type=Path, help="where to write the plot")
    arguments = parser.parse_args()
    try:
        run = json.loads(arguments.json.read_text(encoding="utf-8"))
        cases = [Case.read(each) for each in run["cases"]]
        tables = markdown(run, cases)
        if arguments.svg:
            arguments.svg.write_text(plot(run, cases), encoding="utf-8")
    except OSError as error:
        sys.exit(f"report.py: {error}")
    except (ValueError, KeyError, TypeError) as error:
        sys.exit(f"report.py: {arguments.json} is not from cudnnkit-bench --json: {error!r}")
    print(tables)


if __name__ == "__main__":
    main()
