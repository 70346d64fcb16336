"""What the engine can be told. Every setting has a default that needs no tuning."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

DetectorName = Literal["auto", "isod", "iaof", "sigma"]
Role = Literal["number", "category", "counter", "id", "ignore", "mask"]


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    key: str | None = None
    time: str | None = None
    id: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    fields: dict[str, Role] = {}
    missing: tuple[str | float, ...] = ()
    detector: DetectorName = "auto"
    false_alarm_rate: Annotated[float, Meta(ge=1e-15, le=0.1)] = 1e-4
    false_alerts_per_day: Annotated[float, Meta(gt=0)] = 10.0
    fold: bool = True

    @property
    def roles(self) -> dict[str, Role]:
        """The role given to each named field. It also holds for the fields nested below that name."""
        return self.fields | dict.fromkeys(self.id, "id") | dict.fromkeys(self.ignore, "ignore")

    @property
    def hides_values(self) -> bool:
        return not {"ignore", "mask"}.isdisjoint(self.roles.values())
