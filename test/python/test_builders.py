"""Tests the builders from Python, with no GPU."""

from __future__ import annotations

import re
import unittest
from pathlib import Path

import cudnnkit as ck
from cudnnkit import backend as be

V100 = ck.DeviceProfile.named("v100")
HEADERS = Path(__file__).parents[2] / "include/cudnnkit/backend"


def half(name: str, *dims: int) -> be.Tensor:
    return be.TensorBuilder(name, ck.f16, dims).layout(ck.channels_last).build()


def convolution() -> be.OperationGraph:
    x, w, y = half("x", 2, 8, 16, 16), half("w", 8, 8, 3, 3), half("y", 2, 8, 16, 16)
    operation = be.ConvBuilder.forward(x, w, y, conv=ck.Conv(padding=1)).build()
    return be.OperationGraphBuilder(V100).add(operation).build()


class Builders(unittest.TestCase):
    def test_results_are_inferred_and_bring_their_operations(self) -> None:
        a, b, y = (be.TensorBuilder(name, ck.f32, (1, 8, 8)).build() for name in "aby")
        product = be.MatmulBuilder(a, b).compute_type(type=ck.f32).build()
        self.assertEqual(product.result.residence, be.Residence.virtual_tensor)
        gelu = be.PointwiseBuilder(ck.PointwiseMode.gelu, [product], y=y).build()
        graph = be.OperationGraphBuilder(V100).add(gelu).build()
        self.assertEqual(sorted(tensor.name for tensor in graph.bound_tensors), ["a", "b", "y"])
        operations = " + ".join(step.operations for step in ck.explain(V100, graph).steps)
        self.assertEqual(operations, "matmul + gelu")

    def test_a_mistake_names_the_tensors(self) -> None:
        with self.assertRaisesRegex(ck.Error, r"left \[1,2,3\].*right \[1,4,5\]"):
            be.MatmulBuilder(half("left", 1, 2, 3), half("right", 1, 4, 5)).build()

    def test_attention_falls_back_on_a_v100(self) -> None:
        q, k, v, o = (be.TensorBuilder(name, ck.f16, (1, 2, 64, 32)).build() for name in "qkvo")
        operations = be.AttentionBuilder.forward(q, k, v, o).causal().window(keys=8).build()
        report = ck.explain(V100, be.OperationGraphBuilder(V100).add(operations).build())
        self.assertEqual([step.operations for step in report.steps], ["attention"])

    def test_a_function_may_modify_the_scores(self) -> None:
        q, k, v, o = (be.TensorBuilder(name, ck.f16, (1, 2, 64, 32)).build() for name in "qkvo")
        sdpa = be.SdpaBuilder.forward(q, k, v, o).modify_scores(
            lambda scores: be.PointwiseBuilder(ck.PointwiseMode.tanh, [scores]).build().result
        )
        report = ck.explain(V100, be.OperationGraphBuilder(V100).add(sdpa.build()).build())
        self.assertIn("tanh", " ".join(step.operations for step in report.steps))

    def test_a_graph_applies_one_of_the_builders(self) -> None:
        graph = ck.Graph(ck.f16)
        (y,) = graph.apply(convolution())
        self.assertEqual(y.dims, (2, 8, 16, 16))

    def test_a_plan_is_made_again_from_its_engine_and_knobs(self) -> None:
        graph = convolution()
        config = be.first_plan(graph).config
        listed = be.HeuristicsBuilder(graph).mode(be.HeuristicMode.a).build().configs
        self.assertIn(config.engine.index, [each.engine.index for each in listed])
        builder = be.EngineConfigBuilder(be.EngineBuilder(graph, config.engine.index).build())
        for knob, value in config.knob_choices().items():
            builder.knob(knob, value)
        again = be.ExecutionPlanBuilder(builder.build()).build()
        self.assertEqual(again.config.knob_choices(), config.knob_choices())
        with self.assertRaisesRegex(ck.Error, "no knob speed"):
            builder.knob("speed", 11)

    def test_each_builder_has_the_methods_of_its_header(self) -> None:
        text = "".join(path.read_text() for path in HEADERS.glob("*.hpp"))
        builders = re.findall(
            r"^class CUDNNKIT_API (\w+Builder)\b(.*?)^ private:", text, re.M | re.S
        )
        self.assertGreater(len(builders), 30)
        shared = re.findall(
            r"Builder& (\w+)\(.*\) &", (HEADERS / "attention_options.hpp").read_text()
        )
        for name, body in builders:
            methods = set(re.findall(rf"{name}&? (\w+)\(", body))
            methods.update(shared if "public AttentionOptions" in body else [])
            self.assertEqual(methods - set(dir(getattr(be, name))), set(), name)
        self.assertIn("past the diagonal", be.SdpaBuilder.causal.__doc__)


if __name__ == "__main__":
    unittest.main()
