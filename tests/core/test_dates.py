from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stare_memory import MemoryStore
from stare_plugins.periods import periods_in

WEDNESDAY = datetime(2026, 3, 4, 9, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "ahead", "start"),
    [
        ("yesterday", False, "2026-03-03"),
        ("the day after tomorrow", True, "2026-03-06"),
        ("on Friday", True, "2026-03-06"),
        ("on Friday", False, "2026-02-27"),
        ("last Wednesday", True, "2026-02-25"),
        ("next Monday", False, "2026-03-09"),
        ("by Friday at 5pm", True, "2026-03-06T17:00"),
        ("three weeks ago", False, "2026-02-11"),
        ("in nine days", True, "2026-03-13"),
        ("two days before 14 March", True, "2026-03-12"),
        ("last weekend", False, "2026-02-28"),
        ("on 8 May, 2023", True, "2023-05-08"),
        ("the twenty-first of June", True, "2026-06-21"),
        ("May 8th", False, "2025-05-08"),
        ("in June 2022", False, "2022-06-01"),
        ("by the 2nd.", True, "2026-04-02"),
        ("20th of next month", False, "2026-04-20"),
        ("25/12/2026", True, "2026-12-25"),
    ],
)
def test_phrases_resolve(text, ahead, start):
    (period,) = periods_in(text, WEDNESDAY, ahead=ahead)
    assert period.start == datetime.fromisoformat(start).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "I may march in the sun, and sat a second time",
        "paid 1,150 for v2.3.1 on the 3rd floor",
        "every Friday",
        "on 01/02/2026",
        "31 February 2026",
    ],
)
def test_what_is_no_single_date_is_left_alone(text):
    assert periods_in(text, WEDNESDAY, ahead=True) == []


WORDS = "in on the of last next 0 31 29th 9999 2024 feb May Friday week years ago at 5pm q4 - / :"


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=8), st.booleans())
def test_any_wording_gives_ordered_periods(words, ahead):
    assert all(p.start <= p.end for p in periods_in(" ".join(words), WEDNESDAY, ahead=ahead))


def test_relative_dates_use_the_day_it_was_said(ann, clock):
    record = ann.remember("I had the boiler serviced yesterday", at="2024-03-12").record
    assert record.occurred_at.date() == date(2024, 3, 11)
    assert (record.recorded_at, record.due_at) == (clock.now, None)


def test_a_deadline_is_the_end_of_its_day(ann):
    record = ann.remember("I promised Priya on Sunday that I'd send the lease by Friday.").record
    assert record.due_at == datetime(2026, 3, 6, 23, 59, 59, tzinfo=UTC)


def test_days_are_those_of_the_configured_zone():
    memory = MemoryStore("memory://", config={"timezone": "Asia/Tokyo"}).namespace("ann")
    record = memory.remember("Had the boiler serviced yesterday.", at="2024-03-12T01:00").record
    assert record.at == datetime(2024, 3, 11, 16, tzinfo=UTC)
    assert record.occurred_at == datetime(2024, 3, 11, tzinfo=ZoneInfo("Asia/Tokyo"))
    assert record.occurred_at.day == 11
