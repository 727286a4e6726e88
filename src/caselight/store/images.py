"""Original image files, untouched, under the hash of their content."""

from dataclasses import dataclass
from pathlib import Path

from caselight.domain.hashing import content_hash
from caselight.store.files import write_file


@dataclass(frozen=True)
class ImageFiles:
    folder: Path

    def path(self, image: str) -> Path:
        return self.folder / image[:2] / image

    def is_whole(self, image: str) -> bool:
        path = self.path(image)
        return path.is_file() and content_hash(path.read_bytes()) == image

    def put(self, content: bytes) -> str:
        """Keeps a file and returns its hash. Putting it again mends a damaged copy."""
        image = content_hash(content)
        if not self.is_whole(image):
            write_file(self.path(image), content)
        return image
