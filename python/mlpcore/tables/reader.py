"""From a path to a DataFrame."""

import gzip
import os
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd
import pyarrow as pa

from .cells import Cells, Grid
from .delimited import read_delimited
from .errors import TableError
from .options import Options
from .parquet import read_parquet
from .trimming import trim
from .values import read_values
from .workbook import read_workbook

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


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
    if not isinstance(missing, Iterable):
        raise TableError(f"missing must be a list of marks, such as ['-999'], not {missing!r}")
    markers = [missing] if isinstance(missing, str) else missing
    options = Options(
        types=types or {},
        delimiter=delimiter and _DELIMITER_NAMES.get(delimiter, delimiter),
        decimal=decimal,
        encoding=encoding,
        header=header,
        sheet=sheet,
        day_first=day_first,
        missing=tuple(str(marker).strip() for marker in markers),
        skip_rows=skip_rows,
        totals=totals,
    )
    try:
        grid = _read_grid(Path(path), options)
        columns = trim(grid, options)
        values = read_values(columns, options, grid.point_is_decimal)
    except TableError as error:
        raise TableError(f"{os.fspath(path)}: {error}") from None
    return _as_frame([column.name for column in columns], values)


def _read_grid(path: Path, options: Options) -> Grid:
    try:
        data = path.expanduser().read_bytes()
        if data.startswith(b"\x1f\x8b"):
            data = gzip.decompress(data)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TableError(f"the gzip file is damaged or cut short: {error}") from None
    except OSError as error:
        raise TableError(f"cannot read this as a local file: {error.strerror}") from None
    if data.startswith(b"PAR1\x15"):
        return read_parquet(data)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(data, options)
    return read_delimited(data, options)


def _as_frame(names: list[str], values: list[Cells]) -> pd.DataFrame:
    frame = pa.table(values, names=names).to_pandas()
    for name, cells in zip(names, values, strict=True):
        if cells.type == pa.bool_() and cells.null_count:
            frame[name] = frame[name].astype("boolean")
    return frame
