"""Runs plans from Python on PyTorch's tensors."""

from __future__ import annotations

import importlib.util
import os
import re
import sys
import unittest
import weakref
from collections.abc import Callable
from pathlib import Path

import cudnnkit as ck
import torch
from cudnnkit import backend as be


def integers(*sizes: int) -> torch.Tensor:
    """Their products are exact."""
    return torch.randint(-4, 5, sizes, device="cuda").float()


class Runs(unittest.TestCase):
    def setUp(self) -> None:
        self.stream = torch.cuda.Stream()
        torch.cuda.set_stream(self.stream)
        self.context = ck.Context(self.stream.cuda_stream)
        self.a, self.b, self.c = integers(64, 32), integers(16, 32).t(), integers(64, 16)
        graph = ck.Graph()
        product = graph.input("a", like=self.a) @ graph.constant("b", like=self.b)
        self.output = graph.output("c", product * graph.scalar("s"))
        self.plan = ck.compile(self.context, graph)
        self.bindings = {"a": self.a, "b": self.b, "s": 2, self.output: self.c}

    def test_strided_tensors_give_the_product(self) -> None:
        self.plan.run(self.context, self.bindings)
        self.assertTrue(torch.equal(self.c, 2 * self.a @ self.b))

    def test_the_examples_of_the_manual_give_the_product(self) -> None:
        manual = (Path(__file__).parents[2] / "doc/python.md").read_text()
        names = {}
        own_calls = manual.partition("## Graphs")[2]
        exec("".join(re.findall(r"```python\n(.*?)```", own_calls, re.DOTALL)), names)
        self.assertEqual(names["y"].unique().tolist(), [128])

    def test_constants_load_from_the_host(self) -> None:
        constants = self.plan.load(self.context, {"b": self.bindings.pop("b").cpu()})
        report = self.plan.profile(self.context, self.bindings, constants)
        self.assertTrue(torch.equal(self.c, 2 * self.a @ self.b))
        self.assertIsNotNone(report.steps[-1].microseconds)

    def test_a_run_can_be_captured(self) -> None:
        self.plan.run(self.context, self.bindings)
        with torch.cuda.graph(captured := torch.cuda.CUDAGraph(), stream=self.stream):
            self.plan.run(self.context, self.bindings)
        self.a.add_(1)
        captured.replay()
        self.assertTrue(torch.equal(self.c, 2 * self.a @ self.b))

    def test_a_queued_run_keeps_its_tensors(self) -> None:
        source = self.a.clone()
        alive = weakref.ref(source.untyped_storage())
        torch.cuda._sleep(10**9)
        self.plan.run(self.context, {**self.bindings, "a": source})
        del source
        self.assertIsNotNone(alive())
        self.context.synchronize()
        self.assertIsNone(alive())

    def test_a_repeated_run_keeps_its_tensors_past_other_runs(self) -> None:
        bindings = {**self.bindings, "a": self.a.clone()}
        alive = weakref.ref(bindings["a"].untyped_storage())
        self.plan.run(self.context, bindings)
        torch.cuda.synchronize()
        torch.cuda._sleep(10**9)
        self.plan.run(self.context, bindings)
        del bindings
        self.plan.run(self.context, self.bindings)
        self.assertIsNotNone(alive())
        torch.cuda.synchronize()
        self.plan.run(self.context, {**self.bindings, "a": self.a.clone()})
        self.assertIsNone(alive())

    def test_the_builders_run_by_compile_and_by_execute(self) -> None:
        given = [x.half().unsqueeze(0) for x in (self.a, self.b, self.c)]
        a, b, c = (be.TensorBuilder(name, like=x).build() for name, x in zip("abc", given))
        handle = be.Handle(self.stream.cuda_stream)
        graph = be.OperationGraphBuilder(handle).add(be.MatmulBuilder(a, b, c).build()).build()
        ck.compile(self.context, graph).run(self.context, dict(zip((a, b, c), given)))
        self.assertTrue(torch.equal(given[2], given[0] @ given[1]))

        given[2].zero_()
        plan = be.first_plan(graph)
        pack = be.VariantPackBuilder(plan).bind(a, given[0]).bind(b, given[1]).bind(c, given[2])
        pack.workspace(torch.empty(plan.workspace_size, dtype=torch.uint8, device="cuda"))
        be.execute(handle, pack.build())
        self.assertTrue(torch.equal(given[2], given[0] @ given[1]))
        with self.assertRaisesRegex(ck.Error, "a must be f16"):
            pack.bind(a, self.a)

    def check_arrays_of(self, module: str, convert: Callable[[object, object], object]) -> None:
        if importlib.util.find_spec(module) is None:
            self.skipTest(f"{module} is not installed")
        a = convert(importlib.import_module(module), self.a.cpu().numpy())
        torch.cuda.synchronize()
        self.plan.run(self.context, {**self.bindings, "a": a})
        self.assertTrue(torch.equal(self.c, 2 * self.a @ self.b))

    def test_cupy_gives_an_input(self) -> None:
        self.check_arrays_of("cupy", lambda cupy, x: cupy.asarray(x))

    def test_jax_gives_an_input(self) -> None:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        self.check_arrays_of("jax", lambda jax, x: jax.device_put(x).block_until_ready())

    def test_a_wrong_binding_is_refused_and_nothing_is_written(self) -> None:
        before = self.c.clone()
        for name, given, words in [
            ("a", self.a.cpu(), "no CUDA device"),
            ("a", self.a.half(), r"must be f32\[64,32\], but the tensor is f16"),
            ("a", self.a[:63], r"the tensor is f32\[63,32\]"),
            ("a", integers(32, 64).t(), "strides"),
            ("a", integers(64 * 32 + 1)[1:].view(64, 32), "align"),
            ("a", torch.complex(self.a, self.a).conj().imag, "negated view"),
            ("a", 1.0, "DLPack"),
            ("s", "2", "needs a number"),
            ("d", self.a, "output named d"),
        ]:
            with self.subTest(words), self.assertRaisesRegex(ck.Error, words):
                self.plan.run(self.context, {**self.bindings, name: given})
        self.assertTrue(torch.equal(self.c, before))


if __name__ == "__main__":
    if not ck.gpu_present():
        sys.exit(77)
    unittest.main()
