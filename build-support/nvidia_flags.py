"""Prints, as KEY=VALUE lines for Meson, how to compile, link and load one cuDNN and one CUDA."""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from nvidia_layout import MULTIARCH, Cuda, Cudnn, dotted, read_cudnn, unique
from nvidia_search import NotFoundError, find, matches, usable
from stack import CUDA_WHEELS, CUDNN_WHEEL

# Naming one of these with -isystem breaks the standard library's #include_next.
DEFAULT_INCLUDE_DIRS = [
    Path("/usr/include"),
    Path("/usr/include", MULTIARCH),
    Path("/usr/local/include"),
]
DEFAULT_LIBRARY_DIRS = [Path("/usr/lib"), Path("/usr/lib64"), Path("/usr/lib", MULTIARCH)]


def loader_cache() -> dict[str, Path]:
    """The file that the loader takes for each name when nothing else directs it."""
    ldconfig = shutil.which("ldconfig", path=f"/sbin:/usr/sbin:{os.defpath}")
    if ldconfig is None:
        return {}
    text = subprocess.run([ldconfig, "-p"], capture_output=True, text=True, check=False).stdout
    entries = re.findall(r"^\s+(\S+) \(.*\) => (.+)$", text, re.MULTILINE)
    return {name: Path(path) for name, path in reversed(entries)}


def hidden_by(folder: Path, files: list[Path]) -> list[Path]:
    """The files for which a search of `folder` would find a different one of the same name."""
    return [f for f in files if os.path.isfile(folder / f.name) and not f.samefile(folder / f.name)]


def search_order(folders: list[Path], files: list[Path]) -> list[Path]:
    """A toolkit often holds a cuDNN of its own, so folders that hide a chosen file go last."""
    return sorted(unique(folders), key=lambda folder: bool(hidden_by(folder, files)))


def preloads(cudnn: Cudnn, cuda: Cuda) -> list[Path]:
    """Libraries that cuDNN or NVRTC will dlopen and might not find.

    A program's run path does not serve its libraries' dlopen calls, but a library that is already
    loaded does. So these are linked, though nothing calls them.
    """
    cache = loader_cache()
    wanted = [cuda.nvrtc, cuda.nvrtc_builtins]
    # cuBLASLt is slow to load, so it is left out where cuDNN's own run path leads to it.
    if cuda.cublas_lt:
        own = cudnn.library.parent
        reach = [own, own / "../../cublas/lib", own / f"../../cu{cuda.version[0]}/lib"]
        if not any(os.path.isfile(folder / cuda.cublas_lt.name) for folder in reach):
            wanted.append(cuda.cublas_lt)
    return [
        path
        for path in filter(None, wanted)
        if path.name not in cache or cache[path.name].resolve() != path.resolve()
    ]


def warnings(cudnn: Cudnn, cuda: Cuda, libraries: list[Path]) -> list[str]:
    found = []
    if not matches(cudnn, cuda):
        found.append(
            f"{cudnn.library} was built for CUDA {cudnn.cuda_major}, but only CUDA "
            f"{dotted(cuda.version)} was found. Engines that need NVRTC or cuBLAS may not load; "
            "pass a cudnn_root and a cudatoolkit_root that match."
        )
    for folder in filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":")):
        found += [
            f"LD_LIBRARY_PATH holds {folder}, so programs will load its {path.name} and not "
            f"{path}. Take that folder out, or put {path.parent} before it."
            for path in hidden_by(Path(folder), libraries)
        ]
        libraries = [path for path in libraries if not os.path.isfile(Path(folder, path.name))]
    return found


def settings(cudnn: Cudnn, cuda: Cuda) -> dict[str, list[object]]:
    headers = [cudnn.include_dirs[0] / "cudnn.h", cuda.include_dirs[0] / "cuda_runtime_api.h"]
    includes = search_order(cudnn.include_dirs + cuda.include_dirs, headers)

    optional = [cuda.nvrtc_builtins, cuda.cublas, cuda.cublas_lt]
    libraries = [cudnn.library, cuda.cudart, cuda.nvrtc, *filter(None, optional)]
    run_path = search_order([path.parent for path in libraries], libraries)
    if not any(hidden_by(folder, libraries) for folder in run_path):
        run_path = [folder for folder in run_path if folder not in DEFAULT_LIBRARY_DIRS]

    return {
        "cudnn_version": [dotted(cudnn.version)],
        "cudnn_include_dir": [cudnn.include_dirs[0]],
        "cudnn": [cudnn.library],
        "cuda_version": [dotted(cuda.version)],
        "cudart": [cuda.cudart],
        "nvrtc": [cuda.nvrtc],
        "cublas": [cuda.cublas] if cuda.cublas else [],
        "include_dirs": [folder for folder in includes if folder not in DEFAULT_INCLUDE_DIRS],
        "run_path": [*run_path],
        "preloads": [*preloads(cudnn, cuda)],
        "warnings": [*warnings(cudnn, cuda, libraries)],
    }


def find_for_package(
    cudnn_root: Path | None, cuda_root: Path | None, packages: Path
) -> tuple[Cudnn, Cuda]:
    """The package will load the cuDNN of its environment, so it must be built for that one."""
    own = next(usable([packages / "nvidia"], read_cudnn, []), None)
    try:
        cudnn, cuda = find(cudnn_root or (own.root if own else None), cuda_root)
        if matches(cudnn, cuda):
            return cudnn, cuda
        lack = f"{cudnn.library} is for CUDA {cudnn.cuda_major}, whose headers were not found."
    except NotFoundError as error:
        lack = str(error)
    major = (own and own.cuda_major) or 12  # CUDA 12 serves the most cards.
    # With no versions, pip keeps those that PyTorch has chosen.
    wheels = [wheel.partition("==")[0] for wheel in CUDA_WHEELS[major]]
    wheels += [] if own else [CUDNN_WHEEL[major]]
    raise NotFoundError(
        f"{lack}\nFor the Python package, first run:\n  pip install {' '.join(wheels)}"
    )


def root_option(text: str) -> Path | None:
    return Path(os.path.abspath(os.path.expanduser(text))) if text else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cudnn-root", type=root_option)
    parser.add_argument("--cuda-root", type=root_option)
    parser.add_argument("--packages", type=root_option, help="where the Python package will go")
    options = parser.parse_args()
    try:
        if options.packages:
            cudnn, cuda = find_for_package(options.cudnn_root, options.cuda_root, options.packages)
            # Linking NVRTC's builtins would tie the package to one minor version of NVRTC, so
            # the extension opens that library when it is imported.
            cuda = replace(cuda, nvrtc_builtins=None)
        else:
            cudnn, cuda = find(options.cudnn_root, options.cuda_root)
    except NotFoundError as error:
        sys.exit(str(error))
    for key, values in settings(cudnn, cuda).items():
        for value in values:
            print(f"{key}={value}")


if __name__ == "__main__":
    main()
