"""All that reaches the terminal. Stored text passes as text: no markup, no escape sequences."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

FAILURE, USAGE = 1, 2

# Control characters, and those that break lines or reorder the text around them.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_WRAPPED = ("text", "why", "detail", "hooks", "value")


def safe(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return " ".join(safe(text).split())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def say(text: str) -> None:
    print(safe(text), flush=True)


def note(text: str) -> None:
    print(safe(text), file=sys.stderr)


def fail(message: str, code: int = FAILURE) -> NoReturn:
    note(f"Error: {message}")
    raise typer.Exit(code)


def json_lines(objects: Iterable[Mapping[str, Any]]) -> None:
    for fields in objects:
        print(json.dumps(fields))
    sys.stdout.flush()


def report(as_json: bool, fields: Mapping[str, Any], sentence: str) -> None:
    if as_json:
        json_lines([fields])
    else:
        say(sentence)


def table(rows: Sequence[Mapping[str, str]], *, header: bool = True) -> None:
    """Columns in a terminal. In a pipe, one line a row with tabs between, for grep and cut."""
    console = Console()
    if not console.is_terminal:
        for row in rows:
            print("\t".join(map(one_line, row.values())))
        sys.stdout.flush()
    elif rows:
        grid = Table(box=box.SIMPLE_HEAD, show_header=header, show_edge=False, pad_edge=False)
        for name in rows[0]:
            wraps = name in _WRAPPED
            style = "cyan" if name == "id" else "" if wraps else "dim"
            grid.add_column(name, style=style, no_wrap=not wraps, overflow="fold")
        for row in rows:
            grid.add_row(*(Text(safe(cell)) for cell in row.values()))
        console.print(grid)


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """A bar in a terminal, and a line for each tenth of long work in a log."""
    from rich.progress import Progress

    console = Console(stderr=True)
    tenths = {0, 10}
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)

        def advance(done: int, total: int) -> None:
            # The commit follows the last step and has no steps, so the bar then pulses.
            if done == total:
                bar.update(task, visible=False)
                bar.add_task("Saving", total=None)
            bar.update(task, completed=done, total=total)
            if not console.is_terminal and (tenth := 10 * done // total) not in tenths:
                tenths.add(tenth)
                note(f"{label}: {done:,} of {total:,}")

        yield advance
