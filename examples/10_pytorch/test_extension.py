"""Compares the extension with PyTorch's own f64 results on the CPU, forward and backward."""

import unittest
from collections.abc import Callable
from functools import partial

import cudnnkit_torch
import torch
from torch import Tensor

Operation = Callable[[Tensor, Tensor], Tensor]

# The error allowed, as a fraction of the largest value. TF32 would fail the one for f32.
TOLERANCES = {torch.float64: 1e-12, torch.float32: 5e-5, torch.float16: 2e-3, torch.bfloat16: 2e-2}


def random(*sizes: int, dtype: torch.dtype = torch.float32) -> Tensor:
    return torch.randn(sizes, dtype=dtype, device="cuda")


def with_gradients(operation: Operation, a: Tensor, b: Tensor, dy: Tensor) -> tuple[Tensor, ...]:
    # detach() keeps the memory and the strides, so a view is passed on as a view.
    a, b = a.detach().requires_grad_(), b.detach().requires_grad_()
    y = operation(a, b)
    return y.detach(), *torch.autograd.grad(y, (a, b), dy)


def exact(tensor: Tensor) -> Tensor:
    return tensor.detach().cpu().double().contiguous()


class Comparison(unittest.TestCase):
    def setUp(self) -> None:
        torch.manual_seed(0)

    def compare(
        self, ours: Operation, theirs: Operation, a: Tensor, b: Tensor, dy: Tensor | None
    ) -> None:
        if dy is None:
            dy = random(*theirs(exact(a), exact(b)).shape, dtype=a.dtype)
        operands = [(tuple(tensor.shape), tensor.stride()) for tensor in (a, b, dy)]
        with self.subTest(dtype=a.dtype, sizes_and_strides=operands):
            results = with_gradients(ours, a, b, dy)
            references = with_gradients(theirs, exact(a), exact(b), exact(dy))
            for name, result, reference in zip(("y", "da", "db"), results, references, strict=True):
                self.assertEqual((result.shape, result.dtype), (reference.shape, a.dtype), name)
                error = (exact(result) - reference).abs().max() / reference.abs().max()
                self.assertLess(error.item(), TOLERANCES[a.dtype], name)


class MatmulTest(Comparison):
    def check(self, a: Tensor, b: Tensor, dc: Tensor | None = None) -> None:
        self.compare(cudnnkit_torch.matmul, torch.matmul, a, b, dc)

    def test_ranks_batches_and_broadcasts(self) -> None:
        self.check(random(2, 3), random(4, 3).mT)
        self.check(random(8, 2, 2), random(8, 2, 2))
        self.check(random(8, 5, 1), random(8, 1, 5))
        self.check(random(8, 64), random(64, 8))
        self.check(random(8, 64, 16), random(16, 8))
        self.check(random(8, 64, 16), random(8, 16, 8))
        self.check(random(1, 8, 64, 16), random(1, 8, 16, 8))
        self.check(random(2, 8, 64, 16), random(2, 8, 16, 8))

    def test_views(self) -> None:
        self.check(random(3, 7, 5).mT, random(3, 4, 7).mT, random(3, 4, 5).mT)
        self.check(random(9, 20)[1:6, 3:17:2], random(7, 9)[:, 1:5])
        self.check(random(5, 3, 7).permute(1, 0, 2), random(7, 4, 3).permute(2, 0, 1))
        self.check(random(5, 7).expand(3, 5, 7), random(3, 7, 1).expand(3, 7, 4))

    def test_expanded_gradient(self) -> None:
        self.check(random(3, 5, 7), random(3, 7, 4), random().expand(3, 5, 4))

    def test_other_types(self) -> None:
        for dtype in (torch.float64, torch.float16, torch.bfloat16):
            self.check(random(2, 32, 16, dtype=dtype), random(2, 16, 24, dtype=dtype))

    def test_a_mistake_raises(self) -> None:
        with self.assertRaisesRegex(RuntimeError, "17"):
            cudnnkit_torch.matmul(random(2, 17), random(4, 5))
        with self.assertRaisesRegex(RuntimeError, "one GPU"):
            cudnnkit_torch.matmul(random(2, 3), random(3, 4).cpu())
        with self.assertRaisesRegex(RuntimeError, "floating-point"):
            cudnnkit_torch.matmul(random(2, 3).int(), random(3, 4).int())

    def test_work_is_queued_on_the_current_stream(self) -> None:
        # A CUDA graph records only what is queued on its stream, and forbids waiting for the
        # device. So a replay that sees new data shows the stream is right and the host has no part.
        a, b = random(6, 8), random(8, 4)
        stream = torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            cudnnkit_torch.matmul(a, b)  # Planning cannot be recorded, so it is done first.
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream):
            c = cudnnkit_torch.matmul(a, b)
        a.normal_()
        graph.replay()
        torch.testing.assert_close(exact(c), exact(a) @ exact(b), rtol=0, atol=1e-4)


class ConvTest(Comparison):
    def check(
        self, x: Tensor, w: Tensor, dy: Tensor | None = None, **geometry: int | tuple[int, int]
    ) -> None:
        ours = partial(cudnnkit_torch.conv2d, **geometry)
        self.compare(ours, partial(torch.nn.functional.conv2d, **geometry), x, w, dy)

    def test_geometry(self) -> None:
        self.check(random(2, 3, 9, 8), random(5, 3, 3, 3), padding=1)
        self.check(random(2, 3, 10, 9), random(5, 3, 3, 2), stride=(2, 1), padding=(1, 0))
        self.check(random(2, 8, 12, 12), random(12, 2, 3, 3), groups=4, dilation=2)

    def test_channels_last(self) -> None:
        x = random(2, 8, 9, 9).contiguous(memory_format=torch.channels_last)
        w = random(16, 8, 3, 3).contiguous(memory_format=torch.channels_last)
        self.check(x, w, padding=1)
        self.assertTrue(
            cudnnkit_torch.conv2d(x, w).is_contiguous(memory_format=torch.channels_last)
        )

    def test_views(self) -> None:
        self.check(random(2, 6, 12, 20)[:, 1:4, 2:, ::2], random(5, 3, 3, 3))
        self.check(random(2, 3, 8, 8), random(3, 3, 3, 5).permute(3, 2, 0, 1))

    def test_expanded_gradient(self) -> None:
        self.check(random(2, 3, 8, 8), random(5, 3, 3, 3), random().expand(2, 5, 6, 6))

    def test_other_types(self) -> None:
        for dtype in (torch.float64, torch.float16):
            self.check(random(2, 8, 9, 9, dtype=dtype), random(8, 8, 3, 3, dtype=dtype), stride=2)
