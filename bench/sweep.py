"""Prints seeded case lines with the shapes of ordinary layers, for versus_torch.py to time."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

# The lower limits leave out what only times a launch. The upper ones keep a case to milliseconds.
FEWEST_ELEMENTS, MOST_ELEMENTS = 200_000, 60_000_000
MOST_MULTIPLY_ADDS = 50_000_000_000

BATCHES = (1, 2, 5, 8, 16, 32, 64, 128)
ALIGNED_CHANNELS = (16, 24, 32, 64, 96, 128, 192, 256, 384, 512, 1024)
UNALIGNED_CHANNELS = (10, 21, 54, 58, 85, 116, 255)
WIDTHS = (64, 128, 384, 512, 768, 1024, 1280, 2048, 3072, 4096)
UNALIGNED_WIDTHS = (2, 10, 100, 197, 999, 1001, 30522, 50257)
EXTENTS = {1: (100, 400, 1500, 3000, 16000), 2: (7, 14, 20, 28, 56, 80, 112), 3: (8, 14, 28, 40)}


class Layer(NamedTuple):
    line: str
    elements: int  # Those of its largest tensor.
    multiply_adds: int = 0


def sizes(dims: Sequence[int]) -> str:
    return "x".join(map(str, dims))


def channels(random: Random) -> int:
    return random.choice(UNALIGNED_CHANNELS if random.random() < 0.25 else ALIGNED_CHANNELS)


def extents(random: Random) -> list[int]:
    rank = random.choice((1, 2, 2, 2, 2, 3))
    return [random.choice(EXTENTS[rank])] * rank


def layout(random: Random, spatial: Sequence[int]) -> str:
    """PyTorch has no channels-last format in one dimension."""
    return " layout=nhwc" if len(spatial) > 1 and random.random() < 0.6 else ""


class Filter(NamedTuple):
    inputs: int
    outputs: int
    size: int
    stride: int
    pad: int
    groups: int = 1


def convolution(random: Random, spatial: Sequence[int], w: Filter) -> Layer:
    op = random.choice(("conv", "conv", "dgrad", "wgrad"))
    x = [random.choice(BATCHES), w.inputs, *spatial]
    weights = [w.outputs, w.inputs // w.groups, *[w.size] * len(spatial)]
    y = x[0] * w.outputs * math.prod((n + 2 * w.pad - w.size) // w.stride + 1 for n in spatial)
    line = f"{op} x={sizes(x)} w={sizes(weights)} pad={w.pad} stride={w.stride} groups={w.groups}"
    line += layout(random, spatial)
    if op == "conv":
        line += random.choice(("", " then=bias", " then=bias,relu", " then=bias,silu"))
    return Layer(line, max(math.prod(x), math.prod(weights), y), y * math.prod(weights[1:]))


def dense(random: Random) -> Layer:
    size, stride = random.choice((1, 1, 3, 3, 3, 5)), random.choice((1, 1, 2))
    w = Filter(channels(random), channels(random), size, stride, size // 2)
    return convolution(random, extents(random), w)


def depthwise(random: Random) -> Layer:
    count, size = channels(random), random.choice((3, 3, 3, 5, 7, 13, 31))
    w = Filter(count, count, size, random.choice((1, 1, 2)), size // 2, count)
    return convolution(random, extents(random), w)


def grouped(random: Random) -> Layer:
    groups = random.choice((2, 3, 8, 32))
    count = groups * random.choice((2, 4, 8, 16, 24, 64))
    w = Filter(count, count, 3, random.choice((1, 2)), 1, groups)
    return convolution(random, extents(random), w)


def stem(random: Random) -> Layer:
    size = random.choice((3, 5, 7))
    w = Filter(
        random.choice((1, 3, 3, 4)), channels(random), size, random.choice((1, 2)), size // 2
    )
    return convolution(random, [random.choice((96, 224, 299, 640))] * 2, w)


def patches(random: Random) -> Layer:
    size = random.choice((4, 14, 16, 32))
    w = Filter(3, random.choice((96, 384, 768, 1024)), size, size, 0)
    return convolution(random, [random.choice((224, 448))] * 2, w)


def linear(random: Random) -> Layer:
    m = random.choice((1, 16, 77, 197, 512, 1576, 4096, 8192))
    k, n = (random.choice(UNALIGNED_WIDTHS if random.random() < 0.25 else WIDTHS) for _ in "kn")
    line = f"matmul a={m}x{k} b={k}x{n}" + random.choice(("", " b.layout=transposed"))
    line += random.choice(("", " then=bias", " then=bias,relu", " then=bias,gelu"))
    return Layer(line, max(m * k, k * n, m * n), m * k * n)


def batched(random: Random) -> Layer:
    batch = random.choice((4, 12, 64, 96, 384, 4096))
    m, k, n = (random.choice((3, 8, 32, 49, 64, 128, 197, 512)) for _ in "mkn")
    line = f"matmul a={batch}x{m}x{k} b={batch}x{k}x{n}"
    line += random.choice(("", " b.layout=transposed"))
    return Layer(line, batch * max(m * k, k * n, m * n), batch * m * k * n)


def softmax(random: Random) -> Layer:
    op = random.choice(("softmax", "log_softmax")) + random.choice(("", "_backward"))
    x = [random.choice((1, 64, 1024, 16384)), random.choice((2, 21, 197, 1024, 32000, 100000))]
    x += random.choice(([], [], [49], [4096]))
    return Layer(f"{op} x={sizes(x)} axis=1", math.prod(x))


def pool(random: Random) -> Layer:
    extent = random.choice(EXTENTS[2])
    x = [random.choice(BATCHES), channels(random), extent, extent]
    window, stride, pad = random.choice(((2, 2, 0), (3, 2, 1), (5, 1, 2), (extent, extent, 0)))
    line = random.choice(("pool", "pool_backward"))
    line += f" x={sizes(x)} window={window} stride={stride} pad={pad}"
    line += random.choice((" mode=max", " mode=max", " mode=average")) + layout(random, x[2:])
    return Layer(line, math.prod(x))


def reduction(random: Random) -> Layer:
    x = [random.choice(BATCHES), channels(random), *[random.choice(EXTENTS[2])] * 2]
    axes = random.choice(("0", "1", "2x3", "0x2x3", "0x1x2x3"))
    return Layer(f"reduce x={sizes(x)} axes={axes}{layout(random, x[2:])}", math.prod(x))


# The kinds take turns, and the common ones have more turns.
KINDS: Sequence[Callable[[Random], Layer]] = (
    *(dense, linear, depthwise, softmax, batched, grouped, pool),
    *(dense, linear, depthwise, stem, patches, reduction),
)


def case_line(seed: int) -> str:
    random = Random(seed)
    while True:
        layer = KINDS[seed % len(KINDS)](random)
        small_enough = layer.multiply_adds <= MOST_MULTIPLY_ADDS
        if small_enough and FEWEST_ELEMENTS <= layer.elements <= MOST_ELEMENTS:
            return f"{layer.line} dtype={random.choice(('f16', 'f16', 'bf16', 'f32', 'f32'))}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=300, help="the number of lines")
    arguments = parser.parse_args()
    for seed in range(arguments.first, arguments.first + arguments.count):
        print(f"{case_line(seed)}  # seed {seed}")


if __name__ == "__main__":
    main()
