import pickle

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from caselight import CaselightError
from caselight.features.table import load_extractor
from tests.tiny_networks import convolution, node, onnx_file

PIXELS = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
NORMALISED = (PIXELS / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
SAME = [node("Identity", ["picture"], ["out"])]
AS_FLOATS = [node("Cast", ["picture"], ["out"], to=TensorProto.FLOAT)]


def extractor(file, settings=""):
    return load_extractor(f"{file},{settings}", crop=False)


def vector(file, settings=""):
    return extractor(file, settings).extract(Image.fromarray(PIXELS)).vector


@pytest.mark.parametrize(
    ("shape", "kind", "settings", "expected"),
    [
        ((1, 3, 32, 32), "FLOAT", "", NORMALISED.mean((0, 1))),
        (("n", 32, 32, 3), "FLOAT16", "pool=max", NORMALISED.max((0, 1))),
        (("n", 3, "y", "x"), "DOUBLE", "size=32,mean=0,std=1", PIXELS.mean((0, 1)) / 255),
        ((1, 32, 32, 3), "UINT8", "", PIXELS.mean((0, 1))),
        ((1, 1, 32, 32), "FLOAT", "mean=0,std=1", [PIXELS.mean((0, 1)) @ (0.3, 0.59, 0.11) / 255]),
    ],
)
def test_a_picture_is_fed_as_the_input_asks(
    tmp_path, without_torch, shape, kind, settings, expected
):
    file = onnx_file(tmp_path / "a,b=c.onnx", AS_FLOATS, shape, kind=getattr(TensorProto, kind))
    assert vector(file, settings) == pytest.approx(expected, rel=2e-3, abs=1e-3)


def test_tokens_are_pooled_as_asked_and_an_output_is_chosen(tmp_path):
    nodes = [
        node("Reshape", ["picture", "row"], ["patches"]),
        node("Concat", ["first", "patches"], ["tokens"], axis=1),
    ]
    constants = {"row": np.array([1, -1, 3]), "first": np.float32([[[7, 8, 9]]])}
    file = onnx_file(
        tmp_path / "t.onnx",
        nodes,
        (1, 32, 32, 3),
        outputs=["patches", "tokens"],
        constants=constants,
    )
    assert vector(file, "output=tokens,pool=token").tolist() == [7, 8, 9]
    assert vector(file, "output=tokens,pool=avg") == pytest.approx(NORMALISED.mean((0, 1)), 1e-3)
    for settings, advice in [
        ("", "output=NAME"),
        ("output=tokens", "pool=token or pool=avg"),
        ("output=patches,pool=token", "Give pool=avg or pool=max"),
    ]:
        with pytest.raises(CaselightError, match=advice):
            extractor(file, settings)


def test_the_grid_and_the_heat_map_know_where_a_thing_is(tmp_path):
    network = extractor(onnx_file(tmp_path / "same.onnx", SAME), "pool=max")
    picture = Image.new("RGB", (32, 32))
    picture.paste("white", (28, 0, 32, 4))
    assert network.extract(picture).grid[:, 0].argmax() == 6
    assert network.without_each_region(picture, 8)[:, 0].argmin() == 7


def test_other_weights_or_settings_have_another_key_and_a_cluster_gets_the_same(tmp_path):
    file = convolution(tmp_path / "net.onnx")
    found = [extractor(file, settings) for settings in ("", "pool=max", "mean=0.5", "std=1/2/3")]
    found.append(extractor(convolution(file, seed=1)))
    assert len({each.cache_key for each in found}) == len(found)
    file.unlink()
    assert pickle.loads(pickle.dumps(found[1].recipe()))().cache_key == found[1].cache_key


@pytest.mark.parametrize(
    ("nodes", "more", "settings", "cause"),
    [
        (SAME, {"shape": (1, 10)}, "", "must take one picture"),
        (SAME, {"shape": (8, 3, 32, 32)}, "", "must take one picture"),
        (SAME, {"kind": TensorProto.INT64}, "", "must take one picture"),
        (SAME, {"inputs": ["age"]}, "", "2 inputs"),
        (SAME, {"shape": (1, 3, 32, 64)}, "", "square"),
        (SAME, {"shape": (1, 3, 99_999, 99_999)}, "", "square"),
        (SAME, {"shape": (1, 3, "y", "x")}, "", "size=224"),
        (SAME, {}, "size=64", "only pictures of 32"),
        (SAME, {}, "size=big", "not 'big'"),
        (SAME, {}, "std=0", "above 0"),
        (SAME, {}, "arch=resnet18", "It takes each of size"),
        (SAME, {}, "224", "Cannot use '224'"),
        ([node("ArgMax", ["picture"], ["out"])], {}, "", "gives int64"),
        ([node("Log", ["picture"], ["out"])], {}, "", "NaN"),
        ([node("Flatten", ["picture"], ["out"])], {"shape": (1, 3, 256, 256)}, "", "196,608"),
        ([node("Flatten", ["picture"], ["out"])], {}, "pool=avg", "pooled already"),
        ([node("Run", ["picture"], ["out"], domain="mine")], {}, "", "operator mine.Run"),
        ([node("Gelu", ["picture"], ["out"], domain="com.microsoft")], {}, "", "com.microsoft"),
        ([node("Loop", ["picture"], ["out"])], {}, "", "operator Loop"),
        ([node("Add", ["picture", "nothing"], ["out"])], {}, "", "cannot load"),
        ([], {}, "", "no ONNX file"),
    ],
)
def test_an_unfit_file_is_refused_with_its_cause(tmp_path, nodes, more, settings, cause):
    with pytest.raises(CaselightError, match=cause):
        extractor(onnx_file(tmp_path / "net.onnx", nodes, **more), settings)


def test_a_missing_or_damaged_file_is_named(tmp_path):
    with pytest.raises(CaselightError, match=r"no file .*net\.onnx"):
        extractor(file := tmp_path / "net.onnx")
    file.write_bytes(convolution(file).read_bytes()[:300])
    with pytest.raises(CaselightError, match=r"net\.onnx is damaged"):
        extractor(file)


def test_no_other_file_is_read_from_wherever_it_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plain = tmp_path / "plain.onnx"
    onnx.save(onnx.load(convolution(plain)), plain, save_as_external_data=True, size_threshold=0)
    (tmp_path / "other").write_bytes(bytes(4))
    tensor = numpy_helper.from_array(np.zeros(1, np.float32))
    onnx.external_data_helper.set_external_data(tensor, "other")
    tensor.ClearField("raw_data")
    body = [node("Constant", [], ["c"], value=tensor), node("Add", ["x", "c"], ["y"])]
    function = helper.make_function(
        "mine", "Plus", ["x"], ["y"], body, [helper.make_opsetid("", 17)]
    )
    call = node("Plus", ["picture"], ["out"], domain="mine")
    for file in plain, onnx_file(tmp_path / "nested.onnx", [call], functions=[function]):
        with pytest.raises(CaselightError, match="in another file"):
            extractor(file)
