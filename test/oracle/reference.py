"""A problem's results by PyTorch in f64, each element with the range that it may lie in.

The ranges allow for f32 arithmetic and for the 16-bit roundings that doc/precision.md names, and
for no other. So a 16-bit result usually has one admissible value, and an extra rounding shows.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import torch
from attention import attention
from interval import FLUSHED, UNIT, Interval, arithmetic_of
from layers import norm
from modes import BACKWARD, pointwise
from movement import MOVEMENTS, move
from problem import Node, Problem, widest
from sums import extreme, finite_part, gradient, reduction, softmax, softmax_gradient, weighted_sum
from torch import Tensor
from torch.nn import functional

# The relative error that a precision allows in one term of an f32 product.
TERM_ERROR = {"exact": 0.0, "tf32x3": 2.0**-19, "tf32": 2.0**-9}
# No sum of f32 terms may be further off than this, relative to its terms, however long it is.
SUM_LIMIT = 2e-5

# Tensor cores keep fewer bits of a sum of FP8 products, relative to its terms.
FP8_SUM_ERROR = 2.0**-11
# The relative error of the tanh instruction.
FAST_TANH_ERROR = 2e-5


def padded(x: Tensor, settings: dict[str, Any], value: float = 0.0) -> Tensor:
    pairs = zip(reversed(settings["padding"]), reversed(settings["post_padding"]))
    return functional.pad(x, [side for pair in pairs for side in pair], value=value)


def convolve(x: Tensor, w: Tensor, settings: dict[str, Any]) -> Tensor:
    function = getattr(functional, f"conv{x.dim() - 2}d")
    w = w.flip([*range(2, w.dim())]) if settings["flip"] else w
    geometry = {key: settings[key] for key in ("stride", "dilation", "groups")}
    return function(padded(x, settings), w, **geometry)


def multiply(node: Node, a: Tensor, b: Tensor) -> Tensor:
    zeros = torch.zeros(node.dims, dtype=torch.float64)
    if "output_padding" in node.settings:
        keys = ("stride", "padding", "groups", "dilation")
        extra = node.settings["output_padding"] * (a.dim() - 2)
        function = getattr(functional, f"conv_transpose{a.dim() - 2}d")
        return function(a, b, output_padding=extra, **{key: node.settings[key] for key in keys})
    if node.op == "dgrad":
        return gradient(lambda x: convolve(x, b, node.settings), zeros, a)
    if node.op == "wgrad":
        return gradient(lambda w: convolve(a, w, node.settings), zeros, b)
    return torch.matmul(a, b) if node.op == "matmul" else convolve(a, b, node.settings)


def terms_of(node: Node) -> int:
    """The length of each sum of a product."""
    a, b = (x.dims for x in node.operands)
    if node.op == "matmul":
        return a[-1]
    if node.op == "wgrad":
        return b[0] * math.prod(b[2:])
    return math.prod(b[2:]) * (b[1] if node.op == "conv" else b[0] // node.settings["groups"])


def pool(x: Tensor, settings: dict[str, Any]) -> Tensor:
    if settings.get("rounding") == "ceil":
        kind = "max" if settings["mode"] == "max" else "avg"
        counts = {} if kind == "max" else {"count_include_pad": settings["mode"] == "average"}
        geometry = (settings[key] for key in ("window", "stride", "padding"))
        return getattr(functional, f"{kind}_pool{x.dim() - 2}d")(
            x, *geometry, ceil_mode=True, **counts
        )

    def windows(kind: str, data: Tensor) -> Tensor:
        function = getattr(functional, f"{kind}_pool{x.dim() - 2}d")
        dilation = {"dilation": settings["dilation"]} if "dilation" in settings else {}
        return function(data, settings["window"], settings["stride"], **dilation)

    if settings["mode"] == "max":
        return windows("max", padded(x, settings, -math.inf))
    mean = windows("avg", padded(x, settings))
    if settings["mode"] == "average":
        return mean
    return mean / windows("avg", padded(torch.ones_like(x), settings))


def view(x: Tensor, node: Node) -> Tensor:
    settings = node.settings
    if node.op == "transpose":
        return x.permute(settings["order"])
    if node.op == "slice":
        indices = torch.arange(settings["begin"], settings["end"], settings["step"])
        return x.index_select(settings["axis"], indices)
    return x.reshape(node.dims)


@dataclass
class Reference:
    problem: Problem

    fast_tanh: bool = False  # Whether cuDNN computes some tanh.
    limits_at_infinity: bool = False  # Whether a gradient at an infinite x is its limit.

    def results(self) -> list[Interval]:
        """One for each of the problem's stores."""
        known: dict[Node, Interval] = {}
        for node in self.problem.nodes:
            known[node] = self.evaluate(node, [known[x] for x in node.operands])
        return [known[node].stored_as(place.type) for node, place in self.problem.stores()]

    def product(self, node: Node, operands: list[Interval]) -> Interval:
        arithmetic, terms = arithmetic_of(node.type), terms_of(node)
        a, b = (x.stored_as(node.type or self.problem.type) for x in operands)
        value = multiply(node, a.middle(), b.middle())
        size_a, size_b = finite_part(a.size()), finite_part(b.size())
        size = multiply(node, size_a, size_b)

        # Rounding errors of either sign grow with the root of the length. Tensor cores truncate,
        # so theirs grow with the length itself.
        unit = UNIT[arithmetic]
        on_tensor_cores = node.type != "f32" or self.problem.policy.precision != "exact"
        growth = unit * (2 * math.sqrt(terms) + (terms / 4 if on_tensor_cores else 0))
        error = 8 * unit * size + finite_part(value).abs() * growth + FLUSHED[arithmetic] * terms
        if not on_tensor_cores:
            # The largest of many errors is several times their usual size.
            scale = 4 * multiply(node, size_a**2, size_b**2).sqrt() + finite_part(value).abs()
            error = torch.minimum(error, SUM_LIMIT * scale + FLUSHED[arithmetic] * terms)
        if node.type == "f32":
            error = error + TERM_ERROR[self.problem.policy.precision] * size
        if any((x.type or "").startswith("fp8") for x in node.operands):
            error = error + FP8_SUM_ERROR * size

        unknown = torch.zeros(node.dims, dtype=torch.bool)
        if not (a.is_exact().all() and b.is_exact().all()):
            error = error + multiply(node, a.radius(), size_b) + multiply(node, size_a, b.radius())
            wild_a, wild_b = ((~x.size().isfinite()).double() for x in (a, b))
            reached = multiply(node, wild_a, torch.ones_like(wild_b))
            unknown = reached + multiply(node, torch.ones_like(wild_a), wild_b) > 0
        return Interval.exactly(value).widened(error).held_in(arithmetic).unknown_where(unknown)

    def pointwise(self, node: Node, operands: list[Interval]) -> Interval:
        mode = node.settings["mode"]
        if mode in ("div", "reciprocal", "atan2"):
            # PyTorch itself does not fix the sign of a zero from min, max, relu or a sum.
            pairs = zip(operands, node.operands)
            operands = [x.with_either_zero() if source.operands else x for x, source in pairs]
        takes_limits = self.limits_at_infinity and mode in BACKWARD[1:]
        if takes_limits:
            unknown = operands[1].is_unknown()
            operands = [
                operands[0],
                operands[1].map(lambda x: x.clamp(-1e4, 1e4)).unknown_where(unknown),
            ]

        result = pointwise(mode, operands, arithmetic_of(node.type), node.settings)
        if takes_limits:
            return result.unknown_where(operands[0].size().isinf() & (operands[1].size() > 8))
        if self.fast_tanh and mode in ("tanh", "gelu_tanh"):
            scale = result if mode == "tanh" else operands[0]
            return result.widened(FAST_TANH_ERROR * finite_part(scale.size()))
        return result

    def evaluate(self, node: Node, operands: list[Interval]) -> Interval:
        op, settings, arithmetic = node.op, node.settings, arithmetic_of(node.type)

        def number(value: float) -> Interval:
            return Interval.exactly(torch.tensor(value, dtype=torch.float64)).held_in(arithmetic)

        if node.memory is not None:
            return Interval.exactly(node.view(node.memory).double())
        if op in ("scalar", "literal"):
            return number(settings["number"])
        if op in ("output", "update", "updated"):
            return operands[-1]
        if op == "accumulate":
            arithmetic = arithmetic_of(widest([x.type for x in node.operands]))
            total = pointwise("mul", [operands[1], number(settings["alpha"])], arithmetic)
            if settings["beta"] == 0:
                return total
            old = pointwise("mul", [operands[0], number(settings["beta"])], arithmetic)
            if (
                arithmetic == "f64"
            ):  # A fused multiply-add keeps a product that PyTorch has rounded.
                total, old = total.around_exact(), old.around_exact()
            return pointwise("add", [total, old], arithmetic)
        if op in ("matmul", "conv", "dgrad", "wgrad"):
            return self.product(node, operands)
        if op in ("bias", "scale"):
            dims = [-1 if axis == settings["axis"] else 1 for axis in range(len(node.dims))]
            vector = operands[1].map(lambda end: end.reshape(dims))
            return pointwise("add" if op == "bias" else "mul", [operands[0], vector], arithmetic)
        if op == "pointwise" and settings["mode"] == "index":
            counts = torch.ones(node.dims, dtype=torch.float64).cumsum(settings["axis"])
            return Interval.exactly(counts - 1)
        if op == "pointwise":
            return self.pointwise(node, operands)
        if op == "norm":
            return norm(node, dict(zip(settings["roles"], operands)))
        if op == "attention":
            given = dict(zip(settings["roles"], operands))
            return attention(node, given, self.product, self.problem.policy.precision)
        if op in MOVEMENTS:
            return move(node, operands)
        if op == "reduce":
            return reduction(operands[0], settings, arithmetic)
        if op == "pool" and settings["mode"] == "max":
            return extreme(operands[0], lambda x: pool(x, settings))
        if op == "pool":
            return weighted_sum(operands[0], lambda x: pool(x, settings), arithmetic)
        if op == "pool_backward":
            # The generator gives it an input for x, so no rounding can move a maximum.
            def spread(dy: Tensor) -> Tensor:
                return gradient(lambda x: pool(x, settings), operands[1].low, dy)

            return weighted_sum(operands[0], spread, arithmetic)
        if op in ("softmax", "log_softmax"):
            return softmax(operands[0], op, settings["axis"], arithmetic)
        if op in ("softmax_backward", "log_softmax_backward"):
            return softmax_gradient(operands[0], operands[1], node, arithmetic)
        return operands[0].map(lambda end: view(end, node))
