"""Compares cudnnkit's results for one problem with the reference."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field

import cudnnkit as ck
from differences import DIFFERENCES
from integers import whole_results
from interval import Interval
from problem import Problem
from reference import Reference
from runs import Run, Runner


@dataclass
class Verdict:
    name: str
    faults: list[str] = field(default_factory=list)
    differences: set[str] = field(default_factory=set)
    warnings: set[str] = field(default_factory=set)
    refused: bool = False
    # Of the results: all elements, those that could be anything, the 16-bit ones, and the 16-bit
    # ones with a single admissible value. They show how much a pass is worth.
    elements: Counter[str] = field(default_factory=Counter)


def compare(problem: Problem, run: Run, expected: list[Interval], verdict: Verdict) -> None:
    for store, (got, want) in enumerate(zip(run.results, expected)):
        wrong = ~want.admits(got)
        for name, excuses in DIFFERENCES.items():
            if (
                wrong.any()
                and not problem.is_whole
                and (excused := wrong & excuses(problem, run, store)).any()
            ):
                verdict.differences.add(name)
                wrong &= ~excused
        if wrong.any():
            examples = [
                f"at {index} got {got[at]}, not {want.low[at]} to {want.high[at]}"
                for index in wrong.nonzero()[:3].tolist()
                for at in [tuple(index)]
            ]
            count = f"{int(wrong.sum())} of {wrong.numel()} elements of result {store} are wrong"
            verdict.faults.append("\n    ".join([count, run.report.text(), *examples]))


def judge(problem: Problem, runner: Runner) -> Verdict:
    verdict = Verdict(problem.name)
    try:
        runs = runner.run(problem)
    except ck.Error as error:
        runs = []
        verdict.faults.append(str(error))
    if runs and runs[0].report.failure and problem.policy.workspace is not None:
        # A cap may leave no route, but the cap that the error names must give one.
        enough = re.search(r"raise the workspace cap to (\d+)", runs[0].report.failure)
        if enough and int(enough[1]) > problem.policy.workspace:
            problem.policy.workspace = int(enough[1])
            return judge(problem, runner)
    if runs and runs[0].report.failure:
        verdict.refused = problem.may_refuse
        verdict.faults += [] if problem.may_refuse else [runs[0].report.failure]
    elif runs:
        expected = whole_results(problem) if problem.is_whole else Reference(problem).results()
        applied = [rewrite.name for run in runs for rewrite in run.report.rewrites]
        needs_rewrite = problem.rewrite and runner.has_tensor_cores(problem.type)
        if needs_rewrite and problem.rewrite not in applied:
            verdict.faults.append(f"the route lacks {problem.rewrite}:\n{runs[0].report.text()}")
        for run in runs:
            verdict.warnings.update(run.report.warnings)
            if (
                problem.policy.workspace is not None
                and run.report.workspace > problem.policy.workspace
            ):
                verdict.faults.append(f"the route takes {run.report['workspace']} bytes")
            compare(problem, run, expected, verdict)
        for (_, place), want in zip(problem.stores(), expected):
            verdict.elements.update(all=want.low.numel(), unknown=int(want.is_unknown().sum()))
            if place.type in ("f16", "bf16"):
                verdict.elements.update(narrow=want.low.numel(), single=int(want.is_exact().sum()))
    if verdict.faults:
        verdict.faults.append(problem.listing())
    return verdict
