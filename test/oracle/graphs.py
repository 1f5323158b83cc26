"""Spells a problem as a graph of cudnnkit."""

from __future__ import annotations

from typing import Any

import cudnnkit as ck
from problem import Node, Policy, Problem

Settings = dict[str, Any]

# The methods that take the operands, and then these settings.
PLAIN_METHODS = {
    "matmul": (),
    "pad": ("before", "after", "value"),
    "transpose": ("order",),
    "slice": ("axis", "begin", "end", "step"),
    **dict.fromkeys(("argmax", "argmin", "bias", "scale", "softmax", "log_softmax"), ("axis",)),
    **dict.fromkeys(("softmax_backward", "log_softmax_backward"), ("axis",)),
}
WINDOW = ("padding", "post_padding", "stride", "dilation")


def among(given: Settings, *names: str) -> Settings:
    return {name: given[name] for name in names if name in given}


def storage_of(s: Settings) -> ck.Storage:
    return ck.Storage(ck.DataType[s["type"]], ck.Layout.strided(s["strides"]), s["alignment"])


def conv_of(s: Settings) -> ck.Conv:
    mode = ck.ConvMode.convolution if s["flip"] else ck.ConvMode.cross_correlation
    return ck.Conv(**among(s, *WINDOW, "groups"), mode=mode)


def pool_of(s: Settings) -> ck.Pool:
    rounding = ck.PoolRounding[s.get("rounding", "floor")]
    return ck.Pool(ck.PoolMode[s["mode"]], s["window"], **among(s, *WINDOW), rounding=rounding)


def resize_of(s: Settings) -> ck.Resize:
    return ck.Resize(
        ck.ResizeMode[s["mode"]],
        coordinates=ck.Coordinates[s["coordinates"]],
        nearest=ck.NearestMode[
            "round_prefer_ceil" if s["coordinates"] == "half_pixel" else "floor"
        ],
        scale_factors=s.get("factors", ()),
    )


def add_norm(graph: ck.Graph, s: Settings, given: dict[str, ck.Value]) -> ck.Value:
    if s["result"] in given:  # The node for y has updated the running statistics.
        return given[s["result"]]
    x, scale = given["x"], given["scale"]
    affine = ck.Norm.Affine(scale, given["bias"])
    if "running_mean" in given:
        running = ck.Norm.Running(given["running_mean"], given["running_variance"])
        if s["training"]:
            return graph.batch_norm_training(x, running, affine, s["epsilon"]).y
        return graph.batch_norm(x, running, affine, s["epsilon"])
    axes = range(-len(scale.dims), 0) if s["mode"] in ("layer", "rms") else None
    groups = s["groups"] if s["mode"] == "group" else None
    norm = ck.Norm(ck.NormMode[s["mode"]], axes=axes, groups=groups, epsilon=s["epsilon"])
    forward = graph.norm(x, norm, affine)
    if s["result"] == "y":
        return forward.y
    return getattr(
        graph.norm_backward(given["dy"], x, norm, forward.statistics, scale), s["result"]
    )


def add_attention(graph: ck.Graph, s: Settings, given: dict[str, ck.Value]) -> ck.Value:
    offsets = tuple(among(given, "query_offsets", "key_offsets").values())
    options = ck.Attention(
        **among(s, "scale", "soft_cap"),
        **among(given, "bias", "mask", "key_lengths", "query_lengths", "alibi", "sinks"),
        causal=s["causal"] and ck.Corner[s["causal"]],
        window=None if "lookahead" in s else s["window"],
        band=(s["window"] - 1, s["lookahead"]) if "lookahead" in s else None,
        paged=given.get("page_table"),
        ragged=offsets if len(offsets) == 2 else given.get("query_offsets"),
        dropout=(s["dropout"], given["seed"]) if "seed" in given else None,
    )
    operands = given["q"], given["k"], given["v"]
    forward = graph.attention(*operands, options)
    if s["result"] == "o":
        return forward.o
    if s["result"] == "dsinks":
        return graph.sinks_backward(given["do"], forward, given["sinks"])
    return getattr(graph.attention_backward(given["do"], *operands, forward, options), s["result"])


def add_node(graph: ck.Graph, node: Node, x: list[ck.Value], name: str) -> ck.Value:
    s, method = node.settings, getattr(graph, node.op, None)
    out_of_range = ck.OutOfRange[s.get("out_of_range", "error")]
    match node.op:
        case "input" | "constant":
            return method(name, node.dims, storage_of(s))
        case "scalar":
            return method(name)
        case "literal":
            return method(s["number"])
        case "output":
            return method(name, *x, storage_of(s))
        case "update" | "accumulate":
            method(*x, **among(s, "alpha", "beta"))
            return x[0]
        case "updated":
            return x[0]
        case "conv":
            return method(*x, conv_of(s))
        case "dgrad" if "output_padding" in s:
            return graph.conv_transpose(*x, conv_of(s), s["output_padding"])
        case "dgrad" | "wgrad":
            return method(*x, node.dims, conv_of(s))
        case "pointwise":
            parameters = among(s, "lower_clip", "upper_clip", "slope", "alpha", "beta", "axis")
            return method(ck.Pointwise(ck.PointwiseMode[s["mode"]], **parameters), *x)
        case "reduce":
            return method(ck.ReduceMode[s["mode"]], *x, s["axes"])
        case "pool" | "pool_backward" | "max_pool_indices":
            return method(*x, pool_of(s))
        case "cast":
            return method(*x, ck.DataType[s["to"]])
        case "resize":
            return method(*x, *([] if "factors" in s else [node.dims[2:]]), resize_of(s))
        case "norm":
            return add_norm(graph, s, dict(zip(s["roles"], x)))
        case "attention":
            return add_attention(graph, s, dict(zip(s["roles"], x)))
        case "dropout":
            return method(x[0], s["probability"], x[1])
        case "reshape":
            return method(*x, node.dims)
        case "concat":
            return method(x, s["axis"])
        case "gather":
            return method(*x, s["axis"], out_of_range)
        case "gather_backward":
            return method(*x, node.dims, s["axis"], out_of_range)
        case "write_slice":
            return method(x[0], x[1], s["axis"], x[2], out_of_range)
    return method(*x, *(s[setting] for setting in PLAIN_METHODS[node.op]))


def graph_of(problem: Problem) -> tuple[ck.Graph, dict[Node, ck.Value]]:
    graph, values = ck.Graph(ck.DataType[problem.type]), {}
    for i, node in enumerate(problem.nodes):
        value = values[node] = add_node(graph, node, [values[x] for x in node.operands], f"t{i}")
        assert list(value.dims) == node.dims, f"{value} should have the sizes {node.dims}"
    return graph, values


def policy_of(policy: Policy) -> ck.Policy:
    return ck.Policy(
        precision=ck.Precision[policy.precision],
        determinism=ck.Determinism.required if policy.deterministic else ck.Determinism.any,
        forbid=[ck.Feature.glue] * policy.forbid_glue,
        allow=[ck.EngineNote[note] for note in policy.allow],
        max_workspace=policy.workspace,
        route_for=policy.route_for and ck.DeviceProfile.named(policy.route_for),
    )
