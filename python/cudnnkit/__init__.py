"""Graphs over cuDNN's backend API, with fallbacks for cards such as the V100."""

try:
    from ._native import *  # noqa: F403
except ImportError as error:
    raise ImportError(
        f"cudnnkit could not load: {error}. If that is a library of NVIDIA's, install "
        "cudnnkit[cu12] or cudnnkit[cu13], for the CUDA that this package was built with."
    ) from error
