"""Print a tagger's or parser's accuracy on its most and least confident tenth of test words.

python scripts/check_confidence.py MODEL CORPUS
"""

import sys

import numpy as np

import mojiscope
from mojiscope.corpora.corpus import ReadOptions


def main() -> None:
    model_directory, corpus = sys.argv[1:]
    model = mojiscope.load(model_directory)
    texts, gold = zip(*model.read_test_examples(corpus, "test", ReadOptions()), strict=True)
    predictions = model.predictor.predict(texts)
    statistics = next(model.predictor.compute_metrics(gold, predictions))
    confidences = np.concatenate(
        [prediction.arc_confidence or prediction.tag_confidence for prediction in predictions]
    )
    deciles = np.array_split(statistics.token_correct[confidences.argsort()], 10)
    print(f"most confident tenth: {deciles[-1].mean():.0%}")
    print(f"least confident tenth: {deciles[0].mean():.0%}")


if __name__ == "__main__":
    main()
