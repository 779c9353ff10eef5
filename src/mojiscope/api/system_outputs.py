"""The output files of a system that `score` receives: one file, or one for each seed."""

import re
from pathlib import Path

from mojiscope.corpora.corpus import index_by_uncompressed_name
from mojiscope.errors import UserError
from mojiscope.io.text import expand_user_path

_SPLIT_NAME = re.compile(r"(?<![a-z])(?:train|dev|test)(?![a-z])")


def list_outputs(system: str | Path, gold: str | Path) -> list[str | Path]:
    """Return the files in `system` if it is a directory of outputs, or else `system` itself.

    A treebank with several splits is one output. Refuse `gold` or a file of another type among
    the outputs, because it would be scored as a run.
    """
    directory = expand_user_path(system)
    if str(system) == "-" or not directory.is_dir():
        return [system]
    paths = index_by_uncompressed_name(directory)
    splits = {tuple(_SPLIT_NAME.findall(name.lower())) for name in paths if ".conll" in name}
    if len(splits - {()}) > 1:
        return [system]
    advice = "A system's directory must have one output file for each seed, and no other file."
    if not paths:
        raise UserError(f"{directory} has no files. {advice}")
    if expand_user_path(gold).resolve() in {path.resolve() for path in paths.values()}:
        raise UserError(f"{directory} contains the gold file. {advice}")
    # Digits are removed, so that `output.1` and `output.2` have one type.
    names_by_type = {re.sub(r"\d", "", Path(name).suffix.lower()): name for name in paths}
    if len(names_by_type) > 1:
        first_name, second_name, *_ = names_by_type.values()
        raise UserError(f"{directory} has both {first_name} and {second_name}. {advice}")
    return list(paths.values())
