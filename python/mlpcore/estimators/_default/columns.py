"""From a table's columns to the inputs that need no target, and the keys that means may use."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore.estimators._default.dates import Calendar, calendar_of
from mlpcore.estimators._default.inputs import Input
from mlpcore.estimators._default.linear import some_of
from mlpcore.estimators._default.numbers import Number
from mlpcore.preprocessing import FeatureKind, Schema
from mlpcore.preprocessing.derived import Key
from mlpcore.preprocessing.scaling import finite_extent

_SAMPLE_CELLS = 2**21  # quantiles come from about this many
_MOST_ONE_HOT = 24  # up to here, each has an input of its own; means did better for more
_RANK_GAIN = 0.05
_MOST_RANKS = 64


@dataclass
class Columns:
    numbers: list[Number] = field(default_factory=list)  # with over two values
    dates: list[Number] = field(default_factory=list)
    ranks: list[Input] = field(default_factory=list)
    calendars: list[Calendar] = field(default_factory=list)
    flags: list[Input] = field(default_factory=list)  # inputs with two values
    few: list[Key] = field(default_factory=list)  # of columns that the flags describe
    many: list[Key] = field(default_factory=list)  # of text with more categories

    @classmethod
    def of(cls, schema: Schema, table: Array, places: Array) -> Columns:
        """Column j of the table is the schema's places[j]."""
        extent = finite_extent(schema, table)
        sample = table[some_of(np.arange(len(table)), max(2000, _SAMPLE_CELLS // table.shape[1]))]
        columns, unused = cls(), []
        for j, varies in enumerate(extent.varies):
            column = schema.columns[int(places[j])]
            if column.kind == "text" and not extent.empty[j]:
                if not columns._add_text(j, table[:, j]):
                    unused.append(column.name)
            elif varies:
                ends = float(extent.lowest[j]), float(extent.highest[j])
                columns._add_number(Number.of(j, sample[:, j], *ends), column.kind == "date")
            if extent.has_missing[j] and not extent.empty[j]:
                columns.flags.append(Input(j, FeatureKind.MISSING))
        ranks = sorted((number.ranked() for number in columns.numbers), key=lambda rank: -rank[0])
        columns.ranks = [rank for gain, rank in ranks[:_MOST_RANKS] if gain > _RANK_GAIN]
        _report_free_text(
            unused, bool(columns.numbers or columns.dates or columns.few or columns.many)
        )
        return columns

    def _add_number(self, number: Number, dated: bool) -> None:
        if not number.graded:
            self.flags.append(number.two_valued())
            self.few.append(number.binned())
        elif dated:
            self.dates.append(number)
            self.calendars.append(calendar_of(number))
            self.flags += self.calendars[-1].flags
        else:
            self.numbers.append(number)

    def _add_text(self, column: int, cells: Array) -> bool:
        """Whether it says anything about another row, or is at least a constant."""
        counts = np.bincount(cells[cells >= 0].astype(np.intp))
        seen = np.count_nonzero(counts)
        if not seen or (seen > _MOST_ONE_HOT and counts.max() < 2):
            return False
        if seen > _MOST_ONE_HOT:
            self.many.append(Key(column))
            return True
        least = np.clip(len(cells) // 2000, 1 if len(cells) < 100 else 2, 20)
        codes = np.flatnonzero((counts >= least) & (counts < len(cells))).tolist()
        self.flags += [Input(column, FeatureKind.CATEGORY, code) for code in codes]
        self.few += [Key(column)] if codes else []
        return True


def _report_free_text(names: list[str], others: bool) -> None:
    if not names:
        return
    cause = f"the text in {', '.join(map(repr, names))} is different in nearly every row"
    advice = "turn free text into numbers first, as TfidfVectorizer does"
    if not others:
        raise ValueError(f"X has nothing to learn from: {cause}; {advice}")
    warnings.warn(f"Unused input: {cause}. Drop an ID, and {advice}.", stacklevel=7)
