"""What PyTorch's global settings ask of an operator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

import cudnnkit as ck

# Whether TF32 is allowed, the bits must repeat, and the sizes are fixed. It is a bare tuple, since
# each call makes one.
Switches = tuple[bool, bool, bool]

# Each call reads the switches, and the wrappers in torch.backends take four times as long as these.
_precision_of = torch._C._get_fp32_precision_getter
_is_deterministic = torch._C._get_deterministic_algorithms


def matmul_switches() -> Switches:
    return _precision_of("cuda", "matmul") == "tf32", _is_deterministic(), False


def conv_switches() -> Switches:
    return (
        _precision_of("cuda", "conv") == "tf32",
        torch._C._get_cudnn_deterministic() or _is_deterministic(),
        torch._C._get_cudnn_benchmark(),
    )


def policy_of(switches: Switches) -> ck.Policy:
    allows_tf32, is_deterministic, has_fixed_sizes = switches
    return ck.Policy(
        intermediates=ck.Intermediates.narrow,
        precision=ck.Precision.tf32 if allows_tf32 else ck.Precision.exact,
        determinism=ck.Determinism.required if is_deterministic else ck.Determinism.any,
        sizes=ck.Sizes.fixed if has_fixed_sizes else ck.Sizes.changing,
    )


def autocast(*tensors: Any) -> Sequence[Any]:
    """As autocast gives them to a matmul. Any but the first may be None."""
    device = "cuda" if tensors[0].is_cuda else "cpu"
    if not torch.is_autocast_enabled(device):
        return tensors
    narrow = torch.get_autocast_dtype(device)
    return [
        x.to(narrow) if x is not None and x.is_floating_point() and x.dtype != torch.float64 else x
        for x in tensors
    ]
