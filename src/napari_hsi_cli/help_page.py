"""The layout of a command's ``--help``, for readers who know no Python types."""

from pathlib import Path
from typing import Any

from typer.core import TyperCommand


class GroupedHelp(TyperCommand):
    """Lists the arguments, the command's own options, and then each shared group of options."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*(_name(p) for p in self.params if _is_argument(p)), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        headings = getattr(self.callback, "headings", {})
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            if getattr(parameter, "hidden", False):
                continue
            own = "Arguments" if _is_argument(parameter) else "Options"
            row = _name(parameter), _meaning(parameter)
            sections.setdefault(headings.get(parameter.name, own), []).append(row)
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows, col_max=24)


def _is_argument(parameter: Any) -> bool:
    return parameter.param_type_name == "argument"


def _name(parameter: Any) -> str:
    if _is_argument(parameter):
        return str(parameter.metavar or parameter.name.upper())
    flags = " / ".join(
        filter(None, [", ".join(sorted(parameter.opts, key=len)), *parameter.secondary_opts])
    )
    return flags if parameter.is_flag else f"{flags} {parameter.metavar or 'N'}"


def _meaning(parameter: Any) -> str:
    text, default = parameter.help or "", parameter.default
    if _is_argument(parameter):
        return text
    if parameter.required:
        return f"{text} Required."
    if default is False or not parameter.opts or not isinstance(default, str | int | float | Path):
        return text
    return f"{text} Default: {'on' if default is True else default}."
