"""The hooks. Built-in plugins run first; each later plugin sees their answers and may override."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import pluggy
from numpy.typing import ArrayLike

from .backends import Backend
from .config import Config
from .hooktypes import Candidates, Draft, Extraction, Intent, Pair, Query, Verdict
from .models import Encoder
from .records import Confirmation, Kind

PROJECT = "stare_memory"

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def stare_prepare(drafts: Sequence[Draft]) -> Sequence[str | None] | None:
    """Return the text to store for each draft, or None in its place to skip it."""


@hookspec
def stare_classify(drafts: Sequence[Draft]) -> Sequence[Kind | None] | None:
    """Return each draft's kind: episodic, semantic or procedural."""


@hookspec
def stare_extract(drafts: Sequence[Draft]) -> Sequence[Extraction | None] | None:
    """Return each draft's claims, dates, entities and flags."""


@hookspec
def stare_score(drafts: Sequence[Draft]) -> Mapping[str, Sequence[float | None]] | None:
    """Return named scores, with one value for each draft."""


@hookspec
def stare_approve(drafts: Sequence[Draft]) -> Sequence[Confirmation | None] | None:
    """Return who confirms each draft that would otherwise wait as pending."""


@hookspec
def stare_judge(pairs: Sequence[Pair]) -> Sequence[Verdict | None] | None:
    """Return what each pair's later claim does to its earlier one."""


@hookspec
def stare_intent(queries: Sequence[Query]) -> Sequence[Intent | None] | None:
    """Return what each query wants."""


@hookspec
def stare_rank(query: Query, candidates: Candidates) -> Mapping[str, ArrayLike] | None:
    """Return named shares of the score, with one value for each candidate."""


@hookspec
def stare_backend(uri: str, config: Config) -> Backend | None:
    """Return a backend if this plugin serves the URI's scheme."""


@hookspec
def stare_models(required: bool) -> Sequence[Encoder] | None:
    """Return this plugin's local models: all, or only those that default settings use."""
