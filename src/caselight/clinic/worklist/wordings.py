"""Keeping each text that is overwritten, that collided, or that was typed and not entered."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from itertools import takewhile

from caselight.assessment.sites import Site, sites_of
from caselight.domain.change import Field, Values, Wording
from caselight.domain.protocol import Protocol
from caselight.domain.report import Report
from caselight.domain.timestamps import now
from caselight.domain.visit import Visit
from caselight.store.transaction import Transaction
from caselight.text.merging import statements

_LONGEST_SLIP = 20  # characters that a writer takes back of their own, as in mending a word
_LONGEST_PAUSE_SECONDS = 10
_WORD = re.compile(r"\w+")
_statements = lru_cache(maxsize=1024)(statements)  # each save asks about all earlier texts again


def site_meant(
    sites: Sequence[Site], name: str | None, images: Sequence[int], protocol: Protocol
) -> Site | None:
    """Returns the site that now has these images, whatever it is called. An organ stays itself."""
    holders = [site for site in sites if any(image.id in images for image in site.images)]
    namesakes = [s for s in (sites if name in protocol.organs else holders) if s.name == name]
    return next(iter(namesakes or holders), None)


def wordings_in(
    values: Values, site: str | None = None, images: Sequence[int] = ()
) -> Iterator[Wording]:
    """Gives the texts among an edit's values."""
    texts: dict[Field, str | None] = {
        "text": values.get("text"),
        "keywords": "\n".join(values.get("keywords", ())),
        "impression": values.get("impression"),
        "outcome": (values.get("outcome") or {}).get("reason"),
        "reason": values.get("reason"),
    }
    for field, text in texts.items():
        if text and text.strip():
            yield Wording(field, text, site, tuple(images))


class Wordings:
    """A visit's texts: those that stand, and those that the library has kept."""

    def __init__(self, db: Transaction, visit: Visit) -> None:
        self._db, self._visit, self._protocol = db, visit, db.settings.protocol
        self._sites = sites_of(visit, self._protocol)

    def site_of(self, wording: Wording) -> Site | None:
        return site_meant(self._sites, wording.site, wording.images, self._protocol)

    def standing(self) -> list[Wording]:
        decided = self._visit.decisions
        outcome = decided.outcome and {"reason": decided.outcome.reason}
        own = {"impression": decided.impression, "outcome": outcome, "reason": self._visit.reason}
        found = [*wordings_in(own)]
        for site in self._sites:
            said = {"text": site.notes.text, "keywords": site.notes.keywords}
            found += wordings_in(said, site.name, [image.id for image in site.images])
        return found

    def set_aside(self) -> list[Wording]:
        """Returns those that say something that the visit does not say now, the latest first."""
        standing = {self._place(each): _parts(each) for each in self.standing()}
        kept = reversed(self._db.wordings.of_visit(self._visit.id))
        signed = {("reason", each.reason) for each in self._db.reports.of_visit(self._visit.id)}
        once: dict[object, Wording] = {}
        for each in (each for each in kept if (each.field, each.text.strip()) not in signed):
            if not _parts(each) <= standing.get(self._place(each), set()):
                once.setdefault((self._place(each), each.field, each.text.strip()), each)
        return list(once.values())

    def keep_changed(self, before: Sequence[Wording], by: str, writer: str | None) -> None:
        """Keeps each text that an edit wrote, and any older one that nobody had kept."""
        after, kept = self.standing(), self._db.wordings.of_visit(self._visit.id)
        known = {(each.field, each.text) for each in (*after, *kept)}
        for each in before:
            if (each.field, each.text) not in known:
                self._insert(each)
        old = {(self._place(each), each.text) for each in before}
        for each in after:
            if (self._place(each), each.text) not in old:
                self.keep(replace(each, by=by, writer=writer))

    def keep(self, new: Wording) -> None:
        """Keeps a text, in place of its writer's last where that was only the way to it."""
        earlier = self._kept_like(new)
        last = next((w for w in reversed(earlier) if w.writer and w.writer == new.writer), None)
        is_taken_back = any(each.text == new.text for each in earlier if each is not last)
        if last and not is_taken_back:
            is_alone = last is earlier[-1]
            is_typing = last.at >= now(_LONGEST_PAUSE_SECONDS)
            if (is_alone and _is_mended(last, new)) or (is_typing and _has_grown(last, new)):
                self._db.wordings.delete(last)
        self._insert(new)

    def keep_unentered(self, new: Wording, instead_of: str) -> None:
        for each in self._kept_like(new):
            if each.by == new.by and (each.writer == new.writer or each.text == instead_of):
                self._db.wordings.delete(each)
        if new.text.strip():
            self._insert(new)

    def _kept_like(self, new: Wording) -> list[Wording]:
        kept = self._db.wordings.of_visit(self._visit.id)
        return [
            each
            for each in kept
            if (each.field, self._place(each)) == (new.field, self._place(new))
        ]

    def _place(self, wording: Wording) -> tuple[Field, str | None]:
        site = self.site_of(wording)
        field = "keywords" if wording.field == "unentered" else wording.field
        return field, site.name if site else None

    def _insert(self, wording: Wording) -> None:
        follows_image = len(wording.images) == 1 and wording.site not in self._protocol.organs
        self._db.wordings.insert(self._visit.id, wording, follows_image=follows_image)


def unentered_doubts(db: Transaction, visit: Visit, last: Report | None) -> Iterator[str]:
    """Gives the keywords that someone left in their field, and that would not be signed."""
    lines = (each for each in db.wordings.of_visit(visit.id) if each.field == "unentered")
    new = [w for w in lines if not (last and datetime.fromisoformat(w.at) < last.signed_at)]
    if new:
        wordings = Wordings(db, visit)
        for each in wordings.set_aside():
            if each in new and (site := wordings.site_of(each)):
                yield f"{site.title}: {each.by} typed “{each.text}”, and did not enter it."


def _parts(wording: Wording) -> set[str]:
    is_by_line = wording.field in ("keywords", "unentered")
    return set(wording.text.strip().splitlines() if is_by_line else _statements(wording.text))


def _has_grown(old: Wording, new: Wording) -> bool:
    """Tells whether words were only added or finished, as when two people type at once."""
    rest = iter(_WORD.findall(new.text))
    return all(any(each.startswith(word) for each in rest) for word in _WORD.findall(old.text))


def _is_mended(old: Wording, new: Wording) -> bool:
    start = _common_start(old.text, new.text)
    end = _common_start(old.text[start:][::-1], new.text[start:][::-1])
    return len(old.text) - start - end <= min(_LONGEST_SLIP, start + end)


def _common_start(first: str, second: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, first, second)))
