import os
from datetime import UTC, datetime

import pytest

from stare_memory import InvalidInputError, MemoryStore
from stare_memory.importers import Imported, import_file


def texts(memory, status="current"):
    return [record.text for record in memory.list(status=status)]


def test_a_chat_keeps_its_times_roles_and_history(ann, samples):
    steps = []
    done = import_file(ann, samples / "chat.jsonl", progress=lambda *step: steps.append(step))
    assert done == Imported("chat", added=3, ignored=1, superseded=1)
    assert steps == [(3, 3)]
    old, reply, new = ann.list(status=None)
    assert (old.at, old.episode) == (datetime(2024, 1, 2, 9, 30, tzinfo=UTC), "c1")
    assert old.superseded_by == (new.id,)
    assert (reply.role, reply.confirmed_by) == ("assistant", None)


@pytest.mark.parametrize("name", ["chat.jsonl", "notes.csv", "mem0.json"])
def test_a_second_import_changes_nothing_and_revives_nothing(ann, samples, name):
    import_file(ann, samples / name)
    ann.forget(ann.list()[0].id)
    before = ann.list(status=None)
    assert import_file(ann, samples / name).added == 0
    assert ann.list(status=None) == before


def test_a_longer_copy_adds_only_what_is_new(ann, saved, clock):
    chat = [{"role": "user", "content": text} for text in ("We had soup.", "It rained all day.")]
    import_file(ann, saved(chat[:1], "monday.json"))
    clock.advance(days=3)
    done = import_file(ann, saved(chat, "thursday.json"))
    assert (done.added, done.skipped, ann.count()) == (1, 1, 2)


def test_undated_rows_retire_nothing(ann, saved):
    ann.remember("I work at Norvik Freight.", at="2024-01-01")
    table = (
        "text,at\nI work at Tallis Labs now.,\nI live in Porto now.,\nI live in Leeds.,2024-01-01"
    )
    done = import_file(ann, saved(table))
    assert (done.undated, ann.count()) == (2, 4)
    assert not any(record.superseded_by for record in ann.list())


def test_a_bad_row_stops_the_whole_import_and_is_named(ann, saved):
    good = '{"text": "I live in Leeds."}\n'
    with pytest.raises(InvalidInputError, match="file, line 2: text has a lone surrogate"):
        import_file(ann, saved(good + '{"text": "\\ud800"}'))
    assert ann.count(status=None) == 0
    assert import_file(ann, saved(good)).added == 1


def test_secrets_are_masked(ann, saved):
    key = "sk-" + "A1b2" * 6
    import_file(ann, saved([{"role": "user", "content": f"Use {key}", "calls": [key]}]))
    (record,) = ann.list(status=None)
    assert record.text == "Use [masked]"
    assert key not in repr(record)


def test_naive_times_are_in_the_stores_zone(saved):
    with MemoryStore("memory://", config={"timezone": "Asia/Tokyo"}) as store:
        import_file(ann := store.namespace("ann"), saved("text,at\nIt rained.,2024-03-12 09:00"))
        assert ann.list()[0].at == datetime(2024, 3, 12, tzinfo=UTC)


def test_a_mem0_memory_dates_from_its_last_update(ann, samples):
    assert import_file(ann, samples / "mem0.json") == Imported("mem0", added=2)
    allergy, job = ann.list()
    assert (allergy.metadata["app"], allergy.metadata["tags"]) == ("chef", ["health"])
    assert job.at == datetime(2024, 9, 1, 15, tzinfo=UTC)


def test_the_users_of_one_dump_are_not_mixed(store, ann, saved):
    dump = saved(
        [{"memory": f"Likes {x}", "user_id": u} for x, u in [("tea", "ann"), ("rum", "b")]]
    )
    assert import_file(ann, dump).ignored == 1
    assert texts(ann) == ["Likes tea"]
    bob = store.namespace("bob")
    with pytest.raises(InvalidInputError, match=r"\['ann', 'b'\].*--from-user"):
        import_file(bob, dump)
    import_file(bob, dump, from_user="b")
    assert texts(bob) == ["Likes rum"]


def test_an_export_is_recognised_and_an_old_one_revives_nothing(store, ann, tmp_path):
    slot = {"subject": "ann", "predicate": "city"}
    ann.remember("I live in Leeds.", at="2024-01-01", **slot)
    soup = ann.remember("We had soup.").record
    ann.export(path := tmp_path / "ann.jsonl")
    assert import_file(store.namespace("copy"), path) == Imported("stare", added=2)
    ann.remember("I live in Porto.", **slot)
    ann.forget(soup.id)
    assert import_file(ann, path) == Imported("stare", skipped=2)
    assert texts(ann) == ["I live in Porto."]


def test_an_export_in_a_pipe_is_refused_and_not_taken_for_empty(ann):
    reading, writing = os.pipe()
    os.write(writing, b'{"receipts": []}')
    os.close(writing)
    with open(reading), pytest.raises(InvalidInputError, match="save it first"):
        import_file(ann, f"/dev/fd/{reading}")


@pytest.mark.parametrize("content", ["", "\n", "[]", '{"results": []}', "text,at\n"])
def test_an_empty_file_adds_nothing(ann, saved, content):
    assert import_file(ann, saved(content)).added == 0
