"""Collection jobs, run in the test's own process."""

from wordmeter_worker.attempt import attempt
from wordmeter_worker.collect import ENCODED


def collect(store, batch, meanwhile=None, **request):
    """Run a job, and do something else once it has read and encoded its data set."""
    request = (request or {"pinned": "m", "readings": True}) | {"dataset": store.datasets.create(batch).id}
    job, pending = store.jobs.submit("collect", request), [meanwhile] if meanwhile else []
    attempt(store, store.jobs.claim(job.id), lambda done: done == ENCODED and pending and pending.pop()())
    assert not pending
    return store.jobs.get(job.id).result
