"""Tests of the aids to debugging: test_debugging.py SCENARIO PROGRAM [ARGUMENT...]."""

from __future__ import annotations

import ctypes
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
SKIPPED = 77
CASES = [
    "matmul a=3x40x24 b=24x16 dtype=f16 then=bias,gelu",
    "matmul a=2x256 b=256x64 dtype=f16 b.dtype=int4 b.layout=transposed block=64x1",
    "conv x=2x8x9x9 w=8x4x3x3 w.layout=hwio groups=2 pad=1 then=bias,relu",
    "pool x=2x4x8x8 window=2",
    "attention q=2x4x40x32 k=2x2x72x32 dtype=f16 causal=bottom_right window=16",
    "attention_backward q=1x2x64x32 k=1x2x64x32 dtype=f16",
    "group_norm x=2x8x6x6 groups=2",
    "rms_norm_backward x=12x64",
    "softmax x=5x33",
    "gather x=9x4 indices=6",
    "grouped_matmul a=20x16 b=3x16x8",
]


def run(command: list[str], **variables: str) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, **variables}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    print(done.stdout[-6000:], done.stderr[-6000:], sep="\n")
    if done.returncode == SKIPPED and os.environ.get("CUDNNKIT_REQUIRE_GPU") != "1":
        sys.exit(SKIPPED)
    assert done.returncode == 0, f"{command} ended with {done.returncode}"
    return done


def printers(program: str) -> None:
    if not shutil.which("gdb"):
        print("SKIPPED: gdb is not installed.")
        sys.exit(SKIPPED)
    expected = {
        "x": r"x f32\[2,3,8,8\], strides \[192,1,24,3\]",
        "conv": r"conv: x f32\[2,3,8,8\], two\nlines f32\[4,3,3,3\] -> y f32\[2,4,6,6\]",
        "operations": r"operation graph for Tesla V100.*\n  1\. conv: x f32",
        "config": r"config of engine \d+",
        "execution_plan": r"execution plan from the config of engine \d+",
        "images": r"images f32\[2,3,8,8\]",
        "graph": r"graph\n  1\. images f32\[2,3,8,8\], filter f32\[4,3,3,3\] -> conv#\d+ f32",
        "plan": r"route for Tesla V100.*\n  1\. \[stem\] conv: images .*, by cuDNN engine \d+",
        "unassigned": "<empty",
    }
    commands = ["break all_are_made", "run", "up", *(f"print {name}" for name in expected)]
    script = ROOT / "build-support/gdb/cudnnkit_printers.py"
    shown = run(
        ["gdb", "-batch", "-nx", f"-x={script}", *(f"-ex={x}" for x in commands), program]
    ).stdout
    for number, pattern in enumerate(expected.values(), 1):
        assert re.search(rf"\${number} = {pattern}", shown), pattern


def log_of_calls(program: str) -> None:
    assert run([program], CUDNNKIT_LOG="").stderr == ""
    log = run([program], CUDNNKIT_LOG="2").stderr
    for call in (
        "CreateDescriptor(tensor x, CUDNN_BACKEND_TENSOR_DESCRIPTOR)",
        "SetAttribute(tensor x, CUDNN_ATTR_TENSOR_STRIDES = [192, 1, 24, 3])",
        "SetAttribute(tensor x, CUDNN_ATTR_TENSOR_DATA_TYPE = CUDNN_DATA_FLOAT)",
        r"Finalize(tensor two\x0alines)",
        "GetAttribute(execution plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE = ",
    ):
        assert f"cudnnkit: cudnnBackend{call}" in log, call
    assert "cudnnkit: first_plan of the conv graph on Tesla V100" in log
    assert all(line.startswith("cudnnkit: ") for line in log.splitlines())


def log_of_routes(tool: str, *command: str) -> None:
    with tempfile.NamedTemporaryFile("w") as cases:
        print(*CASES, sep="\n", file=cases, flush=True)
        log = run([tool, *command, "--cases", cases.name], CUDNNKIT_LOG="1").stderr
    assert "cudnnBackend" not in log
    printed = set(re.findall(r"^cudnnkit: +\$ cudnnkit (.*)", log, re.MULTILINE))
    for case in CASES:
        pattern = rf"{command[0]} (--gpu \w+ )?{case.split()[0]} "  # A rehearsal names its card.
        assert any(re.match(pattern, line) for line in printed), case
    for line in printed:
        run(["sh", "-c", f'"$0" {line}', tool])


def nvtx(tool: str, reader: str) -> None:
    if not hasattr(ctypes.CDLL(os.path.abspath(reader)), "InitializeInjectionNvtx2"):
        print("SKIPPED: this CUDA has no headers for NVTX.")
        sys.exit(SKIPPED)
    log = run(
        [tool, "check", "matmul", "a=2x3", "b=3x4"], NVTX_INJECTION64_PATH=os.path.abspath(reader)
    ).stderr
    assert re.search(r"range matmul: a f32\[[\d,]*2,3\].*\n(.*\n)*end of range", log)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
