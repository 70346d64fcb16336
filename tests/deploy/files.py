"""What deploy/ holds, as data."""

import json
import re
from pathlib import Path

import yaml

DEPLOY = Path(__file__).parents[2] / "deploy"


def read(name):
    return yaml.safe_load((DEPLOY / name).read_text())


def image_command():
    return json.loads(re.search(r"^CMD (.*)", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)[1])


def grafana_queries():
    return [target["expr"] for panel in read("grafana/dashboard.json")["panels"] for target in panel["targets"]]
