"""The twins in PyTorch of the models in model_graphs.py."""

from __future__ import annotations

from collections.abc import Callable

import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional

Model = tuple[nn.Module, tuple[Tensor, ...]]  # With its inputs.
HEAD_SIZE = 64


def random(*dims: int) -> Tensor:
    return 2 * torch.rand(dims, device="cuda", dtype=torch.half) - 1


def heads(x: Tensor) -> Tensor:
    return x.unflatten(-1, (-1, HEAD_SIZE)).transpose(1, 2)


class Attention(nn.Module):
    def __init__(self, width: int, context: int) -> None:
        super().__init__()
        self.q, self.o = nn.Linear(width, width), nn.Linear(width, width)
        self.k, self.v = nn.Linear(context, width), nn.Linear(context, width)

    def forward(self, x: Tensor, context: Tensor) -> Tensor:
        q, k, v = heads(self.q(x)), heads(self.k(context)), heads(self.v(context))
        return self.o(functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2))


class BertLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention = Attention(768, 768)
        self.feed_forward = nn.Sequential(nn.Linear(768, 3072), nn.GELU(), nn.Linear(3072, 768))
        self.first, self.second = nn.LayerNorm(768), nn.LayerNorm(768)

    def forward(self, x: Tensor) -> Tensor:
        x = self.first(x + self.attention(x, x))
        return self.second(x + self.feed_forward(x))


class VitLayer(BertLayer):
    def forward(self, x: Tensor) -> Tensor:
        y = self.first(x)
        x = x + self.attention(y, y)
        return x + self.feed_forward(self.second(x))


class Vit(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, 768, 16, 16)
        self.token, self.positions = nn.Parameter(random(768)), nn.Parameter(random(197, 768))
        self.layers = nn.Sequential(*(VitLayer() for _ in range(4)), nn.LayerNorm(768))

    def forward(self, images: Tensor) -> Tensor:
        patches = self.patches(images).flatten(2).transpose(1, 2)
        x = torch.cat([self.token.expand(len(images), 1, -1), patches], 1)
        return self.layers(x + self.positions)


class UnetBlock(nn.Module):
    def __init__(self, width: int = 640) -> None:
        super().__init__()
        self.first, self.second = (
            nn.Sequential(nn.GroupNorm(32, width), nn.SiLU(), nn.Conv2d(width, width, 3, padding=1))
            for _ in range(2)
        )
        self.time = nn.Sequential(nn.SiLU(), nn.Linear(1280, width))
        self.norm = nn.GroupNorm(32, width)
        self.inward, self.outward = nn.Linear(width, width), nn.Linear(width, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.own, self.cross = Attention(width, width), Attention(width, 2048)
        self.up, self.down = nn.Linear(width, 8 * width), nn.Linear(4 * width, width)

    def forward(self, images: Tensor, time: Tensor, text: Tensor) -> Tensor:
        images = images + self.second(self.first(images) + self.time(time)[:, :, None, None])
        x = self.inward(self.norm(images).flatten(2).transpose(1, 2))
        y = self.norms[0](x)
        x = x + self.own(y, y)
        x = x + self.cross(self.norms[1](x), text)
        value, gate = self.up(self.norms[2](x)).chunk(2, -1)
        x = x + self.down(value * functional.gelu(gate))
        return self.outward(x).transpose(1, 2).unflatten(2, images.shape[2:]) + images


def rotated(x: Tensor, cosines: Tensor, sines: Tensor) -> Tensor:
    low, high = x.chunk(2, -1)
    return torch.cat([low * cosines - high * sines, high * cosines + low * sines], -1)


class LlamaLayer(nn.Module):
    def __init__(self, batch: int) -> None:
        super().__init__()
        widths = (2048, 512, 512, 2048, 8192, 8192)
        self.q, self.k, self.v, self.o, self.gate, self.up = (
            nn.Linear(2048, width, bias=False) for width in widths
        )
        self.down = nn.Linear(8192, 2048, bias=False)
        self.first, self.second = nn.RMSNorm(2048, 1e-5), nn.RMSNorm(2048, 1e-5)
        self.keys, self.values = (nn.Buffer(random(batch, 8, 2048, HEAD_SIZE)) for _ in range(2))

    def forward(self, x: Tensor, positions: Tensor, cosines: Tensor, sines: Tensor) -> Tensor:
        y = self.first(x)
        q, k = (rotated(heads(linear(y)), cosines, sines) for linear in (self.q, self.k))
        v = heads(self.v(y))
        self.keys.index_copy_(2, positions, k)
        self.values.index_copy_(2, positions, v)
        is_prefill = x.shape[1] > 1
        if not is_prefill:  # The length is known on the host for free, so no mask is needed.
            k, v = self.keys[:, :, :1001], self.values[:, :, :1001]
        o = functional.scaled_dot_product_attention(q, k, v, is_causal=is_prefill, enable_gqa=True)
        x = x + self.o(o.transpose(1, 2).flatten(2))
        y = self.second(x)
        return x + self.down(functional.silu(self.gate(y)) * self.up(y))


class Llama(nn.Module):
    def __init__(self, batch: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(LlamaLayer(batch) for _ in range(4))

    def forward(self, x: Tensor, positions: Tensor, frequencies: Tensor) -> Tensor:
        angles = positions[:, None] * frequencies
        cosines, sines = angles.cos().half(), angles.sin().half()
        for layer in self.layers:
            x = layer(x, positions, cosines, sines)
        return x


def llama(batch: int, tokens: int) -> Model:
    positions = torch.arange(tokens, device="cuda") + (1000 if tokens == 1 else 0)
    return Llama(batch), (random(batch, tokens, 2048), positions, random(HEAD_SIZE // 2).float())


def in_channels_last(module: nn.Module, images: Tensor, *others: Tensor) -> Model:
    last = torch.channels_last
    return module.to(memory_format=last), (images.contiguous(memory_format=last), *others)


def convnet(name: str) -> Model:
    return in_channels_last(torchvision.models.get_model(name), random(32, 3, 224, 224))


MODELS: dict[str, Callable[[], Model]] = {
    "llama decode 1": lambda: llama(1, 1),
    "llama decode 8": lambda: llama(8, 1),
    "llama prefill": lambda: llama(1, 512),
    "bert": lambda: (nn.Sequential(*(BertLayer() for _ in range(4))), (random(32, 128, 768),)),
    "vit": lambda: (Vit(), (random(32, 3, 224, 224),)),
    "unet": lambda: in_channels_last(
        UnetBlock(), random(4, 640, 32, 32), random(4, 1280), random(4, 77, 2048)
    ),
    "resnet50": lambda: convnet("resnet50"),
    "mobilenet_v3_large": lambda: convnet("mobilenet_v3_large"),
    "convnext_tiny": lambda: convnet("convnext_tiny"),
}
