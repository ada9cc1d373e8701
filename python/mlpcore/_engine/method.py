"""A direction, a step rule and a loss, checked as a whole and put in the core's terms."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from mlpcore import _core
from mlpcore._base import checks
from mlpcore._base.machine import require_memory
from mlpcore.directions import DIRECTIONS, LBFGS, LM, Direction
from mlpcore.layout import Layout
from mlpcore.losses import CallerLoss, Criterion, criterion_for
from mlpcore.network import uses_bfloat16
from mlpcore.result import State
from mlpcore.steps import SCHEDULES, STEP_RULES, Fixed, StepRule
from mlpcore.stopping import Stop

_DEFAULT_DIRECTIONS = {name: direction() for name, direction in DIRECTIONS.items()}
_RULE_TYPES = tuple(STEP_RULES.values())


@dataclass(frozen=True)
class Options:
    """Their defaults are also what a checkpoint from before they existed ran with."""

    dropout: float = 0.0
    precision: str | None = None
    # With batches: how slowly a running mean of the weights forgets. That mean is then what
    # validation judges and what training returns.
    average: float = 0.0


class Passes(NamedTuple):
    """How the core takes the rows."""

    summed: bool = False
    shuffled: bool = True
    dropout: float = 0.0
    bfloat16: bool = False


class Method(NamedTuple):
    direction: Direction
    step: StepRule
    criterion: Criterion | CallerLoss
    summed: bool
    l2: float | None  # None: chosen during training
    batch_size: int  # 0: all rows
    shuffle: bool = True
    options: Options = Options()

    @classmethod
    def checked(
        cls,
        layout: Layout,
        direction: Any,
        step: Any,
        loss: Any,
        reduction: Any,
        l2: Any,
        batch_size: Any,
        dropout: Any = 0.0,
        precision: Any = None,
    ) -> "Method":
        direction = _direction(direction)
        batch_size = 0 if batch_size is None else checks.integer("batch_size", batch_size, 1)
        criterion = criterion_for(loss, layout)
        if isinstance(direction, LM) and criterion.name != "squared":
            raise ValueError(f"direction 'lm' needs loss='squared', got {loss!r}; use 'lbfgs'")
        tuned = isinstance(l2, str) and l2 == "auto"
        if tuned and not isinstance(direction, LM):
            raise ValueError(f"l2='auto' needs direction 'lm', got {direction.name!r}")
        method = cls(
            direction,
            _step_for(direction, step, batch_size),
            criterion,
            is_summed(reduction),
            None if tuned else checks.number("l2", l2, at_least=0),
            batch_size,
        )
        if precision is None and type(dropout) is float and dropout == 0:
            return method
        dropout = checks.number("dropout", dropout, at_least=0, below=1)
        if dropout and not batch_size:
            raise ValueError(f"dropout={dropout:g} needs a batch_size, which may be all the rows")
        if uses_bfloat16(precision, layout) and isinstance(direction, LM):
            raise ValueError("direction 'lm' needs exact products, got precision='bfloat16'")
        return method._replace(options=Options(dropout, precision))

    @classmethod
    def for_learner(
        cls,
        layout: Layout,
        direction: Any,
        step: Any,
        loss: Any,
        reduction: Any,
        l2: Any,
        dropout: Any,
        precision: Any,
    ) -> "Method":
        """One batch of however many rows a step is given, in their order."""
        direction = _direction(direction)
        if direction.batch_step is None or not (step in (None, "fixed") or isinstance(step, Fixed)):
            raise ValueError(
                "a Learner's rows change from step to step, so it needs direction 'adam', "
                "'momentum' or 'steepest' and a step such as Fixed(0.01), "
                f"got {direction.name!r} and {step!r}"
            )
        method = cls.checked(layout, direction, step, loss, reduction, l2, 1, dropout, precision)
        if method.scheduled:
            raise ValueError("a Learner has no last step for a schedule to end at; use scale_rate")
        return method._replace(batch_size=0, shuffle=False)

    @property
    def passes(self) -> Passes:
        options = self.options
        return Passes(self.summed, self.shuffle, options.dropout, options.precision == "bfloat16")

    @property
    def label(self) -> str:
        """What must stay the same for one run's state to mean anything to another."""
        direction = self.direction
        return f"{direction.name} with {self.step.name}" if direction.rules else direction.name

    @property
    def scheduled(self) -> bool:
        return _has_schedule(self.step) or _has_schedule(self.direction)

    def for_core(self, layout: Layout, seed: int, horizon: float) -> _core.Method:
        numbers = {name: value or 0 for name, value in vars(self.direction).items()}
        rule: dict[str, Any] = vars(self.step)
        rates = []
        if isinstance(self.step, Fixed):
            # Adam's schedule is another way to write that of Fixed.
            schedule, warmup = numbers.pop("schedule", "constant"), numbers.get("warmup")
            if schedule == "constant":
                schedule, warmup = self.step.schedule, self.step.warmup
            rule = {"schedule": SCHEDULES.index(schedule), "warmup": warmup, "horizon": horizon}
            rates = self.step.block_rates(layout)
        return _core.Method(
            self.direction.name,
            numbers,
            self.step.name,
            rule,
            rates,
            self.batch_size,
            seed,
            self.l2 is None,
            self.options.average,
        )

    def step_work(self, layout: Layout, rows: int) -> float:
        """A step's multiply-adds, over 3: for a gradient, those of its forward pass."""
        if isinstance(self.direction, LM):
            return lm_work(layout.parameter_count, rows, layout.sizes[-1]) / 3
        return layout.parameter_count * (self.batch_size or rows)

    def require_memory(self, layout: Layout, threads: int) -> None:
        count = layout.parameter_count
        if count < 1000:  # even LM then needs less than `require_memory` looks into
            return
        # Points, directions and results take about 14 vectors, and a thread's partial sums 6.
        memory = self.direction.memory if isinstance(self.direction, LBFGS) else 0
        size = count * layout.numpy_dtype.itemsize * (14 + 4 * memory + 6 * threads)
        advice = ""
        if isinstance(self.direction, LM):
            size += 2 * 8 * count**2 + _core.gauss_newton_memory(layout.sizes[0], layout.stages)
            advice = "; 'lbfgs' and 'adam' need far less"
        require_memory(size, f"training {count:,} parameters with {self.direction.name!r}", advice)


def lm_row_work(parameters: int, outputs: int) -> float:
    """A row's multiply-adds in one triangle of JᵀJ. Outputs share most of them."""
    return parameters**2 * (1 + outputs / 8) / 2


def lm_work(parameters: int, rows: int, outputs: int) -> float:
    """Those of an iteration. Its solves in float64 count for more than Cholesky's own P³/6."""
    return rows * lm_row_work(parameters, outputs) + 0.75 * parameters**3


def check_stop(stop: Any, method: Method, validated: bool) -> None:
    if not isinstance(stop, Stop):
        raise TypeError(f"stop must be a Stop, such as Stop(iterations=100), got {stop!r}")
    if stop.patience is not None and not validated:
        raise ValueError(f"Stop(patience={stop.patience}) needs validation=(X_val, Y_val)")
    if stop.iterations is None and method.scheduled:
        raise ValueError("a rate schedule must know when the run ends, but Stop.iterations is None")


def check_resume(resume: Any, layout: Layout, method: Method) -> None:
    if not isinstance(resume, State):
        raise TypeError(f"resume must be an earlier result.state, got {type(resume).__name__}")
    if resume.network.layout != layout:
        raise ValueError(f"resume is the state of another network, {resume.network}")
    if resume.method != method.label:
        raise ValueError(
            f"resume is the state of {resume.method}, not {method.label}; "
            "to change the method, train resume.network without resume"
        )


def is_summed(reduction: Any) -> bool:
    return checks.choice("reduction", reduction, ("mean", "sum")) == "sum"


def _direction(given: Any) -> Direction:
    if isinstance(given, Direction):
        return given
    return _DEFAULT_DIRECTIONS[checks.choice("direction", given, DIRECTIONS)]


def _has_schedule(settings: Direction | StepRule) -> bool:
    return getattr(settings, "schedule", "constant") != "constant"


def _step_for(direction: Direction, step: Any, batch_size: int) -> StepRule:
    if batch_size and direction.batch_step is None:
        raise ValueError(
            f"direction {direction.name!r} needs all rows at once, got batch_size={batch_size}; "
            "batches suit 'steepest', 'momentum' and 'adam'"
        )
    if step is None:
        return (
            direction.batch_step if batch_size and direction.batch_step else direction.default_step
        )
    if isinstance(step, _RULE_TYPES):
        rule = step
    elif isinstance(step, str):
        rule = STEP_RULES[checks.choice("step", step, STEP_RULES)]()
    else:
        raise TypeError(
            f"step must be a rule such as Fixed(0.1), Adaptive() or Parabolic(), got {step!r}"
        )
    given = type(rule).__name__
    if rule.name not in direction.rules:
        allowed = " or ".join(name.title() for name in direction.rules) or "step=None"
        raise ValueError(
            f"direction {direction.name!r} cannot use the {given} step rule, as "
            f"{direction.why_not}; use {allowed}"
        )
    if batch_size and not isinstance(rule, Fixed):
        raise ValueError(
            f"the {given} step rule compares losses over all rows, so it cannot be used with "
            f"batch_size={batch_size}; use Fixed"
        )
    if _has_schedule(rule) and _has_schedule(direction):
        raise ValueError("Adam and Fixed both have a schedule; give it to Fixed alone")
    return rule
