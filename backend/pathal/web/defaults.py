"""What the server takes when a request leaves something out. The admins' forms start from it."""

from fastapi import APIRouter

from pathal.projects.options import ProjectOptions
from pathal.rounds.settings import STRATEGIES, RoundSettings, Strategy
from pathal.schemas import Output
from pathal.studies.schemas import NewSpotCheck, NewStudy
from pathal.web.access import CurrentUser

router = APIRouter(tags=["projects"])


class Defaults(Output):
    options: ProjectOptions = ProjectOptions()
    round: RoundSettings = RoundSettings()
    strategies: dict[str, Strategy] = STRATEGIES
    reader_study: NewStudy = NewStudy()
    spot_check: NewSpotCheck = NewSpotCheck()


@router.get("/defaults")
async def get_defaults(_: CurrentUser) -> Defaults:
    return Defaults()
