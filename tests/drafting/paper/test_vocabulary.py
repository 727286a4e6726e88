import pytest
from hypothesis import given
from hypothesis import strategies as st

from caselight.drafting.paper.vocabulary import END, UNKNOWN, Vocabulary


def round_trip(text, letters_only=False):
    vocabulary = Vocabulary.learn([text, text], [], letters_only)
    return vocabulary.prose([*vocabulary.encode(text), END])


@pytest.mark.parametrize(
    "text",
    [
        "The T1-weighted CT shows a 0.5 mm lesion (arrow), 75% of it dark. The disc is pale.",
        "视盘边缘模糊，仅见2级血管。黄斑区不清。",
        "Œdème maculaire : l'œil droit est épargné.",
        "Диск бледный, границы чёткие.",
        "मोतियाबिंद है। दृष्टि कम है।",
    ],
)
def test_prose_comes_back_as_it_was_written(text):
    assert round_trip(text) == text


def test_the_papers_preparation_keeps_only_lower_case_letters():
    assert round_trip("A 43-year-old, CT.", letters_only=True) == "A year old ct."


def test_a_word_seen_once_is_unknown_and_never_shown():
    vocabulary = Vocabulary.learn(["Pale disc.", "Pale macula."], ["macula"], False)
    numbers = vocabulary.encode("pale disc macula")
    assert [number == UNKNOWN for number in numbers] == [False, True, False]
    assert vocabulary.prose([*numbers, END]) == "Pale macula."


def test_a_text_cut_at_the_limit_keeps_its_whole_sentences():
    vocabulary = Vocabulary.learn(["Pale disc. No drusen."] * 2, [], False)
    assert vocabulary.prose(vocabulary.encode("Pale disc. No")) == "Pale disc."


@given(st.text(), st.booleans())
def test_any_text_survives_saving(text, letters_only):
    vocabulary = Vocabulary.learn([text, text], [text], letters_only)
    restored = Vocabulary.from_json(vocabulary.to_json())
    assert UNKNOWN not in restored.encode(text)
    assert restored.prose(restored.encode(text)) == vocabulary.prose(vocabulary.encode(text))
