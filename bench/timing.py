"""The timing loops that the benchmarks share. Each gives the median microseconds of one call."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Sequence

import torch

Run = Callable[[], object]

SAMPLES = 21
SAMPLE_MICROSECONDS = 2000  # Long enough that the resolution of events does not show.
HOST_RUNS = 50
MOST_RUNS = 200  # Few enough that the launch queue never fills.


def device_time(run: Run) -> float:
    """From the start of the first of many calls to the end of the last."""
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))

    def sample(runs: int) -> float:
        run()
        start.record()
        for _ in range(runs):
            run()
        stop.record()
        stop.synchronize()
        return 1000 * float(start.elapsed_time(stop)) / runs

    runs = max(1, min(int(SAMPLE_MICROSECONDS / sample(2)), MOST_RUNS))
    return statistics.median(sample(runs) for _ in range(SAMPLES))


def graph_time(runs: Sequence[Run]) -> float:
    """The runs take turns in one CUDA graph. The current stream must not be the default one."""
    for run in [*runs, *runs]:
        run()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        kept = [run() for run in runs]  # So that no two runs write the same memory.
    return device_time(graph.replay) / len(kept)


def on_host(run: Run) -> float:
    """One sample of what the calling thread spends."""
    began = time.perf_counter()
    for _ in range(HOST_RUNS):
        run()
    return 1e6 * (time.perf_counter() - began) / HOST_RUNS


def host_times(*samplers: Callable[[], float]) -> list[float]:
    """They take turns, because a host's speed drifts by more than they differ."""
    samples: list[list[float]] = [[] for _ in samplers]
    for _ in range(5 * SAMPLES):
        for sampler, own in zip(samplers, samples):
            torch.cuda.synchronize()
            own.append(sampler())
    return [statistics.median(own) for own in samples]


def describe_installation() -> str:
    major, minor = divmod(torch.backends.cudnn.version() // 100, 100)
    return f"{torch.cuda.get_device_name()}, cuDNN {major}.{minor}, PyTorch {torch.__version__}"
