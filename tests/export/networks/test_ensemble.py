import torch

from export.networks.ensemble import SoftVote, stack


def votes(views):
    """One member that knows the answer, and two that are loudly random."""
    torch.manual_seed(0)
    truths = torch.nn.functional.one_hot(torch.randint(3, (views,)))
    logits = 4 * torch.randn(views, 3, 3)
    logits[:, 0] = 2 * truths
    return logits, 2 * truths


def accuracy(logits, targets):
    return (logits.argmax(1) == targets.argmax(1)).float().mean()


def test_a_soft_vote_is_the_mean_probability():
    logits = torch.tensor([[[0.9, 0.1], [0.4, 0.6], [0.2, 0.8]]]).log() + 5
    assert torch.allclose(SoftVote()(logits).exp(), torch.tensor([[0.5, 0.5]]))


def test_stacking_learns_whom_to_trust():
    logits, targets = votes(300)
    _, unseen = stack(logits, targets, torch.arange(300) // 2)
    assert accuracy(unseen, targets) > 0.95
    assert accuracy(SoftVote()(logits), targets) < 0.7


def test_a_photos_own_label_never_reaches_the_logits_that_score_it():
    logits, targets = votes(40)
    photos = torch.arange(40) // 2
    before = stack(logits, targets, photos)[1]
    targets[:2] = targets[:2].roll(1, 1)
    after = stack(logits, targets, photos)[1]
    assert torch.equal(before[:2], after[:2])
    assert not torch.equal(before[2:4], after[2:4])
