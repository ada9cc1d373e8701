"""`mlpcore export`: a saved model as ONNX or as C."""

from pathlib import Path
from typing import Annotated

from typer import Option

import mlpcore
from mlpcore.cli.options import ModelFile
from mlpcore.cli.output import Output
from mlpcore.cli.paths import check_outputs

EXAMPLES = ("flats.safetensors --out flats.onnx", "flats.safetensors --out flats.c")


def export(
    model: ModelFile,
    out: Annotated[Path, Option(help="A file that ends in .onnx or .c.")],
    output: Output,
) -> None:
    """Export a saved model, preprocessing included, to ONNX or to C."""
    kind = out.suffix.lower().removeprefix(".")
    if kind not in ("onnx", "c"):
        raise ValueError(f"--out must end in .onnx or .c, which chooses the format, got {out}")
    check_outputs({"--out": out}, [model])
    try:
        (mlpcore.export_c if kind == "c" else mlpcore.export_onnx)(mlpcore.load(model), out)
    except ModuleNotFoundError as error:  # it names the 'onnx' extra, and `main` would say 'cli'
        raise ValueError(str(error)) from None
    output.say(f"Exported {model} to {out}.")
    output.document(format=kind, out=out)
