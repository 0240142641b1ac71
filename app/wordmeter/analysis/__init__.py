"""What can be found out with words."""

from wordmeter.analysis.evaluation import Evaluation, evaluate

__all__ = ["Evaluation", "evaluate"]
