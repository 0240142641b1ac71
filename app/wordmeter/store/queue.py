"""Huey's queues, on SQLite or Redis. They carry job ids and may lose them: the sweeper sends them again."""

import logging
from functools import cached_property
from typing import Any

from huey import RedisHuey, SqliteHuey
from huey.serializer import JSONSerializer

from wordmeter.settings import Settings

log = logging.getLogger("wordmeter")

QUEUES = ("cpu", "gpu")
# A request never waits longer than this for the broker.
TIMEOUT_SECONDS = 1


def run_job(job_id: str) -> None:
    """Name the one kind of message. The worker reads its argument and takes it from there."""


class Queue:
    """Sends and receives job ids. A broker that is down is logged, and is never the caller's problem."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._down = settings, False

    @cached_property
    def _tasks(self) -> dict[str, Any]:
        shared = {"results": False, "serializer": JSONSerializer()}
        if url := self._settings.redis_url:
            from redis import ConnectionPool

            timeouts = {"socket_timeout": TIMEOUT_SECONDS, "socket_connect_timeout": TIMEOUT_SECONDS}
            pool = ConnectionPool.from_url(url.get_secret_value(), **timeouts)
            hueys = [RedisHuey(f"wordmeter{name}", connection_pool=pool, blocking=False, **shared) for name in QUEUES]
        else:
            file = str(self._settings.embedded("queue.db"))
            hueys = [SqliteHuey(name, filename=file, timeout=TIMEOUT_SECONDS, **shared) for name in QUEUES]
        return {name: huey.task()(run_job) for name, huey in zip(QUEUES, hueys, strict=True)}

    def send(self, queue: str, job_id: str) -> None:
        """Tell the workers of a queue about a job."""
        try:
            self._tasks[queue](job_id)
        except Exception:
            log.warning("The broker did not take a job. It will be sent again.", exc_info=True)

    def receive(self, queue: str) -> str | None:
        """Return the next job id, if there is one."""
        try:
            task = self._tasks[queue].huey.dequeue()
        except Exception:
            if not self._down:
                log.warning("The broker is out of reach", exc_info=True)
            self._down = True
            return None
        self._down = False
        return str(task.args[0]) if task else None
