"""Dates however a file spells them, without guessing."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Literal, get_args

from dateutil import parser

from ..errors import InvalidInputError
from ._rows import Item

DateOrder = Literal["dmy", "mdy", "ymd"]

_FIELDS = ("at", "due_at", "expires_at")
_NUMERIC = re.compile(r"(?<![\d:.])(\d{1,4})([./ -]) ?(\d{1,2})\2 ?(\d{4}|\d{1,2})(?![\d:])")
_UNIX = re.compile(r"(\d{9,10}|\d{12,13}|\d{15,16})(\.\d+)?")
# JavaScript ends with "GMT+0100 (Its Name)", and dateutil would reverse that sign.
_ZONE_NAME = re.compile(r"(?:GMT|UTC)(?=[+-])|\(.*\)$")
_OPTION = "--date-order {} (date_order= in Python)"


def read_dates(items: list[Item], order: DateOrder | None) -> None:
    """Replace each date by a datetime. A file has one order, so 25/03 settles 01/02."""
    dates = [(item, name) for item in items for name in _FIELDS if name in item.fields]
    orders = [order] if order else list(get_args(DateOrder))
    reason = _OPTION.format(order)
    readings = []
    for (place, fields), name in dates:
        value = str(fields[name]).strip()
        try:
            found = _readings(value)
        except (ValueError, ArithmeticError) as error:
            raise InvalidInputError(
                f"{place}: Cannot read {value!r:.80} as a date: {error}. "
                "Write it as 2024-03-12 or 2024-03-12T09:30+01:00."
            ) from error
        if not (fitting := [order for order in orders if order in found]):
            raise InvalidInputError(f"{place}: The date {value!r} is not in the order of {reason}.")
        if fitting != orders:
            orders, reason = fitting, f"{value!r} on {place}. Write all dates in one order"
        readings.append((place, fields, name, value, found))
    for place, fields, name, value, found in readings:
        if len({found[order] for order in orders}) > 1:
            days = " or ".join(f"{found[order]:%d %B %Y} ({order})" for order in orders)
            raise InvalidInputError(
                f"{place}: The date {value!r} may be {days}. "
                f"Choose with {_OPTION.format('|'.join(orders))}."
            )
        fields[name] = found[orders[0]]


def _readings(value: str) -> dict[str, datetime]:
    """What the value means in each order in which it means something."""
    numeric = _NUMERIC.search(value)
    if not numeric or len(numeric[1]) == 4:
        return dict.fromkeys(get_args(DateOrder), _moment(value))
    before, after = value[: numeric.start()], value[numeric.end() :]
    days = {order: _day(order, numeric.group(1, 3, 4)) for order in get_args(DateOrder)}
    if not any(days.values()):
        raise ValueError("there is no such day")
    return {order: _moment(f"{before}{day}{after}") for order, day in days.items() if day}


def _day(order: str, numbers: tuple[str, ...]) -> date | None:
    year, month, day = (numbers[order.index(letter)] for letter in "ymd")
    with suppress(ValueError):
        century = "%Y" if len(year) == 4 else "%y"
        return datetime.strptime(f"{year}-{month}-{day}", f"{century}-%m-%d").date()
    return None


def _moment(value: str) -> datetime:
    if unix := _UNIX.fullmatch(value):
        per_second = 1000 ** ((len(unix[1]) - 9) // 3)
        return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=float(value) / per_second)
    with suppress(ValueError):
        return datetime.fromisoformat(value)
    if re.fullmatch(r"[\d.,]+", value) and value.count(".") < 2:
        raise ValueError("it is a number, and not a Unix time")
    # dateutil fills what is missing from a default, so two defaults show whether anything is.
    first, second = (
        parser.parse(_ZONE_NAME.sub("", value), default=default, tzinfos=_offset)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
    )
    if first != second:
        raise ValueError("it lacks a day, a month or a year")
    first.utcoffset()  # Raises for an offset of more than a day.
    return first


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:
        raise ValueError(f"the zone {name} needs an offset")
    return seconds
