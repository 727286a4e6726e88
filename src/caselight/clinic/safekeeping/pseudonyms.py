"""What stands for a patient in every research copy of one library."""

import hmac
import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from caselight.domain.case import Case
from caselight.domain.groups import likely_people
from caselight.domain.identity import Identity
from caselight.domain.names import name_words
from caselight.store.transaction import Transaction


@dataclass(frozen=True)
class Pseudonyms:
    key: str
    """The library's secret."""
    spent: Collection[str]
    """Those of erased patients, which earlier copies may still hold."""

    def keyed(self, purpose: str, value: str) -> str:
        digest = hmac.new(bytes.fromhex(self.key), f"{purpose} {value}".encode(), "sha256")
        return digest.hexdigest()[:20]

    def of(self, seed: str) -> str:
        return f"P{self.keyed('patient', seed)}"

    def seeds(self, cases: Sequence[Case]) -> dict[int, str]:
        """Returns, by case, the text from which its patient's pseudonym and shift of dates derive.

        That is the ID on the person's earliest case, which later cases do not change. One who came
        second under an ID, or who has none, is told apart by the number of that case. Records that
        may be one person's get one, or a library made from the copy would put them in two folds.
        """
        identities = (case.record.identity for case in cases)
        known = [each for each in identities if each.patient or name_words(each.name)]
        person_of = {each: person[0] for person in likely_people(known) for each in person}
        seeds, taken, found = {}, set(self.spent), {}
        for case in sorted(cases, key=lambda case: (case.record.patient is None, case.id)):
            if person := person_of.get(case.record.identity):
                if person not in seeds:
                    seed = case.record.patient
                    seeds[person] = seed if seed and self.of(seed) not in taken else f"\0{case.id}"
                    taken.add(self.of(seeds[person]))
                found[case.id] = seeds[person]
        return found


def pseudonyms_of(db: Transaction) -> Pseudonyms:
    """Returns the library's pseudonyms. The first call makes their key."""
    key = db.settings.get("research_key") or secrets.token_hex(32)
    db.settings.set("research_key", key)
    return Pseudonyms(key, db.spent_pseudonyms.all())


def spend_pseudonyms(db: Transaction, person: Collection[Identity]) -> None:
    """Keeps the pseudonyms of one who is being erased from passing to another with their ID."""
    if db.settings.get("research_key"):
        pseudonyms, cases = pseudonyms_of(db), db.cases.all()
        seeds = pseudonyms.seeds(cases)
        owners = {
            seed: case.record.identity
            for case in reversed(cases)
            if (seed := seeds.get(case.id)) and seed == case.record.patient
        }
        theirs = (i.patient for i in person if i.patient and owners.get(i.patient, i) in person)
        db.spent_pseudonyms.add(map(pseudonyms.of, theirs))
