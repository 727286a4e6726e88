"""The reference implementation of the text metrics."""

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from caselight.metrics.captions import CAPTION_METRICS
from caselight.text.scoring import scoring_words


def coco_scores(references, drafts):
    truths, guesses = (
        {index: [" ".join(scoring_words(text))] for index, text in enumerate(texts)}
        for texts in (references, drafts)
    )
    bleu, _ = Bleu(4).compute_score(truths, guesses, verbose=0)
    cider, _ = Cider().compute_score(truths, guesses)
    rouge, _ = Rouge().compute_score(truths, guesses)
    return dict(zip(CAPTION_METRICS, (*bleu, sum(bleu) / 4, cider, rouge), strict=True))
