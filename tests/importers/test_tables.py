import csv
import io
from datetime import datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stare_memory import InvalidInputError
from stare_memory.importers import read_file

CLEAN = "text,at,role\nCafé at nine.,2024-03-12,user\nTea at four.,2024-03-13,assistant\n"
quick = settings(
    derandomize=True,
    max_examples=60,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


def fields(path):
    return [item.fields for item in read_file(path).items]


def test_known_columns_are_fields_and_the_rest_is_metadata(saved):
    table = (
        "ID,Note,Date,Time,Author,Kind,Due Date,Subject,Predicate,Tags,Cost Centre,Metadata\n"
        '4,Rent is 900.,2024-03-12,09:30,Ann,Semantic,2024-04-01,flat,rent,"a, b",x,"{""n"": 1}"\n'
    )
    (row,) = fields(saved(table))
    assert row.pop("once")
    assert row == {
        "text": "Rent is 900.",
        "at": datetime(2024, 3, 12, 9, 30),
        "role": "user",
        "speaker": "Ann",
        "kind": "semantic",
        "due_at": datetime(2024, 4, 1),
        "subject": "flat",
        "predicate": "rent",
        "metadata": {"id": "4", "tags": ["a", "b"], "cost_centre": "x", "n": 1},
        "captured": True,
        "supersede": True,
    }


@pytest.mark.parametrize(
    "table",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace("text,at,role", "CONTENT,Created At,Role").replace("user", "User"),
        CLEAN.replace("2024-03-12", "12 March 2024").replace("2024-03-13", "13/03/2024"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Notes\nExported on Monday, by Ann\n\n" + CLEAN,
        CLEAN + "text,at,role\n",
        CLEAN.rstrip(),
    ],
)
def test_a_table_as_people_save_it_reads_like_the_clean_one(saved, table):
    assert fields(saved(table)) == fields(saved(CLEAN, "clean.csv"))


def test_one_column_needs_no_quotes(saved):
    rows = fields(saved('text\nTea, then cake; always.\n"Rain, again."\n'))
    assert [row["text"] for row in rows] == ["Tea, then cake; always.", "Rain, again."]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("name,age\nAnn,3\n", "line 1: No header names a text column"),
        ("text,role,Role\na,user,user\n", "line 1: The column 'role' is there twice"),
        ('text,role\n"a\nb",user\nTea, cake,user\n', "line 4: This row has 3 cells"),
        ('Title\ntext,role\na,user\n"b,user\nc,user\n', "line 4: Not valid CSV"),
        (CLEAN + "Total: 2\n", "line 4: 'Total: 2' is one cell"),
        ("text,role\na,Ann\n", "line 2: The role 'Ann' is not"),
        ("text,metadata\na,{oops\n", "line 2: The metadata '{oops' is not JSON"),
        ("text\na\nCafé\n".encode("cp1252"), "line 3: Not UTF-8"),
        ("text\na\n".encode("utf-16"), "line 1: Not UTF-8"),
    ],
)
def test_a_broken_table_is_refused_by_line_and_cause(saved, table, message):
    with pytest.raises(InvalidInputError, match=f"notes.csv, {message}"):
        read_file(saved(table, "notes.csv"))


@quick
@given(
    st.lists(st.text('ab é,;|\t"\n\u2028').map(str.strip).filter(bool), max_size=5),
    st.sampled_from(",;\t|"),
)
def test_whatever_a_csv_writer_saves_comes_back(saved, texts, separator):
    table = io.StringIO()
    rows = [("role", "text"), *(("user", text) for text in texts)]
    csv.writer(table, delimiter=separator).writerows(rows)
    assert [row["text"] for row in fields(saved(table.getvalue()))] == texts
