"""Norms. PyTorch's own functions give each value, and the same formula in interval
arithmetic gives how far from it a result may lie."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import torch
from interval import UNIT, Interval, arithmetic_of
from modes import pointwise
from problem import Node, widest
from sums import reduction
from torch import Tensor
from torch.nn import functional

Results = dict[str, Tensor]
Bounds = dict[str, Interval]


@dataclass
class Arithmetic:
    name: str

    def __call__(self, mode: str, *operands: Interval | float) -> Interval:
        return pointwise(mode, [self.interval(x) for x in operands], self.name)

    def interval(self, x: Interval | float) -> Interval:
        if isinstance(x, Interval):
            return x
        return Interval.exactly(torch.tensor(x, dtype=torch.float64)).held_in(self.name)

    def reduce(self, mode: str, x: Interval, dims: list[int]) -> Interval:
        axes = [i for i, size in enumerate(dims) if size != x.low.shape[i]]
        return reduction(x, {"mode": mode, "axes": axes}, self.name) if axes else x


def around(value: Tensor, bound: Interval, operands: Bounds) -> Interval:
    """Nothing is promised of a layer that is given an infinity or a NaN."""
    bound = bound.map(lambda end: end.reshape(value.shape))
    wild = any(not x.size().isfinite().all() for x in operands.values())
    unknown = bound.is_unknown() | bound.low.isnan() | wild
    error = 2 * bound.radius() + 4 * UNIT["f64"] * value.abs()
    return Interval.exactly(value).widened(error).unknown_where(unknown)


def with_gradients(y: Tensor, given: Results, upstream: str) -> Results:
    if upstream not in given:
        return {}
    wanted = {name: x for name, x in given.items() if x.requires_grad}
    gradients = torch.autograd.grad(y, [*wanted.values()], given[upstream], allow_unused=True)
    return {f"d{name}": x for name, x in zip(wanted, gradients)}


def norm_values(given: Results, settings: dict[str, Any]) -> Results:
    x, scale, bias = (given[name].requires_grad_() for name in ("x", "scale", "bias"))
    mode, epsilon = settings["mode"], settings["epsilon"]
    results = {}
    if mode == "layer":
        y = functional.layer_norm(x, scale.shape, scale, bias, epsilon)
    elif mode == "rms":
        y = functional.rms_norm(x, scale.shape, scale, epsilon) + bias
    elif mode == "batch":
        mean = given.get("running_mean", torch.zeros_like(scale)).detach().clone()
        variance = given.get("running_variance", torch.ones_like(scale)).detach().clone()
        y = torch.batch_norm(
            x, scale, bias, mean, variance, settings["training"], 0.1, epsilon, False
        )
        results = {"running_mean": mean, "running_variance": variance}
    else:
        y = torch.group_norm(x, settings["groups"], scale, bias, epsilon)
    return {"y": y.detach(), **results, **with_gradients(y, given, "dy")}


def norm_bounds(given: Bounds, settings: dict[str, Any], step: Arithmetic) -> Bounds:
    dims, mode = [*given["x"].low.shape], settings["mode"]
    if mode in ("layer", "rms"):
        count = given["scale"].low.dim()
        rows, vector = dims[:-count] + [1] * count, [1] * (len(dims) - count) + dims[-count:]
    else:
        groups = dims[1] if mode == "batch" else settings["groups"]
        dims = [dims[0], groups, dims[1] // groups, math.prod(dims[2:])]
        rows, vector = [1 if mode == "batch" else dims[0], groups, 1, 1], [1, *dims[1:3], 1]

    def shown(name: str, sizes: list[int]) -> Interval:
        return given[name].map(lambda end: end.reshape(sizes))

    x, scale, bounds = shown("x", dims), shown("scale", vector), {}
    running = {name: shown(name, vector) for name in given if name.startswith("running")}
    mean = step.interval(0) if mode == "rms" else step.reduce("mean", x, rows)
    deviation = step("sub", x, mean)
    variance = step.reduce("mean", step("mul", deviation, deviation), rows)
    if settings["training"]:
        count = math.prod(dims) // math.prod(rows)
        unbiased = step("mul", variance, count / max(count - 1, 1))
        for (name, old), new in zip(running.items(), (mean, unbiased)):
            moved = step("add", step("mul", old, 0.9), step("mul", new, 0.1))
            bounds[name] = moved.widened(4 * UNIT[step.name] * (old.size() + new.size()))
    else:
        deviation, variance = step("sub", x, running["running_mean"]), running["running_variance"]
    inverse = step("rsqrt", step("add", variance, settings["epsilon"]))
    unit = step("mul", deviation, inverse)
    bounds["y"] = step("add", step("mul", unit, scale), shown("bias", vector))
    if "dy" in given:
        dy = shown("dy", dims)
        scaled = step("mul", dy, scale)
        pull = step("mul", unit, step.reduce("mean", step("mul", scaled, unit), rows))
        if mode != "rms":
            pull = step("add", pull, step.reduce("mean", scaled, rows))
        bounds["dx"] = step("mul", step("sub", scaled, pull), inverse)
        bounds["dscale"] = step.reduce("sum", step("mul", dy, unit), vector)
        bounds["dbias"] = step.reduce("sum", dy, vector)
    return bounds


def norm(node: Node, given: Bounds) -> Interval:
    result = node.settings["result"]
    values = norm_values({name: x.middle() for name, x in given.items()}, node.settings)
    # The statistics come from the forward pass, which knows nothing of the type of dy.
    types = {name: x.type for name, x in zip(node.settings["roles"], node.operands)}
    arithmetic = arithmetic_of(widest([types[name] for name in ("x", "scale", "bias")]))
    if "dy" in types and all(types[name] != "f64" for name in ("x", "scale", "dy")):
        arithmetic = "f32"  # The gradient is not given the bias.
    if not node.settings["training"] and any(x.type != "f64" for x in node.operands):
        arithmetic = "f32"  # Inference is pointwise steps, each in the type of its own operands.
    bounds = norm_bounds(given, node.settings, Arithmetic(arithmetic))
    return around(values[result], bounds[result], given)
