"""Compiles a graph of cudnnkit, and runs it on random tensors."""

from __future__ import annotations

import functools
import os
import time
from dataclasses import dataclass, field

import cudnnkit as ck
import torch
from cudnnkit._native._internals import samples_of
from timing import graph_time
from torch import Tensor

# Compile times are cold, unless these are set.
os.environ.setdefault("CUDNNKIT_CACHE", "off")
os.environ.setdefault("CUDA_CACHE_DISABLE", "1")

TYPES = {
    "f16": torch.half,
    "bf16": torch.bfloat16,
    "f32": torch.float,
    "f64": torch.double,
    "int8": torch.int8,
    "uint8": torch.uint8,
    "int32": torch.int32,
    "int64": torch.int64,
    "boolean": torch.bool,
}
SMALL = 0.03  # As trained weights are, so that nothing overflows.


@dataclass
class Problem:
    graph: ck.Graph | ck.backend.OperationGraph
    policy: ck.Policy
    samples: dict[str, list[float]] = field(default_factory=dict)  # Repeated, for these tensors.

    @staticmethod
    def of_case(line: str) -> Problem:
        graph, policy = ck.parse_case(line)
        return Problem(graph, policy, samples_of(graph))


@functools.cache
def context_on(stream: int) -> ck.Context:
    return ck.Context(stream)


def current_context() -> ck.Context:
    return context_on(torch.cuda.current_stream().cuda_stream)


def random_tensor(wanted: ck.PlanTensor, sample: list[float] | None) -> Tensor | float:
    if wanted.use == ck.PlanTensor.Use.scalar:
        return sample[0] if sample else 0.5
    if wanted.type.name not in TYPES:  # Codes of 4 bits.
        return torch.randint(256, [wanted.bytes], dtype=torch.uint8, device="cuda")
    dtype = TYPES[wanted.type.name]
    count = wanted.bytes // dtype.itemsize
    if sample:
        memory = torch.tensor(sample, device="cuda").repeat(count // len(sample) + 1)[:count]
    else:
        is_weight = wanted.use == ck.PlanTensor.Use.constant
        bound = 100 if not dtype.is_floating_point else SMALL if is_weight else 1
        memory = torch.empty(count, device="cuda").uniform_(-bound, bound)
    return memory.to(dtype).as_strided(wanted.dims, wanted.strides)


class Ready:
    """A plan with tensors of its own, whose constants are loaded."""

    def __init__(self, plan: ck.Plan, samples: dict[str, list[float]]) -> None:
        self.plan, self.context = plan, current_context()
        self.bindings = {x.name: random_tensor(x, samples.get(x.name)) for x in plan.tensors()}
        names = [x.name for x in plan.tensors() if x.use == ck.PlanTensor.Use.constant]
        self.constants = plan.load(self.context, {name: self.bindings.pop(name) for name in names})

    def __call__(self) -> None:
        self.plan.run(self.context, self.bindings, self.constants)


@dataclass
class Timed:
    microseconds: float
    compile_seconds: float
    sets: int
    report: ck.Report  # With the time of each step.

    def __str__(self) -> str:
        steps = [step for step in self.report.steps if step.microseconds is not None]
        launches = sum(not step.shares_launch for step in steps)
        return (
            f"{self.microseconds:.1f} us, {launches} launches, "
            f"{self.report.workspace / 1e6:.0f} MB, compiled in {self.compile_seconds:.2f} s"
        )


def time_in_graph(problem: Problem, most_sets: int = 1) -> Timed:
    """With several sets of tensors, none is still in the L2 cache when its turn comes again."""
    began = time.perf_counter()
    plan = ck.compile(current_context(), problem.graph, problem.policy)
    seconds = time.perf_counter() - began
    sets = min((256 << 20) // (1 + sum(x.bytes for x in plan.tensors())) + 1, most_sets)
    runs = [Ready(plan, problem.samples) for _ in range(sets)]
    microseconds = graph_time(runs)
    report = plan.profile(runs[0].context, runs[0].bindings, runs[0].constants)
    return Timed(microseconds, seconds, sets, report)
