"""Everything that the default model learns from before it trains a network."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mlpcore import _core
from mlpcore._base.arrays import COPY_LIMIT, Array
from mlpcore._base.parallel import mapped
from mlpcore.estimators._data import Sample
from mlpcore.estimators._default import linear
from mlpcore.estimators._default.columns import Columns
from mlpcore.estimators._default.folds import Fold, Sheet, Side, held_out_masks
from mlpcore.estimators._default.inputs import Input, assemble, looked_up
from mlpcore.estimators._default.lookups import Choice, choose_keys, fit_lookups, merged
from mlpcore.estimators._default.means import PARTS, Evidence, StandIn
from mlpcore.estimators._default.sparse import Division
from mlpcore.estimators._default.trend import Trend
from mlpcore.preprocessing import Schema, Target
from mlpcore.preprocessing.splits import Splitter


@dataclass(frozen=True)
class Features:
    """The inputs, and the folds of rows.

    In order, the inputs are: `graded` numbers, which waves suit; other fixed ones, up to `fixed`;
    means by category, up to `usual`; means by a number's value, up to `dense`; and a sparse tail.
    The means are those that any fold chose, and a fold's networks read only its own.
    """

    schema: Schema
    target: Target
    output: str
    loss: Any
    division: Division
    inputs: list[Input]
    graded: int
    fixed: int
    usual: int
    dense: int
    folds: list[Fold]
    trend: Trend | None
    ties: Array | None  # of the held-out rows' sheet

    @classmethod
    def of(
        cls,
        schema: Schema,
        target: Target,
        loss: Any,
        sample: Sample,
        validation: Sample | None,
        splitter: Splitter,
        seed: int,
        threads: int,
    ) -> Features:
        output, loss = target.output_and_loss(loss)
        exclusive = output == "softmax"
        division = Division.of(schema, sample.table)
        sheet = _sheet(sample, target, division)
        columns = Columns.of(schema, sheet.table, division.columns)
        masks: list[Array | None] = [None] if validation else held_out_masks(splitter, seed)
        every = np.arange(len(sheet.table))
        trainings = [every if mask is None else every[~mask] for mask in masks]

        trend = None
        if output == "identity":
            trend = Trend.of(columns, [Side(sheet, rows) for rows in trainings], threads)
        inputs, graded = _fixed_inputs(columns, trend)
        sheet = replace(sheet, inputs=inputs)
        small = len(every) * len(inputs) <= 2 * COPY_LIMIT

        evidence, by_fold = _evidence(sheet, trend, exclusive, masks, splitter, seed + 1)
        # Means need a copy of the inputs, which a large table of numbers is spared.
        copied = small or schema.has_text or bool(columns.dates)

        def choose(number: int) -> Choice:
            fold = Fold(Side(sheet, trainings[number]), None, exclusive)
            return choose_keys(columns, fold, by_fold[number]) if copied else Choice([], [])

        (of_categories, of_values), chosen = merged(mapped(choose, range(len(masks)), threads))
        learned = fit_lookups(
            of_categories + of_values, columns, sheet.table, evidence, by_fold, threads
        )
        dense = inputs + [each for group, _ in learned for each in group]
        usual = len(inputs) + sum(len(group) for group, _ in learned[: len(of_categories)])

        sheets = [sheet] * len(masks)
        if copied:
            stand_ins = [[values[fold] for _, values in learned] for fold in range(len(masks))]
            sheets = _with_values(replace(sheet, inputs=dense), len(inputs), stand_ins, threads)
        held_out = [
            None if mask is None else Side(own, every[mask])
            for own, mask in zip(sheets, masks, strict=True)
        ]
        if validation:
            held_out = [_validation_side(schema, validation, target, division, dense)]
        widths = [len(inputs)] + [len(group) for group, _ in learned]
        folds = [
            Fold(Side(own, rows), side, exclusive, np.repeat([True, *mine], widths))
            for own, rows, side, mine in zip(sheets, trainings, held_out, chosen, strict=True)
        ]
        mapped(Fold.relevance, folds, threads)
        counts = graded, len(inputs), usual, len(dense)
        ties = None if validation else splitter.ties
        return cls(
            schema,
            target,
            output,
            loss,
            division,
            dense + division.tail,
            *counts,
            folds,
            trend,
            ties,
        )


def _sheet(sample: Sample, target: Target, division: Division) -> Sheet:
    targets = np.ascontiguousarray(target.encode(sample.y), np.float32)
    table = sample.table
    return Sheet(division.dense_part(table), division.tail_inputs(table), targets, sample.weights)


def _fixed_inputs(columns: Columns, trend: Trend | None) -> tuple[list[Input], int]:
    """Those that need no target, and how many at their front are graded.

    Where the trend takes over, the networks stay level. They do so after the last date too, and a
    date has no waves, which would carry the past's accidents into the future.
    """
    straight = trend.straight if trend else set()
    graded = [number.scaled(number.column in straight) for number in columns.numbers]
    graded += columns.ranks + [each for calendar in columns.calendars for each in calendar.graded]
    inputs = graded + [date.scaled(clamped=True) for date in columns.dates] + columns.flags
    return inputs or [Input(0, scale=0.0)], len(graded)  # a network needs an input


def _evidence(
    sheet: Sheet,
    trend: Trend | None,
    exclusive: bool,
    masks: list[Array | None],
    splitter: Splitter,
    seed: int,
) -> tuple[Evidence, list[Evidence]]:
    """Of all rows, and of each fold's. In a regression, means are of what the line leaves."""
    weights = np.ones(len(sheet.table)) if sheet.weights is None else sheet.weights
    left = [sheet.targets - line.outputs(sheet) for line in trend.lines] if trend else []
    signals = [linear.signals_of(targets, exclusive) for targets in left or [sheet.targets]]
    parts = splitter.parts(PARTS, seed)
    whole = Evidence(np.mean(signals, axis=0), weights / weights.mean(), parts, splitter.ties)
    folds = [whole._replace(signals=own) for own in signals] if trend else [whole] * len(masks)
    pairs = zip(folds, masks, strict=True)
    return whole, [fold if mask is None else fold.without(mask) for fold, mask in pairs]


def _with_values(
    sheet: Sheet, fixed: int, stand_ins: list[list[StandIn]], threads: int
) -> list[Sheet]:
    """A sheet for each fold, with that fold's values of the inputs after the `fixed` ones."""
    blanks = [Input(0, scale=0.0)] * (len(sheet.inputs) - fixed)
    encoding = assemble([*sheet.inputs[:fixed], *blanks], sheet.table.shape[1])
    values = encoding.rows(sheet.table).to_array(True, threads)
    if not blanks:
        return [replace(sheet, values=values)] * len(stand_ins)

    def for_fold(learned: list[StandIn]) -> Sheet:
        own = values.copy() if len(stand_ins) > 1 else values
        own[:, fixed:] = np.vstack([each.values for each in learned]).T
        inputs = [one for each in learned for one in looked_up(each.lookup)]
        return replace(sheet, inputs=[*sheet.inputs[:fixed], *inputs], values=own)

    return mapped(for_fold, stand_ins, threads)


def _validation_side(
    schema: Schema, rows: Sample, target: Target, division: Division, inputs: list[Input]
) -> Side:
    try:
        sheet = _sheet(rows, target, division)
        values = sheet.read(inputs)
    except _core.BadData:
        schema.explain(rows.table)
        raise
    return Side(replace(sheet, inputs=inputs, values=values), np.arange(len(values)))
