"""What can be found out with words."""

from wordmeter.analysis.collection import Collection
from wordmeter.analysis.evaluation import Evaluation, evaluate

__all__ = ["Collection", "Evaluation", "evaluate"]
