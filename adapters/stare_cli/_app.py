"""The commands, and the options that come before them.

Every module here imports stare_memory inside its functions, so that `--help` starts at once.
"""

import io
import sys
import warnings
from importlib.metadata import version
from typing import Annotated, Any

import typer

from . import _doctor, _models, _reading, _review, _serving, _transfer, _upkeep, _writing
from ._output import note
from ._settings import Settings

app = typer.Typer(name="stare", no_args_is_help=True, add_completion=False)

_PANELS: dict[str, list[Any]] = {
    "Read": [_reading.recall, _reading.context, _reading.list_, _reading.show, _reading.history],
    "Write": [_writing.remember, _writing.correct, _writing.resolve, _writing.link],
    "Review": [_review.review, _review.approve, _review.reject, _review.restore, _review.supersede],
    "Remove": [_writing.forget, _upkeep.erase, _upkeep.purge],
    "Move": [_transfer.import_, _transfer.export],
    "Maintain": [_upkeep.users, _upkeep.plugins, _upkeep.rescore, _upkeep.reembed, _doctor.doctor],
    "Serve": [_serving.ui, _serving.mcp],
}
for _panel, _commands in _PANELS.items():
    for _command in _commands:
        app.command(_command.__name__.rstrip("_"), rich_help_panel=_panel)(_command)
app.add_typer(_models.app, name="models", rich_help_panel="Maintain")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"stare {version('stare-memory')}")
        raise typer.Exit


@app.callback()
def _options(
    ctx: typer.Context,
    store: Annotated[
        str | None,
        typer.Option(envvar="STARE_STORE", metavar="URI", help="A folder, s3:// or postgresql://."),
    ] = None,
    user: Annotated[
        str | None, typer.Option(envvar="STARE_USER", metavar="NAME", help="Whose memory.")
    ] = None,
    under: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL", help="A label above the user, such as a tenant. Repeatable."),
    ] = None,
    timezone: Annotated[
        str,
        typer.Option(envvar="STARE_TIMEZONE", metavar="ZONE", help="For times with no offset."),
    ] = "UTC",
    disable_plugin: Annotated[
        list[str] | None,
        typer.Option(
            envvar="STARE_DISABLE_PLUGINS", metavar="NAME", help="Do not load it. Repeatable."
        ),
    ] = None,
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Long-term memory for AI agents: look into it, steer it, and move it."""
    ctx.obj = Settings(store, user, tuple(under or ()), timezone, tuple(disable_plugin or ()))


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
        app(prog_name="stare")
