import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mlpcore import MLPRegressor, Network, from_torch, to_torch
from mlpcore.layout import ACTIVATION_RANGES

torch = pytest.importorskip("torch")
nn = torch.nn
X = np.random.default_rng(0).normal(1, 2, size=(40, 4))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def outputs(model, dtype="float32"):
    with torch.no_grad():
        return model.eval()(torch.from_numpy(X.astype(dtype))).numpy()


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float64", 1e-12)])
@pytest.mark.parametrize("name", ACTIVATION_RANGES)
def test_every_activation_goes_there_and_back(name, dtype, tolerance):
    network = Network([4, 6, 3], "tanh" if name == "softmax" else name, name, 1.5, dtype)
    if name == "exp":
        network = Network([4, 3], output=name, dtype=dtype)
    model = to_torch(network)
    assert_allclose(outputs(model, dtype), network.predict(X), rtol=tolerance, atol=tolerance)
    back = from_torch(model)
    assert (back.activations, back.dtype) == (network.activations, dtype)
    assert_allclose(back.predict(X), network.predict(X), rtol=tolerance, atol=tolerance)


class Block(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Linear(4, 4), nn.ReLU(inplace=True), nn.Dropout(0.5))


def linear():
    return nn.Linear(4, 4)


def norm():
    return nn.BatchNorm1d(4, eps=0.01)


@pytest.mark.parametrize(
    ("make", "layers"),
    [
        (lambda: [nn.Linear(4, 4, bias=False), norm(), nn.ReLU(), nn.Dropout(), linear()], 2),
        (lambda: [norm(), linear(), nn.Tanh(), norm(), nn.Dropout(), norm(), linear(), norm()], 2),
        (lambda: [linear(), nn.SiLU(), nn.BatchNorm1d(4, affine=False)], 2),
        (lambda: [nn.Tanh(), norm(), nn.ReLU(), linear(), linear(), nn.Softmax(1)], 4),
        (lambda: [*[Block()] * 2, nn.Identity(), nn.Sequential(Block(), linear())], 4),
        (lambda: [nn.utils.parametrizations.weight_norm(linear()), nn.LeakyReLU()], 1),
    ],
)
def test_a_trained_model_gives_its_evaluation_outputs(make, layers):
    model = nn.Sequential(*make())
    optimiser = torch.optim.SGD(model.parameters(), 0.05)
    for _ in range(5):
        optimiser.zero_grad()
        model(torch.from_numpy(X).float()).cos().mean().backward()
        optimiser.step()
    network = from_torch(model)
    assert model.training
    assert len(network.weights) == layers
    assert_allclose(network.predict(X), outputs(model), rtol=0, atol=1e-5)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_becomes_float32(dtype):
    model = linear().to(dtype)
    assert_allclose(from_torch(model).predict(X), outputs(model.float()), rtol=0, atol=1e-5)


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


def hooked():
    layer = linear()
    layer.register_forward_hook(lambda module, inputs, output: 2 * output)
    return layer


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: nn.LayerNorm(4), r"model\[1\] \(LayerNorm\) cannot be converted"),
        (lambda: nn.Sequential(nn.ReLU(), nn.Conv1d(1, 1, 1)), r"model\[1\]\[1\] \(Conv1d\)"),
        (lambda: Residual(linear()), "Residual"),
        (nn.ReLU6, "ReLU6"),
        (lambda: nn.LeakyReLU(0.2), r"LeakyReLU\) has negative_slope=0.2"),
        (lambda: nn.ELU(2.0), "alpha=2.0"),
        (lambda: nn.GELU("tanh"), "approximate='tanh'"),
        (lambda: nn.Softplus(3), "beta=3"),
        (lambda: nn.Softmax(0), "dim=0"),
        (lambda: nn.Sequential(nn.Softmax(1), linear()), "follows a Softmax"),
        (lambda: nn.BatchNorm1d(4, track_running_stats=False), "no running statistics"),
        (lambda: nn.BatchNorm1d(1), "takes 1 inputs, but is given 4"),
        (hooked, "forward hook"),
    ],
)
def test_other_layers_are_refused_by_name(make, message):
    with pytest.raises(ValueError, match=message):
        from_torch(nn.Sequential(linear(), make()))


def test_other_objects_are_refused():
    with pytest.raises(TypeError, match="Sequential, got OrderedDict"):
        from_torch(linear().state_dict())
    with pytest.raises(ValueError, match="no Linear"):
        from_torch(nn.Sequential(nn.ReLU()))
    with pytest.raises(TypeError, match="Network, got MLPRegressor"):
        to_torch(MLPRegressor())
    with pytest.raises(ValueError, match=r"dense layers alone.*waves"):
        to_torch(Network([2, 3, 1], waves=(1, 2)))


def test_the_two_sides_share_nothing():
    network, random = Network([4, 1, 1]), torch.get_rng_state()
    before, model = network.predict(X), to_torch(network)
    back = from_torch(model)
    assert torch.equal(random, torch.get_rng_state())
    model(torch.from_numpy(X)).sum().backward()
    torch.optim.SGD(model.parameters(), 1.0).step()
    assert not np.allclose(outputs(model, "float64"), before)
    assert_array_equal([network.predict(X), back.predict(X)], [before, before])


def test_only_the_calls_import_pytorch(run_python):
    script = """
        import sys
        from mlpcore import *
        print("torch" in sys.modules)
    """
    assert run_python(script) == "False"
