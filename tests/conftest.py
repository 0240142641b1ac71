import shutil
from contextlib import closing
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, settings

from tests.servers import Postgres, Redis, Site

# The first example of a kernel may compile it, and the machine may be busy, so nothing has a time limit.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

BACKENDS = ["embedded", "production"]


def pytest_collection_modifyitems(items):
    """Start the longest files first, so that neither core is left waiting at the end."""
    items.sort(key=lambda item: item.path.name not in ("test_faults.py", "test_demo.py"))


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.stop()
    shutil.rmtree(server.folder)


@pytest.fixture(scope="session")
def redis_server():
    server = Redis()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def new_site(request, tmp_path_factory):
    """Return a maker of empty deployments, on SQLite or on PostgreSQL and Redis."""

    def make(backend="embedded", **given):
        folder = tmp_path_factory.mktemp(backend)
        if backend == "production":
            given = {
                "database_url": request.getfixturevalue("postgres").new_database(),
                "redis_url": request.getfixturevalue("redis_server").new_database(),
                "storage_url": str(folder / "shared"),
            } | given
        return closing(Site(folder, **given))

    return make


@pytest.fixture(params=BACKENDS)
def site(request, new_site):
    with new_site(request.param, lease_seconds=2) as site:
        yield site


@pytest.fixture(scope="session", params=BACKENDS)
def api(request, new_site):
    """A running service with a worker, shared by the tests that only add to it."""
    with new_site(request.param) as site:
        yield site.serve()


@pytest.fixture
def name():
    return f"model-{uuid4().hex[:8]}"
