"""Keywords that the image suggests: the predictor's findings, and the clinic's other wording."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from caselight.assessment.grades import speaks_against_health
from caselight.assessment.seen import belies, narrowest, unsaid
from caselight.assessment.sites import Site
from caselight.domain.record import Record
from caselight.domain.state import State
from caselight.drafting.base import Example
from caselight.drafting.sharing import shared_by_several
from caselight.drafting.similarity import Floats
from caselight.findings.mention import Mention
from caselight.findings.reader import FindingReader
from caselight.findings.relations import are_akin, opposes
from caselight.text.demographics import without_demographics
from caselight.text.details import has_detail
from caselight.text.names import Names, has_own_name
from caselight.text.sides import has_fixed_side, without_sides
from caselight.text.words import terms, words

MOST_SUGGESTIONS = 3
_MOST_KEYWORDS = 300
_LONGEST_KEYWORD = 100
_LEAST_CHANCE = 0.2
_INVERSE_PENALTY = 10.0
_STOPPING = {"ftol": 1e-6, "maxiter": 100}


@dataclass(frozen=True)
class Suggester:
    """A logistic regression for each keyword that several patients have."""

    keywords: list[str]
    weights: Floats
    """The coefficients, with the intercept last: (keywords, dimensions + 1)."""

    @classmethod
    def learn(
        cls, examples: Sequence[Example], embeddings: Floats, names: Names, reader: FindingReader
    ) -> Self:
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        held, impersonal = [], cache(partial(_impersonal, names))
        for example in examples:
            own = (k for k in example.keywords if not has_own_name(k, example.record))
            typed = filter(None, map(impersonal, own))
            usable = {_key(k): k for k in (*typed, *_reported(example, reader))}
            for key, keyword in usable.items():
                spellings[key][keyword] += 1
            held.append(set(usable))
        keys = shared_by_several(held, examples)
        keys = sorted(keys, key=lambda key: -spellings[key].total())[:_MOST_KEYWORDS]
        # A case with neither keywords nor a report does not say that the findings are absent.
        rows = [
            row
            for row, example in enumerate(examples)
            if example.keywords or example.about_findings
        ]
        present = np.array([[key in held[row] for key in keys] for row in rows], bool)
        return cls(
            [spellings[key].most_common(1)[0][0] for key in keys],
            _fit(embeddings[rows], present.reshape(len(rows), len(keys))),
        )

    def chances(self, embedding: Floats) -> dict[str, float]:
        """Returns each keyword's probability, the likeliest first."""
        odds = self.weights[:, :-1] @ embedding + self.weights[:, -1]
        chances = (1 + np.tanh(odds / 2)) / 2
        return {self.keywords[i]: float(chances[i]) for i in np.argsort(-odds, kind="stable")}

    def suggest(self, embedding: Floats, site: Site, reader: FindingReader) -> tuple[str, ...]:
        """Returns the likely keywords that are new, and agree with the site and each other."""
        chosen: list[str] = []
        said, seen = list(site.said.mentions), unsaid(site, reader.terms)
        for keyword, chance in _with_findings(self.chances(embedding), site, reader).items():
            if len(chosen) == MOST_SUGGESTIONS or (chance < _LEAST_CHANCE and said):
                break
            mentions = reader.sentence(keyword, site.name)
            names_grade = any(site.given.get(key) for each in mentions for key in each.claims)
            fits = all(_fits(m, said, site) and not belies(seen, m, reader.terms) for m in mentions)
            if fits and (chance >= _LEAST_CHANCE or names_grade):
                chosen.append(keyword)
                said += mentions
        return tuple(chosen)

    def state(self) -> State:
        return State({"keywords": self.keywords}, {"weights": self.weights})

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state.metadata["keywords"], state.arrays["weights"])


def _with_findings(
    chances: dict[str, float], site: Site, reader: FindingReader
) -> dict[str, float]:
    """Returns the keywords' chances, with the predictor's for each finding that it has learnt."""
    learnt = site.prediction.finding_probabilities
    offered = narrowest(learnt, reader.terms)
    unspelt, merged = dict(offered), {}
    for keyword, chance in chances.items():
        mentions = reader.sentence(keyword, site.name)
        present = [each for each in mentions if each.status == "present" and not each.claims]
        names = [
            n for each in present for n in each.findings or [each.text.casefold()] if n in learnt
        ]
        seen = [offered.get(name, 0.0) for name in names]
        is_bare = len(mentions) == len(names) == 1 and (
            mentions[0].is_whole or not mentions[0].findings
        )
        if is_bare and unspelt.pop(names[0], None) is not None:  # the clinic's likeliest spelling
            merged[keyword] = seen[0]
        else:
            merged[keyword] = min([chance, *seen])
    return dict(sorted((unspelt | merged).items(), key=lambda pair: -pair[1]))


def _impersonal(names: Names, keyword: str) -> str | None:
    """Returns the keyword without its side, or None if it may tell of one patient."""
    if len(keyword) > _LONGEST_KEYWORD or has_detail(keyword) or has_fixed_side(keyword):
        return None
    if names.likely_in(keyword, Record()) or without_demographics(keyword) != keyword:
        return None
    return plain if terms(plain := without_sides(keyword).rstrip(".")) else None


def _reported(example: Example, reader: FindingReader) -> list[str]:
    """Returns the protocol's findings that the report has, and the keywords do not."""
    typed = {name for each in example.statements for m in each.mentions for name in m.findings}
    found = (
        m for m in reader.prose(example.report or "") if m.status == "present" and not m.claims
    )
    names = (name for mention in found for name in mention.findings if name not in typed)
    return [name for name in names if not reader.terms.kind(name).incidental]


def _key(keyword: str) -> str:
    """Returns one key for "Non-proliferative" and "nonproliferative"."""
    return "".join(words(keyword))


def _fit(embeddings: Floats, present: NDArray[np.bool_]) -> Floats:
    """Fits all the regressions as one problem. `present` is (cases, keywords)."""
    from scipy.optimize import minimize  # reading does not pay for its import

    design = np.hstack([embeddings, np.ones((len(embeddings), 1), np.float32)])
    penalty = np.append(np.full(embeddings.shape[1], 1 / _INVERSE_PENALTY), 0)[:, None]
    shares = present.sum(axis=0) / (len(present) + 1)
    start = np.zeros((design.shape[1], present.shape[1]))
    start[-1] = np.log(shares / (1 - shares))
    # In units of each weight's curvature, rare and common keywords converge together.
    units = (np.outer((design**2).sum(axis=0), shares * (1 - shares)) + penalty) ** -0.5

    def loss(steps: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        weights = start + units * steps.reshape(start.shape)
        odds = design @ weights.astype(np.float32)
        chances = (1 + np.tanh(odds / 2)) / 2
        misfit = -np.log(np.abs(chances - ~present) + 1e-12).sum(dtype=np.float64)
        slopes = design.T @ (chances - present) + penalty * weights
        return misfit + (penalty * weights**2).sum() / 2, (units * slopes).ravel()

    if not start.size:
        return start.T.astype(np.float32)
    fitted = minimize(loss, np.zeros(start.size), method="L-BFGS-B", jac=True, options=_STOPPING)
    weights: Floats = (start + units * fitted.x.reshape(start.shape)).T.astype(np.float32, "C")
    return weights


def _fits(mention: Mention, said: list[Mention], site: Site) -> bool:
    terms = site.said.terms
    for scale in (scale for scale in site.scales if site.given[scale.key]):
        claim, grade = mention.claims.get(scale.key), site.grades[scale.key]
        if claim and (grade.grade not in claim.grades or any(scale.key in m.claims for m in said)):
            return False
        if (
            grade.is_doctors
            and grade.grade in scale.healthy
            and speaks_against_health(mention, scale, terms)
        ):
            return False
    return not any(
        mention.terms <= other.terms
        or are_akin(mention, other, terms)
        or opposes(mention, other, terms)
        or {mention.status, other.status} == {"normal", "present"}
        for other in said
    )
