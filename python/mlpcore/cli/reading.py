"""The flags of `read_table`, for every command that reads a table."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from typer import Option

from mlpcore._base.arrays import Array
from mlpcore._base.checks import suggestion
from mlpcore.cli.output import listed, warn
from mlpcore.preprocessing.kinds import stored_kind

if TYPE_CHECKING:
    from mlpcore.tables.reader import TableFile

Frame: TypeAlias = Any  # of pandas, which is slow to import

_flag = partial(Option, rich_help_panel="Reading the table (worked out from the file if not given)")


@dataclass(frozen=True)
class Reading:
    types: Annotated[
        list[str] | None,
        _flag(metavar="NAME=TYPE", help="Read a column as number, text, date or boolean. Repeats."),
    ] = None
    delimiter: Annotated[str | None, _flag(help="One character, 'tab' or 'space'.")] = None
    decimal: Annotated[str | None, _flag(help="The decimal mark, '.' or ','.")] = None
    encoding: Annotated[str | None, _flag(help="The text encoding, such as cp1251.")] = None
    sheet: Annotated[str | None, _flag(help="A sheet's name, or its number from 1.")] = None
    missing: Annotated[
        list[str] | None, _flag(metavar="TEXT", help="Another mark of a missing value. Repeats.")
    ] = None
    skip_rows: Annotated[int | None, _flag(help="The number of lines above the table.")] = None
    header: Annotated[bool | None, _flag(help="Whether the table starts with names.")] = None
    day_first: Annotated[bool | None, _flag(help="Whether 01/02/2024 is in February.")] = None
    year_first: Annotated[bool | None, _flag(help="Whether 24-01-31 is in 2024.")] = None
    latest_year: Annotated[
        int | None, _flag(metavar="YEAR", help="The latest year that two digits can stand for.")
    ] = None
    totals: Annotated[bool | None, _flag(help="Whether the last row is a summary to drop.")] = None

    def given_types(self) -> dict[str, str]:
        if malformed := [entry for entry in self.types or () if "=" not in entry]:
            raise ValueError(f"--types takes NAME=TYPE, as in zip=text, got {malformed[0]!r}")
        pairs = (entry.rpartition("=") for entry in self.types or ())
        return {name: kind.strip() for name, _, kind in pairs}

    def read(self, path: Path, types: Mapping[str, str]) -> "TableFile":
        """Read with these types, except for the columns that `--types` names."""
        from mlpcore.tables import match_columns
        from mlpcore.tables.reader import read_file

        given = self.given_types()
        overridden = match_columns(given, types).values()
        kept = {name: kind for name, kind in types.items() if name not in overridden}
        options: dict[str, Any] = vars(self) | {"types": kept | given, "missing": self.marks}
        file = read_file(path, **options)
        find_columns(path, file.frame, given, "--types")
        return file

    @property
    def marks(self) -> list[str]:
        return self.missing or []


def report_guesses(file: "TableFile") -> None:
    if file.notice:
        warn(file.notice)


def marks_as_text(file: "TableFile", name: str, is_text: Callable[[str], bool]) -> Any:
    """A column of text in which some marks of a missing value, such as NA, stand for themselves."""
    cells, marks = file.frame[name], _marks(file, name)
    kept = marks[marks.isin(list(filter(is_text, marks.unique())))]
    return cells.astype(object).where(cells.notna(), kept) if len(kept) else cells


def _marks(file: "TableFile", name: str) -> Any:
    """What the file has in the column's missing cells, unless they are empty."""
    gaps = file.frame[name].isna()
    marks = file.written[name].cast("string").to_pandas()[gaps].dropna().astype(str).str.strip()
    return marks[marks != ""]


def find_columns(path: Path, frame: Frame, names: Iterable[str], asker: str) -> list[str]:
    """The table's own spelling of each name, or an error that says who asked for it."""
    from mlpcore.tables import match_columns

    names, columns = list(names), list(frame.columns)
    found = match_columns(names, columns)
    if absent := [name for name in names if name not in found]:
        free = {column.lower(): column for column in columns if column not in found.values()}
        hint = suggestion(absent[0], free)
        for lowered, column in free.items():
            hint = hint.replace(repr(lowered), repr(column))
        raise ValueError(
            f"{path} has no column {listed(absent)} for {asker}"
            + (hint or f"; its columns are {listed(columns, 20)}")
        )
    return [found[name] for name in names]


def numbered_names(count: int) -> list[str]:
    """What `read_table` calls the columns of a file without a header."""
    return [f"column{number}" for number in range(1, count + 1)]


def headerless_width(frame: Frame) -> int:
    """The file's number of columns, empty ones included, or 0 if it has a header."""
    numbers = [name.removeprefix("column") for name in frame.columns if name.startswith("column")]
    if len(numbers) < frame.shape[1] or not all(n.isdecimal() and len(n) < 7 for n in numbers):
        return 0
    return max(map(int, numbers))


def refuse_infinity(path: Path, frame: Frame) -> None:
    for name, cells in frame.select_dtypes("float").items():
        if (infinite := cells.abs() == float("inf")).any():
            row = infinite.idxmax()
            raise ValueError(
                f"{path}: column {name!r} has {cells[row]} in data row {row + 1}; "
                "correct it, or leave the cell empty if it is missing"
            )


def require_values(path: Path, file: "TableFile", names: list[str]) -> None:
    from mlpcore.tables import match_columns

    found = match_columns(names, [*file.frame, *file.empty_columns]).values()
    if empty := [name for name in found if name not in file.frame or file.frame[name].isna().all()]:
        raise ValueError(f"{path}: no row has a value of {listed(empty)}")


def rows_with_targets(path: Path, targets: Frame, file: "TableFile", takes_gaps: bool) -> Any:
    """Mark the rows that have all their targets, or with `takes_gaps` any, and count the rest."""
    known, names = targets.notna(), listed(list(targets.columns))
    present = known.any(axis=1) if takes_gaps else known.all(axis=1)
    is_whole = takes_gaps or targets.shape[1] == 1
    if not present.any():
        raise ValueError(f"{path}: no row has {'a value' if is_whole else 'all'} of {names}")
    if dropped := int((~present).sum()):
        lack = "have no" if is_whole else "lack one of"
        message = f"dropped {dropped:,} of {len(targets):,} rows, which {lack} {names}"
        name = targets.columns[0]
        if len(marks := _marks(file, name)) and stored_kind(targets[name]) == "text":
            message += f"; if {marks.iloc[0]!r} is a class, train with --types {name + '=text'!r}"
        warn(message)
    return present


def row_weights(path: Path, cells: Any) -> Array:
    if stored_kind(cells) != "number":
        raise ValueError(f"--weight needs numbers, but {cells.name!r} is {stored_kind(cells)}")
    if (bad := ~((cells >= 0) & (cells < float("inf")))).any():
        row = bad.idxmax()
        raise ValueError(
            f"{path}: --weight {cells.name!r} has {cells[row]} in data row {row + 1}; "
            "every row needs a weight of 0 or more"
        )
    if not cells.any():
        raise ValueError(f"{path}: --weight {cells.name!r} is 0 in every row")
    weights: Array = cells.to_numpy("float64")
    return weights
