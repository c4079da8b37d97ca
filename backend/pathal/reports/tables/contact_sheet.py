"""The contact sheet: each slide's tissue and what was left out, the most doubtful first."""

from dataclasses import dataclass

from sqlalchemy import exists, select

from pathal.core.schemas import Line
from pathal.platform.listing import Listing, matching
from pathal.platform.models.projects import Project
from pathal.platform.search import Search, mentioning
from pathal.study.cohort.tissue import SheetRow
from pathal.study.models.slides import HAS_FINDINGS, Patient, Slide, SlideState, TissueCorrection

_CORRECTED = exists().where(
    TissueCorrection.slide_id == Slide.id, TissueCorrection.content_hash == Slide.content_hash
)


@dataclass(frozen=True)
class SheetFilter:
    search: Search = None
    state: SlideState | None = None
    has_findings: bool | None = None
    corrected: bool | None = None
    site: Line | None = None
    scanner: Line | None = None


def sheet_table(project: Project, wanted: SheetFilter) -> Listing[SheetRow]:
    filters = matching(
        (Slide.state, wanted.state),
        (HAS_FINDINGS, wanted.has_findings),
        (_CORRECTED, wanted.corrected),
        (Slide.site, wanted.site),
        (Slide.scanner, wanted.scanner),
    )
    query = (
        select(Slide.id, Slide.file, Slide.doubt, Slide.tissue_mm2, Slide.tissue_share)
        .add_columns(Slide.left_out, Slide.state, Slide.stale, Slide.problem, Slide.findings)
        .add_columns(Slide.width, Slide.height, Slide.picture.label("picture_version"))
        .add_columns(_CORRECTED.label("corrected"))
        .outerjoin_from(Slide, Patient)
        .where(Slide.project == project, *filters)
        .where(*mentioning(wanted.search, Slide.file, Patient.identifier, Slide.site))
        .order_by(Slide.doubt.desc().nulls_last(), Slide.file, Slide.id)
    )
    return Listing("tissue", SheetRow, query)
