"""A pool in shards, on real processes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.distributed as dist

from warfast import ActiveLearner, select
from warfast.models import Committee, Modules
from warfast.strategies import WAR

QUICK = Committee(members=3, widths=(16, 16), steps=40)
ENVIRONMENT = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback device")


def pool(rows):
    X = np.random.default_rng(0).random((rows, 3))
    X[rows // 2 :: 5] = X[3]  # copies, in several shards
    return X, np.sin(4 * X).sum(1)


def campaigns(shard_of, group, folder):
    """Everything that must not depend on the shards."""
    results = []
    for rows, strategy in [(200, "war"), (60_000, "war"), (60_000, "transport"), (140_000, "gsx")]:
        X, y = pool(rows)
        own = shard_of(rows)
        learner = ActiveLearner(X[own], None, strategy, QUICK, group=group)
        batch = learner.ask(8)
        learner.tell(batch, y[batch])
        learner.exclude(range(0, rows, 3))
        batch = [row for row in learner.ask(8) if row in learner.shard]
        learner.tell(batch, y[batch])
        learner.save(folder / "saved")
        learner = ActiveLearner.load(folder / "saved", X[own], group=group)
        known = np.where(np.arange(rows) % (rows // 20) == 0, y, np.nan)
        results += [
            learner.ask(8).tolist(),
            learner.predict(X[:3]).tolist(),
            select(X[own], known[own], 4, strategy, model=QUICK, group=group).tolist(),
        ]
    return results


def outcome(call):
    try:
        return call()
    except (ValueError, RuntimeError) as error:
        return str(error)


def work(rank, cuts, folder):
    """What each process runs. The last rank dies at the end."""
    count, (X, y) = len(cuts) - 1, pool(60_000)
    dist.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=count)
    group, last = dist.group.WORLD, rank == count - 1

    def shard_of(rows):
        return slice(int(cuts[rank] * rows), int(cuts[rank + 1] * rows))

    def make(shard, **options):
        return ActiveLearner(shard, model=QUICK, group=group, **options)

    results = {"campaigns": campaigns(shard_of, group, folder)}
    shard, spoilt = X[shard_of(len(X))], X.copy()
    spoilt[59_000, 1] = np.nan
    results["nan"] = outcome(lambda: make(spoilt[shard_of(len(X))]))
    results["columns"] = outcome(lambda: make(X[:9, : 2 + last]))
    results["seed"] = outcome(lambda: make(shard, seed=rank))
    results["exact"] = outcome(lambda: make(shard, strategy=WAR(exact=True)).ask(1))

    fails_on_last = Modules(lambda: torch.nn.Linear(3, 1 + last), steps=1)
    learner = ActiveLearner(shard, model=fails_on_last, group=group)
    learner.tell(range(9), y[:9])
    results["fit"] = outcome(lambda: learner.ask(1))

    learner = make(shard if len(shard) else None)
    learner.tell(range(9), y[:9])
    results["count"] = outcome(lambda: learner.ask(1 + rank))
    results["label"] = outcome(lambda: learner.tell([20], [rank]))
    results["alone"] = len(learner.predict(X[:rank], return_std=True)[1]) if rank else 0
    sent, gather = [], dist.all_gather_object
    dist.all_gather_object = lambda out, own, *rest: sent.append(own[2]) or gather(out, own, *rest)
    results["after errors"] = learner.ask(3).tolist()
    results["bytes"] = sum(map(len, sent))
    if not last:
        results["death"] = outcome(lambda: learner.ask(3).tolist())
        learner.save(folder / "rescued")
        results["rescued"] = ActiveLearner.load(folder / "rescued", X).pending.tolist()
    print(json.dumps(results), flush=True)
    os._exit(0)


@pytest.fixture(scope="module", params=[[0, 0.9, 1], [0, 0.31, 0.31, 1]], ids=["two", "three"])
def ranks(request, tmp_path_factory):
    folder, cuts = tmp_path_factory.mktemp("ranks"), request.param
    processes = [
        subprocess.Popen(
            [sys.executable, __file__, json.dumps([rank, cuts]), folder],
            stdout=subprocess.PIPE,
            env=ENVIRONMENT,
        )
        for rank in range(len(cuts) - 1)
    ]
    try:
        return [json.loads(p.communicate(timeout=200)[0].splitlines()[-1]) for p in processes]
    finally:
        for process in processes:
            process.kill()


def test_every_rank_picks_what_one_process_would(ranks, tmp_path):
    expected = campaigns(slice, None, tmp_path)
    assert [each["campaigns"] for each in ranks] == [expected] * len(ranks)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("nan", "NaN in row 59000, column 1"),
        ("columns", "the same columns"),
        ("seed", "the same calls"),
        ("exact", "drop exact=True"),
        ("fit", "must give 1 number"),
        ("count", "the same calls"),
        ("label", "row 20 is already labelled"),
    ],
)
def test_a_fault_on_one_rank_is_raised_on_all(ranks, fault, message):
    assert all(message in each[fault] for each in ranks)


def test_errors_leave_the_ranks_in_step(ranks):
    X, y = pool(60_000)
    learner = ActiveLearner(X, model=QUICK)
    learner.tell(range(9), y[:9])
    assert [each["after errors"] for each in ranks] == [learner.ask(3).tolist()] * len(ranks)


def test_a_rank_predicts_alone(ranks):
    assert [each["alone"] for each in ranks] == list(range(len(ranks)))


def test_no_rank_sends_its_shard(ranks):
    assert 0 < max(each["bytes"] for each in ranks) < pool(60_000)[0].nbytes / 4


def test_the_others_fail_when_a_rank_dies(ranks):
    assert all("Connection" in each["death"] for each in ranks[:-1])
    assert ranks[0]["rescued"] == sorted(ranks[0]["after errors"])


def test_the_example_runs_under_torchrun():
    example = Path(__file__).parent.parent / "examples" / "sharded.py"
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    command = [*torchrun, "--local-addr=127.0.0.1", "--nproc-per-node=2", example, "50000"]
    output = subprocess.check_output(command, env=ENVIRONMENT, text=True, timeout=200)
    errors = [float(line.split()[-1]) for line in output.splitlines() if "RMSE" in line]
    assert errors[-1] < errors[0] / 2


if __name__ == "__main__":
    work(*json.loads(sys.argv[1]), Path(sys.argv[2]))
