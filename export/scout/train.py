"""Double DQN with lambda-returns, read from top to bottom."""

from __future__ import annotations

import copy
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from scipy.special import softmax
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, poisson_nll_loss

from edge.scout.policy.baselines import GreedyPolicy
from edge.scout.policy.features import FOCUS_WEIGHT, INPUT_SHAPES
from export.scout.environment import ScoutEnv
from export.scout.network import TEMPERATURE, Forecast, QNetwork, export_onnx


@dataclass(frozen=True)
class Recipe:
    steps: int
    """Stops flown, over all environments."""
    seed: int
    environments: int = 20
    """Each takes one step for every update."""
    replay_size: int = 200_000
    best_kept: int = 6
    others_kept: int = 2
    """A step chooses among these, and the replay keeps no others, which makes learning faster."""
    stretches: int = 32
    """A batch is this many stretches of consecutive stops."""
    stretch: int = 5
    trace: float = 0.85
    """Lambda. Rewards are not discounted: the battery is the only limit."""
    learning_rate: float = 2e-3
    """At the start. It falls linearly to nothing."""
    target_rate: float = 0.02
    td_weight: float = 10.0
    demonstrated_share: float = 0.015
    """The greedy planner flies this much at the start."""
    first_epsilon: float = 0.9
    last_epsilon: float = 0.4
    """An exploring step takes only plausible stops, so it costs little."""


@dataclass(frozen=True)
class Progress:
    step: int
    reward: float
    """Mean return of the latest episodes."""
    epsilon: float
    loss: float
    """Mean squared temporal difference."""


@contextmanager
def _flushing_denormals() -> Iterator[None]:
    """They slow training, but left flushed they would zero PX4's integer parameters."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@_flushing_denormals()
def train(recipe: Recipe, out: Path, report: Callable[[Progress], None]) -> None:
    """Write dqn.onnx and training.png into the folder `out`, afresh at every report."""
    torch.set_num_threads(1)
    torch.manual_seed(recipe.seed)
    random = np.random.default_rng(recipe.seed)
    online = QNetwork()
    target = copy.deepcopy(online).requires_grad_(False)
    optimiser = torch.optim.AdamW(online.parameters(), weight_decay=0.05, fused=True)

    count = recipe.environments
    environments = [ScoutEnv() for _ in range(count)]
    starts = [env.reset(seed=int(random.integers(2**62))) for env in environments]
    observations, infos = map(list, zip(*starts, strict=True))

    # The replay is a ring. The step after slot i, in the same environment, is slot i + count.
    size = min(recipe.replay_size, recipe.steps) // count * count
    kept = recipe.best_kept + recipe.others_kept
    states = {
        name: np.zeros((size, *(shape if name == "flight" else (kept, *shape[1:]))), np.float32)
        for name, shape in INPUT_SHAPES.items()
    }
    chances = np.zeros((size, kept), np.float32)
    truths = np.zeros((size, kept, 3), np.float32)
    actions = np.zeros(size, np.int64)
    coverages, shown, goes_on = np.zeros((3, size), np.float32)

    running = np.zeros(count)
    returns: deque[float] = deque(maxlen=1000)
    losses: deque[float] = deque(maxlen=500)
    history: list[Progress] = []
    rounds = recipe.steps // count
    for round_ in range(rounds):
        done = round_ / rounds
        epsilon = recipe.last_epsilon + (1 - done) * (recipe.first_epsilon - recipe.last_epsilon)

        # Act.
        slots = np.arange(count) + round_ * count % size
        seen = {name: np.stack([each[name] for each in observations]) for name in INPUT_SHAPES}
        with torch.no_grad():
            values = online(*map(torch.from_numpy, seen.values())).advantage.numpy()
        rows = np.arange(count)[:, None]
        if done < recipe.demonstrated_share:
            values[rows[:, 0], [_greedy_action(env) for env in environments]] = values.max(1) + 0.02
        ranked = np.argsort(-values)
        others = random.permuted(ranked[:, recipe.best_kept :], axis=1)[:, : recipe.others_kept]
        shortlist = np.hstack([ranked[:, : recipe.best_kept], others])
        chances[slots] = epsilon * softmax(values[rows, shortlist] / TEMPERATURE, axis=1)
        chances[slots, 0] += 1 - epsilon
        actions[slots] = (chances[slots].cumsum(1) > random.random((count, 1))).argmax(1)
        for name, part in seen.items():
            states[name][slots] = part if name == "flight" else part[rows, shortlist]
        truths[slots] = np.stack([info["truth"].T for info in infos])[rows, shortlist]
        for index, (env, slot) in enumerate(zip(environments, slots.tolist(), strict=True)):
            action = shortlist[index, actions[slot]]
            observations[index], reward, over, _, infos[index] = env.step(action)
            coverages[slot], shown[slot] = infos[index]["coverage"], infos[index]["shown"]
            goes_on[slot] = not over
            running[index] += reward
            if over:
                returns.append(running[index])
                running[index] = 0
                observations[index], infos[index] = env.reset()

        # Learn, from stretches that are stored whole.
        stored = (round_ + 1) * count
        oldest, newest = max(0, stored - size), stored - recipe.stretch * count
        if newest < 8 * count:
            continue
        drawn = random.integers(oldest, newest, recipe.stretches)
        path = (drawn + count * np.arange(recipe.stretch + 1)[:, None]) % size
        flat = path.ravel()
        batch = [torch.from_numpy(part[flat]) for part in states.values()]
        weights, result = torch.from_numpy(chances[flat]), torch.from_numpy(shown[flat])
        taken = (torch.arange(len(flat)), torch.from_numpy(actions[flat]))
        forecast, steady = online(*batch), target(*batch)
        # The online network picks the best next stop, and the target network values it.
        best = steady.q(weights)[taken[0], forecast.advantage.argmax(1)].numpy().reshape(path.shape)
        focus_weight = batch[2][:, FOCUS_WEIGHT]
        expected = _later(steady, weights, taken, result, focus_weight).numpy().reshape(path.shape)
        goals = expected.copy()
        for step in reversed(range(recipe.stretch)):
            onward = best[step + 1] + recipe.trace * (goals[step + 1] - expected[step + 1])
            goals[step] = goes_on[path[step]] * onward
        later = _later(forecast, weights, taken, result, focus_weight).reshape(path.shape)
        td_loss = (later - torch.from_numpy(goals))[:-1].square().mean()
        ground = forecast.log_rewards[taken][:, 2]
        loss = recipe.td_weight * td_loss + _truth_loss(forecast, truths[flat], batch[-1])
        loss = loss + 3 * poisson_nll_loss(ground, torch.from_numpy(coverages[flat]))
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * (1 - done)
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(online.parameters(), 2.0, foreach=True)
        optimiser.step()
        for slow, fast in zip(target.parameters(), online.parameters(), strict=True):
            slow.lerp_(fast.detach(), recipe.target_rate)
        losses.append(td_loss.item())

        if returns and (rounds - 1 - round_) % max(rounds // 30, 100) == 0:
            history.append(
                Progress(stored, float(np.mean(returns)), epsilon, float(np.mean(losses)))
            )
            report(history[-1])
            # The target network is a running average of the online one, so it is the steadier.
            export_onnx(target, out / "dqn.onnx")
    export_onnx(target, out / "dqn.onnx")
    _plot(history, out / "training.png")


def _greedy_action(env: ScoutEnv) -> int:
    rates = GreedyPolicy(0.8, 130.0).gain(env.flight.belief) / env.reach.cost
    return int(rates[env.candidates.cells].argmax())


def _later(
    forecast: Forecast,
    chances: Tensor,
    taken: tuple[Tensor, Tensor],
    shown: Tensor,
    focus_weight: Tensor,
) -> Tensor:
    """The return after the stop taken, given what its photo showed."""
    cell, focus, ground = forecast.log_rewards[taken].detach().exp().unbind(1)
    surprise = shown - forecast.shows_logit[taken].detach().sigmoid()
    expected = forecast.q(chances)[taken] - cell - focus_weight * focus - ground
    return expected + surprise * forecast.gain_if_shown[taken]


def _truth_loss(forecast: Forecast, truth: np.typing.NDArray[np.float32], mask: Tensor) -> Tensor:
    """Each part is least at the mean, however rare a reward is."""
    shows, as_cell, as_focus = torch.from_numpy(truth).unbind(2)
    losses = (
        binary_cross_entropy_with_logits(forecast.shows_logit, shows, reduction="none")
        + 3 * poisson_nll_loss(forecast.log_rewards[..., 0], as_cell, reduction="none")
        + 5 * poisson_nll_loss(forecast.log_rewards[..., 1], as_focus, reduction="none")
    )
    return (losses * mask).sum() / mask.sum()


def _plot(history: list[Progress], path: Path) -> None:
    figure = Figure(figsize=(11, 3), layout="constrained")
    for axes, name in zip(figure.subplots(1, 3), ("reward", "epsilon", "loss"), strict=True):
        axes.plot([point.step for point in history], [getattr(point, name) for point in history])
        axes.set(title=name, xlabel="stops flown")
    figure.savefig(path, dpi=100)
