"""BLEU and chrF, with a tokenizer that depends on the target language."""

from abc import abstractmethod
from collections.abc import Sequence

from mojiscope.corpora.examples import Translation
from mojiscope.corpora.subwords import join_subwords
from mojiscope.metrics.metric import Counts, Metric, SentenceStatistics
lazy from mojiscope.corpora.language_codes import UNSPACED_SCRIPTS, detect_script, find_script
lazy from mojiscope.metrics import sacrebleu_adapter


class NgramMetric(Metric[Translation]):
    """A metric whose n-grams sacreBLEU counts. Subwords are joined first."""

    @abstractmethod
    def get_scorer(self, gold: Sequence[Translation]) -> sacrebleu_adapter.Scorer:
        """Return the scorer for the references `gold`."""

    def compute_statistics(
        self, gold: Sequence[Translation], predictions: Sequence[Translation]
    ) -> SentenceStatistics:
        lines = [reference.text for reference in gold]
        references = join_subwords(lines, lines)
        hypotheses = join_subwords([prediction.text for prediction in predictions], references)
        counts, signature = self.get_scorer(gold).count_ngrams(references, hypotheses)
        if references != lines:
            signature += "|joined:yes"
        return self.make_statistics(counts, signature)


class Bleu(NgramMetric):
    """BLEU on the words of the tokenizer `tokenize`."""

    name = "BLEU"
    formula_name = "bleu"

    def __init__(self, tokenize: str = "auto") -> None:
        self._tokenize = tokenize

    def get_scorer(self, gold: Sequence[Translation]) -> sacrebleu_adapter.Scorer:
        return sacrebleu_adapter.build_bleu_scorer(select_tokenizer(gold, self._tokenize))

    def get_variant(self, gold: Sequence[Translation]) -> str:
        """Return how BLEU on `gold` differs from BLEU on jieba's words."""
        tokenizer = select_tokenizer(gold, self._tokenize)
        fields = []
        if tokenizer != "jieba":
            self.get_scorer(gold)  # reports a missing package before a study trains
            fields.append(f"tok:{tokenizer}")
        lines = [reference.text for reference in gold]
        if join_subwords(lines, lines) != lines:
            fields.append("joined:yes")
        return "|".join(fields)

    @staticmethod
    def compute_scores(totals: Counts) -> Counts:
        return sacrebleu_adapter.CHARACTER_BLEU_SCORER.compute_scores(totals)


class CharacterBleu(Bleu):
    """BLEU with each non-space character as a token."""

    name = "charBLEU"

    def __init__(self) -> None:
        super().__init__("char")

    def get_scorer(self, gold: Sequence[Translation]) -> sacrebleu_adapter.Scorer:
        return sacrebleu_adapter.CHARACTER_BLEU_SCORER


class ChrF(NgramMetric):
    """The character n-gram F-score (Popović 2015)."""

    name = "chrF"
    formula_name = "chrf"

    def get_scorer(self, gold: Sequence[Translation]) -> sacrebleu_adapter.Scorer:
        return sacrebleu_adapter.CHRF_SCORER

    @staticmethod
    def compute_scores(totals: Counts) -> Counts:
        return sacrebleu_adapter.CHRF_SCORER.compute_scores(totals)


def select_tokenizer(gold: Sequence[Translation], tokenize: str) -> str:
    """Return `tokenize`, or for `auto` the tokenizer for the language of `gold`.

    Chinese uses jieba, as in Zhang and Matsumoto. Unspaced text never uses `13a`, even if its
    language code, such as `ch`, denotes a language that is written with spaces.
    """
    if tokenize != "auto":
        return tokenize
    language = gold[0].language if gold else None
    script = find_script(language) if language else None
    if script not in UNSPACED_SCRIPTS:
        script = detect_script(reference.text for reference in gold)
    if script == "Han":
        return "jieba"
    return "char" if script in UNSPACED_SCRIPTS else "13a"
