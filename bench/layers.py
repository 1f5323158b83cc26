"""Times single layers and training steps in CUDA graphs, by cudnnkit and by PyTorch."""

from __future__ import annotations

import argparse
import json
import os
import re
from collections.abc import Callable
from pathlib import Path

import cudnnkit as ck
import layer_graphs
import torch
import torchvision
from ours import Problem, Timed, time_in_graph
from timing import Run, describe_installation, graph_time
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch_case import Fields, matmul

ATTENTION = "q=8x12x1024x64 k=8x12x1024x64 dtype=f16 causal=top_left"
# No engine has this number, so the library's own kernel runs.
OWN_KERNEL = "pin=norm:999,norm_backward:999"
NORMS = [
    "layer_norm x=8192x768",
    "layer_norm x=4096x4096",
    "rms_norm x=8192x768",
    "rms_norm x=4096x4096",
    "batch_norm x=32x256x56x56 layout=nhwc training=1",
    "batch_norm x=32x256x56x56 training=1",
    "group_norm x=8x320x64x64 groups=32",
    "instance_norm x=8x64x128x128",
]
LAYERS = [
    "training step",
    "adam",
    f"attention {ATTENTION}",
    f"attention_backward {ATTENTION}",
    *(
        f"{line.replace('_norm', '_norm' + suffix)} dtype=f16 {own}".strip()
        for line in NORMS
        for suffix in ("", "_backward")
        for own in ([OWN_KERNEL, ""] if line.startswith(("layer", "rms")) else [""])
    ),
    "softmax x=8192x1024 dtype=f16",
    "softmax x=256x50257 dtype=f16",
    # The library was not tuned on these.
    "attention q=2x32x2048x128 k=2x8x2048x128 dtype=bf16 causal=top_left",
    "attention q=64x12x197x64 k=64x12x197x64 dtype=f16",
    "attention_backward q=16x16x384x64 k=16x16x384x64 dtype=bf16",
    "rms_norm x=2048x5120 dtype=bf16",
    "layer_norm x=100352x96 dtype=f16",
    "layer_norm_backward x=12608x1280 dtype=f32",
    "group_norm x=2x512x128x128 groups=32 dtype=bf16 layout=nhwc",
    "batch_norm x=128x24x56x56 training=1 dtype=f32",
]


def lines_of(file: str) -> list[str]:
    lines = Path(__file__).with_name(file).read_text().splitlines()
    return [line for line in lines if line and line[0] != "#"]


def named_list(name: str) -> list[str]:
    if name == "weights":
        return ["swiglu", *lines_of("weights.txt")]
    return lines_of("old_cards.txt")


def random(*dims: int) -> Tensor:
    return 2 * torch.rand(dims, device="cuda", dtype=torch.half) - 1


def adam() -> Run:
    sizes = [(64 + 8 * i, 1 if i % 3 else 256) for i in range(120)]
    weights = [random(*size).float().requires_grad_() for size in sizes]
    for each in weights:
        each.grad = torch.rand_like(each)
    return torch.optim.Adam(weights, fused=True, capturable=True).step


def training_step() -> Run:
    last = torch.channels_last
    block = torchvision.models.resnet.BasicBlock(64, 64).cuda().to(memory_format=last)
    optimizer = torch.optim.SGD(block.parameters(), 1e-9)
    x, dy = (random(32, 64, 56, 56).contiguous(memory_format=last) for _ in range(2))
    x.requires_grad_()

    def run() -> None:
        optimizer.zero_grad()
        x.grad = None
        with torch.autocast("cuda", cache_enabled=False):
            y = block(x)
        y.backward(dy)
        optimizer.step()

    return run


def swiglu() -> Run:
    x, gate, up = random(512, 2048), random(2048, 8192), random(2048, 8192)
    return lambda: functional.silu(x @ gate, inplace=True).mul_(x @ up)


def loop_over_experts(fields: Fields) -> Callable[[], Tensor]:
    """The host knows each expert's share for free, where a real loop would wait for the device."""
    tokens, weights = fields.tensor("a"), fields.tensor("b")
    y = random(len(tokens), weights.shape[2])
    seeded = torch.Generator().manual_seed(1)
    cuts = sorted(torch.randint(len(tokens) + 1, [len(weights) - 1], generator=seeded).tolist())
    shares = list(zip(weights, tokens.tensor_split(cuts), y.tensor_split(cuts)))

    def run() -> Tensor:
        for expert, own_tokens, own_results in shares:
            torch.mm(own_tokens, expert, out=own_results)
        return y

    return run


def attention_of(fields: Fields) -> tuple[Callable[[], Tensor], list[Tensor]]:
    q, k = fields.tensor("q"), fields.tensor("k")
    k = k[:, :, : int(fields.text("lengths", str(k.shape[2])))]
    is_causal = {"": False, "top_left": True}[fields.text("causal", "")]
    group, mask = q.shape[1] // k.shape[1], None
    if window := int(fields.text("window", "0")):
        hidden = torch.full([q.shape[2], k.shape[2]], -torch.inf, dtype=q.dtype, device="cuda")
        mask, is_causal = hidden.triu(1) + hidden.tril(-window), False
    # The memory-efficient back end has no grouped heads. It gets its best stand-in for free.
    if not torch.backends.cuda.flash_sdp_enabled() and q.shape[2] == 1:
        q = q.view(q.shape[0], -1, group, q.shape[3])
    elif not torch.backends.cuda.flash_sdp_enabled():
        k = k.repeat_interleave(group, 1)
    inputs = [q, k, fields.random(*k.shape)]
    options = {"is_causal": is_causal, "enable_gqa": q.shape[1] != k.shape[1]}
    return lambda: functional.scaled_dot_product_attention(*inputs, mask, **options), inputs


def forward_of(op: str, fields: Fields) -> tuple[Callable[[], Tensor], list[Tensor]]:
    """A case line's forward pass, and the tensors that have gradients."""
    if op == "attention":
        return attention_of(fields)
    if op == "matmul":
        fields.text("precision", "")  # Before Ampere, PyTorch has only true f32.
        fields.text("b.constant", "")
        if fields.text("block", ""):  # The rival is a linear layer that was not quantized.
            fields.text("b.dtype")
            fields.text("zero_points", "")
            fields.unread["b.layout"] = "transposed"
        return matmul(op, fields), []
    if op == "grouped_matmul":
        return loop_over_experts(fields), []
    x = fields.tensor("x")
    fields.text("pin", "")  # It only chooses among our own routes.
    if op == "softmax":
        return lambda: x.softmax(-1), [x]
    channels, width = x.shape[1], x.shape[-1]
    module = {
        "layer_norm": lambda: torch.nn.LayerNorm(width).to(x.dtype),
        "rms_norm": lambda: torch.nn.RMSNorm(width, 1e-5).to(x.dtype),
        "batch_norm": lambda: torch.nn.BatchNorm2d(channels),  # In f32, so that it uses cuDNN.
        "group_norm": lambda: torch.nn.GroupNorm(int(fields.text("groups")), channels).to(x.dtype),
        "instance_norm": lambda: torch.nn.InstanceNorm2d(channels, affine=True),
    }[op]().cuda()
    module.train(op != "batch_norm" or fields.text("training", "0") == "1")
    return lambda: module(x), [x, *module.parameters()]


def rival_of(name: str) -> Run:
    if "=" not in name:
        return {"training step": training_step, "adam": adam, "swiglu": swiglu}[name]()
    op, *rest = name.split()
    fields = Fields(rest, torch.device("cuda"))
    forward, inputs = forward_of(op.replace("_backward", ""), fields)
    fields.require_all_read(name)
    if not op.endswith("_backward"):
        return torch.no_grad()(forward)
    for tensor in inputs:
        tensor.requires_grad_()
    y = forward()
    dy = torch.rand_like(y)
    return lambda: torch.autograd.grad(y, inputs, dy, retain_graph=True)


def copy_of(name: str, tensor: str) -> Run:
    x = Fields(name.split()[1:], torch.device("cuda")).tensor(tensor)
    y = torch.empty_like(x)
    return lambda: y.copy_(x)


def problem_of(name: str) -> Problem:
    if "=" in name:
        return Problem.of_case(name)
    if name == "swiglu":
        return Problem(layer_graphs.swiglu(ck.backend.Handle()), ck.Policy())
    model = layer_graphs.adam() if name == "adam" else layer_graphs.training_step()
    return Problem(model.graph, ck.Policy(intermediates=ck.Intermediates.narrow), model.samples)


def report(name: str, ours: Timed, is_old_card: bool) -> None:
    # A card before Ampere has only the memory-efficient back end.
    fused = [SDPBackend.CUDNN_ATTENTION, SDPBackend.FLASH_ATTENTION]
    with sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION if is_old_card else fused):
        theirs = graph_time([rival_of(name) for _ in range(ours.sets)])
    parts = [f"{name}: {ours}", f"PyTorch {theirs:.1f} us, {theirs / ours.microseconds:.2f}x"]
    # One query reads k and v, which is as much traffic as a copy of k has.
    has_one_query = re.match(r"attention q=\d+x\d+x1x", name) and "lengths" not in name
    if has_one_query or name.startswith(("layer_norm ", "rms_norm ")):
        copy = graph_time([copy_of(name, "k" if has_one_query else "x") for _ in range(ours.sets)])
        parts.append(f"{copy / ours.microseconds:.0%} of a copy")
    print(*parts, sep="; ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layers", nargs="*", default=LAYERS, help="case lines, or names of blocks")
    parser.add_argument("--list", choices=["old_cards", "weights"], help="time that file's lines")
    parser.add_argument("--gpu", choices=["p100", "v100", "t4"], help="take this card's routes")
    parser.add_argument("--json", type=Path, help="write each route here, with its steps' times")
    arguments = parser.parse_args()
    if arguments.gpu:
        os.environ["CUDNNKIT_ROUTE_FOR"] = arguments.gpu

    torch.backends.cudnn.benchmark = True
    torch.cuda.set_stream(torch.cuda.Stream())
    print(describe_installation())
    reports = {}
    for name in named_list(arguments.list) if arguments.list else arguments.layers:
        ours = time_in_graph(problem_of(name), most_sets=16)
        reports[name] = json.loads(ours.report.json())
        report(
            name,
            ours,
            is_old_card=bool(arguments.gpu) or torch.cuda.get_device_capability() < (8, 0),
        )
    if arguments.json:
        arguments.json.write_text(json.dumps(reports))


if __name__ == "__main__":
    main()
