"""What both the study report and the model card say of a round's model."""

from collections import Counter
from importlib.metadata import version

from sqlalchemy import func, select

from pathal.core.encoders.presets import find_preset
from pathal.core.encoders.spec import EncodingSpec
from pathal.core.labels import class_name
from pathal.platform.database import Session
from pathal.platform.models.audit_log import AuditEvent
from pathal.platform.models.projects import Project
from pathal.reports.html.page import Section, Table
from pathal.reports.wording import counts, estimate, facts
from pathal.study.models.rounds import Round, RoundSlide
from pathal.study.models.scores import HeldOutResult
from pathal.study.models.slides import Slide
from pathal.study.samples.sealed_set import sealed_set

_PACKAGES = ("pathal", "torch", "timm", "openslide-python", "scikit-learn", "numpy")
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
    return Section(
        "Training data",
        f"Round {round_.number}'s model was trained on {len(trained):,} slides of "
        f"{len({slide.patient_id for slide in trained}):,} patients, out of a training set of "
        f"{round_.metrics.training_slides:,} slides. Their labels took "
        f"{round_.metrics.readings_used:,} readings, imported labels included. "
        f"Sites: {', '.join(sites) or 'not recorded'}.",
        tables=[Table(["Class", "People's labels", "Pseudo-labels"], rows)],
    )


def score_table(result: HeldOutResult) -> list[Table]:
    """Empty without a score."""
    if result.score is None:
        return []
    parts = {
        "All": result.score,
        **{f"Site {name}": score for name, score in result.by_site.items()},
        **{f"Scanner {name}": score for name, score in result.by_scanner.items()},
    }
    rows = [
        [*counts(name, score.slides), estimate(score.value, score.low, score.high)]
        for name, score in parts.items()
    ]
    metric = "Quadratic weighted kappa" if result.score.metric == "qwk" else "Accuracy"
    return [Table(["Scored", "Slides", f"{metric} (95% interval)"], rows)]


def sealed_score(session: Session, project: Project) -> list[Section]:
    """Empty for a project without a sealed set."""
    sealed = sealed_set(session, project)
    if sealed.result is None:
        waiting = f"The {sealed.slides:,} sealed slides have not been scored. Run no model on them."
        return [Section("Sealed set", waiting)] if sealed.slides else []
    assert sealed.job is not None
    downloads = select(func.count()).where(
        AuditEvent.project_id == project.id,
        (AuditEvent.subject == "model") & (AuditEvent.action == "export"),
        AuditEvent.at < sealed.job.created_at,
    )
    text = (
        f"It was scored once, with round {sealed.round}'s model. {sealed.result.describe()} "
        f"Model files exported before then, whose use pathal cannot see: "
        f"{session.scalar(downloads):,}."
    )
    return [Section("Sealed set", text, tables=score_table(sealed.result))]


def settings_tables(round_: Round) -> list[Table]:
    settings = round_.settings
    finetuned = settings.engine == "finetune"
    recipe = [facts("Fine-tuning", settings.recipe.model_dump())] if finetuned else []
    return [
        facts("Encoder", _encoder(round_.encoding)),
        facts(f"Round {round_.number}", settings.model_dump(exclude={"recipe"}, exclude_none=True)),
        *recipe,
        facts("Version at export", {package: version(package) for package in _PACKAGES}),
    ]


def _encoder(spec: EncodingSpec | None) -> dict[str, object]:
    if spec is None:
        return {"encoder": "None: the lab's own features were imported."}
    about = spec.model_dump() | {"max_patches": spec.max_patches or "all tissue"}
    preset = find_preset(spec.encoder)
    return about | (preset.model_dump(include={"source", "licence"}) if preset else {})
