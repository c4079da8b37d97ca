"""`pathal audit`: which of a cohort's labels deserve a second look?"""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pathal.cli import cohort_options as reading
from pathal.cli.common import given, refuse_overwriting
from pathal.cli.encoders import EncoderOption, PatchMppOption
from pathal.cli.output import JsonFlag, progress_bar, report
from pathal.core.errors import PathalError

if TYPE_CHECKING:
    from pathal.sources.manifests import CohortOptions


@reading.with_cohort_options
def audit(
    source: reading.SourceArgument,
    out: Annotated[Path, typer.Option(help="A .csv, .xlsx or .json file.")],
    as_json: JsonFlag = False,
    encoder: EncoderOption = None,
    patch_mpp: PatchMppOption = None,
    features: Annotated[
        Path | None, typer.Option(help="Stored features: a folder of HDF5 files, or a table.")
    ] = None,
    manifest: reading.ManifestOption = None,
    labels: reading.LabelsOption = None,
    ordinal: reading.OrdinalFlag = False,
    *,
    options: "CohortOptions",
) -> None:
    """Rank a labelled cohort's labels by doubt, and estimate how many are wrong."""
    from pathal.core.encoders.spec import EncodingSpec
    from pathal.core.evaluation.groups import site_alone
    from pathal.core.files import replacing
    from pathal.reports.writers import format_of, write_table
    from pathal.sources.manifests import read_cohort

    if features and (encoder or patch_mpp):
        raise PathalError("--features replaces the images, which --encoder and --patch-mpp need.")
    refuse_overwriting([out], [source, manifest, features])
    spec = EncodingSpec.model_validate(given(encoder=encoder, patch_mpp=patch_mpp))
    file_format = format_of(out)
    where = reading.folder_and_manifest(source, manifest)
    read = partial(read_cohort, *where, reading.given_scheme(labels, ordinal), options)

    from pathal_worker.auditing import AuditedLabel, audit_labels
    from pathal_worker.simulation.cohort import load_cohort

    with progress_bar() as progress:
        cohort = load_cohort(read, features=features, encoding=spec, progress=progress)
        reading.echo_remarks(cohort)
        found = audit_labels(cohort, progress)
    with replacing(out) as file:
        write_table(AuditedLabel, found.labels, file_format, file)
    verdicts = Counter(label.verdict for label in found.labels)
    sites = [entry.site for entry in cohort.entries]
    site_only, of_sites = site_alone(cohort.scheme, cohort.truth, cohort.patient, sites)
    rate = found.errors.rate
    result = {
        "slides": len(found.labels),
        "error_rate": rate and rate.value,
        "error_rate_interval": rate and [rate.low, rate.high],
        "by_patient": found.errors.by_patient,
        "opposed": found.errors.opposed,
        "wrong": verdicts["wrong"],
        "hard": verdicts["hard"],
        "site_only": site_only,
        "notes": [*cohort.notes, found.errors.describe(), *found.notes, *of_sites],
        "problems": [str(problem) for problem in cohort.problems],
        "out": str(out),
    }
    counts = (
        f"Of {len(found.labels):,} labels, {verdicts['wrong']:,} look wrong and "
        f"{verdicts['hard']:,} merely hard."
    )
    lines = [
        *([counts] if rate else []),
        found.errors.describe(),
        *found.notes,
        *of_sites,
        f"Wrote {out}, with the most doubtful first.",
    ]
    report(result, "\n".join(lines), as_json=as_json)
