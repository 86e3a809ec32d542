"""Double DQN with n-step returns, read from top to bottom."""

from __future__ import annotations

import copy
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor

from edge.scout.policy.candidates import INPUT_SHAPES
from export.scout.environment import ScoutEnv
from export.scout.network import QNetwork, export_onnx


@dataclass(frozen=True)
class Recipe:
    steps: int
    """Stops flown, over all environments."""
    seed: int
    environments: int = 16
    """Each takes one step for every update."""
    replay_size: int = 120_000
    batch_size: int = 96
    learning_rate: float = 1.5e-3
    """At the start. It falls linearly to nothing."""
    horizon_s: float = 700.0
    """Rewards are discounted by flying time, not by stop, so a long leg has its true cost."""
    n_step: int = 2
    target_rate: float = 0.02
    first_epsilon: float = 0.6
    last_epsilon: float = 0.06
    exploring_share: float = 0.2


@dataclass(frozen=True)
class Progress:
    step: int
    reward: float
    """Mean return of the latest episodes."""
    epsilon: float
    loss: float


def train(recipe: Recipe, out: Path, report: Callable[[Progress], None]) -> None:
    """Write dqn.onnx and training.png into the folder `out`."""
    torch.set_num_threads(1)
    torch.manual_seed(recipe.seed)
    random = np.random.default_rng(recipe.seed)
    online = QNetwork()
    target = copy.deepcopy(online).requires_grad_(False)
    optimiser = torch.optim.Adam(online.parameters(), recipe.learning_rate, fused=True)

    count = recipe.environments
    environments = [ScoutEnv() for _ in range(count)]
    observations = [env.reset(seed=int(random.integers(2**62)))[0] for env in environments]

    # The replay is a ring. The step after slot i, in the same environment, is slot i + count.
    size = min(recipe.replay_size, recipe.steps) // count * count
    states = [torch.zeros(size, *shape, dtype=torch.float16) for shape in INPUT_SHAPES.values()]
    actions = torch.zeros(size, dtype=torch.int64)
    rewards, discounts = np.zeros((2, size), np.float32)

    def recall(slots: Tensor) -> list[Tensor]:
        return [part.index_select(0, slots).float() for part in states]

    running = np.zeros(count)
    returns: deque[float] = deque(maxlen=400)
    losses: deque[float] = deque(maxlen=200)
    history: list[Progress] = []
    rounds = recipe.steps // count
    for round_ in range(rounds):
        done = round_ / rounds
        exploring = max(0.0, 1 - done / recipe.exploring_share)
        epsilon = recipe.last_epsilon + exploring * (recipe.first_epsilon - recipe.last_epsilon)

        # Act.
        slots = torch.arange(count) + round_ * count % size
        for part, name in zip(states, INPUT_SHAPES, strict=True):
            part[slots] = torch.from_numpy(np.stack([seen[name] for seen in observations])).half()
        with torch.no_grad():
            chosen = online(*recall(slots)).argmax(1).numpy()
        for index, (env, slot) in enumerate(zip(environments, slots.tolist(), strict=True)):
            if random.random() < epsilon:
                chosen[index] = random.choice(np.flatnonzero(observations[index]["mask"]))
            observations[index], reward, over, _, info = env.step(chosen[index])
            rewards[slot] = reward
            discounts[slot] = 0 if over else math.exp(-info["spent_s"] / recipe.horizon_s)
            running[index] += reward
            if over:
                returns.append(running[index])
                running[index] = 0
                observations[index] = env.reset()[0]
        actions[slots] = torch.from_numpy(chosen)

        # Learn, from steps whose next n are already stored.
        stored = (round_ + 1) * count
        oldest, newest = max(0, stored - size), stored - recipe.n_step * count
        if newest < 4 * recipe.batch_size:
            continue
        drawn = random.integers(oldest, newest, recipe.batch_size)
        path = (drawn + count * np.arange(recipe.n_step + 1)[:, None]) % size
        with torch.no_grad():
            later = recall(torch.from_numpy(path[-1]))
            best = online(*later).argmax(1, keepdim=True)
            goal = target(*later).gather(1, best)[:, 0].numpy()
        for step in path[-2::-1]:
            goal = rewards[step] + discounts[step] * goal
        first = torch.from_numpy(path[0])
        values = online(*recall(first)).gather(1, actions[first, None])[:, 0]
        # Squared error: Huber's would discount the rare, large reward of a new focus.
        loss = torch.nn.functional.mse_loss(values, torch.from_numpy(goal))
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * (1 - done)
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        for slow, fast in zip(target.parameters(), online.parameters(), strict=True):
            slow.lerp_(fast.detach(), recipe.target_rate)
        losses.append(loss.item())

        if returns and (round_ + 1) % max(1, rounds // 40) == 0:
            history.append(
                Progress(stored, float(np.mean(returns)), epsilon, float(np.mean(losses)))
            )
            report(history[-1])

    # The target network is a running average of the online one, so it is the steadier.
    export_onnx(target, out / "dqn.onnx")
    _plot(history, out / "training.png")


def _plot(history: list[Progress], path: Path) -> None:
    figure = Figure(figsize=(11, 3), layout="constrained")
    for axes, name in zip(figure.subplots(1, 3), ("reward", "epsilon", "loss"), strict=True):
        axes.plot([point.step for point in history], [getattr(point, name) for point in history])
        axes.set(title=name, xlabel="stops flown")
    figure.savefig(path, dpi=100)
