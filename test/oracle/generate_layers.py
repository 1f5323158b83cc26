"""Random problems around a norm, an attention, a movement of data or an 8-bit product."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch
from attention import sight_of
from generate import Generator
from generate_integers import WholeGenerator
from problem import (
    Node,
    Problem,
    channels_last,
    conv_settings,
    dense_strides,
    widest,
    window_counts,
)


def add_layer(
    problem: Problem, op: str, given: dict[str, Node], result: str, like: Node, **settings: object
) -> Node:
    """One result of a layer, with the sizes of `like`."""
    node = problem.add(op, [*given.values()], like.dims, roles=[*given], result=result, **settings)
    if op == "attention":
        node.type = widest([given[name].type for name in "qkv"])
    elif result == "y" and settings["training"]:
        node.type = widest([given[name].type for name in ("x", "scale", "bias")])
    elif result.startswith("d"):
        node.type = widest([given[name].type for name in ("x", "scale", "dy")])
    if result == "o":
        node.dims = [*given["q"].dims[:3], given["v"].dims[3]]
    return node


class LayerGenerator(Generator):
    # What the next layer of a chain takes, in place of a new input.
    carried: Node | None = None

    def data(self, dims: Sequence[int]) -> Node:
        carried, self.carried = self.carried, None
        if carried and carried.dims == [*dims]:
            return carried
        x = self.odd_input(dims)
        return self.pointwise(x) if self.chance(0.25) else x

    def indices(self, dims: Sequence[int], size: int) -> tuple[Node, str]:
        rule = self.pick(["error", "zeros", "from_end"])
        low, high = {"error": (0, size - 1), "zeros": (-1, size), "from_end": (-size, size - 1)}[
            rule
        ]
        return self.whole_numbers(dims, low, high), rule

    def whole_numbers(self, dims: Sequence[int], low: int, high: int, dtype: str = "") -> Node:
        values = torch.randint(low, high + 1, [*dims], generator=self.numbers)
        return self.problem.input(values, dtype or self.pick(["int32", "int64"]))

    def scalar(self, number: int) -> Node:
        return self.problem.add("scalar", [], [], number=number)

    def image_dims(self) -> list[int]:
        if self.carried:
            return [*self.carried.dims]
        rank = self.pick([1, 2, 2, 3])
        sizes = [self.between(2, 12 if rank < 3 else 5) for _ in range(rank)]
        return [self.between(1, 4), self.channels(), *sizes]

    def norm(self) -> list[Node]:
        mode, dims = self.pick(["layer", "rms", "batch", "instance", "group"]), self.image_dims()
        vector, groups = dims[1:2], dims[1]
        if mode in ("layer", "rms"):
            if self.chance(0.6) and not self.carried:
                dims = [self.between(1, 40), self.channels() * self.between(1, 24)]
            vector = dims[-self.between(1, len(dims) - 1) :]
        elif mode == "group":
            groups = self.pick([n for n in range(1, dims[1] + 1) if dims[1] % n == 0])
        given = {"x": self.data(dims), "scale": self.input(vector), "bias": self.input(vector)}
        settings = {"mode": mode, "groups": groups, "epsilon": self.pick([1e-5, 1e-3])}
        settings["training"] = mode != "batch" or self.chance(0.7)
        results = {"y": given["x"]}
        if settings["training"] and self.chance(0.5):
            given["dy"] = self.input(dims)
            results = {f"d{name}": given[name] for name in ("x", "scale", "bias")}
        elif mode == "batch":
            for name in ("running_mean", "running_variance"):
                values = 0.5 + torch.rand(vector, generator=self.numbers)
                given[name] = self.problem.input(values, self.pick(["f32", self.problem.type]))
        nodes = [
            add_layer(self.problem, "norm", given, *each, **settings) for each in results.items()
        ]
        for name in given:
            if name.startswith("running") and settings["training"]:
                moved = add_layer(self.problem, "norm", given, name, given[name], **settings)
                self.problem.add("updated", [given[name], moved], vector)
        return nodes

    def offsets(self, samples: int, size: int) -> Node:
        ends = sorted(self.between(0, size) for _ in range(samples + 1))
        return self.problem.input(torch.tensor(ends), "int32")

    def attention(self) -> list[Node]:
        # The library's own kernels have one instruction path for each of these cards.
        self.problem.policy.route_for = self.pick([None, "v100", "t4"])
        is_ragged, is_paged = self.chance(0.2), self.chance(0.2)
        samples, shared = self.between(1, 4 if is_ragged else 2), self.between(1, 2)
        batch = 1 if is_ragged else samples
        heads = shared * self.pick([1, 1, 2, 3])
        queries = self.pick([1, 64, self.between(2, 150)])
        keys = self.pick([queries, 64, 128, 192, self.between(1, 150)])
        page_size, pages = self.pick([1, 16, 24]), self.between(1, 5)
        keys = page_size * pages if is_paged else keys
        key_dims = [samples * pages + 1, shared, page_size] if is_paged else [batch, shared, keys]
        width = self.channels()
        value_width = width if self.chance(0.8) else self.channels()
        order = self.pick([[0, 1, 2, 3], [0, 2, 1, 3]])

        def operand(*dims: int) -> Node:
            if not self.tidy:
                return self.problem.input(
                    self.uniform(dims), **{**self.storage(dims), "dtype": None, "alignment": 16}
                )
            return self.problem.input(self.uniform(dims), strides=dense_strides(dims, order))

        def like_scores() -> list[int]:
            return [
                self.pick([1, batch]),
                self.pick([1, heads]),
                self.pick([1, queries, queries]),
                keys,
            ]

        given = {
            "q": operand(batch, heads, queries, width),
            "k": operand(*key_dims, width),
            "v": operand(*key_dims, value_width),
        }
        settings: dict[str, Any] = {"scale": self.pick([1 / math.sqrt(width), 0.75]), "dropout": 0}
        settings["causal"] = self.pick([None, "top_left", "bottom_right"])
        settings["window"] = (
            self.between(1, keys) if settings["causal"] and self.chance(0.3) else None
        )
        if settings["window"] and self.chance(0.5):
            settings["lookahead"] = self.between(0, keys)
        if self.chance(0.15):
            settings["soft_cap"] = self.pick([1.5, 30])
        for name in ("alibi", "sinks"):
            if self.chance(0.15):
                given[name] = self.problem.input(self.uniform([heads]), "f32")
        if is_ragged:
            given["query_offsets"] = self.offsets(samples, queries)
        if is_paged:
            given["page_table"] = self.whole_numbers([samples, pages], 0, key_dims[0] - 1)
        elif is_ragged:
            given["key_offsets"] = self.offsets(samples, keys)
        has_one_matrix = not (is_ragged and is_paged)
        if has_one_matrix and self.chance(0.25):
            bias = self.uniform(like_scores())
            if self.kind == "very negative":
                bias[..., self.between(0, bias.shape[2] - 1), :] = -1e4
            given["bias"] = self.problem.input(bias)
        if has_one_matrix and self.chance(0.15):
            given["mask"] = self.whole_numbers(like_scores(), 0, 1, "boolean")
        for name, most in (("key_lengths", keys), ("query_lengths", queries)):
            if self.chance(0.2):
                given[name] = self.whole_numbers([samples], -1, most + 1)
        if has_one_matrix and self.chance(0.1):
            given["seed"], settings["dropout"] = self.scalar(self.between(0, 999)), 0.25
        self.make_odd(given, settings)
        results = {"o": given["q"]}
        if not is_paged and self.chance(0.45):
            given["do"] = operand(batch, heads, queries, value_width)
            names = ("q", "k", "v", "bias", "sinks")
            results = {f"d{name}": given[name] for name in names if name in given}
        return [
            add_layer(self.problem, "attention", given, *each, **settings)
            for each in results.items()
        ]

    def make_odd(self, given: dict[str, Node], settings: dict[str, Any]) -> None:
        """Gives the operands of an attention this problem's kind of numbers."""
        values = {name: x.view(x.memory) for name, x in given.items() if x.memory is not None}
        q, k, v = (values[name] for name in "qkv")
        if self.kind in ("very negative", "large"):
            # One feature shifts every score by the same amount.
            q[..., 0] = 8
            k[..., 0] = (-8 if self.kind == "very negative" else 16) / settings["scale"]
        elif self.kind == "constant":
            v.fill_(1234.567)
        elif self.kind != "usual" and "page_table" not in given:
            seen = sight_of(values, settings).seen.unflatten(1, (k.shape[1], -1))
            unseen = ~seen.any(3).any(2)
            k[unseen], v[unseen] = math.nan, math.inf

    def moved(self, op: str, operands: list[Node], dims: list[int], **settings: object) -> Node:
        node = self.problem.add(op, operands, dims, **settings)
        node.type = operands[0].type
        return node

    def movement(self) -> list[Node]:
        x = self.data(self.image_dims())
        axis = self.between(0, len(x.dims) - 1)

        def sized(*sizes: int) -> list[int]:
            return [*x.dims[:axis], *sizes, *x.dims[axis + 1 :]]

        size = x.dims[axis]
        kind = self.pick(["concat", "pad", "gather", "write_slice", "dropout", "reverse"])
        if kind == "concat":
            parts = [x, *(self.data(sized(self.between(1, 9))) for _ in range(self.between(1, 2)))]
            total = sum(part.dims[axis] for part in parts)
            return [self.problem.add(kind, parts, sized(total), axis=axis)]
        if kind == "pad":
            before, after = ([self.between(0, 2) for _ in x.dims] for _ in range(2))
            dims = [sum(sizes) for sizes in zip(x.dims, before, after)]
            return [
                self.moved(kind, [x], dims, before=before, after=after, value=self.pick([0, 1.5]))
            ]
        if kind == "gather":
            count = self.pick(
                [self.between(1, 4)] * 3 + [max(1, min(300, 20_000 * size // math.prod(x.dims)))]
            )
            indices, rule = self.indices([self.between(1, 3), count], size)
            settings = {"axis": axis, "out_of_range": rule}
            y = self.moved(kind, [x, indices], sized(*indices.dims), **settings)
            return [
                y,
                self.moved("gather_backward", [self.input(y.dims), indices], x.dims, **settings),
            ]
        if kind == "write_slice":
            length = self.between(1, size)
            position = self.between(0, size - length)
            rule = self.pick(["error", "zeros", "from_end"])
            position -= {"error": 0, "zeros": self.between(-2, 2), "from_end": size}[rule]
            operands = [x, self.data(sized(length)), self.scalar(position)]
            return [self.moved(kind, operands, x.dims, axis=axis, out_of_range=rule)]
        if kind == "dropout":
            return [
                self.moved(kind, [x, self.scalar(self.between(-5, 999))], x.dims, probability=0.3)
            ]
        step = -self.between(1, 2)
        dims = sized(len(range(size - 1, -1, step)))
        return [self.moved("slice", [x], dims, axis=axis, begin=size - 1, end=-1, step=step)]

    def resizing(self) -> list[Node]:
        x = self.data(self.image_dims())
        mode, coordinates = self.pick(
            [
                ("nearest", "asymmetric"),
                ("nearest", "half_pixel"),
                ("linear", "half_pixel"),
                ("linear", "align_corners"),
            ]
        )
        # PyTorch finds a nearest place in f32, which is exact only for such ratios.
        sizes = [
            self.pick([2 * n, 4 * n, n, 1]) if mode == "nearest" else self.between(1, 2 * n)
            for n in x.dims[2:]
        ]
        settings: dict[str, object] = {"mode": mode, "coordinates": coordinates}
        if self.chance(0.3):
            # The reciprocal of each is exact in f32.
            settings["factors"] = factors = [self.pick([1.6, 3.2, 8 / 3]) for _ in sizes]
            sizes = [int(n * factor) for n, factor in zip(x.dims[2:], factors)]
        return [self.moved("resize", [x], [*x.dims[:2], *sizes], **settings)]

    def search(self) -> list[Node]:
        x = self.input(self.image_dims())
        if self.chance(0.4):
            axis = self.between(0, len(x.dims) - 1)
            dims = [1 if i == axis else size for i, size in enumerate(x.dims)]
            found = self.problem.add(self.pick(["argmax", "argmin"]), [x], dims, axis=axis)
            self.problem.output(found, "int64")
            return []
        settings: dict[str, Any] = {"mode": "max", "window": [2 for _ in x.dims[2:]]}
        settings["dilation"] = [self.between(1, min(size - 1, 3)) for size in x.dims[2:]]
        settings["stride"] = [self.between(1, 2) for _ in x.dims[2:]]
        settings["padding"] = settings["post_padding"] = [self.between(0, 1) for _ in x.dims[2:]]
        dims = [*x.dims[:2], *window_counts(x.dims[2:], settings["window"], settings)]
        self.problem.output(self.problem.add("max_pool_indices", [x], dims, **settings), "int64")
        return [self.problem.add("pool", [x], dims, **settings)]

    def norm_of_vectors(self) -> list[Node]:
        modes = ["abs_max", "norm1", "norm2", "product"]
        return [self.reduction(self.data([self.between(1, 6) for _ in range(3)]), modes)]

    def transposed_convolution(self) -> list[Node]:
        x = self.data(self.image_dims())
        rank, stride, others = len(x.dims) - 2, self.between(1, 2), self.channels()
        dilation, padding = self.between(1, 3), self.between(0, 1)
        extra = self.between(0, max(stride, dilation) - 1)
        w = self.weights([x.dims[1], others, *[3] * rank], x.dims[1] * 3**rank)
        beyond = 2 * (dilation - padding) + 1 + extra
        dims = [x.dims[0], others, *((n - 1) * stride + beyond for n in x.dims[2:])]
        settings = {**conv_settings(rank, padding, stride), "dilation": [dilation] * rank}
        return [self.problem.add("dgrad", [x, w], dims, output_padding=[extra], **settings)]

    def product_of_bytes(self) -> list[Node]:
        dtype = self.pick(["int8", "fp8_e4m3", "fp8_e5m2"])

        def operand(*dims: int) -> Node:
            values = self.uniform(dims) * (127 if dtype == "int8" else 4)
            return self.problem.input(values, dtype, channels_last(dims) if len(dims) > 2 else None)

        depth, others = 2 * self.channels(), 2 * self.channels()
        if self.chance(0.5):
            y = self.problem.matmul(operand(self.channels(), depth), operand(depth, others))
        else:
            operands = [operand(2, depth, 5, 6), operand(others, depth, 3, 3)]
            y = self.problem.add("conv", operands, [2, others, 5, 6], **conv_settings(2, 1))
        y.type = "f32"
        scale = self.problem.add("scalar", [], [], number=2.0**-12)
        return [self.problem.pointwise("mul", y, scale)]

    def masking(self) -> list[Node]:
        """An integer comparison chooses elements, and must leave the network in its own type."""
        x = self.data(self.image_dims())
        base = self.pick([0, 2**30])
        places = [self.whole_numbers(dims, base, base + 3, "int32") for dims in (x.dims[-1:], [])]
        condition = self.problem.pointwise("less_equal", *places)

        y = self.problem.pointwise(
            "select", x, self.problem.add("literal", [], [], number=0.5), condition
        )

        return [self.product(y)]

    def chain(self) -> list[Node]:
        """Each layer takes the result of the one before."""
        x = self.odd_input(self.image_dims())
        layers = [
            self.norm,
            self.movement,
            self.resizing,
            self.masking,
            self.transposed_convolution,
        ]
        for _ in range(self.between(2, 4)):
            if not 3 <= len(x.dims) <= 5 or min(x.dims[2:]) < 2 or math.prod(x.dims) > 10_000:
                break
            self.carried = x
            x = self.pick(layers)()[0] if self.chance(0.7) else self.product(x)
        self.carried = None
        return [x]

    def gated_rotation(self) -> list[Node]:
        """Two linear layers of one input, a gate, a rotary embedding, and a cache or a norm."""
        problem, half = self.problem, 4 * self.between(1, 4)
        x = self.odd_input([self.between(1, 3), self.between(2, 5), self.channels()])
        dims, has_biases = [*x.dims[:2], 2 * half], self.chance(0.5)

        def linear() -> Node:
            weights = self.input([x.dims[2], 2 * half], 2 / math.sqrt(x.dims[2]), "constant")
            y = problem.matmul(x, weights)
            bias = self.input([2 * half], op="constant")
            return problem.add("bias", [y, bias], dims, axis=2) if has_biases else y

        y = problem.pointwise("mul", problem.pointwise("swish", linear()), linear())
        low, high = (
            problem.add("slice", [y], [*dims[:2], half], axis=2, begin=at, end=at + half, step=1)
            for at in (0, half)
        )
        other = problem.add("concat", [problem.pointwise("neg", high), low], dims, axis=2)
        terms = [problem.pointwise("mul", each, self.input(dims[1:])) for each in (y, other)]
        y = problem.pointwise("add", *terms)
        if self.chance(0.5):
            self.carried = problem.pointwise("add", y, self.input(dims))
            return self.norm()
        cache = self.input([dims[0], dims[1] + 3, dims[2]], op="input")
        operands = [cache, y, self.scalar(self.between(0, 3))]
        return [self.moved("write_slice", operands, cache.dims, axis=1, out_of_range="error")]

    def generate(self) -> Problem:
        stages = [self.norm, self.attention, self.movement, self.chain] * 3
        stages += [self.resizing, self.search, self.masking, self.norm_of_vectors]
        stages += [self.transposed_convolution, self.product_of_bytes, self.gated_rotation]
        return self.ending_in(self.pick(stages)())

    def ending_in(self, results: list[Node]) -> Problem:
        for x in results:
            self.store(self.pointwise(x) if self.chance(0.25) else x)
        return self.problem


def random_attention(seed: int) -> Problem:
    generator = LayerGenerator(seed)
    return generator.ending_in(generator.attention())


def random_problem(seed: int) -> Problem:
    """Of ten seeds, four are these, one has only integers, and five have simpler operations."""
    kind = LayerGenerator if seed % 10 < 4 else WholeGenerator if seed % 10 == 4 else Generator
    return kind(seed).generate()
