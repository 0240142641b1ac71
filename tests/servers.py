"""Real servers for the tests: wordmeter's own processes, PostgreSQL and Redis, all on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import httpx
import psutil
import psycopg
import pytest
import redis

from wordmeter.client.transport import KEEP_ALIVE_SECONDS
from wordmeter.settings import Settings

# Long enough for a process that has to compile every kernel on a busy machine.
PATIENCE = 240


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=PATIENCE):
    """Return the condition's first truthy value. Until then it may fail to connect."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError, OSError, redis.ConnectionError, psycopg.OperationalError):
            if value := condition():
                return value
        time.sleep(0.03)
    raise AssertionError(f"Still not true after {seconds} s")


def program(name):
    """Return the path of a server's program. CI must have them all; elsewhere the test is skipped."""
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    if path := (debian[-1] if debian else shutil.which(name)):
        return str(path)
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


class Postgres:
    def __init__(self):
        program("initdb")
        self.port, self.folder = free_port(), tempfile.mkdtemp(prefix="wordmeter-postgres-")
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "--username=tests", "--auth=trust", "--no-sync", "--encoding=UTF8", "--locale=C")
        self.start()

    def _run(self, name, *arguments):
        command = [program(name), "-D", self.folder, *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off"
        self._run("pg_ctl", "start", "-o", options, "-l", f"{self.folder}/log")

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=fast")

    def new_database(self):
        server, name = f"postgresql://tests:hunter2@127.0.0.1:{self.port}", f"test_{uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"


class Redis:
    def __init__(self):
        self.port, self.databases = free_port(), iter(range(1000))
        self.start()

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--databases", "1000"]
        self.process = subprocess.Popen([program("redis-server"), *options], stdout=subprocess.DEVNULL)
        eventually(redis.Redis("127.0.0.1", self.port).ping)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def new_database(self):
        return f"redis://127.0.0.1:{self.port}/{next(self.databases)}"


class Site:
    """One deployment: its settings, and the processes that run on them."""

    def __init__(self, folder, **settings):
        self.folder, self.given = folder, {"home": folder / "home", **settings}
        self.processes, self.clients = [], []
        self.settings = Settings(**self.given)
        self.files = Path(settings.get("storage_url", folder / "home" / "files"))

    def environment(self, **changes):
        outer = {name: value for name, value in os.environ.items() if not name.startswith("WORDMETER_")}
        return outer | {f"WORDMETER_{name.upper()}": str(value) for name, value in (self.given | changes).items()}

    def run(self, *arguments):
        command = [sys.executable, "-m", "wordmeter", *map(str, arguments)]
        return subprocess.run(command, env=self.environment(), capture_output=True, text=True, timeout=PATIENCE)

    def spawn(self, *arguments, **changes):
        log = self.folder / f"{len(self.processes)}.log"
        with log.open("wb") as stream:
            command = [sys.executable, "-m", "wordmeter", *map(str, arguments)]
            environment = self.environment(**changes)
            process = psutil.Popen(command, env=environment, stdout=stream, stderr=stream, start_new_session=True)
        process.log = log
        self.processes.append(process)
        return process

    def serve(self, *arguments, **changes):
        port = free_port()
        process = self.spawn("serve", "--port", port, *arguments, **changes)
        limits = httpx.Limits(keepalive_expiry=KEEP_ALIVE_SECONDS)
        api = Api(base_url=f"http://127.0.0.1:{port}", timeout=PATIENCE, limits=limits, trust_env=False)
        api.process, api.site = process, self
        self.clients.append(api)
        eventually(lambda: process.poll() is not None or api.get("/health/ready").is_success)
        assert process.poll() is None, process.log.read_text()
        return api

    def stored_files(self):
        return {str(path.relative_to(self.files)) for path in self.files.rglob("*") if path.is_file()}

    def close(self):
        for client in self.clients:
            client.close()
        for process in self.processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


class Api(httpx.Client):
    def upload(self, series, **fields):
        reply = self.post("/v1/datasets", json={"series": [list(row) for row in series], **fields})
        assert reply.status_code == 201, reply.text
        return reply.json()["id"]

    def submit(self, name, dataset, kind="saxo", **params):
        reply = self.post(f"/v1/models/{name}/versions", json={"kind": kind, "dataset": dataset, "params": params})
        assert reply.status_code == 202, reply.text
        return reply.json()["id"]

    def job(self, id):
        return self.get(f"/v1/jobs/{id}").json()

    def ended(self, id):
        return eventually(lambda: (job := self.job(id)).get("finished_at") and job)

    def train(self, name, dataset, kind="saxo", **params):
        job = self.ended(self.submit(name, dataset, kind, **params))
        assert job["status"] == "succeeded", job
        return job["result"]["version"]


def refusal(reply):
    """Return a problem document's status and detail, once its form is checked."""
    assert reply.headers["content-type"] == "application/problem+json", reply.text
    assert reply.json()["status"] == reply.status_code
    assert len(reply.content) < 1500
    return f"{reply.status_code} {reply.json()['detail']}"
