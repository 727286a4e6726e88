"""What the pages say of a report's way to the PACS."""

from playwright.sync_api import expect

from caselight import Library
from tests.exchange.clinic import move, running_pacs, signed
from tests.web.running import READER, Server


def test_a_misfiled_report_is_a_task_on_both_pages_until_it_is_confirmed(library, new_page):
    eyes = Library(library)
    with running_pacs(library) as (answers, sent):
        wrong = signed(eyes, patient="MRN-A", name="Zelda Quist")
        warned = signed(eyes, patient="MRN-C")
        answers += [0, 0, 0xB000]
        eyes.deliver()
        move(eyes, wrong, patient="MRN-B")
        with Server(library) as server:
            worklist, visit = new_page(server, READER), new_page(server, READER)
            worklist.goto("/libraries/eyes")
            worklist.locator("[name=state][value=signed]").check(force=True)
            expect(worklist.locator("#notices")).to_contain_text("under ID MRN-A (Zelda Quist)")
            rows = worklist.locator("#visits tbody tr")
            expect(rows.filter(has_text="MRN-B")).to_contain_text("Remove from the PACS")
            expect(rows.filter(has_text="MRN-C")).to_contain_text("Delivered with a warning")
            visit.goto(f"/libraries/eyes/visits/{warned.visit}")
            expect(visit.locator("#versions")).to_contain_text("changed some attributes")

            visit.goto(f"/libraries/eyes/visits/{wrong.visit}")
            task = visit.get_by_role("button", name="Remove it there")
            task.click()
            expect(visit.get_by_role("dialog")).to_contain_text(sent[0].SOPInstanceUID)
            visit.keyboard.press("Enter")  # a stray key confirms nothing
            task.click()
            assert len(eyes.removals()) == 1
            visit.get_by_role("button", name="They are gone from the PACS").click()
            expect(visit.locator("#versions")).to_contain_text("from the PACS was confirmed")
            expect(worklist.locator("#notices")).not_to_contain_text("MRN-A")
    with eyes.opened() as store:
        log = store.ask(lambda db: db.log.search(by=READER))
    assert any("confirmed the removal" in entry.action for entry in log)
