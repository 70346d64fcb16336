"""Where values have been: a few hundred landmarks that cover everything seen, however rarely.

Error bound: every value seen has a landmark within 2/RESOLUTION of the range.
"""

from stream_od.arrays import Struct
from stream_od.kernel import kernel
from stream_od.state.layout import struct
from stream_od.state.sketch import position

CAPACITY = 256
RESOLUTION = 200.0
MEMORY = 65536
"""A landmark that no value has come near for this many records is forgotten."""

LANDMARKS = struct(size=int, count=int, value=(float, CAPACITY), visited=(int, CAPACITY))


@kernel
def clear(landmarks: Struct) -> None:
    landmarks.size, landmarks.count = 0, 0


@kernel
def _nearest(landmarks: Struct, x: float) -> int:
    i = min(position(landmarks, x), landmarks.size - 1)
    return i - 1 if i > 0 and x - landmarks.value[i - 1] < landmarks.value[i] - x else i


@kernel
def distance(landmarks: Struct, x: float) -> tuple[float, float]:
    """From x to the nearest landmark, and the width of the range that takes in x. There is at least one landmark."""
    extent = max(x, landmarks.value[landmarks.size - 1]) - min(x, landmarks.value[0])
    return abs(x - landmarks.value[_nearest(landmarks, x)]), extent


@kernel
def _thin(landmarks: Struct) -> None:
    """Drop the landmarks that are forgotten, or too close to another for the range as it now is."""
    spacing, kept = (landmarks.value[landmarks.size - 1] - landmarks.value[0]) / RESOLUTION, 0
    for i in range(landmarks.size):
        if kept and landmarks.value[i] - landmarks.value[kept - 1] < spacing:
            landmarks.visited[kept - 1] = max(landmarks.visited[kept - 1], landmarks.visited[i])
        elif landmarks.count - landmarks.visited[i] < MEMORY:
            landmarks.value[kept], landmarks.visited[kept] = landmarks.value[i], landmarks.visited[i]
            kept += 1
    landmarks.size = kept


@kernel
def add(landmarks: Struct, x: float) -> None:
    landmarks.count += 1
    if landmarks.size == CAPACITY or landmarks.count % (MEMORY // 8) == 0:
        _thin(landmarks)
    if landmarks.size:
        apart, extent = distance(landmarks, x)
        if apart * RESOLUTION <= extent:
            landmarks.visited[_nearest(landmarks, x)] = landmarks.count
            return
    i = landmarks.size
    while i > 0 and landmarks.value[i - 1] > x:
        landmarks.value[i], landmarks.visited[i] = landmarks.value[i - 1], landmarks.visited[i - 1]
        i -= 1
    landmarks.value[i], landmarks.visited[i] = x, landmarks.count
    landmarks.size += 1
