"""Learning from a data set, and keeping a model up to date."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, overload

from wordmeter.client.datasets import Datasets
from wordmeter.client.jobs import Jobs
from wordmeter.client.models import Models
from wordmeter.client.records import Dataset, Drift, Evaluation, Job, Ref, Version
from wordmeter.client.transport import route
from wordmeter.errors import InputError, NotFoundError

TAGS = ("ids", "labels", "groups", "timestamps")


def is_stored(given: object) -> bool:
    """Tell a data set, or its id, from series and the name of a file. A missing `days.csv` is still a file."""
    if isinstance(given, str):
        return bool(re.fullmatch(r"[\w-]+", given)) and not Path(given).is_file()
    return isinstance(given, Dataset)


class Training(Datasets, Jobs, Models):
    """`dataset` is a data set, its id, or series to upload first. With `wait=False`, the job is returned at once.

    Beside series, these methods also take what `upload` does, such as `labels` and `timezone`.
    """

    @overload
    def train(
        self, name: str, dataset: Any, kind: str = ..., *, wait: Literal[True] = ..., **params: Any
    ) -> Version: ...
    @overload
    def train(self, name: str, dataset: Any, kind: str = ..., *, wait: Literal[False], **params: Any) -> Job: ...
    def train(self, name: str, dataset: Any, kind: str = "saxo", *, wait: bool = True, **params: Any) -> Version | Job:
        """Learn a new version of `name`, of the kind `saxo`, `sax`, `hybrid` or `hcw`, with that class's parameters."""
        job = self._learn(route("/models/{}/versions", name), dataset, params, kind=kind)
        return self._version_from(job) if wait else job

    @overload
    def update(
        self, model: Ref, dataset: Any, forget: float = ..., *, wait: Literal[True] = ..., **options: Any
    ) -> Version: ...
    @overload
    def update(self, model: Ref, dataset: Any, forget: float = ..., *, wait: Literal[False], **options: Any) -> Job: ...
    def update(
        self, model: Ref, dataset: Any, forget: float = 0.0, *, wait: bool = True, **options: Any
    ) -> Version | Job:
        """Fold new series into a model, as a new version whose letters mean the same. It first forgets a share."""
        with self.stored(dataset, **options) as stored:
            job = self._start(route("/models/{}/updates", model), {"dataset": str(stored), "forget": forget})
        return self._version_from(job) if wait else job

    @overload
    def evaluate(self, dataset: Any, *, wait: Literal[True] = ..., **params: Any) -> Evaluation: ...
    @overload
    def evaluate(self, dataset: Any, *, wait: Literal[False], **params: Any) -> Job: ...
    def evaluate(self, dataset: Any, *, wait: bool = True, **params: Any) -> Evaluation | Job:
        """Compare SAXO with others on labelled series. `params` are SAXO's, and `random_state` seeds the split."""
        seed = params.pop("random_state", 0)
        job = self._learn(route("/evaluations"), dataset, params, random_state=seed)
        return Evaluation.model_validate(self.wait(job).result) if wait else job

    def drift(self, model: Ref, dataset: Any, **options: Any) -> Drift:
        """Say how far a data set, or series that are not stored, have moved from those that a model learned."""
        path = route("/models/{}/drift", model)
        if is_stored(dataset):
            with self.stored(dataset, **options) as stored:
                return self._read(Drift, self._request("GET", path, {"dataset": str(stored)}))
        return self._read(Drift, self._send_whole(path, dataset, options))

    def _learn(self, path: str, dataset: Any, params: dict[str, Any], **fields: Any) -> Job:
        from wordmeter.reader.options import ReadOptions

        options = {name: params.pop(name) for name in (*TAGS, *ReadOptions.model_fields) if name in params}
        with self.stored(dataset, **options) as stored:
            return self._start(path, {"dataset": str(stored), "params": params, **fields})

    @contextmanager
    def stored(self, dataset: Any, **options: Any) -> Iterator[Dataset | str]:
        """Yield a data set as it is given, or upload series. These are deleted again if the block is refused."""
        if is_stored(dataset):
            if options:
                raise InputError(f"`{next(iter(options))}` is for reading a file or series, and {dataset} is neither.")
            yield dataset
            return
        uploaded = self.upload(dataset, **options)
        try:
            yield uploaded
        except (InputError, NotFoundError) as error:
            self.delete_dataset(uploaded)
            error.add_note("The upload was deleted again.")
            raise

    def _version_from(self, job: Job) -> Version:
        return self.version("{model}@{version}".format_map(self.wait(job).result or {}))
