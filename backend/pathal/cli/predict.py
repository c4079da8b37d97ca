from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pathal.cli import cohort_options as reading
from pathal.cli.common import RoundOption, full_path, in_project, refuse_overwriting
from pathal.cli.output import JsonFlag, progress_bar, report
from pathal.core.errors import PathalError

if TYPE_CHECKING:
    from pathal.sources.manifests import CohortOptions
    from pathal.study.predictions.schemas import (
        PredictionRequest,
        PredictionResult,
        PredictionScores,
    )

    Predicted = tuple[PredictionResult, PredictionScores, str]  # The last says which model graded.


@reading.with_cohort_options
def predict(
    sources: Annotated[
        list[Path] | None,
        typer.Argument(metavar="SLIDES", help="A manifest, or folders and files of slides."),
    ] = None,
    project: Annotated[str | None, typer.Option(help="Use a model of this project.")] = None,
    number: RoundOption = None,
    model: Annotated[Path | None, typer.Option(help="Use this file, and no project.")] = None,
    out: Annotated[Path | None, typer.Option(help="A .csv, .xlsx or .json file.")] = None,
    report_file: Annotated[
        Path | None, typer.Option("--report", help="An HTML file of the score against the labels.")
    ] = None,
    features: Annotated[
        Path | None, typer.Option(help="The slides' features, for a model trained on a lab's own.")
    ] = None,
    manifest: reading.ManifestOption = None,
    as_json: JsonFlag = False,
    *,
    options: "CohortOptions",
) -> None:
    """Grade new slides with a round's model. They join no project.

    If a manifest gives them labels, the model is scored against those.
    """
    from pathal.core.files import replacing, write_whole
    from pathal.reports.tables.predictions import prediction_rows
    from pathal.reports.writers import format_of, write_table
    from pathal.study.predictions.schemas import PredictionRequest

    if (project is None) == (model is None) or (model and number):
        raise PathalError("Give either --project, perhaps with --round, or --model.")
    refuse_overwriting([out, report_file], [*(sources or []), manifest, features, model])
    file_format = out and format_of(out)
    request = PredictionRequest(
        round=number,
        features=full_path(features),
        options=options,
        **_slides(sources or [], manifest),
    )
    if model:
        result, scores, grader = _with_file(model, request)
    else:
        result, scores, grader = _in_project(str(project), request)
    if out and file_format:
        table = prediction_rows(out.stem, result)
        with replacing(out) as file:
            write_table(table.shape, table.rows, file_format, file)
    _show(result, scores, out, as_json=as_json)
    if report_file:
        from pathal.reports.prediction_report import prediction_report

        write_whole(report_file, prediction_report(grader, result.summary, scores).encode())
        typer.echo(f"Wrote {report_file}.", err=True)


def _slides(sources: list[Path], manifest: Path | None) -> dict[str, object]:
    from pathal.sources.imaging.formats import find_slides
    from pathal.study.cohort.folders import MANIFEST_SUFFIXES

    if len(sources) == 1 and sources[0].suffix.lower() in MANIFEST_SUFFIXES and not manifest:
        return {"manifest": str(sources[0].absolute())}
    listed = full_path(manifest)
    if len(sources) == 1 and sources[0].is_dir():
        return {"folder": str(sources[0].absolute()), "manifest": listed}
    files = [path for one in sources for path in (find_slides(one) if one.is_dir() else [one])]
    folder = str(Path.cwd()) if files else None
    return {"folder": folder, "manifest": listed, "files": [str(path) for path in files]}


def _with_file(model: Path, request: "PredictionRequest") -> "Predicted":
    from pathal.core.settings import Settings
    from pathal_worker import predicting
    from pathal_worker.encoding.store import FeatureStore

    settings = Settings()
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    store = FeatureStore(settings.features_folder)
    with progress_bar() as progress:
        return *predicting.predict(model, request, store, progress), f"the model in {model.name}"


def _in_project(name: str, request: "PredictionRequest") -> "Predicted":
    from pathal.cli.waiting import awaiting_jobs
    from pathal.study.predictions.scoring import prediction_scores
    from pathal.study.predictions.service import prediction_result, start_prediction

    with awaiting_jobs(name) as (session, project, awaited):
        awaited.append(job := start_prediction(session, None, project, request))
    with in_project(name) as (session, project):
        return (
            prediction_result(session, project, job.id),
            prediction_scores(session, project, job.id),
            f"round {job.payload['round']} of {project.name}",
        )


def _show(
    result: "PredictionResult", scores: "PredictionScores", out: Path | None, *, as_json: bool
) -> None:
    from pathal.sources.manifests import Cohort, Problem

    summary, slides = result.summary, result.slides
    problems = [Problem(each.problem, each.file, each.row) for each in slides if each.problem]
    reading.echo_remarks(Cohort(None, [], problems, summary.notes))
    graded = [] if out else [slide for slide in slides if not slide.problem]
    lines = [
        f"{each.file}: {each.model_label} ({each.model_confidence:.2f})"
        + (", unlike the training set" if each.unlike_training else "")
        for each in graded
    ]
    lines += _score_lines(scores)
    counts = f"Graded: {summary.graded:,}. Problems: {summary.problems:,}."
    unlike = summary.unlike_training
    lines.append(counts if unlike is None else f"{counts} Unlike the training set: {unlike:,}.")
    if out:
        lines.append(f"Wrote {out}.")
    everything = summary.model_dump() | result.model_dump(include={"slides"})
    everything["scores"] = scores.model_dump(mode="json")
    report(everything, "\n".join(lines), as_json=as_json)
    if not summary.graded:
        raise PathalError("No slide could be graded. The causes are listed above.")


def _score_lines(scores: "PredictionScores") -> list[str]:
    from pathal.reports.evaluation import tables

    if (found := scores.evaluation) is None:
        return scores.notes
    shown = [
        tables.agreement_table(found),
        *tables.detection_tables(found),
        tables.auroc_table(found),
        tables.calibration_table(found),
        *(tables.breakdown_table(part, found.scores, found.scheme) for part in found.breakdowns),
    ]
    lead = "Against the labels, with 95% intervals:"
    return [lead, *(f"\n{table.as_markdown()}" for table in shown), "", *scores.notes]
