"""Rewriting of Python keywords in messages as command-line flags."""

import re
from contextlib import suppress

from typer.core import TyperGroup

from mojiscope.errors import UserError
lazy from mojiscope.tasks.registry import TASKS

_KEYWORD = re.compile(r"`(?P<name>[A-Za-z_][\w.]*)=(?P<value>[^`\n]*)`")
_MAPPING = re.compile(r'\{"(\w+)": "(\w+)"\}')


class FlagRewriter:
    """Rewrite keywords as the flags of `group`, preferring those of the command `command_name`."""

    def __init__(self, group: TyperGroup, command_name: str) -> None:
        self._group = group
        self._command_name = command_name

    def rewrite(self, message: str) -> str:
        """Return `message` with each backticked `name=value` as a flag or a `--set` assignment."""
        return _KEYWORD.sub(self._rewrite_keyword, message)

    def _rewrite_keyword(self, match: re.Match[str]) -> str:
        name = match["name"]
        value = _MAPPING.sub(r"\1=\2", match["value"]).strip("\"'")
        flag = self._find_flag(self._command_name, name)
        if flag is None and _is_setting(name):
            return f"--set {name}={value}"
        for command_name in self._group.commands:
            flag = flag or self._find_flag(command_name, name)
        if flag is None:
            return match[0]
        return flag if value in ("", "True") else f"{flag} {value}"

    def _find_flag(self, command_name: str, keyword: str) -> str | None:
        """Return the long option of `command_name` that `keyword` names, or None."""
        command = self._group.commands.get(command_name)
        if command is None:
            return None
        spelled_flag = "--" + keyword.replace("_", "-")
        for parameter in command.params:
            flag = parameter.opts[0]
            if flag.startswith("--") and (parameter.name == keyword or flag == spelled_flag):
                return flag
        return None


def _is_setting(key: str) -> bool:
    """Return whether `key`, or its part before a dot, is a setting of any task."""
    field_name = key.partition(".")[0]
    for task_name in TASKS:
        with suppress(UserError):  # a broken plug-in must not replace the message being written
            if field_name in type(TASKS[task_name].presets["default"]).model_fields:
                return True
    return False
