"""What the kernel learner trains: a model for each view of a slide, and a calibrator over them."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from pathal_worker.learning.auto.calibration import Calibrator, terms_of
from pathal_worker.learning.auto.describing import Describer, Scaler
from pathal_worker.learning.auto.detecting import Detectors
from pathal_worker.learning.auto.rating import Rating
from pathal_worker.learning.auto.ridge import Expansion
from pathal_worker.learning.auto.summary import Tally, summarise
from pathal_worker.learning.bags import Arrays, PackedBags
from pathal_worker.learning.state import Doubles, Floats

_OPTIONAL: dict[str, Any] = {"detectors": Detectors, "tally": Tally, "rating": Rating}


@dataclass(frozen=True, eq=False)
class Classifier:
    """The views are the describer's descriptions and then, for bags, the detectors' summary.

    The summary has a tally as well as its kernel model.
    """

    describer: Describer
    scalers: list[Scaler]
    expansions: list[Expansion]
    calibrator: Calibrator
    detectors: Detectors | None = None
    tally: Tally | None = None
    rating: Rating | None = None

    def look_at(self, bags: PackedBags) -> tuple[list[Floats], list[Floats] | None]:
        """The slides' points in each view, and each slide's patch scores if there are detectors."""
        views, scores = self.describer.describe(bags), None
        if self.detectors:
            scores = self.detectors.scores(self.describer, bags, np.arange(len(bags)))
            views.append(summarise(scores))
        return [scale(view) for scale, view in zip(self.scalers, views, strict=False)], scores

    def probabilities(self, points: list[Floats], *, ordered: bool) -> Doubles:
        scores = [own(view) for own, view in zip(self.expansions, points, strict=True)]
        scores += [self.tally(points[-1])] if self.tally else []
        terms, _ = terms_of([own.astype(float) for own in scores], ordered=ordered)
        return self.calibrator.probabilities(terms)

    def arrays(self) -> Arrays:
        parts: dict[str, Any] = {"describer": self.describer, "calibrator": self.calibrator}
        parts |= {name: part for name in _OPTIONAL if (part := getattr(self, name))}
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
            [Scaler(**parts[f"scaler{at}"]) for at in views],
            [Expansion(**parts[f"expansion{at}"]) for at in views],
            Calibrator(**parts["calibrator"]),
            **{name: kind(**parts[name]) for name, kind in _OPTIONAL.items() if name in parts},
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
