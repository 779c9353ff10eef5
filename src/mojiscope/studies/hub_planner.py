"""The grid cell and the job of one Hugging Face model on one corpus. Such a job trains nothing."""

from typing import Any

from mojiscope.corpora.corpus import Corpus
from mojiscope.corpora.examples import TEXT_CHANNEL
from mojiscope.data.overlap import count_tokens
from mojiscope.data.splits import SplitLoader
from mojiscope.io.cache import hash_file
from mojiscope.io.schema import hash_json
from mojiscope.pretrained.classifier_source import ClassifierSource
from mojiscope.probing.probes import TEXT_DEFAULT_PROBES
from mojiscope.settings.base import Settings
from mojiscope.studies.cell_planner import PlannedCell
from mojiscope.studies.design import Design
from mojiscope.studies.job import HubRequest, Job, list_probe_requests
from mojiscope.studies.manifest import GridCell
from mojiscope.studies.spec import StudySpec
from mojiscope.tasks.label_mapping import LabelMapping
from mojiscope.tasks.task import Task
from mojiscope.training.run_identity import fingerprint_test_set

_RECIPE = 1
"""Part of every run's name. Increment it when a code change alters such a model's predictions."""


def plan_hub_cell(
    spec: StudySpec,
    task: Task[Any, Any],
    corpus: Corpus,
    variant: str,
    settings: Settings,
    design: Design,
) -> PlannedCell:
    """Plan the model named `variant` on `corpus`: download it, and check its labels."""
    source = ClassifierSource.resolve(spec.get_models()[variant], spec.base_directory)
    label_mapping = LabelMapping(task, variant, source.head, spec.labels)
    loader = SplitLoader(task, corpus, settings)
    sampling = spec.get_sampling(variant)
    test_sets = {}
    for split in spec.splits:
        examples = loader.get_test_data(split, sampling)
        test_sets[split] = label_mapping.map_examples(examples, corpus.name)
    fingerprints = {
        split: fingerprint_test_set(task, settings, examples)
        for split, examples in test_sets.items()
    }
    file_hashes = sorted(hash_file(path) for paths in corpus.splits.values() for path in paths)
    run_name = hash_json(_RECIPE, task.name, source.identity.files, spec.labels, file_hashes)
    probe_names = list(TEXT_DEFAULT_PROBES) if spec.probes is None else spec.probes
    job = Job(
        run_name=run_name,
        label=f"{corpus.name} {task.name} {variant}",
        task_name=task.name,
        settings=settings,
        corpus=corpus,
        sampling=sampling,
        seed=1,
        test_fingerprints=fingerprints,
        data_hash=hash_json(fingerprints),
        relative_cost=sum(map(count_tokens, test_sets.values())),
        probes=list_probe_requests({TEXT_CHANNEL: "text"}, [TEXT_CHANNEL], probe_names),
        draw_count=spec.draws,
        hub_request=HubRequest(source.pinned_request, source.identity, spec.labels),
    )
    cell = GridCell(
        corpus=corpus.name,
        task=task.name,
        variant=variant,
        seed=job.seed,
        fold=None,
        design=design.hashes[0],
        run=run_name,
        tests=fingerprints,
        without={},
        scoring=design.scoring,
    )
    gold = [example.target for example in test_sets[spec.splits[0]]]
    return PlannedCell(cell, [job], [run_name], "", task.get_metric_variant(gold, settings))
