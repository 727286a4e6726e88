"""Whether a library's images are of eyes, so that each is of the left or the right one."""

from caselight.domain.errors import ConflictError
from caselight.store.access_log import log
from caselight.store.settings import get_setting, set_setting
from caselight.store.store import Store


def pairing(store: Store) -> bool | None:
    """None where neither the scale, nor the cases, nor an administrator has said."""
    with store.database.read() as db:
        stated = get_setting(db, "paired")
    if stated is not None:
        return bool(stated)
    scale = store.scale
    return scale.paired if scale and scale.organ else None


def set_pairing(store: Store, by: str, paired: bool) -> None:
    scale = store.scale
    if scale and scale.organ and scale.paired != paired:
        raise ConflictError(f"This library's scale is for the {scale.organ}, which settles it.")
    with store.database.write() as db:
        set_setting(db, "paired", paired)
        log(db, by, "said that the images are " + ("of eyes" if paired else "not of eyes"))
