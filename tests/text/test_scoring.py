import pytest

from caselight.text.scoring import scoring_words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("A 43-year-old's T2 scan.", ["a", "year", "old", "s", "t", "scan"]),
        ("Le\u0301sion ÉTENDUE", ["lésion", "étendue"]),
        ("视盘OCT，模糊", ["视", "盘", "oct", "模", "糊"]),
        ("मोतियाबिंद है।", ["मोतियाबिंद", "है"]),
        ("", []),
    ],
)
def test_words_are_lower_case_letters_of_any_script(text, words):
    assert scoring_words(text) == words
