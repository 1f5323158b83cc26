"""Norms and attention. PyTorch's own functions give each value, and the same formula in interval
arithmetic gives how far from it a result may lie."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Callable

import torch
from interval import FORMATS, UNIT, Interval, arithmetic_of
from modes import pointwise
from movement import dropout_factors
from problem import Node, widest
from sums import reduction, softmax
from torch import Tensor
from torch.nn import functional

Results = dict[str, Tensor]
Bounds = dict[str, Interval]
Product = Callable[[Node, list[Interval]], Interval]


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


def visible(given: Results, settings: dict[str, Any]) -> Tensor:
    """Whether each query sees each key."""
    batch, heads, queries, _ = given["q"].shape
    keys = given["k"].shape[2]

    def length(name: str, most: int) -> Tensor:
        return given.get(name, torch.full([batch], most)).clamp(0, most).reshape(batch, 1, 1, 1)

    row, column = torch.arange(queries).reshape(-1, 1), torch.arange(keys)
    rows, columns = length("query_lengths", queries), length("key_lengths", keys)
    seen = (row < rows) & (column < columns) & (given.get("mask", torch.ones(1)) != 0)
    if settings["causal"]:
        diagonal = row + (columns - rows if settings["causal"] == "bottom_right" else 0)
        seen = seen & (column <= diagonal) & (column > diagonal - (settings["window"] or math.inf))
    return seen.expand(batch, heads, queries, keys)


def attention_values(given: Results, seen: Tensor, kept: Tensor, scale: float) -> Results:
    q, k, v = (given[name].requires_grad_() for name in "qkv")
    bias = given["bias"].requires_grad_() if "bias" in given else torch.zeros(1, dtype=q.dtype)
    sees_any = seen.any(3, keepdim=True)
    mask = torch.where(seen | ~sees_any, bias, -math.inf)
    # With the identity for values it gives its weights, to which our own dropout mask applies.
    identity = torch.eye(k.shape[2], dtype=q.dtype).expand(*k.shape[:2], -1, -1)
    weights = functional.scaled_dot_product_attention(
        q, k, identity, mask, scale=scale, enable_gqa=True
    )
    o = (weights * sees_any * kept) @ v.repeat_interleave(q.shape[1] // k.shape[1], 1)
    return {"o": o.detach(), **with_gradients(o, given, "do")}


def attention_bounds(
    given: Bounds, seen: Tensor, kept: Tensor, node: Node, product: Product
) -> Bounds:
    step, scale = Arithmetic(arithmetic_of(node.type)), node.settings["scale"]
    group = given["q"].low.shape[1] // given["k"].low.shape[1]
    q, factors = given["q"], Interval.exactly(kept).held_in(step.name)
    k, v = (given[name].map(lambda end: end.repeat_interleave(group, 1)) for name in "kv")

    def multiply(a: Interval, b: Interval) -> Interval:
        operands = [Node("input", [], [*x.low.shape], node.type, {}) for x in (a, b)]
        dims = [*a.low.shape[:3], b.low.shape[3]]
        return product(Node("matmul", operands, dims, node.type, {}), [a, b])

    def flipped(x: Interval) -> Interval:
        return x.map(lambda end: end.mT)

    def after_rounding(x: Interval) -> Interval:
        """It holds at any scale, as an engine may round before it divides by the softmax's sum."""
        if node.type not in ("f16", "bf16"):
            return x
        form = FORMATS[node.type]
        return x.widened(2.0**-form.precision * (x.size() + form.least_normal * (x.size() > 0)))

    def over_groups(x: Interval) -> Interval:
        x = after_rounding(x) if group > 1 else x
        x = x.map(lambda end: end.unflatten(1, (-1, group)))
        return reduction(x, {"mode": "sum", "axes": [2]}, step.name)

    scores = step("add", step("mul", multiply(q, flipped(k)), scale), given.get("bias", 0))
    # The stored statistic has a rounding error in proportion to the scores' size.
    scores = scores.widened(4 * UNIT[step.name] * scores.size())
    hidden = torch.where(seen.any(3, keepdim=True), -math.inf, 0.0).double()
    scores = scores.map(lambda end: torch.where(seen, end, hidden))
    weights = softmax(scores, "softmax", 3, step.name).map(lambda end: end * seen)
    dropped = after_rounding(step("mul", weights, factors))
    bounds = {"o": multiply(dropped, v)}
    if "do" in given:
        d_o = given["do"]
        total = step.reduce(
            "sum", step("mul", d_o, after_rounding(bounds["o"])), [*seen.shape[:3], 1]
        )
        of_weights = step("mul", multiply(d_o, flipped(v)), factors)
        of_scores = step("mul", weights, step("sub", of_weights, total))
        scaled = after_rounding(step("mul", of_scores, scale))
        bounds["dq"] = multiply(scaled, k)
        bounds["dk"] = over_groups(multiply(flipped(scaled), q))
        bounds["dv"] = over_groups(multiply(flipped(dropped), d_o))
        if "bias" in given:
            bounds["dbias"] = step.reduce("sum", of_scores, [*given["bias"].low.shape])
    return bounds


def attention(node: Node, given: Bounds, product: Product) -> Interval:
    settings, result = node.settings, node.settings["result"]
    given = {
        name: x.stored_as(node.type) if name in ("q", "k", "v", "do") else x
        for name, x in given.items()
    }
    seen = visible({name: x.middle() for name, x in given.items()}, settings)
    # A key or a value that no query sees may hold anything.
    unseen = ~seen.unflatten(1, (given["k"].low.shape[1], -1)).any(3).any(2)[..., None]
    for name in "kv":
        given[name] = given[name].map(lambda end: end.masked_fill(unseen, 0))
    values = {name: x.middle() for name, x in given.items()}
    kept = dropout_factors([*seen.shape], settings["dropout"], int(values.get("seed", 0)))
    bound = attention_bounds(given, seen, kept, node, product)[result]
    value = attention_values(values, seen, kept, settings["scale"])[result]
    near = around(value, bound, given)
    return near if result == "dbias" else near.stored_as(node.type)
