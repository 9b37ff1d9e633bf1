"""DeepFool active learning (Ducoffe and Precioso, 2018)."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from warfast import checks
from warfast.models import Fitted
from warfast.models.classifier import blocks
from warfast.strategies.picking import highest, in_parts
from warfast.strategies.round import Round
from warfast.strategies.scored import ForClasses

_RIVALS = 9
_OVERSHOOT = 1.02


@dataclass(frozen=True)
class DeepFool(ForClasses):
    """Picks the rows whose class the smallest change flips, as found in up to `steps` steps."""

    steps: int = 10

    def __post_init__(self) -> None:
        checks.whole_number("steps", self.steps, 1)

    @torch.inference_mode(False)
    def pick_by(self, fitted: Fitted, state: Round, count: int) -> Tensor:
        network = self.network(fitted)
        logits_of, parts = nn.Sequential(network.body, network.head), blocks(state.view.rows)
        with_progress = zip(parts, in_parts(len(state.view.rows), len(parts[0])), strict=True)
        sizes = [smallest_flips(logits_of, rows, self.steps) for rows, _ in with_progress]
        return highest(state, -torch.cat(sizes), count)


def smallest_flips(logits_of: Callable[[Tensor], Tensor], rows: Tensor, steps: int) -> Tensor:
    """The length of the change that each row needs. A step goes to the nearest linear boundary."""
    change, active = rows.new_zeros(rows.shape), torch.arange(len(rows), device=rows.device)
    classes = None  # each row's own, and then its rivals
    for _ in range(steps):
        moved = (rows[active] + _OVERSHOOT * change[active]).requires_grad_()
        logits = logits_of(moved.clone())
        if classes is None:
            classes = logits.topk(min(1 + _RIVALS, logits.shape[1])).indices
        ranked = logits.gather(1, classes[active])
        leads = ranked[:, :1] - ranked[:, 1:]
        if not (unflipped := (leads >= 0).all(1)).any():
            break
        shortest, step = torch.full_like(moved[:, 0], torch.inf), torch.zeros_like(moved)
        for lead in leads.unbind(1):
            (slope,) = torch.autograd.grad(lead.sum(), moved, retain_graph=True)
            steepness = slope.norm(dim=1, keepdim=True).clamp(min=1e-12)
            distance = lead.detach()[:, None] / steepness
            step = torch.where(distance < shortest[:, None], -distance * slope / steepness, step)
            shortest = torch.minimum(shortest, distance[:, 0])
        active = active[unflipped]
        change[active] += step[unflipped]
    return torch.as_tensor(change.norm(dim=1))
