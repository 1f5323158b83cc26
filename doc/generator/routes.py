"""The table of the route that each problem gets on each card."""

from __future__ import annotations

import json
from typing import Any

from . import DocError
from .tool import Tool

PROBLEMS = [
    "matmul a=8x2x2 b=8x2x2",
    "matmul a=1024x1024 b=1024x1024",
    "matmul a=1024x1024 b=1024x1024 dtype=f16",
    "matmul a=1024x1024 b=1024x1024 dtype=bf16",
    "matmul a=100x70 b=70x50 dtype=f64",
    "matmul a=512x256 b=256x128 dtype=f16 then=bias",
    "matmul a=512x256 b=256x128 dtype=f16 then=bias,gelu",
    "matmul a=512x256 b=256x128 dtype=f16 then=bias,gelu intermediates=narrow",
    "conv x=8x64x28x28 w=64x64x3x3 pad=1",
    "conv x=8x64x28x28 w=64x64x3x3 pad=1 w.layout=hwio",
    "conv x=8x64x28x28 w=64x64x3x3 pad=1 dtype=bf16 layout=nhwc",
    "conv x=8x64x28x28 w=64x64x3x3 pad=1 dtype=f16 layout=nhwc then=bias,relu",
    "conv x=4x16x20x20 w=16x16x3x3 pad=1 then=bias,gelu",
    "dgrad x=4x16x14x14 w=32x16x3x3 pad=1 stride=2",
    "wgrad x=4x16x14x14 w=32x16x3x3 pad=1",
    "pool x=8x16x24x24 window=2",
]


def report_of(tool: Tool, card: str, problem: str) -> dict[str, Any]:
    done = tool.run(["explain", "--json", "--gpu", card, *problem.split()])
    try:
        report: dict[str, Any] = json.loads(done.stdout)["cases"][0]["report"]
    except (ValueError, LookupError) as error:
        raise DocError(f"no report for '{problem}' on {card}: {done.stdout}") from error
    for warning in report["warnings"]:
        if "without tensor cores" not in warning:
            raise DocError(f"the table needs the tool of the volta stack: {warning}")
    return report


def cell(report: dict[str, Any]) -> str:
    """Steps and rewrites. Engine numbers are left out, as they change with every cuDNN."""
    if report["failure"]:
        return "no route"
    steps = " → ".join(
        step["operations"] if step["engine"] else step["runner"] for step in report["steps"]
    )
    rewrites = ", ".join(dict.fromkeys(rewrite["name"] for rewrite in report["rewrites"]))
    return f"{steps}<br>*{rewrites}*" if rewrites else steps


def table(tool: Tool, cards: list[str]) -> str:
    rows = [["Problem", *(card.upper() for card in cards)], ["---"] * (len(cards) + 1)]
    versions = set()
    for problem in PROBLEMS:
        reports = [report_of(tool, card, problem) for card in cards]
        versions |= {report["cudnn_version"] for report in reports}
        rows.append([f"`{problem}`", *map(cell, reports)])
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([f"Planned by cuDNN {', '.join(sorted(versions))}.", "", *lines])
