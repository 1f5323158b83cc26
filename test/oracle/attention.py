"""Attention. PyTorch's own function gives each value, and the same formula in interval arithmetic
gives how far from it a result may lie."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from interval import FORMATS, UNIT, Interval, arithmetic_of
from layers import Arithmetic, Bounds, Results, around, with_gradients
from movement import dropout_factors
from problem import Node
from sums import finite_part, reduction, softmax
from torch import Tensor
from torch.nn import functional

Product = Callable[[Node, list[Interval]], Interval]


class Sight(NamedTuple):
    """For each query and key."""

    seen: Tensor
    distance: Tensor  # From the diagonal.


def without_pages(pages: Tensor, given: Results) -> Tensor:
    """An entry of the table that no query needs may be out of range."""
    table = given["page_table"].long().clamp(0, len(pages) - 1)
    table = table.reshape(1, -1) if "query_offsets" in given else table
    return pages[table].transpose(1, 2).flatten(2, 3)


def sight_of(given: Results, settings: dict[str, Any]) -> Sight:
    """Any pages have been gathered."""
    batch, heads, queries, _ = given["q"].shape
    keys = given["k"].shape[2]
    is_ragged = "query_offsets" in given
    samples = len(given["query_offsets"]) - 1 if is_ragged else batch

    def ends(side: str, size: int) -> tuple[Tensor, Tensor]:
        begin, end = torch.zeros(samples), torch.full([samples], size)
        if is_ragged:
            offsets = given.get(f"{side}_offsets", torch.arange(samples + 1) * (size // samples))
            begin, end = offsets[:-1], offsets[1:]
        if f"{side}_lengths" in given:
            end = torch.minimum(end, begin + given[f"{side}_lengths"].clamp(min=0))
        return begin.reshape(-1, 1, 1, 1), end.reshape(-1, 1, 1, 1)

    row, column = torch.arange(queries).reshape(-1, 1), torch.arange(keys)
    (top, bottom), (left, right) = ends("query", queries), ends("key", keys)
    seen = (row >= top) & (row < bottom) & (column >= left) & (column < right)
    past = column - row - (right - bottom if settings["causal"] == "bottom_right" else left - top)
    if settings["causal"]:
        seen = seen & (past <= settings.get("lookahead", 0))
        seen = seen & (-past < (settings["window"] or math.inf))
    distance = past.abs().double() * seen
    if is_ragged:
        seen, distance = seen.any(0, keepdim=True), distance.sum(0, keepdim=True)
    seen = seen & (given.get("mask", torch.ones(1)) != 0)
    return Sight(seen.expand(batch, heads, queries, keys), distance)


def by_head(x: Tensor) -> Tensor:
    return x.reshape(1, -1, 1, 1)


def attention_values(
    given: Results, sight: Sight, kept: Tensor, settings: dict[str, Any]
) -> Results:
    q, k, v = (given[name].requires_grad_() for name in "qkv")
    seen, scale, group = sight.seen, settings["scale"], q.shape[1] // k.shape[1]
    bias = given["bias"].requires_grad_() if "bias" in given else torch.zeros(1, dtype=q.dtype)
    if "alibi" in given:
        bias = bias - by_head(given["alibi"]) * sight.distance
    if cap := settings.get("soft_cap"):
        products = q @ k.repeat_interleave(group, 1).mT * scale
        bias = bias + cap * torch.tanh(products / cap) - products
    sees_any = seen.any(3, keepdim=True)
    mask = torch.where(seen | ~sees_any, bias, -math.inf)
    if "sinks" in given:
        sinks = by_head(given["sinks"].requires_grad_()).expand(*seen.shape[:3], 1)
        mask, k = torch.cat([mask, sinks], 3), functional.pad(k, [0, 0, 0, 1])
    # With the identity for values it gives its weights, to which our own dropout mask applies.
    identity = torch.eye(k.shape[2], dtype=q.dtype).expand(*k.shape[:2], -1, -1)
    weights = functional.scaled_dot_product_attention(
        q, k, identity, mask, scale=scale, enable_gqa=True
    )
    o = (weights[..., : seen.shape[3]] * sees_any * kept) @ v.repeat_interleave(group, 1)
    return {"o": o.detach(), **with_gradients(o, given, "do")}


def attention_bounds(
    given: Bounds, sight: Sight, kept: Tensor, node: Node, product: Product, precision: str
) -> Bounds:
    seen, cap = sight.seen, node.settings.get("soft_cap")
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

    def after_scaling(x: Interval, floor: Tensor | float) -> Interval:
        """Scaled to f16, a number is lost below a floor that the largest operands set."""
        is_scaled = precision == "tf32" and node.type in ("bf16", "f32")
        return x.widened(floor * seen) if is_scaled else x

    def over_groups(x: Interval) -> Interval:
        x = after_rounding(x) if group > 1 else x
        x = x.map(lambda end: end.unflatten(1, (-1, group)))
        return reduction(x, {"mode": "sum", "axes": [2]}, step.name)

    scores, slope = step("mul", multiply(q, flipped(k)), scale), step.interval(scale)
    if cap:
        squashed = step("tanh", step("div", scores, cap))
        scores = step("mul", squashed, cap)
        slope = step("mul", step("sub", 1, step("mul", squashed, squashed)), scale)
    if "alibi" in given:
        fall = step("mul", given["alibi"].map(by_head), Interval.exactly(sight.distance))
        scores = step("sub", scores, fall)
    scores = step("add", scores, given.get("bias", 0))
    # The sink is one more key, which is hidden if it is not given.
    hidden = torch.where(seen.any(3, keepdim=True), -math.inf, 0.0).double()
    sinks = given["sinks"].map(by_head) if "sinks" in given else Interval.exactly(hidden)

    def with_sink(own: Tensor, sink: Tensor) -> Tensor:
        return torch.cat([torch.where(seen, own, hidden), sink.expand(hidden.shape)], 3)

    scores = Interval(with_sink(scores.low, sinks.low), with_sink(scores.high, sinks.high))
    # The stored statistic has a rounding error in proportion to the scores' size.
    scores = scores.widened(4 * UNIT[step.name] * finite_part(scores.size()))
    shares = softmax(scores, "softmax", 3, step.name)
    weights = shares.map(lambda end: end[..., :-1] * seen)
    dropped = after_scaling(after_rounding(step("mul", weights, factors)), 2.0**-24)
    bounds = {"o": multiply(dropped, v)}
    if "do" in given:
        d_o = given["do"]
        total = step.reduce(
            "sum", step("mul", d_o, after_rounding(bounds["o"])), [*seen.shape[:3], 1]
        )
        of_weights = step("mul", multiply(d_o, flipped(v)), factors)
        of_scores = step("mul", weights, step("sub", of_weights, total))
        largest = d_o.size().max() * v.size().max() * v.low.shape[3] * abs(scale)
        scaled = after_scaling(after_rounding(step("mul", of_scores, slope)), 2.0**-34 * largest)
        bounds["dq"] = multiply(scaled, k)
        bounds["dk"] = over_groups(multiply(flipped(scaled), q))
        bounds["dv"] = over_groups(multiply(flipped(dropped), d_o))
        if "bias" in given:
            bounds["dbias"] = step.reduce("sum", of_scores, [*given["bias"].low.shape])
        of_sinks = step("neg", step("mul", shares.map(lambda end: end[..., -1:]), total))
        bounds["dsinks"] = step.reduce("sum", of_sinks, [1, seen.shape[1], 1, 1])
    return bounds


def attention(node: Node, given: Bounds, product: Product, precision: str) -> Interval:
    settings, result = node.settings, node.settings["result"]
    given = {
        name: x.stored_as(node.type) if name in ("q", "k", "v", "do") else x
        for name, x in given.items()
    }
    values = {name: x.middle() for name, x in given.items()}
    for name in "kv" if "page_table" in given else "":
        given[name] = given[name].map(lambda end: without_pages(end, values))
    sight = sight_of({**values, "k": given["k"].low}, settings)
    seen = sight.seen
    # A key or a value that no query sees may hold anything.
    unseen = ~seen.unflatten(1, (given["k"].low.shape[1], -1)).any(3).any(2)[..., None]
    for name in "kv":
        given[name] = given[name].map(lambda end: end.masked_fill(unseen, 0))
    values = {name: x.middle() for name, x in given.items()}
    kept = dropout_factors([*seen.shape], settings["dropout"], int(values.get("seed", 0)))
    bound = attention_bounds(given, sight, kept, node, product, precision)[result]
    value = attention_values(values, sight, kept, settings)[result]
    near = around(value, bound, given)
    return near if result in ("dbias", "dsinks") else near.stored_as(node.type)
