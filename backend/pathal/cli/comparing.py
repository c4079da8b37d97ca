"""A comparison of encoders, as text."""

import shlex
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathal.core.encoders.spec import EncodingSpec
    from pathal.study.comparisons.schemas import ComparedEncoder, Comparison


def describe_comparison(project: str, comparison: "Comparison") -> str:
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
    score, gain, spec = compared.score, compared.gain, compared.encoding
    if score is None:
        return [str(compared.problem)]
    metric = "QWK" if score.metric == "qwk" else "Accuracy"
    interval = f" ({score.low:.3f} to {score.high:.3f})" if score.low < score.high else ""
    scored = f"{metric} {score.value:.3f}{interval}"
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
