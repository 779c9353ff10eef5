"""Write docs/settings.md from the settings classes."""

from collections import defaultdict
from pathlib import Path

from mojiscope.api.settings import list_settings
from mojiscope.tasks.registry import TASKS

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
INTRODUCTION = """# Settings

Change a setting with `--set KEY=VALUE`, in a TOML file given to `--config`, or as a keyword of
`mojiscope.train`. An option overrides the file, which overrides the preset. A path in the file is
relative to the file. `mojiscope settings TASK` lists a task's settings.

A cell has the value in the `default` preset, and then in any preset that differs.
[Tasks](tasks.md) says where the `paper` values come from.
"""


def collect_cells() -> dict[tuple[str, str], dict[str, str]]:
    """Return the preset values of each setting, by (name, meaning) and then by task."""
    cells: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for task in TASKS:
        (table,) = list_settings(task).get_tables()
        preset_names = table.header[2:-1]
        for name, default, *preset_values, meaning in table.rows:
            presets = zip(preset_names, preset_values, strict=True)
            differences = [f"{preset}: {value}" for preset, value in presets if value != default]
            cells[name, meaning][task] = "; ".join([default, *differences])
    return cells


def render_section(tasks: tuple[str, ...], rows: list[list[str]]) -> str:
    """Return a Markdown section with `rows`, the settings that exactly `tasks` have."""
    header = ["setting", *tasks, "meaning"]
    rule = ["---"] * len(header)
    table = "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *rows])
    return f"\n## {', '.join(tasks).capitalize()}\n\n{table}"


def page() -> str:
    """Return the page, with one table for each set of tasks that share settings."""
    rows_by_tasks: dict[tuple[str, ...], list[list[str]]] = defaultdict(list)
    for (name, meaning), cells_by_task in collect_cells().items():
        rows_by_tasks[tuple(cells_by_task)].append([f"`{name}`", *cells_by_task.values(), meaning])
    sections = [render_section(tasks, rows) for tasks, rows in rows_by_tasks.items()]
    return INTRODUCTION + "".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
