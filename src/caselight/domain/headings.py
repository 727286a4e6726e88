"""What an image is called, on the reading page and in the report alike."""

from collections.abc import Sequence

from caselight.domain.record import Eye


def image_heading(eyes: Sequence[Eye | None], at: int) -> str:
    """Returns "Left eye", "Left eye, image 2" or "Image 3", given all the visit's `eyes`."""
    if (eye := eyes[at]) is None:
        return f"Image {at + 1}"
    name = f"{eye.capitalize()} eye"
    return name if eyes.count(eye) == 1 else f"{name}, image {eyes[: at + 1].count(eye)}"
