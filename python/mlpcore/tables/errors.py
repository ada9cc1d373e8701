"""The error for a table that cannot be read, and the wording of its hints."""


class TableError(ValueError):
    """A table is broken or ambiguous. The one-line message names the cause and the remedy."""


def option(name: str, value: str | bool | None = None) -> str:
    """Spell an option both as a keyword and as a command-line flag."""
    flag = name.replace("_", "-")
    if value is None:
        return f"{name}= (--{flag})"
    if isinstance(value, bool):
        return f"{name}={value} (--{'' if value else 'no-'}{flag})"
    return f"{name}={value!r} (--{flag} {value!r})"


def either(name: str, first: str | bool = True, second: str | bool = False) -> str:
    """Offer the two values of an option that would settle an ambiguity."""
    return f"set {option(name, first)} or {option(name, second)}"


def type_option(column: str, kind: str) -> str:
    """Spell the option that forces one column's type."""
    return f"types={ {column: kind}!r} (--types {f'{column}={kind}'!r})"
