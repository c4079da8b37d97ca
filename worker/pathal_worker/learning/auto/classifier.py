"""`auto`'s trained model: a kernel model for each view of a slide, and the calibrator over them."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from pathal_worker.learning.auto.calibration import Calibrator, terms_of
from pathal_worker.learning.auto.describing import Describer, Scaler
from pathal_worker.learning.auto.detecting import Detectors, summarise
from pathal_worker.learning.auto.ridge import Doubles, Expansion
from pathal_worker.learning.bags import PackedBags
from pathal_worker.learning.findings import Findings
from pathal_worker.learning.state import Floats

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Classifier:
    """The views are the describer's descriptions and then, for bags, the detectors' summary."""

    describer: Describer
    detectors: Detectors | None
    scalers: list[Scaler]
    expansions: list[Expansion]
    calibrator: Calibrator

    def look_at(self, bags: PackedBags) -> tuple[list[Floats], list[Floats] | None]:
        """The slides' points in each view, and each slide's patch scores if there are detectors."""
        views, scores = self.describer.describe(bags), None
        if self.detectors:
            scores = self.detectors.scores(self.describer, bags, np.arange(len(bags)))
            views.append(summarise(scores))
        return [scale(view) for scale, view in zip(self.scalers, views, strict=False)], scores

    def probabilities(self, points: list[Floats], *, ordered: bool) -> Doubles:
        scores = [
            own(view).astype(float) for own, view in zip(self.expansions, points, strict=True)
        ]
        return self.calibrator.probabilities(terms_of(scores, ordered=ordered)[0])

    def patch_probabilities(self, scores: Floats, has: Doubles, findings: Findings) -> Floats:
        """[patches, patch classes], from a slide's scores and the chance that it has each finding.

        A patch shows a finding if its slide has it and it is a witness. So a slide that is surely
        negative stays dark, whichever of its patches scores best.
        """
        assert self.detectors is not None
        return findings.chances(self.detectors.witnesses(scores) * has.astype(np.float32))

    def arrays(self) -> Arrays:
        parts: dict[str, Any] = {"describer": self.describer, "calibrator": self.calibrator}
        parts |= {"detectors": self.detectors} if self.detectors else {}
        parts |= {f"scaler{at}": each for at, each in enumerate(self.scalers)}
        parts |= {f"expansion{at}": each for at, each in enumerate(self.expansions)}
        return {
            f"{p}/{name}": array for p, own in parts.items() for name, array in asdict(own).items()
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        parts: dict[str, Arrays] = {}
        for key, array in arrays.items():
            part, name = key.split("/")
            parts.setdefault(part, {})[name] = array
        views = range(sum(part.startswith("scaler") for part in parts))
        return cls(
            Describer(**parts["describer"]),
            Detectors(**parts["detectors"]) if "detectors" in parts else None,
            [Scaler(**parts[f"scaler{at}"]) for at in views],
            [Expansion(**parts[f"expansion{at}"]) for at in views],
            Calibrator(**parts["calibrator"]),
        )


def upgraded(arrays: Arrays) -> Arrays:
    """From version 1, which had the first view alone, and no linear terms."""
    arrays = dict(arrays)
    landmarks, coefficients = arrays.pop("scores/landmarks"), arrays.pop("scores/coefficients")
    arrays |= {f"scaler0/{name}": arrays.pop(f"describer/{name}") for name in ("centre", "slack")}
    return arrays | {
        "expansion0/landmarks": landmarks,
        "expansion0/coefficients": np.pad(coefficients, [(1 + landmarks.shape[1], 0), (0, 0)]),
    }


def attention(scores: Floats, has: Doubles) -> Floats:
    """Each patch's part in the soft maxima of `summarise`, by how likely each finding is."""
    weights = softmax(scores, axis=0) @ (has + 1e-6)
    return np.asarray(weights / weights.sum(), np.float32)
