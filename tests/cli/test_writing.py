from datetime import UTC, datetime

import pytest


def test_remember_creates_the_store_and_says_what_it_replaced(stare):
    slot = ["--subject", "ann", "--predicate", "city"]
    (old,) = stare.json("remember", "I live in Leeds.", "--at", "2024-01-01", *slot)
    assert (old["outcome"], old["superseded"]) == ("added", [])
    said = stare("remember", *slot, input="I live in Porto.\n").stdout
    assert f"Replaces: {old['id'][:8]}" in said


def test_remember_takes_fields(stare, ann):
    options = ["--id", "x", "--at", "2024-03-12T09:00", "--score", "legal=0.5"]
    stare("--timezone", "Asia/Tokyo", "remember", "It rained.", *options, "--metadata", '{"a": 1}')
    record = ann.get("x")
    assert record.at == datetime(2024, 3, 12, tzinfo=UTC)
    assert (record.scores["legal"], record.metadata) == (0.5, {"a": 1})


def test_correct_resolve_and_link(stare, ann):
    ann.remember("I owe Bob the report.", id="promise", due_at="2026-03-05")
    ann.remember("The printer jammed.", id="jam")
    stare("link", "promise", "caused_by", "jam")
    assert ann.links("jam") == [("promise", "caused_by", "jam")]
    stare("resolve", "promise")
    assert not ann.get("promise").open_commitment
    (right,) = stare.json("correct", "jam", "The scanner jammed.")
    assert ann.get("jam").superseded_by == (right["id"],)


def test_forget_by_id_takes_all_or_none(stare, ann, moved):
    assert "'absent'" in stare("forget", moved[1].id, "absent", code=1).stderr
    assert stare.json("forget", moved[1].id[:8]) == [{"forgotten": 2}]


def test_forget_a_task(stare, ann, moved):
    ann.remember("The build is red.", task="ci")
    assert stare.json("forget", "--task", "ci") == [{"forgotten": 1}]


@pytest.mark.parametrize("command", [["forget", "--all"], ["erase"]])
def test_removing_everything_asks_first(stare, ann, moved, command):
    for answer in ("", "\n", "n\n"):
        stare(*command, input=answer, code=1)
    assert ann.count(status=None) == 2
    assert "2 records" in stare(*command, input="y\n").stdout
    assert ann.count(status=None) == 0
    assert "0 records" in stare(*command, "--yes").stdout


def test_a_shortened_id_must_be_unique(stare, ann):
    ann.remember_many({"text": "It rained.", "id": "a" * 31 + last} for last in "01")
    assert "2 ids start with" in stare("forget", "a" * 8, code=1).stderr


def test_export_and_import_carry_a_namespace_whole(stare, ann, moved, tmp_path):
    ann.link(moved[1].id, "related", moved[0].id)
    file, copy = tmp_path / "ann.jsonl", ["--store", tmp_path / "copy"]
    assert stare.json("export", file) == [{"exported": 2}]
    assert "Imported 2 records" in stare(*copy, "import", file).stdout
    copied, kept = (stare.json(*where, "list", "--status", "all") for where in (copy, []))
    assert [r | {"scores": 0} for r in copied] == [r | {"scores": 0} for r in kept]
    assert stare.json(*copy, "import", file)[0]["added"] == 0


def test_a_mistyped_user_does_not_empty_a_backup(stare, moved, tmp_path):
    (file := tmp_path / "backup").write_text("kept")
    assert "'anne'" in stare("--user", "anne", "export", file, code=1).stderr
    assert file.read_text() == "kept"


def test_an_export_does_not_replace_a_link(stare, moved, tmp_path):
    (link := tmp_path / "link").symlink_to(tmp_path / "elsewhere")
    stare("export", link)
    assert link.is_symlink() and "Porto" in (tmp_path / "elsewhere").read_text()
    assert "not a regular file" in stare("export", "/dev/null", code=1).stderr


def test_an_ambiguous_date_stops_until_the_option_is_given(stare, ann, tmp_path):
    (file := tmp_path / "notes.csv").write_text("text,date\nIt rained.,\nWe had soup.,01/02/2024\n")
    error = stare("import", file, code=1).stderr
    assert all(part in error for part in ("line 3", "01/02/2024", "--date-order"))
    assert ann.count() == 0
    assert "Without a date" in stare("import", file, "--date-order", "dmy").stdout
    assert ann.list()[0].at.month == 2


def test_a_long_import_reports_progress_apart_from_its_result(stare, tmp_path):
    rows = "".join(f"Page {n},document\n" for n in range(130))
    (file := tmp_path / "pages.csv").write_text(f"text,kind\n{rows}")
    result = stare("import", file)
    assert "128 of 130" in result.stderr
    assert result.stdout.startswith("Imported 130 records")
