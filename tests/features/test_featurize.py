import numpy as np
import pytest
from caselight.models.featurize import UnreadableFilesError, featurize
from PIL import Image

from caselight.features.table import load_extractor
from caselight.images.drawing import draw_esophagus, draw_fundus

FUNDUS = draw_fundus(0.1, True, np.random.default_rng(0))
ESOPHAGUS = draw_esophagus(2, np.random.default_rng(0))


def test_an_image_alone_has_the_features_that_it_has_in_a_batch(tmp_path):
    dino = load_extractor("dinov2-small")
    files = [tmp_path / "fundus.png", tmp_path / "esophagus.png"]
    FUNDUS.save(files[0])
    ESOPHAGUS.save(files[1])
    assert np.array_equal(featurize(dino, files).vectors[1], featurize(dino, files[1:]).vectors[0])


def test_features_are_computed_once_and_a_bad_file_stops_no_other(tmp_path):
    good, bad, steps = tmp_path / "good.png", tmp_path / "bad.png", []
    FUNDUS.save(good)
    bad.write_bytes(good.read_bytes()[:500])
    pixels = load_extractor("pixels")
    with pytest.raises(UnreadableFilesError, match=r"bad\.png"):
        featurize(pixels, [bad, good], tmp_path / "cache")
    table = featurize(pixels, [good], tmp_path / "cache", progress=lambda *step: steps.append(step))
    assert not steps
    assert np.array_equal(table.vectors[0], pixels.extract(Image.open(good)).vector)
