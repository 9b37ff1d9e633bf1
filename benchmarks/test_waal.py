"""One update of WAAL's critic, against the authors' gradient penalty on the same shape."""

import numpy as np
import peers
import pytest
import torch

from warfast.models import adversaries


@pytest.mark.parametrize("contender", ["warfast", "gradient penalty"])
@pytest.mark.parametrize(("rows", "columns"), [(128, 64), (1024, 512)])
def test_critic_update(race, rows, columns, contender):
    features, half = torch.randn(rows, columns, device=peers.DEVICE), rows // 2
    features[half:] += 0.2
    if contender == "warfast":
        critic = adversaries.Lipschitz(features, peers.KERNELS, np.random.default_rng(0))
    else:
        critic = adversaries.GradientPenalty(adversaries.unconstrained(columns).to(features))
    for _ in range(100):
        critic.ascend(features, half)
    assert critic.terms(features, half)[0] < -0.5
    group = f"WAAL's critic update, {rows:,} x {columns}"
    race(group, contender, lambda: critic.ascend(features, half), target=2)
