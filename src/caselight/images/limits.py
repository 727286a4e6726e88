"""The limits on a file's size. Each is checked before anything is decoded."""

from caselight.domain.errors import UnreadableError

MOST_PIXELS = 150_000_000
MOST_IMAGE_BYTES = 2**30
MOST_VIDEO_BYTES = 64 * 2**30
MOST_FRAMES = 1_000_000
"""The most frames in a file: over four hours at 60 frames a second."""
MOST_VIDEO_PIXELS = 36_000_000
"""The most pixels in a frame of video: 8K."""


def check_pixels(width: int, height: int, most: int = MOST_PIXELS) -> None:
    if width * height > most:
        raise UnreadableError(
            f"The image has {width} × {height} pixels, and the limit is {most // 10**6} "
            "megapixels. Export it smaller."
        )


def check_bytes(size: int, most: int = MOST_IMAGE_BYTES) -> None:
    if size > most:
        raise UnreadableError(
            f"The file has {size / 2**30:.1f} GB, and the limit is {most // 2**30} GB. "
            "Export it smaller, or in parts."
        )


def check_frames(frames: float) -> None:
    if frames > MOST_FRAMES:
        raise UnreadableError(
            f"The file has {frames:,.0f} frames, and the limit is {MOST_FRAMES:,}. Cut it in parts."
        )
