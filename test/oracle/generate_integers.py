"""Random chains of operations on integers and booleans, whose results must be exact."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from generate import Generator
from integers import WHOLE_MODES
from modes import COMPARISONS, operand_count
from problem import ALL_DTYPES, Node, Problem


class WholeGenerator(Generator):
    def numbers_of(self, dims: Sequence[int]) -> Node:
        dtype = self.pick(["int64"] * 3 + ["int32"] * 2 + ["int8", "uint8", "boolean"])
        if dtype == "boolean":
            return self.problem.input(self.uniform(dims) > 0, dtype)
        limits = torch.iinfo(ALL_DTYPES[dtype])
        # Neighbours just past what f32 or f64 holds, or anything at all.
        middle = min(self.pick([0, 2**24, 2**53, 2**62]), limits.max - 8)
        low, high = self.pick([(max(middle - 8, limits.min), middle + 8), (limits.min, limits.max)])
        return self.problem.input(torch.randint(low, high, [*dims], generator=self.numbers), dtype)

    def partner(self, x: Node) -> Node:
        if self.chance(0.25):
            number = self.pick([3, -7, 2**24 + 1, 2**53 + 1])
            return self.problem.add("literal", [], [], number=number)
        return self.numbers_of(x.dims if self.chance(0.7) else x.dims[-1:])

    def pointwise(self, x: Node) -> Node:
        mode = self.pick(COMPARISONS if self.chance(0.15) else WHOLE_MODES)
        operands = [self.partner(x) for _ in range(operand_count(mode) - 1)]
        operands.insert(self.between(0, min(len(operands), 1)), x)
        if mode == "mod":
            divisor = self.problem.add("literal", [], [], number=self.pick([10, -3, 2**40 + 1]))
            operands = [x, divisor]
        return self.problem.pointwise(mode, *operands)

    def movement(self, x: Node) -> Node:
        axis = self.between(0, len(x.dims) - 1)

        def sized(size: int) -> list[int]:
            return [*x.dims[:axis], size, *x.dims[axis + 1 :]]

        op = self.pick(["concat", "gather", "argmax", "argmin", "cast"])
        if op == "concat":
            return self.problem.add(
                op, [x, self.numbers_of(sized(2))], sized(x.dims[axis] + 2), axis=axis
            )
        if op == "gather":
            indices = self.problem.input(
                torch.randint(x.dims[axis], [5], generator=self.numbers), "int32"
            )
            return self.problem.add(op, [x, indices], sized(5), axis=axis, out_of_range="error")
        if op == "cast":
            return self.problem.add(op, [x], x.dims, to=self.pick(["int64", "int32", "int8"]))
        return self.problem.add(op, [x], sized(1), axis=axis)

    def total(self, x: Node) -> Node:
        return self.reduction(x, ["sum", "sum", "min", "max", "product"])

    def generate(self) -> Problem:
        self.problem.is_whole = True
        x = self.numbers_of([self.between(1, 5), self.pick([self.between(1, 40), 20_011])])
        for _ in range(self.between(1, 5)):
            x = self.pick(
                [self.pointwise] * 4 + [self.movement, self.movement, self.total, self.view]
            )(x)
        self.problem.output(x, self.pick(["int64"] * 3 + ["int32"]))
        return self.problem
