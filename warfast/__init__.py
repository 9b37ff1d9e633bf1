"""Wasserstein active regression: which rows of a pool to label next."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from warfast import models, nn, ops, strategies
    from warfast.learner import ActiveLearner, select
    from warfast.models.critic import wasserstein
    from warfast.pool.parquet import ParquetFiles

__all__ = [
    "ActiveLearner",
    "ParquetFiles",
    "models",
    "nn",
    "ops",
    "select",
    "strategies",
    "wasserstein",
]

# In a checkout this folder hides the installed one, which holds the compiled module.
__path__ = pkgutil.extend_path(__path__, __name__)

_HOMES = {
    "ActiveLearner": "learner",
    "ParquetFiles": "pool.parquet",
    "select": "learner",
    "wasserstein": "models.critic",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `warfast --help` does not wait for torch."""
    if name in _HOMES:
        return getattr(importlib.import_module(f"warfast.{_HOMES[name]}"), name)
    if name in __all__:
        return importlib.import_module(f"warfast.{name}")
    raise AttributeError(f"module 'warfast' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
