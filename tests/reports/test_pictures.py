import numpy as np
import pytest
import shapely
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex, to_rgb
from PIL import Image

from edge.records import Diagnosis, Field
from edge.reports import drawing
from edge.reports.flight_picture import save_flight_picture
from edge.reports.severity_map import map_figure
from edge.survey.belief import BeliefMap
from tests.support.scouted import BLIGHT, BLURRED, FIELD, FRAME, diseased, frame_at


def test_each_cell_is_painted_for_what_is_known_of_each_disease():
    pond = shapely.box(-99, -59, 99, 59) - shapely.box(-15, -15, 15, 15)
    field = Field(r"$\north$", "maize", FRAME.shape_to_lonlat(pond))
    places = [(-70, 30), (-50, -30), (50, 30), (70, -30), (0, 0)]
    diagnoses = [diseased(severity=1), diseased(), Diagnosis("clear", None, (BLIGHT,)), BLURRED]
    figure = map_figure(field, list(map(frame_at, places, diagnoses)))
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1] / 255

    rust, blight = (
        [to_hex(pixels[y, x]) for x, y in axes.transData.transform(places).astype(int)]
        for axes in figure.axes[:2]
    )
    assert blight == ["#800026", drawing.UNMEASURED, drawing.CLEAR, drawing.UNSEEN, "#ffffff"]
    assert rust == [drawing.CLEAR, drawing.CLEAR, drawing.UNSEEN, drawing.UNSEEN, "#ffffff"]


@pytest.mark.parametrize("flown", [True, False])
def test_truth_is_on_the_left_and_findings_in_the_middle(tmp_path, flown):
    frames = [frame_at((50, 30), diseased(share=None))] * flown
    stops = [frame.centre for frame in frames]
    save_flight_picture(
        tmp_path / "flight.png",
        FIELD,
        BeliefMap.of(FIELD, frames),
        truth=[(BLIGHT, FRAME.shape_to_lonlat(shapely.Point(50, 30).buffer(20)))],
        alerts=[(BLIGHT, stop) for stop in stops],
        path=stops * 2,
        stops=stops,
        title="A flight",
    )
    pixels = np.asarray(Image.open(tmp_path / "flight.png").convert("RGB")) / 255
    thirds = np.array_split(pixels[: int(0.8 * len(pixels))], 3, axis=1)

    def shows(colour):
        return [np.isclose(third, to_rgb(colour)).all(axis=2).sum() > 500 for third in thirds]

    assert shows("#8c510a") == [True, False, False]
    assert shows(drawing.UNMEASURED) == [False, flown, False]
