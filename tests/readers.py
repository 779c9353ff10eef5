"""A mutation fuzzer for every file reader, with valid samples to start from.

Run as a script, this fuzzes one reader: python tests/readers.py conllu SECONDS
"""

import sys
import time
from contextlib import suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from helpers import make_conllu

import mojiscope
from mojiscope.api.settings import resolve_settings
from mojiscope.chars.features import read_feature_file
from mojiscope.corpora.corpus import ReadOptions
from mojiscope.corpora.tokenized_text import read_tokenized_sentences
from mojiscope.logging import suppress_logging
from mojiscope.pretrained.vectors import read_vectors
from mojiscope.studies.covariates import Covariates
from mojiscope.studies.spec import StudySpec
from mojiscope.tasks.registry import TASKS


def _read_treebank(path):
    list(read_tokenized_sentences(path, ReadOptions()))
    mojiscope.describe(path)
    task = TASKS["parser"]
    task.read_aligned_outputs(path, path, (ReadOptions(), ReadOptions()), task.presets["default"])


def _read_columns(path):
    task = TASKS["ner"]
    settings = task.presets["default"]
    options = ReadOptions()
    for sentence in task.corpus_format.stream_input(path, options):
        str(sentence)
    mojiscope.describe(path, task="ner")
    gold, predictions = task.read_aligned_outputs(path, path, (options, options), settings)
    list(task.compute_metrics(gold, predictions, settings))


def _read_segmentation(path):
    task = TASKS["pipeline"]
    settings = task.presets["default"]
    outputs = task.read_aligned_outputs(path, path, (ReadOptions(), ReadOptions()), settings)
    list(task.compute_metrics(*outputs, settings))


def _read_parallel(path):
    # Deriving the options from the file size varies them, and keeps each input reproducible.
    size = path.stat().st_size
    options = ReadOptions(pair="zh-ja" if size % 3 else None, spaced=size % 2 == 1)
    task = TASKS["translator"]
    corpus = task.open_corpus(path, options)
    task.read_examples(corpus, "train", task.presets["default"], training=True)


def _read_tmx(path):
    _read_parallel(path.replace(path.with_suffix(".tmx")))


def _read_system_output(path):
    TASKS["translator"].read_aligned_outputs(path, path, (ReadOptions(), ReadOptions()), None)


def _read_labelled(path):
    table_path = path.replace(path.with_suffix([".tsv", ".csv", ".txt"][path.stat().st_size % 3]))
    task = TASKS["classifier"]
    options = ReadOptions(), ReadOptions()
    with suppress(mojiscope.UserError):
        task.read_aligned_outputs(table_path, table_path, options, task.presets["default"])
    mojiscope.describe(table_path, task="classifier")
    mojiscope.read("classifier", table_path)


def _read_toml(path):
    with suppress(mojiscope.UserError):
        resolve_settings(TASKS["parser"], {}, config=path)
    spec = StudySpec.read(path, {})
    for task in spec.get_tasks():
        for variant in spec.get_variants():
            spec.resolve_settings(task, variant, "a", "a")


def _read_table(path):
    with suppress(mojiscope.UserError):
        read_feature_file(path)
    with suppress(mojiscope.UserError):
        Covariates.read(path, [])
    str(mojiscope.correlate(path, "x", "y"))


READERS = {
    "conllu": (
        _read_treebank,
        "# text = ab\n1-2\tab"
        + "\t_" * 8
        + "\n"
        + make_conllu("aé語", upos="XYZ", head=[2, 0, 2], deprel="pqr") * 2,
        "a b\n私 は 学生\n",
    ),
    "columns": (
        _read_columns,
        "Ann\tB-PER\n#\tO\n\n東京\tS-LOC\n",
        "-DOCSTART- -X- -X- O\n\nEU NNP I-NP I-ORG\nsays VBZ I-VP O\n",
        "# newdoc id = a\n1\tNy\tB-LOC\t-\t-\n2\tYork\tI-LOC\t-\t-\n\n",
        make_conllu("ab", NER=["U-X", "_"]),
    ),
    "segmentation": (
        _read_segmentation,
        "# newpar\n# text = du é語\n1-2\tdu"
        + "\t_" * 8
        + "\n"
        + make_conllu(["de", "le", "é", "語"], misc=["_", "_", "SpaceAfter=No", "_"])
        + make_conllu(["a b"]),
    ),
    "parallel": (
        _read_parallel,
        "ja\tzh\nこれは水です。\t这是水。\n\n火\t火\n",
        "1 ||| 水です ||| 是水\n2 ||| 火 ||| 火\n",
        "水￨a￨1 ％0020￨b￨2\t水\nは￨c￨3\t是\n",
        "id\tJapanese\tzh_CN\ten\n1\t水です\t是水\twater\n",
        "1\t水です\t2\t是水\n3\t火\t4\t火\n",
        "水です\t是水\tCC-BY 2.0\r火\t火\tCC-BY 2.0\r",
    ),
    "tmx": (
        _read_tmx,
        '<tmx><header srclang="ja"/><tu><tuv xml:lang="ja-JP"><seg>水<ph>x</ph>です</seg></tuv>'
        '<tuv lang="zh"><seg><hi>是</hi>&amp;水</seg></tuv></tu></tmx>',
    ),
    "labelled": (
        _read_labelled,
        'id\tlabel\ttext\n1\tx\t"a\tb\n""c"""\n2\t1.0\t水です。\n',
        'text,label\n"a, b",x\nc,y\n',
        "x\ta b\ny\tc\nx\td\n",
        '{"text": "a \\u6c34", "label": 1}\n{"label": "x", "text": "b"}\n',
    ),
    "system": (_read_system_output, "a@@ b cd ##e\n▁a b\r\r\n我们 的\n"),
    "vectors": (lambda path: read_vectors(path, {"b"}, 2), "3 2\na 1 2\nb c 0.5 -1e3 \nb 3 4\n"),
    "table": (
        _read_table,
        "code;script;x;y\nhu;A;1,5;2%\nb;A;2;1\nc;A;3;7\nd;A;5;4\ne;B;6;9\n",
        "水\ta b\n火\tc\n",
    ),
    "toml": (
        _read_toml,
        'corpora = ["a"]\ntasks = "parser"\nseeds = 2\n'
        '[settings]\nepochs = 1\n[variants.b]\nvectors = "v"\n',
        'preset = "best"\nfeatures = ["radical:kanji", "a.tsv"]\n'
        'feature_sizes.radical = 3\nvectors = "~/v"\n',
    ),
}
"""For each reader: a function of a path, followed by its samples."""

_FRAGMENTS = [
    *"\t\n\r \0\"'#_-.,;:|=[]{}%~@/\\0129e²٣ßİ\u0301\u2028\ufeff\u3000￨％𠮷",
    " ||| ",
    "％D800",
    "nan",
    "inf",
    "1e99",
    "true",
    "9" * 30,
    "9" * 5000,
    "\n\n",
    "preset",
    "folder",
]


def mutate_sample(reader, rng):
    """Return one of the samples of `reader` after a few random edits, drawn from `rng`."""
    _, *samples = READERS[reader]
    content = bytearray(rng.choice(samples).encode())
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        start = rng.randrange(len(content) + 1)
        copy_start = rng.randrange(len(content) + 1)
        copy = content[copy_start : copy_start + rng.randrange(30)]
        candidates = [rng.choice(_FRAGMENTS).encode(), b"", copy, rng.randbytes(1)]
        (replacement,) = rng.choices(candidates, weights=[6, 2, 2, 1])
        replaced_length = rng.choice([0, 0, 1, 1, 3, 20])
        content[start : start + replaced_length] = replacement
    return bytes(content)


def is_accepted(reader, content, directory):
    """Return whether `reader` accepts `content`, written to a file in `directory`.

    Any exception other than `UserError` propagates.
    """
    path = directory / "sample"
    path.write_bytes(content)
    read_file, *_ = READERS[reader]
    try:
        read_file(path)
    except mojiscope.UserError:
        return False
    return True


def fuzz_reader(reader, duration_seconds):
    """Fuzz `reader` for `duration_seconds`, and print one input for each distinct exception."""
    deadline = time.monotonic() + duration_seconds
    rng = Random()
    error_signatures = set()
    input_count = 0
    with TemporaryDirectory() as directory, suppress_logging():
        while time.monotonic() < deadline:
            input_count += 1
            content = mutate_sample(reader, rng)
            try:
                is_accepted(reader, content, Path(directory))
            except Exception as error:
                signature = f"{type(error).__name__}: {error!s:.25}"
                if signature not in error_signatures:
                    error_signatures.add(signature)
                    print(f"{error!r:.200}", f"{content!r:.400}", flush=True)
    print(f"{reader}: {input_count:,} inputs, {len(error_signatures)} distinct exceptions")


if __name__ == "__main__":
    fuzz_reader(sys.argv[1], float(sys.argv[2]))
