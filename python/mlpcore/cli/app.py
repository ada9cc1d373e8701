"""The commands gathered into one program, whose errors and warnings take one line each."""

import io
import sys
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Annotated

import typer

import mlpcore
from mlpcore.cli.commands import bench, compare, demo, evaluate, export, info, predict, train
from mlpcore.cli.options import with_option_groups
from mlpcore.cli.output import complain, warn
from mlpcore.errors import UnknownCategoryWarning

app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})
for _module in (train, predict, evaluate, info, export, compare, demo, bench):
    _name = _module.__name__.rpartition(".")[2]
    _examples = "\n\n".join(["Examples:", *(f"mlpcore {_name} {e}" for e in _module.EXAMPLES)])
    app.command(_name, epilog=_examples)(with_option_groups(getattr(_module, _name)))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"mlpcore {mlpcore.__version__}")
        raise typer.Exit


@app.callback(epilog="Start with: mlpcore train data.csv --target price")
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Train multilayer perceptrons on tables, and put them to use."""


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show
    with warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        warnings.simplefilter("ignore", UnknownCategoryWarning)  # the commands count them all
        warn_once = cache(warn)  # both of train's fits may give the same warning
        warnings.showwarning = lambda message, *_, **__: warn_once(str(message))
        try:
            return app(list(arguments) or ["--help"], "mlpcore", standalone_mode=False) or 0
        except typer.TyperException as error:
            complain(error.format_message())
            return error.exit_code
        except OSError as error:
            complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        except (ValueError, MemoryError) as error:
            complain(str(error) or "out of memory")
    return 1
