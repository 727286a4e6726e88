"""The files that a library's database refers to, and those that it does not."""

from pathlib import Path

import sqlalchemy as sa

from caselight.store.schema import cases, models
from caselight.store.store import Store
from caselight.store.visits import images_in_use


def expected_files(store: Store, db: sa.Connection) -> dict[Path, str]:
    """Each image and model file, with the SHA-256 that it must have."""
    images = set(db.scalars(sa.select(cases.c.image))) | images_in_use(db)
    files = {store.images.path(image): image for image in sorted(images)}
    for number, hashes in db.execute(sa.select(models.c.number, models.c.files)):
        files |= {store.models.path(number) / name: digest for name, digest in hashes.items()}
    return files


def stray_files(store: Store, db: sa.Connection) -> list[Path]:
    """What an erasure or a killed run left. Files are only written under the lock `db` holds."""
    expected = expected_files(store, db)
    found = (*store.images.folder.glob("*/*"), *store.models.folder.glob("*/*"))
    return [path for path in found if path not in expected]
