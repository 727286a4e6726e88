"""A reading as one picture: the image and its spots beside the cases that the grade rests on."""

from functools import partial
from pathlib import Path
from textwrap import fill, shorten, wrap

from PIL import Image

from caselight.assessment.seen import narrowest
from caselight.domain.errors import UnreadableError
from caselight.domain.places import Sighting
from caselight.domain.reading import Neighbour, Reading
from caselight.images.decode import decode, read_file
from caselight.images.field import blank_outside_field, find_field
from caselight.images.heat import RING_COLOURS, ring_layer
from caselight.models.reading.canvas import ACCENT, QUIET, WARNING, Canvas
from caselight.models.reading.neighbours import SHOWN
from caselight.models.reading.reader import Reader

_WARNING_LINES, _FURTHER_RINGS = 9, 3
_LIKELY = 0.5  # for rings that nobody asked for, or a healthy eye would often have some


def reading_picture(reader: Reader, reading: Reading, file: Path) -> bytes:
    """Returns the reading as a PNG file."""
    canvas = Canvas(1400, 860)
    who = [reading.patient and f"Patient {reading.patient}", reading.eye and f"{reading.eye} eye"]
    source = reading.source if len(reading.source) < 80 else f"…{reading.source[-79:]}"
    canvas.write(30, 18, "  ·  ".join(filter(None, [*who, source]))[:200], size=18)

    picture = decode(read_file(file), 512)
    canvas.show(30, 70, 370, _field_of(picture))
    if sightings := _sightings(reader, reading, file):
        _show_spots(canvas, picture, sightings)
    if reading.grade:
        canvas.write(860, 66, f"Grade: {reading.grade}", size=25)
        canvas.write(860, 108, fill(f"Plausible: {', '.join(reading.plausible)}", 60), QUIET)
        _bars(canvas, reading)
    elif reading.reason:
        canvas.write(460, 68, fill(reading.reason, 80), WARNING, size=19)
    lines = [line for warning in reading.warnings for line in wrap(warning, 70)]
    if len(lines) > _WARNING_LINES:
        lines[_WARNING_LINES - 1 :] = ["… and more, which `caselight read` prints."]
    canvas.write(860, 318, "\n".join(lines), WARNING)

    labelled = [(neighbour, "") for neighbour in reading.nearest]
    labelled += [(reading.runner_up, "runner-up: ")] if reading.runner_up else []
    for place, (neighbour, label) in enumerate(labelled):
        left = 30 + (SHOWN if label else place) * 225
        title = shorten(f"{label}{neighbour.grade or ''}", 28)
        caption = f"{title}\ncase {neighbour.case}, distance {neighbour.distance:.2f}".strip()
        canvas.show(left, 495, 210, _field_of(_case_picture(reader, neighbour)))
        canvas.write(left, 710, caption, QUIET, size=13)
    if reading.draft:
        canvas.write(30, 758, fill(shorten(f"Draft, not signed: {reading.draft}", 640), 170))
    return canvas.png()


def _sightings(reader: Reader, reading: Reading, file: Path) -> list[Sighting]:
    """Returns the main grade's, and then those of the likeliest findings and the other scales."""
    find = partial(reader.spots.find, file, reading, protocol := reader.store.protocol)
    main = [find()] if reading.grade else []
    findings = narrowest(reading.finding_probabilities, protocol.terms)
    likely = [(chance, {"finding": name}) for name, chance in findings.items()]
    for scale in protocol.scales[1:]:
        if its := reading.grades.get(scale.key):
            chance = (its.or_worse or its.probabilities)[its.grade]
            likely.append((chance, {"scale": scale.key}))
    likely.sort(key=lambda pair: -pair[0])
    further = (find(**asked) for chance, asked in likely if chance >= _LIKELY)
    return [*main, *(each for each in further if each.spots)][: len(RING_COLOURS)]


def _show_spots(canvas: Canvas, picture: Image.Image, sightings: list[Sighting]) -> None:
    first, *others = (each.spots for each in sightings)
    rings = ring_layer(picture.size, first, *(spots[:_FURTHER_RINGS] for spots in others))
    ringed = Image.alpha_composite(picture.resize(rings.size).convert("RGBA"), rings)
    canvas.show(435, 70, 370, _field_of(ringed.convert("RGB"), like=picture))
    for line, (each, colour) in enumerate(zip(sightings, RING_COLOURS, strict=False)):
        caption = shorten(each.caption[0].upper() + each.caption[1:], 76)
        canvas.write(435, 444 + 15.5 * line, caption, colour if each.spots else QUIET, size=11)


def _case_picture(reader: Reader, neighbour: Neighbour) -> Image.Image:
    # Another patient's, so without the border, where a name may be burned in.
    with reader.store.read() as db:
        image = db.cases.get(neighbour.case).image
    try:
        return blank_outside_field(decode(read_file(reader.store.images.path(image)), 256))
    except UnreadableError:
        return Image.new("RGB", (8, 8))


def _field_of(picture: Image.Image, like: Image.Image | None = None) -> Image.Image:
    return picture.crop(find_field(like or picture).box(picture.size))


def _bars(canvas: Canvas, reading: Reading) -> None:
    likeliest = sorted(reading.probabilities, key=reading.probabilities.__getitem__)[-7:]
    grades, step = [g for g in reading.probabilities if g in likeliest], 150 / len(likeliest)
    for row, grade in enumerate(grades):
        chance, middle = reading.probabilities[grade], 150 + (row + 0.5) * step
        canvas.write(1021, middle, shorten(grade, 24), anchor="rm")
        colour = ACCENT if grade == reading.grade else QUIET
        canvas.bar(1030, middle, 300 * chance, 0.8 * step, colour)
        canvas.write(1036 + 300 * chance, middle, f"{chance:.0%}", anchor="lm")
