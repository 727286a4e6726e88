"""Switching to another model, or going back to an earlier one."""

from caselight.store.access_log import log
from caselight.store.store import Store


def switch_model(store: Store, number: int, by: str) -> None:
    """A reading room that is open takes it up by itself."""
    store.models.switch(number)
    with store.database.write() as db:
        log(db, by, "switched to", f"model {number}")
