"""Drawing that all maps share. Everything is in a field's local metres."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from shapely.geometry.base import BaseGeometry

from edge.survey.belief import BeliefMap
from edge.survey.cells import Flags, Floats

UNSEEN = "#dcdcdc"
CLEAR = "#5aa9d6"  # Blue, which colour-blind readers can tell from the reds.
UNMEASURED = "#7b3294"
_REDS = ListedColormap(colormaps["YlOrRd"](np.linspace(0.25, 1, 16)))
_PANEL_IN = 4.6


def field_panels(belief: BeliefMap, count: int, title: str) -> tuple[Figure, list[Axes]]:
    """Panels that each show the whole field as unseen, three to a row."""
    boundary = belief.cells.boundary
    west, south, east, north = boundary.bounds
    columns, rows = min(count, 3), (count + 2) // 3
    height_in = _PANEL_IN * float(np.clip((north - south) / (east - west), 0.4, 1.5))
    size_in = (max(columns * _PANEL_IN + 1.2, 7), rows * height_in + 1.3)
    figure = Figure(figsize=size_in, dpi=120, layout="compressed")
    figure.suptitle(title, parse_math=False)
    panels = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for axes in panels:
        fill(axes, [boundary], facecolor=UNSEEN, linewidth=0)
        fill(axes, [boundary], facecolor="none", edgecolor="black", linewidth=1, zorder=2)
        axes.autoscale_view()
        axes.set(aspect="equal", xlabel="metres east")
        axes.tick_params(labelsize=8)
        axes.spines[:].set_visible(False)
    panels[0].set_ylabel("metres north")
    return figure, panels


def fill(axes: Axes, shapes: Iterable[BaseGeometry], **style: Any) -> None:
    """Fill polygons, leaving their holes open."""
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(list(shapes))))
    if len(rings):
        paths = [Path(shapely.get_coordinates(ring), closed=True) for ring in rings]
        axes.add_patch(PathPatch(Path.make_compound_path(*paths), **style))


def draw_cells(axes: Axes, belief: BeliefMap, disease: str | None, values: Floats) -> None:
    """Clear cells, and diseased cells shaded by `values`, which are shares or NaN."""
    found, outlines = belief.found(disease), belief.cells.outlines

    def paint(chosen: Flags, colour: Any) -> None:
        shapes = [outlines[cell] for cell in np.flatnonzero(chosen)]
        fill(axes, shapes, facecolor=colour, linewidth=0)

    paint(belief.seen(disease) & ~found, CLEAR)
    paint(found & np.isnan(values), UNMEASURED)
    shades = np.minimum(np.floor(values * _REDS.N), _REDS.N - 1)
    for shade in range(_REDS.N):
        paint(found & (shades == shade), _REDS(shade))


def add_scale(figure: Figure, panels: list[Axes], label: str) -> None:
    """The colour bar of `draw_cells`."""
    figure.colorbar(ScalarMappable(Normalize(0, 100), _REDS), ax=panels, label=label, shrink=0.8)


def cell_key(unmeasured: bool) -> list[Patch]:
    """Legend entries for the colours of `draw_cells` that are not on its scale."""
    key = [Patch(color=UNSEEN, label="not seen"), Patch(color=CLEAR, label="seen, clear")]
    return [*key, Patch(color=UNMEASURED, label="diseased, not measured")] if unmeasured else key


def in_words(disease: str) -> str:
    return disease.replace("_", " ")
