"""Gives the ResNet example good and damaged files. Needs no GPU. The argument is the program."""

import json
import math
import struct
import subprocess
import sys
import tempfile
import unittest
import zlib
from pathlib import Path

PROGRAM = sys.argv.pop(1)


def grey_png(width: int, height: int, rows: int) -> bytes:
    def chunk(data: bytes) -> bytes:
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress(bytes(rows * (width + 1)))
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, (header, pixels, b"IEND")))


IMAGE = grey_png(300, 31, 31)


def small_resnet() -> dict:
    shapes = {"fc.weight": [10, 8], "fc.bias": [10]}

    def layer(conv: str, norm: str, inputs: int) -> None:
        shapes[conv + ".weight"] = [8, inputs, 3, 3]
        for part in ("weight", "bias", "running_mean", "running_var"):
            shapes[f"{norm}.{part}"] = [8]

    layer("conv1", "bn1", 3)
    for stage in range(1, 5):
        for conv, norm in (("conv1", "bn1"), ("conv2", "bn2"), ("downsample.0", "downsample.1")):
            layer(f"layer{stage}.0.{conv}", f"layer{stage}.0.{norm}", 8)
    return shapes


def safetensors(shapes: dict, changes: dict) -> bytes:
    header, end = {"__metadata__": {"format": "pt"}}, 0
    for name, shape in shapes.items():
        offsets = [end, end + 4 * math.prod(shape)]
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": offsets}
        header[name].update(changes if name == "fc.bias" else {})
        end = offsets[1]
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + bytes(end)


WEIGHTS = safetensors(small_resnet(), {})


def explain(weights: bytes, image: bytes) -> subprocess.CompletedProcess:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "model.safetensors"), Path(folder, "photo.png")]
        files[0].write_bytes(weights)
        files[1].write_bytes(image)
        command = [PROGRAM, *files, "--gpu", "v100", "--explain"]
        return subprocess.run(command, capture_output=True, text=True, check=False)


class Input(unittest.TestCase):
    def refused(self, words: str, weights: bytes = WEIGHTS, image: bytes = IMAGE) -> None:
        result = explain(weights, image)
        self.assertEqual(result.returncode, 2, result.stderr)
        self.assertIn(words, result.stderr)
        self.assertIn("model.safetensors" if image == IMAGE else "photo.png", result.stderr)

    def test_good_files_are_planned(self) -> None:
        result = explain(WEIGHTS, IMAGE)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("Route for", result.stdout)

    def test_cut_weights(self) -> None:
        self.refused("not a safetensors file", b"")
        self.refused("ends before its header", WEIGHTS[:100])
        self.refused("ends before layer4.0.downsample.1.running_var", WEIGHTS[:-1])

    def test_another_kind_of_file(self) -> None:
        self.refused("not a safetensors file", b"version https://git-lfs.github.com/spec/v1\n")
        self.refused("header is damaged", WEIGHTS[:20] + b"\xff" + WEIGHTS[21:])

    def test_damaged_entries(self) -> None:
        for changes in (
            {"shape": [11]},
            {"shape": [-10]},
            {"shape": [2**62, 2**62]},
            {"shape": "ten"},
            {"data_offsets": [40, 0]},
            {"data_offsets": [2**63, 2**63 + 40]},
            {"data_offsets": [0]},
            {"dtype": "I32"},
        ):
            with self.subTest(changes):
                self.refused("fc.bias", safetensors(small_resnet(), changes))

    def test_missing_tensors(self) -> None:
        for name in ("conv1.weight", "layer3.0.bn2.running_var", "layer2.0.downsample.0.weight"):
            shapes = small_resnet()
            del shapes[name]
            self.refused("no floating-point tensor " + name, safetensors(shapes, {}))

    def test_sizes_that_do_not_fit(self) -> None:
        shapes = {**small_resnet(), "layer1.0.conv2.weight": [8, 5, 3, 3]}
        self.refused("layer1.0.conv2.weight [8,5,3,3]", safetensors(shapes, {}))

    def test_images(self) -> None:
        for image in (b"", b"\xff\xd8\xff\xe0", IMAGE[:-20], grey_png(300, 31, 30)):
            self.refused("must be a JPEG or a PNG", image=image)
        self.refused("large", image=grey_png(99999, 99999, 1))


if __name__ == "__main__":
    unittest.main()
