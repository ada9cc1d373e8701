"""What both formats must know of a predictor, beyond its arrays."""

import unicodedata

from mlpcore.predictor import Predictor
from mlpcore.preprocessing import Column, Schema
from mlpcore.preprocessing.cells import value_of

# As in the core, standardised values stop here before squashing, so their squares stay finite.
SQUASH_LIMIT = 1e9
# Added before normalising, since the sigmoid of a model with one class can round to 0.
LEAST_PROBABILITY = 1e-300


def output_count(model: Predictor) -> int:
    """The width of `predict_proba`, or a regression's number of targets."""
    target = model.target
    return len(target.scale if target.classes is None else target.classes)


def gives_second_class_only(model: Predictor) -> bool:
    return len(model.target.scale) < output_count(model)


def needs_normalising(model: Predictor) -> bool:
    """Whether `predict_proba` divides the networks' outputs by their sum."""
    if model.target.task != "classification" or gives_second_class_only(model):
        return False
    return len(model.networks) > 1 or output_count(model) == 1


def label_texts(model: Predictor) -> list[str]:
    return [str(label) for label in model.classes_]


def text_codes(schema: Schema, column: Column) -> dict[str, float]:
    """The code of each text that an export must know, padding aside. NaN marks a missing cell.

    An export cannot normalise accents or parse a number, so it lists the usual ways to write each.
    """
    texts = ["", *schema.missing]
    for name in column.spellings:
        texts += [name, unicodedata.normalize("NFD", name), name.replace(" ", "\u00a0")]
        if column.holds_values and isinstance(value := value_of(name), int):
            texts += [str(value), f"{value}.0"]
            if value in (0, 1):
                texts += [(word := str(bool(value))), word.lower(), word.upper()]
    texts = list(dict.fromkeys(texts))
    return dict(zip(texts, column.codes(texts, schema.missing), strict=True))


def marked_columns(schema: Schema) -> list[int]:
    """Those in which one of `schema.missing_numbers` means a missing cell."""
    columns = schema.columns if schema.missing_numbers else ()
    return [place for place, column in enumerate(columns) if column.kind == "number"]
