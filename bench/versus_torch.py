"""Times a file of case lines by cudnnkit and by PyTorch, with no CUDA graph."""

from __future__ import annotations

import argparse
import json
import math
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from pathlib import Path
from threading import local
from typing import NamedTuple

import cudnnkit as ck
import torch
from ours import Problem, Ready
from timing import describe_installation, device_time
from torch_case import Fields, torch_call

MOST_AUTOTUNED_MULTIPLY_ADDS = 6e11


class Row(NamedTuple):
    line: str
    microseconds: dict[str, float]  # By the name of the variant.
    torch_microseconds: float

    def speed(self, variant: str) -> float:
        """Over that of PyTorch."""
        return self.torch_microseconds / self.microseconds[variant]


class Variant(NamedTuple):
    """One way to plan every case."""

    lines: list[str]
    tuning: ck.Tuning | None = None


def plans_of(variant: Variant, jobs: int, cache: ck.PlanCache) -> list[ck.Plan]:
    thread = local()

    def plan(line: str) -> ck.Plan:
        if not hasattr(thread, "context"):
            thread.context = ck.Context(torch.cuda.Stream().cuda_stream, cache=cache)
        return ck.compile(thread.context, *ck.parse_case(line, tune=variant.tuning))

    with ThreadPoolExecutor(jobs) as pool:
        return list(pool.map(plan, variant.lines))


def may_autotune(line: str) -> bool:
    """For a data gradient, PyTorch also tries kernels that go over every tap of every pixel,
    whatever the stride. On large patches, that search takes over 10 seconds."""
    op, *rest = line.split()
    if op != "dgrad":
        return True
    fields = Fields(rest, torch.device("meta"))
    x, w = fields.numbers("x"), fields.numbers("w")
    return math.prod(x) * math.prod(w) // x[1] <= MOST_AUTOTUNED_MULTIPLY_ADDS


def print_rows(rows: list[Row]) -> None:
    main, *others = rows[0].microseconds
    print("  speed  cudnnkit, us  PyTorch, us", *(f"{name:>10}" for name in others))
    for row in sorted(rows, key=lambda row: -row.speed(main)):
        times = f"{row.microseconds[main]:13.1f} {row.torch_microseconds:12.1f}"
        speeds = (f"{row.speed(name):9.2f}x" for name in others)
        print(f"{row.speed(main):6.2f}x {times}", *speeds, f" {row.line}")
    for name in (main, *others):
        found = [row.speed(name) for row in rows]
        print(
            f"{name}: a geometric mean of {statistics.geometric_mean(found):.2f}x.",
            f"Of {len(rows)}, {sum(speed >= 0.9 for speed in found)} are at 0.9x or more,",
            f"and the worst is at {min(found):.2f}x.",
        )
    for slower, faster in (("first row", main), (main, "tuned")):
        if {slower, faster} <= rows[0].microseconds.keys():
            gains = [row.speed(faster) / row.speed(slower) for row in rows]
            print(
                f"{slower} over {faster}: {statistics.geometric_mean(gains):.2f}x the time.",
                f"{sum(gain > 1.25 for gain in gains)} are over 1.25x, and the worst is",
                f"{max(gains):.2f}x.",
            )


def with_transforms(line: str) -> str:
    """PyTorch may use FFT and Winograd engines. They serve only f32 convolutions."""
    is_f32_conv = line.startswith(("conv", "dgrad", "wgrad")) and "f16" not in line
    return line + " allow=fft,winograd" * (is_f32_conv and "allow=" not in line)


def read_cases(path: Path) -> list[str]:
    """Raises ValueError for a case that PyTorch cannot be given, before anything is timed."""
    uncommented = (line.partition("#")[0].strip() for line in path.read_text().splitlines())
    lines = [line for line in uncommented if line]
    if not lines:
        raise ValueError(f"{path} has no case line")
    for line in lines:
        torch_call(line, torch.device("meta"))
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="such as cliffs.txt, or what sweep.py prints")
    parser.add_argument("--tune", type=int, metavar="MS", help="also time plans tuned this long")
    parser.add_argument("--first-row", action="store_true", help="also time plans with no race")
    parser.add_argument(
        "--jobs", type=int, default=1, help="how many cases race at once, and so share the card"
    )
    parser.add_argument("--json", type=Path, help="write the times here, for plot.py")
    arguments = parser.parse_args()
    try:
        lines = read_cases(arguments.cases)
    except (OSError, ValueError) as error:
        parser.error(str(error))

    # PyTorch rounds a 16-bit product before its activation, so cudnnkit may too.
    narrow = [line + " intermediates=narrow" * ("intermediates=" not in line) for line in lines]
    allowed = [with_transforms(line) for line in narrow]
    variants = {"raced": Variant(allowed), "default": Variant(narrow)}
    if arguments.first_row:
        variants["first row"] = Variant(allowed, ck.Tuning(timedelta(0)))
    if arguments.tune:
        variants["tuned"] = Variant(allowed, ck.Tuning(timedelta(milliseconds=arguments.tune)))
    plan_all = partial(
        plans_of, jobs=max(arguments.jobs, 1), cache=ck.PlanCache(capacity=4 * len(lines))
    )
    plans = {name: plan_all(variant) for name, variant in variants.items()}

    torch.backends.cudnn.allow_tf32 = False
    rows = []
    for i, line in enumerate(lines):
        print(f"Timing {i + 1} of {len(lines)}: {line}", file=sys.stderr, flush=True)
        samples = Problem.of_case(line).samples
        ours = {name: device_time(Ready(each[i], samples)) for name, each in plans.items()}
        torch.backends.cudnn.benchmark = may_autotune(line)
        rows.append(Row(line, ours, device_time(torch_call(line, torch.device("cuda")))))
    if arguments.json:
        found = {"installation": describe_installation(), "rows": [row._asdict() for row in rows]}
        arguments.json.write_text(json.dumps(found))
    print(describe_installation())
    print_rows(rows)


if __name__ == "__main__":
    main()
