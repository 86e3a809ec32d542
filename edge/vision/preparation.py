"""Makes a crop's models ready, and says how each one runs."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from edge.errors import UserError
from edge.records import Crop
from edge.settings.station import Settings
from edge.vision.backbone import WEIGHTS_NAME, download_weights, sha256_of
from edge.vision.backends import serving
from edge.vision.backends.engines import NOT_BUILT
from edge.vision.backends.plan import Building, Serving
from edge.vision.bundle import (
    MANIFEST_NAME,
    SHIPPED,
    NotPrepared,
    bundle_folder,
    open_bundle,
    read_manifest,
)
from edge.vision.manifest import Role


@dataclass(frozen=True)
class Readiness:
    crop: Crop
    model: str | None
    stages: dict[Role, Serving]
    problem: str | None = None
    """Why a survey would have to wait, or could not begin."""


def crops_with_bundles(settings: Settings) -> list[Crop]:
    return [
        crop
        for crop in get_args(Crop)
        if crop in settings.vision.bundles or (SHIPPED / crop / MANIFEST_NAME).exists()
    ]


def prepare(crop: Crop, settings: Settings) -> Readiness:
    """Download, build and check whatever is missing, and retry engines that were refused."""
    return _open(crop, settings, "refused too")


def inspect(crop: Crop, settings: Settings) -> Readiness:
    """Load and check what has been prepared. It downloads nothing and builds no engine."""
    try:
        readiness = _open(crop, settings, "nothing")
    except NotPrepared as error:
        return Readiness(crop, None, {}, f"not prepared: {error}")
    except UserError as error:
        unbuilt = NOT_BUILT in str(error)
        return Readiness(crop, None, {}, f"not prepared: {NOT_BUILT}" if unbuilt else str(error))
    reasons = [reason for stage in readiness.stages.values() for reason in stage.passed_over]
    if any(NOT_BUILT in reason for reason in reasons):
        return Readiness(crop, readiness.model, {}, f"not prepared: {NOT_BUILT}")
    return readiness


def fetch_backbones(settings: Settings, folder: Path) -> list[Path]:
    """Fill a folder that can serve as vision.backbone_dir on a board with no internet."""
    wanted = {
        folder / file.backbone.repository / WEIGHTS_NAME: file.backbone
        for crop in crops_with_bundles(settings)
        for file in read_manifest(bundle_folder(crop, settings)).graphs.values()
        if file.backbone
    }
    for path, backbone in wanted.items():
        if path.is_file() and sha256_of(path) == backbone.sha256:
            continue
        weights = download_weights(backbone.repository)
        if sha256_of(weights) != backbone.sha256:
            raise UserError(f"{weights} is damaged or has changed. Delete it and try again.")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(weights, path)
        except OSError as error:
            raise UserError(
                f"Cannot write {path}: {error.strerror}. Choose another folder."
            ) from error
    return list(wanted)


def _open(crop: Crop, settings: Settings, building: Building) -> Readiness:
    bundle = open_bundle(crop, settings, building)
    stages = {role: serving(stage.graph) for role, stage in bundle.stages.items()}
    return Readiness(crop, bundle.model, stages)
