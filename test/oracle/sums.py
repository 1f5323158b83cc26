"""Reductions and softmax in interval arithmetic."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from interval import FLUSHED, UNIT, Interval
from modes import pointwise
from problem import Node
from torch import Tensor


def gradient(function: Callable[[Tensor], Tensor], at: Tensor, dy: Tensor) -> Tensor:
    x = at.detach().clone().requires_grad_()
    return torch.autograd.grad(function(x), x, dy)[0]


def finite_part(x: Tensor) -> Tensor:
    return x.nan_to_num(0, 0, 0)


def weighted_sum(x: Interval, function: Callable[[Tensor], Tensor], arithmetic: str) -> Interval:
    """For a sum with positive weights."""
    unknown = function(x.is_unknown().double()) > 0
    error = 16 * UNIT[arithmetic] * function(finite_part(x.size()))
    return x.map(function).widened(error).held_in(arithmetic).unknown_where(unknown)


def extreme(x: Interval, function: Callable[[Tensor], Tensor], sign: int = 1) -> Interval:
    """For a maximum, or with a sign of -1 a minimum."""
    return x.map(function).unknown_where(sign * function(sign * x.is_unknown().double()) > 0)


def reduction(x: Interval, settings: dict[str, Any], arithmetic: str) -> Interval:
    axes, mode = settings["axes"], settings["mode"]
    if mode in ("sum", "mean"):
        return weighted_sum(x, lambda t: getattr(t, mode)(axes, keepdim=True), arithmetic)
    if mode in ("abs_max", "norm1"):
        inner = {"axes": axes, "mode": "max" if mode == "abs_max" else "sum"}
        return reduction(pointwise("abs", [x], arithmetic), inner, arithmetic)
    if mode == "norm2":
        squares = pointwise("mul", [pointwise("abs", [x], arithmetic)] * 2, arithmetic)
        total = reduction(squares, {"axes": axes, "mode": "sum"}, arithmetic)
        return pointwise("sqrt", [total.map(lambda end: end.clamp(min=0))], arithmetic)
    if mode == "product":
        count = math.prod(x.low.shape[axis] for axis in axes)
        for axis in axes:
            factors = [Interval(*ends) for ends in zip(x.low.split(1, axis), x.high.split(1, axis))]
            x = functools.reduce(lambda a, b: pointwise("mul", [a, b], arithmetic), factors)
        # In another order, each multiplication rounds otherwise.
        return x.widened(2 * count * UNIT[arithmetic] * finite_part(x.size()))
    sign = 1 if mode == "max" else -1
    if any(x.low.shape[axis] == 0 for axis in axes):
        # PyTorch refuses this. The neutral element is the only answer that composes.
        return Interval.exactly(x.low.sum(axes, keepdim=True) - sign * math.inf)
    return extreme(x, lambda t: getattr(t, f"a{mode}")(axes, keepdim=True), sign)


def softmax(x: Interval, op: str, axis: int, arithmetic: str) -> Interval:
    middle = x.middle()
    y = getattr(torch, op)(middle, axis)
    moved = 2 * x.radius().amax(axis, keepdim=True)
    shift = finite_part(middle - middle.amax(axis, keepdim=True)).abs()
    relative = UNIT[arithmetic] * (16 + 4 * shift.amax(axis, keepdim=True).clamp(max=100))
    if op == "softmax":
        error = finite_part(y) * (torch.expm1(moved) + relative) + FLUSHED[arithmetic]
    else:
        error = moved + finite_part(y).abs() * relative + 8 * UNIT["f64"]
    unknown = x.is_unknown().any(axis, keepdim=True) | ~error.isfinite()
    return Interval.exactly(y).widened(error).held_in(arithmetic).unknown_where(unknown)


def softmax_gradient(dy: Interval, y: Interval, node: Node, arithmetic: str) -> Interval:
    def step(mode: str, *operands: Interval) -> Interval:
        return pointwise(mode, [*operands], arithmetic)

    def total(x: Interval) -> Interval:
        return reduction(x, {"axes": [node.settings["axis"]], "mode": "sum"}, arithmetic)

    if node.op == "softmax_backward":
        return step("mul", y, step("sub", dy, total(step("mul", dy, y))))
    return step("sub", dy, step("mul", step("exp", y), total(dy)))
