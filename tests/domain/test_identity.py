import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from caselight.domain.groups import identity_doubts, patient_groups, people, surely_of
from caselight.domain.identity import Identity, differences, is_same_person

BORN, LATER = datetime.date(1950, 2, 3), datetime.date(1981, 7, 9)


def who(patient=None, name=None, born=None, issuer=None, sex=None):
    return Identity(patient, issuer, name, born, sex)


@pytest.mark.parametrize(
    ("first", "second", "may_be", "surely"),
    [
        (who("0042"), who("0042", "Anna Müller"), True, True),
        (who("0042", "Anna Müller", BORN), who("42", "MUELLER, Anna", BORN), True, True),
        (who("ab77", "Wang Xiaoming", BORN), who("AB-77", "Xiao Ming Wang", BORN), True, True),
        (who("7", "王 小明", BORN), who(None, "王小明", BORN), True, True),
        (who("7", "Müller, A."), who("7", "Mrs Anna Maria Muller"), True, True),
        (who("7", "Łukasiewicz, Søren"), who("7", "Soeren Lukasiewicz"), True, True),
        (who("7", "Jürgen Müller"), who("7", "Jurgen Mueller"), True, True),
        (who("7", "Xu, Yu"), who("7", "Xue, Yue"), True, False),
        (who(None, "Noel, Jo", BORN), who(None, "Nol, Joe", BORN), True, False),
        (who("1", "Anna Muller", BORN), who("01", "Anna Mueller", BORN), True, False),
        (who("0042"), who("42.0"), True, False),
        (who("00P3"), who("p3"), True, False),
        (who("943 476 5919"), who("9434765919"), True, False),
        (who("1", "Jon Smith", BORN), who("2", "John Smyth", BORN), True, False),
        (who(None, "Catherine O'Neil"), who(None, "ONEIL Katherine"), True, False),
        (who(None, "A. Müller"), who("5", "Anna Muller", BORN), True, False),
        (who("7", issuer="NORTH"), who("7", issuer="SOUTH"), True, False),
        (who("7", "Anna Müller"), who("7", "Anne Müller"), True, False),
        (who("7", born=BORN), who("7", born=LATER), True, False),
        (who("1", "Wei Li"), who("2", "Wei Li"), False, False),
        (who("1", "Anna Müller", BORN), who("2", "Peter Müller", BORN), False, False),
        (who(None, "Anna Müller", BORN), who(None, "Anna Müller", LATER), False, False),
        (who(None, "Patient 101"), who(None, "Patient 102"), False, False),
        (who(None, "Anonymous", BORN), who(None, "ANONYMOUS", BORN), False, False),
        (who("10"), who("100"), False, False),
        (who(), who(), False, False),
    ],
)
def test_who_may_be_one_person_and_who_surely_is(first, second, may_be, surely):
    for pair in ((first, second), (second, first)):
        assert (len(set(patient_groups(pair))) == 1, is_same_person(*pair)) == (may_be, surely)


def test_an_anonymiser_s_name_and_birth_date_make_no_crowd_one_patient():
    crowd = [who(str(number), "Doe, John", BORN) for number in range(40)]
    assert (len(set(patient_groups(crowd))), list(identity_doubts(crowd))) == (40, [])


def test_patients_who_share_a_picture_are_one_group():
    patients = [who(patient) for patient in ("a", "b", "b", None, None, "a")]
    assert patient_groups(patients, list("112345")).tolist() == [0, 0, 0, 3, 4, 0]


def test_a_bare_id_that_two_people_have_is_neither_s():
    known = north, south, bare = who("7", "Anna Müller"), who("7", "Li Wei"), who("7")
    assert (surely_of(north, known), surely_of(bare, known)) == ([north], None)
    assert surely_of(bare, [south, bare]) == [bare, south]


def test_an_umlaut_on_record_makes_one_person_of_its_two_spellings():
    plain = [who("7", "Anna Muller"), who("7", "Anna Mueller")]
    assert [len(people(known)) for known in (plain, [*plain, who("7", "Anna Müller")])] == [2, 1]


identities = st.builds(
    who,
    st.sampled_from([None, "7", "07", "8"]),
    st.sampled_from([None, "Anna Müller", "Muller, A.", "Anton Müller", "Li Wei"]),
    st.sampled_from([None, BORN, LATER]),
    st.sampled_from([None, "NORTH", "SOUTH"]),
)


@given(st.lists(identities, min_size=1, max_size=8))
def test_a_person_holds_no_contradiction_and_is_never_split_across_folds(known):
    group_of = dict(zip(known, patient_groups(known), strict=True))
    for person in [*people(known), *(surely_of(each, known) or [each] for each in known)]:
        assert not any(differences(first, second) for first in person for second in person)
        assert len({group_of[each] for each in person}) == 1
