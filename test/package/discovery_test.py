"""Tests the search for cuDNN and CUDA on small imitations of real installations."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "build-support"))

import nvidia_flags
import nvidia_search
import stack
from nvidia_layout import MULTIARCH

ANY_CARD = stack.Needs((13, 12), volta=False)
VOLTA = stack.Needs((12,), volta=True)


def write(path: Path, text: str = "") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def add_cudnn(include: Path, lib: Path, minor: int, cuda: int) -> None:
    write(include / "cudnn.h")
    write(
        include / "cudnn_version.h",
        f"#define CUDNN_MAJOR 9\n#define CUDNN_MINOR {minor}\n#define CUDNN_PATCHLEVEL 0\n",
    )
    lib.mkdir(parents=True, exist_ok=True)
    subprocess.run(
        ["cc", "-shared", "-x", "c", "-", "-o", lib / "libcudnn.so.9"],
        input=f"long cudnnGetVersion(void) {{ return {90000 + minor * 100}; }}"
        f"long cudnnGetCudartVersion(void) {{ return {cuda * 1000}; }}",
        text=True,
        check=True,
    )


def add_cuda(root: Path, major: int, split: bool = False) -> None:
    """`split` gives each part a folder of its own, as the wheels of CUDA 12 do."""
    files = {
        "cuda_runtime": ["include/cuda_runtime_api.h", f"lib/libcudart.so.{major}"],
        "cuda_nvcc": ["include/crt/host_defines.h"],
        "cuda_nvrtc": [
            "include/nvrtc.h",
            f"lib/libnvrtc.so.{major}",
            f"lib/libnvrtc-builtins.so.{major}.0",
        ],
        "cublas": ["include/cublas_v2.h", f"lib/libcublasLt.so.{major}"],
    }
    for part, names in files.items():
        for name in names:
            write(root / (part if split else "") / name, f"#define CUDART_VERSION {major}000\n")


class Discovery(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        top = Path(folder.name)
        self.toolkit, self.usr, self.wheels = top / "cuda", top / "usr", top / "site/nvidia"
        self.roots = [self.toolkit, self.usr, self.wheels]
        for patch in (
            mock.patch.object(nvidia_search, "cuda_roots", return_value=self.roots),
            mock.patch.dict(os.environ, {"PATH": os.environ["PATH"]}, clear=True),
        ):
            patch.start()
            self.addCleanup(patch.stop)

    def add_system_cudnn(self, minor: int, cuda: int) -> None:
        add_cudnn(self.usr / "include" / MULTIARCH, self.usr / "lib" / MULTIARCH, minor, cuda)

    def add_cudnn_wheel(self, minor: int, cuda: int) -> None:
        add_cudnn(self.wheels / "cudnn/include", self.wheels / "cudnn/lib", minor, cuda)

    def settings(self, cudnn: Path | None = None, cuda: Path | None = None) -> dict:
        return nvidia_flags.settings(*nvidia_search.find(cudnn, cuda))

    def to_fetch(self, needs: stack.Needs) -> list[str]:
        return stack.missing_wheels(needs, *stack.choose(needs, self.roots, self.roots))

    def test_system_packages_come_before_wheels(self) -> None:
        add_cuda(self.toolkit, 13)
        self.add_system_cudnn(14, cuda=13)
        self.add_cudnn_wheel(19, cuda=13)
        self.assertEqual(self.settings()["cudnn_version"], ["9.14.0"])

    def test_cudnn_h_may_be_apart_from_the_headers_it_includes(self) -> None:
        add_cuda(self.toolkit, 13)
        self.add_system_cudnn(14, cuda=13)
        (self.usr / "include" / MULTIARCH / "cudnn.h").rename(self.usr / "include/cudnn.h")
        found = self.settings()
        self.assertEqual(found["cudnn_include_dir"], [self.usr / "include"])
        self.assertIn(self.usr / "include" / MULTIARCH, found["include_dirs"])

    def test_a_given_cudnn_comes_before_the_toolkits_own(self) -> None:
        add_cuda(self.toolkit, 13)
        add_cudnn(self.toolkit / "include", self.toolkit / "lib", 14, cuda=13)
        self.add_cudnn_wheel(19, cuda=13)
        for root in (self.wheels / "cudnn", self.wheels, self.wheels.parent):
            found = self.settings(cudnn=root)
            self.assertEqual(found["include_dirs"][0], self.wheels / "cudnn/include")
            self.assertEqual(found["run_path"], [self.wheels / "cudnn/lib", self.toolkit / "lib"])

    def test_pytorchs_wheels_lack_headers_so_the_toolkit_is_used(self) -> None:
        add_cuda(self.toolkit, 13)
        add_cuda(self.wheels / "cu13", 13)
        (self.wheels / "cu13/include/crt/host_defines.h").unlink()
        self.add_cudnn_wheel(19, cuda=13)
        found = self.settings(cudnn=self.wheels / "cudnn")
        self.assertEqual(found["cudart"], [self.toolkit / "lib/libcudart.so.13"])

    def test_cuda_follows_the_major_version_of_cudnn(self) -> None:
        add_cuda(self.toolkit, 13)
        add_cuda(self.wheels / "cu13", 13)
        add_cuda(self.wheels, 12, split=True)
        self.add_system_cudnn(10, cuda=12)
        found = self.settings()
        self.assertEqual(found["cuda_version"], ["12.0"])
        self.assertNotIn(self.wheels / "cu13/include", found["include_dirs"])
        self.assertEqual(found["warnings"], [])

    def test_libraries_that_dlopen_would_miss_are_linked(self) -> None:
        add_cuda(self.wheels, 12, split=True)
        self.add_cudnn_wheel(10, cuda=12)
        nvrtc = ["libnvrtc.so.12", "libnvrtc-builtins.so.12.0"]
        self.assertEqual([path.name for path in self.settings()["preloads"]], nvrtc)
        self.add_system_cudnn(10, cuda=12)  # This one has no run path to the cuBLAS wheel.
        names = [path.name for path in self.settings()["preloads"]]
        self.assertEqual(names, [*nvrtc, "libcublasLt.so.12"])

    def test_a_mismatched_pair_is_a_warning(self) -> None:
        add_cuda(self.toolkit, 13)
        self.add_cudnn_wheel(10, cuda=12)
        self.assertIn("built for CUDA 12", self.settings()["warnings"][0])

    def test_another_cudnn_on_the_library_path_is_a_warning(self) -> None:
        add_cuda(self.toolkit, 13)
        self.add_system_cudnn(14, cuda=13)
        self.add_cudnn_wheel(19, cuda=13)
        os.environ["LD_LIBRARY_PATH"] = str(self.wheels / "cudnn/lib")
        self.assertIn("LD_LIBRARY_PATH", self.settings()["warnings"][0])

    def test_headers_and_library_must_agree(self) -> None:
        add_cuda(self.toolkit, 13)
        self.add_cudnn_wheel(19, cuda=13)
        add_cudnn(self.usr / "include", self.wheels / "cudnn/lib", 14, cuda=13)
        with self.assertRaisesRegex(nvidia_search.NotFoundError, "headers are 9.19.0 but .* 9.14"):
            self.settings()

    def test_a_given_root_is_never_replaced(self) -> None:
        add_cuda(self.toolkit, 13)
        self.add_system_cudnn(14, cuda=13)
        with self.assertRaisesRegex(nvidia_search.NotFoundError, "no cudnn.h\nPass -Dcudnn_root"):
            self.settings(cudnn=self.toolkit)
        with self.assertRaisesRegex(nvidia_search.NotFoundError, "Pass -Dcudatoolkit_root"):
            self.settings(cuda=self.usr)

    def test_the_package_takes_the_cudnn_of_its_environment(self) -> None:
        add_cuda(self.toolkit, 13)
        self.add_system_cudnn(14, cuda=13)
        self.add_cudnn_wheel(19, cuda=13)
        cudnn, _ = nvidia_flags.find_for_package(None, None, self.wheels.parent)
        self.assertEqual(cudnn.library, self.wheels / "cudnn/lib/libcudnn.so.9")

    def test_the_package_says_what_to_install(self) -> None:
        def advice() -> list[str]:
            with self.assertRaises(nvidia_search.NotFoundError) as raised:
                nvidia_flags.find_for_package(None, None, self.wheels.parent)
            return str(raised.exception).rpartition("pip install ")[2].split()

        self.assertIn("nvidia-cudnn-cu12==9.10.2.21", advice())
        add_cuda(self.toolkit, 13)
        self.add_cudnn_wheel(10, cuda=12)  # As PyTorch brings it, with no headers of that CUDA.
        self.assertIn("nvidia-cuda-nvcc-cu12", advice())
        self.assertNotIn("cudnn", " ".join(advice()))

    def test_only_the_missing_half_is_fetched(self) -> None:
        self.assertEqual(len(self.to_fetch(ANY_CARD)), 2 + len(stack.CUDA_WHEELS[13]))
        add_cuda(self.toolkit, 12)
        self.assertEqual(self.to_fetch(ANY_CARD), [stack.CUDNN_WHEEL[12]])
        self.add_system_cudnn(10, cuda=12)
        self.assertEqual(self.to_fetch(ANY_CARD), [])
        self.assertEqual(self.to_fetch(VOLTA), [])

    def test_server_wheels_are_not_fetched_on_a_jetson(self) -> None:
        with mock.patch.object(stack, "JETSON_RELEASE_FILE", Path(__file__)), mock.patch.object(
            subprocess, "run"
        ) as pip:
            with self.assertRaisesRegex(SystemExit, "Jetson.*nvidia-jetpack"):
                stack.fetch([stack.CUDNN_WHEEL[12]], self.toolkit / "wheels")
            pip.assert_not_called()

    def test_volta_takes_nothing_that_dropped_it(self) -> None:
        add_cuda(self.toolkit, 13)
        self.add_system_cudnn(14, cuda=12)
        others = [wheel for wheel in stack.CUDA_WHEELS[12] if "nvrtc" not in wheel]
        self.assertCountEqual(
            self.to_fetch(VOLTA),
            [stack.CUDNN_WHEEL[12], stack.CUBLAS_WHEEL[12], stack.VOLTA_NVRTC_WHEEL, *others],
        )

    def test_blackwell_takes_no_cuda_that_predates_it(self) -> None:
        add_cuda(self.toolkit, 12)
        blackwell = stack.Needs((13, 12), volta=False, oldest_cuda=stack.FIRST_CUDA_FOR_BLACKWELL)
        self.assertCountEqual(
            self.to_fetch(blackwell),
            [stack.CUDNN_WHEEL[13], stack.CUBLAS_WHEEL[13], *stack.CUDA_WHEELS[13]],
        )

    def test_cudnn_before_9_1_is_refused(self) -> None:
        add_cuda(self.toolkit, 12)
        self.add_system_cudnn(0, cuda=12)
        with self.assertRaisesRegex(nvidia_search.NotFoundError, "9.0.0 is older than 9.1"):
            self.settings()


if __name__ == "__main__":
    unittest.main()
