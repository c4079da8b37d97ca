from typing import Annotated

from fastapi import APIRouter, Depends, Response

from pathal.api.access import Admin, Db
from pathal.api.paging import Lister, Window, sends, table_file
from pathal.core.round_settings import RoundSettings
from pathal.core.schemas import Id, Page
from pathal.platform.jobs import service as jobs
from pathal.reports.site_check import RoundEvaluation, evaluate_round
from pathal.reports.tables import rounds as tables
from pathal.reports.tables.scored import scored_rows
from pathal.reports.writers import MEDIA_TYPES, Format
from pathal.study.models.rounds import Round
from pathal.study.rounds import service
from pathal.study.rounds.schemas import PoolRow, PseudoLabelRow, RoundMap, RoundSlideRow, RoundView

router = APIRouter(prefix="/projects/{name}", tags=["rounds"])


def _named_round(session: Db, admin: Admin, number: Id) -> Round:
    return service.get_round(session, admin.project, number)


NamedRound = Annotated[Round, Depends(_named_round)]


@router.post("/rounds", status_code=202)
def launch_round(session: Db, admin: Admin, body: RoundSettings | None = None) -> RoundView:
    """With too few labels to train, a round picks a diverse first batch."""
    return RoundView.of(service.launch(session, admin.user, admin.project, body or RoundSettings()))


@router.get("/rounds")
def list_rounds(session: Db, admin: Admin, window: Window) -> Page[RoundView]:
    """Oldest first."""
    rounds = session.scalars(service.newest_first(admin.project)).all()
    return window.of([RoundView.of(round_) for round_ in reversed(rounds)])


@router.get("/rounds/{number}")
def get_round(round_: NamedRound) -> RoundView:
    return RoundView.of(round_)


@router.post("/rounds/{number}/cancel")
def cancel_round(session: Db, admin: Admin, round_: NamedRound) -> RoundView:
    jobs.cancel(session, admin.user, round_.job)
    return RoundView.of(round_)


@router.post("/rounds/{number}/retry", status_code=202)
def retry_round(session: Db, admin: Admin, round_: NamedRound) -> RoundView:
    """Run a failed or cancelled round again, on the labels as they are now."""
    service.retry(session, admin.user, round_)
    return RoundView.of(round_)


@router.get("/rounds/{number}/slides", response_model=Page[RoundSlideRow])
def list_round_slides(
    round_: NamedRound, lister: Lister, wanted: Annotated[tables.RoundSlideFilter, Depends()]
) -> Response:
    return lister.answer(tables.round_slides_table(round_, wanted), round_.project)


@router.get("/rounds/{number}/map")
def get_round_map(session: Db, round_: NamedRound) -> RoundMap:
    return tables.round_map(session, round_)


@router.get("/pseudo-labels", response_model=Page[PseudoLabelRow])
def list_pseudo_labels(
    admin: Admin, lister: Lister, wanted: Annotated[tables.LogFilter, Depends()]
) -> Response:
    """Those that hold now. With `history=true`, the whole log."""
    return lister.answer(tables.pseudo_labels_table(admin.project, wanted), admin.project)


@router.get("/noisy-pool", response_model=Page[PoolRow])
def list_noisy_pool(
    admin: Admin, lister: Lister, wanted: Annotated[tables.LogFilter, Depends()]
) -> Response:
    """The slides that are in the pool now. With `history=true`, every stay, with its exit."""
    return lister.answer(tables.pool_table(admin.project, wanted), admin.project)


@router.get("/rounds/{number}/evaluation")
def get_round_evaluation(session: Db, round_: NamedRound) -> RoundEvaluation:
    """The test set's figures and curves, and the site check."""
    return evaluate_round(session, round_)


@router.get("/rounds/{number}/scored", **sends(*MEDIA_TYPES.values()))
def download_scored_slides(
    session: Db, admin: Admin, number: Id, download: Format = "json"
) -> Response:
    """Each held-out slide that its model was scored on, with its label and probabilities."""
    rows = scored_rows(session, service.trained_round(session, admin.project, number))
    return table_file(session, admin.user, admin.project, rows, download)
