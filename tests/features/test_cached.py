import numpy as np
import pytest
from PIL import ImageOps

from caselight.domain.case import Case
from caselight.domain.hashing import file_hash
from caselight.features.table import load_extractor
from caselight.images.drawing import draw_esophagus, draw_fundus
from caselight.models.damage import DamagedImagesError
from caselight.models.feature_source import FeatureSource
from caselight.store.feature_cache import FeatureCache

PICTURES = [
    draw_fundus(0.1, True, np.random.default_rng(0)),
    draw_esophagus(2, np.random.default_rng(0)),
]


@pytest.fixture
def cases(tmp_path):
    """A case for each picture, whose file is named after its hash."""
    cases = []
    for number, picture in enumerate(PICTURES):
        picture.save(file := tmp_path / "new.png")
        cases.append(Case(number, file.rename(tmp_path / file_hash(file)).name, file.name))
    return cases


def test_an_image_alone_has_the_features_that_it_has_in_a_batch(cases, tmp_path):
    dino, source = load_extractor("dinov2-small"), FeatureSource(tmp_path.joinpath)
    together, alone = source.table(dino, cases), source.table(dino, cases[1:])
    assert np.array_equal(together.vectors[1], alone.vectors[0])


def test_a_cache_from_before_the_extremes_gains_them_each_in_its_region(cases, tmp_path):
    fine, case = load_extractor("dinov2-small-fine", crop=False), cases[0]
    source = FeatureSource(tmp_path.joinpath, cache := FeatureCache(tmp_path / "cache"))
    mirrored = fine.extract(ImageOps.mirror(PICTURES[0]))
    old = {"vector": mirrored.vector, "scope_embedding": mirrored.scope_embedding}
    cache.put(fine.cache_key, {case.image: old})
    extremes = source.recall([fine], case.image)[fine].extremes.reshape(6, 6, -1).astype(float)
    other = mirrored.extremes.reshape(6, 6, -1)
    assert np.abs(extremes - other[:, ::-1]).mean() < np.abs(extremes - other).mean() / 3


def test_features_are_computed_once_and_a_bad_file_stops_no_other(cases, tmp_path):
    (bad, good), pixels = cases, load_extractor("pixels")
    source = FeatureSource(tmp_path.joinpath, FeatureCache(tmp_path / "cache"))
    (tmp_path / bad.image).write_bytes(b"damaged")
    with pytest.raises(DamagedImagesError):
        source.table(pixels, cases)
    (tmp_path / good.image).unlink()
    [cached] = source.table(pixels, [good]).vectors
    assert np.array_equal(cached, pixels.extract(PICTURES[1]).vector)
