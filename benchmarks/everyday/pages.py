"""The actions in Chromium, from the last key to the frame that shows the result.

A control is pressed by Enter, since Playwright's click first waits for some frames of its own.
"""

import shutil
from contextlib import contextmanager
from functools import partial

from playwright.sync_api import sync_playwright

from benchmarks.everyday.room import ACCOUNT, serving

_SHOWS = """([selector, text]) => [...document.querySelectorAll(selector)].some((node) =>
    node.checkVisibility() && (node.naturalWidth ?? 1) > 0
    && RegExp(text).test(node.value || node.textContent))"""
_PATIENCE_MS, _JOB_MS = 20_000, 300_000
_JOBS = {"evaluate", "audit", "prune", "train", "export_starter"}

# A step takes the page and the clinic, gets ready, and returns what is then done.


def go(path):
    address = path if path.startswith("/static") else f"/libraries/eyes{path}"
    return lambda page, c: partial(page.goto, address.format_map(c), wait_until="commit")


def key(name):
    return lambda page, c: partial(page.keyboard.press, name)


def press(name, role="button", by="Enter"):
    def step(page, c):
        page.get_by_role(role, name=name).first.focus()
        return key(by)(page, c)

    return step


def unfold(selector):
    return lambda page, c: partial(page.locator(selector).first.press, "Enter")


def write(selector, text):
    def step(page, c):
        page.locator(selector).first.select_text()
        return partial(page.keyboard.insert_text, text.format_map(c))

    return step


def choose(selector, value):
    return lambda page, c: partial(page.locator(selector).first.select_option, value.format_map(c))


def upload(field, path):
    return lambda page, c: partial(page.locator(field).set_input_files, path.format_map(c))


def download(name):
    def fetch(page, enter):
        with page.expect_download():
            enter()

    return lambda page, c: partial(fetch, page, press(name, "link")(page, c))


def shown(selector, text=""):
    return lambda page, c: partial(page.wait_for_function, _SHOWS, arg=[selector, text])


def look(page, c):
    """A visit that has only just opened cannot be signed."""
    return partial(page.wait_for_timeout, 500)


def _visit(which):
    return go(f"/visits/{{{which}}}"), shown("#nearest img")


def _section(name):
    return go(f"/library#{name}"), shown("#totals", "in use")


def _told(text):
    return "#toasts", text


_WORKLIST = go(""), shown("#visits img")
_CASE = *_section("cases"), press("case "), shown("#case-title")
_FOLDER = upload("[data-input=folder]", "{new}")
_RETIRED = *_CASE, press("Retire"), shown("#case", "is retired")
_LETTERHEAD = go("/setup#letterhead"), shown("#preview"), write("[name=name]", "Eye clinic")
_ADDRESS = {"host": "127.0.0.1", "port": "{pacs_port}", "title": "PACS"}
_PACS = go("/setup#pacs"), *(write(f"#pacs-form [name={k}]", v) for k, v in _ADDRESS.items())
_STARTER = *_section("models"), write("[name=origin]", "Ours"), write("[name=licence]", "Any")
_METHODS = *_section("models"), unfold("#train summary"), choose("[name=features]", "{features}")

# The steps, of which the last is timed, and then the selector and the text of the result.
PAGES = {
    "static file": (go("/static/css/base.css"), ("pre", ".")),
    "worklist": (go(""), ("#visits img", "")),
    "worklist search": (*_WORKLIST, write("[name=patient]", "nobody"), ("#empty", "No visit")),
    "visit": (go("/visits/{waiting}"), ("#stage .picture", "")),
    "nearest cases": (go("/visits/{waiting}"), ("#nearest img", "")),
    "next visit": (*_visit("signed"), key("n"), _told("the next visit")),
    "spots": (*_visit("diseased"), key("h"), (".pane .ring", "")),
    "similar_regions": (
        *(*_visit("waiting"), key("r"), key("Enter")),
        ("#strip:has(#nearest .thumb)", "marked"),
    ),
    "save": (*_visit("waiting"), write("#impression", "Stable."), ("#saved", "^Saved")),
    "new draft": (
        *(*_visit("waiting"), key("k"), write(":focus", "no NVD or NVE, ?drusen"), key("Enter")),
        (".card textarea", "[Nn]ew vessels"),
    ),
    "set_record": (
        *(*_visit("waiting"), key("p"), write("#record [name=name]", "Ana Silva"), key("Enter")),
        ("#patient", "Silva"),
    ),
    "join": (*_visit("one_of_two"), key("v"), press("Join it"), _told("now one")),
    "detach": (*_visit("waiting"), press("Take out"), press("Take it out"), _told("unassigned")),
    "dismiss": (*_visit("waiting"), press("Dismiss"), press("Dismiss it"), _told("Dismissed")),
    "reopen": (go("/visits/{dismissed}"), press("Put back"), _told("back on the worklist")),
    "sign": (*_visit("assessed"), look, key("F2"), press("I have checked"), _told("Signed")),
    "begin_amendment": (*_visit("signed"), key("a"), _told("You are amending")),
    "discard_amendment": (*_visit("amending"), press("Discard"), press("Discard it"), _told("dis")),
    "export_report": (*_visit("signed"), download("PDF"), None),
    "follow_ups": (go("/due"), ("#follow-ups tbody tr", "")),
    "close_follow_up": (go("/due"), press("Close the follow-up"), (".badge", "Closed")),
    "confirm_removal": (*_WORKLIST, press("Remove it"), press("They are gone"), _told("noted")),
    "log": (go("/log"), ("tbody tr", "")),
    "log search": (
        *(go("/log"), shown("tbody tr"), write("[name=subject]", "{patient}"), key("Enter")),
        ("#about", "Found under"),
    ),
    "cases": (go("/library"), ("#tiles img", "")),
    "cases search": (*_section("cases"), write("[name=text]", "nobody"), ("#no-cases", "No case")),
    "map": (go("/library"), ("#map-note", "look alike")),
    "case": (*_section("cases"), press("case "), ("#case img", "")),
    "regrade": (
        *_CASE,
        choose("#case select", "proliferative"),
        press("Regrade"),
        ("#case", "now has"),
    ),
    "reword": (
        *(*_CASE, press("Edit the keywords"), write("#case textarea", "drusen"), press("Save")),
        ("#case", "are saved"),
    ),
    "retire": (*_CASE, press("Retire"), ("#case", "is retired")),
    "reinstate": (*_RETIRED, press("Restore"), ("#case", "in use again")),
    "undo": (*_RETIRED, press("Undo"), ("#case", "is undone")),
    "settings": (go("/setup#pacs"), ("#pacs-state", "PACS")),
    "preview_letterhead": (go("/setup#letterhead"), ("#preview", "")),
    "change_settings": (*_LETTERHEAD, key("Enter"), (".told", "Saved, and in use")),
    "check_pacs": (*_PACS, press("Test with"), (".told", "takes our reports")),
    "protocol": (go("/setup"), ("#in-use", "Findings")),
    "use_protocol": (
        *(go("/setup"), press("Diabetic eye", "radio", "Space"), press("Use it")),
        ("#notes", "in use"),
    ),
    "agreement": (go("/library#evaluation"), ("#agreement", "Grades changed")),
    "evaluate": (*_section("evaluation"), press("Evaluate"), ("#figures", "Evaluated")),
    "audit": (*_section("audit"), press("Audit the cases"), ("#audit-state", "left from")),
    "accept_audit_entry": (*_section("audit"), press("It is right"), _told("Accepted")),
    "reopen_audit_entry": (*_section("audit"), press("It is right"), press("Undo"), _told("No lo")),
    "prune": (*_section("pruning"), press("Plan the pruning"), ("#curve", "The plan")),
    "apply_pruning": (*_section("pruning"), press("Retire"), _told("retired")),
    "undo_pruning": (*_section("pruning"), press("Undo the pruning"), _told("restored")),
    "add": (*_section("add"), _FOLDER, press("Add to the library"), ("#added", "Added")),
    "take_back": (*_section("add"), press("Take back"), press("Delete them"), _told("taken back")),
    "models": (go("/library#models"), ("#models-list article", "")),
    "export_starter": (*_STARTER, press("Make a starter"), ("#exported", "Download")),
    "train": (*_METHODS, press("Train a new model"), _told("has finished")),
    "use_model": (*_section("models"), press("to model"), _told("is in use")),
    "delete_model": (*_section("models"), press("Delete"), press("Delete it"), _told("deleted")),
    "queue": (*_WORKLIST, key("u"), _FOLDER, press("Put on the worklist"), ("dialog h2", "queued")),
}
_NEEDS = {
    "accept_audit_entry": "audit",
    "reopen_audit_entry": "audit",
    "apply_pruning": "prune",
    "undo_pruning": "apply_pruning",
    "take_back": "add",
}


@contextmanager
def in_browser(c):
    """Gives a function that times an action. They all share one server and one library."""
    with serving(c.folder) as room, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-background-networking", "--disable-component-update"],
        )
        context, done = browser.new_context(base_url=room.origin), set()
        context.set_default_timeout(_PATIENCE_MS)
        context.request.post("/api/sign-in", data=ACCOUNT)
        page = context.new_page()

        def cost(name):
            if name in _NEEDS and _NEEDS[name] not in done:
                cost(_NEEDS[name])
            *steps, last, result = PAGES[name]
            page.goto("/static/icon.svg")  # so that nothing of the last page is left
            for step in steps:
                step(page, c)()
            assert not (result and page.evaluate(_SHOWS, result)), "It shows too early."
            act = last(page, c)
            room.wait_until_idle()
            done.add(name)
            return room.cost_of(_until_shown, page, act, result, _JOB_MS if name in _JOBS else None)

        yield cost


def _until_shown(page, act, result, patience):
    act()
    if result:
        page.wait_for_function(_SHOWS, arg=result, timeout=patience)
