"""The kinds of model that the service can learn. A new kind is one class, and one entry here."""

from wordmeter.estimator import Model
from wordmeter.hcw import HCW
from wordmeter.sax.model import SAX
from wordmeter.saxo import SAXO, Hybrid
from wordmeter.synthetic import household_days

KINDS: dict[str, type[Model]] = {model.kind: model for model in (SAXO, SAX, Hybrid, HCW)}


def warm_up_serving() -> None:
    """Load, or compile, every kernel that using a model can need."""
    for model in KINDS.values():
        model.warm_up()


def warm_up_learning() -> None:
    """The same for the search that SAXO and Hybrid learn by."""
    days = household_days(n_homes=6, n_days=4)
    SAXO(word_size=2).fit(days).transform(days)
