"""The mathematics of finishing a cohort, for live goals and the simulator alike.

After each round `plan` says how many slides to read next, or that it is time to `freeze` the model
and draw a sample. From then on `assess` says which of the model's labels are accepted, which slides
are still to be read, and whether the goal is met. `class_shares` describes the result.
"""

from pathal.core.finishing.attempt import Assessment, Attempt, Design, Outcome, assess, outcomes_of
from pathal.core.finishing.forecast import Forecast, forecast_check
from pathal.core.finishing.goal import CONFIDENCE, UNREAD, ErrorKind, Goal, Knowledge, least_batch
from pathal.core.finishing.planner import Plan, freeze, is_worth_retrying, plan
from pathal.core.finishing.shares import ClassShare, class_shares

__all__ = [
    "CONFIDENCE",
    "UNREAD",
    "Assessment",
    "Attempt",
    "ClassShare",
    "Design",
    "ErrorKind",
    "Forecast",
    "Goal",
    "Knowledge",
    "Outcome",
    "Plan",
    "assess",
    "class_shares",
    "forecast_check",
    "freeze",
    "is_worth_retrying",
    "least_batch",
    "outcomes_of",
    "plan",
]
