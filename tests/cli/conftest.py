import json

import pytest
from typer.testing import CliRunner

from stare_cli import app


class Stare:
    """Runs the command in this process, and checks its exit code."""

    def __init__(self, folder):
        self.env = {"STARE_STORE": str(folder), "STARE_USER": "ann"}
        self.env |= dict.fromkeys(("FORCE_COLOR", "TTY_COMPATIBLE", "STARE_TIMEZONE"))

    def __call__(self, *arguments, code=0, input=None, **env):
        result = CliRunner().invoke(
            app, list(map(str, arguments)), input, self.env | env, catch_exceptions=False
        )
        assert result.exit_code == code, result.output
        return result

    def json(self, *arguments, **options):
        lines = self(*arguments, "--json", **options).stdout.splitlines()
        return [json.loads(line) for line in lines]


@pytest.fixture
def stare(folder):
    return Stare(folder)


@pytest.fixture
def moved(ann):
    """A fact and its successor, by a slot, so that no test depends on the judge."""
    slot = {"subject": "ann", "predicate": "city"}
    old = ann.remember("I live in Leeds.", at="2024-01-01", **slot).record
    return old, ann.remember("I live in Porto.", at="2025-01-01", **slot).record
