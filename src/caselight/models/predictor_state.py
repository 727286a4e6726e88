"""A predictor as a `State`, in the same form in a model and in a starter."""

from collections.abc import Mapping

from caselight.domain.state import State
from caselight.features.base import Extractor
from caselight.features.tuned import TunedNetwork
from caselight.grading.departures import Departures
from caselight.grading.scope import Scope
from caselight.models.learnt_findings import LearntFindings
from caselight.models.learnt_scale import LearntScale
from caselight.models.predictor import Predictor
from caselight.models.quality import Quality
from caselight.models.referral import Referral
from caselight.models.site_teller import SiteTeller


def predictor_parts(predictor: Predictor) -> dict[str, State]:
    """Returns all but the extractors, which are only named by their keys."""
    keys = [each.key for each in predictor.extractors]
    parts = {
        "inputs": State({"keys": keys, "scope": predictor.scope_extractor.key}),
        "scope": predictor.scope.state(),
        # By number, since a scale's name is the user's, and may hold anything.
        "slots": State({"slots": list(predictor.scales)}),
        **{f"scale {n}": each.state() for n, each in enumerate(predictor.scales.values())},
        "departures": predictor.departures and State({}, vars(predictor.departures)),
        "teller": predictor.teller and predictor.teller.state(),
        "referral": predictor.referral and predictor.referral.state(),
        "findings": predictor.findings and predictor.findings.state(),
        "quality": predictor.quality and predictor.quality.state(),
    }
    return {name: part for name, part in parts.items() if part}


def networks_state(extractors: list[Extractor]) -> State:
    """Returns the weights of those extractors that are tuned networks, by their keys."""
    return State.of(
        **{each.key: each.state for each in extractors if isinstance(each, TunedNetwork)}
    )


def predictor_from(parts: State, extractors: Mapping[str, Extractor]) -> Predictor:
    """Takes the extractors by their keys."""
    has = {name: parts.part(name) for name in parts.metadata}
    slots, inputs = enumerate(has["slots"].metadata["slots"]), has["inputs"].metadata
    return Predictor(
        {slot: LearntScale.from_state(has[f"scale {n}"]) for n, slot in slots},
        [extractors[key] for key in inputs["keys"]],
        extractors[inputs["scope"]],
        Scope.from_state(has["scope"]),
        Departures(**has["departures"].arrays) if "departures" in has else None,
        SiteTeller.from_state(has["teller"]) if "teller" in has else None,
        Referral.from_state(has["referral"]) if "referral" in has else None,
        LearntFindings.from_state(has["findings"]) if "findings" in has else None,
        Quality.from_state(has["quality"]) if "quality" in has else None,
    )
