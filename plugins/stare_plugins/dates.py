"""When a memory happened or falls due, resolved against the time at which it was said."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from stare_memory import Draft, Extraction, hookimpl, limits

from .periods import Period, periods_in
from .reading import Reading, is_readable, readings_of

_DEADLINE = re.compile(r"\b(?:due|deadline|by|before|until)\b[^.,;]{0,16}$", re.I)
_PAST_TENSE = re.compile(
    r"\b(?:promised|told|said|asked|agreed|was|were|had|did|since|went|got)(?: \w+){0,2} $", re.I
)
_SOON = timedelta(days=31)


@hookimpl
def stare_extract(drafts: Sequence[Draft]) -> list[Extraction | None]:
    return [
        _dates(draft, reading) if is_readable(reading) and draft.kind != "procedural" else None
        for draft, reading in zip(drafts, readings_of(drafts), strict=True)
    ]


def _dates(draft: Draft, reading: Reading) -> Extraction:
    behind, ahead = _periods(draft, ahead=False), _periods(draft, ahead=True)
    is_event = draft.kind == "episodic"
    finished = is_event and reading["episodic"] >= 0.5
    coming = [
        period
        for period in ahead
        if period.end > draft.at
        and (_follows(_DEADLINE, draft, period) or not _follows(_PAST_TENSE, draft, period))
    ]
    if finished:
        due = []
    elif max(reading["urgency"], reading["commitment"]) >= 0.3:
        deadlines = [period for period in ahead if _follows(_DEADLINE, draft, period)]
        due = [period for period in coming if period in deadlines] or coming or deadlines
    else:
        due = [period for period in coming if _is_plainly_ahead(period, draft.at, behind)]
    phrases = {period.offset for period in due}
    past = [p.start for p in behind if p.start <= draft.at and p.offset not in phrases]
    return Extraction(
        occurred_at=past[0] if past and is_event else None,
        due_at=min(map(_last_moment, due), default=None),
    )


def _periods(draft: Draft, *, ahead: bool) -> list[Period]:
    found = periods_in(draft.text, draft.at, ahead=ahead)
    return [p for p in found if p.start.year in limits.YEARS and p.end.year in limits.YEARS]


def _is_plainly_ahead(period: Period, now: datetime, behind: list[Period]) -> bool:
    """With nothing urgent in the wording, "on Tuesday" is as likely a habit as a date."""
    names_a_day = any(map(str.isdigit, period.phrase)) and period.start < period.end
    return period.start > now and (period in behind or (names_a_day and period.start < now + _SOON))


def _follows(cue: re.Pattern[str], draft: Draft, period: Period) -> bool:
    lead = draft.text[max(0, period.offset - 40) : period.offset]
    return bool(cue.search(lead) or cue.search(f"{lead}{period.phrase.split()[0]} "))


def _last_moment(period: Period) -> datetime:
    return max(period.start, period.end - timedelta(seconds=1))
