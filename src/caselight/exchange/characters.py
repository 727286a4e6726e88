"""Text as every format can hold it. What cannot be held is shown as [U+XXXX], and never dropped."""

import re

# Word stores a character of a symbol font at U+F000 plus its place in that font, and pasting
# loses the font's name. These are the Symbol font's, from U+F020 and from U+F0A0.
_SYMBOL = {
    0xF020: " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_"
    "‾αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼",
    0xF0A0: "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒",
}
# Wingdings has its boxes, ticks and bullets at the same codes. These mean nothing else in a report.
_WINGDINGS = str.maketrans(
    "\uf06f\uf0a8\uf0fd\uf0fe\uf0fb\uf0fc\uf075\uf076\uf09f\uf0a7\uf0d8\uf0df\uf0e0\uf0e8",
    "☐☐☒☑✗✓◆❖•▪➢←→➔",
)
# These are also Greek letters or signs, and count as Wingdings only where they open a list's line.
_LIST_MARKS = dict(
    zip("\uf070\uf071\uf072\uf078\uf06c\uf06d\uf0a1\uf0a4\uf06e", "☐☐☐☒●○○◉■", strict=True)
)
_TICKS = "\uf04f\uf050\uf051\uf052\uf053\uf054\uf055\uf056"  # of Wingdings 2, or Greek capitals
_BOX_OR_AT_MOST = "\uf0a3"  # the empty box of Wingdings 2, or "≤"
_OTHER_ORNAMENTS = "\uf04a\uf04b\uf04c\uf074\uf077\uf0a0\uf0aa"
_AMBIGUOUS = {*_LIST_MARKS, *_TICKS, _BOX_OR_AT_MOST, *_OTHER_ORNAMENTS}
_MEANINGS = {
    **{
        code: each
        for start, row in _SYMBOL.items()
        for code, each in enumerate(row, start)
        if chr(code) not in _AMBIGUOUS
    },
    **{code: chr(each) for code, each in _WINGDINGS.items()},
    **dict.fromkeys(map(ord, "\t\ufeff"), " "),
}
_LIST_MARK = re.compile(rf"(?m)^( *)([{''.join(_LIST_MARKS)}])(?= +[^\W\d_]{{2}})")
_MICRO = re.compile(r"\uf06d(?=[mgls]\b|mol)|(?<=\d)\uf06d")
_AT_MOST = re.compile(rf"([^\s{_BOX_OR_AT_MOST}] *){_BOX_OR_AT_MOST}(?= ?\.?\d)")
_UNFIT = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\uf020-\uf0ff\ufffe\uffff]")


def plain_text(text: str) -> str:
    """Returns the text with Word's symbols as what they mean, and what is in doubt marked."""
    meant = "\n".join(text.splitlines()).translate(_MEANINGS).strip()
    meant = _LIST_MARK.sub(lambda found: found[1] + _LIST_MARKS[found[2]], meant)
    meant = _MICRO.sub("µ", meant)
    if set(_TICKS).isdisjoint(meant):
        meant = _AT_MOST.sub(r"\1≤", meant)
    return _UNFIT.sub(lambda found: marked(found[0]), meant) or marked(text.strip())


def marked(text: str) -> str:
    """Returns the text in printable ASCII, with the code point in place of any other character."""
    return re.sub("[^ -~]", lambda found: f"[U+{ord(found[0]):04X}]", text)
