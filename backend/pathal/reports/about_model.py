"""What both the study report and the model card say of a round's model."""

from collections import Counter

from sqlalchemy import func, select

from pathal.core.evaluation.grouping import MAX_ROWS
from pathal.core.labels import class_name
from pathal.platform.database import Session
from pathal.platform.models.audit_log import AuditEvent
from pathal.platform.models.projects import Project
from pathal.reports.html.page import Section, Table
from pathal.reports.wording import counts
from pathal.study.models.rounds import Round, RoundSlide
from pathal.study.models.slides import Slide
from pathal.study.samples.sealed_set import sealed_set

_PSEUDO_LABELLED = ("pseudo_labelled", "returned")


def training_data(session: Session, round_: Round) -> Section:
    assert round_.metrics is not None
    trained = session.execute(
        select(RoundSlide.target, RoundSlide.standing, Slide.patient_id, Slide.site)
        .join(Slide)
        .where(RoundSlide.round_id == round_.id, RoundSlide.target.is_not(None))
    ).all()
    tally = Counter((slide.target, slide.standing in _PSEUDO_LABELLED) for slide in trained)
    scheme = round_.scheme
    rows = [
        counts(class_name(scheme, label), tally[label, False], tally[label, True])
        for label in scheme.classes
    ]
    sites = sorted({slide.site for slide in trained if slide.site})
    named = f"{len(sites):,}" if len(sites) > MAX_ROWS else ", ".join(sites)
    return Section(
        "Training data",
        f"Round {round_.number}'s model was trained on {len(trained):,} slides of "
        f"{len({slide.patient_id for slide in trained}):,} patients, out of a training set of "
        f"{round_.metrics.training_slides:,} slides. Their labels took "
        f"{round_.metrics.readings_used:,} readings, imported labels included. "
        f"Sites: {named or 'not recorded'}.",
        tables=[Table(["Class", "People's labels", "Pseudo-labels"], rows)],
    )


def sealed_text(session: Session, project: Project, round_: Round | None) -> str:
    """What the sealed set says of this round's model. Empty for a project without one."""
    sealed = sealed_set(session, project)
    if sealed.result is None:
        waiting = f"The {sealed.slides:,} sealed slides have not been scored. Run no model on them."
        return waiting if sealed.slides else ""
    used = f"It was scored once, with round {sealed.round}'s model."
    if round_ is None or round_.number != sealed.round:
        return f"{used} That score says nothing of this round's."
    assert sealed.job is not None
    downloads = select(func.count()).where(
        AuditEvent.project_id == project.id,
        (AuditEvent.subject == "model") & (AuditEvent.action == "export"),
        AuditEvent.at < sealed.job.created_at,
    )
    return (
        f"{used} {sealed.result.describe()} Model files exported before then, whose use pathal "
        f"cannot see: {session.scalar(downloads):,}."
    )
