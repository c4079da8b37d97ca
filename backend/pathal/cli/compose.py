"""`pathal compose`: build an ordinal, slide-level benchmark from graded patches."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from pathal.cli.cohort_options import echo_remarks
from pathal.cli.output import JsonFlag, progress_bar, report
from pathal.core.errors import PathalError


def compose(
    manifest: Annotated[
        Path, typer.Argument(help="Patches labelled benign, gleason3, gleason4 and gleason5.")
    ],
    out: Annotated[Path, typer.Option(help="A new folder for the slides and their manifest.")],
    count: Annotated[int, typer.Option(min=1, max=99_999, help="How many biopsies.")] = 1000,
    source_mpp: Annotated[
        float, typer.Option(min=0.05, max=2, help="The patches' microns per pixel.")
    ] = 0.23,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Piece needle biopsies together from graded prostate patches, for `pathal simulate`."""
    from pathal.sources.manifests import read_cohort
    from pathal_worker.synthetic.composites import SOURCE_SCHEME, write_composites

    if out.is_file() or (out / "manifest.csv").exists():
        raise PathalError(f"{out} is already in use. Give a new folder with --out.")
    sources = read_cohort(None, manifest, SOURCE_SCHEME)
    echo_remarks(sources)
    with progress_bar() as progress:
        composites = write_composites(
            sources.entries, out, count=count, source_mpp=source_mpp, seed=seed, progress=progress
        )
    written = out / "manifest.csv"
    scores = Counter(sorted(composite.label for composite in composites))
    report(
        {"manifest": str(written), "slides": len(composites), "scores": scores},
        f"Wrote {len(composites):,} composites. Next: pathal simulate {written}",
        as_json=as_json,
    )
