"""The operations that move, drop or find elements, by PyTorch in f64."""

from __future__ import annotations

import math
from typing import Any

import torch
from interval import UNIT, Interval, arithmetic_of
from modes import pointwise
from problem import Node
from sums import gradient, weighted_sum
from torch import Tensor
from torch.nn import functional


def dropout_factors(dims: list[int], probability: float, seed: int) -> Tensor:
    """What dropout multiplies each element by, with the mask that doc/layers.md defines."""

    def mix(state: int) -> int:
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            state %= 2**64
            state = (state ^ state >> shift) * factor
        return state

    if probability == 0:
        return torch.ones(dims, dtype=torch.float64)
    start = mix(seed)
    draws = (mix(start + (n + 1) * 0x9E3779B97F4A7C15) >> 11 for n in range(math.prod(dims)))
    survives = torch.tensor([draw >= int(probability * 2**53) for draw in draws])
    return survives.double().reshape(dims) / (1 - probability)


def gather(x: Tensor, indices: Tensor, settings: dict[str, Any]) -> Tensor:
    axis = settings["axis"]
    if settings["out_of_range"] == "zeros":
        size = x.shape[axis]
        x = torch.cat([x, torch.zeros_like(x.narrow(axis, 0, 1))], axis)
        indices = torch.where((indices >= 0) & (indices < size), indices, size)
    return x[(slice(None),) * axis + (indices.long(),)]


def write_slice(x: Tensor, part: Tensor, position: int, settings: dict[str, Any]) -> Tensor:
    axis = settings["axis"]
    if settings["out_of_range"] == "from_end":
        position %= x.shape[axis]
    places = position + torch.arange(part.shape[axis])
    inside = ((places >= 0) & (places < x.shape[axis])).nonzero().flatten()
    return x.index_copy(axis, places[inside], part.index_select(axis, inside))


def resize(x: Tensor, node: Node) -> Tensor:
    settings, sizes = node.settings, node.dims[2:]
    target = {"scale_factor": settings["factors"]} if "factors" in settings else {"size": sizes}
    if settings["mode"] == "nearest":
        exact = settings["coordinates"] == "half_pixel"
        return functional.interpolate(x, **target, mode="nearest-exact" if exact else "nearest")
    mode = ["linear", "bilinear", "trilinear"][len(sizes) - 1]
    corners = settings["coordinates"] == "align_corners"
    return functional.interpolate(x, **target, mode=mode, align_corners=corners)


def max_pool_indices(x: Tensor, settings: dict[str, Any]) -> Tensor:
    function = getattr(functional, f"max_pool{x.dim() - 2}d_with_indices")
    geometry = (settings[key] for key in ("window", "stride", "padding", "dilation"))
    return function(x, *geometry)[1].double()


def move(node: Node, operands: list[Interval]) -> Interval:
    """Indices, positions, seeds and what is searched for a maximum must be exact."""
    op, settings, arithmetic = node.op, node.settings, arithmetic_of(node.type)
    x, last, axis = operands[0], operands[-1].low, node.settings.get("axis")
    if op == "concat":
        return Interval(
            *(torch.cat(ends, axis) for ends in zip(*((p.low, p.high) for p in operands)))
        )
    if op == "pad":
        pairs = zip(reversed(settings["before"]), reversed(settings["after"]))
        sides = [side for pair in pairs for side in pair]
        return x.map(lambda end: functional.pad(end, sides, value=settings["value"]))
    if op == "gather":
        return x.map(lambda end: gather(end, last, settings))
    if op == "gather_backward":
        zeros = torch.zeros(node.dims, dtype=torch.float64)
        return weighted_sum(
            x, lambda dy: gradient(lambda t: gather(t, last, settings), zeros, dy), arithmetic
        )
    if op == "write_slice":
        x, part = (each.held_in(arithmetic) for each in operands[:2])
        pairs = ((x.low, part.low), (x.high, part.high))
        return Interval(*(write_slice(*pair, int(last), settings) for pair in pairs))
    if op == "resize" and settings["mode"] == "nearest":
        return x.map(lambda end: resize(end, node))
    if op == "resize":
        # A weight is off by a rounding of the place that it comes from, even where it should be 0.
        error = 4 * UNIT[arithmetic] * sum(x.low.shape[2:]) * x.size().amax()
        result = weighted_sum(x, lambda t: resize(t, node), arithmetic)
        return result.widened(error.nan_to_num(0, 0)).unknown_where(~error.isfinite())
    if op == "dropout":
        factors = dropout_factors(node.dims, settings["probability"], int(last))
        kept = pointwise("mul", [x, Interval.exactly(factors).held_in(arithmetic)], arithmetic)
        return kept.map(lambda end: end.masked_fill(factors == 0, 0))
    if op == "max_pool_indices":
        return Interval.exactly(max_pool_indices(x.low, settings))
    return Interval.exactly(getattr(torch, op)(x.low, axis, keepdim=True).double())


MOVEMENTS = ["concat", "pad", "gather", "gather_backward", "write_slice", "resize", "dropout"]
MOVEMENTS += ["max_pool_indices", "argmax", "argmin"]
