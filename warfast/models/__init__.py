"""The models that predict labels, and the critic that compares sets of rows."""

from typing import Any

import torch

from warfast.models.base import Fitted, Model
from warfast.models.classifier import Classifier
from warfast.models.committee import Committee, PaperCommittee
from warfast.models.estimators import ClassEstimator, Estimator
from warfast.models.modules import Modules

__all__ = [
    "Classifier",
    "Committee",
    "Estimator",
    "Fitted",
    "Model",
    "Modules",
    "PaperCommittee",
    "resolve",
]


def resolve(model: Any) -> Model:
    """The model that the learner's `model` argument stands for."""
    if model is None:
        return Committee()
    if isinstance(model, Model):
        return model
    if isinstance(model, torch.nn.Module):
        raise TypeError("model must be a function that makes a module, as each fit needs new ones")
    if hasattr(model, "fit") and hasattr(model, "predict") and not isinstance(model, type):
        return ClassEstimator(model) if hasattr(model, "predict_proba") else Estimator(model)
    if callable(model) and not hasattr(model, "fit"):
        return Modules(model)
    raise TypeError(
        "model must be a scikit-learn estimator, a function that makes a torch module, or one of "
        f"warfast.models, not {model!r}"
    )
