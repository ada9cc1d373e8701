"""`mlpcore predict`: one row of predictions for each row of a table."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from mlpcore._base.arrays import Array
from mlpcore._base.atomic import atomic_write
from mlpcore.cli.options import DataFile, ModelFile, Threads
from mlpcore.cli.output import Output, counted
from mlpcore.cli.paths import check_outputs
from mlpcore.cli.reading import Frame, Reading
from mlpcore.cli.saved import Saved
from mlpcore.network import Network

EXAMPLES = (
    "flats.safetensors new.csv --out predictions.csv --keep id",
    "iris.safetensors new.xlsx --probabilities",
)


def predict(
    model: ModelFile,
    data: DataFile,
    reading: Reading,
    output: Output,
    out: Annotated[
        Path | None, Option(show_default="standard output", help="A CSV or .parquet file.")
    ] = None,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add each class's probability.")
    ] = False,
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Copy a column, such as an ID. Repeats.")
    ] = None,
    verbatim: Annotated[
        bool, Option("--verbatim", help="Do not mark text such as 007 or =A1 for spreadsheets.")
    ] = False,
    threads: Threads = None,
) -> None:
    """Predict for each row of a table."""
    check_outputs({"--out": out}, [model, data])
    if out and out.suffix.lower() in (".xlsx", ".xls", ".ods", ".tsv", ".gz", ".json"):
        raise ValueError(f"--out is written as CSV or as .parquet, so it cannot be {out}")
    saved = Saved.load(model)
    if probabilities and saved.task in (None, "regression"):
        kind = "a regression" if saved.task else "a bare network"
        raise ValueError(f"--probabilities needs a classifier, but {model} is {kind}")

    import pyarrow as pa
    import pyarrow.parquet

    from mlpcore.cli.new_rows import read_new_rows
    from mlpcore.cli.spreadsheet import write_csv

    X, kept = read_new_rows(data, saved, reading, dict.fromkeys(keep or ()), "--keep")
    columns = _predictions(saved, X, probabilities, threads)
    if clashes := [name for name in kept if name in columns]:
        raise ValueError(f"--keep {clashes[0]!r} has the name of a column of predictions")
    table = pa.table(dict(kept.items()) | columns)
    if out:
        with atomic_write(out) as file:
            if out.suffix.lower() == ".parquet":
                pyarrow.parquet.write_table(table, file)
            else:
                write_csv(table, file, verbatim)
        output.say(f"Wrote {counted(len(table), 'row')} to {out}.")
        output.document(rows=len(table), columns=table.column_names, out=out)
    elif output.as_json:
        output.document(rows=len(table), predictions=table.to_pydict())
    else:
        write_csv(table, sys.stdout.buffer, verbatim)
        sys.stdout.flush()


def _predictions(
    saved: Saved, X: Frame, probabilities: bool, threads: int | None
) -> dict[str, Array]:
    model = saved.model
    if isinstance(model, Network):
        return _numbered("output", model.predict(X.to_numpy(), threads))
    name = f"predicted_{saved.notes['target']}" if "target" in saved.notes else "prediction"
    columns = _numbered(name, model.predict(X, threads))
    if probabilities:
        by_class = model.predict_proba(X, threads).T
        labels = model.classes_ + 1 if saved.task == "multilabel" else model.classes_
        columns |= {f"probability_{c}": p for c, p in zip(labels, by_class, strict=True)}
    return columns


def _numbered(name: str, values: Array) -> dict[str, Array]:
    columns = values.reshape(len(values), -1).T
    if len(columns) == 1:
        return {name: columns[0]}
    return {f"{name}_{number}": column for number, column in enumerate(columns, 1)}
