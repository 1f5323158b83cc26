"""Tests what the Python package does with no GPU."""

from __future__ import annotations

import array
import contextlib
import io
import json
import re
import signal
import subprocess
import sys
import threading
import unittest
from pathlib import Path

import cudnnkit as ck

V100 = ck.DeviceProfile.named("v100")
ROOT = Path(__file__).parents[2]
HEADERS = ROOT / "include/cudnnkit"


def operations_of(graph: ck.Graph, **policy: object) -> list[str]:
    report = ck.explain(V100, graph, ck.Policy(**policy))
    assert report.failure is None, report.failure
    return [step.operations for step in report.steps]


def matmul() -> ck.Graph:
    graph = ck.Graph(ck.f16)
    graph.output("c", graph.input("a", (64, 32)) @ graph.input("b", (32, 16), ck.transposed))
    return graph


class Building(unittest.TestCase):
    def refuses(self, kind: ck.ErrorKind, words: str) -> unittest.case._AssertRaisesContext:
        raised = self.assertRaisesRegex(ck.Error, re.escape(words))
        self.addCleanup(lambda: self.assertEqual(raised.exception.kind, kind))
        return raised

    def test_operators_keep_the_order_of_their_operands(self) -> None:
        graph = ck.Graph()
        x = graph.input("x", 8)
        graph.output("y", abs(-((2 / (1 - x)) ** 2)) % 3)
        self.assertEqual(operations_of(graph), ["sub + div + pow + neg + abs + floor_mod"])
        a, b = graph.input("a", (2, 3)), graph.input("b", (3, 4))
        self.assertEqual((a @ b).dims, (2, 4))
        self.assertEqual((a < 1).type, ck.DataType.boolean)
        self.assertRegex((1 < a).name, "^greater#")  # noqa: SIM300

    def test_equality_is_by_element_and_values_are_still_keys(self) -> None:
        graph = ck.Graph()
        x, y = graph.input("x", 8), graph.input("y", 8)
        graph.output("z", x * (x != 0) * (x == y))
        self.assertEqual(operations_of(graph), ["not_equal + mul + equal + mul"])
        self.assertEqual({x: 1, y: 2, "z": 3}[y], 2)

    def test_an_integer_stays_an_integer(self) -> None:
        graph = ck.Graph()
        self.assertEqual((graph.input("i", 4, ck.DataType.int64) + 1).type, ck.DataType.int64)

    def test_keywords_reach_the_settings(self) -> None:
        graph = ck.Graph()
        x, w = graph.input("x", (1, 4, 9, 9)), graph.constant("w", (6, 2, 3, 3))
        conv = ck.Conv(padding=1, post_padding=(0, 3), stride=(1, 2), dilation=2, groups=2)
        self.assertEqual(graph.conv(x, w, conv).dims, (1, 6, 6, 5))
        self.assertEqual(graph.pool(x, ck.Pool(ck.PoolMode.max, 2)).dims, (1, 4, 4, 4))
        rounded = ck.Pool(ck.PoolMode.max, 2, stride=(4, 2), rounding=ck.PoolRounding.ceil)
        self.assertEqual(graph.pool(x, rounded).dims, (1, 4, 3, 5))
        doubled = ck.Resize(ck.ResizeMode.linear, scale_factors=[2])
        self.assertEqual(graph.resize(x, doubled).dims, (1, 4, 18, 18))
        grouped = graph.norm(x, ck.Norm(ck.NormMode.group, groups=2))
        self.assertEqual(grouped.statistics.mean.dims, (1, 2, 1, 1))
        self.assertIsNone(graph.norm(x, ck.NormMode.rms).statistics.mean)

    def test_attention_has_a_gradient_for_its_bias(self) -> None:
        graph = ck.Graph(ck.f16)
        q, k, v, d_o = (graph.input(name, (1, 2, 16, 8)) for name in ("q", "k", "v", "do"))
        options = ck.Attention(causal=ck.Corner.top_left, bias=graph.input("bias", (16, 16)))
        forward = graph.attention(q, k, v, options)
        self.assertEqual(
            graph.attention_backward(d_o, q, k, v, forward, options).dbias.dims, (16, 16)
        )

    def test_an_input_can_be_like_a_tensor(self) -> None:
        numbers = memoryview(array.array("i", range(24)))
        graph = ck.Graph()
        whole = graph.input("whole", like=numbers.cast("B").cast("i", (2, 3, 4)))
        self.assertEqual((whole.type, whole.dims), (ck.DataType.int32, (2, 3, 4)))
        self.assertEqual(graph.constant("odd", like=numbers[1::2]).dims, (12,))
        with self.refuses(ck.ErrorKind.invalid_problem, "type is none of those"):
            graph.input("short", like=array.array("h", [1]))

    def test_an_error_has_its_kind_and_the_name_as_it_was_given(self) -> None:
        graph = ck.Graph()
        with self.refuses(ck.ErrorKind.invalid_problem, "größe %s"):
            graph.input("größe %s", (2, 3)) @ graph.input("b", (4, 5))

    def test_too_many_sizes_are_refused(self) -> None:
        with self.refuses(ck.ErrorKind.invalid_problem, "12"):
            ck.Graph().input("x", [1] * 13)
        with self.refuses(ck.ErrorKind.invalid_problem, "12"):
            ck.Norm(ck.NormMode.layer, axes=range(13))
        with self.assertRaises(TypeError):
            ck.Graph().input("x", (2.5, 3))

    def test_a_value_may_outlive_its_graph(self) -> None:
        x = ck.Graph().input("x", 3)
        self.assertEqual(repr(x), "<x f32[3]>")
        with self.refuses(ck.ErrorKind.invalid_use, "no longer exists"):
            x + 1

    def test_a_value_has_no_truth(self) -> None:
        graph = ck.Graph()
        with self.refuses(ck.ErrorKind.invalid_use, "select"):
            bool(graph.input("x", 1) > 0)

    def test_a_policy_may_not_contradict_itself(self) -> None:
        with self.refuses(ck.ErrorKind.invalid_problem, "both"):
            ck.Policy(allow=[ck.EngineNote.fft], refuse=[ck.EngineNote.fft])


class Planning(unittest.TestCase):
    def test_a_matmul_is_planned_for_a_v100(self) -> None:
        report = ck.explain(V100, matmul())
        self.assertIn("V100", report.device)
        self.assertEqual([step.runner for step in report.steps], [ck.Report.Runner.cublas])
        self.assertEqual(json.loads(report.json())["steps"][0]["operations"], "matmul")

    def test_the_first_example_of_the_manual_prints_a_route(self) -> None:
        manual = (ROOT / "doc/python.md").read_text()
        example = re.search(r"## Graphs.*?```python\n(.*?)```", manual, re.DOTALL)
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(example[1], {})
        self.assertRegex(printed.getvalue(), "(?s)V100.*matmul")

    def test_the_policy_is_followed(self) -> None:
        report = ck.explain(V100, matmul(), ck.Policy(forbid=[ck.Feature.glue]))
        self.assertEqual({step.runner for step in report.steps}, {ck.Report.Runner.cudnn})

    def test_a_graph_may_grow_while_another_thread_plans_it(self) -> None:
        graph = matmul()
        planned = []
        thread = threading.Thread(
            target=lambda: planned.extend(operations_of(graph) for _ in range(20))
        )
        thread.start()
        x = graph.input("x", 4)
        for _ in range(2000):
            x = -x
        thread.join()
        self.assertEqual(planned, [["matmul"]] * 20)

    def test_a_signal_ends_a_long_search(self) -> None:
        graph = ck.Graph()
        x = graph.input("x", (1, 8, 32, 32))
        for i in range(3000):
            x = graph.conv(x, graph.input(f"w{i}", (8 + i, x.dims[1], 1, 1)))
        graph.output("y", x)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        reports = []
        with self.assertRaises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            # Python cannot act on a signal between the call and the append.
            reports.extend(map(ck.explain, [V100], [graph]))
        self.assertEqual(reports, [])
        self.assertEqual(operations_of(matmul()), ["matmul"])

    def test_a_case_line_gives_a_graph_and_its_policy(self) -> None:
        report = ck.explain(V100, *ck.parse_case("matmul a=64x32 b=32x16 dtype=f16 forbid=glue"))
        self.assertEqual({step.runner for step in report.steps}, {ck.Report.Runner.cudnn})

    def test_the_package_has_the_command(self) -> None:
        command = [sys.executable, "-m", "cudnnkit", "explain", "--gpu", "v100", "matmul", "a=2x3"]
        self.assertIn("V100", subprocess.check_output([*command, "b=3x4"], text=True))
        refused = subprocess.run([*command, "b=4x4"], capture_output=True, check=False)
        self.assertEqual(refused.returncode, 2)

    @unittest.skipIf(ck.gpu_present(), "there is a GPU")
    def test_the_want_of_a_gpu_is_told(self) -> None:
        with self.assertRaises(ck.Error) as raised:
            ck.Context()
        self.assertEqual(raised.exception.kind, ck.ErrorKind.no_device)
        self.assertIn(ck.ErrorKind.no_device, [problem.kind for problem in ck.doctor().problems])


class Completeness(unittest.TestCase):
    def test_enums_have_the_enumerators_of_the_headers(self) -> None:
        text = re.sub("//.*", "", "".join(path.read_text() for path in HEADERS.glob("*.hpp")))
        enums = re.findall(r"^enum class (\w+) \{(.*?)\}", text, re.MULTILINE | re.DOTALL)
        self.assertGreater(len(enums), 20)
        for name, body in enums:
            if name != "LayoutName":
                self.assertEqual(
                    [each.name for each in getattr(ck, name)], re.findall(r"\w+", body)
                )

    def test_graph_has_the_methods_of_its_header(self) -> None:
        public = (
            (HEADERS / "graph.hpp").read_text().partition("API Graph {")[2].split("private:")[0]
        )
        methods = set(re.findall(r"^  [\w:<>]+ ([a-z_]+)\(", public, re.MULTILINE))
        self.assertEqual(methods - set(dir(ck.Graph)), set())

    def test_docstrings_come_from_the_headers(self) -> None:
        self.assertIn("Leading sizes broadcast", ck.Graph.matmul.__doc__)
        self.assertIn("dilation: The distance between filter taps", ck.Conv.__doc__)
        self.assertIn("exact: True f32", ck.Precision.__doc__)


if __name__ == "__main__":
    unittest.main()
