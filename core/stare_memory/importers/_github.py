"""Issues and pull requests, from the REST API or `gh --json`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ..errors import InvalidInputError
from ..namespace import Namespace
from ..records import Link
from ._rows import Item, Row, filled

_URL = r"https?://[^/\s]+/(?:api/v3/)?(?:repos/)?([\w.-]+/[\w.-]+)/(?:issues|pulls?)/"
_CLOSES = re.compile(
    rf"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)\b:?\s*(?:{_URL}|([\w.-]+/[\w.-]+)?#|GH-)(\d+)\b",
    re.IGNORECASE,
)
# A template's instructions are comments, and often say "Closes #123".
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)


def ticket_item(row: Row, repository: str | None) -> Item:
    number = (row.text("number") or "").removeprefix("#").removesuffix(".0")
    title = row.text("title")
    if not number.isdecimal() or not title:
        raise row.error(
            f"A ticket needs a 'number' and a 'title', not {number!r:.40} and {title!r:.40}."
        )
    url = row.text("html_url", "url")
    home = _repository(url) or repository or ""
    body = _COMMENT.sub("", row.text("body") or "").replace("\r\n", "\n").strip()
    text = f"{title}\n\n{body}".strip()
    id = _id(home, number)
    metadata = {
        "state": _state(row),
        "author": row.child("user", "author").text("login"),
        "tags": [_label(label) for label in _listed(row, "labels")],
        "closes": sorted({*_closed(row, text, home)} - {id}),
    }
    fields = {
        "text": text,
        "id": id,
        "once": f"github:{id}",
        "at": row.value("created_at"),
        "source": url,
        "metadata": {"github": {"repository": home, "number": int(number)}} | filled(metadata),
        # Anyone can open a ticket, so it is a report and not the user's word.
        "role": "tool",
        "kind": "episodic",
    }
    return Item(row.place, filled(fields))


def check_numbers(namespace: Namespace, items: list[Item]) -> None:
    """With no URL, another repository's ticket of the same number would pass for a repeat."""
    nameless = {item.fields["id"]: item for item in items if item.fields["id"].startswith("#")}
    for record in namespace.get_many(nameless):
        place, fields = nameless[record.id]
        if (at := fields.get("at")) and at.tzinfo and at != record.at:
            raise InvalidInputError(
                f"{place}: Another ticket is stored as {record.id}. Export the 'url' field, "
                "or name the repository with --repository (repository= in Python)."
            )


def link_tickets(namespace: Namespace, items: list[Item]) -> int:
    """Stored tickets count too, so that issues and pull requests may arrive in either order."""
    stored = namespace.list({"metadata.github": {"$exists": True}}, status=None)
    tickets = {record.id: record.metadata for record in stored}
    tickets |= {f["id"]: f["metadata"] for _, f in items if f["id"] in tickets}
    links = {
        Link(id, "related" if ticket.get("state") == "unmerged" else "fixes", target)
        for id, ticket in tickets.items()
        for target in ticket.get("closes", ())
        if target in tickets
    }
    links -= {link for record in stored for link in record.links}
    namespace.link_many(sorted(links))
    return len(links)


def _closed(row: Row, text: str, home: str) -> Iterator[str]:
    for in_url, named, number in _CLOSES.findall(_CODE.sub(" ", text)):
        yield _id(in_url or named or home, number)
    for issue in _listed(row, "closing_issues_references"):
        if isinstance(issue, Row) and (number := issue.text("number")):
            yield _id(home and (_repository(issue.text("url")) or home), number)


def _state(row: Row) -> str | None:
    state, pull = row.text("state"), row.child("pull_request") or row
    if pull.value("merged_at", "merged"):
        return "merged"
    # gh calls a merged pull request MERGED; the REST API calls it closed, with a `merged_at`.
    closed_in_gh = state == "CLOSED" and "/pull/" in (row.text("url") or "")
    state = state and state.casefold()
    is_unmerged = closed_in_gh or (state == "closed" and pull.has("merged_at", "merged"))
    return "unmerged" if is_unmerged else state


def _listed(row: Row, name: str) -> list[Any]:
    value = row.value(name)
    return value if isinstance(value, list) else [value] if value else []


def _label(label: object) -> object:
    return label.text("name") if isinstance(label, Row) else label


def _repository(url: str | None) -> str | None:
    return found[1] if (found := re.match(_URL, url or "")) else None


def _id(repository: str, number: str) -> str:
    return f"{repository.casefold()}#{number}"
