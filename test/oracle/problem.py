"""A graph with its data and policy, from which both the reference and graphs.py work."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from modes import COMPARISONS

DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64}
ALL_DTYPES = {
    **DTYPES,
    "boolean": torch.bool,
    "int8": torch.int8,
    "uint8": torch.uint8,
    "int32": torch.int32,
    "int64": torch.int64,
    "fp8_e4m3": torch.float8_e4m3fn,
    "fp8_e5m2": torch.float8_e5m2,
}
# "updated" pairs an input that a layer updates itself with the value that it should then hold.
STORES = ("output", "update", "updated", "accumulate")


def widest(types: Sequence[str | None]) -> str | None:
    """The narrowest type that holds all of these. Numbers have no type."""
    known = {name for name in types if name}
    if len(known) < 2:
        return next(iter(known), None)
    return "f64" if "f64" in known else "f32"


def dense_strides(dims: Sequence[int], order: Sequence[int]) -> list[int]:
    """`order` lists the axes from slowest to fastest."""
    strides, step = [0] * len(dims), 1
    for axis in reversed(order):
        strides[axis] = step
        step *= max(dims[axis], 1)
    return strides


def channels_last(dims: Sequence[int]) -> list[int]:
    return dense_strides(dims, [0, *range(2, len(dims)), 1][: len(dims)])


@dataclass(eq=False)
class Node:
    op: str
    operands: list[Node]
    dims: list[int]
    type: str | None  # Of the memory, or else the widest among the inputs that it came from.
    settings: dict[str, Any]
    memory: torch.Tensor | None = None  # An input's elements in one row, gaps included.

    def span(self) -> int:
        reach = sum((size - 1) * step for size, step in zip(self.dims, self.settings["strides"]))
        return reach + 1 if math.prod(self.dims) else 0

    def view(self, memory: torch.Tensor) -> torch.Tensor:
        return memory.as_strided(self.dims, self.settings["strides"])


@dataclass
class Policy:
    precision: str = "exact"
    deterministic: bool = False
    forbid_glue: bool = False
    allow: list[str] = field(default_factory=list)
    workspace: int | None = None
    loads_constants: bool = False
    route_for: str | None = None


@dataclass
class Problem:
    name: str
    type: str
    policy: Policy = field(default_factory=Policy)
    every_engine: bool = False  # Run each engine that the rules allow, not only the one chosen.
    may_refuse: bool = False  # Having no route is as good as a right result.
    rewrite: str | None = None  # The route must apply it, if tensor cores take the problem's type.
    is_whole: bool = False  # It has only integers and booleans, which integers.py evaluates.
    nodes: list[Node] = field(default_factory=list)

    def add(self, op: str, operands: list[Node], dims: Sequence[int], **settings: object) -> Node:
        self.nodes.append(Node(op, operands, [*dims], widest([x.type for x in operands]), settings))
        return self.nodes[-1]

    def _stored(
        self, node: Node, dtype: str | None, strides: list[int] | None, alignment: int
    ) -> Node:
        node.type = dtype or self.type
        packed = dense_strides(node.dims, range(len(node.dims)))
        node.settings.update(type=node.type, strides=strides or packed, alignment=alignment)
        return node

    def input(
        self,
        values: torch.Tensor,
        dtype: str | None = None,
        strides: list[int] | None = None,
        alignment: int = 16,
        op: str = "input",
    ) -> Node:
        node = self._stored(self.add(op, [], values.shape), dtype, strides, alignment)
        node.memory = torch.full([node.span()], math.nan).to(ALL_DTYPES[node.type])
        node.view(node.memory).copy_(values)
        return node

    def output(
        self,
        value: Node,
        dtype: str | None = None,
        strides: list[int] | None = None,
        alignment: int = 16,
    ) -> Node:
        return self._stored(self.add("output", [value], value.dims), dtype, strides, alignment)

    def pointwise(self, mode: str, *operands: Node, **parameters: float) -> Node:
        dims = torch.broadcast_shapes(*(x.dims for x in operands))
        node = self.add("pointwise", [*operands], dims, mode=mode, **parameters)
        # Neither a boolean nor a condition has a say in a type.
        if mode in COMPARISONS or mode.startswith("logical"):
            node.type = None
        elif mode == "select":
            node.type = widest([x.type for x in operands[:2]])
        return node

    def matmul(self, a: Node, b: Node) -> Node:
        batch = torch.broadcast_shapes(a.dims[:-2], b.dims[:-2])
        return self.add("matmul", [a, b], [*batch, a.dims[-2], b.dims[-1]])

    def stores(self) -> list[tuple[Node, Node]]:
        """Each node that stores a value, with the node that says how its memory lies."""
        return [(n, n if n.op == "output" else n.operands[0]) for n in self.nodes if n.op in STORES]

    def listing(self) -> str:
        position = {node: i for i, node in enumerate(self.nodes)}
        lines = [f"{self.type}, {self.policy}"]
        for node, i in position.items():
            operands = [position[x] for x in node.operands]
            lines.append(f"{i}: {node.op} of {operands} -> {node.dims} {node.settings}")
        return "\n    ".join(lines)


def conv_settings(
    rank: int, padding: int = 0, stride: int = 1, groups: int = 1
) -> dict[str, object]:
    """The same padding and stride along every spatial axis."""
    return {
        "padding": [padding] * rank,
        "post_padding": [padding] * rank,
        "stride": [stride] * rank,
        "dilation": [1] * rank,
        "groups": groups,
        "flip": False,
    }


def window_counts(sizes: Sequence[int], taps: Sequence[int], settings: dict[str, Any]) -> list[int]:
    """The spatial sizes of the result of a convolution or a pooling."""
    counts = []
    for i, size in enumerate(sizes):
        reach = (taps[i] - 1) * settings.get("dilation", [1] * len(sizes))[i] + 1
        padded = size + settings["padding"][i] + settings["post_padding"][i]
        counts.append((padded - reach) // settings["stride"][i] + 1)
    return counts
