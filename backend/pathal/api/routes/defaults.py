"""What the server takes when a request leaves something out. The admins' forms start from it."""

from fastapi import APIRouter

from pathal.api.access import CurrentUser
from pathal.core.project_options import ProjectOptions
from pathal.core.round_settings import LEARNERS, STRATEGIES, Learner, RoundSettings, Strategy
from pathal.core.schemas import Output
from pathal.study.samples.schemas import NewSpotCheck, NewStudy

router = APIRouter(tags=["projects"])


class Defaults(Output):
    options: ProjectOptions = ProjectOptions()
    round: RoundSettings = RoundSettings()
    strategies: dict[str, Strategy] = STRATEGIES
    learners: dict[str, Learner] = LEARNERS
    reader_study: NewStudy = NewStudy()
    spot_check: NewSpotCheck = NewSpotCheck()


@router.get("/defaults")
async def get_defaults(_: CurrentUser) -> Defaults:
    return Defaults()
