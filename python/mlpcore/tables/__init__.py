"""Read tables as people save them: delimited text, workbooks and Parquet."""

from .errors import TableError
from .names import match_columns
from .reader import read_table

__all__ = ["TableError", "match_columns", "read_table"]
