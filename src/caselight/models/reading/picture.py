"""A reading as one picture: the image and its spots beside the cases that the grade rests on."""

import io
from functools import partial
from pathlib import Path
from textwrap import fill, shorten, wrap

from PIL import Image

from caselight.assessment.seen import narrowest
from caselight.domain.errors import UnreadableError
from caselight.domain.places import Sighting
from caselight.domain.reading import Neighbour, Reading
from caselight.images.charts import Axes, Figure
from caselight.images.decode import decode, read_file
from caselight.images.field import blank_outside_field, find_field
from caselight.images.heat import RING_COLOURS, ring_layer
from caselight.models.reading.neighbours import SHOWN
from caselight.models.reading.reader import Reader

_BACKGROUND, _TEXT, _QUIET = "#101418", "#e8edf2", "#9aa7b4"
_ACCENT, _WARNING = "#5cc8ff", "#ffc857"
_WARNING_LINES, _FURTHER_RINGS = 9, 3
_LIKELY = 0.5  # for rings that nobody asked for, or a healthy eye would often have some
_WIDTH, _HEIGHT = 14, 8.6


def reading_picture(reader: Reader, reading: Reading, file: Path) -> bytes:
    """Returns the reading as a PNG file."""
    figure = Figure((_WIDTH, _HEIGHT), dpi=100, facecolor=_BACKGROUND)
    who = [reading.patient and f"Patient {reading.patient}", reading.eye and f"{reading.eye} eye"]
    source = reading.source if len(reading.source) < 80 else f"…{reading.source[-79:]}"
    _write(figure, 0.3, 8.4, "  ·  ".join(filter(None, [*who, source])), size=13)

    picture = decode(read_file(file), 512)
    _show(figure, (0.3, 4.2, 3.7), picture, "")
    if sightings := _sightings(reader, reading, file):
        _show_spots(figure, picture, sightings)
    if reading.grade:
        _write(figure, 8.6, 7.9, f"Grade: {reading.grade}", size=18)
        _write(figure, 8.6, 7.5, fill(f"Plausible: {', '.join(reading.plausible)}", 60), _QUIET)
        _bars(_axes(figure, 10.3, 5.6, 3.0, 1.5), reading)
    elif reading.reason:
        _write(figure, 4.6, 7.9, fill(reading.reason, 80), _WARNING, size=14)
    lines = [line for warning in reading.warnings for line in wrap(warning, 70)]
    if len(lines) > _WARNING_LINES:
        lines[_WARNING_LINES - 1 :] = ["… and more, which `caselight read` prints."]
    _write(figure, 8.6, 5.4, "\n".join(lines), _WARNING)

    labelled = [(neighbour, "") for neighbour in reading.nearest]
    labelled += [(reading.runner_up, "runner-up: ")] if reading.runner_up else []
    for place, (neighbour, label) in enumerate(labelled):
        left = 0.3 + (SHOWN if label else place) * 2.25
        title = shorten(f"{label}{neighbour.grade or ''}", 28)
        caption = f"{title}\ncase {neighbour.case}, distance {neighbour.distance:.2f}".strip()
        _show(figure, (left, 1.55, 2.1), _case_picture(reader, neighbour), caption)
    if reading.draft:
        _write(figure, 0.3, 1.0, fill(shorten(f"Draft, not signed: {reading.draft}", 640), 170))
    png = io.BytesIO()
    figure.savefig(png, format="png")
    return png.getvalue()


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


def _show_spots(figure: Figure, picture: Image.Image, sightings: list[Sighting]) -> None:
    first, *others = (each.spots for each in sightings)
    rings = ring_layer(picture.size, first, *(spots[:_FURTHER_RINGS] for spots in others))
    ringed = Image.alpha_composite(picture.resize(rings.size).convert("RGBA"), rings)
    _show(figure, (4.35, 4.2, 3.7), ringed, "", like=picture)
    for line, (each, colour) in enumerate(zip(sightings, RING_COLOURS, strict=False)):
        caption = shorten(each.caption[0].upper() + each.caption[1:], 76)
        _write(figure, 4.35, 4.15 - 0.155 * line, caption, colour if each.spots else _QUIET, size=8)


def _case_picture(reader: Reader, neighbour: Neighbour) -> Image.Image:
    # Another patient's, so without the border, where a name may be burned in.
    with reader.store.read() as db:
        image = db.cases.get(neighbour.case).image
    try:
        return blank_outside_field(decode(read_file(reader.store.images.path(image)), 256))
    except UnreadableError:
        return Image.new("RGB", (8, 8))


def _axes(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    # Placed in inches.
    return figure.add_axes((left / _WIDTH, bottom / _HEIGHT, width / _WIDTH, height / _HEIGHT))


def _write(
    figure: Figure, left: float, top: float, text: str, colour: str = _TEXT, size: int = 10
) -> None:
    figure.text(left / _WIDTH, top / _HEIGHT, text, c=colour, size=size, va="top", parse_math=False)


def _show(
    figure: Figure,
    square: tuple[float, float, float],
    picture: Image.Image,
    caption: str,
    like: Image.Image | None = None,
) -> None:
    left, bottom, side = square
    axes = _axes(figure, left, bottom, side, side)
    axes.imshow(picture.crop(find_field(like or picture).box(picture.size)))
    axes.set_axis_off()
    _write(figure, left, bottom - 0.05, caption, _QUIET, size=9)


def _bars(axes: Axes, reading: Reading) -> None:
    likeliest = sorted(reading.probabilities, key=reading.probabilities.__getitem__)[-7:]
    grades = [grade for grade in reading.probabilities if grade in likeliest]
    chances = [reading.probabilities[grade] for grade in grades]
    colours = [_ACCENT if grade == reading.grade else _QUIET for grade in grades]
    bars = axes.barh(range(len(grades)), chances, color=colours)
    axes.bar_label(bars, [f"{chance:.0%}" for chance in chances], padding=4, color=_TEXT)
    for row, grade in enumerate(grades):
        label = shorten(grade, 24)
        axes.text(-0.03, row, label, c=_TEXT, ha="right", va="center", parse_math=False)
    axes.set(xlim=(0, 1), ylim=(len(grades) - 0.5, -0.5))
    axes.set_axis_off()
