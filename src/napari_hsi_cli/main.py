"""The entry point: it lists the commands, and turns errors into one line and a failing status."""

import atexit
import gc
import glob
import io
import os
import signal
import sys
from importlib import import_module
from typing import Any

import typer

from napari_hsi_cli.groups import with_option_groups
from napari_hsi_cli.help_page import GroupedHelp
from napari_hsi_cli.startup import import_arrays

COMMANDS = (
    *("demo", "view", "info", "convert", "fuse", "masks", "components", "tiles", "extract"),
    *("split", "train", "evaluate", "compare", "tune", "explain", "select-bands", "update"),
    *("classify", "measure"),
)


class _Command(GroupedHelp):
    def invoke(self, ctx: Any) -> Any:
        # In the window, napari's console and other plugins may want all of xarray and dask.
        if self.name != "view" and not ctx.params.get("view"):
            import_arrays(self.name)
        return super().invoke(ctx)


def make_app() -> typer.Typer:
    """Return the command-line application."""
    app = typer.Typer(
        name="napari-hsi",
        help="From raw hyperspectral scans to validated class maps. Try: napari-hsi demo",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_global_options)
    for name in COMMANDS:
        module = import_module(f"napari_hsi_cli.commands.{name.replace('-', '_')}")
        summary = module.run.__doc__.splitlines()[0]
        app.command(name, cls=_Command, short_help=summary)(with_option_groups(module.run))
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit."""
    if arguments is None:
        # What imports make lives to the end, so collecting it is a large part of a short run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        signal.signal(signal.SIGINT, _interrupt)
        if sys.platform == "win32":
            arguments = expand_wildcards(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        # A console that cannot show a character of a file's name must not stop the job.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        make_app()(arguments, prog_name="napari-hsi", windows_expand_args=False)
    except Exception as error:
        from napari_hsi.core.errors import HsiError

        if not isinstance(error, HsiError | OSError | MemoryError):
            raise
        typer.echo(f"Error: {' '.join(str(error).split()) or 'out of memory.'}", err=True)
        raise SystemExit(1) from error


def expand_wildcards(arguments: list[str]) -> list[str]:
    """Do what the shells of Windows leave undone: ``~``, ``*`` and ``?``, which no name there has.

    Typer would also take ``plot[12].hdr`` for a pattern, and open plot1 and plot2 in its place.
    """
    expanded = []
    for word in map(os.path.expanduser, arguments):
        pattern = word.replace("[", "[[]") if "*" in word or "?" in word else ""
        expanded += sorted(glob.glob(pattern, recursive=True)) or [word]  # noqa: PTH207
    return expanded


def _interrupt(*_: object) -> None:
    """The first Ctrl+C stops in good order. A second ends the process, which loses nothing."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    raise KeyboardInterrupt


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"napari-hsi {version('napari-hsi')}")
        raise typer.Exit


def _global_options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, help="Show the version."
    ),
) -> None:
    pass
