"""The one training loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from numpy.typing import NDArray
from rich.progress import Progress
from torch import Tensor, nn
from torch.utils.data import ConcatDataset, DataLoader, Dataset

from edge.vision.images import Image
from export.networks import NETWORKS
from export.networks.network import Network
from export.recipe import Training
from export.shards import Shard, digest, save_array

_FROZEN_BATCH = 8
_OWN_LABEL_WEIGHT = 0.15
_SMOOTHING = 0.02


@dataclass(frozen=True)
class Run:
    accelerator: Accelerator
    progress: Progress
    work: Path
    seed: int


@dataclass(frozen=True)
class Enhancement:
    filters: tuple[str, ...]
    apply: Callable[[Image], Image]


def make_accelerator() -> Accelerator:
    """bfloat16 where the hardware has it, which halves the time on a CPU too."""
    if torch.cuda.is_available():
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = torch.cpu._is_avx512_bf16_supported()
    return Accelerator(mixed_precision="bf16" if has_bfloat16 else "no")


def train(
    run: Run,
    plan: Training,
    enhancement: Enhancement,
    shards: Sequence[Shard],
    val: Sequence[Shard],
) -> tuple[Network, NDArray[np.float32]]:
    """Gives the trained network and its logits for the val views. Resumes at the last epoch."""
    accelerator = run.accelerator
    torch.manual_seed(run.seed)
    network = NETWORKS[plan.network](len(shards[0].classes), plan.dropout).eval()
    network.to(accelerator.device)
    name = f"{plan.network}-{digest(enhancement.filters)}"
    _cache_features(run, network, enhancement, [*shards, *val], name)

    weights = {key: each for key, each in network.named_parameters() if each.requires_grad}
    order = torch.Generator()
    loader = DataLoader(_features(shards, name), plan.batch_size, shuffle=True, generator=order)
    optimiser = torch.optim.AdamW(weights.values(), plan.learning_rate, weight_decay=0.05)
    model, optimiser, loader = accelerator.prepare(_TrainedPart(network), optimiser, loader)
    steps = plan.epochs * len(loader)

    identity = digest(plan, name, run.seed, [shard.folder.name for shard in shards])
    checkpoint = run.work / f"{plan.network}-{identity}.pt"
    first_epoch = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        network.load_state_dict(saved["weights"], strict=False)
        optimiser.load_state_dict(saved["optimiser"])
        first_epoch = saved["epochs"]

    _start_training(network)
    for epoch in range(first_epoch, plan.epochs):
        order.manual_seed(run.seed + epoch)
        torch.manual_seed(run.seed + epoch * accelerator.num_processes + accelerator.process_index)
        title = f"{plan.network}: epoch {epoch + 1} of {plan.epochs}"
        total_loss = 0.0
        batches = run.progress.track(loader, description=title)
        for step, (features, targets) in enumerate(batches, epoch * len(loader)):
            for group in optimiser.param_groups:
                group["lr"] = plan.learning_rate * _warm_then_decay(step, steps)
            loss = partial_label_loss(model(features), targets)
            accelerator.backward(loss)
            accelerator.clip_grad_norm_(weights.values(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
            total_loss += loss.item()
        if accelerator.is_main_process:
            learnt = {**weights, **dict(network.named_buffers())}
            state = {"weights": learnt, "optimiser": optimiser.state_dict(), "epochs": epoch + 1}
            torch.save(state, checkpoint.with_suffix(".partial"))
            checkpoint.with_suffix(".partial").replace(checkpoint)
            run.progress.console.print(f"{title}, loss {total_loss / len(loader):.3f}")
    network.eval()

    with torch.no_grad(), accelerator.autocast():
        logits = [
            network.trained(features.to(accelerator.device)).float().cpu()
            for features, _ in DataLoader(_features(val, name), plan.batch_size)
        ]
    return network.cpu(), torch.cat(logits).numpy()


def partial_label_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Any right answer will do, with a slight pull toward the photo's own label.

    Plain cross-entropy would teach that a field photo of a named disease is the coarse label.
    """
    log_p = logits.float().log_softmax(1)
    any_right = log_p.masked_fill(targets == 0, -torch.inf).logsumexp(1)
    own = (log_p * (targets == 2)).sum(1)
    fit = (1 - _OWN_LABEL_WEIGHT) * any_right + _OWN_LABEL_WEIGHT * own
    return -(fit + _SMOOTHING * log_p.mean(1)).mean()


def _warm_then_decay(step: int, steps: int) -> float:
    return min((step + 1) / (0.08 * steps + 1), 1 - step / steps)


def _start_training(network: Network) -> None:
    """Frozen layers stay in evaluation mode, so that their batch-norm statistics do not move."""
    for layer in network.modules():
        learns = any(each.requires_grad for each in layer.parameters(recurse=False))
        layer.training = learns or isinstance(layer, nn.Dropout)


def _cache_features(
    run: Run, network: Network, enhancement: Enhancement, shards: Sequence[Shard], name: str
) -> None:
    accelerator = run.accelerator
    mine = shards[accelerator.process_index :: accelerator.num_processes]
    missing = [shard for shard in mine if not (shard.folder / f"{name}.npy").exists()]
    for shard in run.progress.track(missing, description=f"{name.split('-')[0]}: features"):
        pixels = torch.from_numpy(enhancement.apply(np.array(shard.pixels())))
        with torch.no_grad(), accelerator.autocast():
            batches = torch.split(pixels.to(accelerator.device), _FROZEN_BATCH)
            features = [network.frozen(batch).half().cpu() for batch in batches]
        save_array(shard.folder / f"{name}.npy", torch.cat(features).numpy())
    accelerator.wait_for_everyone()


def _features(shards: Sequence[Shard], name: str) -> Dataset[tuple[Tensor, Tensor]]:
    return ConcatDataset(_CachedFeatures(shard, name) for shard in shards)


class _CachedFeatures(Dataset[tuple[Tensor, Tensor]]):
    def __init__(self, shard: Shard, name: str) -> None:
        self._path = shard.folder / f"{name}.npy"
        self._targets = torch.from_numpy(shard.targets())

    def __len__(self) -> int:
        return len(self._targets)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        # Mapped afresh each time, since a large set has more shards than a process has files.
        features = np.load(self._path, mmap_mode="r")[index]
        return torch.tensor(features).float(), self._targets[index]


class _TrainedPart(nn.Module):
    """Gradients are shared between processes only through `forward`."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tensor) -> Tensor:
        return self.network.trained(features)
