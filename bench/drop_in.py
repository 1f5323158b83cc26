"""Times calls from Python, and cudnnkit.torch beside PyTorch's own functions in eager mode."""

from __future__ import annotations

import argparse
import os
import statistics
import time
from collections.abc import Callable
from functools import partial

import cudnnkit as ck
import cudnnkit.torch as drop_in
import torch
from cudnnkit._native._internals import microseconds_in_cpp
from ours import Problem, Ready, current_context
from timing import HOST_RUNS, Run, describe_installation, device_time, host_times, on_host
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

ATTENTION = "scaled_dot_product_attention"
# The sizes of q, k and v, and whether the mask is causal.
LONG_ATTENTIONS = [
    ((8, 12, 1024, 64), True),
    ((4, 16, 1370, 64), False),
    ((2, 16, 4096, 64), True),
    ((2, 8, 4096, 40), False),
    ((2, 32, 2048, 128), True),
    ((1, 24, 4608, 128), False),
    ((1, 8, 16384, 64), True),
]
# The function, and the sizes of its tensors.
HOST_CALLS: list[tuple[str, list[tuple[int, ...]]]] = [
    (ATTENTION, [(1, 4, 16, 64)] * 3),
    ("linear", [(4, 64), (64, 64), (64,)]),
    ("linear", [(8, 512, 1024), (4096, 1024), (4096,)]),
    ("conv2d", [(1, 16, 8, 8), (16, 16, 3, 3), (16,)]),
    ("conv2d", [(32, 128, 56, 56), (128, 128, 3, 3), (128,)]),
]


def random(*dims: int) -> Tensor:
    return torch.randn(dims, device="cuda", dtype=torch.half)


def time_plan_run(size: int) -> None:
    problem = Problem.of_case(f"matmul a={size}x{size} b={size}x{size} dtype=f16")
    plan = ck.compile(current_context(), problem.graph, problem.policy)
    run, other = Ready(plan, {}), Ready(plan, {})
    addresses = {name: x.data_ptr() for name, x in run.bindings.items() if isinstance(x, Tensor)}

    def in_turn() -> None:
        run()
        other()

    in_cpp, in_python, two_in_turn = host_times(
        partial(microseconds_in_cpp, plan, run.context, addresses, HOST_RUNS),
        partial(on_host, partial(plan.run, run.context, run.bindings)),
        partial(on_host, in_turn),
    )
    print(
        f"Plan.run of a matmul of {size}: C++ {in_cpp:.1f} us, Python {in_python:.1f};",
        f"with other tensors each time, {two_in_turn / 2:.1f}",
    )


def both(name: str, *arguments: Tensor, **options: bool) -> list[Callable[[], Tensor]]:
    return [partial(getattr(calls, name), *arguments, **options) for calls in (drop_in, functional)]


def time_long_attentions() -> None:
    def with_gradient(forward: Callable[[], Tensor]) -> Run:
        return lambda: torch.autograd.grad(forward(), qkv, qkv[0])

    for sizes, is_causal in LONG_ATTENTIONS:
        qkv = [random(*sizes) for _ in range(3)]
        calls = both(ATTENTION, *qkv, is_causal=is_causal)
        ours, theirs = map(device_time, calls)
        for x in qkv:
            x.requires_grad_()
        training = [device_time(with_gradient(call)) for call in calls]
        print(
            f"attention {sizes}{', causal' * is_causal}: {ours:.0f} us, PyTorch {theirs:.0f},",
            f"{theirs / ours:.2f}x; with its gradient {training[1] / training[0]:.2f}x",
        )


def time_host() -> None:
    for name, sizes in HOST_CALLS:
        tensors = [random(*each) for each in sizes]
        calls = both(name, *tensors)
        on_device = [device_time(call) for call in calls]
        samplers = [partial(on_host, call) for call in calls]
        inference = host_times(*samplers)
        for x in tensors:
            x.requires_grad_()
        training = host_times(*samplers)
        print(
            f"{name} {sizes[0]}: host {inference[0]:.1f} us, PyTorch {inference[1]:.1f};",
            f"under autograd {training[0]:.1f}, {training[1]:.1f};",
            f"in all {on_device[0]:.1f}, {on_device[1]:.1f}",
        )


def time_new_lengths() -> None:
    waits = []
    for length in range(300, 340):
        q, k = random(1, 32, 1, 64), random(1, 8, length, 64)
        torch.cuda.synchronize()
        began = time.perf_counter()
        drop_in.scaled_dot_product_attention(q, k, k, enable_gqa=True)
        waits.append(1000 * (time.perf_counter() - began))
    first, *later = waits
    print(
        f"a growing cache: {first:.0f} ms at first, then {statistics.median(later):.2f},",
        f"and at most {max(later):.1f}",
    )


@torch.no_grad()
def time_llama() -> None:
    """Eight layers of the widths of Llama 3.2 1B, with seeded weights."""
    from transformers import AttentionInterface, LlamaConfig, LlamaForCausalLM

    def efficient(
        module: object, q: Tensor, k: Tensor, v: Tensor, *_: object, **__: object
    ) -> tuple[Tensor, None]:
        k, v = (x.repeat_interleave(4, 1) for x in (k, v))  # That back end has no grouped heads.
        o = functional.scaled_dot_product_attention(q, k, v, is_causal=q.shape[2] > 1)
        return o.transpose(1, 2).contiguous(), None

    AttentionInterface.register("efficient", efficient)
    drop_in.register_with_transformers()
    torch.manual_seed(1)
    sizes = {"hidden_size": 2048, "intermediate_size": 8192, "max_position_embeddings": 8192}
    with torch.device("cuda"):
        config = LlamaConfig(
            **sizes, num_hidden_layers=8, num_attention_heads=32, num_key_value_heads=8
        )
        model = LlamaForCausalLM(config).half().eval()
        prompt = torch.randint(3, 32000, (1, 4096))
    found = []
    for attention in ("cudnnkit", "efficient"):
        model.set_attn_implementation(attention)
        prefill = device_time(lambda: model(prompt, logits_to_keep=1)) / 1000
        generate = partial(model.generate, do_sample=False, min_new_tokens=32, max_new_tokens=32)
        found.append(generate(prompt)[0, -32:])
        began = time.perf_counter()
        generate(prompt[:, :500])  # Each length of the cache is new.
        torch.cuda.synchronize()
        token = 1000 * (time.perf_counter() - began) / 32
        print(f"Llama, {attention}: a prefill in {prefill:.1f} ms, a token in {token:.1f} ms")
    print(f"The first {int(found[0].eq(found[1]).cumprod(0).sum())} of 32 tokens are the same.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", choices=["p100", "v100", "t4"], help="take this card's routes")
    if card := parser.parse_args().gpu:
        os.environ["CUDNNKIT_ROUTE_FOR"] = card
    print(describe_installation())
    for size in (64, 2048):
        time_plan_run(size)
    with sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION):  # It is what a card before Ampere has.
        time_long_attentions()
        time_host()
        time_new_lengths()
        time_llama()


if __name__ == "__main__":
    main()
