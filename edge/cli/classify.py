"""`cropscout classify`."""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.common import Config, CropName, Json, State, parse_crop, read_settings, show
from edge.errors import UserError


def classify(
    photos: Annotated[
        list[Path], typer.Argument(metavar="PHOTO...", help="Close-ups, or folders of them.")
    ],
    crop: CropName,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Name the disease in close-up photos of leaves, and measure its severity.

    Example: cropscout classify leaf1.jpg leaf2.jpg --crop maize
    """
    from edge.vision.calls import Call
    from edge.vision.diagnoser import Diagnoser
    from edge.vision.images import UnreadableImage, decode_image
    from edge.vision.manifest import UNCERTAIN
    from edge.vision.quality import is_blank_or_grey

    files = [file for path in photos for file in _files(path)]
    diagnoser = Diagnoser.load(parse_crop(crop), read_settings(config, state))
    unreadable = []
    for file in files:
        try:
            rgb = decode_image(file.read_bytes(), upright=True)
        except (OSError, UnreadableImage) as error:
            unreadable.append(f"{file}: {getattr(error, 'strerror', None) or error}")
            continue
        call, severity = Call(UNCERTAIN, None), None
        if not is_blank_or_grey(rgb):
            call = diagnoser.classify(rgb)
            severity = diagnoser.severity(rgb, call.label)
        confidence = call.confidence and round(call.confidence, 4)
        text = f"{file}: {call.label}" + (f" ({confidence:.0%})" if confidence else "")
        if severity is not None:
            text += f", lesions on {severity:.0%} of the leaf"
        if call.label in diagnoser.manifest.experimental:
            text += ", experimental"
        record = {"file": str(file), "label": call.label, "confidence": confidence}
        show({**record, "severity": severity and round(severity, 4)}, text, as_json)
    if unreadable:
        raise UserError(
            "Cannot read these photos. Copy them from the camera again, or save them as JPEG.\n"
            + "\n".join(unreadable)
        )


def _files(path: Path) -> list[Path]:
    from edge.vision.images import photos_under

    if not path.exists():
        raise UserError(f"{path} does not exist. Check the path.")
    files = photos_under(path) if path.is_dir() else [path]
    if not files:
        raise UserError(f"{path} holds no photos. Name a folder of JPEG or PNG files.")
    return files
