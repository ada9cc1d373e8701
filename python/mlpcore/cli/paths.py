"""Checking where a command will write, before it does any work."""

import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[Path | None] = ()) -> None:
    """Refuse a path, given under its flag, that cannot be written or is already in use."""
    taken = {path.expanduser(): "an input file" for path in inputs if path is not None}
    for flag, path in outputs.items():
        if path is None:
            continue
        if path.is_dir():
            raise ValueError(f"{flag} {path} is a folder; give a file's name")
        for other, role in taken.items():
            if _is_same_file(path, other):
                raise ValueError(f"{flag} {path} would overwrite {role}; choose another path")
        taken[path] = f"the {flag} file"
        if path.is_file() or not path.exists():  # a pipe or a device is written in place
            try:
                tempfile.TemporaryFile(dir=path.resolve().parent).close()
            except OSError as error:
                raise ValueError(f"{flag} {path} cannot be written: {error.strerror}") from None


def _is_same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()
