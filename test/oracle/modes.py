"""Each pointwise mode as PyTorch computes it, and how far f32 arithmetic may stray from that."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any

import torch
from interval import FLUSHED, UNIT, Interval
from torch import Tensor
from torch.nn import functional

PLAIN: dict[str, Callable[..., Tensor]] = {
    "identity": torch.clone,
    "abs": torch.abs,
    "ceil": torch.ceil,
    "cos": torch.cos,
    "erf": torch.erf,
    "exp": torch.exp,
    "floor": torch.floor,
    "log": torch.log,
    "neg": torch.neg,
    "reciprocal": torch.reciprocal,
    "rsqrt": torch.rsqrt,
    "sin": torch.sin,
    "sqrt": torch.sqrt,
    "tan": torch.tan,
    "logical_not": torch.logical_not,
    "add": torch.add,
    "add_square": lambda a, b: torch.addcmul(a, b, b),
    "sub": torch.sub,
    "mul": torch.mul,
    "div": torch.div,
    "mod": torch.fmod,
    "pow": torch.pow,
    "min": torch.minimum,
    "max": torch.maximum,
    "atan2": torch.atan2,
    "equal": torch.eq,
    "not_equal": torch.ne,
    "greater": torch.gt,
    "greater_equal": torch.ge,
    "less": torch.lt,
    "less_equal": torch.le,
    "logical_and": torch.logical_and,
    "logical_or": torch.logical_or,
    "select": lambda a, b, condition: torch.where(condition != 0, a, b),
}
ACTIVATIONS = ["relu", "tanh", "sigmoid", "elu", "gelu", "gelu_tanh", "softplus", "swish"]
BACKWARD = [f"{name}_backward" for name in ACTIVATIONS]
UNARY = [*list(PLAIN)[: list(PLAIN).index("add")], *ACTIVATIONS]
BINARY = [*(name for name in PLAIN if name not in UNARY and name != "select"), *BACKWARD]
COMPARISONS = ["equal", "not_equal", "greater", "greater_equal", "less", "less_equal"]
# These add no error of their own, beyond the rounding of their result.
CORRECTLY_ROUNDED = {
    *("identity", "abs", "ceil", "floor", "neg", "logical_not", "logical_and", "logical_or"),
    *("add", "sub", "mul", "mod", "min", "max", "select", *COMPARISONS),
}
# The usual formulas for these subtract terms of size 1, so a small result has their error.
CANCELLING = {"cos", "sin", "log", "tanh", "elu", "gelu", "gelu_tanh"}
# These are not monotonic, so between two arguments they can exceed the values at both.
CURVED = {"cos", "sin", "gelu", "gelu_tanh", "swish", *BACKWARD} - {"relu_backward"}


def operand_count(mode: str) -> int:
    return 1 if mode in UNARY else 2 if mode in BINARY else 3


def relu(x: Tensor, settings: dict[str, Any]) -> Tensor:
    lower, upper = settings.get("lower_clip", 0.0), settings.get("upper_clip", math.inf)
    if "slope" in settings:
        return functional.leaky_relu(x, settings["slope"])
    return functional.hardtanh(x, lower, upper) if upper < math.inf else functional.relu(x)


def activation(name: str, x: Tensor, settings: dict[str, Any]) -> Tensor:
    beta = settings.get("beta", 1.0)
    return {
        "relu": lambda: relu(x, settings),
        "tanh": lambda: torch.tanh(x),
        "sigmoid": lambda: torch.sigmoid(x),
        "elu": lambda: functional.elu(x, settings.get("alpha", 1.0)),
        "gelu": lambda: functional.gelu(x),
        "gelu_tanh": lambda: functional.gelu(x, approximate="tanh"),
        "softplus": lambda: functional.softplus(x, beta, threshold=40),
        "swish": lambda: functional.silu(beta * x) / beta,
    }[name]()


def value_of(mode: str, operands: list[Tensor], settings: dict[str, Any]) -> Tensor:
    if mode in PLAIN:
        return PLAIN[mode](*operands).double()
    if mode in ACTIVATIONS:
        return activation(mode, operands[0], settings)
    x = operands[1].detach().clone()
    if "upper_clip" in settings:
        # At a NaN, hardtanh's gradient on the CPU is 0 in whole vectors and dy in the elements that
        # are left over. This makes it 0 everywhere, as that of torch.clamp is.
        x = x.masked_fill(x.isnan(), math.inf)
    x.requires_grad_()
    y = activation(ACTIVATIONS[BACKWARD.index(mode)], x, settings)
    return torch.autograd.grad(y, x, operands[0])[0]


def samples(x: Interval, points: list[Tensor | float]) -> list[Tensor]:
    """Both ends, and the nearest to each point at which the mode turns, jumps or has a pole."""
    if x.is_exact().all():
        return [x.low]
    inside = [torch.minimum(torch.maximum(x.low, torch.as_tensor(p)), x.high) for p in points]
    return [x.low, x.high, *inside]


def jumps(mode: str, operands: list[Interval]) -> Tensor | None:
    """Where an operand's range holds a discontinuity that `samples` does not find."""
    if mode == "tan":
        turns = operands[0].map(lambda x: torch.floor(x / math.pi + 0.5))
        return ~turns.is_exact()
    if mode == "mod":
        a, b = operands
        ratios = [torch.trunc(x / y) for x in (a.low, a.high) for y in (b.low, b.high)]
        return ~Interval(torch.stack(ratios).amin(0), torch.stack(ratios).amax(0)).is_exact()
    if mode in ("reciprocal", "div", "pow"):
        pole = operands[1 if mode == "div" else 0]
        return ~pole.is_exact() & (pole.low <= 0) & (pole.high >= 0)
    return None


def own_error(mode: str, operands: list[Interval], result: Interval, arithmetic: str) -> Tensor:
    sizes = [x.size().nan_to_num(0, 0, 0) for x in operands]
    scale = result.size().nan_to_num(0, 0, 0)
    if mode in CORRECTLY_ROUNDED:
        return torch.zeros_like(scale)
    if mode in ("exp", "sigmoid", "swish", "softplus", "elu", *BACKWARD[1:]):
        # An exponential turns the rounding of its argument into a relative error.
        scale = scale * (1 + sizes[-1].clamp(max=100) / 2)
    if mode == "add_square":
        scale = scale + sizes[1] ** 2
    if mode in CANCELLING:
        scale = scale + (sizes[0].clamp(max=10) if "gelu" in mode else 1)
    if mode in BACKWARD[1:]:
        scale = scale + sizes[0]
    error = 8 * UNIT[arithmetic] * scale
    if mode in CURVED:
        bend = 4 * operands[-1].radius() ** 2
        error = error + (bend * sizes[0] if mode in BACKWARD else bend)
    # A factor that is flushed to zero on the way takes a product with it.
    return error + FLUSHED[arithmetic] * (0 if "relu" in mode else 1 + sizes[0].clamp(max=200))


def pointwise(
    mode: str, operands: list[Interval], arithmetic: str, settings: dict[str, Any] | None = None
) -> Interval:
    settings = settings or {}
    dims = torch.broadcast_shapes(*(x.low.shape for x in operands))
    operands = [x.map(lambda end: end.expand(dims)) for x in operands]
    choices = []
    for i, x in enumerate(operands):
        points: list[Tensor | float] = [0.0]
        if mode == "atan2":
            points.append(-FLUSHED["f64"])  # The other side of its cut.
        if mode in COMPARISONS:
            points = [operands[1 - i].low, operands[1 - i].high]
        if "upper_clip" in settings:
            points = [(settings.get("lower_clip", 0) + settings["upper_clip"]) / 2]
        choices.append(samples(x, points))
    values = torch.stack([value_of(mode, [*x], settings) for x in itertools.product(*choices)])
    result = Interval(values.amin(0), values.amax(0))

    unknown = values.isnan().any(0) & ~values.isnan().all(0)
    for mask in [*(x.is_unknown() for x in operands), jumps(mode, operands)]:
        unknown = unknown if mask is None else unknown | mask
    result = result.widened(own_error(mode, operands, result, arithmetic))
    return result.held_in(arithmetic).unknown_where(unknown)
