"""From each method's drafts to the rows of the captioning tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from caselight.drafting.paper.settings import DECODERS, FUSIONS
from caselight.metrics.captions import CAPTION_METRICS, score_pairs
from caselight.metrics.faults import identical
from caselight.metrics.intervals import Figure, Rows, bootstrap
from caselight.studies.pages.page import METRIC_NAMES
from caselight.studies.reproduce.published_figures import CAPTIONING
from caselight.studies.reproduce.results import PRODUCT, Claim, Row

FIXED, ECHO = "fixed", "keywords"
MAIN_METRICS = ("bleu_avg", "cider", "rouge_l")

_TITLES = {
    "context": "Bidirectional",
    FIXED: "One fixed report",
    ECHO: "Keywords echoed",
    PRODUCT: "caselight's default",
}


@dataclass(frozen=True)
class Method:
    name: str
    """A decoder, or FIXED, ECHO or PRODUCT."""
    fusion: str | None = None

    @property
    def title(self) -> str:
        return _TITLES.get(self.name, self.name.capitalize())

    @property
    def setting(self) -> str:
        if self.fusion:
            return f"with keywords, {self.fusion} fusion"
        return "with keywords" if self.name in (ECHO, PRODUCT) else "without keywords"


class Scoreboard:
    """A figure is the mean over a method's runs. Its interval is over the test patients."""

    def __init__(
        self,
        references: Sequence[str],
        drafts: Mapping[Method, Sequence[Sequence[str]]],
        groups: Rows,
        seed: int,
    ) -> None:
        self._drafts, self._groups, self._seed = drafts, groups, seed
        self._pairs = {m: [score_pairs(references, run) for run in drafts[m]] for m in drafts}

    def rows(self) -> dict[Method, Row]:
        return {method: self._row(method) for method in self._drafts}

    def claims(self) -> list[Claim]:
        papers = Method("context", "lstm")
        if papers not in self._drafts:
            return []
        keywords = {
            f"{Method(name).title}, with − without": self._gain(Method(name, "lstm"), Method(name))
            for name in DECODERS
        }
        fusions = {
            f"LSTM − {fusion}": self._gain(papers, Method("context", fusion))
            for fusion in FUSIONS
            if fusion != "lstm"
        }
        statements = {"Keywords help every decoder": keywords, "LSTM fusion is best": fusions}
        return [
            Claim(statement, METRIC_NAMES[metric], {pair: gains[pair][metric] for pair in gains})
            for statement, gains in statements.items()
            for metric in MAIN_METRICS
        ]

    def _row(self, method: Method) -> Row:
        figures = bootstrap(partial(self._score, method), self._groups, self._seed)
        ours = {name: figure.value for name, figure in figures.items()}
        ours["identical"] = fmean(fmean(identical(run)) for run in self._drafts[method])
        paper = CAPTIONING.get((method.name, method.fusion))
        return Row(method.name, method.setting, ours, paper, figures, {"fusion": method.fusion})

    def _score(self, method: Method, rows: Rows) -> dict[str, float]:
        runs = [pairs.summary(rows) for pairs in self._pairs[method]]
        return {name: fmean(run[name] for run in runs) for name in CAPTION_METRICS}

    def _gain(self, method: Method, rival: Method) -> dict[str, Figure]:
        def difference(rows: Rows) -> dict[str, float]:
            ours, theirs = self._score(method, rows), self._score(rival, rows)
            return {name: ours[name] - theirs[name] for name in MAIN_METRICS}

        return bootstrap(difference, self._groups, self._seed)
