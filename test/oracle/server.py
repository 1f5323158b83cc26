"""Has cudnnkit run problems, in a process of its own."""

from __future__ import annotations

import ctypes
import json
import subprocess
from dataclasses import dataclass
from typing import Any

import torch
from problem import ALL_DTYPES, Problem


class ServerError(Exception):
    """cudnnkit threw an error, or the process ended."""


@dataclass
class Run:
    report: dict[str, Any]
    results: list[torch.Tensor]  # One for each of the problem's stores; none if there is no route.

    def route(self) -> str:
        steps = []
        for step in self.report["steps"]:
            engine = step["engine"]
            by = f"engine {engine['index']} {' '.join(step['notes'])}" if engine else "glue"
            steps.append(f"{step['operations']} ({by.strip()})")
        return " > ".join(steps)


class Server:
    def __init__(self, command: list[str]) -> None:
        self.command = command
        self.process: subprocess.Popen[bytes] | None = None

    def run(self, problem: Problem) -> list[Run]:
        if self.process is None:
            pipe = subprocess.PIPE
            self.process = subprocess.Popen(self.command, stdin=pipe, stdout=pipe)
        try:
            return self._exchange(self.process, problem)
        except (ServerError, BrokenPipeError) as error:
            # A fault may have spoiled its CUDA context, so the next problem gets a new process.
            self.process.kill()
            self.process.wait()
            self.process = None
            raise ServerError(str(error)) from None

    @staticmethod
    def _exchange(process: subprocess.Popen[bytes], problem: Problem) -> list[Run]:
        process.stdin.write(json.dumps(problem.request()).encode() + b"\n")
        for memory in (node.memory for node in problem.nodes if node.memory is not None):
            process.stdin.write(ctypes.string_at(memory.data_ptr(), memory.nbytes))
        process.stdin.flush()

        line = process.stdout.readline()
        if not line:
            raise ServerError(f"the server ended with the status {process.wait()}")
        answer = json.loads(line)
        if "error" in answer:
            routes = [Run(report, []).route() for report in answer["reports"][-1:]]
            raise ServerError("\n  ".join([answer["error"], *routes]))
        runs = [Run(report, []) for report in answer["reports"]]
        for run in (run for run in runs if not run.report["failure"]):
            for _, place in problem.stores():
                memory = torch.empty(place.span(), dtype=ALL_DTYPES[place.type])
                data = process.stdout.read(memory.nbytes)
                ctypes.memmove(memory.data_ptr(), data, len(data))
                result = place.view(memory)
                run.results.append(result.long() if problem.is_whole else result.double())
        return runs
