"""Compares cudnnkit.torch with PyTorch in f64. With no GPU, it replays a V100's routes."""

from __future__ import annotations

import ctypes
import importlib.util
import unittest
from collections.abc import Callable

import cudnnkit as ck
import cudnnkit.torch as ours
import numpy
import torch
from cudnnkit._native._internals import guarded_runs
from cudnnkit.torch import _plans
from torch import Tensor
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional
from torch.nn.attention.bias import causal_lower_right

DEVICE = "cuda" if ck.gpu_present() else "cpu"
needs_gpu = unittest.skipIf(DEVICE == "cpu", "there is no GPU")
# Of the largest magnitude in a result. A gradient of attention rounds several times.
TOLERANCES = {torch.half: 4e-3, torch.bfloat16: 3e-2, torch.float: 2e-5, torch.double: 1e-12}


def replaying(
    graph: ck.Graph, policy: ck.Policy, tensors: dict[str, Tensor]
) -> Callable[..., None]:
    def extent(x: Tensor) -> int:
        last = sum((size - 1) * stride for size, stride in zip(x.shape, x.stride()))
        return (last + 1) * x.element_size() if x.numel() else 0

    sizes = {name: extent(x) for name, x in tensors.items()}

    def run(addresses: list[int]) -> None:
        at = dict(zip(sizes, addresses))
        given = {
            name: ctypes.string_at(at[name], sizes[name]) for name in at if "result" not in name
        }
        ((report, stored),) = guarded_runs(ck.DeviceProfile.named("v100"), graph, policy, given)
        assert report.failure is None, report.failure
        for name, data in stored.items():
            ctypes.memmove(at[name], data, sizes[name])

    return run


def random(*sizes: int, dtype: torch.dtype = torch.float) -> Tensor:
    return torch.randn(sizes, device=DEVICE, dtype=dtype)


class Comparison(unittest.TestCase):
    def setUp(self) -> None:
        torch.manual_seed(1)
        torch.backends.cudnn.allow_tf32 = False

    def assert_close(self, got: Tensor, wanted: Tensor, made_in: torch.dtype | None = None) -> None:
        self.assertEqual(got.shape, wanted.shape)
        if wanted.numel():
            allowed = TOLERANCES[made_in or got.dtype] * max(wanted.abs().max().item(), 1)
            self.assertLessEqual((got.double() - wanted).abs().max().item(), allowed)

    def compare(self, name: str, *arguments: object, **options: object) -> None:
        """The result, and the gradient of each real tensor."""
        is_real = [type(x) is Tensor and x.is_floating_point() for x in arguments]
        mine = [x.detach().requires_grad_() if real else x for x, real in zip(arguments, is_real)]
        wide = [
            x.detach().double().requires_grad_() if real else x
            for x, real in zip(arguments, is_real)
        ]
        got = getattr(ours, name)(*mine, **options)
        wanted = getattr(torch if name == "matmul" else functional, name)(*wide, **options)
        self.assertEqual(got.dtype, arguments[0].dtype)
        self.assert_close(got, wanted)
        with torch.no_grad():
            self.assert_close(getattr(ours, name)(*mine, **options), wanted)
        dy = torch.randn_like(got)
        got.backward(dy)
        wanted.backward(dy.double())
        for x, y, real in zip(mine, wide, is_real):
            if real:
                self.assert_close(x.grad, y.grad, got.dtype)


class Attention(Comparison):
    def attend(
        self,
        q: tuple,
        k: tuple,
        v: tuple,
        *rest: object,
        dtype: torch.dtype = torch.half,
        **options: object,
    ) -> None:
        with self.subTest(q=q, k=k, v=v, dtype=dtype, **options):
            tensors = (random(*sizes, dtype=dtype) for sizes in (q, k, v))
            self.compare("scaled_dot_product_attention", *tensors, *rest, **options)

    def test_each_type_with_a_causal_mask_and_a_scale(self) -> None:
        for dtype in TOLERANCES:
            self.attend(
                (2, 3, 70, 24),
                (2, 3, 90, 24),
                (2, 3, 90, 40),
                dtype=dtype,
                is_causal=True,
                scale=0.3,
            )

    def test_grouped_queries(self) -> None:
        self.attend((2, 6, 33, 16), (2, 2, 47, 16), (2, 2, 47, 16), enable_gqa=True)
        self.attend((2, 6, 1, 16), (2, 2, 47, 16), (2, 3, 47, 16), enable_gqa=True)
        with self.assertRaisesRegex(RuntimeError, "enable_gqa"):
            ours.scaled_dot_product_attention(random(1, 4, 3, 8), *2 * [random(1, 2, 3, 8)])

    def test_masks(self) -> None:
        sizes = (2, 3, 20, 16), (2, 3, 37, 16), (2, 3, 37, 16)
        shown = random(2, 1, 20, 37) > 0
        shown[0, 0, 3] = False  # PyTorch gives this query zeros.
        added = random(2, 3, 20, 37, dtype=torch.half)
        for mask in (
            shown,
            shown[1, 0],
            shown[:, :, :1],
            added,
            added[0, :, :1],
            added.masked_fill(~shown, -torch.inf),
            added.float() / 3 + 2000,  # f16 would lose its fractions.
            causal_lower_right(20, 37),
        ):
            self.attend(*sizes, mask)

    def test_any_number_of_axes_and_broadcasts(self) -> None:
        self.attend((9, 8), (5, 8), (5, 8))
        self.attend((3, 9, 8), (3, 5, 8), (1, 5, 8), random(3, 9, 5) > -1)
        self.attend((2, 3, 2, 9, 8), (3, 1, 5, 8), (2, 1, 2, 5, 8), random(3, 1, 1, 5) > -1)
        self.attend((2, 1, 9, 8), (1, 3, 5, 8), (1, 3, 5, 8))
        self.attend((0, 2, 9, 8), (0, 2, 5, 8), (0, 2, 5, 8))

    def test_views_of_one_projection_are_read_and_followed(self) -> None:
        q, k, v = random(2, 50, 3, 4, 17, dtype=torch.half)[..., 1:].permute(2, 0, 3, 1, 4)
        self.compare("scaled_dot_product_attention", q, k, v, is_causal=True)
        self.assertTrue(ours.scaled_dot_product_attention(q, k, v).transpose(1, 2).is_contiguous())

    def test_dropout_follows_the_seed_and_its_gradient_has_the_same_mask(self) -> None:
        q, v = torch.zeros(1, 1, 64, 8, device=DEVICE), torch.eye(64, device=DEVICE)[None, None]
        v.requires_grad_()
        torch.manual_seed(2)
        weights = ours.scaled_dot_product_attention(q, q, v, dropout_p=0.25)
        self.assertAlmostEqual((weights == 0).float().mean().item(), 0.25, delta=0.03)
        self.assertAlmostEqual(weights.max().item(), 1 / 48)
        weights.backward(dy := torch.randn_like(weights))
        self.assert_close(v.grad, weights.detach().mT.double() @ dy.double())
        self.assertFalse(weights.equal(ours.scaled_dot_product_attention(q, q, v, dropout_p=0.25)))
        torch.manual_seed(2)
        self.assertTrue(weights.equal(ours.scaled_dot_product_attention(q, q, v, dropout_p=0.25)))


class Products(Comparison):
    def test_matmul(self) -> None:
        for a, b in [
            ((5,), (5,)),
            ((5,), (2, 5, 3)),
            ((2, 4, 5), (5,)),
            ((2, 4, 5), (5, 3)),
            ((2, 1, 4, 5), (3, 5, 6)),
            ((4, 0), (0, 3)),
        ]:
            with self.subTest(a=a, b=b):
                self.compare("matmul", random(*a), random(*b))

    def test_linear(self) -> None:
        for dtype in TOLERANCES:
            self.compare(
                "linear", *(random(*s, dtype=dtype) for s in ((3, 7, 40), (24, 40), (24,)))
            )
        self.compare("linear", random(40), random(24, 40), random(24))
        self.compare("linear", random(3, 40), random(40))
        x, w, bias = random(2, 3, 40), random(40), random(2, 3)
        self.assert_close(ours.linear(x, w, bias), x.double() @ w.double() + bias)

    def test_conv2d(self) -> None:
        x, bias = random(2, 8, 11, 9), random(6)
        self.compare("conv2d", x, random(6, 4, 3, 2), bias, (2, 1), (1, 0), (1, 2), 2)
        self.compare("conv2d", x[0], random(6, 8, 4, 3), padding="same")
        self.compare("conv2d", x, random(6, 8, 1, 1), stride=numpy.int64(2))
        last = x.half().contiguous(memory_format=torch.channels_last)
        w = random(6, 8, 3, 3, dtype=torch.half)
        self.compare("conv2d", last, w, bias.half(), padding="valid")
        self.assertTrue(ours.conv2d(last, w).is_contiguous(memory_format=torch.channels_last))

    def test_gradients_have_gradients(self) -> None:
        x, w = (
            random(*s, dtype=torch.double).requires_grad_() for s in ((1, 2, 3, 3), (2, 2, 3, 2))
        )
        self.assertTrue(
            torch.autograd.gradgradcheck(ours.matmul, (x, w), fast_mode=True, nondet_tol=1e-12)
        )
        self.assertTrue(
            torch.autograd.gradgradcheck(ours.conv2d, (x, w), fast_mode=True, nondet_tol=1e-12)
        )

    def test_mistakes_are_told(self) -> None:
        with self.assertRaisesRegex(RuntimeError, "b is torch.float16"):
            ours.matmul(random(2, 2), random(2, 2).half())
        with self.assertRaisesRegex(ck.Error, r"a \[2,3\].*b \[4,5\]"):
            ours.matmul(random(2, 3), random(4, 5))
        with self.assertRaisesRegex(RuntimeError, r"sizes, \[1, 5\].*bias is \[3, 5\]"):
            ours.linear(random(1, 4), random(5, 4), random(3, 5))
        with self.assertRaisesRegex(RuntimeError, "stride of 1"):
            ours.conv2d(random(1, 1, 4, 4), random(1, 1, 3, 3), stride=2, padding="same")


def block(x: Tensor, w: Tensor, calls: object = ours) -> Tensor:
    y = calls.linear(calls.conv2d(x, w, padding=1), w.flatten()[:256].view(16, 16))
    return calls.scaled_dot_product_attention(y, y, y, is_causal=True)


class WithPyTorch(Comparison):
    def test_operators_pass_opcheck(self) -> None:
        operators, geometry = torch.ops.cudnnkit, ([1, 2], [1, 0, 1, 0], [1, 1], 1)
        x, w, dy, q, mask, bias = (
            random(*sizes).requires_grad_()
            for sizes in ((2, 4, 8, 8), (4, 4, 3, 2), (2, 4, 8, 4), (2, 8, 4, 8), (8, 8), (4,))
        )
        attention = (q.transpose(1, 2), x, x, mask, None, 0.0, "top_left", 0.5, None)
        still = [x.detach() if isinstance(x, Tensor) else x for x in attention]
        o, statistics = operators.attention(*still)
        for operator, arguments in [
            (operators.matmul, (x, dy, bias)),
            (operators.linear, (x, mask, None)),
            (operators.conv2d, (x, w, bias, *geometry)),
            (operators.conv2d_dgrad, (dy, x.detach(), w, *geometry)),
            (operators.conv2d_wgrad, (dy, w.detach(), x, *geometry)),
            (operators.attention, attention),
            (operators.attention_inference, still),
            (operators.attention_backward, (o, o, statistics, True, *still)),
            (operators.attention_backward, (o, o, statistics, False, *still)),
        ]:
            with self.subTest(operator):
                results = torch.library.opcheck(operator.default, tuple(arguments))
                self.assertEqual(set(results.values()), {"SUCCESS"})

    def test_torch_compile_takes_them_whole_at_any_size(self) -> None:
        backend = "inductor" if DEVICE == "cuda" else "aot_eager"
        compiled = torch.compile(block, fullgraph=True, dynamic=True, backend=backend)
        for rows in (9, 14):
            x, w = random(2, 8, rows, 16) / 8, (random(8, 8, 3, 3) / 4).requires_grad_()
            wide = w.detach().double().requires_grad_()
            got, wanted = compiled(x, w), block(x.double(), wide, functional)
            self.assert_close(got, wanted)
            got.sum().backward()
            wanted.sum().backward()
            self.assert_close(w.grad, wide.grad)

    def test_whatever_watches_the_dispatcher_sees_them(self) -> None:
        a, b, other = random(3, 4), random(4, 5), random(3, 4)
        traced = make_fx(ours.matmul)(a, b)
        self.assert_close(traced(other, b), other.double() @ b.double())
        batch = torch.stack([a, other])
        self.assert_close(torch.vmap(ours.matmul, (0, None))(batch, b), batch.double() @ b.double())
        negated = torch.complex(a, other).conj().imag  # Its memory holds the other sign.
        self.assert_close(ours.matmul(negated, b), -other.double() @ b.double())
        self.assertEqual(ours.matmul(a.to("meta"), b.to("meta")).shape, (3, 5))
        zeros = torch._efficientzerotensor((3, 4), device=DEVICE)  # It has no memory.
        self.assertEqual(ours.matmul(zeros, b).unique().tolist(), [0])

    def test_gradients_survive_transforms_and_traces(self) -> None:
        def by_backward(f: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
            return torch.autograd.grad(f(x.requires_grad_()).sum(), x)[0]

        def by_grad(f: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
            return torch.func.grad(lambda x: f(x).sum())

        ways = {
            "backward of vmap": lambda f, x: by_backward(torch.vmap(f), x[None])[0],
            "backward of a trace": lambda f, x: by_backward(torch.jit.trace(f, x), x),
            "grad": lambda f, x: by_grad(f)(x),
            "backward of a compiled vmap": lambda f, x: by_backward(
                torch.compile(torch.vmap(f), fullgraph=True, backend="aot_eager"), x[None]
            )[0],
            "vmap of grad": lambda f, x: torch.vmap(by_grad(f))(x[None])[0],
            "grad of vmap": lambda f, x: by_grad(torch.vmap(f))(x[None])[0],
            "vjp": lambda f, x: torch.func.vjp(f, x)[1](torch.ones_like(x))[0],
        }
        x, w = random(2, 8, 9, 16) / 8, random(8, 8, 3, 3) / 4
        wanted = by_backward(lambda x: block(x, w.double(), functional), x.double())
        for name, way in ways.items():
            with self.subTest(name):
                self.assert_close(way(lambda x: block(x, w), x.clone()), wanted)

    def test_a_tangent_is_refused_and_never_dropped(self) -> None:
        def by_jvp(f: Callable[[Tensor], Tensor]) -> object:
            return torch.func.jvp(f, (x,), (x,))

        def by_dual(f: Callable[[Tensor], Tensor]) -> object:
            with forward_ad.dual_level():
                return f(forward_ad.make_dual(x, x))

        x = random(2, 2, 2, 2)
        for f in (
            lambda y: ours.matmul(y, x),
            lambda y: ours.linear(y, x[0, 0]),
            lambda y: ours.conv2d(y, x),
            lambda y: ours.scaled_dot_product_attention(y, x, x),
            lambda y: torch.ops.cudnnkit.matmul(y, x, None),
        ):
            for way in (by_jvp, by_dual, torch.compile(by_jvp, backend="aot_eager")):
                with self.assertRaisesRegex(RuntimeError, "no forward-mode"):
                    way(f)

    def test_autocast_is_followed(self) -> None:
        x, w = random(2, 8, 9, 16) / 8, random(8, 8, 3, 3) / 4
        with torch.autocast(DEVICE, torch.half):
            got = block(x, w)
            self.assertEqual(ours.matmul(x.double(), x.double().mT).dtype, torch.double)
        self.assertEqual(got.dtype, torch.half)
        self.assert_close(got, block(x.double(), w.double(), functional))

    def test_the_tf32_switch_is_followed(self) -> None:
        a = torch.full([1024, 1024], 1 + 2**-13, device=DEVICE)
        b = torch.eye(1024, device=DEVICE)
        self.assertTrue(ours.matmul(a, b).equal(a))
        self.addCleanup(torch.set_float32_matmul_precision, "highest")
        torch.set_float32_matmul_precision("high")
        self.assertEqual(ours.matmul(a, b).unique().tolist(), [1])

    @needs_gpu
    def test_the_determinism_switch_is_followed(self) -> None:
        x, w = random(32, 16, 32, 32), random(16, 16, 3, 3).requires_grad_()
        with torch.backends.cudnn.flags(enabled=True, deterministic=True, benchmark=True):
            first, *others = (
                torch.autograd.grad(ours.conv2d(x, w, padding=1), w, x)[0] for _ in range(8)
            )
        self.assertTrue(all(first.equal(other) for other in others))

    @needs_gpu
    def test_a_cuda_graph_replays_them(self) -> None:
        x, w = random(2, 8, 11, 16) / 8, random(8, 8, 3, 3) / 4
        block(x, w)
        with torch.cuda.graph(captured := torch.cuda.CUDAGraph()):
            y, of_new_size = block(x, w), block(x[:1], w)
        x.mul_(-2)
        captured.replay()
        self.assert_close(y, block(x.double(), w.double(), functional))
        self.assert_close(of_new_size, y[:1].double())

    @needs_gpu
    def test_tensors_on_the_host_are_refused(self) -> None:
        with self.assertRaisesRegex(RuntimeError, "are on cpu"):
            ours.matmul(torch.ones(2, 2), torch.ones(2, 2))
        with self.assertRaisesRegex(RuntimeError, "b is on cpu"):
            ours.matmul(random(2, 2), torch.ones(2, 2))

    @unittest.skipUnless(importlib.util.find_spec("transformers"), "transformers is not installed")
    def test_a_llama_of_transformers_gives_the_same_tokens(self) -> None:
        from transformers import LlamaConfig, LlamaForCausalLM

        ours.register_with_transformers()
        sizes = {"hidden_size": 128, "intermediate_size": 256, "vocab_size": 500}
        heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
        config = LlamaConfig(**sizes, **heads, num_hidden_layers=2, initializer_range=0.2)
        model = LlamaForCausalLM(config).to(DEVICE).eval()
        prompts = torch.randint(3, 500, (2, 40), device=DEVICE)
        for padding in (0, 7):
            shown = torch.ones_like(prompts)
            shown[0, :padding] = 0
            tokens = []
            for attention in ("eager", "cudnnkit"):
                model.set_attn_implementation(attention)
                tokens.append(
                    model.generate(
                        prompts,
                        attention_mask=shown,
                        max_new_tokens=12,
                        do_sample=False,
                        pad_token_id=0,
                    )
                )
            self.assertEqual(model.config._attn_implementation, "cudnnkit")
            self.assertEqual(tokens[0].tolist(), tokens[1].tolist())


if __name__ == "__main__":
    if DEVICE == "cpu":
        _plans.compiled = replaying
    unittest.main()
