"""What the engine can be told. Every setting has a default that needs no tuning."""

import datetime
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
from msgspec import Meta

from stream_od.config.access import Secret
from stream_od.errors import StreamOdError

DetectorName = Literal["auto", "isod", "iaof", "sigma"]
Format = Literal["csv", "jsonl", "json", "parquet", "otlp"]
Role = Literal["number", "amount", "category", "entity", "counter", "id", "ignore", "mask"]
Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
Plain = bool | float | str
HIDDEN = ("mask", "ignore")
_SHORTEST_SECRET = 8

_OTLP_KEY, _OTLP_TIME = "series", "time"
_OTLP_NAMING = ("metric", "unit", "attributes", "resource")
"""The fields that a data point's series is made of."""
_OTLP_ROLES: dict[str, Role] = {
    **dict.fromkeys((_OTLP_KEY, _OTLP_TIME, *_OTLP_NAMING), "id"),
    **dict.fromkeys(("value", "count", "quantile"), "number"),
    **dict.fromkeys(("total", "total_sum"), "counter"),
}


class Rule(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """An operator's word on the fields and keys that match two patterns, in which `*` stands for any text."""

    name: str | None = None
    field: str = "*"
    key: str = "*"

    direction: Literal["up", "down"] | None = None
    min_deviation: Annotated[float, Meta(ge=0)] | None = None
    min: float | None = None
    max: float | None = None
    mute: bool = False
    for_seconds: Annotated[float, Meta(ge=0)] = 0.0
    for_records: Annotated[int, Meta(ge=0)] = 0
    only_while: dict[str, Plain | tuple[Plain, ...]] = msgspec.field(default_factory=dict, name="while")

    start: datetime.datetime | None = None
    end: datetime.datetime | None = None
    daily_start: datetime.time | None = None
    daily_end: datetime.time | None = None
    weekdays: tuple[Weekday, ...] = ()

    def __post_init__(self) -> None:
        filters = self.mute or self.direction or self.min_deviation is not None
        if not (filters or self.has_limits or self.for_seconds or self.for_records or self.only_while):
            raise ValueError(
                "a rule needs one of direction, min_deviation, min, max, mute, for_seconds, for_records and while"
            )
        if self.only_while and (self.start or self.end or self.daily_start or self.weekdays):
            raise ValueError("a rule with a while holds at all times: give its time window to another rule")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("a rule's min is above its max")
        if (self.daily_start is None) != (self.daily_end is None):
            raise ValueError("daily_start and daily_end go together")
        if self.start and self.end and bool(self.start.tzinfo) == bool(self.end.tzinfo) and self.start >= self.end:
            raise ValueError("a rule's end is not after its start")

    @property
    def has_limits(self) -> bool:
        return self.min is not None or self.max is not None


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    key: str | None = None
    time: str | None = None
    time_format: str | None = None
    split: str | None = None
    format: Format | None = None
    id: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    fields: dict[str, Role] = {}
    mask_secret: Secret | None = None
    missing: tuple[str | float, ...] = ()
    detector: DetectorName = "auto"
    false_alarm_rate: Annotated[float, Meta(ge=1e-15, le=0.1)] = 1e-4
    false_alerts_per_day: Annotated[float, Meta(gt=0)] = 10.0
    fold: bool = True
    timezone: str = "UTC"
    adopt: bool = True
    adopt_after_minutes: Annotated[float, Meta(ge=0)] = 60.0
    memory_mb: Annotated[int, Meta(ge=1, le=100_000)] = 512
    rules: tuple[Rule, ...] = ()

    def __post_init__(self) -> None:
        if self.format == "otlp":
            msgspec.structs.force_setattr(self, "key", self.key or _OTLP_KEY)
            msgspec.structs.force_setattr(self, "time", self.time or _OTLP_TIME)
        try:
            ZoneInfo(self.timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"unknown timezone {self.timezone!r}: use a name such as 'Europe/Berlin'") from None
        for name in (name for rule in self.rules for name in rule.only_while):
            if name in (self.key, self.time) or self.role_of(name) in (*HIDDEN, "id"):
                raise ValueError(f"a rule's while cannot name {name!r}, which is the key, the time, an id or hidden")

    @property
    def roles(self) -> dict[str, Role]:
        """The role given to each named field. It also holds for the fields nested below that name."""
        ids: dict[str, Role] = {name: "id" for name in self.id if self.fields.get(name) not in ("ignore", "mask")}
        roles: dict[str, Role] = {**self.fields, **ids, **dict.fromkeys(self.ignore, "ignore")}
        if self.format != "otlp":
            return roles
        hiding = [role for name, role in roles.items() if role in HIDDEN and name.partition(".")[0] in _OTLP_NAMING]
        return _OTLP_ROLES | roles | dict.fromkeys([_OTLP_KEY] if hiding else [], "ignore")

    @property
    def hides_values(self) -> bool:
        return any(role in HIDDEN for role in self.roles.values())

    @property
    def may_hide_keys(self) -> bool:
        """The key is a hidden field, or else it is the message's key, which may repeat one."""
        if self.key is None:
            return self.hides_values
        return any(self.role_of(name) in HIDDEN for name in (self.key, *parts_of(self.key)))

    def role_of(self, field: str) -> Role | None:
        return role_in(self.roles, field)

    def engine_part(self) -> "Settings":
        """Without what a subclass adds."""
        return Settings(**{name: getattr(self, name) for name in Settings.__struct_fields__})

    def require_secret(self) -> None:
        """Only what scores needs it, so a config that lacks it can still be read, and used to follow alerts."""
        masked = [name for name, role in self.roles.items() if role == "mask"]
        if self.key is not None and self.may_hide_keys:
            masked.append(self.key)
        remedy = "set mask_secret or STREAM_OD_MASK_SECRET to a long random text, such as `openssl rand -hex 32` prints"
        if masked and not self.mask_secret:
            raise StreamOdError(f"masking {masked[0]!r} needs a secret: {remedy}, and keep it")
        if self.mask_secret and len(self.mask_secret.strip()) < _SHORTEST_SECRET:
            raise StreamOdError(f"a secret of fewer than {_SHORTEST_SECRET} characters is soon guessed: {remedy}")


def parts_of(name: str | None) -> list[str]:
    """The fields that a name such as `device+metric` joins, or none."""
    return name.split("+") if name and "+" in name else []


def role_in(roles: dict[str, Role], field: str) -> Role | None:
    """The role given to the field, or else to the nearest field that holds it. Hiding is never overridden."""
    if not roles:
        return None
    parts = field.split(".")
    found = [roles.get(".".join(parts[:depth])) for depth in range(len(parts), 0, -1)]
    return "ignore" if "ignore" in found else "mask" if "mask" in found else next(filter(None, found), None)
