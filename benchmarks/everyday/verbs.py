"""The actions through Python and through the command line, and their peers."""

import hashlib
import shlex
import shutil
from dataclasses import replace

from benchmarks.everyday.clinic import STORESCP, WAITING_VISITS
from benchmarks.everyday.timing import cost_of, free_port, listening, run
from caselight import Library
from caselight.clinic import Proposal, Pruning
from caselight.domain.change import Change

_LETTERHEAD = Proposal({"name": "Eye clinic", "address": "1 High Street"})
_FORMATS = ("pdf", "letter", "sr", "dicom-pdf", "fhir", "csv")
_KEYWORDS = "hazy view, no NVD or NVE, ?drusen"


def _pruning(c):
    return Pruning(list(range(1, 50 * c.times)), [], "")


def _accepted(c):
    c.library.accept_audit_entry("outlier 1")
    return "outlier 1"


def _detach(verb, c):
    visit = c.library.visit(c.waiting)
    return verb(visit.id, visit.revision, visit.images[0].id)


def _save(verb, c):
    change = Change(1, "findings", {"keywords": [_KEYWORDS]}, {}, "left")
    return verb(*c.latest(c.waiting), "one opening of a page", [change])


def _set_record(verb, c):
    visit = c.library.visit(c.waiting)
    return verb(visit.id, visit.revision, replace(visit.record, name="Ana Silva"))


def _mend_settings(verb, c):
    c.configure("[letterhead")
    return verb("[letterhead]", c.library.settings().broken.revision)


# A name begins with a verb of `Library`. Calling `verb` times it, on the library `of` if given.
PYTHON = {
    "add": lambda verb, c: verb(c.new),
    "protocol": lambda verb, c: verb(),
    "use_protocol": lambda verb, c: verb("diabetic-eye"),
    "set_up": lambda verb, c: verb("icdr", paired=True, of=c.empty),
    "set_paired": lambda verb, c: verb(True, of=c.empty),
    "info": lambda verb, c: verb(),
    "regrade": lambda verb, c: verb(5, "severe"),
    "reword": lambda verb, c: verb(5, keywords=_KEYWORDS),
    "contradictions": lambda verb, c: verb(5),
    "retire": lambda verb, c: verb(5),
    "reinstate": lambda verb, c: c.library.retire(5) and verb(5),
    "undo": lambda verb, c: verb(5, c.library.retire(5)),
    "audit": lambda verb, c: verb(),
    "accept_audit_entry": lambda verb, c: verb("outlier 1"),
    "accepted_audit_entries": lambda verb, c: _accepted(c) and verb(),
    "reopen_audit_entry": lambda verb, c: verb(_accepted(c)),
    "prune": lambda verb, c: verb(0.7),
    "apply_pruning": lambda verb, c: verb(_pruning(c)),
    "undo_pruning": lambda verb, c: c.library.apply_pruning(_pruning(c)) and verb(),
    "train": lambda verb, c: verb(features=c.features),
    "start_from": lambda verb, c: verb(c.starter),
    "drop_starter": lambda verb, c: c.library.start_from(c.starter) and verb(),
    "export_starter": lambda verb, c: verb(c.out),
    "models": lambda verb, c: verb(),
    "use_model": lambda verb, c: verb(1),
    "delete_model": lambda verb, c: verb(1),
    "evaluate": lambda verb, c: verb(),
    "evaluate new cases": lambda verb, c: verb(c.new),
    "compare": lambda verb, c: verb(c.new, against=1),
    "features": lambda verb, c: verb(c.new),
    "read one image": lambda verb, c: verb(c.image),
    "read": lambda verb, c: verb(c.new, by_visit=True),
    "spots": lambda verb, c: verb(c.image),
    "similar_regions": lambda verb, c: verb(c.image, (0.4, 0.4, 0.6, 0.6)),
    "queue": lambda verb, c: verb(c.new),
    "visit": lambda verb, c: verb(c.waiting),
    "conclusion": lambda verb, c: verb(c.library.visit(c.waiting)),
    "clear_left_out": lambda verb, c: c.library.queue(c.starter) and verb(1, 1),
    "edit": lambda verb, c: verb(*c.latest(c.waiting), changes={"impression": "Stable."}),
    "save": _save,
    "set_record": _set_record,
    "join": lambda verb, c: verb(*c.latest(first := c.one_of_two), first + 1),
    "detach": _detach,
    "dismiss": lambda verb, c: verb(*c.latest(c.waiting)),
    "reopen": lambda verb, c: verb(*c.latest(c.dismissed)),
    "sign": lambda verb, c: verb(*c.latest(c.assessed), confirmed=True),
    "begin_amendment": lambda verb, c: verb(*c.latest(c.signed)),
    "discard_amendment": lambda verb, c: verb(*c.latest(c.amending)),
    "follow_ups": lambda verb, c: verb(),
    "close_follow_up": lambda verb, c: verb(c.signed),
    **{f"export {each}": lambda verb, c, each=each: verb(c.out, [each]) for each in _FORMATS},
    "export one patient": lambda verb, c: verb(c.out, patient=c.patient),
    "export_report": lambda verb, c: verb(c.report, "pdf"),
    "export_research": lambda verb, c: verb(c.out, with_text=True),
    "export_held_back": lambda verb, c: verb(c.out),
    "pass_images": lambda verb, c: verb(c.held_back),
    "deliver": lambda verb, c: c.with_pacs and verb(),
    "check_pacs": lambda verb, c: c.with_pacs and verb(),
    "settings": lambda verb, c: verb(),
    "change_settings": lambda verb, c: verb(
        "letterhead", _LETTERHEAD, c.library.settings().sections["letterhead"].revision
    ),
    "mend_settings": _mend_settings,
    "preview_letterhead": lambda verb, c: verb(_LETTERHEAD),
    "removals": lambda verb, c: verb(),
    "confirm_removal": lambda verb, c: verb(c.report),
    "verify": lambda verb, c: verb(),
    "backup": lambda verb, c: verb(c.out),
    "restore": lambda verb, c: verb(c.backup, of=Library(c.out)),
    "erase dry run": lambda verb, c: verb(c.patient, dry_run=True),
    "erase": lambda verb, c: verb(c.patient),
}

COMMANDS = {
    "help": "--help",
    "add": "add {folder} {new}",
    "protocol": "protocol {folder}",
    "use_protocol": "protocol {folder} --use diabetic-eye",
    "info": "info {folder}",
    "audit": "audit {folder}",
    "accept_audit_entry": "audit {folder} --accept 'outlier 1'",
    "prune": "prune {folder} --keep 0.7",
    "undo_pruning": "prune {folder} --undo",
    "train": "train {folder} --features {features}",
    "export_starter": "models {folder} --export {out}",
    "models": "models {folder}",
    "use_model": "models {folder} --use 1",
    "delete_model": "models {folder} --delete 1",
    "evaluate new cases": "evaluate {folder} {new} --out {out}",
    "compare": "evaluate {folder} {new} --against 1",
    "features": "features {folder} {new} --out {out}.npz",
    "read one image": "read {folder} {image}",
    "read": "read {folder} {new} --by-visit",
    "follow_ups": "due {folder}",
    "close_follow_up": "due {folder} --close {signed}",
    "export pdf": "export {folder} --out {out}",
    "export one patient": "export {folder} --out {out} --patient {patient}",
    "export_research": "export {folder} --out {out} --research --with-text",
    "deliver": "deliver {with_pacs}",
    "check_pacs": "deliver {with_pacs} --check",
    "confirm_removal": "deliver {folder} --removed {report}",
    "verify": "info {folder} --verify",
    "backup": "backup {folder} {out}",
    "restore": "restore {backup} {out}",
    "erase": "erase {folder} --patient {patient} --yes",
    "reproduce": "reproduce grading {first_forty} --grade-from retinopathy --papers-only"
    " --repeats 1 --out {out}",
}


def _serve(c):
    def start(port):
        with listening(port, "caselight", "serve", c.folder, "--port", port):
            pass

    return cost_of(start, free_port())


def _send(c, port, *receiver):
    files = c.dicom_files
    with listening(port, *receiver) as process:
        words = "storescu", "127.0.0.1", port, files, "-r", "-cx", "-aec", "EYES", "-aet", "CAMERA"
        return cost_of(run, "pynetdicom", *words, process=process)


def _receive(c):
    port = free_port()
    c.configure(f'[receiver]\ntitle = "EYES"\nport = {port}\nsenders = [{{ title = "CAMERA" }}]')
    cost = _send(c, port, "caselight", "receive", c.folder)
    assert c.library.visit(c.signed_visits + WAITING_VISITS + 1)
    return cost


LISTENERS = {"serve": _serve, "receive": _receive}
"""The commands that run until they are stopped."""


def _copy(c):
    return cost_of(shutil.copytree, c.folder, c.out, ignore=shutil.ignore_patterns("cache"))


def _hash(c):
    files = (path for path in c.folder.rglob("*") if path.is_file())
    return cost_of(lambda: [hashlib.sha256(file.read_bytes()) for file in files])


def _store(c):
    return _send(c, port := free_port(), *STORESCP, port, "-od", c.out)


PEERS = {
    "backup": ("A bare copy", _copy),
    "restore": ("A bare copy", _copy),
    "verify": ("Hashing the files", _hash),
    "receive": ("pynetdicom's storescp", _store),
}


def in_python(name, c):
    def verb(*arguments, of=c.library, **options):
        return cost_of(getattr(of, name.split()[0]), *arguments, **options)

    return PYTHON[name](verb, c)


def as_command(name, c):
    if name in LISTENERS:
        return LISTENERS[name](c)
    words = [word.format_map(c) for word in shlex.split(COMMANDS[name])]
    holds_some_back = name == "export_research"
    return cost_of(run, "caselight", *words, status=1 if holds_some_back else 0)
