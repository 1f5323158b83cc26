"""Checks that the Llama example plans a small model, and says what is wrong with bad input.

The argument is the program. No GPU is needed.
"""

import json
import math
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

CONFIG = {
    "model_type": "llama",
    "hidden_size": 64,
    "num_hidden_layers": 1,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 32,
    "rms_norm_eps": 1e-5,
    "rope_scaling": None,
    "tie_word_embeddings": True,
}
OUTER = {"model.embed_tokens.weight": [100, 64], "model.norm.weight": [64]}
LAYER = {
    f"model.layers.0.{name}.weight": shape
    for name, shape in {
        "input_layernorm": [64],
        "post_attention_layernorm": [64],
        "self_attn.q_proj": [64, 64],
        "self_attn.k_proj": [32, 64],
        "self_attn.v_proj": [32, 64],
        "self_attn.o_proj": [64, 64],
        "mlp.gate_proj": [128, 64],
        "mlp.up_proj": [128, 64],
        "mlp.down_proj": [64, 128],
    }.items()
}


def zeros(shapes: dict) -> bytes:
    header, end = {}, 0
    for name, shape in shapes.items():
        begin, end = end, end + 2 * math.prod(shape)
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": [begin, end]}
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + bytes(end)


def config(**changes: object) -> dict:
    return {"config.json": json.dumps({**CONFIG, **changes}).encode()}


def index(outer: str) -> dict:
    places = {**dict.fromkeys(OUTER, outer), **dict.fromkeys(LAYER, "second")}
    return {"model.safetensors.index.json": json.dumps({"weight_map": places}).encode()}


WHOLE = {**config(), "model.safetensors": zeros({**OUTER, **LAYER})}
FIRST = {**config(), **index("first"), "first": zeros(OUTER)}
PROMPT = "--prompt 1"
CASES = [
    (WHOLE, "--prompt 1 2 3 --prompt 4", 0, "steps"),
    (WHOLE, "--prompt 1 2 --weights int4", 0, "matmul by int4"),
    ({**FIRST, "second": zeros(LAYER)}, PROMPT, 0, "steps"),
    (FIRST, PROMPT, 2, "second: No such file"),
    ({**FIRST, "second": zeros(LAYER)[:-5]}, PROMPT, 2, "Download it again"),
    ({**FIRST, "second": zeros(OUTER)}, PROMPT, 2, "which the index puts there"),
    ({**FIRST, **index("../first")}, PROMPT, 2, "not beside it"),
    ({}, PROMPT, 2, "config.json: it is missing"),
    ({**WHOLE, "config.json": b"{"}, PROMPT, 2, "config.json"),
    ({**WHOLE, **config(model_type="gpt2")}, PROMPT, 2, "model_type is gpt2"),
    ({**WHOLE, **config(rope_scaling={"type": "yarn"})}, PROMPT, 2, "rope_type is yarn"),
    ({**WHOLE, **config(num_attention_heads=0)}, PROMPT, 2, "num_attention_heads must be"),
    ({**WHOLE, **config(num_hidden_layers=2)}, PROMPT, 2, "no tensor model.layers.1."),
    ({**WHOLE, **config(tie_word_embeddings=False)}, PROMPT, 2, "no tensor lm_head.weight"),
    ({**WHOLE, **config(num_key_value_heads=4)}, PROMPT, 2, "reshape"),
    (WHOLE, "--prompt 1 --prompt 100", 2, "from 0 to 99"),
    (WHOLE, "--prompt 1 --count 32", 2, "32 positions"),
]

for files, arguments, status, words in CASES:
    with tempfile.TemporaryDirectory() as folder:
        for name, contents in files.items():
            (Path(folder) / name).write_bytes(contents)
        command = [sys.argv[1], folder, *arguments.split(), "--gpu", "v100", "--explain"]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    output = result.stdout + result.stderr
    assert result.returncode == status and words in output, (words, result.returncode, output)
print(f"{len(CASES)} passed")
