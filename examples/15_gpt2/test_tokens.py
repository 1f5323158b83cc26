"""Compares the GPT-2 example's greedy tokens with PyTorch's in f32. The argument is the program.

GPT2_FOLDER names a model that `transformers` can load. Without it, a model with the sizes of GPT-2
small gets seeded weights. Exits with 77 if there is no GPU, or no transformers package.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

try:
    import torch
    from transformers import GPT2Config, GPT2LMHeadModel
except ImportError as error:
    print(f"Skipped: {error}")
    sys.exit(77)

PROMPT = [15496, 11, 616, 1438, 318]
COUNT = 70  # Enough to pass a multiple of 64 in the cache.


def seeded_model(folder: Path) -> Path:
    # With the usual small weights, it would repeat one token whatever came before.
    model = GPT2LMHeadModel(GPT2Config(initializer_range=0.06))
    for name, parameter in model.named_parameters():
        if parameter.dim() == 1:
            parameter.normal_(0 if name.endswith("bias") else 1, 0.1)
    model.save_pretrained(folder)
    return folder


def expected_tokens(folder: Path) -> list:
    """With no cache, so that the two share nothing but the model."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = GPT2LMHeadModel.from_pretrained(folder).to(device).eval()
    tokens = [*PROMPT]
    for _ in range(COUNT):
        tokens.append(int(model(torch.tensor([tokens], device=device)).logits[0, -1].argmax()))
    return tokens[len(PROMPT) :]


def main(scratch: Path) -> int:
    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    given = os.environ.get("GPT2_FOLDER")
    folder = Path(given) if given else seeded_model(scratch)
    expected = expected_tokens(folder)
    print(f"PyTorch makes {len(set(expected))} different tokens in {COUNT}")

    status = 0 if len(set(expected)) > 5 else 1
    v100 = ("--gpu", "v100")
    # Rounding to f16 changes a token sooner or later, and then all after it.
    for options, needed in {(): COUNT, v100: COUNT, ("--f16",): 3, ("--f16", *v100): 3}.items():
        command = [sys.argv[1], folder / "model.safetensors", *map(str, PROMPT), *options]
        command += ["--count", str(COUNT)]
        result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        if result.returncode != 0:
            return result.returncode
        matches = [int(got) == want for got, want in zip(result.stdout.split(), expected)]
        equal = [*matches, False].index(False)
        print(f"{' '.join(options) or 'f32'}: the first {equal} of {COUNT} tokens are equal")
        status = status if equal >= needed else 1
    return status


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(main(Path(name)))
