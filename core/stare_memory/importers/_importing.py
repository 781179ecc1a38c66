"""Put a file's contents into a namespace."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from ..errors import InvalidInputError
from ..hooktypes import Draft
from ..namespace import Namespace
from ._dates import DateOrder
from ._github import check_numbers, link_tickets
from ._reading import Format, naming, read_file
from ._rows import Item

Progress = Callable[[int, int], object]

_CHUNK = 128


@dataclass(frozen=True, slots=True)
class Imported:
    """What an import did. docs/importing.md describes each count."""

    format: Format
    added: int = 0
    pending: int = 0
    skipped: int = 0
    ignored: int = 0
    undated: int = 0
    superseded: int = 0
    links: int = 0


def import_file(
    namespace: Namespace,
    path: str | os.PathLike[str],
    *,
    format: Format | None = None,
    date_order: DateOrder | None = None,
    from_user: str | None = None,
    repository: str | None = None,
    progress: Progress | None = None,
) -> Imported:
    """Add a file's memories in one commit, or none of them. Importing it again adds nothing."""
    contents = read_file(path, format=format, date_order=date_order, repository=repository)
    if contents.format == "stare":
        if not os.path.isfile(path):
            raise InvalidInputError(f"{path} is a pipe. An export is read twice; save it first.")
        added = namespace.load(path)
        return Imported("stare", added, skipped=len(contents.items) - added)
    are_tickets = contents.format == "github"
    with naming(path):
        items = _of_one_user(contents.items, from_user, namespace.labels[-1])
        if are_tickets:
            check_numbers(namespace, items)
        # Undated rows are stamped with the present, so they would retire any that followed them.
        items = sorted(items, key=lambda item: "at" not in item.fields)
        drafts = _analysed(namespace, items, progress)
    writes = namespace.remember_many(drafts)
    outcomes = Counter(write.outcome for write in writes)
    return Imported(
        contents.format,
        added=outcomes["added"] + outcomes["replaced"],
        pending=outcomes["pending"],
        skipped=outcomes["duplicate"] + outcomes["skipped"],
        ignored=contents.ignored + len(contents.items) - len(items),
        undated=sum("at" not in item.fields for item in items),
        superseded=len({id for write in writes for id in write.superseded}),
        links=link_tickets(namespace, items) if are_tickets else 0,
    )


def import_github(
    namespace: Namespace,
    path: str | os.PathLike[str],
    *,
    repository: str | None = None,
    progress: Progress | None = None,
) -> Imported:
    """Add issues and pull requests from a JSON export, and link them by "Closes #N"."""
    return import_file(namespace, path, format="github", repository=repository, progress=progress)


def _of_one_user(items: list[Item], chosen: str | None, own: str) -> list[Item]:
    """One user's facts must not reach, or retire, another's."""
    owners = [item.fields.get("metadata", {}).get("user_id") for item in items]
    users = sorted({str(owner) for owner in owners if owner is not None})
    if chosen is None and len(users) < 2:
        return items
    if (user := chosen or own) not in users:
        raise InvalidInputError(
            f"user_id: The file holds the users {users!r:.200}, and not {user!r}. "
            "Choose one with --from-user (from_user= in Python)."
        )
    pairs = list(zip(items, owners, strict=True))
    episodes = {item.fields.get("episode") for item, owner in pairs if str(owner) == user} - {None}
    return [
        item
        for item, owner in pairs
        if (item.fields.get("episode") in episodes if owner is None else str(owner) == user)
    ]


def _analysed(namespace: Namespace, items: list[Item], progress: Progress | None) -> list[Draft]:
    drafts: list[Draft] = []
    for start in range(0, len(items), _CHUNK):
        chunk = items[start : start + _CHUNK]
        try:
            drafts += namespace.analyse(item.fields for item in chunk)
        except InvalidInputError:
            # Again one by one, to learn which line it was.
            for place, fields in chunk:
                with naming(place, ":"):
                    namespace.analyse([fields])
            raise
        if progress:
            progress(len(drafts), len(items))
    return drafts
