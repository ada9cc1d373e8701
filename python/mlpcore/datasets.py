"""Classic problems, small real data sets, and users' tables."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from mlpcore._base import checks
from mlpcore._base.arrays import Array
from mlpcore._base.machine import require_memory

if TYPE_CHECKING:
    from mlpcore.tables import read_table

__all__ = ["bundled", "one_hot", "parity", "read_table", "two_spirals", "xor"]

BUNDLED = ("digits", "iris", "wine", "breast_cancer", "diabetes")


def parity(bits: int) -> tuple[Array, Array]:
    """Every row of `bits` zeros and ones, and a column that is 1 where the ones are odd."""
    bits = checks.integer("bits", bits, 1, 22)
    X = (np.arange(2**bits)[:, None] >> np.arange(bits - 1, -1, -1) & 1).astype(np.float64)
    return X, X.sum(axis=1, keepdims=True) % 2


def xor() -> tuple[Array, Array]:
    """The truth table of exclusive or: X of shape (4, 2) and Y of shape (4, 1)."""
    return parity(2)


def two_spirals(points: int = 97) -> tuple[Array, Array]:
    """Two interlocked spirals of three turns and `points` points each, within the unit circle.

    The default is Lang and Witbrock's problem. Y, of shape (2 * points, 1), is 1 for one spiral and
    0 for the other.
    """
    along = np.linspace(0, 96, checks.integer("points", points, 2, 10**7))
    angle, radius = along * np.pi / 16, (104 - along) / 104
    spiral = np.column_stack([radius * np.sin(angle), radius * np.cos(angle)])
    return np.vstack([spiral, -spiral]), np.repeat([[1.0], [0.0]], points, axis=0)


def one_hot(labels: ArrayLike, classes: ArrayLike | None = None) -> Array:
    """Targets of shape (rows, classes), with a 1 in the column of each row's label.

    The columns follow `classes`, which is by default the sorted distinct labels.
    """
    labels = np.asarray(labels)
    if labels.ndim != 1:
        raise ValueError(f"labels must have shape (rows,), got {labels.shape}")
    classes = np.unique(labels) if classes is None else np.asarray(classes)
    if classes.ndim != 1:
        raise ValueError(f"classes must be a list of labels, got {classes.tolist()!r}")
    require_memory(9 * labels.size * classes.size, f"one-hot coding {classes.size:,} classes")
    matches: Array = labels[:, None] == classes
    if not (known := matches.any(axis=1)).all():
        row = np.argmin(known)
        label = labels.tolist()[row]
        raise ValueError(f"labels[{row}] is {label!r}, which is not one of the classes")
    return matches.astype(np.float64)


def bundled(name: str) -> tuple[Array, Array]:
    """A data set that comes with scikit-learn, ready for `train`.

    `name` is "digits", "iris", "wine", "breast_cancer" or "diabetes". Pixels are scaled to [0, 1]
    and other inputs are standardised. Y is one-hot, but standardised for "diabetes".
    """
    from sklearn import datasets, preprocessing

    X, y = getattr(datasets, f"load_{checks.choice('name', name, BUNDLED)}")(return_X_y=True)
    X = X / 16 if name == "digits" else preprocessing.scale(X)
    return X, preprocessing.scale(y[:, None]) if name == "diabetes" else one_hot(y)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name != "read_table":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from mlpcore.tables import read_table  # only now, since it needs an extra

        return read_table
