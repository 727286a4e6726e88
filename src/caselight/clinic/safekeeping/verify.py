"""`info --verify`: is everything there, and as it was written?"""

from pathlib import Path

from caselight import models
from caselight.domain.errors import CaselightError, NotHandedError
from caselight.domain.hashing import file_hash
from caselight.domain.progress import Progress, silent
from caselight.features.weights import hash_in_name, is_intact
from caselight.models.manifest import read_manifest
from caselight.store.files import disk_fault
from caselight.store.store import Store


def verify(store: Store, progress: Progress = silent) -> list[str]:
    """Returns a sentence for each fault, with what to do. It is empty for a sound library."""
    try:
        with store.read() as db:
            faults, files = db.integrity.faults(), store.expected_files(db)
            db.reports.all()  # each must still be a valid report
    except (CaselightError, ValueError) as error:
        faults = [str(getattr(error.__cause__, "orig", "a row cannot be read"))]
    if faults:
        return [f"{store.database.path} is damaged: {faults[0]}. Restore a backup."]
    problems = []
    for done, (path, digest) in enumerate(files.items(), start=1):
        if fault := _file_fault(path, digest):
            problems.append(describe_fault(store, path, fault))
        progress("Verifying files", done, len(files))
    problems += weight_faults(store, store.weights_folder).values()
    try:
        if store.current_model and not problems:
            models.load_model(store)
    except NotHandedError:
        pass  # its files are whole, and the user's own code is no part of the library
    except CaselightError as error:
        problems.append(str(error))
    if not disk_fault(store.folder) and store.feature_cache.drop_damaged():
        problems.append(
            "Cached features were damaged. They are dropped, and will be computed again."
        )
    return problems


def describe_fault(store: Store, path: Path, fault: str) -> str:
    relative = path.relative_to(store.folder)
    with store.read() as db:
        if numbers := [m.number for m in db.models.all() if path in store.model_files.paths(m)]:
            commands = ", ".join(f"`caselight models --delete {number}`" for number in numbers)
            return (
                f"The model file {relative} {fault}. Restore a backup, or remove what needs it "
                f"with {commands}, and train again."
            )
        whose = db.integrity.holder_of(path.name)
    return (
        f"The image {relative} ({whose}) {fault}. Add the original again, or copy it from a backup."
    )


def weight_faults(store: Store, folder: Path) -> dict[Path, str]:
    """Returns a sentence for each file in `folder` that is not what the store's models need."""
    with store.read() as db:
        manifests = [read_manifest(store, model) for model in db.models.all()]
        starter = db.settings.get("starter")
    needed = {name: digest for m in manifests if m for name, digest in m.weights.items()}
    named = [starter or "", *(manifest.options.grader for manifest in manifests if manifest)]
    needed |= {name: digest for name in named if (digest := hash_in_name(name))}
    faults = {}
    for path in sorted({*folder.glob("*"), *(folder / name for name in needed)}):
        fault = _file_fault(path, needed[path.name]) if path.name in needed else None
        if fault := fault or (None if is_intact(path) else "is damaged"):
            faults[path] = (
                f"The weights file {folder.name}/{path.name} {fault}. Copy it from a backup, or "
                "delete it and train again."
            )
    return faults


def _file_fault(path: Path, digest: str) -> str | None:
    try:
        return None if file_hash(path).startswith(digest) else "is damaged"
    except FileNotFoundError:
        return "is missing"
    except OSError as error:
        return f"cannot be read ({error.strerror})"
