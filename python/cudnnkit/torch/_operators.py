"""Makes a PyTorch operator from a function that builds a graph."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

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
MOST_PLANS = 1024  # Of each operator.

_library = torch.library.Library("cudnnkit", "DEF")


class Switches(NamedTuple):
    """What PyTorch's global settings ask of an operator."""

    allows_tf32: bool
    is_deterministic: bool
    has_fixed_sizes: bool = False

    def policy(self) -> ck.Policy:
        return ck.Policy(
            intermediates=ck.Intermediates.narrow,
            precision=ck.Precision.tf32 if self.allows_tf32 else ck.Precision.exact,
            determinism=ck.Determinism.required if self.is_deterministic else ck.Determinism.any,
            sizes=ck.Sizes.fixed if self.has_fixed_sizes else ck.Sizes.changing,
        )


def matmul_switches() -> Switches:
    allows_tf32 = torch.backends.cuda.matmul.fp32_precision == "tf32"
    return Switches(allows_tf32, torch.are_deterministic_algorithms_enabled())


def conv_switches() -> Switches:
    cudnn = torch.backends.cudnn
    is_deterministic = cudnn.deterministic or torch.are_deterministic_algorithms_enabled()
    return Switches(cudnn.conv.fp32_precision == "tf32", is_deterministic, cudnn.benchmark)


def autocast(*tensors: Any) -> Sequence[Any]:
    """As autocast gives them to a matmul. Any may be None."""
    device = tensors[0].device.type
    if not torch.is_autocast_enabled(device):
        return tensors
    narrow = torch.get_autocast_dtype(device)
    return [
        x.to(narrow) if x is not None and x.is_floating_point() and x.dtype != torch.float64 else x
        for x in tensors
    ]


def _check_tensors(name: str, tensors: dict[str, Tensor]) -> None:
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


def _compiled(
    graph: ck.Graph, policy: ck.Policy, tensors: dict[str, Tensor]
) -> Callable[[list[Tensor]], None]:
    """A function that runs the graph on PyTorch's current stream, given tensors like these."""
    device = next(iter(tensors.values())).device
    if device.type != "cuda":
        raise RuntimeError(f"cudnnkit runs on CUDA devices, but the tensors are on {device}")
    index, current_stream = device.index, torch._C._cuda_getCurrentRawStream
    plan = ck.compile(_context(index, current_stream(index)), graph, policy)

    def run(tensors: list[Tensor]) -> None:
        # PyTorch reuses freed memory only on the stream that it was used on, so nothing is held.
        run_unchecked(plan, _context(index, current_stream(index)), [x.data_ptr() for x in tensors])

    return run


def _form_of(argument: object) -> object:
    """All that a plan depends on."""
    if isinstance(argument, Tensor):
        misalignment = argument.data_ptr() % ALIGNMENT
        return argument.shape, argument.stride(), argument.dtype, argument.device, misalignment
    return tuple(argument) if isinstance(argument, list) else argument


def _storage_of(tensor: Tensor) -> ck.Storage:
    bits = tensor.data_ptr() | ALIGNMENT
    layout = ck.Layout.strided(tensor.stride()) if tensor.numel() else ck.packed
    return ck.Storage(TYPES[tensor.dtype], layout, alignment=bits & -bits)


def define(
    schema: str,
    build: Callable[..., Sequence[ck.Value]],
    allocate: Callable[..., Sequence[Tensor]],
    switches: Callable[[], Switches],
) -> Any:
    """Both functions take the operator's arguments. `build` takes a graph before them, and values
    in place of tensors. It returns a value for each empty tensor that `allocate` returns."""
    name = _library.define(schema, tags=torch.Tag.needs_exact_strides)
    operator = getattr(torch.ops.cudnnkit, name).default
    names = [argument.name for argument in operator._schema.arguments]
    plans: dict[object, tuple[Callable[[list[Tensor]], None], list[Any]]] = {}

    def plan_for(arguments: tuple[Any, ...]) -> tuple[Callable[[list[Tensor]], None], list[Any]]:
        tensors = {role: x for role, x in zip(names, arguments) if isinstance(x, Tensor)}
        _check_tensors(name, tensors)
        graph = ck.Graph(TYPES[arguments[0].dtype])
        operands = [
            graph.input(role, x.shape, _storage_of(x)) if isinstance(x, Tensor) else x
            for role, x in zip(names, arguments)
        ]
        values, results = build(graph, *operands), allocate(*arguments)
        for i, (value, result) in enumerate(zip(values, results)):
            tensors[graph.output(f"result {i}", value, _storage_of(result)).name] = result
        run = _compiled(graph, switches().policy(), tensors)
        return run, [(x.shape, x.stride(), x.dtype) for x in results]

    def attempt(arguments: tuple[Any, ...]) -> Any:
        key = (switches(), *map(_form_of, arguments))
        planned = plans.get(key)
        if planned is None:
            if len(plans) >= MOST_PLANS:
                plans.pop(next(iter(plans)), None)
            planned = plans[key] = plan_for(arguments)
        run, forms = planned
        results = [arguments[0].new_empty_strided(*form[:2], dtype=form[2]) for form in forms]
        run([x for x in arguments if isinstance(x, Tensor)] + results)
        return results[0] if len(results) == 1 else results

    def implementation(*arguments: Any) -> Any:
        try:
            return attempt(arguments)
        except ck.Error as error:
            if error.kind != ck.ErrorKind.out_of_memory:
                raise
        torch.cuda.empty_cache()  # The workspace cannot use what PyTorch's pool has set aside.
        return attempt(arguments)

    def fake(*arguments: Any) -> Any:
        results = allocate(*arguments)
        return results[0] if len(results) == 1 else results

    _library.impl(name, implementation, "CompositeExplicitAutograd")
    torch.library.register_fake(operator, fake, lib=_library)
    return operator
