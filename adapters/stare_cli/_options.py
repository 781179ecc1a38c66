"""Options that several commands take, and how their values are read."""

import json
import sys
from typing import Annotated, Any

import typer

from ._output import USAGE, fail

Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Id = Annotated[str, typer.Argument(help="A record's id, in full or as a table shows it.")]
Ids = Annotated[list[str], typer.Argument(help="Ids, in full or as a table shows them.")]
Task = Annotated[str | None, typer.Option(help="Also read this task's records.")]
Where = Annotated[
    str | None, typer.Option(metavar="JSON", help='A filter, such as \'{"kind": "semantic"}\'.')
]


def json_object(option: str, value: str | None) -> dict[str, Any] | None:
    if value is None:
        return None
    try:
        parsed = json.loads(value)
    except (ValueError, RecursionError) as error:
        fail(f"{option} is not valid JSON: {error}", USAGE)
    if not isinstance(parsed, dict):
        fail(f"{option} must be a JSON object, not {value:.60}.", USAGE)
    return parsed


def numbers(option: str, pairs: list[str] | None) -> dict[str, float] | None:
    found = {}
    for pair in pairs or ():
        name, _, number = pair.partition("=")
        try:
            found[name] = float(number)
        except ValueError:
            fail(f"{option} takes NAME=NUMBER, not {pair!r}.", USAGE)
    return found or None


def text_or_stdin(text: str | None, name: str) -> str:
    if text not in (None, "-"):
        return str(text)
    if text is None and sys.stdin.isatty():
        fail(f"Give {name} as an argument or on standard input.", USAGE)
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig").strip()
    except UnicodeDecodeError as error:
        fail(f"Standard input is not UTF-8: {error}")


def confirm(question: str, yes: bool) -> None:
    if not yes:
        typer.confirm(question, abort=True, err=True)
