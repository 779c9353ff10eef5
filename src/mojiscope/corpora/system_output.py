"""Reading a translation system's output together with its references."""

from collections.abc import Sequence

from mojiscope.corpora import parallel
from mojiscope.corpora.corpus import ReadOptions
from mojiscope.corpora.direction import SAMPLE_ROW_COUNT, infer_reversal
from mojiscope.corpora.examples import Translation
from mojiscope.corpora.language_codes import UNSPACED_SCRIPTS, detect_script
from mojiscope.corpora.parallel_tsv import is_table
from mojiscope.corpora.subwords import join_subwords, match_segmentation
from mojiscope.errors import UserError
from mojiscope.io.text import Source, expand_user_path, get_display_name


def read_scored_translations(
    gold: Source, system: Source, options: tuple[ReadOptions, ReadOptions]
) -> tuple[list[Translation], list[Translation]]:
    """Return the references in `gold` and the hypotheses in `system`, read with their `options`."""
    gold_options, system_options = options
    gold_name = get_display_name(gold)
    system_name = get_display_name(system)
    sources, gold_lines, language = _read_gold(gold, gold_options)
    system_lines = parallel.read_monolingual(system, system_options)
    line_count = parallel.count_aligned_lines(gold_lines, system_lines, (gold_name, system_name))
    references = gold_lines[:line_count]
    hypotheses = system_lines[:line_count]

    if sources and not gold_options.pair:
        system_script = detect_script(hypotheses[:SAMPLE_ROW_COUNT])
        if infer_reversal((None, system_script), sources, references):
            raise UserError(
                f"{system_name} is in the script of the source column of {gold_name}. "
                "Give the direction with `pair=`."
            )
    _check_line_format(references, hypotheses, gold_name, spaced=gold_options.spaced)
    _check_line_format(hypotheses, references, system_name, spaced=gold_options.spaced)

    references = join_subwords(references, references)
    hypotheses = join_subwords(hypotheses, references)
    references = match_segmentation(references, hypotheses)
    hypotheses = match_segmentation(hypotheses, references)
    return (
        [Translation(reference, language=language) for reference in references],
        [Translation(hypothesis) for hypothesis in hypotheses],
    )


def _read_gold(gold: Source, options: ReadOptions) -> tuple[list[str], list[str], str | None]:
    """Return the sources (empty if `gold` is monolingual), the references and their language."""
    path = expand_user_path(gold)
    if not path.is_dir() and not is_table(path):
        return [], parallel.read_monolingual(gold, options), parallel.get_target_language(options)
    corpus = parallel.open_parallel(gold, options)
    examples = parallel.read_parallel(corpus, "test")
    sources = [str(example.text.tokens) for example in examples]
    references = [example.target.text for example in examples]
    return sources, references, parallel.get_target_language(corpus.options)


def _check_line_format(
    lines: Sequence[str], other_lines: Sequence[str], name: str, *, spaced: bool
) -> None:
    """Raise if `lines` of the file `name` have columns or lack spaces, unlike `other_lines`."""
    is_tabular = len(lines) > 1 and _compute_line_fraction(lines, "\t") > 0.9
    if is_tabular and _compute_line_fraction(other_lines, "\t") < 0.5:
        raise UserError(
            f"{name} has tab-separated columns, and one translation per line is expected. "
            "A gold table needs the extension .tsv."
        )
    if not spaced or _compute_line_fraction(lines, " ") > 0:
        return
    other_has_spaces = _compute_line_fraction(other_lines, " ") > 0.5
    if other_has_spaces and detect_script(other_lines[:SAMPLE_ROW_COUNT]) not in UNSPACED_SCRIPTS:
        raise UserError(
            f"{name} has no word boundaries after `spaced=True` joins its characters, and the "
            "other file has them. Write each real space as ▁."
        )


def _compute_line_fraction(lines: Sequence[str], character: str) -> float:
    """Return the fraction of non-empty `lines` that contain `character`."""
    nonempty_count = sum(1 for line in lines if line)
    return sum(1 for line in lines if character in line) / max(1, nonempty_count)
