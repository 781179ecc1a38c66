"""Date phrases against the Recognizers-Text specs: is the first day of the date or range right?"""

from collections import Counter
from datetime import datetime

from stare_plugins.periods import periods_in

from .data import Row, arguments, rows

STARTS = ("value", "start", "date", "dateTime", "startDate", "startDateTime")


def accepted_days(result: Row) -> set[str]:
    value = result["value"]
    readings = (
        value if isinstance(value, list) else [v for v in value.values() if isinstance(v, dict)]
    )
    return {str(reading[key])[:10] for reading in readings for key in STARTS if key in reading}


def main() -> None:
    counts: dict[str, Counter[str]] = {
        "date": Counter(),
        "datetime": Counter(),
        "daterange": Counter(),
    }
    for row in rows(arguments(__doc__, path="the specs as .jsonl(.gz)").path):
        if len(row["results"]) != 1 or not row["reference"]:
            continue
        (result,) = row["results"]
        if (kind := result["type"].rpartition(".")[2]) in counts and result["value"]:
            now = datetime.fromisoformat(row["reference"][:19])
            found = periods_in(row["text"], now, ahead=True)
            right = found and f"{found[0].start:%Y-%m-%d}" in accepted_days(result)
            counts[kind]["right" if right else "wrong" if found else "not found"] += 1
    for kind, count in counts.items():
        shares = ", ".join(f"{name} {count[name] / count.total():.2f}" for name in sorted(count))
        print(f"{kind:10} {shares} ({count.total()} phrases)")


if __name__ == "__main__":
    main()
