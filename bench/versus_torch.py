"""Times a file of case lines with `cudnnkit bench` and with PyTorch, slowest ratio last."""

from __future__ import annotations

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch_case import Call, Fields, torch_call

Result = dict[str, Any]

# As in `cudnnkit bench`.
SAMPLES = 21
SAMPLE_MICROSECONDS = 2000
MOST_RUNS_PER_SAMPLE = 500

MOST_AUTOTUNED_MULTIPLY_ADDS = 6e11


class Row(NamedTuple):
    line: str
    results: dict[str, Result]  # By the name of the variant.
    torch_microseconds: float

    def speed(self, variant: str) -> float:
        """Over that of PyTorch."""
        return self.torch_microseconds / microseconds(self.results[variant])

    @property
    def failures(self) -> list[Result]:
        return [each for each in self.results.values() if "timing" not in each]


class Variant(NamedTuple):
    """One way to plan every case."""

    lines: list[str]
    options: list[str]
    jobs: int


def microseconds(result: Result) -> float:
    return float(result["timing"]["median_us"])


def show_progress(stage: str) -> None:
    print(stage, file=sys.stderr, flush=True)


def run_tool(tool: Path, arguments: list[str], lines: list[str]) -> list[Result]:
    with tempfile.NamedTemporaryFile("w") as file:
        file.write("\n".join(lines))
        file.flush()
        command = [str(tool), *arguments, "--json", "--cases", file.name]
        afresh = {**os.environ, "CUDNNKIT_CACHE": "off"}
        done = subprocess.run(command, capture_output=True, text=True, env=afresh)
    # With status 1 some cases failed, and the others have their results.
    if done.returncode not in (0, 1):
        ending = done.stdout[-1000:] + done.stderr[-1000:]
        sys.exit(f"{ending}\n{tool} ended with status {done.returncode}")
    return list(json.loads(done.stdout)["cases"])


def side_by_side(tool: Path, command: list[str], variant: Variant) -> list[Result]:
    lines, options, jobs = variant
    shares = [lines[job::jobs] for job in range(min(jobs, len(lines)))]
    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(partial(run_tool, tool, [*command, *options]), shares))
    return [results[index % jobs][index // jobs] for index in range(len(lines))]


def bench(tool: Path, variants: dict[str, Variant], checking_jobs: int) -> dict[str, list[Result]]:
    """Plans every variant, and times each distinct route once. With any checking jobs, the first
    variant is checked against the CPU."""
    results: dict[str, list[Result]] = {}
    timed: dict[tuple[int, str], Result] = {}
    with tempfile.TemporaryDirectory() as store:
        for name, variant in variants.items():
            show_progress(f"Planning {len(variant.lines)} cases: {name}.")
            planned = side_by_side(tool, ["explain", "--store", store], variant)
            if checking_jobs and not results:
                show_progress("Checking them against the CPU.")
                checking = variant._replace(jobs=checking_jobs)
                planned = side_by_side(tool, ["check", "--store", store], checking)
            routes = {
                index: (index, route_of(result))
                for index, result in enumerate(planned)
                if result["outcome"] != "failed"
            }
            new = [index for index, route in routes.items() if route not in timed]
            show_progress(f"Timing {len(new)} routes.")
            if new:
                command = ["bench", "--no-check", "--store", store, *variant.options]
                times = run_tool(tool, command, [variant.lines[index] for index in new])
                timed.update(zip((routes[index] for index in new), times))
            results[name] = [
                timed[routes[index]] if index in routes else result
                for index, result in enumerate(planned)
            ]
    return results


def route_of(result: Result) -> str:
    parts = ("operations", "tensors", "runner", "engine", "knobs")
    return str([[step.get(part) for part in parts] for step in result["report"]["steps"]])


def may_autotune(line: str) -> bool:
    """For a data gradient, PyTorch also tries kernels that go over every tap of every pixel,
    whatever the stride. On large patches, that search takes over 10 seconds."""
    op, *rest = line.split()
    if op != "dgrad":
        return True
    fields = Fields(rest, torch.device("meta"))
    x, w = fields.numbers("x"), fields.numbers("w")
    return math.prod(x) * math.prod(w) // x[1] <= MOST_AUTOTUNED_MULTIPLY_ADDS


def time_torch(call: Call) -> float:
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))

    def sample(runs: int) -> float:
        call()
        start.record()
        for _ in range(runs):
            call()
        stop.record()
        stop.synchronize()
        return 1000 * float(start.elapsed_time(stop)) / runs

    runs = max(1, min(int(SAMPLE_MICROSECONDS / sample(2)), MOST_RUNS_PER_SAMPLE))
    return statistics.median(sample(runs) for _ in range(SAMPLES))


def print_rows(rows: list[Row]) -> None:
    main, *others = rows[0].results
    print("  speed  cudnnkit, us  PyTorch, us", *(f"{name:>10}" for name in others))
    for row in sorted(rows, key=lambda row: -row.speed(main)):
        times = f"{microseconds(row.results[main]):13.1f} {row.torch_microseconds:12.1f}"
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
        if slower in rows[0].results and faster in rows[0].results:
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
    parser.add_argument("tool", type=Path, help="the built cudnnkit command")
    parser.add_argument("cases", type=Path, help="such as cliffs.txt, or what sweep.py prints")
    parser.add_argument("--tune", type=int, metavar="MS", help="also time plans tuned this long")
    parser.add_argument("--first-row", action="store_true", help="also time plans with no race")
    parser.add_argument(
        "--jobs", type=int, default=1, help="how many cases race at once, and so share the card"
    )
    parser.add_argument("--no-check", action="store_true", help="skip the slow check on the CPU")
    parser.add_argument("--json", type=Path, help="write the times and routes here")
    arguments = parser.parse_args()
    try:
        lines = read_cases(arguments.cases)
    except (OSError, ValueError) as error:
        parser.error(str(error))

    # PyTorch rounds a 16-bit product before its activation, so cudnnkit may too.
    narrow = [line + " intermediates=narrow" * ("intermediates=" not in line) for line in lines]
    allowed = [with_transforms(line) for line in narrow]
    jobs, cores = max(arguments.jobs, 1), os.cpu_count() or 1
    variants = {"raced": Variant(allowed, [], jobs), "default": Variant(narrow, [], jobs)}
    if arguments.first_row:
        variants["first row"] = Variant(allowed, ["--tune=0"], cores)
    if arguments.tune:
        # Tuning mostly waits for cuDNN to build its plans.
        variants["tuned"] = Variant(allowed, [f"--tune={arguments.tune}"], min(4 * jobs, cores))
    results = bench(arguments.tool, variants, 0 if arguments.no_check else cores)

    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    rows = []
    for index, line in enumerate(lines):
        show_progress(f"Timing PyTorch, {index + 1} of {len(lines)}: {line}")
        torch.backends.cudnn.benchmark = may_autotune(line)
        theirs = time_torch(torch_call(line, torch.device("cuda")))
        rows.append(Row(line, {name: found[index] for name, found in results.items()}, theirs))
    if arguments.json:
        arguments.json.write_text(json.dumps([row._asdict() for row in rows]))

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    timed = [row for row in rows if not row.failures]
    if timed:
        print_rows(timed)
    for row in rows:
        for failure in row.failures:
            print(f"Not timed: {row.line}: {failure.get('error', failure).get('message')}")
    sys.exit(len(timed) < len(rows))


if __name__ == "__main__":
    main()
