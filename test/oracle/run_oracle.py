"""Checks cudnnkit against PyTorch in f64. Exits with 77 if it needs a GPU and there is none."""

from __future__ import annotations

import argparse
import functools
import multiprocessing
import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import cudnnkit as ck
import torch
from generate_layers import random_attention, random_problem
from judge import Verdict, judge
from runs import Runner
from special import special_names, special_problem


class Attention(NamedTuple):
    seed: int


# A seed, the name of a special problem, or a random attention.
Case = int | str | Attention


def check(runner: Runner, case: Case) -> Verdict:
    if isinstance(case, Attention):
        problem = random_attention(case.seed)
    else:
        problem = random_problem(case) if isinstance(case, int) else special_problem(case)
    return judge(problem, runner)


def has_gpu() -> bool:
    return ck.gpu_present()


def check_all(runner: Runner, cases: list[Case], jobs: int) -> int:
    outcomes, differences, warnings, elements = Counter(), Counter(), Counter(), Counter()
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("fork")) as pool:
        # A worker asks, since a process that has used CUDA cannot fork.
        if not runner.replayed and not pool.submit(has_gpu).result():
            print("SKIPPED: there is no GPU.")
            return 1 if os.environ.get("CUDNNKIT_REQUIRE_GPU") == "1" else 77
        for verdict in pool.map(functools.partial(check, runner), cases):
            outcome = "failed" if verdict.faults else "skipped" if verdict.refused else "passed"
            outcomes[outcome] += 1
            differences.update(verdict.differences)
            warnings.update(verdict.warnings)
            elements.update(verdict.elements)
            if outcome != "passed":
                details = verdict.faults or ["it has no route, which this case allows"]
                print(f"{verdict.name} {outcome}:", *details, sep="\n  ", flush=True)
    for warning, count in warnings.most_common():
        print(f"{count} warned: {warning}")
    for name, count in sorted(differences.items()):
        print(f'{count} needed the difference "{name}"')
    print(f"{elements['all']} elements, of which {elements['unknown']} could be anything")
    print(f"{elements['narrow']} are 16-bit, of which {elements['single']} admit one value")
    print(", ".join(f"{outcomes[name]} {name}" for name in ("passed", "failed", "skipped")))
    return 1 if outcomes["failed"] or not outcomes["passed"] else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="how many seeds")
    parser.add_argument(
        "--special",
        nargs="?",
        const="",
        metavar="TEXT",
        help="the fixed problems with this in their name",
    )
    parser.add_argument("--attention", action="store_true", help="each seed gives an attention")
    parser.add_argument("--replay", metavar="CARD", help="replay this card's routes on the CPU")
    parser.add_argument("--every-route", action="store_true", help="all that tuning would weigh")
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count() or 1, 4))
    options = parser.parse_args()

    torch.set_num_threads(1)
    cases: list[Case]
    if options.special is None:
        seeds = range(options.first, options.first + options.count)
        cases = [Attention(seed) if options.attention else seed for seed in seeds]
    else:
        cases = [name for name in special_names(live=not options.replay) if options.special in name]
    return check_all(Runner(options.replay, options.every_route), cases, options.jobs)


if __name__ == "__main__":
    sys.exit(main())
