import pytest
from hypothesis import given
from hypothesis import strategies as st

from caselight.text.sentences import all_clauses, as_sentence, as_text, clauses, sentences
from caselight.text.words import stem, tidy, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("T2-weighted MRI.", ["t2", "weighted", "mri"]),
        ("视盘清晰", ["视", "盘", "清", "晰"]),
        ("Диск розовый", ["диск", "розовый"]),
        ("रेटिना सामान्य है।", ["रेटिना", "सामान्य", "है"]),
    ],
)
def test_words_are_found_in_any_script(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(
    "forms", ["haemorrhages hemorrhage hemorrhagic bleeding", "oedema edema", "macula macular"]
)
def test_forms_of_a_word_have_one_stem(forms):
    assert len({stem(form) for form in forms.split()}) == 1


def test_tidying_removes_what_could_hide_a_name():
    assert tidy("Ok\u200bafor  ＡＢ１２") == "Okafor AB12"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Seen by Dr. J. Smith. Ratio 0.3.", ["Seen by Dr. J. Smith.", "Ratio 0.3."]),
        ("• Drusen • Exudates\n- A scar", ["Drusen", "Exudates", "A scar"]),
        ("视盘清晰。未见出血。", ["视盘清晰。", "未见出血。"]),
        ("Esophagitis grade A. No hernia.", ["Esophagitis grade A.", "No hernia."]),
    ],
)
def test_sentences_end_at_stops_and_bullets_but_not_abbreviations(text, expected):
    assert sentences(text) == expected


@pytest.mark.parametrize(
    "sentence",
    [
        "No haemorrhages, hard exudates or drusen",
        "No haemorrhages, hard exudates, or soft drusen are seen",
        "In the posterior pole, drusen are seen",
    ],
)
def test_a_list_or_a_lead_in_is_never_cut_from_its_clause(sentence):
    assert clauses(sentence) == [sentence]


def test_statements_joined_by_commas_come_apart():
    assert clauses("Disc pink, macula flat; no drusen.") == [
        "Disc pink",
        "macula flat",
        "no drusen",
    ]


def test_prose_gets_the_punctuation_of_its_script():
    assert as_text([as_sentence(["disc pink", "macula flat"])]) == "Disc pink, macula flat."
    assert (
        as_text([as_sentence(["视盘清晰", "无出血"]), "黄斑正常。"])
        == "视盘清晰，无出血。黄斑正常。"
    )


@given(st.text(alphabet="ab 视盘.,;。，()\n", max_size=40))
def test_splitting_loses_no_word(text):
    assert words(" ".join(all_clauses(text))) == words(text)
