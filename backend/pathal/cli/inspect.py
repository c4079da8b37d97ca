"""`pathal inspect`: what the product sees in one file."""

from dataclasses import asdict
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pathal.cli.output import JsonFlag, report
from pathal.core.errors import PathalError

if TYPE_CHECKING:
    from pathal.core.slide_facts import SlideFacts
    from pathal_worker.tissue.survey import Survey


def inspect(
    file: Annotated[Path, typer.Argument(help="A whole slide or a plain image.")],
    picture: Annotated[
        Path | None,
        typer.Option(metavar="PNG", help="Draw the tissue and the chosen patches here."),
    ] = None,
    mpp: Annotated[
        float | None, typer.Option(help="Microns per pixel, if the file lacks or misstates it.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show a slide's size, scale, quality findings and chosen patches."""
    from pathal.core.encoders.spec import EncodingSpec
    from pathal.core.slide_facts import SlideRequest
    from pathal.sources.imaging.formats import content_hash, find_slides
    from pathal.sources.imaging.opening import explaining_failures
    from pathal_worker.tissue.isolation import IsolatedReader

    # A DICOM series is usually thought of as its folder.
    if file.is_dir() and len(slides := find_slides(file)) == 1:
        file = slides[0]
    if picture and picture.exists() and file.exists() and picture.samefile(file):
        raise PathalError("--picture names the slide itself. Choose another file.")
    try:
        with explaining_failures(file):
            content = content_hash(file)
        survey = IsolatedReader().survey(SlideRequest(file, mpp), EncodingSpec(), content)
    except PathalError as error:
        raise PathalError(f"{file}: {error}") from error
    if picture:
        _save_picture(file, survey, picture)
    facts = survey.facts
    result = asdict(facts) | {"patches": len(facts.patches), "patch_boxes": facts.patches}
    report(result | {"usable": facts.problem is None}, _describe(facts), as_json=as_json)


def _save_picture(file: Path, survey: "Survey", destination: Path) -> None:
    from PIL import Image

    from pathal.sources.imaging.opening import open_slide

    image = (
        Image.open(BytesIO(survey.picture)) if survey.picture else open_slide(file).thumbnail(1200)
    )
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        image.save(destination, "PNG")
    except OSError as error:
        raise PathalError(f"Cannot write {destination}: {error.strerror}.") from error


def _describe(facts: "SlideFacts") -> str:
    kind = "Whole slide" if facts.whole_slide else "Plain image"
    scale = f"{facts.mpp:.4g} µm a pixel" if facts.mpp else "scale unknown"
    patches = f"Patches: {len(facts.patches)}"
    if facts.whole_slide and facts.patches:
        patches += f", over {facts.tissue_share:.0%} of the tissue"
    findings = [f"{'Unusable' if f.blocking else 'Note'}: {f.message}" for f in facts.findings]
    return "\n".join(
        [f"{kind}, {facts.width} × {facts.height} pixels, {scale}", patches, *findings]
    )
