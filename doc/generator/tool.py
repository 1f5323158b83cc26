"""Runs the cudnnkit command, so that the pages quote what it really prints."""

from __future__ import annotations

import os
import subprocess
import textwrap
from pathlib import Path

from . import DocError

# Success, an invalid problem and no route. Any other status is a fault of the tool or its stack.
QUOTABLE_STATUSES = (0, 2, 3)
WIDTH = 96


class Tool:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()

    def run(self, arguments: list[str]) -> subprocess.CompletedProcess[str]:
        # With a card in sight cuDNN confirms more engines, and the pages would vary by computer.
        environment = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
        done = subprocess.run(
            [str(self.path), *arguments], capture_output=True, encoding="utf-8", env=environment
        )
        if done.returncode not in QUOTABLE_STATUSES:
            raise DocError(f"'{' '.join(arguments)}' exited {done.returncode}: {done.stderr}")
        return done

    def transcript(self, arguments: list[str]) -> str:
        """The command and its output, with long lines wrapped."""
        done = self.run(arguments)
        lines = [f"$ cudnnkit {' '.join(arguments)}"]
        for line in (done.stdout + done.stderr).splitlines():
            indent = " " * (len(line) - len(line.lstrip()))
            lines += textwrap.wrap(line, WIDTH, subsequent_indent=indent, break_on_hyphens=False)
        return "\n".join(["```console", *lines, "```"])
