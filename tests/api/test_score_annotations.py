"""Scoring CoNLL-U outputs, and evaluating a model."""

from helpers import make_conllu


def test_score_rejects_misaligned_system(cli, tmp_path):
    gold = tmp_path / "gold.conllu"
    system = tmp_path / "system.conllu"
    sentence = make_conllu("ab", upos="XY")
    gold.write_text(sentence * 2)
    system.write_text(sentence + make_conllu("ac", upos="XY"))
    cli("score", "tagger", gold, system).assert_user_error("system.conllu, line 5", "words differ")
    system.write_text(sentence)
    cli("score", "tagger", gold, system).assert_user_error("ends after 1 sentences")


def test_score_compares_each_system_with_first(cli, tmp_path):
    error_counts = {"gold": 0, "first": 40, "similar": 39, "better": 5}
    for name, error_count in error_counts.items():
        incorrect = make_conllu("a", upos="Y") * error_count
        correct = make_conllu("a", upos="X") * (100 - error_count)
        (tmp_path / name).write_text(incorrect + correct)
    paths = [tmp_path / name for name in ("gold", "first", "first", "similar", "better")]
    results = cli("score", "tagger", *paths, "--json").json
    assert [result["score"] for result in results] == [60, 60, 61, 95]
    first, identical, similar, better = results
    assert first["p_value"] is None
    assert identical["p_value"] == 1
    assert similar["p_value"] > 0.1
    assert better["p_value"] < 0.01


def test_evaluate_reports_overlap_with_training_data(cli, get_model_directory, treebank):
    command = "evaluate", get_model_directory("tagger"), treebank, "--json"
    result = cli(*command, "--split", "train")
    assert result.json["overlap"] == 120
    assert "120 of these 120" in result.err
    assert cli(*command).json["overlap"] == 0
