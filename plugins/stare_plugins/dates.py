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


@hookimpl
def stare_extract(drafts: Sequence[Draft]) -> list[Extraction | None]:
    return [
        _dates(draft, reading) if is_readable(reading) and draft.kind != "procedural" else None
        for draft, reading in zip(drafts, readings_of(drafts), strict=True)
    ]


def _dates(draft: Draft, reading: Reading) -> Extraction:
    is_event = draft.kind == "episodic"
    pressing = max(reading["urgency"], reading["commitment"]) >= 0.3
    is_open = pressing or (is_event and reading["episodic"] < 0.3)
    found = [
        period
        for period in periods_in(draft.text, draft.at, ahead=is_open)
        if period.start.year in limits.YEARS and period.end.year in limits.YEARS
    ]
    ahead = [period for period in found if period.end > draft.at]
    owed = [period for period in found if _follows(_DEADLINE, draft, period)]
    due = [period for period in ahead if not _follows(_PAST_TENSE, draft, period) or period in owed]
    if not pressing:
        # Without urgency, only a date that is plainly still to come is due.
        due = [period for period in due if period.start > draft.at + timedelta(days=7)]
    elif not due and reading["commitment"] >= 0.5:
        due = owed
    past = [period for period in found if period.start <= draft.at and period not in due]
    return Extraction(
        occurred_at=past[0].start if past and is_event else None,
        due_at=min(map(_last_moment, [p for p in due if p in owed] or due), default=None),
    )


def _follows(cue: re.Pattern[str], draft: Draft, period: Period) -> bool:
    return bool(cue.search(draft.text[max(0, period.offset - 40) : period.offset]))


def _last_moment(period: Period) -> datetime:
    return max(period.start, period.end - timedelta(seconds=1))
