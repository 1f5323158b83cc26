"""Checks that the GPT-2 example plans a small model, and says what is wrong with bad input.

The argument is the program. No GPU is needed.
"""

import json
import math
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

WIDTH = 64
SHAPES = {"wte.weight": [100, WIDTH], "wpe.weight": [32, WIDTH]}
for norm in ("h.0.ln_1", "h.0.ln_2", "ln_f"):
    SHAPES.update({f"{norm}.weight": [WIDTH], f"{norm}.bias": [WIDTH]})
for layer, rows, columns in [
    ("attn.c_attn", 1, 3),
    ("attn.c_proj", 1, 1),
    ("mlp.c_fc", 1, 4),
    ("mlp.c_proj", 4, 1),
]:
    SHAPES[f"h.0.{layer}.weight"] = [rows * WIDTH, columns * WIDTH]
    SHAPES[f"h.0.{layer}.bias"] = [columns * WIDTH]


def zeros(shapes: dict) -> bytes:
    header, end = {}, 0
    for name, shape in shapes.items():
        begin, end = end, end + 4 * math.prod(shape)
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [begin, end]}
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + bytes(end)


def without(name: str) -> dict:
    return {key: shape for key, shape in SHAPES.items() if key != name}


CASES = [
    (zeros(SHAPES), ["1", "2"], 0, "steps"),
    (zeros({f"transformer.{key}": shape for key, shape in SHAPES.items()}), ["1"], 0, "steps"),
    (zeros(SHAPES), ["1", "100"], 2, "from 0 to 99"),
    (zeros(SHAPES), ["1", "--count", "32"], 2, "32 positions"),
    (zeros(SHAPES)[:-5], ["1"], 2, "Download it again"),
    (zeros(without("h.0.ln_1.weight")), ["1"], 2, "no tensor h.0.ln_1.weight"),
    (zeros({**SHAPES, "ln_f.bias": [7]}), ["1"], 2, "ln_f.bias [7]"),
]

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "model.safetensors"
    for contents, arguments, status, words in CASES:
        path.write_bytes(contents)
        command = [sys.argv[1], path, *arguments, "--gpu", "v100", "--explain"]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        output = result.stdout + result.stderr
        assert result.returncode == status and words in output, (words, result.returncode, output)
print(f"{len(CASES)} passed")
