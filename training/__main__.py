"""Rebuild every shipped model from data/. The ranker needs chats too; see README.md."""

from . import intent, judge, reader, screen, sieve, thesaurus, words
from .hearings import hearings

for part in (words, thesaurus, intent, reader, judge):
    print(part.__doc__)
    part.main()
heard = hearings()
for deputy in (screen, sieve):
    print(deputy.__doc__)
    deputy.train(heard)
