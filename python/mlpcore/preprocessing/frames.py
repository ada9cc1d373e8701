"""The one way in for a user's X, whichever library holds it. Frames go through Narwhals."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mlpcore._base.arrays import Array, is_sparse
from mlpcore.preprocessing.cells import Cells, Coded, coded

_SHORT = 1000  # up to here, coding a column in Python is faster than the library's calls


def is_frame(X: Any) -> bool:
    return hasattr(type(X), "columns")


def as_table(X: Any, names: Sequence[str] = ()) -> Any:
    """A sparse matrix, an array, a mapping from labels to arrays, or an eager Narwhals frame.

    Named tuples are rows like any other, unless their fields include all the `names`.
    """
    if is_frame(X):
        return _eager(X)
    if is_sparse(X):
        return X
    if not isinstance(X, Mapping):
        first: Any = X[0] if isinstance(X, list | tuple) and X else None
        if names and hasattr(first, "_fields") and set(names) <= set(first._fields):
            return as_table([row._asdict() for row in X])
        listed = hasattr(first, "keys")
        array: Any = X if listed else _as_array(X)
        if listed or (array.ndim == 1 and array.size and hasattr(array[0], "keys")):
            X = _records_as_columns(array)
        elif array.dtype.names:
            X = {name: array[name] for name in array.dtype.names}
        else:
            return array
    if not X:
        raise ValueError("X has no columns")
    return {label: np.atleast_1d(_as_array(cells)) for label, cells in X.items()}


def labels(table: Any) -> list[Any] | None:
    """What the columns of `as_table`'s result are called, or None for an array."""
    if isinstance(table, dict):
        return list(table)
    return list(table.columns) if is_frame(table) else None


def are_names(labels: Sequence[Any]) -> bool:
    """As in scikit-learn, labels that are all integers only number the columns."""
    return not all(isinstance(label, int | np.integer) for label in labels)


def as_names(labels: Sequence[Any]) -> list[str]:
    names = list(map(str, labels))
    if len(set(names)) < len(names):
        [(repeated, _)] = Counter(names).most_common(1)
        raise ValueError(f"X has more than one column called {repeated!r}") from None
    return names


def target_names(y: Any) -> tuple[str, ...]:
    """The names of a frame's columns or of a series, if it has any."""
    found = labels(_eager(y)) if is_frame(y) else [getattr(y, "name", None)]
    return tuple(found) if found and all(isinstance(name, str) and name for name in found) else ()  # type: ignore[arg-type]


def column(table: Any, label: Any) -> Cells:
    """One column of a mapping or a frame that `as_table` gave."""
    if isinstance(table, dict):
        return table[label]  # type: ignore[no-any-return]
    import narwhals.stable.v2 as nw

    series = table.get_column(label)
    dtype = series.dtype
    if dtype == nw.Unknown and series.null_count() < len(series):
        # Such as a period, which only pandas tells from the integer that it is stored as.
        return np.asarray(series.to_frame().to_pandas().iloc[:, 0])
    if dtype in (nw.Int128, nw.UInt128):  # long codes, for which NumPy has no type
        return np.array(series.to_list(), object)
    if dtype not in (nw.String, nw.Categorical, nw.Enum):
        return np.asarray(series.to_numpy())
    if factorize := getattr(series.to_native(), "factorize", None):  # six times as fast, in pandas
        places, distinct = factorize()
        distinct = distinct.tolist()
    elif len(series) <= _SHORT or series.null_count() == len(series):
        places, distinct, _ = coded(np.array(series.to_list(), object))
    else:
        distinct = series.drop_nulls().unique().to_list()
        codes = list(range(len(distinct)))
        places = series.replace_strict(distinct, codes, default=-1, return_dtype=nw.Int64)
        places = places.fill_null(-1).to_numpy()
    return Coded(places, distinct, dtype != nw.String)


def numeric_frame(X: Any, names: list[str] | None) -> Array | None:
    """A frame as one array, if it holds only plain numbers, under just these names if any.

    This keeps float32 and saves a copy, and one row takes less time than Narwhals's wrapping alone.
    """
    X = X.to_native() if hasattr(type(X), "to_native") else X
    if not hasattr(type(X), "to_numpy"):
        return None
    is_pandas = hasattr(type(X), "iloc")
    if names is not None and names != list(
        map(str, X.columns.tolist() if is_pandas else X.columns)
    ):
        return None
    # pandas is slow to list its types, and makes objects of a row unless all of them are numbers.
    types = () if is_pandas and len(X) == 1 else set(X.dtypes)
    if not all(str(dtype).lower().startswith(("float", "int", "uint")) for dtype in types):
        return None
    array: Array = X.to_numpy()
    return array if array.dtype.kind in "fiu" else None


def single_row(X: Any) -> tuple[list[Any], Sequence[Any]] | None:
    """The labels and cells of a frame of one row, sooner than Narwhals could wrap it."""
    X = X.to_native() if hasattr(type(X), "to_native") else X
    library = type(X).__module__.partition(".")[0]
    if library not in ("pandas", "polars", "pyarrow") or not is_frame(X):
        return None
    if not hasattr(type(X), "shape") or X.shape[0] != 1:  # a lazy frame has no shape
        return None
    if library == "pyarrow":
        return X.column_names, [cells[0].as_py() for cells in X.columns]
    if library == "polars":
        return X.columns, X.row(0)
    row = X.iloc[0]
    # Where pandas finds a common type, it may have rounded a long integer to a float.
    return X.columns.tolist(), (row if row.dtype == object else X.to_numpy(object)[0]).tolist()


def _eager(X: Any) -> Any:
    import narwhals.stable.v2 as nw
    from narwhals.exceptions import DuplicateError

    X = X.compute() if hasattr(type(X), "__dask_graph__") else X
    try:
        frame = nw.from_native(X, pass_through=True)
        if not isinstance(frame, nw.DataFrame | nw.LazyFrame) and hasattr(X, "__arrow_c_stream__"):
            frame = nw.from_arrow(X, backend="pyarrow")
    except DuplicateError:
        as_names(getattr(X, "column_names", X.columns))
        raise
    if isinstance(frame, nw.LazyFrame) and frame.implementation.is_polars():
        frame = frame.collect()  # a database's rows, unlike Polars's, come in no fixed order
    if not isinstance(frame, nw.DataFrame):
        raise TypeError(
            f"a {type(X).__module__.partition('.')[0]} {type(X).__name__} cannot be read in a "
            "fixed order of rows; collect it into a pandas, Polars or PyArrow table first"
        )
    return frame


def _records_as_columns(rows: Sequence[Any]) -> dict[Any, Array]:
    """A key that a row lacks is a missing cell."""
    if not all(hasattr(row, "keys") for row in rows):
        raise TypeError("X mixes rows that have names, such as dicts, with rows that have none")
    rows = [row if type(row) is dict else dict(row) for row in rows]
    keys = dict.fromkeys(key for row in rows for key in row)
    return {key: np.fromiter((row.get(key) for row in rows), object, len(rows)) for key in keys}


def _as_array(X: Any) -> Array:
    if isinstance(X, np.ndarray) and type(X) is not np.ndarray and np.ma.is_masked(X):
        return np.asarray(np.ma.filled(X.astype(np.float64), np.nan))
    array = np.asarray(X)
    # NumPy would turn a list's numbers to text beside its text.
    return np.array(X, dtype=object) if array.dtype.kind == "U" and array is not X else array
