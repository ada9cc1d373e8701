"""A stream's column of text that begins as digits, and turns out to be codes when a word comes."""

from dataclasses import replace
from typing import Any

import numpy as np

from mlpcore.estimators._plain.following import Memory
from mlpcore.network import Network
from mlpcore.predictor import Predictor
from mlpcore.preprocessing import FeatureKind, Schema, cells, frames
from mlpcore.preprocessing.columns import FEW_CATEGORIES, Column


def digit_columns(schema: Schema, X: Any) -> dict[int, list[int]]:
    """The number columns whose cells are digits in text, each with its values if they repeat."""
    found: dict[int, list[int]] = {}
    for place, values in enumerate([] if schema.numbered else _cells(schema, X)):
        texts = _texts(values) if schema.columns[place].kind == "number" else []
        if texts and all(text.isdecimal() and len(text) < 16 for text in texts):
            repeat = len(texts) <= min(FEW_CATEGORIES, cells.length(values) / 2)
            found[place] = sorted(set(map(int, texts))) if repeat else []
    return found


def with_words(model: Predictor, memory: Memory, X: Any) -> tuple[Predictor, Memory]:
    """Turn such columns into text where X has a word in them. The predictions stay as they were."""
    if not (memory.digits and (seen := memory.inputs)):
        return model, memory
    found, digits = _cells(model.schema, X), dict(memory.digits)
    for place, first in memory.digits.items():
        column = model.schema.columns[place]
        if not (words := [text for text in _texts(found[place]) if not _is_number(text)]):
            continue
        span = range(int(seen.lowest[place]), int(seen.highest[place]) + 1)
        if not (values := list(span) if len(span) <= FEW_CATEGORIES else first):
            raise ValueError(
                f"column {column.name!r} has held numbers from {span[0]} to {span[-1]}, but now "
                f"has {words[0]!r}: replace that with NaN if it means missing, or start again "
                "with the category type for the column if its numbers are codes"
            )
        model = _as_text(model, place, values)
        del digits[place]
    changed = len(digits) < len(memory.digits)
    return model, memory._replace(digits=digits, states=()) if changed else memory


def _as_text(model: Predictor, place: int, values: list[int]) -> Predictor:
    """Each value gets an input that does what the number did. Any other acts as a gap did."""
    old, [network] = model.encoding, model.networks
    own = (old.source == place) & (old.kind == FeatureKind.NUMBER)
    weights, biases = list(network.weights), list(network.biases)
    slopes = weights[0][own] * old.scale[own, None]
    added = (np.array(values)[:, None] - old.fill[own]) @ slopes
    biases[0] = biases[0] + (old.fill - old.center)[own] @ slopes
    weights[0] = np.vstack([weights[0][~own], added])
    layout = replace(network.layout, sizes=(len(weights[0]), *network.sizes[1:]))
    parameters = np.empty(layout.blocks[-1].end)
    for views, arrays in zip(layout.split(parameters), (weights, biases), strict=True):
        for view, array in zip(views, arrays, strict=True):
            view[:] = array

    codes = np.arange(len(values))
    new: dict[str, Any] = {
        "source": place,
        "kind": FeatureKind.CATEGORY,
        "center": codes,
        "scale": 1,
        "fill": 0,
    }
    features: dict[str, Any] = {
        name: np.append(getattr(old, name)[~own], np.broadcast_to(value, len(codes)))
        for name, value in new.items()
    }
    columns = list(model.schema.columns)
    columns[place] = Column(columns[place].name, "text", tuple(map(str, values)))
    return replace(
        model,
        schema=replace(model.schema, columns=tuple(columns)),
        encoding=replace(old, **features),
        networks=(Network.from_parameters(layout, parameters),),
    )


def _cells(schema: Schema, X: Any) -> list[cells.Cells]:
    return schema.find(frames.as_table(X, schema.names))


def _texts(values: cells.Cells) -> list[str]:
    if isinstance(values, np.ndarray) and values.dtype.kind not in "OUT":
        return []
    texts = (cell for cell in cells.coded(values).distinct if isinstance(cell, str))
    return [cells.spelling(text) for text in texts if not cells.is_missing(text)]


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
