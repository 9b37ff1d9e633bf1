"""The loop and the ops on a real GPU, and what happens without one."""

import sys
import warnings

import numpy as np
import pytest
import torch
from sites import HAS_GPU, needs_gpu, needs_triton
from torch.testing import assert_close

from warfast import ActiveLearner, backends, nn, ops, wasserstein
from warfast.backends import gpu, reference
from warfast.models.critic import new_critic
from warfast.strategies import WAR


def campaign(**options):
    X = np.random.default_rng(0).random((30_000, 4))
    y = np.sin(3 * X).sum(1)
    learner = ActiveLearner(X, strategy=WAR(alpha=1), device="cuda", **options)
    for _ in range(3):
        rows = learner.ask(24)
        learner.tell(rows, y[rows])
    assert learner.backend == "cuda"
    assert np.abs(learner.predict(X) - y).mean() < 0.2
    return learner.labelled.tolist()


@needs_gpu
def test_the_same_seed_gives_the_same_picks_on_any_stream():
    expected = campaign()
    with torch.cuda.stream(torch.cuda.Stream()):
        assert campaign() == expected
    assert campaign(seed=1) != expected


@needs_gpu
@pytest.mark.parametrize("op", [ops.bjorck, ops.group_sort, lambda x: ops.mean_distance(x, x)])
def test_ops_queue_behind_work_on_the_callers_stream(op):
    source, x = torch.randn(64, 32, device="cuda"), torch.zeros(64, 32, device="cuda")
    expected = op(source)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        result = op(x.copy_(source))
    torch.cuda.synchronize()
    assert torch.equal(result, expected)


@needs_gpu
def test_picks_do_not_wait_for_the_host(recwarn):
    X = torch.rand(5000, 3, device="cuda")
    learner = ActiveLearner(X, torch.where(torch.arange(5000) < 20, X[:, 0].cpu(), torch.nan))
    learner.ask(1)

    def waits(count):
        warnings.simplefilter("always")
        recwarn.clear()
        learner.ask(count)
        return sum("synchronizing" in str(warning.message) for warning in recwarn)

    torch.cuda.set_sync_debug_mode("warn")
    try:
        # A larger batch may take a few more steps on the host, but not one for each pick.
        assert 0 < waits(20) < waits(2) + 9
    finally:
        torch.cuda.set_sync_debug_mode("default")


@needs_gpu
def test_layers_and_wasserstein():
    model, x = nn.LipschitzMLP(5), torch.randn(100, 5)
    expected = model(x)
    assert_close(torch.compile(model.cuda(), fullgraph=True)(x.cuda()).cpu(), expected)
    assert wasserstein(x.cuda(), x.cuda() + 1) == pytest.approx(5**0.5, rel=1e-3)


@needs_gpu
def test_a_state_that_is_not_aligned_is_refused(rng):
    rows = torch.randn(9, 2, device="cuda")
    critic = new_critic(rows, "bjorck", rng)
    critic.state = torch.cat([rows[0, :1], critic.state.flatten()])[1:].view(3, -1)
    with pytest.raises(ValueError, match="multiple of 16 bytes"):
        gpu.cuda_kernels(rows.device).train_critic(critic, rows, rows.new_zeros(9), rows[0])


@pytest.fixture
def without_triton(monkeypatch):
    monkeypatch.setitem(sys.modules, "warfast.backends.triton_kernels", None)
    backends.resolve.cache_clear()
    yield
    backends.resolve.cache_clear()


@needs_gpu
def test_the_loop_runs_without_triton(without_triton):
    assert len(campaign()) == 72


def test_without_triton_its_operations_come_from_the_reference(without_triton, monkeypatch):
    monkeypatch.setattr(gpu, "cuda_kernels", lambda device: backends.cpu_backend())
    chosen = backends.resolve("auto", torch.device("cuda", 0))
    assert (chosen.name, chosen.nearest) == ("cuda", reference.nearest)
    assert chosen.train_critic == backends.cpu_backend().train_critic
    with pytest.raises(RuntimeError, match=r"install warfast\[triton\]"):
        ops.group_sort(torch.ones(2), backend="triton")


@pytest.mark.skipif(HAS_GPU, reason="this machine has a GPU")
def test_without_a_gpu_the_cuda_back_end_says_why(without_triton):
    with pytest.raises(RuntimeError, match="no device cuda"):
        ActiveLearner(np.eye(3), backend="cuda")
    with pytest.raises(RuntimeError, match=r"need a CUDA device|built without CUDA"):
        ops.bjorck(torch.eye(3), backend="cuda")
    with pytest.warns(RuntimeWarning, match=r"cannot run on cuda:0. CUDA: |built without CUDA"):
        assert backends.resolve("auto", torch.device("cuda", 0)).name == "reference"


@needs_triton
@pytest.mark.skipif(HAS_GPU, reason="Triton is interpreted only without a GPU")
def test_the_loop_runs_on_interpreted_triton():
    X = np.repeat([[0.0, 0], [0, 1], [1, 0]], 20, axis=0) + np.linspace(0, 0.01, 60)[:, None]
    learner = ActiveLearner(X, strategy=WAR(alpha=1), device="cpu", backend="triton")
    rows = learner.ask(3)
    assert sorted(rows // 20) == [0, 1, 2]
    learner.tell(rows, [1, 2, 3])
    assert len(learner.ask(2)) == 2
