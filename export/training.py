"""The one training loop."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from accelerate import Accelerator
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import Progress
from torch import Tensor, nn
from torch.utils.data import ConcatDataset, DataLoader, Dataset

from edge.errors import UserError
from edge.vision.images import Image
from edge.vision.sensors import NO_SENSORS
from export.networks import NETWORKS
from export.networks.network import Network
from export.recipe import Schedule, Training
from export.shards import Shard, digest, save_array

_FROZEN_BATCH = 8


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


UNENHANCED = Enhancement((), lambda tiles: tiles)


@contextmanager
def start_run(work: Path, seed: int) -> Iterator[Run]:
    prepare_folders(work)
    accelerator = make_accelerator()
    with Progress(console=Console(stderr=True, quiet=not accelerator.is_main_process)) as progress:
        yield Run(accelerator, progress, work, seed)


def prepare_folders(*folders: Path) -> None:
    for folder in folders:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            TemporaryDirectory(dir=folder).cleanup()
        except OSError as error:
            raise UserError(
                f"Cannot write to {folder}: {error.strerror}. Choose another."
            ) from error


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
    """Gives the trained network and its logits for the val views."""
    torch.manual_seed(run.seed)
    network = NETWORKS[plan.network](len(shards[0].classes), plan.dropout)
    fit(run, network, plan.network, plan, enhancement, shards)
    views = _cached_features(run, network, plan.network, enhancement, val)
    with torch.no_grad(), run.accelerator.autocast():
        logits = [
            network.trained(features.to(run.accelerator.device)).float().cpu()
            for features, _ in DataLoader(views, plan.batch_size)
        ]
    return network.cpu(), torch.cat(logits).numpy()


def fit(
    run: Run,
    network: Network,
    network_name: str,
    plan: Schedule,
    enhancement: Enhancement,
    shards: Sequence[Shard],
) -> None:
    """Trains the network in place. Resumes at the last epoch."""
    accelerator = run.accelerator
    network.eval().to(accelerator.device)
    views = _cached_features(run, network, network_name, enhancement, shards)
    network.prepare(DataLoader(views, plan.batch_size))

    weights = {key: each for key, each in network.named_parameters() if each.requires_grad}
    order = torch.Generator()
    loader = DataLoader(views, plan.batch_size, shuffle=True, generator=order)
    optimiser = torch.optim.AdamW(weights.values(), plan.learning_rate, weight_decay=0.05)
    model, optimiser, loader = accelerator.prepare(_TrainedPart(network), optimiser, loader)
    steps = plan.epochs * len(loader)

    contents = [(shard.folder.name, shard.sensors) for shard in shards]
    identity = digest(plan, _features_name(network_name, enhancement), run.seed, contents)
    checkpoint = run.work / f"{network_name}-{identity}.pt"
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
        title = f"{network_name}: epoch {epoch + 1} of {plan.epochs}"
        total_loss = 0.0
        batches = run.progress.track(loader, description=title)
        for step, (features, targets) in enumerate(batches, epoch * len(loader)):
            for group in optimiser.param_groups:
                group["lr"] = plan.learning_rate * _warm_then_decay(step, steps)
            loss = network.loss(model(features), targets)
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


def _warm_then_decay(step: int, steps: int) -> float:
    return min((step + 1) / (0.08 * steps + 1), 1 - step / steps)


def _start_training(network: Network) -> None:
    """Frozen layers stay in evaluation mode, so that their batch-norm statistics do not move."""
    for layer in network.modules():
        learns = any(each.requires_grad for each in layer.parameters(recurse=False))
        layer.training = learns or isinstance(layer, nn.Dropout | nn.Dropout2d)


def _features_name(network_name: str, enhancement: Enhancement) -> str:
    return f"{network_name}-{digest(enhancement.filters)}"


def _cached_features(
    run: Run, network: Network, network_name: str, enhancement: Enhancement, shards: Sequence[Shard]
) -> Dataset[tuple[Tensor, Tensor]]:
    accelerator, name = run.accelerator, _features_name(network_name, enhancement)
    mine = shards[accelerator.process_index :: accelerator.num_processes]
    missing = [shard for shard in mine if not (shard.folder / f"{name}.npy").exists()]
    for shard in run.progress.track(missing, description=f"{network_name}: features"):
        pixels = torch.from_numpy(enhancement.apply(np.array(shard.pixels())))
        with torch.no_grad(), accelerator.autocast():
            batches = torch.split(pixels.to(accelerator.device), _FROZEN_BATCH)
            features = [network.frozen(batch).half().cpu() for batch in batches]
        save_array(shard.folder / f"{name}.npy", torch.cat(features).numpy())
    accelerator.wait_for_everyone()
    return ConcatDataset(_CachedFeatures(shard, name, network.reads_sensors) for shard in shards)


class _CachedFeatures(Dataset[tuple[Tensor, Tensor]]):
    def __init__(self, shard: Shard, name: str, with_sensors: bool) -> None:
        self._path = shard.folder / f"{name}.npy"
        self._targets = torch.from_numpy(shard.targets())
        self._sensors = (shard.sensors or [NO_SENSORS] * shard.size) if with_sensors else None

    def __len__(self) -> int:
        return len(self._targets)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        # Mapped afresh each time, since a large set has more shards than a process has files.
        features = np.load(self._path, mmap_mode="r")[index]
        if self._sensors:
            features = np.concatenate([features, self._sensors[index].encoded()])
        return torch.tensor(features).float(), self._targets[index]


class _TrainedPart(nn.Module):
    """Gradients are shared between processes only through `forward`."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tensor) -> Tensor:
        return self.network.trained(features)
