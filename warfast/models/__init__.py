"""The committee that predicts labels, and the critic that compares sets of rows."""

from warfast.models.committee import Committee, Fitted, Model, PaperCommittee

__all__ = ["Committee", "Fitted", "Model", "PaperCommittee"]
