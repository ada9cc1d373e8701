"""From flags and a TOML file to an estimator's parameters."""

import ast
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from mlpcore._base import checks
from mlpcore.cli.options import MAX_SEED
from mlpcore.directions import DIRECTIONS
from mlpcore.layout import HIDDEN_ACTIVATIONS
from mlpcore.losses import LOSSES, Huber, Quantile
from mlpcore.steps import STEP_RULES
from mlpcore.stopping import Stop

# For each table of the file, what its `name` may be and the class whose fields it then has.
_TABLES: dict[str, Mapping[str, Any]] = {
    "direction": DIRECTIONS,
    "step": STEP_RULES,
    "loss": dict.fromkeys(LOSSES) | {"huber": Huber, "quantile": Quantile},
    "stop": {},
}
_WORDS = {"true": True, "false": False, "none": None}
_PARAMETER_NAMES = {"layers": "hidden_layer_sizes", "direction": "solver", "seed": "random_state"}

_plain = partial(Option, rich_help_panel="One plain network, in place of the default model")
_default = partial(Option, rich_help_panel="For the default model")
_either = partial(Option, rich_help_panel="For the default model or a plain network")


def table_flag(table: str, example: str, option: Callable[..., Any] = Option) -> Any:
    """A flag that takes a name and constants, with the choices in its help."""
    names = ", ".join(_TABLES[table] or [field.name for field in fields(Stop)])
    form = "NAME,KEY=VALUE" if _TABLES[table] else "KEY=VALUE"
    return option(metavar=form, help=f"{names}. As in {example}. Repeats.")


@dataclass(frozen=True)
class ModelFlags:
    config: Annotated[
        Path | None, _either(help="A TOML file of these settings. Flags override it.")
    ] = None
    loss: Annotated[list[str] | None, table_flag("loss", "huber,delta=2", _either)] = None
    max_iter: Annotated[int | None, _either(help="Epochs or iterations.")] = None
    max_time: Annotated[float | None, _either(help="Seconds for each fit.")] = None
    seed: Annotated[
        int | None, _either(show_default="0", help="For the weights and the held-out rows.")
    ] = None
    effort: Annotated[
        int | None, _default(show_default="1", help="8 spends about 8 times the work.")
    ] = None
    layers: Annotated[str | None, _plain(help="Hidden layer sizes, as in 64,32.")] = None
    activation: Annotated[
        str | None, _plain(help=f"{', '.join(HIDDEN_ACTIVATIONS)}; or one for each layer.")
    ] = None
    direction: Annotated[list[str] | None, table_flag("direction", "lbfgs,memory=5", _plain)] = None
    step: Annotated[list[str] | None, table_flag("step", "adaptive,rate=0.05", _plain)] = None
    stop: Annotated[list[str] | None, table_flag("stop", "loss=0.01,patience=20", _plain)] = None
    alpha: Annotated[str | None, _plain(help="The L2 penalty, or 'auto' with lm.")] = None
    batch_size: Annotated[int | None, _plain(help="Rows for each step.")] = None
    restarts: Annotated[int | None, _plain(help="Further runs from random weights.")] = None

    def parameters(self) -> dict[str, Any]:
        """Checked keywords for `MLPClassifier` or `MLPRegressor`."""
        values = {"seed": 0} | (_read_config(self.config) if self.config else {})
        for key, given in vars(self).items():
            if given is None or key == "config":
                continue
            if key not in _TABLES:
                values[key] = _parse_value(given) if isinstance(given, str) else given
                continue
            table, earlier = _parse_table(key, given), _as_table(key, values.get(key, {}))
            # The file's constants belong to the rule that the file names.
            renamed = "name" in earlier and table.get("name", earlier["name"]) != earlier["name"]
            values[key] = table if renamed else earlier | table
        return {_PARAMETER_NAMES.get(key, key): _checked(key, v) for key, v in values.items()}


def parse_setting(table: str, text: str) -> Any:
    """The direction or step rule that a flag such as `adaptive,rate=0.05` stands for."""
    return _checked(table, _parse_table(table, [text]))


def _read_config(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{path} is not valid TOML in UTF-8: {error}") from None
    _refuse_unknown(str(path), values, [*_CHECKS, *_TABLES])
    return values


def _parse_table(table: str, texts: Iterable[str]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for entry in re.split(r",(?![^\[]*\])", ",".join(texts)):  # not within [0.1,0.2]
        key, equals, value = entry.partition("=")
        if equals:
            entries[key.strip()] = _parse_value(value)
        elif not _TABLES[table] or entries.setdefault("name", key.strip()) != key.strip():
            raise ValueError(f"--{table} expected KEY=VALUE, got {entry!r}")
    return entries


def _parse_value(text: str) -> Any:
    text = text.strip()
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        words = [word.strip() for word in text.split(",")]
        return words if len(words) > 1 else _WORDS.get(text.lower(), text)


def _as_table(key: str, value: Any) -> dict[str, Any]:
    if isinstance(value, str) and _TABLES[key]:
        return {"name": value}
    if not isinstance(value, dict):
        raise ValueError(f"{key} must be a [{key}] table, got {value!r}")
    return dict(value)


def _checked(key: str, value: Any) -> Any:
    try:
        return _build(key, _as_table(key, value)) if key in _TABLES else _CHECKS[key](key, value)
    except TypeError as error:
        raise ValueError(str(error)) from None


def _build(key: str, table: dict[str, Any]) -> Any:
    name = key
    kind: Any = Stop
    if choices := _TABLES[key]:
        if "name" not in table:
            raise ValueError(f"{key} needs a name: one of {', '.join(choices)}")
        name = checks.choice(key, table.pop("name"), choices)
        kind = choices[name]
    _refuse_unknown(name, table, [field.name for field in fields(kind)] if kind else [])
    if kind is None:
        return name
    try:
        # TOML has no null.
        return kind(**{field: None if v == "none" else v for field, v in table.items()})
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name}: {error}") from None


def _refuse_unknown(owner: str, keys: Iterable[str], known: list[str]) -> None:
    for key in keys:
        if key not in known:
            hint = checks.suggestion(key, known) or f"; it has {', '.join(known) or 'none'}"
            raise ValueError(f"{owner} has no setting {key!r}{hint}")


def _layers(key: str, value: Any) -> tuple[int, ...]:
    sizes = value if isinstance(value, list | tuple) else [value]
    return tuple(checks.integer(f"each of {key}", size, 1) for size in sizes)


def _activation(key: str, value: Any) -> str | list[str]:
    if isinstance(value, list):
        return [checks.choice(key, name, HIDDEN_ACTIVATIONS) for name in value]
    return checks.choice(key, value, HIDDEN_ACTIVATIONS)


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "layers": _layers,
    "activation": _activation,
    "alpha": lambda key, v: v if v == "auto" else checks.number(key, v, at_least=0),
    "batch_size": partial(checks.integer, at_least=1),
    "restarts": partial(checks.integer, at_least=0),
    "max_iter": partial(checks.integer, at_least=1),
    "max_time": partial(checks.number, above=0),
    "effort": partial(checks.integer, at_least=1),
    "seed": partial(checks.integer, at_least=0, at_most=MAX_SEED),
}
