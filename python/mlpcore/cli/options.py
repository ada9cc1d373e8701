"""Arguments that several commands take, and a way to declare a group of options once."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

MAX_SEED = 2**32 - 1  # scikit-learn's limit


def _share(value: float) -> float:
    if not 0 <= value < 1:
        raise BadParameter(f"it must be at least 0 and below 1, as in 0.2, got {value:g}")
    return value


def fraction(value: float | None) -> float | None:
    if value is not None and not 0 < value < 1:
        raise BadParameter(f"it must be above 0 and below 1, got {value:g}")
    return value


DataFile = Annotated[
    Path, Argument(metavar="DATA", help="A table: CSV or other text, xlsx or Parquet.")
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A saved model.")]
PlotFile = Annotated[Path, Option(help="The plot: PNG, SVG or PDF.")]
Threads = Annotated[int | None, Option(min=1, show_default="all", help="Threads to use.")]
WeightColumn = Annotated[
    str | None, Option(metavar="COLUMN", help="A column that says how much each row counts.")
]
Holdout = Annotated[
    float, Option(callback=_share, help="The share of rows set aside to score the model.")
]


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each dataclass parameter as its fields, and put it together again for the call."""
    groups: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += inspect.signature(groups[name]).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def call(**values: Any) -> None:
        gathered = {
            name: group(**{field.name: values.pop(field.name) for field in fields(group)})
            for name, group in groups.items()
        }
        command(**values, **gathered)

    flat = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in parameters]
    call.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return call
