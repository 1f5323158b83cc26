"""Chooses a cuDNN and a CUDA that belong together from the places where people install them."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path
from typing import Callable, Iterator, TypeVar

from nvidia_layout import Cuda, Cudnn, UnusableError, dotted, read_cuda, read_cudnn, unique

T = TypeVar("T")

OLDEST_CUDNN = (8, 9)


class NotFoundError(Exception):
    """Says where the search looked and what to pass."""


def _from_environment(*names: str) -> list[Path]:
    return [Path(os.environ[name]).absolute() for name in names if os.environ.get(name)]


def _wheel_roots() -> list[Path]:
    # Meson may run under another Python than the environment that holds the wheels.
    folders = [Path(entry) for entry in sys.path[1:] if entry]  # The first is this script's.
    for prefix in _from_environment("VIRTUAL_ENV", "CONDA_PREFIX"):
        folders += sorted(prefix.glob("lib/python3*/site-packages"))
    return [
        folder / "nvidia"
        for folder in folders
        if folder.name.endswith("-packages") or os.path.isdir(folder / "nvidia")
    ]


def cuda_roots() -> list[Path]:
    roots = _from_environment("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX")
    if nvcc := shutil.which("nvcc"):
        roots.append(Path(nvcc).resolve().parent.parent)
    roots += [Path("/usr/local/cuda"), Path("/opt/cuda"), Path("/usr"), Path("/usr/local")]
    roots += sorted(Path("/usr/local").glob("cuda-*"), reverse=True)
    return unique(roots + _wheel_roots())


def cudnn_roots() -> list[Path]:
    return unique(_from_environment("CUDNN_ROOT", "CUDNN_PATH") + cuda_roots())


def usable(roots: list[Path], read: Callable[[Path], T], log: list[str]) -> Iterator[T]:
    """What each root holds, in order. `log` gets a line for each root that is passed over."""
    for root in roots:
        try:
            if not os.path.isdir(root):
                raise UnusableError("no such folder")
            yield read(root)
        except (UnusableError, OSError) as reason:
            log.append(f"  {root}: {reason}")


def _read_supported_cudnn(root: Path) -> Cudnn:
    cudnn = read_cudnn(root)
    if cudnn.version < OLDEST_CUDNN:
        raise UnusableError(f"cuDNN {dotted(cudnn.version)} is older than {dotted(OLDEST_CUDNN)}")
    return cudnn


def cudas_for(cudnn: Cudnn, roots: list[Path], log: list[str]) -> list[Cuda]:
    return list(usable(roots, lambda root: read_cuda(root, cudnn.cuda_major), log))


def matches(cudnn: Cudnn, cuda: Cuda) -> bool:
    return cudnn.cuda_major in (None, cuda.version[0])


def _not_found(name: str, option: str, log: list[str]) -> NotFoundError:
    return NotFoundError(
        "\n".join([f"{name} was not found. Looked in:", *dict.fromkeys(log)])
        + f"\nPass -D{option}=DIR, where DIR holds include/ and lib/, or NVIDIA's Python wheels."
        + "\nOr use ./run, which fetches what is missing."
    )


def find(cudnn_root: Path | None, cuda_root: Path | None) -> tuple[Cudnn, Cuda]:
    """The first pair with one CUDA major version, else the first pair. A given root is final."""
    cudnn_log: list[str] = []
    cuda_log: list[str] = []
    roots = [cudnn_root] if cudnn_root else unique([*filter(None, [cuda_root]), *cudnn_roots()])
    found = False
    unmatched = None
    for cudnn in usable(roots, _read_supported_cudnn, cudnn_log):
        found = True
        beside = cudnn.root.parent if cudnn.root.parent.name == "nvidia" else cudnn.root
        # /usr says nothing about which toolkit is wanted; any other shared folder does.
        near = [] if beside == Path("/usr") else [beside]
        for cuda in cudas_for(
            cudnn, [cuda_root] if cuda_root else unique(near + cuda_roots()), cuda_log
        ):
            if matches(cudnn, cuda):
                return cudnn, cuda
            unmatched = unmatched or (cudnn, cuda)
    if unmatched:
        return unmatched
    if found:
        raise _not_found("CUDA (the runtime and NVRTC)", "cudatoolkit_root", cuda_log)
    raise _not_found("cuDNN", "cudnn_root", cudnn_log)
