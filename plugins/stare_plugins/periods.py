"""Find date phrases in English text, and resolve them against a reference time with dateutil.

The general-purpose finders take "may", "sat" and "second" for dates, so only phrases that can
be nothing else are passed on.
"""

from __future__ import annotations

import calendar
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from dateutil import parser
from dateutil.relativedelta import relativedelta

Span = tuple[datetime, datetime]
Resolver = Callable[[re.Match[str], datetime, bool], Span]

_WORDS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_NUMBERS = {word: number for number, word in enumerate(_WORDS.split(), 1)} | {
    "a": 1,
    "an": 1,
    "a couple of": 2,
    "couple of": 2,
    "a few": 3,
    "few": 3,
    "fifteen": 15,
    "twenty": 20,
    "thirty": 30,
}
_DAYS_AWAY = {
    **dict.fromkeys(("today", "tonight", "eod", "end of day", "end of the day"), 0),
    **dict.fromkeys(("this morning", "this afternoon", "this evening"), 0),
    "day after tomorrow": 2,
    "tomorrow": 1,
    "tmrw": 1,
    "tmr": 1,
    "day before yesterday": -2,
    "yesterday": -1,
    "last night": -1,
}
_STEPS = {"last": -1, "past": -1, "previous": -1, "this": 0, "next": 1, "coming": 1}
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_FULL_WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_SHORT_WEEKDAY = r"(?:mon|tues?|wed|thu(?:rs?)?|fri|sat|sun)"
_DAY, _YEAR = r"(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?", r"(?:19|20)\d\d"
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_NUMBERS)})"
_UNIT = r"(?P<unit>minute|hour|day|week|fortnight|month|year)s?"
_STEP = rf"(?P<step>{'|'.join(_STEPS)})"
_CLOCK = r"(?:1[0-2]|0?[1-9])(?:[:.][0-5]\d)? ?[ap]\.?m\b|(?:2[0-3]|[01]?\d):[0-5]\d|noon"
_CLOCK_AFTER = re.compile(rf"(?: \w+(?:ing|noon))?,? (?:(?:at|by|before) )?({_CLOCK})", re.I)
_CLOCK_BEFORE = re.compile(rf"\b({_CLOCK}),? (?:on )?(?:the )?$", re.I)
_RECURRING = re.compile(r"\b(?:every|each)(?: other| \w+day and)? $", re.I)
_SHIFT = re.compile(rf"\b{_COUNT} {_UNIT} (?P<way>before|after|from) $", re.I)
_ORDINAL_WORDS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_ORDINALS = {word: day for day, word in enumerate(_ORDINAL_WORDS.split(), 1)} | {"thirtieth": 30}
_SPELLED_DAY = re.compile(
    rf"\b(?:(?P<tens>twenty|thirty)[ -])?(?P<ordinal>{'|'.join(_ORDINALS)})(?: day)? of"
    rf"(?= (?:{_MONTH}|\w+ month)\b)",
    re.I,
)
_CHARACTERS_READ = 4_000


class Period(NamedTuple):
    start: datetime
    end: datetime
    """Exclusive, or equal to `start` for a time of day."""
    offset: int
    phrase: str


def periods_in(text: str, now: datetime, *, ahead: bool) -> list[Period]:
    """In order of mention. `ahead` settles phrases such as "Friday" that could point either way."""
    text, taken, found = text[:_CHARACTERS_READ], set[int](), []
    if not _HINT.search(text):
        return []
    text = _SPELLED_DAY.sub(_in_digits, text)
    for pattern, resolve in _RULES:
        for match in pattern.finditer(text):
            if not taken.isdisjoint(range(*match.span())):
                continue
            taken.update(range(*match.span()))
            if not _RECURRING.search(text[max(0, match.start() - 24) : match.start()]):
                with suppress(ValueError, OverflowError):
                    span = _with_clock(resolve(match, now, ahead), text, match, taken)
                    span = _shifted(span, text, match)
                    found.append(Period(*span, match.start(), match[0]))
    return sorted(found, key=lambda period: period.offset)


def _in_digits(match: re.Match[str]) -> str:
    tens = {"twenty": 20, "thirty": 30}.get((match["tens"] or "").lower(), 0)
    return f"{tens + _ORDINALS[match['ordinal'].lower()]}th of".rjust(len(match[0]))


def _shifted(span: Span, text: str, match: re.Match[str]) -> Span:
    """As in "two days before Friday"."""
    if not (shift := _SHIFT.search(text, max(0, match.start() - 32), match.start())):
        return span
    length = _amount(shift, -1 if shift["way"].lower() == "before" else 1)
    return span[0] + length, span[1] + length


def _amount(match: re.Match[str], sign: int) -> relativedelta:
    count = match["count"].lower()
    return _length(match["unit"].lower(), sign * (_NUMBERS.get(count) or int(count)))


def _with_clock(span: Span, text: str, match: re.Match[str], taken: set[int]) -> Span:
    nearby = max(0, match.start() - 20)
    clock = _CLOCK_AFTER.match(text, match.end()) or _CLOCK_BEFORE.search(
        text, nearby, match.start()
    )
    if not clock or span[1] - span[0] != timedelta(days=1):
        return span
    taken.update(range(*clock.span()))
    return _at_clock(clock[1], span[0])


def _at_clock(clock: str, day: datetime) -> Span:
    spelled = re.sub(r"(?<=\d)\.", ":", clock.lower().replace("noon", "12:00"))
    moment = parser.parse(spelled, default=day)
    return moment, moment


def _midnight(now: datetime) -> datetime:
    return now.replace(hour=0, minute=0, second=0, microsecond=0)


def _length(unit: str, count: int = 1) -> relativedelta:
    units, size = {"fortnight": ("weeks", 2), "quarter": ("months", 3)}.get(unit, (f"{unit}s", 1))
    amounts: dict[str, Any] = {units: size * count}
    return relativedelta(**amounts)


def _whole(start: datetime, unit: str = "day") -> Span:
    return start, start + _length(unit)


def _nearest(start: datetime, unit: str, cycle: str, now: datetime, ahead: bool) -> Span:
    """The next or the latest recurrence. What has only just passed is taken as overdue."""
    span = _whole(start, unit)
    if ahead and span[1] <= now - timedelta(days=21 if cycle == "year" else 0):
        return _whole(start + _length(cycle), unit)
    return _whole(start - _length(cycle), unit) if not ahead and start > now else span


def _calendar_date(match: re.Match[str], now: datetime, ahead: bool) -> Span:
    day = parser.parse(match["date"].replace(",", " "), default=_midnight(now))
    return (
        _whole(day) if re.search(_YEAR, match["date"]) else _nearest(day, "day", "year", now, ahead)
    )


def _days_of_month(match: re.Match[str], now: datetime, ahead: bool) -> Span:
    last, end = _calendar_date(match, now, ahead)
    return min(last, last.replace(day=int(match["first"]))), end


def _quarter(match: re.Match[str], now: datetime, ahead: bool) -> Span:
    start = _midnight(now).replace(int(match["year"] or now.year), 3 * int(match["number"]) - 2, 1)
    return (
        _whole(start, "quarter")
        if match["year"]
        else _nearest(start, "quarter", "year", now, ahead)
    )


def _numeric_date(match: re.Match[str], now: datetime, ahead: bool) -> Span:
    readings = {parser.parse(match[0], default=_midnight(now), dayfirst=f) for f in (True, False)}
    if len(readings) > 1:
        raise ValueError("The day and the month could be either way round.")
    return _whole(readings.pop())


def _month(match: re.Match[str], now: datetime, ahead: bool) -> Span:
    start = parser.parse(match["date"].replace(",", " "), default=_midnight(now).replace(day=1))
    step = _STEPS.get((match.groupdict().get("step") or "").lower())
    if re.search(_YEAR, match["date"]) or step == 0:
        return _whole(start, "month")
    return _nearest(start, "month", "year", now, ahead if step is None else step > 0)


def _year(match: re.Match[str], now: datetime, ahead: bool) -> Span:
    return _whole(_midnight(now).replace(int(match["year"]), 1, 1), "year")


def _day_of_month(match: re.Match[str], now: datetime, ahead: bool) -> Span:
    day, step = int(match["day"]), match.groupdict().get("step")
    if step:
        return _whole(_midnight(now) + relativedelta(months=_STEPS[step.lower()], day=day))
    return _nearest(_midnight(now).replace(day=day), "day", "month", now, ahead)


def _named_day(match: re.Match[str], now: datetime, ahead: bool) -> Span:
    return _whole(_midnight(now) + timedelta(days=_DAYS_AWAY[match[0].lower()]))


def _weekday(match: re.Match[str], now: datetime, ahead: bool) -> Span:
    groups = match.groupdict()
    days = _WEEKDAYS.index(match["weekday"][:3].lower()) - now.weekday()
    step = _STEPS.get((groups.get("step") or "").lower())
    if groups.get("week") or (groups.get("step") or "").lower() == "next":
        days += 7 * (step or 0)
    elif step:
        days = days % 7 or 7 if step > 0 else days % 7 - 7
    else:
        days = days % 7 if ahead else -(-days % 7)
    return _whole(_midnight(now) + timedelta(days=days))


def _calendar_unit(match: re.Match[str], now: datetime, ahead: bool) -> Span:
    unit, today = match["unit"].lower(), _midnight(now)
    step = _STEPS[(match["step"] or "this").lower()]
    if unit == "weekend":
        step = step if match["step"] or ahead or now.weekday() >= calendar.SATURDAY else -1
        saturday = today + timedelta(days=calendar.SATURDAY - now.weekday() + 7 * step)
        return saturday, saturday + timedelta(days=2)
    start = {
        "week": today - timedelta(days=now.weekday()),
        "month": today.replace(day=1),
        "quarter": today.replace(month=(now.month - 1) // 3 * 3 + 1, day=1),
        "year": today.replace(month=1, day=1),
    }[unit]
    return _whole(start + _length(unit, step), unit)


def _distance(sign: int, *, since_now: bool = False) -> Resolver:
    def resolve(match: re.Match[str], now: datetime, ahead: bool) -> Span:
        then = now + _amount(match, sign)
        is_exact = match["unit"].lower() in ("minute", "hour")
        span = (then, then) if is_exact else _whole(_midnight(then))
        return (min(span[0], now), max(span[1], now)) if since_now else span

    return resolve


def _time_today(match: re.Match[str], now: datetime, ahead: bool) -> Span:
    moment, _ = _at_clock(match["clock"], _midnight(now))
    moment += timedelta(
        days=1 if ahead and moment < now else -1 if not ahead and moment > now else 0
    )
    return moment, moment


def _rules() -> Iterator[tuple[str, Resolver]]:
    """Longer phrases first, since each character belongs to the first rule that takes it."""
    lead, year = rf"(?:{_FULL_WEEKDAY},? (?:the )?)?", rf"(?:,? ?{_YEAR})?"
    ordinal = r"(?P<day>[123]?\d)(?:st|nd|rd|th)"
    first = r"(?P<first>[123]?\d)(?:st|nd|rd|th)?(?: ?[-–] ?| to | till | until )(?:the )?"
    yield rf"(?P<date>{_YEAR}[-/.](?:\d\d?|{_MONTH})[-/.]\d\d?)", _calendar_date
    yield rf"(?P<date>{_DAY}[-/]{_MONTH}[-/]{_YEAR})", _calendar_date
    yield rf"{first}(?P<date>{_DAY} (?:of )?{_MONTH}{year})", _days_of_month
    yield rf"{ordinal} (?:of )?{_STEP} month", _day_of_month
    yield rf"q(?P<number>[1-4])(?:,? (?:of )?(?P<year>{_YEAR}))?", _quarter
    yield rf"\d\d?([-/.])\d\d?\1{_YEAR}", _numeric_date
    yield (
        rf"{lead}(?P<date>{_DAY} (?:of )?{_MONTH}(?! (?:be|have|not|need)\b){year})",
        _calendar_date,
    )
    yield rf"{lead}(?P<date>{_MONTH}\.? {_DAY}(?![:.,]\d\b|:\d){year})", _calendar_date
    yield rf"(?P<date>{_MONTH},? (?:of )?{_YEAR})", _month
    yield (
        rf"(?:{_STEP}|{_BEFORE_A_MONTH})[ -](?P<date>{_MONTH})",
        _month,
    )
    yield rf"(?:in|since|during|until|by|year|of|from|between) (?P<year>{_YEAR})(?![,.]\d)", _year
    yield "|".join(_DAYS_AWAY), _named_day
    yield rf"(?P<weekday>{_FULL_WEEKDAY}) (?:of )?{_STEP} (?P<week>week)", _weekday
    yield rf"{_STEP} (?P<week>week),? (?:on )?(?P<weekday>{_FULL_WEEKDAY})", _weekday
    yield rf"(?:{_FULL_WEEKDAY}|{_SHORT_WEEKDAY}),? (?:the )?{ordinal}", _day_of_month
    yield rf"the {ordinal}(?![ -](?!{_FOLLOWS_A_DAY})\w)", _day_of_month
    yield rf"(?:{_STEP} )?(?P<weekday>{_FULL_WEEKDAY})", _weekday
    yield rf"(?:{_STEP}|on|by|due|until|before) (?P<weekday>{_SHORT_WEEKDAY})", _weekday
    yield rf"{_COUNT} {_UNIT} (?:ago|back)", _distance(-1)
    yield rf"{_COUNT} {_UNIT} (?:from now|hence|away|left|to go)", _distance(1)
    yield rf"(?:in|within) {_COUNT} {_UNIT}", _distance(1)
    yield rf"(?:last|past|previous) {_COUNT} {_UNIT}", _distance(-1, since_now=True)
    yield rf"(?:next|coming) {_COUNT} {_UNIT}", _distance(1, since_now=True)
    units = "(?P<unit>weekend|week|month|quarter|year)"
    yield rf"(?:{_STEP}|end of(?: the)?|(?:over|at|before) the(?= weekend)) {units}", _calendar_unit
    yield rf"(?:at|by|before|until) (?P<clock>{_CLOCK})", _time_today


_BEFORE_A_MONTH = "in|by|since|until|during|before|from|of|early|late|mid"
_FOLLOWS_A_DAY = r"(?:and|or|but|so|at|for|to|with|if|is|was|i|we|in|when|because)\b"
_RULES = [(re.compile(rf"\b(?:{pattern})\b", re.I), resolve) for pattern, resolve in _rules()]
_HINT = re.compile(
    rf"\d|day|week|month|year|night|quarter|hour|minute|morning|noon|evening|morrow"
    rf"|\b(?:{_MONTH}|{_SHORT_WEEKDAY}|eod|tmrw?)\b",
    re.I,
)
