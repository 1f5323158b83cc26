"""Fixed problems: infinities, NaNs and extreme numbers, and the inputs of known faults."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable

import torch
from epilogues import product_with_epilogue
from generate_layers import add_layer
from modes import BINARY, UNARY, operand_count
from problem import Node, Policy, Problem, channels_last, conv_settings, window_counts
from torch import Tensor

INF, NAN = math.inf, math.nan
# Each is a normal number in f32. There are 16, so that rows of them suit the fused engines.
SPECIAL = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    -2.5,
    3.0,
    1e-4,
    18.0,
    -18.0,
    120.0,
    -120.0,
    6e4,
    INF,
    -INF,
    NAN,
]

Builder = Callable[[Problem], None]
# By name: the graph's type, what fills in the problem, and whether it needs a real GPU.
PROBLEMS: dict[str, tuple[str, Builder, bool]] = {}


def define(
    name: str, dtype: str, builder: Callable[..., None], *arguments: object, live: bool = False
) -> None:
    PROBLEMS[f"{name} in {dtype}"] = (dtype, lambda problem: builder(problem, *arguments), live)


def tensor(values: object) -> Tensor:
    return torch.tensor(values, dtype=torch.float64)


def uniform(dims: list[int], seed: int = 1, low: float = -1.0) -> Tensor:
    generator = torch.Generator().manual_seed(seed)
    return low + (1 - low) * torch.rand(dims, generator=generator, dtype=torch.float64)


def special_grid(count: int) -> list[Tensor]:
    """`count` tensors that between them hold every combination of the special values."""
    return [
        x.reshape(-1, len(SPECIAL))
        for x in torch.meshgrid([tensor(SPECIAL)] * count, indexing="ij")
    ]


def lone_mode(problem: Problem, mode: str, parameters: dict[str, float]) -> None:
    operands = [problem.input(x) for x in special_grid(operand_count(mode))]
    problem.output(problem.pointwise(mode, *operands, **parameters))


def fused_mode(problem: Problem, mode: str, product: str, position: int) -> None:
    """The special values come out of a product, one to a row, since a NaN fills its row."""
    problem.every_engine = True
    problem.policy = Policy("tf32")
    rows = torch.zeros(16, 16, dtype=torch.float64)
    rows[:, 0] = tensor(SPECIAL)
    ones, others = torch.ones(16, 16), special_grid(2)[1]
    if product == "matmul":
        strides = None
        y = problem.matmul(problem.input(rows), problem.input(ones))
    else:
        rows, others = (x.T.reshape(1, 16, 4, 4) for x in (rows, others))
        strides = channels_last(rows.shape)
        operands = [problem.input(rows, strides=strides), problem.input(ones[..., None, None])]
        y = problem.add("conv", operands, rows.shape, **conv_settings(2))
    operands = [problem.input(others, strides=strides)][: operand_count(mode) - 1]
    operands.insert(position, y)
    problem.output(problem.pointwise(mode, *operands), strides=strides)


def lines() -> Tensor:
    """Rows for the operations that combine elements."""
    extra = [[0, -18, -18], [0, -30, -INF], [-INF] * 3, [6e4, 6e4, -6e4], [INF, 1, -INF]]
    return tensor(extra + [[x, 1, -2] for x in SPECIAL] + [[1, -2, x] for x in SPECIAL])


def along_lines(problem: Problem, op: str, mode: str | None) -> None:
    x = problem.input(lines())
    if op == "reduce":
        problem.output(problem.add(op, [x], [x.dims[0], 1], mode=mode, axes=[1]))
    else:
        problem.output(problem.add(op, [x], x.dims, axis=1))


def empty_reduction(problem: Problem, mode: str) -> None:
    x = problem.input(torch.zeros(3, 0))
    problem.output(problem.add("reduce", [x], [3, 1], mode=mode, axes=[1]))


def pooling(problem: Problem, mode: str, forbid_glue: bool, last: bool) -> None:
    problem.policy.forbid_glue = problem.every_engine = problem.may_refuse = forbid_glue
    values = lines()[None, None].expand(1, 8, -1, -1)
    x = problem.input(values, strides=channels_last(values.shape) if last else None)
    settings = {"window": [1, 3], "stride": [1, 3], "padding": [0, 0], "post_padding": [0, 0]}
    y = problem.add("pool", [x], [*x.dims[:3], 1], mode=mode, **settings)
    problem.output(y, strides=channels_last(y.dims) if last else None)


def channel_reduction(problem: Problem, mode: str) -> None:
    problem.policy.forbid_glue = problem.every_engine = problem.may_refuse = True
    values = lines()[:32, :, None].expand(2, -1, -1, 4)
    x = problem.input(values, strides=channels_last(values.shape))
    problem.output(problem.add("reduce", [x], [1, 32, 1, 1], mode=mode, axes=[0, 2, 3]))


def product_of(
    problem: Problem,
    op: str,
    x: list[int],
    w: list[int],
    last: bool,
    low: float = -1.0,
    **geometry: int,
) -> Node:
    """A convolution or one of its gradients, of random inputs from `low` to 1."""
    settings = conv_settings(len(x) - 2, **geometry)
    y = [x[0], w[0], *window_counts(x[2:], w[2:], settings)]
    *given, dims = {"conv": (x, w, y), "dgrad": (y, w, x), "wgrad": (x, y, w)}[op]
    operands = [
        problem.input(uniform(each, seed, low), strides=channels_last(each) if last else None)
        for seed, each in enumerate(given)
    ]
    return problem.add(op, operands, dims, **settings)


def rounded_once(problem: Problem, op: str, last: bool, store: str, groups: int) -> None:
    problem.every_engine = True
    w = [32, 32 // groups, 3, 3]
    y = product_of(problem, op, [8, 32, 12, 12], w, last, padding=1, groups=groups)
    strides = channels_last(y.dims) if last else None
    if store == "accumulated":
        old = problem.input(uniform(y.dims, 7), strides=strides)
        problem.add("accumulate", [old, y], y.dims, alpha=1.0, beta=1.0)
        return
    if store == "with a bias":
        y = problem.add("bias", [y, problem.input(uniform([y.dims[1]], 7))], y.dims, axis=1)
        y = problem.pointwise("relu", y)
    problem.output(y, strides=strides)


def deep_matmul(problem: Problem, rows: int, depth: int, columns: int) -> None:
    problem.every_engine = True
    a, b = problem.input(uniform([rows, depth], 1)), problem.input(uniform([depth, columns], 2))
    problem.output(problem.matmul(a, b))


def deep_1x1(problem: Problem, op: str, last: bool, x: list[int], filters: int) -> None:
    problem.every_engine = True
    y = product_of(problem, op, x, [filters, x[1], 1, 1], last)
    problem.output(y, strides=channels_last(y.dims) if last else None)


def large_layer(
    problem: Problem, op: str, x: list[int], w: list[int], stride: int, last: bool
) -> None:
    """Large enough to take the rewrites that only buy speed, as random graphs seldom are."""
    padding = 0 if stride == w[2] else w[2] // 2
    y = product_of(problem, op, x, w, last, padding=padding, stride=stride, groups=x[1] // w[1])
    problem.output(y, strides=channels_last(y.dims) if last else None)


def long_sum(problem: Problem, op: str, x: list[int], w: list[int]) -> None:
    """Terms of one sign, whose rounding errors grow fastest."""
    problem.every_engine = op == "wgrad"
    if op == "matmul":
        y = problem.matmul(problem.input(uniform(x, 1, 0)), problem.input(uniform(w, 2, 0)))
    else:
        y = product_of(problem, op, x, w, False, low=0)
    problem.output(y)


def mixed_accumulation(problem: Problem, old_type: str, new_type: str) -> None:
    old = problem.input(uniform([16, 8], 1), old_type)
    new = problem.input(uniform([16, 8], 2), new_type)
    problem.add("accumulate", [old, new], old.dims, alpha=0.1, beta=0.3)


def one_wild_input(problem: Problem, op: str, wild: float) -> None:
    """It must reach only the results that it is a term of."""
    problem.every_engine = True

    y = product_of(problem, op, [4, 32, 16, 16], [32, 32, 5, 5], False, padding=2)
    y.operands[0].view(y.operands[0].memory)[1, 2, 7, 8] = wild
    problem.output(y)


def extreme_split_matmul(problem: Problem) -> None:
    problem.policy.precision = "tf32x3"
    a, b = torch.zeros(256, 256, dtype=torch.float64), torch.ones(256, 256, dtype=torch.float64)
    a[:5, 0] = tensor([3.4e38, -3.39e38, INF, -INF, NAN])
    b[0, :3] = tensor([1e30, -1.0007e30, 0])
    a[5:7, 1] = tensor([INF, -INF])
    b[1, 3:5] = tensor([1e-44, -1e-44])
    problem.output(problem.matmul(problem.input(a), problem.input(b)))


def causal_attention(problem: Problem, queries: int, keys: int, shift: float) -> None:
    """Forward and backward, with `shift` added to every score by the first feature."""
    numbers = torch.Generator().manual_seed(queries)
    lengths = {"q": queries, "k": keys, "v": keys, "do": queries}
    values = {name: torch.rand(1, 2, n, 64, generator=numbers) - 0.5 for name, n in lengths.items()}
    values["q"][..., 0], values["k"][..., 0] = shift / 4, 32
    given = {name: problem.input(x) for name, x in values.items()}
    settings = {"scale": 0.125, "causal": "bottom_right", "window": None, "dropout": 0}
    for result, like in (("o", "q"), ("dq", "q"), ("dk", "k"), ("dv", "v")):
        problem.output(add_layer(problem, "attention", given, result, given[like], **settings))


def query_past_its_length(problem: Problem) -> None:
    q, k = (problem.input(torch.ones(1, 2, length, 32)) for length in (1, 128))
    given = {"q": q, "k": k, "v": k, "query_lengths": problem.input(torch.zeros(1), "int32")}
    settings = {"scale": 0.125, "causal": "top_left", "window": None, "dropout": 0}
    problem.output(add_layer(problem, "attention", given, "o", q, **settings))


def norm_with_large_mean(problem: Problem, mode: str, dims: list[int]) -> None:
    numbers = torch.Generator().manual_seed(1)
    vector = [dims[-1 if mode == "layer" else 1]]
    sizes = {"x": dims, "scale": vector, "bias": vector, "dy": dims}
    values = {name: torch.rand(size, generator=numbers) for name, size in sizes.items()}
    given = {name: problem.input(x + 1000 * (name == "x")) for name, x in values.items()}
    settings = {"mode": mode, "groups": 2, "epsilon": 1e-5, "training": True}
    for result, like in (("y", "x"), ("dx", "x"), ("dscale", "scale")):
        problem.output(add_layer(problem, "norm", given, result, given[like], **settings))


def norm_gradient_of_mixed_types(problem: Problem, wide: str) -> None:
    """Only the operand `wide` is f64. The result is f64 too, and so shows the arithmetic."""
    numbers = torch.Generator().manual_seed(1)
    sizes = {"x": [3, 6, 4, 11], "scale": [6], "bias": [6], "dy": [3, 6, 4, 11]}
    given = {
        name: problem.input(torch.rand(size, generator=numbers), "f64" if name == wide else None)
        for name, size in sizes.items()
    }
    settings = {"mode": "batch", "groups": 6, "epsilon": 1e-5, "training": True}
    problem.output(add_layer(problem, "norm", given, "dx", given["x"], **settings), "f64")


def define_layers() -> None:
    for name in ("x", "scale", "bias", "dy"):
        define(f"a norm's gradient with an f64 {name}", "f16", norm_gradient_of_mixed_types, name)
    define("attention with one query and a length of 0", "f16", query_past_its_length)
    for dtype in ("f16", "bf16", "f32"):
        for name, sizes in (
            ("scores near -120", (100, 100, -120)),
            ("a single query", (1, 257, 0)),
            ("a length of 704", (704, 704, 0)),
        ):
            define(f"attention with {name}", dtype, causal_attention, *sizes)
    for dtype, (mode, dims) in itertools.product(
        ("f16", "f32"),
        (
            ("layer", [1024, 1024]),
            ("layer", [3, 50]),
            ("batch", [8, 8, 40, 40]),
            ("group", [2, 8, 30, 30]),
        ),
    ):
        define(
            f"a {mode} norm of {dims} with a large mean", dtype, norm_with_large_mean, mode, dims
        )


def define_large_layers() -> None:
    layers = {
        "patch embedding": ([2, 3, 112, 112], [96, 3, 14, 14], 14),
        "stem": ([2, 3, 64, 64], [32, 3, 7, 7], 2),
        "depthwise layer": ([4, 48, 32, 32], [48, 1, 7, 7], 2),
        "grouped layer": ([2, 256, 10, 10], [256, 32, 3, 3], 2),
        "layer in groups of 48 channels": ([2, 384, 10, 10], [384, 48, 3, 3], 1),
        "layer in groups of 20 and 24 channels": ([2, 240, 14, 14], [288, 20, 3, 3], 2),
        "1x1 layer of 58 channels": ([4, 58, 28, 28], [116, 58, 1, 1], 1),
        "3x3 layer of 85 channels": ([2, 85, 14, 14], [85, 85, 3, 3], 1),
    }
    for (kind, sizes), op, last, dtype in itertools.product(
        layers.items(), ("conv", "dgrad", "wgrad"), (False, True), ("f16", "f32")
    ):
        name = f"the {op} of a large{' channels-last' * last} {kind}"
        define(name, dtype, large_layer, op, *sizes, last)
    for seed, dtype in itertools.product(range(24), ("f16", "bf16")):
        define(f"product {seed} with an epilogue", dtype, product_with_epilogue, seed)


def define_all() -> None:
    for dtype in ("f16", "f32", "f64"):
        for mode in [*UNARY, *BINARY, "select"]:
            define(f"special {mode}", dtype, lone_mode, mode, {})
        for mode in ("relu", "relu_backward"):
            define(f"special leaky {mode}", dtype, lone_mode, mode, {"slope": 0.125})
            define(f"special clipped {mode}", dtype, lone_mode, mode, {"upper_clip": 6.0})
        for op in ("softmax", "log_softmax"):
            define(f"special {op}", dtype, along_lines, op, None)
        for mode in ("sum", "mean", "min", "max"):
            define(f"special reduce {mode}", dtype, along_lines, "reduce", mode)
        for mode in ("max", "average"):
            define(f"special {mode} pool", dtype, pooling, mode, False, False)
    for mode in ("sum", "min", "max"):
        define(f"empty {mode}", "f32", empty_reduction, mode)
    define("accumulation into f64", "f32", mixed_accumulation, "f64", "f32")
    define("accumulation of f64", "f32", mixed_accumulation, "f32", "f64")
    define("extreme tf32x3", "f32", extreme_split_matmul)

    on_gpu = functools.partial(define, live=True)
    fused = ["abs", "neg", "exp", "log", "sqrt", "rsqrt", "relu", "sigmoid", "tanh", "gelu", "elu"]
    fused += ["swish", "gelu_tanh", "add", "sub", "mul", "div", "min", "max", "relu_backward"]
    for dtype in ("f16", "f32"):
        for mode, product in itertools.product(fused, ("matmul", "conv")):
            for position in range(operand_count(mode)):
                name = f"special {mode} with a {product} as operand {position + 1}"
                on_gpu(name, dtype, fused_mode, mode, product, position)
        for mode, last in itertools.product(("max", "average"), (False, True)):
            name = f"special {mode} pool by cuDNN{' channels-last' * last}"
            on_gpu(name, dtype, pooling, mode, True, last)
    for mode in ("sum", "min", "max"):
        on_gpu(f"special reduce {mode} by cuDNN", "f32", channel_reduction, mode)
    for dtype in ("f16", "bf16"):
        for op, last in itertools.product(("conv", "dgrad", "wgrad"), (False, True)):
            for store in ("stored", "accumulated", "with a bias"):
                name = f"one rounding of a{' channels-last' * last} {op} {store}"
                on_gpu(name, dtype, rounded_once, op, last, store, 1)
                on_gpu(f"{name} depthwise", dtype, rounded_once, op, last, store, 32)
        for op, x, filters in [
            ("conv", [1, 2560, 1, 53], 12),
            ("conv", [1, 2048, 8, 8], 64),
            ("dgrad", [1, 12, 1, 53], 2560),
            ("dgrad", [1, 64, 8, 8], 2048),
            ("wgrad", [1, 82, 1, 4096], 70),
            ("wgrad", [1, 64, 64, 64], 64),
        ]:
            for last in (False, True):
                name = f"one rounding of a{' channels-last' * last} 1x1 {op} of {x}"
                on_gpu(name, dtype, deep_1x1, op, last, x, filters)
        for sizes in (
            (71, 4096, 82),
            (16, 8192, 256),
            (128, 2048, 128),
            (1, 4096, 1024),
            (355, 483, 2161),
            (48, 31, 512),
            (1222, 15, 813),
        ):
            on_gpu("one rounding of a {}x{}x{} matmul".format(*sizes), dtype, deep_matmul, *sizes)
    for op, x, w in [
        ("wgrad", [1, 1, 128, 128, 128], [1, 1, 3, 3, 3]),
        ("wgrad", [64, 3, 128, 128], [8, 3, 3, 3]),
        ("matmul", [4, 2**21 + 1], [2**21 + 1, 4]),
        ("conv", [1, 2**17, 3, 3], [4, 2**17, 3, 3]),
        ("dgrad", [1, 4, 1, 1], [2**20, 4, 1, 1]),
    ]:
        on_gpu(f"a long sum in a {op} of {x}", "f32", long_sum, op, x, w)
    for op, wild in itertools.product(("conv", "dgrad"), (NAN, 1e8)):
        on_gpu(f"one input of {wild} to a {op}", "f32", one_wild_input, op, wild)


define_all()
define_layers()
define_large_layers()


def special_names(live: bool) -> list[str]:
    return [name for name, (_, _, needs_gpu) in PROBLEMS.items() if live or not needs_gpu]


def special_problem(name: str) -> Problem:
    dtype, builder, _ = PROBLEMS[name]
    problem = Problem(name, dtype)
    builder(problem)
    return problem
