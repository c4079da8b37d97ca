"""Choosing, comparing and changing a project's encoder."""

import shlex
from collections import Counter
from itertools import product
from typing import TYPE_CHECKING, Annotated

import typer

from pathal.cli.cohort_options import MAX_PROBLEMS_SHOWN
from pathal.cli.common import ProjectArgument, QuestionOption, given, in_project, transaction
from pathal.cli.output import JsonFlag, report
from pathal.core.errors import PathalError

if TYPE_CHECKING:
    from pathal.core.encoders.spec import EncodingSpec
    from pathal.study.comparisons.schemas import ComparedEncoder, Comparison

EncoderOption = Annotated[
    str | None, typer.Option(help="A preset, a timm model, a Hugging Face id or a folder.")
]
PatchMppOption = Annotated[float | None, typer.Option(help="Microns per pixel of a patch.")]
MaxPatchesOption = Annotated[
    int | None, typer.Option(min=0, help="Patches kept for each slide; 0 keeps all tissue.")
]


def given_encoding(
    encoder: str | None, patch_mpp: float | None, max_patches: int | None
) -> dict[str, object]:
    patches = {} if max_patches is None else {"max_patches": max_patches or None}
    return given(encoder=encoder, patch_mpp=patch_mpp) | patches


def _in_place_of(
    present: "EncodingSpec | None",
    encoder: str | None,
    patch_mpp: float | None,
    max_patches: int | None,
) -> "EncodingSpec":
    from pathal.core.encoders.spec import EncodingSpec

    # A new encoder brings its own scale and size.
    kept = present.model_dump() if present and not encoder else {}
    return EncodingSpec.model_validate(kept | given_encoding(encoder, patch_mpp, max_patches))


def encode(
    name: ProjectArgument,
    encoder: EncoderOption = None,
    patch_mpp: PatchMppOption = None,
    max_patches: MaxPatchesOption = None,
) -> None:
    """Change the encoder and encode the slides again. Every label is kept.

    With no option it mends: missing features are made again, and files that are back are read.
    """
    from sqlalchemy import select

    from pathal.cli.waiting import awaiting_jobs
    from pathal.platform.jobs.service import unfinished
    from pathal.platform.models.jobs import JobKind
    from pathal.study.cohort.encoding import change_encoding
    from pathal.study.models.slides import Slide

    with awaiting_jobs(name) as (session, project, awaited):
        if project.encoding is None and not encoder:
            raise PathalError(
                "This project uses the lab's own features. Import them again to mend them, or "
                "give --encoder to use that in their place."
            )
        spec = _in_place_of(project.encoding, encoder, patch_mpp, max_patches)
        change_encoding(session, None, project, spec)
        awaited += unfinished(session, project, JobKind.ENCODE)
    with transaction() as session:
        problems = session.scalars(select(Slide.problem).filter_by(project_id=project.id)).all()
    causes = Counter(filter(None, problems))
    for cause, count in causes.most_common(MAX_PROBLEMS_SHOWN):
        typer.echo(f"{count:,} not used: {cause}", err=True)
    encoded = len(problems) - causes.total()
    if problems and not encoded:
        raise PathalError("No slide can be used. The causes are listed above.")
    typer.echo(f"{encoded:,} of {len(problems):,} slides are encoded with {spec.encoder}.")


def compare(
    name: ProjectArgument,
    encoder: Annotated[
        list[str] | None, typer.Option(help="An encoder to try, as for `encode`. Repeatable.")
    ] = None,
    patch_mpp: Annotated[
        list[float] | None, typer.Option(help="A scale at which to try each. Repeatable.")
    ] = None,
    max_patches: MaxPatchesOption = None,
    question: QuestionOption = None,
    max_slides: Annotated[
        int | None, typer.Option(help="Use at most this many labelled slides; 2000 if unset.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare other encoders with the one in use, on the training labels so far."""
    from pathal.cli.waiting import awaiting_jobs
    from pathal.study.comparisons.schemas import ComparisonRequest
    from pathal.study.comparisons.service import get_comparison, start_comparison

    if not (encoder or patch_mpp or max_patches is not None):
        raise PathalError("Say what to try, with --encoder, --patch-mpp or --max-patches.")
    tried = product(encoder or (None,), patch_mpp or (None,))
    with awaiting_jobs(name) as (session, project, awaited):
        specs = [_in_place_of(project.encoding, *each, max_patches) for each in tried]
        asked = given(encoders=specs, question=question, max_slides=max_slides)
        job = start_comparison(session, None, project, ComparisonRequest.model_validate(asked))
        awaited.append(job)
    with in_project(name) as (session, project):
        result = get_comparison(session, project, job.id).result
    assert result is not None
    report(result.model_dump(), _describe(name, result), as_json=as_json)


def _describe(project: str, comparison: "Comparison") -> str:
    from pathal.study.comparisons.schemas import FOLDS

    lines = [
        f"{comparison.question}: {FOLDS}-fold cross-validation on {comparison.slides:,} labelled "
        f"training slides of {comparison.patients:,} patients, with 95% intervals.",
        *comparison.notes,
    ]
    for each in comparison.encoders:
        lines += ["", _name(each.encoding), *(f"  {line}" for line in _findings(project, each))]
    return "\n".join(lines)


def _name(spec: "EncodingSpec | None") -> str:
    return f"{spec.encoder} at {spec.patch_mpp:g} µm a pixel" if spec else "The lab's own features"


def _findings(project: str, compared: "ComparedEncoder") -> list[str]:
    from pathal.reports.wording import estimate

    score, gain, spec = compared.score, compared.gain, compared.encoding
    if score is None:
        return [str(compared.problem)]
    metric = "QWK" if score.metric == "qwk" else "Accuracy"
    scored = f"{metric} {estimate(score.value, score.low, score.high)}"
    if gain is None or spec is None:
        return [scored, "In use."]
    verdict = {"better": "Better", "worse": "Worse", "unclear": "No clear difference"}
    interval = "" if gain.low is None else f" ({gain.low:+.3f} to {gain.high:+.3f})"
    options = ["--encoder", spec.encoder, "--patch-mpp", f"{spec.patch_mpp:g}"]
    options += ["--max-patches", str(spec.max_patches)] if spec.max_patches else []
    return [
        scored,
        f"{verdict[gain.verdict]}: {gain.value:+.3f}{interval}",
        f"To change to it: pathal project encode {shlex.join([project, *options])}",
    ]
