"""What PyTorch's global settings ask of an operator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

import cudnnkit as ck

# Whether TF32 is allowed, the bits must repeat, and the sizes are fixed. It is a bare tuple, since
# each call makes one.
Switches = tuple[bool, bool, bool]

_matmul, _cudnn = torch.backends.cuda.matmul, torch.backends.cudnn


def matmul_switches() -> Switches:
    return _matmul.fp32_precision == "tf32", torch.are_deterministic_algorithms_enabled(), False


def conv_switches() -> Switches:
    is_deterministic = _cudnn.deterministic or torch.are_deterministic_algorithms_enabled()
    return _cudnn.conv.fp32_precision == "tf32", is_deterministic, _cudnn.benchmark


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
