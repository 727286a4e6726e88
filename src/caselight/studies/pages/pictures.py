"""Charts and thumbnails. A chart that holds users' words is SVG, so that any script shows."""

import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import shorten

import numpy as np
from numpy.typing import NDArray

from caselight.images.charts import Axes, rc_context
from caselight.images.charts import Figure as Chart
from caselight.images.decode import decode, read_file
from caselight.metrics.intervals import Figure
from caselight.metrics.referral import ReferralFigures
from caselight.studies.pages.page import Picture

_THUMBNAIL_SIDE = 480
_MOST_NUMBERED_GRADES = 15
_BLUE, _ORANGE = "#1f5fa8", "#c8610c"
_DOTS_ACROSS, _MOST_DOTS = 20, 500
_PEOPLE = {
    "needed referral": {
        "found": ("found", _BLUE),
        "missed": ("missed", "#c1121f"),
        "ungradable_in_need": ("ungradable", "#4a5058"),
    },
    "did not": {
        "cleared": ("not referred", "#b4c0cc"),
        "needless": ("referred needlessly", "#e9a23b"),
        "ungradable_not_in_need": ("ungradable", "#4a5058"),
    },
}


def thumbnail(file: Path, description: str) -> Picture:
    picture = decode(read_file(file), _THUMBNAIL_SIDE)
    picture.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    content = io.BytesIO()
    picture.save(content, "JPEG", quality=85)
    return Picture("thumbnail.jpg", description, content.getvalue())


def confusion_chart(
    matrices: Mapping[str, Sequence[Sequence[int]]], grades: Sequence[str], file_name: str
) -> Picture:
    """Draws the matrices of `Graded.confusion`, each under its title."""
    side = min(2.2 + 0.42 * len(grades), 11)
    columns = min(len(matrices), 2)
    lines = -(-len(matrices) // columns)
    chart = Chart((side * columns + 0.5, side * lines), layout="constrained")
    for place, (title, matrix) in enumerate(matrices.items(), start=1):
        _draw_confusion(chart.add_subplot(lines, columns, place, title=title), matrix, grades)
    return _saved(chart, file_name, "Confusion matrix: true grades down, grades given across")


def people_chart(counts: Mapping[str, int], file_name: str) -> Picture:
    """Draws a dot for each patient, from the counts of `ReferralFigures`."""
    each = max(1, -(-sum(counts.values()) // _MOST_DOTS))
    dots = {name: -(-count // each) for name, count in counts.items()}
    lines = max(-(-sum(dots[name] for name in its) // _DOTS_ACROSS) for its in _PEOPLE.values())
    chart = Chart((9, 1.1 + 0.21 * lines), layout="constrained")
    for axes, (title, kinds) in zip(chart.subplots(1, 2), _PEOPLE.items(), strict=True):
        drawn = 0
        for name, (label, colour) in kinds.items():
            down, across = np.divmod(np.arange(drawn, drawn := drawn + dots[name]), _DOTS_ACROSS)
            if counts[name] or "ungradable" not in name:
                axes.scatter(across, down, s=95, color=colour, label=f"{counts[name]} {label}")
        scale = f" (a dot is {each})" if each > 1 else ""
        axes.set_title(f"{sum(counts[name] for name in kinds)} {title}{scale}", loc="left")
        axes.set(xlim=(-0.6, _DOTS_ACROSS), ylim=(lines - 0.3, -0.7))
        axes.set_axis_off()
        axes.legend(
            loc="upper left", bbox_to_anchor=(-0.03, 0), ncols=2, frameon=False, handletextpad=0
        )
    return _saved(chart, file_name, "A dot for each patient, by need of referral and by result")


def roc_chart(levels: Mapping[str, ReferralFigures], file_name: str) -> Picture:
    """Draws each level's ROC curve, with a dot for the model's own referrals."""
    chart = Chart((5, 4.8), layout="constrained")
    axes = chart.add_subplot(aspect="equal", xlim=(-0.01, 1), ylim=(0, 1.02))
    axes.plot((0, 1), (0, 1), ":", color="0.7")
    for (name, figures), colour in zip(levels.items(), (_BLUE, _ORANGE), strict=False):
        sensitivity, specificity = (
            figures.overall[n].value for n in ("sensitivity", "specificity")
        )
        if sensitivity is not None and specificity is not None and figures.roc:
            axes.plot(*zip(*figures.roc, strict=True), color=colour, label=name)
            axes.plot(1 - specificity, sensitivity, "o", color=colour, ms=9, mec="white")
    axes.plot([], [], "o", color="0.4", label="Where the model refers")
    axes.set(xlabel="Referred needlessly (1 − specificity)", ylabel="Found (sensitivity)")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:.0%}")
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    return _saved(chart, file_name, "ROC curve of referral, with the chosen point")


def interval_chart(
    ours: Mapping[str, Figure], paper: Mapping[str, float], metric: str, file_name: str
) -> Picture:
    """Draws a line for each of our figures, and a cross where the paper has one."""
    chart = Chart((8, 1.3 + 0.28 * len(ours)), layout="constrained")
    axes = chart.add_subplot(xlabel=metric)
    place_of = {name: place for place, name in enumerate(ours)}
    spans = np.array([(f.value, f.low, f.high) for f in ours.values()], dtype=float)
    axes.hlines(range(len(ours)), spans[:, 1], spans[:, 2], color=_BLUE)
    axes.plot(spans[:, 0], range(len(ours)), "o", color=_BLUE, label="Ours, with 95% interval")
    places = [place_of[name] for name in paper]
    axes.plot([*paper.values()], places, "x", color=_ORANGE, label="The paper, on other data")
    axes.set_yticks(range(len(ours)), list(ours))
    axes.invert_yaxis()
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)
    chart.legend(loc="outside upper center", ncols=2, frameon=False)
    return _saved(chart, file_name, f"{metric} of each method")


def image_rows(rows: Mapping[str, NDArray[np.floating]], file_name: str) -> Picture:
    """Draws rows of (images, height, width, 3), with 0 as mid-grey."""
    columns = max(map(len, rows.values()))
    chart = Chart((1.25 * columns, 1.55 * len(rows)), layout="constrained")
    for line, (title, images) in enumerate(rows.items()):
        for column, image in enumerate(images):
            axes = chart.add_subplot(len(rows), columns, line * columns + column + 1)
            reach = np.quantile(np.abs(image), 0.995) + 1e-12
            axes.imshow(np.clip(0.5 + image / (2 * reach), 0, 1))
            axes.set_axis_off()
            axes.set_title("" if column else title, loc="left", fontsize=9)
    return _saved(chart, file_name, ", ".join(rows))


def _draw_confusion(axes: Axes, matrix: Sequence[Sequence[int]], grades: Sequence[str]) -> None:
    counts = np.array(matrix)
    counts = counts if counts[:, -1].any() else counts[:, :-1]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    names = [shorten(grade, 28, placeholder="…") for grade in (*grades, "(refused)")]
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    across, down = np.arange(counts.shape[1]) + 0.5, np.arange(len(grades)) + 0.5
    axes.set_xticks(across, names[: len(across)], rotation=35, ha="right", parse_math=False)
    axes.set_yticks(down, names[:-1], parse_math=False)
    axes.set(xlabel="Grade given", ylabel="True grade", aspect="equal")
    axes.invert_yaxis()
    if len(grades) <= _MOST_NUMBERED_GRADES:
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column + 0.5, row + 0.5, str(count), ha="center", va="center", c=colour)


def _saved(chart: Chart, file_name: str, description: str) -> Picture:
    content = io.BytesIO()
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the viewer's fonts draw the text
        chart.savefig(content, format=file_name.rpartition(".")[2], dpi=130, bbox_inches="tight")
    return Picture(file_name, description, content.getvalue())
