"""A stream with awkward names, and values that no page may show."""

import urllib.error
import urllib.request
from typing import NamedTuple

import numpy as np

MARKUP = "<img src=x onerror=alert(1)>"
KEY, FIELD = f"{MARKUP}</script><!--", f"{MARKUP} $style"
ROLES = {"operator": "ignore", "pin": "mask", "account": "mask"}
HIDDEN = ("Ada Secret", "73519", "98765432", "hush-")
SPIKE, MASKED_SPIKE, LATE_SPIKE = 1500, 2100, 2998


def readings(count=3000):
    """Two keys. The first has a spike, an odd masked value, and a larger spike that is still open at the end."""
    rng = np.random.default_rng(0)
    records = [
        {
            "at": 1_767_571_200 + 60 * number,
            "pump": [KEY, "plain"][number % 2],
            FIELD: round(rng.normal(50, 1), 2),
            "mode": str(rng.choice(["auto", "manual"])),
            "operator": HIDDEN[0],
            "pin": 73519,
            "account": f"hush-{number % 3}",
        }
        for number in range(count)
    ]
    records[SPIKE][FIELD], records[LATE_SPIKE][FIELD] = 75.5, 5000.5
    records[MASKED_SPIKE]["pin"] = 98765432
    return records


class Answer(NamedTuple):
    status: int
    text: str


def get(url, method="GET", **headers):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        response = opener.open(urllib.request.Request(url, headers=headers, method=method), timeout=20)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return Answer(response.status, response.read().decode())
