"""Short 16-bit products with epilogues, large enough for glue's matmul on tensor cores."""

from __future__ import annotations

import math
import random

import torch
from problem import Node, Problem, channels_last, conv_settings, dense_strides

ACTIVATIONS = ("gelu", "gelu_tanh", "sigmoid", "swish", "tanh", "elu")
EXTREMES = (math.inf, -math.inf, math.nan, 6e4, -6e4, 1e-7, -0.0)


class Drawing:
    def __init__(self, problem: Problem, seed: int) -> None:
        self.problem = problem
        self.choices = random.Random(seed)
        self.numbers = torch.Generator().manual_seed(seed)
        self.extremes = EXTREMES if seed % 3 == 0 else ()

    def input(self, dims: list[int], strides: list[int] | None = None) -> Node:
        values = 2 * torch.rand(dims, generator=self.numbers, dtype=torch.float64) - 1
        for extreme in self.extremes:
            values.view(-1)[self.choices.randrange(values.numel())] = extreme
        return self.problem.input(values, strides=strides)

    def matmul(self, depth: int, columns: int) -> Node:
        batch = self.choices.choice([[], [], [3]])
        rows = self.choices.randrange(200_000, 400_000) // (columns * math.prod(batch))
        dims = [*batch, depth, columns]
        transposed = dense_strides(dims, [*range(len(batch)), len(dims) - 1, len(dims) - 2])
        b = self.input(dims, self.choices.choice([None, transposed]))
        return self.problem.matmul(self.input([*batch, rows, depth]), b)

    def conv(self, depth: int, columns: int) -> Node:
        height, width = self.choices.randrange(9, 30), self.choices.randrange(9, 30)
        dims = [200_000 // (columns * height * width) + 1, depth, height, width]
        operands = [self.input(dims, channels_last(dims)), self.input([columns, depth, 1, 1])]
        return self.problem.add("conv", operands, [dims[0], columns, *dims[2:]], **conv_settings(2))


def product_with_epilogue(problem: Problem, seed: int) -> None:
    problem.policy.deterministic = True  # A race could choose another route.
    problem.rewrite = "fused matmul"
    draw = Drawing(problem, seed)
    is_conv = seed % 4 == 0
    depth, columns = 8 * draw.choices.randrange(1, 20), 8 * draw.choices.randrange(2, 40)
    y = draw.conv(depth, columns) if is_conv else draw.matmul(depth, columns)
    strides = channels_last(y.dims) if is_conv else None
    if draw.choices.random() < 0.7:
        axis = 1 if is_conv else len(y.dims) - 1
        y = problem.add("bias", [y, draw.input([columns])], y.dims, axis=axis)
    y = problem.pointwise(draw.choices.choice(ACTIVATIONS), y)
    if mode := draw.choices.choice([None, "add", "mul", "max"]):
        y = problem.pointwise(mode, y, draw.input(y.dims, strides))
    problem.output(y, draw.choices.choice([None, None, "f32"]), strides)
