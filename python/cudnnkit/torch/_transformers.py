"""The attention for models of `transformers`."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ._attention import attend


def _attention(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    is_causal: bool | None = None,
    softcap: float | None = None,
    position_bias: Tensor | None = None,
    **others: Any,
) -> tuple[Tensor, None]:
    if others.get("s_aux") is not None:
        raise ValueError("this model has attention sinks. Use attn_implementation='eager'.")
    # The mask is left out where the module's own rule says it all, and one query sees every key.
    is_causal = getattr(module, "is_causal", True) if is_causal is None else is_causal
    causal = "top_left" if is_causal and attention_mask is None and query.shape[2] > 1 else ""
    mask = None if attention_mask is None else attention_mask[..., : key.shape[2]]
    if position_bias is not None and mask is not None and mask.dtype == torch.bool:
        mask = position_bias.masked_fill(~mask, -torch.inf)
    elif position_bias is not None:
        mask = position_bias if mask is None else position_bias + mask
    o = attend(query, key, value, mask, dropout, causal, scaling, softcap)
    return o.transpose(1, 2).contiguous(), None


def register_with_transformers() -> None:
    """Lets a model of `transformers` be made with `attn_implementation="cudnnkit"`."""
    from transformers import AttentionInterface, AttentionMaskInterface
    from transformers.masking_utils import sdpa_mask

    AttentionInterface.register("cudnnkit", _attention)
    AttentionMaskInterface.register("cudnnkit", sdpa_mask)
