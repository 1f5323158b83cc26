"""How the MNIST program treats its files and options. Needs no GPU. Usage: test_input.py PROGRAM"""

from __future__ import annotations

import gzip
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from idx_files import SIDE, idx, learnable_files, write

IMAGES = "train-images-idx3-ubyte"
LABELS = "train-labels-idx1-ubyte"
COUNT = 20


class InputTest(unittest.TestCase):
    program: str

    def setUp(self) -> None:
        self.files = learnable_files(train=COUNT, test=7)

    def run_program(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        with tempfile.TemporaryDirectory() as directory:
            write(Path(directory), self.files)
            command = [self.program, *arguments]
            return subprocess.run(
                command, cwd=directory, capture_output=True, text=True, check=False
            )

    def assert_read(self, files: dict[str, bytes]) -> None:
        pixels = self.files[IMAGES][16:]
        self.files = files
        result = self.run_program("--data", ".", "--check-data")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn(f"{COUNT} training images, 7 test images", result.stdout)
        self.assertAlmostEqual(float(result.stdout.split()[-1]), sum(pixels) / len(pixels), 2)

    def assert_refused(self, *words: str, arguments: tuple[str, ...] = ("--data", ".")) -> None:
        result = self.run_program(*arguments)
        self.assertEqual(result.returncode, 2, result.stderr)
        for word in words:
            self.assertIn(word, result.stderr)

    def test_plain_files(self) -> None:
        self.assert_read(self.files)

    def test_gzipped_files(self) -> None:
        self.assert_read({f"{name}.gz": gzip.compress(data) for name, data in self.files.items()})

    def test_dotted_names(self) -> None:
        self.assert_read({name.replace("-idx", ".idx"): data for name, data in self.files.items()})

    def test_missing_directory(self) -> None:
        self.assert_refused("absent", "not a directory", arguments=("--data", "absent"))

    def test_missing_file(self) -> None:
        del self.files[LABELS]
        self.assert_refused(LABELS, "train-labels.idx1-ubyte")

    def test_truncated_file(self) -> None:
        whole = self.files[IMAGES]
        packed = gzip.compress(whole)
        for data in (b"", whole[:10], whole[:-1], packed[: len(packed) // 2], packed[:-4]):
            with self.subTest(size=len(data)):
                self.files[IMAGES] = data
                self.assert_refused(IMAGES, "truncated")

    def test_header_that_promises_terabytes(self) -> None:
        self.files[IMAGES] = idx((2**32 - 1, SIDE, SIDE), bytes(100))
        self.assert_refused(IMAGES, "truncated")

    def test_wrong_checksum(self) -> None:
        packed = bytearray(gzip.compress(self.files[IMAGES]))
        packed[-8] ^= 1
        self.files[IMAGES] = bytes(packed)
        self.assert_refused(IMAGES, "damaged")

    def test_trailing_bytes(self) -> None:
        self.files[LABELS] += b"\0"
        self.assert_refused(LABELS, "longer")

    def test_labels_in_place_of_images(self) -> None:
        self.files[IMAGES] = self.files[LABELS]
        self.assert_refused(IMAGES, "not an IDX file of images")

    def test_counts_that_differ(self) -> None:
        self.files[LABELS] = idx((3,), bytes(3))
        self.assert_refused(f"{COUNT} images", "3 labels")

    def test_no_images(self) -> None:
        self.files[IMAGES] = idx((0, SIDE, SIDE), b"")
        self.assert_refused(IMAGES, "no images")

    def test_other_image_size(self) -> None:
        self.files[IMAGES] = idx((COUNT, 32, 32), bytes(COUNT * 32 * 32))
        self.assert_refused(IMAGES, "32x32")

    def test_label_out_of_range(self) -> None:
        self.files[LABELS] = idx((COUNT,), bytes([10] * COUNT))
        self.assert_refused(LABELS, "label 10")

    def test_batch_larger_than_the_data(self) -> None:
        self.assert_refused("--batch", arguments=("--data", ".", "--batch", str(COUNT + 1)))

    def test_bad_options(self) -> None:
        self.assert_refused("--data", arguments=())
        for option, value in (("--net", "vgg"), ("--gpu", "k80"), ("--epochs", "0")):
            with self.subTest(option=option):
                self.assert_refused(option, arguments=("--data", ".", option, value))


if __name__ == "__main__":
    InputTest.program = str(Path(sys.argv.pop(1)).resolve())
    unittest.main()
