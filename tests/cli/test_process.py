"""What shows only in a process of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from stare_cli import _reading, _transfer, _writing
from stare_memory import importers, records


def run(*command, **env):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path} | env
    return subprocess.run(command, capture_output=True, text=True, env=env)


@pytest.mark.parametrize("arguments", [["--help"], ["import", "--help"], ["--version"]])
def test_help_imports_nothing_heavy(arguments):
    result = run(sys.executable, "-X", "importtime", "-m", "stare_cli", *arguments)
    assert result.returncode == 0
    assert "typer" in result.stderr
    assert not re.search(r"\| +(stare_memory|numpy|lancedb)\b", result.stderr)


def test_the_choices_copied_for_help_are_the_cores():
    for name in ("Role", "Kind", "Relation", "Confirmation"):
        assert getattr(_writing, name) == getattr(records, name)
    assert (_transfer.Format, _transfer.DateOrder) == (importers.Format, importers.DateOrder)
    assert _reading.Mode == records.Mode
    assert get_args(_reading.Status) == (*get_args(records.Status), "all")


def test_offline_without_models_a_write_fails_at_once_and_doctor_says_why(tmp_path):
    empty = dict.fromkeys(("HF_HOME", "HF_HUB_CACHE", "HF_ASSETS_CACHE"), str(tmp_path / "cache"))
    for command in (["remember", "x", "--kind", "document"], ["doctor"]):
        options = ["--store", "memory://", "--user", "ann"]
        result = run("stare", *options, *command, HF_HUB_OFFLINE="1", **empty)
        assert result.returncode == 1
        assert "stare models download" in result.stdout + result.stderr
        assert "Traceback" not in result.stderr
