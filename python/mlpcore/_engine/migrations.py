"""Bringing the content of an older file up to the current format. docs/files.md has the format."""

from typing import Any

FORMAT_VERSION = 2

# What the command line took for a missing cell when it wrote version 1.
_MARKS_1 = "? NA N/A n/a <NA> NaN nan NaT NULL null \\N"
_ERRORS_1 = "#N/A #DIV/0! #VALUE! #REF! #NUM! #NAME? #NULL!"
_PLACEHOLDERS_1 = "- -- \u2013 \u2014 . None none na n.a. NAN"


def upgrade(kind: str, content: dict[str, Any], version: int) -> dict[str, Any]:
    if version < 2 and kind == "estimator":
        _estimator_from_1(content)
    return content


def _estimator_from_1(content: dict[str, Any]) -> None:
    content |= {"trend": None, "intervals": None, "widens": False}
    content["encoding"] |= {"lookups": [], "curves": []}
    content |= {"missing": [], "placeholders": []}
    content["target"]["names"] = []
    if notes := content["notes"].get("cli"):
        content["missing"] = [*notes.get("missing", ()), *_MARKS_1.split(), *_ERRORS_1.split()]
        content["placeholders"] = _PLACEHOLDERS_1.split()
        content["target"]["names"] = [notes.pop("target")]
        notes["target_types"] = [notes.pop("target_type")]
    report = content["report"]
    report["default_model_"] = report.pop("recipe_", False)
    if report.get("solver_") == "recipe":
        report["solver_"] = "default"
