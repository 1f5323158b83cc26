"""Compiles extension.cpp against a built libcudnnkit.so, and loads it into PyTorch."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from torch.utils import cpp_extension

HERE = Path(__file__).resolve().parent


def _directory_of(header: str, candidates: Sequence[Path]) -> Path:
    for directory in candidates:
        if (directory / header).is_file():
            return directory
    looked = ", ".join(map(str, candidates))
    raise FileNotFoundError(f"{header} is in none of {looked}. Pass its directory in `includes`.")


def _nvidia_includes(first: Sequence[Path]) -> list[Path]:
    """Where the CUDA and cuDNN headers are."""
    wheels = [path for root in sys.path for path in sorted(Path(root).glob("nvidia/*/include"))]
    roots = [cpp_extension.CUDA_HOME, os.environ.get("CONDA_PREFIX"), "/usr/local/cuda", "/usr"]
    installed = [Path(root, "include") for root in roots if root]
    multiarch = sorted(Path("/usr/include").glob("*-linux-gnu"))
    return [
        # The runtime's wheel lacks the crt/ headers that it needs, so prefer a toolkit.
        _directory_of("cuda_runtime_api.h", [*first, *installed, *wheels]),
        _directory_of("crt/host_defines.h", [*first, *installed, *wheels]),
        _directory_of("cudnn.h", [*first, *wheels, *installed, *multiarch]),
    ]


def load(library: Path, includes: Sequence[Path] = (), build_directory: Path | None = None) -> None:
    """Makes torch.ops.cudnnkit available. Only the first call, or one after an edit, compiles.

    The library must be built for the major version of CUDA that PyTorch uses. PyTorch has already
    loaded its own cuDNN, and the library shares that one.
    """
    library = library.resolve(strict=True)
    if build_directory is not None:
        build_directory.mkdir(parents=True, exist_ok=True)
    directories = [HERE.parents[1] / "include", *includes, *_nvidia_includes(includes)]
    cpp_extension.load(
        name="cudnnkit_extension",
        sources=[str(HERE / "extension.cpp")],
        extra_include_paths=[str(directory) for directory in dict.fromkeys(directories)],
        # There is no device code, so nvcc is not needed. The CUDA runtime comes with c10_cuda.
        with_cuda=False,
        extra_ldflags=[str(library), f"-Wl,-rpath,{library.parent}", "-lc10_cuda"],
        build_directory=None if build_directory is None else str(build_directory),
        is_python_module=False,
    )
