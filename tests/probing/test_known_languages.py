"""Probes, on languages whose expected results are known."""

from collections import Counter
from random import Random

import pytest
import torch
from helpers import SMALL_SETTINGS, make_conllu

import mojiscope
from mojiscope.corpora.examples import Text
from mojiscope.probing.context import ProbeContext, find_unseen_character
from mojiscope.probing.probes import CHANNEL_PROBES, resolve_probe
from mojiscope.tasks.groupings import WORD_BREAKDOWNS

AFFIXES = {"NOUN": "sam", "VERB": "cor", "ADJ": "peg", "ADV": "hef"}


def write_language(directory, make_word):
    """Write a treebank with tags in random order, so only a word's form predicts its tag."""
    rng = Random(0)
    for split, count in ("train", 200), ("dev", 30), ("test", 100):
        sentences = []
        tag_sequences = [rng.choices(list(AFFIXES), k=6) for _ in range(count)]
        for tags in tag_sequences:
            words = [make_word(tag, rng) for tag in tags]
            sentences.append(make_conllu(words, upos=tags))
        (directory / f"{split}.conllu").write_text("".join(sentences))
    return directory


def make_stem(rng):
    return "".join(rng.choices("acefghmoprs", k=rng.randint(4, 6)))


@pytest.fixture(scope="module")
def affix_models(tmp_path_factory):
    word_makers = {
        "suffix": lambda tag, rng: make_stem(rng) + AFFIXES[tag],
        "prefix": lambda tag, rng: AFFIXES[tag] + make_stem(rng),
    }
    models = {}
    for side, make_word in word_makers.items():
        directory = write_language(tmp_path_factory.mktemp(side), make_word)
        models[side] = mojiscope.train("tagger", directory, **SMALL_SETTINGS["tagger"]), directory
    return models


@pytest.mark.parametrize(("deciding", "other"), [("suffix", "prefix"), ("prefix", "suffix")])
def test_influence_follows_affix_position(affix_models, deciding, other):
    result = mojiscope.influence(*affix_models[deciding], probes=list(CHANNEL_PROBES))
    influence = {name: probe.influence for name, probe in result.probes.items()}
    assert result.score > 99
    assert abs(influence.pop(other)) < 2
    assert influence.pop("shuffle") > 10
    assert influence == pytest.approx(dict.fromkeys(influence, 75), abs=8)  # chance level


def test_explain_ranks_suffix_first(affix_models, cli, tmp_path):
    model, _ = affix_models["suffix"]
    words = ["gramocor", "foscasam", "romspeg"]
    table = model.explain(words).to_frame()
    for index, (_, rows) in enumerate(table.groupby("decision", sort=False)):
        top = rows.loc[rows["importance"].idxmax()]
        assert top["token"] == index
        assert len(top["place"].partition("[")[0]) >= len(words[index]) - 3
    model.save(tmp_path / "m")
    assert (
        "gramocor: VERB"
        in cli("explain", tmp_path / "m", "gramocor <b>peg", "--html", tmp_path / "a.html").out
    )
    assert "&lt;b&gt;peg" in (page := (tmp_path / "a.html").read_text())
    assert "<b>" not in page


@pytest.mark.parametrize(
    ("task", "text", "decisions"), [("parser", "pata fan .", 3), ("translator", "溝と林。", 3)]
)
def test_explain_supports_task(cli, get_model_directory, task, text, decisions):
    result = cli("explain", get_model_directory(task), text, "--json").json
    assert [len(row) for row in result["importance"]] == [len(text.replace(" ", ""))] * decisions
    assert max(map(max, result["importance"])) > 0.1


def test_benefit_is_zero_for_arbitrary_spellings(tmp_path, monkeypatch):
    monkeypatch.setattr("mojiscope.api.study.write_report", lambda analysis: None)
    rng = Random(1)
    lexicon = {tag: [make_stem(rng) for _ in range(8)] for tag in AFFIXES}
    write_language(tmp_path, lambda tag, rng: rng.choice(lexicon[tag]))
    result = mojiscope.study(
        tmp_path,
        tmp_path / "out",
        seeds=1,
        benefit=True,
        settings=SMALL_SETTINGS["tagger"],
        workers=1,
    )
    influence = result.summary.set_index("probe")["influence"]
    assert abs(influence["benefit"]) < 1
    assert result.summary["score"].min() > 99


@pytest.mark.parametrize("task", ["tagger", "parser"])
def test_breakdowns_sum_to_total(get_model_directory, treebank, task):
    result = mojiscope.influence(get_model_directory(task), treebank, by=list(WORD_BREAKDOWNS))
    words = sum(line[:1].isdigit() for line in (treebank / "test.conllu").read_text().split("\n"))
    assert list(result.probes) == ["unseen", "swap", "mean"]
    for probe in result.probes.values():
        assert probe.interval[0] < probe.influence < probe.interval[1]
        assert probe.influence == pytest.approx(100 * (result.score - probe.score) / result.score)
        for groups in probe.breakdowns.values():
            assert len(groups) > 1
            assert sum(group.words for group in groups) == words
            assert sum(group.contribution for group in groups) == pytest.approx(probe.influence)
            assert sum(
                group.words * group.probed_score for group in groups
            ) / words == pytest.approx(probe.score)


def test_probes_produce_expected_spellings():
    tokens = ["the"] * 8 + ["and"] * 9 + ["cat", "dog", "New York"]
    context = ProbeContext(tokens, Counter("xy z"), "\\")

    def sample_outputs(name, word):
        return {resolve_probe(name).rewrite(word, context) for _ in range(300)}

    assert sample_outputs("unseen", "New York!") == {"\\\\\\ \\\\\\\\\\"}
    assert sample_outputs("unseen-fixed", "a") == sample_outputs("unseen-fixed", "New York")
    assert sample_outputs("prefix:2", "walked") == {"\\\\lked"}
    assert sample_outputs("suffix", "walked") == {"wal\\\\\\"}
    assert sample_outputs("suffix", "a") == {"\\"}
    assert sample_outputs("swap", "cat") == {"the", "and", "dog", "New York"}
    assert (sample_outputs("swap-matched", "cat"), sample_outputs("swap-matched", "the")) == (
        {"dog"},
        {"and"},
    )
    assert sample_outputs("shuffle", "cat") == {"cat", "cta", "act", "atc", "tca", "tac"}
    assert sample_outputs("random", "a") == set("xyz")
    assert [find_unseen_character(Counter(seen)) for seen in ("a", "\\", "\\}")] == [
        "\\",
        "}",
        "\ue000",
    ]


def test_random_probe_depends_on_seed(get_model_directory, treebank):
    def run_swap(**options):
        return mojiscope.influence(
            get_model_directory("tagger"), treebank, probes="swap", **options
        ).probes["swap"]

    assert run_swap() == run_swap() != run_swap(seed=1)
    assert run_swap().score != run_swap(draws=1).score


def test_feature_channel_is_independent_and_follows_chars(get_model_directory, parallel):
    model = mojiscope.load(get_model_directory("translator"))
    (radical, identity) = (
        mojiscope.influence(model, parallel, channel=channel) for channel in (None, "identity")
    )
    assert radical.channel == "radical"
    assert all(probe.influence > 70 for probe in radical.probes.values())
    assert identity.probes["mean"].influence < 30
    original = Text("溝と林。")
    texts = [
        original.replace_channel(channel, "炎と林。")
        for channel in ("chars", "radical", "identity")
    ]
    assert [model.predictor.predict([text])[0].text for text in texts] == [
        "光树。",
        "光树。",
        "河树。",
    ]


def test_influence_of_tagger_feature(tmp_path):
    starts = dict(zip(AFFIXES, (0x6C38, 0x6730, 0x8A03, 0x91D4), strict=True))
    write_language(tmp_path, lambda tag, rng: "の" + chr(starts[tag] + rng.randrange(400)))
    model = mojiscope.train("tagger", tmp_path, features="radical", **SMALL_SETTINGS["tagger"])
    result = mojiscope.influence(
        model, tmp_path, channel="radical", probes=["unseen", "swap", "mean", "random"]
    )
    assert result.score > 97
    assert all(probe.influence > 30 for probe in result.probes.values())


def test_influence_refuses_incompatible_probe(cli, get_model_directory, treebank, parallel):
    command = "influence", get_model_directory("tagger"), treebank
    cli(*command, "--channel", "word", "--probe", "suffix").assert_user_error(
        "no sense", "unseen, swap"
    )
    cli(*command, "--channel", "radical").assert_user_error("It has word, chars")
    cli(*command, "--probe", "swop").assert_user_error("Unknown probe", "swap")
    cli(*command, "--probe", "swap:2").assert_user_error("only prefix and suffix")
    cli(
        "influence", get_model_directory("translator"), parallel, "--by", "known"
    ).assert_user_error("breakdown")


@pytest.mark.parametrize("task", ["tagger", "parser"])
def test_adapters_match_model_results(get_model_directory, treebank, task):
    model = mojiscope.load(get_model_directory(task))

    def predict(words, spellings):
        texts = []
        for tokens, token_spellings in zip(words, spellings, strict=True):
            texts.append(Text(tokens).replace_channel("chars", token_spellings))
        annotations = model.predictor.predict(texts)
        if task == "tagger":
            return [annotation.tags for annotation in annotations]
        return [(annotation.heads, annotation.relations) for annotation in annotations]

    options = {"probes": ["unseen", "swap", "random"], "by": "known"}
    assert (
        mojiscope.influence(predict, treebank, task=task, **options).probes
        == mojiscope.influence(model, treebank, **options).probes
    )
    options = {"probes": ["unseen", "swap", "mean"], "draws": 1}
    hooked = mojiscope.influence(
        model.predict, treebank, task=task, module=model.network.get_channel("chars"), **options
    )
    assert hooked.probes == mojiscope.influence(model, treebank, **options).probes


def test_function_adapter_detects_suffix_reader(affix_models):
    tag_by_affix = {affix: tag for tag, affix in AFFIXES.items()}
    _, directory = affix_models["suffix"]

    def tag_by_suffix(words, spellings):
        return [[tag_by_affix.get(word[-3:], "X") for word in sentence] for sentence in spellings]

    result = mojiscope.influence(
        tag_by_suffix, directory / "test.conllu", task="tagger", probes=["suffix:1", "prefix"]
    )
    assert (result.score, list(result.to_frame()["influence"])) == (100, [100, 0])
    assert "<table>" in result._repr_html_()


@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        (lambda words, spellings: words, {"task": None}, "task="),
        (lambda words, spellings: words[1:], {}, "59 answers for 60"),
        (lambda words, spellings: [tokens[1:] for tokens in words], {}, "one value a word"),
        (lambda words, spellings: words, {"task": "parser"}, "heads, relations"),
        (lambda words, spellings: words, {"probes": "mean"}, "module="),
        (lambda words: words, {"module": torch.nn.Identity()}, "never called"),
    ],
)
def test_function_adapter_refuses_invalid_function(treebank, function, options, cause):
    with pytest.raises(mojiscope.UserError, match=cause):
        mojiscope.influence(function, treebank, **{"task": "tagger"} | options)
