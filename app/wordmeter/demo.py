"""The demo: synthetic household days, and the models and the collection that the docs' examples use."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.util import find_spec

from wordmeter.errors import ConflictError, NotFoundError
from wordmeter.kinds import KINDS
from wordmeter.store import Store
from wordmeter.store.tables import JobRow
from wordmeter.synthetic import example_day, household_days

DEMO, DEMO_CLASSIFIER, DEMO_COLLECTION = "demo", "demo-classifier", "demo-days"
MODELS: dict[str, tuple[str, dict[str, object]]] = {
    DEMO: ("saxo", {"word_size": 6}),
    DEMO_CLASSIFIER: ("hcw", {"preset": "fast", "device": "cpu"}),
}


def submit_demo(store: Store) -> list[JobRow]:
    """Store the data set, and queue a job for each model and the collection that is missing. Return the new jobs."""
    if _is_missing(store.datasets.get, DEMO):
        store.datasets.create(household_days(), name="Synthetic household days", id=DEMO)
    jobs = []
    for name, (kind, params) in MODELS.items():
        if _is_missing(store.registry.resolve, f"{name}@latest") and (kind != "hcw" or find_spec("torch")):
            request = {"model": name, "kind": kind, "params": KINDS[kind](**params).checked_params()}
            jobs.append(_submit(store, name, "train", request))
    if _is_missing(store.collections.get, DEMO_COLLECTION):
        pinned = {"model": DEMO, "readings": True, "pinned": f"{DEMO}@latest"}
        jobs.append(_submit(store, DEMO_COLLECTION, "collect", pinned))
    return jobs


def _is_missing(get: Callable[[str], object], name: str) -> bool:
    try:
        get(name)
    except NotFoundError:
        return True
    return False


def _submit(store: Store, id: str, kind: str, request: Mapping[str, object]) -> JobRow:
    with suppress(NotFoundError, ConflictError):
        store.jobs.cancel(id)
    with suppress(NotFoundError):
        store.jobs.delete(id)
    return store.jobs.submit(kind, {**request, "dataset": DEMO}, id=id)


def curl_line(url: str, *, with_key: bool) -> str:
    """Return a command that asks the demo model for a word."""
    key = ' -H "Authorization: Bearer $WORDMETER_KEY"' if with_key else ""
    body = json.dumps({"series": [example_day()]}, separators=(",", ":"))
    return f"curl {url}/v1/models/{DEMO}/encode{key} -H 'Content-Type: application/json' -d '{body}'"
