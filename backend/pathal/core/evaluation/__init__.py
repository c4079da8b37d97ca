"""Everything that is said of a model's answers against people's labels, for any set of slides."""

from pathal.core.evaluation.answers import Answers
from pathal.core.evaluation.evaluating import evaluate
from pathal.core.evaluation.schemas import Evaluation

__all__ = ["Answers", "Evaluation", "evaluate"]
