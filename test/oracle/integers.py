"""The results of a problem that has only integers and booleans, by PyTorch in int64."""

from __future__ import annotations

import torch
from interval import Interval
from modes import PLAIN
from movement import gather
from problem import ALL_DTYPES, Node, Problem
from reference import view
from torch import Tensor

WHOLE_MODES = ["add", "sub", "mul", "min", "max", "mod", "neg", "abs", "relu", "select"]


def saturated(x: Tensor, dtype: str) -> Tensor:
    """Where PyTorch's conversions wrap around, ours stop at the ends of the type."""
    limits = torch.iinfo(ALL_DTYPES[dtype])
    return x.clamp(limits.min, limits.max)


def evaluate(node: Node, operands: list[Tensor]) -> Tensor:
    op, settings = node.op, node.settings
    if node.memory is not None:
        return node.view(node.memory)
    if op == "literal":
        return torch.tensor(settings["number"])
    x = operands[0]
    if op in ("output", "cast"):
        return saturated(x, settings["to" if op == "cast" else "type"])
    if op == "pointwise":
        return {**PLAIN, "relu": torch.relu}[settings["mode"]](*operands)
    if op == "reduce":
        name = {"sum": "sum", "product": "prod", "min": "amin", "max": "amax"}[settings["mode"]]
        for axis in settings["axes"]:
            x = getattr(x, name)(axis, keepdim=True)
        return x
    if op == "concat":
        return torch.cat(operands, settings["axis"])
    if op == "gather":
        return gather(x, operands[1], settings)
    if op in ("argmax", "argmin"):
        return getattr(x, op)(settings["axis"], keepdim=True)
    return view(x, node)


def whole_results(problem: Problem) -> list[Interval]:
    known: dict[Node, Tensor] = {}
    for node in problem.nodes:
        known[node] = evaluate(node, [known[x] for x in node.operands]).long()
    return [Interval.exactly(known[node]) for node, _ in problem.stores()]
