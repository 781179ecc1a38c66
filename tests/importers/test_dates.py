from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stare_memory import InvalidInputError
from stare_memory.importers import read_file

NAIVE, AWARE = datetime(2024, 3, 12, 14, 30), datetime(2024, 3, 12, 14, 30, tzinfo=UTC)


@pytest.fixture
def dates(saved):
    def read(*values, order=None):
        table = "text|date\n" + "".join(f"a|{value}\n" for value in values)
        return [item.fields["at"] for item in read_file(saved(table), date_order=order).items]

    return read


@pytest.mark.parametrize(
    ("value", "meant"),
    [
        ("2024-03-12 14:30", NAIVE),
        ("2024/3/12 2:30 PM", NAIVE),
        ("March 12th, 2024 at 2:30pm", NAIVE),
        ("12-Mar-2024 14:30:00", NAIVE),
        ("2024-03-12T15:30:00+01:00", AWARE),
        ("2024-03-12 14:30:00 UTC", AWARE),
        ("Tue, 12 Mar 2024 09:30:00 -0500", AWARE),
        ("Tue Mar 12 2024 15:30:00 GMT+0100 (Central European Standard Time)", AWARE),
        ("1710253800", AWARE),
        ("1710253800.0", AWARE),
        ("1710253800000", AWARE),
        ("20240312", datetime(2024, 3, 12)),
        ("25.03.2024", datetime(2024, 3, 25)),
        ("3/25/24", datetime(2024, 3, 25)),
        ("03/03/2024", datetime(2024, 3, 3)),
    ],
)
def test_spellings(dates, value, meant):
    assert dates(value) == [meant]


def test_an_ambiguous_date_names_the_line_the_value_and_the_option(dates):
    with pytest.raises(InvalidInputError, match=r"line 3: .*'01/02/2024'.*--date-order dmy\|mdy"):
        dates("2024-01-01", "01/02/2024")


def test_a_short_year_may_come_first(dates):
    with pytest.raises(InvalidInputError, match=r"--date-order dmy\|ymd"):
        dates("24-03-15")


def test_another_row_settles_the_order(dates):
    assert dates("01/02/2024", "25/02/2024")[0] == datetime(2024, 2, 1)
    assert dates("01/02/2024", "02/25/2024")[0] == datetime(2024, 1, 2)


def test_two_orders_in_one_file_are_refused(dates):
    with pytest.raises(InvalidInputError, match=r"line 3: .*'02/25/2024'.*'25/02/2024' on line 2"):
        dates("25/02/2024", "02/25/2024")
    with pytest.raises(InvalidInputError, match=r"line 2: .*--date-order mdy"):
        dates("25/02/2024", order="mdy")


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("12 March", "lacks a day, a month or a year"),
        ("March 2024", "lacks a day, a month or a year"),
        ("09:30", "lacks a day, a month or a year"),
        ("45363", "is a number"),
        ("31/02/2024", "no such day"),
        ("12 March 2024 09:00 IST", "zone IST needs an offset"),
        ("soon", "soon"),
    ],
)
def test_what_is_no_whole_date_is_refused(dates, value, cause):
    with pytest.raises(InvalidInputError, match=f"line 2: Cannot read '{value}' as .*{cause}"):
        dates(value)


@settings(
    derandomize=True,
    max_examples=60,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(
    st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1)),
    st.sampled_from(["dmy", "mdy", "ymd"]),
    st.sampled_from("./-"),
    st.sampled_from("yY"),
)
def test_a_stated_order_reads_any_date_back(dates, when, order, separator, year):
    pattern = separator.join(f"%{letter}" for letter in order.replace("y", year))
    value = when.strftime(f"{pattern} %H:%M:%S")
    assert dates(value, order=order) == [when.replace(microsecond=0)]
