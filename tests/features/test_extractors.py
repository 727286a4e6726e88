import numpy as np
import pytest
import torch
from PIL import Image

from caselight.domain.errors import CaselightError
from caselight.features.dino import NETWORK
from caselight.features.patches import in_circle, patches_of
from caselight.features.table import load_extractor
from caselight.features.vit import Transformer
from caselight.features.weights import find_weights
from caselight.images.drawing import draw_esophagus, draw_fundus
from caselight.models.featurize import UnreadableFilesError, featurize

FUNDUS = draw_fundus(0.1, True, np.random.default_rng(0))
ESOPHAGUS = draw_esophagus(2, np.random.default_rng(0))


@pytest.fixture(scope="module")
def dino():
    return load_extractor("dinov2-small")


def cosine(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


@pytest.mark.parametrize(("backend", "least"), [("torch", 0.99999), ("onnx", 0.99)])
def test_each_back_end_computes_timms_network(dino, monkeypatch, backend, least):
    import timm

    square = dino.square(FUNDUS)
    overlay = {"file": str(dino.weights.path)}
    network = timm.create_model(NETWORK, True, pretrained_cfg_overlay=overlay, img_size=224).eval()
    pixels = (np.asarray(square) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    with torch.no_grad():
        embedded = network.patch_embed(torch.tensor(pixels).float().permute(2, 0, 1)[None])
        wanted = network.blocks(network._pos_embed(embedded)[:, [0, *(in_circle(224) + 1)]])
    monkeypatch.setenv("CASELIGHT_BACKEND", backend)
    [tokens] = Transformer(dino.parameters, 224, [12]).runner()(patches_of(square))
    assert cosine(tokens, wanted.numpy()) > least


def test_an_image_alone_has_the_features_that_it_has_in_a_batch(dino, tmp_path):
    files = [tmp_path / "fundus.png", tmp_path / "esophagus.png"]
    FUNDUS.save(files[0])
    ESOPHAGUS.save(files[1])
    assert np.array_equal(featurize(dino, files).vectors[1], featurize(dino, files[1:]).vectors[0])


@pytest.mark.parametrize("name", ["pixels", "dinov2-small", "resnet18.a1_in1k"])
def test_features_have_their_shapes_and_tell_kinds_apart(name):
    extractor = load_extractor(name)
    other = draw_fundus(0.2, False, np.random.default_rng(1))
    first, second, foreign = map(extractor.extract, (FUNDUS, other, ESOPHAGUS))
    assert len(first.grid) == 49
    assert (
        first.scope_embedding @ second.scope_embedding
        > first.scope_embedding @ foreign.scope_embedding
    )
    assert extractor.without_each_region(FUNDUS, 2).shape == (4, len(first.vector))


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


def test_changed_weights_are_refused(tmp_path, monkeypatch):
    (tmp_path / f"{NETWORK}.safetensors").write_bytes(b"something else")
    monkeypatch.setenv("CASELIGHT_WEIGHTS", str(tmp_path))
    with pytest.raises(CaselightError, match="not the published"):
        find_weights(NETWORK)


@pytest.mark.parametrize("name", ["no-such-network", "../../secret", "resnet*"])
def test_unknown_features_are_named_with_the_choices(name):
    with pytest.raises(CaselightError, match="dinov2-small"):
        load_extractor(name)
