"""Data frames that hold more than numbers: text, dates or gaps."""

from typing import TYPE_CHECKING, Any

from warfast.pool.table import Table

if TYPE_CHECKING:
    from warfast.tables.encoder import Encoder

_ADVICE = ". Correct it, drop the column, or give it the type 'category'"


def _needs_encoding(X: Any) -> bool:
    if not (hasattr(X, "iloc") and X.ndim == 2 and len(X)):
        return False
    return any(dtype.kind not in "biufc" for dtype in X.dtypes) or bool(X.isna().any(axis=None))


def as_pool(X: Any, images: bool) -> Table:
    """With an encoder that is fitted to it, if it needs one."""
    if not _needs_encoding(X):
        return Table(X, "X", images)
    from warfast.tables.encoder import Encoder
    from warfast.tables.sheet import Sheet

    encoder, features = Encoder.fit(Sheet("X", X), X.columns, advice=_ADVICE)
    return _standing_for(X, features, encoder)


def encoded(frame: Any, encoder: "Encoder") -> Table:
    from warfast.tables.sheet import Sheet

    if not (hasattr(frame, "iloc") and frame.ndim == 2):
        raise TypeError(f"X must be a DataFrame like the pool, not a {type(frame).__name__}")
    return _standing_for(frame, encoder(Sheet("X", frame)), encoder)


def _standing_for(frame: Any, features: Any, encoder: "Encoder") -> Table:
    table = Table(features, "X")
    table.frame, table.names, table.encoder = frame, list(frame.columns), encoder
    return table
