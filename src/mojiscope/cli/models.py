"""The commands that train or run one model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option
lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

import mojiscope
from mojiscope.cli import options
from mojiscope.cli.output import print_result, print_text, print_wrapped
from mojiscope.logging import log
lazy from mojiscope.api.explanation import SCALE_TITLE, SHADING_NOTE, Explanation
lazy from mojiscope.io.writing import write_text
lazy from mojiscope.settings.overrides import combine_overrides

_Sentence = Annotated[str, Argument(metavar="TEXT", help="One sentence.", show_default=False)]
_Tokenizer = Annotated[
    Path | None, Option(metavar="PIPELINE", help="A pipeline that finds the words of raw text.")
]


def _load_model(
    directory: Path,
    assignments: list[str] | None,
    threads: int | None,
    device: str,
    tokenize: str | None = None,
    task: str | None = None,
    labels: list[str] | None = None,
) -> mojiscope.Model:
    settings = options.parse_assignments(assignments)
    if tokenize is not None:
        settings = combine_overrides(settings, {"tokenize": tokenize})
    new_labels = options.parse_assignments(labels, "--label")
    return mojiscope.load(
        directory, threads=threads, device=device, settings=settings, task=task, labels=new_labels
    )


def train_model(
    task: options.Task,
    corpus: options.Corpus,
    out: Annotated[Path, Option(metavar="MODEL", help="The directory to save the model in.")],
    preset: options.Preset = None,
    seed: Annotated[int, Option(help="The same seed gives the same weights.")] = 1,
    config: Annotated[Path | None, Option(metavar="FILE.toml", help="Settings, as TOML.")] = None,
    assignments: options.Set = None,
    resume: Annotated[bool, Option("--resume", help="Continue from the last checkpoint.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing model.")] = False,
    pair: options.Pair = None,
    encoding: options.Encoding = "utf-8",
    spaced: options.Spaced = False,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    as_json: options.Json = False,
) -> None:
    """Train a model for a task."""
    model = mojiscope.train(
        task,
        corpus,
        out=out,
        preset=preset,
        seed=seed,
        config=config,
        settings=options.parse_assignments(assignments),
        pair=pair,
        encoding=encoding,
        spaced=spaced,
        resume=resume,
        overwrite=overwrite,
        threads=threads,
        device=device,
    )
    training = model.training
    log.info(
        "Saved %s: epoch %d, dev %s %.2f.",
        out,
        training.best_epoch,
        training.dev_metric,
        training.dev_score,
    )
    if as_json:
        write_text(None, [training.model_dump_json(indent=2), "\n"])


def predict_file(
    directory: options.Model,
    file: Annotated[
        str,
        Argument(
            metavar="[FILE]",
            help="CoNLL-U, token columns, a table of sentences or plain text.",
            show_default="standard input",
        ),
    ] = "-",
    output: Annotated[Path | None, Option("--output", "-o", show_default="standard output")] = None,
    format: Annotated[
        str | None,
        Option(
            help="conllu, columns, tsv, csv, jsonl or text.", show_default="by name or first line"
        ),
    ] = None,
    confidence: Annotated[bool, Option("--confidence", help="Also write probabilities.")] = False,
    n_best: Annotated[
        int | None,
        Option(min=1, max=1000, help="Translations for each line, as line, rank, score, text."),
    ] = None,
    assignments: options.SetDecoding = None,
    encoding: options.Encoding = "utf-8",
    spaced: options.Spaced = False,
    tokenized: options.Tokenized = False,
    tokenizer: _Tokenizer = None,
    overwrite: options.Overwrite = False,
    hub_task: options.HubTask = None,
    labels: options.Labels = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
) -> None:
    """Tag, parse, classify or translate text."""
    model = _load_model(directory, assignments, threads, device, task=hub_task, labels=labels)
    model.predict_file(
        file,
        output,
        format=format,
        confidence=confidence,
        n_best=n_best,
        encoding=encoding,
        spaced=spaced,
        tokenized=tokenized,
        tokenizer=tokenizer,
        overwrite=overwrite,
    )


def evaluate_model(
    directory: options.Model,
    corpus: options.Corpus,
    split: options.Split = "test",
    assignments: options.SetDecoding = None,
    tokenize: options.Tokenize = None,
    pair: options.Pair = None,
    encoding: options.Encoding = "utf-8",
    spaced: options.Spaced = False,
    hub_task: options.HubTask = None,
    labels: options.Labels = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    as_json: options.Json = False,
) -> None:
    """Score a model on a corpus."""
    model = _load_model(directory, assignments, threads, device, tokenize, hub_task, labels)
    evaluation = model.evaluate(corpus, split, pair=pair, encoding=encoding, spaced=spaced)
    print_result(evaluation, as_json)


def measure_influence(
    directory: options.Model,
    corpus: options.Corpus,
    split: options.Split = "test",
    channel: Annotated[
        str | None,
        Option(
            help="chars, word, vectors, or a feature.",
            show_default="chars; a translator's first feature",
        ),
    ] = None,
    probes: options.Probes = None,
    by: Annotated[
        list[str] | None,
        Option(help="A breakdown of the influence."),
    ] = None,
    draws: Annotated[int, Option(help="Draws to average a random probe over.")] = 3,
    seed: Annotated[int, Option(help="The seed of the random probes.")] = 0,
    assignments: options.SetDecoding = None,
    tokenize: options.Tokenize = None,
    pair: options.Pair = None,
    encoding: options.Encoding = "utf-8",
    spaced: options.Spaced = False,
    hub_task: options.HubTask = None,
    labels: options.Labels = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    as_json: options.Json = False,
) -> None:
    """Measure how much of a model's score depends on one channel."""
    result = mojiscope.influence(
        _load_model(directory, assignments, threads, device, tokenize, hub_task, labels),
        corpus,
        split=split,
        channel=channel,
        probes=probes,
        by=by or (),
        draws=draws,
        seed=seed,
        pair=pair,
        encoding=encoding,
        spaced=spaced,
    )
    print_result(result, as_json)


def explain_sentence(
    directory: options.Model,
    text: _Sentence,
    html: Annotated[
        Path | None, Option("--html", "-o", metavar="FILE", help="Also write an HTML page.")
    ] = None,
    overwrite: options.Overwrite = False,
    tokenized: options.Tokenized = False,
    tokenizer: _Tokenizer = None,
    assignments: options.SetDecoding = None,
    hub_task: options.HubTask = None,
    labels: options.Labels = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    as_json: options.Json = False,
) -> None:
    """Show how much each character of a sentence matters to each decision."""
    model = _load_model(directory, assignments, threads, device, task=hub_task, labels=labels)
    explanation = model.explain(text, tokenized=tokenized, tokenizer=tokenizer)
    console = Console()
    if html:
        explanation.save(html, overwrite=overwrite)
    if as_json or not console.color_system or console.no_color:
        print_result(explanation, as_json)
    else:
        console.print(_build_shaded_table(explanation))
        console.print(_build_color_scale(explanation))
        print_wrapped(SHADING_NOTE)
        if tree := explanation.get_tree():
            print_text(f"\n{tree.build_table().to_text()}")


def _build_color_scale(explanation: Explanation) -> Text:
    scale = Text(f"\n{SCALE_TITLE} ")
    for label, color in explanation.list_scale_colors():
        scale.append(f" {label} ", f"#000000 on {color}")
    return scale


def _build_shaded_table(explanation: Explanation) -> Table:
    table = Table("decision", "probability", "characters", box=None, pad_edge=False)
    for decision, confidence, characters in explanation.shade_decisions():
        sentence = Text()
        for character, _, color in characters:
            sentence.append(character, f"#000000 on {color}")
        table.add_row(Text(decision), f"{confidence:.2f}", sentence)
    return table


def plot_attention(
    directory: options.Model,
    text: _Sentence,
    output: Annotated[Path, Option("--output", "-o", help="A .png, .pdf or .svg file.")],
    overwrite: options.Overwrite = False,
    assignments: options.SetDecoding = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
) -> None:
    """Translate a sentence, and plot the attention weights."""
    model = _load_model(directory, assignments, threads, device)
    translation = model.plot_attention(text, output, overwrite=overwrite)
    write_text(None, [translation, "\n"])
