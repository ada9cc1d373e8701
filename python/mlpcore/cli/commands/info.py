"""`mlpcore info`: what a model file holds."""

from typing import Any

from mlpcore.cli.options import ModelFile
from mlpcore.cli.output import Output, heading, listed, one_or_all, shown
from mlpcore.cli.saved import Saved, describe_networks
from mlpcore.predictor import Predictor

EXAMPLES = ("flats.safetensors", "flats.safetensors --json")


def info(model: ModelFile, output: Output) -> None:
    """Describe a saved model: its task, networks, columns and training."""
    saved = Saved.load(model)
    notes, columns = saved.notes, saved.schema.columns
    classes, settings, stop_message, threshold = None, {}, None, None
    if isinstance(predictor := saved.model, Predictor):
        classes = None if predictor.target.classes is None else predictor.classes_.tolist()
        settings = dict(filter(_is_set, predictor.settings.items()))
        stop_message = predictor.report.get("stop_message_")
        if classes and predictor.target.threshold != 0.5:
            positive, for_second = notes.get("positive", 1), predictor.target.threshold
            cut = round(for_second if positive else 1 - for_second, 12)
            threshold = {"class": classes[positive], "above": cut}
    scores = notes.get("scores")
    metrics = scores["model"] if scores else {}
    by_name = saved.schema.named and notes.get("header", True)

    lines = {
        "Model": describe_networks(saved.networks),
        "Task": saved.task or f"none; a bare network with {saved.networks[0].output} outputs",
        "Target": ", ".join(saved.targets),
        "Classes": classes and listed(classes, 20),
        "Threshold": threshold and "{class!r} above {above:g}".format_map(threshold),
        "Settings": ", ".join(f"{name}={value!r}" for name, value in settings.items()),
        "Training rows": notes.get("trained_rows"),
        "Training": stop_message,
        "Held-out scores": ", ".join(f"{heading(name)} {shown(v)}" for name, v in metrics.items()),
        "Also read as missing": listed(notes.get("missing", [])),
        "Inputs": f"{len(columns):,}, matched by {'name' if by_name else 'position'}",
    }
    for label, value in lines.items():
        if value:
            output.say(f"{label}: {shown(value)}")
    records = [{"column": c.name, "type": c.kind, "categories": c.categories} for c in columns]
    if saved.schema.named or saved.schema.has_text:
        output.table([record | {"categories": listed(record["categories"])} for record in records])
    output.document(
        task=saved.task,
        target=one_or_all(saved.targets),
        classes=classes,
        threshold=threshold,
        named=saved.schema.named,
        columns=records,
        networks=[
            {"sizes": net.sizes, "activations": net.activations, "dtype": net.layout.dtype}
            for net in saved.networks
        ],
        parameters=sum(network.layout.parameter_count for network in saved.networks),
        settings=settings,
        trained_rows=notes.get("trained_rows"),
        stop_message=stop_message,
        scores=scores,
        missing=notes.get("missing", []),
    )


def _is_set(setting: tuple[str, Any]) -> bool:
    name, value = setting
    return value != 1 if name == "effort" else value is not None and value is not False
