import numpy as np
import pytest
from PIL import Image

from unsure_learn.features import read_items
from unsure_learn.features.images import picture

RAMP = np.arange(64).reshape(8, 8)


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("12-bit.png", (RAMP * 64).astype(np.uint16)),
        ("8-in-16.tif", RAMP.astype(np.uint16)),
        ("float.tif", (RAMP / 63).astype(np.float32)),
        ("int32.tif", (RAMP * 100_000 - 5).astype(np.int32)),
    ],
)
def test_a_deep_image_keeps_its_grey_levels(tmp_path, name, pixels):
    Image.fromarray(pixels).save(tmp_path / name)
    assert len(np.unique(picture(tmp_path / name))) == 64
    assert picture(tmp_path / name, 4).size == (4, 4)


def test_transparency_is_white_and_a_gap_is_black():
    assert picture(Image.new("RGBA", (1, 1))).getpixel((0, 0)) == (255, 255, 255)
    grey = picture(Image.fromarray(np.array([[np.nan, 1, 3]], np.float32)))
    assert np.asarray(grey)[0, :, 0].tolist() == [0, 0, 255]


def test_pictures_that_cannot_be_read_are_counted(tmp_path):
    Image.new("RGB", (1, 1)).save(tmp_path / "a.png")
    (tmp_path / "b.HEIC").touch()
    with pytest.warns(UserWarning, match="left out 1 picture"):
        assert read_items(tmp_path).ids.tolist() == ["a.png"]
