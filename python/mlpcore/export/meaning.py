"""What both formats must know of a predictor, beyond its arrays."""

from mlpcore.predictor import Predictor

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
