"""Copies a saved array into today's layout, member by member and by name.

A path is an array's name and then its members, with dots between: `models.fields.season.period`. A number in it takes
one element of a member that is an array: `models.fields.gauges.0`. A member that was not saved stays zero, which is
its fresh state.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_od.errors import IncompatibleModelError


class _Part(NamedTuple):
    """A view of one member in every element of an array."""

    view: NDArray[Any]
    axis: int
    """Where the member's own axes begin, after those of all that holds it."""

    def child(self, name: str) -> "_Part | None":
        view, axis = self
        if name in (view.dtype.names or ()):
            return _Part(view[name], view.ndim)
        if name.isdecimal() and axis < view.ndim and int(name) < view.shape[axis]:
            return _Part(np.moveaxis(view, axis, 0)[int(name)], axis)
        return None


class Moves(NamedTuple):
    renamed: Mapping[str, str] = {}
    """Each old path with the whole path that it has today. All that is inside the member moves with it.

    For a struct that is used in many places, `"*.pace.rush": "cusum"` renames in place wherever a path ends so.
    """
    dropped: Collection[str] = ()
    """Old paths that have no place today. These too may begin with `*.`."""
    rounded: Collection[str] = ()
    """Old paths, which begin with `*.`, of numbers that today have fewer digits."""

    def _new_path(self, old: str, inherited: str) -> str | None:
        ends = _patterns(old)
        if any(path in self.dropped for path in (old, *ends)):
            return None
        if old in self.renamed:
            return self.renamed[old]
        name = next((self.renamed[end] for end in ends if end in self.renamed), None)
        return inherited if name is None else f"{inherited.rpartition('.')[0]}.{name}"

    def _takes_apart(self, old: str) -> bool:
        """Whether a path names single elements of this member."""
        starts = tuple(f"{path}." for path in (old, *_patterns(old)))
        paths = [*self.renamed, *self.dropped]
        return any(
            path.removeprefix(start)[0].isdecimal() for path in paths for start in starts if path.startswith(start)
        )

    def leaves(self, old: str, inherited: str, part: _Part) -> Iterator[tuple[str, str, NDArray[Any]]]:
        """The old path, the new path and the values of each plain member that is kept."""
        new = self._new_path(old, inherited)
        if new is None:
            return
        names: Collection[str] = part.view.dtype.names or ()
        if part.axis < part.view.ndim and self._takes_apart(old):
            names = list(map(str, range(part.view.shape[part.axis])))
        if not names:
            yield old, new, part.view
        for name in names:
            if child := part.child(name):
                yield from self.leaves(f"{old}.{name}", f"{new}.{name}", child)


def _patterns(path: str) -> list[str]:
    """The patterns that fit a path, longest first. They pass over the elements of arrays, except at the end."""
    *holders, last = path.split(".")
    names = [*(name for name in holders if not name.isdecimal()), last]
    return ["*." + ".".join(names[start:]) for start in range(len(names))]


def copy_by_name(saved: Mapping[str, NDArray[Any]], today: Mapping[str, NDArray[Any]], moves: Moves) -> None:
    """Fill `today`, which is all zeros. Raises if any saved value would be lost."""
    sources: dict[str, str] = {}
    for name, array in saved.items():
        for old, new, values in moves.leaves(name, name, _Part(array, array.ndim)):
            place = _find(today, new)
            if place is None or place.dtype.names or sources.setdefault(new, old) != old:
                raise IncompatibleModelError(f"the model holds {old}, for which this release has no place")
            if not _fill(place, values, any(end in moves.rounded for end in _patterns(old))):
                raise IncompatibleModelError(f"the model's {old} does not fit into {new} of this release")


def _find(arrays: Mapping[str, NDArray[Any]], path: str) -> NDArray[Any] | None:
    for name, array in arrays.items():
        if f"{path}.".startswith(f"{name}."):
            part: _Part | None = _Part(array, array.ndim)
            for member in path.removeprefix(name).split(".")[1:]:
                part = part.child(member) if part else None
            return part.view if part else None
    return None


def _fill(place: NDArray[Any], values: NDArray[Any], may_round: bool) -> bool:
    """An array may have grown, and a type may have changed, as long as every value is kept."""
    if place.ndim != values.ndim or any(new < old for new, old in zip(place.shape, values.shape, strict=True)):
        return False
    place = place[tuple(map(slice, values.shape))]
    with np.errstate(all="ignore"):
        place[...] = values
    if may_round:
        return np.allclose(place, values, rtol=1e-6, atol=1e-30, equal_nan=True)
    return place.dtype == values.dtype or np.array_equal(place, values, equal_nan=True)
