"""Graphs over cuDNN's backend API, with fallbacks for cards such as the V100."""

try:
    from ._native import *  # noqa: F403
    from ._native import __version__ as __version__
except ImportError as error:
    raise ImportError(
        f"cudnnkit could not load: {error}. If that is a library of NVIDIA's, install "
        "cudnnkit[cu12] where it belongs to CUDA 12, and cudnnkit[cu13] where it belongs to CUDA 13."
    ) from error
