"""Bringing the content of an older file up to the current format. docs/files.md has the format."""

from typing import Any

FORMAT_VERSION = 2


def upgrade(kind: str, content: dict[str, Any], version: int) -> dict[str, Any]:
    if version < 2 and kind == "estimator":
        _estimator_from_1(content)
    return content


def _estimator_from_1(content: dict[str, Any]) -> None:
    content |= {"trend": None, "intervals": None, "widens": False}
    content["encoding"] |= {"lookups": [], "curves": []}
    report = content["report"]
    report["default_model_"] = report.pop("recipe_", False)
    if report.get("solver_") == "recipe":
        report["solver_"] = "default"
