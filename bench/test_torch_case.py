"""PyTorch must be given the work that the case line states, or the comparison means nothing."""

from __future__ import annotations

import unittest
from pathlib import Path

import torch
from sweep import case_line
from torch.nn import functional
from torch_case import torch_call
from versus_torch import read_cases


def result_and_inputs(line: str, *shapes: tuple[int, ...]) -> list[torch.Tensor]:
    """The line's result, then the random tensors that it drew, in order."""
    torch.manual_seed(1)
    result = torch_call(f"{line} dtype=f64", torch.device("cpu"))()
    torch.manual_seed(1)
    drawn = [2 * torch.rand(shape, dtype=torch.double) - 1 for shape in shapes]
    return [result, *(tensor.requires_grad_() for tensor in drawn)]


class TorchCaseTest(unittest.TestCase):
    def test_every_benchmark_line_has_a_call(self) -> None:
        cliffs = read_cases(Path(__file__).with_name("cliffs.txt"))
        for line in [*cliffs, *map(case_line, range(300))]:
            with self.subTest(line):
                self.assertGreater(torch_call(line, torch.device("meta"))().numel(), 0)

    def test_products_get_their_bias_and_activation(self) -> None:
        line = "matmul a=3x4 b=4x5 b.layout=transposed then=bias,gelu"
        c, a, b, bias = result_and_inputs(line, (3, 4), (4, 5), (5,))
        torch.testing.assert_close(c, functional.gelu(a @ b + bias))
        line = "conv x=2x4x7x7 w=6x2x3x3 pad=1x0 stride=2 groups=2 layout=nhwc then=bias,silu"
        y, x, w, bias = result_and_inputs(line, (2, 4, 7, 7), (6, 2, 3, 3), (6,))
        expected = functional.conv2d(x, w, bias, stride=2, padding=(1, 0), groups=2)
        torch.testing.assert_close(y, functional.silu(expected))
        self.assertEqual(y.stride(1), 1)

    def test_gradients_are_those_of_autograd(self) -> None:
        for op, index in (("dgrad", 0), ("wgrad", 1)):
            line = f"{op} x=2x3x8 w=4x3x3 dilation=2"
            gradient, x, w, dy = result_and_inputs(line, (2, 3, 8), (4, 3, 3), (2, 4, 4))
            expected = torch.autograd.grad(functional.conv1d(x, w, dilation=2), (x, w), dy)
            torch.testing.assert_close(gradient, expected[index])
        for mode, pool in (("max", functional.max_pool2d), ("average", functional.avg_pool2d)):
            line = f"pool_backward x=1x2x6x6 window=3 stride=2 pad=1 mode={mode}"
            dx, x, dy = result_and_inputs(line, (1, 2, 6, 6), (1, 2, 3, 3))
            torch.testing.assert_close(dx, torch.autograd.grad(pool(x, 3, 2, 1), x, dy)[0])
        for name in ("softmax", "log_softmax"):
            dx, x = result_and_inputs(f"{name}_backward x=2x3x4 axis=1", (2, 3, 4))
            torch.testing.assert_close(dx, torch.autograd.grad(getattr(x, name)(1), x, x)[0])

    def test_work_that_would_be_left_out_is_refused(self) -> None:
        for line, named in (
            ("matmul a=2x2 b=2x2 beta=1", "beta"),
            ("matmul a=2x2 b=2x2 then=relu,bias", "relu,bias"),
            ("reduce x=2x2 axes=1 mode=max", "mode"),
            ("attention q=1x1x2x2 k=1x1x2x2", "attention"),
        ):
            with self.assertRaisesRegex(ValueError, f": .*{named}"):
                torch_call(line, torch.device("meta"))


if __name__ == "__main__":
    unittest.main()
