from html.parser import HTMLParser

from hypothesis import example, given
from hypothesis import strategies as st

from caselight.metrics.intervals import Figure
from caselight.studies.pages.page import Page, Section, with_interval
from caselight.studies.pages.pictures import confusion_chart


def page_of(text):
    return Page(text, [Section(text + ".", text + ".", (text, "b"), [(text, text)])])


def tags_of(html):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append(tag)
    parser.feed(html)
    return tags


@given(st.text())
@example("</td><script>alert(1)</script>")
@example("a | b\n# c \\")
def test_users_text_changes_no_markup(text):
    page, plain = page_of(text), page_of("plain")
    assert tags_of(page.to_html()) == tags_of(plain.to_html())
    last_row = page.to_markdown().splitlines()[-1]
    assert last_row.replace("\\\\", "").replace("\\|", "").count("|") == 3


def test_an_undefined_figure_says_so():
    assert with_interval(Figure(None)) == "undefined"
    assert with_interval(Figure(0.5, -0.0001, 1), 2) == "0.50 (0.00 to 1.00)"


def test_a_chart_keeps_grades_as_they_are_written():
    chart = confusion_chart({"": [[1, 0, 0], [0, 1, 1]]}, ["轻度", r"$\bad<b>$"], "chart.svg")
    drawn = chart.content.decode()
    assert all(label in drawn for label in ("轻度", r"$\bad&lt;b&gt;$", "(refused)"))
