"""Work that strains one part: many reports, a long visit, a long text, many models, two backups.

Each function takes the clinic, and gives a name with each cost, or each size in bytes.
"""

import csv
import os
import random
import shutil
from collections import defaultdict
from statistics import median

import numpy as np
from PIL import Image

from benchmarks.everyday.clinic import write_table
from benchmarks.everyday.room import serving
from benchmarks.everyday.timing import Cost, cost_of, run
from benchmarks.judging import rows_of
from caselight import Library

_TRIES, _DRAFTS = 9, 49


def reports(c):
    """Each report has a picture of noise, since `iu` has none."""
    with (c.data / "iu" / "reports.csv").open(encoding="utf-8-sig") as table:
        originals = list(csv.DictReader(table))
    known = [row for row in originals if row["split"] != "test"]
    rows, folder, noise = _recombined(known, 1000 * c.times), c.out, np.random.default_rng(0)
    table = write_table(folder / "cases.csv", rows)
    for name in ("new.png", *(row["image"] for row in rows)):
        Image.fromarray(noise.integers(40, 216, (32, 32, 3), np.uint8)).save(folder / name)
    (library := Library(folder / "chest")).add(table)
    yield "`train` on 1,000 → 10,000 reports", cost_of(library.train, drafter_features="pixels")

    library.queue(folder / "new.png", patient="new")
    # Each line once, since the same keywords again need no new draft.
    lines = [*{row["keywords"]: None for row in originals if row["split"] == "test"}][:_DRAFTS]
    with serving(library.folder) as room:
        room.wait_until_idle()
        costs = []
        for line in lines:
            _edit(room, 1, keywords=[line])
            costs.append(room.cost_of(room.ask, "POST", "visits/1/reading"))
    yield "One draft in that library", _median(costs)


def _recombined(rows, count):
    """Each new report has half of one's sentences, and half of another's with the same keywords."""
    chance, alike = random.Random(0), defaultdict(list)
    for row in rows:
        alike[row["keywords"]].append(row)
    made = []
    for number, row in enumerate(chance.choices(rows, k=count)):
        other = chance.choice(alike[row["keywords"]] + alike["normal"])
        own, theirs = (each["report"].rstrip(".").split(". ") for each in (row, other))
        sentences = dict.fromkeys([*own, *chance.sample(theirs, len(theirs) // 2)])
        report = ". ".join(sentences) + "."
        made.append(row | {"image": f"{number}.png", "patient": number, "report": report})
    return made


def stills(c):
    """The model is a quick one, which makes no difference once the stills are read."""
    rows, library = rows_of(c.data / "edd"), Library(c.out)
    cases = [{"image": row["file"], "grade": row["finding"]} for row in rows[-40:]]
    library.add(write_table(c.out / "cases.csv", cases))
    library.train(grader="pca", features="pixels")
    library.queue(*(row["file"] for row in rows[: 10 * c.times]), patient="1", date="2024-03-05")
    with serving(library.folder) as room:
        room.wait_until_idle()
        opening = [room.cost_of(room.ask, "GET", "visits/1") for _ in range(_TRIES)]
        yield "Opening a visit of 10 → 100 stills", _median(opening)
        yield "Saving it", _median([_edit(room, 1, text=f"Seen {n} times.") for n in range(_TRIES)])


def long_text(c):
    words = "mild retinopathy with hard exudates, no new vessels, left worse than right, " * 200
    with serving(c.folder) as room:
        visit, length = c.waiting, 1200 * c.times
        costs = [_edit(room, visit, text=words[n : n + length]) for n in range(_TRIES)]
    yield "Saving 1,200 → 12,000 characters with no full stop", _median(costs)


def second_backup(c):
    """In the day between them, new cases are added, and a visit is signed."""
    c.library.backup((backups := c.out) / "first")
    before = _bytes_in(backups)
    c.library.add(c.new)
    c.library.sign(*c.latest(c.assessed), confirmed=True)
    c.library.backup(backups / "second")
    yield "The first `backup`", before
    yield "What a second one writes", _bytes_in(backups) - before


def demo(c):
    alone = dict.fromkeys(("CASELIGHT_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    yield "`demo` on one thread", cost_of(run, "caselight", "demo", c.out, env=os.environ | alone)


def many_models(c):
    library = Library(c.out, notes=c.library.notes)
    library.add(c.first_forty, protocol="diabetic-eye")
    shutil.copytree(c.folder / "cache", library.folder / "cache", dirs_exist_ok=True)
    library.train()
    yield "`models/` after one training on 40 cases", _bytes_in(library.folder / "models")
    for _ in range(19):
        library.train()
    yield "After twenty", _bytes_in(library.folder / "models")


STRAINS = {
    each.__name__: each for each in (reports, stills, long_text, second_backup, demo, many_models)
}
OF_ONE_SIZE = {"demo", "many_models"}


def _edit(room, number, **changes):
    visit = room.ask("GET", f"visits/{number}")
    site = next(site["name"] for site in visit["sites"] if site["images"])
    body = {"revision": visit["revision"], "sites": {site: changes}}
    return room.cost_of(room.ask, "PATCH", f"visits/{number}", body)


def _median(costs):
    """CPU time is the mean, since another process's is known only to a hundredth of a second."""
    return Cost(median(cost.wall for cost in costs), sum(cost.cpu for cost in costs) / len(costs))


def _bytes_in(folder):
    """A file with several names counts once."""
    files = (path.stat() for path in folder.rglob("*") if path.is_file())
    return sum({file.st_ino: file.st_size for file in files}.values())
