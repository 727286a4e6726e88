"""`features`: what a model sees of each image, as arrays."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caselight.domain.errors import CaselightError, InvalidValueError
from caselight.domain.groups import patient_groups
from caselight.domain.protocol import Protocol
from caselight.domain.reading import Status
from caselight.domain.record import Record
from caselight.exchange.clinic import read_clinic
from caselight.features.base import Extractor
from caselight.features.exposure import Exposure, reason_in
from caselight.features.table import load_extractor
from caselight.intake.entry import Entry, LeftOut
from caselight.intake.grades import on_scales, written_grades
from caselight.intake.options import SourceOptions
from caselight.intake.sources import gather
from caselight.models.extraction import ImageFeatures
from caselight.models.feature_source import FeatureSource
from caselight.models.model import Model
from caselight.models.own_methods import GivenFeatures, as_text
from caselight.models.reading.sources import for_model
from caselight.models.registry import load_model
from caselight.models.same_picture import PictureDigest
from caselight.store.spool import spool
from caselight.store.store import Store

Arrays = dict[str, NDArray[Any]]
_WITHOUT_A_MODEL = "dinov2-small"


def feature_arrays(
    store: Store,
    sources: Sequence[Path],
    options: SourceOptions,
    chosen: GivenFeatures,
    features: FeatureSource,
    note: Callable[[str], None],
) -> Arrays:
    """Returns a row for each image that can be decoded. The others are named in `left_out`."""
    if not sources:
        raise CaselightError("Name the images, folders or case tables whose features you want.")
    model = load_model(store) if chosen == "auto" and store.current_model else None
    if model:
        options, extractor = for_model(store, model, options), model.predictor.extractors[0]
    else:
        options = replace(options.under(store.protocol), scratch=partial(spool, store.spool_folder))
        options = replace(options, device_encoding=read_clinic(store.folder).devices.encoding)
        name = _WITHOUT_A_MODEL if chosen == "auto" else as_text(chosen)
        extractor = load_extractor(
            name, weights_folder=store.weights_folder, functions=store.functions
        )
    store.log("computed features")
    digest, rows, left_out = PictureDigest(), list[dict[str, Any]](), list[LeftOut]()
    protocol = store.protocol
    needed = [
        digest,
        *(model.extractors if model else [extractor, Exposure(extractor.decoded_side)]),
    ]
    with gather(sources, options, features.progress) as found:
        for message in found.notes:
            note(message)
        if not found.items:
            raise CaselightError("The sources hold no images. Check their names, and --split.")
        images = features.workers(needed, (entry.file for entry in found.entries))
        for done, item in enumerate(found.items, start=1):
            if isinstance(item, LeftOut):
                left_out.append(item)
            elif (image := next(images)).unreadable:
                left_out.append(item.left_out(image.unreadable))
            else:
                picture = image[digest].vector.tobytes()
                rows.append(
                    {"entry": item, "picture": picture} | _seen(image, extractor, model, protocol)
                )
            features.progress("Computing features", done, len(found.items))
    for item in left_out:
        note(f"Left out {item.source}: {item.cause}")
    entries = [row["entry"] for row in rows]
    identities = [entry.record.identity for entry in entries]
    return {
        "features": np.array(extractor.name),
        **{name: _matrix(rows, name) for name in ("vectors", *["embeddings"] * bool(model))},
        **{name: _texts([row[name] for row in rows]) for name in ("statuses", "hashes")},
        **_records(entries, protocol),
        "groups": np.asarray(patient_groups(identities, [row["picture"] for row in rows]), int),
        "left_out": _texts([item.source for item in left_out]),
        "left_out_causes": _texts([item.cause for item in left_out]),
    }


def _seen(
    image: ImageFeatures, extractor: Extractor, model: Model | None, protocol: Protocol
) -> dict[str, Any]:
    seen = {"vectors": image[extractor].vector, "hashes": image.image}
    if model is None:
        is_ungradable = reason_in(image[Exposure(extractor.decoded_side)])
        return seen | {"statuses": Status.UNGRADABLE if is_ungradable else Status.READ}
    status = model.predict(image, "", Record(), protocol).status
    return seen | {"statuses": status, "embeddings": model.predictor.search_embedding(image)}


def _records(entries: Sequence[Entry], protocol: Protocol) -> Arrays:
    further = [protocol.slot(scale) for scale in protocol.scales if scale is not protocol.scale]
    graded = [_with_known_grades(entry, protocol) for entry in entries]
    others = [written_grades(entry).get(slot) for entry in graded for slot in further]
    return {
        "sources": _texts([entry.source for entry in entries]),
        "patients": _texts([entry.record.patient for entry in entries]),
        "dates": _texts([entry.record.date for entry in entries]),
        "eyes": _texts([entry.record.eye for entry in entries]),
        "organs": _texts([entry.organ for entry in entries]),
        "splits": _texts([entry.split for entry in entries]),
        "grades": _texts([entry.grade for entry in graded]),
        "other_scales": _texts(further),
        "other_grades": _texts(others).reshape(len(entries), len(further)),
    }


def _with_known_grades(entry: Entry, protocol: Protocol) -> Entry:
    """Spells grades as the scales do. Another set's grades stay as they were written."""
    with suppress(InvalidValueError):
        return on_scales(entry, protocol) if protocol.scale else entry
    return entry


def _texts(values: Sequence[object]) -> NDArray[np.str_]:
    return np.array(["" if value is None else str(value) for value in values], np.str_)


def _matrix(rows: Sequence[dict[str, Any]], name: str) -> NDArray[np.float32]:
    return np.array([row[name] for row in rows] or np.empty((0, 0)), np.float32)
