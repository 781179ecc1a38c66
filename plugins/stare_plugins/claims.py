"""The parts of a text in which its writer asserts something."""

import re

from stare_memory.text import passages, sentences

_CLAIM_CHARACTERS = 280
_MOST_CLAIMS = 12
_CHARACTERS_READ = 20_000
_FENCED = re.compile(r"(```|~~~).*?(?:\1|\Z)", re.DOTALL)
_PASTED_LINE = re.compile(
    r"""^(?:
        [\ \t]*(?:>|\$\ |Traceback\ \(|File\ "|at\ [\w.$]+\()  # a quotation, shell or trace
        | [\ \t]*\[?\d{4}-\d\d-\d\d[T\ ]\d\d:\d\d | [\ \t]*\[?\d\d:\d\d:\d\d  # a stamped log line
        | [\ \t]*\[?(?:TRACE|DEBUG|INFO|WARN|ERROR|FATAL)\b
        | [\ \t]*(?:def|class)\ \w+[(:] | [\ \t]*(?:const|let|var)\ \w+\ =
        | [\ \t]*[{\[][\ \t]*" | (?:\t|\ {4})(?![\ \t]*[-*]\ ) | .*[{};][\ \t\r]{0,8}$
    ).*$""",
    re.MULTILINE | re.VERBOSE,
)
_QUOTED = re.compile(r'^["“][^"“”]*["”]\.?$')
_ASKS = re.compile(r"[?？][!?\"”')\s]{0,8}$")


def assertions(text: str) -> list[str]:
    """Passages without the questions, code, logs and quotations."""
    text = text.strip()
    prose = _PASTED_LINE.sub("", _FENCED.sub("", text[:_CHARACTERS_READ]))
    parts = [] if _QUOTED.match(prose) else sentences(prose)
    stated = [part for part in parts if not _ASKS.search(part) and not _QUOTED.match(part)]
    return passages(" ".join(stated), _CLAIM_CHARACTERS)[:_MOST_CLAIMS]


def asks(text: str) -> bool:
    return any(_ASKS.search(sentence) for sentence in sentences(text[-_CLAIM_CHARACTERS:]))
