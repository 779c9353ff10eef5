"""Every call into sacreBLEU and jieba, some of them private."""

import logging
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF
lazy import jieba

from mojiscope.errors import Failure, UserError

TOKENIZER_NAMES = ("jieba", *BLEU.TOKENIZERS)


@dataclass(frozen=True)
class Scorer:
    """A sacreBLEU metric, and an optional tokenizer that runs before it."""

    metric: Metric
    pretokenize: Callable[[str], str] = str
    pretokenizer_name: str = "none"

    def count_ngrams(
        self, references: Sequence[str], hypotheses: Sequence[str]
    ) -> tuple[NDArray[np.float64], str]:
        """Return the counts (sentence_count, statistic_count) of `hypotheses`, and a signature."""
        references = list(map(self.pretokenize, references))
        hypotheses = list(map(self.pretokenize, hypotheses))
        statistics = self.metric._extract_corpus_statistics(hypotheses, [references])
        signature = str(self.metric.get_signature())
        signature = signature.replace("tok:none", f"tok:{self.pretokenizer_name}")
        return np.array(statistics, float), signature

    def compute_scores(self, totals: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the score of each row of `totals`, which are summed counts."""
        scores = [self.metric._compute_score_from_stats(row).score for row in totals.tolist()]
        return np.array(scores)


CHARACTER_BLEU_SCORER = Scorer(BLEU(tokenize="none", force=True), " ".join, "char")
CHRF_SCORER = Scorer(CHRF())


@cache
def build_bleu_scorer(tokenizer: str) -> Scorer:
    """Return BLEU with `tokenizer`, one of `TOKENIZER_NAMES`."""
    if tokenizer == "jieba":
        segmenter = _load_jieba()
        return Scorer(
            BLEU(tokenize="none", force=True),
            lambda line: " ".join(segmenter.cut(line)),
            f"jieba-{jieba.__version__}",
        )
    try:
        return Scorer(BLEU(tokenize=tokenizer, force=True))
    except (ImportError, RuntimeError) as error:
        cause = " ".join(str(error).split())
        raise UserError(f"The BLEU tokenizer {tokenizer} needs another package. {cause}") from None
    except OSError as error:
        raise Failure(f"The BLEU tokenizer {tokenizer} cannot load its model: {error}") from None


def _load_jieba() -> jieba.Tokenizer:
    with warnings.catch_warnings(action="ignore"):  # jieba's source has invalid escapes
        segmenter = jieba.Tokenizer()
    jieba.setLogLevel(logging.WARNING)
    # Its own initialization would load, and write, a marshal file in the temporary directory.
    segmenter.FREQ, segmenter.total = segmenter.gen_pfdict(segmenter.get_dict_file())
    segmenter.initialized = True
    return segmenter
