"""Visits of several images to a site, such as the demo's, in real Chromium."""

import csv
import io
import re
import shutil
import uuid
from contextlib import closing, contextmanager

import pytest
import sqlalchemy as sa
from playwright.sync_api import expect
from pypdf import PdfReader

from caselight import Library
from caselight.demo.demonstration import learn
from caselight.demo.visits import draw_endoscopy, draw_screening
from caselight.domain.reading import Reading, Status
from caselight.store import room_schema
from tests.clinic.visits import entry, eye_library, queued_visit, signed_report
from tests.coloured_cases import write_table
from tests.exchange.clinic import dciodvfy_errors
from tests.web.doctor import assert_accessible, press, press_sign, wait_for_drafts
from tests.web.running import READER, Server, with_accounts


@pytest.fixture
def clinic(new_page, tmp_path):
    """Serves one of the demo's libraries, and uploads the visits that it has not seen."""

    @contextmanager
    def opened(draw, protocol):
        table = draw(tmp_path / "cases")
        with learn(tmp_path / "clinic", table, protocol).opened() as store:
            with_accounts(store)
        rows = list(csv.DictReader(io.StringIO(table.read_text())))
        (new := tmp_path / "new").mkdir()
        visits = []
        for row in (row for row in rows if row["split"] == "test"):
            shutil.copy(table.parent / row["image"], new)
            record = {name: row.get(name, "") for name in ("patient", "date", "eye")}
            visits.append({"image": row["image"].removeprefix("images/"), **record})
        write_table(new / "visits.csv", visits)
        with Server(tmp_path / "clinic") as server:
            page = new_page(server, READER)
            page.goto("/")
            page.locator("[data-input=folder]").set_input_files(new)
            page.get_by_role("button", name="Put on the worklist").click()
            page.get_by_role("dialog", name="queued").get_by_role("button").click()
            patients = len({visit["patient"] for visit in visits})
            expect(page.locator("#visits .outcome")).to_have_count(patients)
            expect(page.locator("#progress")).to_be_hidden()
            yield page

    return opened


def downloaded(page, format):
    with page.expect_download() as download:
        page.locator(f"#versions a[href$='/{format}']").first.click()
    return download.value.path().read_bytes()


def letter(page):
    pages = PdfReader(io.BytesIO(downloaded(page, "letter"))).pages
    return " ".join(" ".join(each.extract_text() for each in pages).split())


def reports(folder):
    with Library(folder / "clinic").opened() as store:
        return store.ask(lambda db: db.reports.all())


def test_a_two_field_screening_visit_from_upload_to_letter_and_amendment(clinic, tmp_path):
    with clinic(draw_screening, "diabetic-eye") as page:
        urgent, one_eye, normal = page.locator("#visits tbody tr").all()
        expect(urgent).to_contain_text(re.compile("Refer urgently.*at once"))
        expect(one_eye).to_contain_text(re.compile("Left eyeModerate.*model.*Right eyeNo diabetic"))
        assert_accessible(page)

        normal.click()
        expect(page.locator("#stage .picture")).to_have_count(4)
        expect(page.locator("#action option:checked")).to_have_text("Routine screening")
        for part in ("#patient", "#impression", "#outcome", ".card >> nth=0", ".card >> nth=1"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
        press_sign(page)
        expect(page.locator("#action option:checked")).to_contain_text("Refer urgently")

        press(page, "n")
        expect(page.locator("#impression")).to_have_value(re.compile("^Left eye: Moderate"))
        left = page.get_by_role("article", name="Left eye")
        expect(left.locator(".scale.proposed")).to_have_count(2)
        press(page, "u s y t ArrowDown Space ArrowRight Space Space")
        expect(left.locator(".scale.proposed")).to_have_count(0)
        assert_accessible(page)
        press(page, "Escape d End")
        press_sign(page)
        expect(page.get_by_label("Why this outcome?")).to_be_focused()
        page.keyboard.type("The only eye that sees.")
        assert_accessible(page)
        press_sign(page)
        expect(page.locator("#visits tbody tr")).to_have_count(1)

        page.go_back()
        expect(page.locator("#outcome")).to_contain_text(re.compile("urgently.*only eye", re.S))
        assert "You need to see an eye specialist" in letter(page)
        assert dciodvfy_errors(downloaded(page, "sr"), tmp_path) == []
        press(page, "a")
        page.get_by_label("Why is it amended?").fill("Both eyes see.")
        press(page, "Escape d Home")
        press_sign(page)
        expect(page.locator("#versions")).to_contain_text("Amendment 1")
        assert "You should see an eye specialist" in letter(page)
        assert dciodvfy_errors(downloaded(page, "sr"), tmp_path) == []
        assert_accessible(page)

        page.goto("/libraries/clinic/due")
        row = page.get_by_role("row", name="Refer to an ophthalmologist")
        expect(row).to_contain_text("days overdue")
        assert_accessible(page)
        row.get_by_role("button", name="Close").click()
        row.get_by_role("button", name="Reopen").click()
        expect(row).to_contain_text("days overdue")
        row.get_by_role("button", name="Close").click()
        expect(row).to_contain_text("Closed")
        row.get_by_role("link").click()
        page.get_by_role("button", name="Reopen it").click()
        expect(page.locator("#closed")).to_be_hidden()
        page.get_by_role("link", name="Worklist").click()
        expect(page.locator("#overdue")).to_be_visible()

    routine, first, amended = reports(tmp_path)
    actions = [report.outcome.action for report in (routine, first, amended)]
    assert actions == ["rescreen", "refer_urgently", "refer"]
    right, left = amended.sites
    assert (right.gradable, left.grades["retinopathy"], len(left.images)) == (False, "moderate", 2)
    ticked = {"hard exudates": "present", "cotton wool spots": "absent"}
    assert ticked.items() <= left.findings.items()


def test_a_twelve_still_procedure_from_upload_to_letter_and_amendment(clinic, tmp_path):
    with clinic(draw_endoscopy, "upper-endoscopy") as page:
        expect(page.locator("#visits tbody tr").first).to_contain_text(
            "EsophagusLos Angeles grade C"
        )
        press(page, "n")
        headings = ["Esophagus 3, 2 to print", "Stomach 6, 2 to print", "Duodenum 3, 2 to print"]
        expect(page.locator("#stills h2")).to_have_text(headings)
        for still in page.locator(".still").all():
            expect(still).to_be_in_viewport(ratio=0.99)

        page.get_by_role("button", name="Stomach, image 6").click()
        press(page, "Shift+P g Shift+S k")
        page.keyboard.type("antral ulcer, Forrest III\n")
        press(page, "Escape Shift+O")
        expect(page.locator("#impression")).to_have_value(re.compile("Duodenum: Normal"))
        wait_for_drafts(page)
        expect(page.locator("#stills h2").last).to_contain_text("Duodenum 4")
        expect(page.get_by_role("article", name="Duodenum")).to_contain_text("like the stomach")
        press(page, "Shift+E Control+End")
        page.keyboard.type("\nBiopsies were taken.")
        expect(page.get_by_role("button", name="Follow the cards again")).to_be_visible()
        assert_accessible(page)
        press_sign(page)
        expect(page.locator("#toasts")).to_contain_text("Signed.")

        page.go_back()
        expect(page.locator("#signed-outcome")).to_have_text("Treat, then repeat the endoscopy")
        assert "There is an ulcer in your stomach." in letter(page)
        assert dciodvfy_errors(downloaded(page, "sr"), tmp_path) == []
        press(page, "a")
        page.get_by_label("Duodenum: keywords").fill("active bleeding")
        page.get_by_label("Why is it amended?").fill("The bleeding was left out.")
        press_sign(page)
        expect(page.get_by_role("dialog")).to_contain_text("Duodenum: the text calls it normal")
        page.keyboard.press("Enter")
        expect(page.locator("#signed-outcome")).to_have_text("Refer urgently")
        assert dciodvfy_errors(downloaded(page, "sr"), tmp_path) == []
        assert_accessible(page)

    first, amended = reports(tmp_path)
    assert [len(site.images) for site in first.sites] == [3, 5, 4]
    assert first.sites[2].images[0] in first.sites[2].printed
    assert [site.normal for site in (*first.sites, amended.sites[2])] == [False, False, True, False]
    assert first.impression.endswith("Biopsies were taken.")


@pytest.fixture
def without_model(new_page, tmp_path):
    """A store, and a page of its reading room."""
    with closing(eye_library(tmp_path / "eyes")) as store:
        with_accounts(store)
        with Server(store.folder) as server:
            yield store, new_page(server, READER)


def test_accepting_the_model_keeps_a_referral_that_rests_on_its_doubt(without_model, tmp_path):
    store, page = without_model
    visit = queued_visit(store, entry(tmp_path))
    chances = {"mild": 0.6, "moderate": 0.4}
    with store.write() as db:
        reading = Reading("", Status.READ, grade="mild", probabilities=chances, refer=True)
        db.visits.set_reading(visit.images[0].id, reading)
    page.goto("/libraries/eyes/visits/1")
    expect(page.locator(".doubt")).to_be_visible()
    press(page, "y m")
    expect(page.locator("#saved")).to_have_text("Saved")
    expect(page.locator("#action option:checked")).to_have_text("Refer to an ophthalmologist")
    press(page, "1")
    expect(page.locator("#action option:checked")).to_have_text("Routine screening")
    expect(page.locator(".doubt")).to_have_count(0)


def test_a_report_that_was_signed_image_by_image_shows_each_part(without_model, tmp_path):
    store, page = without_model
    signed_report(store, entry(tmp_path), entry(tmp_path))
    with store.database.write() as db:
        row = dict(db.execute(sa.select(room_schema.reports)).mappings().one())
        kept = ("visit", "record", "parts", "signer", "signed_at")
        new = {"uid": str(uuid.uuid4()), "version": 2}
        content = {key: row["content"][key] for key in kept} | new | {"reason": "As released."}
        content["parts"][1] |= {"grade": "severe", "text": "Beading."}
        db.execute(sa.insert(room_schema.reports), row | new | {"content": content})
    page.goto("/libraries/eyes/visits/1")
    expect(page.locator(".card .grades")).to_have_text(["mild", "severe"])
    expect(page.get_by_label("Right eye, image 1: report")).to_have_value("A few microaneurysms.")
    expect(page.get_by_label("Right eye, image 2: report")).to_have_value("Beading.")
    expect(page.locator("#outcome")).to_be_hidden()
