"""Text as every format can hold it. What cannot be held is shown as [U+XXXX], and never dropped."""

import re

# Word stores a character of a symbol font at U+F000 plus its place in that font, and pasting
# loses the font's name. These are the Symbol font's, from U+F020 and from U+F0A0.
_SYMBOL = {
    0xF020: " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_"
    "‾αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼",
    0xF0A0: "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒",
}
# Word's own bullets and its arrow for "-->" are from Wingdings. Read as Symbol, one would be "¬".
_WINGDINGS = {0xF076: "❖", 0xF0A7: "▪", 0xF0D8: "➢", 0xF0E0: "→", 0xF0FC: "✓"}
_MEANINGS = {
    **{start + at: each for start, row in _SYMBOL.items() for at, each in enumerate(row)},
    **_WINGDINGS,
    **dict.fromkeys(map(ord, "\t\ufeff"), " "),
}
_UNFIT = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\uf020-\uf0ff\ufffe\uffff]")


def plain_text(text: str) -> str:
    """Returns the text with Word's symbols as what they mean, and control characters marked."""
    meant = "\n".join(text.splitlines()).translate(_MEANINGS).strip()
    return _UNFIT.sub(lambda found: marked(found[0]), meant) or marked(text.strip())


def marked(text: str) -> str:
    """Returns the text in printable ASCII, with the code point in place of any other character."""
    return re.sub("[^ -~]", lambda found: f"[U+{ord(found[0]):04X}]", text)
