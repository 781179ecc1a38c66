import os
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "scorer"

AS_A_USER = """
import runpy, sys
from stare_memory import MemoryStore

folder, authors_tests = sys.argv[1:]
lease, question = "The lawyer read the lease.", "What did I have for lunch?"
with MemoryStore(folder) as store:
    assert store.plugins()["legal"] == ["stare_score"]
    assert list(store.plugins()).index("legal") > list(store.plugins()).index("reader")
    ann = store.namespace("ann")
    ann.remember_many([lease, "I had soup for lunch."])
    assert ann.recall(question)[0].record.text != lease
    best = ann.recall(question, weights={"legal": 5})[0]
    assert (best.record.text, best.why["legal"]) == (lease, 5)

with MemoryStore(folder, config={"disabled_plugins": ["legal"]}) as store:
    ann = store.namespace("ann")
    assert "legal" not in ann.remember("The court sent the contract.").record.scores
    assert [record.text for record in ann.list({"scores.legal": {"$gte": 0.5}})] == [lease]

for name, test in runpy.run_path(authors_tests).items():
    if name.startswith("test_"):
        test()
"""


def test_an_installed_scorer_is_discovered_stored_filtered_and_ranked(tmp_path, folder):
    target = tmp_path / "site"
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    install = [sys.executable, "-m", "pip", "install", *offline, "--target", target, EXAMPLE]
    use = [sys.executable, "-c", AS_A_USER, folder, EXAMPLE / "test_stare_legal.py"]
    for command in (install, use):
        env = {**os.environ, "PYTHONPATH": str(target)}
        result = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
