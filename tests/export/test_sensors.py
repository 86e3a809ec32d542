import pytest

from edge.errors import UserError
from edge.vision.sensors import NO_SENSORS, Sensors
from export.photos.photo import Photo
from export.sensors import read_sensors
from tests.support.class_folders import write_photos


@pytest.fixture
def read(tmp_path):
    photos = [Photo(path, "own", ("healthy",), None) for path in write_photos(tmp_path / "a", 2, 0)]

    def read(text):
        (tmp_path / "weather.csv").write_bytes(text.encode())
        return list(read_sensors(tmp_path / "weather.csv", photos).values())

    return read


@pytest.mark.parametrize(
    "text",
    [
        "file,temperature_c,rain_mm\na/0-0.jpg,21.5,\n",
        "\ufeffFile; Temperature_C ;\r\n\r\na\\0-0.jpg;21,5;\r\n;;\r\n",
        'temperature_c\tfile\n21.5\t"a/0-0.jpg"',
    ],
)
def test_a_table_as_spreadsheets_save_it(read, text):
    assert read(text) == [Sensors(temperature_c=21.5), NO_SENSORS]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must have the column file"),
        ("file,temperature_f\na/0-0.jpg,70", "any of temperature_c"),
        ("file,humidity_pct\na/0-0.jpg,0.8", "line 2: humidity_pct must be a number from 1"),
        ("file,rain_mm\na/0-0.jpg,nan", "not 'nan'"),
        ("file,rain_mm\nb/0-0.jpg,1", "0-0.jpg is missing"),
        ("file,rain_mm\na/0-0.jpg,1,5", "too many cells"),
    ],
)
def test_a_faulty_table_is_explained(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_unknown_and_wild_readings_stay_in_bounds():
    assert Sensors(22, float("nan"), 1e9).encoded().tolist() == [0, 0, 3, 1, 0, 1]
