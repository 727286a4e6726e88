"""Keywords that the image suggests, learnt from the library's own."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from caselight.domain.scale import Scale
from caselight.domain.state import State
from caselight.drafting.base import Example
from caselight.drafting.sharing import shared_by_several
from caselight.drafting.similarity import Floats
from caselight.text.conflicts import says_all_is_normal, undermines
from caselight.text.demographics import without_demographics
from caselight.text.details import has_detail
from caselight.text.grades import claims, contradicts_grade
from caselight.text.names import Names
from caselight.text.negation import findings, reflects
from caselight.text.sides import has_fixed_side, without_sides
from caselight.text.words import terms, tidy, words

MOST_SUGGESTIONS = 3
_MOST_KEYWORDS = 300
_LONGEST_KEYWORD = 100
_LEAST_CHANCE = 0.2
_INVERSE_PENALTY = 10.0


@dataclass(frozen=True)
class Suggester:
    """A logistic regression for each keyword that several patients have."""

    keywords: list[str]
    weights: Floats
    """The coefficients, with the intercept last: (keywords, dimensions + 1)."""

    @classmethod
    def learn(cls, examples: Sequence[Example], embeddings: Floats, names: Names) -> Self:
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        held = []
        for example in examples:
            usable = {_key(k): k for k in _impersonal(example, names)}
            for key, keyword in usable.items():
                spellings[key][keyword] += 1
            held.append(set(usable))
        keys = shared_by_several(held, examples)
        keys = sorted(keys, key=lambda key: -spellings[key].total())[:_MOST_KEYWORDS]
        # A case without keywords does not say that the findings are absent.
        rows = [row for row, example in enumerate(examples) if example.keywords]
        weights = [_fit(embeddings[rows], [key in held[row] for row in rows]) for key in keys]
        return cls(
            [spellings[key].most_common(1)[0][0] for key in keys],
            np.array(weights, np.float32).reshape(len(keys), embeddings.shape[1] + 1),
        )

    def chances(self, embedding: Floats) -> dict[str, float]:
        """Returns each keyword's probability, the likeliest first."""
        odds = self.weights[:, :-1] @ embedding + self.weights[:, -1]
        chances = (1 + np.tanh(odds / 2)) / 2
        return {self.keywords[i]: float(chances[i]) for i in np.argsort(-odds, kind="stable")}

    def suggest(self, embedding: Floats, grade: str | None, scale: Scale | None) -> tuple[str, ...]:
        """Returns the likely keywords that agree with each other and with the grade."""
        chosen: list[str] = []
        for keyword, chance in self.chances(embedding).items():
            gives_grade = bool(scale and grade and claims(keyword, scale))
            if scale and grade and contradicts_grade(keyword, grade, scale):
                continue
            if gives_grade and scale and any(claims(other, scale) for other in chosen):
                continue
            names_grade = gives_grade and not chosen
            if (chance >= _LEAST_CHANCE or names_grade) and _goes_with(keyword, chosen):
                chosen.append(keyword)
        return tuple(chosen[:MOST_SUGGESTIONS])

    def state(self) -> State:
        return State({"keywords": self.keywords}, {"weights": self.weights})

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state.metadata["keywords"], state.arrays["weights"])


def _impersonal(example: Example, names: Names) -> list[str]:
    keywords = [tidy(k) for k in example.keywords if len(k) <= _LONGEST_KEYWORD]
    return [
        plain
        for keyword in keywords
        if not (has_detail(keyword) or has_fixed_side(keyword))
        and not names.likely_in(keyword, example.record)
        and without_demographics(keyword) == keyword
        and terms(plain := without_sides(keyword).rstrip("."))
    ]


def _key(keyword: str) -> str:
    """Returns one key for "Non-proliferative" and "nonproliferative"."""
    return "".join(words(keyword))


def _fit(embeddings: Floats, present: list[bool]) -> Floats:
    from sklearn.linear_model import LogisticRegression  # reading does not pay for its import

    if all(present):
        return np.append(np.zeros(embeddings.shape[1]), np.log(len(present))).astype(np.float32)
    model = LogisticRegression(C=_INVERSE_PENALTY, max_iter=300).fit(embeddings, present)
    return np.append(model.coef_, model.intercept_)


def _goes_with(keyword: str, chosen: list[str]) -> bool:
    def clash(one: str, other: str) -> bool:
        is_finding = any(not finding.denied for finding in findings(other))
        return (
            undermines(one, other)
            or reflects(one, other)
            or (says_all_is_normal(one) and is_finding)
        )

    return not any(clash(keyword, other) or clash(other, keyword) for other in chosen)
