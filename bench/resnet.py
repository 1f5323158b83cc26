"""Times a ResNet in CUDA graphs: PyTorch, torch.compile, and cudnnkit in each spelling."""

from __future__ import annotations

import argparse
import copy
import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torchvision
from safetensors.torch import save_file

Result = dict[str, Any]


class Spelling(NamedTuple):
    weights: str
    images: str
    options: tuple[str, ...] = ()


SPELLINGS = {
    "narrow, norms folded, f16": Spelling("folded-f16", "f16", ("--narrow",)),
    "narrow, norms in the graph, f32": Spelling("norms-f32", "f16", ("--narrow",)),
    "narrow, V100 routes": Spelling("norms-f32", "f16", ("--narrow", "--gpu", "v100")),
    "wide": Spelling("folded-f16", "f16"),
    "narrow, norms folded, f32": Spelling("folded-f32", "f16", ("--narrow",)),
    "narrow, norms in the graph, f16": Spelling("norms-f16", "f16", ("--narrow",)),
    "narrow, NCHW": Spelling("norms-f32", "f16-nchw", ("--narrow", "--nchw")),
    "narrow, self-check always": Spelling("norms-f32", "f16", ("--narrow", "--self-check=always")),
    "wide, self-check never": Spelling("folded-f16", "f16", ("--self-check=never",)),
    "narrow, batch 1": Spelling("norms-f32", "f16-single", ("--narrow",)),
    "f32": Spelling("folded-f32", "f32"),
    "wide, f32 biases": Spelling("folded-f32-biases", "f16"),
    "f32, batch 1": Spelling("folded-f32", "f32-single"),
}


def seeded_model(name: str, images: torch.Tensor) -> torch.nn.Module:
    """With statistics that fit its activations, and residual branches as weak as trained ones."""
    model = torchvision.models.get_model(name).cuda()
    last_norm = "bn3" if hasattr(model.layer1[0], "bn3") else "bn2"
    for part, module in model.named_modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
            module.weight.data.uniform_(0.8, 1.2).mul_(0.2 if part.endswith(last_norm) else 1)
            module.bias.data.uniform_(-0.2, 0.2)
    model(images)
    return model.eval()


def with_norms_folded(model: torch.nn.Module) -> torch.nn.Module:
    folded = copy.deepcopy(model)
    for parent in list(folded.modules()):
        children = list(parent.named_children())
        for (conv_name, conv), (norm_name, norm) in zip(children, children[1:]):
            if isinstance(norm, torch.nn.BatchNorm2d):
                setattr(parent, conv_name, torch.nn.utils.fuse_conv_bn_eval(conv, norm))
                setattr(parent, norm_name, torch.nn.Identity())
    return folded


def write_files(folder: Path, model: torch.nn.Module, images: torch.Tensor) -> None:
    def save(name: str, tensors: dict[str, torch.Tensor]) -> None:
        save_file({key: value.contiguous() for key, value in tensors.items()}, folder / name)

    norms, folded = model.state_dict(), with_norms_folded(model).state_dict()
    for name, state in {"norms": norms, "folded": folded}.items():
        save(f"{name}-f32", state)
        save(f"{name}-f16", {key: value.half() for key, value in state.items()})
    save("folded-f32-biases", {k: v if k.endswith("bias") else v.half() for k, v in folded.items()})
    nhwc = images.permute(0, 2, 3, 1)
    forms = {"f16": nhwc.half(), "f16-nchw": images.half(), "f32": nhwc}
    for name, form in forms.items():
        save(name, {"images": form})
        save(f"{name}-single", {"images": form[:1]})


def captured(run: Callable[[], torch.Tensor]) -> torch.cuda.CUDAGraph:
    for _ in range(3):
        run()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run()
    return graph


def milliseconds_of(graph: torch.cuda.CUDAGraph) -> float:
    """The same samples as resnet.cpp takes."""
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    times = []
    for _ in range(10):
        start.record()
        for _ in range(10):
            graph.replay()
        stop.record()
        stop.synchronize()
        times.append(float(start.elapsed_time(stop)) / 10)
    return statistics.median(times[1:])


def measure(program: Path, folder: Path, spelling: Spelling, expected: torch.Tensor) -> Result:
    files = [str(folder / spelling.weights), str(folder / spelling.images)]
    with tempfile.TemporaryDirectory() as store:
        # Without the first variable, NVRTC would find its earlier results.
        cold = {**os.environ, "CUDA_CACHE_DISABLE": "1", "CUDNNKIT_CACHE": store}
        command = [str(program), *files, *spelling.options]
        output = subprocess.check_output(command, env=cold)
        again = json.loads(subprocess.check_output(command, env=cold))
    result: Result = json.loads(output)
    result["next_compile_seconds"] = again["compile_seconds"]
    logits = torch.tensor([torch.nan if x is None else x for x in result.pop("logits")])
    wanted = expected.flatten()[: len(logits)]
    result["error"] = float((logits - wanted).norm() / wanted.norm())
    return result


def main(folder: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built cudnnkit-resnet-bench")
    parser.add_argument("--json", type=Path, help="write each route here, with its steps' times")
    parser.add_argument("--no-compile", action="store_true", help="leave out torch.compile")
    parser.add_argument("--model", default="resnet50", help="a ResNet of torchvision")
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--only", default="", help="the spellings with this in their name")
    arguments = parser.parse_args()

    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    torch.backends.cudnn.allow_tf32 = False
    images = torch.randn(arguments.batch, 3, 224, 224, device="cuda")
    model = seeded_model(arguments.model, images)
    expected = model(images).cpu()
    write_files(folder, model, images)

    half = with_norms_folded(model).half().to(memory_format=torch.channels_last)
    x = images.half().contiguous(memory_format=torch.channels_last)
    rivals = {"PyTorch": captured(lambda: half(x))}
    if not arguments.no_compile:
        compiled = torch.compile(half, options={"freezing": True})
        rivals["torch.compile"] = captured(lambda: compiled(x))
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}", flush=True)

    results = {}
    for name, spelling in SPELLINGS.items():
        if arguments.only not in name:
            continue
        result = results[name] = measure(arguments.program, folder, spelling, expected)
        report = result["report"]
        result["rivals"] = {rival: milliseconds_of(graph) for rival, graph in rivals.items()}
        print(
            f"{name:32} {result['milliseconds']:7.3f} ms",
            *(f"{rival} in f16 {time:.3f} ms" for rival, time in result["rivals"].items()),
            f"{report['workspace'] / 1e6:.0f} MB",
            f"compiled in {result['compile_seconds']:.2f} s by cuDNN {report['cudnn_version']}",
            f"and in {result['next_compile_seconds']:.2f} s by the next process",
            f"host {result['host_microseconds']:.0f} us",
            f"replayed {result['replayed_host_microseconds']:.1f} us",
            f"error {result['error']:.1e}",
            f"{len(report['warnings'])} warnings",
            sep=", ",
            flush=True,
        )
        if arguments.json:
            arguments.json.write_text(json.dumps(results))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
