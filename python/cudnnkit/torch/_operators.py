"""Makes a PyTorch operator from a function that builds a graph."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import forward_ad

import cudnnkit as ck

from . import _plans
from ._plans import ALIGNMENT
from ._switches import Switches, policy_of

MOST_PLANS = 1024  # Of each operator.
_PLAIN_TYPES = (Tensor, torch.nn.Parameter)
_has_storage = torch._C._has_storage
_keys_of_thread = torch._C._dispatch_tls_local_include_set
# A dispatch mode, a function transform and a tracer each add a key to these.
_USUAL_KEYS = (
    torch.DispatchKeySet(torch.DispatchKey.BackendSelect)
    | torch.DispatchKeySet(torch.DispatchKey.ADInplaceOrView)
).raw_repr()

_library = torch.library.Library("cudnnkit", "DEF")


class _Planned(NamedTuple):
    run: Callable[[list[int]], None]
    allocators: list[Callable[[], Tensor]]


class Operator:
    """Both functions take the operator's arguments. `build` takes a graph before them, and values
    in place of tensors. It returns a value for each new tensor that `allocate` returns, but for
    an empty last one."""

    def __init__(
        self,
        schema: str,
        build: Callable[..., Sequence[ck.Value]],
        allocate: Callable[..., Sequence[Tensor]],
        switches: Callable[[], Switches],
    ) -> None:
        self._name = _library.define(schema, tags=torch.Tag.needs_exact_strides)
        self._registered = getattr(torch.ops.cudnnkit, self._name).default
        self._with_autograd = self._with_transforms = self._registered
        self._build, self._allocate, self._switches = build, allocate, switches
        self._plans: dict[object, _Planned] = {}
        _library.impl(self._name, self._run, "CompositeExplicitAutograd")
        torch.library.register_fake(self._registered, self._fake, lib=_library)

    def set_gradients(self, save: Callable[..., None], gradients: Callable[..., Any]) -> None:
        """The two are as `torch.library.register_autograd` takes them."""

        def forward(ctx: Any, *arguments: Any) -> Any:
            results = self._run(*arguments)
            save(ctx, arguments, results)
            return results

        def function_of(forward: Callable[..., Any], **others: Any) -> Any:
            methods = {"forward": staticmethod(forward), "backward": staticmethod(gradients)}
            return type(self._name, (torch.autograd.Function,), methods | others)

        torch.library.register_autograd(self._registered, gradients, setup_context=save)
        # Function's own `apply` only adds what the transforms of torch.func need.
        base: Any = super(torch.autograd.Function, function_of(forward))
        self._with_autograd = base.apply
        self._with_transforms = function_of(
            lambda *arguments: self._registered(*arguments),
            setup_context=staticmethod(save),
            generate_vmap_rule=True,
        ).apply

    def __call__(self, *arguments: Any) -> Any:
        """The dispatcher costs more than a launch, so it is used only where it has work to do."""
        if torch.compiler.is_compiling():
            return self._registered(*arguments)
        if _keys_of_thread().raw_repr() & ~_USUAL_KEYS:
            is_transformed = torch._C._are_functorch_transforms_active()
            return (self._with_transforms if is_transformed else self._registered)(*arguments)
        needs_gradient = False
        for x in arguments:
            if isinstance(x, Tensor):
                has_memory = type(x) in _PLAIN_TYPES and _has_storage(x) and x.data_ptr()
                if not has_memory or x.is_neg():
                    return self._registered(*arguments)
                needs_gradient = needs_gradient or x.requires_grad
        if needs_gradient and torch.is_grad_enabled():
            return self._with_autograd(*arguments)
        return self._run(*arguments)

    def _refuse_tangents(self) -> None:
        """PyTorch would take the tangent of a custom operator's result for zero."""
        if forward_ad._current_level >= 0:
            raise NotImplementedError(
                f"{self._name}: cudnnkit has no forward-mode gradients. "
                "Use reverse mode, or PyTorch's own function."
            )

    def _fake(self, *arguments: Any) -> Any:
        self._refuse_tangents()
        results = self._allocate(*arguments)
        return results[0] if len(results) == 1 else tuple(results)

    def _run(self, *arguments: Any) -> Any:
        self._refuse_tangents()
        try:
            return self._attempt(arguments)
        except ck.Error as error:
            if error.kind != ck.ErrorKind.out_of_memory:
                raise
        torch.cuda.empty_cache()  # The workspace cannot use what PyTorch's pool has set aside.
        return self._attempt(arguments)

    def _attempt(self, arguments: tuple[Any, ...]) -> Any:
        addresses: list[int] = []
        forms: list[object] = [self._switches()]  # All that a plan depends on.
        for x in arguments:
            if isinstance(x, Tensor):
                addresses.append(address := x.data_ptr())
                forms.append((x.shape, x.stride(), x.dtype, x.get_device(), address % ALIGNMENT))
            else:
                forms.append(tuple(x) if type(x) is list else x)
        planned = self._plans.get(key := tuple(forms))
        if planned is None:
            if len(self._plans) >= MOST_PLANS:
                self._plans.pop(next(iter(self._plans)), None)
            planned = self._plans[key] = self._plan(arguments)
        results = []
        for allocate in planned.allocators:
            results.append(result := allocate())
            addresses.append(result.data_ptr())
        planned.run(addresses)
        return results[0] if len(results) == 1 else tuple(results)

    def _plan(self, arguments: tuple[Any, ...]) -> _Planned:
        named = dict(zip((each.name for each in self._registered._schema.arguments), arguments))
        tensors = {role: x for role, x in named.items() if isinstance(x, Tensor)}
        _plans.check_tensors(self._name, tensors)
        graph = ck.Graph(_plans.TYPES[arguments[0].dtype])
        for role, x in tensors.items():
            named[role] = graph.input(role, x.shape, _plans.storage_of(x))
        values, results = self._build(graph, *named.values()), self._allocate(*arguments)
        for i, (value, result) in enumerate(zip(values, results)):
            if value.dims != result.shape:  # A graph broadcasts more freely than PyTorch does.
                given = ", ".join(f"{role} is {[*x.shape]}" for role, x in tensors.items())
                raise RuntimeError(
                    f"{self._name}: each operand must broadcast to the result's sizes, "
                    f"{[*result.shape]}, but {given}"
                )
            tensors[graph.output(f"result {i}", value, _plans.storage_of(result)).name] = result
        return _Planned(
            _plans.compiled(graph, policy_of(self._switches()), tensors),
            [
                partial(torch.empty_strided, x.shape, x.stride(), dtype=x.dtype, device=x.device)
                for x in results
            ],
        )
