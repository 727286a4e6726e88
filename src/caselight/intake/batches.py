"""Images are read and checked outside a transaction, and written a batch at a time."""

from collections.abc import Callable, Iterator, Sequence

from caselight.domain.errors import UnreadableError
from caselight.images.decode import decode, read_file
from caselight.intake.entry import Entry, LeftOut

Checked = tuple[Entry, bytes] | LeftOut
_SIDE_FOR_CHECKING = 32


def check_image(entry: Entry) -> Checked:
    """Returns the entry with its file's content, if that decodes."""
    try:
        content = read_file(entry.file)
        decode(content, _SIDE_FOR_CHECKING)
    except UnreadableError as error:
        return entry.left_out(str(error))
    return entry, content


def checked_batches(
    items: Sequence[Entry | LeftOut],
    most_items: int,
    most_bytes: int,
    check: Callable[[Entry], Checked] = check_image,
) -> Iterator[list[Checked]]:
    """Gives every item, in order. A batch ends once it reaches either limit."""
    batch: list[Checked] = []
    size = 0
    for number, item in enumerate(items, start=1):
        checked = item if isinstance(item, LeftOut) else check(item)
        batch.append(checked)
        size += 0 if isinstance(checked, LeftOut) else len(checked[1])
        if len(batch) == most_items or size > most_bytes or number == len(items):
            yield batch
            batch, size = [], 0
