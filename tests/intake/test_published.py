import json
import shutil
from collections import Counter

import pytest

from caselight.domain.errors import CaselightError
from caselight.intake.options import SourceOptions
from caselight.intake.published import gather_published


def gathered(source, grades=()):
    with gather_published(source, SourceOptions(), grades) as found:
        return found


def touch(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()


@pytest.fixture
def deepeyenet(tmp_path):
    names = [f"eyenet0420/{part}_set/{n}.jpg" for part in ("train", "val", "test") for n in "ab"]
    for name in names[:-1]:
        touch(tmp_path / name)
    facts = {"keywords": "macular hole, drusen", "clinical-description": "A hole."}
    listed = {"Keywords": ["macular hole", "drusen"], "clinical-description": "A hole."}
    contents = {
        "train": [{names[0]: facts, names[1]: facts}],
        "val": [{names[2]: listed}, {names[3]: facts}],
        "test": [{names[4]: facts}, {names[5]: facts}],
    }
    for part, content in contents.items():
        (tmp_path / f"DeepEyeNet_{part}.json").write_text(json.dumps(content))
    return tmp_path


@pytest.mark.parametrize("named", ["", "DeepEyeNet_test.json"])
def test_deepeyenet_is_read_in_both_its_forms(deepeyenet, named):
    found = gathered(deepeyenet / named)
    assert Counter(entry.split for entry in found.entries) == {"train": 2, "valid": 2, "test": 1}
    assert {(e.keywords, e.report) for e in found.entries} == {
        (("macular hole", "drusen"), "A hole.")
    }
    missing = [item.source for item in found.items if item not in found.entries]
    assert missing == ["eyenet0420/test_set/b.jpg"]


@pytest.mark.parametrize("content", ["[{", '{"a": 1}', '[{"a.jpg": {"keywords": 3}}]', "7"])
def test_a_damaged_deepeyenet_file_is_named(deepeyenet, content):
    (deepeyenet / "DeepEyeNet_val.json").write_text(content)
    with pytest.raises(CaselightError, match=r"DeepEyeNet_val\.json is not in"):
        gathered(deepeyenet)


@pytest.mark.parametrize("named", ["", "labeled-images", "labeled-images/upper-gi-tract"])
def test_hyperkvasirs_folders_give_the_esophagitis_classes(tmp_path, named):
    upper = tmp_path / "labeled-images/upper-gi-tract"
    touch(upper / "anatomical-landmarks/z-line/1.jpg")
    touch(upper / "anatomical-landmarks/z-line/Thumbs.db")
    touch(upper / "anatomical-landmarks/pylorus/2.jpg")
    touch(upper / "pathological-findings/esophagitis-a/3.jpg")
    found = gathered(tmp_path / named)
    assert [entry.grade for entry in found.entries] == ["z-line", "esophagitis-a"]
    assert "1 images of others" in found.notes[0]
    chosen = gathered(tmp_path / named, ["normal-z-line", "pylorus"])
    assert {entry.grade for entry in chosen.entries} == {"normal-z-line", "pylorus"}


def test_hyperkvasirs_real_split_file_finds_its_images(tmp_path, shared_data):
    table = tmp_path / "2_fold_split.csv"
    shutil.copy(shared_data / "formats/hyperkvasir_2_fold_split.csv", table)
    for line in table.read_text().splitlines():
        if "z-line" in line or "esophagitis" in line:
            touch(tmp_path / "labeled-images/upper-gi-tract/any/class" / line.split(";")[0])
    grades = Counter(entry.grade for entry in gathered(table).entries)
    assert grades == {"z-line": 932, "esophagitis-a": 403, "esophagitis-b-d": 260}
