"""Original image files, untouched, under the hash of their content."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from caselight.domain.hashing import content_hash
from caselight.store.files import has_hash, write_files


@dataclass(frozen=True)
class ImageFiles:
    folder: Path

    def path(self, image: str) -> Path:
        return self.folder.joinpath(image[:2], image)

    def put(self, content: bytes) -> str:
        """Keeps a file and returns its hash. Putting it again mends a damaged copy."""
        return self.put_all([content])[0]

    def put_all(self, contents: Sequence[bytes]) -> list[str]:
        images = [content_hash(content) for content in contents]
        files = zip(images, map(self.path, images), contents, strict=True)
        write_files({path: content for image, path, content in files if not has_hash(path, image)})
        return images
