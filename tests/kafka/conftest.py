from contextlib import closing

import pytest

from stream_od.engine import compile_kernels
from tests.kafka.broker import broker
from tests.kafka.rig import LIBRARIES, Rig
from tests.kafka.secured import secured_broker


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the long form of the crash tests")
    parser.addoption("--kills", type=int, help="kill a worker so many times, in place of 8, or 100 with --long")
    parser.addoption("--library", choices=LIBRARIES, help="the Kafka library of the tests that do not choose one")


@pytest.fixture(autouse=True)
def default_library(request, monkeypatch):
    monkeypatch.setattr(Rig, "library", request.config.getoption("library", default=None) or Rig.library)


@pytest.fixture(params=LIBRARIES)
def library(request, rig):
    """A test that asks for this runs once with each."""
    rig.library = request.param
    return request.param


@pytest.fixture
def long(request):
    return request.config.getoption("long", default=False)


@pytest.fixture(scope="session")
def brokers():
    compile_kernels()  # once, and not in every worker
    with broker() as address:
        yield address


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """Never brokers of the user's own, on which the topics that the docs name may be real."""
    compile_kernels()
    with secured_broker(tmp_path_factory.mktemp("certificates")) as secured:
        yield secured


@pytest.fixture
def rig(brokers, tmp_path):
    with closing(Rig(brokers, tmp_path)) as rig:
        yield rig
