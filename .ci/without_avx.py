"""Runs every kernel once. On an emulated old processor, a stray AVX instruction would crash it."""

import numpy as np
import torch

import warfast
from warfast import ops
from warfast.backends import cpu

assert list(cpu.INSTRUCTION_SETS) == ["baseline"], "this processor has AVX"

X = np.random.default_rng(0).random((300, 3))
for constraint in ("bjorck", "inf"):
    strategy = warfast.strategies.WAR(alpha=1, constraint=constraint)
    learner = warfast.ActiveLearner(X, strategy=strategy, model=warfast.models.Committee(steps=60))
    for _ in range(2):
        rows = learner.ask(8)
        learner.tell(rows, X[rows].sum(1))
    assert np.abs(learner.predict(X) - X.sum(1)).mean() < 0.25

for dtype in (torch.float32, torch.float64):
    x = torch.randn(600, 24, dtype=dtype, requires_grad=True)
    for op in (
        lambda x, **named: ops.group_sort(x, 2, **named),
        lambda x, **named: ops.group_sort(x.half(), 3, **named),
        lambda x, **named: ops.group_sort(x, None, 0, **named),
        lambda x, **named: ops.bjorck(x[:40], **named),
        lambda x, **named: ops.mean_distance(x, x, **named),
        lambda x, **named: ops.nearest(x[:70], x[70:], **named).distance,
    ):
        results = [op(x, backend=name) for name in ("cpu", "reference")]
        torch.testing.assert_close(*results)
        torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x) for y in results))
print("Every kernel ran without AVX")
