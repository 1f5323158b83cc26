"""Random problems. A seed gives the same graph with every version of Python."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from typing import Any, TypeVar

import torch
from modes import BINARY, UNARY, operand_count
from problem import DTYPES, Node, Policy, Problem, channels_last, dense_strides, window_counts
from reference import pool

T = TypeVar("T")
# The modes that cuDNN fuses, where most of its faults lie.
FUSED = ["relu", "add", "mul", "sub", "div", "min", "max", "relu_backward", "gelu", "gelu_tanh"]
FUSED += ["sigmoid", "tanh", "elu", "swish", "abs", "neg", "exp"]
MOST_ELEMENTS = 60_000
# What the data of a problem is like. Its weights stay usual, so that the odd numbers show.
KINDS = ["usual"] * 6 + ["large", "tiny", "constant", "very negative", "one wild", "non-finite"]


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.numbers = torch.Generator().manual_seed(seed)
        self.problem = Problem(
            f"seed {seed}", self.pick(["f16"] * 4 + ["bf16", "f32"] * 3 + ["f64"])
        )
        self.problem.policy = Policy(
            precision=self.pick(["exact"] * 4 + ["tf32", "tf32x3"]),
            deterministic=self.chance(0.15),
            route_for="v100" if self.chance(0.1) else None,
            workspace=self.pick([0, 4096, 1 << 16]) if self.chance(0.1) else None,
            loads_constants=self.chance(0.5),
        )
        self.kind = self.pick(KINDS)
        # Tidy problems have the aligned, channels-last rows that the fast and fused engines need.
        self.tidy = self.chance(0.55)
        self.values: list[Node] = []

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def between(self, low: int, high: int) -> int:
        return low + int(self.random.random() * (high - low + 1))

    def pick(self, choices: Sequence[T]) -> T:
        return choices[self.between(0, len(choices) - 1)]

    def shuffled(self, count: int) -> list[int]:
        return sorted(range(count), key=lambda _: self.random.random())

    def channels(self) -> int:
        return 8 * self.between(1, 6) if self.tidy else self.between(1, 19)

    def storage(self, dims: Sequence[int]) -> dict[str, Any]:
        dtype = self.pick([*DTYPES]) if self.chance(0.06) else self.problem.type
        if self.tidy:
            return {"dtype": dtype, "strides": channels_last(dims) if len(dims) > 3 else None}
        order = self.shuffled(len(dims)) if self.chance(0.4) else range(len(dims))
        room = [size + self.between(0, 2) for size in dims] if self.chance(0.15) else dims
        alignment = DTYPES[dtype].itemsize if self.chance(0.1) else 16
        return {"dtype": dtype, "strides": dense_strides(room, order), "alignment": alignment}

    def uniform(self, dims: Sequence[int]) -> torch.Tensor:
        return 2 * torch.rand([*dims], generator=self.numbers, dtype=torch.float64) - 1

    def input(self, dims: Sequence[int], scale: float = 1.0, op: str | None = None) -> Node:
        values = self.uniform(dims)
        if self.chance(0.15):
            values = torch.round(4 * values) / 4  # Ties and zeros.
        op = op or self.pick(["input"] * 4 + ["constant"])
        return self.problem.input(values * scale, op=op, **self.storage(dims))

    def odd_input(self, dims: Sequence[int]) -> Node:
        """The data of the problem."""
        if self.kind == "usual":
            return self.input(dims)
        values = self.uniform(dims)
        extreme = 1e3 if self.problem.type == "f16" else 1e8
        wild = {"one wild": [extreme], "non-finite": [math.nan, math.inf, -math.inf]}
        for number in wild.get(self.kind, []):
            values.view(-1)[self.between(0, values.numel() - 1)] = number
        values = {
            "large": values * extreme,
            "tiny": values / extreme / 100,
            "constant": torch.full_like(values, 1234.567),
            "very negative": 8 * values - 100,
        }.get(self.kind, values)
        return self.problem.input(values, **self.storage(dims))

    def weights(self, dims: Sequence[int], terms: int) -> Node:
        """Scaled so that the sums stay near 1."""
        return self.input(dims, 2 / math.sqrt(max(terms, 1)))

    def matmul(self, x: Node) -> Node:
        batch = [size if self.chance(0.7) else 1 for size in x.dims[:-2]]
        batch = batch[self.between(0, len(batch)) :] if self.chance(0.3) else batch
        if self.chance(0.7):
            depth = x.dims[-1]
            return self.problem.matmul(x, self.weights([*batch, depth, self.channels()], depth))
        depth = x.dims[-2]
        return self.problem.matmul(self.weights([*batch, self.channels(), depth], depth), x)

    def geometry(self, rank: int) -> tuple[list[int], dict[str, Any]]:
        """A filter's spatial sizes, and settings that may be too wide for the data."""

        def each(choices: list[int]) -> list[int]:
            return [self.pick(choices) for _ in range(rank)]

        settings = {"padding": each([0, 1, 1, 2]), "stride": each([1, 1, 1, 2, 3])}
        settings["post_padding"] = each([0, 1, 2]) if self.chance(0.15) else settings["padding"]
        extras = {"dilation": each([1] * 6 + [2]), "flip": self.chance(0.1)}
        taps = [3] * rank if self.chance(0.3) else each([1, 1, 2, 3, 5][: 5 if rank < 3 else 4])
        return taps, {**settings, **extras}

    def size_giving(self, count: int, axis: int, taps: list[int], settings: dict[str, Any]) -> int:
        """A size of x that has `count` windows along a spatial axis, or 0 if there is none."""
        sizes = range(1, 3 * count + 12)
        fits = [n for n in sizes if window_counts([n] * len(taps), taps, settings)[axis] == count]
        return self.pick(fits or [0])

    def convolution(self, data: Node, op: str) -> Node:
        """`data` is x, or for a dgrad dy."""
        batch, channels, *sizes = data.dims
        groups = self.pick([1] * 5 + [n for n in (2, 4, channels) if channels % n == 0])
        others = groups * (self.between(1, 2) if groups == channels > 1 else self.channels())
        while True:
            taps, settings = self.geometry(len(sizes))
            settings["groups"] = groups
            if op == "dgrad":
                x = [self.size_giving(size, i, taps, settings) for i, size in enumerate(sizes)]
                if all(x):
                    terms = channels // groups * math.prod(taps)
                    w = self.weights([channels, others // groups, *taps], terms)
                    return self.problem.add(op, [data, w], [batch, others, *x], **settings)
            elif min(counts := window_counts(sizes, taps, settings)) > 0:
                w, y = [others, channels // groups, *taps], [batch, others, *counts]
                if op == "conv":
                    operand = self.weights(w, math.prod(w[1:]))
                    return self.problem.add(op, [data, operand], y, **settings)
                operand = self.weights(y, batch * math.prod(counts))
                return self.problem.add(op, [data, operand], w, **settings)

    def partner(self, x: Node) -> Node:
        """Another operand for a pointwise operation on x."""
        earlier = [value for value in self.values if value.dims == x.dims]
        kind = self.pick(["whole"] * 4 + ["broadcast", "scalar", "literal", "earlier"])
        if kind in ("scalar", "literal"):
            return self.problem.add(kind, [], [], number=self.pick([0.5, -1.25, 2.0, 0.375]))
        if kind == "earlier" and earlier:
            return self.pick(earlier)
        if kind == "broadcast":
            dims = [size if self.chance(0.5) else 1 for size in x.dims]
            return self.input(dims[self.between(0, len(dims) - 1) :])
        return self.input(x.dims)

    def parameters(self, mode: str) -> dict[str, float]:
        activation = mode.replace("_backward", "")
        choices = {
            "relu": [{"slope": 0.125}, {"lower_clip": -0.25, "upper_clip": 0.5}],
            "elu": [{"alpha": 0.5}],
            "softplus": [{"beta": 2.0}],
            "swish": [{"beta": 1.5}],
        }
        return self.pick(choices[activation]) if activation in choices and self.chance(0.2) else {}

    def pointwise(self, x: Node) -> Node:
        if self.chance(0.2):
            axis = self.pick([1 if len(x.dims) > 3 else len(x.dims) - 1] * 4 + [0])
            vector = self.input([x.dims[axis]])
            return self.problem.add(
                self.pick(["bias", "bias", "scale"]), [x, vector], x.dims, axis=axis
            )
        if self.chance(0.02):
            axis = self.between(0, len(x.dims) - 1)
            return self.problem.pointwise("add", x, self.problem.pointwise("index", x, axis=axis))
        mode = self.pick(FUSED if self.chance(0.55) else [*UNARY, *BINARY, "select"])
        operands = [self.partner(x) for _ in range(operand_count(mode) - 1)]
        operands.insert(self.between(0, len(operands)), x)
        if mode in ("log", "sqrt", "rsqrt", "pow") and operands[0].op not in ("scalar", "literal"):
            operands[0] = self.problem.pointwise("abs", operands[0])
        return self.problem.pointwise(mode, *operands, **self.parameters(mode))

    def pooling(self, x: Node) -> Node:
        window = [self.between(1, min(size, 3)) for size in x.dims[2:]]
        settings: dict[str, Any] = {
            "mode": self.pick(["max", "average", "average_without_padding"]),
            "window": window,
            "stride": [self.between(1, 3) for _ in window],
            "padding": [self.between(0, size - 1) for size in window],
            "post_padding": [self.between(0, size - 1) for size in window],
        }
        dims = [*x.dims[:2], *window_counts(x.dims[2:], window, settings)]
        if self.chance(0.3):
            padding = [self.between(0, size // 2) for size in window]
            settings.update(rounding="ceil", padding=padding, post_padding=padding)
            dims = [*pool(torch.zeros(x.dims), settings).shape]
        y = self.problem.add("pool", [x], dims, **settings)
        if self.chance(0.7):
            return y
        return self.problem.add("pool_backward", [y, self.input(x.dims)], x.dims, **settings)

    def reduction(self, x: Node, modes: Sequence[str] = ("sum", "mean", "min", "max")) -> Node:
        axes = self.shuffled(len(x.dims))[: self.between(1, len(x.dims))]
        dims = [1 if axis in axes else size for axis, size in enumerate(x.dims)]
        mode = self.pick(modes)
        return self.problem.add("reduce", [x], dims, mode=mode, axes=axes)

    def softmax(self, x: Node) -> Node:
        op, axis = self.pick(["softmax", "log_softmax"]), self.between(0, len(x.dims) - 1)
        y = self.problem.add(op, [x], x.dims, axis=axis)
        if self.chance(0.7):
            return y
        return self.problem.add(f"{op}_backward", [self.input(x.dims), y], x.dims, axis=axis)

    def view(self, x: Node) -> Node:
        kind, axis = self.between(0, 2), self.between(0, len(x.dims) - 1)
        if kind == 0:
            order = self.shuffled(len(x.dims))
            return self.problem.add("transpose", [x], [x.dims[i] for i in order], order=order)
        if kind == 1:
            return self.problem.add(
                "reshape", [x], [math.prod(x.dims[:axis]), math.prod(x.dims[axis:])]
            )
        begin, step = self.between(0, x.dims[axis] // 2), self.between(1, 2)
        dims = [*x.dims]
        dims[axis] = len(range(begin, x.dims[axis], step))
        return self.problem.add(
            "slice", [x], dims, axis=axis, begin=begin, end=x.dims[axis], step=step
        )

    def product(self, x: Node) -> Node:
        if len(x.dims) < 3 or (len(x.dims) == 3 and self.chance(0.7)) or self.chance(0.1):
            return self.matmul(x)
        return self.convolution(x, self.pick(["conv", "conv", "dgrad", "wgrad"]))

    def first_input(self) -> Node:
        rank = self.pick([2, 2, 3, 3, 4, 4, 4, 4, 5])
        if rank == 2 and self.chance(0.25):
            # Thin and deep, where engines split the sum.
            return self.odd_input([self.between(1, 80), 256 * self.between(2, 16)])
        if rank < 4:
            rows = self.channels() * self.between(1, 4)
            return self.odd_input([self.between(1, 4), rows, self.channels()][-rank:])
        sizes = [self.between(1, 14 if rank == 4 else 6) for _ in range(rank - 2)]
        return self.odd_input([self.between(1, 4), self.channels(), *sizes])

    def store(self, x: Node) -> None:
        if self.chance(0.8):
            self.problem.output(x, **self.storage(x.dims))
            return
        old = self.input(x.dims, op="input")
        if self.chance(0.25):
            self.problem.add("update", [old, self.problem.pointwise("sub", old, x)], x.dims)
            return
        alpha, beta = self.pick([1.0, 0.1, -2.0]), self.pick([1.0, 1.0, 0.9, 0.0])
        self.problem.add("accumulate", [old, x], x.dims, alpha=alpha, beta=beta)

    def generate(self) -> Problem:
        x = self.first_input()
        stage = self.product if self.chance(0.8) else self.pointwise
        for _ in range(self.between(1, 5)):
            x = stage(x)
            self.values.append(x)
            if math.prod(x.dims) > MOST_ELEMENTS:
                break
            stages = [self.pointwise] * 7 + [self.product] * 2
            stages += [self.reduction, self.softmax, self.view]
            stage = self.pick(stages + [self.pooling] * (len(x.dims) > 2))
        if len(self.values) > 1 and self.chance(0.15):
            self.store(self.pick(self.values[:-1]))
        self.store(x)
        return self.problem
