"""`erase`: the one exception to "never changed"."""

from dataclasses import asdict, dataclass, field

from caselight import models
from caselight.clinic.safekeeping.loose_files import erase_loose_files, names_in_header
from caselight.clinic.safekeeping.mentions import Mentions
from caselight.clinic.safekeeping.pseudonyms import spend_pseudonyms
from caselight.clinic.safekeeping.remains import remains
from caselight.domain.errors import CaselightError, InvalidValueError, NotFoundError
from caselight.domain.groups import listed, people, related, surely_of
from caselight.domain.identity import Identity, differences
from caselight.domain.names import is_same_name
from caselight.domain.system import quoted
from caselight.domain.training import TrainOptions
from caselight.models.feature_source import FeatureSource
from caselight.models.manifest import read_manifest
from caselight.store.erasure import PatientRows
from caselight.store.files import remove
from caselight.store.store import Store
from caselight.store.transaction import Transaction

REMINDER = (
    "Backups, exported files, research copies and the PACS still hold this patient. Take a new "
    "backup, and delete the older ones."
)


@dataclass
class Erasure:
    cases: int = 0
    visits: int = 0
    reports: int = 0
    models: list[int] = field(default_factory=list)
    """Those that learnt from the patient."""
    identities: list[Identity] = field(default_factory=list)
    """Each way in which the patient is on record."""
    new_model: int | None = None
    notes: list[str] = field(default_factory=list)


def plan_erasure(store: Store, wanted: Identity) -> Erasure:
    """Returns what `erase` would remove."""
    with store.read() as db:
        return _plan(store, db, wanted)[0]


def erase(store: Store, wanted: Identity, features: FeatureSource) -> Erasure:
    """Removes every trace of a patient, and trains anew if the current model knew them."""
    with store.read() as db:
        result, rows = _plan(store, db, wanted)
        mentions = _mentions(db, result.identities)
    # First what only the patient's details can find: the database keeps none once they are erased.
    notes = erase_loose_files(store, mentions, rows.images)
    with store.write() as db:
        result, rows = _plan(store, db, wanted)
        result.notes += notes + _erase_rows(store, db, result, rows)
    finish_erasure(store)
    result.notes += [
        f"The DICOM file {path} still names this patient in its header. It stays, as the unchanged "
        "original of a visit or case that is now someone else's."
        for path in sorted(store.images.folder.glob("*/*"))
        if names_in_header(path, mentions)
    ]
    with store.read() as db:
        unfinished = db.settings.get("unfinished_erasure")
    if unfinished:
        try:
            options = TrainOptions(**unfinished["train"])
            result.new_model = models.train(store, options, features).number
        except CaselightError as error:
            result.notes.append(f"No new model could be trained. {error}")
    with store.write() as db:
        db.settings.set("unfinished_erasure", None)
    result.notes.append(REMINDER)
    return result


def finish_erasure(store: Store) -> None:
    """Removes the files of whoever has left the database, and their bytes from its free pages.

    The setting that asks for this outlives a killed run, and names no patient.
    """
    try:
        store.remove_stray_files()
        remove(store.tuning_folder)
        store.database.scrub()
    except (CaselightError, OSError) as error:
        raise CaselightError(
            f"An erased patient's files may still be in {store.folder}. {error} They are removed "
            "when the library is next opened."
        ) from error
    with store.write() as db:
        options = (db.settings.get("unfinished_erasure") or {}).get("train")
        db.settings.set("unfinished_erasure", options and {"train": options, "cleaned": True})


def _plan(store: Store, db: Transaction, wanted: Identity) -> tuple[Erasure, PatientRows]:
    known = _known(db)
    person = _person(wanted, known) or _person(wanted, [*db.left_out.identities().values()])
    person = person or _person(wanted, db.trails.former_identities())
    if not person and not db.settings.get("unfinished_erasure"):
        similar = [each for each in related([wanted, *known])[0] if each in known]
        hint = f"It has {listed(similar)}." if similar else "Give the ID with any leading zeros."
        raise NotFoundError(f"There is no patient with {wanted} in this library. {hint}")
    rows = db.eraser.rows_of(person)
    knowing = []
    for model in db.models.all() if (theirs := rows.cases | rows.moved_cases) else ():
        manifest = read_manifest(store, model)  # a damaged model cannot show that it does not
        if manifest is None or not theirs.isdisjoint(manifest.learnt_from):
            knowing.append(model.number)
    others = (
        [each for each in related([*person, *known])[0] if each not in person] if person else []
    )
    notes = [
        f"Not erased, since it may be someone else: {first}. To erase them too: {_options(first)}"
        for first, *_ in people(others)
    ]
    counts = len(rows.cases), len(rows.visits), len(rows.reports)
    return Erasure(*counts, knowing, person, notes=notes), rows


def _known(db: Transaction) -> list[Identity]:
    signed = (report.record.identity for report in db.reports.all())
    return list(dict.fromkeys([*db.cases.identities(), *db.visits.identities(), *signed]))


def _mentions(db: Transaction, person: list[Identity]) -> Mentions:
    """Returns how the person is named, beside everyone else, even one who has only a notice."""
    noticed = set(db.left_out.identities().values())
    strangers = [each for each in noticed if any(differences(each, own) for own in person)]
    return Mentions(person, [each for each in (*_known(db), *strangers) if each not in person])


def _person(wanted: Identity, known: list[Identity]) -> list[Identity]:
    """Returns the identities that are surely those of the one person whom the user means."""
    if not (wanted.patient or wanted.name):
        raise InvalidValueError("Say whom to erase: give --patient, or --name for one with no ID.")
    group = related([wanted, *known])[0]
    named = [
        each
        for each in group
        if each in known
        and each.patient == wanted.patient
        and not differences(each, wanted)
        and (wanted.patient or is_same_name(each.name, wanted.name))
    ]
    if not named:
        return []
    person = surely_of(
        wanted, [each for each in group if each in known], [] if wanted.patient else named
    )
    if person is None:
        choices = "; or ".join(_options(each[0]) for each in people(named)[:10])
        raise InvalidValueError(
            f"Nothing was erased, since these may be different people: {listed(named)}. Say which "
            f"one you mean: {choices}"
        )
    return [each for each in person if each in known]


def _options(identity: Identity) -> str:
    given = {field: value for field, value in identity._asdict().items() if value}
    return " ".join(f"--{k.replace('_', '-')} {quoted(str(v))}" for k, v in given.items())


def _erase_rows(store: Store, db: Transaction, plan: Erasure, rows: PatientRows) -> list[str]:
    mentions, current = _mentions(db, plan.identities), db.settings.model
    options = (db.settings.get("unfinished_erasure") or {}).get("train")
    if current in plan.models and (manifest := read_manifest(store, db.models.get(current))):
        options = asdict(manifest.options)
    for number in plan.models:
        db.models.delete(number)
    stated = db.left_out.identities()
    for line in db.left_out.lines():
        if mentions.is_about(whose := stated[line.id], line.source, line.cause):
            db.left_out.clear(line.id, line.id)
        else:
            texts = (mentions.redact_for(whose, text) for text in (line.source, line.cause))
            db.left_out.reword(line.id, *texts)
    spend_pseudonyms(db, plan.identities)
    db.outbox.keep_removals()
    db.eraser.erase(rows, plan.identities, mentions.redact)
    db.instance_marks.forget_unheld()
    db.jobs.forget_words()
    db.settings.set("unfinished_erasure", {"train": options})
    db.settings.set("erasures", db.settings.erasures + 1)
    db.log.add("erased a patient")
    notes = [
        f"Case {case.id} of patient {case.record.patient} has the same image, so that file stays."
        for image in sorted(rows.images)
        for case in db.cases.of_image(image)
    ]
    notes += remains(db, mentions)
    notes += [
        f"An erased visit had answered the recall of visit {visit}, which is now due again."
        for visit in sorted(rows.recalls)
    ]
    notes += [str(each) for each in db.outbox.removals() if each.patient is None]
    if current in plan.models and options is None:
        notes.append("The model in use was damaged, and is removed. Run `caselight train`.")
    return notes
