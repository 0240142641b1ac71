"""Data sets."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wordmeter.client.records import Dataset, DryRun, Erased, Series
from wordmeter.client.sending import Sending
from wordmeter.client.transport import escaped, route

MAX_NAME = 200


class Datasets(Sending):
    """`options` are the read options, and for an array or a list also `ids`, `labels`, `groups` and `timestamps`."""

    def upload(self, series: Any, name: str | None = None, **options: Any) -> Dataset:
        """Store series to learn from. A file's data set is named after it."""
        if name is None and isinstance(series, str | os.PathLike):
            name = os.fsencode(Path(series).name).decode(errors="replace")[:MAX_NAME]
        reply = self._send_whole(route("/datasets"), series, options | {"name": name}, repeatable=False)
        return self._read(Dataset, reply)

    def preview(self, series: Any, **options: Any) -> DryRun:
        """Say how series would be read, and show the first few, without storing them."""
        return self._read(DryRun, self._send_whole(route("/datasets"), series, options | {"dry_run": True}))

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

    def erase_meter(self, meter: str) -> Erased:
        """Erase one meter's series from every data set and collection, and say how many there were."""
        return self._read(Erased, self._request("DELETE", route("/meters/") + escaped(str(meter))))
