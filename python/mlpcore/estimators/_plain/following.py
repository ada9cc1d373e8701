"""Letting a model's scaling and inputs follow the rows that it goes on to learn from.

The networks are moved with them, so the model's predictions stay as they were.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mlpcore._base.arrays import Array, is_sparse
from mlpcore._engine.method import Method
from mlpcore.estimators._data import Sample
from mlpcore.estimators._plain.moments import Moments
from mlpcore.estimators._plain.moving import Move
from mlpcore.estimators._plain.new_inputs import text_columns, with_new_inputs
from mlpcore.estimators._plain.settings import PlainSettings
from mlpcore.estimators._plain.start import same_constant_afresh
from mlpcore.network import Network
from mlpcore.predictor import Predictor
from mlpcore.preprocessing import Encoding, FeatureKind, Schema, Target
from mlpcore.preprocessing.scaling import Extent, finite_extent, largest_sizes
from mlpcore.result import State

_SLACK = 1.5  # how far a scale, or a centre in deviations, may be off before it is moved
_CONSTANT = 1e-8  # of its new scale: a model whose outputs span less predicts a constant
# Until then a stream's scaling is a guess, and its first weights are kept to suit the next one.
_ROWS_TO_LEARN_ANYTHING = 10
_ASSUMED_ROWS = 1000  # that the scaling of a fitted or loaded model counts for
_WIDE = 1000  # from here, columns that are not centred are taken to have been sparse


class Pace(NamedTuple):
    """How `partial_fit` trains, for any number of rows."""

    method: Method
    batch_size: int  # at most
    alpha: float
    outputs: int  # that the reported loss is the mean of
    threads: int


class Memory(NamedTuple):
    """What further training needs besides the model. Pickles keep it, and model files do not."""

    states: Sequence[State] = ()
    inputs: Moments | None = None
    targets: Moments | None = None
    began_as_stream: bool = False
    pace: Pace | None = None  # if the next call may take the short way
    digits: dict[int, list[int]] | None = None  # the columns that may yet turn out to be codes


def opening(
    encoding: Encoding, schema: Schema, sample: Sample, target: Target
) -> tuple[Encoding, Memory]:
    """The standard `encoding` of a stream's first rows, with allowance for those to come."""
    seen = targets = None
    if target.classes is None:
        targets = Moments.of(sample.y, Extent.of(sample.y), sample.weights)
    if not is_sparse(sample.table):
        seen = Moments.of(sample.table, finite_extent(schema, sample.table), sample.weights)
        deviation = np.where(seen.spread > 0, seen.expected_deviation, seen.size)
        encoding = _rescaled(encoding, schema, seen, deviation, True)
    return encoding, Memory((), seen, targets, began_as_stream=True)


def followed(
    model: Predictor,
    memory: Memory,
    schema: Schema,
    sample: Sample,
    settings: PlainSettings,
    seed: int,
) -> tuple[Predictor, Memory]:
    """`sample` was read by `schema`, which may know more categories than the model's own."""
    old, table, target = model.encoding, sample.table, model.target
    rescales = settings.standardize and not model.report["default_model_"]
    encoding = scaled = old
    if not (is_sparse(table) or (old.columns > _WIDE and old.keeps_zeros)):
        extent = finite_extent(schema, table)
        seen = memory.inputs or _assumed_inputs(model)
        seen = seen.including(table, extent, sample.weights)
        memory = memory._replace(inputs=seen)
        if not model.report["default_model_"]:
            scaled = _rescaled(old, schema, seen, seen.expected_deviation, rescales)
        encoding = with_new_inputs(scaled, model.schema, schema, table, extent, seen)
    elif rescales and old.keeps_zeros:
        encoding = scaled = _shrunk(old, schema, table)
    if target.classes is None and settings.standardize:
        target.encode(sample.y[:1])  # which checks its shape
        seen = memory.targets or _assumed_targets(model)
        seen = seen.including(sample.y, Extent.of(sample.y), sample.weights)
        memory, target = memory._replace(targets=seen), _retargeted(target, seen, settings.loss)
    if encoding is old and target is model.target:
        return model if schema is model.schema else replace(model, schema=schema), memory

    added = len(encoding.source) - len(old.source)
    move = Move(
        np.divide(old.scale, scaled.scale, out=np.zeros(len(old.scale)), where=scaled.scale > 0),
        (scaled.center - old.center) * old.scale,
        model.target.scale / target.scale,
        (model.target.center - target.center) / target.scale,
        added,
    )
    networks, trend, memory = _moved(model, memory, move, rescales, seed)
    parts: dict[str, Any] = {"networks": networks, "target": target, "trend": trend}
    return replace(model, schema=schema, encoding=encoding, intervals=None, **parts), memory


def _moved(
    model: Predictor, memory: Memory, move: Move, rescales: bool, seed: int
) -> tuple[tuple[Network, ...], Network | None, Memory]:
    untaught = memory.began_as_stream and model.report["t_"] < _ROWS_TO_LEARN_ANYTHING
    if untaught:
        move = Move.widening(len(move.stretch), len(move.gain), move.added)
    networks = tuple(map(move.network, model.networks))
    if rescales and networks[0].output == "identity" and move.gain.max() < _CONSTANT:
        # Training on a constant target may have left every unit alike.
        fresh = same_constant_afresh(networks[0], seed)
        return (fresh,), None, memory._replace(states=(), began_as_stream=True)
    trend = model.trend and move._replace(offset=0 * move.offset).network(model.trend)
    states = [state for state in map(move.state, memory.states, networks) if state]
    return networks, trend, memory._replace(states=states if len(states) == len(networks) else ())


def _rescaled(
    encoding: Encoding, schema: Schema, seen: Moments, deviation: Array, standardize: bool
) -> Encoding:
    source, center, scale = encoding.source, encoding.center, encoding.scale
    numbers = (encoding.kind == FeatureKind.NUMBER) & ~text_columns(schema)[source]
    numbers &= seen.cells[source] > 0
    mean, deviation = seen.mean[source], deviation[source]
    fill = np.where(scale == 0, mean, encoding.fill)
    if standardize:
        numbers &= deviation > 0
        off = numbers & _is_off((mean - center) * scale, deviation * scale)
    else:  # only a column that was empty has to change
        off, mean, deviation = numbers & (scale == 0), center, np.ones(len(scale))
    if not off.any():
        return encoding
    scale = np.divide(1, deviation, out=scale.copy(), where=off)
    return replace(encoding, center=np.where(off, mean, center), scale=scale, fill=fill)


def _shrunk(encoding: Encoding, schema: Schema, table: Any) -> Encoding:
    """Sparse columns are only divided by their largest size."""
    largest = (
        largest_sizes(schema, table) if is_sparse(table) else finite_extent(schema, table).size
    )
    if not (off := largest * encoding.scale > _SLACK).any():
        return encoding
    return replace(encoding, scale=np.divide(1, largest, out=encoding.scale.copy(), where=off))


def _retargeted(target: Target, seen: Moments, loss: Any) -> Target:
    wanted = target.scaled_for(seen.mean, seen.spread, loss)
    with np.errstate(over="ignore"):
        off = _is_off((wanted.center - target.center) / target.scale, wanted.scale / target.scale)
    return wanted if off.any() else target


def _is_off(mean: Array, deviation: Array) -> Array:
    """Of a column, as it is scaled now."""
    return np.asarray((abs(mean) > _SLACK - 1) | (deviation > _SLACK) | (deviation < 1 / _SLACK))


def _assumed_inputs(model: Predictor) -> Moments:
    encoding = model.encoding
    count, mean, deviation = np.zeros((3, encoding.columns))
    numbers = (encoding.kind == FeatureKind.NUMBER) & (encoding.source < encoding.columns)
    places, scale = encoding.source[numbers], encoding.scale[numbers]
    count[places], mean[places] = _ASSUMED_ROWS, encoding.center[numbers]
    deviation[places] = np.divide(1, scale, out=np.zeros(len(scale)), where=scale > 0)
    if not model.schema.takes_numbers_as_given:
        count[text_columns(model.schema)] = _ASSUMED_ROWS
        count[[column.empty for column in model.schema.columns]] = 0
    return Moments.assumed(count, mean, deviation)


def _assumed_targets(model: Predictor) -> Moments:
    target = model.target
    mean = target.scale if model.networks[0].output == "exp" else target.center
    return Moments.assumed(np.full(target.outputs, float(_ASSUMED_ROWS)), mean, target.scale)
