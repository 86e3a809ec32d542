from pathlib import Path

import pytest

from edge.errors import UserError
from edge.settings.loading import load_settings
from edge.settings.station import Settings

EXAMPLE = Path(__file__).parents[2] / "configs" / "station.example.yaml"


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "station.yaml").write_text(text, encoding)
    return load_settings(tmp_path / "station.yaml")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("flight:\n  stop_flor_m: 6", "'flight.stop_flor_m'. Did you mean 'flight.stop_floor_m'?"),
        ("mqqt:\n  port: 1", "Did you mean 'mqtt'?"),
        ("ceiling_m: 40", "Did you mean 'flight.ceiling_m'?"),
        (
            "vision:\n  backend: TensorRT",
            "vision.backend cannot be 'TensorRT'. Did you mean 'tensorrt'?",
        ),
        ("vision:\n  bundles: {maise: x}", "Did you mean 'maize'?"),
        (
            "flight:\n  stop_floor_m: 1",
            "flight.stop_floor_m: Input should be greater than or equal to 3",
        ),
        ("flight:\n  max_range_m: .nan", "flight.max_range_m"),
        ("flight:\n  max_stops: yes", "flight.max_stops: this is not a yes-or-no setting"),
        ("flight:\n  stop_floor_m: 12", "stop_floor_m <= transit_floor_m"),
        ("flight:\n  ceiling_m: 30\nflight:\n  retakes: 1", "line 3: 'flight' is given twice"),
        ("link:\n  address: udp://host", "link.address: write udpin:HOST:PORT"),
        ("link:\n  address: udpout:192.168..12:19856", "link.address: write udpin:HOST:PORT"),
        ("link:\n  address: /dev/ttyUSB0,0", "link.address: write udpin:HOST:PORT"),
        ("flight:\n  endurance_min: 18:30", "flight.endurance_min must be a plain number"),
        ("flight:\n  stop_floor_m: 6,5", "flight.stop_floor_m must be a plain number"),
        ("mqtt:\n  username: a\n  password: 1234", "mqtt.password must be text"),
        ("state_dir: ~no-such-user/state", "state_dir: no user has that name"),
        ("link: 5", "link must hold 'key: value' lines"),
        ("- a", "the file must hold"),
        ("link:\n\taddress: x", "line 2"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_nearest_choice(tmp_path, text, expected):
    with pytest.raises(UserError) as error:
        load(tmp_path, text)
    assert str(tmp_path / "station.yaml") in str(error.value)
    assert expected in str(error.value)


def test_values_mean_what_a_person_would_read(tmp_path):
    text = "station: 2027-13-01\nflight: {obstacle_buffer_m: 020, max_stops: 010, speed_m_s: 4.5}"
    settings = load(tmp_path, text)
    flight = settings.flight
    assert (flight.obstacle_buffer_m, flight.max_stops, flight.speed_m_s) == (20, 10, 4.5)
    assert settings.station == "2027-13-01"


def test_a_syntax_error_does_not_quote_a_password(tmp_path):
    with pytest.raises(UserError) as error:
        load(tmp_path, 'mqtt:\n  password: "hunter2\n')
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_windows_reads_the_same(tmp_path, encoding):
    settings = load(tmp_path, "station: åker\r\nlink:\r\nflight:\r\n  ceiling_m: 40\r\n", encoding)
    assert (settings.station, settings.flight.ceiling_m) == ("åker", 40)


def test_paths_are_relative_to_the_file_and_state_overrides_it(tmp_path):
    assert load(tmp_path, "state_dir: data").state_dir == tmp_path / "data"
    assert load_settings(tmp_path / "station.yaml", Path("/other")).state_dir == Path("/other")


def test_the_example_holds_the_defaults():
    assert load_settings(EXAMPLE).model_dump() == Settings().model_dump()


def keys(model):
    for name, field in model.model_fields.items():
        yield name
        for kind in (field.annotation, *getattr(field.annotation, "__args__", ())):
            if hasattr(kind, "model_fields"):
                yield from keys(kind)


def test_the_example_shows_every_setting():
    text = EXAMPLE.read_text()
    assert [key for key in keys(Settings) if f"{key}:" not in text] == []
