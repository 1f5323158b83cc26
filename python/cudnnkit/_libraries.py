"""Loads the libraries of NVIDIA's that PyTorch would, so that a process never holds two cuDNNs."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterator
from pathlib import Path

CUDA = "@CUDA_MAJOR@"  # The build fills in the major version that it links.
CUDNN = "libcudnn.so.9"
NEEDED = [f"libcudart.so.{CUDA}", f"libnvrtc-builtins.so.{CUDA}.*", f"libnvrtc.so.{CUDA}"]


def _load(pattern: str) -> ctypes.CDLL | None:
    """The library that the process has, or else the one in NVIDIA's wheels."""
    wheels = (path for folder in sys.path for path in Path(folder).glob(f"nvidia/*/lib/{pattern}"))
    path = next(wheels, None)
    with contextlib.suppress(OSError):
        return ctypes.CDLL(path.name if path else pattern, os.RTLD_NOLOAD)
    return ctypes.CDLL(str(path)) if path else None


@contextlib.contextmanager
def loaded() -> Iterator[None]:
    """Gives the remedy if the extension cannot be imported inside it."""
    ctypes.CDLL("libstdc++.so.6")  # Python finds a conda environment's, which its PyTorch needs.
    cudnn = _load(CUDNN)
    theirs = str(cudnn.cudnnGetCudartVersion() // 1000) if cudnn else CUDA
    if theirs != CUDA:
        raise ImportError(
            f"cudnnkit was built for CUDA {CUDA}, but the cuDNN here is for CUDA {theirs}. Build "
            "it here, by `pip install --force-reinstall --no-cache-dir` of its source. "
            f"Or install cudnnkit[cu{CUDA}], and a PyTorch for CUDA {CUDA} if you use one."
        )
    for pattern in NEEDED:
        _load(pattern)
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"cudnnkit could not load: {error}. If that is a library of NVIDIA's, install "
            f"cudnnkit[cu{CUDA}]."
        ) from error
