from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields
from datetime import UTC, timedelta, tzinfo
from typing import Any, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from .errors import InvalidInputError, WrongTypeError
from .records import Kind


@dataclass(frozen=True, slots=True)
class Curve:
    """How time acts on one kind of memory, in days."""

    horizon: float = 14
    """Temporal is 0.5 this long before `due_at`, and rises to 1 at it."""
    overdue: float = 14
    """An open commitment stays urgent this long after `due_at`."""
    half_life: float | None = None
    """Freshness halves in this time while a record is untouched. None never fades."""

    def __post_init__(self) -> None:
        if self.horizon <= 0 or self.overdue < 0 or (self.half_life or 1) <= 0:
            raise InvalidInputError(f"A curve's days must be positive: {self}")


_DEFAULT_CURVES: Mapping[str, Curve] = {"episodic": Curve(half_life=90)}
_NEVER_FADES = Curve()


@dataclass(frozen=True, kw_only=True)
class Config:
    """A store's settings. docs/api.md describes each."""

    timezone: str | tzinfo = UTC
    create: bool = True
    require_models: bool = True
    supersede: bool = True
    max_pairs: int = 3
    review_kinds: Collection[Kind] = ()
    retention: Mapping[Kind, timedelta] = field(default_factory=dict)
    reconfirm_after: timedelta = timedelta(days=365)
    curves: Mapping[Kind, Curve] = field(default_factory=dict)
    warm_context: bool = False
    count_tokens: Callable[[str], int] | None = None
    purge_after: timedelta = timedelta(hours=1)
    cache_bytes: int = 512 * 2**20
    disabled_plugins: Collection[str] = ()
    storage_options: Mapping[str, str] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        for name in ("review_kinds", "retention", "curves"):
            if unknown := set(getattr(self, name)) - set(get_args(Kind)):
                raise InvalidInputError(f"{name} takes kinds, and these are not: {sorted(unknown)}")
        for span in (*self.retention.values(), self.reconfirm_after, self.purge_after):
            if not isinstance(span, timedelta):
                raise WrongTypeError(f"A span of time must be a timedelta, not {span!r}.")
        try:
            self.zone  # noqa: B018
        except (ZoneInfoNotFoundError, ValueError) as error:
            raise InvalidInputError(f"Unknown time zone {self.timezone!r}.") from error

    @property
    def zone(self) -> tzinfo:
        return ZoneInfo(self.timezone) if isinstance(self.timezone, str) else self.timezone

    def curve(self, kind: Kind) -> Curve:
        return self.curves.get(kind) or _DEFAULT_CURVES.get(kind, _NEVER_FADES)

    @classmethod
    def of(cls, config: Config | Mapping[str, Any] | None) -> Config:
        if config is None or isinstance(config, Config):
            return config or cls()
        if not isinstance(config, Mapping):
            raise WrongTypeError(f"config must be a Config or a dict, not {type(config).__name__}.")
        names = [setting.name for setting in fields(cls)]
        if unknown := set(config) - set(names):
            raise InvalidInputError(f"Unknown settings {sorted(unknown)}. Choose from {names}.")
        return cls(**config)
