import io

import numpy as np
import pytest
from PIL import Image

from unsure_learn.project import Catalogue


def test_no_two_items_share_an_id(tmp_path):
    catalogue = Catalogue(tmp_path)
    assert catalogue.ids(2) == ["0", "1"]
    catalogue.put(range(2), ids=[1, 2])
    assert catalogue.ids(3) == ["1", "2", "row 2"]
    with pytest.raises(ValueError, match=r"repeated.*'1'"):
        catalogue.put(range(2, 3), ids=[1])


def test_an_image_keeps_its_looks_and_loses_its_metadata(tmp_path):
    exif = Image.Exif()
    exif.update({0x010E: "a tabby cat", 0x0112: 6})  # a description, and "turn it upright"
    Image.new("RGB", (4000, 2000)).save(tmp_path / "a.jpg", exif=exif, comment="a tabby cat")
    Image.fromarray(np.array([[0, 2000, 4000]], np.uint16)).save(tmp_path / "b.tiff")
    catalogue = Catalogue(tmp_path)
    catalogue.put(range(2), images=[tmp_path / "a.jpg", tmp_path / "b.tiff"])
    photo, scan = (catalogue.image(row)[1] for row in range(2))
    assert b"tabby" not in photo
    assert Image.open(io.BytesIO(photo)).size == (800, 1600)
    assert np.asarray(Image.open(io.BytesIO(scan)))[0, :, 0].tolist() == [0, 127, 255]
    catalogue.put(range(1), images=[Image.new("RGBA", (1, 1))])
    assert Image.open(io.BytesIO(catalogue.image(0)[1])).getpixel((0, 0)) == (255, 255, 255)
    with pytest.raises(ValueError, match=r"c\.png cannot be read"):
        catalogue.put(range(2, 3), images=[tmp_path / "c.png"])
    assert catalogue.content(2) is None
