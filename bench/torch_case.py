"""Turns a case line into the PyTorch call that does the same work."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

Call = Callable[[], Tensor]

TYPES = {"f16": torch.half, "bf16": torch.bfloat16, "f32": torch.float, "f64": torch.double}
ACTIVATIONS = {
    "relu": torch.relu_,
    "sigmoid": torch.sigmoid_,
    "gelu": functional.gelu,
    "silu": partial(functional.silu, inplace=True),
}


class Fields:
    """A case line's keys. Reading one removes it, so that none is ignored in silence."""

    def __init__(self, fields: list[str], device: torch.device) -> None:
        self.unread = dict(field.split("=") for field in fields)
        self.unread.pop("intermediates", None)  # PyTorch always rounds them.
        self.device = device
        self.type = TYPES[self.text("dtype", "f32")]
        self.layout = self.text("layout", "nchw")

    def text(self, key: str, default: str | None = None) -> str:
        return self.unread.pop(key) if default is None else self.unread.pop(key, default)

    def numbers(self, key: str, default: str | None = None, rank: int = 1) -> list[int]:
        """A lone number stands for all `rank` axes."""
        numbers = [int(number) for number in self.text(key, default).split("x")]
        return numbers * rank if len(numbers) == 1 else numbers

    def require_all_read(self, line: str) -> None:
        if self.unread:
            raise ValueError(f"{line}: there is no PyTorch form here for {', '.join(self.unread)}")

    def random(self, *dims: int) -> Tensor:
        return torch.rand(dims, device=self.device, dtype=self.type).mul_(2).sub_(1)

    def tensor(self, name: str) -> Tensor:
        tensor = self.random(*self.numbers(name))
        layout = self.text(f"{name}.layout", self.layout)
        axis = {"nchw": -1, "nhwc": 1, "transposed": -2}[layout]  # The one that has stride 1.
        return tensor.movedim(axis, -1).contiguous().movedim(-1, axis)

    def epilogue(self, channels: int) -> tuple[Tensor | None, Callable[[Tensor], Tensor]]:
        """The bias and the activation, which are all that `then` may hold."""
        items = self.text("then", "").split(",")
        bias = self.random(channels) if items[0] == "bias" else None
        activation = ",".join(items if bias is None else items[1:])
        return bias, ACTIVATIONS[activation] if activation else lambda y: y


def matmul(_: str, fields: Fields) -> Call:
    a, b = fields.tensor("a"), fields.tensor("b")
    bias, activation = fields.epilogue(b.shape[-1])
    if bias is None:
        return lambda: activation(a @ b)
    if b.dim() == 2:  # This adds the bias inside the product's kernel.
        weight = b.mT
        return lambda: activation(functional.linear(a, weight, bias))
    return lambda: activation((a @ b).add_(bias))


def convolution(op: str, fields: Fields) -> Call:
    x, w = fields.tensor("x"), fields.tensor("w")
    rank = x.dim() - 2
    settings = {
        "stride": fields.numbers("stride", "1", rank),
        "padding": fields.numbers("pad", "0", rank),
        "dilation": fields.numbers("dilation", "1", rank),
        "groups": int(fields.text("groups", "1")),
        "transposed": False,
        "output_padding": [0] * rank,
    }
    forward = partial(torch.convolution, x, w, **settings)
    if op == "conv":
        bias, activation = fields.epilogue(w.shape[0])
        return lambda: activation(forward(bias))
    dy = forward(None).uniform_(-1, 1)
    result = 0 if op == "dgrad" else 1
    wanted = [index == result for index in range(3)]
    backward = torch.ops.aten.convolution_backward.default
    return lambda: backward(dy, x, w, None, output_mask=wanted, **settings)[result]


def softmax(op: str, fields: Fields) -> Call:
    x, axis = fields.tensor("x"), int(fields.text("axis", "-1"))
    name = op.replace("_backward", "")
    forward = partial(getattr(torch, name), x, axis)
    if op == name:
        return forward
    return partial(getattr(torch, f"_{name}_backward_data"), x, forward(), axis, x.dtype)


def pool(op: str, fields: Fields) -> Call:
    x, window = fields.tensor("x"), fields.numbers("window", rank=2)
    stride = fields.numbers("stride", rank=2) if "stride" in fields.unread else window
    geometry = (window, stride, fields.numbers("pad", "0", 2))
    mode = fields.text("mode", "max")
    forward = {"max": functional.max_pool2d, "average": functional.avg_pool2d}[mode]
    if op == "pool":
        return partial(forward, x, *geometry)
    dy = forward(x, *geometry).uniform_(-1, 1)
    if mode == "average":
        backward = torch.ops.aten.avg_pool2d_backward.default
        return partial(backward, dy, x, *geometry, False, True, None)

    def through_indices() -> Tensor:
        """A case has no saved indices, so PyTorch must find the maxima too."""
        indices = functional.max_pool2d(x, *geometry, return_indices=True)[1]
        backward = torch.ops.aten.max_pool2d_with_indices_backward.default
        return backward(dy, x, *geometry, [1, 1], False, indices)

    return through_indices


def reduction(_: str, fields: Fields) -> Call:
    return partial(torch.sum, fields.tensor("x"), fields.numbers("axes"), keepdim=True)


OPERATIONS = {
    "matmul": matmul,
    "reduce": reduction,
    **dict.fromkeys(("conv", "dgrad", "wgrad"), convolution),
    **dict.fromkeys(("pool", "pool_backward"), pool),
    **dict.fromkeys(
        ("softmax", "softmax_backward", "log_softmax", "log_softmax_backward"), softmax
    ),
}


def torch_call(line: str, device: torch.device) -> Call:
    """Raises ValueError for a line that has no equal here."""
    op, *rest = line.split()
    try:
        fields = Fields(rest, device)
        call = OPERATIONS[op](op, fields)
    except KeyError as error:
        raise ValueError(f"{line}: {error} is missing, or has no PyTorch form here") from None
    fields.require_all_read(line)
    return call
