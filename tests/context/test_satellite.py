import shutil
from datetime import date, timedelta

import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from pyhdf.SD import SD, SDC

from edge.context import outlook
from edge.context.outlook import field_outlook
from edge.context.satellite.anomalies import anomalies, nearest_pixels
from edge.context.satellite.hdf4 import SINUSOIDAL
from edge.context.satellite.importing import import_scenes
from edge.context.satellite.layers import find_layers
from edge.errors import UserError
from edge.geo.local import reproject
from edge.records import Field, Outlook
from edge.settings.advice import AdviceSettings
from tests.support.context import CANOPY, FIELD, give_weather, place_of, write_raster, write_scene
from tests.support.findings import MORNING, SITE

INDICES = {
    "ndvi": 0.8182,
    "evi": 0.636,
    "gci": 5.6667,
    "msi": 0.5,
    "ndwi": 0.3333,
    "sipi": 1.0278,
    "ndre": 0.6,
}
PRODUCT = "S2B_MSIL2A_20260710T170849_N0511_R112_T15TVF_20260711T211302"


def counted(offset):
    return {band: round(10_000 * value) + offset for band, value in CANOPY.items()}


def medians(scene):
    return {name: float(np.nanmedian(values)) for name, values in scene.indices.items()}


def safe(folder):
    product = folder / f"{PRODUCT}.SAFE"
    for band, value in (counted(1000) | {"SCL": 4, "B8A": 2000}).items():
        pixel_m = 10 if band in ("B02", "B03", "B04", "B08") else 20
        name = f"GRANULE/L2A/IMG_DATA/R{pixel_m}m/T15TVF_20260710T170849_{band}_{pixel_m}m.jp2"
        write_raster(product / name, {band: value}, pixel_m, named=False)
    write_raster(product / "GRANULE/L2A/QI_DATA/MSK_DETFOO_B04.jp2", {"": 3}, named=False)
    (product / "MTD_MSIL2A.xml").write_text(
        '<p><BOA_QUANTIFICATION_VALUE unit="none">10000</BOA_QUANTIFICATION_VALUE>'
        '<BOA_ADD_OFFSET band_id="0">-1000</BOA_ADD_OFFSET></p>'
    )
    return product


def loose(folder):
    words = "blue", "green", "red", "rededge1", "nir", "swir16"
    for word, value in zip(words, counted(0).values(), strict=True):
        write_raster(folder / "S2B_15TVF_20260710_0_L2A" / f"{word}.tif", {"": value}, named=False)
    return folder / "S2B_15TVF_20260710_0_L2A"


def beside_a_product(folder):
    product = safe(folder)
    write_raster(product / "T15TVF_20260710_NDVI.tif", {"": 0.1}, dtype="float32", named=False)
    return product


FORMS = {
    "beside an unmasked index": beside_a_product,
    "in a folder of both sensors": lambda f: write_raster(
        f / "modis+s2/S2_20260710.tif", CANOPY, dtype="float32"
    ),
    "red edge in words": lambda f: write_raster(
        f / "20260710.tif",
        {"red edge 2": 9, "Red Edge": 1000} | {k: v for k, v in counted(0).items() if k != "B05"},
    ),
    "product": safe,
    "zipped product": lambda f: f.joinpath(
        shutil.make_archive(f / "download", "zip", f, safe(f).name)
    ),
    "named by colour": loose,
    "offset by baseline": lambda f: write_raster(f / f"{PRODUCT}.tif", counted(1000)),
    "offset taken out": lambda f: write_raster(f / f"{PRODUCT}.tif", counted(0)),
    "offset by date": lambda f: write_raster(
        f / "north 2026-07-10.tif", counted(1000), dtype="float32"
    ),
    "tagged": lambda f: write_raster(
        f / "2026_07_10.tiff", counted(500), scales=[1e-4] * 6, offsets=[-0.05] * 6
    ),
    "reflectance": lambda f: write_raster(f / f"{PRODUCT}.tif", CANOPY, dtype="float32"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_published_indices(store, tmp_path, form):
    import_scenes(store, FIELD, [FORMS[form](tmp_path)])
    (scene,) = store.scenes.between("north")
    assert (scene.day, scene.pixel_m, len(scene.lat)) == (date(2026, 7, 10), 10, 900)
    assert medians(scene) == pytest.approx(INDICES, abs=1e-4)


def test_a_product_s_offset_is_not_applied_to_a_ready_index(store, tmp_path):
    path = write_raster(safe(tmp_path) / "ndvi.tif", {"NDVI": 0.8}, dtype="float32")
    (scene,) = import_scenes(store, FIELD, [path])
    assert medians(scene) == pytest.approx({"ndvi": 0.8})


def test_a_stack_of_dates_gives_each(store, tmp_path):
    bands = {"20260705_B4": 500, "20260705_B8": 1500, "20260710_B4": 500, "20260710_B8": 4500}
    scenes = import_scenes(store, FIELD, [write_raster(tmp_path / "20260801.tif", bands)])
    assert {s.day.day: medians(s)["ndvi"] for s in scenes} == pytest.approx({5: 0.5, 10: 0.8})


def test_cloud_shadow_and_fill_are_not_ground(store, tmp_path):
    classes = np.resize([4, 5, 3, 8, 9, 10, 11, 0, 4, 4], 60)
    red = np.resize([400] * 2 + [6000] * 6 + [0, 400], 60)
    path = write_raster(tmp_path / f"{PRODUCT}.tif", counted(0) | {"B04": red, "SCL": classes})
    (scene,) = import_scenes(store, FIELD, [path])
    assert scene.clear_share == pytest.approx(0.3, abs=0.01)
    assert np.nanmin(scene.indices["ndvi"]) == pytest.approx(INDICES["ndvi"], abs=1e-4)


MODIS = dict(
    zip(
        (f"sur_refl_b0{n}_1" for n in range(1, 8)),
        (400, 4000, 300, 600, 3000, 2000, 900),
        strict=True,
    )
)


def granule(path, state):
    """4 by 4 pixels, with the field in the middle of one."""
    x, y = pyproj.Proj(SINUSOIDAL)(*SITE.origin[::-1])
    file = SD(str(path), SDC.WRITE | SDC.CREATE)
    corners = (
        f"UpperLeftPointMtrs=({x - 695},{y + 695})\n\tLowerRightMtrs=({x + 1158},{y - 1158})\n"
    )
    setattr(file, "StructMetadata.0", corners)
    for name, value in MODIS.items():
        file.create(name, SDC.INT16, (4, 4))[:] = np.full((4, 4), value, np.int16)
    file.create("state_1km_1", SDC.UINT16, (2, 2))[:] = np.array([[state, 1], [1, 1]], np.uint16)
    file.end()
    return path


@pytest.mark.parametrize(
    ("state", "clear"), [(8, 1), (11, 1), (9, 0), (10, 0), (12, 0), (1032, 0), (65535, 0)]
)
def test_a_modis_granule_s_state_bits(store, tmp_path, caplog, state, clear):
    path = granule(tmp_path / "MOD09GA.A2026191.h11v04.061.2026193031412.hdf", state)
    (scene,) = import_scenes(store, FIELD, [path])
    assert (scene.day, scene.clear_share) == (date(2026, 7, 10), clear)
    assert "smaller than one modis pixel" in caplog.text


def test_terra_and_aqua_are_not_mixed_and_the_clearer_is_kept(store, tmp_path):
    paths = [
        write_raster(
            tmp_path / f"{product}GA.061_{name}_doy2026101000000_aid0001.tif", {"": v}, 300
        )
        for product, values in {"MOD09": (5000, 5000, 1), "MYD09": (500, 4500, 8)}.items()
        for name, v in zip(("sur_refl_b01_1", "sur_refl_b02_1", "state_1km_1"), values, strict=True)
    ]
    (scene,) = import_scenes(store, FIELD, paths)
    assert (scene.day, medians(scene)["ndvi"]) == (date(2026, 4, 11), pytest.approx(0.8))


def test_modis_geotiffs_have_no_red_edge_and_a_true_water_band(store, tmp_path):
    for name, value in MODIS.items():
        path = tmp_path / "modis" / f"MOD09GA.061_{name}_doy2026191_aid0001.tif"
        write_raster(path, {"": value}, 300, "int16", False, scales=[10_000], offsets=[0])
    (scene,) = import_scenes(store, FIELD, [tmp_path / "modis"])
    expected = {key: value for key, value in INDICES.items() if key != "ndre"} | {"ndwi": 1 / 7}
    assert medians(scene) == pytest.approx(expected, abs=1e-4)
    assert scene.clear_share is None


@pytest.mark.parametrize(
    ("name", "bands", "more", "message"),
    [
        ("north.tif", CANOPY, {}, "--date"),
        ("20260710.tif", CANOPY, {"named": False}, "--bands"),
        ("20260710_B04.tif", {"B04": 1}, {}, "near-infrared"),
        ("LC09_L2SP_026031_20260710_B4.tif", {"B4": 1}, {}, "LC09 product"),
        ("20260710.tif", {"NDVI": 230}, {"dtype": "uint8"}, "8-bit"),
        ("20260710.tif", CANOPY, {"crs": "EPSG:32632"}, "No scene"),
    ],
)
def test_mistakes_are_named(store, tmp_path, name, bands, more, message):
    with pytest.raises(UserError, match=message):
        import_scenes(store, FIELD, [write_raster(tmp_path / name, bands, **more)])


def test_a_new_patch_outweighs_one_that_was_always_poor(store, tmp_path):
    old, new = (20, 20), (34, 34)
    paths = [write_scene(tmp_path, 15, [old], nir=0.3), write_scene(tmp_path, 5, [old, new])]
    before, now = import_scenes(store, FIELD, paths)
    places = np.array([place_of(*old), place_of(*new), place_of(20, 34)]).T
    found = anomalies(now, [before, now])
    pixels = nearest_pixels(now, *places)
    assert found.against_field[pixels] == pytest.approx([12, 12, 0], abs=0.1)
    assert found.against_past[pixels] == pytest.approx([2.7, 12, 0], abs=0.1)


def test_the_outlook_holds_recent_weather_and_a_fresh_scene(store, tmp_path, monkeypatch):
    assert field_outlook(store, FIELD, MORNING) == Outlook()
    give_weather(store, wet_hours=8)
    import_scenes(store, FIELD, [write_scene(tmp_path, 5, [(34, 34)])])
    now = field_outlook(store, FIELD, MORNING)
    stressed = [pixel[:2] for pixel in now.stress if pixel.deviations > 2]
    assert (now.weather_risk, len(stressed)) == (1, 16)
    assert np.mean(stressed, axis=0) == pytest.approx(place_of(34, 34), abs=1e-6)
    assert field_outlook(store, FIELD, MORNING + timedelta(20)) == Outlook()
    monkeypatch.setattr(outlook, "_MOST_PIXELS", 300)
    coarse = field_outlook(store, FIELD, MORNING).stress
    assert len(coarse) <= 300
    assert max(coarse, key=lambda pixel: pixel.deviations)[:3] == pytest.approx(
        (*place_of(34, 34), 20), abs=3e-4
    )


def test_a_missing_risk_model_does_not_stop_a_survey(store, tmp_path, caplog):
    settings = AdviceSettings(risk_models=[tmp_path])
    assert field_outlook(store, FIELD, MORNING, settings) == Outlook()
    assert "holds no risk model" in caplog.text


def field_over(store, bounds, crs):
    move = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform
    field = Field("whole", "maize", reproject(shapely.box(*bounds), move))
    store.fields.add(field)
    return field


def test_a_real_season_has_its_measured_medians(store, shared_data):
    folder = shared_data / "satellite/s2_witzwil_wheat"
    with rasterio.open(min(folder.iterdir())) as raster:
        field = field_over(store, raster.bounds, raster.crs)
    measured = 66, 58, 71, 77, 84, 89, 85, 90, 83, 76, 66, 26, 24, 23, 23
    scenes = import_scenes(store, field, [folder])
    assert [100 * medians(scene)["ndvi"] for scene in scenes] == pytest.approx(measured, abs=0.51)
    assert np.isfinite(scenes[4].indices["ndvi"]).sum() == 964


def test_real_ndvi_files_pair_with_their_coarser_masks(store, shared_data):
    field = field_over(store, (734880, 4973100, 735130, 4973170), 32632)
    paths = sorted(shared_data.glob("satellite/s2_ndvi_scl_2020/*/*_2020060[27]_*"))
    clear, cloudy = import_scenes(store, field, paths)
    assert (clear.clear_share, cloudy.clear_share) == (1, 0)
    assert medians(clear)["ndvi"] == pytest.approx(0.51, abs=0.01)


def test_a_real_granule_has_its_measured_pixel(shared_data):
    layers = {
        each.role: each for each in find_layers(list(shared_data.glob("satellite/*.hdf")), None, ())
    }
    window = (0, 1), (2101, 2102)
    assert [layers[role].read(window).item() for role in ("red", "nir")] == [6504, 4691]
    assert (layers["state"].shape, layers["red"].day) == ((1200, 1200), date(2008, 10, 22))
