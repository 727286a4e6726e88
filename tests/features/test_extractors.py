import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from caselight.domain.errors import CaselightError
from caselight.domain.state import State
from caselight.features.backend import network_on
from caselight.features.clarity import Clarity
from caselight.features.dino import NETWORK, Dino
from caselight.features.table import load_extractor
from caselight.features.tuned import load_tuned_network
from caselight.features.weights import is_intact
from caselight.images.drawing import draw_esophagus, draw_fundus

FUNDUS = draw_fundus(0.1, True, np.random.default_rng(0))
ESOPHAGUS = draw_esophagus(2, np.random.default_rng(0))


@pytest.fixture(scope="module")
def dino():
    return load_extractor("dinov2-small")


def cosine(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


@pytest.mark.torch
@pytest.mark.parametrize(("backend", "least"), [("torch", 0.99999), ("onnx", 0.999)])
def test_each_back_end_computes_timms_network(dino, backend, least):
    import timm
    import torch

    square = dino.square(FUNDUS)
    overlay = {"file": str(dino.weights.path)}
    network = timm.create_model(NETWORK, True, pretrained_cfg_overlay=overlay, img_size=224).eval()
    pixels = (np.asarray(square) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    with torch.no_grad():
        embedded = network.patch_embed(torch.tensor(pixels).float().permute(2, 0, 1)[None])
        wanted = network.blocks(network._pos_embed(embedded)[:, [0, *(dino.patches.in_circle + 1)]])
    [tokens] = network_on(backend, replace(dino.transformer(), taps=[12]))(dino.patches.of(square))
    assert cosine(tokens, wanted.numpy()) > least


@pytest.mark.torch
def test_evening_halves_the_error_of_eight_bits_on_a_picture_of_another_kind(dino):
    picture = Image.effect_mandelbrot((300, 300), (-2, -1.5, 1, 1.5), 30).convert("RGB")
    exact = Dino(dino.name, True, backend="torch").extract(picture).vector.astype(float)
    evened, first = (np.std(each.extract(picture).vector - exact) for each in dino.editions())
    assert evened < first / 2


def test_the_first_editions_graph_is_the_one_that_stored_models_learnt_with(dino):
    _, first = dino.editions()
    assert [*first.files_to_keep()] == ["dinov2-small-1-field-04d27f3400d0-d445b2a9b901.onnx"]


def test_a_default_model_decodes_a_file_once(dino):
    tuned = State({"side": 336, "tasks": [], "evened": True}, {"head.decide.weight": np.ones(1)})
    others = load_extractor("dinov2-small-fine"), load_tuned_network(tuned), Clarity()
    assert {each.decoded_side for each in others} == {dino.decoded_side}


@pytest.mark.parametrize(
    "name", ["pixels", "dinov2-small", pytest.param("resnet18.a1_in1k", marks=pytest.mark.torch)]
)
def test_features_have_their_shapes_and_tell_kinds_apart(name):
    extractor = load_extractor(name)
    other = draw_fundus(0.2, False, np.random.default_rng(1))
    first, second, foreign = map(extractor.extract, (FUNDUS, other, ESOPHAGUS))
    assert len(first.grid) == 49
    assert (
        first.scope_embedding @ second.scope_embedding
        > first.scope_embedding @ foreign.scope_embedding
    )
    extractor.omitted_side = 2
    lattice, vectors = next(extractor.omissions(FUNDUS))
    assert vectors.shape == (len(lattice.used), len(first.vector))
    assert np.array_equal(extractor.recipe()().extract(FUNDUS).vector, first.vector)


@pytest.mark.torch
def test_the_back_ends_share_a_models_key_but_no_cached_features(monkeypatch):
    tuned = State({"side": 56, "tasks": []}, {"head.decide.weight": np.ones((2, 3))})

    def extractors(backend):
        monkeypatch.setenv("CASELIGHT_BACKEND", backend)
        return load_extractor("dinov2-small"), load_tuned_network(tuned)

    for eight, full in zip(extractors("onnx"), extractors("torch"), strict=True):
        assert eight.key == full.key
        assert eight.cache_key != full.cache_key
        assert eight.recipe()().cache_key == eight.cache_key  # though the setting is now "torch"


def test_a_driver_without_torch_means_onnx(without_torch, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda program: f"/usr/bin/{program}")
    assert load_extractor("dinov2-small").backend == "onnx"


@pytest.mark.parametrize(("name", "backend"), [("resnet18.a1_in1k", ""), ("dinov2-small", "torch")])
def test_what_needs_torch_gives_the_install_line(without_torch, monkeypatch, name, backend):
    monkeypatch.setenv("CASELIGHT_BACKEND", backend)
    with pytest.raises(CaselightError, match=r"pip install '\.\[torch\]'.*/whl/cpu"):
        load_extractor(name)


def test_a_damaged_graph_is_not_run_and_is_replaced(dino, dinov2_weights, tmp_path):
    folder = shutil.copytree(dinov2_weights, tmp_path / "weights")

    def fresh():
        return load_extractor("dinov2-small", weights_folder=folder)

    [(name, graph)] = fresh().files_to_keep().items()
    (folder / name).write_bytes(graph)
    assert (is_intact(folder / name), fresh().files_to_keep()) == (True, {})
    (folder / name).write_bytes(graph[:-9000] + bytes(9000))
    older = folder / f"{dino.key}-{'0' * 12}.onnx"
    older.write_bytes(b"damaged")
    assert not is_intact(folder / name)
    assert np.array_equal(fresh().extract(FUNDUS).vector, dino.extract(FUNDUS).vector)
    assert fresh().files_to_keep() == {name: graph}
    assert not older.exists()


@pytest.mark.parametrize("name", ["no-such-network", "../../secret", "resnet*"])
def test_unknown_features_are_named_with_the_choices(name):
    with pytest.raises(CaselightError, match="dinov2-small"):
        load_extractor(name)
