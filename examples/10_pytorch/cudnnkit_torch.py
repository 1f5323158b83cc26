"""matmul and conv2d for PyTorch, with autograd, computed by cudnnkit.

    build_extension.load(Path("build/libcudnnkit.so"))
    cudnnkit_torch.conv2d(x, w, padding=1).sum().backward()

f32 is true f32, whatever PyTorch's TF32 settings are. Gradients of gradients are not supported.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import FunctionCtx, once_differentiable

Pair = tuple[int, int]


def _product(a: Tensor, b: Tensor) -> Tensor:
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    c = a.new_empty((*batch, a.shape[-2], b.shape[-1]))
    torch.ops.cudnnkit.matmul(a, b, c)
    return c


class _Matmul(torch.autograd.Function):
    @staticmethod
    def forward(ctx: FunctionCtx, a: Tensor, b: Tensor) -> Tensor:
        ctx.save_for_backward(a, b)
        return _product(a, b)

    @staticmethod
    @once_differentiable
    def backward(ctx: FunctionCtx, dc: Tensor) -> tuple[Tensor | None, Tensor | None]:
        # .mT only swaps two strides. dc may have any strides too: after .sum() they are all 0.
        # An operand that was broadcast over the batch gets the sum of its gradients.
        a, b = ctx.saved_tensors
        needs_a, needs_b = ctx.needs_input_grad
        da = _product(dc, b.mT).sum_to_size(a.shape) if needs_a else None
        db = _product(a.mT, dc).sum_to_size(b.shape) if needs_b else None
        return da, db


class _Geometry(NamedTuple):
    stride: Pair
    padding: Pair
    dilation: Pair
    groups: int

    def output_size(self, x: Tensor, w: Tensor, axis: int) -> int:
        reach = self.dilation[axis] * (w.shape[2 + axis] - 1) + 1
        return (x.shape[2 + axis] + 2 * self.padding[axis] - reach) // self.stride[axis] + 1


class _Conv2d(torch.autograd.Function):
    @staticmethod
    def forward(ctx: FunctionCtx, x: Tensor, w: Tensor, geometry: _Geometry) -> Tensor:
        ctx.save_for_backward(x, w)
        ctx.geometry = geometry
        sizes = (x.shape[0], w.shape[0], *(geometry.output_size(x, w, axis) for axis in (0, 1)))
        # Any layout would be right. Following x keeps a channels_last network that way.
        follows = not x.is_contiguous() and x.is_contiguous(memory_format=torch.channels_last)
        layout = torch.channels_last if follows else torch.contiguous_format
        y = torch.empty(sizes, dtype=x.dtype, device=x.device, memory_format=layout)
        torch.ops.cudnnkit.conv(x, w, y, *geometry)
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: FunctionCtx, dy: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        x, w = ctx.saved_tensors
        dx = dw = None
        if ctx.needs_input_grad[0]:
            dx = torch.empty_like(x)
            torch.ops.cudnnkit.dgrad(dy, w, dx, *ctx.geometry)
        if ctx.needs_input_grad[1]:
            dw = torch.empty_like(w)
            torch.ops.cudnnkit.wgrad(x, dy, dw, *ctx.geometry)
        return dx, dw, None


def _pair(value: int | Pair) -> Pair:
    return (value, value) if isinstance(value, int) else value


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """As torch.matmul, for operands of rank 2 and more."""
    if a.dim() < 2 or b.dim() < 2:
        raise ValueError(f"a and b need rank 2 or more, not {a.dim()} and {b.dim()}")
    return _Matmul.apply(a, b)


def conv2d(
    x: Tensor,
    w: Tensor,
    *,
    stride: int | Pair = 1,
    padding: int | Pair = 0,
    dilation: int | Pair = 1,
    groups: int = 1,
) -> Tensor:
    """As torch.nn.functional.conv2d, for a batch and with no bias."""
    if x.dim() != 4 or w.dim() != 4:
        raise ValueError(f"x and w need rank 4, not {x.dim()} and {w.dim()}")
    return _Conv2d.apply(x, w, _Geometry(_pair(stride), _pair(padding), _pair(dilation), groups))
