"""The command line. Commands import what is slow to import themselves, so `--help` is quick."""

import sys
from collections.abc import Sequence

from mlpcore._base.extras import needs_extra


def main(arguments: Sequence[str] | None = None) -> int:
    """Run `mlpcore` with these arguments, by default the process's, and return its exit status."""
    try:
        with needs_extra("cli"):
            from mlpcore.cli.app import run

            return run(sys.argv[1:] if arguments is None else arguments)
    except ModuleNotFoundError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
