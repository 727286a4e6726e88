"""Saving a page's changes onto a visit that others may have changed meanwhile."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from caselight.assessment.conclusion import SiteText
from caselight.assessment.keywords import Said, read_keywords
from caselight.assessment.merging import merged_findings, merged_grades, merged_prose
from caselight.assessment.sites import Site
from caselight.clinic.worklist.editing import ImageEdit, VisitEdit, edited, store_edit
from caselight.clinic.worklist.wordings import Wordings, site_meant, wordings_in
from caselight.domain.change import Change, Collision, Saved, Values, Wording
from caselight.domain.errors import InvalidValueError
from caselight.domain.visit import EDITABLE, Visit
from caselight.store.store import Store
from caselight.store.transaction import Transaction
from caselight.store.wordings import Progress
from caselight.text.merging import merged_text

_OF_A_SITE = ("grades", "findings", "text", "unentered")


def save(
    store: Store,
    visit_id: int,
    revision: int | None,
    writer: str,
    changes: Sequence[Change],
    drafted_for: int = 0,
) -> Saved:
    """Saves, in their order, the changes that collide with nothing. The others' words are kept.

    `revision` is one that all of them were made on, if there is one. Up to the change with the
    number `drafted_for`, none waits for a draft.
    """
    with store.write() as db:
        visit, progress = db.visits.get(visit_id), db.wordings.progress(writer)
        is_behind = revision is None or not visit.edited_revision <= revision <= visit.revision
        saving = _Saving(db, visit, store.by, writer, is_behind)
        collisions, last, awaiting = [], 0, None
        for change in changes:
            if not progress.has_saved(change.number):
                if change.number > drafted_for and saving.awaits_draft(change):
                    awaiting = change.number
                    break
                if collision := saving.take(change):
                    collisions.append(collision)
            last = change.number
        collided = {each for each in progress.collided if each > last}
        collided |= {each.number for each in collisions}
        db.wordings.set_progress(writer, Progress(max(last, progress.last), collided))
        latest = None if is_behind else db.visits.revision(visit_id)
    return Saved(latest, visit.edited_by, collisions, awaiting)


class _Saving:
    def __init__(
        self, db: Transaction, visit: Visit, by: str, writer: str, is_behind: bool
    ) -> None:
        self._db, self._visit, self._protocol = db, visit, db.settings.protocol
        self._by, self._writer, self._is_behind = by, writer, is_behind

    def awaits_draft(self, change: Change) -> bool:
        if change.to.get("text") is None or self._visit.state not in EDITABLE:
            return False
        part = self._part(change)
        return part is not None and part.site.notes.text is None and part.draft is None

    def take(self, change: Change) -> Collision | None:
        if change.subject == "unentered":
            line = Wording("unentered", change.to["unentered"], change.site, change.images)
            line = replace(line, writer=self._writer, by=self._by)
            Wordings(self._db, self._visit).keep_unentered(line, change.seen["unentered"])
            return None
        part = self._part(change) if change.subject in _OF_A_SITE else None
        merged = self._merged(change, part)
        if isinstance(merged, Collision):
            return self._set_aside(change, merged)
        unsaved = Collision(change.number, self._now(change, part), merged)
        if self._visit.state not in EDITABLE:
            return None if unsaved.theirs == merged else self._set_aside(change, unsaved)
        images = {change.images[0]: cast(ImageEdit, merged)} if change.subject == "image" else {}
        said = {"sites": {part.site.name: merged}} if part else {} if images else merged
        try:
            new = edited(self._db, self._visit, images, merged.get("reason"), cast(VisitEdit, said))
        except InvalidValueError as error:
            return self._set_aside(change, replace(unsaved, cause=str(error)))
        self._visit = store_edit(self._db, self._visit, new, self._by, self._writer)
        return None

    def _set_aside(self, change: Change, collision: Collision) -> Collision:
        for each in wordings_in(change.to, change.site, change.images):
            Wordings(self._db, self._visit).keep(replace(each, writer=self._writer, by=self._by))
        return collision

    def _part(self, change: Change) -> SiteText | None:
        parts = self._db.visits.conclusion(self._visit).parts
        site = site_meant([p.site for p in parts], change.site, change.images, self._protocol)
        return next((part for part in parts if part.site is site), None)

    def _now(self, change: Change, part: SiteText | None) -> Values | None:
        """Returns what stands of a change's subject, as a page is shown it."""
        visit = self._visit
        if change.subject == "image":
            image = next((each for each in visit.images if each.id in change.images), None)
            return {key: getattr(image, key) for key in change.to} if image else None
        if change.subject == "impression":
            return {"impression": self._db.visits.conclusion(visit).impression}
        if change.subject == "reason":
            return {"reason": visit.reason or ""}
        if change.subject == "outcome":
            own, keys = visit.decisions.outcome, ("action", "within_days", "reason")
            return {"outcome": own and {key: getattr(own, key) for key in keys}}
        if part is None:
            return None
        site, notes = part.site, part.site.notes
        if change.subject == "grades":
            chosen = {key: each.grade for key, each in site.grades.items() if each.by == "doctor"}
            return {"grades": chosen, "gradable": notes.gradable}
        if change.subject == "findings":
            return {"keywords": list(notes.keywords), "findings": notes.findings}
        return {"text": part.text}

    def _merged(self, change: Change, part: SiteText | None) -> Values | Collision:
        """Returns the edit that makes the change on the visit as it is now."""
        if (now := self._now(change, part)) is None:
            return Collision(change.number, None, change.to)
        is_untouched = all(now[key] == change.seen.get(key) for key in now)
        if is_untouched or now == change.to:
            return change.to
        if change.subject in ("text", "impression"):
            return self._merged_words(change, now, part)
        if not self._is_behind:
            return change.to
        if part:
            return self._merged_marks(change, now, part.site)
        if change.to.keys() == {"printed"}:  # of two values, one is what was seen
            return change.to
        reasons = now.get("reason"), change.to.get("reason")
        both = {"reason": "; ".join(map(str, reasons))} if all(reasons) else None
        return Collision(change.number, now, change.to, both)

    def _merged_words(
        self, change: Change, now: Values, part: SiteText | None
    ) -> Values | Collision:
        """A new draft is taken up like a colleague's words, but never stands in the way."""
        key, site = change.subject, part.site.name if part else None
        base, mine, theirs = change.seen[key] or "", change.to[key], now[key]
        written = part.site.notes.text if part else self._visit.decisions.impression
        if written is None or not self._is_behind:
            return {key: mine and (merged_text(base, mine, theirs, "mine") or mine)}
        if mine is None:
            return Collision(change.number, now, change.to)
        if (text := merged_prose(base, mine, theirs, self._protocol, site)) is not None:
            return {key: text}
        ours = merged_text(base, mine, theirs, "mine")
        both = merged_text(base, mine, theirs, "both") or f"{theirs}\n{mine}".strip()
        is_own = ours is not None and ours != both
        return Collision(change.number, now, {key: ours if is_own else mine}, {key: both})

    def _merged_marks(self, change: Change, now: Values, site: Site) -> Values | Collision:
        """Merges a site's grades, or its keywords and ticks."""
        key, base = change.subject, change.seen
        mine = {**base, **change.to, key: base[key] | change.to.get(key, {})}
        if key == "grades":
            if (merged := merged_grades(base, mine, now)) is not None:
                return {**change.to, "gradable": merged["gradable"]}
            return Collision(change.number, now, {"gradable": mine["gradable"], **change.to})

        def read(said: Values) -> Said:
            keywords, ticks = said["keywords"], said["findings"]
            return read_keywords(keywords, ticks, site.record, self._protocol, site.name)

        def as_edit(said: Values) -> Values:
            ticks = dict.fromkeys(now[key]) | said[key]
            return {**change.to, "keywords": said["keywords"], key: ticks}

        mine[key] = {name: status for name, status in mine[key].items() if status}
        if (merged := merged_findings(base, mine, now, read, self._protocol)) is not None:
            return as_edit(merged)
        added = [line for line in mine["keywords"] if line not in now["keywords"]]
        both = {"keywords": now["keywords"] + added, key: mine[key] | now[key]}
        return Collision(change.number, now, as_edit(mine), as_edit(both) if added else None)
