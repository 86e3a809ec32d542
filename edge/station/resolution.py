"""What a lens can resolve from the height of a stop. The station never flies lower to see more."""

from edge.errors import UserError
from edge.records import Lens
from edge.vision.diagnoser import Diagnoser


def check_resolution(lens: Lens | None, height_m: float, diagnoser: Diagnoser) -> str:
    """A line for the technician, or a refusal when the flight could diagnose nothing."""
    if lens is None:
        raise UserError(
            "The camera's lens is unknown. Check that the camera is on, or describe its lens "
            "under geotag.lens in the settings."
        )
    gsd_mm = gsd_from(lens, height_m)
    resolved = diagnoser.resolves(gsd_mm)
    needs = [
        f"{name} needs a lens of {_equivalent_mm(lens, height_m, limits.coarsest_gsd_mm):.0f} mm"
        for name, limits in diagnoser.manifest.diseases.items()
        if name not in resolved and name in diagnoser.resolves(limits.coarsest_gsd_mm)
    ]
    text = (
        f"From {height_m:g} m above the canopy a pixel is {gsd_mm:.2f} mm, which resolves "
        f"{', '.join(resolved) or 'no disease'}."
    )
    if needs:
        text += f" On this camera, in 35 mm terms: {'; '.join(needs)}."
    if not resolved:
        raise UserError(f"{text} Fit a longer lens or zoom in.")
    return text


def gsd_from(lens: Lens, height_m: float) -> float:
    return 1000 * height_m / min(lens.fx_px, lens.fy_px)


def _equivalent_mm(lens: Lens, height_m: float, gsd_mm: float) -> float:
    return 36 * (1000 * height_m / gsd_mm) / lens.width_px + 0.5
