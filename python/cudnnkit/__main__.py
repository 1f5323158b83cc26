"""The cudnnkit command."""

import signal
import sys

from ._native._internals import run_command


def main() -> None:
    signal.signal(
        signal.SIGINT, signal.SIG_DFL
    )  # The command does not return to Python to be told.
    sys.exit(run_command(sys.argv[1:]))


if __name__ == "__main__":
    main()
