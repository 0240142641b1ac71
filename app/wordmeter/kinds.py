"""The kinds of model that the service can learn. A new kind is one class, and one entry here."""

from wordmeter.estimator import Model
from wordmeter.sax import SAX
from wordmeter.saxo import SAXO, Hybrid

KINDS: dict[str, type[Model]] = {model.kind: model for model in (SAXO, SAX, Hybrid)}
