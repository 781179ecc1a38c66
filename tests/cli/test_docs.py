import re
import subprocess
from pathlib import Path

import pytest

from stare_memory import MemoryStore

DOCS = Path(__file__).parents[2] / "docs"
# A shell runs the samples and notes each call, and the calls run here, with the models loaded.
RECORDER = r"""stare() { printf '%s\0' "$STARE_STORE" "$STARE_USER" "$(cat)" "$@"; echo; }"""


@pytest.fixture
def samples(stare, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(page):
        blocks = re.findall(r"^```sh\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.M | re.S)
        script = "\n".join([RECORDER, *blocks])
        calls = subprocess.check_output(["sh", "-ec", script], input="", text=True)
        shown = []
        for call in calls.split("\0\n")[:-1]:
            store, user, input, *arguments = call.split("\0")
            shown.append(stare(*arguments, input=input, STARE_STORE=store, STARE_USER=user).stdout)
        return "".join(shown)

    return run


def test_the_command_line_page(samples):
    shown = samples("cli.md")
    assert "(superseded) I live in Leeds." in shown
    assert 'assistant: "Always run the tests before a release."' in shown


def test_the_importing_page(samples):
    assert "Imported 1 record from notes.csv" in samples("importing.md")
    with MemoryStore("copy") as store:
        copied = store.namespace("ann").list(status=None)
    assert [record.status for record in copied] == ["superseded", "current"]
