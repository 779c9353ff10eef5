"""Studies that add seeds until their intervals are narrow enough."""

import shutil
from pathlib import Path

import pytest
from study_helpers import (
    InProcessExecutor,
    get_states,
    run_study,
    study_environment,  # noqa: F401
    use_local_executor,
    write_corpus,
)

import mojiscope

pytestmark = pytest.mark.usefixtures("study_environment")


class InterruptedExecutor(InProcessExecutor):
    """Stops the study at its seventh seed."""

    def submit(self, job):
        if job.seed == 7:
            raise KeyboardInterrupt
        return super().submit(job)


def get_half_width(study):
    (estimate,) = mojiscope.estimate_seeds(study.report.parent, 1)
    return estimate.half_width


def test_study_stops_at_first_narrow_interval_and_resumes():
    corpus = write_corpus("toy", sentence_count=60)
    options = {"probes": "unseen", "settings": {"updates": 10}}
    half_widths = {
        count: get_half_width(run_study(corpus, "fixed", seeds=count, **options))
        for count in range(5, 9)
    }
    expected_count = min([7, 8], key=half_widths.get)
    target = half_widths[expected_count] + 1e-9
    assert min(half_widths[5], half_widths[6]) > target

    expected = run_study(corpus, "fixed", seeds=expected_count, drop_earlier=True, **options)
    expected_table = expected.to_frame()

    # The records of the first five seeds are copied, which saves training them again.
    Path("resumed/runs").mkdir(parents=True)
    for run in expected_table.query("seed <= 5")["run"]:
        shutil.copy(f"fixed/runs/{run}.json", "resumed/runs")
    with use_local_executor(InterruptedExecutor), pytest.raises(KeyboardInterrupt):
        run_study(corpus, "resumed", target_half_width=target, **options)
    actual = run_study(corpus, "resumed", target_half_width=target, **options)
    assert (
        actual.to_frame()
        .drop(columns="cpu_seconds")
        .equals(expected_table.drop(columns="cpu_seconds"))
    )
    assert any(finding.endswith(": 1 of 1.") for finding in actual.findings)

    limited = run_study(
        corpus, "fixed", target_half_width=1e-6, max_seeds=6, drop_earlier=True, **options
    )
    assert list(limited.summary["seeds"]) == [6]


def test_plan_lists_first_round():
    assert get_states(write_corpus("toy"), "out", target_half_width=1) == ["to train"] * 5


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"max_seeds": 8}, "no effect without target_half_width"),
        ({"target_half_width": 0}, "greater than 0"),
        ({"target_half_width": 1, "seeds": 9, "max_seeds": 8}, "is below seeds"),
        ({"target_half_width": 1, "max_seeds": 2, "shard": "1/2"}, "cannot go with `shard=`"),
        ({"target_half_width": 1, "max_seeds": 2, "probes": []}, "needs variants"),
    ],
)
def test_plan_rejects_invalid_stopping_options(options, expected):
    with pytest.raises(mojiscope.UserError, match=expected):
        mojiscope.plan(write_corpus("toy"), "out", **options)
