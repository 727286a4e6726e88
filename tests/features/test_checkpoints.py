import argparse
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from caselight import CaselightError, Library
from caselight.features.table import load_extractor
from tests.coloured_cases import coloured_rows, write_table

PIXELS = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
VIT = "arch=test_vit,size=32"


@pytest.fixture
def torch():
    import torch

    torch.manual_seed(0)
    return torch


def network(arch="test_vit", **settings):
    """Has no weight at its first value, so that one which is not loaded shows."""
    import timm

    if "vit" in arch:
        settings = {"img_size": 32, "global_pool": "token", "fc_norm": False} | settings
    built = timm.create_model(arch, num_classes=5, **settings).eval().requires_grad_(False)
    for each in built.parameters():
        each.add_(each.clone().normal_(std=0.1))
    return built


def fed(torch, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225)):
    return torch.tensor((PIXELS / 255 - mean) / std).float().permute(2, 0, 1)[None]


def before_head(built, picture):
    return built.forward_head(built.forward_features(picture), pre_logits=True)[0].numpy()


def assert_gives(name, expected):
    found = load_extractor(name, crop=False).extract(Image.fromarray(PIXELS)).vector
    assert found == pytest.approx(np.asarray(expected), rel=2e-3, abs=2e-3)


def as_retfound(torch, built, path):
    """Saves it as RETFound's masked autoencoder is saved."""
    decoder = {"mask_token", "decoder_pos_embed", "decoder_blocks.0.norm1.weight"}
    state = built.state_dict() | dict.fromkeys(decoder, torch.ones(1, 1, 8))
    saved = {
        "model": {name: value for name, value in state.items() if not name.startswith("head")},
        "optimizer": {"state": {0: {"exp_avg": torch.ones(3)}}, "param_groups": [{"lr": 0.1}]},
        "args": argparse.Namespace(data_path=Path("/home/someone"), norm_pix_loss=True),
        "epoch": 800,
        "best": np.float64(0.9),
    }
    torch.save(saved, path)
    return path


@pytest.mark.torch
def test_a_masked_autoencoder_gives_its_class_token_or_its_patches_mean(torch, tmp_path):
    file = as_retfound(torch, built := network(), tmp_path / "mae.pth")
    [tokens] = built.forward_features(fed(torch))
    assert_gives(f"{file},{VIT},pool=token", tokens[0])
    assert_gives(f"{file},{VIT},pool=avg", tokens[1:].mean(0))
    halves = built.forward_features(fed(torch, 0.5, 0.5))
    assert_gives(f"{file},arch=test_vit.r160_in1k,size=32,pool=token,mean=.5,std=.5", halves[0, 0])


@pytest.mark.torch
def test_a_fine_tuned_one_keeps_the_norm_after_its_mean(torch, tmp_path):
    built = network(global_pool="avg", fc_norm=True)
    torch.save({"model": built.state_dict()}, file := tmp_path / "tuned.pt")
    assert_gives(f"{file},{VIT}", before_head(built, fed(torch)))


@pytest.mark.torch
def test_the_teacher_is_taken_unless_another_is_named(torch, tmp_path):
    both = {"student": network(), "teacher": network()}
    saved = {
        role: {
            f"backbone.{name.replace('blocks.', 'blocks.0.')}": value
            for name, value in built.state_dict().items()
        }
        | {"dino_head.mlp.0.weight": torch.ones(2)}
        for role, built in both.items()
    }
    torch.save(saved, file := tmp_path / "dino.pth")
    assert_gives(f"{file},{VIT},pool=token", before_head(both["teacher"], fed(torch)))
    assert_gives(f"{file},{VIT},pool=token,key=student", before_head(both["student"], fed(torch)))
    torch.save({"left": saved["student"], "right": saved["teacher"]}, file)
    with pytest.raises(CaselightError, match=r"key=left\.backbone or key=right\.backbone"):
        load_extractor(f"{file},{VIT}")


@pytest.mark.torch
def test_position_embeddings_are_resampled_to_the_size(torch, tmp_path):
    file = as_retfound(torch, built := network(img_size=64), tmp_path / "large.pth")
    built.set_input_size((32, 32))
    assert_gives(f"{file},{VIT},pool=token", before_head(built, fed(torch)))


@pytest.mark.torch
def test_a_convolutional_network_from_safetensors(torch, tmp_path):
    from safetensors.torch import save_file

    built = network("test_resnet", global_pool="max")
    state = {f"module.{n}": v for n, v in built.state_dict().items() if "tracked" not in n}
    save_file(state, file := tmp_path / "resnet.safetensors")
    assert_gives(f"{file},arch=test_resnet,size=32,pool=max", before_head(built, fed(torch)))


@pytest.mark.torch
@pytest.mark.parametrize(
    ("made_with", "settings", "cause"),
    [
        ({"depth": 5}, VIT, r"lacks 12 of the \d+ weights \(blocks.5"),
        ({"depth": 7}, VIT, r"would go unused \(blocks.6"),
        ({"patch_size": 8}, VIT, "patch_embed.proj.weight has the shape"),
        ({"mlp_ratio": 1}, VIT, "mlp.fc1.weight has the shape"),
        ({}, "arch=test_resnet", "lacks"),
        ({}, "arch=test_vit,size=40", "multiple of"),
        ({}, f"{VIT},pool=middle", "pool=middle"),
        ({}, f"{VIT},key=teacher", "nothing under 'teacher'"),
        ({}, "size=32", "Say which timm architecture"),
        ({}, "arch=test_vat", "It has test_vit"),
        ({}, "arch=test_vit.nothing", "Leave out what follows"),
        ({}, "arch=local-dir:somewhere", "no architecture"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(torch, tmp_path, made_with, settings, cause):
    torch.save(network(**made_with).state_dict(), file := tmp_path / "net.pth")
    with pytest.raises(CaselightError, match=cause):
        load_extractor(f"{file},{settings}")


@pytest.mark.torch
def test_no_code_in_a_checkpoint_runs(torch, tmp_path):
    class Touches:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    for saved, cause in [
        ({"model": network().state_dict(), "args": Touches()}, "could run code"),
        (network(), "state_dict"),
        ([1, 2], "no named weights"),
    ]:
        torch.save(saved, file := tmp_path / "net.pth")
        with pytest.raises(CaselightError, match=cause):
            load_extractor(f"{file},{VIT}")
    assert not (tmp_path / "ran").exists()
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(CaselightError, match="damaged"):
        load_extractor(f"{file},{VIT}")


@pytest.mark.torch
def test_the_library_keeps_the_networks_weights_and_nothing_else(torch, tmp_path):
    file = as_retfound(torch, network(img_size=64), tmp_path / "mae.pth")
    library, rows = Library(tmp_path / "library"), coloured_rows(tmp_path, 6)
    library.add(write_table(tmp_path / "cases.csv", rows, ["report"]), scale="cataract")
    library.train(features=f"{file},{VIT},pool=avg", grader="ridge")
    original = library.features(rows[1]["image"], features=f"{file},{VIT},pool=avg")
    file.unlink()
    assert np.array_equal(library.features(rows[1]["image"])["vectors"], original["vectors"])
    [copy] = (library.folder / "weights").iterdir()
    assert not any(word in copy.read_bytes() for word in (b"someone", b"decoder", b"exp_avg"))
    assert library.verify() == []


def test_a_checkpoint_without_pytorch_gives_the_install_line(without_torch, tmp_path):
    (file := tmp_path / "net.pth").touch()
    with pytest.raises(CaselightError, match=r"pip install '\.\[torch\]'"):
        load_extractor(f"{file},{VIT}")
