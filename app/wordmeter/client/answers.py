"""Replies with an entry for each series. They stay Arrow tables until a part is asked for."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa
    from numpy.typing import NDArray


@dataclass(frozen=True, repr=False, eq=False)
class Answers:
    """A row for each series. `to_pandas()` or `polars.DataFrame(answers)` makes a frame.

    Series keep their order. A file or table of dated readings gives its days by meter and date: see `ids`.
    """

    table: "pa.Table"

    @property
    def model(self) -> str | None:
        """The name of the model that answered."""
        name = self._facts.get(b"model")
        return None if name is None else name.decode()

    @property
    def version(self) -> int | None:
        """The one version that gave every answer."""
        return self._fact("version")  # type: ignore[no-any-return]

    @property
    def report(self) -> dict[str, Any] | None:
        """How the file or data frame was read."""
        return self._fact("report")  # type: ignore[no-any-return]

    @cached_property
    def ids(self) -> list[str] | None:
        """The series' ids, if they had any."""
        return self._listed("id") if "id" in self.table.column_names else None

    @property
    def out_of_range(self) -> list[int]:
        """The rows of series far outside all that the model has seen. Check their unit."""
        # Going by way of numpy would make pyarrow import pandas, which slows a command by a third.
        from pyarrow.compute import indices_nonzero

        return list(indices_nonzero(self.table["out_of_range"]).to_pylist()) if self.model else []

    @property
    def means(self) -> "NDArray[Any] | None":
        """Each series' mean. This, `deviations` and `totals` come with `stats=True`."""
        return self._column("mean")

    @property
    def deviations(self) -> "NDArray[Any] | None":
        """Each series' standard deviation."""
        return self._column("deviation")

    @property
    def totals(self) -> "NDArray[Any] | None":
        """Each series' energy."""
        return self._column("total")

    def to_pandas(self) -> Any:
        """Return a pandas data frame."""
        return self.table.to_pandas()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.__arrow_c_stream__(requested_schema)

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        source = f" from {self.model}@{self.version}" if self.model else ""
        return f"<{type(self).__name__} of {len(self):,} series{source}: {', '.join(self.table.column_names)}>"

    @cached_property
    def _facts(self) -> dict[bytes, bytes]:
        return self.table.schema.metadata or {}

    def _fact(self, name: str) -> Any:
        return json.loads(self._facts.get(name.encode(), b"null"))

    def _column(self, name: str) -> "NDArray[Any] | None":
        return self.table[name].to_numpy() if name in self.table.column_names else None

    def _listed(self, name: str) -> list[Any]:
        return list(self.table[name].to_numpy().tolist())


class Words(Answers):
    """A word for each series. Indexing and iterating give the words."""

    @cached_property
    def words(self) -> list[str]:
        """The words."""
        return self._listed("word")

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __getitem__(self, row: int) -> str:
        return self.words[row]


class Scores(Answers):
    """How atypical each series is."""

    @property
    def scores(self) -> "NDArray[Any]":
        """1 is ordinary, higher is atypical, and a series with no reading has NaN."""
        scores: NDArray[Any] = self.table["score"].to_numpy()
        return scores


class Predictions(Answers):
    """A class for each series. Indexing and iterating give the labels."""

    @cached_property
    def labels(self) -> list[Any]:
        """The likeliest class of each series."""
        return self._listed("label")

    @property
    def classes(self) -> list[Any]:
        """The classes, in the order of the columns of `probabilities`."""
        return list(self._fact("classes"))

    @cached_property
    def probabilities(self) -> "NDArray[Any]":
        """A row for each series, and a column for each class."""
        flat: NDArray[Any] = self.table["probabilities"].combine_chunks().flatten().to_numpy(zero_copy_only=False)
        return flat.reshape(len(self), -1)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.labels)

    def __getitem__(self, row: int) -> Any:
        return self.labels[row]
