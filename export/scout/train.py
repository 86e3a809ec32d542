"""Double DQN with lambda-returns, read from top to bottom."""

from __future__ import annotations

import copy
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, poisson_nll_loss

from edge.scout.policy.baselines import GreedyPolicy
from edge.scout.policy.candidates import CANDIDATES
from edge.scout.policy.features import FOCUS_WEIGHT, INPUT_SHAPES
from export.scout.environment import ScoutEnv
from export.scout.network import Forecast, QNetwork, export_onnx


@dataclass(frozen=True)
class Recipe:
    steps: int
    """Stops flown, over all environments."""
    seed: int
    environments: int = 24
    """Each takes one step for every update."""
    replay_size: int = 150_000
    stretches: int = 16
    """A batch is this many stretches of consecutive stops."""
    stretch: int = 7
    trace: float = 0.85
    """Lambda. Rewards are not discounted: the battery is the only limit."""
    learning_rate: float = 2e-3
    """At the start. It falls linearly to nothing."""
    target_rate: float = 0.02
    td_weight: float = 10.0
    demonstrated_share: float = 0.03
    """The greedy planner flies this much at the start."""
    first_epsilon: float = 0.5
    last_epsilon: float = 0.12
    exploring_noise: float = 0.025
    """An exploring step blurs Q by this much, so it tries plausible stops."""


@dataclass(frozen=True)
class Progress:
    step: int
    reward: float
    """Mean return of the latest episodes."""
    epsilon: float
    loss: float
    """Mean squared temporal difference."""


def train(recipe: Recipe, out: Path, report: Callable[[Progress], None]) -> None:
    """Write dqn.onnx and training.png into the folder `out`, afresh at every report."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(recipe.seed)
    random = np.random.default_rng(recipe.seed)
    online = QNetwork()
    target = copy.deepcopy(online).requires_grad_(False)
    optimiser = torch.optim.AdamW(online.parameters(), weight_decay=0.02, fused=True)

    count = recipe.environments
    environments = [ScoutEnv() for _ in range(count)]
    starts = [env.reset(seed=int(random.integers(2**62))) for env in environments]
    observations, infos = map(list, zip(*starts, strict=True))

    # The replay is a ring. The step after slot i, in the same environment, is slot i + count.
    size = min(recipe.replay_size, recipe.steps) // count * count
    states = [
        torch.zeros(size, *shape, dtype=torch.float16 if name == "patches" else torch.float32)
        for name, shape in INPUT_SHAPES.items()
    ]
    truths = np.zeros((size, 3, CANDIDATES), np.float32)
    actions = np.zeros(size, np.int64)
    other_rewards, shown, goes_on = np.zeros((3, size), np.float32)

    def recall(slots: np.typing.NDArray[np.int64]) -> list[Tensor]:
        return [part.index_select(0, torch.from_numpy(slots)).float() for part in states]

    running = np.zeros(count)
    returns: deque[float] = deque(maxlen=1000)
    losses: deque[float] = deque(maxlen=500)
    history: list[Progress] = []
    rounds = recipe.steps // count
    for round_ in range(rounds):
        done = round_ / rounds
        epsilon = recipe.last_epsilon + (1 - done) ** 3 * (
            recipe.first_epsilon - recipe.last_epsilon
        )

        # Act.
        slots = np.arange(count) + round_ * count % size
        for part, name in zip(states, INPUT_SHAPES, strict=True):
            stacked = np.stack([seen[name] for seen in observations])
            part[slots[0] : slots[-1] + 1] = torch.from_numpy(stacked)
        with torch.no_grad():
            values = online(*recall(slots)).q.numpy()
        exploring = random.random((count, 1)) < epsilon
        values += exploring * random.gumbel(0, recipe.exploring_noise, values.shape)
        actions[slots] = values.argmax(1)
        for index, (env, slot) in enumerate(zip(environments, slots.tolist(), strict=True)):
            if done < recipe.demonstrated_share and not exploring[index]:
                rates = GreedyPolicy().gain(env.flight.belief) / env.reach.cost
                actions[slot] = rates[env.candidates.cells].argmax()
            truths[slot] = infos[index]["truth"]
            _, as_cell, as_focus = truths[slot, :, actions[slot]]
            finds = as_cell + observations[index]["flight"][FOCUS_WEIGHT] * as_focus
            observations[index], reward, over, _, infos[index] = env.step(actions[slot])
            other_rewards[slot], shown[slot] = reward - finds, infos[index]["shown"]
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
        batch = recall(flat)
        taken, result = torch.from_numpy(actions[flat, None]), torch.from_numpy(shown[flat])
        forecast, steady = online(*batch), target(*batch)
        best = steady.q.gather(1, forecast.q.argmax(1, keepdim=True)).numpy().reshape(path.shape)
        expected = _later(steady, taken, result).numpy().reshape(path.shape)
        goals = expected.copy()
        for step in reversed(range(recipe.stretch)):
            onward = best[step + 1] + recipe.trace * (goals[step + 1] - expected[step + 1])
            goals[step] = other_rewards[path[step]] + goes_on[path[step]] * onward
        errors = _later(forecast, taken, result).reshape(path.shape) - torch.from_numpy(goals)
        td_loss = errors[:-1].square().mean()
        loss = recipe.td_weight * td_loss + _truth_loss(forecast, truths[flat], batch[-1])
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


def _later(forecast: Forecast, taken: Tensor, shown: Tensor) -> Tensor:
    if_clear = forecast.later_if_clear.gather(1, taken)[:, 0]
    return if_clear + shown * forecast.later_gain_if_shown.gather(1, taken)[:, 0]


def _truth_loss(forecast: Forecast, truth: np.typing.NDArray[np.float32], mask: Tensor) -> Tensor:
    """Each part is least at the mean, however rare a reward is."""
    shows, as_cell, as_focus = torch.from_numpy(truth).unbind(1)
    losses = (
        binary_cross_entropy_with_logits(forecast.shows_logit, shows, reduction="none")
        + 3 * poisson_nll_loss(forecast.log_as_cell, as_cell, reduction="none")
        + 3 * poisson_nll_loss(forecast.log_as_focus, as_focus, reduction="none")
    )
    return (losses * mask).sum() / mask.sum()


def _plot(history: list[Progress], path: Path) -> None:
    figure = Figure(figsize=(11, 3), layout="constrained")
    for axes, name in zip(figure.subplots(1, 3), ("reward", "epsilon", "loss"), strict=True):
        axes.plot([point.step for point in history], [getattr(point, name) for point in history])
        axes.set(title=name, xlabel="stops flown")
    figure.savefig(path, dpi=100)
