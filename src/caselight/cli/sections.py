"""A page's tables in the terminal."""

from collections.abc import Iterable
from textwrap import fill
from typing import TYPE_CHECKING

from caselight.cli.output import show, show_table

if TYPE_CHECKING:
    from caselight.studies.pages.page import Section


def show_sections(sections: "Iterable[Section]") -> None:
    for section in sections:
        if section.text or section.rows:
            show(section.title)
            if section.text:
                show(fill(section.text, 100))
            if section.rows:
                show_table(section.header, section.rows)
            show()
