"""Each policy's path over the same fields."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from edge.reports.drawing import UNSEEN, fill
from edge.scout.policy import Policy
from export.scout.evaluation import fly
from export.scout.flight import Flight

_DISEASE = "#f4a582"


def save_paths(out: Path, flights: Sequence[Flight], policies: Mapping[str, Policy]) -> None:
    figure = Figure(figsize=(3 * len(policies), 3 * len(flights)), dpi=90, layout="constrained")
    figure.suptitle("Diseased cells are orange, and stops in them black. The star is the launch.")
    panels = figure.subplots(len(flights), len(policies), squeeze=False)
    for row, unflown in zip(panels, flights, strict=True):
        cells = unflown.belief.cells
        for axes, (name, policy) in zip(row, policies.items(), strict=True):
            flight = fly(unflown, policy)
            fill(axes, [cells.boundary], facecolor=UNSEEN, linewidth=0)
            diseased = [cells.outlines[cell] for cell in np.flatnonzero(flight.diseased)]
            fill(axes, diseased, facecolor=_DISEASE, linewidth=0)
            axes.plot(*np.transpose(flight.path), color="#555555", linewidth=0.6)
            colours = np.where(flight.diseased[flight.stops], "black", "white")
            axes.scatter(*cells.centres[flight.stops].T, 8, colours, ec="black", lw=0.4, zorder=3)
            axes.plot(*flight.path[0], "*", color="black", markersize=10)
            title = f"{name}: cells {flight.cells_visited}, foci {flight.foci_touched}"
            axes.set_title(title, fontsize=10)
            axes.set_aspect("equal")
            axes.set_axis_off()
    figure.savefig(out)
