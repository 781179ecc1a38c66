import stare_legal

from stare_memory.testing import check_plugin, drafts


def test_legal_words_raise_the_score() -> None:
    batch = drafts("Lunch was good.", "Sign the lease.", "The lawyer read the contract.")
    assert stare_legal.stare_score(batch) == {"legal": [0.0, 0.5, 1.0]}


def test_it_keeps_the_rules_of_the_hooks() -> None:
    check_plugin(stare_legal)
