"""What the server says about the things that it keeps."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Record(BaseModel):
    """A reply. Fields that only a newer server has are kept."""

    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)


class Identified(Record):
    """A record that stands for its id, wherever one is asked for."""

    id: str

    def __str__(self) -> str:
        return self.id


class Dataset(Identified):
    """A stored batch of series. Just after its upload, `report` says how it was read."""

    name: str | None
    created_at: datetime
    n_series: int
    n_readings: int
    labelled: bool
    unit: str | None
    timezone: str | None
    step: float | None
    report: dict[str, Any] | None = Field(None, repr=False)


class Series(Record):
    """One series of a data set."""

    id: str
    values: list[float | None] = Field(repr=False)
    total: float | None
    label: str | int | None = None
    group: str | None = None
    start: datetime | None = None
    timestamps: list[float] | list[datetime] | None = Field(None, repr=False)


class DryRun(Record):
    """What an upload would have stored."""

    n_series: int
    report: dict[str, Any] | None
    preview: list[Series]


class Erased(Record):
    """How many series went from data sets, and how many words from collections."""

    n_series: int
    n_words: int


class Job(Identified):
    """Work that a worker does. `waiting_for` says why a queued one cannot start."""

    kind: str
    status: Status
    progress: float
    result: dict[str, Any] | None
    error: str | None
    waiting_for: str | None = None
    request: dict[str, Any] = Field(repr=False)
    queue: str = Field(repr=False)
    attempt: int = Field(repr=False)
    created_at: datetime = Field(repr=False)
    started_at: datetime | None = Field(repr=False)
    finished_at: datetime | None = Field(repr=False)


class Model(Record):
    """A name, with its versions and aliases."""

    name: str
    versions: list[int]
    aliases: dict[str, int]

    def __str__(self) -> str:
        return self.name


class Version(Record):
    """One learned model. It stands for `name@3`, wherever a model is asked for. Lists leave out its `meaning`."""

    model: str
    version: int
    aliases: list[str]
    kind: str
    params: dict[str, Any]
    metrics: dict[str, Any] = Field(repr=False)
    dataset: str | None
    job: str | None
    created_at: datetime
    meaning: dict[str, Any] | None = Field(None, repr=False)

    def __str__(self) -> str:
        return f"{self.model}@{self.version}"


class Alias(Record):
    """A name for a version."""

    model: str
    alias: str
    version: int

    def __str__(self) -> str:
        return f"{self.model}@{self.alias}"


class Score(Record):
    """How one representation did in an evaluation."""

    auc: float
    compression: float
    word_size: int
    alphabet_size: int


class Evaluation(Record):
    """The scores of SAXO, SAX, Hybrid and two baselines on one split."""

    n_train: int
    n_test: int
    n_unlabelled: int
    methods: dict[str, Score]


class Drift(Record):
    """How far series have moved from those that a model learned. The route's other fields are attributes too."""

    drifted: bool
    summary: str
    direction: Literal["up", "down", "steady"]
    positions: list[dict[str, Any]] = Field(repr=False)


Ref = str | Version | Alias | Model
