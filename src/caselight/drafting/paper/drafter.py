"""The paper's network as a drafter."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Self

import numpy as np
import torch

from caselight.domain.errors import CaselightError, InvalidValueError
from caselight.domain.progress import Progress, silent
from caselight.domain.state import State
from caselight.drafting.base import Drafter, Example
from caselight.drafting.paper.network import Item, Network, batch_of
from caselight.drafting.paper.search import beam_search
from caselight.drafting.paper.settings import DECODERS, DEFAULT, FUSIONS, GRID_DECODERS, Settings
from caselight.drafting.paper.training import train_network
from caselight.drafting.paper.vocabulary import END, START, Vocabulary

MOST_BEAMS = 100
_CANDIDATES_AT_ONCE = 96
_STANDARDISING_SAMPLE = 500
_NO_GRID = np.zeros((0, 0), dtype=np.float16)


class PaperDrafter(Drafter):
    """A fusion and a decoder. With no fusion it ignores keywords, as half of Table 1 does."""

    vocabulary: Vocabulary
    network: Network
    steps: int
    """The training steps behind the weights that were kept."""

    def __init__(
        self,
        decoder: str = "context",
        fusion: str | None = "lstm",
        seed: int = 0,
        settings: Settings = DEFAULT,
    ) -> None:
        for option, name, known in (("decoder", decoder, DECODERS), ("fusion", fusion, FUSIONS)):
            if name is not None and name not in known:
                raise InvalidValueError(
                    f"There is no {option} '{name}'. Choose from {', '.join(known)}."
                )
        self.decoder, self.fusion, self.seed, self.settings = decoder, fusion, seed, settings

    def fit(
        self, train: Sequence[Example], valid: Sequence[Example], progress: Progress = silent
    ) -> Self:
        reports = [example.report for example in train if example.report]
        keywords = [" ".join(e.keywords) for e in train if e.report and e.keywords and self.fusion]
        self.vocabulary = Vocabulary.learn(reports, keywords, self.settings.letters_only)
        if not reports or not self.vocabulary.words:
            raise CaselightError(
                "The network learns only words that occur twice, and these reports have none. "
                "Add more cases with reports."
            )
        items = [self._item(example) for example in train if example.report]
        held_out = [self._item(example) for example in valid if example.report]
        self._widths = (len(items[0].vector), items[0].grid.shape[1])
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.seed)
            self.network = self._new_network()
            sample = torch.randperm(len(items))[:_STANDARDISING_SAMPLE].tolist()
            self.network.standardise(batch_of([items[index] for index in sample]))
            self.steps = train_network(self.network, items, held_out, self.settings, progress)
        return self

    def draft(self, examples: Sequence[Example], beams: int = 3) -> list[str]:
        if not 1 <= beams <= MOST_BEAMS:
            raise InvalidValueError(f"Use 1 to {MOST_BEAMS} beams, not {beams}.")
        size = max(1, _CANDIDATES_AT_ONCE // beams)
        texts = []
        for start in range(0, len(examples), size):
            batch = batch_of([self._item(example) for example in examples[start : start + size]])
            texts += beam_search(
                self.network, batch, beams, self.settings, self.vocabulary.loop_length
            )
        return [self.vocabulary.prose(text) for text in texts]

    def state(self) -> State:
        metadata = {
            "decoder": self.decoder,
            "fusion": self.fusion,
            "seed": self.seed,
            "settings": asdict(self.settings),
            "vocabulary": self.vocabulary.to_json(),
            "widths": list(self._widths),
            "steps": self.steps,
        }
        return State(metadata, {k: v.numpy() for k, v in self.network.state_dict().items()})

    @classmethod
    def from_state(cls, state: State) -> Self:
        metadata = state.metadata
        drafter = cls(
            metadata["decoder"],
            metadata["fusion"],
            metadata["seed"],
            Settings(**metadata["settings"]),
        )
        drafter.vocabulary = Vocabulary.from_json(metadata["vocabulary"])
        drafter._widths, drafter.steps = tuple(metadata["widths"]), metadata["steps"]
        drafter.network = drafter._new_network().eval()
        drafter.network.load_state_dict({k: torch.tensor(v) for k, v in state.arrays.items()})
        return drafter

    def _new_network(self) -> Network:
        return Network(self.decoder, self.fusion, self.settings, self.vocabulary, *self._widths)

    def _item(self, example: Example) -> Item:
        grid = example.grid if self.decoder in GRID_DECODERS else _NO_GRID
        if grid is None:
            raise CaselightError(f"The '{self.decoder}' decoder needs features with a grid.")
        limit = self.settings.max_words
        keywords = self.vocabulary.encode(" ".join(example.keywords))[:limit]
        # A report that is cut gets no END, lest the network learn to stop in mid-sentence.
        words = [*self.vocabulary.encode(example.report or ""), END][: limit + 1]
        return Item(example.vector, grid, keywords, [START, *words])
