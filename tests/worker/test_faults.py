"""Whatever is killed, frozen or wiped, each accepted job ends exactly once, and nothing half-written stays."""

import resource
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import redis

from tests.servers import PATIENCE, eventually, refusal
from wordmeter.synthetic import household_days

SLOW = household_days(60, 40).values.reshape(-1, 48)


@pytest.fixture(scope="module", params=["embedded", "production"])
def service(request, new_site):
    """An API with no worker, and a data set that takes a second or two to learn."""
    with new_site(request.param, lease_seconds=2) as site:
        api = site.serve("--no-worker")
        api.dataset = api.upload(SLOW)
        yield api


@pytest.fixture
def start_worker(service):
    """Start workers that share no folder with the API, unless the store is embedded."""
    site, started = service.site, []

    def start(**changes):
        if "database_url" in site.given:
            changes["home"] = site.folder / "another-machine"
        started.append(site.spawn("worker", **changes))
        return started[-1]

    yield start
    for worker in started:
        if worker.poll() is None:
            worker.kill()


def under_way(api, name):
    id = api.submit(name, api.dataset, word_size=12)
    eventually(lambda: api.job(id)["progress"] > 0)
    return id


def child_of(worker):
    def find():
        try:
            return next((own for own in worker.children() if "--multiprocessing-fork" in own.cmdline()), None)
        except psutil.NoSuchProcess:
            return None

    return eventually(find)


def is_gone(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def ends_once(api, id, name):
    """Check that the job made the model's only version, and that every stored file has a row."""
    job = api.ended(id)
    assert job["result"] == {"model": name, "version": 1}, job
    assert [own["version"] for own in api.get(f"/v1/models/{name}/versions").json()["items"]] == [1]
    assert api.post(f"/v1/models/{name}/encode", json={"series": SLOW[:1].tolist()}).is_success
    versions = sum(len(model["versions"]) for model in api.get("/v1/models").json()["items"])
    assert len(api.site.stored_files()) == versions + len(api.get("/v1/datasets").json()["items"])
    return job


def test_a_killed_worker_takes_its_child_along_and_another_finishes(service, start_worker, name):
    worker = start_worker()
    id, child = under_way(service, name), child_of(worker)
    worker.kill()
    eventually(lambda: is_gone(child))
    start_worker()
    assert ends_once(service, id, name)["attempt"] == 2


def test_a_killed_child_is_replaced_and_one_that_always_dies_fails_its_job(service, start_worker, name):
    worker = start_worker()
    id = under_way(service, name)
    child_of(worker).kill()
    assert ends_once(service, id, name)["attempt"] == 2

    id = service.submit(name, service.dataset, word_size=12)
    for attempt in (1, 2, 3):
        eventually(lambda attempt=attempt: service.job(id)["attempt"] == attempt)
        child_of(worker).kill()
    assert service.ended(id)["error"].startswith("Gave up after 3 attempts. Its process was killed")
    assert service.train(name, service.dataset, "sax") == 2


def test_a_frozen_worker_that_wakes_registers_nothing(service, start_worker, name):
    worker = start_worker()
    id, child = under_way(service, name), child_of(worker)
    child.suspend()
    worker.suspend()
    other = start_worker()
    ends_once(service, id, name)
    other.kill()
    child.resume()
    eventually(lambda: child.cpu_percent(0.5) < 5)
    worker.resume()
    assert ends_once(service, id, name)["attempt"] == 2
    assert service.train(name, service.dataset, "sax") == 2


def test_sigterm_hands_the_job_back(service, start_worker, name):
    worker = start_worker(lease_seconds=1000)
    id = under_way(service, name)
    worker.send_signal(signal.SIGTERM)
    assert worker.wait(PATIENCE) == 0
    assert service.job(id)["status"] == "queued"
    start_worker()
    ends_once(service, id, name)


def test_a_job_past_the_time_limit_fails(service, start_worker, name):
    start_worker(max_job_seconds=0.1)
    assert "past the limit of 0.1 s" in service.ended(service.submit(name, service.dataset, word_size=12))["error"]


def test_twenty_trainings_at_once_get_versions_one_to_twenty(service, start_worker, name):
    workers, small = [start_worker() for _ in range(2)], service.upload(SLOW[:50])
    eventually(lambda: all("Worker ready" in worker.log.read_text() for worker in workers))
    with ThreadPoolExecutor(20) as pool:
        assert sorted(pool.map(lambda _: service.train(name, small), range(20))) == list(range(1, 21))


def test_another_replica_follows_changes_and_its_death_loses_no_job(service, start_worker, name):
    start_worker()
    replica = service.site.serve("--no-worker")
    for word_size in (2, 3):
        service.train(name, service.dataset, "sax", word_size=word_size)

    def served(ref):
        return replica.post(f"/v1/models/{ref}/encode", json={"series": [[1, 2, 3]]}).json().get("version")

    assert served(name) == served(f"{name}@1") == 1
    service.put(f"/v1/models/{name}/aliases/default", json={"version": 2})
    service.delete(f"/v1/models/{name}@1")
    eventually(lambda: (served(name), served(f"{name}@1")) == (2, None))

    id = replica.submit(f"{name}-b", service.dataset, "sax")
    replica.process.kill()
    ends_once(service, id, f"{name}-b")


def test_storage_with_no_room_refuses_and_keeps_nothing(service, name):
    # A cap on the size of files makes a write fail halfway, as a full disk does.
    files, unlimited = service.site.stored_files(), (resource.RLIM_INFINITY,) * 2
    noise = household_days(400, 100).values.reshape(-1, 48)
    service.process.rlimit(resource.RLIMIT_FSIZE, (5 * 2**20, resource.RLIM_INFINITY))
    reply = service.post("/v1/datasets", json={"series": noise.tolist()})
    service.process.rlimit(resource.RLIMIT_FSIZE, unlimited)
    assert refusal(reply).startswith("503 A file could not be written: File too large")
    assert service.site.stored_files() == files


@pytest.mark.parametrize("service", ["production"], indirect=True)
def test_jobs_are_accepted_and_run_though_redis_is_wiped_or_down(service, start_worker, redis_server, name):
    wiped = service.submit(f"{name}-a", service.dataset, "sax")
    redis.Redis("127.0.0.1", redis_server.port).flushall()
    start_worker()
    ends_once(service, wiped, f"{name}-a")
    redis_server.stop()
    try:
        unsent = service.submit(name, service.dataset, "sax")
        assert service.post(f"/v1/models/{name}-a/encode", json={"series": SLOW[:1].tolist()}).is_success
        assert service.get("/health/ready").is_success
    finally:
        redis_server.start()
    ends_once(service, unsent, name)


@pytest.mark.parametrize("service", ["production"], indirect=True)
def test_a_job_survives_a_restart_of_postgresql(service, start_worker, postgres, name):
    worker = start_worker()
    id = under_way(service, name)
    postgres.stop()
    try:
        assert refusal(service.get("/health/ready")).startswith("503")
        assert service.get("/health/live").is_success
        eventually(lambda: "out of reach" in worker.log.read_text())
    finally:
        postgres.start()
    ends_once(service, id, name)
    assert "hunter2" not in worker.log.read_text() + service.process.log.read_text()
