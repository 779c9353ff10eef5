"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mojiscope.errors import UserError

READING_PANEL = "Reading files"
HARDWARE_PANEL = "Hardware"
HUB_PANEL = "Hugging Face models"

Task = Annotated[str, Argument(metavar="TASK", help="The task.", show_default=False)]
Corpus = Annotated[
    str,
    Argument(
        metavar="CORPUS",
        help="A directory with its splits, one file, or a name such as ud:2.0/hu.",
        show_default=False,
    ),
]
Model = Annotated[
    Path,
    Argument(
        metavar="MODEL",
        help="A directory that train wrote, or hf:NAME or hf:DIRECTORY.",
        show_default=False,
    ),
]
HubTask = Annotated[
    str | None,
    Option(
        "--task",
        help="The task that the model performs.",
        show_default="by its head and labels",
        rich_help_panel=HUB_PANEL,
    ),
]
Labels = Annotated[
    list[str] | None,
    Option(
        "--label",
        metavar="OLD=NEW",
        help="Rename a label or an entity type, of the model or of the corpus.",
        rich_help_panel=HUB_PANEL,
    ),
]
Split = Annotated[str, Option(help="The split to score.")]
Preset = Annotated[str | None, Option(help="A named set of settings.", show_default=False)]
Set = Annotated[
    list[str] | None,
    Option(
        "--set", metavar="KEY=VALUE", help="Change a setting. `mojiscope settings TASK` lists them."
    ),
]
SetDecoding = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change how the model decodes, as in beam=10."),
]
Probes = Annotated[
    list[str] | None,
    Option(
        "--probe",
        help="A probe, noise with its rates as in drop:0.1,0.5, or MODULE:FUNCTION.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print one JSON value.")]
Pair = Annotated[
    str | None,
    Option(
        help="Source and target language of parallel text, as in ja-zh.",
        rich_help_panel=READING_PANEL,
    ),
]
Encoding = Annotated[
    str,
    Option(help="The encoding of files with no byte-order mark.", rich_help_panel=READING_PANEL),
]
Spaced = Annotated[
    bool,
    Option(
        "--spaced",
        help="Parallel text is split into characters by spaces.",
        rich_help_panel=READING_PANEL,
    ),
]
Tokenize = Annotated[
    str | None,
    Option(
        "--tokenize",
        help="BLEU's tokenizer, such as 13a or char.",
        show_default="by the target language",
    ),
]
Tokenized = Annotated[
    bool,
    Option(
        "--tokenized",
        help="The spaces separate the words, even where punctuation is attached.",
        rich_help_panel=READING_PANEL,
    ),
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace the output file, whatever it contains.")
]
Threads = Annotated[
    int | None,
    Option(
        help="CPU threads. They change no result.",
        show_default="all cores, up to 8",
        rich_help_panel=HARDWARE_PANEL,
    ),
]
Device = Annotated[str, Option(help="cpu, cuda or cuda:N.", rich_help_panel=HARDWARE_PANEL)]


def parse_assignments(arguments: list[str] | None, flag: str = "--set") -> dict[str, str]:
    """Parse the `KEY=VALUE` `arguments` of `flag`, and refuse a repeated key."""
    assignments: dict[str, str] = {}
    normalized_keys = set()
    for argument in arguments or ():
        key, separator, value = map(str.strip, argument.partition("="))
        if not separator:
            raise UserError(f"{flag} {argument}: expected KEY=VALUE.")
        normalized_key = key.replace("-", "_")
        if normalized_key in normalized_keys:
            raise UserError(f"{flag} gives {key} twice. Give each key once.")
        normalized_keys.add(normalized_key)
        assignments[key] = value
    return assignments
