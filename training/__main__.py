"""Rebuild every shipped model from data/. The ranker needs chats too; see README.md."""

from . import intent, judge, reader, screen, words

for part in (words, intent, reader, screen, judge):
    print(part.__doc__)
    part.main()
