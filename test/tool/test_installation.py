"""Broken installations: test_installation.py TOOL LIBCUDNN CUDA_MAJOR."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TOOL, CUDNN, CUDA_MAJOR = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
RUN = Path(__file__).resolve().parents[2] / "run"
BROKEN = 4
EXPLAIN = [TOOL, "explain", "--gpu", "a100", "conv", "x=8x64x28x28", "w=64x64x3x3"]


class InFolder(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def expect(self, command: list, variables: dict, status: "int | None", *words: str) -> str:
        done = subprocess.run(
            command, env={**os.environ, **variables}, capture_output=True, text=True, check=False
        )
        output = done.stdout + done.stderr
        self.assertIn(done.returncode, (0, BROKEN) if status is None else (status,), output)
        for word in words:
            self.assertIn(word, output)
        return output


class Libraries(InFolder):
    """An empty file stands for a missing library, as it hides any copy in the system's folders."""

    def first_in_path(self) -> dict:
        earlier = os.environ.get("LD_LIBRARY_PATH")
        return {"LD_LIBRARY_PATH": ":".join(filter(None, [str(self.folder), earlier]))}

    def test_without_cublaslt_there_is_a_remedy_and_no_abort(self) -> None:
        name = f"libcublasLt.so.{CUDA_MAJOR}"
        (self.folder / name).touch()
        for command in (EXPLAIN, [TOOL, "doctor"]):
            self.expect(command, self.first_in_path(), BROKEN, name, "pip: nvidia-cublas")

    def test_a_part_that_a_folder_of_links_lacks_is_named(self) -> None:
        for library in CUDNN.parent.glob("libcudnn*.so*"):
            if "precompiled" not in library.name:
                (self.folder / library.name).symlink_to(library)
        for ending in (".so", ".so.9"):
            (self.folder / f"libcudnn_engines_precompiled{ending}").touch()
        words = ("libcudnn_engines_precompiled.so.9", "Install the whole of cuDNN")
        self.expect([TOOL, "doctor"], self.first_in_path(), BROKEN, *words)
        relu = [TOOL, "explain", "--gpu", "a100", "pointwise", "x=4", "then=relu"]
        # Some versions plan without that part, and then the report warns. Others refuse.
        self.expect(relu, self.first_in_path(), None, *words)


class StartScript(InFolder):
    def with_program(self, name: str, script: str) -> dict:
        (self.folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.folder / name).chmod(0o755)
        return {
            "PATH": f"{self.folder}:{os.environ['PATH']}",
            "CUDNNKIT_BUILD_DIR": str(self.folder / "build"),
            "CUDNNKIT_MESON_ARGS": "",
        }

    def test_an_old_driver_is_refused_before_anything_is_fetched(self) -> None:
        self.with_program("python3", "echo fetching; exit 1")
        variables = self.with_program(
            "nvidia-smi", "case $1 in *driver_version) echo 470.256.02 ;; *) exit 2 ;; esac"
        )
        output = self.expect([RUN, "demo"], variables, BROKEN, "470.256.02", "525.60.13")
        self.assertNotIn("fetching", output)

    def test_the_stack_may_follow_the_command(self) -> None:
        self.with_program("meson", "echo 1.0.0")
        variables = self.with_program("python3", 'echo "asked for $3" >&2; exit 1')
        self.expect([RUN, "demo", "--stack", "volta"], variables, BROKEN, "asked for volta")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
