"""Visits and their images in the database."""

import datetime
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from caselight.assessment.conclusion import Conclusion, conclude
from caselight.domain.decisions import Decisions
from caselight.domain.errors import NotFoundError
from caselight.domain.identity import Identity
from caselight.domain.image_names import shown_name
from caselight.domain.instance import Instance
from caselight.domain.json_form import as_json, from_json
from caselight.domain.reading import Reading, Sentence, SiteReading
from caselight.domain.record import Record
from caselight.domain.timestamps import now
from caselight.domain.visit import (
    EDITABLE,
    MOST_CANDIDATES,
    UNREAD,
    Visit,
    VisitImage,
    VisitState,
    in_chart_order,
)
from caselight.store.reports import Reports
from caselight.store.room_schema import visit_images, visits
from caselight.store.search import Search
from caselight.store.settings import Settings
from caselight.store.table import (
    Condition,
    Queries,
    columns_of,
    is_among,
    is_of,
    record_columns,
    record_of,
)

PAGE = 50
_AS_JSON: dict[str, type[Any]] = {
    "decisions": Decisions,
    "readings": dict[str, SiteReading],
    "drafted": tuple[Sentence, ...],
}
_MOST_URGENT = (visits.c.urgency.desc(), visits.c.id)
_NEWEST = (visits.c.id.desc(),)
_IS_LIVE = visits.c.state != VisitState.DISMISSED
_IS_DUE = visits.c.state.in_(EDITABLE) & visits.c.due.is_(True)
_IMAGE_IS_DUE = visit_images.c.due.is_(True) & sa.exists().where(
    visits.c.id == visit_images.c.visit_id, visits.c.state.in_(EDITABLE)
)
_REVISION = sa.select(visits.c.revision).where(visits.c.id == sa.bindparam("visit"))
_OWNERS = (
    sa.select(visit_images.c.image, visits.c.id, visits.c.state, *record_columns(visits))
    .join_from(visit_images, visits)
    .where(is_among(visit_images.c.image, "images"), _IS_LIVE)
    .where(visits.c.id.is_distinct_from(sa.bindparam("outside")))
)


class StateFilter(StrEnum):
    TO_READ = "to_read"
    UNASSIGNED = "unassigned"
    SIGNED = "signed"
    DISMISSED = "dismissed"
    ALL = "all"


_IN_STATE: dict[StateFilter, Condition] = {
    StateFilter.TO_READ: visits.c.state.in_(EDITABLE),
    StateFilter.UNASSIGNED: visits.c.state.in_(EDITABLE) & visits.c.patient.is_(None),
    StateFilter.SIGNED: visits.c.state == VisitState.SIGNED,
    StateFilter.DISMISSED: visits.c.state == VisitState.DISMISSED,
    StateFilter.ALL: sa.true(),
}


@dataclass(frozen=True)
class VisitFilter:
    state: StateFilter = StateFilter.TO_READ
    patient: str = ""
    date_from: datetime.date | None = None
    date_to: datetime.date | None = None
    page: int = 0


@dataclass(frozen=True)
class Agreement:
    """How often doctors changed what one model gave them, in signed images."""

    model: int
    grades: int
    grades_changed: int
    drafts: int
    drafts_changed: int


class Visits(Queries):
    def all(self, state: StateFilter = StateFilter.ALL) -> list[Visit]:
        """Returns the most urgent first."""
        return self._where(_IN_STATE[state])

    def get(self, visit_id: int) -> Visit:
        if found := self._where(visits.c.id == visit_id):
            return found[0]
        raise _not_found(visit_id)

    def holding(self, image_id: int) -> Visit:
        if found := self._where(_holds(visit_images.c.id == image_id)):
            return found[0]
        raise NotFoundError(f"There is no image {image_id} on the worklist.")

    def with_image(self, image: str) -> list[Visit]:
        """Leaves out dismissed visits, as do `with_instance` and `of_person`."""
        return self._where(_holds(visit_images.c.image == image), _IS_LIVE)

    def with_instance(self, instance: Instance) -> list[Visit]:
        uid, frame = visit_images.c.instance, visit_images.c.frame
        return self._where(_holds((uid == instance.uid) & (frame == instance.frame)), _IS_LIVE)

    def of_person(self, person: Collection[Identity], but: int | None = None) -> list[Visit]:
        return self._where(is_of(visits, person), _IS_LIVE, visits.c.id != but, order=_NEWEST)

    def revision(self, visit_id: int) -> int:
        revision: int | None = self._db.scalar(_REVISION, {"visit": visit_id})
        if revision is None:
            raise _not_found(visit_id)
        return revision

    def is_untouched(self, visit_id: int) -> bool:
        return self._count(visits, visits.c.id == visit_id, visits.c.edited_revision == 0) > 0

    def open_on(self, patient: str, date: datetime.date | None) -> list[Visit]:
        """Returns the latest few open visits under one ID and date."""
        return self.open_under(patient, visits.c.date == date)

    def open_under(self, patient: str, *conditions: Condition) -> list[Visit]:
        theirs = (visits.c.patient == patient) & (visits.c.state == VisitState.OPEN)
        return self._where(theirs, *conditions, order=_NEWEST, limit=MOST_CANDIDATES)

    def owners_of(
        self, images: Collection[str], *, outside: int | None = None
    ) -> list[tuple[str, Record]]:
        """Returns each image with the record of each visit that holds it, but for `outside`.

        While a report is being amended, the patient whom it names counts too.
        """
        owners = []
        for row in self._db.execute(_OWNERS, {"images": list(images), "outside": outside}).all():
            owners.append((row.image, record_of(row)))
            if row.state == VisitState.AMENDING:
                signed = Reports(self._db, self._by).of_visit(row.id)[-1]
                owners.append((row.image, signed.record))
        return owners

    def identities(self, like: Identity | None = None) -> list[Identity]:
        return self._identities(visits, like)

    def of_case(self, case_id: int) -> int | None:
        """Returns the visit whose signed report a case follows."""
        query = sa.select(visit_images.c.visit_id).where(visit_images.c.case == case_id)
        visit: int | None = self._db.scalar(query)
        return visit

    def search(self, wanted: VisitFilter) -> tuple[list[Visit], int]:
        """Returns a page and the total. What is to be read comes most urgent first."""
        search = Search(wanted.patient, visits)
        conditions = [_IN_STATE[wanted.state], search.condition]
        if wanted.date_from:
            conditions.append(visits.c.date >= wanted.date_from)
        if wanted.date_to:
            conditions.append(visits.c.date <= wanted.date_to)
        order: Sequence[sa.ColumnElement[Any]] = _MOST_URGENT
        if wanted.state in (StateFilter.SIGNED, StateFilter.DISMISSED):
            order = (visits.c.changed_at.desc(), *_NEWEST)
        elif wanted.state == StateFilter.ALL:
            order = _NEWEST
        order = (*search.best_first, *order)
        found = self._where(*conditions, order=order, limit=PAGE, skip=wanted.page * PAGE)
        return found, self._count(visits, *conditions)

    def count(self, state: StateFilter) -> int:
        return self._count(visits, _IN_STATE[state])

    def most_urgent(self, but: Collection[int]) -> int | None:
        free = (visits.c.state == VisitState.OPEN) & visits.c.id.not_in(but)
        query = sa.select(visits.c.id).where(free).order_by(*_MOST_URGENT).limit(1)
        visit: int | None = self._db.scalar(query)
        return visit

    def due(self) -> list[int]:
        """Returns the visits that wait for the model.

        Those with an image that no model has read come first, the latest arrival before the others.
        The rest follow by their urgency.
        """
        is_unread = visit_images.c.reading["model"].as_integer().is_(None)
        theirs = visit_images.c.visit_id == visits.c.id
        arrival = sa.select(sa.func.max(visit_images.c.id)).where(theirs, is_unread)
        order = arrival.scalar_subquery().desc().nulls_last(), *_MOST_URGENT
        return list(self._db.scalars(sa.select(visits.c.id).where(_IS_DUE).order_by(*order)))

    def last_ids(self) -> list[int | None]:
        """Returns the highest id of a visit and of an image, which tell that one has arrived."""
        return [self._db.scalar(sa.select(sa.func.max(t.c.id))) for t in (visits, visit_images)]

    def is_due(self, visit_id: int) -> bool:
        return self._count(visits, visits.c.id == visit_id, _IS_DUE) > 0

    def conclusion(self, visit: Visit) -> Conclusion:
        settings = Settings(self._db, self._by)
        return conclude(visit, settings.protocol, settings.model is not None)

    def count_due(self) -> int:
        return self._count(visit_images, _IMAGE_IS_DUE)

    def agreement(self) -> list[Agreement]:
        image, count = visit_images.c, sa.func.count
        grades = count(image.grade_changed), count().filter(image.grade_changed)
        drafts = count(image.text_changed), count().filter(image.text_changed)
        query = sa.select(image.model, *grades, *drafts).where(image.model.is_not(None))
        return [Agreement(*row) for row in self._db.execute(query.group_by(image.model))]

    def insert(self, record: Record) -> int:
        start = {"state": VisitState.OPEN, "urgency": UNREAD, "revision": 0, "edited_revision": 0}
        row = {**_columns(record), **start, "queued_at": now(), "changed_at": now()}
        return int(self._db.execute(sa.insert(visits), row).lastrowid)

    def insert_image(self, visit: int, instance: Instance | None, **values: Any) -> int:
        """Adds an image. `values` holds image, source, eye and organ."""
        uid, frame = instance or (None, None)
        row = {"visit_id": visit, "instance": uid, "frame": frame, **values}
        start = {"due": True}
        return int(self._db.execute(sa.insert(visit_images), row | start).lastrowid)

    def update(
        self, visit_id: int, record: Record | None = None, *, edited: bool = True, **values: Any
    ) -> Visit:
        """Sets columns, counts a revision, and moves the visit to its new place on the worklist.

        Where it was `edited` by a person, a change that is based on an older revision conflicts.
        """
        values |= {n: as_json(_AS_JSON[n], values[n]) for n in _AS_JSON & values.keys()}
        values |= _columns(record) if record else {}
        values["revision"] = revision = visits.c.revision + 1
        if edited:
            values |= {"edited_revision": revision, "edited_by": self._by, "changed_at": now()}
        self._db.execute(sa.update(visits).where(visits.c.id == visit_id).values(values))
        self.reassess(visit := self.get(visit_id))
        return visit

    def reassess(self, visit: Visit) -> None:
        """Stores what the worklist sorts by, and whether the model has work to do on a visit."""
        conclusion = self.conclusion(visit)
        due = any(i.due for i in visit.images) or any(p.reading is None for p in conclusion.parts)
        query = sa.update(visits).where(visits.c.id == visit.id)
        self._db.execute(query.values(urgency=conclusion.urgency, due=due))

    def update_image(self, image_id: int, **values: Any) -> None:
        query = sa.update(visit_images).where(visit_images.c.id == image_id)
        self._db.execute(query.values(values))

    def set_reading(self, image_id: int, reading: Reading) -> None:
        """Stores a reading without its nearest cases, which change and name other patients."""
        bare = replace(reading, source="", patient=None, nearest=(), runner_up=None)
        self.update_image(image_id, reading=bare.to_json(), due=False)

    def mark_outdated(self, model: int) -> None:
        """Has the visits that nobody has begun read again, if another model read them."""
        untouched = sa.select(visits.c.id).where(
            visits.c.state == VisitState.OPEN, visits.c.edited_revision == 0
        )
        outdated = visit_images.c.reading["model"].as_integer() != model
        query = sa.update(visit_images).where(visit_images.c.visit_id.in_(untouched), outdated)
        self._db.execute(query.values(due=True))
        waiting = sa.update(visits).where(_holds(visit_images.c.due.is_(True)))
        self._db.execute(waiting.where(visits.c.state == VisitState.OPEN).values(due=True))

    def remove_image(self, visit: Visit, image_id: int) -> None:
        """Removes the visit too, if that was its only image."""
        self._db.execute(sa.delete(visit_images).where(visit_images.c.id == image_id))
        if len(visit.images) == 1:
            self.delete(visit.id)
        else:
            self.update(visit.id, decisions=visit.decisions.without(image_id)[0])

    def delete(self, visit_id: int) -> None:
        self._db.execute(sa.delete(visits).where(visits.c.id == visit_id))

    def _where(
        self,
        *conditions: Condition,
        order: Sequence[sa.ColumnElement[Any]] = _MOST_URGENT,
        limit: int | None = None,
        skip: int = 0,
    ) -> list[Visit]:
        query = sa.select(visits).where(*conditions).order_by(*order).limit(limit).offset(skip)
        if not (rows := self._db.execute(query).all()):
            return []
        images = defaultdict[tuple[int, bool], list[VisitImage]](list)
        theirs = visit_images.c.visit_id.in_(query.with_only_columns(visits.c.id))
        for image in self._db.execute(sa.select(visit_images).where(theirs)).mappings():
            instance = image["instance"] and (image["instance"], image["frame"])
            known = {**image, "instance": instance, "source": shown_name(image["source"])}
            images[image["visit_id"], image["taken_out"]].append(from_json(VisitImage, known))
        return [_visit(row, images[row.id, False], images[row.id, True]) for row in rows]


def _not_found(visit_id: int) -> NotFoundError:
    return NotFoundError(
        f"There is no visit {visit_id}. It was joined to another, or its patient was erased."
    )


def _holds(image: Condition) -> Condition:
    return visits.c.id.in_(sa.select(visit_images.c.visit_id).where(image))


def _columns(record: Record) -> dict[str, Any]:
    return {name: value for name, value in columns_of(record).items() if name != "eye"}


def _visit(row: sa.Row[Any], images: list[VisitImage], taken_out: list[VisitImage]) -> Visit:
    return Visit(
        id=row.id,
        record=record_of(row),
        images=in_chart_order(images),
        state=VisitState(row.state),
        revision=row.revision,
        edited_revision=row.edited_revision,
        edited_by=row.edited_by,
        reason=row.reason,
        queued_at=row.queued_at,
        taken_out=tuple(taken_out),
        **{name: from_json(kind, getattr(row, name)) for name, kind in _AS_JSON.items()},
    )
