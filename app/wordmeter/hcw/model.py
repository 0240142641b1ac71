"""The HCW estimator."""

from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field
from sklearn.base import ClassifierMixin

from wordmeter.errors import InputError, TooLargeError
from wordmeter.estimator import Model, Progress, RandomState, State, on_one_step, unwatched
from wordmeter.hcw import report, warming
from wordmeter.hcw.features import Extractor, in_chunks
from wordmeter.hcw.fusion import Fusion, Method
from wordmeter.hcw.labels import as_tags, class_array, read_lesson
from wordmeter.hcw.lesson import Lesson
from wordmeter.hcw.members import MEMBERS, Name
from wordmeter.hcw.signals import Preparer, Signals, has_readings, unpadded
from wordmeter.kernels import Floats
from wordmeter.series import Batch, SeriesLike
from wordmeter.series.batch import require_readings
from wordmeter.series.domain import Domain
from wordmeter.series.ids import by_meter, named_by_meter
from wordmeter.series.timeline import Timeline

# Training holds about 100 kB of features for each series.
MAX_SERIES = 100_000
EVERY_MEMBER = get_args(Name)

Preset = Annotated[
    Literal["default", "fast"], Field(description="`fast` has smaller members, and predicts several times as fast.")
]
Members = Annotated[
    tuple[Name, ...],
    Field(min_length=1, description='The classifiers in the stack. The paper has `["hmm", "cvaewd"]`.'),
    BeforeValidator(lambda names: tuple(names) if isinstance(names, list) else names),
    BeforeValidator(lambda names: names.split(",") if isinstance(names, str) else names),
]
FusionMethod = Annotated[
    Method, Field(description="Stack the members with an SVM or a network, weigh them for each class, or average them.")
]
LatentPenalty = Annotated[
    Literal["wasserstein", "kl"],
    Field(description="What holds CVAEWD's codes to their prior. `kl` makes it the paper's CVAE."),
]
Dropout = Annotated[float, Field(ge=0, le=0.9, description="The share of units in CVAEWD's head that each step drops.")]
L2 = Annotated[float, Field(ge=0, le=1, description="The penalty on the squared weights of CVAEWD's head.")]
Pruning = Annotated[
    float,
    Field(ge=0, le=0.5, description="The share of each class to leave out of training: the least typical, by LSH."),
]
Device = Annotated[
    Literal["auto", "cpu", "cuda"],
    Field(description="Where to train. `auto` takes a GPU if there is one. Prediction always runs on the CPU."),
]


@dataclass(repr=False, eq=False)
class HCW(ClassifierMixin, Model):  # type: ignore[misc]
    """Classifies series with a stack of hidden Markov models, a Wasserstein autoencoder and further members.

    Values are taken as they are, so their level counts. Series may differ in length and have gaps.
    """

    kind: ClassVar[str] = "hcw"
    rebuilt: ClassVar[tuple[str, ...]] = ("extractor_", "scorers_", "fusion_")

    preset: Preset = "default"
    members: Members = EVERY_MEMBER
    fusion: FusionMethod = "svm"
    latent_penalty: LatentPenalty = "wasserstein"
    dropout: Dropout = 0.2
    l2: L2 = 0.0
    pruning: Pruning = 0.0
    device: Device = "auto"
    random_state: RandomState = 0

    def check(self, batch: Batch) -> None:
        """Refuse bad parameters, labels or groups, and a set that is too large."""
        self.checked_params()
        _training_set(batch)

    def fit(self, X: SeriesLike, y: Any = None, groups: Any = None, *, progress: Progress = unwatched) -> Self:
        """Learn from labelled series. Validation never splits a group. A batch may bring labels and groups along."""
        params, given = self.checked_params(), {"labels": y, "groups": groups}
        tags: dict[str, Any] = {name: as_tags(own, name) for name, own in given.items() if own is not None}
        batch, classes, lesson = _training_set(replace(named_by_meter(X), **tags))
        try:
            from wordmeter.hcw.training import train
        except ModuleNotFoundError as error:
            error.add_note("Training an HCW needs torch, hmmlearn and POT: install wordmeter with its hcw extra.")
            raise
        preparer = Preparer.learn(batch)
        state = train(preparer.apply(batch), lesson, params, progress)
        self.restore(state | {"domain": asdict(Domain.of(batch)), "preparer": asdict(preparer), "classes": classes})
        self._remember_columns(X)
        progress(1.0)
        return self

    @classmethod
    def warm_up(cls) -> None:
        """Load, or compile, every kernel that predicting can need."""
        warming.warm_up()

    def restore(self, state: State) -> Self:
        """Take on what `fit` learned, here or elsewhere."""
        self.classes_, members = class_array(state["classes"]), state["members"]
        self.preparer_, self.extractor_ = Preparer.restore(state["preparer"]), Extractor(state["extractor"])
        self.timeline_ = self.preparer_.timeline
        self.scorers_ = {name: MEMBERS[name].scorer(members[name]) for name in MEMBERS if name in members}
        self.fusion_ = Fusion(state["fusion"])
        counts = state["validation"]["confusion"].sum(axis=1)
        self.class_prior_ = counts / counts.sum()
        return super().restore(state)

    def predict(self, X: SeriesLike) -> NDArray[Any]:
        """Return the likeliest label of each series."""
        return np.asarray(self.answer(self.accept(X))["labels"])

    def predict_proba(self, X: SeriesLike) -> Floats:
        """Return a row of probabilities for each series, in the order of `classes_`."""
        return self.probabilities(self.accept(X))

    def probabilities(self, batch: Batch) -> Floats:
        """Return the probabilities of a batch that `accept` has returned. Long gaps speak for the classes' shares."""
        batch = unpadded(batch, self.timeline_.shortest) if self.timeline_.is_ragged else batch
        known = self.preparer_.known(batch)[:, None]
        return np.asarray(known * self.fusion_(self.member_scores(batch)) + (1 - known) * self.class_prior_)

    def answer(self, batch: Batch) -> dict[str, Any]:
        probabilities = self.probabilities(batch)
        return {"labels": self.classes_[probabilities.argmax(axis=1)], "probabilities": probabilities}

    def member_scores(self, batch: Batch) -> Floats:
        """Return the scores of an accepted batch as (series, class, member), in the order of `scorers_`."""
        scores = np.empty((len(batch), len(self.classes_), len(self.scorers_)))

        def score(rows: slice, signals: Signals) -> None:
            features = self.extractor_(signals)
            for member, (name, scorer) in enumerate(self.scorers_.items()):
                scores[rows, :, member] = scorer(features[MEMBERS[name].reads])

        in_chunks(self.preparer_.apply(batch), score)
        return scores

    def describe(self) -> report.Classes:
        """Return the classes, the confusion matrix, the ROC curves and the training curves."""
        self._require_fit()
        return report.describe(self.state_)


def _training_set(batch: Batch) -> tuple[Batch, list[Any], Lesson]:
    """Return the series that have a reading, at the step that prediction takes, with their classes and their lesson."""
    if len(batch) > MAX_SERIES:
        raise TooLargeError(
            f"There are {len(batch):,} series, and HCW learns from {MAX_SERIES:,} at most. Send a sample."
        )
    batch = by_meter(on_one_step(batch))
    classes, lesson = read_lesson(batch)
    rows = np.flatnonzero(has_readings(batch))
    require_readings(len(rows))
    if len(rows) == len(batch):
        return _at_own_lengths(batch), classes, lesson
    for label in np.setdiff1d(lesson.labels, lesson.labels[rows])[:1]:
        raise InputError(f"Every reading of the class {classes[label]!r:.60} is missing. Leave its series out.")
    return _training_set(batch.take(rows))


def _at_own_lengths(batch: Batch) -> Batch:
    """Take gaps at the end for padding, where lengths vary anyway or most series have them."""
    if (trimmed := unpadded(batch)) is batch:
        return batch
    is_padded = Timeline.of(batch).is_ragged or (trimmed.lengths < batch.lengths).mean() > 1 / 2
    return trimmed if is_padded and Timeline.of(trimmed).is_ragged else batch
