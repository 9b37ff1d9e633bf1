"""What only a fresh process shows: imports, fallbacks, memory, signals and forks."""

import os
import subprocess
import sys
from textwrap import dedent

import pytest


def python(code, **environment):
    result = subprocess.run(
        [sys.executable, "-c", dedent(code)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


def test_help_does_not_import_torch():
    code = """
        import sys
        from warfast.cli import app
        app(["simulate", "--help"], standalone_mode=False)
        print("torch" in sys.modules)
    """
    assert python(code)[-1] == "False"


def test_picking_imports_nothing_slow_and_needs_no_compiler_or_home():
    code = """
        import sys, warfast
        warfast.select([[0], [1], [2], [3]], [0, 1, None, None], 1)
        print(*sys.modules.keys() & {"torch._dynamo", "sklearn", "pandas", "rich", "warfast._cpu"})
    """
    assert python(code, PATH="", HOME="/nonexistent") == ["warfast._cpu"]


def test_without_the_compiled_module_auto_warns_once_and_cpu_raises():
    code = """
        import sys, warnings, warfast
        sys.modules["warfast._cpu"] = None
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            names = [warfast.ActiveLearner([[0], [1]]).backend for _ in range(2)]
        print(*names, sum("compiled kernels" in str(each.message) for each in caught))
        try:
            warfast.ActiveLearner([[0], [1]], backend="cpu")
        except RuntimeError:
            print("raised")
    """
    assert python(code) == ["reference", "reference", "1", "raised"]


def test_an_instruction_set_can_be_chosen():
    code = "from warfast.cli.system import describe; print(describe()['instruction_set'])"
    assert python(code, WARFAST_ISA="baseline") == ["baseline"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_100_000_rows_need_no_matrix_of_pairs():
    code = """
        import resource, numpy as np, warfast
        X = np.random.default_rng(0).random((100_000, 2))
        learner = warfast.ActiveLearner.paper(X)
        pages = int(open("/proc/self/statm").read().split()[0])
        limit = pages * resource.getpagesize() + 2**30  # rows x labelled would take 4 GB
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        learner.tell(range(10_000), X[:10_000, 0])
        print(len(learner.ask(2)))
    """
    assert python(code, OMP_NUM_THREADS="2") == ["2"]


def test_ctrl_c_stops_the_penalty():
    code = """
        import signal, numpy as np, warfast
        X = np.random.default_rng(0).random((3_000_000, 2))  # minutes of pairs
        learner = warfast.ActiveLearner.paper(X)
        learner.tell([0, 1], [0, 1])
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.alarm(2)
        try:
            learner.ask(1)
        except KeyboardInterrupt:
            print("stopped", len(learner.pending))
    """
    assert python(code, OMP_NUM_THREADS="2") == ["stopped", "0"]


def test_a_forked_child_can_pick():
    code = """
        import multiprocessing, numpy as np, warfast
        X = np.random.default_rng(0).random((40_000, 3))
        def picks(labels):
            y = np.where(np.arange(len(X)) < labels, X[:, 0], np.nan)
            return warfast.select(X, y, 3).tolist()
        in_parent = [picks(0), picks(20)]
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.map_async(picks, [0, 20]).get(30) == in_parent)
    """
    assert python(code) == ["True"]


def test_kernels_run_in_forked_data_loader_workers():
    code = """
        import torch
        from warfast import ops
        x = torch.randn(3000, 128)
        def results(_):
            return ops.group_sort(x), ops.bjorck(x), ops.mean_distance(x, x)
        expected = results(None)
        loader = torch.utils.data.DataLoader(
            [0], num_workers=1, collate_fn=results, multiprocessing_context="fork", timeout=30
        )
        print(all(map(torch.equal, next(iter(loader)), expected)))
    """
    assert python(code) == ["True"]
