"""A drafter that samples several drafts, and keeps the one of the best expected agreement."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
import torch

from caselight.domain.progress import Progress, silent
from caselight.domain.state import State
from caselight.drafting.attention.network import Network
from caselight.drafting.attention.paths import Paths
from caselight.drafting.attention.sampling import Sampler
from caselight.drafting.attention.tokens import Vocabulary
from caselight.drafting.attention.training import Item, inputs_of, train_network
from caselight.drafting.base import Drafter, Example
from caselight.drafting.forecast import Forecast
from caselight.text.sentences import as_text, sentences
from caselight.text.words import FILLER, is_unspaced, words

_DRAFTS_PER_BEAM = 6
_MOST_DRAFTS = 60


class AttentionDrafter(Drafter):
    vocabulary: Vocabulary
    forecast: Forecast
    paths: Paths
    grades: list[str]
    grid_shape: list[int]
    network: Network

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(
        self, train: Sequence[Example], valid: Sequence[Example], progress: Progress = silent
    ) -> Self:
        train = [example for example in train if example.report]
        self.vocabulary = Vocabulary.learn(train)
        self.forecast = Forecast.learn(train)
        self.paths = Paths.learn(train, self.vocabulary)
        self.grades = sorted({example.grade for example in train if example.grade})
        self.grid_shape = list(_regions(train[0]).shape)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.seed)
            self.network = self._new_network()
            held_out = [self._item(example) for example in valid if example.report]
            train_network(self.network, [self._item(e) for e in train], held_out, progress)
        return self

    def draft(self, examples: Sequence[Example], beams: int = 3) -> list[str]:
        return [self._draft(e, min(beams * _DRAFTS_PER_BEAM, _MOST_DRAFTS)) for e in examples]

    @torch.no_grad()
    def _draft(self, example: Example, count: int) -> str:
        source = self.vocabulary.source(example.keywords)
        memory = self.network.encode(inputs_of([self._item(example)]))
        weights = self.forecast.weights(example, self.forecast.image_likeness(example))
        expectation = self.forecast.expectation(weights)
        copies = {
            k: n
            for k, n in zip(example.keywords, source.keywords, strict=False)
            if k in example.affirmed
        }
        paths = self._sampler.sample(
            memory, list(copies.values()), count, expectation.usual_length, self.seed
        )

        split = [sentences(self.vocabulary.prose(path, list(copies))) for path in paths]
        candidates = [as_text(parts[:end]) for parts in split for end in range(1, len(parts) + 1)]
        if not (candidates := [*dict.fromkeys(candidates)]):
            return ""
        completed = [words(example.brief.completed(text)) for text in candidates]
        return candidates[np.argmax(expectation.agreements(completed))]

    def _item(self, example: Example) -> Item:
        source = self.vocabulary.source(example.keywords)
        embedding = self.forecast.space.embed(example)
        return Item(
            torch.from_numpy(embedding * np.float32(len(embedding) ** 0.5)),
            _regions(example),
            self.grades.index(example.grade) + 1 if example.grade in self.grades else 0,
            source.numbers,
            self.vocabulary.target(example.report or "", source),
        )

    def _new_network(self) -> Network:
        dimensions = self.forecast.embeddings.shape[1]
        return Network(len(self.vocabulary), len(self.grades), dimensions, *self.grid_shape)

    @cached_property
    def _sampler(self) -> Sampler:
        numbers = self.vocabulary.numbers
        filler = {n for word, n in numbers.items() if word in FILLER or is_unspaced(word)}
        return Sampler(self.network, self.paths, filler)

    def state(self) -> State:
        metadata = {name: getattr(self, name) for name in _STORED}
        weights = {name: weight.numpy() for name, weight in self.network.state_dict().items()}
        return State.of(
            own=State(metadata, weights),
            vocabulary=State(
                {"spellings": self.vocabulary.spellings, "joints": self.vocabulary.joints}
            ),
            paths=State({"steps": self.paths.steps}),
            forecast=self.forecast.state(),
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        drafter, own = cls(), state.part("own")
        for name in _STORED:
            setattr(drafter, name, own.metadata[name])
        drafter.vocabulary = Vocabulary(**state.part("vocabulary").metadata)
        drafter.paths = Paths(**state.part("paths").metadata)
        drafter.forecast = Forecast.from_state(state.part("forecast"))
        drafter.network = drafter._new_network().eval()
        drafter.network.load_state_dict({k: torch.tensor(v) for k, v in own.arrays.items()})
        return drafter


_STORED = ("seed", "grades", "grid_shape")


def _regions(example: Example) -> torch.Tensor:
    """Returns the example's grid, or one blank region if it has none."""
    return torch.zeros(1, 1) if example.grid is None else torch.tensor(example.grid)
