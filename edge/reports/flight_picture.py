"""A simulated flight's true disease, found disease and path, side by side."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from shapely.geometry.base import BaseGeometry

from edge.geo.local import LocalFrame
from edge.records import Field, LatLon
from edge.reports import drawing
from edge.survey.belief import BeliefMap
from edge.survey.cells import Floats

_DISEASE_COLOURS = ("#8c510a", "#01665e", "#c51b7d", "#4d9221", "#253494", "#000000")


def save_flight_picture(
    out: Path,
    field: Field,
    belief: BeliefMap,
    *,
    truth: Sequence[tuple[str, BaseGeometry]],
    alerts: Sequence[tuple[str, LatLon]],
    path: Sequence[LatLon],
    stops: Sequence[LatLon],
    title: str,
) -> None:
    """`truth` is in longitude and latitude, and `belief` in `LocalFrame.of(field)`."""
    frame = LocalFrame.of(field)

    def in_metres(points: Sequence[LatLon]) -> Floats:
        return np.array([frame.to_xy(*point) for point in points]).reshape(-1, 2).T

    figure, (true, found, flown) = drawing.field_panels(belief, 3, title)
    diseases = sorted({disease for disease, _ in (*truth, *alerts)})
    colours = dict(zip(diseases, cycle(_DISEASE_COLOURS)))
    for disease, colour in colours.items():
        shapes = [frame.shape_to_xy(shape) for name, shape in truth if name == disease]
        drawing.fill(true, shapes, color=colour, linewidth=0.5)
        drawing.fill(flown, shapes, facecolor=colour, linewidth=0, alpha=0.3)
        points = in_metres([point for name, point in alerts if name == disease])
        found.plot(*points, "^", color=colour, markeredgecolor="white", markersize=5, mew=0.5)
    true.set_title("True disease")

    shares = belief.diseased_share()
    drawing.draw_cells(found, belief, None, shares)
    drawing.add_scale(figure, [found], "% of crop tiles diseased")
    found.set_title(f"Found: {belief.found().sum()} cells, {len(alerts)} alerts")

    flown.plot(*in_metres(path), color="#333333", linewidth=0.8)
    flown.plot(*in_metres(stops), "o", color="black", markerfacecolor="white", markersize=4)
    flown.plot(*in_metres(path[:1]), "*", color="black", markersize=12)
    flown.set_title(f"Flown: {len(stops)} stops")
    for axes in (true, found):
        axes.set(xlim=flown.get_xlim(), ylim=flown.get_ylim())

    key = [
        *(Patch(color=colour, label=drawing.in_words(name)) for name, colour in colours.items()),
        *drawing.cell_key(bool(np.isnan(shares[belief.found()]).any())),
        Line2D([], [], color="black", linestyle="", marker="^", label="alert"),
        Line2D([], [], color="black", marker="o", markerfacecolor="white", label="stop"),
        Line2D([], [], color="black", linestyle="", marker="*", markersize=10, label="launch"),
    ]
    figure.legend(handles=key, loc="outside lower center", ncols=min(len(key), 8), frameon=False)
    figure.savefig(out)
