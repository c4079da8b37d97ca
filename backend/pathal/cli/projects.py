from collections import Counter
from itertools import product
from typing import TYPE_CHECKING, Annotated

import typer

from pathal.cli.cohort_options import MAX_PROBLEMS_SHOWN
from pathal.cli.common import ProjectArgument, given, transaction
from pathal.cli.comparing import describe_comparison
from pathal.cli.output import JsonFlag, progress_bar, report
from pathal.core.errors import PathalError

if TYPE_CHECKING:
    from pathal.core.encoders.spec import EncodingSpec

app = typer.Typer(help="Create, change, archive and delete projects.", no_args_is_help=True)

EncoderOption = Annotated[
    str | None, typer.Option(help="A preset, a timm model, a Hugging Face id or a folder.")
]
PatchMppOption = Annotated[float | None, typer.Option(help="Microns per pixel of a patch.")]
MaxPatchesOption = Annotated[
    int | None, typer.Option(min=0, help="Patches kept for each slide; 0 keeps all tissue.")
]


def _encoding(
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
    return EncodingSpec.model_validate(kept | _encoding(encoder, patch_mpp, max_patches))


@app.command()
def create(
    name: str,
    labels: Annotated[str, typer.Option(help="'isup', or classes such as a,b,c.")],
    ordinal: Annotated[
        bool, typer.Option("--ordinal", help="The classes are grades, lowest first.")
    ] = False,
    test_share: Annotated[float | None, typer.Option(help="Of patients; 0.1 if unset.")] = None,
    sealed_share: Annotated[float | None, typer.Option(help="Of patients, scored once.")] = None,
    readings_per_slide: Annotated[int | None, typer.Option(help="1 if unset.")] = None,
    double_read_share: Annotated[float | None, typer.Option(help="Of slides.")] = None,
    encoder: EncoderOption = None,
    patch_mpp: PatchMppOption = None,
    max_patches: MaxPatchesOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Create a project. Its classes and settings can be changed later."""
    from pathal.core.encoders.spec import EncodingSpec
    from pathal.core.labels import LabelScheme
    from pathal.core.project_options import ProjectOptions
    from pathal.study.projects import create_project

    scheme = LabelScheme.from_text(labels, ordinal=ordinal)
    options = ProjectOptions.model_validate(
        given(
            test_share=test_share,
            sealed_share=sealed_share,
            readings_per_slide=readings_per_slide,
            double_read_share=double_read_share,
        )
    )
    encoding = EncodingSpec.model_validate(_encoding(encoder, patch_mpp, max_patches))
    with transaction() as session:
        create_project(session, None, name, scheme, options, encoding)
    result = {"name": name, "scheme": scheme.model_dump()}
    report(result, f"Created '{name}', with {scheme.describe()}.", as_json=as_json)


@app.command("list")
def list_projects(as_json: JsonFlag = False) -> None:
    """Name the projects."""
    from pathal.platform.projects import EVERY_PROJECT

    with transaction() as session:
        found = session.scalars(EVERY_PROJECT).all()
    archived = [each.name for each in found if each.archived_at]
    lines = (f"{each.name} (archived)" if each.archived_at else each.name for each in found)
    result = {"projects": [each.name for each in found], "archived": archived}
    report(result, "\n".join(lines) or "There are no projects.", as_json=as_json)


@app.command()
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

    from pathal.cli.waiting import owning_jobs, wait_for
    from pathal.platform.database import Database
    from pathal.platform.jobs.service import unfinished
    from pathal.platform.models.jobs import JobKind
    from pathal.platform.projects import get_project
    from pathal.study.cohort.encoding import change_encoding
    from pathal.study.models.slides import Slide

    database = Database.open()
    with owning_jobs(database), progress_bar() as progress:
        with database.transaction() as session:
            project = get_project(session, name)
            if project.encoding is None and not encoder:
                raise PathalError(
                    "This project uses the lab's own features. Import them again to mend them, or "
                    "give --encoder to use that in their place."
                )
            spec = _in_place_of(project.encoding, encoder, patch_mpp, max_patches)
            change_encoding(session, None, project, spec)
            chunks = [job.id for job in unfinished(session, project, JobKind.ENCODE)]
        wait_for(database, chunks, progress)
    with database.transaction() as session:
        problems = session.scalars(select(Slide.problem).filter_by(project_id=project.id)).all()
    causes = Counter(filter(None, problems))
    for cause, count in causes.most_common(MAX_PROBLEMS_SHOWN):
        typer.echo(f"{count:,} not used: {cause}", err=True)
    encoded = len(problems) - causes.total()
    if problems and not encoded:
        raise PathalError("No slide can be used. The causes are listed above.")
    typer.echo(f"{encoded:,} of {len(problems):,} slides are encoded with {spec.encoder}.")


@app.command()
def compare(
    name: ProjectArgument,
    encoder: Annotated[
        list[str] | None, typer.Option(help="An encoder to try, as for `encode`. Repeatable.")
    ] = None,
    patch_mpp: Annotated[
        list[float] | None, typer.Option(help="A scale at which to try each. Repeatable.")
    ] = None,
    max_patches: MaxPatchesOption = None,
    question: Annotated[str | None, typer.Option(help="Its key; the first if unset.")] = None,
    max_slides: Annotated[
        int | None, typer.Option(help="Use at most this many labelled slides; 2000 if unset.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare other encoders with the one in use, on the training labels so far."""
    from pathal.cli.waiting import owning_jobs, wait_for
    from pathal.platform.database import Database
    from pathal.platform.projects import get_project
    from pathal.study.comparisons.schemas import ComparisonRequest
    from pathal.study.comparisons.service import get_comparison, start_comparison

    if not (encoder or patch_mpp or max_patches is not None):
        raise PathalError("Say what to try, with --encoder, --patch-mpp or --max-patches.")
    tried = product(encoder or (None,), patch_mpp or (None,))
    database = Database.open()
    with owning_jobs(database), progress_bar() as progress:
        with database.transaction() as session:
            project = get_project(session, name)
            specs = [_in_place_of(project.encoding, *each, max_patches) for each in tried]
            asked = given(encoders=specs, question=question, max_slides=max_slides)
            job = start_comparison(session, None, project, ComparisonRequest.model_validate(asked))
        wait_for(database, [job.id], progress)
    with database.transaction() as session:
        result = get_comparison(session, get_project(session, name), job.id).result
    assert result is not None
    report(result.model_dump(), describe_comparison(name, result), as_json=as_json)
