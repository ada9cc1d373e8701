"""`mlpcore predict`: one row of predictions for each row of a table."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from mlpcore._base.arrays import Array
from mlpcore._base.atomic import atomic_write
from mlpcore.cli.classes import Decision
from mlpcore.cli.options import DataFile, ModelFile, Threads, fraction
from mlpcore.cli.output import Output, counted, warn
from mlpcore.cli.paths import check_outputs
from mlpcore.cli.reading import Frame, Reading
from mlpcore.cli.saved import Saved
from mlpcore.network import Network
from mlpcore.predictor import Predictor

EXAMPLES = (
    "flats.safetensors new.csv --out predictions.csv --keep id",
    "iris.safetensors new.xlsx --probabilities",
    "flats.safetensors new.csv --interval 0.9",
)


def predict(
    model: ModelFile,
    data: DataFile,
    reading: Reading,
    output: Output,
    decision: Decision,
    out: Annotated[
        Path | None, Option(show_default="standard output", help="A CSV or .parquet file.")
    ] = None,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add each class's probability.")
    ] = False,
    interval: Annotated[
        float | None,
        Option(callback=fraction, help="Add bounds that hold this share of the true values."),
    ] = None,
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
    saved, _ = Saved.load(model).deciding(decision)
    if probabilities and saved.task in (None, "regression"):
        kind = "a regression" if saved.task else "a bare network"
        raise ValueError(f"--probabilities needs a classifier, but {model} is {kind}")
    if interval and not (isinstance(saved.model, Predictor) and saved.model.intervals):
        raise ValueError(
            f"--interval needs a regression by the default model, trained on at least 20 rows by "
            f"this version of mlpcore, and {model} is not one"
        )

    import pyarrow as pa
    import pyarrow.parquet

    from mlpcore.cli.kept import as_written
    from mlpcore.cli.new_rows import read_new_rows
    from mlpcore.cli.spreadsheet import spells_values, write_csv

    X, file, names = read_new_rows(
        data, saved, reading, dict.fromkeys(keep or (), "text"), "--keep"
    )
    if file.empty_rows:
        warn(f"no prediction is made for {counted(file.empty_rows, 'row')} of empty cells")
    kept = {name: as_written(file.written[name]) for name in names}
    values = [name for name, cells in kept.items() if spells_values(cells)]
    columns = _predictions(saved, X, probabilities, interval, threads)
    if clashes := [name for name in kept if name in columns]:
        raise ValueError(f"--keep {clashes[0]!r} has the name of a column of predictions")
    table = pa.table(kept | columns)
    if out:
        with atomic_write(out) as sink:
            if out.suffix.lower() == ".parquet":
                pyarrow.parquet.write_table(table, sink)
            else:
                write_csv(table, sink, verbatim, values)
        output.say(f"Wrote {counted(len(table), 'row')} to {out}.")
        output.document(rows=len(table), columns=table.column_names, out=out)
    elif output.as_json:
        output.document(rows=len(table), predictions=table.to_pydict())
    else:
        write_csv(table, sys.stdout.buffer, verbatim, values)
        sys.stdout.flush()


def _predictions(
    saved: Saved, X: Frame, probabilities: bool, interval: float | None, threads: int | None
) -> dict[str, Array]:
    model, targets = saved.model, saved.targets
    if isinstance(model, Network):
        return _named("output", [], model.predict(X.to_numpy(), threads))
    columns = _named("predicted" if targets else "prediction", targets, model.predict(X, threads))
    if interval:
        bounds = model.predict_interval(X, interval, threads)
        columns |= _named("lower", targets, bounds[..., 0])
        columns |= _named("upper", targets, bounds[..., 1])
    if probabilities:
        labels = targets if saved.task == "multilabel" else model.classes_.tolist()
        columns |= _named("probability", labels, model.predict_proba(X, threads))
    return columns


def _named(prefix: str, names: list[str], values: Array) -> dict[str, Array]:
    """Without names, several columns are numbered."""
    columns = values.reshape(len(values), -1).T
    if len(columns) == 1 and not names:
        return {prefix: columns[0]}
    suffixes = names or range(1, len(columns) + 1)
    return {f"{prefix}_{suffix}": column for suffix, column in zip(suffixes, columns, strict=True)}
