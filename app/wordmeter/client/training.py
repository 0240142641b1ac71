"""The jobs that learn from a data set."""

import re
from pathlib import Path
from typing import Any, Literal, overload

from wordmeter.client.datasets import Datasets
from wordmeter.client.jobs import Jobs
from wordmeter.client.models import Models
from wordmeter.client.records import Dataset, Evaluation, Job, Version
from wordmeter.client.transport import route


def is_dataset_id(given: str) -> bool:
    """Tell a data set's id from the name of a file. A missing `days.csv` is still a file."""
    return bool(re.fullmatch(r"[\w-]+", given)) and not Path(given).is_file()


class Training(Datasets, Jobs, Models):
    """`dataset` is a data set, its id, or series to upload first. With `wait=False`, the job is returned at once."""

    @overload
    def train(
        self, name: str, dataset: Any, kind: str = ..., *, wait: Literal[True] = ..., **params: Any
    ) -> Version: ...
    @overload
    def train(self, name: str, dataset: Any, kind: str = ..., *, wait: Literal[False], **params: Any) -> Job: ...
    def train(self, name: str, dataset: Any, kind: str = "saxo", *, wait: bool = True, **params: Any) -> Version | Job:
        """Learn a new version of `name`, of the kind `saxo`, `sax`, `hybrid` or `hcw`, with that class's parameters."""
        path = route("/models/{}/versions", name)
        job = self._start(path, {"kind": kind, "dataset": self._stored(dataset), "params": params})
        return self.version("{model}@{version}".format_map(self.wait(job).result or {})) if wait else job

    @overload
    def evaluate(self, dataset: Any, *, wait: Literal[True] = ..., **params: Any) -> Evaluation: ...
    @overload
    def evaluate(self, dataset: Any, *, wait: Literal[False], **params: Any) -> Job: ...
    def evaluate(self, dataset: Any, *, wait: bool = True, **params: Any) -> Evaluation | Job:
        """Compare SAXO with others on labelled series. `params` are SAXO's, and `random_state` seeds the split."""
        seed = params.pop("random_state", 0)
        job = self._start(
            route("/evaluations"), {"dataset": self._stored(dataset), "params": params, "random_state": seed}
        )
        return Evaluation.model_validate(self.wait(job).result) if wait else job

    def _stored(self, dataset: Any) -> str:
        is_stored = isinstance(dataset, Dataset) or (isinstance(dataset, str) and is_dataset_id(dataset))
        return str(dataset if is_stored else self.upload(dataset))
