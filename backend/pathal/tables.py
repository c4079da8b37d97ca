"""Every table, gathered for the ORM and for migrations."""

import pathal.accounts.models
import pathal.audit.models
import pathal.erasure.models
import pathal.grading.models
import pathal.jobs.models
import pathal.predictions.models
import pathal.projects.models
import pathal.review.models
import pathal.rounds.models
import pathal.slides.models
import pathal.studies.models  # noqa: F401
from pathal.columns import Base

metadata = Base.metadata
