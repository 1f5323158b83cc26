"""Times whole models in CUDA graphs: by cudnnkit, by PyTorch and by torch.compile."""

from __future__ import annotations

import argparse
import json
import multiprocessing
import statistics
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from threading import Barrier, Lock
from typing import Any

import torch
from layers import Result, launches_of, measure, run_ours
from torch_models import MODELS

TRANSFORMERS = ["llama decode 1", "llama decode 8", "llama prefill", "bert", "vit"]
SPELLINGS = [
    *MODELS,
    "llama decode 1, int4",
    "llama decode 8, int4",
    *(f"{name}, wide" for name in TRANSFORMERS),
    *(f"{name} on t4 routes" for name in TRANSFORMERS),
    "new sizes",
]


def time_rivals(name: str, all_compiled: Barrier, card: Lock) -> tuple[float, float]:
    """Each model has a process, so that they compile side by side. They are timed in turn."""
    torch.backends.cudnn.benchmark = True
    with torch.no_grad(), torch.cuda.stream(torch.cuda.Stream()):
        try:
            module, inputs = MODELS[name]()
            module = module.cuda().half().eval()
            compiled = torch.compile(module, options={"freezing": True, "compile_threads": 2})
            with card:  # cuDNN's benchmark of each convolution needs the card to itself.
                module(*inputs)
                torch.cuda.synchronize()
            compiled(*inputs)
            torch.cuda.synchronize()
        finally:
            all_compiled.wait()
        with card:
            eager = measure(lambda: lambda: module(*inputs), 1)[0]
            return eager, measure(lambda: lambda: compiled(*inputs), 1)[0]


def rivals_of(models: list[str]) -> dict[str, tuple[float, float]]:
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(len(models), context) as pool:
        shared = manager.Barrier(len(models)), manager.Lock()
        started = {name: pool.submit(time_rivals, name, *shared) for name in models}
        return {name: times.result() for name, times in started.items()}


def model_of(spelling: str) -> str:
    return spelling.partition(" on ")[0].partition(",")[0]


def report(name: str, ours: Result, rivals: tuple[float, float] | None) -> None:
    time = ours["microseconds"]
    parts = [f"{time:.1f} us"]
    for rival, theirs in zip(("PyTorch", "torch.compile"), rivals or ()):
        parts.append(f"{rival} {theirs:.1f} us, {theirs / time:.2f}x")
    profiled = sum(step.get("microseconds", 0) for step in ours["report"]["steps"])
    parts.append(f"{launches_of(ours)} launches")
    parts.append(f"with no CUDA graph {ours['queued_microseconds']:.0f}, profiled {profiled:.0f}")
    parts.append(f"compiled in {ours['compile_milliseconds'] / 1000:.1f} s")
    print(f"{name}:", "; ".join(parts))


def report_new_sizes(sizes: list[Any]) -> None:
    waits = [size["first_milliseconds"] for size in sizes]
    compared = [size for size in sizes if "fixed" in size]
    costs = [size["changing"]["microseconds"] / size["fixed"]["microseconds"] for size in compared]
    print(
        f"new sizes: the first result in {statistics.median(waits):.1f} ms,",
        f"and at most {max(waits):.1f}; {statistics.geometric_mean(costs):.2f}x the time of a",
        f"fixed plan, and at most {max(costs):.2f}x",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built cudnnkit-layers-bench")
    parser.add_argument("spellings", nargs="*", default=SPELLINGS, help='such as "bert, wide"')
    parser.add_argument("--json", type=Path, help="write each route here, with its steps' times")
    parser.add_argument("--alone", action="store_true", help="leave out the rivals")
    arguments = parser.parse_args()

    results = dict(zip(arguments.spellings, run_ours(arguments.program, arguments.spellings)))
    if arguments.json:
        arguments.json.write_text(json.dumps(results))
    models = [name for name in MODELS if name in map(model_of, results)]
    rivals = rivals_of(models) if models and not arguments.alone else {}
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    for name, ours in results.items():
        if name == "new sizes":
            report_new_sizes(ours)
        else:
            report(name, ours, rivals.get(model_of(name)))


if __name__ == "__main__":
    main()
