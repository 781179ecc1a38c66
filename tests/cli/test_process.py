"""What shows only in a process of its own."""

import json
import os
import re
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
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


def test_ui_serves_the_page(store, folder):
    command = ["--store", folder, "ui", "--port", "0", "--no-browser"]
    with subprocess.Popen(
        [sys.executable, "-m", "stare_cli", *command], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            port = re.search(r"127\.0\.0\.1:(\d+)", server.stdout.readline())[1]
            with closing(HTTPConnection("127.0.0.1", int(port))) as connection:
                connection.request("GET", "/")
                assert connection.getresponse().status == 200
        finally:
            server.terminate()


def test_mcp_answers_on_standard_output_and_prints_nothing_else(folder):
    client = {"name": "test", "version": "1"}
    params = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    hello = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params})
    command = [sys.executable, "-m", "stare_cli", "--store", folder, "--user", "ann", "mcp"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as server:
        print(hello, file=server.stdin, flush=True)
        assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"]
    assert server.returncode == 0
