"""What a result records of its cost, and how it and a network look in a notebook."""

from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mlpcore import DivergenceWarning, Fixed, Network, datasets, train
from oracles import exactly

XOR = datasets.xor()
NETWORK = Network([2, 4, 1], "tanh")


@pytest.mark.parametrize("batch_size", [None, 2])
def test_a_fixed_step_costs_one_evaluation(batch_size):
    result = train(NETWORK, *XOR, step=Fixed(), batch_size=batch_size, stop=exactly(5))
    assert_array_equal(result.cost.evaluations, [1, 2, 3, 4, 5, 6])


def test_a_search_costs_its_trials_too():
    counted = []
    stepwise = train(
        NETWORK,
        *XOR,
        stop=exactly(30),
        callback=lambda progress: counted.append(progress.evaluations),
    )
    for cost in (stepwise.cost, train(NETWORK, *XOR, stop=exactly(30)).cost):
        assert_array_equal(cost.evaluations[1:], counted)
        assert np.diff(cost.evaluations).min() >= 3
        assert cost.seconds[0] == 0 < cost.seconds[-1]
        assert np.diff(cost.seconds).min() >= 0


def test_the_cost_before_a_checkpoint_is_unknown(tmp_path):
    for iterations in (2, 4):
        result = train(NETWORK, *XOR, stop=exactly(iterations), checkpoint=tmp_path / "c")
    assert_array_equal(np.isnan(result.cost), [[True, True, True, False, False]] * 2)


def shown(value):
    page = ElementTree.fromstring(f"<div>{value._repr_html_()}</div>")
    return page, [[cell.text for cell in row] for row in page.iterfind(".//tbody/tr")]


def test_a_network_shows_its_layers():
    page, rows = shown(Network([30, 40, 2], "relu", "softmax"))
    assert rows == [["1", "30", "40", "relu", "1,240"], ["2", "40", "2", "softmax", "82"]]
    assert "1,322 parameters" in page.findtext(".//b")


def test_a_long_run_shows_a_summary_and_a_small_curve():
    result = train(NETWORK, *XOR, step=Fixed(0.001), validation=XOR, stop=exactly(5000))
    page, rows = shown(result)
    assert page.findtext(".//b") == result.message
    assert dict(rows)["Validation loss"] == f"{result.loss:.4g}"
    points = page.find(".//polyline").get("points").split()
    assert (len(points), points[0], points[-1]) == (360, "1.0,1.0", "359.0,89.0")


def test_a_run_with_no_curve_or_a_broken_one_still_shows():
    page, rows = shown(train(NETWORK, *XOR, stop=exactly(0)))
    assert (page.find("svg"), list(dict(rows))) == (None, ["Network", "Method", "Loss"])
    with pytest.warns(DivergenceWarning):
        page, _ = shown(train(NETWORK, *XOR, step=Fixed(1e200)))
    assert "diverged" in page.findtext(".//b")
