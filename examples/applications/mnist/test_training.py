"""Runs the MNIST program on a data set, and exits with its status."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from idx_files import learnable_files, write

SKIPPED = 77
DEBIAN_FASHION_MNIST = "/usr/share/datasets/fashion-mnist"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=["generated", "fashion"])
    parser.add_argument("command", nargs=argparse.REMAINDER, help="the program and its options")
    arguments = parser.parse_args()

    if arguments.data == "generated":
        with tempfile.TemporaryDirectory() as directory:
            # Neither count is a whole number of batches.
            write(Path(directory), learnable_files(train=4000, test=700))
            return subprocess.call([*arguments.command, "--data", directory])

    directory = os.environ.get("FASHION_MNIST_DIR", DEBIAN_FASHION_MNIST)
    if not Path(directory).is_dir():
        print(f"Skipped: no {directory}. Install dataset-fashion-mnist, or set FASHION_MNIST_DIR.")
        return SKIPPED
    return subprocess.call([*arguments.command, "--data", directory])


if __name__ == "__main__":
    sys.exit(main())
