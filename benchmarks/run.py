"""Benchmark mojiscope and its peers in one run: python benchmarks/run.py [GROUP]...

Without a GROUP, it runs the rows that have a target. Unless a row says otherwise, it is CPU time on
one thread, with the kernels already compiled.
"""

import os
import platform
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import peers
from classification import benchmark_char_encoders, benchmark_classifier
from entities import benchmark_ner
from hub_models import benchmark_hub_models
from pipelines import benchmark_other_pipelines, benchmark_pipeline
from python_api import benchmark_python_api
from rows import HEADER
from scaling import benchmark_core_count, benchmark_corpus_size
from startup import benchmark_startup
from throughput import benchmark_throughput
from transformer import benchmark_transformer
from translation import benchmark_paper_translator, benchmark_time_to_bleu, benchmark_translator
from treebanks import (
    benchmark_other_treebanks,
    benchmark_parser,
    benchmark_presets,
    benchmark_tagger,
    benchmark_uuparser,
)

from mojiscope.logging import suppress_logging
from mojiscope.reports.formatted_table import FormattedTable

_DEFAULT_GROUPS = {
    "tagger": benchmark_tagger,
    "parser": benchmark_parser,
    "pipeline": benchmark_pipeline,
    "ner": benchmark_ner,
    "translator": benchmark_translator,
    "transformer": benchmark_transformer,
}
_GROUPS_WITH_PEERS = {
    **_DEFAULT_GROUPS,
    "treebanks": benchmark_other_treebanks,
    "other-pipelines": benchmark_other_pipelines,
    "uuparser": benchmark_uuparser,
    "time-to-bleu": benchmark_time_to_bleu,
    "paper-translator": benchmark_paper_translator,
}
GROUPS = {
    **_GROUPS_WITH_PEERS,
    "classifier": benchmark_classifier,
    "char-encoders": benchmark_char_encoders,
    "presets": benchmark_presets,
    "cores": benchmark_core_count,
    "start-up": benchmark_startup,
    "hub": benchmark_hub_models,
    "python": benchmark_python_api,
    "limit": benchmark_throughput,
    "size": benchmark_corpus_size,
}


def get_processor_name() -> str:
    cpuinfo_path = Path("/proc/cpuinfo")
    cpuinfo = cpuinfo_path.read_text() if cpuinfo_path.exists() else ""
    match = re.search(r"model name\s*: (.*)", cpuinfo)
    return match[1] if match else platform.processor()


def main() -> None:
    data_path = os.environ.get("MOJISCOPE_TEST_DATA")
    if not data_path:
        sys.exit("Set MOJISCOPE_TEST_DATA to a directory with ud-2.0/, ud-train/, ner/ and ja-zh/.")
    group_names = sys.argv[1:] or list(_DEFAULT_GROUPS)
    for name in group_names:
        if name not in GROUPS:
            sys.exit(f"Unknown group {name!r}. The groups are {', '.join(GROUPS)}.")
    if _GROUPS_WITH_PEERS.keys() & group_names:
        peers.install()

    rows = []
    for name in group_names:
        with TemporaryDirectory() as work_directory, suppress_logging():
            for row in GROUPS[name](Path(data_path).resolve(), Path(work_directory)):
                cells = row.format_cells()
                rows.append(cells)
                print(*filter(None, cells), sep=" | ", file=sys.stderr, flush=True)
    caption = f"{get_processor_name()}, {os.cpu_count()} cores."
    print(FormattedTable.from_values("", HEADER, rows, caption).to_markdown())


if __name__ == "__main__":
    main()
