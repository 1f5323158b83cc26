"""The range that each element may lie in, given the roundings that doc/precision.md allows."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Format:
    precision: int  # Bits, with the leading one.
    least_normal: float
    largest: float


FORMATS = {
    "f16": Format(11, 2.0**-14, 65504.0),
    "bf16": Format(8, 2.0**-126, (2 - 2.0**-7) * 2.0**127),
    "f32": Format(24, 2.0**-126, (2 - 2.0**-23) * 2.0**127),
}
# The error of one operation in each type of arithmetic. That of f64 covers PyTorch's own too.
UNIT = {"f32": 2.0**-24, "f64": 2.0**-51}
# Kernels may flush subnormal numbers to zero.
FLUSHED = {"f32": 2.0**-126, "f64": 2.0**-1022}


def arithmetic_of(dtype: str | None) -> str:
    return "f64" if dtype == "f64" else "f32"


def rounded(x: Tensor, dtype: str) -> Tensor:
    """To nearest, ties to even, in one step. `Tensor.to` would round f64 to f32 first."""
    if dtype in ("f64", "int64"):
        return x
    form = FORMATS[dtype]
    _, exponent = torch.frexp(x.abs().clamp(form.least_normal, form.largest))
    step = torch.exp2((exponent - form.precision).double())
    result = torch.round(x / step) * step
    return torch.where(result.abs() > form.largest, result * math.inf, result)


@dataclass(frozen=True)
class Interval:
    """Both ends are NaN where the element is NaN, and infinite where nothing is known of it."""

    low: Tensor
    high: Tensor

    @staticmethod
    def exactly(x: Tensor) -> Interval:
        return Interval(x, x)

    def map(self, increasing: Callable[[Tensor], Tensor]) -> Interval:
        return Interval(increasing(self.low), increasing(self.high))

    def is_exact(self) -> Tensor:
        return (self.low == self.high) | (self.low.isnan() & self.high.isnan())

    def is_unknown(self) -> Tensor:
        return ~self.is_exact() & ~(self.low.isfinite() & self.high.isfinite())

    def middle(self) -> Tensor:
        middle = torch.where(self.is_exact(), self.low, self.low / 2 + self.high / 2)
        return middle.masked_fill(self.is_unknown(), 0)

    def radius(self) -> Tensor:
        return (self.high / 2 - self.low / 2).masked_fill(self.is_exact() | self.is_unknown(), 0)

    def size(self) -> Tensor:
        return torch.maximum(self.low.abs(), self.high.abs())

    def widened(self, error: Tensor) -> Interval:
        """An infinity or a NaN stays as it is."""
        low = torch.where(self.low.isfinite(), self.low - error, self.low)
        return Interval(low, torch.where(self.high.isfinite(), self.high + error, self.high))

    def around_exact(self) -> Interval:
        """Holds the exact numbers that f64 has rounded to these."""
        return self.widened(self.size() * 2.0**-52)

    def with_either_zero(self) -> Interval:
        """A zero becomes a range with both signs."""
        return self.widened(((self.low == 0) | (self.high == 0)).double() * FLUSHED["f64"])

    def unknown_where(self, mask: Tensor) -> Interval:
        mask = mask | (self.low.isnan() != self.high.isnan())
        return Interval(
            self.low.masked_fill(mask, -math.inf), self.high.masked_fill(mask, math.inf)
        )

    def stored_as(self, dtype: str) -> Interval:
        return self.map(lambda x: rounded(x, dtype))

    def held_in(self, arithmetic: str) -> Interval:
        """An intermediate may be rounded to the type of its arithmetic, or be kept more exactly."""
        low, high = rounded(self.low, arithmetic), rounded(self.high, arithmetic)
        low, high = torch.minimum(low, self.low), torch.maximum(high, self.high)
        tiny = FLUSHED[arithmetic]
        low = low.masked_fill((low > 0) & (low < tiny), 0)
        return Interval(low, high.masked_fill((high < 0) & (high > -tiny), 0))

    def admits(self, x: Tensor) -> Tensor:
        anything = (self.low == -math.inf) & (self.high == math.inf)
        return anything | ((self.low <= x) & (x <= self.high)) | (x.isnan() & self.low.isnan())
