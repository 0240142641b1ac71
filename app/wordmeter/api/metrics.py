"""Prometheus metrics: requests and series from every API process, and jobs from the database."""

import os
from collections.abc import Iterator
from functools import cache
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from wordmeter.store.jobs import Jobs
from wordmeter.store.queue import QUEUES

OWN = CollectorRegistry()
REQUESTS = Counter("wordmeter_requests", "Requests answered.", ["method", "route", "status"], registry=OWN)
SECONDS = Histogram(
    "wordmeter_request_seconds",
    "Time to answer a request.",
    ["route"],
    buckets=(0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60),
    registry=OWN,
)
SERIES = Counter("wordmeter_series", "Series received.", ["route"], registry=OWN)


def count_request(method: str, route: str, status: int, seconds: float, n_series: int | None) -> None:
    """Record a request that has been answered."""
    _labelled(REQUESTS, method, route, status).inc()
    _labelled(SECONDS, route).observe(seconds)
    if n_series:
        _labelled(SERIES, route).inc(n_series)


@cache
def _labelled(metric: Counter | Histogram, *labels: object) -> Any:
    return metric.labels(*labels)


class JobCollector(Collector):
    """Reads the jobs table at each scrape, so that workers need no port of their own."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs

    def collect(self) -> Iterator[Metric]:
        """Yield the jobs by outcome, and each queue's depth, age and whether it has a worker."""
        census, served = self._jobs.census(), self._jobs.served_queues()
        jobs = GaugeMetricFamily("wordmeter_jobs", "Jobs on record.", labels=["queue", "status"])
        depth = GaugeMetricFamily("wordmeter_queue_depth", "Jobs waiting.", labels=["queue"])
        age = GaugeMetricFamily("wordmeter_queue_age_seconds", "Age of the oldest waiting job.", labels=["queue"])
        worker = GaugeMetricFamily("wordmeter_queue_served", "1 if a worker is listening.", labels=["queue"])
        for (queue, status), (count, _) in census.items():
            jobs.add_metric([queue, status], count)
        for queue in QUEUES:
            count, seconds = census.get((queue, "queued"), (0, 0.0))
            depth.add_metric([queue], count)
            age.add_metric([queue], seconds)
            worker.add_metric([queue], queue in served)
        yield from (jobs, depth, age, worker)


def exposition(jobs: Jobs) -> bytes:
    """Return all metrics as text. `wordmeter serve` names a folder through which its processes share theirs."""
    registry = CollectorRegistry()
    registry.register(JobCollector(jobs))
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(OWN)
    return generate_latest(registry)
