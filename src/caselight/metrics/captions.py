"""BLEU, CIDEr-D and ROUGE-L with one reference for each draft, equal to pycocoevalcap 1.2's.

Each pair is reduced to a few numbers once, so that a resample of the pairs costs only a sum.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from caselight.text.scoring import scoring_words

CAPTION_METRICS = ("bleu_1", "bleu_2", "bleu_3", "bleu_4", "bleu_avg", "cider", "rouge_l")

_ORDERS = np.arange(1, 5)
_CIDER_SIGMA = 6.0
_ROUGE_BETA = 1.2
# pycocoevalcap's smoothing, which shows in BLEU-4 when no four words match.
_TINY, _SMALL = 1e-15, 1e-9

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class PairScores:
    """What the metrics are summed from, with a row for each pair of reference and draft."""

    reference_lengths: Integers
    draft_lengths: Integers
    matches: Floats
    """How many of the draft's n-grams the reference has too: (pairs, 4)."""
    cider: Floats
    rouge_l: Floats

    def summary(self, rows: Integers | slice = slice(None)) -> dict[str, float]:
        """Returns the metrics of these pairs. CIDEr keeps the n-gram weights of the whole set."""
        lengths = self.draft_lengths[rows]
        guesses = np.maximum(lengths[:, None] - _ORDERS + 1, 0).sum(axis=0)
        precisions = (self.matches[rows].sum(axis=0) + _TINY) / (guesses + _SMALL)
        ratio = (lengths.sum() + _TINY) / (self.reference_lengths[rows].sum() + _SMALL)
        bleu = np.cumprod(precisions) ** (1 / _ORDERS) * np.exp(min(0.0, 1 - 1 / ratio))
        values = (*bleu, bleu.mean(), self.cider[rows].mean(), self.rouge_l[rows].mean())
        return dict(zip(CAPTION_METRICS, map(float, values), strict=True))


def caption_scores(references: Sequence[str], drafts: Sequence[str]) -> dict[str, float]:
    """Returns the `CAPTION_METRICS` of one or more drafts, each against its own reference."""
    return score_pairs(references, drafts).summary()


def score_pairs(references: Sequence[str], drafts: Sequence[str]) -> PairScores:
    words = {text: scoring_words(text) for text in {*references, *drafts}}
    reference_words = [words[text] for text in references]
    draft_words = [words[text] for text in drafts]
    rouge = [_rouge_l(*pair) for pair in zip(reference_words, draft_words, strict=True)]

    pairs = len(references)
    lengths = np.array([len(text) for text in reference_words + draft_words], dtype=np.int64)
    by_order = [_compare(*grams, pairs) for grams in _ngrams(reference_words + draft_words)]
    matches, cosines = np.stack(by_order, axis=-1)
    # CIDEr-D measures a text's length in bigrams.
    bigrams = np.maximum(lengths - 1, 0)
    penalty = np.exp(-((bigrams[:pairs] - bigrams[pairs:]) ** 2) / (2 * _CIDER_SIGMA**2))
    cider = 10 * cosines.mean(axis=1) * penalty
    return PairScores(lengths[:pairs], lengths[pairs:], matches, cider, np.array(rouge))


def _ngrams(texts: Sequence[list[str]]) -> Iterator[tuple[Integers, Integers]]:
    """Yields for n from 1 to 4 each n-gram's text, and a number that equal n-grams share."""
    numbers: dict[str, int] = {}
    numbered = [numbers.setdefault(word, len(numbers)) for text in texts for word in text]
    words = np.array(numbered, dtype=np.int64)
    owners = np.repeat(np.arange(len(texts)), [len(text) for text in texts])
    yield owners, words
    grams = words
    for extra in _ORDERS[:-1]:
        grams = np.unique(grams[:-1] * len(numbers) + words[extra:], return_inverse=True)[1]
        within_one_text = owners[:-extra] == owners[extra:]
        yield owners[extra:][within_one_text], grams[within_one_text]


def _compare(owners: Integers, grams: Integers, pairs: int) -> Floats:
    """Returns (2, pairs): BLEU's clipped matches, and CIDEr-D's clipped TF-IDF cosine.

    Text `i` is a reference, and text `pairs + i` is its draft.
    """
    distinct = int(grams.max(initial=0)) + 1
    keys, counts = np.unique(owners * distinct + grams, return_counts=True)
    text, gram = np.divmod(keys, distinct)
    is_reference = text < pairs
    holders = np.bincount(gram[is_reference], minlength=distinct)
    weights = counts * (np.log(pairs) - np.log(np.maximum(holders, 1)))[gram]
    norms = np.sqrt(np.bincount(text, weights**2, minlength=2 * pairs))

    first_draft = int(is_reference.sum())
    _, reference, draft = np.intersect1d(
        keys[:first_draft],
        keys[first_draft:] - pairs * distinct,
        assume_unique=True,
        return_indices=True,
    )
    draft += first_draft
    clipped_counts = np.minimum(counts[reference], counts[draft])
    clipped_products = np.minimum(weights[reference], weights[draft]) * weights[reference]
    matches = np.bincount(text[reference], clipped_counts, minlength=pairs)
    overlap = np.bincount(text[reference], clipped_products, minlength=pairs)
    scale = norms[:pairs] * norms[pairs:]
    return np.stack([matches, overlap / np.where(scale > 0, scale, 1)])


def _rouge_l(reference: list[str], draft: list[str]) -> float:
    if reference == draft:
        return 1.0
    common = _longest_common_subsequence(reference, draft)
    return (1 + _ROUGE_BETA**2) * common / (len(draft) + _ROUGE_BETA**2 * len(reference))


def _longest_common_subsequence(first: list[str], second: list[str]) -> int:
    # Bit-parallel: one integer holds a row of the usual table, with a 0 where the row steps up.
    bits: dict[str, int] = {}
    for bit, word in enumerate(first):
        bits[word] = bits.get(word, 0) | 1 << bit
    row = full = (1 << len(first)) - 1
    for word in second:
        matched = row & bits.get(word, 0)
        row = ((row + matched) | (row - matched)) & full
    return len(first) - row.bit_count()
