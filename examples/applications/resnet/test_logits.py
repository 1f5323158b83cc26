"""Compares the ResNet example's logits with PyTorch's in f64. The argument is the program.

RESNET_WEIGHTS names a safetensors file of a ResNet-18 or ResNet-50. Without it, a ResNet-18 gets
seeded weights. Exits with 77 if there is no GPU, or no torchvision or safetensors package.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

try:
    import torch
    import torchvision
    from safetensors.torch import load_file, save_file
except ImportError as error:
    print(f"Skipped: {error}")
    sys.exit(77)

# On the relative L2 error. Each of some 50 layers rounds its weights and its results to f16.
LIMITS = {(): 1e-2, ("--gpu", "v100"): 1e-2, ("--f32",): 2e-5}


def seeded_weights(path: Path) -> Path:
    model = torchvision.models.resnet18()
    model(torch.randn(8, 3, 64, 64))  # Moves the running statistics off 0 and 1.
    save_file(model.state_dict(), path)
    return path


def expected_logits(weights: Path, pixels: torch.Tensor) -> torch.Tensor:
    state = load_file(weights)
    deep = "layer1.0.conv3.weight" in state
    model = torchvision.models.resnet50() if deep else torchvision.models.resnet18()
    model.load_state_dict(state)
    mean, deviation = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
    image = ((pixels / 255 - mean) / deviation).permute(2, 0, 1)
    with torch.no_grad():
        return model.double().eval()(image[None].double())[0]


def main(folder: Path) -> int:
    torch.manual_seed(1)
    given = os.environ.get("RESNET_WEIGHTS")
    weights = Path(given) if given else seeded_weights(folder / "model.safetensors")
    blobs = torch.nn.functional.interpolate(torch.rand(1, 3, 14, 14), 224, mode="bilinear")
    pixels = (255 * blobs[0]).permute(1, 2, 0).to(torch.uint8)
    # The example averages each 2 by 2 pixels of the middle square.
    image, large = folder / "image.png", torch.zeros(3, 448, 500, dtype=torch.uint8)
    large[..., 26:474] = pixels.permute(2, 0, 1).repeat_interleave(2, 1).repeat_interleave(2, 2)
    torchvision.io.write_png(large, str(image))
    expected = expected_logits(weights, pixels)

    status = 0
    for options, limit in LIMITS.items():
        command = [sys.argv[1], weights, image, "--top", str(len(expected)), *options]
        result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        if result.returncode != 0:
            return result.returncode
        got = torch.full_like(expected, torch.nan)
        for line in result.stdout.splitlines():
            _, index, _, logit = line.split()
            got[int(index)] = float(logit)
        error = float((got - expected).norm() / expected.norm())
        print(f"{weights.name} {' '.join(options)}: error {error:.2e}, limit {limit:.0e}")
        status = status if error <= limit else 1
    return status


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
