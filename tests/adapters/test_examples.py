import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
SWAPS = sorted(p.name for start in ("lang", "llama") for p in EXAMPLES.glob(f"{start}*.py"))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(name):
        monkeypatch.chdir(tmp_path)
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        assert list(tmp_path.iterdir()) == []
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("name", SWAPS)
def test_each_swap_shows_only_the_current_fact(run, name):
    printed = run(name)
    assert "Porto" in printed and "Leeds" not in printed


def test_the_quickstart_beats_flat_similarity_through_every_adapter(run):
    _, promise, fact, history = (
        part.splitlines()[1:] for part in run("quickstart.py").split("\n\n")
    )
    assert ["promised" in line for line in promise] == [False, True, True, True]
    assert ["Porto" in line for line in fact] == [False, True, True, True]
    assert [line.split()[0] for line in history] == ["superseded", "current"]
