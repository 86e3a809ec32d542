"""Several trained networks as one: by soft voting, or through a stacked meta-learner."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from export.networks.network import Network, partial_label_loss

_FOLDS = 5
_SHRINKAGE = 2.0


class SoftVote(nn.Module):
    def forward(self, logits: Tensor) -> Tensor:
        """From views x members x classes, to the logarithm of the mean probability."""
        return (logits.softmax(2).mean(1) + 1e-9).log()


class MetaLearner(nn.Module):
    """A logistic regression that learns how far to trust each member on each class."""

    def __init__(self, members: int, classes: int) -> None:
        super().__init__()
        self.trust = nn.Parameter(torch.zeros(members, 1))
        self.class_trust = nn.Parameter(torch.zeros(members, classes))

    def forward(self, logits: Tensor) -> Tensor:
        weights = 1 / self.trust.shape[0] + self.trust + self.class_trust / 3
        return ((logits - logits.mean(2, keepdim=True)) * weights).sum(1)


class Ensemble(Network):
    # A graph names one published model at most, and the members start from several.
    ships_whole = True

    def __init__(self, members: Sequence[Network], combine: nn.Module) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)
        self.combine = combine

    def forward(self, pixels: Tensor) -> Tensor:
        logits: Tensor = self.combine(torch.stack([member(pixels) for member in self.members], 1))
        return logits


def stack(logits: Tensor, targets: Tensor, photos: Tensor) -> tuple[MetaLearner, Tensor]:
    """Fits on members' logits for views that none of them trained on.

    Also gives logits to score it by: each photo's come from a fit that left that photo out.
    """
    unseen = torch.empty_like(logits[:, 0])
    for fold in range(_FOLDS):
        left_out = photos % _FOLDS == fold
        unseen[left_out] = _fitted(logits[~left_out], targets[~left_out])(logits[left_out]).detach()
    return _fitted(logits, targets), unseen


def _fitted(logits: Tensor, targets: Tensor) -> MetaLearner:
    learner = MetaLearner(*logits.shape[1:])
    if not len(logits):
        return learner
    optimiser = torch.optim.LBFGS(learner.parameters(), max_iter=60, line_search_fn="strong_wolfe")

    def cost() -> float:
        optimiser.zero_grad()
        # With few photos it stays near an equal say for each member.
        departure = sum(each.square().sum() for each in learner.parameters())
        total = partial_label_loss(learner(logits), targets) + _SHRINKAGE * departure / len(logits)
        torch.autograd.backward(total)
        return total.item()

    optimiser.step(cost)  # type: ignore[no-untyped-call]
    return learner
