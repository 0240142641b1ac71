"""Data sets."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wordmeter.client.body import Body
from wordmeter.client.records import Dataset, DryRun, Series
from wordmeter.client.transport import Transport, escaped, route

MAX_NAME = 200


def body_of(series: Any, options: dict[str, Any]) -> Body:
    """Return all the series as one body. A file needs neither numpy nor pyarrow."""
    if isinstance(series, str | os.PathLike) and not {"ids", "labels", "groups", "timestamps"} & options.keys():
        return Body.of_file(series)
    from wordmeter.client.series import sendable, whole

    return whole(sendable(series, options))


class Datasets(Transport):
    """`options` are the read options, and for an array or a list also `ids`, `labels`, `groups` and `timestamps`."""

    def upload(self, series: Any, name: str | None = None, **options: Any) -> Dataset:
        """Store series to learn from. A file's data set is named after it."""
        if name is None and isinstance(series, str | os.PathLike):
            name = os.fsencode(Path(series).name).decode(errors="replace")[:MAX_NAME]
        body = body_of(series, options)
        reply = self._request("POST", route("/datasets"), options | {"name": name}, body=body, repeatable=False)
        return self._read(Dataset, reply)

    def preview(self, series: Any, **options: Any) -> DryRun:
        """Say how series would be read, and show the first few, without storing them."""
        body = body_of(series, options)
        return self._read(DryRun, self._request("POST", route("/datasets"), options | {"dry_run": True}, body=body))

    def datasets(self) -> list[Dataset]:
        """List the data sets, oldest first."""
        return list(self._items(Dataset, route("/datasets")))

    def dataset(self, dataset: str | Dataset) -> Dataset:
        """Describe a data set."""
        return self._get(Dataset, route("/datasets/{}", dataset))

    def series(self, dataset: str | Dataset) -> Iterator[Series]:
        """Yield a data set's series, which are fetched a page at a time."""
        return self._items(Series, route("/datasets/{}/series", dataset))

    def delete_dataset(self, dataset: str | Dataset) -> None:
        """Delete a data set, unless a job still needs it. Models learned from it keep working."""
        self._request("DELETE", route("/datasets/{}", dataset))

    def erase_meter(self, meter: str) -> int:
        """Erase one meter's series from every data set, and return how many there were."""
        return int(self._request("DELETE", route("/meters/") + escaped(str(meter))).json()["n_series"])
