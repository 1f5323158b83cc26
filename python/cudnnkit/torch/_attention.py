"""scaled_dot_product_attention."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn.attention.bias import CausalBias, CausalVariant

import cudnnkit as ck

from ._operators import Operator
from ._switches import autocast, matmul_switches

# The mask is boolean, or else is added to the scores. `causal` is the name of a Corner, or empty.
_OPERANDS = (
    "Tensor q, Tensor k, Tensor v, Tensor? mask, Tensor? seed, float dropout, str causal, "
    "float? scale, float? soft_cap"
)


def _options_of(
    mask: ck.Value | None,
    seed: ck.Value | None,
    dropout: float,
    causal: str,
    scale: float | None,
    soft_cap: float | None,
) -> ck.Attention:
    is_boolean = mask is not None and mask.type == ck.DataType.boolean
    return ck.Attention(
        scale=scale,
        causal=ck.Corner[causal] if causal else None,
        soft_cap=soft_cap,
        mask=mask if is_boolean else None,
        bias=None if is_boolean else mask,
        dropout=None if seed is None else (dropout, seed),
    )


def _heads_like(x: Tensor, size: int) -> Tensor:
    """With heads and positions in the order of x, so that the usual transpose after it is free."""
    batch, heads, length, _ = x.shape
    if x.stride(1) < x.stride(2):
        return x.new_empty((batch, length, heads, size)).transpose(1, 2)
    return x.new_empty((batch, heads, length, size))


def _build_inference(
    graph: ck.Graph, q: ck.Value, k: ck.Value, v: ck.Value, *options: Any
) -> list[ck.Value]:
    return _build_forward(graph, q, k, v, *options)[:1]


def _build_forward(
    graph: ck.Graph, q: ck.Value, k: ck.Value, v: ck.Value, *options: Any
) -> list[ck.Value]:
    result = graph.attention(q, k, v, _options_of(*options))
    return [result.o, result.statistics]


def _allocate_inference(q: Tensor, k: Tensor, v: Tensor, *_: Any) -> list[Tensor]:
    return [_heads_like(q, v.shape[3])]


def _allocate_forward(q: Tensor, k: Tensor, v: Tensor, *_: Any) -> list[Tensor]:
    statistics = q.new_empty((*q.shape[:3], 1), dtype=torch.promote_types(q.dtype, torch.float32))
    return [*_allocate_inference(q, k, v), statistics]


def _build_backward(
    graph: ck.Graph,
    d_o: ck.Value,
    o: ck.Value,
    statistics: ck.Value,
    wants_dmask: bool,
    q: ck.Value,
    k: ck.Value,
    v: ck.Value,
    *options: Any,
) -> list[Any]:
    found = graph.attention_backward(
        d_o, q, k, v, ck.Attention.Result(o, statistics), _options_of(*options)
    )
    return [found.dq, found.dk, found.dv, *([found.dbias] if wants_dmask else [])]


def _allocate_backward(
    d_o: Tensor,
    o: Tensor,
    statistics: Tensor,
    wants_dmask: bool,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Any,
    *_: Any,
) -> list[Tensor]:
    gradients = [_heads_like(x, x.shape[3]) for x in (q, k, v)]
    return [*gradients, mask.new_empty(mask.shape) if wants_dmask else q.new_empty(0)]


_inference = Operator(
    f"attention_inference({_OPERANDS}) -> Tensor",
    _build_inference,
    _allocate_inference,
    matmul_switches,
)
_forward = Operator(
    f"attention({_OPERANDS}) -> (Tensor, Tensor)",
    _build_forward,
    _allocate_forward,
    matmul_switches,
)
_backward = Operator(
    "attention_backward(Tensor d_o, Tensor o, Tensor statistics, bool wants_dmask, "
    f"{_OPERANDS}) -> (Tensor, Tensor, Tensor, Tensor)",
    _build_backward,
    _allocate_backward,
    matmul_switches,
)


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.mark_non_differentiable(output[1])
    ctx.set_materialize_grads(False)  # Or each backward pass would fill zeros for the statistics.
    ctx.save_for_backward(*output, *inputs[:5])
    ctx.settings = inputs[5:]


def _gradients_from(
    ctx: Any, d_o: Tensor, o: Tensor, statistics: Tensor, *operands: Tensor | None
) -> tuple[Tensor | None, ...]:
    wants_dmask = ctx.needs_input_grad[3]
    dq, dk, dv, dmask = _backward(d_o, o, statistics, wants_dmask, *operands, *ctx.settings)
    return dq, dk, dv, dmask if wants_dmask else None, None, None, None, None, None


def _gradients(ctx: Any, d_o: Tensor | None, _: None) -> tuple[Tensor | None, ...]:
    return 9 * (None,) if d_o is None else _gradients_from(ctx, d_o, *ctx.saved_tensors)


def _save_operands(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:5])
    ctx.settings = inputs[5:]


def _gradients_of_inference(ctx: Any, d_o: Tensor) -> tuple[Tensor | None, ...]:
    """Under vmap or in a trace, `attend` cannot tell that a gradient will be wanted."""
    operands = ctx.saved_tensors
    return _gradients_from(ctx, d_o, *_forward(*operands, *ctx.settings), *operands)


def _refuse_gradients(*_: Any) -> None:
    raise RuntimeError("cudnnkit has no gradient of the gradient of attention")


_inference.set_gradients(_save_operands, _gradients_of_inference)
_forward.set_gradients(_save, _gradients)
_backward.set_gradients(lambda ctx, inputs, output: None, _refuse_gradients)


def attend(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    dropout: float,
    causal: str,
    scale: float | None,
    soft_cap: float | None = None,
) -> Tensor:
    """For tensors with four axes, as `Graph.attention` takes them."""
    q, k, v, mask = autocast(q, k, v, mask)
    seed = torch.randint(2**62, [1], device=q.device) if dropout != 0 else None
    operands = (q, k, v, mask, seed, dropout, causal, scale, soft_cap)
    is_learnt = q.requires_grad or k.requires_grad or v.requires_grad
    if torch.is_grad_enabled() and (is_learnt or (mask is not None and mask.requires_grad)):
        return _forward(*operands)[0]
    return _inference(*operands)


def _with_heads(x: Tensor, batch: tuple[int, ...], heads: int) -> Tensor:
    """x with four axes: the batch, flattened, and this many heads."""
    x = x.expand(*batch, *x.shape[-3:]) if x.dim() > 2 else x.expand(*batch, 1, *x.shape)
    x = x.flatten(0, -4) if batch else x.unsqueeze(0)
    own = x.shape[1]
    return (
        x.expand(-1, heads, -1, -1) if own in (1, heads) else x.repeat_interleave(heads // own, 1)
    )


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """As `torch.nn.functional.scaled_dot_product_attention`."""
    causal = "top_left" if is_causal else ""
    if isinstance(attn_mask, CausalBias):
        is_last = attn_mask.variant == CausalVariant.LOWER_RIGHT
        attn_mask, causal = None, "bottom_right" if is_last else "top_left"
    q, k, v = query.shape, key.shape, value.shape
    if (
        len(q) == len(k) == len(v) == 4
        and k[:2] == v[:2]
        and q[0] == k[0]
        and (enable_gqa or q[1] == k[1])
    ):
        return attend(query, key, value, attn_mask, dropout_p, causal, scale)

    if min(len(q), len(k), len(v)) < 2:
        raise RuntimeError(
            f"attention: each tensor needs 2 axes or more, but they are {q}, {k}, {v}"
        )
    q_heads, k_heads, v_heads = (sizes[-3] if len(sizes) > 2 else 1 for sizes in (q, k, v))
    heads = q_heads if enable_gqa else max(q_heads, k_heads, v_heads)
    if any(
        heads % own if enable_gqa else own not in (1, heads) for own in (q_heads, k_heads, v_heads)
    ):
        raise RuntimeError(
            f"attention: there are {q_heads} heads of queries, {k_heads} of keys and {v_heads} of "
            "values. They must broadcast, or with enable_gqa divide the first."
        )
    batch = torch.broadcast_shapes(q[:-3], k[:-3], v[:-3])
    shared = k_heads if k_heads == v_heads else heads
    if attn_mask is not None and attn_mask.dim() > 3:
        attn_mask = _with_heads(attn_mask, batch, attn_mask.shape[-3])
    operands = (
        _with_heads(query, batch, heads),
        _with_heads(key, batch, shared),
        _with_heads(value, batch, shared),
    )
    o = attend(*operands, attn_mask, dropout_p, causal, scale)
    sizes = (*batch, *o.shape[1:])
    return o.reshape(sizes[-max(len(q), len(k), len(v)) :])
