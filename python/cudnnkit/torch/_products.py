"""matmul, linear and conv2d."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import torch
from torch import Tensor

import cudnnkit as ck

from ._operators import Operator
from ._switches import autocast, conv_switches, matmul_switches


def _build_matmul(
    graph: ck.Graph, a: ck.Value, b: ck.Value, bias: ck.Value | None
) -> list[ck.Value]:
    return [a @ b if bias is None else a @ b + bias]


def _allocate_matmul(a: Tensor, b: Tensor, bias: Tensor | None) -> list[Tensor]:
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return [a.new_empty((*batch, a.shape[-2], b.shape[-1]))]


_matmul = Operator(
    "matmul(Tensor a, Tensor b, Tensor? bias) -> Tensor",
    _build_matmul,
    _allocate_matmul,
    matmul_switches,
)


def _save_matmul(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    a, b, bias = inputs
    ctx.save_for_backward(a, b)
    ctx.bias_shape = None if bias is None else bias.shape


def _gradients_of_product(ctx: Any, a: Tensor, b: Tensor, dc: Tensor) -> tuple[Tensor | None, ...]:
    da = db = dbias = None
    if ctx.needs_input_grad[0]:
        da = _matmul(dc, b.mT, None).sum_to_size(a.shape)
    if ctx.needs_input_grad[1]:
        # Weights that the whole batch shares get one long sum, which is laid out as they are.
        rows, gradients = (a.flatten(0, -2), dc.flatten(0, -2)) if b.dim() == 2 else (a, dc)
        is_transposed = b.stride(-2) < b.stride(-1)
        db = (
            _matmul(gradients.mT, rows, None).mT
            if is_transposed
            else _matmul(rows.mT, gradients, None)
        )
        db = db.sum_to_size(b.shape)
    if ctx.bias_shape is not None and ctx.needs_input_grad[2]:
        dbias = dc.sum_to_size(ctx.bias_shape)
    return da, db, dbias


def _matmul_gradients(ctx: Any, dc: Tensor) -> tuple[Tensor | None, ...]:
    a, b = ctx.saved_tensors
    return _gradients_of_product(ctx, a, b, dc)


_matmul.set_gradients(_save_matmul, _matmul_gradients)


def _build_linear(
    graph: ck.Graph, x: ck.Value, w: ck.Value, bias: ck.Value | None
) -> list[ck.Value]:
    return _build_matmul(graph, x, graph.transpose(w), bias)


def _linear_gradients(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
    x, w = ctx.saved_tensors
    dx, dw, dbias = _gradients_of_product(ctx, x, w.t(), dy)
    return dx, None if dw is None else dw.t(), dbias


# It spares each call the making of a transposed view.
_linear = Operator(
    "linear(Tensor input, Tensor weight, Tensor? bias) -> Tensor",
    _build_linear,
    lambda x, w, bias: _allocate_matmul(x, w.t(), bias),
    matmul_switches,
)
_linear.set_gradients(_save_matmul, _linear_gradients)


def _product(a: Tensor, b: Tensor, bias: Tensor | None) -> Tensor:
    a, b, bias = autocast(a, b, bias)
    if a.dim() == 1 and b.dim() > 0:
        return _product(a.unsqueeze(0), b, bias).squeeze(-2 if b.dim() > 1 else -1)
    if b.dim() == 1:
        return _matmul(a, b.unsqueeze(1), bias if bias is None else bias.unsqueeze(-1)).squeeze(-1)
    return _matmul(a, b, bias)


def matmul(input: Tensor, other: Tensor) -> Tensor:
    """As `torch.matmul`."""
    return _product(input, other, None)


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As `torch.nn.functional.linear`."""
    if input.dim() < 2 or weight.dim() != 2:
        return _product(input, weight.t(), bias)
    return _linear(*autocast(input, weight, bias))


# The padding is that before the two axes, and then that after them.
_GEOMETRY = "int[] stride, int[] padding, int[] dilation, int groups"


def _conv_of(stride: list[int], padding: list[int], dilation: list[int], groups: int) -> ck.Conv:
    return ck.Conv(
        stride=stride,
        padding=padding[:2],
        post_padding=padding[2:],
        dilation=dilation,
        groups=groups,
    )


def _build_conv(
    graph: ck.Graph, x: ck.Value, w: ck.Value, bias: ck.Value | None, *geometry: Any
) -> list[ck.Value]:
    y = graph.conv(x, w, _conv_of(*geometry))
    return [y if bias is None else graph.bias(y, bias)]


def _layout_for(*tensors: Tensor) -> torch.memory_format:
    is_last = any(x.shape[1] > 1 and x.stride(1) == 1 and x.stride(3) > 1 for x in tensors)
    return torch.channels_last if is_last else torch.contiguous_format


def _allocate_conv(x: Tensor, w: Tensor, bias: Tensor | None, *geometry: Any) -> list[Tensor]:
    stride, padding, dilation, _ = geometry
    sizes = [x.shape[0], w.shape[0]]
    for i in range(2):
        reach = dilation[i] * (w.shape[2 + i] - 1) + 1
        sizes.append((x.shape[2 + i] + padding[i] + padding[2 + i] - reach) // stride[i] + 1)
    return [torch.empty(sizes, dtype=x.dtype, device=x.device, memory_format=_layout_for(x, w))]


def _build_dgrad(
    graph: ck.Graph, dy: ck.Value, x: ck.Value, w: ck.Value, *geometry: Any
) -> list[ck.Value]:
    return [graph.dgrad(dy, w, x.dims, _conv_of(*geometry))]


def _build_wgrad(
    graph: ck.Graph, dy: ck.Value, w: ck.Value, x: ck.Value, *geometry: Any
) -> list[ck.Value]:
    return [graph.wgrad(x, dy, w.dims, _conv_of(*geometry))]


def _allocate_gradient(dy: Tensor, operand: Tensor, *_: Any) -> list[Tensor]:
    return [torch.empty_like(operand, memory_format=_layout_for(operand))]


_conv2d, _conv2d_dgrad, _conv2d_wgrad = (
    Operator(f"{head}, {_GEOMETRY}) -> Tensor", build, allocate, conv_switches)
    for head, build, allocate in (
        ("conv2d(Tensor x, Tensor w, Tensor? bias", _build_conv, _allocate_conv),
        ("conv2d_dgrad(Tensor dy, Tensor x, Tensor w", _build_dgrad, _allocate_gradient),
        ("conv2d_wgrad(Tensor dy, Tensor w, Tensor x", _build_wgrad, _allocate_gradient),
    )
)


def _save_conv(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, w, _, *ctx.geometry = inputs
    ctx.save_for_backward(x, w)


def _conv_gradients(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
    x, w = ctx.saved_tensors
    needs = ctx.needs_input_grad
    dx = _conv2d_dgrad(dy, x, w, *ctx.geometry) if needs[0] else None
    dw = _conv2d_wgrad(dy, w, x, *ctx.geometry) if needs[1] else None
    return dx, dw, dy.sum((0, 2, 3)) if needs[2] else None, None, None, None, None


# Each gradient is linear in dy and in the other operand, and does not depend on its own operand.
def _dgrad_gradients(ctx: Any, ddx: Tensor) -> tuple[Tensor | None, ...]:
    dy, w = ctx.saved_tensors
    ddy, dw = _conv2d(ddx, w, None, *ctx.geometry), _conv2d_wgrad(dy, w, ddx, *ctx.geometry)
    return ddy, None, dw, None, None, None, None


def _wgrad_gradients(ctx: Any, ddw: Tensor) -> tuple[Tensor | None, ...]:
    dy, x = ctx.saved_tensors
    ddy, dx = _conv2d(x, ddw, None, *ctx.geometry), _conv2d_dgrad(dy, x, ddw, *ctx.geometry)
    return ddy, None, dx, None, None, None, None


def _save_gradient(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    dy, _, other, *ctx.geometry = inputs
    ctx.save_for_backward(dy, other)


_conv2d.set_gradients(_save_conv, _conv_gradients)
_conv2d_dgrad.set_gradients(_save_gradient, _dgrad_gradients)
_conv2d_wgrad.set_gradients(_save_gradient, _wgrad_gradients)


def _pair(name: str, value: int | Sequence[int]) -> list[int]:
    if isinstance(value, (int, Integral)):  # The second is for NumPy's, and is slower.
        return 2 * [int(value)]
    if len(value) not in (1, 2):
        raise RuntimeError(f"conv2d: {name} needs one or two numbers, but is {value}")
    return [value[0], value[-1]]


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] | str = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
) -> Tensor:
    """As `torch.nn.functional.conv2d`."""
    if input.dim() == 3:
        return conv2d(input.unsqueeze(0), weight, bias, stride, padding, dilation, groups).squeeze(
            0
        )
    if input.dim() != 4 or weight.dim() != 4:
        raise RuntimeError(
            f"conv2d: the input {input.shape} needs 3 or 4 axes, and the weight {weight.shape} 4"
        )
    strides, dilations = _pair("stride", stride), _pair("dilation", dilation)
    if not isinstance(padding, str):
        paddings = 2 * _pair("padding", padding)
    elif padding == "valid":
        paddings = 4 * [0]
    elif padding == "same" and strides == [1, 1]:
        totals = [dilations[i] * (int(weight.shape[2 + i]) - 1) for i in range(2)]
        paddings = [total // 2 for total in totals] + [total - total // 2 for total in totals]
    else:
        raise RuntimeError(
            f"conv2d: padding={padding!r} must be 'valid', or 'same' with a stride of 1"
        )
    return _conv2d(*autocast(input, weight, bias), strides, paddings, dilations, groups)
