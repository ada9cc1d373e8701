"""Column names: tidying them and matching them."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from .errors import TableError


def tidy(name: str) -> str:
    """Remove padding, and spell spaces and accents in one way."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def fold(name: str) -> str:
    """Reduce a name to what matters when it is compared with another."""
    return tidy(name).casefold().removeprefix("# ")  # NumPy puts "# " before a header


def match_columns(wanted: Iterable[str], found: Iterable[str]) -> dict[str, str]:
    """Match column names, ignoring padding and case.

    Parameters
    ----------
    wanted : iterable of str
        The names to look for.
    found : iterable of str
        The names that a table has.

    Returns
    -------
    dict of str to str
        The table's name for each wanted name that has a match, in the order of `wanted`.
        Exact matches are taken first, and no column is matched twice.

    Raises
    ------
    TableError
        If a name fits several columns, or several names fit one column.
    """
    names, columns = dict.fromkeys(wanted), dict.fromkeys(found)
    unclaimed = defaultdict(list)
    for column in columns:
        if column not in names:
            unclaimed[fold(column)].append(column)

    claimed_by: dict[str, str] = {}
    for name in names:
        fits = [name] if name in columns else unclaimed[fold(name)]
        if len(fits) > 1:
            raise TableError(f"{name!r} fits the columns {fits}; spell it exactly or rename one")
        if fits and claimed_by.setdefault(fits[0], name) != name:
            raise TableError(
                f"column {fits[0]!r} fits both {claimed_by[fits[0]]!r} and {name!r}; "
                "rename it to one of them"
            )
    return {name: column for column, name in claimed_by.items()}
