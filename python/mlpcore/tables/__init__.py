"""Read tables as people save them: delimited text, workbooks and Parquet."""

from mlpcore._base.extras import needs_extra

from .errors import TableError
from .names import match_columns

with needs_extra("cli"):
    from .reader import read_table

__all__ = ["TableError", "match_columns", "read_table"]
