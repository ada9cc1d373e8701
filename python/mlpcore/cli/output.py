"""What commands print: text and tables for people, or one JSON document for scripts."""

import json
import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, is_dataclass
from typing import Annotated, Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text
from typer import Option

Record = Mapping[str, Any]


@dataclass(frozen=True)
class Output:
    """Standard output, which holds either all that is said or the document alone."""

    as_json: Annotated[bool, Option("--json", help="Print one JSON document instead.")] = False

    def say(self, text: str = "") -> None:
        if not self.as_json:
            print(printable(text), flush=True)

    def table(self, records: Sequence[Record]) -> None:
        """Print a row for each record, under headings made from the keys."""
        if self.as_json:
            return
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
        for key, value in records[0].items():
            is_text = isinstance(value, str)
            table.add_column(heading(key), justify="left" if is_text else "right", overflow="fold")
        for record in records:
            table.add_row(*(Text(shown(value)) for value in record.values()))
        # A pipe has no width to fold at.
        Console(width=None if sys.stdout.isatty() else 1000).print(table)

    def document(self, **content: Any) -> None:
        if self.as_json:
            print(json.dumps(_plain(content), indent=2, allow_nan=False))


def warn(message: str) -> None:
    print(f"warning: {printable(message)}", file=sys.stderr)


def complain(message: str) -> None:
    print(f"error: {printable(message)}", file=sys.stderr)


def printable(text: str) -> str:
    """One line, without the control characters that a terminal would obey."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def heading(key: str) -> str:
    return key.replace("roc_auc", "ROC AUC").replace("_", " ")


def shown(value: Any) -> str:
    """A value for a table's cell. Numbers get about four significant digits."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:#.4g}"
    return f"{value:,}" if type(value) is int else printable(str(value))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(values: Sequence[Any], most: int = 8) -> str:
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(repr, values[:most])) + more


def one_or_all(names: list[str]) -> str | list[str] | None:
    """For JSON, where a single target is a string."""
    return names if len(names) > 1 else next(iter(names), None)


def _plain(value: Any) -> Any:
    """In JSON's types, which have no NaN or infinity."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if is_dataclass(value) and not isinstance(value, type):
        return _plain({"name": type(value).__name__.lower(), **asdict(value)})
    return str(value)
