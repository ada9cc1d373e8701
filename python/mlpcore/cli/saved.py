"""A saved model of any origin, and what `train` notes in one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypedDict, cast

from mlpcore.cli.classes import Decision
from mlpcore.files import load
from mlpcore.network import Network
from mlpcore.predictor import Predictor
from mlpcore.preprocessing import Column, Schema

_NOTES_KEY = "cli"


class Notes(TypedDict, total=False):
    """A model saved from Python has none of these."""

    table: str  # the training file's name, without its folder
    target_types: list[str]
    positive: int  # the place of the positive class among two
    file_columns: list[str]  # in the training file's order, with the target and the ignored
    header: bool
    # The only reading option that is about the data. The others describe one file's format.
    missing: list[str]
    trained_rows: int
    scores: dict[str, Any] | None


def with_notes(predictor: Predictor, notes: Notes) -> Predictor:
    """The model to save: with notes, and without the settings that belong to this one run.

    It also learns what the reader took for missing, so as to do the same in Python and in exports.
    """
    from mlpcore.tables.cells import MISSING, PLACEHOLDERS

    given = [mark.strip() for mark in notes["missing"]]
    values = [mark.replace(",", ".") for mark in given if re.fullmatch(r"-?\d+,\d+", mark)]
    missing = tuple(sorted({*given, *values, *MISSING} - {""}))
    schema = replace(predictor.schema, missing=missing, placeholders=tuple(sorted(PLACEHOLDERS)))
    settings = predictor.settings | {"checkpoint": None, "verbose": False, "n_jobs": None}
    return replace(predictor, schema=schema, settings=settings, notes={_NOTES_KEY: notes})


@dataclass(frozen=True)
class Saved:
    model: Network | Predictor
    schema: Schema
    notes: Notes

    @classmethod
    def load(cls, path: Path) -> "Saved":
        model = load(path)
        if isinstance(model, Predictor):
            return cls(model, model.schema, cast(Notes, model.notes.get(_NOTES_KEY, {})))
        columns = tuple(Column(f"x{place}") for place in range(model.sizes[0]))
        return cls(model, Schema(columns, named=False), {})

    @property
    def networks(self) -> tuple[Network, ...]:
        return self.model.networks if isinstance(self.model, Predictor) else (self.model,)

    @property
    def file_columns(self) -> list[str]:
        """All the columns of the training file, or only the inputs if that is not known."""
        return self.notes.get("file_columns", self.schema.names)

    @property
    def targets(self) -> list[str]:
        """Their names, if the model has them."""
        return list(self.model.target.names) if isinstance(self.model, Predictor) else []

    def deciding(self, decision: Decision) -> tuple["Saved", int]:
        """The model with the threshold of these flags, and the place of its positive class."""
        model = self.model
        if not isinstance(model, Predictor) or self.task != "classification":
            return self, decision.positive_place(None)
        positive = decision.positive_place(model.classes_.tolist(), self.notes.get("positive", 1))
        return replace(self, model=decision.applied(model, positive)), positive

    @property
    def task(self) -> str | None:
        """None for a bare network, whose outputs could mean anything."""
        return self.model.target.task if isinstance(self.model, Predictor) else None


def column_importances(model: Predictor) -> dict[str, float] | None:
    """Only the default model has them."""
    values = model.report.get("feature_importances_")
    return None if values is None else dict(zip(model.schema.names, values, strict=True))


def describe_networks(networks: Sequence[Network]) -> str:
    """Such as "one network, 4-16-3 tanh, with 131 parameters"."""
    shapes = dict.fromkeys(
        " ".join(["-".join(map(str, network.sizes)), *dict.fromkeys(network.activations[:-1])])
        for network in networks
    )
    count = "one network" if len(networks) == 1 else f"an average of {len(networks)} networks"
    parameters = sum(network.layout.parameter_count for network in networks)
    return f"{count}, {' and '.join(shapes)}, with {parameters:,} parameters"
