"""Double deep Q-learning of the recommender, only ever among the choices that the rules allow."""

from __future__ import annotations

import copy
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from edge.advice.timing import CHOICES, Situation, Values
from export.season.baselines import Habit
from export.season.evaluation import VALIDATION_SEED
from export.season.scenarios import Scenarios, draw
from export.season.simulator import Seasons, play
from export.small_graph import export_graph

_MONEY = 50.0
_SEASONS_A_ROUND = 1024
_UPDATES_A_ROUND = 120
_BATCH = 512
_ROUNDS_REMEMBERED = 12
_LOOK_AHEAD = 6
_VALIDATE_EVERY = 10
_NEVER_SPRAYING = Habit(irrigate_from=0.8, tend_until_days=10)


class QNetwork(nn.Module):
    """Duelling, since a choice is worth a few percent of what the weather decides."""

    def __init__(self, inputs: int, width: int = 96) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.value = nn.Linear(width, 1)
        self.advantage = nn.Linear(width, len(CHOICES))

    def forward(self, situation: Tensor) -> Tensor:
        hidden = self.body(situation)
        advantage = self.advantage(hidden)
        values: Tensor = self.value(hidden) + advantage - advantage[:, :1]
        return values

    @torch.no_grad()
    def choose(self, situation: Situation) -> Values:
        values = self(torch.from_numpy(situation.observation())).numpy()
        return np.asarray(np.where(situation.allowed(), values, -np.inf).argmax(1))


def train(out: Path, rounds: int, seed: int, report: Callable[[int, float], None]) -> None:
    """Writes the network that earned most on the validation seasons."""
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    pool = draw(seed, min(30_000, _SEASONS_A_ROUND * rounds))
    validation = draw(VALIDATION_SEED, min(4000, 100 * rounds))
    example = torch.from_numpy(Seasons(validation, 0).situation().observation())
    network = QNetwork(example.shape[1])
    target, best, best_margin = copy.deepcopy(network), network, -np.inf
    optimiser = torch.optim.Adam(network.parameters(), 2e-3, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, rounds, 2e-5)
    memory: list[list[Tensor]] = []
    for number in range(1, rounds + 1):
        exploring = max(0.05, 0.4 * (1 - 3 * number / rounds))
        seasons = pool.take(random.integers(len(pool), size=_SEASONS_A_ROUND))
        memory = [
            *memory[1 - _ROUNDS_REMEMBERED :],
            _experience(network, seasons, exploring, random),
        ]
        replay = [torch.cat(column) for column in zip(*memory, strict=True)]
        for _ in range(_UPDATES_A_ROUND):
            rows = torch.randint(len(replay[0]), (_BATCH,))
            seen, chosen, gained, later, allowed, going = (column[rows] for column in replay)
            with torch.no_grad():
                following = network(later).masked_fill(~allowed, -torch.inf).argmax(1, keepdim=True)
                goal = gained + going * target(later).gather(1, following)[:, 0]
            # Squared error, since a robust loss would discount the rare bad season.
            loss = nn.functional.mse_loss(network(seen).gather(1, chosen[:, None])[:, 0], goal)
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            optimiser.step()
        schedule.step()
        target.load_state_dict(network.state_dict())
        if number % _VALIDATE_EVERY == 0 or number == rounds:
            margin = float(play(network.choose, validation).margin.mean())
            report(number, margin)
            if margin > best_margin:
                best, best_margin = copy.deepcopy(network), margin
    export_graph(best, example[:2], out, "situation", "values")


def _experience(
    network: QNetwork, scenarios: Scenarios, exploring: float, random: np.random.Generator
) -> list[Tensor]:
    """Each step with what the next few gained, cut short at a random choice.

    Gains are counted against an unsprayed twin of each season. That changes no choice's worth, and
    takes out the weather's luck, which is many times what a spray earns.
    """
    seasons, twins = Seasons(scenarios, int(random.integers(2**31))), Seasons(scenarios, 0)
    steps: list[tuple[Values, ...]] = []
    while not seasons.over:
        now = seasons.situation()
        allowed, greedy = now.allowed(), network.choose(now)
        any_allowed = (random.random(allowed.shape) * allowed).argmax(1)
        chosen = np.where(random.random(len(greedy)) < exploring, any_allowed, greedy)
        gained = (seasons.step(chosen) - twins.step(_NEVER_SPRAYING(twins.situation()))) / _MONEY
        steps.append(
            (now.observation(), allowed, now.days_to_maturity > 0, chosen, chosen == greedy, gained)
        )
    steps.append(tuple(np.zeros_like(part) for part in steps[-1]))
    seen, allowed, growing, chosen, was_greedy, gained = map(np.stack, zip(*steps, strict=True))
    step, season = np.nonzero(growing)
    total, end = gained[step, season], step + 1
    for ahead in range(1, _LOOK_AHEAD):
        carries_on = (end == step + ahead) & was_greedy[end, season] & growing[end, season]
        total, end = total + carries_on * gained[end, season], end + carries_on
    columns = seen[step, season], chosen[step, season], total.astype(np.float32)
    later = seen[end, season], allowed[end, season], growing[end, season]
    return [torch.from_numpy(column) for column in (*columns, *later)]
