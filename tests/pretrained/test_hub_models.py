"""Hugging Face classifiers, with tiny randomly initialized ones. transformers is the reference."""

import json
import shutil
import string
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch

import mojiscope
from mojiscope.chars.resegmentation import mark_for_resegmentation
from mojiscope.pretrained import encoder_files
from mojiscope.pretrained.subword_tokenizer import SubwordTokenizer
from mojiscope.pretrained.windowed_network import WindowedNetwork

transformers = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")

WORDS = ["the", "cat", "walk", "walked", "Oslo", "Kyoto", "sleeps", "don't", "."]
TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
MAX_LENGTH = 48
COMMIT = "c" * 40


def build_tokenizer():
    characters = string.ascii_letters + "'.\\"
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "cat", "walk", "Oslo", "##ed"]
    tokens += [*characters, *(f"##{character}" for character in characters)]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    return transformers.BertTokenizer(vocab=vocabulary, do_lower_case=False)


def save_classifier(directory, model_class, labels):
    tokenizer = build_tokenizer()
    config = transformers.BertConfig(
        vocab_size=len(tokenizer),
        max_position_embeddings=MAX_LENGTH,
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        initializer_range=0.5,
        id2label=dict(enumerate(labels)),
    )
    torch.manual_seed(0)
    model = model_class(config).eval()
    model.save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return model, tokenizer, f"hf:{directory}"


@pytest.fixture(scope="module")
def token_model(tmp_path_factory):
    """Return an entity model, its tokenizer and its `hf:` name."""
    directory = tmp_path_factory.mktemp("hub") / "entities"
    return save_classifier(directory, transformers.BertForTokenClassification, TAGS)


@pytest.fixture(scope="module")
def sentence_model(tmp_path_factory):
    directory = tmp_path_factory.mktemp("hub") / "topics"
    return save_classifier(directory, transformers.BertForSequenceClassification, ["0", "1", "2"])


@pytest.fixture(scope="module")
def sentences():
    rng = Random(0)
    return [rng.choices(WORDS, k=rng.randint(2, 6)) for _ in range(40)]


@torch.no_grad()
def tag_with_transformers(token_model, words):
    """Return the tag of each word's first subword, and its probability."""
    model, tokenizer, _ = token_model
    inputs = tokenizer(words, is_split_into_words=True, return_tensors="pt")
    first_indices = [inputs.word_ids().index(index) for index in range(len(words))]
    probabilities, tag_ids = model(**inputs).logits[0, first_indices].softmax(1).max(1)
    return [TAGS[tag_id] for tag_id in tag_ids], probabilities.tolist()


@pytest.fixture(scope="module")
def entity_corpus(token_model, sentences, tmp_path_factory):
    """Write the model's own tags as gold, with other names: PER is `person`, LOC is `city`."""
    lines = []
    for words in sentences:
        tags, _ = tag_with_transformers(token_model, words)
        lines += [*map("\t".join, zip(words, tags, strict=True)), ""]
    path = tmp_path_factory.mktemp("corpora") / "test.bio"
    path.write_text("\n".join(lines).replace("PER", "person").replace("LOC", "city"))
    return path


LABELS = {"PER": "person", "city": "LOC"}
LABEL_OPTIONS = ["--label", "PER=person", "--label", "city=LOC"]


def test_token_classifier_matches_transformers(token_model, sentences):
    model = mojiscope.load(token_model[2])
    annotations = model.annotate([*sentences, []])
    assert (model.task, annotations.pop().tags) == ("ner", [])
    for words, annotation in zip(sentences, annotations, strict=True):
        expected_tags, expected_probabilities = tag_with_transformers(token_model, words)
        assert annotation.tags == expected_tags
        assert annotation.tag_confidence == pytest.approx(expected_probabilities, abs=1e-4)
    assert len({*annotation.tags for annotation in annotations}) > 2
    # The tokenizer deletes a zero-width joiner, so the other words keep their tags.
    assert model.predict([["\u200d", *sentences[0]]]) == [["O", *annotations[0].tags]]


def test_sentence_classifier_matches_transformers(sentence_model, sentences):
    network, tokenizer, name = sentence_model
    texts = ["".join(words[:2]) + " " + " ".join(words[2:]) for words in sentences]
    labels = mojiscope.load(name).annotate(texts)
    with torch.no_grad():
        logits = network(**tokenizer(texts, padding=True, return_tensors="pt")).logits
    actual = [list(label.probabilities.values()) for label in labels]
    np.testing.assert_allclose(actual, logits.softmax(1), atol=1e-4)
    assert [int(label.name) for label in labels] == logits.argmax(1).tolist()


def test_classifiers_read_long_input_in_windows(token_model, sentence_model):
    model = mojiscope.load(token_model[2])
    window = Random(0).choices(["the", "cat", "Oslo"], k=MAX_LENGTH - 2)
    long_words = [*window, *window, *window]
    exact_tags, long_tags = model.predict([window, long_words])
    assert exact_tags == tag_with_transformers(token_model, window)[0]
    edge_length = len(window) // 2  # these words are in the first or the last window alone
    assert long_tags[:edge_length] == exact_tags[:edge_length]
    assert long_tags[-edge_length:] == exact_tags[-edge_length:]
    first, second = mojiscope.load(sentence_model[2]).annotate([long_words, [*long_words, "walk"]])
    assert first.probabilities != pytest.approx(second.probabilities)


def test_evaluate_maps_or_refuses_labels(cli, token_model, entity_corpus):
    command = "evaluate", token_model[2], entity_corpus, "--task", "ner"
    cli(*command).assert_user_error("'LOC', 'PER'", "'city', 'person'", "--label OLD=NEW")
    cli(*command, "--label", "PER=person").assert_user_error("cannot predict 'city'.")
    result = cli(*command, *LABEL_OPTIONS, "--json").json
    assert (result["score"], result["overlap"]) == (100, None)
    assert "model:hf:entities|files:" in result["signature"]
    removal_options = "--label", "PER=person", "--label", "city=O", "--label", "LOC=O"
    assert cli(*command, *removal_options, "--json").json["score"] == 100
    kept = cli(*command, "--label", "PER=person", "--label", "city=city", "--json")
    assert 0 < kept.json["score"] < 100
    assert "can predict 'LOC'" in kept.err


def test_labels_can_be_exchanged(sentence_model, sentences, tmp_path):
    names = mojiscope.load(sentence_model[2]).predict(sentences)
    rows = [
        f"{' '.join(words)}\t{(int(name) + 1) % 3}\n"
        for words, name in zip(sentences, names, strict=True)
    ]
    (tmp_path / "test.tsv").write_text("text\tlabel\n" + "".join(rows))
    model = mojiscope.load(sentence_model[2], labels={0: 1, 1: 2, 2: 0})
    assert model.evaluate(tmp_path / "test.tsv").score == 100
    result = mojiscope.influence(model, tmp_path / "test.tsv", by="subwords", draws=1)
    assert result.probes["resegment"].influence > 0
    assert sum(group.size for group in result.probes["resegment"].breakdowns["subwords"]) == 40


def test_influence_of_loaded_model_matches_directory(token_model, entity_corpus):
    network, tokenizer, name = token_model
    options = {"task": "ner", "labels": LABELS, "by": "subwords", "draws": 1}
    expected = mojiscope.influence(name, entity_corpus, **options)
    assert (expected.channel, list(expected.probes)) == ("text", ["shuffle-interior", "resegment"])
    assert all(probe.influence > 0 for probe in expected.probes.values())
    assert "cannot be compared with that of chars" in " ".join(str(expected).split())
    network.train()
    try:
        actual = mojiscope.influence(network, entity_corpus, tokenizer=tokenizer, **options)
        assert all(module.training for module in network.modules())
    finally:
        network.eval()
    assert actual.probes == expected.probes
    pipeline = transformers.TokenClassificationPipeline(model=network, tokenizer=tokenizer)
    assert mojiscope.load(pipeline, labels=LABELS).evaluate(entity_corpus).score == 100
    with pytest.raises(mojiscope.UserError, match="tokenizer=tokenizer"):
        mojiscope.influence(network, entity_corpus)


def test_tagger_breakdown_counts_subwords(token_model, tmp_path):
    words = ["the", "cat", "walked", "Kyoto"]
    tags, _ = tag_with_transformers(token_model, words)
    rows = [
        f"{index}\t{word}\t_\t_\t{tag}" + "\t_" * 5
        for index, (word, tag) in enumerate(zip(words, tags, strict=True), 1)
    ]
    (tmp_path / "test.conllu").write_text("\n".join(rows) + "\n\n")
    result = mojiscope.influence(
        token_model[2], tmp_path, task="tagger", column="xpos", probes="unseen", by="subwords"
    )
    groups = result.probes["unseen"].breakdowns["subwords"]
    assert [(group.name, group.words) for group in groups] == [("1", 2), ("2", 1), ("4+", 1)]
    # The tokenizer has `\`, and lacks `}`.
    masked_tags, _ = tag_with_transformers(token_model, ["}" * len(word) for word in words])
    assert result.probes["unseen"].score == 100 * np.mean(np.equal(tags, masked_tags)) < 100
    assert SubwordTokenizer(token_model[1]).find_unseen_character() == "}"


def test_influence_predicts_each_sentence_once(token_model, entity_corpus, monkeypatch):
    computed = []
    compute_outputs = WindowedNetwork.compute_outputs

    def record_sentences(self, sentence_ids):
        computed.extend(map(tuple, sentence_ids))
        return compute_outputs(self, sentence_ids)

    monkeypatch.setattr(WindowedNetwork, "compute_outputs", record_sentences)
    mojiscope.influence(token_model[2], entity_corpus, labels=LABELS, probes="lowercase:0.5,1")
    assert 40 < len(computed) == len(set(computed))


def test_resegment_keeps_text_in_single_characters():
    byte_backend = tokenizers.ByteLevelBPETokenizer()
    byte_backend.train_from_iterator(
        ["the walked cat", "a café é c c c c"] * 2, 300, show_progress=False
    )
    byte_tokenizer = transformers.TokenizersBackend(tokenizer_object=byte_backend._tokenizer)
    cases = [
        (build_tokenizer(), "walked", ["the", "w", "##a", "##l", "##k", "##e", "##d", "cat"]),
        (byte_tokenizer, "café", ["the", "Ġc", "a", "f", "Ã©", "Ġcat"]),
    ]
    for tokenizer, word, expected in cases:
        strings = [f"the {word} cat", f"the {mark_for_resegmentation(word)} cat"]
        plain_ids, resegmented_ids = SubwordTokenizer(tokenizer).tokenize(strings)
        assert tokenizer.convert_ids_to_tokens(resegmented_ids) == expected
        assert len(plain_ids) < len(expected)


def test_explain_supports_hub_models(cli, token_model, sentence_model):
    for name, decision_count in (token_model[2], 2), (sentence_model[2], 1):
        importance = cli("explain", name, "the cat", "--json").json["importance"]
        assert np.shape(importance) == (decision_count, 6)
        assert np.max(importance) > 0.01


def test_study_measures_models_without_training(token_model, entity_corpus, tmp_path, monkeypatch):
    directory = Path(token_model[2].removeprefix("hf:"))
    snapshot = Path(shutil.copytree(directory, tmp_path / "snapshots" / COMMIT))
    revisions = []

    def download_snapshot(name, revision):
        revisions.append(revision)
        return snapshot

    monkeypatch.setattr(encoder_files, "download_snapshot", download_snapshot)
    options = {"tasks": "ner", "models": "hf:owner/tiny", "labels": LABELS, "probes": "drop:0.5"}
    study = mojiscope.study(entity_corpus, tmp_path / "out", workers=1, **options)
    assert (study.failures, revisions) == ({}, [None, COMMIT])
    (row,) = study.to_frame().to_dict("records")
    assert (row["variant"], row["revision"], row["score"]) == ("owner/tiny", COMMIT, 100)
    expected = mojiscope.influence(token_model[2], entity_corpus, labels=LABELS, probes="drop:0.5")
    assert study.curves["score"].tolist() == expected.curves["score"].tolist()
    assert "cannot be compared with that of chars" in study.report.read_text()
    assert mojiscope.plan(entity_corpus, tmp_path / "out", **options)[0]["state"] == "done"

    options["models"] = ["hf:owner/tiny", token_model[2]]
    study = mojiscope.study(entity_corpus, tmp_path / "out", workers=1, **options)
    assert study.summary["variant"].tolist() == ["owner/tiny", "entities"]
    # The two models agree on every sentence, so only more sentences narrow the interval.
    assert mojiscope.estimate_seeds(tmp_path / "out", 0.1)[0].status == "needs test data"
    assert mojiscope.estimate_seeds(tmp_path / "out", 50)[0].status == "reached"
    assert str(directory.parent) not in (tmp_path / "out" / "study.json").read_text()
    options["labels"] = LABELS | {"PER": "O", "person": "O"}
    assert mojiscope.plan(entity_corpus, tmp_path / "out", **options)[0]["state"] == "to probe"
    for key, value in ("seeds", 3), ("benefit", True), ("settings", {"epochs": 2}):
        with pytest.raises(mojiscope.UserError, match=r"not trained|cannot be set"):
            mojiscope.plan(entity_corpus, tmp_path / "out", **options, **{key: value})


@pytest.mark.parametrize(
    ("changes", "options", "cause"),
    [
        ({}, ["--task", "classifier"], "Use --task ner"),
        ({}, ["--probe", "mean"], "makes no sense for text"),
        ({}, ["--by", "known"], "Choose type, subwords"),
        ({}, ["--set", "epochs=2"], "cannot be set"),
        ({"architectures": ["BertForMaskedLM"]}, [], "not a token or sentence classifier"),
        ({"problem_type": "regression"}, [], "not one label"),
        ({"id2label": {"0": "LABEL_0", "1": "LABEL_1"}}, ["--task", "ner"], "needs tags such as"),
        ({"id2label": {"3": "O", "x": "B"}}, [], "not a classifier's configuration"),
        ({"id2label": {"0": "O", "1": "B-PER"}}, [], "classifier.weight"),
        (
            {"model_type": "own", "auto_map": {"AutoConfig": "code.Config"}},
            [],
            "cannot be loaded",
        ),
    ],
)
def test_influence_refuses_unusable_model(
    cli, token_model, entity_corpus, tmp_path, changes, options, cause
):
    directory = Path(shutil.copytree(token_model[2].removeprefix("hf:"), tmp_path / "copy"))
    config_path = directory / "config.json"
    config_path.write_text(json.dumps(json.loads(config_path.read_text()) | changes))
    (directory / "code.py").write_text(f"open({str(tmp_path / 'executed')!r}, 'w').close()")
    result = cli("influence", f"hf:{directory}", entity_corpus, *LABEL_OPTIONS, *options)
    result.assert_user_error(cause)
    assert not (tmp_path / "executed").exists()
