"""Ten readers at once, with and without a training: python -m benchmarks.reading_room LIBRARY TABLE

It serves a copy of the trained LIBRARY with `caselight serve`, and queues TABLE's test rows. Each
reader asks for what the reading page asks for, types, and signs. In the end the server is killed,
and every report that it confirmed must be there. The peer is a static file from the same server
under the same load. Times are wall times over HTTP, without the browser's own drawing.
"""

import argparse
import http.client
import itertools
import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from caselight.clinic.worklist.queueing import queue
from caselight.domain.record import Eye, Record
from caselight.intake.sources import SourceOptions, gather
from caselight.server.accounts import Accounts
from caselight.store.accounts import Role
from caselight.store.store import Store

OUT = Path(__file__).parent / "out"
PASSWORD = "only for this benchmark"
PAGES = {
    "worklist": ("POST", "worklist/search", {}),
    "signed visits": ("POST", "worklist/search", {"state": "signed"}),
    "search for a patient": ("POST", "worklist/search", {"state": "all", "patient": "17"}),
    "follow-ups": ("GET", "follow-ups", None),
    "cases": ("POST", "cases/search", {}),
    "search in cases": ("POST", "cases/search", {"text": "haemorrhage"}),
    "counts of cases": ("GET", "cases/counts", None),
    "map": ("GET", "cases/map", None),
    "keywords": ("GET", "keywords", None),
    "log": ("POST", "log/search", {}),
}


class Browser:
    """One signed-in reader's connection."""

    def __init__(self, port, name):
        self.name, self.headers = name, {"Content-Type": "application/json"}
        self.connection = http.client.HTTPConnection("127.0.0.1", port)
        self.call("POST", "/api/sign-in", {"name": name, "password": PASSWORD})

    def call(self, method, path, body=None):
        path = path if path.startswith("/") else f"/api/libraries/library/{path}"
        self.connection.request(
            method, path, None if body is None else json.dumps(body), self.headers
        )
        answer = self.connection.getresponse()
        content = answer.read()
        assert answer.status < 300, (method, path, answer.status, content)
        if cookie := answer.getheader("Set-Cookie"):
            self.headers["Cookie"] = cookie.split(";")[0]
        is_json = content and answer.getheader("Content-Type") == "application/json"
        return json.loads(content) if is_json else content


@contextmanager
def timed(times, name):
    start = time.perf_counter()
    yield
    times[name].append(1000 * (time.perf_counter() - start))


def read_visit(browser, times, pause):
    """Returns the uid of the signed report, and what was typed into it."""
    with timed(times, "static file"):
        browser.call("GET", "/static/css/base.css")
    with timed(times, "next visit, with its nearest cases"):
        with timed(times, "next visit"):
            visit = browser.call("POST", "worklist/next", {})
            for image in visit["images"]:
                browser.call("GET", f"images/{image['id']}/picture?size=screen")
        first, path = visit["images"][0], f"visits/{visit['id']}"
        for near in browser.call("GET", f"images/{first['id']}/nearest"):
            browser.call("GET", f"similar-cases/{near['case']}/picture?size=thumbnail")
    for image in visit["images"]:
        browser.call("GET", f"images/{image['id']}/picture?size=full")

    def edit(changes):
        time.sleep(pause())
        with timed(times, "saving an edit"):
            return browser.call("PATCH", path, {"revision": visit["revision"], "sites": changes})

    visit = edit({first["site"]: {"keywords": ["hazy view, no NVD or NVE, ?drusen"]}})
    with timed(times, "a new draft"):
        visit = browser.call("POST", f"{path}/reading")
    for words in ("Seen", "Seen by", f"Seen by {browser.name} as visit {visit['id']}."):
        visit = edit({site["name"]: {"text": words} for site in visit["sites"]})
    browser.call("POST", f"{path}/presence")
    with timed(times, "signing"):
        body = {"revision": visit["revision"], "confirmed": True}
        return browser.call("POST", f"{path}/sign", body)["uid"], words


def read_together(port, arguments, signed, meanwhile):
    times = defaultdict(list)

    def work(browser):
        chance = random.Random(browser.name)

        def pause():
            return chance.uniform(0, arguments.seconds_a_visit / 2)

        time.sleep(2 * pause())
        for _ in range(arguments.visits):
            uid, words = read_visit(browser, times, pause)
            signed[uid] = words

    browsers = [Browser(port, f"reader {number}") for number in range(arguments.readers)]
    with ThreadPoolExecutor(len(browsers)) as pool:
        running = [pool.submit(work, browser) for browser in browsers]
        while not all(each.done() for each in running):
            meanwhile()
            time.sleep(1)
        for each in running:
            each.result()
    peer = np.percentile(times["static file"], 95)
    return {
        name: {
            "count": len(each),
            "median_ms": round(np.median(each), 1),
            "p95_ms": round(np.percentile(each, 95), 1),
            "p95_against_static": round(np.percentile(each, 95) / peer, 1),
        }
        for name, each in times.items()
    }


def prepare(folder, arguments):
    shutil.copytree(arguments.library, folder)
    with closing(Store(folder)) as store:
        accounts = Accounts(store)
        token = accounts.accept_invitation(accounts.invite_administrator(), "benchmark", PASSWORD)
        for number in range(arguments.readers):
            by = accounts.identify(token, active=False)
            accounts.create(by, f"reader {number}", Role.READER, PASSWORD)
        options = SourceOptions(split=("test",), answers=False)
        with gather([arguments.table], options) as found:
            count = 2 * arguments.readers * arguments.visits
            queue(store, list(pairs(found.entries, count)))
        grow(store, arguments.grow)


def pairs(entries, visits):
    """Two images a visit, under new ids, so that a small table can be used over again."""
    images = itertools.cycle(entries)
    for number in range(visits):
        for eye in Eye:
            yield replace(next(images), keywords=(), record=Record(f"new {number}", eye=eye))


def grow(store, cases):
    """Repeat the cases under other ids, and give each repeat a dismissed visit."""
    with store.database.write() as db:
        present = db.exec_driver_sql("SELECT count(*) FROM cases").scalar()
        for turn in range(-(-(cases - present) // present)):
            db.exec_driver_sql(
                "INSERT INTO cases (image, source, patient, eye, keywords, grade, report, signed) "
                "SELECT image, source, 'repeat ' || ? || ' ' || id, eye, keywords, grade, report, "
                "0 FROM cases ORDER BY id LIMIT ?",
                (turn, min(present, cases - present * (turn + 1))),
            )
        db.exec_driver_sql(
            "INSERT INTO visits (patient, state, urgency, queued_at, changed_at, revision, due, "
            "edited_revision) SELECT patient, 'dismissed', 0, '2020', '2020', 1, 0, 1 FROM cases "
            "WHERE patient LIKE 'repeat %'"
        )
        db.exec_driver_sql(
            "INSERT INTO visit_images (visit_id, image, source, eye, due) "
            "SELECT visits.id, image, source, eye, 0 "
            "FROM visits JOIN cases USING (patient) WHERE patient LIKE 'repeat %'"
        )


@contextmanager
def serving(folder):
    command = [sys.executable, "-m", "caselight", "serve", folder, "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            yield next(int(at[1]) for line in server.stdout if (at := re.search(r":(\d+)/ ", line)))
        finally:
            server.kill()


def measure(port, arguments, signed):
    administrator, times = Browser(port, "benchmark"), defaultdict(list)
    while administrator.call(*PAGES["worklist"])["unread_images"]:
        assert not (problem := administrator.call("GET", "/api/libraries")[0]["problem"]), problem
        time.sleep(1)

    def keep_training():
        job = administrator.call("GET", "job")
        assert job is None or job["state"] in ("running", "done"), job
        if job is None or job["state"] == "done":
            administrator.call("POST", "jobs/train", {})

    idle = read_together(port, arguments, signed, lambda: administrator.call(*PAGES["worklist"]))
    for name, request in list(PAGES.items()) * 5:
        with timed(times, name):
            administrator.call(*request)
    return {
        "cases": sum(count["cases"] for count in administrator.call("GET", "cases/counts")),
        "idle": idle,
        "training": read_together(port, arguments, signed, keep_training),
        "pages_median_ms": {name: round(np.median(each), 1) for name, each in times.items()},
    }


def losses(folder, signed):
    with closing(Store(folder)) as store, store.read() as db:
        reports = {report.uid: report for report in db.reports.all()}
        cases = {(c.image, c.record.patient): c.report for c in db.cases.all() if c.signed}

    def is_whole(uid, words):
        return uid in reports and all(
            part.text == words
            and (not part.grade or cases.get((part.image, reports[uid].record.patient)) == words)
            for part in reports[uid].parts
        )

    return sum(not is_whole(uid, words) for uid, words in signed.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("table", type=Path)
    parser.add_argument("--readers", type=int, default=10)
    parser.add_argument("--visits", type=int, default=10, help="for each reader, in each phase")
    parser.add_argument("--seconds-a-visit", type=float, default=6)
    parser.add_argument("--grow", type=int, default=0, help="repeat cases until there are so many")
    arguments, signed = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "library")
        prepare(folder, arguments)
        with serving(folder) as port:
            result = measure(port, arguments, signed)
        result |= {"signed": len(signed), "lost": losses(folder, signed)}
    OUT.mkdir(exist_ok=True)
    (OUT / "reading_room.json").write_text(json.dumps(result, indent=2))
    for phase in ("idle", "training"):
        for name, figures in result.pop(phase).items():
            print(f"{phase:9}{name:36}", *(f"{key} {value:<7}" for key, value in figures.items()))
    print(json.dumps(result, indent=2))
    sys.exit(1 if result["lost"] else 0)


if __name__ == "__main__":
    main()
