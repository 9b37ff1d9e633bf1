"""Data frames that hold more than numbers: text, dates or gaps."""

from typing import TYPE_CHECKING, Any

from warfast.pool.table import Table

if TYPE_CHECKING:
    from warfast.tables.encoder import Encoder

_ADVICE = ". Correct it, drop the column, or give it the type 'category'"


def needs_encoding(X: Any) -> bool:
    if not (hasattr(X, "iloc") and X.ndim == 2 and len(X)):
        return False
    return any(dtype.kind not in "biufc" for dtype in X.dtypes) or bool(X.isna().any(axis=None))


def fit_encoder(frame: Any) -> tuple["Encoder", Table]:
    from warfast.tables.encoder import Encoder
    from warfast.tables.sheet import Sheet

    encoder, features = Encoder.fit(Sheet("X", frame), frame.columns, advice=_ADVICE)
    return encoder, _standing_for(frame, features)


def encoded(frame: Any, encoder: "Encoder") -> Table:
    from warfast.tables.sheet import Sheet

    if not hasattr(frame, "iloc"):
        raise TypeError(f"X must be a DataFrame like the pool, not a {type(frame).__name__}")
    return _standing_for(frame, encoder(Sheet("X", frame)))


def _standing_for(frame: Any, features: Any) -> Table:
    table = Table(features, "X")
    table.frame, table.names = frame, list(frame.columns)
    return table
