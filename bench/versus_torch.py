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
from typing import Any, Dict, NamedTuple

import torch
from torch_case import Call, Fields, torch_call

Result = Dict[str, Any]

# As in `cudnnkit bench`.
SAMPLES = 21
SAMPLE_MICROSECONDS = 2000
MOST_RUNS_PER_SAMPLE = 500

MOST_AUTOTUNED_MULTIPLY_ADDS = 6e11


class Row(NamedTuple):
    line: str
    untuned: Result
    tuned: Result | None
    torch_microseconds: float

    @property
    def speed(self) -> float:
        """The untuned plan's speed over that of PyTorch."""
        return self.torch_microseconds / microseconds(self.untuned)

    @property
    def gain_from_tuning(self) -> float:
        return microseconds(self.untuned) / microseconds(self.tuned or self.untuned)

    @property
    def failures(self) -> list[Result]:
        return [each for each in (self.untuned, self.tuned) if each and "timing" not in each]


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


def bench(tool: Path, lines: list[str], jobs: int) -> list[Result]:
    """Plans and checks the cases side by side, then times the same plans one at a time."""
    shares = [lines[job::jobs] for job in range(min(jobs, len(lines)))]
    with tempfile.TemporaryDirectory() as store, ThreadPoolExecutor(jobs) as pool:
        show_progress(f"Checking {len(lines)} cases against the CPU.")
        checked = list(pool.map(partial(run_tool, tool, ["check", "--store", store]), shares))
        show_progress("Timing the untuned plans.")
        timed = run_tool(tool, ["bench", "--no-check", "--store", store], lines)
    checks = (checked[index % jobs][index // jobs] for index in range(len(lines)))
    return [check if check["outcome"] == "failed" else time for check, time in zip(checks, timed)]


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
    print("  speed  cudnnkit, us  PyTorch, us  untuned/tuned")
    for row in sorted(rows, key=lambda row: -row.speed):
        times = f"{microseconds(row.untuned):13.1f} {row.torch_microseconds:12.1f}"
        gain = f"{row.gain_from_tuning:.2f}" if row.tuned else "-"
        print(f"{row.speed:6.2f}x {times} {gain:>14}  {row.line}")
    speeds = [row.speed for row in rows]
    print(
        f"Of {len(rows)} cases, {sum(speed < 0.8 for speed in speeds)} are under 0.8x.",
        f"The geometric mean is {statistics.geometric_mean(speeds):.2f}x,",
        f"and the worst {min(speeds):.2f}x.",
    )
    if rows[0].tuned:
        print(f"Tuning gains at most {max(row.gain_from_tuning for row in rows):.2f}x.")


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
    parser.add_argument("--jobs", type=int, default=2, help="how many cases to check at once")
    parser.add_argument("--json", type=Path, help="write the times and routes here")
    arguments = parser.parse_args()
    try:
        lines = read_cases(arguments.cases)
    except (OSError, ValueError) as error:
        parser.error(str(error))

    # PyTorch rounds a 16-bit product before its activation, so cudnnkit may too.
    narrow = [line + " intermediates=narrow" * ("intermediates=" not in line) for line in lines]
    untuned = bench(arguments.tool, narrow, max(arguments.jobs, 1))
    # Tuning itself compares each candidate's results with those of the untuned plan.
    tuning = ["bench", "--no-check", f"--tune={arguments.tune}"]
    tuned = None
    if arguments.tune:
        show_progress("Tuning the plans, and timing them.")
        tuned = run_tool(arguments.tool, tuning, narrow)

    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    rows = []
    for index, line in enumerate(lines):
        show_progress(f"Timing PyTorch, {index + 1} of {len(lines)}: {line}")
        torch.backends.cudnn.benchmark = may_autotune(line)
        theirs = time_torch(torch_call(line, torch.device("cuda")))
        rows.append(Row(line, untuned[index], tuned[index] if tuned else None, theirs))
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
