"""The demo: synthetic household days, and the models that the docs' examples use."""

import json
from contextlib import suppress
from importlib.util import find_spec

from wordmeter.errors import ConflictError, NotFoundError
from wordmeter.kinds import KINDS
from wordmeter.store import Store
from wordmeter.store.tables import JobRow
from wordmeter.synthetic import example_day, household_days

DEMO, DEMO_CLASSIFIER = "demo", "demo-classifier"
MODELS: dict[str, tuple[str, dict[str, object]]] = {
    DEMO: ("saxo", {"word_size": 6}),
    DEMO_CLASSIFIER: ("hcw", {"preset": "fast", "device": "cpu"}),
}


def submit_demo(store: Store) -> list[JobRow]:
    """Store the data set and queue a job for each model, unless they are there already. Return the new jobs."""
    try:
        store.datasets.get(DEMO)
    except NotFoundError:
        store.datasets.create(household_days(), name="Synthetic household days", id=DEMO)
    jobs = []
    for name, (kind, params) in MODELS.items():
        if _is_missing(store, name) and (kind != "hcw" or find_spec("torch")):
            with suppress(NotFoundError, ConflictError):
                store.jobs.cancel(name)
            with suppress(NotFoundError):
                store.jobs.delete(name)
            request = {"model": name, "kind": kind, "dataset": DEMO, "params": KINDS[kind](**params).checked_params()}
            jobs.append(store.jobs.submit("train", request, id=name))
    return jobs


def _is_missing(store: Store, name: str) -> bool:
    try:
        store.registry.resolve(f"{name}@latest")
    except NotFoundError:
        return True
    return False


def curl_line(url: str, *, with_key: bool) -> str:
    """Return a command that asks the demo model for a word."""
    key = ' -H "Authorization: Bearer $WORDMETER_KEY"' if with_key else ""
    body = json.dumps({"series": [example_day()]}, separators=(",", ":"))
    return f"curl {url}/v1/models/{DEMO}/encode{key} -H 'Content-Type: application/json' -d '{body}'"
