"""Eager PyTorch's step time for the LeNet of network.cpp, to set beside the example's own.

The batch, the optimiser and the precision (true f32) are the example's. As there, the data is
already on the device and nothing waits between steps. The values are random: they do not affect
the time. Unlike the example's mean, this one leaves out the first steps.
"""

import argparse
import sys
import time

import torch
from torch import nn

SKIPPED = 77
STEPS_PER_EPOCH = 100


def lenet() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, 16, 5),
        nn.MaxPool2d(2),
        nn.ReLU(),
        nn.Conv2d(16, 32, 5),
        nn.MaxPool2d(2),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(32 * 4 * 4, 256),
        nn.ReLU(),
        nn.Linear(256, 10),
    )


def step_seconds(method: str, batch: int, epochs: int, device: torch.device) -> float:
    network = lenet().to(device)
    optimizer = (
        torch.optim.SGD(network.parameters(), lr=0.03, momentum=0.9)
        if method == "sgd"
        else torch.optim.Adam(network.parameters(), lr=0.002)
    )
    images = torch.randn(STEPS_PER_EPOCH, batch, 1, 28, 28, device=device).unbind()
    labels = torch.randint(10, (STEPS_PER_EPOCH, batch), device=device).unbind()

    def run(count: int) -> None:
        for _ in range(count):
            for x, label in zip(images, labels, strict=True):
                optimizer.zero_grad()
                nn.functional.cross_entropy(network(x), label).backward()
                optimizer.step()
        torch.get_device_module(device).synchronize()

    run(1)
    start = time.perf_counter()
    run(epochs)
    return (time.perf_counter() - start) / (epochs * STEPS_PER_EPOCH)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--optimizer", choices=["sgd", "adam"], default="sgd")
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--tune", action="store_true", help="set torch.backends.cudnn.benchmark")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        print("Skipped: PyTorch finds no GPU.")
        return SKIPPED

    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = arguments.tune
    seconds = step_seconds(arguments.optimizer, arguments.batch, 20, torch.device("cuda"))
    print(
        f"PyTorch {torch.__version__}, eager, {torch.cuda.get_device_name()}, "
        f"{arguments.optimizer}, batch {arguments.batch}: mean step time {1e3 * seconds:.3f} ms"
    )
    return 0


if __name__ == "__main__":
    sys.exit(main())
