"""The translator's network: search, probabilities and character features."""

import math
from itertools import product

import numpy as np
import pytest
import torch
from helpers import SMALL_SETTINGS
from parallel_samples import JAPANESE_LINES, read_lines, write_files, write_lines

import mojiscope
from mojiscope.chars.unihan import get_ideograph_features
from mojiscope.corpora.examples import Example, Text, Translation
from mojiscope.models.seq2seq.sentence_splitting import split_sentences


def train_translator(corpus, **overrides):
    settings = SMALL_SETTINGS["translator"] | overrides
    return mojiscope.train("translator", corpus, pair="ja-zh", threads=1, **settings)


@pytest.fixture(scope="module", params=["lstm", "transformer"])
def random_model(request, tmp_path_factory):
    """Return a model with random weights, two layers, and three target characters."""
    files = {"train.ja": JAPANESE_LINES * 4, "train.zh": ["abc"] * 12}
    corpus = write_files(tmp_path_factory.mktemp("abc"), files)
    model = train_translator(
        corpus,
        architecture=request.param,
        updates=1,
        encoder_layers=2,
        decoder_layers=2,
        repetition_guard=False,
    )
    torch.manual_seed(0)
    for parameter in model.network.parameters():
        parameter.data.normal_(0, 0.35)
    return model


def compute_log_probabilities(model, source, targets):
    """Return the log-probability of each character, and of the end, of each of `targets`."""
    examples = [Example(Text(source), Translation(target)) for target in targets]
    dataset = model.predictor.encode_examples(examples)
    return [-surprisal for surprisal in model.predictor.compute_surprisal(dataset)]


def run_beam_search(model, sources, max_length, **overrides):
    """Return the hypotheses of each of `sources`, best first."""
    texts = list(map(Text, sources))
    batch = model.predictor.encode(texts).segments.collate(range(len(texts)))
    settings = model.settings.apply_overrides(overrides)
    with torch.inference_mode():
        outputs = model.network.predict(batch, settings, np.full(len(texts), max_length))
    translations = model.predictor.codec.decode(outputs, batch.layout.lengths.tolist())
    return [translation.candidates for translation in translations]


def decode_greedily(model, source, max_length):
    prefix = ""
    while len(prefix) < max_length:
        candidates = [prefix + character for character in "abc"]
        if prefix:
            candidates.append(prefix)  # its next symbol is the end
        log_probabilities = compute_log_probabilities(model, source, candidates)
        best = candidates[np.argmax([row[len(prefix)] for row in log_probabilities])]
        if best == prefix:
            break
        prefix = best
    return prefix


def test_beam_size_1_matches_greedy_decoding(random_model):
    results = run_beam_search(random_model, JAPANESE_LINES, max_length=8, beam=1)
    for source, (hypothesis,) in zip(JAPANESE_LINES, results, strict=True):
        assert hypothesis.text == decode_greedily(random_model, source, max_length=8)


@pytest.mark.parametrize("penalty", [0, 1])
def test_wide_beam_matches_exhaustive_search(random_model, penalty):
    targets = [*map("".join, product("abc", repeat=length)) for length in range(1, 5)]
    results = run_beam_search(
        random_model, JAPANESE_LINES, max_length=4, beam=len(targets), length_penalty=penalty
    )
    for source, hypotheses in zip(JAPANESE_LINES, results, strict=True):
        log_probabilities = compute_log_probabilities(random_model, source, targets)
        scores = [row.sum() / len(row) ** penalty for row in log_probabilities]
        assert dict(hypotheses) == pytest.approx(dict(zip(targets, scores, strict=True)), abs=1e-4)
        actual_scores = [hypothesis.score for hypothesis in hypotheses]
        assert actual_scores == pytest.approx(sorted(scores, reverse=True), abs=1e-4)


def test_perplexity_counts_characters_and_end_symbols(random_model, tmp_path):
    sources = JAPANESE_LINES[:2]
    targets = ["ab", "c"]
    write_files(tmp_path, {"test.ja": sources, "test.zh": targets})
    log_probability = sum(
        compute_log_probabilities(random_model, source, [target])[0].sum()
        for source, target in zip(sources, targets, strict=True)
    )
    actual = random_model.evaluate(tmp_path).scores["perplexity"]
    assert actual == pytest.approx(math.exp(-log_probability / 5))


def test_translation_is_independent_of_batch(get_model_directory, parallel):
    model = mojiscope.load(get_model_directory("translator"))
    sources = read_lines(parallel / "test.ja")[:60]
    for source, batched in zip(sources, model.annotate(sources), strict=True):
        (single,) = model.annotate([source])
        assert dict(single.candidates) == pytest.approx(dict(batched.candidates), abs=1e-4)


def test_bfloat16_scores_are_close_to_float32(get_model_directory, parallel):
    model_directory = get_model_directory("translator")
    expected = mojiscope.load(model_directory, precision="float32").evaluate(parallel)
    actual = mojiscope.load(model_directory, precision="bfloat16").evaluate(parallel)
    assert actual.scores == pytest.approx(expected.scores, abs=0.1)


def test_attention_rows_sum_to_one(get_model_directory):
    model = mojiscope.load(get_model_directory("translator"))
    example = Example(Text("溝と林の炎。"), Translation("河树光。"))
    batch = model.predictor.encode_examples([example]).collate([0])
    with torch.inference_mode():
        attention = model.network.compute_attention(batch)
    np.testing.assert_allclose(attention.sum(1), np.ones(4), rtol=1e-5)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("あ。「い。う。」え！お", ["あ。", "「い。う。」え！", "お"]),
        ("See os.path now. It ends.", ["See os.path now.", "It ends."]),
        ("あ" * 15 + "、" + "い" * 25, ["あ" * 15 + "、", "い" * 20, "い" * 5]),
    ],
)
def test_split_sentences_splits_paragraph(line, expected):
    assert [sentence.tokens for sentence in split_sentences(Text(line), 20)] == expected


def compute_character_accuracy(model, corpus):
    """Return the percentage of correct test characters before the full stop. Chance is 12.5."""
    predictions = model.predict(read_lines(corpus / "test.ja"))
    is_correct = [
        prediction[index : index + 1] == character
        for prediction, reference in zip(predictions, read_lines(corpus / "test.zh"), strict=True)
        for index, character in enumerate(reference[:-1])
    ]
    return 100 * np.mean(is_correct)


def test_radical_feature_generalizes_to_unseen_kanji(get_model_directory, parallel):
    model = mojiscope.load(get_model_directory("translator"))
    assert "radical" in model.predictor.channels
    assert compute_character_accuracy(model, parallel) >= 90


def test_feature_file_generalizes_to_unseen_kanji(parallel, tmp_path):
    source_text = "".join(path.read_text() for path in parallel.glob("*.ja"))
    kanji = sorted(set(source_text) - set("のと。\n"))
    rows = [f"{character}\t{get_ideograph_features(character).radical}" for character in kanji]
    model = train_translator(parallel, features=str(write_lines(tmp_path / "custom.tsv", rows)))
    assert compute_character_accuracy(model, parallel) >= 90


@pytest.mark.parametrize("features", ["none", "radical:random"])
def test_control_features_fail_on_unseen_kanji(parallel, features):
    model = train_translator(parallel, features=features)
    assert compute_character_accuracy(model, parallel) <= 25


def test_features_are_read_from_factored_text(cli, parallel, tmp_path):
    for split in "train", "dev", "test":
        source = (parallel / f"{split}.ja").read_bytes()
        result = cli("features", "-", "--feature", "radical", "--format", "opennmt", stdin=source)
        write_lines(tmp_path / f"{split}.ja", result.out.splitlines())
        write_lines(tmp_path / f"{split}.zh", read_lines(parallel / f"{split}.zh"))
    model = train_translator(tmp_path, features="")
    assert model.predict(["溝￨木 溝￨水 。￨竹"]) == ["树河。"]
    influence = mojiscope.influence(model, tmp_path, probes="swap")
    assert influence.channel == "column1"
    assert influence.score > 90
    assert influence.probes["swap"].score < 30
    with pytest.raises(mojiscope.UserError, match="溝￨水"):
        model.predict(["溝。"])


def test_factored_text_escapes_separators(cli):
    actual = cli("features", "溝 ￨", "--format", "opennmt").out
    assert actual == "溝￨水￨3￨13 ％0020￨竹￨6￨11 ％FFE8￨竹￨6￨11\n"
