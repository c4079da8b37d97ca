"""The settings that had an effect on a round or on the study before it, and no others."""

from collections import defaultdict
from datetime import datetime
from importlib.metadata import version

from sqlalchemy import ColumnElement, exists, func, select

from pathal.core.encoders.presets import find_preset
from pathal.core.project_options import ProjectOptions
from pathal.core.round_settings import RoundSettings
from pathal.platform.database import Session
from pathal.platform.models.audit_log import AuditEvent
from pathal.platform.models.projects import Project
from pathal.reports.html.page import Table
from pathal.reports.wording import facts
from pathal.study.models.labelling import QueueEntry, Reading, Reason
from pathal.study.models.reviews import Review
from pathal.study.models.rounds import Round, RoundSlide
from pathal.study.models.slides import Case, Slide


def round_tables(session: Session, round_: Round) -> list[Table]:
    assert round_.metrics is not None
    settings, spec = round_.settings, round_.encoding
    its_slides = exists().where(RoundSlide.round_id == round_.id, RoundSlide.slide_id == Slide.id)
    is_tiled = session.scalar(select(its_slides.where(Slide.picture.is_not(None))))
    packages = ["pathal", "torch", "scikit-learn", "scipy", "numpy"]
    encoder: dict[str, object] = {"encoder": "None: the lab's own features were imported."}
    if spec:
        encoder = spec.model_dump(include={"encoder", "patch_size_px"})
        packages.append("timm")
        if is_tiled:  # A plain image is one patch, whatever its scale.
            encoder = spec.model_dump() | {"max_patches": spec.max_patches or "all tissue"}
            packages.append("openslide-python")
        if preset := find_preset(spec.encoder):
            encoder |= preset.model_dump(include={"source", "licence"})
    recipe = settings.recipe.model_dump(exclude_none=True)
    return [
        facts("Encoder", encoder),
        facts(f"Round {round_.number}", in_effect(settings, round_.metrics.training_slides)),
        *([facts("Fine-tuning", recipe)] if settings.engine == "finetune" else []),
        facts("Version at export", {package: version(package) for package in packages}),
    ]


def in_effect(settings: RoundSettings, training_slides: int) -> dict[str, object]:
    """The sets' sizes are the most slides that the round could take."""
    informative, confident, noisy = settings.set_sizes(training_slides)
    by_evidence = settings.learner_name == "attention" and bool(confident or noisy)
    used = {
        "learner": (settings.learner_name, True),
        "engine": (settings.engine, True),
        "strategy": (settings.strategy, informative),
        "informative": (informative, informative),
        "confident": (confident, confident),
        "noisy": (noisy, noisy),
        "patient_aware": (settings.patient_aware, informative and settings.patient_aware != "off"),
        "o2u": (settings.o2u, by_evidence or (settings.is_pathal and informative)),
        "curriculum": (settings.curriculum, by_evidence),
        "seed": (settings.seed, True),
    }
    return {name: value for name, (value, counts) in used.items() if counts}


def option_tables(session: Session, project: Project, until: datetime) -> list[Table]:
    """Each value that an option has had, by the audit log."""

    def has(table: type[Reading | Review | QueueEntry], *more: ColumnElement[bool]) -> bool:
        own = table.project_id == project.id, table.created_at < until
        return bool(session.scalar(select(exists().where(*own, *more))))

    values = _history(session, project, until)
    was_read = has(Reading, Reading.user_id.is_not(None))
    slides = session.scalars(select(func.count(Slide.id)).filter_by(project_id=project.id)).one()
    share = max(values["test_share"] + values["sealed_share"])
    in_cases = session.scalar(select(exists().where(Case.project_id == project.id)))
    counts = {
        "readings_per_slide": was_read,
        "double_read_share": was_read and 1 in values["readings_per_slide"],
        "show_model_after_answer": was_read,
        "queue_cases_together": was_read and in_cases,
        "allow_self_review": has(Review),
        "controls_per_flag": has(QueueEntry, QueueEntry.reason == Reason.FLAGGED),
        "test_share": True,
        "sealed_share": True,
        "max_held_out_slides": share * slides > min(values["max_held_out_slides"]),
    }
    used = {
        name: ", then ".join(map(str, values[name]))
        for name, counted in counts.items()
        if counted and any(values[name])
    }
    return [facts("Project", used)] if used else []


def _history(session: Session, project: Project, until: datetime) -> dict[str, list[float]]:
    changes = session.scalars(
        select(AuditEvent.detail)
        .where(AuditEvent.project_id == project.id, AuditEvent.at < until)
        .where(AuditEvent.action.in_(("project.created", "project.changed")))
        .order_by(AuditEvent.id)
    ).all()
    values, options = defaultdict[str, list[float]](list), ProjectOptions().model_dump()
    for change in changes or [{"options": project.options.model_dump()}]:
        options |= change.get("options", {})
        for name, value in options.items():
            if values[name][-1:] != [value]:
                values[name].append(value)
    return values
