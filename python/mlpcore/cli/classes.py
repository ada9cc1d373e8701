"""The flags that treat one class differently from the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import Annotated, Any

import numpy as np
from typer import Option

from mlpcore._base.arrays import Array
from mlpcore.cli.options import fraction
from mlpcore.cli.output import listed
from mlpcore.predictor import Predictor
from mlpcore.preprocessing.cells import spelling

_flag = partial(Option, rich_help_panel="Classes")
_NO_AND_YES = [("no", "yes"), ("n", "y"), ("false", "true"), ("0", "1"), ("negative", "positive")]

ClassWeights = Annotated[
    list[str] | None,
    _flag(metavar="LABEL=WEIGHT", help="How much a class counts, or 'balanced'. Repeats."),
]


@dataclass(frozen=True)
class Decision:
    """How a model of two classes turns a probability into a label."""

    threshold: Annotated[
        float | None,
        _flag(callback=fraction, help="Predict the positive class above this probability."),
    ] = None
    positive: Annotated[
        str | None, _flag(metavar="LABEL", help="Which of two classes is the positive one.")
    ] = None

    def positive_place(self, classes: Sequence[Any] | None, usual: int = 1) -> int:
        """Where the positive class is among `classes`, which is None for any other task."""
        given = [f"--{name}" for name, value in vars(self).items() if value is not None]
        if given and (classes is None or len(classes) != 2):
            found = "" if classes is None else f", not {len(classes)}"
            raise ValueError(f"{given[0]} needs one target with two classes{found}")
        if self.positive is None or classes is None:
            return usual
        return _place(self.positive, classes, "--positive")

    def applied(self, model: Predictor, positive: int) -> Predictor:
        if self.threshold is None:
            return model
        for_second = self.threshold if positive else 1 - self.threshold
        return replace(model, target=replace(model.target, threshold=for_second))


def usual_positive(classes: Array, counts: Array) -> int:
    """Of two sorted classes, the greater number, true or yes. Of other words, the rarer."""
    if len(classes) != 2 or classes.dtype.kind != "O":
        return 1
    words = [label.lower() for label in classes]
    if tuple(sorted(words)) in _NO_AND_YES:
        return words.index(max(words))
    return int(counts[1] <= counts[0])


def parse_class_weights(entries: list[str], classes: Sequence[Any] | None) -> Any:
    """The estimator's `class_weight`."""
    if classes is None:
        raise ValueError("--class-weight needs one target with classes; for rows, use --weight")
    if entries == ["balanced"]:
        return "balanced"
    weights = dict.fromkeys(classes, 1.0)
    for entry in entries:
        label, equals, text = entry.rpartition("=")
        try:
            weight = float(text)
        except ValueError:
            weight = np.nan
        if not (equals and 0 < weight < inf):
            raise ValueError(
                f"--class-weight takes 'balanced' alone, or LABEL=WEIGHT with a weight above 0 "
                f"once for each class, got {entry!r}"
            )
        weights[classes[_place(label, classes, "--class-weight")]] = weight
    return weights


def _place(label: str, classes: Sequence[Any], flag: str) -> int:
    names = [spelling(each) for each in classes]
    label = label.strip()
    loose = [place for place, name in enumerate(names) if name.lower() == label.lower()]
    if label not in names and len(loose) != 1:
        raise ValueError(f"{flag} names {label!r}, but the classes are {listed(names)}")
    return names.index(label) if label in names else loose[0]
