import json

import pytest

from stare_memory import InvalidInputError, Link
from stare_memory.importers import import_github, read_file

FIX = Link("acme/shop#9", "fixes", "acme/shop#7")


def gh(number, path, **fields):
    url = f"https://github.com/acme/shop/{path}/{number}"
    return {"number": number, "title": f"Ticket {number}", "url": url, **fields}


def test_a_symptom_leads_to_its_fix(ann, samples):
    done = import_github(ann, samples / "github-rest.json")
    assert (done.added, done.links) == (3, 1)
    assert ann.links("acme/shop#9") == [FIX]
    assert ann.get("acme/shop#7").metadata["tags"] == ["bug"]
    (hit,) = ann.recall("Uploading a large file times out", 1, mode="causal")
    assert hit.record.id == "acme/shop#9"


def test_a_second_import_adds_nothing_and_revives_nothing(ann, samples):
    import_github(ann, samples / "github-rest.json")
    ann.forget("acme/shop#8")
    done = import_github(ann, samples / "github-rest.json")
    assert (done.added, done.links, ann.count()) == (0, 0, 2)


def test_pull_requests_may_come_before_their_issues(ann, saved):
    pulls = [gh(n, "pull", body="Fixes #7", state=s) for n, s in [(9, "MERGED"), (10, "CLOSED")]]
    assert import_github(ann, saved(pulls)).links == 0
    assert import_github(ann, saved([gh(7, "issues", state="CLOSED")])).links == 2
    assert set(ann.links("acme/shop#7")) == {FIX, Link("acme/shop#10", "related", "acme/shop#7")}


def test_tickets_without_urls_do_not_pass_for_another_repositorys(ann, saved):
    import_github(ann, saved([{"number": 1, "title": "A", "createdAt": "2024-01-01T00:00:00Z"}]))
    other = saved([{"number": 1, "title": "B", "createdAt": "2023-01-01T00:00:00Z"}])
    with pytest.raises(InvalidInputError, match="--repository"):
        import_github(ann, other)
    import_github(ann, other, repository="acme/web")
    assert {record.id for record in ann.list()} == {"#1", "acme/web#1"}


@pytest.mark.parametrize(
    ("fields", "closes"),
    [
        ({"body": "closes #1, FIXED: #2 and resolves GH-3"}, ["1", "2", "3"]),
        ({"body": "Fixes https://github.com/Acme/Shop/issues/4"}, ["4"]),
        ({"body": "Fixes acme/web#4"}, ["acme/web#4"]),
        ({"closingIssuesReferences": [{"number": 5}]}, ["5"]),
        ({"body": "See #1. Prefixes #2. `Fixes #3` <!-- Closes #4 --> Closes #9"}, []),
    ],
)
def test_closing_keywords(saved, fields, closes):
    (item,) = read_file(saved([gh(9, "pull", **fields)])).items
    found = item.fields["metadata"].get("closes", [])
    assert [id.removeprefix("acme/shop#") for id in found] == closes


@pytest.mark.parametrize(
    "shape",
    [
        lambda a, b: json.dumps([a]) + json.dumps([b]),
        lambda a, b: [[a], [b]],
        lambda a, b: {"total_count": 2, "items": [a, b]},
        lambda a, b: {"issues": [a], "pull_requests": [b]},
    ],
)
def test_pages_and_wrappers(saved, shape):
    contents = read_file(saved(shape(gh(7, "issues"), gh(9, "pull"))))
    assert [item.fields["id"] for item in contents.items] == ["acme/shop#7", "acme/shop#9"]


def test_a_ticket_needs_a_title(saved):
    with pytest.raises(InvalidInputError, match=r"line 2: .* 'number' and a 'title'"):
        read_file(saved([{"number": 1}]))
