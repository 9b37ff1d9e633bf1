"""Iterative representativeness-diversity maximisation (Liu and others, 2021)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from warfast.strategies.kmeans import kmeans_rows
from warfast.strategies.round import Round

_SWEEPS = 5


@dataclass(frozen=True)
class IRDM:
    """Picks one row from each k-means cluster: central in it, and far from the other picks.

    It is published for a single batch. Here, rows that are already taken count as fixed centres
    and as picks that cannot move.
    """

    def pick(self, state: Round, count: int) -> Tensor:
        rows, backend = state.view.rows, state.backend
        free, fixed = state.candidates.nonzero()[:, 0], state.taken.nonzero()[:, 0]
        picks = kmeans_rows(state, count)
        centres = rows[torch.cat([picks, fixed])]
        owners = backend.nearest(rows[free], centres)[1]
        owners[torch.searchsorted(free, picks)] = torch.arange(count, device=rows.device)
        sizes = owners.bincount(minlength=len(centres)).tolist()
        clusters = free[owners.argsort(stable=True)].split(sizes)[:count]
        points = [rows[cluster] for cluster in clusters]
        to_own = [backend.mean_distance(p, p) * (len(p) / max(1, len(p) - 1)) for p in points]

        for _ in range(_SWEEPS):
            before = picks.clone()
            for index, cluster in enumerate(clusters):
                others = torch.cat([centres[:index], centres[index + 1 :]])
                to_others = backend.nearest(points[index], others)[0] if len(others) else 0
                picks[index] = cluster[(to_others - to_own[index]).argmax()]
                centres[index] = rows[picks[index]]
            if torch.equal(before, picks):
                break
        return picks
