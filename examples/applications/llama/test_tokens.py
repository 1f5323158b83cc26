"""Compares the Llama example's greedy tokens with PyTorch's in f32. The argument is the program.

LLAMA_FOLDER names a model that `transformers` can load. Without it, a model with the widths of
SmolLM2-135M gets seeded weights, which are saved in bf16 and in shards. Exits with 77 if there is
no GPU, or no transformers package.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

try:
    import torch
    from transformers import AutoModelForCausalLM, LlamaConfig
except ImportError as error:
    print(f"Skipped: {error}")
    sys.exit(77)

PROMPTS = [[504, 3575, 282, 4649, 314], [6403], [57, 1510, 338, 260, 1450, 970, 288, 835, 314]]
COUNT = 70  # Enough to pass a multiple of 64 in the cache.
V100 = ("--gpu", "v100")
ROPE = {
    "rope_type": "llama3",
    "rope_theta": 100000.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}


def seeded_model(folder: Path) -> Path:
    config = LlamaConfig(
        vocab_size=8192,
        hidden_size=576,
        intermediate_size=1536,
        num_hidden_layers=6,
        num_attention_heads=9,
        num_key_value_heads=3,
        rope_scaling=ROPE,
        rope_theta=ROPE["rope_theta"],
        attention_bias=True,
        initializer_range=0.06,  # With smaller weights, attention would hardly matter.
    )
    model = AutoModelForCausalLM.from_config(config)
    for name, parameter in model.named_parameters():
        if parameter.dim() == 1:
            parameter.normal_(0 if name.endswith("bias") else 1, 0.1)
    model.bfloat16().save_pretrained(folder, max_shard_size="20MB")
    return folder


def quantized(weights: torch.Tensor, largest: int) -> torch.Tensor:
    """What the codes and their f16 scales stand for. A scale is rounded up."""
    groups = weights.unflatten(1, (-1, 64))
    exact = groups.abs().amax(2, keepdim=True) / largest
    near = exact.half()
    scales = torch.where(near < exact, near.nextafter(torch.full_like(near, torch.inf)), near)
    return ((groups / scales).round() * scales).flatten(1)


def expected_tokens(folder: Path, largest_code: int = 0) -> list:
    """One prompt at a time, so that no padding is involved."""
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    for weights in model.model.layers.parameters():
        if largest_code and weights.dim() == 2:
            weights.copy_(quantized(weights, largest_code))
    model.cuda()
    continued = []
    for prompt in PROMPTS:
        tokens, cache, unread = [], None, prompt
        for _ in range(COUNT):
            result = model(torch.tensor([unread], device="cuda"), past_key_values=cache)
            cache, unread = result.past_key_values, [int(result.logits[0, -1].argmax())]
            tokens += unread
        continued.append(tokens)
    return continued


def tokens_of(folder: Path, options: tuple) -> list:
    command = [sys.argv[1], folder, "--count", str(COUNT), *options]
    for prompt in PROMPTS:
        command += ["--prompt", *map(str, prompt)]
    output = subprocess.run(command, capture_output=True, text=True, check=False)
    assert output.returncode == 0, output.stderr
    return [list(map(int, line.split())) for line in output.stdout.splitlines()]


def main(scratch: Path) -> int:
    if not torch.cuda.is_available():
        print("Skipped: there is no GPU")
        return 77
    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    given = os.environ.get("LLAMA_FOLDER")
    folder = Path(given) if given else seeded_model(scratch)
    # For each run: its largest code, and how many tokens in all must be equal. Rounding to f16
    # changes a token sooner or later, and then all after it.
    every = COUNT * len(PROMPTS)
    runs = {
        ("--type", "f32"): (0, every),
        ("--type", "f32", *V100): (0, every),
        ("--type", "f32", "--weights", "int8"): (127, every),
        ("--type", "f32", "--weights", "int4", *V100): (7, every),
        (): (0, 9),
        V100: (0, 9),
        ("--weights", "int4"): (7, 9),
        ("--weights", "int8", *V100): (127, 9),
    }
    status = 0
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda options: tokens_of(folder, options), runs)
        expected = {code: expected_tokens(folder, code) for code in (0, 7, 127)}
        assert len(set(expected[0][0])) > 5, "the model repeats itself"
        for (options, (code, needed)), made in zip(runs.items(), results):
            equal = [
                [*(a == b for a, b in zip(got, wanted)), False].index(False)
                for got, wanted in zip(made, expected[code])
            ]
            print(f"{' '.join(options) or 'f16'}: the first {equal} of {COUNT} tokens are equal")
            status = status if sum(equal) >= needed else 1
    return status


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(main(Path(name)))
