"""Finding the slides of a project that show the same image."""

from sqlalchemy import case, select

from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.sources.imaging.likeness import group_duplicates
from pathal.study.models.slides import DUPLICATE, QualityFinding, Slide


def mark_duplicates(session: Session, project: Project) -> None:
    """Point each copy at the first slide of its group. The caller holds the cohort's lock."""
    content = case((Slide.has_image, Slide.content_hash), else_=Slide.feature_key)
    slides = session.execute(
        select(Slide.id, Slide.file, Slide.duplicate_of_id, Slide.fingerprint)
        .add_columns(content.label("content_hash"))
        .where(Slide.project == project, content.is_not(None), ~Slide.companion)
        .order_by(Slide.created_at, Slide.file)
    ).all()
    groups = group_duplicates(
        [row.fingerprint or "" for row in slides], [row.content_hash or "" for row in slides]
    )
    originals = {copy: slides[min(group)] for group in groups for copy in sorted(group)[1:]}
    for index, row in enumerate(slides):
        original = originals.get(index)
        if original is None and row.duplicate_of_id is None:
            continue
        slide = session.get_one(Slide, row.id)
        findings = [finding for finding in slide.findings if finding.code != DUPLICATE]
        if original is not None:
            how = "identical to" if original.content_hash == row.content_hash else "very like"
            message = f"The image is {how} {original.file}. They share a side of every split."
            findings.append(QualityFinding(code=DUPLICATE, message=message, blocking=False))
        slide.duplicate_of_id, slide.findings = original.id if original else None, findings
