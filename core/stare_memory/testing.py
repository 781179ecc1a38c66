"""A test kit for plugin authors. It needs no particular test framework."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import entry_points
from numbers import Real
from typing import Any

from ._engine.plugins import Plugins
from ._index.vectors import unit
from ._write.fields import draft_from
from .errors import PluginError
from .hookspecs import PROJECT
from .hooktypes import Draft, Pair, Verdict
from .models import QUICK_MINILM
from .namespace import Namespace
from .records import Record
from .store import MemoryStore

__all__ = ["NOW", "check_plugin", "drafts", "pair", "sandbox"]

NOW = datetime(2030, 1, 7, 9, tzinfo=UTC)

_SAMPLES: Sequence[str | Mapping[str, Any]] = (
    "I live in Leeds.",
    "I live in Porto now.",
    "I promised Maya the signed contract by Friday.",
    "What time is it?",
    "🙂",
    "来月から大阪で働きます。",
    'Traceback:\n\t<b>"{0}" %s \\ \x00',
    "The meeting ran long. " * 60,
    {"text": "Always deploy from main.", "role": "assistant", "kind": "procedural"},
    {"text": "The build failed.", "role": "tool", "speaker": "ci", "metadata": {"run": [1, None]}},
    {"text": "Chapter one.", "kind": "document"},
)
_DRAFT_HOOKS = ("stare_prepare", "stare_classify", "stare_extract", "stare_score", "stare_approve")
# A neural model's output moves a little with the padding of its batch.
_TOLERANCE = 0.02


def drafts(*texts: str, **fields: Any) -> list[Draft]:
    """Drafts to call a hook with, without any model. `fields` are those of `remember`."""
    return [draft_from({**fields, "text": text}, NOW, UTC) for text in texts]


def pair(old: str, new: str, *, verdict: Verdict | None = None) -> Pair:
    """Two facts to call `stare_judge` with."""
    old_record, new_record = (
        Record(
            id=id,
            text=text,
            claims=(text,),
            kind="semantic",
            drawer="durable",
            confirmed_by="user",
            at=NOW,
            recorded_at=NOW,
        )
        for id, text in (("old", old), ("new", new))
    )
    old_vector, new_vector = unit(QUICK_MINILM([old, new]))
    return Pair(
        old=old,
        new=new,
        old_record=old_record,
        new_record=new_record,
        old_vector=old_vector,
        new_vector=new_vector,
        verdict=verdict,
    )


@contextmanager
def sandbox(*plugins: object, **config: Any) -> Iterator[Namespace]:
    """A namespace in memory, stopped at `NOW`, with the built-in plugins, these, and no others."""
    strangers = [
        point.name
        for point in entry_points(group=PROJECT)
        if not point.module.startswith("stare_plugins.")
    ]
    config["disabled_plugins"] = [*strangers, *config.get("disabled_plugins", ())]
    with MemoryStore("memory://", plugins=plugins, config=config, clock=lambda: NOW) as store:
        yield store.namespace("sandbox")


def check_plugin(plugin: object) -> None:
    """Raise `PluginError` unless the plugin loads and keeps the rules, on awkward texts too."""
    with sandbox(plugin) as memory:
        memory.remember_many(_SAMPLES)
        for query in ("Where do I live?", "What should I do today?", "🙂"):
            memory.recall(query)
    with sandbox() as memory:
        samples = [draft for draft in memory.analyse(_SAMPLES) if draft.kind != "document"]
    alone = Plugins([plugin], disabled=entry_points(group=PROJECT).names)
    ((name, hooks),) = alone.describe().items()
    for hook in (hook for hook in _DRAFT_HOOKS if hook in hooks):
        batch = copy.deepcopy(samples)
        untouched = _described(batch)
        answers = _ask(alone, hook, batch)
        if _described(batch) != untouched:
            raise PluginError(
                f"The plugin {name!r} changed a draft in {hook}. Answer by the return value."
            )
        for before, answer in zip(samples, answers, strict=True):
            (single,) = _ask(alone, hook, [copy.deepcopy(before)])
            if not _agree(answer, single):
                raise PluginError(
                    f"The plugin {name!r} answers {answer!r:.100} for {before.text!r:.50} in a "
                    f"batch and {single!r:.100} for it alone, in {hook}."
                )


def _described(batch: list[Draft]) -> list[str]:
    """Comparable only for the same objects, since a copy may print its sets in another order."""
    return [repr(replace(draft, notes={})) for draft in batch]


def _ask(plugins: Plugins, hook: str, batch: list[Draft]) -> list[Any]:
    """One answer for each draft, whichever shape the hook has."""
    answers: list[Any] = []
    plugins.run(hook, answers.append, drafts=batch)
    if hook == "stare_score":
        scores = answers[0] if answers else {}
        return [{name: values[i] for name, values in scores.items()} for i in range(len(batch))]
    return list(answers[0]) if answers else [None] * len(batch)


def _agree(first: Any, second: Any) -> bool:
    if isinstance(first, dict):
        return all(_agree(first.get(name), second.get(name)) for name in first | second)
    if isinstance(first, Real) and isinstance(second, Real):
        return math.isclose(first, second, abs_tol=_TOLERANCE)
    return bool(first == second)
