"""The scores of systems that find their own words, compared with the official scorer."""

from itertools import pairwise
from random import Random

import pytest
from helpers import make_conllu
from pipeline_helpers import compute_official_scores

import mojiscope
from mojiscope.corpora.corpus import ReadOptions
from mojiscope.tasks.registry import TASKS

_FEATURES = ["_", "Case=Nom", "Case=Nom|Typo=Yes", "Case=Nom|Number=Sing", "Number=Sing|Case=Nom"]
_RELATIONS = ["obj", "obj:x", "det", "case", "punct"]


def split_randomly(items, rng, probability):
    cuts = [index for index in range(1, len(items)) if rng.random() < probability]
    return [items[start:stop] for start, stop in pairwise([0, *cuts, len(items)])]


def choose_label(labels, rng):
    """Prefer the first label, so that conjunctions of labels such as MLAS are sometimes correct."""
    return labels[0] if rng.random() < 0.6 else rng.choice(labels)


def sample_conllu(text, rng):
    """Return `text` with random tokens, multiword tokens, sentences, labels and trees."""
    lines = []
    for tokens in split_randomly(split_randomly(text, rng, 0.7), rng, 0.25):
        word_id = 0
        for token in tokens:
            words = [" ".join(token) if rng.random() < 0.1 else token]
            if rng.random() < 0.25:
                words = rng.choices(["a", "A", "b", "ab", token], k=rng.randint(2, 3))
                lines.append(f"{word_id + 1}-{word_id + len(words)}\t{token}" + "\t_" * 8)
            for word in words:
                head = choose_label(range(word_id, 0, -1), rng) if word_id else 0
                word_id += 1
                tags = [choose_label(labels, rng) for labels in ("x_y", "NV", "p_", _FEATURES)]
                arc = [str(head), choose_label(_RELATIONS, rng)]
                lines.append("\t".join([str(word_id), word, *tags, *arc, "_", "_"]))
        lines.append("")
    return "\n".join(lines) + "\n"


def write_files(directory, **contents):
    for name, content in contents.items():
        (directory / f"{name}.conllu").write_text(content)
    return [directory / f"{name}.conllu" for name in contents]


def test_scores_equal_official_scorer_on_random_segmentations(tmp_path):
    task = TASKS["pipeline"]
    settings = task.presets["default"]
    nonzero_names = set()
    for seed in range(100):
        rng = Random(seed)
        text = "".join(rng.choices("abA", k=rng.randint(1, 80)))
        gold, system = sample_conllu(text, rng), sample_conllu(text, rng)
        paths = write_files(tmp_path, gold=gold, system=system)
        outputs = task.read_aligned_outputs(*paths, (ReadOptions(), ReadOptions()), settings)
        actual = {entry.metric: entry.score for entry in task.compute_metrics(*outputs, settings)}
        assert actual == pytest.approx(compute_official_scores(gold, system)), seed
        nonzero_names |= {name for name, score in actual.items() if score}
    assert nonzero_names == actual.keys()


def test_score_rejects_different_text(cli, tmp_path):
    paths = write_files(
        tmp_path, gold=make_conllu(["ab", "cd"]), system=make_conllu("ab") + make_conllu("cx")
    )
    cli("score", "pipeline", *paths).assert_user_error("system.conllu", "sentence 2", "'x'", "'d'")


def test_score_without_system_trees_needs_another_metric(tmp_path):
    gold = make_conllu(["ab", "c"], head=[0, 1], deprel=["root", "obj"])
    paths = write_files(tmp_path, gold=gold, system=make_conllu("abc"))
    with pytest.raises(mojiscope.UserError, match=r"LAS cannot be measured.*metric="):
        mojiscope.score("pipeline", *paths)
    (evaluation,) = mojiscope.score("pipeline", *paths, settings={"metric": "words"})
    assert evaluation.score == pytest.approx(100 * 2 * 1 / (2 + 3))
