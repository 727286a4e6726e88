"""Numbered models: a database row, and JSON and safetensors files under their hashes."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa
from safetensors.numpy import load, save

from caselight.domain.errors import CaselightError, NotFoundError
from caselight.domain.hashing import content_hash
from caselight.domain.remedy import MODELS, TRAIN, Advised
from caselight.domain.state import State
from caselight.domain.timestamps import now
from caselight.domain.training import TrainingSummary
from caselight.store.files import has_hash, write_file
from caselight.store.schema import models
from caselight.store.settings import Settings
from caselight.store.table import Queries

_METADATA, _ARRAYS = ".json", ".safetensors"
_LARGE_BYTES = 2**16


@dataclass(frozen=True)
class ModelInfo:
    number: int
    trained_at: str
    current: bool
    summary: TrainingSummary
    files: dict[str, str]
    """The SHA-256 of each file, by its path under `models/`. Other models may name it too."""


class Models(Queries):
    def all(self) -> list[ModelInfo]:
        current = Settings(self._db, self._by).model
        return [
            ModelInfo(row.number, row.trained_at, row.number == current, row.summary, row.files)
            for row in self._db.execute(sa.select(models).order_by(models.c.number))
        ]

    def get(self, number: int) -> ModelInfo:
        for info in self.all():
            if info.number == number:
                return info
        raise NotFoundError(Advised(f"There is no model {number}.", MODELS))

    def insert(self, summary: TrainingSummary, files: dict[str, str]) -> int:
        row = {"trained_at": now(), "summary": summary, "files": files}
        return int(self._db.execute(sa.insert(models), row).lastrowid)

    def delete(self, number: int) -> None:
        """Leaves its files to `Store.remove_stray_files`."""
        self._db.execute(sa.delete(models).where(models.c.number == number))
        if (settings := Settings(self._db, self._by)).model == number:
            settings.set("model", None)


@dataclass(frozen=True)
class ModelFiles:
    folder: Path

    def save(self, table: Models, state: State, summary: TrainingSummary) -> int:
        """Writes a model's new files and its row, and returns its number. It exists on commit."""
        files = {}
        for ending, content in _contents(state):
            digest = content_hash(content)
            files[name := f"parts/{digest}{ending}"] = digest
            if not has_hash(self.folder / name, digest):  # which mends a damaged one
                write_file(self.folder / name, content)
        return table.insert(summary, files)

    def paths(self, model: ModelInfo) -> dict[Path, str]:
        return {self.folder / name: digest for name, digest in model.files.items()}

    def is_whole(self, model: ModelInfo) -> bool:
        return all(has_hash(path, digest) for path, digest in self.paths(model).items())

    def metadata(self, model: ModelInfo) -> dict[str, Any]:
        (content,) = self._read(model, _METADATA)
        return dict(json.loads(content))

    def load(self, model: ModelInfo) -> State:
        parts = map(load, self._read(model, _ARRAYS))
        return State(self.metadata(model), {k: v for part in parts for k, v in part.items()})

    def _read(self, model: ModelInfo, ending: str) -> Iterator[bytes]:
        for path, digest in self.paths(model).items():
            if path.suffix != ending:
                continue
            if not (path.is_file() and content_hash(content := path.read_bytes()) == digest):
                advice = "Restore a backup, or run `caselight train`."
                raise CaselightError(Advised(f"{path} is damaged or missing.", TRAIN, advice))
            yield content


def _contents(state: State) -> Iterator[tuple[str, bytes]]:
    """Gives a large array a file of its own, so that it is shared whatever else has changed."""
    yield _METADATA, json.dumps(state.metadata, ensure_ascii=False).encode()
    large = [name for name, array in state.arrays.items() if array.nbytes >= _LARGE_BYTES]
    for names in (state.arrays.keys() - large, *([name] for name in large)):
        yield _ARRAYS, save({name: np.ascontiguousarray(state.arrays[name]) for name in names})
