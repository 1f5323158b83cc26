"""Builds the extension and runs its tests. Exits with 77 if there is no PyTorch or no GPU."""

import argparse
import importlib.util
import os
import sys
import unittest
from pathlib import Path

SKIPPED = 77


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="libcudnnkit.so")
    parser.add_argument("--build-directory", type=Path, help="default: PyTorch's extension cache")
    parser.add_argument(
        "--include", type=Path, action="append", default=[], help="for CUDA or cuDNN headers"
    )
    arguments = parser.parse_args()

    if importlib.util.find_spec("torch") is None:
        print(f"Skipped: {sys.executable} has no PyTorch.")
        return SKIPPED
    if not importlib.import_module("torch").cuda.is_available():
        print("PyTorch finds no GPU, and this example needs one.")
        return 1 if os.environ.get("CUDNNKIT_REQUIRE_GPU") == "1" else SKIPPED

    builder = importlib.import_module("build_extension")
    builder.load(arguments.library, arguments.include, arguments.build_directory)
    tests = unittest.defaultTestLoader.loadTestsFromName("test_extension")
    return 0 if unittest.TextTestRunner(verbosity=2).run(tests).wasSuccessful() else 1


if __name__ == "__main__":
    sys.exit(main())
