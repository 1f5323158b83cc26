"""The blocks that layers.py times besides its case lines."""

from __future__ import annotations

import cudnnkit as ck
from cudnnkit import Value
from cudnnkit import backend as be
from model_graphs import Model


class NormedConv:
    """A convolution and its batch norm, in training."""

    def __init__(self, m: Model, name: str, x: Value) -> None:
        self.g, self.x, self.conv = m.graph, x, ck.Conv(padding=1)
        w = self.g.input(f"{name} w", (64, 64, 3, 3), ck.Storage(ck.f32, ck.channels_last))
        self.w = m.holding(w, 0.03, -0.02, 0.01, -0.025, 0.005)
        self.product = self.g.conv(x, self.w, self.conv)
        self.scale, self.bias, mean, variance = (
            self.g.input(f"{name} {part}", 64, ck.f32)
            for part in ("scale", "bias", "mean", "variance")
        )
        running = ck.Norm.Running(mean, variance)
        affine = ck.Norm.Affine(self.scale, self.bias)
        self.normed = self.g.batch_norm_training(self.product, running, affine)

    def backward(self, dy: Value) -> Value:
        """Also updates the parameters."""
        g = self.g
        found = g.norm_backward(
            dy, self.product, ck.NormMode.batch, self.normed.statistics, self.scale
        )
        dw = g.wgrad(self.x, found.dx, self.w.dims, self.conv)
        for parameter, gradient in (
            (self.scale, found.dscale),
            (self.bias, found.dbias),
            (self.w, dw),
        ):
            g.accumulate(parameter, gradient, -1e-9, 1)
        return g.dgrad(found.dx, self.w, self.x.dims, self.conv)


def training_step() -> Model:
    m = Model()
    g, masked = m.graph, ck.PointwiseMode.relu_backward
    x, dy = (g.input(name, (32, 64, 56, 56), ck.channels_last) for name in ("x", "dy"))
    first = NormedConv(m, "first", x)
    second = NormedConv(m, "second", hidden := g.relu(first.normed.y))
    g.output("y", y := g.relu(second.normed.y + x), ck.channels_last)
    dy = g.pointwise(masked, dy, y)
    g.output(
        "dx",
        first.backward(g.pointwise(masked, second.backward(dy), hidden)) + dy,
        ck.channels_last,
    )
    return m


def adam() -> Model:
    m = Model(ck.f32)
    g, rate = m.graph, m.graph.scalar("rate")
    for i in range(120):
        w, dw, mean, squares = (
            g.input(f"{part} {i}", (64 + 8 * i, 1 if i % 3 else 256))
            for part in ("w", "dw", "mean", "squares")
        )
        g.update(mean, new_mean := mean * 0.9 + dw * 0.1)
        g.update(squares, new_squares := m.holding(squares, 1) * 0.999 + dw * dw * 0.001)
        g.update(w, w - new_mean / (g.pointwise(ck.PointwiseMode.sqrt, new_squares) + 1e-8) * rate)
    return m


def swiglu(target: be.Target | be.Handle | ck.DeviceProfile) -> be.OperationGraph:
    """By the builders. The products are rounded to f16, as PyTorch's are."""
    x, w, v, y = (
        be.TensorBuilder(name, ck.f16, (1, *dims)).build()
        for name, dims in zip("xwvy", ((512, 2048), (2048, 8192), (2048, 8192), (512, 8192)))
    )
    gate, up = (be.MatmulBuilder(x, weights, ck.f16).build() for weights in (w, v))
    gate = be.PointwiseBuilder(ck.PointwiseMode.swish, [gate]).build()
    product = be.PointwiseBuilder(ck.PointwiseMode.mul, [gate, up], y).build()
    return be.OperationGraphBuilder(target).add(product).build()
