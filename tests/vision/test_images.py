import io

import numpy as np
import PIL.Image
import pytest

from edge.vision.images import UnreadableImage, decode_image, photos_under

PIXELS = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)


def saved(picture, kind, **options):
    stream = io.BytesIO()
    picture.save(stream, kind, **options)
    return stream.getvalue()


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "CMYK"])
def test_colours_come_back_as_rgb(mode):
    data = saved(PIL.Image.fromarray(PIXELS).convert(mode), "TIFF")
    assert np.array_equal(decode_image(data), PIXELS)


def test_sixteen_bits_are_scaled_not_clipped():
    data = saved(PIL.Image.fromarray(PIXELS[..., 0].astype(np.uint16) * 257), "PNG")
    assert np.array_equal(decode_image(data)[..., 1], PIXELS[..., 0])


def test_exif_turns_only_close_ups():
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    data = saved(PIL.Image.fromarray(PIXELS), "JPEG", exif=exif)
    assert np.array_equal(decode_image(data, upright=True), np.rot90(decode_image(data), -1))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "BMP"])
@pytest.mark.parametrize("kept", [0, 0.02, 0.5, 0.95])
def test_a_file_cut_short_is_unreadable(kind, kept):
    data = saved(PIL.Image.fromarray(PIXELS), kind)
    with pytest.raises(UnreadableImage):
        decode_image(data[: int(kept * len(data))])


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side_px", [9000, 14000])
def test_the_pixel_limit_is_stated(side_px):
    with pytest.raises(UnreadableImage, match="80 megapixels"):
        decode_image(saved(PIL.Image.new("1", (side_px, side_px)), "PNG"))


def test_a_linked_folder_is_read_once(tmp_path):
    (tmp_path / "photos").mkdir()
    (tmp_path / "soil").mkdir()
    for name in ("a.JPG", "._a.JPG", "notes.txt"):
        (tmp_path / "soil" / name).touch()
    (tmp_path / "photos/not_crop").symlink_to(tmp_path / "soil")
    (tmp_path / "soil/back").symlink_to(tmp_path / "photos")
    assert photos_under(tmp_path / "photos") == [tmp_path / "photos/not_crop/a.JPG"]
