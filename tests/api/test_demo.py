"""The demo."""

import re

import mojiscope


def test_demo_shows_expected_effects(cli, tmp_path, monkeypatch):
    studies = []

    def run_study_with_one_seed(*arguments, **options):
        studies.append(mojiscope.study(*arguments, **options | {"seeds": 1}))
        return studies[0]

    monkeypatch.setattr("mojiscope.api.demo.study", run_study_with_one_seed)
    output = cli("demo", "--out", tmp_path).out
    assert "These languages are generated" in output
    assert "mojiscope study ud:2.0/hu" in output
    assert "undertrained" not in output
    assert float(re.search(r"^radical +(\S+)", output, re.MULTILINE)[1]) > 90
    swap = studies[0].summary.query("probe == 'swap'")
    assert swap["mean_word_length"].corr(swap["influence"]) > 0.5
