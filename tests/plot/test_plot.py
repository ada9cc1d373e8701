"""`mlpcore.plot` draws the numbers that it is given."""

import importlib
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import mlpcore
from mlpcore import Adaptive, Fixed, MLPClassifier, MLPRegressor, Network, Stop, plot, train

X, Y = mlpcore.datasets.xor()
NETWORK = Network([2, 4, 1], "tanh")


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture
def new_figures():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def trained(step, **settings):
    return train(NETWORK, X, Y, step=step, stop=Stop(iterations=100), **settings)


def legend(ax):
    ax.figure.draw_without_rendering()
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_history(new_figures):
    result = trained(Adaptive(), validation=(X / 2, Y))
    loss, step, gradient = plot.history(result)
    np.testing.assert_array_equal(loss.lines[0].get_xdata(), np.arange(101))
    np.testing.assert_array_equal(loss.lines[0].get_ydata(), result.history.loss)
    np.testing.assert_array_equal(loss.lines[1].get_ydata(), result.history.validation_loss)
    np.testing.assert_array_equal(step.lines[0].get_ydata()[1:], result.history.step[1:])
    np.testing.assert_array_equal(gradient.lines[0].get_ydata(), result.history.gradient_norm)
    assert legend(loss) == ["training", "validation"]


def test_history_on_given_axes(ax):
    assert plot.history(trained(Fixed()).history, ax) == [ax]
    assert len(ax.lines) == 1
    three = Figure().subplots(1, 3)
    assert plot.history(trained(Fixed()), three) == list(three)
    assert three[1].get_ylabel() == "step size"
    with pytest.raises(TypeError, match="got Network"):
        plot.history(NETWORK, ax)


def test_history_of_an_estimator(new_figures):
    model = MLPRegressor((3,), solver="cg", stop=Stop(iterations=3), random_state=0).fit(X, Y[:, 0])
    [ax] = plot.history(model)
    assert ax.lines[0].get_xydata().T.tolist() == [[1, 2, 3], model.loss_curve_]
    with pytest.raises(ValueError, match="at most one for each"):
        plot.history(model, [ax, ax])


def test_compare(ax):
    runs = {"_slow": trained(Fixed()), r"$\x{$": trained(Adaptive())}
    assert plot.compare(runs, "gradient_norm", ax) is ax
    for line, result in zip(ax.lines, runs.values(), strict=True):
        np.testing.assert_array_equal(line.get_ydata(), result.history.gradient_norm)
    assert legend(ax) == [" _slow", r"\$\x{\$"]
    with pytest.raises(ValueError, match="did not record validation_loss"):
        plot.compare(runs, "validation_loss", ax)


@pytest.mark.parametrize("against", ["evaluations", "seconds"])
def test_compare_by_cost(ax, against):
    runs = {"fixed": trained(Fixed()), "parabolic": trained("parabolic")}
    plot.compare(runs, ax=ax, against=against).figure.draw_without_rendering()
    for line, result in zip(ax.lines, runs.values(), strict=True):
        wanted = getattr(result.cost, against), result.history.loss
        np.testing.assert_array_equal(line.get_xydata().T, wanted)
    with pytest.raises(ValueError, match=f"'bare'. did not record {against}"):
        plot.compare({"bare": runs["fixed"].history}, ax=ax, against=against)
    with pytest.raises(ValueError, match="against must be one of"):
        plot.compare(runs, ax=ax, against="time")


@pytest.mark.parametrize("labels", [["a", "b"], range(30), ["a long label " * 8]])
def test_legends_stay_inside_their_axes(labels):
    result, panels = trained(Fixed(), validation=(X, Y)), Figure((8, 4)).subplots(2, 2).ravel()
    plot.compare(dict.fromkeys(labels, result), ax=panels[0])
    plot.history(result, panels[1])
    plot.decision_boundary(NETWORK, X, Y, panels[2], resolution=10)
    plot.line_search(NETWORK, X, Y, ax=panels[3])
    panels[0].figure.draw_without_rendering()
    for panel in panels:
        corners = panel.get_legend().get_window_extent().corners()
        assert all(panel.get_window_extent().contains(*corner) for corner in corners)


def test_a_diverged_run_does_not_flatten_the_others(ax):
    with pytest.warns(mlpcore.DivergenceWarning):
        runs = {"wild": trained(Fixed(50)), "tame": trained(Fixed())}
    plot.compare(runs, ax=ax).figure.draw_without_rendering()
    low, high = ax.get_ylim()
    assert low < runs["tame"].loss < high < 200 * runs["tame"].history.loss[0]


def classes_drawn_at(ax, points):
    regions = ax.collections[0].get_paths()
    return [[region.contains_point(point) for region in regions].index(True) for point in points]


@pytest.mark.parametrize(
    ("weights", "y"), [([[1.0], [0]], [0, 0, 1, 1]), ([[-1.0, 1], [0, 0]], np.eye(2)[[0, 0, 1, 1]])]
)
def test_a_networks_boundary(ax, weights, y):
    biases = [0.0] if len(weights[0]) == 1 else [0.5, -0.5]
    assert plot.decision_boundary(Network.from_arrays([weights], [biases]), X, y, ax) is ax
    assert classes_drawn_at(ax, [(0.48, 0.9), (0.52, 0.1)]) == [0, 1]
    assert ax.collections[2].get_offsets().tolist() == [[1, 0], [1, 1]]


def test_a_classifiers_boundary(ax):
    table = pd.DataFrame({"across": np.arange(30.0), "up": np.arange(30) % 2})
    labels = np.repeat(["a", "b", "c"], 10)
    model = MLPClassifier((4,), "tanh", random_state=0).fit(table, labels)
    plot.decision_boundary(model, table[["up", "across"]], labels, ax)
    assert classes_drawn_at(ax, [(3, 0.5), (15, 0.5), (27, 0.5)]) == [0, 1, 2]
    assert (ax.get_xlabel(), legend(ax)) == ("across", ["a", "b", "c"])
    with pytest.raises(ValueError, match="a classifier of two number columns"):
        plot.decision_boundary(MLPRegressor((2,)).fit(table, table["up"]), table, ax=ax)
    with pytest.raises(ValueError, match=r"shape \(rows, 2\)"):
        plot.decision_boundary(NETWORK, np.zeros((4, 3)), ax=ax)


def test_the_line_search_is_the_one_that_training_makes(ax):
    assert plot.line_search(NETWORK, X, Y, ax=ax) is ax
    _, _, points, chosen = ax.lines
    record = trained("parabolic").history
    assert points.get_xydata().shape == (3, 2)
    assert points.get_xydata()[0].tolist() == [0, record.loss[0]]
    assert chosen.get_xydata()[0] == pytest.approx([record.step[1], record.loss[1]])


def test_the_line_search_moves_the_waves_too(ax):
    network = Network([2, 4, 1], waves=(2, 3))
    record = train(network, X, Y, step="parabolic", stop=Stop(iterations=1)).history
    chosen = plot.line_search(network, X, Y, ax=ax).lines[-1]
    assert chosen.get_xydata()[0] == pytest.approx([record.step[1], record.loss[1]])


def test_on_a_quadratic_the_parabola_is_the_loss(ax):
    loss, parabola, _, _ = plot.line_search(Network([2, 1]), X, Y, ax=ax).lines
    np.testing.assert_allclose(parabola.get_ydata(), loss.get_ydata())
    with pytest.raises(ValueError, match="no step down the gradient"):
        plot.line_search(Network.from_arrays([np.zeros((2, 1))], [[0.5]]), X, Y, ax=ax)


def test_without_matplotlib_one_line_names_the_extra(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("mlpcore.plot")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ModuleNotFoundError, match="'plot' extra"):
        importlib.import_module("mlpcore.plot")
