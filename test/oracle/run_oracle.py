"""Checks cudnnkit against PyTorch in f64. Exits with 77 if there is no PyTorch or no GPU."""

from __future__ import annotations

import argparse
import functools
import importlib.util
import multiprocessing
import os
import subprocess
import sys
from collections import Counter
from typing import TYPE_CHECKING, NamedTuple, Sequence, Union

if TYPE_CHECKING:
    from judge import Verdict
    from server import Server

SKIPPED = 77


@functools.lru_cache(maxsize=None)
def server_of_this_worker(command: tuple[str, ...]) -> Server:
    from server import Server

    return Server([*command])


class Attention(NamedTuple):
    seed: int


# A seed, the name of a special problem, or a random attention.
Case = Union[int, str, Attention]


def check(command: tuple[str, ...], case: Case) -> Verdict:
    from generate_layers import random_attention, random_problem
    from judge import judge
    from special import special_problem

    if isinstance(case, Attention):
        problem = random_attention(case.seed)
    else:
        problem = random_problem(case) if isinstance(case, int) else special_problem(case)
    return judge(problem, server_of_this_worker(command))


def check_all(command: tuple[str, ...], cases: Sequence[Case], jobs: int) -> int:
    outcomes, differences, warnings, elements = Counter(), Counter(), Counter(), Counter()
    with multiprocessing.get_context("fork").Pool(jobs) as pool:
        for verdict in pool.imap_unordered(functools.partial(check, command), cases):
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
    parser.add_argument("server", help="the program oracle_server")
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

    if importlib.util.find_spec("torch") is None:
        print(f"SKIPPED: {sys.executable} has no PyTorch.")
        return SKIPPED
    command = (options.server, *(["--replay", options.replay] if options.replay else []))
    command += ("--every-route",) * options.every_route
    status = subprocess.run(command, stdin=subprocess.DEVNULL, check=False).returncode
    if status != 0:
        return status

    import torch
    from special import special_names

    torch.set_num_threads(1)
    cases: list[Case]
    if options.special is None:
        seeds = range(options.first, options.first + options.count)
        cases = [Attention(seed) if options.attention else seed for seed in seeds]
    else:
        cases = [name for name in special_names(live=not options.replay) if options.special in name]
    return check_all(command, cases, options.jobs)


if __name__ == "__main__":
    sys.exit(main())
