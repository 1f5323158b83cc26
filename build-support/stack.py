"""Prints the Meson options of a stack for ./run, after fetching the wheels that it lacks."""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from nvidia_layout import Cuda, Cudnn, read_cuda, read_cudnn
from nvidia_search import cuda_roots, cudas_for, cudnn_roots, matches, usable

# By CUDA major version. The CUDA 12 pair is the last that runs on Pascal and Volta.
CUDNN_WHEEL = {12: "nvidia-cudnn-cu12==9.10.2.21", 13: "nvidia-cudnn-cu13==9.19.0.56"}
CUBLAS_WHEEL = {12: "nvidia-cublas-cu12==12.9.3.13", 13: "nvidia-cublas==13.1.0.3"}
CUDA_WHEELS = {
    12: [
        "nvidia-cuda-runtime-cu12==12.9.79",
        "nvidia-cuda-nvrtc-cu12==12.9.86",
        "nvidia-cuda-nvcc-cu12==12.9.86",  # For the crt/ headers.
        "nvidia-cuda-cccl-cu12==12.9.27",
        "nvidia-nvtx-cu12==12.9.79",
    ],
    13: [
        "nvidia-cuda-runtime==13.0.96",
        "nvidia-cuda-nvrtc==13.0.88",
        "nvidia-cuda-crt==13.0.88",
        "nvidia-cuda-cccl==13.0.85",
        "nvidia-nvtx==13.0.85",
    ],
}
# From 12.8 on, NVRTC can miscompile nested branches. This one lacks only Blackwell.
VOLTA_NVRTC_WHEEL = "nvidia-cuda-nvrtc-cu12==12.6.85"
FIRST_BLACKWELL = 100
FIRST_CUDA_FOR_BLACKWELL = (12, 8)
FIRST_CUDNN_WITH_PROFILES = (9, 8)
FIRST_CUDNN_WITHOUT_VOLTA = (9, 11)
FIRST_DRIVER_FOR_CUDA_13 = 580
JETSON_RELEASE_FILE = Path("/etc/nv_tegra_release")


@dataclass(frozen=True)
class Needs:
    cuda_majors: tuple[int, ...]  # The first is fetched if nothing installed decides.
    volta: bool
    oldest_cuda: tuple[int, ...] = (12, 0)

    def met_by(self, cudnn: Cudnn) -> bool:
        too_new = self.volta and cudnn.version >= FIRST_CUDNN_WITHOUT_VOLTA
        too_old = cudnn.version < FIRST_CUDNN_WITH_PROFILES
        return cudnn.cuda_major in self.cuda_majors and not too_new and not too_old


def choose(
    needs: Needs, cudnn_places: list[Path], cuda_places: list[Path]
) -> tuple[Cudnn | None, Cuda | None]:
    """A whole pair if there is one, else the one half that can be kept."""
    lone_cudnn = None
    for cudnn in filter(needs.met_by, usable(cudnn_places, read_cudnn, [])):
        for cuda in cudas_for(cudnn, cuda_places, []):
            if matches(cudnn, cuda) and cuda.version >= needs.oldest_cuda:
                return cudnn, cuda
        lone_cudnn = lone_cudnn or cudnn
    if lone_cudnn:
        return lone_cudnn, None
    cudas = [
        cuda for cuda in usable(cuda_places, read_cuda, []) if cuda.version >= needs.oldest_cuda
    ]
    return None, next((cuda for cuda in cudas if cuda.version[0] in needs.cuda_majors), None)


def missing_wheels(needs: Needs, cudnn: Cudnn | None, cuda: Cuda | None) -> list[str]:
    major = cuda.version[0] if cuda else (cudnn and cudnn.cuda_major) or needs.cuda_majors[0]
    wheels = [] if cudnn else [CUDNN_WHEEL[major]]
    if not cuda:
        wheels += [
            VOLTA_NVRTC_WHEEL if needs.volta and "nvrtc" in wheel else wheel
            for wheel in CUDA_WHEELS[major]
        ]
    if wheels and not (cuda and cuda.cublas_lt):
        wheels.append(CUBLAS_WHEEL[major])
    return wheels


def fetch(wheels: list[str], folder: Path) -> None:
    """`folder` appears only when whole, so an interrupted download is never used."""
    if JETSON_RELEASE_FILE.exists():
        sys.exit(
            "run: this is a Jetson, and the wheels of cuDNN and CUDA are for servers. Install "
            "JetPack's own, with `apt-get install nvidia-jetpack`. For a cuDNN before 9.8, also "
            "set CUDNNKIT_MESON_ARGS=-Dcudnn_root=/usr."
        )
    print(f"run: fetching into {folder}:", *wheels, sep="\n  ", file=sys.stderr)
    partial = folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile"]
    pip += ["--only-binary=:all:", "--target", str(partial), *wheels]
    if subprocess.run(pip, stdout=sys.stderr, check=False).returncode != 0:
        sys.exit(
            "run: pip could not fetch them. It needs to be installed and to reach PyPI, and the "
            "wheels need glibc 2.27 or later."
        )
    shutil.rmtree(folder, ignore_errors=True)
    partial.rename(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stack", choices=["default", "volta"])
    parser.add_argument("wheels", type=Path, help="where fetched wheels are kept")
    parser.add_argument("--driver", type=int, help="the driver's major version, if there is one")
    parser.add_argument("--card", type=int, default=0, help="the newest card, as 90 for sm_90")
    options = parser.parse_args()

    volta = options.stack == "volta"
    old_driver = options.driver is not None and options.driver < FIRST_DRIVER_FOR_CUDA_13
    needs = Needs((12,) if volta or old_driver else (13, 12), volta)
    if options.card >= FIRST_BLACKWELL and not volta:
        needs = replace(needs, oldest_cuda=FIRST_CUDA_FOR_BLACKWELL)
    folder = options.wheels.absolute()

    def with_wheels() -> tuple[Cudnn | None, Cuda | None]:
        return choose(needs, [*cudnn_roots(), folder], [*cuda_roots(), folder])

    cudnn, cuda = with_wheels()
    if not cudnn or not cuda:
        fetch(missing_wheels(needs, *choose(needs, cudnn_roots(), cuda_roots())), folder)
        cudnn, cuda = with_wheels()
    if not cudnn or not cuda:
        sys.exit(f"run: the libraries in {folder} do not load. cuDNN needs zlib (libz.so.1).")
    print(f"-Dcudnn_root={cudnn.root}")
    print(f"-Dcudatoolkit_root={cuda.root}")


if __name__ == "__main__":
    main()
