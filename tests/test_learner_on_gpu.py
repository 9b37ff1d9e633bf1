"""Streaming, shards, classes and saving, with the work on a GPU."""

import numpy as np
import pandas as pd
import pytest
import torch
import torch.distributed as dist
from sites import needs_gpu
from sklearn.linear_model import BayesianRidge

from warfast import ActiveLearner, select
from warfast.models import Classifier
from warfast.pool import table
from warfast.strategies import FOR_AMOUNTS, FOR_CLASSES

pytestmark = needs_gpu


def labels(X):
    return np.where(np.arange(len(X)) < 60, np.sin(4 * X[:, :3]).sum(1), np.nan)


def test_a_pool_streams_through_the_card(rng, tmp_path, monkeypatch):
    X = rng.random((3_000_000, 16), np.float32)
    np.save(path := tmp_path / "pool.npy", X)
    expected = select(torch.from_numpy(X).cuda(), labels(X), 9)
    monkeypatch.setattr(table, "_GPU_CELLS", 1 << 19)
    torch.cuda.reset_peak_memory_stats()
    before, learner = torch.cuda.memory_allocated(), ActiveLearner(path, labels(X), device="cuda")
    assert np.array_equal(learner.ask(9), expected)
    assert np.std(learner.predict(path) - np.sin(4 * X[:, :3]).sum(1)) < 0.4
    assert torch.cuda.max_memory_allocated() - before < X.nbytes / 2


@pytest.mark.parametrize("rows", [500, 140_000])
@pytest.mark.parametrize("strategy", [*FOR_AMOUNTS, *FOR_CLASSES])
def test_every_strategy_resumes_on_a_cuda_device(rng, tmp_path, strategy, rows):
    X = rng.random((rows, 6, 6) if strategy in FOR_CLASSES else (rows, 3))
    model = Classifier(fewest_steps=20) if strategy in FOR_CLASSES else None
    learner = ActiveLearner(X, None, strategy, model, device="cuda")
    for _ in range(2):
        picks = learner.ask(9)
        learner.tell(picks, np.arange(9) % 3)
    learner.save(tmp_path / "saved")
    resumed = ActiveLearner.load(tmp_path / "saved", torch.from_numpy(X).cuda())
    assert np.array_equal(resumed.ask(9), learner.ask(9))
    assert np.array_equal(resumed.predict(X[:50]), learner.predict(X[:50]))


@pytest.mark.parametrize("model", [BayesianRidge(), torch.nn.Linear])
def test_users_models_and_frames(rng, model):
    frame = pd.DataFrame(rng.random((20_000, 3)))
    learner = ActiveLearner(frame, labels(frame.to_numpy()), model=model, device="cuda")
    assert len(set(learner.ask(9))) == 9
    assert np.isfinite(learner.predict(frame, return_std=True)).all()


def test_an_nccl_group(rng, tmp_path, monkeypatch):
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "lo")
    X = rng.random((50_000, 3))
    dist.init_process_group("nccl", f"file://{tmp_path}/meeting", rank=0, world_size=1)
    try:
        picks = select(X, labels(X), 9, device="cuda", group=dist.group.WORLD)
    finally:
        dist.destroy_process_group()
    assert np.array_equal(picks, select(X, labels(X), 9, device="cuda"))
