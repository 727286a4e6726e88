"""One person under several IDs, and two people under one, from `add` to `erase`."""

import json

import pytest

from caselight import CaselightError, Library
from tests.coloured_cases import ON_PIXELS, coloured_rows, write_table
from tests.images.pictures import dicom, dicom_bytes, picture

BORN = "1950-02-03"
SPELLINGS = {
    "zeros": [(patient, "Anna Müller", BORN) for patient in ("0042", "42", "00042")],
    "letters": [(patient, "Anna Müller", BORN) for patient in ("ab77", "AB-77", "Ab 77")],
    "names": [("", name, BORN) for name in ("Anna Müller", "MUELLER, Anna", "Mrs Anna Muller")],
    "slips": [("", name, "") for name in ("Anna Müller", "A. Mueller", "Ana Muler")],
}


def with_three_visits(folder, spellings):
    rows = [row | {"name": "", "dob": ""} for row in coloured_rows(folder / "images", 21)]
    for row, (patient, name, born) in zip(rows[::6], spellings, strict=False):
        report = f"{row['report']} The lashes carry glitter."
        row |= {"patient": patient, "name": name, "dob": born, "report": report}
    library = Library(folder / "library")
    added = library.add(write_table(folder / "cases.csv", rows), scale="cataract")
    return library, added


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_her_three_visits_do_not_make_her_words_shared(tmp_path, spelling):
    library, added = with_three_visits(tmp_path, SPELLINGS[spelling])
    library.train(**ON_PIXELS)
    assert "glitter" not in next(library.folder.glob("models/*/*.json")).read_text()
    assert any("may be one person" in note for note in added.notes)
    assert [e.cases for e in library.audit() if e.kind == "same_person"] == [(1, 7, 13)]

    patient, name, born = SPELLINGS[spelling][0]
    new = coloured_rows(tmp_path / "new", 1, first=300)[0] | {"patient": patient, "name": name}
    table = write_table(tmp_path / "new.csv", [new | {"dob": born}])
    library.prune(0.15, apply=True)
    for case in (1, 7, 13):
        library.reinstate(case)
    [reading] = library.read(table)
    assert len(reading.nearest) == 5
    assert {neighbour.case for neighbour in reading.nearest}.isdisjoint((1, 7, 13))


@pytest.mark.parametrize(
    ("spelling", "whom"),
    [
        ("zeros", {"patient": "0042"}),
        ("letters", {"patient": "AB-77"}),
        ("names", {"name": "anna muller"}),
    ],
)
def test_she_counts_once_and_is_erased_whole(tmp_path, spelling, whom):
    library, _ = with_three_visits(tmp_path, SPELLINGS[spelling])
    assert library.info()["patients"] == 22
    assert library.erase(**whom).cases == 3
    assert b"ller" not in (library.folder / "library.sqlite").read_bytes()


def test_a_look_alike_id_with_no_details_is_named_and_not_erased(tmp_path):
    library, _ = with_three_visits(tmp_path, [("0042", "", ""), ("42", "", "")])
    erasure = library.erase("0042")
    assert (erasure.cases, erasure.notes[0].endswith("--patient 42")) == (1, True)


def two_people(folder, first, second):
    files = [folder / "first.dcm", folder / "second.dcm"]
    for seed, (file, details) in enumerate(zip(files, (first, second), strict=True)):
        common = {"PatientID": "7", "StudyDate": "20240305", "ImageLaterality": "LR"[seed]}
        file.write_bytes(dicom_bytes(dicom(picture(seed), **common, **details)))
    return files


@pytest.mark.parametrize(
    ("first", "second", "choice"),
    [
        ({"IssuerOfPatientID": "NORTH"}, {"IssuerOfPatientID": "SOUTH"}, ["--issuer", "north"]),
        ({"PatientName": "Ruiz^Ana"}, {"PatientName": "Li^Wei"}, ["--name", "Ana Ruiz"]),
        (
            {"PatientBirthDate": "19500203"},
            {"PatientBirthDate": "19810709"},
            ["--birth-date", BORN],
        ),
    ],
)
def test_two_people_with_one_id_are_told_apart(tmp_path, cli, first, second, choice):
    library, files = Library(tmp_path / "library"), two_people(tmp_path, first, second)
    assert "may be two people's" in cli("add", library.folder, *files).stderr
    refusal = cli("erase", library.folder, "--patient", "7", "--yes", code=2).stderr
    assert (choice[0] in refusal, library.info()["patients"]) == (True, 2)
    assert len(library.queue(*files).visits) == 2

    told = cli("erase", library.folder, "--patient", "7", *choice, "--yes")
    assert ("1 case, 1 visit" in told.stdout, "Not erased" in told.stderr) == (True, True)
    [kept] = library.folder.glob("images/*/*")
    assert kept.read_bytes() == files[1].read_bytes()


def test_the_audit_names_all_that_differs_under_one_id(tmp_path, cli):
    details = ("IssuerOfPatientID", "PatientName", "PatientBirthDate", "PatientSex")
    north, south = ("NORTH", "Ruiz^Ana", "19500203", "F"), ("SOUTH", "Li^Wei", "19810709", "M")
    files = two_people(tmp_path, *(dict(zip(details, p, strict=True)) for p in (north, south)))
    Library(tmp_path / "library").add(*files)
    entry, *_ = json.loads(cli("audit", tmp_path / "library", "--json").stdout)["findings"]
    assert (entry["kind"], entry["cases"]) == ("shared_id", [1, 2])
    assert "issuers, names, birth dates, sexes" in entry["message"]


def test_an_image_with_a_bare_id_joins_neither_of_two_people(tmp_path):
    files = two_people(tmp_path, {"PatientName": "Ruiz^Ana"}, {"PatientName": "Li^Wei"})
    picture(9).save(tmp_path / "bare.png")
    library = Library(tmp_path / "library")
    library.add(files[0])
    library.queue(*files)
    assert library.queue(tmp_path / "bare.png", patient="7", date="2024-03-05").visits == [3]


def test_a_table_and_a_header_that_mean_two_people_are_refused(tmp_path):
    two_people(tmp_path, {"PatientName": "Ruiz^Ana", "PatientBirthDate": "19500203"}, {})
    (tmp_path / "t.csv").write_text("image,patient,name,dob\nfirst.dcm,7,Li Wei,1981-07-09")
    [refused] = Library(tmp_path / "library").add(tmp_path / "t.csv").left_out
    assert "'Li Wei', but the file's header says 'Ruiz, Ana'" in refused.cause


def test_erase_needs_to_be_told_whom(tmp_path):
    library, _ = with_three_visits(tmp_path, [])
    with pytest.raises(CaselightError, match="Say whom"):
        library.erase()
