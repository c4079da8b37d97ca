"""`pathal simulate`: how many readings would each strategy have needed?"""

from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from pathal.cli import cohort_options as reading
from pathal.cli.common import given
from pathal.cli.output import JsonFlag, progress_bar, report
from pathal.core.errors import PathalError
from pathal.core.round_settings import Engine, LearnerName

if TYPE_CHECKING:
    from pathal.core.finishing import Goal
    from pathal.core.round_settings import RoundSettings
    from pathal.sources.manifests import CohortOptions
    from pathal_worker.simulation.plan import Variant

COMPARED, GOAL, CONDITIONS, MODEL = "What to compare", "A goal", "Conditions", "The model"


def _option(panel: str, text: str, **more: Any) -> object:
    return typer.Option(help=text, rich_help_panel=panel, **more)


@reading.with_cohort_options
def simulate(
    source: reading.SourceArgument,
    out: Annotated[
        Path | None, typer.Option(help="The folder for report.html and results.json.")
    ] = None,
    as_json: JsonFlag = False,
    strategy: Annotated[
        list[str] | None,
        _option(COMPARED, "A strategy, or 'all'. Repeatable.", show_default="auto, pathal, random"),
    ] = None,
    ablation: Annotated[bool, _option(COMPARED, "Add PathAL's six ablation rows.")] = False,
    patient_aware: Annotated[
        list[str] | None,
        _option(COMPARED, "Also run each strategy with 'random' or 'ranked' patients. Repeatable."),
    ] = None,
    max_error: Annotated[
        float | None,
        _option(GOAL, "Instead, finish the whole cohort with at most this share of errors: 0.02."),
    ] = None,
    error: Annotated[
        Literal["any", "far", "missed"] | None,
        _option(
            GOAL, "Any difference, one of over a grade, or a missed positive.", show_default="any"
        ),
    ] = None,
    noise: Annotated[
        float, _option(CONDITIONS, "The share of readings that are wrong.", min=0, max=1)
    ] = 0,
    noise_kind: Annotated[
        Literal["uniform", "neighbour"],
        _option(CONDITIONS, "A wrong reading is any other label, or the next grade up or down."),
    ] = "uniform",
    marks: Annotated[
        Path | None,
        _option(CONDITIONS, "A folder of QuPath GeoJSON or ASAP XML: where the reader points."),
    ] = None,
    step: Annotated[
        float, _option(CONDITIONS, "Readings a round: a fraction, or above 1 a count.", min=0)
    ] = 0.1,
    until: Annotated[
        float, _option(CONDITIONS, "Readings in all: a fraction, or above 1 a count.", min=0)
    ] = 1,
    folds: Annotated[
        int | None,
        _option(CONDITIONS, "Folds.", min=2, max=100, show_default="the manifest's, or 4"),
    ] = None,
    split_by: Annotated[
        Literal["auto", "patient", "image"],
        _option(CONDITIONS, "What folds keep apart. 'auto': patients, if there are enough."),
    ] = "auto",
    seed: Annotated[int, _option(CONDITIONS, "Decides every draw.", min=0, max=2**31 - 1)] = 0,
    seeds: Annotated[
        int, _option(CONDITIONS, "Runs on each fold, or of a goal.", min=1, max=1000)
    ] = 1,
    sample: Annotated[
        int | None, _option(CONDITIONS, "Use this many slides, drawn at random.", min=2)
    ] = None,
    encoder: Annotated[
        str | None, _option(MODEL, "A preset, a timm model, a Hugging Face id or a folder.")
    ] = None,
    patch_mpp: Annotated[float | None, _option(MODEL, "Microns per pixel of a patch.")] = None,
    features: Annotated[
        Path | None, _option(MODEL, "Stored features: a folder of HDF5 files, or a table.")
    ] = None,
    learner: Annotated[
        LearnerName | None, _option(MODEL, "For every strategy.", show_default="each one's own")
    ] = None,
    engine: Annotated[Engine, _option(MODEL, "Train a head, or the whole network.")] = "frozen",
    recipe: Annotated[
        str | None, _option(MODEL, "For finetune: pathal, resnet18, densenet121, or JSON.")
    ] = None,
    manifest: reading.ManifestOption = None,
    labels: reading.LabelsOption = None,
    ordinal: reading.OrdinalFlag = False,
    *,
    options: "CohortOptions",
) -> None:
    """Replay rounds on a labelled cohort, to see how many readings each strategy needs.

    With --max-error, see how many a goal needs.
    """
    from pathal.core.encoders.spec import EncodingSpec
    from pathal.core.settings import Settings
    from pathal.sources.manifests import read_cohort
    from pathal.sources.manifests.marks import MarkFiles
    from pathal_worker.simulation.plan import Plan

    if features and (encoder or patch_mpp or engine == "finetune"):
        raise PathalError("--features replaces the images, which --encoder and finetune need.")
    spec = EncodingSpec.model_validate(given(encoder=encoder, patch_mpp=patch_mpp))
    compares = ablation or patient_aware or set(strategy or []) - {"auto"}
    goal = _goal(max_error, error, has_curves=bool(compares or folds or (step, until) != (0.1, 1)))
    base = _base_settings(learner, engine, recipe)
    plan = Plan(
        variants=_variants(base, strategy or [], patient_aware or [], ablation, seeds),
        noise=noise,
        noise_kind=noise_kind,
        step=step,
        until=until,
        folds=folds,
        split_by=split_by,
        seed=seed,
    )
    where = reading.folder_and_manifest(source, manifest)
    read = partial(read_cohort, *where, reading.given_scheme(labels, ordinal), options)
    mark_files = MarkFiles(marks) if marks else None
    out = _make_folder(out or Settings().home / "reports" / f"{datetime.now(UTC):%Y%m%d-%H%M%S}")

    from pathal_worker.simulation import tables
    from pathal_worker.simulation.cohort import load_cohort
    from pathal_worker.simulation.finishes import simulate_goal
    from pathal_worker.simulation.marks import with_marks
    from pathal_worker.simulation.report import write_report
    from pathal_worker.simulation.simulate import simulate as run_plan

    with progress_bar() as progress:
        cohort = load_cohort(
            read, features=features, encoding=spec, sample=sample, seed=seed, progress=progress
        )
        cohort = with_marks(cohort, mark_files) if mark_files else cohort
        reading.echo_remarks(cohort)
        name = "/".join((manifest or source).resolve().parts[-2:])
        if goal:
            finished = simulate_goal(cohort, plan, goal, progress)
            figures, text = finished.model_dump(mode="json"), finished.as_text()
            page = finished.write(out, name)
        else:
            results = run_plan(cohort, plan, progress)
            figures, text = results.model_dump(mode="json"), tables.as_text(results)
            page = write_report(results, out, name)
    report(figures | {"report": str(page)}, f"{text}\n\nReport: {page}", as_json=as_json)


def _goal(max_error: float | None, error: str | None, *, has_curves: bool) -> "Goal | None":
    from pathal.core.finishing import Goal

    if max_error is None:
        if error:
            raise PathalError("--error says what a goal counts. Add --max-error.")
        return None
    if has_curves:
        raise PathalError(
            "A goal plans its own rounds, on the whole cohort. With --max-error, leave out "
            "--strategy, --ablation, --patient-aware, --folds, --step and --until."
        )
    return Goal.model_validate({"max_error": max_error, "error": error or "any"})


def _base_settings(learner: str | None, engine: str, recipe: str | None) -> "RoundSettings":
    from pydantic import ValidationError

    from pathal.core.round_settings import RECIPES, Recipe, RoundSettings

    if recipe and engine != "finetune":
        raise PathalError("--recipe is for the finetune engine. Add --engine finetune.")
    try:
        chosen = RECIPES.get(recipe or "pathal") or Recipe.model_validate_json(recipe or "")
    except ValidationError as error:
        fault = error.errors()[0]
        raise PathalError(
            f"--recipe is one of {', '.join(RECIPES)}, or JSON such as '{{\"epochs\": 5}}'. "
            + ": ".join([*map(str, fault["loc"]), fault["msg"]])
        ) from error
    return RoundSettings.model_validate({"learner": learner, "engine": engine, "recipe": chosen})


def _variants(
    base: "RoundSettings", strategies: list[str], modes: list[str], ablation: bool, seeds: int
) -> list["Variant"]:
    from pathal.core.round_settings import STRATEGIES
    from pathal_worker.simulation.plan import variants_of

    for option, asked, known in (
        ("--strategy", strategies, (*STRATEGIES, "all")),
        ("--patient-aware", modes, ("random", "ranked")),
    ):
        if unknown := [name for name in asked if name not in known]:
            raise PathalError(f"{option} {unknown[0]} is not known. Use: {', '.join(known)}.")
    if "all" in strategies:
        strategies = list(STRATEGIES)
    strategies = strategies or ["auto", "pathal", "random"]
    return variants_of(base, strategies, patient_aware=modes, ablation=ablation, seeds=seeds)


def _make_folder(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise PathalError(f"Cannot make {folder}: {error.strerror}. Use another --out.") from error
    return folder
