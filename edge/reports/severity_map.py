"""A field's severity map, as GeoJSON and as a picture."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from matplotlib.figure import Figure
from shapely.geometry import mapping

from edge.geo.local import LocalFrame
from edge.records import Field, Observation
from edge.reports import drawing
from edge.survey.belief import BeliefMap
from edge.survey.visits import Memory


def map_geojson(
    field: Field, visit: Sequence[Observation], earlier: Sequence[Memory] = ()
) -> dict[str, Any]:
    """A polygon for each cell. Properties are flat, as GIS programs expect."""
    belief = BeliefMap.of(field, visit, earlier)
    samples = (belief.samples.get(cell) for cell in range(len(belief.cells)))
    columns: dict[str, list[Any]] = {
        "representative": [sampling.representative if sampling else None for sampling in samples]
    }
    for disease in (None, *belief.diseases):
        prefix = f"{disease}_" if disease else ""
        seen = belief.seen(disease)
        status = np.select([belief.found(disease), seen], ["diseased", "clear"], "unseen")
        columns[f"{prefix}status"] = status.tolist()
        numbers = {
            "diseased_share": belief.diseased_share(disease),
            # With no frame at all, the probability is only an assumption.
            "probability": np.where(seen.any(), belief.probability(disease), np.nan),
            "uncertainty": belief.uncertainty(disease),
        }
        if disease:
            numbers["severity"] = belief.severity(disease)
        for name, values in numbers.items():
            columns[prefix + name] = [
                None if math.isnan(value) else round(value, 4) for value in values.tolist()
            ]

    in_metres = shapely.GeometryCollection(belief.cells.outlines)
    outlines = shapely.orient_polygons(LocalFrame.of(field).shape_to_lonlat(in_metres))
    return {
        "type": "FeatureCollection",
        "name": field.name,
        "observed_at": max(frame.observed_at for frame in visit).isoformat(),
        "simulated": any(frame.simulated for frame in visit),
        "features": [
            {
                "type": "Feature",
                "geometry": mapping(outline),
                "properties": {"cell": cell} | {name: row[cell] for name, row in columns.items()},
            }
            for cell, outline in enumerate(shapely.get_parts(outlines))
        ],
    }


def map_figure(field: Field, visit: Sequence[Observation]) -> Figure:
    """A panel for each disease assessed."""
    belief = BeliefMap.of(field, visit)
    newest = max(frame.observed_at for frame in visit)
    simulated = " (simulated)" if any(frame.simulated for frame in visit) else ""
    title = f"{field.name}, {field.crop}, {newest:%Y-%m-%d}{simulated}"
    diseases: Sequence[str | None] = belief.diseases or [None]
    figure, panels = drawing.field_panels(belief, len(diseases), title)

    # One scale serves all panels, and leaf area and tile share must not be mixed on it.
    by_leaf = any(
        (belief.found(disease) & ~np.isnan(belief.severity(disease))).any()
        for disease in belief.diseases
    )
    unmeasured = False
    for axes, disease in zip(panels, diseases, strict=True):
        values = belief.severity(disease) if by_leaf and disease else belief.diseased_share(disease)
        found, seen = belief.found(disease), belief.seen(disease)
        unmeasured |= bool(np.isnan(values[found]).any())
        drawing.draw_cells(axes, belief, disease, values)
        axes.set_title(
            f"{drawing.in_words(disease or 'any disease')}\n"
            f"in {found.sum()} of {seen.sum()} cells seen; {(~seen).sum()} not seen",
            fontsize=10,
        )
    measure = "leaf area" if by_leaf else "crop tiles"
    drawing.add_scale(figure, panels, f"% of {measure} diseased\n(upper canopy)")
    figure.legend(
        handles=drawing.cell_key(unmeasured), loc="outside lower center", ncols=3, frameon=False
    )
    return figure
