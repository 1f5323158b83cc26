"""Reads the cuDNN or the CUDA under one folder, whichever way it was installed."""

from __future__ import annotations

import os
import platform
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

MULTIARCH = f"{platform.machine()}-linux-gnu"
OLDEST_CUDNN = (9, 1)


class UnusableError(Exception):
    """Says what a folder lacks."""


@dataclass(frozen=True)
class Cudnn:
    root: Path
    version: tuple[int, ...]
    include_dirs: list[Path]  # The first holds cudnn.h.
    library: Path
    cuda_major: int | None  # What it was built for; None if the library would not say.


@dataclass(frozen=True)
class Cuda:
    root: Path
    version: tuple[int, ...]
    include_dirs: list[Path]
    cudart: Path
    nvrtc: Path
    nvrtc_builtins: Path | None
    cublas: Path | None
    cublas_lt: Path | None


def dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


def unique(paths: list[Path]) -> list[Path]:
    return list(dict.fromkeys(paths))


def _prefixes(root: Path) -> list[Path]:
    """The root, the per-target trees of toolkits and conda, and the folders of NVIDIA's wheels."""
    wheels = root if root.name == "nvidia" else root / "nvidia"
    targets = [f"{platform.machine()}-linux", "sbsa-linux"]
    return [
        root,
        *(root / "targets" / name for name in targets),
        *sorted(wheels.glob("cu*")),
        wheels / "nvtx",
    ]


def _folders(root: Path, names: list[str]) -> list[Path]:
    folders = [prefix / name for prefix in _prefixes(root) for name in names]
    return [folder for folder in folders if os.path.isdir(folder)]


def _include_dirs(root: Path) -> list[Path]:
    return _folders(root, [f"include/{MULTIARCH}", "include", "include/cccl"])


def _library_dirs(root: Path) -> list[Path]:
    return _folders(root, [f"lib/{MULTIARCH}", "lib64", "lib"])


def _optional(folders: list[Path], name: str) -> Path | None:
    return next((folder / name for folder in folders if os.path.isfile(folder / name)), None)


def _required(folders: list[Path], name: str) -> Path:
    path = _optional(folders, name)
    if path is None:
        raise UnusableError(f"no {name}")
    return path


def _macro(header: Path, name: str) -> int:
    match = re.search(rf"#\s*define\s+{name}\s+(\d+)", header.read_text(errors="replace"))
    if match is None:
        raise UnusableError(f"{header} does not define {name}")
    return int(match[1])


def _ask_cudnn(library: Path) -> tuple[tuple[int, ...], int] | None:
    """The library's version and its CUDA major. A child asks, as a broken cuDNN aborts."""
    script = (
        "import ctypes, sys; cudnn = ctypes.CDLL(sys.argv[1]);"
        "print(cudnn.cudnnGetVersion(), cudnn.cudnnGetCudartVersion())"
    )
    path = [str(library.parent), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    child = subprocess.run(
        [sys.executable, "-c", script, str(library)],
        env={**os.environ, "LD_LIBRARY_PATH": ":".join(path), "CUDNN_LOGLEVEL_DBG": "0"},
        capture_output=True,
        text=True,
        check=False,
    )
    match = re.fullmatch(r"(\d+) (\d+)\n", child.stdout)
    if match is None:
        return None
    number = int(match[1])
    major, rest = divmod(number, 10000 if number >= 90000 else 1000)
    return (major, *divmod(rest, 100)), int(match[2]) // 1000


def read_cudnn(root: Path) -> Cudnn:
    includes = _include_dirs(root)
    header = _required(includes, "cudnn.h")
    versions = _required([header.parent, *includes], "cudnn_version.h")
    version = tuple(_macro(versions, f"CUDNN_{part}") for part in ("MAJOR", "MINOR", "PATCHLEVEL"))
    if version < OLDEST_CUDNN:
        raise UnusableError(f"cuDNN {dotted(version)} is older than {dotted(OLDEST_CUDNN)}")
    # Wheels have no unversioned name, so libraries are always named by their soname.
    library = _required(_library_dirs(root), f"libcudnn.so.{version[0]}")
    answer = _ask_cudnn(library)
    if answer is not None and answer[0][:2] != version[:2]:
        raise UnusableError(f"headers are {dotted(version)} but {library} is {dotted(answer[0])}")
    folders = unique([header.parent, versions.parent])
    return Cudnn(root, version, folders, library, answer[1] if answer else None)


def read_cuda(root: Path, major: int | None = None) -> Cuda:
    """`major` picks one where the wheels of two CUDA releases share a folder."""
    includes = _include_dirs(root)
    runtimes = [folder for folder in includes if _optional([folder], "cuda_runtime_api.h")]
    if not runtimes:
        raise UnusableError("no cuda_runtime_api.h")
    numbers = {
        folder: _macro(folder / "cuda_runtime_api.h", "CUDART_VERSION") for folder in runtimes
    }
    runtime = min(runtimes, key=lambda folder: numbers[folder] // 1000 != major)
    version = (numbers[runtime] // 1000, numbers[runtime] % 1000 // 10)

    # From CUDA 13 the wheels share one folder, nvidia/cu13; before, each has its own.
    if runtime.parent.name == f"cu{version[0]}":
        includes = _include_dirs(runtime.parent)
    else:
        includes = [f for f in includes if not re.search(r"/nvidia/cu\d+/include", str(f))]
    includes = [runtime, *includes]
    libraries = _library_dirs(root)

    folders = [runtime, _required(includes, "nvrtc.h").parent]
    folders.append(_required(includes, "crt/host_defines.h").parent.parent)
    if target := _optional(includes, "nv/target"):  # cuda_fp16.h includes it.
        folders.append(target.parent.parent)
    if nvtx := _optional(includes, "nvtx3/nvToolsExt.h"):
        folders.append(nvtx.parent.parent)
    cublas = None
    if cublas_header := _optional(includes, "cublas_v2.h"):
        folders.append(cublas_header.parent)
        cublas = _optional(libraries, f"libcublas.so.{version[0]}")

    eleven = version[0] == 11  # Its sonames carry a minor version.
    nvrtc = _required(libraries, f"libnvrtc.so.{'11.2' if eleven else version[0]}")
    builtins = nvrtc.parent.glob(f"libnvrtc-builtins.so.{version[0]}.*")
    return Cuda(
        root=root,
        version=version,
        include_dirs=unique(folders),
        cudart=_required(libraries, f"libcudart.so.{'11.0' if eleven else version[0]}"),
        nvrtc=nvrtc,
        nvrtc_builtins=min(builtins, key=lambda path: len(path.name), default=None),
        cublas=cublas,
        cublas_lt=_optional(libraries, f"libcublasLt.so.{version[0]}"),
    )
