"""Tests of the built command: test_program.py SCENARIO TOOL [ARGUMENT...]."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

NO_GPU = 77
MATMUL = ["matmul", "a=2x3", "b=3x4"]


def expect(condition: bool, message: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {message}")


def pass_on(status: int) -> None:
    """Ends the test unless `status` is 0. With no GPU it is skipped, unless one is required."""
    if status == NO_GPU and os.environ.get("CUDNNKIT_REQUIRE_GPU") == "1":
        sys.exit("There is no GPU, and this build requires one.")
    if status != 0:
        sys.exit(status)


def capture(*command: str) -> "subprocess.CompletedProcess[str]":
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    print("$", *command, f"\n{done.stdout[-4000:]}{done.stderr[-2000:]}", flush=True)
    return done


def run(tool: str, *arguments: str) -> None:
    pass_on(subprocess.run([tool, *arguments], check=False).returncode)


def check(tool: str, may_skip: str, *arguments: str) -> None:
    """Checks a file of cases. Only a case that starts with one of `may_skip` may be skipped."""
    done = capture(tool, "check", "--json", *arguments)
    cases = json.loads(done.stdout).get("cases", [])
    for case in cases:
        if case["outcome"] == "failed":
            print("FAILED:", json.dumps(case, indent=2))
    pass_on(done.returncode)
    expected = tuple(filter(None, may_skip.split(";")))
    for case in cases:
        if case["outcome"] == "skipped":
            expect(case["case"].startswith(expected), f"a skip was not expected: {case}")
            print("SKIPPED:", case["case"])


def usage(tool: str) -> None:
    for arguments, status, words in [
        (["--version"], 0, "cuDNN"),
        (["check", "--help"], 0, "--cuda-graph"),
        ([], 2, "explain"),
        (["chek"], 2, "Did you mean check?"),
        (["check", "--bogus", *MATMUL], 2, "--bogus"),
        (["check", "--host", "--cuda-graph", *MATMUL], 2, "--cuda-graph"),
        (["check", "--tune=soon", *MATMUL], 2, "soon"),
        (["check", "--host", "--tune", *MATMUL], 2, "--tune and --store"),
        (["explain", "--gpu", "V100", " ".join(MATMUL)], 0, "V100"),
        (["explain", "matmul", "a", "=", "[2,", "3]", "b=", "[3,4]", "--gpu=t4"], 0, "a=2x3 b=3x4"),
    ]:
        done = capture(tool, *arguments)
        expect(done.returncode == status, f"exit status {done.returncode}, not {status}")
        expect(words in done.stdout + done.stderr, f"{words!r} is not in the output")
    done = capture(tool, "check", "--bogus", "--json")
    expect(json.loads(done.stdout)["error"]["kind"] == "invalid_use", "a usage error in JSON")


def bench(tool: str) -> None:
    done = capture(tool, "bench", "--json", "matmul", "a=64x32", "b=32x16")
    pass_on(done.returncode)
    case = json.loads(done.stdout)["cases"][0]
    expect(all(step["microseconds"] > 0 for step in case["report"]["steps"]), "each step's time")
    timing = case["timing"]
    expect(0 < timing["least_us"] <= timing["median_us"] <= timing["most_us"], "times in order")
    expect(timing["multiply_adds"] == 64 * 32 * 16, "the work")
    expect(timing["input_sets"] > 1, "several input sets")


def store(tool: str, cases: str) -> None:
    """Tunes every case, then runs them again in a new process, which must search for none."""
    with tempfile.TemporaryDirectory() as folder:
        command = [tool, "check", "--tune=100", "--store", folder, "--cases", cases]
        first = capture(*command)
        pass_on(first.returncode)
        expect("Plans: 0 loaded" in first.stdout, "the store starts empty")
        second = capture(*command)
        pass_on(second.returncode)
        expect(" 0 searched" in second.stdout, "every plan comes from the store")


def qualify(tool: str, *options: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        cases, output = Path(folder, "cases.txt"), Path(folder, "report.json")
        cases.write_text("matmul a=2x3 b=4x4\nconv x=1x3x8x8 w=4x3x3x3\n")
        command = [tool, "qualify", *options, "--cases", str(cases), "--seconds", "3", "--output"]
        done = capture(*command, str(output))
        pass_on(0 if done.returncode == 1 else done.returncode or 1)
        expect("[cases: 2 of 2] passed" in done.stderr, "it shows progress")
        expect(folder not in output.read_text(), "the report has no path")
        report = json.loads(output.read_text())
        stages = report["stages"]
        expect(report["complete"] and report["cudnn"] != "", "it is whole, with the versions")
        expect((stages["cases"]["failed"], stages["cases"]["passed"]) == (1, 1), "it goes on")
        expect("conv:" in stages["cases"]["cases"][1]["route"][0], "it has the routes")
        expect(stages["random graphs"]["passed"] > 0 == stages["random graphs"]["failed"], "graphs")
        if "--host" not in options:
            expect(stages["benchmark"]["cases"][1]["median_us"] > 0, "it has the speeds")
        refused = capture(*command, str(Path(folder, "missing", "report.json")))
        expect(refused.returncode == 2 and "[cases" not in refused.stderr, "it refuses at once")


def build_emitted(tool: str, folder: str, case: str, compiler: "tuple[str, ...]") -> str:
    source, program = Path(folder, "program.c"), str(Path(folder, "program"))
    source.write_bytes(subprocess.check_output([tool, "emit", *case.split()]))
    flags = ["-std=c11", "-O2", "-Wall", "-Wextra", "-Werror"]
    subprocess.run([compiler[0], *flags, source, "-o", program, *compiler[1:], "-lm"], check=True)
    return program


def emit_compiles(tool: str, case: str, *compiler: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        done = capture("env", "CUDA_VISIBLE_DEVICES=", build_emitted(tool, folder, case, compiler))
        expect(done.returncode == NO_GPU and "no GPU" in done.stdout, "it says that it has no GPU")


def emit_runs(tool: str, case: str, *compiler: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        done = capture(build_emitted(tool, folder, case, compiler))
        pass_on(done.returncode)
        expect(": right" in done.stdout, "it checks its result")


SCENARIOS: "list[Callable[..., None]]" = [run, check, usage, bench, store, qualify]
SCENARIOS += [emit_compiles, emit_runs]

if __name__ == "__main__":
    {scenario.__name__: scenario for scenario in SCENARIOS}[sys.argv[1]](*sys.argv[2:])
