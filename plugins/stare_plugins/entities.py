"""Names, tags and ticket codes in a text. Records that share one are connected."""

from __future__ import annotations

import calendar
import re
from collections.abc import Iterator, Sequence
from functools import cache

from stare_memory import Draft, Extraction, hookimpl
from stare_memory.text import sentences

from .models import WEIGHTS

_MARKED = re.compile(r"(?<![\w&])[#@](\w[\w-]{1,40})|\b([A-Z]{2,10}-\d{1,8})\b")
_CAPITALISED = re.compile(r"\b[A-ZÀ-ÖØ-Þ](?:'[A-Z])?[\w-]{1,40}(?: [A-ZÀ-ÖØ-Þ][\w-]{1,40}){0,3}")
_TITLES = ("mr", "mrs", "ms", "dr", "prof", "project", "user", "ok", "the", "hi", "hey", "thanks")
_CALENDAR = (*calendar.day_name, *calendar.day_abbr, *calendar.month_name, *calendar.month_abbr)
_NEVER = frozenset([*_TITLES, *(name.lower() + s for name in _CALENDAR for s in ("", "s"))])
_CHARACTERS_READ = 4_000
_MOST_ENTITIES = 32


@hookimpl
def stare_extract(drafts: Sequence[Draft]) -> list[Extraction]:
    found = (dict.fromkeys(_entities(draft.text[:_CHARACTERS_READ])) for draft in drafts)
    return [Extraction(entities=list(names)[:_MOST_ENTITIES]) for names in found]


def _entities(text: str) -> Iterator[str]:
    for sentence in sentences(text):
        for run in _CAPITALISED.finditer(sentence):
            opens = not any(map(str.isalnum, sentence[: run.start()].rpartition(":")[2]))
            words = [
                word
                for index, word in enumerate(run[0].split())
                if _is_name(word, capital_is_free=word.isupper() or (opens and not index))
            ]
            if words:
                yield " ".join(words)
            # A full name is also known by its first part.
            if len(words) == 2 and not _is_common(words[0]):
                yield words[0]
    yield from (tag or code for tag, code in _MARKED.findall(text))


def _is_name(word: str, *, capital_is_free: bool) -> bool:
    return word.lower() not in _NEVER and not (capital_is_free and _is_common(word))


def _is_common(word: str) -> bool:
    word, known = word.lower().partition("-")[0], _common_words()
    return word in known or word.removesuffix("s") in known or word.endswith(("ing", "ed", "ally"))


@cache
def _common_words() -> frozenset[str]:
    return frozenset((WEIGHTS / "common_words.txt").read_text("utf-8").split())
