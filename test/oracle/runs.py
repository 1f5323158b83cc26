"""Has cudnnkit run a problem in guarded memory."""

from __future__ import annotations

import ctypes
import functools
import os
from dataclasses import dataclass

import cudnnkit as ck
import torch
from cudnnkit._native._internals import ConstantsAre, Routes, guarded_runs
from graphs import graph_of, policy_of
from problem import ALL_DTYPES, Problem


@dataclass
class Run:
    report: ck.Report
    results: list[torch.Tensor]  # One for each of the problem's stores; none if there is no route.


@functools.cache
def card_named(replayed: str | None) -> ck.Context | ck.DeviceProfile:
    return ck.DeviceProfile.named(replayed) if replayed else ck.Context()


@dataclass(frozen=True)
class Runner:
    replayed: str | None  # The card whose routes are replayed on the CPU. None runs on the GPU.
    every_route: bool

    def has_tensor_cores(self, dtype: str) -> bool:
        """Whether those of the card that routes are planned for take this 16-bit type."""
        if name := self.replayed or os.environ.get("CUDNNKIT_ROUTE_FOR"):
            card = ck.DeviceProfile.named(name)
        else:
            card = ck.backend.DevicePropertiesBuilder(ck.backend.Handle()).build().profile()
        return card.compute_capability >= {"f16": (7, 0), "bf16": (8, 0)}[dtype]

    def run(self, problem: Problem) -> list[Run]:
        graph, values = graph_of(problem)
        contents = {}
        for node, value in values.items():
            if node.memory is not None:
                contents[value.name] = ctypes.string_at(node.memory.data_ptr(), node.memory.nbytes)
            elif node.op == "scalar":
                contents[value.name] = float(node.settings["number"])
        routes = Routes.every_engine if problem.every_engine else Routes.chosen
        runs = []
        for report, stored in guarded_runs(
            card_named(self.replayed),
            graph,
            policy_of(problem.policy),
            contents,
            Routes.every_route if self.every_route else routes,
            ConstantsAre.loaded if problem.policy.loads_constants else ConstantsAre.bound,
        ):
            runs.append(Run(report, []))
            for _, place in [] if report.failure else problem.stores():
                memory = torch.empty(place.span(), dtype=ALL_DTYPES[place.type])
                ctypes.memmove(memory.data_ptr(), stored[values[place].name], memory.nbytes)
                result = place.view(memory)
                runs[-1].results.append(result.long() if problem.is_whole else result.double())
        return runs
