"""The durability that LanceDB leaves to its caller: syncing commits, and undoing torn ones."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_FOOTER = b"LANC"


def names_in(folder: Path | str) -> list[str]:
    try:
        return os.listdir(folder)
    except FileNotFoundError:
        return []


def manifests(table: Path | str) -> list[str]:
    """Newest first, since Lance numbers them downwards."""
    return sorted(name for name in names_in(f"{table}/_versions") if name.endswith(".manifest"))


def sync(path: Path) -> None:
    is_folder = path.is_dir()
    if is_folder and os.name == "nt":
        return
    descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def move(source: Path, target: Path) -> None:
    """Rename durably, or not at all."""
    source.rename(target)
    try:
        sync(target.parent)
    except BaseException:
        target.rename(source)
        raise


def remove(*paths: Path) -> None:
    """Durably, so that a power cut does not bring back what was purged."""
    for path in filter(Path.exists, paths):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
        sync(path.parent)


@contextmanager
def synced(table: Path, *, everything: bool = False) -> Iterator[None]:
    """Sync what the block commits to the table, data first. On failure, take the commit back."""
    data, versions = table / "data", table / "_versions"
    before = {folder: set(names_in(folder)) for folder in (data, versions)}
    try:
        yield
        for folder, known in before.items():
            for name in set(names_in(folder)) - (set() if everything else known):
                sync(folder / name)
            if folder.exists():
                sync(folder)
    except BaseException as error:
        for name in manifests(table):
            if name not in before[versions]:
                _withdraw(versions / name)
        # After an interrupt LanceDB may still be committing these files; compaction removes them.
        if isinstance(error, Exception):
            for name in set(names_in(data)) - before[data]:
                (data / name).unlink(missing_ok=True)
        raise


def undo_torn_commits(table: Path) -> int:
    """Withdraw the newest commits while a file of theirs is cut short, and count them."""
    paths = [table / "_versions" / name for name in manifests(table)]
    torn_data = [path.name.encode() for path in (table / "data").iterdir() if _cut_short(path)]

    def torn(manifest: Path) -> bool:
        return _cut_short(manifest) or any(name in manifest.read_bytes() for name in torn_data)

    # One write makes one commit and a compaction two. Deeper damage is not a torn commit.
    whole = next((index for index, path in enumerate(paths[:3]) if not torn(path)), 0)
    for path in paths[:whole]:
        _withdraw(path)
    return whole


def _cut_short(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(_FOOTER)))
        return file.read() != _FOOTER


def _withdraw(manifest: Path) -> None:
    manifest.unlink()
    manifest.with_name("latest_version_hint.json").unlink(missing_ok=True)
