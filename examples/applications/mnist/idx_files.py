"""Writes small data sets in MNIST's format, for the tests."""

from __future__ import annotations

import random
import struct
from collections.abc import Sequence
from pathlib import Path

SIDE = 28
SQUARE = 4
CLASSES = 10


def idx(sizes: Sequence[int], data: bytes) -> bytes:
    """An IDX file of unsigned bytes. `data` need not agree with `sizes`."""
    return struct.pack(f">{1 + len(sizes)}I", 0x0800 + len(sizes), *sizes) + data


def learnable_files(train: int, test: int) -> dict[str, bytes]:
    """The four files by name. Each image is noise over its class's pattern of bright squares."""
    generator = random.Random(0)
    squares = SIDE // SQUARE
    patterns = [generator.getrandbits(squares * squares) for _ in range(CLASSES)]
    square_at = [y // SQUARE * squares + x // SQUARE for y in range(SIDE) for x in range(SIDE)]

    def image(label: int) -> bytes:
        bright = (patterns[label] >> square & 1 for square in square_at)
        return bytes(128 * bit + generator.getrandbits(7) for bit in bright)

    files = {}
    for prefix, count in (("train", train), ("t10k", test)):
        labels = bytes(generator.randrange(CLASSES) for _ in range(count))
        pixels = b"".join(map(image, labels))
        files[f"{prefix}-images-idx3-ubyte"] = idx((count, SIDE, SIDE), pixels)
        files[f"{prefix}-labels-idx1-ubyte"] = idx((count,), labels)
    return files


def write(directory: Path, files: dict[str, bytes]) -> None:
    for name, contents in files.items():
        (directory / name).write_bytes(contents)
