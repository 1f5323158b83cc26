"""The ways in which cudnnkit may differ from PyTorch. doc/precision.md states each by this name."""

from __future__ import annotations

from collections.abc import Callable

import torch
from problem import Problem
from reference import Reference
from runs import Run
from torch import Tensor

# Given a problem, a run of it and which of its stores, marks the elements that may differ.
Difference = Callable[[Problem, Run, int], Tensor]


def nothing(run: Run, store: int) -> Tensor:
    return torch.zeros_like(run.results[store], dtype=torch.bool)


def fast_tanh(problem: Problem, run: Run, store: int) -> Tensor:
    if not any(step.engine and "tanh" in step.operations for step in run.report.steps):
        return nothing(run, store)
    reference = Reference(problem, fast_tanh=True)
    return reference.results()[store].admits(run.results[store])


def gradients_at_infinity(problem: Problem, run: Run, store: int) -> Tensor:
    return Reference(problem, limits_at_infinity=True).results()[store].admits(run.results[store])


def extremes_without_glue(problem: Problem, run: Run, store: int) -> Tensor:
    if not any("largest finite number" in warning for warning in run.report.warnings):
        return nothing(run, store)
    return ~Reference(problem).results()[store].low.isfinite()


DIFFERENCES: dict[str, Difference] = {
    "fast tanh": fast_tanh,
    "gradients at infinity": gradients_at_infinity,
    "extremes without glue": extremes_without_glue,
}
