"""What each field is for, as told in the settings or guessed from its name, and what may be shown of it."""

import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from stream_od.config.settings import HIDDEN, Role, Settings, role_in
from stream_od.model.masking import MASK, Masker, plain_pseudonym
from stream_od.records.labels import label

__all__ = ["MASK", "Roles", "is_code_name"]

_ID_NAME = re.compile(r"(?:^|[\W_])(?i:id|uuid|guid)$|[a-z0-9](?:Id|ID|Uuid|UUID|Guid)$")
_CODE_NAME = re.compile(
    r"(?:^|[\W_]|(?<=[a-z0-9])(?=[A-Z]))(?i:status|(?:status|post|postal|zip|error)?code|[sd]?port|zip|mcc|category|errno)$"
)


def is_code_name(field: str) -> bool:
    return _CODE_NAME.search(field) is not None


class Uses(NamedTuple):
    scored: list[tuple[str, Role | None]]
    """Each with the role that it was given."""
    ids: list[str]


_NO_USES: tuple[tuple[str, ...], Uses] = (), Uses([], [])


class Roles:
    def __init__(self, settings: Settings) -> None:
        settings.require_secret()
        self._told, self._key = settings.roles, settings.key
        self._unscored = {settings.key, settings.time}
        self._hides, self._may_hide_keys = settings.hides_values, settings.may_hide_keys
        self._masker = Masker(settings.mask_secret) if settings.mask_secret else None
        self.hashes_keys = self._may_hide_keys and self._masker is not None
        """Whether keys are known by keyed hashes. A message key is hidden only in some records, but has one hash."""
        self._last_uses = _NO_USES
        hidden = [name.split(".") for name, role in self._told.items() if role in HIDDEN]
        self._leads_to_hidden = {".".join(parts[:depth]) for parts in hidden for depth in range(1, len(parts) + 1)}

    @property
    def masker(self) -> Masker:
        assert self._masker, "settings that mask have a secret"
        return self._masker

    @property
    def secret_check(self) -> str | None:
        """None if nothing is keyed, so that a secret which was never used may change."""
        return self.masker.check if self.hashes_keys or "mask" in self._told.values() else None

    def told(self, field: str) -> Role | None:
        return role_in(self._told, field)

    def is_scored(self, field: str) -> bool:
        return field not in self._unscored and self.told(field) != "ignore" and not self.is_id(field)

    def is_id(self, field: str) -> bool:
        role = self.told(field)
        return field not in self._unscored and (role == "id" if role else _is_id_name(field))

    def uses(self, fields: tuple[str, ...]) -> Uses:
        """Most batches have the fields of the one before."""
        if fields != self._last_uses[0]:
            scored = [(field, self.told(field)) for field in fields if self.is_scored(field)]
            self._last_uses = fields, Uses(scored, list(filter(self.is_id, fields)))
        return self._last_uses[1]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_last_uses": _NO_USES}

    def shown_key(self, key: str, record: Callable[[], dict[str, Any]]) -> str:
        """The key, or a pseudonym if it is a hidden field. A message's key often repeats one."""
        is_hidden = self._may_hide_keys and (
            self._key is not None or any(_holds(key, value) for value in self._hidden_values(record(), {""}))
        )
        return self.keyed_pseudonym(plain_pseudonym(key)) if is_hidden else key

    def keyed_pseudonym(self, plain: str) -> str:
        """Ignoring a field needs no secret, and without one no hash of its values is safe to show."""
        return self._masker.pseudonym(plain) if self._masker else MASK

    def shown_name(self, field: str) -> str:
        """The names inside a masked map may be as private as its values, so they become pseudonyms."""
        parts = field.split(".")
        for depth in range(1, len(parts)):
            holder, member = ".".join(parts[:depth]), ".".join(parts[depth:])
            if self._told.get(holder) == "mask":
                return field if member == "length" else f"{holder}.{self.keyed_pseudonym(plain_pseudonym(member))}"
        return field

    def _hidden_values(self, value: object, prefixes: set[str]) -> Iterator[object]:
        """All that `shown_record` leaves out of a value, which goes by any of these dotted prefixes."""
        if not isinstance(value, dict | list):
            return
        for member, item in value.items() if isinstance(value, dict) else enumerate(value):
            names = {f"{prefix}{member}" for prefix in prefixes}
            if any(self.told(name) in HIDDEN for name in names):
                yield from _contents(item)
                continue
            inner = {f"{name}." for name in names & self._leads_to_hidden}
            if inner := inner | (prefixes if isinstance(value, list) else set()):
                yield from self._hidden_values(item, inner)

    def shown_record(self, record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
        """The record without its ignored fields, and with its masked values hidden."""
        if not self._hides:
            return record
        roles = {member: self.told(prefix + member) for member in record}
        return {
            member: MASK if roles[member] == "mask" else self._shown(value, f"{prefix}{member}.")
            for member, value in record.items()
            if roles[member] != "ignore"
        }

    def _shown(self, value: Any, prefix: str) -> Any:
        if isinstance(value, dict):
            return self.shown_record(value, prefix)
        if isinstance(value, list):  # An item goes by its index, and the members of all items by the list's name.
            items = self.shown_record(
                {str(place): self._shown(item, prefix) for place, item in enumerate(value)}, prefix
            )
            return list(items.values())
        return value


def _holds(key: str, value: object) -> bool:
    """A short value could be part of any key by chance."""
    text = label(value) or ""
    return text == key or (len(text) >= 4 and (text in key or json.dumps(text)[1:-1] in key))


def _contents(value: object) -> Iterator[object]:
    """Every plain value inside, and every member's name."""
    if isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _contents(item)
    else:
        yield value


@lru_cache(maxsize=4096)
def _is_id_name(field: str) -> bool:
    return _ID_NAME.search(field) is not None
