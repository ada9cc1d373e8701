"""Writing a model in a form that runs without mlpcore. docs/export.md gives the interfaces."""

from typing import Any

from mlpcore._base.atomic import PathLike, atomic_write
from mlpcore._base.extras import needs_extra
from mlpcore.export.c.model import c_source
from mlpcore.files import as_model

__all__ = ["export_c", "export_onnx"]


def export_onnx(model: Any, path: PathLike) -> None:
    """Write a model, with its preprocessing, as an ONNX file. It needs the `onnx` extra.

    A network takes `X` and gives `Y`, both in its dtype. An estimator takes its numeric columns
    as the float64 matrix `X`, and its text columns as the string matrix `text`. A regressor gives
    `Y`, and a classifier gives `label` and `probabilities`.

    Parameters
    ----------
    model : Network, fitted estimator or Predictor
    path : str or path
        If the write fails, any file that was there stays whole.

    Raises
    ------
    TooLargeError
        If the parameters exceed the 2 GiB that an ONNX file can hold.
    """
    with needs_extra("onnx"):
        from mlpcore.export.onnx.model import onnx_bytes

    content = onnx_bytes(as_model(model))
    with atomic_write(path) as file:
        file.write(content)


def export_c(model: Any, path: PathLike, *, name: str = "model") -> None:
    """Write a model, with its preprocessing, as one C99 file that needs only libm.

    The comment at the top of the file lists its columns and functions.

    Parameters
    ----------
    model : Network, fitted estimator or Predictor
    path : str or path
        If the write fails, any file that was there stays whole.
    name : str, default "model"
        The prefix of every name in the file, as in `model_predict` and `MODEL_COLUMNS`: an ASCII
        letter, and then letters, digits or underscores.
    """
    content = c_source(as_model(model), name).encode("ascii")
    with atomic_write(path) as file:
        file.write(content)
