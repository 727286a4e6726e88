"""Whatever can be signed can be exported, in every format."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from matplotlib import get_data_path
from PIL import Image

from caselight.clinic.delivery.documents import load_document
from caselight.exchange.characters import plain_text
from caselight.exchange.dicom_sr import report_sr
from caselight.exchange.fhir import report_fhir
from tests.exchange.clinic import (
    amend,
    dataset,
    dciodvfy_errors,
    exported,
    new_library,
    pdf_text,
    signed,
)

FORMATS = ("pdf", "sr", "dicom-pdf", "fhir")
AWKWARD = "\uf0b7\u0378\U00013000\u20dd\u0301\u200d\u202e\ufe0f\ufeff\x00\x96😀אع漢क्\\^=,\n a"
TEXTS = st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from(AWKWARD), min_size=1)
WORDS = TEXTS.filter(lambda text: text.strip() and "___" not in text)


def in_every_format(library, report):
    """Returns the text of the PDF, of the SR and of the FHIR bundle."""
    sr = " ".join(str(element.value) for element in dataset(library, report, "sr").iterall())
    pdf = dataset(library, report, "dicom-pdf").EncapsulatedDocument
    return pdf_text(pdf), sr, exported(library, report, "fhir").decode()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("\uf0b7 IOP \uf0b3 21, \uf0a3 300 \uf06dm \uf0b1 5\uf0b0", "• IOP ≥ 21, ≤ 300 µm ± 5°"),
        ("\uf0d8 drusen \uf0e0 refer \uf0fc \uf0ad \uf062", "➢ drusen → refer ✓ ↑ β"),
        ("3\x964 mm \uf0e1", "3[U+0096]4 mm [U+F0E1]"),
        ("\uf0fe MAs \uf0a8 DME \uf06f NVD \uf0fd VH \uf0fb", "☑ MAs ☐ DME ☐ NVD ☒ VH ✗"),
        ("Good 😀", "Good 😀"),
    ],
)
def test_words_symbols_go_out_as_what_they_mean(library, typed, meant):
    report = signed(library, text=typed)
    assert all(meant in text for text in in_every_format(library, report))
    later = amend(library, amend(library, report, typed, grade="none"))
    assert meant in " ".join(pdf_text(exported(library, later, "pdf")).split())
    assert report.parts[0].text == typed


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("\uf071\tOedema\n\uf06e Drusen\n\uf06d Scars", "☐ Oedema\n■ Drusen\n○ Scars"),
        (
            "Oedema \uf071 drusen \uf06d scars \uf06e",
            "Oedema [U+F071] drusen [U+F06D] scars [U+F06E]",
        ),
        ("\uf06c = 532 nm, 200\uf06d spots", "[U+F06C] = 532 nm, 200µ spots"),
        ("\uf0a3 Oedema\n\uf0a3 2 quadrants", "[U+F0A3] Oedema\n[U+F0A3] 2 quadrants"),
        ("Quadrants \uf052 1 \uf0a3 2", "Quadrants [U+F052] 1 [U+F0A3] 2"),
        ("C/D \uf0a3 .3", "C/D ≤ .3"),
    ],
)
def test_a_code_that_may_be_a_box_or_a_sign_is_marked_unless_its_place_tells(typed, meant):
    assert plain_text(typed) == meant


@pytest.mark.parametrize("sign", ["\U00013000", "\u0378", "\ue000", "\u0f40"])
def test_what_no_font_can_draw_is_marked_in_the_pdf_and_kept_elsewhere(library, sign):
    pdf, sr, fhir = in_every_format(library, signed(library, text=f"视盘 a{sign} é"))
    assert f"视盘 a[U+{ord(sign):04X}] é" in pdf
    assert (sign in sr, sign in fhir) == (True, True)


def test_a_font_in_the_library_draws_what_ours_cannot(library):
    report = signed(library, text="Sign ᚁ seen.")
    assert "Sign [U+1681] seen." in pdf_text(exported(library, report, "pdf"))
    (library.folder / "fonts").mkdir()
    shutil.copy(Path(get_data_path()) / "fonts/ttf/DejaVuSans.ttf", library.folder / "fonts")
    assert "Sign ᚁ seen." in pdf_text(exported(library, report, "pdf"))


def test_half_of_a_surrogate_pair_is_marked(library):
    report = signed(library)
    with library.opened() as store:
        document = load_document(store, report.uid)
    site = replace(report.sites[0], text="a\ud83d", grades={"retinopathy": "\udc00"})
    document = replace(document, versions=(replace(report, sites=(site,), signer="\ud800"),))
    assert b"a[U+D83D]" in json.dumps(report_fhir(document), ensure_ascii=False).encode()
    assert "a[U+D83D]" in str(report_sr(document))


@settings(max_examples=15, phases=[Phase.generate])  # shrinking would take minutes
@given(text=WORDS, name=TEXTS, patient=TEXTS, issuer=TEXTS, by=WORDS, reason=WORDS, head=TEXTS)
def test_any_text_goes_out(tmp_path_factory, text, name, patient, issuer, by, reason, head):
    folder = tmp_path_factory.mktemp("any")
    library = new_library(folder / "library").acting_as(by)
    escaped = "".join(f"\\U{ord(each):08X}" for each in head)
    letterhead = f'[letterhead]\nname = "{escaped}"\naddress = "{escaped}"\nlogo = "{escaped}"'
    (library.folder / "clinic.toml").write_text(letterhead)
    first = signed(library, text=text, name=name, patient=f"7{patient}", issuer=issuer)
    second = amend(library, first, reason, grade="none", keywords=[text])
    for report in (first, second):
        assert library.export_report(report.uid, "pdf")[1].startswith(b"%PDF")
        assert dciodvfy_errors(exported(library, report, "sr"), folder) == []
    assert exported(library, second, "letter").startswith(b"%PDF")
    assert dciodvfy_errors(exported(library, second, "dicom-pdf"), folder) == []
    assert ': ""' not in json.dumps(json.loads(exported(library, second, "fhir")))


def test_very_long_input_loses_nothing(tmp_path):
    grade = "a grade of many words " * 5 + "end"
    library = new_library(tmp_path / "library", f"none,{grade}")
    first = signed(library, grade=grade, text="Z" * 5000, name="Ж" * 200, patient="9" * 200)
    second = amend(library, first, "why " * 4000 + "therefore", keywords=["again"])
    pdf, sr, _ = in_every_format(library, second)
    assert (pdf.count("Z"), pdf.count("why")) == (5000, 4000)
    assert all(piece in pdf for piece in ("therefore", "Signed electronically by".upper(), "Ben"))
    assert grade in sr
    assert dciodvfy_errors(exported(library, second, "sr"), tmp_path) == []


@pytest.mark.parametrize("content", [None, b"<svg/>", "cut short"])
def test_an_unusable_logo_holds_up_no_report(library, cli, tmp_path, content):
    logo = library.folder / "logo.png"
    if content == "cut short":
        Image.effect_noise((99, 99), 50).save(logo)
        content = logo.read_bytes()[:999]
    if content:
        logo.write_bytes(content)
    (library.folder / "clinic.toml").write_text('[letterhead]\nlogo = "logo.png"')
    signed(library)
    result = cli("export", library.folder, "--out", tmp_path / "out", "--format", ",".join(FORMATS))
    assert len(result.stdout.splitlines()) == len(FORMATS)
    assert "logo.png is no usable PNG or JPEG file" in result.stderr
