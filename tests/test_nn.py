"""The layers, and how they and the ops get on with the rest of PyTorch."""

import copy
import gc
import io

import pytest
import torch
from torch.autograd import forward_ad
from torch.nn.utils import parametrize
from torch.testing import assert_close

from warfast import nn, ops
from warfast.backends import cpu_backend, reference
from warfast.ops import polar


@pytest.fixture
def model():
    """Trained on a steep function, so that it presses against its bound."""
    model = nn.LipschitzMLP(5, (8, 12), 2)
    optimiser = torch.optim.Adam(model.parameters(), 0.1)
    for x in torch.randn(30, 64, 5):
        optimiser.zero_grad()
        (model(x) - 10 * x[:, :2]).square().mean().backward()
        optimiser.step()
    return model


@pytest.fixture
def x():
    return torch.randn(50, 5)


@pytest.fixture
def calls(monkeypatch):
    """Grows by one for each matrix that is orthonormalised."""
    made, original = [], cpu_backend().bjorck
    monkeypatch.setattr(cpu_backend(), "bjorck", lambda *a: made.append(1) or original(*a))
    return made


def from_state_dict(model, x):
    file = io.BytesIO()
    torch.save(model.state_dict(), file)
    fresh = nn.LipschitzMLP(5, (8, 12), 2).eval()
    fresh(x)
    fresh.load_state_dict(torch.load(io.BytesIO(file.getvalue())))
    return fresh


def exported(model, x):
    file = io.BytesIO()
    program = torch.export.export(model.eval(), (x,), dynamic_shapes=[{0: torch.export.Dim("n")}])
    torch.export.save(program, file)
    return torch.export.load(io.BytesIO(file.getvalue())).module()


def baked(model, x):
    for layer in model.layers[::2]:
        parametrize.remove_parametrizations(layer, "weight")
    return model


@pytest.mark.parametrize(
    "convert",
    [lambda m, x: m.eval(), lambda m, x: copy.deepcopy(m), from_state_dict, exported, baked],
)
def test_a_trained_network_keeps_its_outputs_and_its_bound(model, x, convert):
    expected = model(x)
    converted = convert(model, x)
    assert_close(converted(x), expected)
    slopes = torch.pdist(converted(x[:40])) / torch.pdist(x[:40])
    assert 0.9 < slopes.max() <= 1 + 1e-5


@pytest.mark.parametrize("dynamic", [False, True])
def test_compiling(model, x, dynamic):
    def function(x):
        y = ops.group_sort(model(x).T, None).T
        return y.square().sum() + ops.mean_distance(y, y).sum() + ops.nearest(y, -y)[0].sum()

    ours, expected = torch.compile(function, fullgraph=True, dynamic=dynamic)(x), function(x)
    assert_close(ours, expected)
    assert_close(*(torch.autograd.grad(y, list(model.parameters())) for y in (ours, expected)))


def test_inference_orthonormalises_once(model, x, calls):
    compiled = torch.compile(model.eval(), fullgraph=True, backend="aot_eager")
    for mode in (torch.inference_mode(), torch.no_grad(), torch.enable_grad()):
        with mode:
            model(x), compiled(x)
    assert len(calls) == 3


def test_eval_mode_has_the_same_gradients(model, x):
    def gradients():
        return torch.autograd.grad(model(x).square().sum(), list(model.parameters()))

    expected = gradients()
    with torch.inference_mode():
        model.eval()(x)
    assert_close(gradients(), expected)


def test_no_edit_leaves_a_stale_weight():
    layer = nn.BjorckLinear(3, 3).eval()
    before = layer.weight.clone()
    layer.weight.data.zero_()
    assert torch.equal(layer.weight, before)
    layer.parametrizations.weight.original.data.neg_()
    assert_close(layer.weight, -before)
    layer.weight = 5 * torch.eye(3)
    assert_close(layer.weight, torch.eye(3))
    layer.reset_parameters()
    assert not torch.allclose(layer.weight, torch.eye(3))


def test_what_is_remembered_dies_with_the_layer():
    gc.collect()
    before = len(polar._remembered)
    layer = nn.BjorckLinear(3, 3).eval()
    layer(torch.ones(3))
    assert len(polar._remembered) == before + 1
    del layer
    gc.collect()
    assert len(polar._remembered) == before


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16, torch.float16])
def test_other_types(model, x, dtype):
    expected = model.eval()(x)
    y = model.to(dtype)(x.to(dtype))
    assert y.dtype == dtype
    assert_close(y.float(), expected, rtol=0, atol=0.1)


def test_autocast_leaves_the_weights_in_full_precision(model, x):
    expected = model.layers[0].weight
    with torch.autocast("cpu"):
        assert torch.equal(model.layers[0].weight, expected)
        y = model(x)
    assert y.dtype == torch.bfloat16
    y.sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_the_meta_device():
    assert nn.LipschitzMLP(5, device="meta")(torch.empty(7, 5, device="meta")).shape == (7, 1)


def test_a_gradient_penalty(x):
    models = [nn.LipschitzMLP(5, bias=False, backend=name) for name in ("cpu", "reference")]
    models[1].load_state_dict(models[0].state_dict())

    def gradients(model):
        (slope,) = torch.autograd.grad(model(x.requires_grad_()).sum(), x, create_graph=True)
        return torch.autograd.grad(slope[:, 0].square().sum(), list(model.parameters()))

    assert_close(*map(gradients, models), rtol=1e-4, atol=1e-4)


def test_function_transforms_and_forward_mode(model, x):
    expected = torch.stack([torch.autograd.functional.jacobian(model, row) for row in x])
    assert_close(torch.vmap(torch.func.jacrev(model))(x), expected)
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, torch.ones_like(x))
        assert_close(forward_ad.unpack_dual(model(dual)).tangent, expected.sum(2))
        with pytest.raises(RuntimeError, match="forward-mode"):
            ops.group_sort(dual, 5, backend="cpu")


@pytest.mark.parametrize("name", ["cpu", "reference"])
def test_opcheck(name):
    def leaf(*shape):
        return torch.randn(shape, requires_grad=True)

    image = torch.randn(2, 4, 3, 3).contiguous(memory_format=torch.channels_last)
    ranks = reference.group_sort(image, 2, 1, True)[1]
    cases = [
        ("group_sort", leaf(3, 8), 4, 1, True),
        ("group_sort", image.requires_grad_(), 2, 1, False),
        ("group_move", leaf(2, 4, 3, 3), ranks, 2, 1, True),
        ("bjorck", leaf(2, 3, 5), None, False),
        ("bjorck", torch.randn(3, 5).T.requires_grad_(), 4, True),
        ("bjorck_gradient", torch.randn(3, 5), torch.randn(5, 3).T, None),
        ("mean_distance", leaf(4, 3), leaf(6, 3)),
        ("mean_direction", torch.randn(4, 3), torch.randn(6, 3), torch.randn(6)),
        ("nearest", leaf(4, 3), leaf(6, 3)),
    ]
    for op, *arguments in cases:
        results = torch.library.opcheck(getattr(torch.ops.warfast, op), (*arguments, name))
        assert set(results.values()) == {"SUCCESS"}


def test_deel_torchlip_agrees(x):
    torchlip = pytest.importorskip("deel.torchlip")
    features, images = torch.randn(9, 12), torch.randn(2, 12, 3, 3)
    for theirs, size in [
        (torchlip.GroupSort2(), 2),
        (torchlip.GroupSort(4), 4),
        (torchlip.FullSort(), None),
    ]:
        assert torch.equal(nn.GroupSort(size, descending=False)(features), theirs(features))
    assert torch.equal(nn.GroupSort(2, 1, descending=False)(images), torchlip.GroupSort2()(images))
    theirs, ours = torchlip.SpectralLinear(5, 16), nn.BjorckLinear(5, 16)
    with torch.no_grad():
        weight = theirs.parametrizations.weight.original.detach()
        ours.weight = weight.add_(0.1 * torch.randn_like(weight))
    assert_close(ours(x), theirs(x), rtol=0, atol=1e-3)


def test_a_width_that_is_not_whole_groups():
    with pytest.raises(ValueError, match="width 7 is not groups of 2"):
        nn.LipschitzMLP(3, (8, 7))


def test_batched_gradients_and_batched_weights(model, x):
    jacobian = torch.autograd.functional.jacobian
    assert_close(jacobian(model, x[0], vectorize=True), jacobian(model, x[0]))
    w = torch.randn(3, 5, 4)
    assert_close(jacobian(ops.bjorck, w, vectorize=True), jacobian(ops.bjorck, w))
    assert_close(torch.vmap(ops.bjorck)(w), ops.bjorck(w))


def test_a_convolutions_weight_is_refused():
    with pytest.raises(ValueError, match="needs a matrix"):
        parametrize.register_parametrization(torch.nn.Conv2d(4, 8, 3), "weight", nn.Orthonormal())
