"""`mlpcore train`: from a table to a scored and saved model."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from mlpcore._base.arrays import Array
from mlpcore.cli.dataset import Dataset, Question
from mlpcore.cli.options import DataFile, Holdout, Threads
from mlpcore.cli.output import Output
from mlpcore.cli.paths import check_outputs
from mlpcore.cli.reading import Reading, headerless_width, numbered_names
from mlpcore.cli.saved import Notes, describe_networks, with_notes
from mlpcore.cli.settings import ModelFlags
from mlpcore.files import save
from mlpcore.predictor import Predictor
from mlpcore.preprocessing.kinds import stored_kind

EXAMPLES = (
    "flats.csv --target price --out flats.safetensors --report flats.html",
    "iris.csv --target species --layers 16 --step adaptive,rate=0.05",
    "sales.xlsx --target units --ignore id --config run.toml",
)


def train(
    data: DataFile,
    question: Question,
    settings: ModelFlags,
    reading: Reading,
    output: Output,
    out: Annotated[Path, Option(help="Where to save the model.")] = Path("model.safetensors"),
    report: Annotated[Path | None, Option(help="Write an HTML page of scores and plots.")] = None,
    holdout: Holdout = 0.2,
    refit: Annotated[
        bool, Option(help="After scoring, train again on all rows and save that model.")
    ] = True,
    checkpoint: Annotated[
        Path | None, Option(help="Save progress here, and resume from it if it exists.")
    ] = None,
    threads: Threads = None,
) -> None:
    """Train a model on a table, score it on held-out rows, and save it."""
    parameters = settings.parameters()
    # A checkpoint is tied to its rows, so the second fit needs its own.
    refit_checkpoint = Path(f"{checkpoint}.refit") if checkpoint else None
    checkpoints = {"--checkpoint": checkpoint, "--checkpoint's companion": refit_checkpoint}
    check_outputs({"--out": out, "--report": report, **checkpoints}, [data, settings.config])

    dataset = Dataset.read(data, question, reading, parameters.get("loss"))
    held = dataset.held_out(holdout, parameters["random_state"])
    facts = dataset.introduce(output)

    from mlpcore.cli.scores import score

    if report:  # before training, in case a library is missing
        from mlpcore.cli.report import write_report

    def fit(rows: Array | slice, path: Path | None) -> Predictor:
        X, y = dataset.X.iloc[rows], dataset.y[rows]
        output.say(f"Training on {len(y):,} rows, with {len(dataset.y) - len(y):,} held out...")
        run = {"n_jobs": threads, "checkpoint": path, "verbose": sys.stderr.isatty()}
        predictor: Predictor = dataset.estimator(**parameters, **run).fit(X, y).to_predictor()
        return predictor

    model, trained_rows = fit(~held, checkpoint), int((~held).sum())
    scores = scored = None
    coverage = f"The saved model was trained on all {len(held):,} rows."
    if held.any():
        scores = score(model, dataset.X[held], dataset.y[held], dataset.y[~held], threads)
        scored = scores.show(output)
        if refit:
            model, trained_rows = fit(slice(None), refit_checkpoint), len(held)
            coverage += " The scores are from a first fit without the held-out rows."
        else:
            coverage = f"The saved model saw only the {trained_rows:,} rows not held out."

    save(with_notes(model, _notes(dataset, reading, trained_rows, scored)), out)
    networks = describe_networks(model.networks)
    summary = [f"Model: {networks}.", model.report["stop_message_"], coverage]
    for line in (*summary, f"Saved the model to {out}."):
        output.say(line)
    if report:
        write_report(report, dataset, model, scores, summary)
        output.say(f"Wrote the report to {report}.")
    output.document(
        **facts,
        scores=scored,
        trained_rows=trained_rows,
        iterations=model.report["n_iter_"],
        stop_reason=model.report["stop_reason_"],
        model=out,
        report=report,
    )


def _notes(dataset: Dataset, reading: Reading, rows: int, scores: dict[str, Any] | None) -> Notes:
    width = 0 if reading.header else headerless_width(dataset.table)
    return {
        "target": dataset.target,
        "target_type": stored_kind(dataset.table[dataset.target]),
        "file_columns": numbered_names(width) or list(dataset.table.columns),
        "header": not width,
        "missing": reading.marks,
        "trained_rows": rows,
        "scores": scores,
    }
