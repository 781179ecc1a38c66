"""Checks on the plugins, the models and the store. One that fails does not stop the rest."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

import typer

from ._options import Json
from ._output import FAILURE, counted, json_lines, table
from ._settings import Settings, settings_of


class _Finding(NamedTuple):
    check: str
    state: Literal["ok", "note", "failed"]
    detail: str


def doctor(ctx: typer.Context, as_json: Json = False) -> None:
    """Check the plugins, the models and the store."""
    from stare_memory import StareError

    findings: list[_Finding] = []
    for name, check in {"plugins": _plugins, "models": _models, "store": _store}.items():
        try:
            findings.extend(check(settings_of(ctx)))
        except StareError as error:
            findings.append(_Finding(name, "failed", str(error)))
    (json_lines if as_json else table)([finding._asdict() for finding in findings])
    if any(finding.state == "failed" for finding in findings):
        raise typer.Exit(FAILURE)


def _plugins(settings: Settings) -> Iterator[_Finding]:
    with settings.open("memory://") as store:
        yield _Finding("plugins", "ok", ", ".join(store.plugins()))
    if settings.disabled_plugins:
        yield _Finding("plugins", "note", f"Disabled: {', '.join(settings.disabled_plugins)}")


def _models(settings: Settings) -> Iterator[_Finding]:
    with settings.open("memory://") as store:
        required = store.models(required=True)
        for model in store.models():
            if model.installed:
                yield _Finding("models", "ok", model.name)
            else:
                advice = f"{model.name} is missing. Run `stare models download`."
                yield _Finding("models", "failed" if model in required else "note", advice)
        if all(model.installed for model in required):
            trial = store.namespace("doctor")
            trial.remember_many(["I live in Leeds.", "I live in Porto now."])
            trial.recall("Where do I live?")
            yield _Finding("models", "ok", "A trial write and recall, in memory, ran.")


def _store(settings: Settings) -> Iterator[_Finding]:
    if not settings.uri:
        yield _Finding("store", "note", "Not checked. Name one with --store or STARE_STORE.")
        return
    with settings.open(settings.uri) as store:
        users = [store.namespace(*labels) for labels in store.namespaces()]
        records = counted(sum(user.count(status=None) for user in users), "record")
        yield _Finding("store", "ok", f"{records} of {counted(len(users), 'user')} can be read.")
        if users and all(model.installed for model in store.models(required=True)):
            users[0].recall("Does the embedder fit?", 1)
            yield _Finding("store", "ok", f"Its embedder is {store.embedder_name}.")
        if pending := sum(user.count(status="pending") for user in users):
            yield _Finding("store", "note", f"{counted(pending, 'record')} to `stare review`.")
