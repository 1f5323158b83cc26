"""Functions with the signatures and the meanings of PyTorch's own, computed by cudnnkit."""

from ._attention import scaled_dot_product_attention
from ._products import conv2d, linear, matmul
from ._transformers import register_with_transformers

__all__ = [
    "conv2d",
    "linear",
    "matmul",
    "register_with_transformers",
    "scaled_dot_product_attention",
]
