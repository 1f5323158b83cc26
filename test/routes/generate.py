#!/usr/bin/env python3
"""Writes routes.txt, each profile's route for some problems, or checks that it is current."""

from __future__ import annotations

import argparse
import difflib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().parent
CASE_FILES = [FOLDER / "choices.txt", FOLDER.parent / "cases/large_layers.txt"]
CARDS = ["p100", "v100", "t4", "a100", "h200"]


def explain(tool: Path, card: str) -> list[dict[str, Any]]:
    # With a card in sight cuDNN confirms more engines, and the file would vary by computer.
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    cases = []
    for path in CASE_FILES:
        command = [str(tool), "explain", "--json", "--gpu", card, "--cases", str(path)]
        done = subprocess.run(command, stdout=subprocess.PIPE, env=environment, check=True)
        cases += json.loads(done.stdout)["cases"]
    return cases


def route_text(report: dict[str, Any]) -> str:
    def runner(step: dict[str, Any]) -> str:
        notes = [note for note in step["notes"] if note in ("tensor_core", "fft", "winograd")]
        return " ".join([step["runner"], *notes])

    steps = " > ".join(f"{step['operations']} ({runner(step)})" for step in report["steps"])
    rewrites = ", ".join(dict.fromkeys(rewrite["name"] for rewrite in report["rewrites"]))
    return f"{steps}  [{rewrites}]" if rewrites else steps


def routes_text(tool: Path) -> str:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        by_card = list(pool.map(lambda card: explain(tool, card), CARDS))
    version = by_card[0][0]["report"]["cudnn_version"]
    lines = [f"# Written by generate.py from plans of cuDNN {version}. Read a change as a diff."]
    for cases in zip(*by_card):
        cards_of: dict[str, list[str]] = {}
        for card, case in zip(CARDS, cases):
            cards_of.setdefault(route_text(case["report"]), []).append(card)
        lines += ["", cases[0]["case"]]
        lines += [f"  {' '.join(cards)}: {route}" for route, cards in cards_of.items()]
    return "\n".join(lines) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail on drift")
    parser.add_argument("tool", type=Path, help="the cudnnkit command of the volta stack")
    options = parser.parse_args()
    path, new = FOLDER / "routes.txt", routes_text(options.tool.resolve())
    if not options.check:
        path.write_text(new, encoding="utf-8")
        return 0
    old = path.read_text(encoding="utf-8")
    sys.stdout.writelines(difflib.unified_diff(old.splitlines(True), new.splitlines(True), n=3))
    if old != new:
        print("Routes have changed. If that is meant, run test/routes/generate.py.")
    return int(old != new)


if __name__ == "__main__":
    sys.exit(main())
