"""Compiles graphs for PyTorch's tensors, and runs them on its current stream."""

from __future__ import annotations

import functools
from collections.abc import Callable

import torch
from torch import Tensor

import cudnnkit as ck
from cudnnkit._native._internals import run_unchecked

REAL_TYPES = {
    torch.half: ck.f16,
    torch.bfloat16: ck.bf16,
    torch.float: ck.f32,
    torch.double: ck.f64,
}
TYPES = {**REAL_TYPES, torch.bool: ck.DataType.boolean, torch.int64: ck.DataType.int64}
# The arguments that need not have the type of the rest.
OWN_TYPES = {
    "mask": (torch.bool, torch.float),
    "seed": (torch.int64,),
    "statistics": (torch.float,),
}
ALIGNMENT = 16  # No kernel gains from more.


def check_tensors(name: str, tensors: dict[str, Tensor]) -> None:
    first = next(iter(tensors.values()))
    for role, x in tensors.items():
        allowed = OWN_TYPES.get(role, ())
        if x.dtype not in allowed and (x.dtype != first.dtype or x.dtype not in REAL_TYPES):
            given = ", ".join(f"{role} is {x.dtype}" for role, x in tensors.items())
            raise RuntimeError(
                f"{name}: the tensors must all be f16, bf16, f32 or f64, but {given}"
            )
        if x.device != first.device:
            given = ", ".join(f"{role} is on {x.device}" for role, x in tensors.items())
            raise RuntimeError(f"{name}: the tensors must be on one device, but {given}")


@functools.cache
def _plan_cache() -> ck.PlanCache:
    return ck.PlanCache.with_default_store()


@functools.cache
def _context(device: int, stream: int) -> ck.Context:
    with torch.cuda.device(device):
        return ck.Context(stream, cache=_plan_cache())


def compiled(
    graph: ck.Graph, policy: ck.Policy, tensors: dict[str, Tensor]
) -> Callable[[list[int]], None]:
    """A function that runs the graph, given the addresses of such tensors."""
    device = next(iter(tensors.values())).device
    if device.type != "cuda":
        raise RuntimeError(f"cudnnkit runs on CUDA devices, but the tensors are on {device}")
    index, current_stream = device.index, torch._C._cuda_getCurrentRawStream
    plan = ck.compile(_context(index, current_stream(index)), graph, policy)

    def run(addresses: list[int]) -> None:
        # PyTorch reuses freed memory only on the stream that it was used on, so nothing is held.
        run_unchecked(plan, _context(index, current_stream(index)), addresses)

    return run


def storage_of(tensor: Tensor) -> ck.Storage:
    bits = tensor.data_ptr() | ALIGNMENT
    layout = ck.Layout.strided(tensor.stride()) if tensor.numel() else ck.packed
    return ck.Storage(TYPES[tensor.dtype], layout, alignment=bits & -bits)
