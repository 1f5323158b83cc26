"""Times whole models in CUDA graphs: by cudnnkit, by PyTorch and by torch.compile."""

from __future__ import annotations

import argparse
import json
import multiprocessing
import random
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from threading import Barrier, Lock

import cudnnkit as ck
import torch
from model_graphs import GRAPHS, bert, written
from ours import Problem, Ready, current_context, time_in_graph
from timing import describe_installation, graph_time

TRANSFORMERS = ["llama decode 1", "llama decode 8", "llama prefill", "bert", "vit"]
SPELLINGS = [
    *GRAPHS,
    "llama decode 1, int4",
    "llama decode 8, int4",
    *(f"{name}, wide" for name in [*TRANSFORMERS, "resnet50"]),
    *(f"{name} on t4 routes" for name in TRANSFORMERS),
    "new sizes",
]


def time_rivals(name: str, all_compiled: Barrier, card: Lock) -> tuple[float, float]:
    """Each model has a process, since torch.compile takes a minute. They are timed in turn."""
    from torch_models import MODELS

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
            return graph_time([lambda: module(*inputs)]), graph_time([lambda: compiled(*inputs)])


def rivals_of(models: list[str]) -> dict[str, tuple[float, float]]:
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(len(models), context) as pool:
        shared = manager.Barrier(len(models)), manager.Lock()
        started = {name: pool.submit(time_rivals, name, *shared) for name in models}
        return {name: times.result() for name, times in started.items()}


def model_of(spelling: str) -> str:
    return spelling.partition(" on ")[0].partition(",")[0]


def problem_of(spelling: str) -> Problem:
    model = written(GRAPHS[model_of(spelling)], ck.DataType.int4 if ", int4" in spelling else None)
    card = spelling.partition(" on ")[2].removesuffix(" routes")
    policy = ck.Policy(
        intermediates=ck.Intermediates["wide" if ", wide" in spelling else "narrow"],
        route_for=ck.DeviceProfile.named(card) if card else None,
    )
    return Problem(model.graph, policy, model.samples)


def report_new_sizes() -> None:
    """BERT at random sizes that are new to the process, with weights that were loaded once."""
    fixed, changing = (ck.Policy(intermediates=ck.Intermediates.narrow, sizes=s) for s in ck.Sizes)
    largest = written(partial(bert, batch=32, tokens=512))
    first = Ready(ck.compile(current_context(), largest.graph, changing), largest.samples)
    first()
    draw, waits, planning, costs = random.Random(1), [], [], []
    for i in range(30):
        batch, tokens = draw.randint(1, 32), draw.randint(8, 512)
        x, y = torch.rand(2, batch, tokens, 768, dtype=torch.half, device="cuda")
        torch.cuda.synchronize()
        began = time.perf_counter()
        model = written(partial(bert, batch=batch, tokens=tokens))
        plan = ck.compile(first.context, model.graph, changing)
        planning.append(1000 * (time.perf_counter() - began))
        plan.run(first.context, {"x": x, "y": y}, first.constants)
        first.context.synchronize()
        waits.append(1000 * (time.perf_counter() - began))
        if i % 3 == 0:
            slow, fast = (
                time_in_graph(Problem(model.graph, p, model.samples)) for p in (changing, fixed)
            )
            costs.append(slow.microseconds / fast.microseconds)
    print(
        f"new sizes: the first result in {statistics.median(waits):.1f} ms, and at most",
        f"{max(waits):.1f}, of which planning takes {statistics.median(planning):.1f};",
        f"{statistics.geometric_mean(costs):.2f}x the time of a fixed plan,",
        f"and at most {max(costs):.2f}x",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spellings", nargs="*", default=SPELLINGS, help='such as "bert, wide"')
    parser.add_argument("--json", type=Path, help="write each route here, with its steps' times")
    parser.add_argument("--alone", action="store_true", help="leave out the rivals")
    arguments = parser.parse_args()

    models = [name for name in GRAPHS if name in map(model_of, arguments.spellings)]
    rivals = rivals_of(models) if models and not arguments.alone else {}
    torch.cuda.set_stream(torch.cuda.Stream())
    print(describe_installation())
    reports = {}
    for spelling in arguments.spellings:
        if spelling == "new sizes":
            report_new_sizes()
            continue
        ours = time_in_graph(problem_of(spelling))
        reports[spelling] = json.loads(ours.report.json())
        parts = [f"{spelling}: {ours}"]
        for rival, theirs in zip(("PyTorch", "torch.compile"), rivals.get(model_of(spelling), ())):
            parts.append(f"{rival} {theirs:.1f} us, {theirs / ours.microseconds:.2f}x")
        print(*parts, sep="; ", flush=True)
    if arguments.json:
        arguments.json.write_text(json.dumps(reports))


if __name__ == "__main__":
    main()
