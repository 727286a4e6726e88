"""Numbered models: a database row, and a folder of JSON and safetensors that never changes."""

import datetime
import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from caselight.domain.errors import CaselightError, NotFoundError
from caselight.domain.hashing import content_hash
from caselight.domain.state import State
from caselight.store.database import Database
from caselight.store.files import write_file
from caselight.store.schema import models
from caselight.store.settings import get_setting, set_setting

_FACTS, _ARRAYS = "model.json", "model.safetensors"


@dataclass(frozen=True)
class ModelInfo:
    number: int
    trained_at: str
    current: bool
    summary: dict[str, Any]
    files: dict[str, str]
    """The SHA-256 of each file in the model's folder."""


@dataclass(frozen=True)
class ModelFiles:
    folder: Path
    database: Database

    def path(self, number: int) -> Path:
        return self.folder / f"{number:04d}"

    def all(self) -> list[ModelInfo]:
        with self.database.read() as db:
            current = get_setting(db, "model")
            return [
                ModelInfo(row.number, row.trained_at, row.number == current, row.summary, row.files)
                for row in db.execute(sa.select(models).order_by(models.c.number))
            ]

    def get(self, number: int) -> ModelInfo:
        for info in self.all():
            if info.number == number:
                return info
        raise NotFoundError(f"There is no model {number}. `caselight models` lists them.")

    def current(self) -> int | None:
        with self.database.read() as db:
            number: int | None = get_setting(db, "model")
        return number

    def switch(self, number: int) -> None:
        self.load(number)  # so that a damaged one is refused now
        with self.database.write() as db:
            set_setting(db, "model", number)

    def save(self, db: sa.Connection, state: State, summary: dict[str, Any]) -> int:
        """The model exists once `db` commits. Until then its folder is litter."""
        import numpy as np
        from safetensors.numpy import save

        contents = {
            _FACTS: json.dumps(state.metadata, ensure_ascii=False).encode(),
            _ARRAYS: save({k: np.ascontiguousarray(v) for k, v in state.arrays.items()}),
        }
        row = {
            "trained_at": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            "summary": summary,
            "files": {name: content_hash(content) for name, content in contents.items()},
        }
        number = int(db.execute(sa.insert(models), row).lastrowid)
        shutil.rmtree(self.path(number), ignore_errors=True)
        for name, content in contents.items():
            write_file(self.path(number) / name, content)
        return number

    def load(self, number: int) -> State:
        from safetensors.numpy import load

        contents = {}
        for name, expected in self.get(number).files.items():
            path = self.path(number) / name
            contents[name] = path.read_bytes() if path.is_file() else b""
            if content_hash(contents[name]) != expected:
                raise CaselightError(
                    f"{path} is damaged or missing. Restore a backup, or run `caselight train`."
                )
        return State(json.loads(contents[_FACTS]), load(contents[_ARRAYS]))
