"""Whole models in f16, as a user writes them from a checkpoint: each weight is a constant of its
own, and lies as PyTorch saves it. torch_models.py has their twins."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count

import cudnnkit as ck
from cudnnkit import Value

HEAD_SIZE = 64
HEADS_FIRST = (0, 2, 1, 3)


class Model:
    def __init__(self, dtype: ck.DataType = ck.f16, codes: ck.DataType | None = None) -> None:
        """With `codes`, the weights of linear layers are quantized."""
        self.graph, self.codes = ck.Graph(dtype), codes
        self.samples: dict[str, list[float]] = {}
        self.numbers = count()

    def parameter(self, *dims: int, dtype: ck.DataType = ck.f16) -> Value:
        return self.graph.constant(f"parameter {next(self.numbers)}", dims, dtype)

    def holding(self, value: Value, *numbers: float) -> Value:
        self.samples[value.name] = [*numbers]
        return value

    def ones(self, size: int) -> Value:
        return self.holding(self.parameter(size), 1, 0.9, 1.1)

    def product(self, x: Value, features: int) -> Value:
        depth, group = x.dims[-1], 64
        w = self.parameter(features, depth, dtype=self.codes or ck.f16)
        if self.codes:
            w = self.graph.dequantize(w, self.parameter(features, depth // group), (1, group))
        return x @ self.graph.transpose(w)

    def linear(self, x: Value, features: int) -> Value:
        return self.product(x, features) + self.parameter(features)

    def bare_conv(self, x: Value, channels: int, size: int, stride: int, groups: int) -> Value:
        w = self.parameter(channels, x.dims[1] // groups, size, size)
        return self.graph.conv(
            x, w, ck.Conv(padding=size % 2 * (size // 2), stride=stride, groups=groups)
        )

    def conv(self, x: Value, channels: int, size: int, stride: int = 1, groups: int = 1) -> Value:
        return self.graph.bias(
            self.bare_conv(x, channels, size, stride, groups), self.parameter(channels)
        )

    def normed_conv(
        self, x: Value, channels: int, size: int, stride: int = 1, groups: int = 1
    ) -> Value:
        running = ck.Norm.Running(self.parameter(channels), self.ones(channels))
        affine = ck.Norm.Affine(self.ones(channels), self.parameter(channels))
        return self.graph.batch_norm(
            self.bare_conv(x, channels, size, stride, groups), running, affine
        )

    def layer_norm(self, x: Value) -> Value:
        return self.graph.layer_norm(x, self.ones(x.dims[-1]), self.parameter(x.dims[-1]))

    def heads(self, x: Value) -> Value:
        return self.graph.transpose(
            self.graph.reshape(x, (*x.dims[:2], -1, HEAD_SIZE)), HEADS_FIRST
        )

    def joined(self, o: Value) -> Value:
        return self.graph.reshape(self.graph.transpose(o, HEADS_FIRST), (o.dims[0], o.dims[2], -1))

    def attention(self, x: Value, context: Value) -> Value:
        q, k, v = (self.heads(self.linear(y, x.dims[2])) for y in (x, context, context))
        return self.linear(self.joined(self.graph.attention(q, k, v).o), x.dims[2])

    def feed_forward(self, x: Value) -> Value:
        return self.linear(self.graph.gelu(self.linear(x, 4 * x.dims[-1])), x.dims[-1])

    def tokens(self, images: Value) -> Value:
        return self.graph.transpose(self.graph.reshape(images, (*images.dims[:2], -1)))

    def images(self) -> Value:
        return self.graph.input("images", (32, 3, 224, 224), ck.channels_last)

    def mean(self, x: Value) -> Value:
        return self.graph.reduce(ck.ReduceMode.mean, x, (2, 3))

    def features(self, x: Value) -> Value:
        return self.graph.reshape(self.mean(x), (x.dims[0], -1))


def llama(m: Model, batch: int, tokens: int) -> Value:
    """Four layers of the widths of Llama 3.2 1B. With one token, 1,000 are in the cache already."""
    g, width = m.graph, 2048
    x = g.input("x", (batch, tokens, width))
    if tokens == 1:
        cached = m.holding(g.input("lengths", batch, ck.DataType.int32), 1000)
        positions = g.reshape(cached, (-1, 1, 1, 1))
    else:
        cached = g.literal(0)
        positions = g.pointwise(ck.PointwiseMode.index, g.expand(cached, (tokens, 1)))
    angles = positions * m.parameter(HEAD_SIZE // 2, dtype=ck.f32)
    cosines, sines = [
        g.pointwise(mode, angles) for mode in (ck.PointwiseMode.cos, ck.PointwiseMode.sin)
    ]
    options = ck.Attention(
        causal=ck.Corner.bottom_right, key_lengths=cached + 1 if tokens == 1 else None
    )

    def with_cache(rows: Value) -> Value:
        cache = g.input(f"cache {next(m.numbers)}", (batch, 8, 2048, HEAD_SIZE))
        whole = g.write_slice(cache, rows, 2, cached)
        g.update(cache, whole)
        return whole if tokens == 1 else g.slice(whole, 2, 0, tokens)

    for _ in range(4):
        y = g.rms_norm(x, m.ones(width))
        q, k, v = (m.heads(m.product(y, size)) for size in (width, width // 4, width // 4))
        q, k = (g.rope(heads, cosines, sines) for heads in (q, k))
        o = g.attention(q, with_cache(k), with_cache(v), options).o
        x = x + m.product(m.joined(o), width)
        y = g.rms_norm(x, m.ones(width))
        x = x + m.product(g.silu(m.product(y, 4 * width)) * m.product(y, 4 * width), width)
    return x


def bert(m: Model, batch: int = 32, tokens: int = 128) -> Value:
    """Four layers of BERT-base."""
    x = m.graph.input("x", (batch, tokens, 768))
    for _ in range(4):
        x = m.layer_norm(x + m.attention(x, x))
        x = m.layer_norm(x + m.feed_forward(x))
    return x


def vit(m: Model) -> Value:
    """The first four layers of ViT-B/16."""
    g = m.graph
    patches = m.tokens(m.conv(g.input("images", (32, 3, 224, 224)), 768, 16, 16))
    x = g.concat([g.expand(m.parameter(768), (32, 1, -1)), patches], 1) + m.parameter(197, 768)
    for _ in range(4):
        y = m.layer_norm(x)
        x = x + m.attention(y, y)
        x = x + m.feed_forward(m.layer_norm(x))
    return m.layer_norm(x)


def unet(m: Model) -> Value:
    """A residual block and a transformer block of a diffusion U-Net."""
    g, width = m.graph, 640

    def norm(x: Value) -> Value:
        affine = ck.Norm.Affine(m.ones(width), m.parameter(width))
        return g.norm(x, ck.Norm(ck.NormMode.group, groups=32), affine).y

    images = g.input("x", (4, width, 32, 32), ck.channels_last)
    time = m.linear(g.silu(g.input("time", (4, 1280))), width)
    hidden = m.conv(g.silu(norm(images)), width, 3) + g.reshape(time, (4, width, 1, 1))
    images = images + m.conv(g.silu(norm(hidden)), width, 3)
    x = m.linear(m.tokens(norm(images)), width)
    y = m.layer_norm(x)
    x = x + m.attention(y, y)
    x = x + m.attention(m.layer_norm(x), g.input("text", (4, 77, 2048)))
    value, gate = g.split(m.linear(m.layer_norm(x), 8 * width), -1, [4 * width, -1])
    x = x + m.linear(value * g.gelu(gate), width)
    return g.reshape(g.transpose(m.linear(x, width)), images.dims) + images


def resnet50(m: Model) -> Value:
    g = m.graph
    x = g.relu(m.normed_conv(m.images(), 64, 7, 2))
    x = g.pool(x, ck.Pool(ck.PoolMode.max, (3, 3), stride=2, padding=1))
    for blocks, width in ((3, 64), (4, 128), (6, 256), (3, 512)):
        for block in range(blocks):
            stride = 2 if block == 0 and width > 64 else 1
            shortcut = m.normed_conv(x, 4 * width, 1, stride) if block == 0 else x
            y = g.relu(m.normed_conv(g.relu(m.normed_conv(x, width, 1)), width, 3, stride))
            x = g.relu(m.normed_conv(y, 4 * width, 1) + shortcut)
    return m.linear(m.features(x), 1000)


# The size of the filter, the expanded, final and squeezed channels, and the stride.
MOBILENET_BLOCKS = [
    (3, 16, 16, 0, 1),
    (3, 64, 24, 0, 2),
    (3, 72, 24, 0, 1),
    (5, 72, 40, 24, 2),
    (5, 120, 40, 32, 1),
    (5, 120, 40, 32, 1),
    (3, 240, 80, 0, 2),
    (3, 200, 80, 0, 1),
    (3, 184, 80, 0, 1),
    (3, 184, 80, 0, 1),
    (3, 480, 112, 120, 1),
    (3, 672, 112, 168, 1),
    (5, 672, 160, 168, 2),
    (5, 960, 160, 240, 1),
    (5, 960, 160, 240, 1),
]


def mobilenet_v3_large(m: Model) -> Value:
    g = m.graph
    x = g.hardswish(m.normed_conv(m.images(), 16, 3, 2))
    for size, expanded, channels, squeezed, stride in MOBILENET_BLOCKS:
        activated = g.relu if channels < 80 else g.hardswish
        y = x if expanded == x.dims[1] else activated(m.normed_conv(x, expanded, 1))
        y = activated(m.normed_conv(y, expanded, size, stride, expanded))
        if squeezed:
            gate = m.conv(g.relu(m.conv(m.mean(y), squeezed, 1)), expanded, 1)
            y = y * (g.pointwise(ck.Pointwise(ck.PointwiseMode.relu, upper_clip=6), gate + 3) / 6)
        y = m.normed_conv(y, channels, 1)
        x = y + x if y.dims == x.dims else y
    x = m.features(g.hardswish(m.normed_conv(x, 960, 1)))
    return m.linear(g.hardswish(m.linear(x, 1280)), 1000)


def convnext_tiny(m: Model) -> Value:
    def by_pixel(x: Value, layers: Callable[[Value], Value]) -> Value:
        return m.graph.transpose(layers(m.graph.transpose(x, (0, 2, 3, 1))), (0, 3, 1, 2))

    x = by_pixel(m.conv(m.images(), 96, 4, 4), m.layer_norm)
    for blocks, width in ((3, 96), (3, 192), (9, 384), (3, 768)):
        if width != x.dims[1]:
            x = m.conv(by_pixel(x, m.layer_norm), width, 2, 2)
        for _ in range(blocks):
            y = by_pixel(m.conv(x, width, 7, 1, width), lambda y: m.feed_forward(m.layer_norm(y)))
            x = y * m.parameter(width, 1, 1) + x
    return m.linear(m.layer_norm(m.features(x)), 1000)


GRAPHS: dict[str, Callable[[Model], Value]] = {
    "llama decode 1": lambda m: llama(m, 1, 1),
    "llama decode 8": lambda m: llama(m, 8, 1),
    "llama prefill": lambda m: llama(m, 1, 512),
    **{f.__name__: f for f in (bert, vit, unet, resnet50, mobilenet_v3_large, convnext_tiny)},
}


def written(build: Callable[[Model], Value], codes: ck.DataType | None = None) -> Model:
    model = Model(codes=codes)
    y = build(model)
    model.graph.output("y", y, ck.channels_last if len(y.dims) == 4 else ck.packed)
    return model
