"""From a path to a DataFrame."""

import logging
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from .cells import Cells, Grid
from .delimited import read_delimited
from .errors import TableError, option
from .limits import gunzip
from .options import Options
from .parquet import read_parquet
from .trimming import trim
from .values import read_values
from .workbook import read_workbook

_OTHER_PACKINGS = {
    rb"BZh\d1AY&SY": "bzip2",
    rb"\xfd7zXZ\x00": "xz",
    rb"\x28\xb5\x2f\xfd": "Zstandard",
    rb"7z\xbc\xaf": "7-Zip",
}


@dataclass(frozen=True, eq=False)
class TableFile:
    """A table, with what the commands need to know about the file that it came from."""

    frame: pd.DataFrame
    written: dict[str, Cells]  # each column's cells before they were interpreted
    row_labels: list[str]  # the leading columns that the header leaves unnamed
    empty_rows: int  # rows of empty cells that were passed over between rows of data
    notice: str | None  # says which encoding was taken, if that was a guess
    empty_columns: list[str]  # named by the header, but left out


def read_table(
    path: str | os.PathLike[str],
    *,
    types: Mapping[str, str] | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
    day_first: bool | None = None,
    year_first: bool | None = None,
    latest_year: int | None = None,
    missing: Iterable[str] = (),
    skip_rows: int | None = None,
    totals: bool | None = None,
) -> pd.DataFrame:
    """Read a table from delimited text, a workbook or Parquet, gzipped or not.

    An option left at None is worked out from the file.

    Parameters
    ----------
    path : str or path-like
        A local file. Its content tells the format, whatever its name.
    types : mapping of str to {"number", "text", "date", "boolean"}, optional
        Forces how columns are read, and keeps them even when they are empty. Names are matched
        as by `match_columns`, and those that the file lacks are ignored.
    delimiter : str, optional
        One character, "tab", or "space" for runs of spaces and tabs.
    decimal : {".", ","}, optional
        The decimal mark. The other one then separates thousands.
    encoding : str, optional
        The name of a Python codec, such as "cp1251".
    header : bool, optional
        Whether the table starts with names. If not, they are column1, column2 and so on.
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1.
    day_first : bool, optional
        Whether 01/02/2024 is the first of February.
    year_first : bool, optional
        Whether 24-01-31 is in 2024.
    latest_year : int, optional
        The latest year that a two-digit year can stand for.
    missing : iterable of str, optional
        Marks of a missing value, in addition to the usual ones such as "?" and "NA".
    skip_rows : int, optional
        The number of lines, or of a sheet's rows, above the table.
    totals : bool, optional
        Whether the last row is a summary, to be dropped.

    Returns
    -------
    pandas.DataFrame
        One row for each row of the file that is not blank, with a fresh RangeIndex. Columns
        hold int64, float64, booleans, datetime64 or text.

    Raises
    ------
    TableError
        If the file is unreadable, broken or ambiguous, or an option is invalid.
    """
    table = read_file(
        path,
        types=types,
        delimiter=delimiter,
        decimal=decimal,
        encoding=encoding,
        header=header,
        sheet=sheet,
        day_first=day_first,
        year_first=year_first,
        latest_year=latest_year,
        missing=missing,
        skip_rows=skip_rows,
        totals=totals,
    )
    if table.notice:
        logging.getLogger("mlpcore").warning(table.notice)
    return table.frame


def read_file(path: str | os.PathLike[str], **keywords: Any) -> TableFile:
    """Read a table, given all the keywords of `read_table`."""
    options, name = Options.of(**keywords), os.fspath(path)
    try:
        grid = _read_grid(Path(path), options)
        columns, empty_rows = trim(grid, options)
        values = read_values(columns, options, grid.point_is_decimal)
    except TableError as error:
        raise TableError(f"{name}: {error}") from None

    written = {column.name: column.cells for column in columns}
    unnamed = len(list(takewhile("".__eq__, grid.names))) if any(grid.names) else 0
    labels = [label for place in range(unnamed) if (label := f"column{place + 1}") in written]
    notice = None
    if grid.encoding and not options.encoding and not grid.encoding.startswith("utf"):
        notice = (
            f"{name} is not Unicode and was read as {grid.encoding}; "
            f"if its letters come out wrong, set {option('encoding')}"
        )
    empty = [name for name in grid.names if name and name not in written]
    return TableFile(_as_frame(list(written), values), written, labels, empty_rows, notice, empty)


def _read_grid(path: Path, options: Options) -> Grid:
    try:
        data = path.expanduser().read_bytes()
    except OSError as error:
        raise TableError(f"cannot read this as a local file: {error.strerror}") from None
    if data.startswith(b"\x1f\x8b"):
        data = gunzip(data)
    if data.startswith(b"PAR1\x15"):
        return read_parquet(data)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(data, options)
    for start, kind in _OTHER_PACKINGS.items():
        if re.match(start, data):
            raise TableError(f"this is packed with {kind}, and only gzip is read; unpack it first")
    return read_delimited(data, options)


def _as_frame(names: list[str], values: list[Cells]) -> pd.DataFrame:
    frame = pa.table(values, names=names).to_pandas()
    for name, cells in zip(names, values, strict=True):
        if cells.type == pa.bool_() and cells.null_count:
            frame[name] = frame[name].astype("boolean")
    return frame
