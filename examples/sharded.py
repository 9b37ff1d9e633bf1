"""A campaign on a pool that no process holds whole.

torchrun --standalone --nproc-per-node=2 examples/sharded.py [ROWS_FOR_EACH_RANK]
"""

import os
import sys

import numpy as np
import torch
import torch.distributed as dist

import warfast


def measure(rows):
    """Stands for the expensive experiment."""
    return np.sin(4 * rows).sum(1)


device = "cpu"
if torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"]):
    torch.cuda.set_device(device := f"cuda:{os.environ['LOCAL_RANK']}")
dist.init_process_group("gloo" if device == "cpu" else "nccl")

# A real shard would be a path, such as f"pool-{dist.get_rank()}.parquet".
size = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
shard = np.random.default_rng(dist.get_rank()).random((size, 6), np.float32)

learner = warfast.ActiveLearner(shard, device=device, group=dist.group.WORLD)
for _ in range(4):
    rows = learner.ask(64)  # the same on every rank
    own = rows[(rows >= learner.shard.start) & (rows < learner.shard.stop)]
    learner.tell(own, measure(shard[own - learner.shard.start]))  # every rank learns of all
    if dist.get_rank() == 0:
        errors = learner.predict(shard[:10_000]) - measure(shard[:10_000])
        print(f"{len(learner.labelled)} labels: RMSE {np.sqrt(np.mean(errors**2)):.3f}")

dist.destroy_process_group()
