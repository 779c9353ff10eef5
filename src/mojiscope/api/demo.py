"""The demo: small versions of both papers' experiments, offline on generated languages."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mojiscope.api.result import Result
from mojiscope.api.study import Study, study
from mojiscope.api.training import train
from mojiscope.corpora import synthetic
from mojiscope.errors import UserError
from mojiscope.io.text import expand_user_path
from mojiscope.io.writing import write_bytes
from mojiscope.logging import log, suppress_logging
from mojiscope.reports.formatted_table import FormattedTable
from mojiscope.studies.directory import StudyDirectory
from mojiscope.studies.gitignore import ignore_directory

_TITLE = "Demo: these languages are generated, not real"
SMALL_TRANSLATOR_SETTINGS = {
    "epochs": 4,
    "char_size": 32,
    "hidden_size": 48,
    "target_size": 48,
    "encoder_layers": 1,
    "batch_size": 32,
    "learning_rate": 0.02,
    "precision": "float32",
}


@dataclass(frozen=True)
class Demo(Result):
    """The demo's study, and its translators' character BLEU for each value of `features`."""

    study: Study
    translation: dict[str, float]

    def get_tables(self) -> list[FormattedTable]:
        return [*self.study.get_tables(), self._build_translation_table()]

    def format_summary(self, width: int = 100) -> str:
        """Return the study's summary in `width` columns, and the translators' scores."""
        return f"{self.study.format_summary(width)}\n{self._build_translation_table().to_text()}"

    def __str__(self) -> str:
        return self.format_summary()

    def _build_translation_table(self) -> FormattedTable:
        title = "Translating kanji that training never saw, where the radical decides the answer"
        header = ["features", "character BLEU"]
        return FormattedTable.from_values(title, header, self.translation.items())

    def to_json(self) -> dict[str, Any]:
        return self.study.to_json() | {"translation": self.translation}


def demo(
    out: str | Path = "mojiscope-demo", *, threads: int | None = None, device: str = "cpu"
) -> Demo:
    """Run a small study of taggers in the directory `out`, and train two small translators."""
    output_directory = expand_user_path(out)
    study_directory = StudyDirectory(output_directory)
    study_directory.check_no_conflicting_files()
    manifest = study_directory.read_manifest()
    if manifest and manifest.spec.get("title") != _TITLE:
        raise UserError(f"{output_directory} holds another study. Choose another `out=`.")
    corpora_directory = output_directory / "generated"
    _write_corpora(corpora_directory)
    log.info(
        "Training taggers on six generated languages. The first run also compiles the kernels."
    )
    treebanks = [corpora_directory / name for name in synthetic.SYNTHESIS_BY_LANGUAGE]
    tagger_study = study(
        treebanks,
        out,
        title=_TITLE,
        seeds=5,
        settings={"epochs": 6},
        threads=threads,
        device=device,
    )

    log.info("Training two translators on a generated corpus.")
    scores = {}
    for features in "none", "radical":
        scores[features] = _score_translator(corpora_directory / "ja-zh", features, threads, device)
    return Demo(tagger_study, scores)


def _score_translator(corpus: Path, features: str, threads: int | None, device: str) -> float:
    """Train a small translator with `features` on `corpus`, and return its character BLEU."""
    settings = SMALL_TRANSLATOR_SETTINGS | {"features": features}
    with suppress_logging():
        model = train(
            "translator", corpus, pair="ja-zh", settings=settings, threads=threads, device=device
        )
    return model.evaluate(corpus).scores["charBLEU"]


def _write_corpora(directory: Path) -> None:
    """Write the demo's corpora into `directory`, unless it holds other files."""
    with TemporaryDirectory(prefix="mojiscope-") as temporary_directory:
        root = Path(temporary_directory)
        for name, synthesis in synthetic.SYNTHESIS_BY_LANGUAGE.items():
            synthetic.write_treebank(root / name, synthesis)
        synthetic.write_parallel(root / "ja-zh")
        contents = {
            directory / path.relative_to(root): path.read_bytes() for path in root.glob("*/*")
        }
    for path in sorted(directory.rglob("[!.]*")):
        if path.is_file() and path.read_bytes() != contents.get(path):
            raise UserError(
                f"The demo writes its corpora to {directory}, and would replace or read {path}. "
                "Choose another `out=`."
            )
    ignore_directory(directory)
    for path, content in contents.items():
        write_bytes(path, content)
