import re
from collections.abc import Sequence

from stare_memory import Draft, hookimpl

TERMS = re.compile(r"\b(?:contract|lease|clause|liability|lawyer|court|nda)s?\b", re.IGNORECASE)


@hookimpl
def stare_score(drafts: Sequence[Draft]) -> dict[str, list[float]]:
    return {"legal": [min(len(TERMS.findall(draft.text)) / 2, 1.0) for draft in drafts]}
