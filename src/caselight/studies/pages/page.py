"""A page of results. Everything in it is plain text, and is escaped as it is written out."""

import re
from base64 import b64encode
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files

import jinja2

from caselight.metrics.intervals import Figure

METRIC_NAMES = {
    "bleu_1": "BLEU-1",
    "bleu_2": "BLEU-2",
    "bleu_3": "BLEU-3",
    "bleu_4": "BLEU-4",
    "bleu_avg": "BLEU-avg",
    "cider": "CIDEr-D",
    "rouge_l": "ROUGE-L",
}

_MEDIA_TYPES = {"png": "image/png", "jpg": "image/jpeg", "svg": "image/svg+xml"}


@dataclass(frozen=True)
class Picture:
    file_name: str
    description: str
    content: bytes

    @property
    def data_url(self) -> str:
        media_type = _MEDIA_TYPES[self.file_name.rpartition(".")[2]]
        return f"data:{media_type};base64,{b64encode(self.content).decode()}"


@dataclass(frozen=True)
class Card:
    """One image, and labelled details about it. Only HTML shows cards."""

    picture: Picture
    details: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    pictures: Sequence[Picture] = ()
    cards: Sequence[Card] = ()


@dataclass(frozen=True)
class Page:
    title: str
    sections: Sequence[Section]

    def to_html(self) -> str:
        """Returns one file that loads nothing."""
        source = (files(__package__) / "page.html").read_text("utf-8")
        return (
            jinja2.Environment(autoescape=True, trim_blocks=True)
            .from_string(source)
            .render(page=self)
        )

    def to_markdown(self) -> str:
        """Returns Markdown that links each picture by its file name."""
        blocks = [f"# {_escaped(self.title)}"]
        for section in self.sections:
            blocks += [f"## {_escaped(section.title)}", _escaped(section.text)]
            if section.rows:
                lines = (section.header, ["---"] * len(section.header), *section.rows)
                blocks.append("\n".join(map(_table_line, lines)))
            blocks += [f"![{_escaped(p.description)}]({p.file_name})" for p in section.pictures]
        return "\n\n".join(filter(None, blocks)) + "\n"


def number(value: float | None, digits: int = 3) -> str:
    return "undefined" if value is None else f"{value:z.{digits}f}"


def with_interval(figure: Figure, digits: int = 3) -> str:
    value = number(figure.value, digits)
    if figure.low is None:
        return value
    return f"{value} ({number(figure.low, digits)} to {number(figure.high, digits)})"


def _table_line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_escaped, cells))} |"


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))
